//! Student's t, behind every interval that comes from repetitions.

use statrs::distribution::{ContinuousCDF, StudentsT};

/// Its 97.5% point.
pub fn t_quantile(freedom: f64) -> f64 {
    t_bound(freedom, 0.05)
}

/// The size that it exceeds with this chance.
pub fn t_bound(freedom: f64, chance: f64) -> f64 {
    StudentsT::new(0.0, 1.0, freedom).map_or(f64::INFINITY, |t| t.inverse_cdf(1.0 - chance / 2.0))
}
