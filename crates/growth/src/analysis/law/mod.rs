//! The laws of growth, and the choice between them.

mod staircase;

use std::fmt;

use itertools::Itertools;
use serde::Serialize;

use self::staircase::is_staircase;
use super::curve::{Curve, EXPONENTS, power_shape};
use super::observations::Observations;
use super::sums::{Factor, profile};

/// The lead in BIC by which a richer law must beat a simpler one.
pub(super) const DECISIVE: f64 = 6.0;

/// A law of growth. Each allows a constant overhead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Law {
    /// a.
    Constant,
    /// a + b ln n.
    Log,
    /// a + b n.
    Linear,
    /// a + b n ln n.
    NLogN,
    /// a + b (nᶜ − 1)/c.
    Power,
    /// a + b exp(r n), with a, b ≥ 0, at least doubling across the sizes.
    Exponential,
    /// No law fits the costs, or they cannot tell a logarithm from a line.
    Inconclusive,
}

/// How far a law's own exponent may lie outside the fitted exponent's interval.
const SLACK: f64 = 0.05;
/// Misses that noise alone gives with a smaller chance than this call for a richer formula.
const LEAST_CHANCE: f64 = 0.01;
/// With fewer sizes than this, a pattern in the misses cannot be told from chance.
const SIZES_FOR_A_PATTERN: usize = 30;

impl Law {
    pub(super) fn parameters(self) -> usize {
        match self {
            Self::Constant => 1,
            Self::Log | Self::Linear | Self::NLogN => 2,
            Self::Power | Self::Exponential | Self::Inconclusive => 3,
        }
    }

    /// Up to a constant, if it misses so many independent values by this sum of squares.
    pub(super) fn bic(self, squares: f64, count: f64) -> f64 {
        count * squares.ln() + self.parameters() as f64 * count.ln()
    }

    /// The least and the greatest exponent that the law implies over some sizes, if it implies any.
    fn exponents(self, (first, last): (f64, f64)) -> Option<[f64; 2]> {
        match self {
            Self::Constant | Self::Log => Some([0.0; 2]),
            Self::Linear => Some([1.0; 2]),
            // The slope of n ln n on log axes is 1 + 1 / ln n, and c is a little less.
            Self::NLogN => {
                Some([1.0 + 1.0 / (1.0 + last.ln().max(0.0)), 1.0 + 1.0 / first.ln().max(1.0)])
            }
            Self::Power | Self::Exponential | Self::Inconclusive => None,
        }
    }

    /// An interval of exponents, stretched to reach one that the law implies.
    pub(super) fn widen(self, [low, high]: [f64; 2], sizes: (f64, f64)) -> [f64; 2] {
        self.exponents(sizes).map_or([low, high], |[least, most]| [low.min(most), high.max(least)])
    }
}

impl fmt::Display for Law {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// Every law, fitted to the same costs.
pub(super) struct Ranking {
    /// The curves that no other beats decisively, the simplest first.
    survivors: Vec<Curve>,
    power: Curve,
    polynomial_lead: f64,
}

impl Ranking {
    pub fn new(costs: &Observations) -> Self {
        let fixed_shapes = [Factor::ONE, Factor::LOG, Factor::LINEAR, Factor::N_LOG_N];
        let [constant, log, line, n_log_n] = fixed_shapes.map(|shape| Curve::fit(costs, shape));
        let power = Curve::fit_power(costs);
        let curves = [constant, log, line, n_log_n, power, Curve::fit_exponential(costs)];
        // Where every law lacks fit, repetitions share the miss, and only the sizes are independent.
        let lacks_fit = curves.iter().all(|curve| curve.noise(costs).lacks_fit);
        let bics = curves.map(|curve| match lacks_fit {
            true => curve.law().bic(curve.misfit, costs.groups.len() as f64),
            false => curve.law().bic(costs.squares(curve.misfit), costs.trials()),
        });
        let [polynomials @ .., exponential] = bics;
        let best_polynomial = polynomials.into_iter().fold(f64::INFINITY, f64::min);
        let ceiling = best_polynomial.min(exponential) + DECISIVE;
        let survivors = curves.into_iter().zip(bics).filter(|(_, bic)| *bic <= ceiling);
        Self {
            survivors: survivors.map(|(curve, _)| curve).collect(),
            power,
            polynomial_lead: exponential - best_polynomial,
        }
    }

    pub fn simplest(&self) -> Curve {
        self.survivors.first().copied().unwrap_or(self.power)
    }
}

/// Why a law is inconclusive.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Obstacle {
    NoLawFits,
    LogarithmOrLine,
    StartUp,
}

/// The simplest law that neither another law nor the exponent rules out.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Choice {
    pub curve: Curve,
    /// Why it is not worth naming, if it is not.
    pub obstacle: Option<Obstacle>,
    /// The laws that are neither named nor ruled out, except the power, which contains most of them.
    pub rivals: Vec<Law>,
    /// The best power, and the interval of its exponent.
    pub power: Curve,
    pub interval: [f64; 2],
    pub polynomial_lead: f64,
    /// Whether noise, caches or the steps of a logarithm explain the curve's misses, so that no richer
    /// formula need be sought.
    pub suffices: bool,
}

impl Choice {
    pub fn new(costs: &Observations) -> Self {
        let Ranking { survivors, power, polynomial_lead } = Ranking::new(costs);
        let misfit = |exponent| Curve::fit(costs, power_shape(exponent)).misfit;
        let interval = profile(&misfit, power.shape.power.value(), EXPONENTS, power.noise(costs));

        // A constant has no growing term, so no exponent can contradict it.
        let agrees = |curve: &Curve| {
            let [low, high] = curve.law().widen(interval, curve.sizes);
            curve.law() == Law::Constant || (interval[0] - low).max(high - interval[1]) <= SLACK
        };
        let mut plausible = survivors.into_iter().filter(agrees);
        let mut curve = plausible.next().unwrap_or(power);
        let mut rivals =
            plausible.map(|own| own.law()).filter(|&law| law != Law::Power).collect_vec();
        let misses_grossly = costs.is_gross(curve.misfit);
        // The step out of a cache would pass for a steeper term.
        let is_smooth =
            misses_are_noise(costs, &curve) || (costs.allows_for_caches && !misses_grossly);
        let has_steps = !is_smooth && is_staircase(costs, power.misfit);

        let mut obstacle = None;
        if has_steps {
            curve = Curve::fit(costs, Factor::LOG);
            rivals.clear();
        } else if misses_grossly {
            obstacle = Some(Obstacle::NoLawFits);
            rivals.clear();
        } else if curve.law() == Law::Log && rivals.contains(&Law::Linear) {
            obstacle = Some(Obstacle::LogarithmOrLine);
            rivals.insert(0, Law::Log);
        }
        let suffices = is_smooth || has_steps;
        Self { curve, obstacle, rivals, power, interval, polynomial_lead, suffices }
    }
}

/// Without repetitions this is von Neumann's test: the variance of independent misses is half that
/// of their successive differences, with a relative standard error of 1/√sizes.
fn misses_are_noise(costs: &Observations, curve: &Curve) -> bool {
    if costs.scatter_freedom > 0.0 {
        return costs.chance_of(curve.misfit, curve.law().parameters()) > LEAST_CHANCE;
    }
    let misses = costs.over(|size| curve.log_at(size[0])).groups;
    let steps = misses.iter().tuple_windows().map(|(a, b)| (a.mean_log - b.mean_log).powi(2));
    let expected = costs.squares(steps.sum::<f64>() / 2.0);
    let margin = 3.0 / (misses.len() as f64).sqrt();
    misses.len() >= SIZES_FOR_A_PATTERN && curve.misfit < expected * (1.0 + margin)
}
