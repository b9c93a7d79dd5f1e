//! The rules that are judged on c in a + b·(nᶜ − 1)/c.

use itertools::Itertools;

use super::ruling::{Ruling, Undecided, Verdict, broken_trend, measure_up_to};
use crate::analysis::Fit;
use crate::analysis::fit::LEAST_RISE;
use crate::readable::{span, two_decimals, with_interval};

/// The exponent of ln² n is near 0.1 at the sizes that can be measured.
const LOGARITHMIC: f64 = 0.06;
const SUBLINEAR: f64 = 0.85;
/// The most by which exponents that count as one may differ.
const SPREAD: f64 = 0.5;

pub(super) fn logarithmic(fit: &Fit, x: &str) -> Ruling {
    let mut excluded = format!("every power from {x}^{LOGARITHMIC} up");
    // The exponent that is fitted to ln² n is at least 1 / ln n.
    if fit.plausible_exponents[1] * fit.size_range.1.ln() < 1.0 {
        excluded = format!("ln² {x} and {excluded}");
    }
    below(fit, x, LOGARITHMIC, [&excluded, "a logarithm, whose exponent is 0"])
}

pub(super) fn sublinear(fit: &Fit, x: &str) -> Ruling {
    below(fit, x, SUBLINEAR, ["linear growth", &format!("growth slower than {x}^{SUBLINEAR}")])
}

/// `excluded` says what is ruled out if the exponent is below the threshold, and if it is above.
fn below(fit: &Fit, x: &str, threshold: f64, excluded: [&str; 2]) -> Ruling {
    let interval = fit.plausible_exponents;
    let verdict = Verdict::below(interval, threshold);
    let finding = format!(
        "For {}, {}the exponent is {}",
        span(x, fit.size_range),
        if fit.is_flat { "the cost is flat and " } else { "" },
        with_interval(fit.exponent, Some(interval))
    );
    let rise = fit.rise();
    if verdict == Verdict::Refuted && !fit.is_of_means && rise < LEAST_RISE {
        return Ruling::inconclusive(format!(
            "{finding}. But the cost rises only by a factor of {rise:.2}, which one step could \
             explain. {}",
            measure_up_to(x, fit.size_to_settle())
        ));
    }
    let excess = fit.break_at_end.filter(|&factor| factor > 1.0);
    let open = Undecided { estimate: fit.exponent, interval, threshold };
    let remedy = open.remedy(&fit.observations, 0, x, fit.lacks_fit);
    Ruling::ruling_out(verdict, &finding, excluded, threshold, remedy)
        .unless(excess.map(|factor| broken_trend(factor, x, &fit.observations)))
}

/// Whether the greatest of some series' exponents exceeds the least by less than a half.
pub(super) fn one_exponent(series: &[(&str, &Fit)], x: &str) -> Ruling {
    // A cost that levels off is bounded, however quickly it does so.
    let degree = |fit: &Fit| (fit.exponent.max(0.0), fit.plausible_exponents.map(|c| c.max(0.0)));
    let pairs = series.iter().tuple_combinations().flat_map(|(a, b)| [[a, b], [b, a]]);
    let gaps = pairs.map(|pair| (pair, difference(pair.map(|(_, fit)| degree(fit)))));
    // The pair that decides: the one most surely apart if any is, or else the one that may be furthest.
    let rank = |[low, high]: [f64; 2]| if low > SPREAD { (1, low) } else { (0, high) };
    let furthest = gaps
        .max_by(|a, b| rank(a.1.1).partial_cmp(&rank(b.1.1)).unwrap_or(std::cmp::Ordering::Equal));
    let Some(([lower, upper], (gap, interval))) = furthest else {
        return Ruling::inconclusive("There is only one series, and it takes two.".into());
    };
    let verdict = Verdict::below(interval, SPREAD);
    let [from, to] =
        [lower, upper].map(|(name, fit)| format!("{} ({name})", two_decimals(fit.exponent)));
    let finding = format!(
        "For {}, the two exponents that may be furthest apart are {from} and {to}. They differ by {}",
        span(x, upper.1.size_range),
        with_interval(gap, Some(interval))
    );
    let excluded = [&format!("a spread of {SPREAD} or more"), "one exponent for all the series"];
    let open = Undecided { estimate: gap, interval, threshold: SPREAD };
    let remedy = open.remedy(&upper.1.observations, 0, x, upper.1.lacks_fit);
    Ruling::ruling_out(verdict, &finding, excluded, SPREAD, remedy)
}

/// The rise in exponent between two independent fits, and its 95% interval.
pub fn rise(first: &Fit, last: &Fit) -> (f64, [f64; 2]) {
    difference([first, last].map(|fit| (fit.exponent, fit.plausible_exponents)))
}

/// The second of two independent estimates less the first, each with its interval.
fn difference(estimates: [(f64, [f64; 2]); 2]) -> (f64, [f64; 2]) {
    let [before, after] = estimates.map(|(estimate, interval)| interval.map(|end| end - estimate));
    let rise = estimates[1].0 - estimates[0].0;
    (rise, [rise - after[0].hypot(before[1]), rise + after[1].hypot(before[0])])
}
