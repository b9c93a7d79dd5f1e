//! The law by which a cost grows with a size.

use super::curve::{Curve, Data, EXPONENTS, Shape};
use super::law::{Contest, Law};
use super::means::Power;
use super::outliers::tame;
use crate::base::t_quantile;
use crate::base::{Result, ensure};

const MAX_SIZES: usize = 20_000;

/// The simplest law that explains some costs, under multiplicative noise.
///
/// ```
/// use shiftbench::{Fit, Law};
///
/// let costs: Vec<_> = (4..14).map(|k| 2f64.powi(k)).map(|n| (n, 500.0 + 3.0 * n)).collect();
/// let fit = Fit::new(&costs)?;
/// assert_eq!(fit.law, Law::Linear);
/// assert!((fit.exponent - 1.0).abs() < 0.01);
/// # Ok::<(), shiftbench::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Fit {
    /// The law.
    pub law: Law,
    /// c in a + b (nᶜ − 1)/c, whatever the law, so that 0 is the logarithm. A constant has 0.
    pub exponent: f64,
    /// Its 95% profile-likelihood interval, within −4 to 12.
    pub exponent_interval: [f64; 2],
    /// The exponential's BIC less the best of the other laws'.
    pub polynomial_lead: f64,
    /// The number of wild values that were left out.
    pub outliers: usize,
    /// The number of distinct sizes.
    pub sizes: usize,
    pub(crate) size_range: (f64, f64),
    curve: Curve,
}

impl Fit {
    /// Fits pairs of a size and a cost, one for each trial. All must be positive, and there must be
    /// from 4 to 20,000 distinct sizes.
    pub fn new(trials: &[(f64, f64)]) -> Result<Self> {
        for &(size, cost) in trials {
            ensure!(
                [size, cost].iter().all(|value| (1e-100..=1e100).contains(value)),
                "a cost of {cost} at {size}: both must be positive, from 1e-100 to 1e100"
            );
        }
        let mut points: Vec<_> = trials.iter().map(|&(size, cost)| (size, cost.ln())).collect();
        // Stable, so that neighbours within a size are independent repetitions.
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        let sizes = points.chunk_by(|a, b| a.0 == b.0).count();
        ensure!(sizes >= 4, "a fit needs at least 4 distinct sizes, and there are {sizes}");
        ensure!(sizes <= MAX_SIZES, "{sizes} distinct sizes is past the limit of {MAX_SIZES}");
        let data = Data::new(&tame(&points));

        let Contest { law, curve, power, polynomial_lead, .. } = Contest::new(&data);
        let (exponent, exponent_interval) = if law == Law::Constant {
            (0.0, slope_interval(&data))
        } else {
            profile(&data, &power)
        };
        Ok(Self {
            law: if misfits(&data, &curve) { Law::Inconclusive } else { law },
            exponent,
            exponent_interval,
            polynomial_lead,
            outliers: trials.len() - data.count as usize,
            sizes: data.groups.len(),
            size_range: data.sizes(),
            curve,
        })
    }

    /// Fits a plain power to the mean at each size. The sizes are positive and in order.
    pub(crate) fn of_means(groups: &[(f64, Vec<f64>)]) -> Result<Self> {
        let sizes = groups.len();
        ensure!(sizes >= 4, "a fit needs at least 4 distinct sizes, and there are {sizes}");
        let Power { exponent, interval, log_first } = Power::fit(groups)?;
        let size_range = (groups[0].0, groups[sizes - 1].0);
        Ok(Self {
            law: Law::Power,
            exponent,
            exponent_interval: interval,
            polynomial_lead: 0.0,
            outliers: 0,
            sizes,
            size_range,
            curve: Curve::plain_power(exponent, size_range, log_first),
        })
    }

    /// The law's cost at a size within those fitted.
    pub fn cost_at(&self, size: f64) -> f64 {
        self.curve.log_at(size).exp()
    }
}

/// The best exponent, and the range of those that an F test does not reject.
fn profile(data: &Data, power: &Curve) -> (f64, [f64; 2]) {
    let best = if let Shape::Power(exponent) = power.shape { exponent } else { 0.0 };
    let freedom = data.count - 3.0;
    let ceiling = power.squares * (1.0 + t_quantile(freedom).powi(2) / freedom);
    let edge = |mut outside: f64| {
        let mut inside = best;
        for _ in 0..24 {
            let middle = 0.5 * (inside + outside);
            let is_plausible = data.fit(Shape::Power(middle)).squares <= ceiling;
            *(if is_plausible { &mut inside } else { &mut outside }) = middle;
        }
        outside
    };
    (best, [edge(EXPONENTS.0), edge(EXPONENTS.1)])
}

/// With b = 0 any c fits, so a constant gets the interval of its slope on log axes, widened to 0.
fn slope_interval(data: &Data) -> [f64; 2] {
    let total = |term: &dyn Fn(f64, f64) -> f64| {
        data.groups.iter().map(|&(size, trials, mean)| trials * term(size.ln(), mean)).sum::<f64>()
    };
    let (x_mean, y_mean) = (total(&|x, _| x) / data.count, total(&|_, y| y) / data.count);
    let spread = total(&|x, _| (x - x_mean).powi(2));
    let slope = total(&|x, y| (x - x_mean) * (y - y_mean)) / spread;
    let squares = data.scatter + total(&|x, y| (y - y_mean - slope * (x - x_mean)).powi(2));
    let margin = t_quantile(data.count - 2.0) * (squares / (data.count - 2.0) / spread).sqrt();
    [(slope - margin).min(0.0), (slope + margin).max(0.0)]
}

fn misfits(data: &Data, curve: &Curve) -> bool {
    let (sizes, between) = (data.groups.len() as f64, curve.squares - data.scatter);
    let noise = data.scatter / (data.count - sizes).max(1.0);
    between / data.count > 1.25f64.ln().powi(2) && between / sizes > 5.0 * noise
}
