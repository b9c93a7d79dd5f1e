//! Run-time choice of the instruction set, and the vector helpers that the kernels share.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::{Pod, Zeroable};
use pulp::{Arch, Simd, WithSimd};

/// An instruction set that this CPU is known to have.
///
/// Results repeat exactly at one level. Between levels they differ in rounding, and a walk
/// soon turns that into different, equally valid, draws.
#[derive(Clone, Copy)]
pub struct SimdLevel(Arch);

impl SimdLevel {
    /// No vector instructions beyond those that the compiler may assume.
    pub const SCALAR: Self = Self(Arch::Scalar);

    /// The widest level that this CPU has.
    pub fn best() -> Self {
        Self(Arch::new())
    }

    /// Every level that this CPU has, narrowest first.
    pub fn available() -> Vec<Self> {
        let mut levels = vec![Self::SCALAR];
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        levels.extend(pulp::x86::V3::try_new().map(|avx2| Self(Arch::V3(avx2))));
        levels.push(Self::best());
        levels.dedup_by_key(|level| level.name());
        levels
    }

    /// `scalar`, `avx2`, `avx512` or `neon`.
    pub fn name(self) -> &'static str {
        match self.0 {
            Arch::Scalar => "scalar",
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Arch::V3(_) => "avx2",
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Arch::V4(_) => "avx512",
            #[cfg(target_arch = "aarch64")]
            Arch::Neon(_) => "neon",
            _ => "other",
        }
    }

    /// The widest level up to this one whose vectors hold at most four `f64`s. Both fuse their
    /// multiply-adds, so they round alike.
    pub fn narrowed(self) -> Self {
        match self.0 {
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            Arch::V4(avx512) => Self(Arch::V3(*avx512)),
            _ => self,
        }
    }

    /// Runs a kernel compiled for this level. Only what is inlined into it gets the instructions,
    /// which is why kernels and their helpers are `#[inline(always)]`.
    #[inline(always)]
    pub fn run<K: WithSimd>(self, kernel: K) -> K::Output {
        self.0.dispatch(kernel)
    }
}

impl Default for SimdLevel {
    fn default() -> Self {
        Self::best()
    }
}

impl fmt::Debug for SimdLevel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

/// The smaller of two vectors, lane by lane. Neither may hold NaN.
#[inline(always)]
pub fn lesser<S: Simd>(simd: S, a: S::f64s, b: S::f64s) -> S::f64s {
    // `f64::min` spends three more instructions on NaN than a comparison does.
    if S::IS_SCALAR {
        simd.select_f64s(simd.less_than_f64s(a, b), a, b)
    } else {
        simd.min_f64s(a, b)
    }
}

/// The dot product, in independent partial sums so that the compiler may vectorise it.
#[inline(always)]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    let (a_blocks, a_rest) = a.as_chunks::<8>();
    let (b_blocks, b_rest) = b.as_chunks::<8>();
    let mut sums = [0.0; 8];
    for (a, b) in a_blocks.iter().zip(b_blocks) {
        for lane in 0..8 {
            sums[lane] += a[lane] * b[lane];
        }
    }
    let rest: f64 = a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum();
    rest + ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]))
}

/// `a`·`b` + `c`, fused wherever that is an instruction and not a library call.
#[inline(always)]
pub fn multiply_add<S: Simd>(a: f64, b: f64, c: f64) -> f64 {
    if S::IS_SCALAR { a * b + c } else { a.mul_add(b, c) }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([u8; 64]);

/// A zeroed slice that starts on a cache line, so that no vector load straddles two.
#[derive(Clone)]
pub struct Aligned<T> {
    lines: Vec<CacheLine>,
    length: usize,
    element: PhantomData<T>,
}

impl<T: Pod> Aligned<T> {
    /// This many zeros.
    pub fn zeros(length: usize) -> Self {
        let lines = vec![CacheLine::zeroed(); (length * size_of::<T>()).div_ceil(64)];
        Self { lines, length, element: PhantomData }
    }

    /// Adds zeros at the end.
    pub fn grow(&mut self, more: usize) {
        self.length += more;
        self.lines.resize((self.length * size_of::<T>()).div_ceil(64), CacheLine::zeroed());
    }
}

impl<T: Pod> Deref for Aligned<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &bytemuck::cast_slice(&self.lines)[..self.length]
    }
}

impl<T: Pod> DerefMut for Aligned<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut bytemuck::cast_slice_mut(&mut self.lines)[..self.length]
    }
}
