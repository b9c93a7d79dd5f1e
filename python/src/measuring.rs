//! Measuring a Python function. It is called on the caller's thread, and only the fits run elsewhere.

use std::path::PathBuf;

use pyo3::prelude::*;
use shiftbench::growth::internal::{self, Cost, Sweep};

use crate::calls::{compute, exception};
use crate::fitting::Series;

/// The seconds of one call, or `None` if it is too quick to time beside its set-up.
#[pyfunction]
pub fn time_calls(set_up: &Bound<PyAny>, function: &Bound<PyAny>) -> PyResult<Option<f64>> {
    internal::time_calls(|| set_up.call0(), |input| function.call1((&*input,)))
}

/// `trial` gives the cost at a size. Two `sizes` are the ends of a range, since no law fits only two.
#[pyfunction]
pub fn bench(
    name: &str,
    trial: &Bound<PyAny>,
    is_count: bool,
    claim: Option<String>,
    sizes: Vec<usize>,
    seconds: f64,
) -> PyResult<Outcome> {
    let py = trial.py();
    let mut sweep = Sweep::new(name, if is_count { Cost::Count } else { Cost::Time });
    sweep.claim = claim;
    sweep.seconds = seconds;
    sweep.sizes = if let [least, most] = sizes[..] { (least..=most).into() } else { sizes.into() };
    loop {
        let due = compute(py, 1, || sweep.due())?;
        if due.is_empty() {
            return compute(py, 1, || sweep.finish()).map(Outcome);
        }
        for one in due {
            sweep.make_trial(one, |size| trial.call1((size,))?.extract::<Option<f64>>())?;
        }
    }
}

#[pyclass(frozen, module = "shiftbench._native")]
pub struct Outcome(shiftbench::growth::Outcome);

#[pymethods]
impl Outcome {
    fn series(&self, label: String) -> Series {
        let mut series = self.0.series.clone();
        series.label = label;
        Series(series)
    }

    fn ruling(&self) -> Option<(String, &str)> {
        self.0.ruling.as_ref().map(|ruling| (ruling.verdict.to_string(), &*ruling.reason))
    }

    /// The upper end of the range, and the budget.
    fn advice(&self) -> Option<(usize, f64)> {
        self.0.advice.map(|advice| (advice.max_size, advice.seconds))
    }

    fn too_quick_from(&self) -> Option<usize> {
        self.0.too_quick_from
    }

    fn save(&self, folder: PathBuf) -> PyResult<PathBuf> {
        self.0.save(&folder).map_err(exception)
    }
}
