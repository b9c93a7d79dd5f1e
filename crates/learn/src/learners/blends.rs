//! The recurrence by which Generalized Share keeps q, the discounted mean of its past densities.
//!
//! With S the total weight of the densities in q, which starts at 1, a round makes
//!
//! ```text
//! S′ = exp(−γ) S + 1        q′ = (p′ + exp(−γ) S q) / S′
//! ```

use crate::support::wide::Magnitude;

/// A weight below this may have lost digits to underflow.
const LEAST_PLAIN_WEIGHT: f64 = 1e-300;

/// The state of the recurrence. As an iterator it gives, for each round, the logarithms of the
/// [`weights`](Self::weights), and is empty unless the learner is Generalized Share.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Blends {
    discount: Option<f64>,
    /// exp(−γ), which may have underflowed.
    decay: f64,
    /// S.
    history: f64,
}

impl Blends {
    pub(super) fn new(discount: Option<f64>) -> Self {
        Self { discount, decay: discount.map_or(0.0, |discount| (-discount).exp()), history: 1.0 }
    }

    /// The weights of p′ and of q in q′. Without a discount, q stays as it is.
    #[inline(always)]
    pub fn weights<N: Magnitude>(&self) -> [N; 2] {
        let Some(discount) = self.discount else { return [N::of(0.0), N::ONE] };
        let newest = self.next_history().recip();
        // Not 1 − newest, which a large γ rounds to nothing.
        let kept = self.decay * self.history * newest;
        if kept < LEAST_PLAIN_WEIGHT {
            return [N::of(newest), N::exp(-discount) * N::of(self.history * newest)];
        }
        [N::of(newest), N::of(kept)]
    }

    /// Moves on to the next round.
    #[inline(always)]
    pub fn advance(&mut self) {
        self.history = self.next_history();
    }

    #[inline(always)]
    fn next_history(&self) -> f64 {
        self.decay * self.history + 1.0
    }
}

impl Iterator for Blends {
    type Item = [f64; 2];

    fn next(&mut self) -> Option<[f64; 2]> {
        let log_kept = self.history.ln() - self.discount?;
        self.advance();
        let log_total = self.history.ln();
        Some([-log_total, log_kept - log_total])
    }
}
