//! Divides chains into units of parallel work.

use std::ops::Range;

use shiftbench_base::Seed;

use super::Walker;

/// The chains in a piece of a block, when blocks are too few for the threads.
pub(super) const NARROW: usize = 4;

/// A block of chains, or a part of one. No chain's path depends on how its block is divided.
pub(crate) struct Piece<'a> {
    pub chains: Range<usize>,
    pub starts: &'a [f64],
    /// The seed of the whole block, and the number within it of this piece's first chain.
    pub seed: Seed,
    pub first: usize,
}

impl<'a> Piece<'a> {
    /// Divides the chains that begin at `starts` into a walk's blocks, and those further if every
    /// part can have one of `threads` to itself. Parts fill the SIMD lanes less well, so otherwise
    /// they would lose.
    pub fn divide(walker: &dyn Walker, starts: &'a [f64], threads: usize, seed: Seed) -> Vec<Self> {
        let dimension = walker.target().dimension();
        let width = walker.width();
        let parts = starts.len().div_ceil(NARROW * dimension);
        let size = if threads >= parts { width.min(NARROW) } else { width };
        let piece = |(chain, starts): (usize, &'a [f64])| Self {
            chains: chain..chain + starts.len() / dimension,
            starts,
            seed: seed.index(chain / width),
            first: chain % width,
        };
        (0..).step_by(size).zip(starts.chunks(size * dimension)).map(piece).collect()
    }
}
