//! The forms that a cost model may take, and the score that ranks them.
//!
//! A form is a sum of terms, and a term is a product of one factor for each size.

use itertools::Itertools;
use shiftbench_base::sorting::distinct;

use super::{Power, Regression, Sum, Term};
use crate::analysis::Law;
use crate::analysis::curve::{Curve, EXPONENTS, RATES, unit_of_logarithm};
use crate::analysis::observations::Observations;

/// The most terms that may hold several sizes. More would fit any smooth table, and explain none.
const MAX_MIXED_TERMS: usize = 2;
/// An exponential term must make up this share of the cost,
const VISIBLE_SHARE: f64 = 0.1;
/// at this many values of its size. Through fewer, a power passes just as well.
const VISIBLE_VALUES: usize = 3;

// What each choice adds to a score, on the scale of the BIC: −2 ln of its prior odds against a
// power of 0. Every fitted number costs the BIC's own ln n besides.
const FITTED_POWER: f64 = 3.0;
const WHOLE_POWER: f64 = 2.0;
const HALF_POWER: f64 = 3.0;
const NEGATIVE_POWER: f64 = 3.0;
/// For each unit by which a power passes 4. A steep term can otherwise be spent on one noisy setting.
const STEEP_POWER: f64 = 2.0;
const LOG_FACTOR: f64 = 2.0;
const NEGATIVE_TERM: f64 = 6.0;
const EXPONENTIAL: f64 = 5.0;
/// A power times an exponential can also mimic a cost that is leaving the caches.
const EXPONENTIAL_WITH_POWER: f64 = 10.0;

/// One size's part in a term: n^`power` · (ln n)^`logarithms` · exp(`rate` · n / the largest n).
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::analysis) struct Factor {
    /// Fitted, or held at a multiple of ½.
    pub power: Power,
    pub logarithms: f64,
    /// Fitted, or held at 0.
    pub rate: Power,
}

impl Factor {
    pub const ONE: Self =
        Self { power: Power::Fixed(0.0), logarithms: 0.0, rate: Power::Fixed(0.0) };
    pub const LOG: Self = Self { logarithms: 1.0, ..Self::ONE };
    pub const LINEAR: Self = Self { power: Power::Fixed(1.0), ..Self::ONE };
    pub const N_LOG_N: Self = Self { logarithms: 1.0, ..Self::LINEAR };

    pub fn is_exponential(self) -> bool {
        self.rate.is_free()
    }

    /// Whether it is an exponential times a power or a logarithm.
    pub fn is_compound(self) -> bool {
        self.is_exponential() && Self { rate: Self::ONE.rate, ..self } != Self::ONE
    }

    /// Orders factors by how fast they grow in the end.
    pub fn growth(self) -> [f64; 3] {
        [self.rate.value(), self.power.value(), self.logarithms]
    }

    pub fn law(self) -> Law {
        match self {
            Self::ONE => Law::Constant,
            Self::LOG => Law::Log,
            Self::LINEAR => Law::Linear,
            Self::N_LOG_N => Law::NLogN,
            _ if self.is_exponential() => Law::Exponential,
            _ => Law::Power,
        }
    }

    fn price(self) -> f64 {
        let power = self.power.value();
        let kind = match self.power {
            Power::Free(_) => FITTED_POWER,
            Power::Fixed(0.0) => 0.0,
            Power::Fixed(_) if power.fract() == 0.0 => WHOLE_POWER,
            Power::Fixed(_) => HALF_POWER,
        };
        let sign = if power < 0.0 { NEGATIVE_POWER } else { 0.0 };
        let steepness = STEEP_POWER * (power.abs() - 4.0).max(0.0);
        let exponential = match self.is_exponential() {
            true if self.is_compound() => EXPONENTIAL_WITH_POWER,
            true => EXPONENTIAL,
            false => 0.0,
        };
        kind + sign + steepness + LOG_FACTOR * self.logarithms.powi(2) + exponential
    }
}

/// A term's powers are those of each size, then those of each logarithm, and then each rate.
const FEATURES_PER_SIZE: usize = 3;

/// The features at some values of the sizes, given the range of each that was measured.
pub(super) fn features(sizes: &[f64], ranges: &[(f64, f64)]) -> Vec<f64> {
    let sizes = || sizes.iter().zip(ranges);
    let powers = sizes().map(|(size, _)| size.ln());
    // The floor keeps the feature finite where the logarithm vanishes.
    let logarithms =
        sizes().map(|(size, range)| (size / unit_of_logarithm(range.0)).ln().max(1e-9).ln());
    powers.chain(logarithms).chain(sizes().map(|(size, range)| size / range.1)).collect()
}

impl Regression {
    /// With the features of which forms are made.
    pub(super) fn of_forms(costs: &Observations) -> Self {
        let ranges = costs.ranges();
        let rows = costs.groups.iter().map(|group| features(&group.sizes, &ranges)).collect();
        // A rate is over the whole of the largest size, which may be many times the span.
        let limits = [EXPONENTS, EXPONENTS, (RATES.0, f64::MAX)];
        Self::new(costs, rows, limits.iter().flat_map(|&own| vec![own; ranges.len()]).collect())
    }

    /// A product of plain powers, one of each size.
    pub(super) fn product(&self, power_of: impl FnMut(usize) -> Power) -> Term {
        let mut term = Term::new((0..self.observations.size_count()).map(power_of));
        term.powers.resize(self.limits.len(), Power::Fixed(0.0));
        term
    }

    /// Fits a law's curve as a form in one size.
    pub(super) fn fit_curve(&self, curve: &Curve) -> Sum {
        if curve.law() == Law::Constant {
            return self.fit(vec![self.overhead()]);
        }
        let term = |factor: Factor, value: f64| Term {
            log_scale: value.abs().max(f64::MIN_POSITIVE).ln(),
            is_negative: value < 0.0,
            ..self.overhead().with_factor(0, factor)
        };
        let [overhead, growth] = curve.overhead_and_growth();
        self.refine(vec![term(Factor::ONE, overhead), term(curve.shape, growth)])
    }

    /// Whether a sum is one that a cost could be made of.
    fn admits(&self, sum: &Sum) -> bool {
        let terms = &sum.terms;
        let is_mixed = |term: &&Term| term.factors().filter(|&f| f != Factor::ONE).count() > 1;
        let is_hump =
            |f: Factor| f.power.value() < 0.0 && (f.logarithms > 0.0 || f.is_exponential());
        // Only a law, a + b·g(n), may subtract.
        let is_law = terms.len() == 2 && terms.iter().any(Term::is_constant);
        terms.iter().filter(is_mixed).count() <= MAX_MIXED_TERMS
            && !terms.iter().flat_map(Term::factors).any(is_hump)
            && (is_law || !terms.iter().any(|term| term.is_negative))
            && terms.iter().all(|term| self.shows_exponentials(sum, term))
    }

    fn shows_exponentials(&self, sum: &Sum, term: &Term) -> bool {
        term.factors().positions(Factor::is_exponential).all(|size| {
            let groups = self.observations.groups.iter().zip(self.shares(sum, term));
            let visible = groups.filter(|(_, share)| *share >= VISIBLE_SHARE);
            distinct(visible.map(|(group, _)| group.sizes[size])).len() >= VISIBLE_VALUES
        })
    }
}

impl Term {
    /// The features that hold a size's power, its logarithm and its rate.
    pub(super) fn features_of(&self, size: usize) -> [usize; FEATURES_PER_SIZE] {
        std::array::from_fn(|kind| kind * self.powers.len() / FEATURES_PER_SIZE + size)
    }

    pub fn factor(&self, size: usize) -> Factor {
        let [power, logarithms, rate] = self.features_of(size).map(|feature| self.powers[feature]);
        Factor { power, logarithms: logarithms.value(), rate }
    }

    pub fn factors(&self) -> impl Iterator<Item = Factor> {
        (0..self.powers.len() / FEATURES_PER_SIZE).map(|size| self.factor(size))
    }

    pub(super) fn with_factor(&self, size: usize, factor: Factor) -> Self {
        let mut term = self.clone();
        let powers = [factor.power, Power::Fixed(factor.logarithms), factor.rate];
        for (feature, power) in self.features_of(size).into_iter().zip(powers) {
            term.powers[feature] = power;
        }
        term
    }

    /// The term with each power of a size that is not 0 marked as fitted.
    pub(super) fn freed(&self) -> Self {
        let held = self.factors().enumerate().filter(|(_, f)| f.power != Factor::ONE.power);
        held.fold(self.clone(), |term, (size, factor)| {
            term.with_factor(size, Factor { power: Power::Free(factor.power.value()), ..factor })
        })
    }

    fn price(&self) -> f64 {
        let sign = if self.is_negative { NEGATIVE_TERM } else { 0.0 };
        sign + self.factors().map(Factor::price).sum::<f64>()
    }
}

/// The score of some sums that each fit a part of the same trials, with so many fitted numbers
/// besides their own. Lower is better.
///
/// It is the BIC of the groups' means, whose variance is at least that which the repetitions show.
pub(super) fn score(parts: &[(&Regression, &Sum)], other_parameters: usize) -> f64 {
    let total = |of: fn(&Observations, &Sum) -> f64| -> f64 {
        parts.iter().map(|(regression, sum)| of(&regression.observations, sum)).sum()
    };
    let groups = total(|costs, _| costs.groups.len() as f64);
    let parameters = total(|_, sum| sum.parameters() as f64) + other_parameters as f64;
    let is_admitted = parts.iter().all(|(regression, sum)| regression.admits(sum));
    if parameters >= groups.max(2.0) || !is_admitted {
        return f64::INFINITY;
    }
    // A miss of a thousandth is not worth a term, even where there is no noise.
    let variance = parts[0].0.observations.pure_variance().max(1e-6);
    let ratio = total(|_, sum| sum.misfit) / groups / variance;
    let deviance = groups * if ratio < 1.0 { ratio - 1.0 } else { ratio.ln() };
    let few_groups = parameters * (parameters + 1.0) / (groups - parameters);
    deviance
        + parameters * total(|costs, _| costs.trials()).ln()
        + few_groups
        + total(|_, sum| sum.terms.iter().map(Term::price).sum())
}
