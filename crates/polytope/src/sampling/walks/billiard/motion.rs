//! Exact motion between two reflections, under the log-density g·y − ½ k·|y|².
//!
//! With k = ω², a point with velocity v and acceleration a moves by v·S + a·C in a time t, where
//! S = sin(ωt)/ω and C = (1 − cos ωt)/ω². Pakman and Paninski (2014) find the time of an impact
//! with inverse trigonometric functions. Here time is measured as u = 2 tan(ωt/2)/ω instead, which
//! makes S and C rational and an impact the root of a quadratic. As k falls to 0, u becomes t and
//! the path becomes a parabola, so one formula serves Gaussian and exponential densities.

use pulp::Simd;

/// The least slack that a curved flight gives a row, so that no square root is spuriously NaN.
const TOUCHING: f32 = 1e-12;

/// The coefficients of one leg of a flight.
#[derive(Clone, Copy)]
pub(super) struct Arc<V> {
    /// S, C and cos ωt.
    pub sine: V,
    pub versine: V,
    pub cosine: V,
}

/// The leg that takes a time of `u` at a stiffness of k.
#[inline(always)]
pub(super) fn arc<S: Simd>(simd: S, u: S::f32s, stiffness: S::f32s) -> Arc<S::f32s> {
    let one = simd.splat_f32s(1.0);
    let half = simd.mul_f32s(u, simd.splat_f32s(0.5));
    let sine = simd.div_f32s(u, simd.mul_add_e_f32s(simd.mul_f32s(half, half), stiffness, one));
    let versine = simd.mul_f32s(sine, half);
    Arc { sine, versine, cosine: simd.negate_mul_add_e_f32s(stiffness, versine, one) }
}

/// What is left of a time of `whole` after `spent`, by the formula for the tangent of a difference.
#[inline(always)]
pub(super) fn time_left<S: Simd>(
    simd: S,
    whole: S::f32s,
    spent: S::f32s,
    stiffness: S::f32s,
) -> S::f32s {
    let product = simd.mul_f32s(simd.mul_f32s(whole, spent), simd.splat_f32s(0.25));
    let divisor = simd.mul_add_e_f32s(product, stiffness, simd.splat_f32s(1.0));
    simd.div_f32s(simd.sub_f32s(whole, spent), divisor)
}

impl<V: Copy> Arc<V> {
    /// The distance covered and the final speed, from this initial speed and acceleration.
    #[inline(always)]
    pub fn apply<S: Simd<f32s = V>>(&self, simd: S, speed: V, acceleration: V) -> (V, V) {
        (
            simd.mul_add_e_f32s(acceleration, self.versine, simd.mul_f32s(speed, self.sine)),
            simd.mul_add_e_f32s(acceleration, self.sine, simd.mul_f32s(speed, self.cosine)),
        )
    }
}

/// The time until a row is hit, as a fraction. One that is never hit has no positive `speed`.
#[derive(Clone, Copy)]
pub(super) struct Impact<S: Simd> {
    pub distance: S::f32s,
    pub speed: S::f32s,
}

impl<S: Simd> Impact<S> {
    /// On a curved path. The slack falls at `rate`, and a point on the wall would accelerate
    /// into it at `pull`.
    #[inline(always)]
    pub fn curved(
        simd: S,
        slack: S::f32s,
        rate: S::f32s,
        pull: S::f32s,
        stiffness: S::f32s,
    ) -> Self {
        // The first root of slack − rate·u − ½ bend·u², in the form that does not cancel.
        // Where there is none the square root is NaN, which loses every comparison.
        let slack = simd.max_f32s(slack, simd.splat_f32s(TOUCHING));
        let bend = simd.mul_add_e_f32s(simd.mul_f32s(stiffness, simd.splat_f32s(0.5)), slack, pull);
        let twice = simd.add_f32s(slack, slack);
        let root = simd.sqrt_f32s(simd.mul_add_e_f32s(bend, twice, simd.mul_f32s(rate, rate)));
        let sum = simd.add_f32s(root, simd.abs_f32s(rate));
        let is_closing = simd.greater_than_f32s(rate, simd.splat_f32s(0.0));
        Self {
            distance: simd.select_f32s(is_closing, twice, sum),
            speed: simd.select_f32s(is_closing, sum, bend),
        }
    }
}

/// Each lane's earliest impact so far. Fractions are compared by cross-multiplying, at a third
/// of the cost of dividing.
#[derive(Clone, Copy)]
pub(super) struct Earliest<S: Simd> {
    pub impact: Impact<S>,
    pub index: S::u32s,
}

impl<S: Simd> Earliest<S> {
    /// The end of the flight, which an impact must come before.
    #[inline(always)]
    pub fn landing(simd: S, time: S::f32s) -> Self {
        let impact = Impact { distance: time, speed: simd.splat_f32s(1.0) };
        Self { impact, index: simd.splat_u32s(0) }
    }

    #[inline(always)]
    pub fn consider(&mut self, simd: S, impact: Impact<S>, index: usize) {
        self.merge(simd, Self { impact, index: simd.splat_u32s(index as u32) });
    }

    #[inline(always)]
    pub fn merge(&mut self, simd: S, other: Self) {
        let (old, new) = (&mut self.impact, other.impact);
        let is_earlier = simd.greater_than_f32s(
            simd.mul_f32s(new.speed, old.distance),
            simd.mul_f32s(old.speed, new.distance),
        );
        old.distance = simd.select_f32s(is_earlier, new.distance, old.distance);
        old.speed = simd.select_f32s(is_earlier, new.speed, old.speed);
        self.index = simd.select_u32s(is_earlier, other.index, self.index);
    }

    /// The time of the impact. Rounding can leave a point just past a wall, which it hits at once.
    #[inline(always)]
    pub fn time(&self, simd: S) -> S::f32s {
        let time = simd.div_f32s(self.impact.distance, self.impact.speed);
        simd.max_f32s(time, simd.splat_f32s(0.0))
    }
}
