//! Random numbers and elementary functions, written without branches so that a loop over lanes
//! compiles to vector instructions.

use std::array;
use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use pulp::Simd;
use rand::RngExt;

use super::Seed;
use super::simd::multiply_add;

/// The points that are evaluated together: one AVX-512 vector, or two of AVX2.
pub(crate) const LANES: usize = 8;

/// A number for each of those points.
pub(crate) type Lanes = [f64; LANES];

#[inline(always)]
pub(crate) fn least(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

#[inline(always)]
pub(crate) fn most(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

#[inline(always)]
pub(crate) fn add_scaled<S: Simd, const N: usize>(
    totals: &mut [f64; N],
    factor: f64,
    values: &[f64; N],
) {
    // Copies, so that the compiler need not fear that the two overlap.
    let (mut sums, values) = (*totals, *values);
    for lane in 0..N {
        sums[lane] = multiply_add::<S>(factor, values[lane], sums[lane]);
    }
    *totals = sums;
}

/// Each lane's dot product of `factors` with its own column of `rows`.
#[inline(always)]
pub(crate) fn combine<S: Simd>(factors: &[f64], rows: &[Lanes]) -> Lanes {
    let mut sums = [0.0; LANES];
    for (&factor, row) in factors.iter().zip(rows) {
        add_scaled::<S, LANES>(&mut sums, factor, row);
    }
    sums
}

/// A sum in independent parts, so that the compiler may vectorise it.
#[inline(always)]
pub(crate) fn sum(values: &[f64]) -> f64 {
    reduce(values, 0.0, |a, b| a + b)
}

/// The same for the greatest value. None may be NaN.
#[inline(always)]
pub(crate) fn largest(values: &[f64]) -> f64 {
    reduce(values, f64::NEG_INFINITY, most)
}

#[inline(always)]
pub(crate) fn smallest(values: &[f64]) -> f64 {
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
#[derive(Clone)]
#[repr(align(64))]
pub(crate) struct LaneRng<const N: usize>([[u64; N]; 4]);

impl<const N: usize> LaneRng<N> {
    pub fn new(seed: Seed) -> Self {
        let mut rng = seed.rng();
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
}

/// Adding this rounds a small number to an integer and leaves that integer in the low bits.
const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;

/// ln x for a positive normal x, to a few units in the last place.
#[inline(always)]
pub(crate) fn ln<S: Simd>(x: f64) -> f64 {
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
pub(crate) fn exp_minus<S: Simd>(x: f64) -> f64 {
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
pub(crate) fn log_add<S: Simd>(a: f64, b: f64) -> f64 {
    most(a, b) + ln::<S>(1.0 + exp_minus::<S>((a - b).abs()))
}

const INVERSE_FACTORIALS: [f64; 14] = {
    let (mut terms, mut power) = ([1.0; 14], 1);
    while power < terms.len() {
        terms[power] = terms[power - 1] / power as f64;
        power += 1;
    }
    terms
};

#[cfg(test)]
mod tests {
    use pulp::Scalar;
    use rand::SeedableRng;

    use super::*;
    use crate::base::Rng;
    use crate::base::testing::assert_close;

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
        }
    }
}
