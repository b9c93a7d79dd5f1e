//! A B-tree of intervals with lazy tags, which grows by cutting its intervals.

mod algebra;
mod arena;
mod node;
mod operations;
mod reading;
mod scaled;

use std::marker::PhantomData;

pub(super) use algebra::{Algebra, Packed};
use algebra::{first, splat, total};
use arena::Arena;
use node::{Branch, Intervals, Rows, SLOTS, Split, vectors};
pub(super) use operations::{DRAWING, Marks, Operations};
use operations::{PUSHING, SEARCHING, SPLITTING, SUMMING};
pub(super) use scaled::{ScaledTree, Shares};
use shiftbench_base::simd::{Scalar, Simd, Vector};

/// Half-full nodes reach 2³² leaves in fewer levels of branches than this.
const MAX_HEIGHT: usize = 12;

/// A partition of an interval into smaller ones with masses. Every operation visits one node on
/// each of O(log n) levels.
///
/// The methods that take `simd` must be inlined into a kernel for that level.
pub(super) struct LazyTree<A, const M: usize, const T: usize> {
    leaves: Arena<Intervals<M>>,
    /// Few enough to be copied as they grow, which saves an indirection on every level.
    branches: Vec<Branch<M, T>>,
    root: u32,
    /// The levels of branches.
    height: usize,
    /// What has yet to be applied within the root.
    tag: [f64; T],
    total: [f64; M],
    width: f64,
    /// The branch and slot that the latest descent took on each level, lowest first.
    path: [(u32, usize); MAX_HEIGHT],
    operations: Operations,
    algebra: PhantomData<A>,
}

impl<A: Algebra<M, T>, const M: usize, const T: usize> LazyTree<A, M, T> {
    pub fn new(start: f64, end: f64, mass: [f64; M]) -> Self {
        let mut leaves = Arena::new();
        let root = leaves.push(Intervals::single(start, end, mass, A::ZERO));
        Self {
            leaves,
            branches: Vec::new(),
            root,
            height: 0,
            tag: A::IDENTITY,
            total: mass,
            width: end - start,
            path: [(0, 0); MAX_HEIGHT],
            operations: Operations::default(),
            algebra: PhantomData,
        }
    }

    #[inline(always)]
    pub fn total(&self) -> [f64; M] {
        self.total
    }

    pub fn operations(&self) -> Operations {
        self.operations
    }

    /// The memory reserved.
    pub fn bytes(&self) -> usize {
        self.leaves.bytes() + self.branches.capacity() * size_of::<Branch<M, T>>()
    }

    /// Applies a tag everywhere, in O(1).
    #[inline(always)]
    pub fn apply(&mut self, tag: [f64; T]) {
        let (tag, width) = (splat(Scalar, tag), Vector::splat(Scalar, self.width));
        // The next draw waits for this tag, and an update has usually just pushed the old one.
        let is_pushed = self.tag == A::IDENTITY;
        self.tag = first(if is_pushed { tag } else { A::compose(tag, splat(Scalar, self.tag)) });
        self.total = first(A::apply(tag, splat(Scalar, self.total), width));
        self.operations.pushing += A::COST * 2;
    }

    /// Changes everything below `key`, and returns the mass from `key` on. If `key` falls within an
    /// interval, that is cut in two. It must lie in the tree's half-open domain.
    ///
    /// `change` gives the tag that acts as its argument does and then makes the change. Composing two
    /// whole tags would spend half of the arithmetic on zeros and ones. `divide` gives the masses on
    /// the two sides of the cut, from the interval's ends and from what the whole interval would have
    /// with the change and without it.
    ///
    /// Waiting for results costs more here than computing them, so the order matters. Each search
    /// is followed by a push that does not need its result, and the leaf's entries move last.
    #[inline(always)]
    pub fn apply_below<S: Simd>(
        &mut self,
        simd: S,
        key: f64,
        change: impl Fn(Packed<S, T>) -> Packed<S, T>,
        divide: impl Fn((f64, f64), [[f64; M]; 2]) -> [[f64; M]; 2],
        marks: Marks,
    ) -> [f64; M] {
        let mut pending = splat(simd, std::mem::replace(&mut self.tag, A::IDENTITY));
        let mut above = splat(simd, A::ZERO);
        let mut number = self.root;
        for step in self.path[..self.height].iter_mut().rev() {
            marks.begin(SEARCHING);
            let Branch { children, intervals, tags } = &mut self.branches[number as usize];
            let slot = intervals.locate(simd, key);
            *step = (number, slot);
            number = children[slot];
            marks.begin(PUSHING);
            let sides = [change(pending), pending];
            above = Self::push_beside(simd, intervals, Some(tags), key, sides, above);
            // The child that holds the key took the upper tag, and passes it on.
            pending = splat(simd, tags.get(slot));
            tags.set(slot, A::IDENTITY);
        }

        marks.begin(SEARCHING);
        let leaf = &mut self.leaves[number];
        let slot = leaf.locate(simd, key);
        let ((start, stop), end) = (leaf.interval(slot), leaf.end());
        let mass = splat(simd, leaf.masses.get(slot));
        marks.begin(PUSHING);
        let lower = change(pending);
        above = Self::push_beside(simd, leaf, None, key, [lower, pending], above);
        let width = Vector::splat(simd, stop - start);
        let wholes = [first(A::apply(lower, mass, width)), first(A::apply(pending, mass, width))];
        let [left, right] =
            if start < key { divide((start, stop), wholes) } else { [A::ZERO, wholes[1]] };

        marks.begin(SUMMING);
        let add = |a, b| first(A::add(splat(Scalar, a), splat(Scalar, b)));
        let mut sum = add(add(left, right), leaf.total::<A, S, T>(simd));
        for &(node, slot) in &self.path[..self.height] {
            let intervals = &mut self.branches[node as usize].intervals;
            let beside = intervals.total::<A, S, T>(simd);
            intervals.masses.set(slot % SLOTS, sum);
            sum = add(sum, beside);
        }
        self.total = sum;
        let above = add(total::<A, S, M, T>(above), right);

        marks.begin(SPLITTING);
        self.operations.splitting += A::COST * leaf.settle(simd, slot, key, [left, right]);
        self.operations.searching += SLOTS * (self.height + 1);
        self.operations.pushing += A::COST * SLOTS * (2 * self.height + 1);
        self.operations.summing += A::COST * 2 * SLOTS * (self.height + 1);

        if leaf.end() < end {
            let mut split = Some(self.split_leaf(simd, number, end));
            while let Some(halves) = split {
                let end = self.adopt(simd, halves);
                split = self.split_branch(simd, halves.level, end);
            }
        }
        above
    }

    /// The intervals of a leaf, on level 0, or of a branch.
    fn intervals(&self, level: usize, node: u32) -> &Intervals<M> {
        if level == 0 { &self.leaves[node] } else { &self.branches[node as usize].intervals }
    }

    /// The mass in one slot, once a pending tag has been applied.
    fn mass_in(node: &Intervals<M>, slot: usize, pending: Packed<Scalar, T>) -> Packed<Scalar, M> {
        let (start, end) = node.interval(slot);
        A::apply(pending, splat(Scalar, node.masses.get(slot)), Vector::splat(Scalar, end - start))
    }

    /// Applies one tag to a node's entries below `key` and another to those above it, and adds the
    /// latter's masses to `above`. The entry that holds the key takes the upper tag, and is left
    /// with no mass.
    #[inline(always)]
    fn push_beside<S: Simd>(
        simd: S,
        intervals: &mut Intervals<M>,
        mut tags: Option<&mut Rows<T>>,
        key: f64,
        [lower, upper]: [Packed<S, T>; 2],
        mut above: Packed<S, M>,
    ) -> Packed<S, M> {
        let zero = splat(simd, A::ZERO);
        let (cut, end) = (Vector::splat(simd, key), intervals.end());
        for vector in 0..vectors::<S>() {
            let [starts, ends] = intervals.bounds(simd, vector, end);
            let (is_below, is_above) = (ends.at_most(cut), cut.less(starts));
            let own = is_below.select_each(lower, upper);
            let masses = A::apply(own, intervals.masses.load(simd, vector), ends - starts);
            let masses_above = is_above.select_each(masses, zero);
            intervals.masses.store(vector, is_below.select_each(masses, masses_above));
            above = A::add(above, masses_above);
            if let Some(tags) = &mut tags {
                tags.store(vector, A::compose(own, tags.load(simd, vector)));
            }
        }
        above
    }

    /// Splits the full leaf at the end of the path, which ends at `end`.
    #[inline(always)]
    fn split_leaf<S: Simd>(&mut self, simd: S, leaf: u32, end: f64) -> Split<M> {
        let lower = &mut self.leaves[leaf];
        let upper = lower.split_off(end, A::ZERO);
        let masses = [lower.total::<A, S, T>(simd), upper.total::<A, S, T>(simd)];
        Split { level: 0, key: upper.starts[0], masses, numbers: [leaf, self.leaves.push(upper)] }
    }

    /// Enters a split in the parent on the path, and returns where that parent ends.
    #[inline(always)]
    fn adopt<S: Simd>(&mut self, simd: S, split: Split<M>) -> f64 {
        if split.level == self.height {
            self.deepen(split.numbers);
        }
        // Half a node has moved, both halves were added up, and the parent's entries move.
        self.operations.splitting += A::COST * (SLOTS / 2 + 2 * SLOTS + SLOTS);
        let (node, slot) = self.path[split.level];
        let parent = &mut self.branches[node as usize];
        let end = parent.intervals.end();
        parent.adopt(simd, slot, split);
        end
    }

    /// Splits the branch at one step of the path, which ends at `end`, if it is full.
    ///
    /// This is rare, but its aligned node makes the kernel align its stack. Out of line, it would
    /// leave the kernel to spill its vectors across cache lines.
    #[inline(always)]
    fn split_branch<S: Simd>(&mut self, simd: S, step: usize, end: f64) -> Option<Split<M>> {
        let (node, _) = self.path[step];
        let lower = &mut self.branches[node as usize];
        if lower.intervals.end() == end {
            return None;
        }
        let upper = lower.split_off(end, A::ZERO);
        let masses =
            [lower.intervals.total::<A, S, T>(simd), upper.intervals.total::<A, S, T>(simd)];
        let key = upper.intervals.starts[0];
        Some(Split { level: step + 1, key, masses, numbers: [node, self.add_branch(upper)] })
    }

    fn add_branch(&mut self, branch: Branch<M, T>) -> u32 {
        if self.branches.len() == self.branches.capacity() {
            self.branches.reserve_exact(self.branches.len() / 4 + 4);
        }
        self.branches.push(branch);
        self.branches.len() as u32 - 1
    }

    /// Puts a new root above the old one, which has split in these halves, and on the path.
    #[cold]
    fn deepen(&mut self, [lower, upper]: [u32; 2]) {
        let start = self.intervals(self.height, lower).starts[0];
        let end = self.intervals(self.height, upper).end();
        let intervals = Intervals::single(start, end, self.total, A::ZERO);
        let mut tags = Rows::filled([0.0; T]);
        tags.set(0, A::IDENTITY);
        self.root = self.add_branch(Branch { children: [self.root; SLOTS], intervals, tags });
        self.path[self.height] = (self.root, 0);
        self.height += 1;
    }

    /// Calls `visit` with the ends and the mass of every interval, from left to right, in O(n).
    pub fn for_each(&mut self, mut visit: impl FnMut((f64, f64), [f64; M])) {
        let mut stack = vec![(self.root, self.height, splat(Scalar, self.tag))];
        while let Some((node, height, pending)) = stack.pop() {
            self.operations.pushing += A::COST * SLOTS;
            let intervals = self.intervals(height, node);
            let used = 0..intervals.starts.partition_point(|&start| start < intervals.end());
            if height > 0 {
                let branch = &self.branches[node as usize];
                let within = |slot| branch.pending_in::<A, _>(Scalar, slot, pending);
                stack.extend(used.rev().map(|i| (branch.children[i], height - 1, within(i))));
                continue;
            }
            for slot in used {
                visit(intervals.interval(slot), first(Self::mass_in(intervals, slot, pending)));
            }
        }
    }

    /// The same tree over another algebra. `mass` is also given the interval's width.
    pub fn map<B: Algebra<N, U>, const N: usize, const U: usize>(
        self,
        mass: impl Fn([f64; M], f64) -> [f64; N],
        tag: impl Fn([f64; T]) -> [f64; U],
    ) -> LazyTree<B, N, U> {
        let convert = |old, width| if width > 0.0 { mass(old, width) } else { B::ZERO };
        let branch = |old: &Branch<M, T>| {
            let mut tags = Rows::filled([0.0; U]);
            (0..SLOTS).for_each(|slot| tags.set(slot, tag(old.tags.get(slot))));
            Branch { children: old.children, intervals: old.intervals.map(convert), tags }
        };
        let leaves = self.leaves.map(|leaf| leaf.map(convert));
        let branches = Vec::from_iter(self.branches.iter().map(branch));
        let pushing = self.operations.pushing + B::COST * SLOTS * (leaves.len() + branches.len());
        LazyTree {
            leaves,
            branches,
            root: self.root,
            height: self.height,
            tag: tag(self.tag),
            operations: Operations { pushing, ..self.operations },
            ..LazyTree::new(0.0, self.width, mass(self.total, self.width))
        }
    }
}

#[cfg(test)]
mod tests;
