//! Recognises a logarithm that climbs in steps, as the depth of a tree does.
//!
//! Such a cost is flat between its steps, and each step looks like a change of law. What tells it
//! from one is that the steps are equally high, and recur at equal factors of the size.

use itertools::{Itertools, iproduct};

use super::{DECISIVE, LEAST_CHANCE};
use crate::analysis::line::{Line, Point, relative_sum};
use crate::analysis::observations::{Group, Observations};

/// The first cost, the height of a step, and the three numbers of [`Stairs`].
const PARAMETERS: usize = 5;
/// Those of a power, and of a single step.
const RIVAL_PARAMETERS: usize = 3;
/// Two sizes must be left over to test a staircase.
const LEAST_SIZES: usize = PARAMETERS + 2;
/// With fewer sizes on a tread, nothing shows that it is flat.
const SIZES_PER_TREAD: f64 = 2.0;
/// With more steps than this, the plain logarithm is close enough that no change of law is found.
const MAX_STEPS: u32 = 6;
/// The steps are placed to within one part in this many of a tread.
const PLACES_PER_TREAD: u32 = 24;
/// A tree gains a level at once, but an average over trees or operations gains it gradually.
const RAMPS: [f64; 4] = [0.01, 0.2, 0.4, 0.6];
/// Counted work has almost no noise, so a staircase may also miss by this share of a step, in the
/// root mean square. A smooth curve misses sharp steps by 1/√12, which is 0.29.
const TOLERATED_MISS: f64 = 0.1;

/// Where the steps lie along the logarithm of the size.
#[derive(Clone, Copy)]
struct Stairs {
    /// The number of treads from the least size to the greatest.
    treads: f64,
    /// How far along its tread the least size is.
    offset: f64,
    /// The share of each tread over which the cost climbs to the next.
    ramp: f64,
}

struct StairsFit {
    /// The number of steps that are climbed across the sizes.
    steps: f64,
    /// The height of a step as a share of the cost, in the root mean square.
    relative_height: f64,
    misfit: f64,
}

/// Whether equal steps explain the costs in one size, and do so decisively better than both a single
/// step and the best power, which has this misfit.
pub(super) fn is_staircase(costs: &Observations, misfit_of_power: f64) -> bool {
    if costs.groups.len() < LEAST_SIZES {
        return false;
    }
    let (first, last) = costs.range(0);
    let place = |size: f64| (size / first).ln() / (last / first).ln();
    let places = costs.groups.iter().map(|group| place(group.sizes[0])).collect_vec();
    let fits = Stairs::all_seen_by(&places).filter_map(|stairs| stairs.fit(costs, &places));
    let (several, single): (Vec<_>, Vec<_>) = fits.partition(|fit| fit.steps > 1.0 + 1e-9);
    let Some(best) = several.into_iter().min_by(|a, b| a.misfit.total_cmp(&b.misfit)) else {
        return false;
    };
    let misfit_of_rival = single.iter().map(|fit| fit.misfit).fold(misfit_of_power, f64::min);

    let sizes = places.len() as f64;
    let bic = |misfit: f64, parameters: usize| {
        sizes * misfit.max(sizes * costs.pure_variance()).ln() + parameters as f64 * sizes.ln()
    };
    let is_close = (best.misfit / costs.trials()).sqrt() < TOLERATED_MISS * best.relative_height;
    let is_noise =
        costs.scatter_freedom > 0.0 && costs.chance_of(best.misfit, PARAMETERS) > LEAST_CHANCE;
    (is_close || is_noise)
        && bic(best.misfit, PARAMETERS) + DECISIVE < bic(misfit_of_rival, RIVAL_PARAMETERS)
}

impl Stairs {
    /// A grid of the stairs whose treads can be seen at these places, which run from 0 to 1.
    fn all_seen_by(places: &[f64]) -> impl Iterator<Item = Self> {
        let widest_gap = places.array_windows().map(|[a, b]| b - a).fold(0.0, f64::max);
        let share = |count: u32| f64::from(count) / f64::from(PLACES_PER_TREAD);
        let treads = (1..=MAX_STEPS * PLACES_PER_TREAD).map(share);
        let treads = treads.filter(move |treads| treads * widest_gap * SIZES_PER_TREAD <= 1.0);
        let grid = iproduct!(treads, (0..PLACES_PER_TREAD).map(share), RAMPS);
        grid.map(|(treads, offset, ramp)| Self { treads, offset, ramp })
    }

    fn level_at(self, place: f64) -> f64 {
        let along = self.offset + self.treads * place;
        along.floor() + ((along.fract() - 1.0) / self.ramp + 1.0).max(0.0)
    }

    /// The line in the level that has the least relative misses, if it rises. While the misses are
    /// small, they equal those of the logarithms.
    fn fit(self, costs: &Observations, places: &[f64]) -> Option<StairsFit> {
        let point = |(group, &place): (&Group, &f64)| Point {
            x: self.level_at(place),
            y: group.mean_log.exp(),
            trials: group.trials,
        };
        let points = costs.groups.iter().zip(places).map(point).collect_vec();
        let line = Line::fit(&points);
        let steps = self.level_at(1.0) - self.level_at(0.0);
        (steps > 0.0 && line.slope > 0.0).then(|| StairsFit {
            steps,
            relative_height: line.slope * (relative_sum(&points, |_| 1.0) / costs.trials()).sqrt(),
            misfit: relative_sum(&points, |point| line.miss(point).powi(2)),
        })
    }
}
