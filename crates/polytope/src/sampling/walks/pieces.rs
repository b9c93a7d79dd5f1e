//! Divides chains into units of parallel work.

use std::ops::Range;

use shiftbench_base::Seed;

/// The chains in a piece of a block, when blocks are too few for the threads.
pub(super) const NARROW: usize = 4;

/// A block of chains, or a part of one. No chain's path depends on how its block is divided.
pub(crate) struct Piece {
    pub chains: Range<usize>,
    /// The seed of the whole block, and the number within it of this piece's first chain.
    pub seed: Seed,
    pub first: usize,
}

impl Piece {
    /// Divides `chains` into blocks of `width`, and those further if every part can have one of
    /// `threads` to itself. Parts fill the SIMD lanes less well, so otherwise they would lose.
    pub fn divide(chains: usize, width: usize, threads: usize, seed: Seed) -> Vec<Self> {
        let size = if threads >= chains.div_ceil(NARROW) { width.min(NARROW) } else { width };
        let piece = |start: usize| Self {
            chains: start..chains.min(start + size),
            seed: seed.index(start / width),
            first: start % width,
        };
        (0..chains).step_by(size).map(piece).collect()
    }

    /// This piece's share of a list that has `dimension` numbers for each chain.
    pub fn share<'a>(&self, points: &'a [f64], dimension: usize) -> &'a [f64] {
        &points[self.chains.start * dimension..self.chains.end * dimension]
    }
}
