//! The lazy tree over (max, +).

use std::ops::Range;

use shiftbench_base::simd::{Simd, Vector, dispatch};
use shiftbench_base::{SimdLevel, Work};

use super::lazy_tree::{Algebra, LazyTree, Marks, Packed};
use crate::payoff::Piece;

/// A sum of step functions that knows its maximum.
pub(crate) struct Leader {
    tree: LazyTree<MaxPlus, 2, 2>,
    simd: SimdLevel,
}

impl Leader {
    /// Zero everywhere.
    pub fn new(domain: Range<f64>) -> Self {
        let tree = LazyTree::new(domain.start, domain.end, [0.0, domain.start]);
        Self { tree, simd: SimdLevel::best() }
    }

    pub fn add(&mut self, pieces: &[Piece]) {
        dispatch!(self.simd, |simd| lower(simd, &mut self.tree, pieces));
        self.tree.apply([pieces.last().map_or(0.0, |last| last.payoff), NO_FLOOR]);
    }

    /// The maximum, and a point that attains it.
    pub fn peak(&self) -> (f64, f64) {
        self.tree.total().into()
    }

    pub fn work(&self) -> Work {
        Work::nodes(self.tree.operations().total())
    }

    pub fn raise_to(&mut self, floor: f64) {
        self.tree.apply([0.0, floor]);
    }
}

/// Lowers all that lies below each jump by its size.
#[inline(always)]
fn lower<S: Simd>(simd: S, tree: &mut LazyTree<MaxPlus, 2, 2>, pieces: &[Piece]) {
    for (cut, jump) in Piece::jumps(pieces) {
        let jump = Vector::splat(simd, jump);
        tree.apply_below(
            simd,
            cut,
            #[inline(always)]
            |[plus, floor]| [plus - jump, floor - jump],
            |_, [left, right]| [left, [right[0], cut]],
            Marks::NONE,
        );
    }
}

const NO_FLOOR: f64 = f64::NEG_INFINITY;

/// A mass is a maximum and its place, and a tag [a, b] is x ↦ max(x + a, b). No tag reverses an
/// order, so the place stays right.
struct MaxPlus;

impl Algebra<2, 2> for MaxPlus {
    const ZERO: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];
    const IDENTITY: [f64; 2] = [0.0, NO_FLOOR];

    /// A tie goes to the left, whatever the order of the sum.
    #[inline(always)]
    fn add<S: Simd>([a, at_a]: Packed<S, 2>, [b, at_b]: Packed<S, 2>) -> Packed<S, 2> {
        [a.max(b), a.less(b).select(at_b, b.less(a).select(at_a, at_a.min(at_b)))]
    }

    #[inline(always)]
    fn apply<S: Simd>(
        [plus, floor]: Packed<S, 2>,
        [value, place]: Packed<S, 2>,
        width: Vector<S>,
    ) -> Packed<S, 2> {
        let is_used = width.constant(0.0).less(width);
        [is_used.select((value + plus).max(floor), value), place]
    }

    #[inline(always)]
    fn compose<S: Simd>([plus, floor]: Packed<S, 2>, inner: Packed<S, 2>) -> Packed<S, 2> {
        [plus + inner[0], (inner[1] + plus).max(floor)]
    }
}
