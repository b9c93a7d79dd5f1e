//! What was played in each round, and the regret that had built up by then.

use crate::hindsight::Optimum;
use crate::payoff::Stream;

/// The record of a game, round by round.
pub struct Transcript {
    /// The number of coordinates in a point.
    pub dimension: usize,
    /// One point after another.
    pub points: Vec<f64>,
    /// What each point earned.
    pub payoffs: Vec<f64>,
    /// The expected payoff summed up to and including each round.
    pub expected_totals: Vec<f64>,
}

impl Transcript {
    /// An empty record for a game on this stream.
    pub fn new(stream: &Stream) -> Self {
        let dimension = stream.domain().dimension();
        Self { dimension, points: Vec::new(), payoffs: Vec::new(), expected_totals: Vec::new() }
    }

    /// After each round, how far the learner is behind the path that is best over the whole game.
    /// The last entry is the regret. There is no answer unless the optimum is exact.
    pub fn regrets(&self, stream: &Stream, optimum: &Optimum) -> Option<Vec<f64>> {
        optimum.exact()?;
        let mut best_total = 0.0;
        let behind = |(best, expected_total): (f64, &f64)| {
            best_total += best;
            best_total - expected_total
        };
        Some(optimum.payoffs(stream).zip(&self.expected_totals).map(behind).collect())
    }
}
