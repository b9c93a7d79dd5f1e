//! Polynomial growth: the slope on log axes settles.
//!
//! A slope that still rises does not refute it, since a higher power may be taking over from a
//! lower one. It is refuted only if an exponential factor explains the rise and powers do not.

use std::f64::consts::LN_2;

use itertools::Itertools;

use super::ruling::{Ruling, Undecided, Verdict, measure_up_to};
use crate::analysis::curve::EXPONENTS;
use crate::analysis::law::DECISIVE;
use crate::analysis::observations::{Group, Observations};
use crate::analysis::sums::{Power, Regression, Sum, Term};
use crate::analysis::trend::Trend;
use crate::readable::{brief, size_text, span, with_interval};

/// The most by which a slope that has settled may rise with each doubling of the size.
const SETTLED: f64 = 0.25;
const LEAST_SIZES: usize = 5;
const LEAST_RANGE: f64 = 16.0;
/// Counted work has no noise to hide small misses in, so a curve this close counts as a fit.
const CLOSE: f64 = 0.02;
/// The features of a [`parabola`].
const SLOPE: usize = 0;
const RISE: usize = 1;

pub(super) fn polynomial(costs: &Observations, x: &str) -> Ruling {
    let count = costs.groups.len();
    let (first, last) = costs.range(0);
    if count < LEAST_SIZES || last < LEAST_RANGE * first {
        // A steep cost cannot be measured at much larger sizes.
        let remedy = match (LEAST_RANGE * first).max(2.0 * last) {
            wider if wider <= costs.larger_size(0) || last < LEAST_RANGE => {
                format!("up to {}", size_text(wider))
            }
            _ => format!(
                "at more sizes, down to {}",
                size_text((last / LEAST_RANGE).floor().min(first))
            ),
        };
        return Ruling::inconclusive(format!(
            "It takes at least {LEAST_SIZES} sizes over a factor of {LEAST_RANGE} to tell a power \
             from an exponential, and there are {count} for {}. Measure {x} {remedy}.",
            span(x, (first, last))
        ));
    }
    // Without repetitions, a fourth size is needed to say how noisy three are.
    let upper = costs.last(count.div_ceil(2).max(costs.least_values_for_a_law()));
    let bend = parabola(&upper);
    let estimate = bend.slope(RISE);
    let interval = bend.slope_interval(RISE);
    let finding = format!(
        "For {}, the slope on log axes is about {:.1}, and each doubling changes it by {}",
        span(x, upper.range(0)),
        bend.slope(SLOPE),
        with_interval(estimate, Some(interval))
    );
    let wider = measure_up_to(x, costs.larger_size(0));
    let end = parabola(&costs.last(3));
    match Verdict::below(interval, SETTLED) {
        Verdict::Consistent if end.slope_interval_with(RISE, bend.noise())[0] > SETTLED => {
            let doubt = format!("but by {:.2} over the last three sizes", end.slope(RISE));
            Ruling::inconclusive(format!("{finding}, {doubt}. {wider}"))
        }
        Verdict::Consistent => {
            let excluded = "an exponential factor that would show at these sizes";
            let conclusion = format!("It has settled, which rules out {excluded}.");
            Ruling::new(Verdict::Consistent, conclusion).after(&finding)
        }
        Verdict::Inconclusive => {
            let open = Undecided { estimate, interval, threshold: SETTLED };
            let remedy = open.remedy(costs, 0, x, bend.noise().lacks_fit);
            remedy.after(&format!("{finding}, which may be on either side of {SETTLED}"))
        }
        Verdict::Refuted if let Some(rate) = exponential_rate(costs) => {
            let powers = format!("No sum of two powers fits {}", span(x, (first, last)));
            let factor =
                format!("a factor that doubles whenever {x} grows by {}", brief(LN_2 / rate));
            let conclusion = format!("{powers}, and a power times {factor} does.");
            Ruling::new(Verdict::Refuted, conclusion).after(&finding)
        }
        Verdict::Refuted => {
            let doubt = "It is still rising, but that may be a higher power taking over";
            Ruling::inconclusive(format!("{finding}. {doubt}. {wider}"))
        }
    }
}

/// A parabola on log axes, given by its slope in the middle of the sizes, and by how much that rises
/// with each doubling.
fn parabola(costs: &Observations) -> Trend {
    let (first, last) = costs.range(0);
    let middle = first.ln().midpoint(last.ln());
    Trend::in_features(costs, &|sizes| {
        let log = sizes[0].ln() - middle;
        vec![log, log * log / (2.0 * LN_2)]
    })
}

/// r in a + b·nᶜ·exp(r·n), if that fits the costs and no sum of powers does.
fn exponential_rate(costs: &Observations) -> Option<f64> {
    let last = costs.range(0).1;
    let features = |group: &Group| vec![group.sizes[0].ln(), group.sizes[0] / last];
    let limits = vec![(0.0, EXPONENTS.1), (0.0, 500.0)];
    let regression = Regression::new(costs, costs.groups.iter().map(features).collect(), limits);
    let with_overhead = |terms: Vec<Term>| [terms, vec![regression.overhead()]].concat();

    let starts = [0.0, 2.0, 5.0].into_iter().cartesian_product([1.0, 5.0, 25.0]);
    let exponential = regression.best(starts.map(|(power, rate)| {
        with_overhead(vec![Term::new([Power::Free(power), Power::Free(rate)])])
    }));
    let [two, three] = [2, 3].map(|count| {
        let power = |start| Term::new([Power::Free(start), Power::Fixed(0.0)]);
        let starts = [1.0, 2.0, 4.0, 7.0, 11.0].into_iter().map(power).combinations(count);
        regression.best(starts.map(with_overhead))
    });

    let is_close = |sum: &Sum| sum.misfit < CLOSE * CLOSE * costs.trials();
    let chance = |sum: &Sum| costs.chance_of(sum.misfit, sum.parameters());
    let variance = regression.noise(&exponential).variance;
    // A sum with as many parameters as there are sizes cannot be tested for lack of fit.
    let is_testable = costs.scatter_freedom > 0.0 && costs.groups.len() > two.parameters();
    let fits = is_close(&exponential) || chance(&exponential) > 0.001;
    let two_powers_fail = two.misfit - exponential.misfit > DECISIVE * variance
        && (chance(&two) < 0.01 || !is_testable);
    let three_powers_win = exponential.misfit - three.misfit
        > (three.parameters() - exponential.parameters()) as f64 * costs.trials().ln() * variance;
    let rate = exponential.terms[0].powers[1].value() / last;
    (fits && two_powers_fail && !three_powers_win && rate > 0.0).then_some(rate)
}
