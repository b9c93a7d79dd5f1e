//! Finds the trials that say nothing of a cost: one that met a storm of page faults, a slip of the
//! keyboard, or a time too short for the clock.

use itertools::Itertools;
use statrs::statistics::{Data, Median};

use super::curve::Curve;
use super::law::Ranking;
use super::observations::{LEAST_SIZES, Observations, Point};

/// An outlier is off by more than this many standard deviations,
const DEVIATIONS: f64 = 6.0;
/// and by more than this factor, since counted work may have no noise at all.
const LEAST_FACTOR: f64 = 1.5;
/// The median of |Z|, for a standard normal Z.
const MEDIAN_DEVIATION: f64 = 0.6745;
/// The fewest trials among which a majority can outvote one.
pub(super) const QUORUM: usize = 3;
/// Where a greater share of a setting's trials read 0, the others are biased upwards.
const MAX_SHARE_OF_ZEROS: f64 = 0.25;

/// The parameters of the richest law, and the trial that is left out.
const FREEDOM_SPENT: usize = 4;
/// The factor by which a lone trial must miss the curve through the others, if leaving it out
/// clearly improves the fit,
const LONE_FACTOR: f64 = 2.0;
/// and if it does not. The miss is then an extrapolation, and must be gross to prove anything.
const LONE_FACTOR_UNPROVED: f64 = 4.0;

fn settings<'a, 'b>(points: &'a [Point<'b>]) -> impl Iterator<Item = &'a [Point<'b>]> {
    points.chunk_by(|a, b| a.sizes == b.sizes)
}

/// The miss in a log-cost beyond which it is an outlier, given a sample of ordinary misses.
pub(super) fn limit(misses: Vec<f64>) -> f64 {
    (DEVIATIONS * Data::new(misses).median() / MEDIAN_DEVIATION).max(LEAST_FACTOR.ln())
}

/// The points less the costs of 0, and less every setting at which those are common.
pub(super) fn without_zeros<'a>(points: &[Point<'a>]) -> Vec<Point<'a>> {
    let is_zero = |point: &&Point| point.log_cost == f64::NEG_INFINITY;
    let is_resolved = |trials: &&[Point]| {
        trials.iter().filter(is_zero).count() as f64 <= MAX_SHARE_OF_ZEROS * trials.len() as f64
    };
    settings(points)
        .filter(is_resolved)
        .flatten()
        .filter(|point| !is_zero(point))
        .copied()
        .collect()
}

/// The points less those that are far from most others of their own setting.
pub(super) fn without_outvoted<'a>(points: &[Point<'a>]) -> Vec<Point<'a>> {
    // Differences between repetitions measure the noise without any model of the curve.
    let miss = |[a, b]: &[Point; 2]| (a.log_cost - b.log_cost).abs() / std::f64::consts::SQRT_2;
    let misses = settings(points).flat_map(|trials| trials.array_windows().map(miss)).collect_vec();
    if misses.is_empty() {
        return points.to_vec();
    }
    let limit = limit(misses);
    let majority = |trials: &[Point<'a>]| {
        let median = Data::new(trials.iter().map(|point| point.log_cost).collect_vec()).median();
        let near = trials.iter().filter(|point| (point.log_cost - median).abs() <= limit);
        let near = near.copied().collect_vec();
        let is_majority = trials.len() >= QUORUM && 2 * near.len() > trials.len();
        if is_majority { near } else { trials.to_vec() }
    };
    settings(points).flat_map(majority).collect()
}

/// The place of a trial that has too few repetitions to be outvoted, and that the curve through
/// the other trials misses grossly. There must be only one size.
pub(super) fn lone_outlier(points: &[Point]) -> Option<usize> {
    let freedom = points.len().checked_sub(FREEDOM_SPENT).filter(|&freedom| freedom >= 2)?;
    let lonely = lonely_trials(points);
    let all = Observations::of_points(points);
    if lonely.is_empty() || all.groups.len() < LEAST_SIZES {
        return None;
    }
    let miss = |curve: &Curve, place: usize| {
        (points[place].log_cost - curve.log_at(points[place].sizes[0])).abs()
    };

    // An outlier near either end can bend the curve to itself, so it need not be the worst miss.
    let (_, whole) = Ranking::new(&all).simplest();
    let worst = lonely.iter().copied().max_by(|&a, &b| miss(&whole, a).total_cmp(&miss(&whole, b)));
    let is_suspect =
        |&place: &usize| Some(place) == worst || place < 2 || place + 2 >= points.len();
    let fit_without = |place: usize| {
        let rest = Observations::of_points(&[&points[..place], &points[place + 1..]].concat());
        let has_law = rest.groups.len() >= LEAST_SIZES;
        let (law, curve) = has_law.then(|| Ranking::new(&rest).simplest())?;
        let squares = rest.squares(curve.misfit);
        // A steep power fits either of two trials at the largest size, so simplicity must count.
        let bic = rest.trials() * squares.ln() + law.parameters() as f64 * rest.trials().ln();
        Some((bic, place, curve, squares))
    };
    let fits = lonely.into_iter().filter(is_suspect).filter_map(fit_without);
    let (_, place, curve, squares) = fits.min_by(|a, b| a.0.total_cmp(&b.0))?;

    let tolerance = DEVIATIONS * (squares / freedom as f64).sqrt();
    let is_proved = all.squares(whole.misfit) - squares > tolerance.powi(2);
    let factor = if is_proved { LONE_FACTOR } else { LONE_FACTOR_UNPROVED };
    (miss(&curve, place) > tolerance.max(factor.ln())).then_some(place)
}

/// The places of the trials whose size has no quorum. The only trial at the largest size is not
/// among them, because the cost may start to climb there.
fn lonely_trials(points: &[Point]) -> Vec<usize> {
    let counts = settings(points).flat_map(|trials| vec![trials.len(); trials.len()]).enumerate();
    let is_lonely = |&(place, count): &(usize, usize)| {
        let is_sole_largest = count == 1 && place + 1 == points.len();
        count < QUORUM && !is_sole_largest
    };
    counts.filter(is_lonely).map(|(place, _)| place).collect()
}
