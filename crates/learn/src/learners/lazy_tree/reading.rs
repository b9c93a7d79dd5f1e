//! Descents by weight, which change nothing in the tree.

use shiftbench_base::simd::{Scalar, Simd, Vector};

use super::LazyTree;
use super::algebra::{Algebra, Packed, splat};
use super::node::{Intervals, Row, Rows, SLOTS, rank, vectors};

impl<A: Algebra<M, T>, const M: usize, const T: usize> LazyTree<A, M, T> {
    /// The interval in which the running sum of the weights passes `target`.
    #[inline(always)]
    pub fn search<S: Simd>(&mut self, simd: S, mut target: f64) -> (f64, f64) {
        let (mut node, mut pending) = (self.root, splat(simd, self.tag));
        for _ in 0..self.height {
            let branch = &self.branches[node as usize];
            let slot = Self::choose(simd, &branch.intervals, pending, &mut target);
            pending = branch.pending_in::<A, S>(simd, slot, pending);
            node = branch.children[slot];
        }
        let leaf = &self.leaves[node];
        let slot = Self::choose(simd, leaf, pending, &mut target);
        self.operations.drawing += (2 * A::COST + 1) * SLOTS * (self.height + 1);
        leaf.interval(slot)
    }

    /// The weight of everything below `key`, which must lie in the tree's half-open domain. An
    /// interval's weight is taken to be spread evenly over it.
    pub fn weight_below(&mut self, key: f64) -> f64 {
        let weight = |node, pending, slot| A::weight(Self::mass_in(node, slot, pending)).first();
        let mut node = self.root;
        let mut pending = splat(Scalar, self.tag);
        let mut below = 0.0;
        for _ in 0..self.height {
            let branch = &self.branches[node as usize];
            let slot = branch.intervals.locate(Scalar, key);
            below += (0..slot).map(|left| weight(&branch.intervals, pending, left)).sum::<f64>();
            pending = branch.pending_in::<A, _>(Scalar, slot, pending);
            node = branch.children[slot];
        }
        let leaf = &self.leaves[node];
        let slot = leaf.locate(Scalar, key);
        let (start, end) = leaf.interval(slot);
        below += (0..slot).map(|left| weight(leaf, pending, left)).sum::<f64>();
        self.operations.drawing += (2 * A::COST + 1) * SLOTS * (self.height + 1);
        below + weight(leaf, pending, slot) * ((key - start) / (end - start))
    }

    /// The slot in which the running sum passes `target`, which loses the sum before that slot.
    #[inline(always)]
    fn choose<S: Simd>(
        simd: S,
        intervals: &Intervals<M>,
        pending: Packed<S, T>,
        target: &mut f64,
    ) -> usize {
        let end = intervals.end();
        let zero = Vector::splat(simd, 0.0);
        // Aligned, since a vector store that straddles two pages would cost a tenth of the round.
        let Rows([sums]) = &mut Rows::filled([0.0]);
        // Each lane is summed down the row, and then takes in the lanes before it by doubling.
        let (mut columns, mut earlier) = (zero, [zero; 3]);
        for vector in 0..vectors::<S>() {
            let [starts, ends] = intervals.bounds(simd, vector, end);
            let masses = A::apply(pending, intervals.masses.load(simd, vector), ends - starts);
            columns = if vector == 0 { A::weight(masses) } else { columns + A::weight(masses) };
            let running = add_earlier(columns, &mut earlier[0], 4);
            let running = add_earlier(running, &mut earlier[1], 2);
            add_earlier(running, &mut earlier[2], 1).store(sums, vector);
        }
        // Only rounding makes a target negative, and `abs` spares the search its test of the sign.
        let mut slot = rank(simd, sums, target.abs()).min(SLOTS - 1);
        // The last slot is unused, so it can stand for the one before the first.
        sums[SLOTS - 1] = 0.0;
        if intervals.starts[slot] == end {
            slot = last_with_weight(sums, &intervals.starts);
        }
        *target -= sums[before(slot)];
        slot % SLOTS
    }
}

/// Adds to each slot the one `step` slots before it, given the previous vector of the row.
#[inline(always)]
fn add_earlier<S: Simd>(own: Vector<S>, previous: &mut Vector<S>, step: usize) -> Vector<S> {
    if step >= Vector::<S>::LANES {
        return own;
    }
    own + std::mem::replace(previous, own).window(own, Vector::<S>::LANES - step)
}

/// The previous slot, in a cycle.
#[inline(always)]
fn before(slot: usize) -> usize {
    (slot + SLOTS - 1) % SLOTS
}

/// Rounding can leave a target past the total, which must not land on a slot of no weight.
#[cold]
fn last_with_weight(sums: &Row, starts: &Row) -> usize {
    let has_weight = |&slot: &usize| {
        starts[slot] < starts[SLOTS - 1] && sums[slot] > sums[before(slot)] * (1.0 + 1e-14)
    };
    (0..SLOTS).rfind(has_weight).unwrap_or(0)
}
