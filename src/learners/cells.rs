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

use std::sync::Arc;

use rand::RngExt;
use rayon::prelude::*;

use super::{Engine, Round, Rule};
use crate::base::logs::{draw_index, log_sum_exp};
use crate::base::{Error, Locate, Result, Rng, Seed, SimdLevel, Work, ensure};
use crate::geometry::{Body, CellId, HalfSpace, Paraboloid, Polytope, Refinement};
use crate::payoff::{Payoff, Stream, Term};
use crate::sampling::walks::{Annealer, Chains, hit_and_run};
use crate::sampling::{Density, IntegrateOptions, Target, Walk, integrate_target};

/// How accurately [`Cells`] works.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CellsOptions {
    /// A 95% bound on the error of every ln I(i,t), from 0.001 to 1. It also sets the length of
    /// the walks. The default is 0.1; regret of order √T needs an error of order 1/√T.
    pub error: f64,
    /// A hit-and-run walk. `Auto` is the coordinate one.
    pub walk: Walk,
    /// The seed of the integrals.
    pub seed: Seed,
}

impl Default for CellsOptions {
    fn default() -> Self {
        Self { error: 0.1, walk: Walk::Auto, seed: Seed(0) }
    }
}

/// The exponential forecaster and Fixed Share on piecewise-concave payoffs, in any dimension.
///
/// Round t costs K integrals for the first and t·K for the second, for K cells, each integrated
/// from cold on rayon's threads. If every round brings new cuts, K grows like tᵈ.
pub struct Cells {
    rule: Rule,
    options: CellsOptions,
    dimension: usize,
    refinement: Refinement,
    /// A forecaster that has seen nothing.
    fresh: Restart,
    restarts: Vec<Restart>,
    round: usize,
    work: Work,
}

/// An exponential forecaster that began at some round i.
#[derive(Clone)]
struct Restart {
    /// ln C(t,i).
    log_share: f64,
    /// ln I(i,t).
    log_integral: f64,
    parts: Vec<Part>,
}

/// λ times the payoffs so far, on a cell where their sum is one concave function.
#[derive(Clone)]
struct Patch {
    cell: CellId,
    constant: f64,
    exponent: Paraboloid,
}

/// A patch that has been integrated and can be sampled.
#[derive(Clone)]
struct Part {
    patch: Patch,
    log_integral: f64,
    walker: Arc<dyn Annealer>,
}

impl Cells {
    /// The most cells that the payoffs may cut the domain into.
    pub const MAX_CELLS: usize = 10_000;
    /// The most integrals in one round, over all restarts.
    pub const MAX_INTEGRALS: usize = 200_000;

    /// The uniform density on a bounded polytope that is not flat.
    pub fn new(domain: &Polytope, rule: Rule, options: &CellsOptions) -> Result<Self> {
        ensure!(
            rule.discount().is_none(),
            "the cells engine does not do generalized-share: use fixed-share or exponential"
        );
        let error = options.error;
        ensure!((1e-3..=1.0).contains(&error), "the error must be from 0.001 to 1, not {error}");
        let (refinement, mut work) = (Refinement::new(domain)?, Work::default());
        let dimension = domain.dimension();
        let body = refinement.prepare(Refinement::DOMAIN, &mut work)?;
        let whole = Patch {
            cell: Refinement::DOMAIN,
            constant: 0.0,
            exponent: Paraboloid::level(dimension),
        };
        // The volume enters once for every restart, so its error does not cancel.
        let finer = CellsOptions { error: error / 8.0, ..options.clone() };
        let (part, cost) = whole.integrate(body, &finer, options.seed.child("volume"))?;
        let fresh = Restart { log_share: 0.0, log_integral: part.log_integral, parts: vec![part] };
        let (options, restarts, work) = (options.clone(), vec![fresh.clone()], work + cost);
        Ok(Self { rule, options, dimension, refinement, fresh, restarts, round: 0, work })
    }

    /// Refuses, before anything is integrated, a stream that would pass a limit in some round.
    pub fn check_size(&self, stream: &Stream) -> Result<()> {
        let (mut refinement, mut work) = (Refinement::new(stream.domain())?, Work::default());
        let (mut cells, mut integrals) = (vec![Refinement::DOMAIN], 0);
        for (round, payoff) in (1..).zip(stream.payoffs()) {
            for term in as_terms(payoff).iter().filter(|term| !term.region.is_empty()) {
                for cell in std::mem::take(&mut cells) {
                    let inside = refinement.split(cell, &term.region, &mut cells, &mut work)?;
                    cells.extend(inside);
                    check_limits(cells.len(), 0).at(|| format!("round {round}"))?;
                }
            }
            // A restart of some age has about as many cells as the first had at that age.
            integrals += if self.rule.share() > 0.0 { cells.len() } else { 0 };
            check_limits(0, integrals).at(|| format!("round {round}"))?;
        }
        Ok(())
    }

    /// Sweeps from a cell's centre. Rounded hit-and-run forgets its start in O(d) of them, and the
    /// distance to its target then falls geometrically.
    fn walk_length(&self) -> usize {
        ((1.0 + 0.5 * self.dimension as f64) * (10.0 / self.options.error).ln()).ceil() as usize
    }

    /// ∫ u pₜ, with each cell's share of the draws in proportion to its mass.
    fn expected_payoff(&self, terms: &[Term], seed: Seed) -> (f64, Work) {
        let (draws, length) = (64.0 / self.options.error.powi(2), self.walk_length());
        let weighted: Vec<(f64, &Part)> = (self.restarts.iter())
            .flat_map(|restart| {
                let offset = restart.log_share - restart.log_integral;
                restart.parts.iter().map(move |part| ((offset + part.log_integral).exp(), part))
            })
            .collect();
        let estimate = |(index, &(mass, part)): (usize, &(f64, &Part))| {
            let (mut chains, width) =
                (part.warm_chains(length, seed.index(index)), part.walker.width());
            let chart = &part.walker.target().chart;
            let (mut locals, mut point) =
                (vec![0.0; width * chart.dimension()], vec![0.0; self.dimension]);
            let (reads, mut sum) = (1 + (mass * draws) as usize / width, 0.0);
            for _ in 0..reads {
                chains.advance(1 + self.dimension / 4);
                chains.read(&mut locals);
                for local in locals.chunks_exact(chart.dimension()) {
                    chart.locate(local, &mut point);
                    sum += Payoff::Terms(terms).at(&point);
                }
            }
            let work = chains.work() + Work::terms(reads * width * terms.len());
            (mass * sum / (reads * width) as f64, work)
        };
        let (means, works): (Vec<f64>, Vec<Work>) =
            weighted.par_iter().enumerate().map(estimate).unzip();
        (means.iter().sum(), works.into_iter().sum())
    }

    /// Every restart's patches once the terms have been added.
    fn refine(&mut self, terms: &[Term]) -> Result<Vec<Vec<Patch>>> {
        let (rate, mut outside, mut integrals) = (self.rule.learning_rate(), Vec::new(), 0);
        let mut refined = Vec::new();
        for restart in &self.restarts {
            let mut patches: Vec<Patch> =
                restart.parts.iter().map(|part| part.patch.clone()).collect();
            for term in terms {
                for patch in std::mem::take(&mut patches) {
                    let inside = self.refinement.split(
                        patch.cell,
                        &term.region,
                        &mut outside,
                        &mut self.work,
                    )?;
                    patches.extend(outside.drain(..).map(|cell| Patch { cell, ..patch.clone() }));
                    patches.extend(inside.map(|cell| Patch { cell, ..patch }.plus(rate, term)));
                    check_limits(patches.len(), integrals + patches.len())?;
                }
                self.work += Work::terms(patches.len());
            }
            integrals += patches.len();
            refined.push(patches);
        }
        Ok(refined)
    }

    fn integrate(&mut self, patches: Vec<Patch>, seed: Seed) -> Result<Vec<Part>> {
        let prepare =
            |patch: Patch| Ok((self.refinement.prepare(patch.cell, &mut self.work)?, patch));
        let prepared: Vec<_> = patches.into_iter().map(prepare).collect::<Result<_>>()?;
        let integrated: Vec<_> = (prepared.into_par_iter().enumerate())
            .map(|(index, (body, patch))| patch.integrate(body, &self.options, seed.index(index)))
            .collect::<Result<_>>()?;
        self.work += integrated.iter().map(|(_, work)| *work).sum();
        Ok(integrated.into_iter().map(|(part, _)| part).collect())
    }
}

impl Engine for Cells {
    fn draw(&mut self, rng: &mut Rng, point: &mut [f64]) {
        let restart = &self.restarts[draw_index(self.restarts.iter().map(|r| r.log_share), rng)];
        let part = &restart.parts[draw_index(restart.parts.iter().map(|p| p.log_integral), rng)];
        let chains = part.warm_chains(self.walk_length(), Seed(rng.random()));
        let chart = &part.walker.target().chart;
        let mut locals = vec![0.0; part.walker.width() * chart.dimension()];
        chains.read(&mut locals);
        chart.locate(&locals[..chart.dimension()], point);
        self.work += chains.work();
    }

    fn update(&mut self, payoff: Payoff<'_>) -> Result<Round> {
        let terms = as_terms(payoff);
        Term::check(&terms, self.dimension)?;
        let seed = self.options.seed.index(self.round);
        let (expected_payoff, work) = self.expected_payoff(&terms, seed.child("payoff"));
        self.work += work;

        let refined = self.refine(&terms)?;
        let counts: Vec<usize> = refined.iter().map(Vec::len).collect();
        let mut parts = self.integrate(refined.into_iter().flatten().collect(), seed)?.into_iter();
        for (restart, count) in self.restarts.iter_mut().zip(counts) {
            restart.parts = parts.by_ref().take(count).collect();
            let log_integral = log_sum_exp(restart.parts.iter().map(|part| part.log_integral));
            restart.log_share += log_integral - restart.log_integral;
            restart.log_integral = log_integral;
        }
        let log_weight = log_sum_exp(self.restarts.iter().map(|restart| restart.log_share));
        let share = self.rule.share();
        for restart in &mut self.restarts {
            restart.log_share += (-share).ln_1p() - log_weight;
        }
        self.restarts.push(Restart { log_share: share.ln(), ..self.fresh.clone() });
        self.restarts.retain(|restart| restart.log_share > f64::NEG_INFINITY);
        self.round += 1;
        Ok(Round { expected_payoff, log_weight })
    }

    fn work(&self) -> Work {
        self.work
    }
}

impl Patch {
    fn plus(mut self, rate: f64, term: &Term) -> Self {
        self.constant += rate * term.constant;
        self.exponent.slope += term.slope(self.exponent.slope.len()) * rate;
        let curvatures = self.exponent.curvature.take().into_iter();
        self.exponent.curvature =
            curvatures.chain(term.curvature().map(|q| q * rate)).reduce(|a, b| a + b);
        self
    }

    fn integrate(self, body: &Body, options: &CellsOptions, seed: Seed) -> Result<(Part, Work)> {
        let mut work = Work::default();
        let target = Target::new(body, &Density::of(self.exponent.clone()), &mut work)?;
        let walker: Arc<dyn Annealer> =
            hit_and_run(options.walk, target, SimdLevel::best())?.into();
        let settings =
            IntegrateOptions { error: options.error, seed, ..IntegrateOptions::default() };
        let integral = integrate_target(&*walker, &settings)?;
        if integral.error > options.error {
            return Err(Error::Limit(
                "a cell's integral ran out of budget: allow more error".into(),
            ));
        }
        // A cell too thin to keep its dimension has no volume.
        let is_solid = body.hidden_equalities() == 0;
        let log_integral =
            if is_solid { self.constant + integral.log_value } else { f64::NEG_INFINITY };
        Ok((Part { patch: self, log_integral, walker }, work + integral.work))
    }
}

impl Part {
    fn warm_chains(&self, length: usize, seed: Seed) -> Box<dyn Chains + '_> {
        let centres = vec![0.0; self.walker.width() * self.walker.target().dimension()];
        let mut chains = self.walker.start(&centres, seed);
        chains.advance(length);
        chains
    }
}

/// A step function is a constant and, at each jump, a constant on a half-line.
fn as_terms(payoff: Payoff<'_>) -> Vec<Term> {
    let pieces = match payoff {
        Payoff::Terms(terms) => return terms.to_vec(),
        Payoff::Steps(pieces) => pieces,
    };
    let mut level = 0.0;
    let jumps = pieces.iter().map(|piece| Term {
        region: vec![HalfSpace::new([-1.0], -piece.start)],
        constant: piece.payoff - std::mem::replace(&mut level, piece.payoff),
        ..Term::default()
    });
    jumps.collect()
}

fn check_limits(cells: usize, integrals: usize) -> Result<()> {
    let (what, limit) = if cells > Cells::MAX_CELLS {
        ("cells", Cells::MAX_CELLS)
    } else if integrals > Cells::MAX_INTEGRALS {
        ("cells over all restarts", Cells::MAX_INTEGRALS)
    } else {
        return Ok(());
    };
    Err(Error::Limit(format!(
        "too many {what}: the limit is {limit}; use fewer rounds, cuts or dimensions"
    )))
}
