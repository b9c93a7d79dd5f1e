//! A Z-order curve, which lays a box along a line so that halving the line halves the box.
//!
//! It takes the uniform distribution to the uniform distribution. The digits of a position go to
//! the axes in turn. An interval is its own line.

use std::ops::Range;

use rand::RngExt;
use shiftbench_base::Rng;

use crate::tuner::Tunable;

/// The binary digits of a position that every `f64` from 0 to 1 can hold.
const DIGITS: usize = 52;

pub(super) fn line(axes: &[Tunable]) -> Range<f64> {
    if let [only] = axes { only.bounds[0]..only.bounds[1] } else { 0.0..1.0 }
}

/// The position whose least box holds a point.
pub(super) fn position(axes: &[Tunable], point: &[f64]) -> f64 {
    if let [only] = point {
        return *only;
    }
    let digit = |place: usize| {
        let (level, axis) = (place / point.len(), place % point.len());
        let fraction = axes[axis].fraction_of(point[axis]).min(1f64.next_down());
        (fraction * (2u64 << level) as f64) as u64 & 1
    };
    (0..DIGITS).rev().fold(0.0, |rest, place| 0.5 * (rest + digit(place) as f64))
}

/// Writes a uniform point of the least box that holds a position.
pub(super) fn locate(axes: &[Tunable], position: f64, rng: &mut Rng, point: &mut [f64]) {
    if let [only] = point {
        *only = position;
        return;
    }
    let digits = (position * (1u64 << DIGITS) as f64) as u64;
    let prepend = |rest: f64, place| 0.5 * (rest + (digits >> (DIGITS - 1 - place) & 1) as f64);
    for (index, (coordinate, axis)) in point.iter_mut().zip(axes).enumerate() {
        let places = (index..DIGITS).step_by(axes.len()).rev();
        *coordinate = axis.number_at(places.fold(rng.random(), prepend));
    }
}

/// The two halves of a span of the line, unless `f64` cannot tell them apart.
pub(super) fn halves(span: &Range<f64>) -> Option<[Range<f64>; 2]> {
    let middle = span.start.midpoint(span.end);
    (span.start < middle && middle < span.end).then_some([span.start..middle, middle..span.end])
}
