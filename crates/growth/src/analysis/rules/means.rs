//! The rules that are judged size by size, on a mean over the repetitions.

use statrs::statistics::Statistics;

use super::ruling::{Ruling, Undecided, Verdict};
use crate::analysis::Estimate;
use crate::readable::{brief, ranged};

/// How much better one subject did than another on the same input.
#[derive(Clone, Copy)]
pub struct Lead {
    /// Positive if it did better.
    pub difference: f64,
    /// The magnitude of the other's value.
    pub baseline: f64,
}

fn too_few(place: &str) -> Ruling {
    Ruling::inconclusive(format!(
        "At {place} there is no interval: it takes at least 2 repetitions."
    ))
}

fn remedy(open: &Undecided, present: usize) -> String {
    match open.repetitions_needed(present as f64) {
        Some(count) => format!("About {count} repetitions should settle it."),
        None => format!("It is too close to settle with fewer than {} repetitions.", 50 * present),
    }
}

/// Whether the mean lead exceeds the share `gain` of the other's value. `place` is as "T = 60".
pub fn beats(leads: &[Lead], gain: f64, [better, worse]: [&str; 2], place: &str) -> Ruling {
    let surplus = Vec::from_iter(leads.iter().map(|lead| lead.difference - gain * lead.baseline));
    let Some(Estimate { mean, interval: Some(interval) }) = Estimate::of(&surplus) else {
        return too_few(place);
    };
    let verdict = Verdict::above(interval, 0.0);
    let (lead, target) = if gain == 0.0 {
        (ranged(mean, Some(interval), brief), "0".into())
    } else {
        let baseline = leads.iter().map(|lead| lead.baseline).mean();
        let percent = |surplus: f64| {
            format!("{:.1}%", 100.0 * (gain + surplus / baseline)).replace("-0.0%", "0.0%")
        };
        (ranged(mean, Some(interval), percent), percent(0.0))
    };
    let finding = format!("At {place}, {better} leads {worse} on the same inputs by {lead}");
    let reason = match verdict {
        Verdict::Consistent => format!("{finding}, which rules out a lead of {target} or less."),
        Verdict::Refuted => format!("{finding}, which rules out a lead of {target} or more."),
        Verdict::Inconclusive => {
            let remedy =
                remedy(&Undecided { estimate: mean, interval, threshold: 0.0 }, leads.len());
            format!("{finding}, which may be on either side of {target}. {remedy}")
        }
    };
    Ruling { verdict, reason }
}

/// Whether the mean lies between two numbers.
pub fn within(values: &[f64], [least, most]: [f64; 2], place: &str) -> Ruling {
    let Some(Estimate { mean, interval: Some(interval) }) = Estimate::of(values) else {
        return too_few(place);
    };
    let verdict = Verdict::below(interval, most).max(Verdict::above(interval, least));
    let finding = format!("At {place} the mean is {}", ranged(mean, Some(interval), brief));
    let range = format!("the range from {least} to {most}");
    let reason = match verdict {
        Verdict::Consistent => format!("{finding}, inside {range}."),
        Verdict::Refuted => format!("{finding}, outside {range}."),
        Verdict::Inconclusive => {
            let threshold = if mean > least.midpoint(most) { most } else { least };
            let remedy = remedy(&Undecided { estimate: mean, interval, threshold }, values.len());
            format!("{finding}, partly outside {range}. {remedy}")
        }
    };
    Ruling { verdict, reason }
}
