//! Short trial runs that choose the walk, its axes, its length and the thinning.
//!
//! Every choice rests on counted work and never on the clock, so a seed always gives the same one.

use nalgebra::{DMatrix, DVectorView};
use rayon::prelude::*;

use super::diagnostics::autocorrelation_time;
use super::target::{Frames, sweep_cost};
use super::walks::{Billiard, Chains, Walker, hit_and_run};
use super::{Target, Walk};
use crate::base::{Result, Seed, SimdLevel, Work};

const CHAINS: usize = 16;
const DRAWS: usize = 160;
/// An autocorrelation time above this many draws is too long for so short a run to measure.
const MEASURABLE: f64 = 6.0;
/// The cost at which a trial gives up on measuring it: about half a minute.
const PATIENCE: f64 = 3e11;
/// Mean flight times to try, in standard deviations of the target.
const DURATIONS: [f64; 5] = [3.2, 4.2, 2.4, 5.6, 1.6];
/// The cost past which a trial is not repeated for the few percent that another time might gain.
const CURIOSITY: f64 = 2e10;

/// The steps between draws that keep half of them effective.
///
/// A first-order chain needs 0.55 of its memory, or a single step if that is under 2.
/// The rest is a margin for chains with several time scales.
pub(super) fn thinning_for(memory: f64) -> usize {
    (0.7 * memory - 0.3).ceil().max(1.0) as usize
}

/// A walk, ready to run.
pub(super) struct Tuned {
    pub walk: Walk,
    pub walker: Box<dyn Walker>,
    /// The steps that are worth one independent draw.
    pub memory: f64,
    /// The cost of an effective draw, once thinned.
    price: f64,
}

/// What one trial run showed.
struct Trial {
    memory: f64,
    price: f64,
    /// A draw in each column, in the target's coordinates.
    draws: DMatrix<f64>,
    effective: f64,
    cost: f64,
}

pub(super) struct Pilot {
    pub seed: Seed,
    pub simd: SimdLevel,
    pub work: Work,
}

impl Pilot {
    pub fn tune(&mut self, frames: Frames, walk: Walk) -> Result<Tuned> {
        let Frames { rounded, sparse } = frames;
        let can_fly = rounded.is_linear() && rounded.chart.rows() <= Billiard::MAX_ROWS;
        match walk {
            Walk::Auto => {}
            Walk::Billiard => return self.billiard(rounded),
            Walk::Classic => return self.hit_and_run(walk, rounded, f64::INFINITY),
            _ => return self.hit_and_run(walk, sparse.unwrap_or(rounded), f64::INFINITY),
        }
        let (mut best, mut walks) = if can_fly && rounded.dimension() > 2 {
            (self.billiard(rounded)?, vec![Walk::Mirror, Walk::Coordinate])
        } else {
            let target = sparse.clone().unwrap_or(rounded);
            (self.hit_and_run(Walk::Coordinate, target, f64::INFINITY)?, vec![Walk::Mirror])
        };
        // Dense rows take of the order of d sweeps to mix. If a tenth of that is already dearer,
        // finding out for sure would be the greater part of the pilot.
        let target = best.walker.target();
        let least_sweeps = (target.dimension() / 10).max(1) as f64;
        if sparse.is_none() && least_sweeps * sweep_cost(&target.chart.normals) > best.price {
            walks.clear();
        }
        for walk in walks {
            let target = sparse.as_ref().unwrap_or(best.walker.target()).clone();
            let rival = self.hit_and_run(walk, target, best.price)?;
            if rival.price < best.price {
                best = rival;
            }
        }
        Ok(best)
    }

    fn hit_and_run(&mut self, walk: Walk, target: Target, price_to_beat: f64) -> Result<Tuned> {
        let simd = self.simd;
        let build = |target| hit_and_run(walk, target, simd);
        let (walker, trial) = self.reshape(target, build, price_to_beat)?;
        Ok(Tuned { walk, walker, memory: trial.memory, price: trial.price })
    }

    fn billiard(&mut self, target: Target) -> Result<Tuned> {
        let simd = self.simd;
        let build = |target| Billiard::new(target, 2.5, simd).map(Box::new);
        let (mut walker, mut best) = self.reshape(target, build, f64::INFINITY)?;
        let spread = best.draws.column_variance().mean().sqrt();
        let mut chosen = walker.duration;
        let affordable = (CURIOSITY / best.cost).min(DURATIONS.len() as f64) as usize;
        for duration in &DURATIONS[..affordable] {
            walker.duration = duration * spread;
            let trial = self.try_out(&*walker, best.price)?;
            if trial.price < best.price {
                (best, chosen) = (trial, walker.duration);
            }
        }
        walker.duration = chosen;
        Ok(Tuned { walk: Walk::Billiard, walker, memory: best.memory, price: best.price })
    }

    /// Rounds the target again by the covariance of its draws, for as long as that pays.
    fn reshape<W: Walker + ?Sized>(
        &mut self,
        target: Target,
        build: impl Fn(Target) -> Result<Box<W>>,
        price_to_beat: f64,
    ) -> Result<(Box<W>, Trial)> {
        let mut walker = build(target)?;
        let mut trial = self.try_out(&*walker, price_to_beat)?;
        for _ in 0..4 {
            let Some(axes) = trial.better_axes() else { break };
            let reshaped = build(walker.target().reshaped(&axes))?;
            let retrial = self.try_out(&*reshaped, trial.price.min(price_to_beat))?;
            if retrial.price >= trial.price {
                break;
            }
            (walker, trial) = (reshaped, retrial);
        }
        Ok((walker, trial))
    }

    /// Thins more and more until the autocorrelation time can be measured, or the walk has lost.
    fn try_out<W: Walker + ?Sized>(&mut self, walker: &W, price_to_beat: f64) -> Result<Trial> {
        self.seed = self.seed.index(0);
        let (target, width) = (walker.target(), walker.width());
        let origin = vec![0.0; width * target.dimension()];
        let mut blocks: Vec<_> = (0..CHAINS / width)
            .map(|block| walker.start(&origin, self.seed.index(block)))
            .collect();
        let (mut thinning, mut steps) = (1, 0);
        loop {
            let draws = record(&mut blocks, target.dimension(), thinning)?;
            steps += CHAINS * thinning * (DRAWS + DRAWS / 4);
            // A long axis dominates all of the user's coordinates, and would hide a slow short one.
            let mut times = [times(&(&target.chart.basis * &draws)), times(&draws)].concat();
            times.sort_by(|a, b| b.total_cmp(a));
            let cost: f64 = blocks.iter().map(|block| block.cost()).sum();
            let (time, memory) = (times[0], times[0] * thinning as f64);
            // The slowest of many estimates is mostly noise, so rivals are compared on a mean.
            let slow =
                DVectorView::from_slice(&times, times.len().div_ceil(8)).mean() * thinning as f64;
            let gap = thinning_for(memory) as f64;
            let correlation = ((slow - 1.0) / (slow + 1.0)).max(0.0).powf(gap);
            let price = gap * (1.0 + correlation) / (1.0 - correlation) * cost / steps as f64;
            let growth = (time / MEASURABLE * 1.5).clamp(2.0, 8.0);
            if time <= MEASURABLE || price > price_to_beat || cost * growth > PATIENCE {
                self.work += blocks.iter().map(|block| block.work()).sum();
                let effective = (CHAINS * DRAWS) as f64 / time;
                return Ok(Trial { memory, price, draws, effective, cost });
            }
            thinning *= growth as usize;
        }
    }
}

/// Warms the chains up, then records them, one whole chain after another.
fn record(
    blocks: &mut [Box<dyn Chains + '_>],
    dimension: usize,
    thinning: usize,
) -> Result<DMatrix<f64>> {
    let width = CHAINS / blocks.len();
    let mut draws = DMatrix::zeros(dimension, CHAINS * DRAWS);
    let shares = draws.as_mut_slice().par_chunks_mut(width * DRAWS * dimension);
    blocks.par_iter_mut().zip(shares).try_for_each(|(block, share)| {
        let mut points = vec![0.0; width * dimension];
        block.advance(thinning * DRAWS / 4);
        for draw in 0..DRAWS {
            block.advance(thinning);
            block.read(&mut points);
            for (chain, point) in share.chunks_mut(DRAWS * dimension).zip(points.chunks(dimension))
            {
                chain[draw * dimension..][..dimension].copy_from_slice(point);
            }
        }
        block.check()
    })?;
    Ok(draws)
}

/// The autocorrelation time of each coordinate, and of its distance from the mean.
///
/// A long flight or a mirror move can swing a coordinate from side to side, which flatters the
/// first and leaves the spread unexplored. The second guards against that.
fn times(draws: &DMatrix<f64>) -> Vec<f64> {
    let both = |values: DVectorView<f64>| {
        let mean = values.mean();
        let folded = values.map(|x| (x - mean).abs());
        [values.as_slice(), folded.as_slice()].map(|series| autocorrelation_time(series, DRAWS))
    };
    draws.transpose().column_iter().flat_map(both).collect()
}

impl Trial {
    /// Axes that whiten the draws, if they are more lopsided than chance would make them.
    fn better_axes(&self) -> Option<DMatrix<f64>> {
        let noise = (self.draws.nrows() as f64 / self.effective).sqrt();
        if noise > 0.6 {
            return None;
        }
        let (mut centred, mean) = (self.draws.clone(), self.draws.column_mean());
        centred.column_iter_mut().for_each(|mut draw| draw -= &mean);
        let covariance = &centred * centred.transpose() / centred.ncols() as f64;
        let variances = covariance.symmetric_eigenvalues();
        // The Marchenko–Pastur law gives the ratio that a round target would show.
        let by_chance = ((1.0 + noise) / (1.0 - noise)).powi(2);
        (variances.max() > 1.5 * by_chance * variances.min())
            .then(|| covariance.cholesky().map(|factor| factor.unpack()))?
    }
}
