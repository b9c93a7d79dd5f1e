//! The law by which a cost grows with a size.

use std::fmt;

use itertools::Itertools;
use shiftbench_base::{Result, ensure};

use super::curve::{Curve, EXPONENTS};
use super::law::{Choice, Law, Obstacle};
use super::observations::{LEAST_SIZES, Observations};
use super::rules::measure_up_to;
use super::summary::hull;
use super::sums::{Ensemble, Regimes};
use super::trend::{FLAT_RISE, Trend};
use crate::readable::{size_text, span, with_interval};

/// Within a smaller rise than this, the shape of a cost says little of its growth: a logarithm may
/// have taken one step, as the depth of a tree does, or the work may lie under a start-up time.
pub(crate) const LEAST_RISE: f64 = 1.5;

/// The simplest law that explains some costs, under multiplicative noise.
///
/// If the law changes at some size, this is the later law. If the cost is a sum of several growing
/// terms, it is the law of the one that grows fastest.
///
/// ```
/// use shiftbench_growth::{Fit, Law};
///
/// let costs: Vec<_> = (4..14).map(|k| 2f64.powi(k)).map(|n| (n, 500.0 + 3.0 * n)).collect();
/// let fit = Fit::new(&costs)?;
/// assert_eq!(fit.law, Law::Linear);
/// assert!((fit.exponent - 1.0).abs() < 0.01);
/// # Ok::<(), shiftbench_growth::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Fit {
    /// The law.
    pub law: Law,
    /// The other laws that the costs do not rule out, apart from the general power.
    pub rivals: Vec<Law>,
    /// The size from which the law holds, if the smaller sizes follow another.
    pub changes_at: Option<f64>,
    /// c in a + b (nᶜ − 1)/c, whatever the law, so that 0 is the logarithm. A constant has 0.
    pub exponent: f64,
    /// Its 95% profile-likelihood interval, within −4 to 12. It holds the law's own exponent.
    pub exponent_interval: [f64; 2],
    /// The exponential's BIC less the best of the other laws'.
    pub polynomial_lead: f64,
    /// The number of outliers and costs of 0 that were left out.
    pub outliers: usize,
    /// The number of distinct sizes.
    pub sizes: usize,
    /// The sizes over which the law holds.
    pub size_range: (f64, f64),
    /// The exponents that the data do not rule out. They differ from `exponent_interval` where the
    /// law is constant only because noise hides any growth.
    pub(super) plausible_exponents: [f64; 2],
    /// Whether the cost is constant, with a tight interval.
    pub(super) is_flat: bool,
    pub(super) lacks_fit: bool,
    /// The cost at the largest size over the fitted power's, if that is far from 1.
    pub(super) break_at_end: Option<f64>,
    pub(super) is_of_means: bool,
    /// The costs at all the sizes, on both sides of any change of law.
    pub(super) observations: Observations,
    pub(super) obstacle: Option<Obstacle>,
    pub(super) curve: Curve,
    /// The sum of terms that takes the place of the curve, if one fits decisively better.
    pub(super) sum: Option<Box<Ensemble>>,
}

pub(crate) fn check_sizes(count: usize) -> Result<()> {
    ensure!(
        count >= LEAST_SIZES,
        "a fit needs at least {LEAST_SIZES} distinct sizes, and there are {count}"
    );
    Ok(())
}

impl Fit {
    /// Fits pairs of a size and a cost, one for each trial. Sizes must be positive, and costs must
    /// not be negative. A cost of 0 is left out, as too small to measure. There must be from 4 to
    /// 20,000 distinct sizes.
    pub fn new(trials: &[(f64, f64)]) -> Result<Self> {
        let trials = trials.iter().map(|&(size, cost)| (vec![size], cost)).collect_vec();
        Self::of_observations(Observations::new(&trials)?, trials.len())
    }

    /// `trials` counts the outliers too.
    pub(super) fn of_observations(observations: Observations, trials: usize) -> Result<Self> {
        check_sizes(observations.groups.len())?;
        let choice = Choice::new(&observations);
        let fit = match choice.suffices {
            true => Self::of_choice(&observations, &choice),
            false => Self::of_regimes(&Regimes::new(&observations)),
        };
        let outliers = trials - observations.trials() as usize;
        Ok(Self { outliers, sizes: observations.groups.len(), observations, ..fit })
    }

    fn of_choice(costs: &Observations, choice: &Choice) -> Self {
        let Choice { curve, obstacle, power, .. } = *choice;
        let law = curve.law();
        let trend = Trend::new(costs);
        let is_flat = law == Law::Constant && trend.is_flat(FLAT_RISE);
        let profiled = law.widen(choice.interval, curve.sizes);
        // With b = 0 any c fits, so a constant gets the interval of its slope on log axes.
        let (fitted, interval) = match law {
            Law::Constant => (curve, law.widen(trend.slope_interval(0), curve.sizes)),
            _ => (power, profiled),
        };
        Self {
            law: if obstacle.is_some() { Law::Inconclusive } else { law },
            rivals: choice.rivals.clone(),
            polynomial_lead: choice.polynomial_lead,
            plausible_exponents: if is_flat { interval } else { profiled },
            is_flat,
            lacks_fit: power.noise(costs).lacks_fit,
            break_at_end: costs.break_at_end(fitted.log_at(curve.sizes.1)),
            obstacle,
            ..Self::of_power(costs.clone(), curve, fitted.shape.power.value(), interval)
        }
    }

    /// The law at the largest sizes, of costs that no single law explains.
    fn of_regimes(regimes: &Regimes) -> Self {
        let ensemble = regimes.last();
        let costs = ensemble.costs();
        let choice = ensemble.choice.as_ref().expect("the last regime has enough sizes for a law");
        let changes_at = regimes.change().map(|change| change.start());
        let single = Self { changes_at, ..Self::of_choice(costs, choice) };
        let leading = ensemble.leading_term().filter(|_| !costs.is_gross(ensemble.best().misfit));
        let Some(term) = leading else { return single };

        let leader = ensemble.best().terms[term].factor(0);
        let law = leader.law();
        let (exponent, interval) = match law {
            Law::Exponential => (choice.power.shape.power.value(), choice.interval),
            _ => {
                // A logarithm adds this much to the exponent of a power that it multiplies.
                let logarithms = if law == Law::Log { 0.0 } else { leader.logarithms };
                let extra = logarithms / (1.0 + single.size_range.1.ln().max(0.0));
                let interval = ensemble.power_interval(term, 0);
                let interval = interval.map(|end| (end + extra).clamp(EXPONENTS.0, EXPONENTS.1));
                (leader.power.value() + extra, interval)
            }
        };
        Self {
            law,
            rivals: Vec::new(),
            exponent,
            exponent_interval: interval,
            // Steps in a cost can pass for a further term, so a verdict must hold either way.
            plausible_exponents: hull(interval, single.plausible_exponents),
            is_flat: false,
            obstacle: None,
            sum: Some(Box::new(ensemble.clone())),
            ..single
        }
    }

    /// A power with this exponent, and nothing to qualify it.
    pub(super) fn of_power(
        costs: Observations,
        curve: Curve,
        exponent: f64,
        interval: [f64; 2],
    ) -> Self {
        Self {
            law: Law::Power,
            rivals: Vec::new(),
            changes_at: None,
            exponent,
            exponent_interval: interval,
            polynomial_lead: 0.0,
            outliers: 0,
            sizes: costs.groups.len(),
            size_range: curve.sizes,
            plausible_exponents: interval,
            is_flat: false,
            lacks_fit: false,
            break_at_end: None,
            is_of_means: false,
            observations: costs,
            obstacle: None,
            curve,
            sum: None,
        }
    }

    /// The same fit, for costs that are each the time of a whole process. If that time barely
    /// changes and shows no clear power, the work may be hidden under the start-up.
    pub(super) fn including_start_up(self) -> Self {
        let barely_changes = self.rise().ln().abs() < LEAST_RISE.ln();
        let shows_growth = !matches!(self.law, Law::Constant | Law::Log | Law::Inconclusive)
            && self.plausible_exponents[0] > 0.0;
        if !barely_changes || shows_growth {
            return self;
        }
        Self {
            law: Law::Inconclusive,
            rivals: Vec::new(),
            exponent_interval: EXPONENTS.into(),
            plausible_exponents: EXPONENTS.into(),
            is_flat: false,
            obstacle: Some(Obstacle::StartUp),
            ..self
        }
    }

    /// The law's cost at a size within those over which it holds.
    pub fn cost_at(&self, size: f64) -> f64 {
        self.sum.as_ref().map_or(self.curve.log_at(size), |sum| sum.log_at(&[size])).exp()
    }

    /// The slope on log axes over the upper half of the sizes, whatever the law.
    pub fn upper_slope(&self) -> f64 {
        Trend::new(&self.observations.last(self.sizes.div_ceil(2))).slope(0)
    }

    /// The factor by which the law's cost rises across its sizes.
    pub(super) fn rise(&self) -> f64 {
        self.cost_at(self.size_range.1) / self.cost_at(self.size_range.0)
    }

    /// Sentences on why the law is inconclusive, if it is. `x` names the size.
    pub fn why_inconclusive(&self, x: &str) -> Option<String> {
        let cause = match self.obstacle? {
            Obstacle::NoLawFits => "every law misses the costs by over 25%",
            Obstacle::LogarithmOrLine => {
                "the cost grows too little to tell a logarithm from a line"
            }
            Obstacle::StartUp => {
                "the time barely changes, so the work may be hidden under the program's start-up"
            }
        };
        let remedy = measure_up_to(x, self.size_to_settle());
        Some(format!("For {}, {cause}. {remedy}", span(x, self.size_range)))
    }

    /// The size up to which to measure, if the present ones settle nothing. After a change of law,
    /// it lets the later law span as wide a factor as the earlier one.
    pub(crate) fn size_to_settle(&self) -> f64 {
        let first = self.observations.range(0).0;
        let after_change = self.changes_at.map_or(0.0, |start| (start * start / first).ceil());
        self.observations.larger_size(0).max(after_change)
    }
}

/// As "linear from 1,024, exponent 1.00 [0.98, 1.02]".
impl fmt::Display for Fit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let from = self.changes_at.map(|size| format!(" from {}", size_text(size)));
        let exponent = with_interval(self.exponent, Some(self.exponent_interval));
        write!(formatter, "{}{}, exponent {exponent}", self.law, from.unwrap_or_default())
    }
}
