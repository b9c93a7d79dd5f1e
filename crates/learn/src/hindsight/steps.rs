//! Exact optima of step streams, on the learners' tree with (max, +) for (+, ×).

use std::iter::once;

use shiftbench_base::Result;

use super::paths::{Level, join, levels, trace};
use super::{Optimum, Stretch, afford};
use crate::learners::Leader;
use crate::payoff::{Piece, Stream};

/// O(s n log n) for n pieces in all. One level at a time keeps a single tree in the cache.
pub(super) fn shifted(stream: &Stream, shifts: usize) -> Result<Optimum> {
    let rounds = || (0..stream.rounds()).map(|round| stream.pieces(round));
    if shifts == stream.rounds() {
        let own_best = |(round, pieces): (usize, &[Piece])| {
            let best = pieces.iter().max_by(|a, b| a.payoff.total_cmp(&b.payoff));
            Stretch { rounds: round..round + 1, point: best.iter().map(|at| at.start).collect() }
        };
        return Ok(Optimum::along(stream, join(rounds().enumerate().map(own_best).collect())));
    }
    let pieces: usize = rounds().map(<[_]>::len).sum();
    afford((shifts - 1) * pieces, 100_000_000, "shifts times pieces")?;
    let levels = levels(stream.rounds(), shifts, |below: &Level<f64>| {
        let mut leader = Leader::new(stream.interval().unwrap_or_default());
        let start = once(leader.peak());
        let play = |(pieces, fewer): (_, &(f64, f64))| {
            leader.raise_to(fewer.0);
            leader.add(pieces);
            leader.peak()
        };
        start.chain(rounds().zip(below).map(play)).collect()
    });
    let path =
        trace(&levels, |round, point| stream.payoff(round).at(&[point]), |point| vec![point]);
    Ok(Optimum::along(stream, path))
}
