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
    let [better, worse] = sides;
    Ruling::of_all(leads.by_size().zip(baselines.by_size()).map(|((size, own), (_, baselines))| {
        let place = place(&leads.sizes, &[size]);
        let surplus = own.iter().zip(&baselines).map(|(lead, baseline)| lead - gain * baseline);
        let surplus = Estimate::of(&surplus.collect_vec());
        let Some(Estimate { mean, interval: Some(interval) }) = surplus else {
            return too_few(&place);
        };
        let percent = |surplus: f64| 100.0 * (gain + surplus / baselines.iter().mean());
        let show = |surplus: f64| match gain {
            0.0 => brief(surplus),
            _ => format!("{:.1}%", percent(surplus)).replace("-0.0%", "0.0%"),
        };
        let lead = ranged(mean, Some(interval), show);
        let finding = format!("At {place}, {better} leads {worse} on the same inputs by {lead}");
        let target = show(0.0);
        let [less, more] = ["less", "more"].map(|way| format!("a lead of {target} or {way}"));
        let remedy = remedy(&Undecided { estimate: mean, interval, threshold: 0.0 }, own.len());
        Ruling::ruling_out(Verdict::above(interval, 0.0), &finding, [&less, &more], target, remedy)
    }))
}

/// Whether the mean lies between two numbers at every size.
pub fn within(series: &Series, [least, most]: [f64; 2]) -> Ruling {
    let range = format!("the range from {least} to {most}");
    Ruling::of_all(series.by_size().map(|(size, values)| {
        let place = place(&series.sizes, &[size]);
        let Some(Estimate { mean, interval: Some(interval) }) = Estimate::of(&values) else {
            return too_few(&place);
        };
        let verdict = Verdict::below(interval, most).max(Verdict::above(interval, least));
        let finding = format!("At {place} the mean is {}", ranged(mean, Some(interval), brief));
        match verdict {
            Verdict::Consistent => Ruling::new(verdict, format!("{finding}, inside {range}.")),
            Verdict::Refuted => Ruling::new(verdict, format!("{finding}, outside {range}.")),
            Verdict::Inconclusive => {
                let threshold = if mean > least.midpoint(most) { most } else { least };
                let open = Undecided { estimate: mean, interval, threshold };
                remedy(&open, values.len()).after(&format!("{finding}, partly outside {range}"))
            }
        }
    }))
}
