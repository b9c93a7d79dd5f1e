//! Finds coordinates in which a body, under a density, is about as wide in every direction.
//!
//! Newton's method finds the point that maximises the log-density plus Σ ln(slack). The Hessian
//! there is a good guess at the inverse of the covariance: it is 2 against 3 for the cube
//! [−1, 1]^d, and all but exact for a simplex, a steep exponential or a narrow Gaussian.

use nalgebra::{DMatrix, DVector};
use shiftbench_base::{Culprit, Error, Result, Work, progress};

use super::dense::{factor_in_place, invert_lower, multiply, solve, transposed};
use super::sparse::SparseRows;
use super::{AffineFrame, Body, SparseFrame};

/// Far more than the 60 or so that the most lopsided body within `f64` needs.
const MAX_STEPS: usize = 300;
/// A unit direction that no unit row opposes by more than this is a ray in the body.
const RAY: f64 = 1e-13;
/// An entry of a ray that is below this share of the largest is reported as 0.
const DUST: f64 = 1e-9;
/// A point with a Newton decrement below this is the centre. One below 1 proves that the maximum
/// exists, so the integral is finite.
pub(super) const CENTRED: f64 = 0.05;
/// A step goes at most this share of the way to the boundary, which keeps the slacks clear of their
/// own rounding errors.
const TO_BOUNDARY: f64 = 0.99;
/// A pivot below this share of its diagonal entry has lost half of its digits.
const RESOLVED: f64 = 1e-8;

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
        self.in_axes(&frame.origin, &frame.basis)
    }

    /// The same in the coordinates y of the point `origin` + `axes`·y.
    pub(crate) fn in_axes(&self, origin: &DVector<f64>, axes: &DMatrix<f64>) -> Self {
        let Some(curvature) = &self.curvature else {
            return Self { slope: axes.tr_mul(&self.slope), curvature: None };
        };
        Self {
            slope: axes.tr_mul(&(&self.slope - curvature * origin)),
            curvature: Some(multiply(&multiply(&axes.transpose(), curvature), axes)),
        }
    }
}

impl Body {
    /// Rounds the body under a log-density of its frame's coordinates.
    ///
    /// The result is a frame of those coordinates, centred, in which the Hessian is the identity.
    /// Its basis is upper-triangular.
    ///
    /// The rows stay sparse until the last step, unless a Hessian is badly conditioned. The search
    /// then moves to the coordinates that it has just found, so none is so for long, however steep
    /// the density. In an unbounded body it always does, since the longest axis shows a ray.
    ///
    /// Fails with [`Error::InfiniteIntegral`] if the density does not fall along some ray.
    pub(crate) fn round(&self, log_density: &Paraboloid, work: &mut Work) -> Result<AffineFrame> {
        let dimension = self.dimension();
        let mut frame = self.frame.inner();
        let mut density = log_density.clone();
        for _ in 0..MAX_STEPS {
            progress::advance(1);
            *work += Work::rows(dimension.pow(3) / 6 + 4 * frame.normals.entries().len());
            let pushes = frame.offsets.map(f64::recip);
            let walls = frame.normals.gram(pushes.as_slice(), &vec![1.0; dimension], work);
            let hessian = density.curvature.iter().fold(walls, |sum, curvature| sum + curvature);
            if let Some(axis) = hessian.diagonal().iter().position(|&entry| entry == 0.0) {
                let line = frame.basis.to_dense().column(axis).into_owned();
                check_rays(&self.frame, log_density, [-&line, line])?;
                return Err(too_narrow());
            }
            let (mut lower, is_resolved) = factor(hessian)?;
            if !(is_resolved && self.is_bounded) {
                let moved = whitened(&frame, &lower, work);
                let longest = moved.basis.column(moved.basis.iamax_full().1).into_owned();
                check_rays(&self.frame, log_density, [-&longest, longest, moved.origin.clone()])?;
                density = log_density.in_frame(&moved);
                let normals = SparseRows::of(&moved.normals);
                frame = moved.with(normals.into(), SparseRows::of(&moved.basis).into());
                lower.fill_with_identity();
            }
            let mut ascent = &density.slope - frame.normals.transposed_times(pushes.as_slice());
            let decrement = solve(&lower, &mut ascent);
            if !self.is_bounded {
                check_rays(&self.frame, log_density, [frame.basis.times(&ascent)])?;
            }
            if is_resolved && decrement < CENTRED {
                return Ok(whitened(&frame, &lower, work));
            }
            let shift = &ascent * line_search(&frame, &density, &ascent);
            frame.offsets -= frame.normals.times(&shift);
            frame.origin += frame.basis.times(&shift);
            density.curvature.iter().for_each(|curvature| density.slope -= curvature * &shift);
        }
        Err(Culprit::Body.ill_conditioned("the search for the body's centre does not converge"))
    }
}

/// The frame in which the Hessian with this Cholesky factor is the identity.
fn whitened(frame: &SparseFrame, lower: &DMatrix<f64>, work: &mut Work) -> AffineFrame {
    *work += Work::rows(lower.nrows().pow(3) / 6);
    frame.transformed(transposed(&invert_lower(lower)), work)
}

/// Fails if one of `directions` is a ray in the body along which the density does not fall.
fn check_rays(
    body: &SparseFrame,
    log_density: &Paraboloid,
    directions: impl IntoIterator<Item = DVector<f64>>,
) -> Result<()> {
    let units = directions.into_iter().filter_map(|direction| direction.try_normalize(0.0));
    let mut rays = units
        .filter(|unit| body.normals.times(unit).iter().all(|&rate| rate <= RAY))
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
    let Some(ray) = ray.map(|ray| body.basis.times(&ray)) else { return Ok(()) };
    let scaled = ray.unscale(ray.amax()).map(|entry| if entry.abs() < DUST { 0.0 } else { entry });
    Err(Error::InfiniteIntegral { direction: scaled.as_slice().to_vec() })
}

fn too_narrow() -> Error {
    Culprit::Body.ill_conditioned("the body or its density is too narrow")
}

/// The Cholesky factor, and whether `f64` sufficed to find it.
fn factor(mut hessian: DMatrix<f64>) -> Result<(DMatrix<f64>, bool)> {
    let diagonal = hessian.diagonal();
    // The ridge lets a singular Hessian factor; the next step finishes the stretch.
    hessian.set_diagonal(&(&diagonal * (1.0 + 1e-14 * diagonal.len() as f64)));
    let lower = factor_in_place(hessian).ok_or_else(too_narrow)?;
    let is_resolved = |axis: usize| lower[(axis, axis)].powi(2) > RESOLVED * diagonal[axis];
    let is_resolved = (0..diagonal.len()).all(is_resolved);
    Ok((lower, is_resolved))
}

/// The multiple of `ascent` that maximises the objective, by bisection on its derivative.
fn line_search(frame: &SparseFrame, density: &Paraboloid, ascent: &DVector<f64>) -> f64 {
    let rates = frame.normals.times(ascent).component_div(&frame.offsets);
    let slope = density.slope.dot(ascent);
    let bend = 2.0 * (slope - density.at(ascent));
    let derivative =
        |t: f64| slope - t * bend - rates.iter().map(|r| r / (1.0 - t * r)).sum::<f64>();
    let (mut low, mut high) = (0.0, (TO_BOUNDARY / rates.max().max(0.0)).min(1e4));
    for _ in 0..60 {
        let middle = 0.5 * (low + high);
        *(if derivative(middle) > 0.0 { &mut low } else { &mut high }) = middle;
        if high - low < 1e-3 * high {
            break;
        }
    }
    low
}
