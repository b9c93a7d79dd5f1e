//! What the lazy tree needs of its masses and tags.

use shiftbench_base::simd::{Simd, Vector};

/// A mass or a tag in each lane, as one vector for each of the `N` numbers that make it up.
pub(in crate::learners) type Packed<S, const N: usize> = [Vector<S>; N];

/// Masses of `M` numbers that add, and tags of `T` numbers that act on them. Unless an
/// algebra says otherwise, masses add number by number, and the first is their weight.
///
/// Laws: `add` is associative and commutative with identity `ZERO`, and `compose` is associative
/// with identity `IDENTITY`. `apply(compose(f, g), x, w) = apply(f, apply(g, x, w), w)`. `apply`
/// distributes over `add` when the widths add too, and takes `ZERO` at width 0 to `ZERO`.
pub(in crate::learners) trait Algebra<const M: usize, const T: usize> {
    const ZERO: [f64; M] = [0.0; M];
    const IDENTITY: [f64; T];
    /// The work that is counted for an operation on one mass or tag.
    const COST: usize = 1;

    #[inline(always)]
    fn add<S: Simd>(mut a: Packed<S, M>, b: Packed<S, M>) -> Packed<S, M> {
        for index in 0..M {
            a[index] = a[index] + b[index];
        }
        a
    }

    /// `width` is the difference of the interval's ends. An algebra whose keys do not measure
    /// length may still rely on its being positive exactly when the interval is not empty.
    fn apply<S: Simd>(tag: Packed<S, T>, mass: Packed<S, M>, width: Vector<S>) -> Packed<S, M>;

    fn compose<S: Simd>(outer: Packed<S, T>, inner: Packed<S, T>) -> Packed<S, T>;

    /// What a draw goes by. In a tree that is drawn from, it is not negative, and adds when masses do.
    #[inline(always)]
    fn weight<S: Simd>(mass: Packed<S, M>) -> Vector<S> {
        mass[0]
    }
}

#[inline(always)]
pub(super) fn splat<S: Simd, const N: usize>(simd: S, numbers: [f64; N]) -> Packed<S, N> {
    let mut packed = [Vector::splat(simd, 0.0); N];
    for index in 0..N {
        packed[index] = Vector::splat(simd, numbers[index]);
    }
    packed
}

/// The numbers in the first lane.
#[inline(always)]
pub(super) fn first<S: Simd, const N: usize>(packed: Packed<S, N>) -> [f64; N] {
    let mut numbers = [0.0; N];
    for index in 0..N {
        numbers[index] = packed[index].first();
    }
    numbers
}

/// The sum of the masses in all lanes.
#[inline(always)]
pub(super) fn total<A: Algebra<M, T>, S: Simd, const M: usize, const T: usize>(
    mut masses: Packed<S, M>,
) -> [f64; M] {
    masses = fold::<A, S, M, T>(masses, 4);
    masses = fold::<A, S, M, T>(masses, 2);
    first(fold::<A, S, M, T>(masses, 1))
}

/// Adds to each lane the one `step` lanes further on.
#[inline(always)]
fn fold<A: Algebra<M, T>, S: Simd, const M: usize, const T: usize>(
    masses: Packed<S, M>,
    step: usize,
) -> Packed<S, M> {
    if step >= Vector::<S>::LANES {
        return masses;
    }
    let mut rotated = masses;
    for number in &mut rotated {
        *number = number.window(*number, step);
    }
    A::add(masses, rotated)
}
