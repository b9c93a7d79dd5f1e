//! Draws along one chord. Distances are measured from the current point, so `low` ≤ 0 ≤ `high`.

use rand::RngExt;
use rand_distr::{Exp1, StandardNormal};
use shiftbench_base::Rng;

/// An exact draw from exp(`slope`·t) on [`low`, `high`].
pub(super) fn linear(slope: f64, low: f64, high: f64, rng: &mut Rng) -> f64 {
    let uniform: f64 = rng.random();
    let fall: f64 = slope.abs() * (high - low);
    if fall < 1e-12 {
        return low + uniform * (high - low);
    }
    let from_top = -(uniform * (-fall).exp_m1()).ln_1p() / slope.abs();
    if slope > 0.0 { high - from_top } else { low + from_top }
}

/// An exact draw from exp(`slope`·t − ½ `bend`·t²) on [`low`, `high`], by rejection.
/// Each try succeeds with probability above 0.4.
pub(super) fn quadratic(slope: f64, bend: f64, low: f64, high: f64, rng: &mut Rng) -> f64 {
    if bend <= 0.0 || low >= high {
        return linear(slope, low, high, rng);
    }
    let peak = slope / bend;
    let sharpness = bend.sqrt();
    let mode = peak.clamp(low, high);
    if mode == peak && sharpness * (high - low) > 2.5 {
        loop {
            let draw = peak + rng.sample::<f64, _>(StandardNormal) / sharpness;
            if (low..=high).contains(&draw) {
                return draw;
            }
        }
    }
    // A concave function lies under its tangents; this one touches where the mass is.
    let reach = (0.5 * (high - low)).min(1.0 / ((slope - bend * mode).abs() + sharpness));
    let touch = mode.clamp(low + reach, (high - reach).max(low + reach));
    loop {
        let draw = linear(slope - bend * touch, low, high, rng);
        if rng.sample::<f64, _>(Exp1) >= 0.5 * bend * (draw - touch).powi(2) {
            return draw;
        }
    }
}

/// One move of slice sampling with shrinkage (Neal, 2003), or `None` if the density is not finite.
/// `here` is the log-density at 0. A move other than 0 is to the point that was evaluated last.
pub(super) fn slice(
    mut log_density: impl FnMut(f64) -> f64,
    here: f64,
    (mut low, mut high): (f64, f64),
    rng: &mut Rng,
) -> Option<f64> {
    let mut finite = |at| Some(log_density(at)).filter(|value| value.is_finite());
    let level = Some(here).filter(|here| here.is_finite())? - rng.sample::<f64, _>(Exp1);
    // By then the bracket has shrunk to the current point, which is always in the slice.
    for _ in 0..200 {
        let draw = low + rng.random::<f64>() * (high - low);
        if finite(draw)? >= level {
            return Some(draw);
        }
        *(if draw < 0.0 { &mut low } else { &mut high }) = draw;
    }
    Some(0.0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use shiftbench_base::Seed;
    use shiftbench_base::testing::assert_follows;

    use crate::sampling::tests::cdf_by_quadrature;

    #[test]
    fn quadratic_draws_follow_their_density() {
        let mut rng = Seed(3).rng();
        let shapes = [(0.0, 0.0), (-3.0, 0.0), (0.2, 0.3), (1.0, 9.0), (-10.0, 9.0), (90.0, 4.0)];
        for (slope, bend) in shapes {
            let draws: Vec<_> =
                (0..20_000).map(|_| quadratic(slope, bend, -1.0, 2.0, &mut rng)).collect();
            let cdf = cdf_by_quadrature(|t| slope * t - 0.5 * bend * t * t, -1.0, 2.0);
            assert_follows(&draws, 1.0, cdf);
        }
    }
}
