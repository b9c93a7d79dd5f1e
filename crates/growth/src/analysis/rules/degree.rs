//! A polynomial of a stated degree: judge the bound, and then try to break it with a forecast.
//!
//! At small sizes a factor of 1.1ⁿ hides under any high bound. It does not hide from a polynomial
//! that is frozen on those sizes and is then held to a size twice the largest of them.

use itertools::Itertools;
use shiftbench_base::{Result, ensure};

use super::bound::{Bound, MARGIN, Side};
use super::polynomial::polynomial;
use super::ruling::{Ruling, Verdict};
use crate::analysis::observations::{Group, LEAST_SIZES, Noise, Observations};
use crate::analysis::trend::Trend;
use crate::analysis::{Estimate, Forecast, Polynomial, Series};
use crate::readable::{place, size_text, two_decimals, with_interval};

/// The forecast is fitted to the sizes within this factor of the largest. At smaller ones, set-up
/// and least efforts decide the cost, and they say little of what comes beyond.
const WINDOW: f64 = 4.0;
/// The share by which the polynomial may miss a size. A sampler's cost has bumps of about this much,
/// where it rounds a count or changes its plan.
const ROUGHNESS: f64 = 0.1;

/// What one series of costs says of a stated degree.
#[derive(Debug)]
pub struct DegreeTest {
    /// The verdict on the degree, and its reason.
    pub ruling: Ruling,
    /// The polynomial that was frozen on the smaller sizes, and its forecast.
    pub frozen: Option<(Polynomial, Forecast)>,
    /// The slope on log axes over the last doubling of all.
    pub measured_degree: Estimate,
    /// The greatest b for which the cost may still have a factor of bⁿ.
    pub(crate) greatest_base: f64,
    /// What the rule `polynomial`, which needs no degree, says of all the sizes.
    pub without_degree: Ruling,
}

impl DegreeTest {
    /// The trials at `forecast_size` are kept out of the bound and of the polynomial. Without that
    /// size, only the bound is judged.
    pub fn new(series: &Series, degree: f64, forecast_size: Option<f64>) -> Result<Self> {
        let x = &series.sizes[0];
        let all = Observations::new(&series.trials)?;
        let is_fitted = |size: f64| forecast_size.is_none_or(|beyond| size < beyond);
        let fitted = all.keeping(&|group| is_fitted(group.sizes[0]));
        fitted.check_values(&series.sizes, "a fit")?;
        let bound = Bound {
            side: Side::AtMost,
            text: &format!("{x}^{degree}"),
            sizes: &series.sizes,
            costs: &fitted,
            values: fitted.with_logs(|size| size.powf(degree).ln()),
        };
        // A trend that breaks at the end is for the next two tests to judge.
        let (under_bound, _) = bound.judge_powers();
        let mut ruling =
            under_bound.and(Slope::at_end(&fitted).judge(x, degree, noise_of(&fitted)));

        let frozen = forecast_size.map(|size| freeze(series, degree, size)).transpose()?;
        if let Some((_, forecast)) = &frozen {
            ruling = ruling.and(judge_forecast(forecast));
        }
        let noise = noise_of(&all);
        let last = Slope::at_end(&all);
        let earlier = all.keeping(&|group| group.sizes <= last.from.sizes);
        Ok(Self {
            ruling,
            frozen,
            measured_degree: Estimate { mean: last.value(), interval: Some(last.interval(noise)) },
            greatest_base: greatest_rate(&Slope::at_end(&earlier), &last, noise).exp(),
            without_degree: polynomial(&all, x),
        })
    }

    /// As "no factor above 1.01^d", with enough decimals to tell the base from 1.
    pub fn describe_exponential(&self, x: &str) -> String {
        let excess = (self.greatest_base - 1.0).max(1e-9);
        let decimals = (1.0 - excess.log10().floor()).max(1.0);
        let unit = 10f64.powf(-decimals);
        let base = 1.0 + (excess / unit).ceil() * unit;
        format!("no factor above {base:.*}^{x}", decimals as usize)
    }
}

/// Fits a polynomial to the trials below a size, and holds it to those at that size.
fn freeze(series: &Series, degree: f64, size: f64) -> Result<(Polynomial, Forecast)> {
    let (smaller, beyond): (Vec<_>, Vec<_>) =
        series.trials.iter().cloned().partition(|(sizes, _)| sizes[0] < size);
    let beyond = beyond.iter().map(|(_, cost)| *cost).filter(|&cost| cost > 0.0).collect_vec();
    ensure!(!beyond.is_empty(), "nothing was measured at {}", place(&series.sizes, &[size]));
    let smaller = Observations::new(&smaller)?;
    let model = Polynomial::new(&smaller.near_the_largest(WINDOW, LEAST_SIZES), degree, ROUGHNESS);
    let prediction = model.predict(size);
    let forecast = Forecast::new(&series.sizes, &[size], prediction, &smaller, &beyond)?;
    Ok((model, forecast))
}

/// The noise between repetitions. Without any, it is that about a power through the last sizes.
fn noise_of(costs: &Observations) -> Noise {
    if costs.scatter_freedom > 0.0 {
        return costs.noise(0.0, costs.groups.len());
    }
    Trend::new(&costs.last(LEAST_SIZES)).noise()
}

/// The slope on log axes between two sizes.
struct Slope<'a> {
    from: &'a Group,
    to: &'a Group,
    log_span: f64,
}

impl<'a> Slope<'a> {
    /// Up to the largest size, from the largest that is at most half of it. It starts no earlier
    /// than the second size, so that another slope can lie before it.
    fn at_end(costs: &'a Observations) -> Self {
        let (to, earlier) = costs.groups.split_last().expect("the bound had enough sizes");
        let half = earlier.iter().rposition(|group| 2.0 * group.sizes[0] <= to.sizes[0]);
        let from = &earlier[half.unwrap_or(0).max(1).min(earlier.len() - 1)];
        Self { from, to, log_span: (to.sizes[0] / from.sizes[0]).ln() }
    }

    fn value(&self) -> f64 {
        (self.to.mean_log - self.from.mean_log) / self.log_span
    }

    fn interval(&self, noise: Noise) -> [f64; 2] {
        let margin = noise.margin(self.from.trials.recip() + self.to.trials.recip());
        [self.value() - margin / self.log_span, self.value() + margin / self.log_span]
    }

    /// What a factor of eⁿ adds to it.
    fn of_exponential(&self) -> f64 {
        (self.to.sizes[0] - self.from.sizes[0]) / self.log_span
    }

    /// It has the margin that a bound has, so that a cost of exactly the stated degree can pass.
    fn judge(&self, x: &str, degree: f64, noise: Noise) -> Ruling {
        let interval = self.interval(noise);
        let verdict = Verdict::below(interval, degree + MARGIN);
        let finding = match verdict {
            Verdict::Consistent => "keeps within",
            Verdict::Inconclusive => "may be on either side of",
            Verdict::Refuted => "is above",
        };
        let [from, to] = [self.from, self.to].map(|group| size_text(group.sizes[0]));
        let slope = with_interval(self.value(), Some(interval));
        let reason = format!(
            "From {x} = {from} to {to} the slope on log axes is {slope}, which {finding} {degree}."
        );
        Ruling::new(verdict, reason)
    }
}

/// The upper end of the interval of r, for a cost that is a polynomial times exp(r·n).
///
/// A polynomial with positive coefficients has a slope that never falls. So the exponential can
/// account for no more than the whole rise from one slope to the next.
fn greatest_rate(before: &Slope, after: &Slope, noise: Noise) -> f64 {
    let weights = [
        (before.from, before.log_span.recip()),
        (before.to, before.log_span.recip() + after.log_span.recip()),
        (after.to, after.log_span.recip()),
    ];
    let variance = weights.iter().map(|(group, weight)| weight * weight / group.trials).sum();
    // A slope that fell shows that the cost is no such polynomial, and cannot narrow the bound.
    let rise = (after.value() - before.value()).max(0.0) + noise.margin(variance);
    rise / (after.of_exponential() - before.of_exponential())
}

/// On the claim that the cost grows no faster than the model does. Only a cost that is too high
/// beyond its own noise refutes that.
fn judge_forecast(forecast: &Forecast) -> Ruling {
    let tolerance = Forecast::TOLERANCE;
    let least = forecast.measured.interval.map_or(forecast.measured.mean, |[low, _]| low);
    let (verdict, finding) = if forecast.came_true() {
        (Verdict::Consistent, format!("which is within a factor of {tolerance}"))
    } else if least > tolerance * forecast.predicted {
        (Verdict::Refuted, format!("which is more than {tolerance} times, beyond its noise"))
    } else if forecast.ratio() < 1.0 {
        let doubt = "so the smaller sizes are no guide to it";
        (Verdict::Inconclusive, format!("{doubt}. Fit larger sizes to settle it"))
    } else {
        let doubt = format!("which may exceed {tolerance} by noise alone");
        (Verdict::Inconclusive, format!("{doubt}. More repetitions would settle it"))
    };
    let reason = format!(
        "At {} the cost is {} times the forecast from the smaller sizes, {finding}.",
        forecast.place(),
        two_decimals(forecast.ratio())
    );
    Ruling::new(verdict, reason)
}
