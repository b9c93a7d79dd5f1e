//! A cost as the number of its parts times the cost of one.
//!
//! A total whose parts grow differently has no simple formula, though each factor may have one.
//! Here each is a product of one polynomial for each size.

use itertools::{Itertools, chain};
use shiftbench_base::Result;

use super::check_design;
use crate::analysis::observations::{Group, Observations};
use crate::analysis::{Estimate, Polynomial, Series};
use crate::readable::{brief, quantity};

/// The highest power of any one size.
const DEGREE: f64 = 8.0;
/// The share by which a polynomial may miss a size's effects. They are means over the other sizes,
/// in which most bumps cancel.
const ROUGHNESS: f64 = 0.03;
/// The effects settle in one sweep on a full grid, and in a few dozen on a filtered one.
const SWEEPS: usize = 200;

/// A total cost, modelled as the number of its parts times the cost of one.
#[derive(Debug)]
pub(super) struct Parts {
    /// What the parts are called.
    name: String,
    /// For each size, its polynomial in their number, and that in the cost of one.
    count: Vec<Polynomial>,
    each: Vec<Polynomial>,
}

impl Parts {
    /// `counts` has the number of parts in each of the series' trials.
    pub fn new(series: &Series, name: &str, counts: &[f64]) -> Result<Self> {
        let fit = |value: fn(f64, f64) -> f64| -> Result<_> {
            let pairs = series.trials.iter().zip(counts);
            let values = pairs.map(|((sizes, cost), &count)| (sizes.clone(), value(*cost, count)));
            let values = Observations::new(&values.collect_vec())?;
            check_design(&values, &series.sizes)?;
            let polynomial = |effects| Polynomial::new(&effects, DEGREE, ROUGHNESS);
            Ok(main_effects(&values).into_iter().map(polynomial).collect())
        };
        let count = fit(|_, count| count)?;
        let each = fit(|cost, count| cost / count)?;
        Ok(Self { name: name.into(), count, each })
    }

    /// As "1.00 · T · K integrals × 3.10 µs · (d^2 + 5.00)".
    pub fn expression(&self, sizes: &[String], unit: &str) -> String {
        let count = product_text(&self.count, sizes, "");
        format!("{count} {} × {}", self.name, product_text(&self.each, sizes, unit))
    }

    /// The factors err independently, and a new setting misses their product as the others do, whose
    /// logarithms miss by `log_miss` in the root mean square.
    pub fn predict_at(&self, sizes: &[f64], log_miss: f64) -> Estimate {
        let mut mean = 1.0;
        let mut log_margins = [1.96 * log_miss; 2];
        for (polynomial, &size) in chain(&self.count, &self.each).zip(sizes.iter().cycle()) {
            let factor = polynomial.predict(size);
            mean *= factor.mean;
            for (margin, end) in log_margins.iter_mut().zip(factor.interval.into_iter().flatten()) {
                *margin = margin.hypot((end / factor.mean).ln());
            }
        }
        let [below, above] = log_margins.map(f64::exp);
        Estimate { mean, interval: Some([mean / below, mean * above]) }
    }
}

/// One coefficient, and then each size's polynomial with a leading coefficient of 1.
fn product_text(polynomials: &[Polynomial], sizes: &[String], unit: &str) -> String {
    let mut coefficient = 1.0;
    let mut factors = Vec::new();
    for (polynomial, x) in polynomials.iter().zip(sizes) {
        let mut terms = polynomial.terms(x);
        let (leading, first) = terms.pop().expect("a form has a term");
        coefficient *= leading;
        factors.extend(first.map(|first| match terms.pop() {
            Some((lower, power)) => {
                format!("({first} + {})", chain([brief(lower / leading)], power).join(" · "))
            }
            None => first,
        }));
    }
    chain([quantity(coefficient, unit)], factors).join(" · ")
}

/// For each size, the factor that each of its values contributes to the costs, by least squares on
/// their logarithms. What the factors leave unexplained becomes the noise of each.
fn main_effects(costs: &Observations) -> Vec<Observations> {
    let level = |size: f64| Group { sizes: vec![size], trials: 0.0, mean_log: 0.0 };
    let levels = |size| costs.values(size).into_iter().map(level).collect_vec();
    let mut effects = (0..costs.size_count()).map(levels).collect_vec();
    let mut residuals = costs.groups.iter().map(|group| group.mean_log).collect_vec();
    for _ in 0..SWEEPS {
        for (size, levels) in effects.iter_mut().enumerate() {
            for level in levels {
                let is_at_level = |group: &Group| group.sizes[size] == level.sizes[0];
                let own = costs.groups.iter().positions(is_at_level).collect_vec();
                level.trials = own.len() as f64;
                let shift = own.iter().map(|&place| residuals[place]).sum::<f64>() / level.trials;
                level.mean_log += shift;
                own.into_iter().for_each(|place| residuals[place] -= shift);
            }
        }
    }
    let fitted_numbers = 1 + effects.iter().map(|levels| levels.len() - 1).sum::<usize>();
    let scatter = residuals.iter().map(|residual| residual * residual).sum();
    let scatter_freedom = costs.groups.len().saturating_sub(fitted_numbers) as f64;
    let with_noise = |groups| Observations { groups, scatter, scatter_freedom, ..*costs };
    effects.into_iter().map(with_noise).collect()
}
