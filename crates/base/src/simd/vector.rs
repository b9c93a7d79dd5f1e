//! A SIMD vector of `f64` with operators, for kernels that the compiler would not vectorise alone.
//!
//! At the scalar level a vector has one lane, so the same code serves every level.

use bytemuck::{bytes_of, bytes_of_mut, cast};
use pulp::Simd;

/// The most lanes that any level has.
const MAX_LANES: usize = 8;

/// Adding this to a whole number below 2²⁰ leaves it in the low bits of the upper 32.
const UPPER_ROUNDER: f64 = (1 << 20) as f64;
const EXPONENT_BIAS: f64 = 1023.0;
const FRACTION_BITS: u64 = (1 << 52) - 1;

/// As many numbers as one register holds. None may be NaN.
#[derive(Clone, Copy, Debug)]
pub struct Vector<S: Simd>(S, S::f64s);

/// The outcome of a comparison in each lane.
#[derive(Clone, Copy, Debug)]
pub struct Mask<S: Simd>(S, S::m64s);

impl<S: Simd> Vector<S> {
    /// The numbers in one vector.
    pub const LANES: usize = S::F64_LANES;

    /// The same number in every lane.
    #[inline(always)]
    pub fn splat(simd: S, value: f64) -> Self {
        Self(simd, simd.splat_f64s(value))
    }

    /// The same number in every lane, at this vector's level.
    #[inline(always)]
    pub fn constant(self, value: f64) -> Self {
        Self::splat(self.0, value)
    }

    /// The `index`-th run of [`LANES`](Self::LANES) numbers.
    #[inline(always)]
    pub fn load(simd: S, values: &[f64], index: usize) -> Self {
        Self(simd, S::as_simd_f64s(values).0[index])
    }

    /// Overwrites the `index`-th run.
    #[inline(always)]
    pub fn store(self, values: &mut [f64], index: usize) {
        S::as_mut_simd_f64s(values).0[index] = self.1;
    }

    #[inline(always)]
    fn lanes(self) -> [f64; MAX_LANES] {
        let mut lanes = [0.0; MAX_LANES];
        bytes_of_mut(&mut lanes)[..8 * Self::LANES].copy_from_slice(bytes_of(&self.1));
        lanes
    }

    /// The number in the first lane.
    #[inline(always)]
    pub fn first(self) -> f64 {
        self.lanes()[0]
    }

    /// The lanes from `start` on of this vector followed by `next`. With a constant `start` it
    /// compiles to one or two shuffles.
    #[inline(always)]
    pub fn window(self, next: Self, start: usize) -> Self {
        let own = self.lanes();
        let later = next.lanes();
        let mut lanes = [0.0; MAX_LANES];
        for (lane, value) in lanes.iter_mut().enumerate().take(Self::LANES) {
            let from = lane + start;
            *value = if from < Self::LANES { own[from] } else { later[from - Self::LANES] };
        }
        Self::load(self.0, &lanes, 0)
    }

    /// The sum of the lanes.
    #[inline(always)]
    pub fn sum(self) -> f64 {
        self.0.reduce_sum_f64s(self.1)
    }

    /// The least and the greatest of the lanes.
    #[inline(always)]
    pub fn extremes(self) -> (f64, f64) {
        (self.0.reduce_min_f64s(self.1), self.0.reduce_max_f64s(self.1))
    }

    instructions! {
        /// `self`·`factor` + `addend`, fused wherever that is an instruction.
        pub fn mul_add(factor, addend) = mul_add_e_f64s;
    }

    /// The larger in each lane.
    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        // `f64::max` spends three more instructions on NaN than a comparison does.
        if S::IS_SCALAR {
            return other.less(self).select(self, other);
        }
        Self(self.0, self.0.max_f64s(self.1, other.1))
    }

    /// The smaller in each lane.
    #[inline(always)]
    pub fn min(self, other: Self) -> Self {
        if S::IS_SCALAR {
            return self.less(other).select(self, other);
        }
        Self(self.0, self.0.min_f64s(self.1, other.1))
    }

    /// The lanes in which this is below `other`.
    #[inline(always)]
    pub fn less(self, other: Self) -> Mask<S> {
        Mask(self.0, self.0.less_than_f64s(self.1, other.1))
    }

    /// The lanes in which this is not above `other`.
    #[inline(always)]
    pub fn at_most(self, other: Self) -> Mask<S> {
        Mask(self.0, self.0.less_than_or_equal_f64s(self.1, other.1))
    }

    /// 2 to the power of a whole number up to 1023. Powers below 2⁻¹⁰²² become 0.
    #[inline(always)]
    pub fn power_of_two(self) -> Self {
        let simd = self.0;
        let biased =
            self.max(self.constant(-EXPONENT_BIAS)) + self.constant(UPPER_ROUNDER + EXPONENT_BIAS);
        if S::IS_SCALAR {
            return self.constant(f64::from_bits(biased.first().to_bits() << 20));
        }
        Self(simd, cast(simd.wrapping_dyn_shl_u32s(cast(biased.1), simd.splat_u32s(20))))
    }

    /// The mantissa in [1, 2) and the exponent of a positive normal number.
    #[inline(always)]
    pub fn mantissa_and_exponent(self) -> [Self; 2] {
        let simd = self.0;
        let fraction = simd.and_f64s(self.1, simd.splat_f64s(f64::from_bits(FRACTION_BITS)));
        let power = simd.and_f64s(self.1, simd.splat_f64s(f64::from_bits(!FRACTION_BITS)));
        let shifted = if S::IS_SCALAR {
            simd.splat_f64s(f64::from_bits(Self(simd, power).first().to_bits() >> 20))
        } else {
            cast(simd.wrapping_dyn_shr_u32s(cast(power), simd.splat_u32s(20)))
        };
        let biased = Self(simd, simd.or_f64s(shifted, simd.splat_f64s(UPPER_ROUNDER)));
        [
            Self(simd, simd.or_f64s(fraction, simd.splat_f64s(1.0))),
            biased - self.constant(UPPER_ROUNDER + EXPONENT_BIAS),
        ]
    }
}

impl<S: Simd> Mask<S> {
    /// One vector's lanes where the comparison held, and the other's elsewhere.
    #[inline(always)]
    pub fn select(self, if_true: Vector<S>, if_false: Vector<S>) -> Vector<S> {
        Vector(self.0, cast(self.0.select_u64s(self.1, cast(if_true.1), cast(if_false.1))))
    }

    /// The same choice for each of several vectors.
    #[inline(always)]
    pub fn select_each<const N: usize>(
        self,
        if_true: [Vector<S>; N],
        mut if_false: [Vector<S>; N],
    ) -> [Vector<S>; N] {
        for index in 0..N {
            if_false[index] = self.select(if_true[index], if_false[index]);
        }
        if_false
    }

    /// The number of lanes in which the comparison held.
    #[inline(always)]
    pub fn count(self) -> usize {
        // A mask is either a bit for each lane, or a word of all ones or all zeros for each.
        let bytes = bytes_of(&self.1);
        if let [bits] = bytes {
            return bits.count_ones() as usize;
        }
        let mut count = 0;
        for &word in bytes.as_chunks::<8>().0 {
            count -= i64::from_ne_bytes(word);
        }
        count as usize
    }
}

operators!(Vector: add_f64s, sub_f64s, mul_f64s, div_f64s);

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::{SimdLevel, Vector32, dispatch};

    fn check<S: Simd>(simd: S) {
        let count = Vector::<S>::LANES;
        let values: Vec<f64> = (1..=16).map(f64::from).collect();
        let [low, high] = [0, 1].map(|index| Vector::load(simd, &values, index));
        for start in 0..=count {
            assert_eq!(low.window(high, start).lanes()[..count], values[start..][..count]);
            assert_eq!(low.at_most(low.constant(start as f64)).count(), start);
        }
        for exponent in -1022..=1023 {
            let power = low.constant(f64::from(exponent)).power_of_two();
            assert_eq!(power.first(), libm::ldexp(1.0, exponent));
            let parts = (power * low.constant(1.1)).mantissa_and_exponent();
            assert_eq!(parts.map(Vector::first), [1.1, f64::from(exponent)]);
        }
        assert_eq!(low.constant(-1e30).power_of_two().first(), 0.0);
    }

    fn check_in_f32<S: Simd>(simd: S) {
        let values: Vec<f32> = (0..32).map(|n| n as f32 - 20.5).collect();
        for (index, run) in values.chunks(Vector32::<S>::LANES).enumerate() {
            let x = Vector32::load(simd, &values, index);
            let three = x.constant(3.0);
            let result =
                three.greater(x).select(x.abs().sqrt(), x.negated_mul_add(three, x) / three);
            let plain = |&x: &f32| if x < 3.0 { x.abs().sqrt() } else { -2.0 * x / 3.0 };
            assert_eq!(result.lanes(), Vec::from_iter(run.iter().map(plain)));
            assert_eq!(x.smallest(), run[0]);
        }
    }

    #[test]
    fn every_level_agrees_with_plain_arithmetic() {
        for level in SimdLevel::available() {
            dispatch!(level, |simd| check(simd));
            dispatch!(level, |simd| check_in_f32(simd));
        }
    }
}
