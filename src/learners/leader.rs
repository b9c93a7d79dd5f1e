//! The lazy tree over (max, +).

use std::ops::Range;

use super::lazy_tree::{Algebra, LazyTree};
use crate::payoff::Piece;

/// A sum of step functions that knows its maximum.
pub(crate) struct Leader(LazyTree<f64, MaxPlus>);

impl Leader {
    /// Zero everywhere.
    pub fn new(domain: Range<f64>) -> Self {
        Self(LazyTree::new(domain.start, domain.end, (0.0, domain.start)))
    }

    pub fn add(&mut self, pieces: &[Piece]) {
        for (cut, jump) in Piece::jumps(pieces) {
            let fall = Tag { plus: -jump, ..MaxPlus::IDENTITY };
            self.0.apply_below(cut, &fall, |_, _, mass| [mass, (mass.0, cut)]);
        }
        let plus = pieces.last().map_or(0.0, |last| last.payoff);
        self.0.apply(&Tag { plus, ..MaxPlus::IDENTITY });
    }

    /// The maximum, and a point that attains it.
    pub fn peak(&self) -> (f64, f64) {
        self.0.total()
    }

    pub fn depth(&self) -> usize {
        self.0.depth()
    }

    pub fn raise_to(&mut self, floor: f64) {
        self.0.apply(&Tag { plus: 0.0, floor });
    }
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
