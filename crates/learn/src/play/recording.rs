//! What `learn --trace` and `--plot` keep of a game.

use shiftbench_base::{Rng, Seed};

use super::replay::Replay;
use crate::hindsight::Optimum;
use crate::payoff::Stream;
use crate::tuner::Learner;

const HISTOGRAMS: usize = 160;
const BINS: usize = 100;
const DRAWS: usize = 4000;
const DOTS: usize = 1000;

/// How the density of the first coordinate moves, in histograms of draws, which every engine can give.
#[derive(Debug)]
pub struct DensityTrace {
    /// The length of the game.
    pub rounds: usize,
    /// The least and the greatest value of the first coordinate.
    pub extent: (f64, f64),
    /// For each of some equal runs of rounds, the density in each bin, relative to uniform.
    pub histograms: Vec<Vec<f64>>,
    /// Some rounds, counted from 0, and the points played in them.
    pub played: Vec<(usize, f64)>,
    rng: Rng,
}

impl DensityTrace {
    /// The trace has its own random numbers, so that the game is the same without it.
    pub fn new(stream: &Stream, seed: Seed) -> Self {
        let rounds = stream.rounds();
        let extent = stream.bounding_box()[0];
        let rng = seed.child("film").rng();
        Self { rounds, extent, histograms: Vec::new(), played: Vec::new(), rng }
    }

    /// To be called before every round. It takes a histogram at the middle of each run.
    pub fn record_density(&mut self, game: &mut Replay<impl Learner>) {
        let due = (2 * self.histograms.len() + 1) * self.rounds / (2 * HISTOGRAMS.min(self.rounds));
        if game.tuner.totals().rounds != due {
            return;
        }
        let (low, high) = self.extent;
        let mut histogram = vec![0.0; BINS];
        for _ in 0..DRAWS {
            let bin = (game.peek(&mut self.rng)[0] - low) / (high - low) * BINS as f64;
            histogram[(bin as usize).min(BINS - 1)] += BINS as f64 / DRAWS as f64;
        }
        self.histograms.push(histogram);
    }

    /// Keeps the point if its round is one of those that the figure shows.
    pub fn record_play(&mut self, round: usize, point: &[f64]) {
        if round.is_multiple_of(self.rounds.div_ceil(DOTS)) {
            self.played.push((round, point[0]));
        }
    }
}

/// The record of a game, round by round.
#[derive(Debug, Default)]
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
