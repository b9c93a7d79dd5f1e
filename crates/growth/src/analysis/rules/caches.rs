//! O(f) for times, which caches bend.
//!
//! The time of one operation rises in steps as the data outgrow each cache, so a true bound can be
//! missed by a large factor. But the steps are few, and together they are bounded. So this rule reads
//! the time over f, and a rise in that refutes the bound only if it is sustained or is very large.

use shiftbench_base::Result;

use super::bound::Bound;
use super::ruling::{Ruling, Undecided, Verdict};
use crate::analysis::observations::{LEAST_SIZES, Observations};
use crate::analysis::trend::Trend;
use crate::readable::{brief, size_text, span, two_decimals, with_interval};

/// The slope is read from the sizes within this factor of the largest. One cache's step is spread
/// over a factor of 4 to 16.
const WINDOW: f64 = 64.0;
/// The slope below which the bound is confirmed. That of n^1.5 over n ln n is about 0.4.
const MARGIN: f64 = 0.33;
/// The slope that caches do not sustain. That of n² over n ln n is from 0.7 to 0.9.
const STEEP: f64 = 0.6;
/// Over a narrower factor of sizes, a single step could be steep throughout.
const LEAST_SPAN: f64 = 8.0;
/// A load from memory that also misses the TLB takes up to about this many loads from the first cache.
const MAX_SLOWDOWN: f64 = 200.0;

impl Bound<'_> {
    /// Judges an upper bound on times in one size.
    pub fn judge_times(&self, times: &Observations) -> Result<Ruling> {
        let (x, f) = (&self.sizes[0], self.text);
        let mut ratios = times.clone();
        for (ratio, bound) in ratios.groups.iter_mut().zip(self.values_at(times)?.groups) {
            ratio.mean_log -= bound.mean_log;
        }
        if let Some((sizes, rise)) = rise_beyond_caches(&ratios) {
            let reason = format!(
                "For {}, the time over {f} rises by a factor of {}. Caches cannot explain that, so it \
                 rules out O({f}).",
                span(x, sizes),
                brief(rise)
            );
            return Ok(Ruling::new(Verdict::Refuted, reason));
        }

        let last = ratios.range(0).1;
        let window = ratios.keeping(|place, group| {
            WINDOW * group.sizes[0] >= last || place + LEAST_SIZES >= ratios.groups.len()
        });
        let trend = Trend::new(&window);
        let (estimate, interval) = (trend.slope(0), trend.slope_interval(0));
        let thirds = slopes_of_thirds(&window);
        let finding = format!(
            "For {}, the time grows as {f} times {x}^c with c = {}",
            span(x, window.range(0)),
            with_interval(estimate, Some(interval))
        );
        let is_sustained = thirds.iter().all(|&slope| slope > STEEP);
        let is_wide = last >= LEAST_SPAN * window.range(0).0;
        let larger = size_text(times.larger_size(0));
        let caches = format!(
            "Caches could explain that. Measure {x} up to {larger}, or count operations in place of \
             the time."
        );
        if is_sustained && is_wide && interval[0] > STEEP {
            let reason = format!("{finding}. Caches cannot sustain that, so it rules out O({f}).");
            return Ok(Ruling::new(Verdict::Refuted, reason));
        }
        if interval[1] < MARGIN {
            let reason = format!(
                "{finding}, which rules out growth that is faster by {x}^{MARGIN} or more."
            );
            let doubt = format!(
                "{finding}, but c = {} at the largest sizes. {caches}",
                two_decimals(thirds[2])
            );
            return Ok(Ruling::new(Verdict::Consistent, reason)
                .unless((thirds[2] > MARGIN).then_some(doubt)));
        }

        let threshold = if estimate > STEEP && is_wide { STEEP } else { MARGIN };
        let lacks_fit = window.noise(trend.misfit(), 2).lacks_fit;
        let could_settle = threshold == STEEP || estimate < MARGIN;
        let open = Undecided { estimate, interval, threshold };
        let repetitions_needed = open.repetitions_for(&window, lacks_fit || !could_settle);
        let remedy = repetitions_needed.map_or(caches, |count| {
            format!("About {count} repetitions at each size should settle it.")
        });
        Ok(Ruling { repetitions_needed, ..Ruling::inconclusive(format!("{finding}. {remedy}")) })
    }
}

/// The sizes and the factor of the greatest rise up to the largest size, if that is clearly more
/// than caches can cause.
fn rise_beyond_caches(ratios: &Observations) -> Option<((f64, f64), f64)> {
    let last = ratios.groups.last()?;
    let least = ratios.groups.iter().min_by(|a, b| a.mean_log.total_cmp(&b.mean_log))?;
    let margin = ratios.noise(0.0, 0).margin(last.trials.recip() + least.trials.recip());
    let rise = last.mean_log - least.mean_log;
    (rise - margin > MAX_SLOWDOWN.ln()).then(|| ((least.sizes[0], last.sizes[0]), rise.exp()))
}

/// The slope on log axes across each third of the sizes, of which there are at least four.
fn slopes_of_thirds(costs: &Observations) -> [f64; 3] {
    let end = |third: usize| &costs.groups[third * (costs.groups.len() - 1) / 3];
    std::array::from_fn(|third| {
        let (from, to) = (end(third), end(third + 1));
        (to.mean_log - from.mean_log) / (to.sizes[0] / from.sizes[0]).ln()
    })
}
