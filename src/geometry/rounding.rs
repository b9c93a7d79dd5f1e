//! Finds coordinates in which a body, under a density, is about as wide in every direction.
//!
//! Newton's method finds the point that maximises the log-density plus Σ ln(slack). The Hessian
//! there is a good guess at the inverse of the covariance: it is 2 against 3 for the cube
//! [−1, 1]^d, and all but exact for a simplex, a steep exponential or a narrow Gaussian.

use nalgebra::{DMatrix, DVector};

use super::Chart;
use crate::base::{Error, Result, Work};

/// Far more than the 60 or so that the most lopsided body within `f64` needs.
const MAX_STEPS: usize = 300;
/// A unit direction that no unit row opposes by more than this is a ray in the body.
const RAY: f64 = 1e-13;

/// The concave function `slope`·y − ½ yᵀ·`curvature`·y.
#[derive(Clone, Debug)]
pub(crate) struct Paraboloid {
    pub slope: DVector<f64>,
    /// `None` for a plane.
    pub curvature: Option<DMatrix<f64>>,
}

impl Paraboloid {
    pub fn level(dimension: usize) -> Self {
        Self { slope: DVector::zeros(dimension), curvature: None }
    }

    pub fn at(&self, point: &DVector<f64>) -> f64 {
        let bend = self.curvature.as_ref().map_or(0.0, |q| point.dot(&(q * point)));
        self.slope.dot(point) - 0.5 * bend
    }

    /// The same function in a chart's coordinates, less its value at the chart's origin.
    pub fn in_chart(&self, chart: &Chart) -> Self {
        let Some(curvature) = &self.curvature else {
            return Self { slope: chart.basis.tr_mul(&self.slope), curvature: None };
        };
        Self {
            slope: chart.basis.tr_mul(&(&self.slope - curvature * &chart.origin)),
            curvature: Some(chart.basis.transpose() * curvature * &chart.basis),
        }
    }

    /// The Hessian of the barrier less this function, at the origin of a chart with these poles.
    pub fn stiffness(&self, poles: &DMatrix<f64>) -> DMatrix<f64> {
        let barrier = poles.transpose() * poles;
        match &self.curvature {
            Some(curvature) => barrier + curvature,
            None => barrier,
        }
    }
}

/// Rounds a body whose origin is strictly inside and whose rows have length 1.
///
/// The result is a chart of `body`'s own coordinates, centred, in which the Hessian is the
/// identity. Each Newton step moves to the coordinates that it has just found, so no Hessian is
/// badly conditioned for long, however thin the body.
pub(crate) fn round(body: &Chart, log_density: &Paraboloid, work: &mut Work) -> Result<Chart> {
    let (rows, dimension) = (body.rows(), body.dimension());
    if rows <= dimension {
        return Err(Error::Unbounded);
    }
    let is_ray = |direction: DVector<f64>| {
        let length = direction.norm();
        length > 0.0 && (&body.normals * direction).max() <= RAY * length
    };
    let mut chart = Chart::identity(body.normals.clone(), body.offsets.clone());
    for _ in 0..MAX_STEPS {
        *work += Work::rows((2 * rows + dimension) * dimension * dimension);
        let is_resolved = whiten(&mut chart, log_density)?;
        let density = log_density.in_chart(&chart);
        let ascent = &density.slope - chart.normals.tr_mul(&chart.offsets.map(f64::recip));
        let longest = chart.basis.column(chart.basis.iamax_full().1).into_owned();
        if is_ray(&chart.basis * &ascent) || is_ray(-&longest) || is_ray(longest) {
            return Err(Error::Unbounded);
        }
        // A Newton decrement below 1 proves that the maximum exists, so the body is bounded.
        if is_resolved && ascent.norm() < 0.05 {
            return Ok(chart);
        }
        let length = line_search(&chart, &density, &ascent);
        chart.translate(&(ascent * length));
    }
    Err(Error::IllConditioned("the search for the body's centre does not converge".into()))
}

/// Changes axes to make the Hessian the identity, and says whether `f64` sufficed to get there.
fn whiten(chart: &mut Chart, log_density: &Paraboloid) -> Result<bool> {
    let mut hessian = log_density.in_chart(chart).stiffness(&chart.poles());
    let diagonal = hessian.diagonal();
    if chart.normals.column_iter().any(|column| column.amax() == 0.0) {
        return Err(Error::Unbounded);
    }
    // The ridge lets a singular Hessian factor; the next step finishes the stretch.
    hessian.set_diagonal(&(&diagonal * (1.0 + 1e-14 * chart.dimension() as f64)));
    let overflow = || Error::IllConditioned("the body or its density is too narrow".into());
    let lower = hessian.cholesky().ok_or_else(overflow)?.unpack();
    let mut inverse = DMatrix::identity(chart.dimension(), chart.dimension());
    let log_determinant = -lower.diagonal().map(f64::ln).sum();
    if !lower.solve_lower_triangular_mut(&mut inverse) || !log_determinant.is_finite() {
        return Err(overflow());
    }
    chart.transform(&inverse.transpose(), log_determinant);
    Ok(lower.diagonal().iter().zip(&diagonal).all(|(pivot, entry)| pivot * pivot > 1e-8 * entry))
}

/// The multiple of `ascent` that maximises the objective, by bisection on its derivative.
fn line_search(chart: &Chart, density: &Paraboloid, ascent: &DVector<f64>) -> f64 {
    let rates = (&chart.normals * ascent).component_div(&chart.offsets);
    let slope = density.slope.dot(ascent);
    let bend = 2.0 * (slope - density.at(ascent));
    let derivative =
        |t: f64| slope - t * bend - rates.iter().map(|r| r / (1.0 - t * r)).sum::<f64>();
    // Stopping short of the boundary keeps the slacks clear of their own rounding errors.
    let (mut low, mut high) = (0.0, (0.99 / rates.max().max(0.0)).min(1e4));
    for _ in 0..60 {
        let middle = 0.5 * (low + high);
        *(if derivative(middle) > 0.0 { &mut low } else { &mut high }) = middle;
        if high - low < 1e-3 * high {
            break;
        }
    }
    low
}
