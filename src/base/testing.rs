//! Statistical assertions for the unit tests.

/// Fails if a Kolmogorov–Smirnov test rejects `cdf` at level 10⁻⁴.
///
/// `effective` is the share of the draws that count as independent: 1 for exact draws.
#[track_caller]
pub(crate) fn assert_follows(draws: &[f64], effective: f64, cdf: impl Fn(f64) -> f64) {
    let mut levels: Vec<f64> = draws.iter().map(|&draw| cdf(draw)).collect();
    levels.sort_by(f64::total_cmp);
    let count = levels.len() as f64;
    let gap = |(rank, level): (usize, &f64)| (level - (rank as f64 + 0.5) / count).abs();
    let distance = levels.iter().enumerate().map(gap).fold(0.0, f64::max);
    let critical = (-(1e-4f64 / 2.0).ln() / (2.0 * count * effective)).sqrt();
    assert!(levels.iter().all(|level| level.is_finite()), "a draw is not finite");
    assert!(distance < critical, "KS distance {distance:.4} exceeds {critical:.4}");
}

/// Fails unless the two agree to `tolerance`, relative to the larger of `expected` and 1.
#[track_caller]
pub(crate) fn assert_close(actual: f64, expected: f64, tolerance: f64) {
    let allowed = tolerance * expected.abs().max(1.0);
    assert!((actual - expected).abs() <= allowed, "{actual} is not {expected} ± {allowed}");
}

/// The distribution function of exp(`log_density`) on [`low`, `high`], by the midpoint rule.
pub(crate) fn cdf_by_quadrature(
    log_density: impl Fn(f64) -> f64,
    low: f64,
    high: f64,
) -> impl Fn(f64) -> f64 {
    const STRIPS: usize = 100_000;
    let width = (high - low) / STRIPS as f64;
    let mut sums = vec![0.0];
    for strip in 0..STRIPS {
        sums.push(sums[strip] + log_density(low + (strip as f64 + 0.5) * width).exp());
    }
    move |x| sums[((x - low) / width).round() as usize] / sums[STRIPS]
}
