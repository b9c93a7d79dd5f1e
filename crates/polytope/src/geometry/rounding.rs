//! Finds coordinates in which a body, under a density, is about as wide in every direction.
//!
//! Newton's method finds the point that maximises the log-density plus Σ ln(slack). The Hessian
//! there is a good guess at the inverse of the covariance: it is 2 against 3 for the cube
//! [−1, 1]^d, and all but exact for a simplex, a steep exponential or a narrow Gaussian.

use nalgebra::{DMatrix, DVector};
use shiftbench_base::{Culprit, Error, Result, Work, progress};

use super::AffineFrame;
use super::dense::{cholesky, gram, invert_lower};

/// Far more than the 60 or so that the most lopsided body within `f64` needs.
const MAX_STEPS: usize = 300;
/// A unit direction that no unit row opposes by more than this is a ray in the body.
const RAY: f64 = 1e-13;
/// An entry of a ray that is below this share of the largest is reported as 0.
const DUST: f64 = 1e-9;

/// The concave function `slope`·y − ½ yᵀ·`curvature`·y.
#[derive(Clone, Debug)]
pub struct Paraboloid {
    /// The gradient at the origin.
    pub slope: DVector<f64>,
    /// `None` for a plane.
    pub curvature: Option<DMatrix<f64>>,
}

impl Paraboloid {
    /// The function that is 0 everywhere.
    pub fn level(dimension: usize) -> Self {
        Self { slope: DVector::zeros(dimension), curvature: None }
    }

    /// Its value at a point.
    #[inline]
    pub fn at(&self, point: &DVector<f64>) -> f64 {
        let bend = self.curvature.as_ref().map_or(0.0, |q| point.dot(&(q * point)));
        self.slope.dot(point) - 0.5 * bend
    }

    /// The same function in a frame's coordinates, less its value at the frame's origin.
    pub fn in_frame(&self, frame: &AffineFrame) -> Self {
        let Some(curvature) = &self.curvature else {
            return Self { slope: frame.basis.tr_mul(&self.slope), curvature: None };
        };
        Self {
            slope: frame.basis.tr_mul(&(&self.slope - curvature * &frame.origin)),
            curvature: Some(frame.basis.transpose() * curvature * &frame.basis),
        }
    }

    /// The Hessian of the barrier less this function, at the origin of a frame with these poles.
    pub(crate) fn stiffness(&self, poles: &DMatrix<f64>) -> DMatrix<f64> {
        let barrier = gram(poles);
        match &self.curvature {
            Some(curvature) => barrier + curvature,
            None => barrier,
        }
    }
}

/// Rounds a body whose origin is strictly inside and whose rows have length 1.
///
/// The result is a frame of `body`'s own coordinates, centred, in which the Hessian is the
/// identity. Each Newton step moves to the coordinates that it has just found, so no Hessian is
/// badly conditioned for long, however thin the body.
///
/// Fails with [`Error::InfiniteIntegral`] if the density does not fall along some ray.
pub(crate) fn round(
    body: &AffineFrame,
    log_density: &Paraboloid,
    work: &mut Work,
) -> Result<AffineFrame> {
    let (rows, dimension) = body.normals.shape();
    let mut frame = AffineFrame::identity(body.normals.clone(), body.offsets.clone());
    let mut density = log_density.clone();
    for _ in 0..MAX_STEPS {
        progress::stop_if_asked();
        *work += Work::rows((2 * rows + dimension) * dimension * dimension);
        let hessian = density.stiffness(&frame.poles());
        if let Some(axis) = hessian.diagonal().iter().position(|&entry| entry == 0.0) {
            let line = frame.basis.column(axis).into_owned();
            check_rays(body, log_density, [-&line, line])?;
            return Err(too_narrow());
        }
        let is_resolved = whiten(&mut frame, hessian)?;
        density = log_density.in_frame(&frame);
        let ascent = &density.slope - frame.normals.tr_mul(&frame.offsets.map(f64::recip));
        let longest = frame.basis.column(frame.basis.iamax_full().1).into_owned();
        let directions = [&frame.basis * &ascent, -&longest, longest, frame.origin.clone()];
        check_rays(body, log_density, directions)?;
        // A Newton decrement below 1 proves that the maximum exists, so the integral is finite.
        if is_resolved && ascent.norm() < 0.05 {
            return Ok(frame);
        }
        let shift = &ascent * line_search(&frame, &density, &ascent);
        frame.translate(&shift);
    }
    Err(Culprit::Body.ill_conditioned("the search for the body's centre does not converge"))
}

/// Fails if one of `directions` is a ray in the body along which the density does not fall.
fn check_rays(
    body: &AffineFrame,
    log_density: &Paraboloid,
    directions: impl IntoIterator<Item = DVector<f64>>,
) -> Result<()> {
    let units = directions.into_iter().filter_map(|direction| direction.try_normalize(0.0));
    let mut rays = units
        .filter(|unit| (&body.normals * unit).iter().all(|&rate| rate <= RAY))
        .map(|unit| unit.map(|entry| if entry.abs() <= RAY { 0.0 } else { entry }));
    // Each sum is compared with the size of its terms, so that no coordinate's unit matters.
    let ray = rays.find(|ray| {
        let Paraboloid { slope, curvature } = log_density;
        let is_straight = |q: &DMatrix<f64>| {
            ray.dot(&(q * ray)) <= RAY * q.diagonal().dot(&ray.component_mul(ray))
        };
        curvature.as_ref().is_none_or(is_straight)
            && slope.dot(ray) >= -10.0 * RAY * slope.abs().dot(&ray.abs())
    });
    let Some(ray) = ray.map(|ray| &body.basis * ray) else { return Ok(()) };
    let scaled = ray.unscale(ray.amax()).map(|entry| if entry.abs() < DUST { 0.0 } else { entry });
    Err(Error::InfiniteIntegral { direction: scaled.as_slice().to_vec() })
}

fn too_narrow() -> Error {
    Culprit::Body.ill_conditioned("the body or its density is too narrow")
}

/// Changes axes to make the Hessian the identity, and says whether `f64` sufficed to get there.
fn whiten(frame: &mut AffineFrame, mut hessian: DMatrix<f64>) -> Result<bool> {
    let diagonal = hessian.diagonal();
    // The ridge lets a singular Hessian factor; the next step finishes the stretch.
    hessian.set_diagonal(&(&diagonal * (1.0 + 1e-14 * frame.dimension() as f64)));
    let lower = cholesky(hessian).ok_or_else(too_narrow)?;
    let log_determinant = -lower.diagonal().map(f64::ln).sum();
    if !log_determinant.is_finite() {
        return Err(too_narrow());
    }
    frame.transform(&invert_lower(&lower).transpose(), log_determinant);
    Ok(lower.diagonal().iter().zip(&diagonal).all(|(pivot, entry)| pivot * pivot > 1e-8 * entry))
}

/// The multiple of `ascent` that maximises the objective, by bisection on its derivative.
fn line_search(frame: &AffineFrame, density: &Paraboloid, ascent: &DVector<f64>) -> f64 {
    let rates = (&frame.normals * ascent).component_div(&frame.offsets);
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
