//! How far one round moves a learner's distribution, and the regret that this allows.

use shiftbench_base::lanes::{largest, smallest};
use shiftbench_base::simd::dot;

/// Quadrature gives smaller probabilities too roughly for their ratios to mean anything.
const FLOOR: f64 = 1e-12;

/// The worst over the rounds of one table. It is no guarantee about any other table.
#[derive(Debug)]
pub struct Stability {
    /// The greatest log-ratio of an expert's probabilities before and after a round. It is
    /// infinite if one ever moves to or from zero.
    pub pure_epsilon: f64,
    /// The ε at which `delta` is measured.
    pub epsilon: f64,
    /// The most by which a set's probability exceeds exp(ε) times that on the other side of a
    /// round.
    pub delta: f64,
    /// With each round's least loss taken off: what the best expert loses, what the learner would
    /// if it saw one round ahead, and the sum of the greatest losses.
    best: f64,
    ahead: f64,
    worst: f64,
}

impl Stability {
    pub(super) fn at(epsilon: f64) -> Self {
        Self { pure_epsilon: 0.0, epsilon, delta: 0.0, best: 0.0, ahead: 0.0, worst: 0.0 }
    }

    pub(super) fn observe(&mut self, before: &[f64], after: &[f64], losses: &[f64], best: usize) {
        let factor = self.epsilon.exp().min(f64::MAX);
        for (from, to) in [(before, after), (after, before)] {
            let pairs = || from.iter().zip(to);
            self.delta = self.delta.max(pairs().map(|(p, q)| (p - factor * q).max(0.0)).sum());
            let ratios = pairs().filter(|(p, _)| **p > FLOOR).map(|(p, q)| p / q);
            self.pure_epsilon = self.pure_epsilon.max(ratios.fold(1.0, f64::max).ln());
        }
        let least = smallest(losses);
        let excess = &Vec::from_iter(losses.iter().map(|loss| loss - least));
        self.best += excess[best];
        self.ahead += dot(after, excess);
        self.worst += largest(excess);
    }

    /// For losses ℓ ≥ 0, (ε, δ) gives pₜ·ℓ ≤ exp(ε) pₜ₊₁·ℓ + δ max ℓ. This sums that for both
    /// pairs that were measured, and takes the smaller.
    pub fn regret_bound(&self) -> f64 {
        let bound =
            |epsilon: f64, delta: f64| epsilon.exp() * self.ahead + delta * self.worst - self.best;
        bound(self.epsilon, self.delta).min(bound(self.pure_epsilon, FLOOR))
    }
}
