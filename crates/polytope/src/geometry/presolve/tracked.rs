//! Numbers that know when they are nothing but rounding error.
//!
//! Every decision that something is zero is made here, by comparing a sum with its own terms.
//! No number is ever compared with an absolute threshold, so the units cannot matter.

use std::ops::{Add, Div, Mul, Neg};

use shiftbench_base::lanes::most;

/// A difference below this share of the numbers that it was computed from counts as zero.
pub(super) const FLAT: f64 = 1e-12;

/// A computed number, whose rounding error is a small multiple of `size` times the unit roundoff.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tracked {
    pub value: f64,
    /// The size of the largest term that went into the value.
    pub size: f64,
}

impl Tracked {
    /// A number of the input.
    #[inline]
    pub fn new(value: f64) -> Self {
        Self { value, size: value.abs() }
    }

    #[inline]
    pub fn is_zero(self) -> bool {
        self.value.abs() <= FLAT * self.size
    }

    /// The value, or exactly 0 if it is only rounding error.
    #[inline]
    pub fn cleaned(self) -> f64 {
        if self.is_zero() { 0.0 } else { self.value }
    }
}

impl Add for Tracked {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self { value: self.value + other.value, size: most(self.size, other.size) }
    }
}

impl Neg for Tracked {
    type Output = Self;

    #[inline]
    fn neg(self) -> Self {
        Self { value: -self.value, ..self }
    }
}

impl Mul for Tracked {
    type Output = Self;

    #[inline]
    fn mul(self, other: Self) -> Self {
        let size = most(self.size * other.value.abs(), other.size * self.value.abs());
        Self { value: self.value * other.value, size }
    }
}

impl Div for Tracked {
    type Output = Self;

    #[inline]
    fn div(self, other: Self) -> Self {
        let value = self.value / other.value;
        Self { value, size: most(self.size, other.size * value.abs()) / other.value.abs() }
    }
}
