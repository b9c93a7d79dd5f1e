//! The warm form: each cell keeps its points, and a round reweights them.
//!
//! The weights' mean carries the cell's integral forward, and their unevenness says what that adds
//! to its variance. Points are resampled and moved when they grow uneven, and a cell is integrated
//! from cold only when its variance has outgrown its part of the error.

use nalgebra::{DMatrix, DVector};
use shiftbench_base::lanes::{LANES, Lanes};
use shiftbench_base::logs::log_sum_exp;
use shiftbench_base::{Culprit, Result, Seed, SimdLevel, Work, parallel};
use shiftbench_polytope::internal::{AffineFrame, HitAndRun, Walker};

use super::limits::Size;
use super::part::{Part, error_of, integrate, located, variance_of};
use super::scoring::Scores;
use super::{Cells, CellsOptions, Pieces, REWEIGHTING, Restart};
use crate::learners::weighted_points::{WeightedPoints, systematic};
use crate::payoff::history::Window;

/// A restart with this share of the weight gets the full accuracy, and a lighter one less.
const CARRIES_WEIGHT: f64 = 1.0 / 16.0;
/// Even a cell of no weight is known to this variance, so as to notice when that changes.
const LOOSEST_VARIANCE: f64 = 0.2;
/// A new integral uses one part in this many of its allowed variance, and reweighting the rest.
const FRESH_PARTS: f64 = 3.0;
/// An integral can show that its cell matters more than was thought, and so needs a better one. A
/// round looks for such cells at most this often.
const INTEGRATION_PASSES: usize = 3;

/// How many times its points can be resampled, about, before a cell must be integrated again.
const RESAMPLINGS: f64 = 4.0;
/// The usual rule of sequential Monte Carlo: resample once the effective size has halved.
const RESAMPLE_BELOW: f64 = 0.5;
/// A part gets this many times the points that it needs, or one that is gaining weight would be
/// short again at once.
const SPARE: f64 = 1.25;
/// Points come in multiples of this, which fill the blocks of every walker.
const POINT_BLOCK: usize = 16;
/// Fewer effective points than this are too few to start a part's new ones from.
const LEAST_TO_RESAMPLE: f64 = 16.0;
/// A cut drops points of less weight than this, whose squares would underflow in any case.
const LEAST_WEIGHT: f64 = 1e-200;

/// The share of the error that all the parts which are ever dropped may take together.
const DROPPED_SHARE: f64 = 1.0 / 4.0;
/// One part may take this share of what is left of that, so some is always left.
const ONE_DROP_SHARE: f64 = 1.0 / 64.0;
/// Fewer effective points than this say too little of a part's peak for it to be dropped.
const LEAST_TO_DROP: f64 = 8.0;

/// The points that keep a part's log-integral within this variance.
fn points_for(variance: f64) -> usize {
    ((RESAMPLINGS / variance) as usize).next_multiple_of(POINT_BLOCK)
}

/// The most points that a round of this size keeps.
pub(super) fn kept_points(size: Size, error: f64) -> f64 {
    let accurate_restarts = (size.restarts as f64).min(CARRIES_WEIGHT.recip());
    accurate_restarts * points_for(variance_of(error) / SPARE) as f64
        + (size.parts * points_for(LOOSEST_VARIANCE / SPARE)) as f64
}

impl Cells {
    /// The round's scores, and each restart's parts after the round.
    pub(super) fn advance_warm(
        &self,
        payoff: &Window,
        pieces: &Pieces,
        seed: Seed,
        work: &mut Work,
    ) -> Result<(Scores, Vec<Restart>)> {
        let reweighted = REWEIGHTING.run_counting(work, |work| {
            let reweight = |old, work: &mut Work| Ok(self.reweight(old, pieces, payoff, work));
            parallel::try_map_counting(&self.restarts, work, reweight)
        })?;
        let (scores, mut restarts): (Vec<_>, Vec<_>) = reweighted.into_iter().unzip();
        self.integrate_stale_parts(&mut restarts, seed, work)?;
        Ok((Scores(scores.into_iter().flat_map(|own| own.0).collect()), restarts))
    }

    /// Reweights a restart's points, and shares those of a cell that was cut among its pieces.
    fn reweight(
        &self,
        restart: &Restart,
        pieces: &Pieces,
        payoff: &Window,
        work: &mut Work,
    ) -> (Scores, Restart) {
        let simd = SimdLevel::best();
        let mut scores = Scores(Vec::new());
        let mut parts = Vec::new();
        for (mass, parent) in restart.masses() {
            let mut tilted = parent.sample.clone();
            let (values, cost) = payoff.evaluate(&tilted.blocks, simd);
            scores.0.push((mass, tilted.mean(&values)));
            *work += cost;
            tilted.log_mass = parent.log_integral;
            tilted.apply(tilted.tilt(self.rule.learning_rate(), &values, simd));

            for piece in &pieces[&parent.patch.cell] {
                let patch = piece.plus(&parent.patch);
                let is_uncut = patch.cell == parent.patch.cell;
                let sample = if is_uncut {
                    std::mem::replace(&mut tilted, WeightedPoints::empty(self.dimension))
                } else {
                    within(&tilted, |points| self.refinement.holds(patch.cell, points, work))
                };
                parts.push(Part::new(patch, sample, parent.settled));
            }
        }
        (scores, restart.with(parts))
    }

    /// Integrates from cold each part whose variance has outgrown what it is allowed.
    fn integrate_stale_parts(
        &self,
        restarts: &mut [Restart],
        seed: Seed,
        work: &mut Work,
    ) -> Result<()> {
        let is_stale = |part: &Part, allowed| part.variance() > allowed;
        let integrate = |part: &mut Part, allowed: f64, seed| {
            let error = error_of(allowed / FRESH_PARTS);
            let body = self.prepare(part.patch.cell, &mut Work::default())?;
            integrate(&mut [part], body, &CellsOptions { error, seed, ..self.options })
        };
        for pass in 0..INTEGRATION_PASSES {
            if self.renew(restarts, is_stale, &integrate, seed.index(pass), work)? == 0 {
                break;
            }
        }
        Ok(())
    }

    /// Gives every part enough points of even weight for the next round.
    pub(super) fn stock(
        &self,
        restarts: &mut [Restart],
        seed: Seed,
        work: &mut Work,
    ) -> Result<()> {
        let is_short =
            |part: &Part, allowed| part.effective() < RESAMPLE_BELOW * points_for(allowed) as f64;
        let restock = |part: &mut Part, allowed: f64, seed| {
            self.replace_points(part, points_for(allowed / SPARE), seed)
        };
        self.renew(restarts, is_short, &restock, seed, work).map(drop)
    }

    /// Gives a part `count` points of even weight in place of its own.
    fn replace_points(&self, part: &mut Part, count: usize, seed: Seed) -> Result<Work> {
        let mut preparing = Work::default();
        let walker = self.walker(part, &mut preparing)?;
        let (sample, walking) = if part.effective() < LEAST_TO_RESAMPLE {
            let mut walking = self.burnt_in(&walker, seed);
            (walking.points(count, self.thinning()), walking.chains.work())
        } else {
            self.resample_and_move(&part.sample, &walker, count, seed)?
        };
        REWEIGHTING.count(walking);
        // The integral is as well known as it was, whatever the number of points.
        part.settled = part.variance() - (count as f64).recip();
        part.sample = sample;
        Ok(preparing + walking)
    }

    /// The sweeps after which a point counts as a new one. Rounded hit-and-run needs O(d).
    fn thinning(&self) -> usize {
        2 + self.dimension / 2
    }

    /// Points, each from a chain that starts at one drawn from the sample.
    fn resample_and_move(
        &self,
        sample: &WeightedPoints,
        walker: &HitAndRun,
        count: usize,
        seed: Seed,
    ) -> Result<(WeightedPoints, Work)> {
        let chosen = systematic(&sample.weights, count, &mut seed.rng());
        let coordinates = chosen.iter().flat_map(|&index| sample.point(index));
        let starts = DMatrix::from_iterator(self.dimension, count, coordinates);
        let frame = &walker.target().frame;
        let mut points = in_frame(starts, frame)?;
        let mut work = Work::default();
        let blocks = points.as_mut_slice().chunks_mut(walker.width() * self.dimension);
        for (index, block) in blocks.enumerate() {
            let mut chains = walker.start(block, seed.index(index), 0);
            chains.advance(self.thinning());
            chains.read(block);
            work += chains.work();
        }
        Ok((located(frame, points.as_slice()), work))
    }

    /// Remakes, in parallel, the parts that are due given the variance that each is allowed, and
    /// counts them. The squares of the shares times those variances sum to at most the error's.
    fn renew(
        &self,
        restarts: &mut [Restart],
        is_due: fn(&Part, f64) -> bool,
        remake: &(dyn Fn(&mut Part, f64, Seed) -> Result<Work> + Sync),
        seed: Seed,
        work: &mut Work,
    ) -> Result<usize> {
        let variance = variance_of(self.options.error - self.dropped);
        let log_total = log_sum_exp(restarts.iter().map(Restart::log_share));
        let mut due = Vec::new();
        for restart in restarts.iter_mut() {
            let importance = ((restart.log_share() - log_total).exp() / CARRIES_WEIGHT).min(1.0);
            let log_integral = restart.log_integral();
            for part in &mut restart.parts {
                let share = (part.log_integral - log_integral).exp();
                let allowed = (variance / (importance * share)).min(LOOSEST_VARIANCE);
                if is_due(part, allowed) {
                    due.push((allowed, part));
                }
            }
        }
        self.prepare_all(due.iter().map(|(_, part)| part.patch.cell), work)?;
        let works = parallel::try_map(due.into_iter().enumerate(), |(index, (allowed, part))| {
            remake(part, allowed, seed.index(index))
        })?;
        *work += works.iter().copied().sum();
        for restart in restarts {
            restart.parts.retain(|part| part.log_integral > f64::NEG_INFINITY);
        }
        Ok(works.len())
    }

    /// Drops the parts whose density is everywhere far below the α·q just added. From now on both
    /// gain alike, so that ratio bounds the error for good. Returns the sum of the ratios.
    pub(super) fn prune(&self, restarts: &mut Vec<Restart>) -> f64 {
        let log_share = self.rule.share().ln();
        let log_shared_density = log_share - self.fresh.log_integral();
        let mut dropped = self.dropped;
        for Restart { log_scale, parts } in restarts.iter_mut() {
            parts.retain(|part| {
                let affordable = (DROPPED_SHARE * self.options.error - dropped) * ONE_DROP_SHARE;
                // The mass is at hand, and rules out most parts.
                let is_light = *log_scale + part.log_integral < log_share + affordable.ln();
                if !is_light || part.effective() < LEAST_TO_DROP {
                    return true;
                }
                let log_peak = *log_scale + part.patch.constant + self.exponent_bound(part);
                let ratio = (log_peak - log_shared_density).exp();
                if ratio < affordable {
                    dropped += ratio;
                }
                ratio >= affordable
            });
        }
        restarts.retain(|restart| !restart.parts.is_empty());
        dropped
    }

    /// A bound on a part's exponent, from its points. A log-concave density's peak is within eᵈ of
    /// its geometric mean.
    fn exponent_bound(&self, Part { patch, sample, .. }: &Part) -> f64 {
        let points = (0..sample.len()).map(|index| sample.point(index));
        let heights =
            points.map(|point| patch.exponent.at(&DVector::from_iterator(self.dimension, point)));
        heights.fold(f64::MIN, f64::max) + self.dimension as f64
    }
}

/// Takes points, one in each column, from the user's coordinates to a frame's.
fn in_frame(mut points: DMatrix<f64>, frame: &AffineFrame) -> Result<DMatrix<f64>> {
    let inverse = frame.basis.clone().try_inverse();
    let inverse = inverse.ok_or_else(|| Culprit::Body.ill_conditioned("a cell is too thin"))?;
    points.column_iter_mut().for_each(|mut point| point -= &frame.origin);
    Ok(inverse * points)
}

/// The part of a sample in a region, which `holds` tests a block of points for.
fn within(
    sample: &WeightedPoints,
    mut holds: impl FnMut(&[Lanes]) -> [bool; LANES],
) -> WeightedPoints {
    let mut part = WeightedPoints::empty(sample.dimension);
    let flags = sample.blocks.chunks_exact(sample.dimension).flat_map(&mut holds);
    for (index, (&weight, is_inside)) in sample.weights.iter().zip(flags).enumerate() {
        if is_inside && weight > LEAST_WEIGHT {
            part.push(sample.point(index), weight);
        }
    }
    let share: f64 = part.weights.iter().sum();
    part.weights.iter_mut().for_each(|weight| *weight /= share);
    part.log_mass = sample.log_mass + share.ln();
    part
}
