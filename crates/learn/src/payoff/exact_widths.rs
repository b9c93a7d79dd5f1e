//! Exact interval widths, for adversaries that halve an interval more than 52 times. Subtracting
//! the ends would give 0.

use std::sync::Arc;

use rand::RngExt;
use shiftbench_base::{Result, Rng, ensure};

use super::{Payoff, Piece, Stream};
use crate::support::wide::{Magnitude, Wide};

/// The widths of n slivers that tile [0, 1), however narrow they are.
///
/// A stream that goes with them has the domain 0..n, and its breakpoints are whole numbers,
/// or keys: sliver i runs from key i to key i + 1.
#[derive(Clone, Debug)]
pub struct ExactWidths {
    /// A binary tree of sums, with the slivers in its second half. Prefix sums would not do, as
    /// subtracting them loses the narrow slivers.
    sums: Arc<[Wide]>,
}

impl ExactWidths {
    pub(crate) fn new(widths: &[Wide]) -> Self {
        let mut sums = [widths, widths].concat();
        for node in (1..widths.len()).rev() {
            sums[node] = sums[2 * node] + sums[2 * node + 1];
        }
        Self { sums: sums.into() }
    }

    /// The width between two keys.
    pub(crate) fn width(&self, start: f64, end: f64) -> Wide {
        let [mut low, mut high] =
            [start, end].map(|key| (key as usize).min(self.len()) + self.len());
        let mut sum = Wide::ZERO;
        while low < high {
            if low % 2 == 1 {
                sum = sum + self.sums[low];
            }
            if high % 2 == 1 {
                sum = sum + self.sums[high - 1];
            }
            (low, high) = (low.div_ceil(2), high / 2);
        }
        sum
    }

    /// The key of the sliver in which a uniform point between two keys falls.
    pub(crate) fn draw(&self, (mut start, mut end): (f64, f64), rng: &mut Rng) -> f64 {
        while end - start > 1.0 {
            let middle = start.midpoint(end).floor();
            let share = (self.width(start, middle) / self.width(start, end)).get();
            *if rng.random::<f64>() < share { &mut end } else { &mut start } = middle;
        }
        start
    }

    /// The same stream on [0, 1), with plain breakpoints.
    pub fn flatten(&self, keyed: &Stream) -> Result<Stream> {
        let slivers = self.sums[self.len()..].iter();
        let depth = slivers.map(|width| -width.ln() / 2f64.ln()).fold(0.0, f64::max);
        ensure!(
            depth < 50.5,
            "the narrowest piece is 2^-{depth:.0} wide, and the numbers in a file tell pieces \
             apart only down to 2^-50: lower T, or play the workload in a study"
        );
        let place = |piece: &Piece| Piece { start: self.width(0.0, piece.start).get(), ..*piece };
        let mut stream = Stream::steps(0.0..1.0)?;
        for round in 0..keyed.rounds() {
            let pieces: Vec<_> = keyed.pieces(round).iter().map(place).collect();
            stream.push(Payoff::Steps(&pieces))?;
        }
        Ok(stream)
    }

    fn len(&self) -> usize {
        self.sums.len() / 2
    }
}
