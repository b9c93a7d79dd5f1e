//! Short trial runs that choose the walk, its axes, its length and the thinning.
//!
//! Every choice rests on counted work and never on the clock, so a seed always gives the same one.

use nalgebra::DMatrix;

use super::diagnostics::autocorrelation_time;
use super::target::Frames;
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
const DURATIONS: [f64; 4] = [2.0, 3.0, 4.5, 7.0];

/// A walk, ready to run.
pub(super) struct Tuned {
    pub walk: Walk,
    pub walker: Box<dyn Walker>,
    /// The steps that are worth one independent draw.
    pub memory: f64,
    /// The cost of that many steps.
    price: f64,
}

/// What one trial run showed.
struct Trial {
    memory: f64,
    price: f64,
    /// A draw in each column, in the target's coordinates.
    draws: DMatrix<f64>,
    effective: f64,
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
            Walk::Billiard => self.billiard(rounded),
            Walk::Classic => self.hit_and_run(walk, rounded, f64::INFINITY),
            Walk::Auto if can_fly && rounded.dimension() > 2 => {
                let billiard = self.billiard(rounded)?;
                let target = sparse.unwrap_or_else(|| billiard.walker.target().clone());
                let coordinate = self.hit_and_run(Walk::Coordinate, target, billiard.price)?;
                Ok(if coordinate.price <= billiard.price { coordinate } else { billiard })
            }
            Walk::Auto => {
                self.hit_and_run(Walk::Coordinate, sparse.unwrap_or(rounded), f64::INFINITY)
            }
            _ => self.hit_and_run(walk, sparse.unwrap_or(rounded), f64::INFINITY),
        }
    }

    fn hit_and_run(&mut self, walk: Walk, target: Target, price_to_beat: f64) -> Result<Tuned> {
        let simd = self.simd;
        let build = |target| hit_and_run(walk, target, simd);
        let (walker, trial) = self.reshape(target, build, price_to_beat)?;
        Ok(Tuned { walk, walker, memory: trial.memory, price: trial.price })
    }

    fn billiard(&mut self, target: Target) -> Result<Tuned> {
        let simd = self.simd;
        let build = |target| Billiard::new(target, DURATIONS[0], simd).map(Box::new);
        let (mut walker, mut best) = self.reshape(target, build, f64::INFINITY)?;
        let spread = best.draws.column_variance().mean().sqrt();
        let mut chosen = walker.duration;
        for duration in DURATIONS {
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
            let time = slowest_time(&(&target.chart.basis * &draws)).max(slowest_time(&draws));
            let cost: f64 = blocks.iter().map(|block| block.cost()).sum();
            let memory = time * thinning as f64;
            let price = memory * cost / steps as f64;
            let growth = (time / MEASURABLE * 1.5).clamp(2.0, 8.0);
            if time <= MEASURABLE || price > price_to_beat || cost * growth > PATIENCE {
                self.work += blocks.iter().map(|block| block.work()).sum();
                let effective = (CHAINS * DRAWS) as f64 / time;
                return Ok(Trial { memory, price, draws, effective });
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
    let mut points = vec![0.0; width * dimension];
    for (index, block) in blocks.iter_mut().enumerate() {
        block.advance(thinning * DRAWS / 4);
        for draw in 0..DRAWS {
            block.advance(thinning);
            block.check()?;
            block.read(&mut points);
            for (lane, point) in points.chunks_exact(dimension).enumerate() {
                draws.column_mut((index * width + lane) * DRAWS + draw).copy_from_slice(point);
            }
        }
    }
    Ok(draws)
}

/// The longest autocorrelation time of any coordinate or of its distance from the mean.
///
/// A long flight can swing each coordinate from side to side, which flatters the first and leaves
/// the spread unexplored. The second guards against that.
fn slowest_time(draws: &DMatrix<f64>) -> f64 {
    let mut slowest = 0.0f64;
    for values in draws.transpose().column_iter() {
        let mean = values.mean();
        let folded = values.map(|x| (x - mean).abs());
        slowest = slowest.max(autocorrelation_time(values.as_slice(), DRAWS));
        slowest = slowest.max(autocorrelation_time(folded.as_slice(), DRAWS));
    }
    slowest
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
