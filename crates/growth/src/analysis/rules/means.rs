//! The rules that are judged size by size, on a mean over the repetitions.

use itertools::Itertools;
use statrs::statistics::Statistics;

use super::ruling::{Need, Ruling, Undecided, Verdict};
use crate::analysis::{Estimate, Series};
use crate::readable::{brief, place, ranged};

fn too_few(place: &str) -> Ruling {
    Ruling::inconclusive(format!(
        "At {place} there is no interval: it takes at least 2 repetitions."
    ))
}

fn remedy(open: &Undecided, present: usize) -> Ruling {
    let count = open.repetitions_needed(present as f64);
    let sentence = match count {
        Some(count) => format!("About {count} repetitions should settle it."),
        None => format!("It is too close to settle with fewer than {} repetitions.", 50 * present),
    };
    Ruling::asking(count.map_or(Need::LargerSizes, Need::Repetitions), sentence)
}

/// Whether, at every size, one side's mean lead exceeds the share `gain` of the other's value.
///
/// `leads` says how much better the first of the `sides` did on each input, and `baselines` has the
/// magnitude of the second's value on the same inputs.
pub fn beats(leads: &Series, baselines: &Series, gain: f64, sides: &[String; 2]) -> Ruling {
    let sizes = leads.by_size().zip(baselines.by_size());
    Ruling::of_all(sizes.map(|((size, own), (_, baselines))| {
        beats_at(&own, &baselines, gain, sides, &place(&leads.sizes, &[size]))
    }))
}

fn beats_at(
    leads: &[f64],
    baselines: &[f64],
    gain: f64,
    sides: &[String; 2],
    place: &str,
) -> Ruling {
    let surplus = leads.iter().zip(baselines).map(|(lead, baseline)| lead - gain * baseline);
    let Some(Estimate { mean, interval: Some(interval) }) = Estimate::of(&surplus.collect_vec())
    else {
        return too_few(place);
    };
    let show = |surplus: f64| match gain {
        0.0 => brief(surplus),
        _ => {
            format!("{:.1}%", 100.0 * (gain + surplus / baselines.mean())).replace("-0.0%", "0.0%")
        }
    };
    let [better, worse] = sides;
    let lead = ranged(mean, Some(interval), show);
    let finding = format!("At {place}, {better} leads {worse} on the same inputs by {lead}");
    let target = show(0.0);
    let [less, more] = ["less", "more"].map(|way| format!("a lead of {target} or {way}"));
    let remedy = remedy(&Undecided { estimate: mean, interval, threshold: 0.0 }, leads.len());
    Ruling::ruling_out(Verdict::above(interval, 0.0), &finding, [&less, &more], target, remedy)
}

/// Whether the mean lies between two numbers at every size.
pub fn within(series: &Series, range: [f64; 2]) -> Ruling {
    let judge =
        |(size, values): (_, Vec<_>)| within_at(&values, range, &place(&series.sizes, &[size]));
    Ruling::of_all(series.by_size().map(judge))
}

fn within_at(values: &[f64], [least, most]: [f64; 2], place: &str) -> Ruling {
    let Some(Estimate { mean, interval: Some(interval) }) = Estimate::of(values) else {
        return too_few(place);
    };
    let verdict = Verdict::below(interval, most).max(Verdict::above(interval, least));
    let finding = format!("At {place} the mean is {}", ranged(mean, Some(interval), brief));
    let range = format!("the range from {least} to {most}");
    match verdict {
        Verdict::Consistent => Ruling::new(verdict, format!("{finding}, inside {range}.")),
        Verdict::Refuted => Ruling::new(verdict, format!("{finding}, outside {range}.")),
        Verdict::Inconclusive => {
            let threshold = if mean > least.midpoint(most) { most } else { least };
            let remedy = remedy(&Undecided { estimate: mean, interval, threshold }, values.len());
            remedy.after(&format!("{finding}, partly outside {range}"))
        }
    }
}
