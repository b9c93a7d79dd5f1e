//! A cost as the number of its parts times the cost of one.
//!
//! A total whose parts grow differently has no simple formula, though each factor may have one.
//! Here each is a product of one polynomial for each size.

use itertools::Itertools;
use shiftbench_base::Result;
use statrs::statistics::Statistics;

use super::check_design;
use crate::analysis::Estimate;
use crate::analysis::observations::{Group, Observations};
use crate::analysis::sums::Polynomial;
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
    count: Separable,
    each: Separable,
    pub totals: Observations,
    /// The root mean square of its misses, on a logarithmic scale.
    pub log_miss: f64,
}

/// A product of one polynomial for each size.
#[derive(Debug)]
struct Separable(Vec<Polynomial>);

impl Parts {
    /// Fits each trial's sizes and cost. `counts` has the number of parts in each.
    pub fn new(
        sizes: &[String],
        trials: &[(Vec<f64>, f64)],
        name: &str,
        counts: &[f64],
    ) -> Result<Self> {
        let totals = Observations::new(trials)?;
        check_design(&totals, sizes)?;
        let fit = |value: fn(f64, f64) -> f64| {
            let pairs = trials.iter().zip(counts);
            let values = pairs.map(|((sizes, cost), &count)| (sizes.clone(), value(*cost, count)));
            let values = Observations::new(&values.collect_vec())?;
            check_design(&values, sizes).map(|()| Separable::new(&values))
        };
        let count = fit(|_, count| count)?;
        let each = fit(|cost, count| cost / count)?;
        let model = Self { name: name.into(), count, each, totals, log_miss: 0.0 };
        let miss = |group: &Group| group.mean_log - model.cost_at(&group.sizes).ln();
        Ok(Self { log_miss: model.totals.groups.iter().map(miss).quadratic_mean(), ..model })
    }

    /// As "1.00 · T · K integrals × 3.10 µs · (d^2 + 5.00)".
    pub fn expression(&self, sizes: &[String], unit: &str) -> String {
        let count = self.count.expression(sizes, "");
        format!("{count} {} × {}", self.name, self.each.expression(sizes, unit))
    }

    fn factors_at(&self, sizes: &[f64]) -> impl Iterator<Item = Estimate> {
        let polynomials = self.count.0.iter().chain(&self.each.0);
        polynomials.zip(sizes.iter().cycle()).map(|(polynomial, &size)| polynomial.predict(size))
    }

    /// The fitted total at these sizes.
    pub fn cost_at(&self, sizes: &[f64]) -> f64 {
        self.factors_at(sizes).map(|factor| factor.mean).product()
    }

    /// The factors err independently, and a new setting misses their product as the others do.
    pub fn predict_at(&self, sizes: &[f64]) -> Estimate {
        let mut mean = 1.0;
        let mut log_margins = [1.96 * self.log_miss; 2];
        for factor in self.factors_at(sizes) {
            mean *= factor.mean;
            for (margin, end) in log_margins.iter_mut().zip(factor.interval.into_iter().flatten()) {
                *margin = margin.hypot((end / factor.mean).ln());
            }
        }
        let [below, above] = log_margins.map(f64::exp);
        Estimate { mean, interval: Some([mean / below, mean * above]) }
    }
}

impl Separable {
    fn new(costs: &Observations) -> Self {
        let fit = |effects| Polynomial::new(&effects, DEGREE, ROUGHNESS);
        Self(main_effects(costs).into_iter().map(fit).collect())
    }

    /// One coefficient, and then each polynomial with a leading coefficient of 1.
    fn expression(&self, sizes: &[String], unit: &str) -> String {
        let mut coefficient = 1.0;
        let mut factors = Vec::new();
        for (polynomial, x) in self.0.iter().zip(sizes) {
            let mut terms = polynomial.terms();
            let (leading, degree) = terms.pop().expect("a form has a term");
            coefficient *= leading;
            let Some(first) = Polynomial::power_text(x, degree) else { continue };
            factors.push(match terms.pop() {
                Some((lower, power)) => {
                    let mut second = [brief(lower / leading)]
                        .into_iter()
                        .chain(Polynomial::power_text(x, power));
                    format!("({first} + {})", second.join(" · "))
                }
                None => first,
            });
        }
        [quantity(coefficient, unit)].into_iter().chain(factors).join(" · ")
    }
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
                let own = costs
                    .groups
                    .iter()
                    .positions(|g| g.sizes[size] == level.sizes[0])
                    .collect_vec();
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
    effects
        .into_iter()
        .map(|groups| Observations { groups, scatter, scatter_freedom, allows_for_caches: false })
        .collect()
}
