//! A SIMD vector of `f32`, with the methods of [`Vector`](super::Vector) and twice its lanes.

use bytemuck::{cast, cast_slice};
use pulp::Simd;

/// As many `f32`s as one register holds.
#[derive(Clone, Copy, Debug)]
pub struct Vector32<S: Simd>(S, S::f32s);

/// The outcome of a comparison in each lane.
#[derive(Clone, Copy, Debug)]
pub struct Mask32<S: Simd>(S, S::m32s);

/// An index for each lane.
#[derive(Clone, Copy, Debug)]
pub struct Indices<S: Simd>(S, S::u32s);

impl<S: Simd> Vector32<S> {
    /// The numbers in one vector.
    pub const LANES: usize = S::F32_LANES;

    /// The same number in every lane.
    #[inline(always)]
    pub fn splat(simd: S, value: f32) -> Self {
        Self(simd, simd.splat_f32s(value))
    }

    /// The same number in every lane, at this vector's level.
    #[inline(always)]
    pub fn constant(self, value: f32) -> Self {
        Self::splat(self.0, value)
    }

    /// The same index in every lane, at this vector's level.
    #[inline(always)]
    pub fn constant_index(self, index: usize) -> Indices<S> {
        Indices(self.0, self.0.splat_u32s(index as u32))
    }

    /// The `index`-th run of [`LANES`](Self::LANES) numbers.
    #[inline(always)]
    pub fn load(simd: S, values: &[f32], index: usize) -> Self {
        Self(simd, S::as_simd_f32s(values).0[index])
    }

    /// Overwrites the `index`-th run.
    #[inline(always)]
    pub fn store(self, values: &mut [f32], index: usize) {
        S::as_mut_simd_f32s(values).0[index] = self.1;
    }

    /// The number in each lane.
    #[inline(always)]
    pub fn lanes(&self) -> &[f32] {
        cast_slice(std::slice::from_ref(&self.1))
    }

    /// The least of the lanes.
    #[inline(always)]
    pub fn smallest(self) -> f32 {
        self.0.reduce_min_f32s(self.1)
    }

    /// The size of each lane.
    #[inline(always)]
    pub fn abs(self) -> Self {
        Self(self.0, cast(self.0.and_u32s(self.0.splat_u32s(u32::MAX >> 1), cast(self.1))))
    }

    /// The lanes in which this is above `other`, which NaN never is.
    #[inline(always)]
    pub fn greater(self, other: Self) -> Mask32<S> {
        Mask32(self.0, self.0.greater_than_f32s(self.1, other.1))
    }

    /// The same numbers with the bits of `mask` replaced by a tag, which must fit in them.
    #[inline(always)]
    pub fn tagged(self, tags: Indices<S>, mask: u32) -> Self {
        let kept = self.0.and_u32s(cast(self.1), self.0.splat_u32s(!mask));
        Self(self.0, cast(self.0.or_u32s(kept, tags.1)))
    }

    /// The tags that [`Self::tagged`] left.
    #[inline(always)]
    pub fn tags(self, mask: u32) -> Indices<S> {
        Indices(self.0, self.0.and_u32s(cast(self.1), self.0.splat_u32s(mask)))
    }

    /// Like [`Self::max`], unless both are negative. It compares the bits as integers, which
    /// leaves the units that multiply free.
    #[inline(always)]
    pub fn max_by_bits(self, other: Self) -> Self {
        Self(self.0, cast(self.0.max_i32s(cast(self.1), cast(other.1))))
    }

    instructions! {
        /// `self`·`factor` + `addend`, fused wherever that is an instruction.
        pub fn mul_add(factor, addend) = mul_add_e_f32s;
        /// `addend` − `self`·`factor`, fused likewise.
        pub fn negated_mul_add(factor, addend) = negate_mul_add_e_f32s;
        /// The smaller in each lane.
        pub fn min(other) = min_f32s;
        /// The larger in each lane.
        pub fn max(other) = max_f32s;
        /// The square root of each lane.
        pub fn sqrt() = sqrt_f32s;
    }
}

impl<S: Simd> Mask32<S> {
    /// One vector's lanes where the comparison held, and the other's elsewhere.
    #[inline(always)]
    pub fn select(self, if_true: Vector32<S>, if_false: Vector32<S>) -> Vector32<S> {
        Vector32(self.0, cast(self.0.select_u32s(self.1, cast(if_true.1), cast(if_false.1))))
    }

    /// The same choice between indices.
    #[inline(always)]
    pub fn select_indices(self, if_true: Indices<S>, if_false: Indices<S>) -> Indices<S> {
        Indices(self.0, self.0.select_u32s(self.1, if_true.1, if_false.1))
    }
}

impl<S: Simd> Indices<S> {
    /// The index in one lane.
    #[inline(always)]
    pub fn lane(&self, lane: usize) -> usize {
        cast_slice::<_, u32>(std::slice::from_ref(&self.1))[lane] as usize
    }

    instructions! {
        /// The sum in each lane.
        pub fn plus(other) = add_u32s;
    }
}

operators!(Vector32: add_f32s, sub_f32s, mul_f32s, div_f32s);
