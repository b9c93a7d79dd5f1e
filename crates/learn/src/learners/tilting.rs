//! Exponential tilting: multiplying a distribution on finitely many points by exp(rate × value),
//! and the sharing that follows it.
//!
//! The largest exponent is taken out of every factor, so that none overflows.

use shiftbench_base::lanes::{LANES, exp_minus, largest, least, log_add, most, sum};
use shiftbench_base::simd::Simd;

/// A weight below this is set to 0. Left alone it would stall among the subnormal numbers, and
/// would come back too early if its point began to gain.
const LEAST_WEIGHT: f64 = 1e-280;

/// Tilts weights that are held as logarithms, and so can recover from any depth.
///
/// Each of `masses` becomes its weight as a share of the largest, but at least exp(−`depth`).
/// Returns the largest logarithm and the sum of the masses.
#[inline(always)]
pub(super) fn tilt_logs<S: Simd>(
    _: S,
    logs: &mut [f64],
    rate: f64,
    values: &[f64],
    masses: &mut [f64],
    depth: f64,
) -> (f64, f64) {
    for (log, value) in logs.iter_mut().zip(values) {
        *log += rate * value;
    }
    let top = largest(logs);
    for (mass, log) in masses.iter_mut().zip(&*logs) {
        *mass = exp_minus::<S>(least(top - log, depth));
    }
    (top, sum(masses))
}

/// Makes p into exp(`log_stay`) p + α q, and then blends it into q if the rule has a blend. All are
/// held as logarithms. Each of `masses` becomes its weight in p, but at least exp(−`depth`).
#[inline(always)]
pub(super) fn share_logs<S: Simd>(
    log_p: &mut [f64],
    log_q: &mut [f64],
    masses: &mut [f64],
    [log_stay, log_share]: [f64; 2],
    blend: Option<[f64; 2]>,
    depth: f64,
) {
    for ((log_p, log_q), mass) in log_p.iter_mut().zip(&*log_q).zip(masses) {
        *log_p = log_add::<S>(*log_p + log_stay, log_q + log_share);
        *mass = exp_minus::<S>(least(most(-*log_p, 0.0), depth));
    }
    if let Some([newest, kept]) = blend {
        for (log_q, log_p) in log_q.iter_mut().zip(log_p) {
            *log_q = log_add::<S>(*log_q + kept, *log_p + newest);
        }
    }
}

/// Tilts plain weights at a `rate` that is not negative, and normalises them. Returns the logarithm
/// of the divisor.
#[inline(always)]
pub(super) fn tilt_weights<S: Simd>(_: S, weights: &mut [f64], rate: f64, values: &[f64]) -> f64 {
    // The top among points that have weight, so that the total cannot vanish.
    let mut tops = [f64::NEG_INFINITY; LANES];
    for (weights, values) in weights.chunks(LANES).zip(values.chunks(LANES)) {
        for ((top, &weight), &value) in tops.iter_mut().zip(weights).zip(values) {
            *top = if weight > 0.0 { most(*top, value) } else { *top };
        }
    }
    let top = tops.into_iter().fold(f64::NEG_INFINITY, most);
    for (weight, value) in weights.iter_mut().zip(values) {
        *weight *= exp_minus::<S>(most(rate * (top - value), 0.0));
    }
    let total = sum(weights);
    for weight in weights {
        *weight = if *weight < LEAST_WEIGHT * total { 0.0 } else { *weight / total };
    }
    rate * top + total.ln()
}
