//! A model as a formula.

use itertools::{Itertools, chain};
use shiftbench_base::sorting::sorted_by;

use crate::analysis::curve::unit_of_logarithm;
use crate::analysis::sums::{Ensemble, Factor, Power, Term};
use crate::readable::{brief, quantity, ranged, two_decimals};

/// The best form, with the overhead first and then the terms in order of their growth.
pub(super) struct Text<'a> {
    pub ensemble: &'a Ensemble,
    pub sizes: &'a [String],
    pub unit: &'a str,
    /// Whether each coefficient and exponent is followed by its 95% interval.
    pub has_intervals: bool,
}

impl Text<'_> {
    pub fn formula(&self) -> String {
        let degree = |term: &Term| -> f64 {
            let of = |f: Factor| f.rate.value() + f.power.value().abs() + 0.01 * f.logarithms;
            term.factors().map(of).sum()
        };
        // At most one term is subtracted, and it comes last.
        let rank = |term: &Term| if term.is_negative { f64::INFINITY } else { degree(term) };
        let terms = self.ensemble.best().terms.iter().enumerate();
        let mut text = String::new();
        for (index, term) in sorted_by(terms, |(_, term)| rank(term)) {
            if !text.is_empty() {
                text += if term.is_negative { " − " } else { " + " };
            }
            let factors = (0..self.sizes.len()).flat_map(|size| self.factor(index, size));
            text += &chain([self.coefficient(index)], factors).join(" · ");
        }
        text
    }

    fn coefficient(&self, index: usize) -> String {
        let regression = &self.ensemble.regression;
        let best = self.ensemble.best();
        let term = &best.terms[index];
        // The scale is the term's value at the largest sizes, and the coefficient that at 1.
        let mut log = term.log_scale;
        let mut gradient = vec![0.0; best.parameters()];
        gradient[best.place_of(index, None)] = 1.0;
        for (feature, (power, origin)) in term.powers.iter().zip(&regression.origin).enumerate() {
            log -= power.value() * origin;
            if power.is_free() {
                gradient[best.place_of(index, Some(feature))] = -origin;
            }
        }
        let interval = self.has_intervals.then(|| {
            let noise = self.ensemble.noise();
            noise.around(log, regression.variance(best, noise)(&gradient)).map(f64::exp)
        });
        ranged(log.exp(), interval, |value| quantity(value, self.unit))
    }

    /// The power, the logarithm and the exponential of one size, where a term has them.
    fn factor(&self, term: usize, size: usize) -> Vec<String> {
        let name = &self.sizes[size];
        let (least, greatest) = self.ensemble.costs().range(size);
        let factor = self.ensemble.best().terms[term].factor(size);
        let mut parts = Vec::new();

        if factor.power != Power::Fixed(0.0) {
            let power = match factor.power {
                Power::Free(value) => format!("{name}^{}", two_decimals(value)),
                Power::Fixed(1.0) if !self.has_intervals => name.clone(),
                Power::Fixed(value) => format!("{name}^{value}"),
            };
            let interval = self.has_intervals.then(|| self.ensemble.power_interval(term, size));
            parts.push(match interval.map(|ends| ends.map(two_decimals)) {
                Some([low, high]) => format!("{power} [{low}, {high}]"),
                None => power,
            });
        }
        if factor.logarithms > 0.0 {
            let square = if factor.logarithms == 2.0 { "²" } else { "" };
            parts.push(match unit_of_logarithm(least) {
                1.0 => format!("ln{square} {name}"),
                unit => format!("ln{square}({name} / {unit})"),
            });
        }
        if factor.is_exponential() {
            let interval = self.has_intervals.then(|| self.ensemble.rate_interval(term, size));
            let rate = ranged(factor.rate.value(), interval, |rate| brief(rate / greatest));
            parts.push(format!("exp({rate} · {name})"));
        }
        parts
    }
}
