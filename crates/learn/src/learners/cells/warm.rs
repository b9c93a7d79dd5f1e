//! The warm form: each cell keeps its points, and a round reweights them.
//!
//! The weights' mean carries the cell's integral forward, and their unevenness says what that adds
//! to its variance. Points are resampled and moved when they grow uneven, and a cell is integrated
//! from cold only when its variance has outgrown its part of the error.

use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;
use shiftbench_base::lanes::{LANES, Lanes};
use shiftbench_base::logs::log_sum_exp;
use shiftbench_base::{Culprit, Result, Seed, SimdLevel, Work};
use shiftbench_polytope::Body;

use super::limits::Size;
use super::part::{Part, Walking, WarmSample};
use super::{Cells, CellsOptions, Child, REWEIGHTING, Restart};
use crate::learners::weighted_points::{WeightedPoints, systematic};
use crate::payoff::history::{History, Window};
use crate::payoff::{Payoff, Term};

/// A restart with this share of the weight gets the full accuracy, and a lighter one less.
const CARRIES_WEIGHT: f64 = 1.0 / 16.0;
/// Even a cell of no weight is known well enough to notice when that changes.
const LOOSEST: f64 = 0.2;
/// How many times its points can be resampled, about, before a cell must be integrated again.
const LIVES: f64 = 4.0;
/// A part gets this many times the points that it needs, or one that is gaining weight would be
/// short again at once.
const SPARE: f64 = 1.25;

/// The points that keep a part's log-integral within this variance, in whole blocks.
fn points_for(variance: f64) -> usize {
    ((LIVES / variance) as usize).next_multiple_of(16)
}

/// The most points that a round of this size keeps.
pub(super) fn kept_points(size: Size, error: f64) -> f64 {
    let accurate_restarts = (size.restarts as f64).min(CARRIES_WEIGHT.recip());
    accurate_restarts * points_for((error / 2.0).powi(2) / SPARE) as f64
        + (size.parts * points_for(LOOSEST / SPARE)) as f64
}

impl Cells {
    /// ∫ u pₜ, and each restart's parts after the round.
    pub(super) fn advance_warm(
        &self,
        terms: &[Term],
        children: Vec<Vec<Child>>,
        seed: Seed,
        work: &mut Work,
    ) -> Result<(f64, Vec<Restart>)> {
        let history = History::of(&self.frame, self.round, Payoff::Terms(terms))?;
        let window = history.window(0);
        let carried = REWEIGHTING.run_counting(work, |work| {
            let carried: Vec<_> = (self.restarts.par_iter().zip(children))
                .map(|(restart, children)| self.carry(restart, children, &window))
                .collect();
            *work += carried.iter().map(|carried| carried.2).sum();
            carried
        });
        let expected_payoff = carried.iter().map(|carried| carried.0).sum();
        let mut restarts: Vec<_> = carried.into_iter().map(|carried| carried.1).collect();
        // An integral can show that its cell matters more than was thought.
        for pass in 0..3 {
            let is_stale = |part: &Part, allowed| part.kept.variance() > allowed;
            let integrate = |part: &Part, body: &Body, allowed: f64, seed| {
                let error = 2.0 * (allowed / 3.0).sqrt();
                part.patch.clone().integrate(body, &CellsOptions { error, seed, ..self.options })
            };
            if self.renew(&mut restarts, is_stale, integrate, seed.index(pass), work)? == 0 {
                break;
            }
        }
        Ok((expected_payoff, restarts))
    }

    /// Reweights a restart's points, and shares those of a cell that was cut among its pieces.
    fn carry(
        &self,
        restart: &Restart,
        children: Vec<Child>,
        window: &Window,
    ) -> (f64, Restart, Work) {
        let simd = SimdLevel::best();
        let mut work = Work::default();
        let mut expected_payoff = 0.0;
        let mut children = children.into_iter().peekable();
        let mut parts = Vec::new();
        for (index, (mass, parent)) in restart.masses().enumerate() {
            let WarmSample { sample, settled } = &parent.kept;
            let (values, cost) = window.evaluate(&sample.blocks, simd);
            expected_payoff += mass * sample.mean(&values);
            work += cost;
            let mut sample = WeightedPoints::clone(sample);
            sample.log_mass = parent.log_integral;
            sample.apply(sample.tilt(self.rule.learning_rate(), &values, simd));
            while let Some(Child { patch, .. }) = children.next_if(|child| child.parent == index) {
                let sample = match patch.cell == parent.patch.cell {
                    true => std::mem::replace(&mut sample, WeightedPoints::empty(self.dimension)),
                    false => within(&sample, |points| {
                        self.refinement.holds(patch.cell, points, &mut work)
                    }),
                };
                let settled = if sample.len() == 0 { f64::INFINITY } else { *settled };
                let log_integral = sample.log_mass;
                let kept = WarmSample { sample, settled };
                parts.push(Part { patch, log_integral, walker: None, kept });
            }
        }
        (expected_payoff, restart.with(parts), work)
    }

    /// Gives every part enough points of even weight for the next round.
    pub(super) fn stock(
        &self,
        restarts: &mut [Restart],
        seed: Seed,
        work: &mut Work,
    ) -> Result<()> {
        let is_short =
            |part: &Part, allowed| part.kept.effective() < 0.5 * points_for(allowed) as f64;
        let restock = |part: &Part, body: &Body, allowed: f64, seed: Seed| {
            let count = points_for(allowed / SPARE);
            let mut work = Work::default();
            let walker = match &part.walker {
                Some(walker) => walker.clone(),
                None => part.patch.walker(body, self.options.walk, &mut work)?,
            };
            let preparing = work;
            let frame = &walker.target().frame;
            let width = walker.width();
            let sweeps = 2 + self.dimension / 2;
            let mut points = Vec::new();
            if part.kept.effective() < 16.0 {
                let mut walking = Walking::from_centre(&*walker, seed);
                walking.chains.advance(self.burn_in());
                (0..count / width).for_each(|_| points.extend(walking.after(sweeps).flatten()));
                work += walking.chains.work();
            } else {
                let inverse = frame.basis.clone().try_inverse();
                let inverse =
                    inverse.ok_or_else(|| Culprit::Body.ill_conditioned("a cell is too thin"))?;
                let chosen = systematic(&part.kept.sample.weights, count, &mut seed.rng());
                let coordinates = chosen.iter().flat_map(|&index| part.kept.sample.point(index));
                let mut starts = DMatrix::from_iterator(self.dimension, count, coordinates);
                starts.column_iter_mut().for_each(|mut start| start -= &frame.origin);
                let starts = inverse * starts;
                for (block, starts) in starts.as_slice().chunks(width * self.dimension).enumerate()
                {
                    let mut walking = Walking::from(&*walker, starts, seed.index(block));
                    points.extend(walking.after(sweeps).flatten());
                    work += walking.chains.work();
                }
            }
            REWEIGHTING.count(work - preparing);
            let sample = WeightedPoints::of(self.dimension, points.chunks(self.dimension), 0.0);
            let kept =
                WarmSample { sample, settled: part.kept.variance() - (count as f64).recip() };
            Ok((Part { patch: part.patch.clone(), walker: None, kept, ..*part }, work))
        };
        self.renew(restarts, is_short, restock, seed, work).map(drop)
    }

    /// Remakes, in parallel, the parts that need it given the variance that each is allowed.
    /// The squares of the shares times those variances then sum to at most the error's.
    fn renew(
        &self,
        restarts: &mut [Restart],
        is_due: impl Fn(&Part, f64) -> bool,
        remake: impl Fn(&Part, &Body, f64, Seed) -> Result<(Part, Work)> + Sync,
        seed: Seed,
        work: &mut Work,
    ) -> Result<usize> {
        let variance = ((self.options.error - self.dropped) / 2.0).powi(2);
        let total = log_sum_exp(restarts.iter().map(|r| r.log_share()));
        let mut due = Vec::new();
        for restart in restarts.iter_mut() {
            let weight = ((restart.log_share() - total).exp() / CARRIES_WEIGHT).min(1.0);
            let log_integral = restart.log_integral();
            for part in &mut restart.parts {
                let allowed =
                    (variance / (weight * (part.log_integral - log_integral).exp())).min(LOOSEST);
                if is_due(part, allowed) {
                    due.push((self.prepare(part.patch.cell, work)?, allowed, part));
                }
            }
        }
        let works: Vec<Work> = (due.into_par_iter().enumerate())
            .map(|(index, (body, allowed, part))| {
                let work;
                (*part, work) = remake(part, body, allowed, seed.index(index))?;
                Ok(work)
            })
            .collect::<Result<_>>()?;
        *work += works.iter().copied().sum();
        restarts.iter_mut().for_each(|r| r.parts.retain(|p| p.log_integral > f64::NEG_INFINITY));
        Ok(works.len())
    }

    /// Drops the parts whose density is everywhere far below the α·q just added. From now on both
    /// gain alike, so that ratio bounds the error for good. Returns the sum of the ratios.
    pub(super) fn prune(&self, restarts: &mut Vec<Restart>) -> f64 {
        let log_share = self.rule.share().ln();
        let mut dropped = self.dropped;
        let log_floor = log_share - self.fresh.log_integral();
        for restart in restarts.iter_mut() {
            restart.parts.retain(|Part { patch, log_integral, kept, .. }| {
                let spare = (self.options.error / 4.0 - dropped) / 64.0;
                let is_light = restart.log_scale + log_integral < log_share + spare.ln();
                if !is_light || kept.effective() < 8.0 {
                    return true;
                }
                // A log-concave density's peak is within eᵈ of its geometric mean.
                let height = |index| {
                    patch
                        .exponent
                        .at(&DVector::from_iterator(self.dimension, kept.sample.point(index)))
                };
                let peak = (0..kept.sample.len()).map(height).fold(f64::MIN, f64::max)
                    + self.dimension as f64;
                let ratio = (restart.log_scale + patch.constant + peak - log_floor).exp();
                dropped += if ratio < spare { ratio } else { 0.0 };
                ratio >= spare
            });
        }
        restarts.retain(|restart| !restart.parts.is_empty());
        dropped
    }
}

/// The part of a sample in a region, which `holds` tests a block of points for.
fn within(
    sample: &WeightedPoints,
    mut holds: impl FnMut(&[Lanes]) -> [bool; LANES],
) -> WeightedPoints {
    let mut part = WeightedPoints::empty(sample.dimension);
    let flags = sample.blocks.chunks_exact(sample.dimension).flat_map(&mut holds);
    for (index, (&weight, is_inside)) in sample.weights.iter().zip(flags).enumerate() {
        if is_inside && weight > 1e-200 {
            part.push(sample.point(index), weight);
        }
    }
    let share: f64 = part.weights.iter().sum();
    part.weights.iter_mut().for_each(|weight| *weight /= share);
    part.log_mass = sample.log_mass + share.ln();
    part
}
