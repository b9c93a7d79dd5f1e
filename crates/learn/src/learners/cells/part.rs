//! One restart's density on one cell.

use std::sync::Arc;

use shiftbench_base::lanes::{LANES, Lanes, add_scaled};
use shiftbench_base::simd::{Aligned, Simd, dispatch};
use shiftbench_base::{Resource, Result, Seed, SimdLevel, Work};
use shiftbench_polytope::internal::{
    AffineFrame, CellId, Chains, HitAndRun, Paraboloid, Refinement, Target, Walker, integrate_each,
};
use shiftbench_polytope::{Body, IntegrateOptions};

use super::CellsOptions;
use crate::learners::weighted_points::{WeightedPoints, effective_size};
use crate::payoff::Term;

/// λ times the payoffs so far, on a cell where their sum is one concave function.
#[derive(Clone)]
pub(super) struct Patch {
    pub cell: CellId,
    pub constant: f64,
    pub exponent: Paraboloid,
}

/// A patch with its integral and, in the warm form, its points.
#[derive(Clone)]
pub(super) struct Part {
    pub patch: Patch,
    pub log_integral: f64,
    /// The cell, rounded for this exponent or for one near it, if it has been since the last round.
    pub rounded: Option<Arc<Target>>,
    /// In the user's coordinates.
    pub sample: WeightedPoints,
    /// The variance of the log-integral, less the reciprocal of the sample's effective size.
    pub settled: f64,
}

/// An error is a 95% bound, which is two standard deviations.
pub(super) fn variance_of(error: f64) -> f64 {
    (error / 2.0).powi(2)
}

pub(super) fn error_of(variance: f64) -> f64 {
    2.0 * variance.sqrt()
}

impl Patch {
    /// The function that is 0 on a cell.
    pub fn level(cell: CellId, dimension: usize) -> Self {
        Self { cell, constant: 0.0, exponent: Paraboloid::level(dimension) }
    }

    /// λ times a term on the whole domain, whatever its region.
    pub fn of(term: &Term, rate: f64, dimension: usize) -> Self {
        let Paraboloid { slope, curvature } = term.shape(dimension);
        let exponent =
            Paraboloid { slope: slope * rate, curvature: curvature.map(|bend| bend * rate) };
        Self { cell: Refinement::DOMAIN, constant: rate * term.constant, exponent }
    }

    /// The sum of the two functions, on this patch's cell.
    pub fn plus(&self, other: &Self) -> Self {
        let slope = &self.exponent.slope + &other.exponent.slope;
        let curvature = match (&self.exponent.curvature, &other.exponent.curvature) {
            (Some(own), Some(other)) => Some(own + other),
            (own, other) => own.as_ref().or(other.as_ref()).cloned(),
        };
        let constant = self.constant + other.constant;
        Self { cell: self.cell, constant, exponent: Paraboloid { slope, curvature } }
    }
}

impl Part {
    /// A patch whose integral is the mass of a sample. Nothing is known of it if that has no point.
    pub fn new(patch: Patch, sample: WeightedPoints, settled: f64) -> Self {
        let settled = if sample.len() == 0 { f64::INFINITY } else { settled };
        Self { patch, log_integral: sample.log_mass, rounded: None, sample, settled }
    }

    pub fn unknown(patch: Patch) -> Self {
        let sample = WeightedPoints::empty(patch.exponent.slope.len());
        Self::new(patch, sample, f64::INFINITY)
    }

    pub fn effective(&self) -> f64 {
        if self.sample.len() == 0 { 0.0 } else { effective_size(&self.sample.weights) }
    }

    /// That of the log-integral.
    pub fn variance(&self) -> f64 {
        self.settled + if self.sample.len() == 0 { 0.0 } else { self.effective().recip() }
    }

    /// Keeps a rounded cell in place of the points, with a log-integral of this variance.
    pub fn settle(&mut self, rounded: Arc<Target>, variance: f64) {
        self.rounded = Some(rounded);
        self.sample = WeightedPoints::empty(self.sample.dimension);
        self.settled = variance;
    }
}

/// Integrates parts of one cell from cold, each to the error of `options`. Those that follow each
/// other can share their chains, so the youngest restart's, which is the flattest, should be first.
pub(super) fn integrate(
    parts: &mut [&mut Part],
    body: &Body,
    options: &CellsOptions,
) -> Result<Work> {
    let &CellsOptions { error, walk, seed, .. } = options;
    let mut settings = IntegrateOptions::default();
    settings.error = error;
    settings.walk = walk;
    settings.seed = seed;
    let exponents: Vec<_> = parts.iter().map(|part| &part.patch.exponent).collect();
    let integrals = integrate_each(body, &exponents, &settings)?;
    let mut work = Work::default();
    for (part, (integral, rounded)) in parts.iter_mut().zip(integrals) {
        if integral.error > error {
            let needed = settings.budget * (integral.error / error).powi(2);
            let message = "a cell's integral ran out of budget: allow more error".into();
            return Err(Resource::Work.exceeded(needed, settings.budget, message));
        }
        // A cell too thin to keep its dimension has no volume.
        let is_solid = body.hidden_equalities() == 0;
        part.log_integral =
            if is_solid { part.patch.constant + integral.log_value } else { f64::NEG_INFINITY };
        part.settle(rounded, variance_of(integral.error));
        work += integral.work;
    }
    Ok(work)
}

/// Some chains in a cell, which record where they have been.
pub(super) struct Walking<'a> {
    frame: &'a AffineFrame,
    pub chains: Box<dyn Chains + 'a>,
    count: usize,
}

impl<'a> Walking<'a> {
    /// `count` chains, at most a block of them, at the cell's centre.
    pub fn new(walker: &'a HitAndRun, count: usize, seed: Seed) -> Self {
        let frame = &walker.target().frame;
        Self { frame, chains: walker.start(&vec![0.0; count * frame.dimension()], seed, 0), count }
    }

    /// At least `count` points, in the user's coordinates. A chain gives one after every `sweeps`.
    pub fn points(&mut self, count: usize, sweeps: usize) -> WeightedPoints {
        let mut locals = vec![0.0; count.next_multiple_of(self.count) * self.frame.dimension()];
        for reading in locals.chunks_exact_mut(self.count * self.frame.dimension()) {
            self.chains.advance(sweeps);
            self.chains.read(reading);
        }
        located(self.frame, &locals)
    }
}

/// Points of a frame, which come end to end, in the user's coordinates and of even weight.
pub(super) fn located(frame: &AffineFrame, locals: &[f64]) -> WeightedPoints {
    let dimension = frame.origin.len();
    let count = locals.len() / frame.dimension();
    let mut blocks = Aligned::zeros(count.div_ceil(LANES) * dimension);
    dispatch!(SimdLevel::best(), |simd| locate(simd, frame, locals, &mut blocks));
    WeightedPoints { dimension, blocks, weights: vec![1.0 / count as f64; count], log_mass: 0.0 }
}

#[inline(always)]
fn locate<S: Simd>(_: S, frame: &AffineFrame, locals: &[f64], blocks: &mut [Lanes]) {
    let (coordinates, dimension) = frame.basis.shape();
    for (block, points) in
        blocks.chunks_exact_mut(coordinates).zip(locals.chunks(LANES * dimension))
    {
        for (index, axis) in frame.basis.as_slice().chunks_exact(coordinates).enumerate() {
            let mut along = [0.0; LANES];
            for (lane, y) in along.iter_mut().enumerate() {
                *y = points[(lane * dimension).min(points.len() - dimension) + index];
            }
            for (row, &entry) in block.iter_mut().zip(axis) {
                add_scaled::<S, LANES>(row, entry, &along);
            }
        }
        // Added last, so that a far origin costs one rounding and not one for each axis.
        for (row, &origin) in block.iter_mut().zip(&frame.origin) {
            add_scaled::<S, LANES>(row, origin, &[1.0; LANES]);
        }
    }
}
