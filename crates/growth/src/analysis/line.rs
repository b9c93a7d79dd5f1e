//! The straight line with the least squared relative misses.
//!
//! [`Regression`](super::sums::Regression) fits every model whose misses are measured on a
//! logarithmic scale, by iteration. This has a closed form, and takes an x of any sign.

/// The mean y of some trials at one x. It is positive.
pub(super) struct Point {
    pub x: f64,
    pub y: f64,
    pub trials: f64,
}

pub(super) struct Line {
    /// It is not finite if all the points have the same x.
    pub slope: f64,
    pub intercept: f64,
}

/// The sum of a term over the trials, each divided by the square of its y.
pub(super) fn relative_sum(points: &[Point], term: impl Fn(&Point) -> f64) -> f64 {
    points.iter().map(|point| point.trials / (point.y * point.y) * term(point)).sum()
}

impl Line {
    pub fn fit(points: &[Point]) -> Self {
        let weight = relative_sum(points, |_| 1.0);
        let mean_x = relative_sum(points, |point| point.x) / weight;
        let mean_y = relative_sum(points, |point| point.y) / weight;
        let slope = relative_sum(points, |point| (point.x - mean_x) * point.y)
            / relative_sum(points, |point| (point.x - mean_x).powi(2));
        Self { slope, intercept: mean_y - slope * mean_x }
    }

    /// How far a point lies above the line.
    pub fn miss(&self, point: &Point) -> f64 {
        point.y - self.intercept - self.slope * point.x
    }
}
