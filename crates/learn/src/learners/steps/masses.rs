//! The algebras in which the tree writes a rule that shares, from the cheapest to the most general.

use shiftbench_base::simd::{Simd, Vector};

use super::RuleState;
use crate::learners::lazy_tree::{Algebra, Packed};
use crate::support::wide::{Magnitude, Wide, packed};

/// An algebra in which the rule can be written. A mass weighs what it does under p. The provided
/// methods are for masses of plain numbers.
pub(super) trait Masses<const M: usize, const T: usize>: Algebra<M, T> {
    type Number: Magnitude;

    /// The mass under p.
    #[inline(always)]
    fn current(mass: [f64; M]) -> Self::Number {
        Self::Number::of(mass[0])
    }

    #[inline(always)]
    fn part(mut mass: [f64; M], share: Self::Number) -> [f64; M] {
        mass.iter_mut().for_each(|number| *number *= share.get());
        mass
    }

    /// The tag that acts as `tag` does and then multiplies p.
    fn scaled<S: Simd>(tag: Packed<S, T>, factor: Self::Number) -> Packed<S, T>;

    /// Divides p by its total, then mixes p and q.
    fn sharing(total: Self::Number, state: &RuleState) -> [f64; T];
}

/// Fixed Share: the tag [a, b] is p ↦ a·p + b·width. The keys give the widths, so q is not stored.
pub(super) struct Affine;

impl Algebra<1, 2> for Affine {
    const IDENTITY: [f64; 2] = [1.0, 0.0];

    #[inline(always)]
    fn apply<S: Simd>([a, b]: Packed<S, 2>, [p]: Packed<S, 1>, width: Vector<S>) -> Packed<S, 1> {
        [a.mul_add(p, b * width)]
    }

    #[inline(always)]
    fn compose<S: Simd>([a, b]: Packed<S, 2>, inner: Packed<S, 2>) -> Packed<S, 2> {
        [a * inner[0], a.mul_add(inner[1], b)]
    }
}

impl Masses<1, 2> for Affine {
    type Number = f64;

    #[inline(always)]
    fn scaled<S: Simd>([a, b]: Packed<S, 2>, factor: f64) -> Packed<S, 2> {
        let factor = a.constant(factor);
        [factor * a, factor * b]
    }

    #[inline(always)]
    fn sharing(total: f64, state: &RuleState) -> [f64; 2] {
        let share = state.rule.share();
        [(1.0 - share) / total, share * state.uniform_density]
    }
}

/// Generalized Share: pairs (p, q) under 2×2 matrices, stored by columns.
pub(super) struct Mixed;

impl Algebra<2, 4> for Mixed {
    const IDENTITY: [f64; 4] = [1.0, 0.0, 0.0, 1.0];

    #[inline(always)]
    fn apply<S: Simd>(tag: Packed<S, 4>, [p, q]: Packed<S, 2>, _: Vector<S>) -> Packed<S, 2> {
        [tag[0].mul_add(p, tag[2] * q), tag[1].mul_add(p, tag[3] * q)]
    }

    #[inline(always)]
    fn compose<S: Simd>(outer: Packed<S, 4>, inner: Packed<S, 4>) -> Packed<S, 4> {
        let unused = outer[0];
        let [a, b] = Self::apply(outer, [inner[0], inner[1]], unused);
        let [c, d] = Self::apply(outer, [inner[2], inner[3]], unused);
        [a, b, c, d]
    }
}

impl Masses<2, 4> for Mixed {
    type Number = f64;

    #[inline(always)]
    fn scaled<S: Simd>([a, b, c, d]: Packed<S, 4>, factor: f64) -> Packed<S, 4> {
        let factor = a.constant(factor);
        [factor * a, b, factor * c, d]
    }

    #[inline(always)]
    fn sharing(total: f64, state: &RuleState) -> [f64; 4] {
        mixing_matrix(total, state)
    }
}

#[inline(always)]
fn mixing_matrix<N: Magnitude>(total: N, state: &RuleState) -> [N; 4] {
    let stay = N::of(1.0 - state.rule.share()) / total;
    let share = N::of(state.rule.share());
    let [newest, kept] = state.blends.weights::<N>();
    [stay, newest * stay, share, newest * share + kept]
}

/// [`Mixed`] in wide numbers, which also serves Fixed Share. The entries of one tag can lie any
/// distance apart, so each has its own exponent.
pub(super) struct WideMixed;

impl WideMixed {
    #[inline(always)]
    pub fn mass([p, q]: [Wide; 2]) -> [f64; 4] {
        bytemuck::cast([p.pack(), q.pack()])
    }

    #[inline(always)]
    pub fn tag([a, b, c, d]: [Wide; 4]) -> [f64; 8] {
        bytemuck::cast([a.pack(), b.pack(), c.pack(), d.pack()])
    }
}

impl Algebra<4, 8> for WideMixed {
    const ZERO: [f64; 4] = [packed::ZERO[0], packed::ZERO[1], packed::ZERO[0], packed::ZERO[1]];
    const IDENTITY: [f64; 8] = {
        let (one, zero) = (packed::ONE, packed::ZERO);
        [one[0], one[1], zero[0], zero[1], zero[0], zero[1], one[0], one[1]]
    };
    /// An operation works on the exponents as well as the mantissas.
    const COST: usize = 2;

    #[inline(always)]
    fn add<S: Simd>(a: Packed<S, 4>, b: Packed<S, 4>) -> Packed<S, 4> {
        let p = packed::add([a[0], a[1]], [b[0], b[1]]);
        let q = packed::add([a[2], a[3]], [b[2], b[3]]);
        [p[0], p[1], q[0], q[1]]
    }

    #[inline(always)]
    fn apply<S: Simd>(tag: Packed<S, 8>, mass: Packed<S, 4>, _: Vector<S>) -> Packed<S, 4> {
        let (p, q) = ([mass[0], mass[1]], [mass[2], mass[3]]);
        let new_p = packed::sum_of_products([tag[0], tag[1]], p, [tag[4], tag[5]], q);
        let new_q = packed::sum_of_products([tag[2], tag[3]], p, [tag[6], tag[7]], q);
        [new_p[0], new_p[1], new_q[0], new_q[1]]
    }

    #[inline(always)]
    fn compose<S: Simd>(outer: Packed<S, 8>, inner: Packed<S, 8>) -> Packed<S, 8> {
        let unused = outer[0];
        let [a, b, c, d] = Self::apply(outer, [inner[0], inner[1], inner[2], inner[3]], unused);
        let [e, f, g, h] = Self::apply(outer, [inner[4], inner[5], inner[6], inner[7]], unused);
        [a, b, c, d, e, f, g, h]
    }

    #[inline(always)]
    fn weight<S: Simd>(mass: Packed<S, 4>) -> Vector<S> {
        packed::get([mass[0], mass[1]])
    }
}

impl Masses<4, 8> for WideMixed {
    type Number = Wide;

    #[inline(always)]
    fn current(mass: [f64; 4]) -> Wide {
        Wide::unpack([mass[0], mass[1]])
    }

    #[inline(always)]
    fn part(mass: [f64; 4], share: Wide) -> [f64; 4] {
        Self::mass([Self::current(mass) * share, Wide::unpack([mass[2], mass[3]]) * share])
    }

    #[inline(always)]
    fn scaled<S: Simd>(mut tag: Packed<S, 8>, factor: Wide) -> Packed<S, 8> {
        let [mantissa, exponent] = factor.pack();
        let factor = [tag[0].constant(mantissa), tag[0].constant(exponent)];
        [tag[0], tag[1]] = packed::multiply(factor, [tag[0], tag[1]]);
        [tag[4], tag[5]] = packed::multiply(factor, [tag[4], tag[5]]);
        tag
    }

    #[inline(always)]
    fn sharing(total: Wide, state: &RuleState) -> [f64; 8] {
        Self::tag(mixing_matrix(total, state))
    }
}
