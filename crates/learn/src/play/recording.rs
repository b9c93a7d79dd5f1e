//! What `learn --trace` and `--plot` keep of a game.

use std::io::Write;

use itertools::Itertools;
use shiftbench_base::{Result, Rng, Seed};
use shiftbench_polytope::internal::numbered_name;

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

    /// Plays a round of a game that keeps its rounds, and notes what the figure shows of it. A
    /// histogram is taken at the middle of each run.
    pub fn play(&mut self, game: &mut Replay<impl Learner>, round: usize) -> Result<()> {
        let due = (2 * self.histograms.len() + 1) * self.rounds / (2 * HISTOGRAMS.min(self.rounds));
        if round == due {
            let (low, high) = self.extent;
            let mut histogram = vec![0.0; BINS];
            for _ in 0..DRAWS {
                let bin = (game.peek(&mut self.rng)[0] - low) / (high - low) * BINS as f64;
                histogram[(bin as usize).min(BINS - 1)] += BINS as f64 / DRAWS as f64;
            }
            self.histograms.push(histogram);
        }
        game.play(round..round + 1)?;
        if round.is_multiple_of(self.rounds.div_ceil(DOTS)) {
            self.played.push((round, game.points[round * game.stream.domain().dimension()]));
        }
        Ok(())
    }
}

impl<L> Replay<'_, L> {
    /// After each round that was kept, how far the learner is behind the path that is best over the
    /// whole game. The last entry is the regret. There is no answer unless the optimum is exact.
    pub fn regrets(&self, optimum: &Optimum) -> Option<Vec<f64>> {
        optimum.exact()?;
        let mut best_total = 0.0;
        let behind = |(best, (_, expected_total)): (f64, &(f64, f64))| {
            best_total += best;
            best_total - expected_total
        };
        Some(optimum.payoffs(self.stream).zip(&self.earnings).map(behind).collect())
    }

    /// Writes the rounds that were kept as CSV, with their regrets if those are known.
    pub fn write_trace(&self, regrets: Option<&[f64]>, out: &mut impl Write) -> Result<()> {
        let dimension = self.stream.domain().dimension();
        let names = (0..dimension).map(numbered_name).join(",");
        let regret_name = if regrets.is_some() { ",cumulative_regret" } else { "" };
        writeln!(out, "round,{names},payoff{regret_name}")?;
        let rounds = self.points.chunks(dimension).zip(&self.earnings);
        for (round, (point, (payoff, _))) in rounds.enumerate() {
            let fields = point.iter().chain([payoff]).chain(regrets.map(|regrets| &regrets[round]));
            writeln!(out, "{},{}", round + 1, fields.format(","))?;
        }
        Ok(())
    }
}
