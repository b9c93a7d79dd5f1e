//! The shifted optimum of a separable stream. Within a stretch, each coordinate is on its own.

use std::ops::Range;

use shiftbench_base::parallel;

use super::{Optimum, Stretch};
use crate::payoff::{Component, Separable, Sum};

/// The pieces that may be scanned: a few seconds.
const BUDGET: f64 = 1e9;

/// Exact if every round can be tried as a switch. Otherwise only every few are.
pub fn separable_optimum(stream: &Separable, shifts: usize) -> Optimum {
    let rounds = stream.rounds;
    let zeros: Vec<_> = stream.components.iter().map(|s| Sum::over(s.arcs(0..rounds))).collect();
    let stride = affordable_stride(zeros.iter().map(Sum::len).sum(), rounds, shifts);
    let spans: Vec<_> = (0..rounds).step_by(stride).map(|at| at..rounds.min(at + stride)).collect();

    let peaks = |spans: &[Range<usize>]| running_peaks(stream, &zeros, spans);
    let to_the_end = peaks(&spans.iter().rev().cloned().collect::<Vec<_>>());
    let firsts = if shifts > 2 { spans.len() } else { shifts - 1 };
    let from = parallel::map(0..firsts, |first| peaks(&spans[first..]));

    // `best[n]` is the most that the first n spans can earn, with the starts of its stretches.
    let mut best = vec![(f64::NEG_INFINITY, Vec::new()); spans.len()];
    best[0].0 = 0.0;
    for _ in 1..shifts.min(spans.len()) {
        for end in (1..spans.len()).rev() {
            let earned = |first: usize| best[first].0 + from[first][end - first - 1];
            let first = (0..end.min(firsts)).max_by(|&a, &b| earned(a).total_cmp(&earned(b)));
            if let Some(first) = first.filter(|&first| earned(first) > best[end].0) {
                best[end] = (earned(first), [&best[first].1[..], &[spans[first].start]].concat());
            }
        }
    }
    let earned = |first: usize| best[first].0 + to_the_end[spans.len() - first - 1];
    let last = (0..spans.len()).rev().max_by(|&a, &b| earned(a).total_cmp(&earned(b))).unwrap_or(0);

    let edges = [&best[last].1[..], &[spans[last].start, rounds]].concat();
    // Moving a switch to the nearest one tried costs at most the range in each round between.
    let slack = ((shifts - 1).min(rounds) * (stride / 2)) as f64;
    let value = earned(last);
    let path =
        edges.array_windows().map(|&[start, end]| best_stretch(stream, start, end)).collect();
    let upper_bound = if slack > 0.0 { value + slack * stream.range() } else { value };
    Optimum { value, upper_bound, path }
}

/// The rounds between two switches that are tried, so that the search stays within the budget.
fn affordable_stride(pieces: usize, rounds: usize, shifts: usize) -> usize {
    let scans = BUDGET / (pieces + rounds) as f64;
    let switches = match shifts {
        1 => 1.0,
        2 => scans / 2.0,
        _ => (2.0 * scans).sqrt().min((BUDGET / shifts as f64).sqrt()),
    };
    rounds.div_ceil((switches as usize).max(1))
}

/// For each n, the most that one point earns over the first n + 1 spans.
fn running_peaks(stream: &Separable, zeros: &[Sum], spans: &[Range<usize>]) -> Vec<f64> {
    let alone = |(component, zero): (&Component, &Sum)| {
        let mut sum = zero.clone();
        let next = |span: &Range<usize>| {
            sum.add(component.arcs(span.clone()));
            sum.peak().1
        };
        spans.iter().map(next).collect::<Vec<_>>()
    };
    let parts = parallel::map(stream.components.iter().zip(zeros), alone);
    (0..spans.len()).map(|end| parts.iter().map(|part| part[end]).sum()).collect()
}

/// The best single point for the rounds from `start` up to `end`.
fn best_stretch(stream: &Separable, start: usize, end: usize) -> Stretch {
    let place = |component: &Component| Sum::of(component.arcs(start..end)).peak().0;
    let mut point = vec![0.0; stream.components.len()];
    stream.frame.locate(&stream.components.iter().map(place).collect::<Vec<_>>(), &mut point);
    Stretch { rounds: start..end, point }
}
