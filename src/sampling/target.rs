//! A body and a density together, in coordinates that suit a walk.

use nalgebra::{DMatrix, DVector};

use super::density::{Density, Form, LogDensity};
use crate::base::simd::dot;
use crate::base::{Error, Result, Work, ensure};
use crate::geometry::{Body, Chart, Paraboloid, round};

/// What a walk samples. The origin is central and the spread is about 1 along every axis.
#[derive(Clone)]
pub(crate) struct Target {
    pub chart: Chart,
    /// The log-density less `log_peak`, unless it is a closure, in which case this is level.
    pub shape: Paraboloid,
    pub closure: Option<LogDensity>,
    /// The log-density at the origin.
    pub log_peak: f64,
}

/// The two sets of axes in which a density can be walked.
pub(crate) struct Frames {
    pub rounded: Target,
    /// The body's own axes, only scaled, when their sparse rows outweigh their worse shape.
    pub sparse: Option<Target>,
}

impl Frames {
    pub fn new(body: &Body, density: &Density, work: &mut Work) -> Result<Self> {
        let coordinates = body.centre().len();
        let (global, closure) = match &density.0 {
            Form::Uniform => (Paraboloid::level(coordinates), None),
            Form::Paraboloid(paraboloid) => (paraboloid.clone(), None),
            Form::Closure(closure) => (Paraboloid::level(coordinates), Some(closure.clone())),
        };
        let size = global.slope.len();
        ensure!(
            size == coordinates,
            "the density has {size} linear coefficients, but the body's dimension is {coordinates}"
        );
        let local = global.in_chart(&body.chart);
        // The body is known to be sound, so whatever goes wrong here is the density's doing.
        let is_resolved =
            |inner: &Chart| inner.offsets.component_div(&body.chart.offsets).min() > 1e-13;
        let inner = round(&body.chart, &local, work).ok().filter(is_resolved).ok_or_else(|| {
            Error::IllConditioned("the density is too steep for the size of the body".into())
        })?;
        let sparse = sparse_axes(&body.chart, &local, &inner);
        let place = |inner: Chart| {
            let shape = local.in_chart(&inner);
            let chart = body.chart.compose(inner);
            let at_origin = closure.as_ref().map_or(0.0, |f| f(chart.origin.as_slice()));
            let log_peak = global.at(&chart.origin) + at_origin;
            ensure!(log_peak.is_finite(), "the log-density is {log_peak} at the body's centre");
            Ok(Target { chart, shape, closure: closure.clone(), log_peak }.without_dust())
        };
        Ok(Self { sparse: sparse.map(place).transpose()?, rounded: place(inner)? })
    }

    /// The frame in which a coordinate walk is cheaper.
    pub fn for_coordinates(self) -> Target {
        self.sparse.unwrap_or(self.rounded)
    }
}

impl Target {
    /// The target for a coordinate walk or an integral.
    pub fn new(body: &Body, density: &Density, work: &mut Work) -> Result<Self> {
        Ok(Frames::new(body, density, work)?.for_coordinates())
    }

    pub fn dimension(&self) -> usize {
        self.chart.dimension()
    }

    pub fn is_uniform(&self) -> bool {
        self.is_linear() && self.shape.slope.iter().all(|&c| c == 0.0)
    }

    pub fn is_linear(&self) -> bool {
        self.closure.is_none() && self.shape.curvature.is_none()
    }

    /// The log-density's slope along `axis` at a point.
    pub fn slope_along(&self, axis: usize, point: &[f64]) -> f64 {
        let bend = |q: &DMatrix<f64>| dot(q.column(axis).as_slice(), point);
        self.shape.slope[axis] - self.shape.curvature.as_ref().map_or(0.0, bend)
    }

    /// The log-density at a point, less `log_peak`.
    pub fn log_density(&self, point: &[f64]) -> f64 {
        if let Some(closure) = &self.closure {
            let mut located = vec![0.0; self.chart.origin.len()];
            self.chart.locate(point, &mut located);
            return closure(&located) - self.log_peak;
        }
        // The mean of the slopes at the two ends is exact for a quadratic.
        let rise = |(axis, y)| 0.5 * (self.shape.slope[axis] + self.slope_along(axis, point)) * y;
        point.iter().enumerate().map(rise).sum()
    }

    /// The same target with the columns of the lower-triangular `axes` as its axes.
    pub fn reshaped(&self, axes: &DMatrix<f64>) -> Self {
        let mut inner = Chart::identity(self.chart.normals.clone(), self.chart.offsets.clone());
        inner.transform(axes, axes.diagonal().map(f64::ln).sum());
        let shape = self.shape.in_chart(&inner);
        let (chart, closure) = (self.chart.compose(inner), self.closure.clone());
        Self { chart, shape, closure, log_peak: self.log_peak }.without_dust()
    }

    /// Zeroes the entries that are only rounding error, which would hide sparsity.
    fn without_dust(mut self) -> Self {
        for mut row in self.chart.normals.row_iter_mut() {
            let dust = 1e-15 * row.amax();
            row.apply(|a| *a = if a.abs() <= dust { 0.0 } else { *a });
        }
        self
    }
}

/// A sweep costs a unit for each non-zero entry, and this many for each coordinate's draw.
pub(crate) const STEP_OVERHEAD: usize = 40;

pub(crate) fn sweep_cost(normals: &DMatrix<f64>) -> f64 {
    (normals.iter().filter(|&&a| a != 0.0).count() + STEP_OVERHEAD * normals.ncols()) as f64
}

/// Scales the body's own axes about the rounded centre, if a coordinate walk gains by it.
fn sparse_axes(body: &Chart, density: &Paraboloid, rounded: &Chart) -> Option<Chart> {
    let saving = sweep_cost(&rounded.normals) / sweep_cost(&body.normals);
    if saving <= 1.0 {
        return None;
    }
    let mut chart = Chart::identity(body.normals.clone(), rounded.offsets.clone());
    chart.origin.copy_from(&rounded.origin);
    let widths = density.stiffness(&chart.poles()).diagonal().map(|entry| entry.sqrt().recip());
    // On a Gaussian, a sweep's relaxation time is the largest variance in units of the
    // conditional ones. Power iteration finds it.
    let spread = DMatrix::from_diagonal(&widths.map(f64::recip)) * &rounded.basis;
    let mut probe = DVector::from_fn(widths.len(), |axis, _| (1.0 + axis as f64).sin());
    let mut slowdown = 1.0;
    for _ in 0..30 {
        probe = &spread * spread.tr_mul(&probe);
        slowdown = probe.normalize_mut();
    }
    chart.transform(&DMatrix::from_diagonal(&widths), widths.map(f64::ln).sum());
    (slowdown < saving).then_some(chart)
}
