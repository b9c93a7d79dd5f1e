//! Curves of the form a + b·g(n), in which a and b may have either sign.
//!
//! Scale g to run from 0 to 1 over the sizes. The curve is then its first value times 1 − g, plus
//! its last value times g. That is a sum of two positive terms, so [`Regression`] fits it, and
//! every curve that it tries is positive at every size.

use std::f64::consts::LN_2;

use super::Law;
use super::observations::{Group, Noise, Observations};
use super::sums::{Factor, Power, Regression, Term, minimise};

/// The exponents that a power may have.
pub(super) const EXPONENTS: (f64, f64) = (-4.0, 12.0);
/// The logarithm of the factor by which an exponential may grow across the sizes. It must double,
/// or it would contain the line and the constant, and `f64` ends a little above exp(700).
pub(super) const RATES: (f64, f64) = (LN_2, 700.0);
/// Below this exponent, rounding in nᶜ − 1 is larger than its difference from c·ln n.
const LEAST_EXPONENT: f64 = 1e-7;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Curve {
    /// The function g, which is that of one of the laws.
    pub shape: Factor,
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

/// The shape (nᶜ − 1)/c, which is ln n at c = 0.
pub(super) fn power_shape(exponent: f64) -> Factor {
    match exponent.abs() < LEAST_EXPONENT {
        true => Factor { power: Power::Free(0.0), ..Factor::LOG },
        false => Factor { power: Power::Free(exponent), ..Factor::ONE },
    }
}

/// g at a size, up to a constant factor.
fn shape_at(shape: Factor, size: f64, (first, last): (f64, f64)) -> f64 {
    if shape.is_exponential() {
        return (shape.rate.value() * (size - last) / last).exp();
    }
    let power = (size / last).powf(shape.power.value());
    // The two ends of a constant are equal, so any g will do.
    let has_logarithm = shape.logarithms > 0.0 || shape == Factor::ONE;
    if has_logarithm { power * (size / unit_of_logarithm(first)).ln() } else { power }
}

/// The weights of the first and the last cost in the cost at a size.
fn weights(shape: Factor, sizes: (f64, f64)) -> impl Fn(f64) -> [f64; 2] {
    let [first, last] = [sizes.0, sizes.1].map(|size| shape_at(shape, size, sizes));
    move |size| {
        let here = shape_at(shape, size, sizes);
        [last - here, here - first].map(|weight| weight / (last - first))
    }
}

impl Curve {
    /// The best curve of one shape.
    pub fn fit(costs: &Observations, shape: Factor) -> Self {
        let sizes = costs.range(0);
        let weights_at = weights(shape, sizes);
        let log_weights = |group: &Group| {
            weights_at(group.sizes[0]).map(|weight| weight.max(f64::MIN_POSITIVE).ln()).to_vec()
        };
        let groups = &costs.groups;
        let features = groups.iter().map(log_weights).collect();
        let end = |group: &Group, powers: [f64; 2]| Term {
            log_scale: group.mean_log,
            ..Term::new(powers.map(Power::Fixed))
        };
        let start = vec![end(&groups[0], [1.0, 0.0]), end(&groups[groups.len() - 1], [0.0, 1.0])];
        let sum = Regression::new(costs, features, vec![(0.0, 1.0); 2]).refine(start);
        let [first, last] = [0, 1].map(|end| sum.terms[end].log_scale.exp());
        let curve = Self { shape, sizes, costs: (first, last), misfit: sum.misfit };

        let (least, most) = curve.allowed_rises();
        if (least..=most).contains(&(last / first)) {
            return curve;
        }
        let rise = if last / first > most { most } else { least };
        let bounded = Self { costs: (1.0, rise), ..curve };
        let (log_first, misfit) = costs.over(|size| bounded.log_at(size[0])).constant();
        Self { costs: (log_first.exp(), rise * log_first.exp()), misfit, ..curve }
    }

    /// The least and the greatest ratio of the last cost to the first.
    fn allowed_rises(&self) -> (f64, f64) {
        match self.law() {
            Law::Constant => (1.0, 1.0),
            // A greater rise would need a negative overhead.
            Law::Exponential => {
                (2.0, shape_at(self.shape, self.sizes.0, self.sizes).recip().max(2.0))
            }
            // A cost may fall towards a floor, but only a rising one has a law of growth.
            _ if self.shape.power.value() < 0.0 => (0.0, f64::INFINITY),
            _ => (1.0, f64::INFINITY),
        }
    }

    pub fn fit_power(costs: &Observations) -> Self {
        Self::best(costs, &power_shape, EXPONENTS)
    }

    pub fn fit_exponential(costs: &Observations) -> Self {
        let (first, last) = costs.range(0);
        let rate = |log_rate: f64| Power::Free(log_rate.exp() * last / (last - first));
        let shape = |log_rate| Factor { rate: rate(log_rate), ..Factor::ONE };
        Self::best(costs, &shape, (RATES.0.ln(), RATES.1.ln()))
    }

    /// The best curve in a family of shapes that has one parameter.
    fn best(costs: &Observations, shape: &dyn Fn(f64) -> Factor, limits: (f64, f64)) -> Self {
        let curve = |parameter: f64| Self::fit(costs, shape(parameter));
        curve(minimise(&|parameter| curve(parameter).misfit, limits))
    }

    pub fn law(&self) -> Law {
        self.shape.law()
    }

    /// The noise about it, in the costs that it was fitted to.
    pub fn noise(&self, costs: &Observations) -> Noise {
        costs.noise(self.misfit, self.law().parameters())
    }

    pub fn log_at(&self, size: f64) -> f64 {
        let [early, late] = weights(self.shape, self.sizes)(size);
        (early * self.costs.0 + late * self.costs.1).ln()
    }

    /// a, and b·g(n) at the greatest size.
    pub fn overhead_and_growth(&self) -> [f64; 2] {
        let Self { shape, sizes, costs, .. } = *self;
        let [first, last] = [sizes.0, sizes.1].map(|size| shape_at(shape, size, sizes));
        let slope = (costs.1 - costs.0) / (last - first);
        [costs.0 - slope * first, slope * last]
    }
}
