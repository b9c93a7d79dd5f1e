//! Descents by weight, which change nothing in the tree.

use shiftbench_base::simd::{Scalar, Simd, Vector};

use super::LazyTree;
use super::algebra::{Packed, Weighted, splat};
use super::node::{Intervals, SLOTS, vectors};

impl<A: Weighted<M, T>, const M: usize, const T: usize> LazyTree<A, M, T> {
    /// The interval in which the running sum of the weights passes `target`.
    #[inline(always)]
    pub fn search<S: Simd>(&mut self, simd: S, mut target: f64) -> (f64, f64) {
        let (mut node, mut pending) = (self.root, splat(simd, self.tag));
        let mut sums = [0.0; SLOTS + 1];
        for _ in 0..self.height {
            let branch = &self.branches[node as usize];
            let slot = Self::choose(simd, &branch.intervals, pending, &mut target, &mut sums);
            pending = branch.pending_in::<A, S>(simd, slot, pending);
            node = branch.children[slot];
        }
        let leaf = &self.leaves[node];
        let slot = Self::choose(simd, leaf, pending, &mut target, &mut sums);
        self.operations.drawing += (2 * A::COST + 1) * SLOTS * (self.height + 1);
        leaf.interval(slot)
    }

    /// The weight of everything below `key`, which must lie in the tree's half-open domain. An
    /// interval's weight is taken to be spread evenly over it.
    pub fn weight_below(&mut self, key: f64) -> f64 {
        let cut = Vector::splat(Scalar, key);
        let weight = |intervals: &Intervals<M>, pending, slot| {
            let (start, end) = intervals.interval(slot);
            let mass = splat(Scalar, intervals.masses.get(slot));
            A::weight(A::apply(pending, mass, Vector::splat(Scalar, end - start))).first()
        };
        let mut node = self.root;
        let mut pending = splat(Scalar, self.tag);
        let mut below = 0.0;
        for _ in 0..self.height {
            let branch = &self.branches[node as usize];
            let slot = branch.intervals.locate(Scalar, cut);
            below += (0..slot).map(|left| weight(&branch.intervals, pending, left)).sum::<f64>();
            pending = branch.pending_in::<A, _>(Scalar, slot, pending);
            node = branch.children[slot];
        }
        let leaf = &self.leaves[node];
        let slot = leaf.locate(Scalar, cut);
        let (start, end) = leaf.interval(slot);
        below += (0..slot).map(|left| weight(leaf, pending, left)).sum::<f64>();
        self.operations.drawing += (2 * A::COST + 1) * SLOTS * (self.height + 1);
        below + weight(leaf, pending, slot) * ((key - start) / (end - start))
    }

    /// The slot in which the running sum passes `target`, which loses the sum before that slot.
    /// Entry i of `sums` becomes the sum before slot i, so the first must be zero.
    #[inline(always)]
    fn choose<S: Simd>(
        simd: S,
        intervals: &Intervals<M>,
        pending: Packed<S, T>,
        target: &mut f64,
        sums: &mut [f64; SLOTS + 1],
    ) -> usize {
        let (goal, end) = (Vector::splat(simd, *target), intervals.end());
        let (mut slot, mut carried) = (0, goal.constant(0.0));
        for vector in 0..vectors::<S>() {
            let [starts, ends] = intervals.bounds(simd, vector, end);
            let masses = A::apply(pending, intervals.masses.load(simd, vector), ends - starts);
            let mut running = A::weight(masses).running_sums();
            if vector > 0 {
                running = running + carried;
            }
            running.store(&mut sums[1..], vector);
            slot += running.at_most(goal).count();
            carried = running.constant(running.last());
        }
        if slot >= SLOTS || intervals.starts[slot] == end {
            slot = last_with_weight(sums, &intervals.starts);
        }
        *target -= sums[slot];
        slot % SLOTS
    }
}

/// Rounding can leave a target past the total, which must not land on a slot of no weight.
#[cold]
fn last_with_weight(sums: &[f64; SLOTS + 1], starts: &[f64; SLOTS]) -> usize {
    let has_weight = |&slot: &usize| {
        starts[slot] < starts[SLOTS - 1] && sums[slot + 1] > sums[slot] * (1.0 + 1e-14)
    };
    (0..SLOTS).rfind(has_weight).unwrap_or(0)
}
