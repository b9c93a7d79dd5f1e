//! A record of how the density of the first coordinate moves during a game.

use super::Game;
use crate::base::{Rng, Seed};
use crate::payoff::Stream;

const FRAMES: usize = 160;
const BINS: usize = 100;
const DRAWS: usize = 4000;
const DOTS: usize = 1000;

/// Histograms of draws, which is all that every engine can give.
pub(crate) struct Film {
    pub rounds: usize,
    pub extent: (f64, f64),
    /// For each of some equal runs of rounds, the density in each bin, relative to uniform.
    pub frames: Vec<Vec<f64>>,
    /// Some rounds, counted from 0, and the points played in them.
    pub played: Vec<(usize, f64)>,
    rng: Rng,
}

impl Film {
    /// The film has its own random numbers, so that the game is the same without it.
    pub fn new(stream: &Stream, seed: Seed) -> Self {
        let (rounds, extent, rng) =
            (stream.rounds(), stream.bounding_box()[0], seed.child("film").rng());
        Self { rounds, extent, frames: Vec::new(), played: Vec::new(), rng }
    }

    /// To be called before every round. It shoots at the middle of each run.
    pub fn shoot(&mut self, game: &mut Game) {
        let due = (2 * self.frames.len() + 1) * self.rounds / (2 * FRAMES.min(self.rounds));
        if game.totals().rounds != due {
            return;
        }
        let ((low, high), mut frame) = (self.extent, vec![0.0; BINS]);
        for _ in 0..DRAWS {
            let bin = (game.peek(&mut self.rng)[0] - low) / (high - low) * BINS as f64;
            frame[(bin as usize).min(BINS - 1)] += BINS as f64 / DRAWS as f64;
        }
        self.frames.push(frame);
    }

    pub fn note(&mut self, round: usize, point: &[f64]) {
        if round.is_multiple_of(self.rounds.div_ceil(DOTS)) {
            self.played.push((round, point[0]));
        }
    }
}
