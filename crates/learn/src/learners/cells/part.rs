//! One restart's density on one cell.

use std::sync::Arc;

use shiftbench_base::{Resource, Result, Seed, SimdLevel, Work};
use shiftbench_polytope::internal::{
    Annealer, CellId, Chains, Company, PREPARING, Paraboloid, Target, hit_and_run, integrate_target,
};
use shiftbench_polytope::{Body, Density, IntegrateOptions, Walk};

use super::CellsOptions;
use crate::learners::weighted_points::WeightedPoints;
use crate::payoff::Term;

/// λ times the payoffs so far, on a cell where their sum is one concave function.
#[derive(Clone)]
pub(super) struct Patch {
    pub cell: CellId,
    pub constant: f64,
    pub exponent: Paraboloid,
}

/// A patch with its integral, and a way to draw from it.
#[derive(Clone)]
pub(super) struct Part {
    pub patch: Patch,
    pub log_integral: f64,
    /// The cold form always has one. The warm one makes it only in a round that needs it.
    pub walker: Option<Arc<dyn Annealer>>,
    pub kept: WarmSample,
}

/// A part's points, in the user's coordinates.
#[derive(Clone)]
pub(super) struct WarmSample {
    pub sample: WeightedPoints,
    /// The variance of the part's log-integral, less the reciprocal of the effective size.
    pub settled: f64,
}

/// An error is a 95% bound, which is two standard deviations.
pub(super) fn variance_of(error: f64) -> f64 {
    (error / 2.0).powi(2)
}

pub(super) fn error_of(variance: f64) -> f64 {
    2.0 * variance.sqrt()
}

impl WarmSample {
    pub fn none(dimension: usize, variance: f64) -> Self {
        Self { sample: WeightedPoints::empty(dimension), settled: variance }
    }

    pub fn effective(&self) -> f64 {
        if self.sample.len() == 0 { 0.0 } else { self.sample.effective() }
    }

    pub fn variance(&self) -> f64 {
        self.settled + if self.sample.len() == 0 { 0.0 } else { self.effective().recip() }
    }
}

impl Patch {
    pub fn plus(mut self, rate: f64, term: &Term) -> Self {
        self.constant += rate * term.constant;
        self.exponent.slope += term.slope(self.exponent.slope.len()) * rate;
        let curvatures = self.exponent.curvature.take().into_iter();
        self.exponent.curvature =
            curvatures.chain(term.curvature().map(|q| q * rate)).reduce(|a, b| a + b);
        self
    }

    pub fn walker(&self, body: &Body, walk: Walk, work: &mut Work) -> Result<Arc<dyn Annealer>> {
        PREPARING.run_counting(work, |work| {
            let target = Target::new(body, &Density::of(self.exponent.clone()), work)?;
            Ok(hit_and_run(walk, target, SimdLevel::best())?.into())
        })
    }

    /// Integrates from cold, to the error and with the seed of `options`.
    pub fn integrate(self, body: &Body, options: &CellsOptions) -> Result<(Part, Work)> {
        let &CellsOptions { error, walk, seed, .. } = options;
        let mut work = Work::default();
        let walker = self.walker(body, walk, &mut work)?;
        let mut settings = IntegrateOptions::default();
        settings.error = error;
        settings.seed = seed;
        let integral = integrate_target(&*walker, &settings, Company::AmongOthers)?;
        if integral.error > error {
            let needed = settings.budget * (integral.error / error).powi(2);
            let message = "a cell's integral ran out of budget: allow more error".into();
            return Err(Resource::Work.exceeded(needed, settings.budget, message));
        }
        // A cell too thin to keep its dimension has no volume.
        let is_solid = body.hidden_equalities() == 0;
        let log_integral =
            if is_solid { self.constant + integral.log_value } else { f64::NEG_INFINITY };
        let kept = WarmSample::none(self.exponent.slope.len(), variance_of(integral.error));
        Ok((Part { patch: self, log_integral, walker: Some(walker), kept }, work + integral.work))
    }
}

/// A block of chains, with their positions in the user's coordinates.
pub(super) struct Walking<'a> {
    walker: &'a dyn Annealer,
    pub chains: Box<dyn Chains + 'a>,
    points: Vec<f64>,
}

impl<'a> Walking<'a> {
    /// Chains at these points of the walker's own frame.
    pub fn from(walker: &'a dyn Annealer, locals: &[f64], seed: Seed) -> Self {
        let points = vec![0.0; walker.width() * walker.target().frame.origin.len()];
        Self { walker, chains: walker.start(locals, seed, 0), points }
    }

    pub fn from_centre(walker: &'a dyn Annealer, seed: Seed) -> Self {
        Self::from(walker, &vec![0.0; walker.width() * walker.target().dimension()], seed)
    }

    /// Where the chains are after some more sweeps.
    pub fn after(&mut self, sweeps: usize) -> impl Iterator<Item = &[f64]> {
        let frame = &self.walker.target().frame;
        let mut locals = vec![0.0; self.walker.width() * frame.dimension()];
        self.chains.advance(sweeps);
        self.chains.read(&mut locals);
        let points = self.points.chunks_exact_mut(frame.origin.len());
        points.zip(locals.chunks_exact(frame.dimension())).for_each(|(x, y)| frame.locate(y, x));
        self.points.chunks_exact(frame.origin.len())
    }
}
