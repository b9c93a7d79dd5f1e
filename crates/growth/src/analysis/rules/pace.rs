//! Keeping pace with a yardstick.
//!
//! Time cannot confirm a logarithm, because every structure slows as it leaves the caches. What it
//! can show is that one structure slows no more than another that is known to be logarithmic.

use itertools::Itertools;
use statrs::statistics::{Data, Median};

use super::ruling::{Ruling, Undecided, Verdict};
use crate::analysis::observations::{Group, LEAST_SIZES, Noise, Observations};
use crate::readable::{brief, ranged, span};

/// The most by which the ratio to the yardstick may grow across the sizes.
const FACTOR: f64 = 2.0;

/// The ratio to the yardstick at one size.
struct Point {
    size: f64,
    log_ratio: f64,
    variance: f64,
}

pub(super) fn keeps_pace(
    costs: &Observations,
    yardstick: &Observations,
    name: &str,
    x: &str,
) -> Ruling {
    let point = |own: &Group| {
        let other = yardstick.group_at(own.sizes[0])?;
        let variance =
            costs.pure_variance() / own.trials + yardstick.pure_variance() / other.trials;
        Some(Point { size: own.sizes[0], log_ratio: own.mean_log - other.mean_log, variance })
    };
    let mut points = costs.groups.iter().filter_map(point).collect_vec();
    let count = points.len();
    if count < LEAST_SIZES {
        return Ruling::inconclusive(format!(
            "It shares only {count} sizes with {name}. Measure both at the same {LEAST_SIZES} sizes or more."
        ));
    }
    let mut freedom = costs.scatter_freedom.min(yardstick.scatter_freedom);
    if freedom == 0.0 {
        // Without repetitions, the roughness of the ratio from size to size stands for the noise.
        freedom = (count - 2) as f64;
        let bends =
            points.array_windows().map(|[a, b, c]| a.log_ratio - 2.0 * b.log_ratio + c.log_ratio);
        let variance = bends.map(|bend| bend * bend / 6.0).sum::<f64>() / freedom;
        points.iter_mut().for_each(|point| point.variance = variance);
    }

    let quarter = count.div_ceil(4);
    let [(before, early), (after, late)] =
        [&points[..quarter], &points[count - quarter..]].map(median);
    let estimate = after - before;
    let interval =
        Noise { variance: early + late, freedom, lacks_fit: false }.around(estimate, 1.0);
    let verdict = Verdict::below(interval, FACTOR.ln());
    let finding = format!(
        "For {}, it costs {} times as much as {name} at the smallest sizes and {} times at the \
         largest. That is a change by a factor of {}",
        span(x, (points[0].size, points[count - 1].size)),
        brief(before.exp()),
        brief(after.exp()),
        ranged(estimate.exp(), Some(interval.map(f64::exp)), brief)
    );
    let conclusion = match verdict {
        Verdict::Consistent => "which rules out falling behind by",
        Verdict::Refuted => "so it falls behind by more than",
        Verdict::Inconclusive => {
            let open = Undecided { estimate, interval, threshold: FACTOR.ln() };
            let remedy = open.remedy(costs, 0, x, false);
            return remedy.after(&format!("{finding}, which may be on either side of {FACTOR}"));
        }
    };
    Ruling::new(verdict, format!("{finding}, {conclusion} a factor of {FACTOR}."))
}

/// The median log-ratio, and its variance, which is at most π/2 times that of the mean.
fn median(points: &[Point]) -> (f64, f64) {
    let median = Data::new(points.iter().map(|point| point.log_ratio).collect_vec()).median();
    let total: f64 = points.iter().map(|point| point.variance).sum();
    (median, std::f64::consts::FRAC_PI_2 * total / (points.len() as f64).powi(2))
}
