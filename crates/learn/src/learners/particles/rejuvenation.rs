//! Resamples a cohort and moves its points until they have forgotten where they were.

use std::ops::RangeInclusive;

use itertools::izip;
use nalgebra::DMatrix;
use rand::RngExt;
use rayon::prelude::*;
use shiftbench_base::lanes::LANES;
use shiftbench_base::simd::dispatch;
use shiftbench_base::{Result, Rng, Seed, SimdLevel, Work};

use super::axes::{Axes, between_cuts, principal};
use super::cohort::Cohort;
use super::context::Context;
use super::path::Paths;
use super::region::Region;
use super::walker::{Sweep, Walker, advance};
use crate::learners::weighted_points::WeightedPoints;
use crate::payoff::history::{Chord, Rates, Window};

/// Moves go on until the points' mean correlation with their starts is below this.
const MEMORY: f64 = 0.2;
/// Axes are given up once a sweep lowers that correlation by less than this. Points in peaks that
/// no axis joins never forget which peak they are in.
const LEAST_PROGRESS: f64 = 0.01;
/// The length of a bracket, in standard deviations of the cohort.
const BRACKET: f64 = 6.0;
/// The sweeps that any set of axes gets before the next is tried.
const PATIENCE: usize = 8;
/// Blocks that share a thread's scratch space and a seed.
const SQUAD: usize = 8;

pub(super) struct Rejuvenation<'a> {
    pub context: &'a Context,
    /// For each replicate, ln Z of each round so far.
    pub log_weights: &'a [Vec<f64>],
    pub rng: &'a mut Rng,
    pub work: &'a mut Work,
}

/// The density that some moves preserve.
pub(super) struct Target<'a> {
    /// One for each replicate.
    pub paths: Vec<Paths>,
    /// The share of the latest payoff that the points have been multiplied by.
    pub taken: f64,
    /// The points stay inside it.
    pub region: &'a Region,
}

impl Target<'_> {
    /// The rounds that the paths can have seen, in a frame that has the region's sides as walls.
    pub fn window<'a>(&self, context: &'a Context) -> Window<'a> {
        let mut window = context.history.window(self.paths[0].rounds.start);
        self.region.sides.iter().for_each(|side| window.add_wall(side));
        window
    }
}

impl Rejuvenation<'_> {
    /// The paths of a span of restarts, for each replicate.
    pub fn paths(&self, restarts: &RangeInclusive<usize>, coldness: f64) -> Vec<Paths> {
        let rule = self.context.rule;
        let paths = |logs: &Vec<f64>| Paths::new(rule, restarts.clone(), logs, coldness);
        self.log_weights.iter().map(paths).collect()
    }

    /// `taken` is the share of the latest payoff that the cohort has been multiplied by.
    pub fn rejuvenate(&mut self, cohort: &mut Cohort, taken: f64) -> Result<()> {
        let paths = self.paths(&cohort.restarts, 1.0);
        let target = Target { paths, taken, region: &Region::default() };
        let window = target.window(self.context);
        cohort.explored.clear();
        cohort.has_moved = true;
        self.renew(&mut cohort.samples, self.context.particles, &target, &window, usize::MAX)
    }

    /// Resamples to `count` points and moves them, for at most `limit` sweeps on any set of axes.
    ///
    /// It tries the cheapest axes first: those that cross few cuts, then a box's own, along which
    /// chords are longest, and last the principal axes of the points.
    pub fn renew(
        &mut self,
        samples: &mut [WeightedPoints],
        count: usize,
        target: &Target,
        window: &Window,
        limit: usize,
    ) -> Result<()> {
        let dimension = self.context.dimension();
        let seed = Seed(self.rng.random());
        samples.par_iter_mut().enumerate().for_each(|(replicate, sample)| {
            *sample = sample.resampled(count, &mut seed.index(replicate).rng());
        });

        let axes = between_cuts(window);
        // A short walk that fails does not show that the axes are bad, and others cost d times more.
        let is_final = axes.is_some() && limit < PATIENCE;
        if let Some(Axes::Oblique(axes)) = &axes
            && (self.walk_along(axes, samples, target, limit.min(PATIENCE))? || is_final)
        {
            return Ok(());
        }
        // Any other axes need a number of sweeps that grows with the dimension.
        if (self.context.is_box() || matches!(axes, Some(Axes::Own)))
            && (self.walk(samples, window, target, limit.min(PATIENCE + dimension / 4))?
                || is_final)
        {
            return Ok(());
        }
        let axes = principal(samples);
        self.walk_along(&axes, samples, target, limit.min(PATIENCE + 2 * dimension)).map(drop)
    }

    /// [`walk`](Self::walk) along the columns of `axes`.
    fn walk_along(
        &mut self,
        axes: &DMatrix<f64>,
        samples: &mut [WeightedPoints],
        target: &Target,
        sweeps: usize,
    ) -> Result<bool> {
        let Some(inverse) = axes.clone().try_inverse() else { return Ok(false) };
        let simd = self.context.simd;
        let mut window = target.window(self.context);
        window.transform(axes);
        samples.par_iter_mut().for_each(|sample| sample.transform(&inverse, simd));
        let has_forgotten = self.walk(samples, &window, target, sweeps);
        samples.par_iter_mut().for_each(|sample| sample.transform(axes, simd));
        has_forgotten
    }

    /// Says whether the points forgot their starts within the sweeps allowed.
    fn walk(
        &mut self,
        samples: &mut [WeightedPoints],
        window: &Window,
        Target { paths, taken, .. }: &Target,
        sweeps: usize,
    ) -> Result<bool> {
        let simd = self.context.simd;
        let round_weights = [paths[0].rate, taken * paths[0].rate];
        let dimension = self.context.dimension();
        let walls = &Rates::of(&window.frame.normals.transpose());
        let cost = Work::rows(3 * LANES * walls.len())
            + Chord::sweep_work(window)
            + window.replay_work(paths[0].rounds.len());
        let starts = samples.to_vec();
        let start_variances = covariances(&starts, &starts, simd);
        let mut variances = start_variances.clone();
        let mut last_memory = f64::INFINITY;
        for _ in 0..sweeps {
            let brackets: &Vec<f64> = &variances.iter().map(|v| BRACKET * v.sqrt()).collect();
            let seed = Seed(self.rng.random());
            samples.par_iter_mut().zip(paths).enumerate().for_each(|(index, (sample, paths))| {
                let sweep = Sweep { window, paths, walls, round_weights, brackets };
                let seed = seed.index(index);
                sample.blocks.par_chunks_mut(SQUAD * dimension).enumerate().for_each_init(
                    || Walker::new(&sweep),
                    |walker, (squad, blocks)| {
                        dispatch!(simd, |simd| advance(simd, walker, blocks, seed.index(squad)))
                    },
                );
            });
            window.check()?;
            *self.work += cost.times(samples.len() * samples[0].len() / LANES);

            variances = covariances(samples, samples, simd);
            let axes = izip!(covariances(samples, &starts, simd), &variances, &start_variances);
            let memory: f64 = axes.map(|(shared, now, then)| shared / (now * then).sqrt()).sum();
            let memory = memory / dimension as f64;
            if memory < MEMORY || memory > last_memory - LEAST_PROGRESS {
                return Ok(memory < MEMORY);
            }
            last_memory = memory;
        }
        Ok(false)
    }
}

/// For each axis, the mean over the replicates of the covariance between two samples.
fn covariances(first: &[WeightedPoints], second: &[WeightedPoints], simd: SimdLevel) -> Vec<f64> {
    let each: Vec<_> = first.iter().zip(second).map(|(a, b)| a.covariances(b, simd)).collect();
    let mean = |axis: usize| each.iter().map(|own| own[axis]).sum::<f64>() / each.len() as f64;
    (0..first[0].dimension).map(mean).collect()
}
