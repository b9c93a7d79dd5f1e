//! O(f) for times in seconds, which caches bend.
//!
//! The time of one operation rises as the data outgrow each cache. A chase of pointers can slow almost
//! in proportion to n over a factor of 64, so no slope alone tells it from a quadratic. But that takes
//! megabytes of data, and it ends at the latency of memory. So this rule reads the time over f, and a
//! rise in that refutes the bound only if it starts too soon for caches, or goes too far.

use super::bound::Bound;
use super::ruling::{Need, Ruling, Undecided, Verdict};
use crate::analysis::observations::{Group, LEAST_SIZES, Observations};
use crate::analysis::trend::Trend;
use crate::readable::{brief, size_text, span, two_decimals, with_interval};

/// A bound is confirmed on the sizes within this factor of the largest,
const WINDOW: f64 = 64.0;
/// if the slope there is below this. That of n^1.5 over n ln n is about 0.4.
const MARGIN: f64 = 0.33;
/// The slope within this factor of the largest size must be too, or a steeper term may be taking over.
const END_OF_WINDOW: f64 = 4.0;

/// A steep rise has this slope in all. That of n² over n ln n is from 0.7 to 0.9.
const STEEP: f64 = 0.6;
/// It has this slope over every doubling, whereas a time levels off between one cache and the next,
const STEEP_STEP: f64 = 0.5;
/// and it spans this factor of sizes, which is more than the step out of the first cache does.
const LEAST_SPAN: f64 = 8.0;
/// Up to this size, elements of some tens of bytes fit the second cache,
const MAX_CACHED_SIZE: f64 = 5000.0;
/// unless f exceeds this, as it does if n is the side of a large matrix.
const MAX_CACHED_BOUND: f64 = 50_000.0;
/// Five loads from memory, one after another, for each unit of f.
const MAX_SECONDS_OF_MISSES: f64 = 1e-6;
/// A chase of pointers in a virtual machine slowed 330 times from the first cache to memory.
const MAX_SLOWDOWN: f64 = 1000.0;
/// A quadratic takes a thousand times as long at this multiple of the size.
const MAX_ADVISED_FACTOR: f64 = 32.0;

impl Bound<'_> {
    /// Judges an upper bound on times in one size.
    pub fn judge_times(&self) -> Ruling {
        let mut ratios = self.costs.clone();
        for (ratio, bound) in ratios.groups.iter_mut().zip(&self.values.groups) {
            ratio.mean_log -= bound.mean_log;
        }
        if let Some(finding) = self.beyond_caches(&ratios) {
            let reason =
                format!("{finding}. Caches cannot explain that, so it rules out O({}).", self.text);
            return Ruling::new(Verdict::Refuted, reason);
        }

        let x = &self.sizes[0];
        let window = ratios.near_the_largest(WINDOW, LEAST_SIZES);
        let trend = Trend::new(&window);
        let (estimate, interval) = (trend.slope(0), trend.slope_interval(0));
        let at_end = Trend::new(&ratios.near_the_largest(END_OF_WINDOW, 2)).slope(0);
        let mut finding = self.finding(&window, &trend);
        if interval[1] < MARGIN {
            if at_end < MARGIN {
                finding +=
                    &format!(", which rules out growth that is faster by {x}^{MARGIN} or more.");
                return Ruling::new(Verdict::Consistent, finding);
            }
            finding += &format!(", but c = {} at the largest sizes", two_decimals(at_end));
        }

        let threshold = if estimate > STEEP { STEEP } else { MARGIN };
        let could_settle = estimate > STEEP && interval[0] < STEEP || estimate.max(at_end) < MARGIN;
        let lacks_fit = trend.noise().lacks_fit;
        let need =
            Undecided { estimate, interval, threshold }.need(&window, lacks_fit || !could_settle);
        let counting = "count operations in place of the time";
        let (need, remedy) = match need {
            Need::Repetitions(count) => {
                (need, format!("About {count} repetitions at each size should settle it."))
            }
            _ if at_end > STEEP_STEP
                && let Some(size) = size_to_expose(&ratios) =>
            {
                let (need, larger) = (Need::SizesUpTo(size), size_text(size));
                let test = format!("Measure {x} up to {larger} to expose such a term");
                (need, format!("That may be a steeper term or the caches. {test}, or {counting}."))
            }
            _ => (Need::Counts, format!("Caches could explain that. To settle it, {counting}.")),
        };
        Ruling::asking(need, remedy).after(&finding)
    }

    /// Describes a rise in the time over f that caches cannot cause, if there is one.
    fn beyond_caches(&self, ratios: &Observations) -> Option<String> {
        let last = ratios.groups.last()?;
        let rise = steep_rise(ratios);
        let start = rise.range(0).0;
        if last.sizes[0] >= LEAST_SPAN * start {
            let starts_in_cache = start <= MAX_CACHED_SIZE
                && self.values.group_at(start)?.mean_log <= MAX_CACHED_BOUND.ln();
            let ends_beyond_memory = last.mean_log > MAX_SECONDS_OF_MISSES.ln();
            let trend = Trend::new(&rise);
            if (starts_in_cache || ends_beyond_memory) && trend.slope_interval(0)[0] > STEEP {
                return Some(self.finding(&rise, &trend));
            }
        }
        let least = ratios.groups.iter().min_by(|a, b| a.mean_log.total_cmp(&b.mean_log))?;
        let margin = ratios.noise(0.0, 0).margin(last.trials.recip() + least.trials.recip());
        let slowdown = last.mean_log - least.mean_log;
        (slowdown - margin > MAX_SLOWDOWN.ln()).then(|| {
            let sizes = span(&self.sizes[0], (least.sizes[0], last.sizes[0]));
            let factor = brief(slowdown.exp());
            format!("For {sizes}, the time over {} rises by a factor of {factor}", self.text)
        })
    }

    fn finding(&self, ratios: &Observations, trend: &Trend) -> String {
        let x = &self.sizes[0];
        let sizes = span(x, ratios.range(0));
        let slope = with_interval(trend.slope(0), Some(trend.slope_interval(0)));
        format!("For {sizes}, the time grows as {} times {x}^c with c = {slope}", self.text)
    }
}

/// A size at which a term that is steeper than f by a factor of n would be beyond the caches, if that
/// is within reach. It has a factor of 2 to spare.
fn size_to_expose(ratios: &Observations) -> Option<f64> {
    let last = ratios.groups.last()?;
    let factor = (2.0 * MAX_SECONDS_OF_MISSES / last.mean_log.exp()).max(LEAST_SPAN).ceil();
    // A rise that starts in the caches needs only to go on.
    let factor = if last.sizes[0] <= MAX_CACHED_SIZE { LEAST_SPAN } else { factor };
    (factor <= MAX_ADVISED_FACTOR).then(|| factor * last.sizes[0])
}

/// The largest size, and those below it for as long as each doubling is steep.
fn steep_rise(ratios: &Observations) -> Observations {
    let size = |group: &Group| group.sizes[0];
    let mut start = &ratios.groups[ratios.groups.len() - 1];
    while let Some(below) = ratios.groups.iter().rfind(|group| 2.0 * size(group) <= size(start))
        && start.mean_log - below.mean_log > STEEP_STEP * (size(start) / size(below)).ln()
    {
        start = below;
    }
    ratios.keeping(&|group| size(group) >= size(start))
}
