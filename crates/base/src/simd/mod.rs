//! Run-time choice of the instruction set, and the vectors that kernels compute with.
//!
//! A kernel is an `#[inline(always)]` function that is generic over [`Simd`], and [`dispatch`]
//! calls it. Only what is inlined into a kernel gets the instructions, so its helpers are
//! `#[inline(always)]` too. It uses plain loops where the compiler vectorises them, and [`Vector`]
//! or [`Vector32`] elsewhere.
//!
//! ```
//! use shiftbench_base::simd::{Simd, SimdLevel, Vector, dispatch};
//!
//! #[inline(always)]
//! fn square<S: Simd>(simd: S, values: &mut [f64; 8]) {
//!     for index in 0..8 / Vector::<S>::LANES {
//!         let value = Vector::load(simd, values, index);
//!         (value * value).store(values, index);
//!     }
//! }
//!
//! let mut values = [3.0; 8];
//! dispatch!(SimdLevel::best(), |simd| square(simd, &mut values));
//! assert_eq!(values, [9.0; 8]);
//! ```
//!
//! Only this folder calls pulp. Some of pulp's methods, such as `select_f32s` and `abs_f32s`, are
//! not forced inline, and out of line they are ten times as slow. The vectors avoid those.

/// Methods that are each one of pulp's instructions.
macro_rules! instructions {
    ($($(#[$doc:meta])* $vis:vis fn $method:ident($($other:ident),*) = $pulp:ident;)+) => {$(
        $(#[$doc])*
        #[inline(always)]
        $vis fn $method(self $(, $other: Self)*) -> Self {
            Self(self.0, self.0.$pulp(self.1 $(, $other.1)*))
        }
    )+};
}

/// The four arithmetic operators, from their instructions.
macro_rules! operators {
    ($vector:ident: $add:ident, $sub:ident, $mul:ident, $div:ident) => {
        operators!($vector: Add add $add, Sub sub $sub, Mul mul $mul, Div div $div);
    };
    ($vector:ident: $($trait:ident $method:ident $instruction:ident),+) => {$(
        impl<S: Simd> std::ops::$trait for $vector<S> {
            type Output = Self;

            instructions!(fn $method(other) = $instruction;);
        }
    )+};
}

mod vector;
mod vector32;

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::{Pod, Zeroable};
#[doc(hidden)]
pub use pulp::Arch;
pub use pulp::{Scalar, Simd};

pub use self::vector::{Mask, Vector};
pub use self::vector32::{Indices, Mask32, Vector32};
pub use crate::dispatch;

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
}

impl From<SimdLevel> for Arch {
    #[inline(always)]
    fn from(level: SimdLevel) -> Self {
        level.0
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

/// Calls a kernel at a [`SimdLevel`], as in `dispatch!(level, |simd| kernel(simd, …))`.
///
/// It is a macro because a closure cannot be generic: the call is compiled once for each level.
#[macro_export]
macro_rules! dispatch {
    ($level:expr, |$simd:ident| $call:expr) => {
        match $crate::simd::Arch::from($level) {
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            $crate::simd::Arch::V4($simd) => $crate::simd::run(
                $simd,
                #[inline(always)]
                || $call,
            ),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            $crate::simd::Arch::V3($simd) => $crate::simd::run(
                $simd,
                #[inline(always)]
                || $call,
            ),
            #[cfg(target_arch = "aarch64")]
            $crate::simd::Arch::Neon($simd) => $crate::simd::run(
                $simd,
                #[inline(always)]
                || $call,
            ),
            _ => $crate::simd::run_scalar(
                #[inline(always)]
                |$simd| $call,
            ),
        }
    };
}

/// Its bound makes the closure an `FnOnce`. Any other is called through a shim, which is not inlined
/// and so loses the instructions.
#[doc(hidden)]
#[inline(always)]
pub fn run<S: Simd, T>(simd: S, call: impl FnOnce() -> T) -> T {
    simd.vectorize(call)
}

/// Out of line, or a call at any level would pay for the scalar kernel's stack frame.
#[doc(hidden)]
#[inline(never)]
pub fn run_scalar<T>(call: impl FnOnce(Scalar) -> T) -> T {
    call(Scalar)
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

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([u8; 64]);

/// A zeroed slice that starts on a cache line, so that no vector load straddles two.
#[derive(Clone, Debug)]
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
