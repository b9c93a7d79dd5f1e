//! The tree whose tags are factors, in which only the entries that are far behind are wide.
//!
//! Factors commute, so a tag can stay in its branch instead of being pushed down. Each node then
//! has a unit of its own, and a region that falls behind as a whole changes only the one factor
//! above it. An *entry* is such a factor in a branch, or a mass in a leaf.
//!
//! An entry that is too small to change its node's total is zero in the plain rows, which are all
//! that sums and draws read. Its value is kept in a row of wide numbers, which only such nodes
//! have, until it comes back.

mod wide;

use std::ops::Range;

use shiftbench_base::lanes::{least, most};
use shiftbench_base::simd::{Simd, Vector};
use wide::WideRows;

use super::LazyTree;
use super::algebra::{Algebra, Packed};
use super::node::{Rows, SLOTS, ones_before, ones_from, vectors};
use super::operations::{Marks, PUSHING, SEARCHING, SPLITTING, SUMMING};
use crate::support::wide::{Magnitude, Wide, packed, power_of_two};

/// A node whose total leaves this range takes its total as its new unit.
const TOTALS: Range<f64> = power_of_two(-128)..power_of_two(128);

/// An entry is stored as a wide number if it is below this. With [`TOTALS`], it is then less than
/// 2⁻²⁴⁴ of its node's total even at [`GREATEST_WIDE_EXPONENT`].
const WIDE_BELOW: f64 = power_of_two(-550);

/// An entry changes its form only once it has passed [`WIDE_BELOW`] by 2⁵⁰, so that one which
/// hovers there does not change in every round.
const LEAST_PLAIN: f64 = power_of_two(-600);
const GREATEST_WIDE_EXPONENT: f64 = -500.0;

/// Scaling a row of wide entries multiplies its mantissas, adds to its exponents, and compares
/// those.
const WIDE_ROW_WORK: usize = 3 * SLOTS;

/// Masses under multiplication.
pub(in crate::learners) struct Scaled;

impl Algebra<1, 1> for Scaled {
    const IDENTITY: [f64; 1] = [1.0];

    #[inline(always)]
    fn apply<S: Simd>([factor]: Packed<S, 1>, [p]: Packed<S, 1>, _: Vector<S>) -> Packed<S, 1> {
        [factor * p]
    }

    #[inline(always)]
    fn compose<S: Simd>([outer]: Packed<S, 1>, [inner]: Packed<S, 1>) -> Packed<S, 1> {
        [outer * inner]
    }
}

/// How an interval's mass is shared out when it is cut.
pub(in crate::learners) trait Shares {
    /// The shares of `start..end` on the two sides of `cut`.
    fn shares<N: Magnitude>(&self, start: f64, cut: f64, end: f64) -> [N; 2];
}

/// A probability distribution on intervals, of which any prefix can be multiplied in O(log n).
pub(in crate::learners) struct ScaledTree {
    /// Serves every reading in which a negligible mass may be zero. Its own tag is the root's unit,
    /// and its total is in that unit.
    pub plain: LazyTree<Scaled, 1, 1>,
    pub wide: WideRows,
}

/// A leaf on level 0, or a branch above that.
#[derive(Clone, Copy)]
struct Node {
    level: usize,
    number: u32,
}

/// Multiplies the wide entries before `slot`. The result is positive in some lane if an entry has
/// come back.
#[inline(always)]
fn scale_wide<S: Simd>(simd: S, rows: &mut Rows<2>, slot: usize, factor: Vector<S>) -> Vector<S> {
    let mut greatest = factor.constant(GREATEST_WIDE_EXPONENT);
    for vector in 0..vectors::<S>() {
        let own = ones_before(simd, vector, slot).mul_add(factor, ones_from(simd, vector, slot));
        let own = [own, factor.constant(0.0)];
        let [mantissas, exponents] = packed::multiply(rows.load(simd, vector), own);
        rows.store(vector, [mantissas, exponents]);
        greatest = greatest.max(exponents);
    }
    greatest - factor.constant(GREATEST_WIDE_EXPONENT)
}

/// Positive exactly where a plain entry is neither zero nor at least [`LEAST_PLAIN`].
#[inline(always)]
fn shortfall<S: Simd>(entries: Vector<S>) -> Vector<S> {
    entries.min(entries.constant(LEAST_PLAIN) - entries)
}

impl ScaledTree {
    /// The largest factor, and the reciprocal of the smallest, that [`Self::scale_below`] takes. It
    /// is about e⁵⁰, and leaves every wide entry negligible and every plain one a normal number.
    pub const PLAIN_FACTOR: f64 = power_of_two(73);

    pub fn new(start: f64, end: f64) -> Self {
        Self { plain: LazyTree::new(start, end, [1.0]), wide: WideRows::default() }
    }

    /// The memory reserved.
    pub fn bytes(&self) -> usize {
        self.plain.bytes() + self.wide.bytes()
    }

    /// Divides all masses by their total, and returns it.
    #[inline(always)]
    pub fn normalise(&mut self) -> f64 {
        let [total] = self.plain.total;
        self.plain.operations.pushing += 1;
        total * std::mem::replace(&mut self.plain.tag[0], total.recip())
    }

    /// Multiplies the masses below `key`, and returns the mass from `key` on. The factor, and the
    /// product of the factors since the tree was normalised, must be within [`Self::PLAIN_FACTOR`].
    #[inline(always)]
    pub fn scale_below<S: Simd>(
        &mut self,
        simd: S,
        key: f64,
        factor: f64,
        shares: &impl Shares,
        marks: Marks,
    ) -> f64 {
        let factor = Vector::splat(simd, factor);
        let zero = factor.constant(0.0);
        let height = self.plain.height;

        // Positive in some lane once an entry on the path has to change its form.
        let mut excess = zero;
        let mut above = zero;
        let mut unit = factor.constant(self.plain.tag[0]);
        let mut number = self.plain.root;
        for level in (0..height).rev() {
            marks.begin(SEARCHING);
            let node = Node { level: level + 1, number };
            let branch = &mut self.plain.branches[number as usize];
            let slot = branch.intervals.locate(simd, key);
            self.plain.path[level] = (number, slot);
            number = branch.children[slot];
            marks.begin(PUSHING);
            let inner = unit * factor.constant(branch.tags.get(slot)[0]);
            for vector in 0..vectors::<S>() {
                let before = ones_before(simd, vector, slot) * factor;
                let [masses] = branch.intervals.masses.load(simd, vector);
                let [tags] = branch.tags.load(simd, vector);
                let tags = tags * (before + ones_from(simd, vector, slot));
                // The child that holds the cut is left with no mass until it is summed.
                let masses_above = masses * ones_from(simd, vector, slot + 1);
                let masses = masses.mul_add(before, masses_above);
                branch.intervals.masses.store(vector, [masses]);
                branch.tags.store(vector, [tags]);
                above = masses_above.mul_add(unit, above);
                excess = excess.max(shortfall(tags));
            }
            if let Some(rows) = self.wide.of(node) {
                excess = excess.max(scale_wide(simd, rows, slot, factor));
                self.plain.operations.pushing += WIDE_ROW_WORK;
            }
            unit = inner;
        }

        marks.begin(SEARCHING);
        let node = Node { level: 0, number };
        let leaf = &mut self.plain.leaves[number];
        let slot = leaf.locate(simd, key);
        let ((start, stop), end) = (leaf.interval(slot), leaf.end());
        let [mass] = leaf.masses.get(slot);
        marks.begin(PUSHING);
        let sides = [[factor], [factor.constant(1.0)]];
        let [in_leaf] = LazyTree::<Scaled, 1, 1>::push_beside(simd, leaf, None, key, sides, [zero]);
        for vector in 0..vectors::<S>() {
            excess = excess.max(shortfall(leaf.masses.load(simd, vector)[0]));
        }
        let is_wide = self.wide.of(node).is_some();
        if let Some(rows) = self.wide.of(node) {
            excess = excess.max(scale_wide(simd, rows, slot, factor));
            self.plain.operations.pushing += WIDE_ROW_WORK;
        }
        let [left, right] = if start < key { shares.shares(start, key, stop) } else { [0.0, 1.0] };
        let [left, right] = [mass * factor.first() * left, mass * right];

        marks.begin(SUMMING);
        let mut total = leaf.total::<Scaled, S, 1>(simd)[0] + (left + right);
        let (mut least_total, mut most_total) = (total, total);
        for &(number, slot) in &self.plain.path[..height] {
            let branch = &mut self.plain.branches[number as usize];
            let [beside] = branch.intervals.total::<Scaled, S, 1>(simd);
            let mass = branch.tags.get(slot % SLOTS)[0] * total;
            branch.intervals.masses.set(slot % SLOTS, [mass]);
            total = beside + mass;
            (least_total, most_total) = (least(least_total, total), most(most_total, total));
        }
        self.plain.total = [total];
        let above = in_leaf.mul_add(unit, above).sum() + right * unit.first();
        // Every entry is also compared with `LEAST_PLAIN`.
        self.plain.operations.pushing += SLOTS * (3 * height + 2);
        self.plain.operations.searching += SLOTS * (height + 1);
        self.plain.operations.summing += 2 * SLOTS * (height + 1);

        marks.begin(SPLITTING);
        self.plain.operations.splitting += leaf.settle(simd, slot, key, [[left], [right]]);
        let is_full = leaf.end() < end;
        if start < key && (is_wide || least(left, right) < LEAST_PLAIN) {
            let [left, right] = shares.shares::<Wide>(start, key, stop);
            self.share_out(node, slot, mass, [left * Wide::of(factor.first()), right]);
        }
        if zero.less(excess).count() > 0 || least_total < TOTALS.start || most_total >= TOTALS.end {
            marks.begin(PUSHING);
            let [_, unit] = self.rescale_path(node, slot, Wide::ONE);
            self.plain.tag[0] *= unit.get();
            marks.begin(SPLITTING);
        }
        if is_full {
            self.split(simd, node, end);
        }
        above
    }

    /// Splits a full leaf, and each branch that this fills. Both halves keep the factor of the
    /// whole, unless a half is so light that it needs a unit of its own.
    #[inline(always)]
    fn split<S: Simd>(&mut self, simd: S, leaf: Node, end: f64) {
        let mut split = Some(self.plain.split_leaf(simd, leaf.number, end));
        while let Some(halves) = split {
            let level = halves.level;
            let end = self.plain.adopt(simd, halves);
            let (number, slot) = self.plain.path[level];
            let parent = Node { level: level + 1, number };
            let nodes = halves.numbers.map(|number| Node { level, number });
            let totals = halves.masses.map(|[total]| total);
            let branch = &mut self.plain.branches[number as usize];
            let [tag] = branch.tags.get(slot);
            branch.intervals.masses.set(slot, [tag * totals[0]]);
            branch.intervals.masses.set(slot + 1, [tag * totals[1]]);
            if self.wide.of(nodes[0]).is_some()
                || self.wide.of(parent).is_some()
                || totals[0].min(totals[1]) < TOTALS.start
            {
                self.give_units_to_halves(nodes, (parent, slot), tag);
            }
            split = self.plain.split_branch(simd, level, end);
        }
    }
}
