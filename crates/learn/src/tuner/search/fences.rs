//! Winsorises outcomes, so that a freak cannot outweigh all the others.
//!
//! The fences lie a little beyond the third least and the third greatest outcome. What happens
//! three times therefore counts in full, and the tuner still seeks the best mean.

use serde::{Deserialize, Serialize};

const RANK: usize = 3;
/// How far the fences lie beyond those outcomes, as a multiple of the distance between them.
const MARGIN: f64 = 1.8;

/// The least and the greatest outcomes, in order.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Fences(Vec<f64>);

impl Fences {
    pub fn record(&mut self, outcome: f64) {
        self.0.insert(self.0.partition_point(|&other| other < outcome), outcome);
        if self.0.len() > 2 * RANK {
            self.0.remove(RANK);
        }
    }

    /// How far a mean lies from the nearer of the two extremes. It is small where events are rare.
    pub fn room_around(&self, mean: f64) -> f64 {
        let ends = self.0.first().zip(self.0.last());
        ends.map_or(0.0, |(least, greatest)| (mean - least).min(greatest - mean).max(0.0))
    }

    /// Whether there have been outcomes, and all were equal.
    pub fn is_flat(&self) -> bool {
        !self.0.is_empty() && self.0.first() == self.0.last()
    }

    /// The interval that outcomes are confined to. While nearly all are equal, none is a freak.
    pub fn interval(&self) -> [f64; 2] {
        let count = self.0.len();
        if count < 2 * RANK || self.0[RANK - 1] == self.0[RANK] {
            return [f64::NEG_INFINITY, f64::INFINITY];
        }
        let margin = MARGIN * (self.0[RANK] - self.0[RANK - 1]);
        [self.0[RANK - 1] - margin, self.0[RANK] + margin]
    }
}
