//! Densities so near to the one being integrated that its chains can integrate them too.
//!
//! A chain that has reached the target exp f with the weight w walks on there. The mean of
//! exp(g − f) over its points, times w, is then an unbiased weight for exp g. So each neighbour g
//! gets an estimate and an interval of its own, from the same independent chains.

use shiftbench_base::lanes::{LANES, Lanes, combine, exp_minus, most};
use shiftbench_base::simd::{Aligned, Simd, dispatch, multiply_add};
use shiftbench_base::{SimdLevel, Work};
use statrs::statistics::Statistics;

use super::walks::{HitAndRun, to_lanes};
use crate::geometry::Paraboloid;

/// The largest variance of a neighbour's g − f under the target. On an exponential tail, the
/// variance of exp(g − f) becomes infinite at 0.25.
const NEAR: f64 = 0.16;
/// Far more than g − f can then be. Taking it off keeps the exponents negative.
const HEADROOM: f64 = 300.0;

/// The neighbours of one target.
#[derive(Default)]
pub(super) struct Neighbours {
    /// Each g − f in the target's frame, less its value at the origin.
    differences: Vec<Paraboloid>,
    /// Each g at the origin.
    pub log_peaks: Vec<f64>,
    /// The largest variance of a g − f under the target.
    variance: f64,
    simd: SimdLevel,
}

impl Neighbours {
    /// Takes `candidates` in order for as long as they are near, as judged at `points` of the
    /// target. Those come end to end, and fill whole blocks.
    pub fn among(
        candidates: &[&Paraboloid],
        walker: &HitAndRun,
        points: &[f64],
        work: &mut Work,
    ) -> Self {
        let HitAndRun { ref target, simd, .. } = *walker;
        let dimension = target.dimension();
        let mut neighbours = Self { simd, ..Self::default() };
        let blocks: Vec<_> =
            points.chunks(LANES * dimension).map(|points| to_lanes(points, dimension)).collect();
        for candidate in candidates {
            let mut difference = candidate.in_frame(&target.frame);
            difference.slope -= &target.shape.slope;
            if let Some(own) = &target.shape.curvature {
                difference.curvature = Some(difference.curvature.map_or(-own, |other| other - own));
            }
            let at = |block: &Aligned<_>| dispatch!(simd, |simd| values(simd, &difference, block));
            let variance = blocks.iter().flat_map(at).variance();
            *work += cost(&difference).times(points.len() / dimension + 2 * dimension);
            if variance > NEAR || variance.is_nan() {
                break;
            }
            neighbours.variance = neighbours.variance.max(variance);
            neighbours.log_peaks.push(candidate.at(&target.frame.origin));
            neighbours.differences.push(difference);
        }
        neighbours
    }

    pub fn len(&self) -> usize {
        self.differences.len()
    }

    /// The independent points that estimate every ratio to within this relative variance. They are
    /// doubled, as the walk forgets a direction more slowly than the distance that it was timed on.
    pub fn points_for(&self, variance: f64) -> f64 {
        if self.len() == 0 { 0.0 } else { (2.0 * self.variance.exp_m1() / variance).max(1.0) }
    }

    /// Adds to each neighbour's total the sum of exp(g − f) over a block of points.
    pub fn add_ratios(&self, block: &[Lanes], totals: &mut [f64]) {
        dispatch!(self.simd, |simd| add_ratios(simd, &self.differences, block, totals));
    }

    /// The work of that for one point.
    pub fn work(&self) -> Work {
        self.differences.iter().map(cost).sum()
    }
}

fn cost(function: &Paraboloid) -> Work {
    let curved = function.curvature.as_ref().map_or(0, |curvature| curvature.len());
    Work::terms(1) + Work::rows(function.slope.len() + curved)
}

#[inline(always)]
fn add_ratios<S: Simd>(simd: S, differences: &[Paraboloid], block: &[Lanes], totals: &mut [f64]) {
    for (difference, total) in differences.iter().zip(totals) {
        let mut ratios = values(simd, difference, block);
        for ratio in &mut ratios {
            *ratio = exp_minus::<S>(most(HEADROOM - *ratio, 0.0));
        }
        *total += HEADROOM.exp() * ratios.iter().sum::<f64>();
    }
}

#[inline(always)]
fn values<S: Simd>(_: S, function: &Paraboloid, block: &[Lanes]) -> Lanes {
    let mut values = combine::<S>(function.slope.as_slice(), block);
    let curvature = function.curvature.as_ref().map_or(&[][..], |curvature| curvature.as_slice());
    for (column, y) in curvature.chunks_exact(block.len()).zip(block) {
        let pulls = combine::<S>(column, block);
        for lane in 0..LANES {
            values[lane] = multiply_add::<S>(pulls[lane], -0.5 * y[lane], values[lane]);
        }
    }
    values
}
