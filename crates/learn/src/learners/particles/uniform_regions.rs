//! Uniform points in a region, and its volume.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;
use nalgebra::{DMatrix, DVector};
use rand::RngExt;
use shiftbench_base::parallel::try_map_counting;
use shiftbench_base::{Error, Result, Seed, Work};
use shiftbench_polytope::{Body, Density, IntegrateOptions, Polytope, integrate};

use super::context::{Context, uniform_sampler};
use super::region::{Region, narrow};
use crate::learners::weighted_points::{WeightedPoints, effective_size};
use crate::payoff::history::SLIVER;

/// The points that each replicate gets.
const POINTS: usize = 32;
/// Where chords differ, this many times as many are tried.
pub(super) const TRIES_AT_FIRST: usize = 8;
/// The error in the volume of a region that recurs is repeated in every round, so it must be smaller.
const TRIES_IF_RECURRING: usize = 256;
/// Chords have found a region once their effective number in each replicate is this.
const ENOUGH_CHORDS: f64 = 4.0;
/// The most regions that are ever integrated, of those that recur and of those that do not.
const MAX_INTEGRATED: f64 = 4096.0;
/// The error of each replicate's own integral for a region's log-volume.
const VOLUME_ERROR: f64 = 0.25;

/// For each replicate, uniform points whose mass is the region's share of the domain's volume.
/// Each has its own estimate of that, so that the error shows in the intervals.
pub(super) type Uniform = Arc<[WeightedPoints]>;

#[derive(Clone)]
pub(super) enum Sampled {
    Points(Uniform),
    NoVolume,
    /// It would take an integral, which could not be afforded or has failed.
    Unknown,
}

pub(super) struct UniformRegions {
    /// The number of each region seen so far, by the digits of its sides.
    numbers: HashMap<Vec<u64>, usize>,
    recurring: HashMap<usize, Sampled>,
    /// How many more regions may be integrated at first sight, and how many that recur.
    allowances: [usize; 2],
    seed: Seed,
    sampled: usize,
    pub work: Work,
}

impl UniformRegions {
    pub fn new(context: &Context, seed: Seed) -> Self {
        // An integral costs about d⁴, so high dimensions can afford few.
        let affordable = 1e7 / (context.dimension() as f64 + 4.0).powi(4);
        Self {
            numbers: HashMap::new(),
            recurring: HashMap::new(),
            allowances: [affordable, 8.0 + 10.0 * affordable]
                .map(|n| n.min(MAX_INTEGRATED) as usize),
            seed,
            sampled: 0,
            work: Work::default(),
        }
    }

    /// A number that is the same whenever the region recurs, and its points.
    pub fn of(&mut self, context: &Context, region: &Region) -> Result<(usize, Sampled)> {
        let digits = region.sides.iter().flat_map(|side| side.normal.iter().chain([&side.offset]));
        let unused = self.numbers.len();
        let number = *self.numbers.entry(digits.map(|x| x.to_bits()).collect()).or_insert(unused);
        if let Some(known) = self.recurring.get(&number) {
            return Ok((number, known.clone()));
        }
        let recurs = number != unused;
        let tries = if recurs { TRIES_IF_RECURRING } else { TRIES_AT_FIRST };
        let sampled = match self.along_chords(context, region, tries)? {
            Some(points) => Sampled::Points(points),
            None => self.by_integrals(context, region, recurs).unwrap_or(Sampled::Unknown),
        };
        if recurs {
            self.recurring.insert(number, sampled.clone());
        }
        Ok((number, sampled))
    }

    fn next_seed(&mut self) -> Seed {
        self.sampled += 1;
        self.seed.index(self.sampled)
    }

    /// The cheap way, which is exact for a box that is parallel to the domain, and which finds any
    /// slab. `None` if too few chords meet the region.
    pub fn along_chords(
        &mut self,
        context: &Context,
        region: &Region,
        tries: usize,
    ) -> Result<Option<Uniform>> {
        let seed = self.next_seed();
        // If all the chords are alike, one for each point will do.
        for (tries, enough) in [(1, 0.99 * POINTS as f64), (tries, ENOUGH_CHORDS)] {
            let sample = |replicate, work: &mut Work| {
                squeeze(context, region, tries * POINTS, seed.index(tries).index(replicate), work)
            };
            let made = try_map_counting(0..context.replicates, &mut self.work, sample)?;
            let is_enough = |own: &WeightedPoints| effective_size(&own.weights) >= enough;
            if made.iter().all(|own| own.log_mass.is_finite() && is_enough(own)) {
                let mut rng = seed.rng();
                return Ok(Some(made.iter().map(|own| own.resampled(POINTS, &mut rng)).collect()));
            }
        }
        Ok(None)
    }

    fn by_integrals(
        &mut self,
        context: &Context,
        region: &Region,
        recurs: bool,
    ) -> Result<Sampled> {
        let sides = context.domain.sides.iter().chain(&region.sides).cloned();
        let body = match Body::new(&Polytope::new(sides.collect())?) {
            Ok(body) if body.dimension() == context.dimension() => body,
            Ok(_) | Err(Error::Empty | Error::SinglePoint) => return Ok(Sampled::NoVolume),
            Err(error) => return Err(error),
        };
        self.work += body.work();
        let allowance = &mut self.allowances[usize::from(recurs)];
        let Some(left) = allowance.checked_sub(1) else { return Ok(Sampled::Unknown) };
        *allowance = left;
        let whole = || Body::new(&Polytope::new(context.domain.sides.clone())?);
        let domain = (!context.is_box()).then(whole).transpose()?;

        let seed = self.next_seed();
        let sampler = uniform_sampler(&body, seed, context.simd)?;
        let sample = |replicate: usize, work: &mut Work| {
            let seed = seed.index(replicate);
            let draws = sampler.sample(POINTS, 16, seed)?;
            *work += draws.work();
            let mut log_share = log_volume(context, &body, seed.child("region"), work)?;
            if let Some(domain) = &domain {
                log_share -= log_volume(context, domain, seed.child("domain"), work)?;
            }
            Ok(WeightedPoints::of(context.dimension(), draws.points(), log_share))
        };
        let samples = try_map_counting(0..context.replicates, &mut self.work, sample)?;
        self.work += sampler.pilot_work();
        Ok(Sampled::Points(samples.into()))
    }
}

fn log_volume(context: &Context, body: &Body, seed: Seed, work: &mut Work) -> Result<f64> {
    let mut options = IntegrateOptions::default();
    options.error = VOLUME_ERROR;
    options.seed = seed;
    options.simd = context.simd;
    let integral = integrate(body, &Density::uniform(), &options)?;
    *work += integral.work;
    Ok(integral.log_value)
}

/// Imposes a region's sides on uniform points, one at a time. Each point moves along the side's
/// normal to a uniform place in what the side leaves of its chord, and its weight shrinks as the
/// chord does. The weighted points are then uniform in the region, and their mass is its volume.
fn squeeze(
    context: &Context,
    region: &Region,
    count: usize,
    seed: Seed,
    work: &mut Work,
) -> Result<WeightedPoints> {
    let start = context.uniform(count, seed, work)?;
    let mut rng = seed.child("chords").rng();
    let sides = context.domain.sides.iter().chain(&region.sides).collect_vec();
    let normals =
        DMatrix::from_fn(sides.len(), start.dimension, |row, axis| sides[row].normal[axis]);
    let mut points = start.matrix().transpose();
    let mut heights = &normals * &points;
    let mut weights = start.weights;
    let mut log_mass = 0.0;
    for row in context.domain.sides.len()..sides.len() {
        let direction = DVector::from_column_slice(&sides[row].normal);
        let rates = &normals * &direction;
        let crossed = (0..row).filter(|&other| rates[other] != 0.0).collect_vec();
        for (index, weight) in weights.iter_mut().enumerate().filter(|pair| *pair.1 > 0.0) {
            let mut heights = heights.column_mut(index);
            let slack = |row: usize| sides[row].offset - heights[row];
            let mut span = [f64::NEG_INFINITY, f64::INFINITY];
            crossed.iter().for_each(|&other| narrow(&mut span, slack(other), rates[other]));
            let whole = span[1] - span[0];
            narrow(&mut span, slack(row), rates[row]);
            let left = span[1] - span[0];
            *weight *= if left > SLIVER { left / whole } else { 0.0 };
            let distance = span[0] + left.max(0.0) * rng.random::<f64>();
            heights.axpy(distance, &rates, 1.0);
            points.column_mut(index).axpy(distance, &direction, 1.0);
        }
        let total: f64 = weights.iter().sum();
        log_mass += total.ln();
        weights.iter_mut().for_each(|weight| *weight /= total);
    }
    *work += Work::rows(count * sides.len() * (start.dimension + region.sides.len()));
    let points = points.as_slice().chunks_exact(start.dimension);
    Ok(WeightedPoints { weights, ..WeightedPoints::of(start.dimension, points, log_mass) })
}
