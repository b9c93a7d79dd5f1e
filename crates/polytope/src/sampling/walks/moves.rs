//! How far each lane of the coordinate walk moves along its chord.

use shiftbench_base::lanes::{add_scaled, exp_minus, least, ln};
use shiftbench_base::simd::Simd;

use super::Temper;
use crate::sampling::Target;

/// Of an over-relaxed walk's moves that are not mirror images, this share goes anywhere on the
/// interval. Without them, a chain in a box would change sides at every sweep.
const PLAIN_SHARE: f64 = 0.05;

/// A move that leaves the uniform density on an interval unchanged. It goes anywhere, unless
/// `mirroring` is given. It then goes to the point's mirror image with that probability, and nearly
/// always to somewhere in the other half of the interval otherwise.
#[inline(always)]
pub(super) fn within(back: f64, on: f64, uniform: f64, mirroring: Option<f64>) -> f64 {
    let Some(mirroring) = mirroring else { return uniform * (on + back) - back };
    let other_half = if on > back { 0.5 } else { 0.0 };
    let plain = PLAIN_SHARE * (1.0 - mirroring);
    let in_half = (uniform - plain) * (0.5 / (1.0 - plain - mirroring));
    let share = if in_half < 0.0 { uniform * plain.recip() } else { other_half + in_half };
    (if in_half > 0.5 { on } else { share * (on + back) }) - back
}

/// A move to anywhere in the point's own half of an interval, which also keeps the uniform density.
#[inline(always)]
pub(super) fn within_half(back: f64, on: f64, uniform: f64) -> f64 {
    let own_half = if on > back { 0.0 } else { 0.5 };
    (own_half + 0.5 * uniform) * (on + back) - back
}

/// An exact draw from exp(`slope`·t) on the chord, by inverting its distribution function.
#[inline(always)]
pub(super) fn exponential<S: Simd>(slope: f64, behind: f64, ahead: f64, uniform: f64) -> f64 {
    let length = ahead + behind;
    let steepness = slope.abs();
    let kept = 1.0 - uniform * (1.0 - exp_minus::<S>((steepness * length).abs()));
    let inverted = least(-ln::<S>(kept) * steepness.recip(), length);
    // Below this the formula loses more to rounding than a level density differs.
    let from_top = if steepness * length > 1e-8 { inverted } else { uniform * length };
    if slope > 0.0 { ahead - from_top } else { from_top - behind }
}

/// Each lane's slope of the tempered log-density along an axis, and their common curvature.
#[inline(always)]
pub(super) fn parabola<S: Simd, const N: usize>(
    target: &Target,
    Temper { weight, pull }: Temper,
    position: &[[f64; N]],
    axis: usize,
) -> ([f64; N], f64) {
    let mut slopes = [weight * target.shape.slope[axis]; N];
    add_scaled::<S, N>(&mut slopes, -pull, &position[axis]);
    let Some(curvature) = &target.shape.curvature else { return (slopes, pull) };
    let column = &curvature.as_slice()[axis * position.len()..][..position.len()];
    for (entry, position) in column.iter().zip(position) {
        add_scaled::<S, N>(&mut slopes, -weight * entry, position);
    }
    (slopes, pull + weight * column[axis].max(0.0))
}

/// How far back and on `slope`·t − ½ `bend`·t² stays above −`depth`.
///
/// A uniform draw from this slice leaves the density unchanged, as an exact draw would, but needs
/// neither the inverse error function nor a rejection loop that would split the lanes.
#[inline(always)]
pub(super) fn slice_of_parabola(slope: f64, bend: f64, depth: f64) -> (f64, f64) {
    let sum = slope.abs() + (slope * slope + 2.0 * bend * depth).sqrt() + 1e-300;
    let uphill = sum * bend.recip();
    let downhill = 2.0 * depth / sum;
    if slope > 0.0 { (downhill, uphill) } else { (uphill, downhill) }
}
