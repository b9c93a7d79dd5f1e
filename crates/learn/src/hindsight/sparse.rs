//! The best path among few distinct points. Choosing them is a facility-location problem, so the
//! answer is exact only where a bound is met or every set can be tried.

use itertools::Itertools;
use shiftbench_base::Result;
use shiftbench_base::sorting::sorted_by;

use super::paths::{best_among, levels_among, payoffs_at};
use super::{Optimum, Stretch, afford};
use crate::learners::Leader;
use crate::payoff::{Piece, Stream};

/// The steps of the recurrence that one search may take: about a second.
const BUDGET: usize = 500_000_000;

/// Narrows the best path of `shifts` stretches to `sparsity` points.
pub(super) fn thin(
    stream: &Stream,
    shifted: Optimum,
    shifts: usize,
    sparsity: usize,
) -> Result<Optimum> {
    let points = distinct_points(&shifted.path);
    if points.len() <= sparsity {
        return Ok(shifted);
    }
    let cost = shifts.saturating_mul(sparsity).saturating_mul(stream.rounds());
    afford(cost, BUDGET, "shifts times sparsity times rounds")?;
    let is_steps = stream.interval().is_some();
    if is_steps && let Some(exact) = try_every_set(stream, shifts, sparsity, BUDGET / cost) {
        return Ok(exact);
    }
    let chosen = cover(stream, &shifted.path, points, sparsity);
    let mut found = best_among(stream, &chosen, shifts);
    if is_steps {
        found = alternate(stream, found, shifts);
    }
    Ok(Optimum { upper_bound: shifted.upper_bound.max(found.value), ..found })
}

fn distinct_points(path: &[Stretch]) -> Vec<Vec<f64>> {
    let bits = |point: &Vec<f64>| point.iter().map(|x| x.to_bits()).collect::<Vec<_>>();
    path.iter().map(|stretch| stretch.point.clone()).unique_by(bits).collect()
}

/// Greedily takes the points that serve the path's stretches best.
fn cover(stream: &Stream, path: &[Stretch], points: Vec<Vec<f64>>, count: usize) -> Vec<Vec<f64>> {
    let earnings = |point: &Vec<f64>| -> Vec<f64> {
        let paid = |round| stream.payoff(round).at(point);
        path.iter().map(|stretch| stretch.rounds.clone().map(paid).sum()).collect()
    };
    let mut left: Vec<_> = points.into_iter().map(|point| (earnings(&point), point)).collect();
    let mut served = vec![f64::NEG_INFINITY; path.len()];
    let take = |_| {
        let with = |earned: &[f64]| earned.iter().zip(&served).map(|(a, b)| a.max(*b)).sum();
        let best = left.iter().map(|(earned, _)| with(earned)).position_max_by(f64::total_cmp)?;
        let (earned, point) = left.swap_remove(best);
        served.iter_mut().zip(earned).for_each(|(served, earned)| *served = served.max(earned));
        Some(point)
    };
    (0..count).filter_map(take).collect()
}

/// Moves each point to the best place for its rounds, then re-routes the path, while that pays.
fn alternate(stream: &Stream, mut found: Optimum, shifts: usize) -> Optimum {
    for _ in 0..8 {
        let moved = |point: Vec<f64>| {
            let mut leader = Leader::new(stream.interval().unwrap_or_default());
            let own = found.path.iter().filter(|stretch| stretch.point == point);
            own.flat_map(|own| own.rounds.clone()).for_each(|at| leader.add(stream.pieces(at)));
            vec![leader.peak().1]
        };
        let points = distinct_points(&found.path).into_iter().map(moved).collect_vec();
        let next = best_among(stream, &points, shifts);
        if next.value <= found.value {
            break;
        }
        found = next;
    }
    found
}

/// `None` if there are more than `affordable` sets.
fn try_every_set(
    stream: &Stream,
    shifts: usize,
    sparsity: usize,
    affordable: usize,
) -> Option<Optimum> {
    let points = contenders(stream);
    let sets = (0..points.len()).combinations(sparsity.min(points.len()));
    sets.size_hint().1.filter(|&count| count <= affordable)?;
    let paid = payoffs_at(stream, &points);
    let value = |set: &[usize]| levels_among(&paid, set, shifts)[shifts][stream.rounds()].0;
    let (_, best) = sets.map(|set| (value(&set), set)).max_by(|a, b| a.0.total_cmp(&b.0))?;
    Some(best_among(stream, &best.iter().map(|&at| points[at].clone()).collect_vec(), shifts))
}

/// A point of each interval between jumps, unless a neighbour pays as much in every round.
fn contenders(stream: &Stream) -> Vec<Vec<f64>> {
    let jumps = (0..stream.rounds()).flat_map(|round| Piece::jumps(stream.pieces(round)));
    let jumps = sorted_by(jumps.map(|(place, jump)| (place, jump > 0.0)), |&(place, _)| place);
    // The start of the interval in hand, if some round rises into it.
    let mut open = stream.interval().map(|domain| domain.start);
    let mut points = Vec::new();
    for cut in jumps.chunk_by(|a, b| a.0 == b.0) {
        if cut.iter().any(|(_, rises)| !rises) {
            points.extend(open);
        }
        open = cut.iter().any(|&(_, rises)| rises).then_some(cut[0].0);
    }
    points.into_iter().chain(open).map(|point| vec![point]).collect()
}
