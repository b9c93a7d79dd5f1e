//! Curves of the form a + b·g(n), in which a and b may have either sign.
//!
//! Scale g to run from 0 to 1 over the sizes. The curve is then its first value times 1 − g, plus
//! its last value times g. That is a sum of two positive terms, so [`Regression`] fits it, and
//! every curve that it tries is positive at every size.

use std::f64::consts::LN_2;

use super::observations::{Group, Observations};
use super::sums::{Power, Regression, Term, minimise};

/// The exponents that a power may have.
pub(super) const EXPONENTS: (f64, f64) = (-4.0, 12.0);
/// The logarithm of the factor by which an exponential may grow across the sizes. It must double,
/// or it would contain the line and the constant, and `f64` ends a little above exp(700).
pub(super) const RATES: (f64, f64) = (LN_2, 700.0);
/// Below this exponent, rounding in nᶜ − 1 is larger than its difference from c·ln n.
const LEAST_EXPONENT: f64 = 1e-7;

/// The function g.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Shape {
    Constant,
    Log,
    NLogN,
    Power(f64),
    /// exp(r·n), given by r times the span of the sizes.
    Exponential(f64),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Curve {
    pub shape: Shape,
    /// The least and the greatest size, and the cost at each.
    pub sizes: (f64, f64),
    pub costs: (f64, f64),
    /// The sum of squares by which it misses the sizes' mean log-costs.
    pub misfit: f64,
}

/// The size at which a logarithm is taken to be 0: 1, or the least size if that is below 1.
pub(super) fn unit_of_logarithm(least_size: f64) -> f64 {
    least_size.min(1.0)
}

impl Shape {
    /// (nᶜ − 1)/c, which is ln n at c = 0.
    pub fn with_exponent(exponent: f64) -> Self {
        if exponent.abs() < LEAST_EXPONENT { Self::Log } else { Self::Power(exponent) }
    }

    fn at(self, size: f64, (first, last): (f64, f64)) -> f64 {
        let log = || (size / unit_of_logarithm(first)).ln();
        match self {
            // The two ends of a constant are equal, so any g will do.
            Self::Constant | Self::Log => log(),
            Self::NLogN => size * log(),
            Self::Power(exponent) => (size / last).powf(exponent),
            Self::Exponential(rate) => (rate * (size - last) / (last - first)).exp(),
        }
    }

    /// The weights of the first and the last cost in the cost at a size.
    fn weights(self, size: f64, sizes: (f64, f64)) -> [f64; 2] {
        let [first, here, last] = [sizes.0, size, sizes.1].map(|size| self.at(size, sizes));
        [last - here, here - first].map(|weight| weight / (last - first))
    }

    /// The least and the greatest ratio of the last cost to the first.
    fn rises(self) -> (f64, f64) {
        match self {
            Self::Constant => (1.0, 1.0),
            // A cost may fall towards a floor, but only a rising one has a law of growth.
            Self::Power(exponent) if exponent < 0.0 => (0.0, f64::INFINITY),
            Self::Log | Self::NLogN | Self::Power(_) => (1.0, f64::INFINITY),
            // A greater rise would need a negative overhead.
            Self::Exponential(rate) => (2.0, rate.exp().max(2.0)),
        }
    }
}

impl Curve {
    /// The best curve of one shape.
    pub fn fit(costs: &Observations, shape: Shape) -> Self {
        let sizes = costs.range(0);
        let log_weights = |size: &[f64]| {
            shape.weights(size[0], sizes).map(|weight| weight.max(f64::MIN_POSITIVE).ln()).to_vec()
        };
        let regression = Regression::of_sizes(costs.clone(), log_weights, vec![(0.0, 1.0); 2]);
        let end = |group: &Group, powers: [f64; 2]| Term {
            log_scale: group.mean_log,
            ..Term::new(powers.map(Power::Fixed))
        };
        let groups = &costs.groups;
        let start = vec![end(&groups[0], [1.0, 0.0]), end(&groups[groups.len() - 1], [0.0, 1.0])];
        let sum = regression.refine(start);
        let [first, last] = [0, 1].map(|end| sum.terms[end].log_scale.exp());
        let curve = Self { shape, sizes, costs: (first, last), misfit: sum.misfit };

        let (least, most) = shape.rises();
        if (least..=most).contains(&(last / first)) {
            return curve;
        }
        let rise = if last / first > most { most } else { least };
        let bounded = Self { costs: (1.0, rise), ..curve };
        let (log_first, misfit) = costs.over(|size| bounded.log_at(size[0])).constant();
        Self { costs: (log_first.exp(), rise * log_first.exp()), misfit, ..curve }
    }

    pub fn fit_power(costs: &Observations) -> Self {
        Self::best(costs, Shape::with_exponent, EXPONENTS)
    }

    pub fn fit_exponential(costs: &Observations) -> Self {
        let shape = |log_rate: f64| Shape::Exponential(log_rate.exp());
        Self::best(costs, shape, (RATES.0.ln(), RATES.1.ln()))
    }

    /// The best curve in a family of shapes that has one parameter.
    fn best(costs: &Observations, shape: impl Fn(f64) -> Shape, limits: (f64, f64)) -> Self {
        let curve = |parameter: f64| Self::fit(costs, shape(parameter));
        curve(minimise(|parameter| curve(parameter).misfit, limits))
    }

    pub fn log_at(&self, size: f64) -> f64 {
        let [early, late] = self.shape.weights(size, self.sizes);
        (early * self.costs.0 + late * self.costs.1).ln()
    }

    /// a, and b·g(n) at the greatest size.
    pub fn overhead_and_growth(&self) -> [f64; 2] {
        let [first, last] = [self.sizes.0, self.sizes.1].map(|at| self.shape.at(at, self.sizes));
        let slope = (self.costs.1 - self.costs.0) / (last - first);
        [self.costs.0 - slope * first, slope * last]
    }
}
