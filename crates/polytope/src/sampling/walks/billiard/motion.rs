//! Exact motion between two reflections, under the log-density g·y − ½ k·|y|².
//!
//! With k = ω², a point with velocity v and acceleration a moves by v·S + a·C in a time t, where
//! S = sin(ωt)/ω and C = (1 − cos ωt)/ω². Pakman and Paninski (2014) find the time of an impact
//! with inverse trigonometric functions. Here time is measured as u = 2 tan(ωt/2)/ω instead, which
//! makes S and C rational and an impact the root of a quadratic. As k falls to 0, u becomes t and
//! the path becomes a parabola, so one formula serves Gaussian and exponential densities.

use shiftbench_base::simd::{Indices, Simd, Vector32};

use super::product::{LINE, parts};

/// The least slack that a row is given. Rounding can leave a point just past a wall, which it
/// then hits at once.
const TOUCHING: f32 = 1e-12;
/// With under this many vectors of walls, a vector's number can replace the last bits of a time:
/// that changes the time by under 2⁻¹⁶ of itself, which is within the flight's other errors.
const MOST_TAGS: usize = 128;

/// The coefficients of one leg of a flight.
#[derive(Clone, Copy, Default)]
pub(super) struct Arc<V> {
    /// S, C and cos ωt.
    pub sine: V,
    pub versine: V,
    pub cosine: V,
}

impl<S: Simd> Arc<Vector32<S>> {
    /// The leg that takes a time of `u` at a stiffness of k.
    #[inline(always)]
    pub fn new(u: Vector32<S>, stiffness: Vector32<S>) -> Self {
        let one = u.constant(1.0);
        let half = u * u.constant(0.5);
        let sine = u / (half * half).mul_add(stiffness, one);
        let versine = sine * half;
        Self { sine, versine, cosine: stiffness.negated_mul_add(versine, one) }
    }

    /// The distance covered, from this initial speed and acceleration.
    #[inline(always)]
    pub fn distance(&self, speed: Vector32<S>, acceleration: Vector32<S>) -> Vector32<S> {
        acceleration.mul_add(self.versine, speed * self.sine)
    }

    /// The speed at the end.
    #[inline(always)]
    pub fn final_speed(&self, speed: Vector32<S>, acceleration: Vector32<S>) -> Vector32<S> {
        acceleration.mul_add(self.sine, speed * self.cosine)
    }
}

/// What is left of a time of `whole` after `spent`, by the formula for the tangent of a difference.
#[inline(always)]
pub(super) fn time_left<S: Simd>(
    whole: Vector32<S>,
    spent: Vector32<S>,
    stiffness: Vector32<S>,
) -> Vector32<S> {
    let product = whole * spent * whole.constant(0.25);
    (whole - spent) / product.mul_add(stiffness, whole.constant(1.0))
}

/// The time until a row is hit, as a fraction. One that is never hit has no positive `speed`.
#[derive(Clone, Copy)]
pub(super) struct Impact<S: Simd> {
    pub distance: Vector32<S>,
    pub speed: Vector32<S>,
}

impl<S: Simd> Impact<S> {
    /// On a curved path. The slack falls at `rate`, and a point on the wall would accelerate
    /// into it at `pull`.
    #[inline(always)]
    pub fn curved(
        slack: Vector32<S>,
        rate: Vector32<S>,
        pull: Vector32<S>,
        stiffness: Vector32<S>,
    ) -> Self {
        // The first root of slack − rate·u − ½ bend·u², in the form that does not cancel.
        // Where there is none the square root is NaN, which loses every comparison.
        let slack = slack.max(slack.constant(TOUCHING));
        let bend = (stiffness * slack.constant(0.5)).mul_add(slack, pull);
        let twice = slack + slack;
        let sum = bend.mul_add(twice, rate * rate).sqrt() + rate.abs();
        let is_closing = rate.greater(rate.constant(0.0));
        Self { distance: is_closing.select(twice, sum), speed: is_closing.select(sum, bend) }
    }

    /// The reciprocal of the time.
    #[inline(always)]
    fn nearness(self) -> Vector32<S> {
        self.speed / self.distance.max_by_bits(self.speed.constant(TOUCHING))
    }
}

/// Each lane's earliest impact so far. Fractions are compared by cross-multiplying, at a third
/// of the cost of dividing each.
#[derive(Clone, Copy)]
struct Earliest<S: Simd> {
    impact: Impact<S>,
    /// The number of the vector of rows that holds the row.
    index: Indices<S>,
}

impl<S: Simd> Earliest<S> {
    #[inline(always)]
    fn consider(&mut self, new: Impact<S>, index: Indices<S>) {
        let old = &mut self.impact;
        let is_earlier = (new.speed * old.distance).greater(old.speed * new.distance);
        old.distance = is_earlier.select(new.distance, old.distance);
        old.speed = is_earlier.select(new.speed, old.speed);
        self.index = is_earlier.select_indices(index, self.index);
    }
}

/// Each lane's earliest impact, by the reciprocal of its time, which is 0 for none.
#[derive(Clone, Copy)]
pub(super) struct Nearest<S: Simd> {
    nearness: Vector32<S>,
    index: Indices<S>,
}

impl<S: Simd> Nearest<S> {
    #[inline(always)]
    pub fn never(simd: S) -> Self {
        let nearness = Vector32::splat(simd, 0.0);
        Self { nearness, index: nearness.constant_index(0) }
    }

    /// The earliest of the impacts on this many vectors of walls, each of which is asked once.
    #[inline(always)]
    pub fn among<const CURVED: bool>(
        simd: S,
        vectors: usize,
        mut impact: impl FnMut(usize) -> Impact<S>,
    ) -> Self {
        let zero = Vector32::splat(simd, 0.0);
        // Where a vector is a whole line, as on AVX-512, dividing is slower and selecting faster.
        // On a curved path the divider is busy with square roots.
        if !CURVED && parts::<S>() > 1 && vectors < MOST_TAGS {
            let mask = u32::MAX >> (vectors as u32 | 1).leading_zeros();
            let mut nearness = zero;
            let mut tag = zero.constant_index(0);
            for pair in 0..vectors / 2 {
                for index in [2 * pair, 2 * pair + 1] {
                    nearness = nearness.max_by_bits(impact(index).nearness().tagged(tag, mask));
                    tag = tag.plus(zero.constant_index(1));
                }
            }
            return Self { nearness, index: nearness.tags(mask) };
        }
        // Two searches, because one would wait on its own latency.
        let never = Impact { distance: zero.constant(1.0), speed: zero };
        let mut even = Earliest { impact: never, index: zero.constant_index(0) };
        let mut odd = even;
        let mut index = 0;
        while index + 1 < vectors {
            even.consider(impact(index), zero.constant_index(index));
            odd.consider(impact(index + 1), zero.constant_index(index + 1));
            index += 2;
        }
        if index < vectors {
            even.consider(impact(index), zero.constant_index(index));
        }
        even.consider(odd.impact, odd.index);
        Self { nearness: even.impact.nearness(), index: even.index }
    }

    /// The row that is hit first of all, and when.
    #[inline(always)]
    pub fn first_of_lanes(&self) -> (usize, f32) {
        // Positive floats order as integers do. With the lane in the lowest bits, which costs
        // nothing that `f32` has not already lost, one maximum finds both the time and the lane.
        const LANE_BITS: u32 = LINE as u32 - 1;
        let mut greatest = 0;
        for (lane, nearness) in self.nearness.lanes().iter().enumerate() {
            greatest = greatest.max(nearness.to_bits() & !LANE_BITS | lane as u32);
        }
        let lane = greatest as usize % Vector32::<S>::LANES;
        (self.index.lane(lane) * Vector32::<S>::LANES + lane, self.nearness.lanes()[lane].recip())
    }
}
