//! O(f) and Ω(f), judged on c in a + b·f(n)·nᶜ.
//!
//! The overhead a is fitted, and is never divided by f: 500 + n is Ω(n). With several sizes,
//! each has a power c of its own.

use itertools::Itertools;
use shiftbench_base::{Result, ensure};

use super::ruling::{Ruling, Undecided, Verdict, broken_trend, span};
use crate::analysis::Fit;
use crate::analysis::law::DECISIVE;
use crate::analysis::observations::{Group, Observations};
use crate::analysis::sums::{Power, Regression, Sum, Term, profile};
use crate::analysis::trend::{FLAT_RISE, Trend};
use crate::readable::with_interval;

/// How far the power may stray from 0 before the bound is refuted.
pub(super) const MARGIN: f64 = 0.15;
/// A fit may take away all the growth of a steep bound, or add as much again.
const POWERS: (f64, f64) = (-16.0, 12.0);
/// Growth that hides under a large overhead looks flat, so it takes a flatter cost to refute Ω.
const FLAT_RISE_AGAINST_LOWER_BOUND: f64 = 1.05;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Side {
    AtMost,
    AtLeast,
    Both,
}

/// The claim that a cost is O(f), Ω(f) or Θ(f).
pub(crate) struct Bound<'a> {
    pub side: Side,
    /// f, as it is written.
    pub text: &'a str,
    /// The names of the sizes.
    pub sizes: &'a [&'a str],
    /// f at some values of the sizes. It is positive.
    pub at: &'a dyn Fn(&[f64]) -> Result<f64>,
}

/// The power of one size by which a cost outgrows its bound.
struct Excess {
    size: usize,
    estimate: f64,
    interval: [f64; 2],
    lacks_fit: bool,
}

impl Bound<'_> {
    pub fn judge(&self, costs: &Observations) -> Result<Ruling> {
        let (ruling, fitted_at_end) = self.judge_powers(costs)?;
        let is_adverse =
            |factor: &f64| self.side != if *factor > 1.0 { Side::AtLeast } else { Side::AtMost };
        let broken =
            costs.break_at_end(fitted_at_end).filter(is_adverse).filter(|_| self.sizes.len() == 1);
        Ok(ruling
            .unless(broken.map(|factor| broken_trend(factor, self.sizes[0], costs.range(0).1))))
    }

    /// The ruling on the fitted powers alone, and the fitted log-cost of the last group.
    pub(super) fn judge_powers(&self, costs: &Observations) -> Result<(Ruling, f64)> {
        for (size, name) in self.sizes.iter().enumerate() {
            let count = costs.values(size).len();
            ensure!(count >= 4, "a fit needs at least 4 distinct sizes, and `{name}` has {count}");
        }
        let bounds = self.values_at(costs)?;
        let features = bounds.groups.iter().map(|group| {
            group.sizes.iter().map(|size| size.ln()).chain([group.mean_log]).collect()
        });
        let limits = vec![POWERS; self.sizes.len() + 1];
        let regression = Regression::new(costs.clone(), features.collect(), limits);
        let trends = [costs, &bounds].map(Trend::new);
        let mut has_overhead = self.allows_overhead(&trends[1]);
        let mut best = self.fit(&regression, &trends, has_overhead, None);

        // If a constant explains the costs, the overhead alone fits them whatever c is.
        let price = DECISIVE + (best.parameters() - 1) as f64 * costs.trials().ln();
        let is_constant =
            costs.constant().1 - best.misfit < price * regression.noise(&best).variance;
        let rise =
            if self.side == Side::AtMost { FLAT_RISE } else { FLAT_RISE_AGAINST_LOWER_BOUND };
        if is_constant && trends[0].is_flat(rise) {
            has_overhead = false;
            best = self.fit(&regression, &trends, false, None);
        }

        let noise = regression.noise(&best);
        let judge_along = |size: usize| {
            let estimate = best.terms[0].powers[size].value();
            let misfit =
                |power| self.fit(&regression, &trends, has_overhead, Some((size, power))).misfit;
            let interval = match is_constant && has_overhead {
                true => [POWERS.0, POWERS.1],
                false => profile(misfit, estimate, POWERS, noise),
            };
            self.ruling(costs, &Excess { size, estimate, interval, lacks_fit: noise.lacks_fit })
        };
        let ruling = (1..self.sizes.len()).map(judge_along).fold(judge_along(0), Ruling::and);
        Ok((ruling, regression.fitted(&best).pop().unwrap_or_default()))
    }

    /// For means, which get a plain power with no overhead. `fit` gives the width of its interval.
    pub(super) fn judge_means(&self, means: &Observations, fit: &Fit) -> Result<Ruling> {
        let slope = |values: Observations| Trend::new(&values.evenly_weighted()).slope(0);
        let estimate = slope(means.clone()) - slope(self.values_at(means)?);
        let interval = fit.exponent_interval.map(|end| end - fit.exponent + estimate);
        Ok(self.ruling(means, &Excess { size: 0, estimate, interval, lacks_fit: false }))
    }

    /// f at the sizes of some costs.
    fn values_at(&self, costs: &Observations) -> Result<Observations> {
        let value =
            |group: &Group| Ok(Group { mean_log: (self.at)(&group.sizes)?.ln(), ..group.clone() });
        Ok(Observations {
            groups: costs.groups.iter().map(value).collect::<Result<_>>()?,
            ..*costs
        })
    }

    /// An overhead would break an upper bound that falls, and would by itself meet a lower bound
    /// that does not rise.
    fn allows_overhead(&self, bound: &Trend) -> bool {
        let mut slopes = (0..self.sizes.len()).map(|size| bound.slope(size));
        match self.side {
            Side::AtMost => slopes.all(|slope| slope > -0.01),
            Side::AtLeast | Side::Both => slopes.any(|slope| slope > 0.01),
        }
    }

    /// The best fit, with the power of one size held if that is asked for.
    fn fit(
        &self,
        regression: &Regression,
        [cost, bound]: &[Trend; 2],
        has_overhead: bool,
        held: Option<(usize, f64)>,
    ) -> Sum {
        let count = self.sizes.len();
        // An overhead hides some of the growth, so the true powers may be above the plain slopes.
        let start = |boost: f64| {
            let power = |size| match held {
                Some((at, power)) if at == size => Power::Fixed(power),
                _ => Power::Free(
                    (cost.slope(size) - bound.slope(size) + boost).clamp(POWERS.0, POWERS.1),
                ),
            };
            let growing = Term::new((0..count).map(power).chain([Power::Fixed(1.0)]));
            [growing]
                .into_iter()
                .chain(has_overhead.then(|| Term::constant(count + 1)))
                .collect_vec()
        };
        let has_choice = has_overhead && (held.is_none() || count > 1);
        let boosts: &[f64] = if has_choice { &[0.0, 0.5, 2.0, -1.0] } else { &[0.0] };
        regression.best(boosts.iter().copied().map(start))
    }

    fn ruling(&self, costs: &Observations, excess: &Excess) -> Ruling {
        let &Excess { size, estimate, interval, lacks_fit } = excess;
        let x = self.sizes[size];
        let f = self.text;
        let upper = Verdict::below(interval, MARGIN);
        let lower = Verdict::above(interval, -MARGIN);
        let (verdict, threshold, order, direction) = match self.side {
            Side::AtMost => (upper, MARGIN, "O", "faster"),
            Side::AtLeast => (lower, -MARGIN, "Ω", "slower"),
            Side::Both => (upper.max(lower), MARGIN.copysign(estimate), "Θ", "faster or slower"),
        };
        let finding = format!(
            "For {}, it grows as {f} times {x}^c with c = {}",
            span(x, costs.range(size)),
            with_interval(estimate, Some(interval))
        );
        let reason = match verdict {
            Verdict::Consistent => {
                format!(
                    "{finding}, which rules out growth that is {direction} by {x}^{MARGIN} or more."
                )
            }
            Verdict::Refuted => format!("{finding}, which rules out {order}({f})."),
            Verdict::Inconclusive => {
                let remedy =
                    Undecided { estimate, interval, threshold }.remedy(costs, (size, x), lacks_fit);
                format!("{finding}, which may be on either side of {threshold}. {remedy}")
            }
        };
        Ruling { verdict, reason }
    }
}

impl Observations {
    fn evenly_weighted(mut self) -> Self {
        self.groups.iter_mut().for_each(|group| group.trials = 1.0);
        self
    }
}
