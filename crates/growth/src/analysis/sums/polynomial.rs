//! A polynomial in one size, fitted in order to forecast larger sizes.
//!
//! The search for a general formula spends steep terms on small bumps, which describes the measured
//! sizes well and ruins a forecast. So these forms are few and tame, and a forecast heeds them all.

use itertools::{Itertools, chain};
use shiftbench_base::sorting::sorted_by;

use super::ensemble::quantile;
use super::search::Candidate;
use super::{Ensemble, Power, Regression, Sum, Term};
use crate::analysis::Estimate;
use crate::analysis::observations::Observations;
use crate::readable::{power_text, quantity};

/// A formula leaves out a term that makes up less than this share of the cost at every size.
const VISIBLE_SHARE: f64 = 0.01;

/// The higher of two powers must make up this share of the cost at two sizes or more. Through one,
/// any power passes, and the steepest would then rule a distant forecast.
const LEADING_SHARE: f64 = 0.1;

/// A constant, one fitted power, or a sum of two powers whose exponents are multiples of ½. The
/// coefficients are positive.
#[derive(Debug)]
pub struct Polynomial(Ensemble);

impl Polynomial {
    /// A miss by the share `roughness` counts as noise, whatever the repetitions show.
    pub(in crate::analysis) fn new(costs: &Observations, degree: f64, roughness: f64) -> Self {
        let regression = Regression::of_forms(&costs.as_rough_means(roughness));
        let fit = |powers: Vec<Power>| {
            regression.fit(powers.into_iter().map(|power| regression.product(|_| power)).collect())
        };
        let halves = (0..=(2.0 * degree) as u32).map(|half| Power::Fixed(f64::from(half) / 2.0));
        // A lone power is never held, since half a degree would change a forecast by a factor of 2.
        let held = [vec![Power::Fixed(0.0)]].into_iter().chain(halves.combinations(2));
        let free = Some(fit(vec![Power::Free(1.0)]))
            .filter(|sum| (0.0..=degree).contains(&sum.terms[0].powers[0].value()));
        let shows_its_leader = |sum: &Sum| {
            let shares = regression.shares(sum, &sum.terms[sum.terms.len() - 1]);
            shares.into_iter().filter(|&share| share >= LEADING_SHARE).count() >= 2
        };
        let forms = held.map(fit).filter(shows_its_leader).chain(free);
        let ranked = sorted_by(forms.map(|sum| Candidate::new(&regression, sum)), |own| own.score);
        Self(Ensemble::among(regression, ranked))
    }

    /// The centre and the 95% interval of what the plausible forms predict. The centre is the
    /// trimean, since a median jumps from form to form, and a mean follows a few steep ones.
    pub fn predict(&self, size: f64) -> Estimate {
        let mixture = &self.0.mixtures(&[vec![size]], true)[0];
        let [low, lower, median, upper, high] =
            [0.025, 0.25, 0.5, 0.75, 0.975].map(|level| quantile(mixture, level));
        let mean = lower.midpoint(upper).midpoint(median).exp();
        Estimate { mean, interval: Some([low.exp(), high.exp()]) }
    }

    /// The least and the greatest size that it was fitted to.
    pub fn range(&self) -> (f64, f64) {
        self.0.costs().range(0)
    }

    /// The terms of the best form, the lowest first: each coefficient, and any power of `x` in words.
    pub(in crate::analysis) fn terms(&self, x: &str) -> Vec<(f64, Option<String>)> {
        // A term's scale is its value at the greatest size.
        let monomial = |term: &Term| {
            let power = term.powers[0].value();
            let coefficient = term.log_scale.exp() / self.range().1.powf(power);
            (coefficient, power_text(x, (100.0 * power).round() / 100.0))
        };
        let best = self.0.best();
        let is_visible = |term: &&Term| {
            self.0.regression.shares(best, term).into_iter().any(|share| share > VISIBLE_SHARE)
        };
        best.terms.iter().filter(is_visible).map(monomial).collect()
    }

    /// The best form, as "200 ns + 3.10 ns · d^2".
    pub fn expression(&self, x: &str, unit: &str) -> String {
        let term = |(coefficient, power)| chain([quantity(coefficient, unit)], power).join(" · ");
        self.terms(x).into_iter().map(term).join(" + ")
    }
}
