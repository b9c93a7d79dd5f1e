//! Non-negative numbers with the precision of `f64` and no practical limit of range.

use std::f64::consts::LN_2;
use std::ops::{Add, Div, Mul};

use shiftbench_base::simd::{Scalar, Vector};

/// What the one-dimensional engines need of a probability mass.
pub(crate) trait Magnitude:
    Copy + Add<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    const ZERO: Self;
    const ONE: Self;

    fn of(value: f64) -> Self;
    fn of_wide(value: Wide) -> Self;
    fn exp(log: f64) -> Self;
    fn ln(self) -> f64;
    /// The nearest `f64`, which may be zero or infinite.
    fn get(self) -> f64;
}

impl Magnitude for f64 {
    const ZERO: Self = 0.0;
    const ONE: Self = 1.0;

    #[inline]
    fn of(value: f64) -> Self {
        value
    }

    fn of_wide(value: Wide) -> Self {
        value.get()
    }

    #[inline]
    fn exp(log: f64) -> Self {
        log.exp()
    }

    #[inline]
    fn ln(self) -> f64 {
        f64::ln(self)
    }

    #[inline]
    fn get(self) -> f64 {
        self
    }
}

/// The number `digits` × 2^(512 × `scale`), with `digits` in [2^−256, 2^256) or zero.
///
/// The scale moves in such large steps that neighbouring numbers nearly always share one,
/// so an operation is usually the plain one and a well-predicted branch.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Wide {
    digits: f64,
    scale: i64,
}

pub(crate) const fn power_of_two(exponent: i64) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}

const STEP_UP: f64 = power_of_two(512);
const STEP_DOWN: f64 = power_of_two(-512);
const LOG_STEP: f64 = 512.0 * LN_2;
const DIGITS: std::ops::Range<u64> = power_of_two(-256).to_bits()..power_of_two(256).to_bits();

impl Wide {
    #[inline]
    fn new(digits: f64, scale: i64) -> Self {
        if DIGITS.contains(&digits.to_bits()) {
            Self { digits, scale }
        } else {
            Self::rescaled(digits, scale)
        }
    }

    #[inline]
    pub fn is_zero(self) -> bool {
        self.digits == 0.0
    }

    /// The mantissa and the exponent that [`packed`] works on.
    #[inline]
    pub fn pack(self) -> [f64; 2] {
        if self.is_zero() {
            return packed::ZERO;
        }
        let [mantissa, exponent] = Vector::splat(Scalar, self.digits).mantissa_and_exponent();
        [mantissa.first(), exponent.first() + 512.0 * self.scale as f64]
    }

    #[inline]
    pub fn unpack([mantissa, exponent]: [f64; 2]) -> Self {
        if exponent < packed::ZERO[1] / 2.0 {
            return Self::ZERO;
        }
        let scale = (exponent as i64 + 256).div_euclid(512);
        Self::new(mantissa * power_of_two(exponent as i64 - 512 * scale), scale)
    }

    #[cold]
    fn rescaled(digits: f64, scale: i64) -> Self {
        debug_assert!(digits.is_finite() && digits >= 0.0);
        if digits == 0.0 {
            Self::ZERO
        } else if digits < 1.0 {
            Self::new(digits * STEP_UP, scale - 1)
        } else {
            Self::new(digits * STEP_DOWN, scale + 1)
        }
    }
}

impl Magnitude for Wide {
    // The least scale makes zero lose every sum; a quarter of it leaves room to multiply.
    const ZERO: Self = Self { digits: 0.0, scale: i64::MIN / 4 };
    const ONE: Self = Self { digits: 1.0, scale: 0 };

    #[inline]
    fn of(value: f64) -> Self {
        Self::new(value, 0)
    }

    fn of_wide(value: Wide) -> Self {
        value
    }

    #[inline]
    fn exp(log: f64) -> Self {
        let scale = (log / LOG_STEP) as i64;
        Self::new((log - scale as f64 * LOG_STEP).exp(), scale)
    }

    #[inline]
    fn ln(self) -> f64 {
        self.digits.ln() + self.scale as f64 * LOG_STEP
    }

    #[inline]
    fn get(self) -> f64 {
        match self.scale {
            0 => self.digits,
            ..-2 => 0.0,
            -2 => self.digits * STEP_DOWN * STEP_DOWN,
            -1 => self.digits * STEP_DOWN,
            1 => self.digits * STEP_UP,
            2 => self.digits * STEP_UP * STEP_UP,
            3.. => f64::INFINITY,
        }
    }
}

impl Add for Wide {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        match self.scale - other.scale {
            0 => Self::new(self.digits + other.digits, self.scale),
            1 => Self::new(self.digits + other.digits * STEP_DOWN, self.scale),
            -1 => Self::new(self.digits * STEP_DOWN + other.digits, other.scale),
            2.. => self,
            ..-1 => other,
        }
    }
}

impl Mul for Wide {
    type Output = Self;

    #[inline]
    fn mul(self, other: Self) -> Self {
        Self::new(self.digits * other.digits, self.scale + other.scale)
    }
}

impl Div for Wide {
    type Output = Self;

    #[inline]
    fn div(self, other: Self) -> Self {
        Self::new(self.digits / other.digits, self.scale - other.scale)
    }
}

/// Wide numbers in SIMD lanes, with no branches: a mantissa of at least 1, and a whole exponent
/// of 2. A product's mantissa is below 2, and a sum's is at most the sum of its terms'.
pub(crate) mod packed {
    use shiftbench_base::simd::Simd;

    use super::Vector;

    type Packed<S> = [Vector<S>; 2];

    /// An exponent so low that it loses every sum, and that no other exponent changes.
    pub const ZERO: [f64; 2] = [1.0, -1e40];
    pub const ONE: [f64; 2] = [1.0, 0.0];

    #[inline(always)]
    pub fn add<S: Simd>(a: Packed<S>, b: Packed<S>) -> Packed<S> {
        let exponent = a[1].max(b[1]);
        let scaled_b = b[0] * (b[1] - exponent).power_of_two();
        [a[0].mul_add((a[1] - exponent).power_of_two(), scaled_b), exponent]
    }

    #[inline(always)]
    pub fn multiply<S: Simd>(a: Packed<S>, b: Packed<S>) -> Packed<S> {
        normalise([a[0] * b[0], a[1] + b[1]])
    }

    /// a·b + c·d.
    #[inline(always)]
    pub fn sum_of_products<S: Simd>(
        a: Packed<S>,
        b: Packed<S>,
        c: Packed<S>,
        d: Packed<S>,
    ) -> Packed<S> {
        normalise(add([a[0] * b[0], a[1] + b[1]], [c[0] * d[0], c[1] + d[1]]))
    }

    /// The nearest `f64` to a number below 2¹⁰²³, or zero if that is not normal.
    #[inline(always)]
    pub fn get<S: Simd>([mantissa, exponent]: Packed<S>) -> Vector<S> {
        mantissa * exponent.power_of_two()
    }

    #[inline(always)]
    fn normalise<S: Simd>([digits, exponent]: Packed<S>) -> Packed<S> {
        let [mantissa, carry] = digits.mantissa_and_exponent();
        [mantissa, (exponent + carry).max(carry.constant(ZERO[1]))]
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use shiftbench_base::Seed;
    use shiftbench_base::logs::log_sum_exp;

    #[test]
    fn arithmetic_agrees_with_logarithms() {
        let mut rng = Seed(1).rng();
        for _ in 0..20_000 {
            let a: f64 = rng.random_range(-20_000.0..20_000.0);
            let b = a + rng.random_range(-1.0..1.0) * 10f64.powf(rng.random_range(0.0..3.5));
            let (x, y) = (Wide::exp(a), Wide::exp(b));
            assert!(((x * y).ln() - (a + b)).abs() < 1e-10);
            assert!(((x / y).ln() - (a - b)).abs() < 1e-10);
            assert!(((x + y).ln() - log_sum_exp([a, b].into_iter())).abs() < 1e-10);

            let [p, q] = [x, y].map(|wide| wide.pack().map(|part| Vector::splat(Scalar, part)));
            let log = |packed: [Vector<Scalar>; 2]| Wide::unpack(packed.map(Vector::first)).ln();
            assert!((log(packed::multiply(p, q)) - (a + b)).abs() < 1e-10);
            assert!((log(packed::add(p, q)) - (x + y).ln()).abs() < 1e-10);
            assert!((log(packed::sum_of_products(p, p, p, q)) - (x * (x + y)).ln()).abs() < 1e-10);
        }
    }

    #[test]
    fn every_f64_survives_the_round_trip() {
        for value in [0.0, 5e-324, 1e-300, 1e-100, 0.3, 1e100, f64::MAX] {
            assert_eq!(Wide::unpack(Wide::of(value).pack()).get(), value);
        }
    }

    #[test]
    fn zero_is_absorbed_by_the_smallest_number() {
        let tiny = Wide::exp(-1e9);
        assert_eq!((Wide::ZERO * Wide::ZERO + tiny).ln(), tiny.ln());
    }
}
