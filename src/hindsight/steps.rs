//! Exact optima of step streams, on the learners' tree with (max, +) for (+, ×).

use std::iter::once;

use super::paths::{Level, join, levels, trace};
use super::{Optimum, Stretch, afford};
use crate::base::Result;
use crate::learners::lazy_tree::{Algebra, LazyTree};
use crate::payoff::{Piece, Stream};

/// A sum of step functions that knows its maximum.
pub(super) struct Leader(LazyTree<f64, MaxPlus>);

impl Leader {
    /// Zero, on the domain of a step stream.
    pub fn new(stream: &Stream) -> Self {
        let domain = stream.interval().unwrap_or_default();
        Self(LazyTree::new(domain.start, domain.end, (0.0, domain.start)))
    }

    pub fn add(&mut self, pieces: &[Piece]) {
        for [left, right] in pieces.array_windows().filter(|[a, b]| a.payoff != b.payoff) {
            let fall = Tag { plus: left.payoff - right.payoff, ..MaxPlus::IDENTITY };
            self.0.apply_below(right.start, &fall, |_, _, mass| [mass, (mass.0, right.start)]);
        }
        let plus = pieces.last().map_or(0.0, |last| last.payoff);
        self.0.apply(&Tag { plus, ..MaxPlus::IDENTITY });
    }

    /// The maximum, and a point that attains it.
    pub fn peak(&self) -> (f64, f64) {
        self.0.total()
    }

    fn raise_to(&mut self, floor: f64) {
        self.0.apply(&Tag { plus: 0.0, floor });
    }
}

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
    afford(
        (shifts - 1) * rounds().map(<[_]>::len).sum::<usize>(),
        100_000_000,
        "shifts times pieces",
    )?;
    let levels = levels(stream.rounds(), shifts, |below: &Level<f64>| {
        let mut leader = Leader::new(stream);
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

/// x ↦ max(x + `plus`, `floor`).
#[derive(Clone, Copy)]
struct Tag {
    plus: f64,
    floor: f64,
}

/// A mass is a maximum and its place. No tag reverses an order, so the place stays right.
struct MaxPlus;

impl Algebra for MaxPlus {
    type Mass = (f64, f64);
    type Tag = Tag;
    const ZERO: Self::Mass = (f64::NEG_INFINITY, f64::NAN);
    const IDENTITY: Tag = Tag { plus: 0.0, floor: f64::NEG_INFINITY };

    #[inline]
    fn add(a: Self::Mass, b: Self::Mass) -> Self::Mass {
        std::hint::select_unpredictable(b.0 > a.0, b, a)
    }

    #[inline]
    fn apply(tag: &Tag, (value, place): Self::Mass) -> Self::Mass {
        ((value + tag.plus).max(tag.floor), place)
    }

    #[inline]
    fn compose(outer: &Tag, inner: &Tag) -> Tag {
        Tag { plus: outer.plus + inner.plus, floor: (inner.floor + outer.plus).max(outer.floor) }
    }
}
