//! Measures a region of a box without losing what a cohort has learned about the other axes.
//!
//! Write a point as (s, r), where s holds the coordinates that the region limits. Uniform points of
//! the region miss any narrow peak in r. A *graft* takes r from a particle outside the region, and
//! s from a uniform point inside. It stands for the particle's weight times the odds of the region
//! at that r, which are ∫ p(s, r) ds inside over the same integral outside.
//!
//! The outer integral is estimated from the particle's own s and a few uniform ones. Counting its
//! own makes the ratio unbiased, as in conditional importance sampling.

use itertools::{Itertools, izip};
use rand::RngExt;
use shiftbench_base::lanes::{largest, smallest};
use shiftbench_base::logs::log_sum_exp;
use shiftbench_base::{Result, Rng};

use super::survey::{Estimate, Method, Survey};
use super::uniform_regions::Uniform;
use crate::learners::weighted_points::{WeightedPoints, systematic};

/// The values of s in each estimate of the outer integral. With the graft, that makes eight points
/// for each try, so the tries fill whole blocks.
const OUTER_POINTS: usize = 7;

/// An interval on each of some axes.
struct Bounds(Vec<(usize, [f64; 2])>);

impl Bounds {
    fn around<'a>(
        samples: impl Iterator<Item = &'a WeightedPoints> + Clone,
        axes: &[usize],
    ) -> Self {
        let interval = |&axis: &usize| {
            let rows =
                samples.clone().flat_map(|own| own.blocks[axis..].iter().step_by(own.dimension));
            let coordinates = rows.flatten().copied().collect_vec();
            (axis, [smallest(&coordinates), largest(&coordinates)])
        };
        Self(axes.iter().map(interval).collect())
    }

    fn contains(&self, point: &[f64]) -> bool {
        self.0.iter().all(|&(axis, [from, to])| from < point[axis] && point[axis] < to)
    }

    fn log_volume(&self) -> f64 {
        self.0.iter().map(|(_, [from, to])| (to - from).ln()).sum()
    }

    /// Makes a point's coordinates on these axes uniform.
    fn scatter(&self, point: &mut [f64], rng: &mut Rng) {
        for &(axis, [from, to]) in &self.0 {
            point[axis] = from + (to - from) * rng.random::<f64>();
        }
    }
}

impl Survey<'_> {
    /// Makes `tries` grafts in each replicate. `None` if the domain is not a box, if the payoffs
    /// are level along every other axis, or if some replicate has no point outside the region.
    pub fn by_grafts(&mut self, uniform: &Uniform, tries: usize) -> Result<Option<Estimate>> {
        let Self { cohort, target, region, resources, .. } = self;
        let rng = &mut resources.rng;
        let (axes, others): (Vec<_>, Vec<_>) =
            (0..target.context.dimension()).partition(|&axis| region.limits(axis));
        let others_vary = others.iter().any(|&axis| target.window.varies_along(axis));
        if !target.context.is_box() || !others_vary {
            return Ok(None);
        }
        let outside = cohort.samples.iter().map(|sample| region.weights_outside(sample));
        let Some(outside) = outside.collect::<Option<Vec<_>>>() else { return Ok(None) };
        let typical = izip!(&cohort.samples, &outside)
            .map(|(sample, weights)| sample.select(&systematic(weights, tries, rng)))
            .collect_vec();

        let tries_of = |(replicate, sample, weights): (usize, _, &Vec<f64>)| {
            // The outer integral keeps to where the weight is, as that may be a narrow peak too.
            // Bounds drawn around the replicate's own points would flatter them.
            let others = typical[..replicate].iter().chain(&typical[replicate + 1..]);
            graft(sample, weights, &uniform[replicate], &Bounds::around(others, &axes), tries, rng)
        };
        let (mut points, mut logs): (Vec<_>, Vec<_>) =
            izip!(0.., &cohort.samples, &outside).map(tries_of).unzip();
        let densities = target.log_densities(&points, &mut resources.work)?;

        let stride = 1 + OUTER_POINTS;
        let grafts = (0..tries).map(|index| index * stride).collect_vec();
        for (points, logs, densities) in izip!(&mut points, &mut logs, densities) {
            let inside = region.flags(points).collect_vec();
            let each = izip!(densities.as_flattened().chunks(stride), inside.chunks(stride));
            for (log, (densities, inside)) in logs.iter_mut().zip(each) {
                let outer = izip!(densities, inside).skip(1).filter(|pair| !pair.1);
                *log += densities[0] - log_sum_exp(outer.map(|pair| *pair.0));
            }
            *points = points.select(&grafts);
        }
        Ok(Some(Estimate { points, logs, tries, method: Method::Grafts }))
    }
}

/// One replicate's tries, each a graft followed by the points of its outer integral, and the
/// log-mass of each but for the densities. `outside` holds the weights of the sample's points that
/// may be grafted.
fn graft(
    sample: &WeightedPoints,
    outside: &[f64],
    uniform: &WeightedPoints,
    bounds: &Bounds,
    tries: usize,
    rng: &mut Rng,
) -> (WeightedPoints, Vec<f64>) {
    // Half of the tries ignore the weights, as the light points may be in a peak that is growing.
    let share: f64 = outside.iter().sum();
    let count = outside.iter().filter(|&&weight| weight > 0.0).count() as f64;
    let chance = |&weight: &f64| 0.5 * (weight / share + f64::from(weight > 0.0) / count);
    let chances = outside.iter().map(chance).collect_vec();
    let log_volumes = uniform.log_mass - bounds.log_volume() + (OUTER_POINTS as f64).ln();

    let mut points = WeightedPoints::empty(sample.dimension);
    let mut logs = Vec::new();
    let first = rng.random_range(0..uniform.len());
    for (turn, index) in (first..).zip(systematic(&chances, tries, rng)) {
        let mut point = sample.point(index).collect_vec();
        let log_mass = sample.log_mass + (outside[index] / (chances[index] * tries as f64)).ln();
        let counts = bounds.contains(&point);
        logs.push(if counts { log_mass + log_volumes } else { f64::NEG_INFINITY });

        let inner = uniform.point(turn % uniform.len()).collect_vec();
        let mut graft = point.clone();
        bounds.0.iter().for_each(|&(axis, _)| graft[axis] = inner[axis]);
        points.push(graft.into_iter(), 0.0);
        for _ in 0..OUTER_POINTS {
            points.push(point.iter().copied(), 0.0);
            bounds.scatter(&mut point, rng);
        }
    }
    (points, logs)
}
