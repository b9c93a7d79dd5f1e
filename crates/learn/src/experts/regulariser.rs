//! The regularised leader's distribution.

use shiftbench_base::{Result, ensure};

use super::lags_of;

/// A strictly convex function R on the simplex.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Regulariser {
    /// Σ p ln p.
    Entropy,
    /// ½ Σ p².
    Euclidean,
    /// −Σ p^q / (1 − q), for q between 0 and 1.
    Tsallis(f64),
    /// −Σ ln p. With four experts or more, no noise gives the same distributions.
    LogBarrier,
}

impl Regulariser {
    /// The distribution p that maximises p·`gains` − R(p).
    pub fn probabilities(self, gains: &[f64]) -> Result<Vec<f64>> {
        Ok(self.checked()?.minimise(&lags_of(gains)?.0))
    }

    pub(super) fn checked(self) -> Result<Self> {
        if let Self::Tsallis(q) = self {
            ensure!(q > 0.0 && q < 1.0, "the shape of tsallis must be between 0 and 1, not {q}");
        }
        Ok(self)
    }

    /// At the optimum each p is one function of its lag plus a common level. Their sum is convex
    /// and falling in the level, and at least 1 at level 0, so Newton's method cannot overshoot.
    pub(super) fn minimise(self, lags: &[f64]) -> Vec<f64> {
        let mut level = 0.0;
        for _ in 0..1000 {
            let parts = lags.iter().map(|lag| self.response(lag + level));
            let (sum, fall) = parts.fold((0.0, 0.0), |all, part| (all.0 + part.0, all.1 + part.1));
            let next = level + (sum - 1.0) / fall;
            if sum <= 1.0 + 1e-14 || next <= level {
                break;
            }
            level = next;
        }
        let weights: Vec<f64> = lags.iter().map(|lag| self.response(lag + level).0).collect();
        let total: f64 = weights.iter().sum();
        weights.iter().map(|weight| weight / total).collect()
    }

    /// The p at which R′ is `drop` below R′(1), and how fast it falls as the drop grows.
    fn response(self, drop: f64) -> (f64, f64) {
        match self {
            Self::Entropy => [(-drop).exp(); 2].into(),
            Self::Euclidean => ((1.0 - drop).max(0.0), f64::from(drop < 1.0)),
            Self::Tsallis(q) => {
                let p = (-((1.0 - q) * drop / q).ln_1p() / (1.0 - q)).exp();
                (p, p / (q + (1.0 - q) * drop))
            }
            Self::LogBarrier => ((1.0 + drop).recip(), (1.0 + drop).powi(-2)),
        }
    }
}
