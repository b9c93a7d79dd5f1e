//! Resamples points, and moves them until they have forgotten where they were.

use std::iter::repeat;

use itertools::izip;
use nalgebra::{DMatrix, DVector};
use shiftbench_base::lanes::LANES;
use shiftbench_base::simd::{Simd, Vector, dispatch};
use shiftbench_base::sorting::sorted_by;
use shiftbench_base::{Result, SimdLevel, Work, parallel};

use super::context::Resources;
use super::target::Target;
use super::walker::{Sweep, advance};
use crate::learners::weighted_points::WeightedPoints;
use crate::payoff::history::{Chord, Window};

/// Moves go on until the points' mean correlation with their starts is below this.
const MEMORY: f64 = 0.2;
/// Axes are given up once a sweep lowers that correlation by less than this. Points in peaks that
/// no axis joins never forget which peak they are in.
const LEAST_PROGRESS: f64 = 0.01;
/// The length of a bracket, in standard deviations of the cohort.
const BRACKET: f64 = 6.0;
/// The sweeps that any set of axes gets before the next is tried.
const PATIENCE: usize = 8;
/// Blocks that share their scratch space and a seed.
const SQUAD: usize = 8;

/// Axes for a cohort to move along.
enum Axes {
    /// Those of the coordinates that the points are in.
    Own,
    /// The columns of a matrix.
    Oblique(DMatrix<f64>),
}

impl Target<'_> {
    /// Resamples to `count` points and moves them, for at most `limit` sweeps on any set of axes.
    ///
    /// It tries the cheapest axes first: those that cross few cuts, then a box's own, along which
    /// chords are longest, and last the principal axes of the points.
    pub fn renew(
        &self,
        samples: &mut [WeightedPoints],
        count: usize,
        limit: usize,
        resources: &mut Resources,
    ) -> Result<()> {
        let dimension = self.context.dimension();
        let seed = resources.seed();
        parallel::map(samples.iter_mut().enumerate(), |(replicate, sample)| {
            *sample = sample.resampled(count, &mut seed.index(replicate).rng());
        });

        let axes = between_cuts(&self.window);
        // A short walk that fails does not show that the axes are bad, and others cost d times more.
        let is_final = axes.is_some() && limit < PATIENCE;
        if let Some(Axes::Oblique(axes)) = &axes
            && (self.walk_along(axes, samples, limit.min(PATIENCE), resources)? || is_final)
        {
            return Ok(());
        }
        // Any other axes need a number of sweeps that grows with the dimension.
        if (self.context.is_box() || matches!(axes, Some(Axes::Own)))
            && (self.walk(samples, limit.min(PATIENCE + dimension / 4), resources)? || is_final)
        {
            return Ok(());
        }
        let axes = principal(samples);
        self.walk_along(&axes, samples, limit.min(PATIENCE + 2 * dimension), resources).map(drop)
    }

    /// [`walk`](Self::walk) along the columns of `axes`.
    fn walk_along(
        &self,
        axes: &DMatrix<f64>,
        samples: &mut [WeightedPoints],
        sweeps: usize,
        resources: &mut Resources,
    ) -> Result<bool> {
        let Some(inverse) = axes.clone().try_inverse() else { return Ok(false) };
        let simd = self.context.simd;
        let mut oblique = self.clone();
        oblique.window.transform(axes);
        parallel::map(&mut *samples, |sample| sample.transform(&inverse, simd));
        let has_forgotten = oblique.walk(samples, sweeps, resources);
        parallel::map(samples, |sample| sample.transform(axes, simd));
        has_forgotten
    }

    /// Says whether the points forgot their starts within the sweeps allowed.
    fn walk(
        &self,
        samples: &mut [WeightedPoints],
        sweeps: usize,
        resources: &mut Resources,
    ) -> Result<bool> {
        let simd = self.context.simd;
        let dimension = self.context.dimension();
        let walls = &self.window.wall_rates();
        let cost = Work::rows(3 * LANES * walls.iter().flatten().count())
            + Chord::sweep_work(&self.window)
            + self.window.replay_work(self.uncertain);
        let starts = samples.to_vec();
        let start_variances = covariances(&starts, &starts, simd);
        let mut variances = start_variances.clone();
        let mut last_memory = f64::INFINITY;
        for _ in 0..sweeps {
            let brackets = variances.iter().map(|variance| BRACKET * variance.sqrt()).collect();
            let sweep = Sweep { target: self, walls, brackets };
            let seed = resources.seed();
            let squads = samples.iter_mut().enumerate().flat_map(|(replicate, sample)| {
                izip!(repeat(replicate), 0.., sample.blocks.chunks_mut(SQUAD * dimension))
            });
            parallel::map(squads, |(replicate, squad, blocks)| {
                let seed = seed.index(replicate).index(squad);
                dispatch!(simd, |simd| advance(simd, &sweep, replicate, blocks, seed))
            });
            self.window.check()?;
            resources.work += cost.times(samples.len() * samples[0].len() / LANES);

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
    let of_pair = |(one, other)| dispatch!(simd, |simd| pair_covariances(simd, one, other));
    let each: Vec<_> = first.iter().zip(second).map(of_pair).collect();
    let mean = |axis: usize| each.iter().map(|own| own[axis]).sum::<f64>() / each.len() as f64;
    (0..first[0].dimension).map(mean).collect()
}

/// The same in one replicate. Weights are ignored, and the points must fill their blocks.
#[inline(always)]
fn pair_covariances<S: Simd>(simd: S, one: &WeightedPoints, other: &WeightedPoints) -> Vec<f64> {
    let dimension = one.dimension;
    let count = one.len() as f64;
    let (first, second) = (&*one.blocks, &*other.blocks);
    let mut covariances = vec![0.0; dimension];
    for (axis, covariance) in covariances.iter_mut().enumerate() {
        // Measured from one of the points, so that a narrow sample loses no digits.
        let origins = [first[axis][0], second[axis][0]];
        let [mut sum_a, mut sum_b, mut products] = [Vector::splat(simd, 0.0); 3];
        for row in (axis..first.len()).step_by(dimension) {
            for vector in 0..LANES / Vector::<S>::LANES {
                let a = Vector::load(simd, &first[row], vector) - sum_a.constant(origins[0]);
                let b = Vector::load(simd, &second[row], vector) - sum_b.constant(origins[1]);
                sum_a = sum_a + a;
                sum_b = sum_b + b;
                products = a.mul_add(b, products);
            }
        }
        *covariance = (products.sum() - sum_a.sum() * sum_b.sum() / count) / count;
    }
    covariances
}

/// Axes that each cross only one of the commonest normals, if those account for most of the cuts.
/// A move along one then visits a d-th of the terms.
fn between_cuts(window: &Window) -> Option<Axes> {
    let dimension = window.frame.dimension();
    let uses = window.uses();
    let shared = (0..uses.len()).filter(|&normal| uses[normal] > 1);
    let mut common = sorted_by(shared, |&normal| -(uses[normal] as f64));
    common.truncate(2 * dimension);
    if 2 * common.iter().map(|&normal| uses[normal]).sum::<usize>() <= uses.iter().sum() {
        return None;
    }
    let common = common.into_iter().map(|normal| window.normal(normal));
    if common.clone().all(|normal| normal.iter().filter(|&&entry| entry != 0.0).count() == 1) {
        return Some(Axes::Own);
    }
    let mut chosen = Vec::new();
    // What a vector adds to those already chosen. Nearly parallel normals would make bad axes.
    let mut unspanned = DMatrix::identity(dimension, dimension);
    let mut choose = |vector: DVector<f64>, unspanned: &mut DMatrix<f64>| {
        let novelty = &*unspanned * &vector;
        if novelty.norm() > 0.3 {
            unspanned.ger(-1.0 / novelty.norm_squared(), &novelty, &novelty, 1.0);
            chosen.push(vector);
        }
    };
    common.for_each(|normal| choose(DVector::from_column_slice(normal), &mut unspanned));
    while unspanned.trace() > 0.5 {
        choose(unspanned.column(unspanned.diagonal().imax()).normalize(), &mut unspanned);
    }
    DMatrix::from_columns(&chosen).transpose().try_inverse().map(Axes::Oblique)
}

/// The principal axes of the scatter within some samples.
///
/// They are orthogonal where the domain is round, so with too few points to know the covariance
/// they are merely a random rotation, which does no harm.
fn principal(samples: &[WeightedPoints]) -> DMatrix<f64> {
    let mut scatter = DMatrix::<f64>::zeros(samples[0].dimension, samples[0].dimension);
    for mut points in samples.iter().map(WeightedPoints::matrix) {
        points.column_iter_mut().for_each(|mut axis| axis.add_scalar_mut(-axis.mean()));
        scatter += points.transpose() * &points;
    }
    (&scatter / scatter.amax().max(f64::MIN_POSITIVE)).symmetric_eigen().eigenvectors
}
