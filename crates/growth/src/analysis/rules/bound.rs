//! O(f) and Ω(f), judged on the excess: the power c in a + b·f(n)·nᶜ.
//!
//! The overhead a is fitted, and is never divided by f: 500 + n is Ω(n). With several sizes,
//! each has an excess of its own.

use itertools::Itertools;

use super::ruling::{Ruling, Undecided, Verdict, broken_trend};
use crate::analysis::Fit;
use crate::analysis::law::DECISIVE;
use crate::analysis::observations::{Group, Observations};
use crate::analysis::sums::{Power, Regression, Sum, Term, profile};
use crate::analysis::trend::{FLAT_RISE, Trend};
use crate::readable::{span, with_interval};

/// How far the excess may stray from 0 before the bound is refuted.
pub(super) const MARGIN: f64 = 0.15;
/// The limits of an excess. It may take away all the growth of a steep bound, or add as much again.
const EXCESSES: (f64, f64) = (-16.0, 12.0);
/// Growth that hides under a large overhead looks flat, so it takes a flatter cost to refute Ω.
const FLAT_RISE_AGAINST_LOWER_BOUND: f64 = 1.05;
/// A bound whose slope on log axes is this close to 0 neither rises nor falls.
const LEVEL_SLOPE: f64 = 0.01;
/// An overhead hides some of the growth, so the excess can be far from the difference of the plain
/// slopes. A fit that has one starts from each of these distances.
const START_OFFSETS: [f64; 4] = [0.0, 0.5, 2.0, -1.0];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Side {
    AtMost,
    AtLeast,
    Both,
}

/// The claim that some costs, at enough values of each size, are O(f), Ω(f) or Θ(f).
pub(super) struct Bound<'a> {
    pub side: Side,
    /// f, as it is written.
    pub text: &'a str,
    /// The names of the sizes.
    pub sizes: &'a [String],
    pub costs: &'a Observations,
    /// f in place of the cost of each of their groups.
    pub values: Observations,
}

impl Bound<'_> {
    /// A cost that leaves the fitted curve at the largest size, towards the bound, confirms nothing.
    pub fn judge(&self) -> Ruling {
        let (ruling, fitted_at_end) = self.judge_powers();
        let [x] = self.sizes else { return ruling };
        let is_adverse = |&factor: &f64| match self.side {
            Side::AtMost => factor > 1.0,
            Side::AtLeast => factor < 1.0,
            Side::Both => true,
        };
        let broken = self.costs.break_at_end(fitted_at_end).filter(is_adverse);
        ruling.unless(broken.map(|factor| broken_trend(factor, x, self.costs)))
    }

    /// The ruling on the excesses alone, and the fitted log-cost of the last group.
    pub fn judge_powers(&self) -> (Ruling, f64) {
        let mut model = ExcessModel::new(self);
        let mut best = model.fit(None);

        // If a constant explains the costs, the overhead alone fits them whatever the excess is.
        // Only costs that are surely flat can then be judged, and they are taken to have none.
        let is_constant = !model.beats_a_constant(&best);
        let flat_rise =
            if self.side == Side::AtMost { FLAT_RISE } else { FLAT_RISE_AGAINST_LOWER_BOUND };
        if is_constant && Trend::new(self.costs).is_flat(flat_rise) {
            model.has_overhead = false;
            best = model.fit(None);
        }

        let noise = model.regression.noise(&best);
        let judge_along = |size: usize| {
            let excess = best.terms[0].powers[size].value();
            let misfit = |value| model.fit(Some((size, value))).misfit;
            let interval = match is_constant && model.has_overhead {
                true => EXCESSES.into(),
                false => profile(&misfit, excess, EXCESSES, noise),
            };
            self.ruling(size, excess, interval, noise.lacks_fit)
        };
        let ruling = (1..self.sizes.len()).map(judge_along).fold(judge_along(0), Ruling::and);
        (ruling, model.regression.log_at_end(&best))
    }

    /// For means, which get a plain power with no overhead. `fit` gives the width of its interval.
    pub fn judge_means(&self, fit: &Fit) -> Ruling {
        let unweighted_slope = |mut values: Observations| {
            values.groups.iter_mut().for_each(|group| group.trials = 1.0);
            Trend::new(&values).slope(0)
        };
        let excess = unweighted_slope(self.costs.clone()) - unweighted_slope(self.values.clone());
        self.ruling(0, excess, fit.exponent_interval.map(|end| end - fit.exponent + excess), false)
    }

    /// On the excess in one size, given its estimate and its interval.
    fn ruling(&self, size: usize, estimate: f64, interval: [f64; 2], lacks_fit: bool) -> Ruling {
        let x = &self.sizes[size];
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
            span(x, self.costs.range(size)),
            with_interval(estimate, Some(interval))
        );
        let alternative = format!("growth that is {direction} by {x}^{MARGIN} or more");
        let claim = format!("{order}({f})");
        let open = Undecided { estimate, interval, threshold };
        let remedy = open.remedy(self.costs, size, x, lacks_fit);
        Ruling::ruling_out(verdict, &finding, [&alternative, &claim], threshold, remedy)
    }
}

/// a + b·f(n)·nᶜ, as a regression on the logarithm of each size and on that of f.
struct ExcessModel {
    regression: Regression,
    /// For each size, the costs' slope on log axes less the bound's.
    plain_excesses: Vec<f64>,
    has_overhead: bool,
}

impl ExcessModel {
    fn new(Bound { side, costs, values, .. }: &Bound) -> Self {
        let count = costs.size_count();
        let features =
            |f: &Group| f.sizes.iter().map(|size| size.ln()).chain([f.mean_log]).collect();
        let features = values.groups.iter().map(features).collect();
        let [cost, bound] = [costs, values].map(Trend::new);
        // An overhead would break an upper bound that falls, and would by itself meet a lower bound
        // that does not rise.
        let has_overhead = match side {
            Side::AtMost => (0..count).all(|size| bound.slope(size) > -LEVEL_SLOPE),
            Side::AtLeast | Side::Both => (0..count).any(|size| bound.slope(size) > LEVEL_SLOPE),
        };
        Self {
            regression: Regression::new(costs, features, vec![EXCESSES; count + 1]),
            plain_excesses: (0..count).map(|size| cost.slope(size) - bound.slope(size)).collect(),
            has_overhead,
        }
    }

    /// The best fit, with the excess of one size held at a value if that is asked for.
    fn fit(&self, held: Option<(usize, f64)>) -> Sum {
        let count = self.plain_excesses.len();
        let start = |offset: &f64| {
            let excess = |size: usize| match held {
                Some((held_size, value)) if held_size == size => Power::Fixed(value),
                _ => {
                    Power::Free((self.plain_excesses[size] + offset).clamp(EXCESSES.0, EXCESSES.1))
                }
            };
            let growing = Term::new((0..count).map(excess).chain([Power::Fixed(1.0)]));
            let overhead = self.has_overhead.then(|| self.regression.overhead());
            [growing].into_iter().chain(overhead).collect_vec()
        };
        let has_free_excess = held.is_none() || count > 1;
        let offsets =
            if self.has_overhead && has_free_excess { &START_OFFSETS[..] } else { &[0.0] };
        self.regression.best(offsets.iter().map(start))
    }

    /// Whether a fit leads the best constant decisively, in BIC.
    fn beats_a_constant(&self, fit: &Sum) -> bool {
        let costs = &self.regression.observations;
        let (_, misfit_of_constant) = costs.constant();
        let lead_needed = DECISIVE + (fit.parameters() - 1) as f64 * costs.trials().ln();
        misfit_of_constant - fit.misfit >= lead_needed * self.regression.noise(fit).variance
    }
}
