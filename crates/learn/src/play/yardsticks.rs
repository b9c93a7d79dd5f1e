//! Ordered containers of known growth, which take the breakpoints of a step stream. Studies hold
//! the tree against them.

use std::collections::BTreeMap;
use std::hint::black_box;
use std::ops::Range;

use crate::payoff::{Piece, Stream};

/// The pieces that start at a breakpoint. A round's first piece starts at the domain's edge.
fn breakpoints(stream: &Stream, rounds: Range<usize>) -> impl Iterator<Item = &Piece> {
    rounds.flat_map(|round| &stream.pieces(round)[1..])
}

/// An integer that sorts as the number does, so that a comparison is one instruction.
fn ordered(number: f64) -> i64 {
    let bits = number.to_bits() as i64;
    if bits < 0 { bits ^ i64::MAX } else { bits }
}

/// Puts the breakpoints of some rounds into a map.
pub fn fill_map(map: &mut BTreeMap<i64, f64>, stream: &Stream, rounds: Range<usize>) {
    for piece in breakpoints(stream, rounds) {
        map.insert(ordered(piece.start), piece.payoff);
    }
}

/// Masses in order of their keys, in blocks that split when they hold more than twice as many
/// entries as there are blocks. A learner needs the mass below a key in order to draw.
#[derive(Debug, Default)]
pub struct Blocks {
    blocks: Vec<Block>,
    /// The entries that the last [`fill`](Self::fill) summed or moved.
    pub entries_touched: usize,
    /// The steps of its binary searches.
    pub search_steps: usize,
}

#[derive(Debug)]
struct Block {
    entries: Vec<Piece>,
    mass: f64,
}

impl Block {
    fn new(entries: Vec<Piece>) -> Self {
        Self { mass: mass_of(&entries), entries }
    }
}

fn mass_of(entries: &[Piece]) -> f64 {
    entries.iter().map(|entry| entry.payoff).sum()
}

impl Blocks {
    /// Inserts the breakpoints of some rounds.
    pub fn fill(&mut self, stream: &Stream, rounds: Range<usize>) {
        self.entries_touched = 0;
        self.search_steps = 0;
        for piece in breakpoints(stream, rounds) {
            black_box(self.insert(*piece));
        }
    }

    /// Adds a piece, with its payoff for its mass, and returns the mass of those that start before
    /// it.
    fn insert(&mut self, piece: Piece) -> f64 {
        let count = self.blocks.len();
        if count == 0 {
            self.blocks.push(Block::new(vec![piece]));
            return 0.0;
        }
        let mut index = 0;
        let mut below = 0.0;
        while index + 1 < count && self.blocks[index + 1].entries[0].start < piece.start {
            below += self.blocks[index].mass;
            index += 1;
        }
        let Block { entries, mass } = &mut self.blocks[index];
        let place = entries.partition_point(|entry| entry.start < piece.start);
        below += mass_of(&entries[..place]);
        self.search_steps += 1 + entries.len().ilog2() as usize;
        self.entries_touched += index + entries.len();
        entries.insert(place, piece);
        *mass += piece.payoff;
        if entries.len() > 2 * count {
            let upper = Block::new(entries.split_off(count));
            *mass = mass_of(entries);
            self.entries_touched += 3 * count - index;
            self.blocks.insert(index + 1, upper);
        }
        below
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use shiftbench_base::Seed;

    #[test]
    fn blocks_sum_as_a_scan_does_and_integers_sort_as_their_numbers() {
        let mut rng = Seed(0).rng();
        // Whole masses add up exactly in any order.
        let piece = |mass: u32| Piece { start: rng.random_range(-1.0..1.0), payoff: mass.into() };
        let pieces: Vec<_> = (0..2000).map(piece).collect();
        let mut blocks = Blocks::default();
        for (count, piece) in pieces.iter().enumerate() {
            let before = pieces[..count].iter().filter(|p| ordered(p.start) < ordered(piece.start));
            assert_eq!(blocks.insert(*piece), before.map(|p| p.payoff).sum::<f64>());
        }
        assert!((20..90).contains(&blocks.blocks.len()));
    }
}
