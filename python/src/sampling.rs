//! Polytopes, densities, and sampling and integrating one on the other.

use std::path::PathBuf;

use numpy::{PyReadonlyArray3, PyReadwriteArray3, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use shiftbench::polytope::sampling::Diagnostics;
use shiftbench::{
    Error, IntegrateOptions, PresolveOptions, Sampler, SamplerOptions, Seed, read_model,
};

use crate::arrays::{Matrix, Vector, entries, rows};
use crate::calls::{compute, exception};

/// A name, a lower bound and an upper bound.
type Bounded = (String, f64, f64);

/// Constraints that have not been presolved yet.
#[pyclass(module = "shiftbench._native")]
pub struct Model(shiftbench::Model);

#[pymethods]
impl Model {
    #[new]
    fn new(columns: Vec<Bounded>) -> PyResult<Self> {
        let mut model = shiftbench::Model::new();
        for (name, lower, upper) in columns {
            model.add_column(name, lower, upper).map_err(exception)?;
        }
        Ok(Self(model))
    }

    /// The model in a file, and the warnings about it.
    #[staticmethod]
    fn read(py: Python<'_>, path: PathBuf) -> PyResult<(Self, Vec<String>)> {
        let loaded = compute(py, 1, || read_model(path))?;
        Ok((Self(loaded.value), loaded.warnings))
    }

    fn add_rows(&mut self, bounds: Vec<Bounded>, matrix: Matrix<'_>) -> PyResult<()> {
        for ((name, lower, upper), row) in bounds.into_iter().zip(matrix.as_array().rows()) {
            let non_zeros = row.iter().copied().enumerate().filter(|&(_, entry)| entry != 0.0);
            self.0.add_row(name, lower, upper, non_zeros).map_err(exception)?;
        }
        Ok(())
    }

    fn columns(&self) -> Vec<Bounded> {
        let columns = self.0.columns().iter();
        columns.map(|column| (column.name.clone(), column.lower, column.upper)).collect()
    }

    fn has_equality_rows(&self) -> bool {
        self.0.rows().iter().any(|row| row.lower == row.upper)
    }

    fn set_bounds(&mut self, column: usize, lower: f64, upper: f64) -> PyResult<()> {
        self.0.set_bounds(column, lower, upper).map_err(exception)
    }

    fn clip(&mut self, bound: f64) -> PyResult<()> {
        self.0.clip(bound).map_err(exception)
    }
}

#[pyclass(frozen, module = "shiftbench._native")]
pub struct Body(shiftbench::Body);

#[pymethods]
impl Body {
    #[new]
    fn new(py: Python<'_>, model: &Model, tolerance: f64, threads: usize) -> PyResult<Self> {
        let Model(model) = model;
        let mut options = PresolveOptions::default();
        options.tolerance = tolerance;
        // Whether the density has a finite integral on it is checked once the density is known.
        options.allow_unbounded = true;
        let body = compute(py, threads, || {
            shiftbench::Body::from_model(model, &options).map_err(|error| explained(error, model))
        })?;
        Ok(Self(body))
    }

    fn dimension(&self) -> usize {
        self.0.dimension()
    }

    fn centre(&self) -> &[f64] {
        self.0.centre()
    }

    fn fixed_columns(&self) -> Vec<usize> {
        self.0.fixed_columns()
    }

    fn hidden_equalities(&self) -> usize {
        self.0.hidden_equalities()
    }

    fn relaxation(&self) -> f64 {
        self.0.relaxation()
    }
}

/// Adds the constraints that conflict to the error of an empty model, if they can be found.
fn explained(error: Error, model: &shiftbench::Model) -> Error {
    if !matches!(error, Error::Empty) {
        return error;
    }
    let Ok(Some(conflict)) = model.conflict() else { return error };
    Error::Invalid(conflict.describe(model, &[]))
}

#[pyclass(frozen, module = "shiftbench._native")]
pub struct Density(shiftbench::Density);

#[pymethods]
impl Density {
    #[staticmethod]
    fn uniform() -> Self {
        Self(shiftbench::Density::uniform())
    }

    #[staticmethod]
    fn linear(coefficients: Vector<'_>) -> PyResult<Self> {
        shiftbench::Density::linear(&entries(&coefficients)).map(Self).map_err(exception)
    }

    #[staticmethod]
    fn independent_gaussian(mean: Vector<'_>, deviations: Vector<'_>) -> PyResult<Self> {
        shiftbench::Density::independent_gaussian(&entries(&mean), &entries(&deviations))
            .map(Self)
            .map_err(exception)
    }

    #[staticmethod]
    fn gaussian(py: Python<'_>, mean: Vector<'_>, covariance: Matrix<'_>) -> PyResult<Self> {
        let mean = entries(&mean);
        let covariance = rows(&covariance);
        py.detach(|| shiftbench::Density::gaussian(&mean, &covariance)).map(Self).map_err(exception)
    }
}

/// Fills `draws`, an array of chains × draws × coordinates that the caller shares with nobody, and
/// returns the thinning that was used.
#[pyfunction]
#[expect(clippy::too_many_arguments, reason = "they are the keywords of the Python function")]
pub fn sample(
    py: Python<'_>,
    body: &Body,
    density: &Density,
    mut draws: PyReadwriteArray3<'_, f64>,
    walk: &str,
    thinning: Option<usize>,
    start: Option<Vector<'_>>,
    seed: u64,
    threads: usize,
) -> PyResult<usize> {
    let (chains, length, _) = draws.as_array().dim();
    let mut options = SamplerOptions::default();
    options.walk = walk.parse().map_err(exception)?;
    options.thinning = thinning;
    options.expected_count = Some(chains * length);
    options.start = start.as_ref().map(entries);
    options.seed = Seed(seed);
    let numbers = draws.as_slice_mut()?;
    compute(py, threads, || {
        let sampler = Sampler::new(&body.0, &density.0, &options)?;
        let mut warm = sampler.warm_up(chains, options.seed)?;
        let stride = numbers.len() / chains;
        let mut filled = vec![0; chains];
        warm.stream(chains * length, |chain, points| {
            numbers[chain * stride + filled[chain]..][..points.len()].copy_from_slice(points);
            filled[chain] += points.len();
            Ok(())
        })?;
        Ok(sampler.thinning())
    })
}

/// The logarithm of the integral, the half-width of its interval, and the work done.
#[pyfunction]
#[expect(clippy::too_many_arguments, reason = "they are the keywords of the Python function")]
pub fn integrate(
    py: Python<'_>,
    body: &Body,
    density: &Density,
    error: f64,
    budget: Option<f64>,
    walk: &str,
    seed: u64,
    threads: usize,
) -> PyResult<(f64, f64, u64)> {
    let mut options = IntegrateOptions::default();
    options.error = error;
    options.budget = budget.unwrap_or(options.budget);
    options.walk = walk.parse().map_err(exception)?;
    options.seed = Seed(seed);
    let integral = compute(py, threads, || shiftbench::integrate(&body.0, &density.0, &options))?;
    Ok((integral.log_value, integral.error, integral.work.total()))
}

/// The bulk and the tail effective sample size, R-hat, and the number of draws examined.
#[pyfunction]
pub fn diagnose(
    py: Python<'_>,
    draws: PyReadonlyArray3<'_, f64>,
    threads: usize,
) -> PyResult<Option<(f64, f64, f64, usize)>> {
    let dimension = draws.shape()[2];
    let chains: Vec<Vec<f64>> =
        draws.as_array().outer_iter().map(|chain| chain.iter().copied().collect()).collect();
    if !chains.iter().flatten().all(|x| x.is_finite()) {
        return Err(PyValueError::new_err("the draws hold NaN or an infinity"));
    }
    let found = compute(py, threads, || Ok(Diagnostics::of(&chains, dimension)))?;
    Ok(found.map(|found| (found.bulk_ess, found.tail_ess, found.r_hat, found.draws)))
}
