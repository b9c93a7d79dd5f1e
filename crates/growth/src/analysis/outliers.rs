//! Finds the trials that say nothing of a cost: one that met a storm of page faults, a slip of the
//! keyboard, or a time too short for the clock.

use std::f64::consts::SQRT_2;

use itertools::Itertools;
use statrs::statistics::{Data, Median};

use super::curve::Curve;
use super::law::Ranking;
use super::observations::{LEAST_SIZES, Observations, Point, settings};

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

/// The richest law's three parameters, and the trial that is left out.
const FREEDOM_SPENT: usize = 4;
/// With fewer degrees of freedom than this left over, the other trials say nothing of the noise.
const LEAST_FREEDOM: usize = 2;
/// An outlier among this many trials at either end can bend the curve to itself.
const TRIALS_AT_AN_END: usize = 2;
/// The factor by which a lone trial must miss the curve through the others, if leaving it out
/// clearly improves the fit,
const LONE_FACTOR: f64 = 2.0;
/// and if it does not. The miss is then an extrapolation, and must be gross to prove anything.
const LONE_FACTOR_UNPROVED: f64 = 4.0;

/// The miss in a log-cost beyond which it is an outlier, given a sample of ordinary misses.
pub(super) fn limit(misses: Vec<f64>) -> f64 {
    (DEVIATIONS * Data::new(misses).median() / MEDIAN_DEVIATION).max(LEAST_FACTOR.ln())
}

/// The points less the costs of 0, and less every setting at which those are common.
pub(super) fn without_zeros<'a>(points: &[Point<'a>]) -> Vec<Point<'a>> {
    let is_zero = |point: &Point| point.log_cost == f64::NEG_INFINITY;
    let is_resolved = |trials: &&[Point]| {
        let zeros = trials.iter().copied().filter(is_zero).count();
        zeros as f64 <= MAX_SHARE_OF_ZEROS * trials.len() as f64
    };
    let resolved = settings(points).filter(is_resolved).flatten().copied();
    resolved.filter(|point| !is_zero(point)).collect()
}

/// The points less those that are far from most others of their own setting.
pub(super) fn without_outvoted<'a>(points: &[Point<'a>]) -> Vec<Point<'a>> {
    // Differences between repetitions measure the noise without any model of the curve.
    let neighbours = settings(points).flat_map(|trials| trials.array_windows());
    let misses = neighbours.map(|[a, b]| (a.log_cost - b.log_cost).abs() / SQRT_2).collect_vec();
    if misses.is_empty() {
        return points.to_vec();
    }
    let limit = limit(misses);
    settings(points).flat_map(|trials| majority(trials, limit)).collect()
}

/// The trials of one setting that are near their median, if they outvote the rest, or else all.
fn majority<'a>(trials: &[Point<'a>], limit: f64) -> Vec<Point<'a>> {
    let median = Data::new(trials.iter().map(|point| point.log_cost).collect_vec()).median();
    let is_near = |point: &Point| (point.log_cost - median).abs() <= limit;
    let near = trials.iter().copied().filter(is_near).collect_vec();
    let is_majority = trials.len() >= QUORUM && 2 * near.len() > trials.len();
    if is_majority { near } else { trials.to_vec() }
}

/// The place of a trial that has too few repetitions to be outvoted, and that the curve through
/// the other trials misses grossly. There must be only one size.
pub(super) fn lone_outlier(points: &[Point]) -> Option<usize> {
    let freedom = points.len().saturating_sub(FREEDOM_SPENT);
    let lonely = lonely_trials(points);
    let all = Observations::of_points(points);
    if freedom < LEAST_FREEDOM || lonely.is_empty() || all.groups.len() < LEAST_SIZES {
        return None;
    }
    let whole = Ranking::new(&all).simplest();
    let refit = |place: usize| {
        let rest = Observations::of_points(&[&points[..place], &points[place + 1..]].concat());
        let curve = (rest.groups.len() >= LEAST_SIZES).then(|| Ranking::new(&rest).simplest())?;
        Some((place, curve, rest.squares(curve.misfit)))
    };
    // A steep power fits either of two trials at the largest size, so simplicity must count.
    let others = (points.len() - 1) as f64;
    let bic = |(_, curve, squares): &(_, Curve, f64)| curve.law().bic(*squares, others);
    let refits = suspects(points, &lonely, &whole).filter_map(refit);
    let (place, curve, squares) = refits.min_by(|a, b| bic(a).total_cmp(&bic(b)))?;

    let tolerance = DEVIATIONS * (squares / freedom as f64).sqrt();
    let clearly_improves = all.squares(whole.misfit) - squares > tolerance.powi(2);
    let least_factor = if clearly_improves { LONE_FACTOR } else { LONE_FACTOR_UNPROVED };
    (miss(&curve, &points[place]) > tolerance.max(least_factor.ln())).then_some(place)
}

fn miss(curve: &Curve, point: &Point) -> f64 {
    (point.log_cost - curve.log_at(point.sizes[0])).abs()
}

/// Among some places, that which the curve through all the trials misses most, and any at an end.
fn suspects(points: &[Point], places: &[usize], whole: &Curve) -> impl Iterator<Item = usize> {
    let misses = places.iter().map(|&place| (place, miss(whole, &points[place])));
    let worst = misses.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(place, _)| place);
    let middle = TRIALS_AT_AN_END..points.len() - TRIALS_AT_AN_END;
    places.iter().copied().filter(move |place| Some(*place) == worst || !middle.contains(place))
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
