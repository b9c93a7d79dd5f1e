//! The points of the recent restarts also stand for q, under other weights.

use shiftbench_base::Rng;
use shiftbench_base::lanes::{Lanes, sum};
use shiftbench_base::logs::log_sum_exp;
use shiftbench_base::simd::dot;

use crate::learners::weighted_points::{Tilt, systematic};

/// Other weights on one replicate's points.
#[derive(Clone)]
pub(super) struct Past {
    /// Those under which the points represent q.
    pub inflow: Vec<f64>,
    /// Those under which each doubling of the round number is represented alike. The early
    /// densities are a small part of q, but they alone cover places that have never been good.
    pub heritage: Vec<f64>,
}

impl Past {
    /// Keeps some of the points, and adds others that stand for these log-masses under q.
    pub fn replace(&mut self, kept: &[usize], added: &[f64]) {
        self.inflow = joined(0.0, &self.inflow, kept, added).1;
        let old = kept.iter().map(|&index| self.heritage[index]);
        self.heritage = old.chain(self.inflow[kept.len()..].iter().copied()).collect();
    }

    /// The standard deviation of a function under q.
    pub fn deviation(&self, values: &[Lanes]) -> f64 {
        let values = &values.as_flattened()[..self.inflow.len()];
        let mean = dot(&self.inflow, values);
        let squares = self.inflow.iter().zip(values).map(|(q, value)| q * (value - mean).powi(2));
        sum(&squares.collect::<Vec<_>>()).sqrt()
    }

    /// The effective size of some weights, as a share of that of q's.
    pub fn evenness(&self, tilt: &Tilt) -> f64 {
        let squares = tilt.weights.iter().zip(&self.inflow).map(|(p, q)| p * p / q.max(1e-300));
        sum(&squares.collect::<Vec<_>>()).recip()
    }

    /// Chooses `count` points to keep, half for their weight in q and half for their heritage.
    pub fn thin(&mut self, count: usize, rng: &mut Rng) -> Vec<usize> {
        let total = sum(&self.heritage);
        let odds: Vec<f64> =
            self.inflow.iter().zip(&self.heritage).map(|(q, h)| q + h / total).collect();
        let chosen = systematic(&odds, count, rng);
        for (weights, total) in [(&mut self.inflow, 1.0), (&mut self.heritage, total)] {
            *weights = chosen.iter().map(|&index| weights[index] / odds[index]).collect();
            let scale = total / sum(weights);
            weights.iter_mut().for_each(|weight| *weight *= scale);
        }
        chosen
    }
}

/// The log-mass and the weights of some of a measure's points, followed by new ones.
pub(super) fn joined(
    log_mass: f64,
    weights: &[f64],
    kept: &[usize],
    added: &[f64],
) -> (f64, Vec<f64>) {
    let log_kept = log_mass + kept.iter().map(|&index| weights[index]).sum::<f64>().ln();
    let log_total = log_sum_exp(added.iter().copied().chain([log_kept]));
    // The cap is for points of no weight, which an infinite scale would turn into NaN.
    let scale = (log_mass - log_total).exp().min(f64::MAX);
    let old = kept.iter().map(|&index| scale * weights[index]);
    (log_total, old.chain(added.iter().map(|log| (log - log_total).exp())).collect())
}
