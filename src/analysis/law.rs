//! The laws of growth, and the choice between them.

use std::fmt;

use super::curve::{Curve, Data, Shape};

/// The lead in BIC by which a richer law must beat a simpler one.
pub(super) const DECISIVE: f64 = 6.0;

/// A law of growth. Each allows a constant overhead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Law {
    /// a.
    Constant,
    /// a + b ln n.
    Log,
    /// a + b n.
    Linear,
    /// a + b n ln n.
    NLogN,
    /// a + b (nᶜ − 1)/c.
    Power,
    /// a + b exp(r n), with a, b ≥ 0, at least doubling across the sizes.
    Exponential,
    /// The best law misses the sizes' means by over 25%, and by far more than the noise.
    Inconclusive,
}

impl fmt::Display for Law {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Constant => "constant",
            Self::Log => "log",
            Self::Linear => "linear",
            Self::NLogN => "n-log-n",
            Self::Power => "power",
            Self::Exponential => "exponential",
            Self::Inconclusive => "inconclusive",
        })
    }
}

/// Every law fitted to the same data.
pub(super) struct Contest {
    /// The simplest law that no other beats decisively.
    pub law: Law,
    pub curve: Curve,
    pub bic: f64,
    pub power: Curve,
    pub polynomial_lead: f64,
}

impl Contest {
    pub fn new(data: &Data) -> Self {
        let power = data.fit_power();
        let entries = [
            (Law::Constant, 1.0, data.fit(Shape::Constant)),
            (Law::Log, 2.0, data.fit(Shape::Power(0.0))),
            (Law::Linear, 2.0, data.fit(Shape::Power(1.0))),
            (Law::NLogN, 2.0, data.fit(Shape::NLogN)),
            (Law::Power, 3.0, power),
            (Law::Exponential, 3.0, data.fit_exponential()),
        ];
        let bics = entries
            .map(|(_, terms, curve)| data.count * curve.squares.ln() + terms * data.count.ln());
        let least = |bics: &[f64]| bics.iter().copied().fold(f64::INFINITY, f64::min);
        let chosen = bics.iter().position(|&bic| bic <= least(&bics) + DECISIVE).unwrap_or(0);
        let (law, _, curve) = entries[chosen];
        Self { law, curve, bic: bics[chosen], power, polynomial_lead: bics[5] - least(&bics[..5]) }
    }
}
