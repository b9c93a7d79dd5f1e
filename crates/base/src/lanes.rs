//! Random numbers and elementary functions, written without branches so that a loop over lanes
//! compiles to vector instructions.

use std::array;
use std::f32::consts as short;
use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use rand::RngExt;

use crate::Seed;
use crate::simd::{Simd, multiply_add};

/// The points that are evaluated together: one AVX-512 vector, or two of AVX2.
pub const LANES: usize = 8;

/// A number for each of those points.
pub type Lanes = [f64; LANES];

/// The smaller of two numbers. It is faster than `f64::min`, which has to handle NaN.
#[inline(always)]
pub fn least(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

/// The larger of two numbers. It is faster than `f64::max`, which has to handle NaN.
#[inline(always)]
pub fn most(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

/// Adds `factor` times each value to its total.
#[inline(always)]
pub fn add_scaled<S: Simd, const N: usize>(totals: &mut [f64; N], factor: f64, values: &[f64; N]) {
    // Copies, so that the compiler need not fear that the two overlap.
    let mut sums = *totals;
    let values = *values;
    for lane in 0..N {
        sums[lane] = multiply_add::<S>(factor, values[lane], sums[lane]);
    }
    *totals = sums;
}

/// Each lane's dot product of `factors` with its own column of `rows`.
#[inline(always)]
pub fn combine<S: Simd>(factors: &[f64], rows: &[Lanes]) -> Lanes {
    let mut sums = [0.0; LANES];
    for (&factor, row) in factors.iter().zip(rows) {
        add_scaled::<S, LANES>(&mut sums, factor, row);
    }
    sums
}

/// A sum in independent parts, so that the compiler may vectorise it.
#[inline(always)]
pub fn sum(values: &[f64]) -> f64 {
    reduce(values, 0.0, |a, b| a + b)
}

/// The same for the greatest value. None may be NaN.
#[inline(always)]
pub fn largest(values: &[f64]) -> f64 {
    reduce(values, f64::NEG_INFINITY, most)
}

/// The least of the values, or ∞ if there are none.
#[inline(always)]
pub fn smallest(values: &[f64]) -> f64 {
    reduce(values, f64::INFINITY, least)
}

#[inline(always)]
fn reduce(values: &[f64], identity: f64, join: impl Fn(f64, f64) -> f64) -> f64 {
    let (blocks, rest) = values.as_chunks::<LANES>();
    let mut parts = [identity; LANES];
    for block in blocks {
        for lane in 0..LANES {
            parts[lane] = join(parts[lane], block[lane]);
        }
    }
    parts.iter().chain(rest).fold(identity, |all, &part| join(all, part))
}

/// An independent xoshiro256++ generator (Blackman and Vigna, 2021) in each of `N` lanes.
#[derive(Clone, Debug)]
#[repr(align(64))]
pub struct LaneRng<const N: usize>([[u64; N]; 4]);

impl<const N: usize> LaneRng<N> {
    /// A generator for each lane, all of which follow from one seed.
    pub fn new(seed: Seed) -> Self {
        Self::from_lane(seed, 0)
    }

    /// The lanes from `first` on, of a wider generator with this seed.
    pub fn from_lane(seed: Seed, first: usize) -> Self {
        let mut rng = seed.rng();
        (0..4 * first).for_each(|_| _ = rng.random::<u64>());
        let lanes: [[u64; 4]; N] = array::from_fn(|_| array::from_fn(|_| rng.random()));
        Self(array::from_fn(|word| array::from_fn(|lane| lanes[lane][word])))
    }

    #[inline(always)]
    fn next(&mut self, lane: usize) -> u64 {
        let [a, b, c, d] = &mut self.0;
        let output = a[lane].wrapping_add(d[lane]).rotate_left(23).wrapping_add(a[lane]);
        let shifted = b[lane] << 17;
        c[lane] ^= a[lane];
        d[lane] ^= b[lane];
        b[lane] ^= c[lane];
        a[lane] ^= d[lane];
        c[lane] ^= shifted;
        d[lane] = d[lane].rotate_left(45);
        output
    }

    /// Fills the rows with uniform numbers strictly between 0 and 1.
    #[inline(always)]
    pub fn fill(&mut self, rows: &mut [[f64; N]]) {
        for row in rows {
            for (lane, uniform) in row.iter_mut().enumerate() {
                let above_one = f64::from_bits(1f64.to_bits() | (self.next(lane) >> 12));
                *uniform = above_one - (1.0 - f64::EPSILON / 2.0);
            }
        }
    }

    /// Puts one lane back to where it is in `earlier`.
    pub fn rewind(&mut self, lane: usize, earlier: &Self) {
        self.0.iter_mut().zip(&earlier.0).for_each(|(word, earlier)| word[lane] = earlier[lane]);
    }

    /// A uniform number in [0, 1) for each lane.
    #[inline(always)]
    pub fn short_uniforms(&mut self) -> [f32; N] {
        let mut uniforms = [0.0; N];
        for (lane, uniform) in uniforms.iter_mut().enumerate() {
            *uniform = f32::from_bits(1f32.to_bits() | (self.next(lane) >> 41) as u32) - 1.0;
        }
        uniforms
    }

    /// Two independent standard normal numbers for each lane, by the Box–Muller transform.
    #[inline(always)]
    pub fn normal_pairs<S: Simd>(&mut self) -> [[f32; N]; 2] {
        let (mut high, mut low) = ([0u32; N], [0u32; N]);
        for lane in 0..N {
            let bits = self.next(lane);
            high[lane] = (bits >> 32) as u32;
            low[lane] = bits as u32;
        }
        let mut pairs = [[0.0; N]; 2];
        for lane in 0..N {
            let uniform = ((high[lane] >> 1) as i32 as f32 + 0.5) * 2f32.powi(-31);
            let radius = (-2.0 * short_ln::<S>(uniform)).abs().sqrt();
            // The angle covers half of the circle, and the spare bit chooses the half.
            let angle = low[lane] as i32 as f32 * (short::PI * 2f32.powi(-32));
            let radius = f32::from_bits(radius.to_bits() | high[lane] << 31);
            let (sine, cosine) = short_sin_cos::<S>(angle);
            pairs[0][lane] = radius * sine;
            pairs[1][lane] = radius * cosine;
        }
        pairs
    }
}

/// [`multiply_add`] in `f32`.
#[inline(always)]
fn short_multiply_add<S: Simd>(a: f32, b: f32, c: f32) -> f32 {
    if S::IS_SCALAR { a * b + c } else { a.mul_add(b, c) }
}

/// [`ln`] in `f32`.
#[inline(always)]
fn short_ln<S: Simd>(x: f32) -> f32 {
    let exponent = (x.to_bits() as i32).wrapping_sub(short::FRAC_1_SQRT_2.to_bits() as i32) >> 23;
    let m = f32::from_bits(x.to_bits().wrapping_sub((exponent << 23) as u32));
    let ratio = (m - 1.0) / (m + 1.0);
    let mut series = 2.0 / 7.0;
    for term in [2.0 / 5.0, 2.0 / 3.0, 2.0] {
        series = short_multiply_add::<S>(series, ratio * ratio, term);
    }
    exponent as f32 * short::LN_2 + ratio * series
}

/// The sine and cosine of an angle within ±π/2, to within 10⁻⁶.
#[inline(always)]
fn short_sin_cos<S: Simd>(angle: f32) -> (f32, f32) {
    let mut sine = INVERSE_FACTORIALS[11] as f32;
    let mut cosine = INVERSE_FACTORIALS[10] as f32;
    for pair in INVERSE_FACTORIALS[..10].as_chunks::<2>().0.iter().rev() {
        cosine = short_multiply_add::<S>(cosine, -(angle * angle), pair[0] as f32);
        sine = short_multiply_add::<S>(sine, -(angle * angle), pair[1] as f32);
    }
    (angle * sine, cosine)
}

/// Adding this rounds a small number to an integer and leaves that integer in the low bits.
const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;

/// ln x for a positive normal x, to a few units in the last place.
#[inline(always)]
pub fn ln<S: Simd>(x: f64) -> f64 {
    // Split x into 2^k·m with m in [1/√2, √2), where the series for 2 atanh converges fast.
    let biased = (x.to_bits() + (1f64.to_bits() - FRAC_1_SQRT_2.to_bits())) >> 52;
    let exponent = f64::from_bits(ROUNDER.to_bits() + biased) - (ROUNDER + 1023.0);
    let m = f64::from_bits(x.to_bits().wrapping_sub(biased << 52).wrapping_add(1f64.to_bits()));
    let ratio = (m - 1.0) / (m + 1.0);
    let mut series = 0.0;
    for term in (0..10).rev() {
        series = multiply_add::<S>(series, ratio * ratio, 2.0 / f64::from(2 * term + 1));
    }
    multiply_add::<S>(exponent, LN_2, ratio * series)
}

/// exp(−x) for x ≥ 0, to within 2·10⁻¹⁶ of 1.
#[inline(always)]
pub fn exp_minus<S: Simd>(x: f64) -> f64 {
    let x = if x < 700.0 { x } else { 700.0 };
    let rounded = multiply_add::<S>(x, -LOG2_E, ROUNDER);
    let rest = multiply_add::<S>(rounded - ROUNDER, -LN_2, -x);
    // Even and odd powers apart: two short chains of dependent operations, not one long one.
    let (mut even, mut odd) = (0.0, 0.0);
    for pair in INVERSE_FACTORIALS.as_chunks::<2>().0.iter().rev() {
        even = multiply_add::<S>(even, rest * rest, pair[0]);
        odd = multiply_add::<S>(odd, rest * rest, pair[1]);
    }
    let mantissa = multiply_add::<S>(odd, rest, even);
    f64::from_bits(mantissa.to_bits().wrapping_add(rounded.to_bits() << 52))
}

/// ln(exp `a` + exp `b`), of which one may be −∞.
#[inline(always)]
pub fn log_add<S: Simd>(a: f64, b: f64) -> f64 {
    most(a, b) + ln::<S>(1.0 + exp_minus::<S>((a - b).abs()))
}

const INVERSE_FACTORIALS: [f64; 14] = {
    let mut terms = [1.0; 14];
    let mut power = 1;
    while power < terms.len() {
        terms[power] = terms[power - 1] / power as f64;
        power += 1;
    }
    terms
};

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;
    use crate::Rng;
    use crate::simd::Scalar;
    use crate::testing::{assert_close, assert_follows};

    #[test]
    fn each_lane_is_the_reference_generator() {
        let mut lanes = LaneRng::<4>::new(Seed(5));
        for lane in 0..4 {
            let state = lanes.0.map(|word| word[lane].to_le_bytes());
            let mut reference = Rng::from_seed(bytemuck::cast(state));
            assert!((0..100).all(|_| lanes.next(lane) == reference.random::<u64>()));
        }
    }

    #[test]
    fn elementary_functions_match_the_standard_library() {
        let mut rng = Seed(6).rng();
        for _ in 0..100_000 {
            let x = 10f64.powf(rng.random_range(-20.0..4.0));
            assert_close(ln::<Scalar>(x), x.ln(), 1e-15);
            assert_close(exp_minus::<Scalar>(x), (-x).exp(), 3e-16);
            assert_close(short_ln::<Scalar>(x as f32).into(), x.ln(), 3e-7);
            let angle = rng.random_range(-short::FRAC_PI_2..short::FRAC_PI_2);
            let (sine, cosine) = short_sin_cos::<Scalar>(angle);
            assert!((sine - angle.sin()).abs().max((cosine - angle.cos()).abs()) < 1e-6);
        }
    }

    #[test]
    fn pairs_are_normal_in_every_direction() {
        let mut lanes = LaneRng::<16>::new(Seed(7));
        let pairs: Vec<_> = (0..5000).map(|_| lanes.normal_pairs::<Scalar>()).collect();
        for angle in [0.0, 0.7, short::FRAC_PI_2, 2.5] {
            let along = |[x, y]: [[f32; 16]; 2]| {
                (0..16).map(move |lane| f64::from(x[lane] * angle.cos() + y[lane] * angle.sin()))
            };
            let draws: Vec<_> = pairs.iter().copied().flat_map(along).collect();
            assert_follows(&draws, 1.0, |x| 0.5 * libm::erfc(-x * FRAC_1_SQRT_2));
        }
    }
}
