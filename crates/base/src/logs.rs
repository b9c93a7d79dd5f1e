//! Arithmetic on numbers held as their logarithms.

use rand::RngExt;

use crate::Rng;

/// ln Σ exp(xᵢ), without overflow. The empty sum gives −∞.
pub fn log_sum_exp(logs: impl Iterator<Item = f64> + Clone) -> f64 {
    let largest = logs.clone().fold(f64::NEG_INFINITY, f64::max);
    if largest == f64::NEG_INFINITY {
        return largest;
    }
    largest + logs.map(|log| (log - largest).exp()).sum::<f64>().ln()
}

/// Draws an index with probability proportional to exp(xᵢ).
pub fn draw_index(logs: impl Iterator<Item = f64> + Clone, rng: &mut Rng) -> usize {
    let total = log_sum_exp(logs.clone());
    let mut remaining: f64 = rng.random();
    let mut chosen = 0;
    for (index, log) in logs.enumerate() {
        let share = (log - total).exp();
        // Rounding can leave a remainder, which must not land on an entry of no weight.
        if share > 0.0 {
            chosen = index;
        }
        remaining -= share;
        if remaining < 0.0 {
            break;
        }
    }
    chosen
}
