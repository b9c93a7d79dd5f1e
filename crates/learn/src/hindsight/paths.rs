//! The recurrence that every shifted optimum solves, and its solution over a list of points.
//!
//! With Vⱼ(x) the most that j stretches can earn if the last plays x, a round makes
//! Vⱼ ← max(Vⱼ, max Vⱼ₋₁) + uₜ. Only the maxima need keeping: the path can be traced from them.

use shiftbench_base::parallel;

use super::{Optimum, Stretch};
use crate::payoff::Stream;

/// For each n from 0 to T, the most that the first n rounds can earn, and the last point played.
pub(super) type Level<P> = Vec<(f64, P)>;

/// The levels for 0 to `shifts` stretches, each made from the one before.
pub(super) fn levels<P: Copy + Default>(
    rounds: usize,
    shifts: usize,
    next: impl Fn(&Level<P>) -> Level<P>,
) -> Vec<Level<P>> {
    let mut levels = vec![vec![(f64::NEG_INFINITY, P::default()); rounds + 1]];
    levels[0][0].0 = 0.0;
    for fewer in 0..shifts {
        levels.push(next(&levels[fewer]));
    }
    levels
}

/// Walks back from the last round. Each stretch starts where it and the level below earn most.
pub(super) fn trace<P: Copy>(
    levels: &[Level<P>],
    payoff: impl Fn(usize, P) -> f64,
    locate: impl Fn(P) -> Vec<f64>,
) -> Vec<Stretch> {
    let mut path = Vec::new();
    let mut end = levels[0].len() - 1;
    for [below, level] in levels.array_windows().rev() {
        let point = level[end].1;
        let mut earned = 0.0;
        let mut best = (f64::NEG_INFINITY, 0);
        for start in (0..end).rev() {
            earned += payoff(start, point);
            if earned + below[start].0 >= best.0 {
                best = (earned + below[start].0, start);
            }
        }
        path.push(Stretch { rounds: best.1..end, point: locate(point) });
        end = best.1;
        if end == 0 {
            break;
        }
    }
    path.reverse();
    join(path)
}

/// Joins neighbouring stretches that play one point.
pub(super) fn join(mut path: Vec<Stretch>) -> Vec<Stretch> {
    path.dedup_by(|later, earlier| {
        let is_same = later.point == earlier.point;
        if is_same {
            earlier.rounds.end = later.rounds.end;
        }
        is_same
    });
    path
}

/// The best path among some points.
pub(super) fn best_among(stream: &Stream, points: &[Vec<f64>], shifts: usize) -> Optimum {
    let paid = payoffs_at(stream, points);
    let levels = levels_among(&paid, &Vec::from_iter(0..points.len()), shifts);
    let path = trace(&levels, |round, point| paid[point][round], |point| points[point].clone());
    Optimum::along(stream, path)
}

/// What each of some points is paid in every round.
pub(super) fn payoffs_at(stream: &Stream, points: &[Vec<f64>]) -> Vec<Vec<f64>> {
    parallel::map(points, |point| stream.payoffs().map(|payoff| payoff.at(point)).collect())
}

/// The levels of the paths that keep `among` some points, given what every point is paid.
pub(super) fn levels_among(paid: &[Vec<f64>], among: &[usize], shifts: usize) -> Vec<Level<usize>> {
    levels(paid[0].len(), shifts, |below| {
        let mut level = vec![(f64::NEG_INFINITY, among[0]); below.len()];
        level[0].0 = 0.0;
        for &point in among {
            let mut value = 0.0f64;
            for ((best, fewer), paid) in level[1..].iter_mut().zip(below).zip(&paid[point]) {
                value = value.max(fewer.0) + paid;
                if value > best.0 {
                    *best = (value, point);
                }
            }
        }
        level
    })
}
