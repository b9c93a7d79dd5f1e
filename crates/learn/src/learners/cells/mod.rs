//! The published algorithm in many dimensions: sampling and integration over polytope cells.
//!
//! Fixed Share is a mixture of exponential forecasters, one restarted at each round i ≤ t. With
//! I(i,t) = ∫ exp(λ (uᵢ + … + uₜ₋₁)) and rᵢ = I(i,t+1) / I(i,t), their weights follow
//!
//! ```text
//! Z(t) = Σᵢ C(t,i) rᵢ      C(t+1,i) = (1 − α) C(t,i) rᵢ / Z(t)      C(t+1,t+1) = α
//! ```
//!
//! Each integral is a sum over the cells of the common refinement of uᵢ…uₜ₋₁, on each of which the
//! integrand is log-concave. It is estimated once and used in two consecutive ratios, so the
//! errors cancel from round to round.

mod cold;
mod limits;
mod part;
mod scoring;
#[cfg(test)]
mod tests;
mod warm;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use itertools::Itertools;
use limits::Size;
use part::{Part, Patch, Walking, integrate};
use rand::RngExt;
use shiftbench_base::logs::{draw_index, log_sum_exp};
use shiftbench_base::{Phase, Result, Rng, Seed, SimdLevel, Work, ensure, invalid, parallel};
use shiftbench_polytope::internal::{
    ANNEALING, AffineFrame, CellId, HitAndRun, PREPARING, Refinement, STARTING, Target, WALKING,
    Walker,
};
use shiftbench_polytope::{Body, Density, Polytope, Walk};

use super::{Engine, Round, Rule};
use crate::payoff::history::History;
use crate::payoff::{Payoff, Term};

const REFINING: Phase = Phase::new("refining cells");
/// The warm form's upkeep of each cell's points.
const REWEIGHTING: Phase = Phase::new("reweighting");
const SCORING: Phase = Phase::new("scoring");
const DRAWING: Phase = Phase::new("drawing");

/// How accurately [`Cells`] works.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct CellsOptions {
    /// A 95% bound on the error of every ln I(i,t) that carries weight, from 0.001 to 1. It also
    /// sets the length of the walks. The default is 0.1; regret of order √T needs order 1/√T.
    pub error: f64,
    /// Integrates every cell afresh in every round, as published, instead of reweighting points.
    pub cold: bool,
    /// With `cold`, plays this many rounds first by reweighting, and drops no cell. That builds the
    /// state of a late round far sooner than cold rounds would.
    pub warm_rounds: usize,
    /// Makes each played point by this many sweeps from its cell's centre, to study short walks.
    pub draw_sweeps: Option<usize>,
    /// A hit-and-run walk. `Auto` is the coordinate one.
    pub walk: Walk,
    /// The seed of the integrals.
    pub seed: Seed,
}

impl Default for CellsOptions {
    fn default() -> Self {
        Self {
            error: 0.1,
            cold: false,
            warm_rounds: 0,
            draw_sweeps: None,
            walk: Walk::Auto,
            seed: Seed(0),
        }
    }
}

/// The exponential forecaster and Fixed Share on piecewise-concave payoffs, in any dimension.
///
/// Round t costs K integrals for the first and t·K for the second, for K cells, on rayon's
/// threads. If every round brings new cuts, K grows like tᵈ: use [`Particles`](crate::Particles).
pub struct Cells {
    rule: Rule,
    options: CellsOptions,
    dimension: usize,
    /// The domain in the user's coordinates, which the kept points are in.
    frame: AffineFrame,
    refinement: Refinement,
    /// A forecaster that has seen nothing.
    fresh: Restart,
    restarts: Vec<Restart>,
    /// A bound on the relative error from the parts that were dropped.
    dropped: f64,
    /// The sum of the past rounds' sensitivities to errors in the masses.
    sensitivity: f64,
    round: usize,
    work: Work,
}

/// An exponential forecaster that began at some round i.
#[derive(Clone)]
struct Restart {
    /// ln(C(t,i) / I(i,t)), which does not depend on the estimate of I(i,t).
    log_scale: f64,
    parts: Vec<Part>,
}

/// The pieces into which a round cuts each cell, with λ times its payoff on each.
type Pieces = BTreeMap<CellId, Vec<Patch>>;

impl Cells {
    /// The phases that its profile can hold.
    pub const PHASES: [Phase; 8] =
        [REFINING, PREPARING, STARTING, ANNEALING, WALKING, REWEIGHTING, SCORING, DRAWING];

    /// The uniform density on a bounded polytope that is not flat.
    pub fn new(domain: &Polytope, rule: Rule, options: &CellsOptions) -> Result<Self> {
        ensure!(
            rule.discount().is_none(),
            "the cells engine does not do generalized-share: use `particles`"
        );
        let error = options.error;
        ensure!((1e-3..=1.0).contains(&error), "the error must be from 0.001 to 1, not {error}");
        let refinement = Refinement::new(domain)?;
        let mut work = Work::default();
        let dimension = domain.dimension();
        let body = refinement.prepare(Refinement::DOMAIN, &mut work)?;
        let mut part = Part::unknown(Patch::level(Refinement::DOMAIN, dimension));
        // The volume enters once for every restart, so its error does not cancel.
        let finer =
            CellsOptions { error: error / 8.0, seed: options.seed.child("volume"), ..*options };
        let frame = AffineFrame::of(domain);
        Size { cells: 1, parts: 1, restarts: 1 }.check(&frame, options)?;
        let cost = integrate(&mut [&mut part], body, &finer)?;
        let fresh = Restart { log_scale: -part.log_integral, parts: vec![part] };
        let mut restarts = vec![fresh.clone()];
        let cells = Self {
            rule,
            options: *options,
            dimension,
            frame,
            refinement,
            fresh,
            restarts: Vec::new(),
            dropped: 0.0,
            sensitivity: 0.0,
            round: 0,
            work,
        };
        if !cells.is_cold_in(0) {
            cells.stock(&mut restarts, options.seed.child("stock"), &mut work)?;
        }
        Ok(Self { restarts, work: work + cost, ..cells })
    }

    /// Sweeps from a cell's centre. Rounded hit-and-run forgets its start in O(d) of them, and the
    /// distance to its target then falls geometrically.
    fn burn_in(&self) -> usize {
        ((1.0 + 0.5 * self.dimension as f64) * (10.0 / self.options.error).ln()).ceil() as usize
    }

    /// A block of chains that have forgotten their start at the cell's centre.
    fn burnt_in<'a>(&self, walker: &'a HitAndRun, seed: Seed) -> Walking<'a> {
        let mut walking = Walking::new(walker, walker.width(), seed);
        walking.chains.advance(self.burn_in());
        walking
    }

    /// Whether a round, counted from 0, integrates every cell afresh.
    fn is_cold_in(&self, round: usize) -> bool {
        self.options.cold && round >= self.options.warm_rounds
    }

    fn prepare(&self, cell: CellId, work: &mut Work) -> Result<&Body> {
        PREPARING.run_counting(work, |work| self.refinement.prepare(cell, work))
    }

    /// Prepares cells in parallel. No two threads get the same one, so its work is counted once.
    fn prepare_all(&self, cells: impl Iterator<Item = CellId>, work: &mut Work) -> Result<()> {
        let prepare = |cell, work: &mut Work| self.prepare(cell, work);
        parallel::try_map_counting(cells.unique(), work, prepare).map(drop)
    }

    fn walker(&self, part: &Part, work: &mut Work) -> Result<HitAndRun> {
        let exponent = &part.patch.exponent;
        let body = self.prepare(part.patch.cell, work)?;
        PREPARING.run_counting(work, |work| {
            let target = match &part.rounded {
                Some(rounded) => rounded.for_neighbour(exponent),
                None => Target::new(body, &Density::of(exponent.clone()), work)?,
            };
            HitAndRun::new(self.options.walk, target, SimdLevel::best())
        })
    }

    /// Cuts each cell that some restart has, once for all of them.
    fn refine(&mut self, terms: &[Term], work: &mut Work) -> Result<Pieces> {
        let rate = self.rule.learning_rate();
        let gains = terms.iter().map(|term| Patch::of(term, rate, self.dimension)).collect_vec();
        let mut outside = Vec::new();
        let mut size = Size::default();
        let mut cut = |cell, work: &mut Work| -> Result<Vec<Patch>> {
            let mut pieces = vec![Patch::level(cell, self.dimension)];
            for (term, gain) in terms.iter().zip(&gains) {
                for piece in std::mem::take(&mut pieces) {
                    let inside =
                        self.refinement.split(piece.cell, &term.region, &mut outside, work)?;
                    pieces.extend(outside.drain(..).map(|cell| Patch { cell, ..piece.clone() }));
                    pieces.extend(inside.map(|cell| Patch { cell, ..piece.plus(gain) }));
                    Size::default().with_restart(pieces.len()).check_counts()?;
                }
                *work += Work::terms(pieces.len());
            }
            Ok(pieces)
        };
        let mut pieces = Pieces::new();
        for restart in &self.restarts {
            let mut cells = 0;
            for part in &restart.parts {
                cells += match pieces.entry(part.patch.cell) {
                    Entry::Occupied(known) => known.get().len(),
                    Entry::Vacant(new) => new.insert(cut(part.patch.cell, work)?).len(),
                };
                size.with_restart(cells).check_counts()?;
            }
            *work += Work::terms(cells);
            size = size.with_restart(cells);
            size.check(&self.frame, &self.options)?;
        }
        Ok(pieces)
    }

    /// A point from a walk of its own, if one was asked for or none is kept.
    fn walk_to(&self, part: &Part, seed: Seed, point: &mut [f64]) -> Option<Work> {
        let is_cold = self.is_cold_in(self.round);
        let sweeps = self.options.draw_sweeps.or(is_cold.then(|| self.burn_in()))?;
        let mut work = Work::default();
        let walker = self.walker(part, &mut work).ok()?;
        let mut walking = Walking::new(&walker, 1, seed);
        point.iter_mut().zip(walking.points(1, sweeps).point(0)).for_each(|(x, end)| *x = end);
        DRAWING.count(walking.chains.work());
        Some(work + walking.chains.work())
    }

    /// Draws a restart, then one of its cells, and then a point in that.
    fn draw_point(&self, rng: &mut Rng, point: &mut [f64]) -> Work {
        let logs: Vec<f64> = self.restarts.iter().map(Restart::log_share).collect();
        let parts = &self.restarts[draw_index(logs.iter().copied(), rng)].parts;
        let part = &parts[draw_index(parts.iter().map(|part| part.log_integral), rng)];
        if let Some(work) = self.walk_to(part, Seed(rng.random()), point) {
            return work;
        }
        point.iter_mut().zip(part.sample.draw(rng)).for_each(|(x, kept)| *x = kept);
        Work::default()
    }
}

impl Engine for Cells {
    fn draw(&mut self, rng: &mut Rng, point: &mut [f64]) {
        self.work += DRAWING.run(|| self.draw_point(rng, point));
    }

    fn update(&mut self, payoff: Payoff<'_>) -> Result<Round> {
        let terms = as_terms(payoff)?;
        let history = History::of(&self.frame, self.round, Payoff::Terms(&terms))?;
        let seed = self.options.seed.index(self.round);
        let mut work = self.work;
        let pieces = REFINING.run_counting(&mut work, |work| self.refine(&terms, work))?;
        let share = self.rule.share();
        let advance =
            if self.is_cold_in(self.round) { Self::advance_cold } else { Self::advance_warm };
        let (scores, mut restarts) = advance(self, &history.window(0), &pieces, seed, &mut work)?;

        let log_weight = log_sum_exp(restarts.iter().map(Restart::log_share));
        restarts.iter_mut().for_each(|restart| restart.log_scale += (-share).ln_1p() - log_weight);
        let log_scale = self.fresh.log_scale + share.ln();
        restarts.push(Restart { log_scale, ..self.fresh.clone() });
        restarts.retain(|restart| restart.log_share() > f64::NEG_INFINITY);
        if self.is_cold_in(self.round + 1) {
            self.give_frames(&mut restarts, &mut work)?;
        } else {
            REWEIGHTING.run(|| self.stock(&mut restarts, seed.child("stock"), &mut work))?;
        }
        if !self.options.cold {
            self.dropped = self.prune(&mut restarts);
        }
        // Freeing the parts would be the longest stretch of a round on one thread.
        parallel::map(std::mem::replace(&mut self.restarts, restarts), drop);
        self.work = work;
        self.sensitivity += scores.sensitivity();
        self.round += 1;
        Ok(Round { expected_payoff: scores.expected_payoff(), log_weight })
    }

    /// The limits on the cells are left to `update`, as only cutting them shows how many there are.
    fn check(&self, payoff: Payoff<'_>) -> Result<()> {
        Term::check(&as_terms(payoff)?, self.dimension)
    }

    fn work(&self) -> Work {
        self.work
    }
}

impl Restart {
    fn with(&self, parts: Vec<Part>) -> Self {
        Self { log_scale: self.log_scale, parts }
    }

    /// ln I(i,t).
    fn log_integral(&self) -> f64 {
        log_sum_exp(self.parts.iter().map(|part| part.log_integral))
    }

    /// ln C(t,i).
    fn log_share(&self) -> f64 {
        self.log_scale + self.log_integral()
    }

    /// Each part with its mass under pₜ.
    fn masses(&self) -> impl Iterator<Item = (f64, &Part)> {
        self.parts.iter().map(|part| ((self.log_scale + part.log_integral).exp(), part))
    }
}

fn as_terms(payoff: Payoff<'_>) -> Result<Cow<'_, [Term]>> {
    payoff.terms().ok_or_else(|| invalid!("the cells engine takes no closures: use `particles`"))
}
