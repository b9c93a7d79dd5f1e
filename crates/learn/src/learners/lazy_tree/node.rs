//! The tree's nodes. Keys, masses and tags lie in rows of their own, so that a search or a push
//! is a few vector operations with no branch.

use shiftbench_base::simd::{Simd, Vector};

use super::algebra::{Algebra, Packed, splat, total};

/// The slots in a node: two AVX-512 vectors, or two cache lines, for each row.
pub(super) const SLOTS: usize = 16;

const HALF: usize = SLOTS / 2;

const SLOT_NUMBERS: Row = [0., 1., 2., 3., 4., 5., 6., 7., 8., 9., 10., 11., 12., 13., 14., 15.];

pub(super) type Row = [f64; SLOTS];

/// The vectors in a row.
#[inline(always)]
pub(super) fn vectors<S: Simd>() -> usize {
    // Unrolling sixteen scalar passes would multiply the code, and the time to compile it.
    if S::IS_SCALAR { std::hint::black_box(SLOTS) } else { SLOTS / Vector::<S>::LANES }
}

/// For one vector of slots, 1 in those before `slot` and 0 in the rest. Multiplying by this takes
/// fewer instructions than comparing and selecting.
#[inline(always)]
pub(super) fn ones_before<S: Simd>(simd: S, vector: usize, slot: usize) -> Vector<S> {
    const ONES_FIRST: [Row; 2] = [[1.0; SLOTS], [0.0; SLOTS]];
    Vector::load(simd, &ONES_FIRST.as_flattened()[SLOTS - slot..], vector)
}

/// For one vector of slots, 1 from `slot` on and 0 before it.
#[inline(always)]
pub(super) fn ones_from<S: Simd>(simd: S, vector: usize, slot: usize) -> Vector<S> {
    const ZEROS_FIRST: [Row; 2] = [[0.0; SLOTS], [1.0; SLOTS]];
    Vector::load(simd, &ZEROS_FIRST.as_flattened()[SLOTS - slot..], vector)
}

/// How many numbers of an ascending row do not exceed `bound`. The last may go uncounted.
///
/// AVX-512 counts a comparison's lanes in two instructions. Narrower vectors need a long chain of
/// shuffles, so two rounds of three comparisons are faster, in the integer units.
#[inline(always)]
pub(super) fn rank<S: Simd>(simd: S, row: &Row, bound: f64) -> usize {
    let mut count = 0;
    if Vector::<S>::LANES >= HALF {
        for vector in 0..vectors::<S>() {
            count += Vector::load(simd, row, vector).at_most(Vector::splat(simd, bound)).count();
        }
        return count;
    }
    // The bits of numbers sort as the numbers do, but in reverse if both are negative. Adding zero
    // turns −0 into 0.
    let bits = (bound + 0.0).to_bits().cast_signed();
    let flip = if bits < 0 { i64::MAX } else { 0 };
    for stride in [4, 1] {
        let mut passed = 0;
        for probe in 1..4 {
            let number = row[count + probe * stride - 1].to_bits().cast_signed();
            passed += usize::from(number ^ flip <= bits ^ flip);
        }
        count += passed * stride;
    }
    count
}

/// `N` numbers for each slot.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Rows<const N: usize>(pub [Row; N]);

/// Consecutive intervals and their masses.
///
/// Unused slots are empty intervals at the node's end, of no mass. Between operations the last
/// slot is always unused, so it holds that end.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(super) struct Intervals<const M: usize> {
    pub starts: Row,
    pub masses: Rows<M>,
}

#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(super) struct Branch<const M: usize, const T: usize> {
    pub children: [u32; SLOTS],
    /// Each child's mass, with its tag already applied.
    pub intervals: Intervals<M>,
    /// What has yet to be applied within each child. Unused slots start at zero, not at the
    /// identity: nothing resets them, and they would decay into slow subnormal numbers.
    pub tags: Rows<T>,
}

impl<const N: usize> Rows<N> {
    #[inline(always)]
    pub fn filled(numbers: [f64; N]) -> Self {
        let mut rows = [[0.0; SLOTS]; N];
        for index in 0..N {
            rows[index] = [numbers[index]; SLOTS];
        }
        Self(rows)
    }

    #[inline(always)]
    pub fn get(&self, slot: usize) -> [f64; N] {
        let mut numbers = [0.0; N];
        for (number, row) in numbers.iter_mut().zip(&self.0) {
            *number = row[slot];
        }
        numbers
    }

    #[inline(always)]
    pub fn set(&mut self, slot: usize, numbers: [f64; N]) {
        for (row, number) in self.0.iter_mut().zip(numbers) {
            row[slot] = number;
        }
    }

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S, vector: usize) -> Packed<S, N> {
        let mut packed = [Vector::splat(simd, 0.0); N];
        for (number, row) in packed.iter_mut().zip(&self.0) {
            *number = Vector::load(simd, row, vector);
        }
        packed
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, vector: usize, packed: Packed<S, N>) {
        for (row, number) in self.0.iter_mut().zip(&packed) {
            number.store(row, vector);
        }
    }

    /// Puts two entries in the place of one, and drops the last.
    #[inline(always)]
    pub fn divide<S: Simd>(&mut self, simd: S, slot: usize, [left, right]: [[f64; N]; 2]) {
        for index in 0..N {
            divide(simd, &mut self.0[index], slot, [left[index], right[index]]);
        }
    }

    /// Moves the upper half of the slots to new rows, and leaves `unused` in the rest of both.
    #[inline(always)]
    pub fn split_off(&mut self, unused: [f64; N]) -> Self {
        let mut upper = Self::filled(unused);
        for (lower, upper) in self.0.iter_mut().zip(&mut upper.0) {
            lower[HALF..].swap_with_slice(&mut upper[..HALF]);
        }
        upper
    }
}

#[inline(always)]
fn divide<S: Simd>(simd: S, row: &mut Row, slot: usize, [left, right]: [f64; 2]) {
    if S::IS_SCALAR {
        row.copy_within(slot..SLOTS - 1, slot + 1);
        return row[slot..][..2].copy_from_slice(&[left, right]);
    }
    let slot = Vector::splat(simd, SLOT_NUMBERS[slot]);
    let (left, right) = (slot.constant(left), slot.constant(right));
    // The entry is replaced by `right` and then moved up, which leaves its place to `left`.
    let mut previous = right;
    for vector in 0..vectors::<S>() {
        let numbers = Vector::load(simd, &SLOT_NUMBERS, vector);
        let (is_before, is_after) = (numbers.less(slot), slot.less(numbers));
        let old = Vector::load(simd, row, vector);
        let moving = is_after.select(old, right);
        let moved = previous.window(moving, Vector::<S>::LANES - 1);
        is_after.select(moved, is_before.select(old, left)).store(row, vector);
        previous = moving;
    }
}

impl<const M: usize> Intervals<M> {
    pub fn single(start: f64, end: f64, mass: [f64; M], zero: [f64; M]) -> Self {
        let mut single = Self { starts: [end; SLOTS], masses: Rows::filled(zero) };
        single.starts[0] = start;
        single.masses.set(0, mass);
        single
    }

    /// Where the node ends, unless an insertion has just filled it.
    #[inline(always)]
    pub fn end(&self) -> f64 {
        self.starts[SLOTS - 1]
    }

    #[inline(always)]
    pub fn interval(&self, slot: usize) -> (f64, f64) {
        (self.starts[slot], self.starts[(slot + 1).min(SLOTS - 1)])
    }

    /// The slot that holds `key`, which must lie in the node.
    #[inline(always)]
    pub fn locate<S: Simd>(&self, simd: S, key: f64) -> usize {
        rank(simd, &self.starts, key).wrapping_sub(1) % SLOTS
    }

    /// The starts and the ends of one vector of slots, in a node that ends at `end`.
    #[inline(always)]
    pub fn bounds<S: Simd>(&self, simd: S, vector: usize, end: f64) -> [Vector<S>; 2] {
        let starts = Vector::load(simd, &self.starts, vector);
        if vector + 1 < vectors::<S>() {
            [starts, Vector::load(simd, &self.starts[1..], vector)]
        } else {
            [starts, starts.window(starts.constant(end), 1)]
        }
    }

    /// Stores the masses on the two sides of `key` within one interval, which is cut in two unless
    /// it starts there. Returns the number of entries moved.
    #[inline(always)]
    pub fn settle<S: Simd>(
        &mut self,
        simd: S,
        slot: usize,
        key: f64,
        sides: [[f64; M]; 2],
    ) -> usize {
        if self.starts[slot] == key {
            self.masses.set(slot, sides[1]);
            return 0;
        }
        self.divide(simd, slot, key, sides);
        SLOTS
    }

    /// Cuts one interval in two at `key`.
    #[inline(always)]
    fn divide<S: Simd>(&mut self, simd: S, slot: usize, key: f64, masses: [[f64; M]; 2]) {
        let key = Vector::splat(simd, key);
        let mut previous = key;
        for vector in 0..vectors::<S>() {
            let starts = Vector::load(simd, &self.starts, vector);
            let moved = previous.window(starts, Vector::<S>::LANES - 1);
            starts.min(moved.max(key)).store(&mut self.starts, vector);
            previous = starts;
        }
        self.masses.divide(simd, slot, masses);
    }

    /// Moves the upper half of a full node, which ends at `end`, to a new one.
    #[inline(always)]
    pub fn split_off(&mut self, end: f64, zero: [f64; M]) -> Self {
        let (middle, mut starts) = (self.starts[HALF], [end; SLOTS]);
        starts[..HALF].copy_from_slice(&self.starts[HALF..]);
        self.starts[HALF..].fill(middle);
        Self { starts, masses: self.masses.split_off(zero) }
    }

    #[inline(always)]
    pub fn total<A: Algebra<M, T>, S: Simd, const T: usize>(&self, simd: S) -> [f64; M] {
        let mut sums = self.masses.load(simd, 0);
        for vector in 1..vectors::<S>() {
            sums = A::add(sums, self.masses.load(simd, vector));
        }
        total::<A, S, M, T>(sums)
    }

    /// Converts each mass, given its interval's width.
    pub fn map<const N: usize>(&self, convert: impl Fn([f64; M], f64) -> [f64; N]) -> Intervals<N> {
        let mut masses = Rows::filled([0.0; N]);
        for slot in 0..SLOTS {
            let (start, end) = self.interval(slot);
            masses.set(slot, convert(self.masses.get(slot), end - start));
        }
        Intervals { starts: self.starts, masses }
    }
}

impl<const M: usize, const T: usize> Branch<M, T> {
    /// Records that the child in `slot` has split. Both halves keep its tag, which is not applied
    /// to their masses.
    #[inline(always)]
    pub fn adopt<S: Simd>(&mut self, simd: S, slot: usize, split: Split<M>) {
        self.intervals.divide(simd, slot, split.key, split.masses);
        self.tags.divide(simd, slot, [self.tags.get(slot); 2]);
        let old = self.children;
        for later in 1..SLOTS {
            self.children[later] = if later > slot { old[later - 1] } else { old[later] };
        }
        self.children[slot + 1] = split.numbers[1];
    }

    #[inline(always)]
    pub fn split_off(&mut self, end: f64, zero: [f64; M]) -> Self {
        let mut children = self.children;
        children.copy_within(HALF.., 0);
        let intervals = self.intervals.split_off(end, zero);
        Self { children, intervals, tags: self.tags.split_off([0.0; T]) }
    }

    /// The tag that is pending within one child, given the one pending here.
    #[inline(always)]
    pub fn pending_in<A: Algebra<M, T>, S: Simd>(
        &self,
        simd: S,
        slot: usize,
        pending: Packed<S, T>,
    ) -> Packed<S, T> {
        A::compose(pending, splat(simd, self.tags.get(slot)))
    }
}

/// What a parent must learn of a child that has split.
#[derive(Clone, Copy)]
pub(super) struct Split<const M: usize> {
    /// The level of the halves, which is 0 for leaves.
    pub level: usize,
    pub numbers: [u32; 2],
    /// Where the upper half starts.
    pub key: f64,
    pub masses: [[f64; M]; 2],
}
