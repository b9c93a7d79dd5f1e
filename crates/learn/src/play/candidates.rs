//! Where to look for the optimum of a stream on which it cannot be found exactly.

use crate::payoff::Stream;

/// Some of the points played, spread evenly over the game.
pub struct Candidates {
    /// The points that were kept.
    pub points: Vec<Vec<f64>>,
    stride: usize,
}

impl Candidates {
    /// Each candidate costs a pass over the stream, so a long stream gets fewer.
    pub fn new(stream: &Stream) -> Self {
        let count = (10_000_000 / stream.rounds().max(1)).clamp(4, 256);
        Self { points: Vec::new(), stride: stream.rounds().div_ceil(count) }
    }

    /// Offers the point played in a round, counted from 1.
    #[inline]
    pub fn offer(&mut self, round: usize, point: &[f64]) {
        if round == (self.points.len() + 1) * self.stride {
            self.points.push(point.to_vec());
        }
    }
}
