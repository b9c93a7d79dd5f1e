//! A body and a density together, in coordinates that suit a walk.

use std::sync::Arc;

use nalgebra::{DMatrix, DVector};
use shiftbench_base::lanes::most;
use shiftbench_base::simd::dot;
use shiftbench_base::{Culprit, Error, Result, Work, ensure};

use super::Walk;
use super::density::{Density, LogDensity};
use crate::geometry::{AffineFrame, Body, Paraboloid, SparseFrame};

/// What a walk samples. The origin is central and the spread is about 1 along every axis.
#[derive(Clone, Debug)]
pub struct Target {
    /// The body, in the coordinates of the walk. Clones share it, as it can take gigabytes.
    pub frame: Arc<AffineFrame>,
    /// The log-density less `log_peak`, unless it is a closure, in which case this is level.
    pub(crate) shape: Paraboloid,
    pub(crate) closure: Option<LogDensity>,
    /// The log-density at the origin.
    pub(crate) log_peak: f64,
    /// Whether the rows are sparse, which other axes would spoil.
    pub(crate) is_sparse: bool,
}

/// The two sets of axes in which a density can be walked.
pub(crate) struct Frames {
    pub rounded: Target,
    /// The body's own axes, only scaled, when their sparse rows outweigh their worse shape.
    sparse: Option<Target>,
}

impl Frames {
    pub fn new(body: &Body, density: &Density, work: &mut Work) -> Result<Self> {
        density.check_size(body.centre().len())?;
        ensure!(
            body.is_bounded() || !density.is_closure(),
            "the body is unbounded, and a closure cannot be known to have a finite integral on it"
        );
        let local = density.in_frame(&body.frame);
        let inner = rounded_axes(body, &local, work)?;
        let entries = count_entries(&inner.normals);
        let sparse = sparse_axes(&body.frame, &local, &inner, entries, work);
        let mut place = |inner: AffineFrame, is_sparse: bool| {
            let shape = local.in_frame(&inner);
            let frame = Arc::new(without_dust(with_a_row(body.frame.compose(inner, work))));
            let log_peak = density.at(&frame.origin);
            ensure!(log_peak.is_finite(), "the log-density is {log_peak} at the body's centre");
            let closure = density.closure();
            Ok(Target { frame, shape, closure, log_peak, is_sparse })
        };
        let sparse = sparse.map(|sparse| place(sparse, true)).transpose()?;
        // A box along the axes is round as it stands.
        let is_sparse = 2 * entries <= inner.normals.len();
        Ok(Self { sparse, rounded: place(inner, is_sparse)? })
    }

    /// The frame in which a walk is cheaper. Only those that move along the axes gain by sparse rows.
    pub fn for_walk(&self, walk: Walk) -> &Target {
        let is_along_axes = !matches!(walk, Walk::Billiard | Walk::Classic);
        self.sparse.as_ref().filter(|_| is_along_axes).unwrap_or(&self.rounded)
    }
}

impl Target {
    /// The target for a coordinate walk or an integral.
    pub fn new(body: &Body, density: &Density, work: &mut Work) -> Result<Self> {
        let Frames { sparse, rounded } = Frames::new(body, density, work)?;
        Ok(sparse.unwrap_or(rounded))
    }

    /// The number of coordinates in which the walk moves.
    #[inline]
    pub fn dimension(&self) -> usize {
        self.frame.dimension()
    }

    /// Whether the density is constant.
    pub fn is_uniform(&self) -> bool {
        self.is_linear() && self.shape.slope.iter().all(|&c| c == 0.0)
    }

    /// How much the walls hem the density in: 1 unless it is curved, and near 0 for a narrow
    /// Gaussian. In rounded axes, the walls supply whatever stiffness the density does not.
    pub(crate) fn confinement(&self) -> f64 {
        let curvature = self.shape.curvature.as_ref().map_or(0.0, DMatrix::trace);
        (1.0 - curvature / self.dimension() as f64).powi(2)
    }

    pub(crate) fn is_linear(&self) -> bool {
        self.closure.is_none() && self.shape.curvature.is_none()
    }

    /// The log-density's slope along `axis` at a point.
    fn slope_along(&self, axis: usize, point: &[f64]) -> f64 {
        let bend = |q: &DMatrix<f64>| dot(q.column(axis).as_slice(), point);
        self.shape.slope[axis] - self.shape.curvature.as_ref().map_or(0.0, bend)
    }

    /// The log-density at a point, less `log_peak`.
    pub(crate) fn log_density(&self, point: &[f64]) -> f64 {
        if self.closure.is_some() {
            let mut located = vec![0.0; self.frame.origin.len()];
            self.frame.locate(point, &mut located);
            return self.closure_at(&located);
        }
        // The mean of the slopes at the two ends is exact for a quadratic.
        let rise = |(axis, y)| 0.5 * (self.shape.slope[axis] + self.slope_along(axis, point)) * y;
        point.iter().enumerate().map(rise).sum()
    }

    /// The closure's value at a point in the user's coordinates, less `log_peak`.
    pub(crate) fn closure_at(&self, point: &[f64]) -> f64 {
        self.closure.as_ref().map_or(0.0, |closure| closure.0(point) - self.log_peak)
    }

    /// The target of a neighbour, in this one's frame, which is round enough for it too.
    pub fn for_neighbour(&self, exponent: &Paraboloid) -> Self {
        let frame = self.frame.clone();
        let (shape, log_peak) = (exponent.in_frame(&frame), exponent.at(&frame.origin));
        Self { frame, shape, log_peak, closure: None, is_sparse: self.is_sparse }
    }

    /// The same target with the columns of the triangular `axes` as its axes.
    pub(crate) fn reshaped(&self, axes: &DMatrix<f64>) -> Self {
        let mut frame = AffineFrame::clone(&self.frame);
        frame.transform(axes, axes.diagonal().map(f64::ln).sum());
        let frame = Arc::new(without_dust(frame));
        let shape = self.shape.in_axes(&DVector::zeros(self.dimension()), axes);
        let closure = self.closure.clone();
        Self { frame, shape, closure, log_peak: self.log_peak, is_sparse: false }
    }
}

/// Zeroes the entries that are only rounding error, which would hide sparsity.
fn without_dust(mut frame: AffineFrame) -> AffineFrame {
    let rows = frame.rows();
    let mut dust = vec![0.0; rows];
    for column in frame.normals.as_slice().chunks_exact(rows) {
        dust.iter_mut().zip(column).for_each(|(dust, a)| *dust = most(*dust, 1e-15 * a.abs()));
    }
    for column in frame.normals.as_mut_slice().chunks_exact_mut(rows) {
        let entries = column.iter_mut().zip(&dust);
        entries.for_each(|(a, &dust)| *a = if a.abs() <= dust { 0.0 } else { *a });
    }
    frame
}

/// A sweep costs a unit for each non-zero entry, and this many for each coordinate's draw.
const STEP_OVERHEAD: usize = 40;
/// A draw from any density but the uniform one costs this many more.
pub(crate) const SLICE_OVERHEAD: usize = 20;

pub(super) fn sweep_cost(entries: usize, dimension: usize) -> f64 {
    (entries + STEP_OVERHEAD * dimension) as f64
}

pub(super) fn count_entries(normals: &DMatrix<f64>) -> usize {
    normals.as_slice().iter().filter(|&&a| a != 0.0).count()
}

/// The body's frame, centred and rounded under a density whose integral must be finite.
fn rounded_axes(body: &Body, density: &Paraboloid, work: &mut Work) -> Result<AffineFrame> {
    let is_resolved = |inner: &AffineFrame| {
        inner.offsets.iter().zip(&body.frame.offsets).all(|(new, old)| new / old > 1e-13)
    };
    match body.round(density, work) {
        Ok(inner) if is_resolved(&inner) => Ok(inner),
        Err(error @ Error::InfiniteIntegral { .. }) => Err(error),
        // The body is known to be sound, so whatever else goes wrong is the density's doing.
        _ => {
            Err(Culprit::Density
                .ill_conditioned("the density is too steep for the size of the body"))
        }
    }
}

/// Gives a body that is all of its hull one row, too far away to matter, as the kernels need one.
fn with_a_row(mut frame: AffineFrame) -> AffineFrame {
    if frame.rows() == 0 {
        frame.normals = DMatrix::identity(1, frame.dimension());
        frame.offsets = DVector::repeat(1, 1e6);
    }
    frame
}

/// Scales the body's own axes about the rounded centre, if a coordinate walk gains by it.
fn sparse_axes(
    body: &SparseFrame,
    density: &Paraboloid,
    rounded: &AffineFrame,
    rounded_entries: usize,
    work: &mut Work,
) -> Option<AffineFrame> {
    let cost = |entries: usize| sweep_cost(entries, body.dimension());
    let saving = cost(rounded_entries) / cost(body.normals.entries().len());
    if saving <= 1.0 {
        return None;
    }
    let mut stiffnesses = DVector::zeros(body.dimension());
    for (row, slack) in body.normals.iter().zip(&rounded.offsets) {
        row.iter().for_each(|&(axis, entry)| stiffnesses[axis] += (entry / slack).powi(2));
    }
    density.curvature.iter().for_each(|curvature| stiffnesses += curvature.diagonal());
    let widths = stiffnesses.map(|stiffness| stiffness.sqrt().recip());
    // On a Gaussian, a sweep's relaxation time is the largest variance in units of the
    // conditional ones. Power iteration finds it, from below.
    let mut probe = DVector::from_fn(widths.len(), |axis, _| (1.0 + axis as f64).sin()).normalize();
    for steps in 1..=30 {
        let along = rounded.basis.tr_mul(&probe.component_div(&widths));
        probe = (&rounded.basis * along).component_div(&widths);
        let margin = saving / probe.normalize_mut();
        if margin <= 1.0 {
            return None;
        }
        // By now a direction slow enough to matter would have grown out of a tenth of its share.
        if margin.powi(steps) > 10.0 * (widths.len() as f64).sqrt() {
            break;
        }
    }
    let mut frame = body.inner();
    frame.offsets.copy_from(&rounded.offsets);
    frame.origin.copy_from(&rounded.origin);
    Some(frame.transformed(DMatrix::from_diagonal(&widths).as_view(), work))
}
