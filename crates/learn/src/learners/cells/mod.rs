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
mod warm;

use std::borrow::Cow;

use limits::Size;
use part::{Part, Patch, Walking};
use rand::RngExt;
use shiftbench_base::logs::{draw_index, log_sum_exp};
use shiftbench_base::{Phase, Result, Rng, Seed, Work, ensure, invalid};
use shiftbench_polytope::internal::{
    ANNEALING, AffineFrame, CellId, PREPARING, Paraboloid, Refinement, STARTING, WALKING,
};
use shiftbench_polytope::{Body, Polytope, Walk};

use super::weighted_points::systematic;
use super::{Engine, Round, Rule};
use crate::payoff::{Payoff, Term};

const REFINING: Phase = Phase::new("refining cells");
/// The warm form's upkeep of each cell's points.
const REWEIGHTING: Phase = Phase::new("reweighting");
/// The cold form's estimate of ∫ u pₜ, which scores the learner and is no part of its rule.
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
    /// state of a late round for about the cost of that one round.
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
    domain: Polytope,
    /// The user's coordinates, which the kept points are in.
    frame: AffineFrame,
    refinement: Refinement,
    /// A forecaster that has seen nothing.
    fresh: Restart,
    restarts: Vec<Restart>,
    /// A bound on the relative error from the parts that were dropped.
    dropped: f64,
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

/// A patch after the round, and the index of the part that it came from.
struct Child {
    parent: usize,
    patch: Patch,
}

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
        let whole = Patch {
            cell: Refinement::DOMAIN,
            constant: 0.0,
            exponent: Paraboloid::level(dimension),
        };
        // The volume enters once for every restart, so its error does not cancel.
        let finer =
            CellsOptions { error: error / 8.0, seed: options.seed.child("volume"), ..*options };
        Size { cells: 1, parts: 1, restarts: 1 }.check(domain, options)?;
        let (part, cost) = whole.integrate(body, &finer)?;
        let fresh = Restart { log_scale: -part.log_integral, parts: vec![part] };
        let mut restarts = vec![fresh.clone()];
        let frame = AffineFrame::of(domain);
        let cells = Self {
            rule,
            options: *options,
            dimension,
            domain: domain.clone(),
            frame,
            refinement,
            fresh,
            restarts: Vec::new(),
            dropped: 0.0,
            round: 0,
            work,
        };
        if !cells.is_cold_in(0) {
            cells.stock(&mut restarts, options.seed.child("stock"), &mut work)?;
        }
        Ok(Self { restarts, work: work + cost, ..cells })
    }

    #[cfg(test)]
    pub(super) fn parts(&self) -> usize {
        self.restarts.iter().map(|restart| restart.parts.len()).sum()
    }

    /// Sweeps from a cell's centre. Rounded hit-and-run forgets its start in O(d) of them, and the
    /// distance to its target then falls geometrically.
    fn burn_in(&self) -> usize {
        ((1.0 + 0.5 * self.dimension as f64) * (10.0 / self.options.error).ln()).ceil() as usize
    }

    /// Whether a round, counted from 0, integrates every cell afresh.
    fn is_cold_in(&self, round: usize) -> bool {
        self.options.cold && round >= self.options.warm_rounds
    }

    fn prepare(&self, cell: CellId, work: &mut Work) -> Result<&Body> {
        PREPARING.run_counting(work, |work| self.refinement.prepare(cell, work))
    }

    /// Every restart's patches once the terms have been added, in order of their parents.
    fn refine(&mut self, terms: &[Term], work: &mut Work) -> Result<Vec<Vec<Child>>> {
        let rate = self.rule.learning_rate();
        let mut outside = Vec::new();
        let mut size = Size::default();
        let mut refined = Vec::new();
        for restart in &self.restarts {
            let whole =
                |(parent, part): (usize, &Part)| Child { parent, patch: part.patch.clone() };
            let mut children: Vec<Child> = restart.parts.iter().enumerate().map(whole).collect();
            for term in terms {
                for Child { parent, patch } in std::mem::take(&mut children) {
                    let inside =
                        self.refinement.split(patch.cell, &term.region, &mut outside, work)?;
                    let adopt = |patch| Child { parent, patch };
                    children.extend(
                        outside.drain(..).map(|cell| adopt(Patch { cell, ..patch.clone() })),
                    );
                    children
                        .extend(inside.map(|cell| adopt(Patch { cell, ..patch }.plus(rate, term))));
                    size.with_restart(children.len()).check_counts()?;
                }
                *work += Work::terms(children.len());
            }
            size = size.with_restart(children.len());
            size.check(&self.domain, &self.options)?;
            refined.push(children);
        }
        Ok(refined)
    }

    /// A point from a walk of its own, if one was asked for or none is kept.
    fn walk_to(&self, part: &Part, seed: Seed, point: &mut [f64]) -> Option<Work> {
        let is_cold = self.is_cold_in(self.round);
        let sweeps = self.options.draw_sweeps.or(is_cold.then(|| self.burn_in()))?;
        let mut work = Work::default();
        let walker = part.walker.clone().or_else(|| {
            let body = self.prepare(part.patch.cell, &mut work).ok()?;
            part.patch.walker(body, self.options.walk, &mut work).ok()
        })?;
        let mut walking = Walking::from_centre(&*walker, seed);
        point.copy_from_slice(walking.after(sweeps).next()?);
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
        let kept = part.kept.sample.point(systematic(&part.kept.sample.weights, 1, rng)[0]);
        point.iter_mut().zip(kept).for_each(|(x, kept)| *x = kept);
        Work::default()
    }
}

impl Engine for Cells {
    fn draw(&mut self, rng: &mut Rng, point: &mut [f64]) {
        self.work += DRAWING.run(|| self.draw_point(rng, point));
    }

    fn update(&mut self, payoff: Payoff<'_>) -> Result<Round> {
        let terms = as_terms(payoff)?;
        Term::check(&terms, self.dimension)?;
        let seed = self.options.seed.index(self.round);
        let mut work = self.work;
        let children = REFINING.run_counting(&mut work, |work| self.refine(&terms, work))?;
        let share = self.rule.share();
        let advance =
            if self.is_cold_in(self.round) { Self::advance_cold } else { Self::advance_warm };
        let (expected_payoff, mut restarts) = advance(self, &terms, children, seed, &mut work)?;

        let log_weight = log_sum_exp(restarts.iter().map(Restart::log_share));
        restarts.iter_mut().for_each(|restart| restart.log_scale += (-share).ln_1p() - log_weight);
        restarts
            .push(Restart { log_scale: self.fresh.log_scale + share.ln(), ..self.fresh.clone() });
        restarts.retain(|restart| restart.log_share() > f64::NEG_INFINITY);
        if self.is_cold_in(self.round + 1) {
            self.give_walkers(&mut restarts, &mut work)?;
        } else {
            REWEIGHTING.run(|| self.stock(&mut restarts, seed.child("stock"), &mut work))?;
        }
        if !self.options.cold {
            self.dropped = self.prune(&mut restarts);
        }
        self.restarts = restarts;
        self.work = work;
        self.round += 1;
        Ok(Round { expected_payoff, log_weight })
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
