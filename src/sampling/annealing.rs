//! Annealed importance sampling (Neal, 2001), from a Gaussian that the body truncates.
//!
//! Each chain starts from an exact draw and follows exp(t·f − ½ (1 − t)·pull·|y|²) from t = 0 to 1.
//! Its weight is an unbiased estimate of the ratio of the two integrals however badly the walk
//! mixes: slow mixing shows as spread between independent chains, and so in the error bar.

use std::f64::consts::TAU;

use nalgebra::DMatrix;
use rand::RngExt;
use rand_distr::StandardNormal;
use rayon::prelude::*;
use statrs::statistics::Statistics;

use super::walks::{Annealer, Temper};
use crate::base::{Result, Rng, Seed, Work, ensure};

/// Chains in a squad, the unit of parallel work.
pub(super) const SQUAD: usize = 16;
/// Gaussian candidates tested in one matrix product.
const CANDIDATES: usize = 64;
/// The standard deviation of the change in log-density from one knot of the path to the next.
const STRIDE: f64 = 0.3;

/// The way from the Gaussian to the target.
pub(super) struct Path<'a> {
    walker: &'a dyn Annealer,
    poles: DMatrix<f64>,
    /// The precision of the Gaussian.
    pull: f64,
    /// Values of t that are equally hard to pass between.
    knots: Vec<f64>,
}

/// What some chains, and the search for their starts, found.
#[derive(Default)]
pub(super) struct Replicates {
    pub log_weights: Vec<f64>,
    /// Of this many draws from the Gaussian, `inside` fell in the body.
    pub tried: usize,
    pub inside: usize,
    pub work: Work,
}

impl Replicates {
    pub fn absorb(&mut self, other: Self) {
        self.log_weights.extend(other.log_weights);
        self.tried += other.tried;
        self.inside += other.inside;
        self.work += other.work;
    }
}

impl<'a> Path<'a> {
    /// Chooses the Gaussian, then walks the path once to see where it is steep.
    pub fn survey(walker: &'a dyn Annealer, seed: Seed, work: &mut Work) -> Result<Self> {
        let poles = walker.target().chart.poles();
        let mut path = Self { walker, poles, pull: 1.0, knots: vec![0.0] };
        // Half of the Gaussian is to lie inside, but it is never wider than the target.
        let mut gauges = path.candidates(&mut seed.child("width").rng(), work).1;
        gauges.sort_by(f64::total_cmp);
        path.pull = gauges[CANDIDATES / 2].max(1.0).powi(2);

        let (starts, found) = path.starts(0, seed);
        let mut blocks: Vec<_> = path.blocks(&starts, seed).collect();
        let mut time = 0.0;
        while time < 1.0 {
            let mut rates = [0.0; SQUAD];
            for (block, rates) in blocks.iter_mut().zip(rates.chunks_mut(walker.width())) {
                block.set_temper(path.temper(time));
                block.advance(1);
                block.check()?;
                block.accumulate(path.change(1.0), rates);
            }
            let step = STRIDE / rates.std_dev();
            ensure!(
                step > 0.0 && path.knots.len() < 1_000_000,
                "the log-density is NaN, infinite or far too steep inside the body"
            );
            // Near the end the spread can grow faster than a few chains are able to show.
            time = if step >= 1.0 - time { 1.0 } else { time + step.min(0.5 * (1.0 - time)) };
            path.knots.push(time);
        }
        *work += found.work + blocks.iter().map(|block| block.work()).sum();
        Ok(path)
    }

    /// The steps that would give log-weights a variance of 1, if each step forgot the last.
    pub fn ideal_steps(&self) -> f64 {
        (STRIDE * (self.knots.len() - 1) as f64).powi(2)
    }

    /// The logarithm of the untruncated Gaussian's integral.
    pub fn log_base(&self) -> f64 {
        0.5 * self.poles.ncols() as f64 * (TAU / self.pull).ln()
    }

    /// Runs squads of chains along the path in `steps` steps. Each squad also tests at least
    /// `tries` draws from the Gaussian.
    pub fn run(&self, squads: usize, steps: usize, tries: usize, seed: Seed) -> Result<Replicates> {
        let run_squad = |squad: usize| {
            let seed = seed.index(squad);
            let (starts, mut replicates) = self.starts(tries, seed);
            for mut block in self.blocks(&starts, seed) {
                let mut log_weights = vec![0.0; self.walker.width()];
                let mut time = 0.0;
                for step in 1..=steps {
                    let next = self.time_at(step as f64 / steps as f64);
                    block.accumulate(self.change(next - time), &mut log_weights);
                    time = next;
                    block.set_temper(self.temper(time));
                    block.advance(usize::from(step < steps));
                }
                block.check()?;
                ensure!(
                    log_weights.iter().all(|weight| weight.is_finite()),
                    "the log-density is NaN or infinite at a point inside the body"
                );
                replicates.absorb(Replicates {
                    log_weights,
                    work: block.work(),
                    ..Default::default()
                });
            }
            Ok(replicates)
        };
        let parts: Vec<_> = (0..squads).into_par_iter().map(run_squad).collect::<Result<_>>()?;
        let mut all = Replicates::default();
        parts.into_iter().for_each(|part| all.absorb(part));
        Ok(all)
    }

    fn temper(&self, time: f64) -> Temper {
        Temper { weight: time, pull: (1.0 - time) * self.pull }
    }

    /// The change in the log-density over an interval of t.
    fn change(&self, interval: f64) -> Temper {
        Temper { weight: interval, pull: -interval * self.pull }
    }

    fn time_at(&self, progress: f64) -> f64 {
        let place = progress * (self.knots.len() - 1) as f64;
        let knot = (place as usize).min(self.knots.len() - 2);
        self.knots[knot] + (place - knot as f64) * (self.knots[knot + 1] - self.knots[knot])
    }

    fn blocks(
        &self,
        starts: &[f64],
        seed: Seed,
    ) -> impl Iterator<Item = Box<dyn super::walks::Tempered + 'a>> {
        let (walker, size) = (self.walker, self.walker.width() * self.poles.ncols());
        let start = move |(block, points)| walker.start_tempered(points, seed.index(block));
        starts.chunks_exact(size).enumerate().map(start)
    }

    /// Draws from the Gaussian, with each one's gauge, which is below 1 inside the body.
    fn candidates(&self, rng: &mut Rng, work: &mut Work) -> (DMatrix<f64>, Vec<f64>) {
        let spread = self.pull.sqrt().recip();
        let normal = |_, _| spread * rng.sample::<f64, _>(StandardNormal);
        let points = DMatrix::from_fn(self.poles.ncols(), CANDIDATES, normal);
        let heights = &self.poles * &points;
        let gauge = |heights: &[f64]| heights.iter().copied().fold(0.0, f64::max);
        *work += Work::rows(CANDIDATES * self.poles.len());
        (points, heights.as_slice().chunks_exact(self.poles.nrows()).map(gauge).collect())
    }

    /// A squad's exact starts, by rejection.
    fn starts(&self, tries: usize, seed: Seed) -> (Vec<f64>, Replicates) {
        let (mut rng, mut found) = (seed.child("starts").rng(), Replicates::default());
        let (mut starts, wanted) = (Vec::new(), SQUAD * self.poles.ncols());
        while found.tried < tries || starts.len() < wanted {
            let (points, gauges) = self.candidates(&mut rng, &mut found.work);
            // Draws made only to fill the squad are not counted: stopping on success is biased.
            let is_counted = usize::from(found.tried < tries);
            found.tried += is_counted * CANDIDATES;
            for (point, _) in points.column_iter().zip(gauges).filter(|(_, gauge)| *gauge < 1.0) {
                found.inside += is_counted;
                if starts.len() < wanted {
                    starts.extend(point);
                }
            }
        }
        (starts, found)
    }
}
