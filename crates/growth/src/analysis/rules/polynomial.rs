//! Polynomial growth: the slope on log axes settles.
//!
//! A slope that still rises does not refute it, since a higher power may be taking over from a
//! lower one. It is refuted only if an exponential factor explains the rise and powers do not.

use std::f64::consts::LN_2;

use itertools::Itertools;

use super::ruling::{Ruling, Undecided, Verdict, measure_up_to};
use crate::analysis::curve::EXPONENTS;
use crate::analysis::law::DECISIVE;
use crate::analysis::observations::{Noise, Observations};
use crate::analysis::sums::{Power, Regression, Sum, Term};
use crate::readable::{brief, size_text, span, with_interval};

/// The most by which a slope that has settled may rise with each doubling of the size.
const SETTLED: f64 = 0.25;
const LEAST_SIZES: usize = 5;
const LEAST_RANGE: f64 = 16.0;
/// Counted work has no noise to hide small misses in, so a curve this close counts as a fit.
const CLOSE: f64 = 0.02;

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
    let upper_count = count.div_ceil(2).max(if costs.scatter_freedom > 0.0 { 3 } else { 4 });
    let upper = costs.last(upper_count);
    let bend = Bend::new(&upper, None);
    let finding = format!(
        "For {}, the slope on log axes is about {:.1}, and each doubling changes it by {}",
        span(x, upper.range(0)),
        bend.slope,
        with_interval(bend.rise, Some(bend.interval))
    );
    let wider = measure_up_to(x, costs.larger_size(0));
    match Verdict::below(bend.interval, SETTLED) {
        Verdict::Consistent => {
            let end = Bend::new(&costs.last(3), Some(bend.noise));
            let doubt = (end.interval[0] > SETTLED).then(|| {
                format!("{finding}, but by {:.2} over the last three sizes. {wider}", end.rise)
            });
            let reason = format!(
                "{finding}. It has settled, which rules out an exponential factor that would show \
                 at these sizes."
            );
            Ruling::new(Verdict::Consistent, reason).unless(doubt)
        }
        Verdict::Inconclusive => {
            let open =
                Undecided { estimate: bend.rise, interval: bend.interval, threshold: SETTLED };
            let remedy = open.remedy(costs, (0, x), bend.noise.lacks_fit);
            Ruling::inconclusive(format!(
                "{finding}, which may be on either side of {SETTLED}. {remedy}"
            ))
        }
        Verdict::Refuted => match exponential_rate(costs) {
            Some(rate) => Ruling::new(
                Verdict::Refuted,
                format!(
                    "{finding}. No sum of two powers fits {}, and a power times a factor that \
                     doubles whenever {x} grows by {} does.",
                    span(x, (first, last)),
                    brief(LN_2 / rate)
                ),
            ),
            None => Ruling::inconclusive(format!(
                "{finding}. It is still rising, but that may be a higher power taking over. {wider}"
            )),
        },
    }
}

/// A parabola on log axes.
struct Bend {
    /// The slope in the middle of the sizes.
    slope: f64,
    /// How much the slope rises with each doubling, and the interval of that.
    rise: f64,
    interval: [f64; 2],
    noise: Noise,
}

impl Bend {
    fn new(costs: &Observations, noise: Option<Noise>) -> Self {
        let (first, last) = costs.range(0);
        let middle = first.ln().midpoint(last.ln());
        let features = |sizes: &[f64]| {
            let log = sizes[0].ln() - middle;
            vec![log, log * log / (2.0 * LN_2)]
        };
        let regression =
            Regression::of_sizes(costs.clone(), features, vec![(f64::MIN, f64::MAX); 2]);
        let parabola = regression.fit(vec![Term::new([Power::Free(0.0); 2])]);
        let noise = noise.unwrap_or_else(|| regression.noise(&parabola));
        let [slope, rise] = [0, 1].map(|feature| parabola.terms[0].powers[feature].value());
        Self { slope, rise, interval: regression.interval(&parabola, 0, 1, noise), noise }
    }
}

/// r in a + b·nᶜ·exp(r·n), if that fits the costs and no sum of powers does.
fn exponential_rate(costs: &Observations) -> Option<f64> {
    let last = costs.range(0).1;
    let features = |sizes: &[f64]| vec![sizes[0].ln(), sizes[0] / last];
    let limits = vec![(0.0, EXPONENTS.1), (0.0, 500.0)];
    let regression = Regression::of_sizes(costs.clone(), features, limits);
    let with_overhead = |terms: Vec<Term>| [terms, vec![Term::constant(2)]].concat();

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
