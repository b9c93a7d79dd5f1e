//! The law by which a cost grows with a size.

use std::fmt;

use itertools::Itertools;
use shiftbench_base::{Result, ensure};

use super::curve::{Curve, EXPONENTS};
use super::law::{Choice, Law};
use super::observations::{LEAST_SIZES, Observations};
use super::rules::{Ruling, measure_up_to};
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
    obstacle: Option<Obstacle>,
    formula: Formula,
}

/// Why a law is inconclusive.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Obstacle {
    NoLawFits,
    LogarithmOrLine,
    StartUp,
}

#[derive(Clone, Debug, PartialEq)]
enum Formula {
    Law(Curve),
    Sum(Box<Ensemble>),
}

pub(super) fn check_sizes(count: usize) -> Result<()> {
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
            false => Self::of_regimes(&Regimes::new(observations.clone())),
        };
        let outliers = trials - observations.trials() as usize;
        Ok(Self { outliers, sizes: observations.groups.len(), observations, ..fit })
    }

    fn of_choice(costs: &Observations, choice: &Choice) -> Self {
        let Choice { law, curve, .. } = *choice;
        let size_range = costs.range(0);
        let trend = Trend::new(costs);
        let is_flat = law == Law::Constant && trend.is_flat(FLAT_RISE);
        let profiled = law.widen(choice.interval, size_range);
        // With b = 0 any c fits, so a constant gets the interval of its slope on log axes.
        let (exponent, exponent_interval, fitted) = match law {
            Law::Constant => (0.0, law.widen(trend.slope_interval(0), size_range), curve),
            _ => (choice.exponent, profiled, choice.power),
        };
        let obstacle =
            if choice.misses_grossly { Obstacle::NoLawFits } else { Obstacle::LogarithmOrLine };
        let obstacle = Some(obstacle).filter(|_| !choice.is_conclusive());
        let unnamed = Some(law).filter(|_| obstacle == Some(Obstacle::LogarithmOrLine));
        let rivals = unnamed.iter().chain(&choice.rivals).filter(|_| !choice.misses_grossly);
        Self {
            law: if obstacle.is_some() { Law::Inconclusive } else { law },
            rivals: rivals.copied().collect(),
            polynomial_lead: choice.polynomial_lead,
            plausible_exponents: if is_flat { exponent_interval } else { profiled },
            is_flat,
            lacks_fit: choice.noise.lacks_fit,
            break_at_end: costs.break_at_end(fitted.log_at(size_range.1)),
            obstacle,
            ..Self::of_power(costs.clone(), curve, exponent, exponent_interval)
        }
    }

    /// The law at the largest sizes, of costs that no single law explains.
    fn of_regimes(regimes: &Regimes) -> Self {
        let ensemble = regimes.last();
        let costs = &ensemble.regression.observations;
        let choice = ensemble.choice.as_ref().expect("the last regime has enough sizes for a law");
        let changes_at = regimes.change().map(|change| change.start());
        let single = Self { changes_at, ..Self::of_choice(costs, choice) };
        let leading = ensemble.leading_term().filter(|_| !costs.is_gross(ensemble.best().misfit));
        let Some(term) = leading else { return single };

        let leader = ensemble.best().terms[term].factor(0);
        let law = leader.law();
        let (exponent, interval) = match law {
            Law::Exponential => (choice.exponent, choice.interval),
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
            formula: Formula::Sum(Box::new(ensemble.clone())),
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
            formula: Formula::Law(curve),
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
        match &self.formula {
            Formula::Law(curve) => curve.log_at(size).exp(),
            Formula::Sum(ensemble) => ensemble.log_at(&[size]).exp(),
        }
    }

    /// The slope on log axes over the upper half of the sizes, whatever the law.
    pub fn upper_slope(&self) -> f64 {
        Trend::new(&self.observations.keeping(|index, _| 2 * index + 1 >= self.sizes)).slope(0)
    }

    /// The factor by which the law's cost rises across its sizes.
    pub(super) fn rise(&self) -> f64 {
        self.cost_at(self.size_range.1) / self.cost_at(self.size_range.0)
    }

    /// The costs at the sizes over which the law holds.
    pub(super) fn costs_of_law(&self) -> Observations {
        self.observations.keeping(|_, group| group.sizes[0] >= self.size_range.0)
    }

    /// Whether the start-up of a process may hide how the work grows.
    pub(super) fn is_hidden_by_start_up(&self) -> bool {
        self.obstacle == Some(Obstacle::StartUp)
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
        Some(format!("For {}, {cause}. {}", span(x, self.size_range), self.remedy(x)))
    }

    /// Sentences on why no claim can be judged on this fit, if none can.
    pub(super) fn objection(&self, x: &str, needs_exponent: bool) -> Option<String> {
        let is_unusable = self.is_hidden_by_start_up()
            || (needs_exponent && self.obstacle == Some(Obstacle::NoLawFits));
        self.why_inconclusive(x).filter(|_| is_unusable)
    }

    /// Judges a claim on the law at the largest sizes, as far as that law has been seen to hold.
    ///
    /// A cost that climbs in steps looks flat after each of them. So a later law confirms nothing
    /// until it has held over as wide a range as the earlier one.
    pub(super) fn after_any_change(
        &self,
        x: &str,
        judge: impl FnOnce() -> Result<Ruling>,
    ) -> Result<Ruling> {
        let Some(start) = self.changes_at else { return judge() };
        let change = format!("The law changes at about {x} = {}", size_text(start));
        let doubt = format!("{change}, and too few sizes lie beyond that. {}", self.remedy(x));
        if self.costs_of_law().groups.len() < LEAST_SIZES {
            return Ok(Ruling::inconclusive(doubt));
        }
        let ruling = judge()?;
        let (first, last) = self.observations.range(0);
        let is_brief = last / start < start / first;
        Ok(Ruling { reason: format!("{change}. {}", ruling.reason), ..ruling }
            .unless(is_brief.then_some(doubt)))
    }

    fn remedy(&self, x: &str) -> String {
        measure_up_to(x, self.size_to_settle())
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
