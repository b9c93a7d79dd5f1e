//! Laws of growth, verdicts and joint models.

use std::collections::HashMap;
use std::path::PathBuf;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use shiftbench::growth::{self, CostColumns, Costs};
use shiftbench::{Claim, Params};

use crate::arrays::{Matrix, Vector, entries, rows};
use crate::calls::{ALL_CORES, compute, exception};

/// A law's name, its exponent with an interval, the numbers of sizes and of outliers, and the size
/// at which the law changes.
type Law = (String, f64, (f64, f64), usize, usize, Option<f64>);

#[pyclass(frozen, module = "shiftbench._native")]
pub struct Series(pub shiftbench::Series);

#[pymethods]
impl Series {
    /// `sizes` has a row for each trial and a column for each of `names`. A series with a label is
    /// one of several, and may have too few sizes for a law.
    #[new]
    fn new(
        py: Python<'_>,
        label: Option<&str>,
        names: Vec<String>,
        sizes: Matrix<'_>,
        costs: Vector<'_>,
    ) -> PyResult<Self> {
        let trials = rows(&sizes).into_iter().zip(entries(&costs)).collect();
        let fit = || match label {
            Some(label) => shiftbench::Series::among_others(label, &names, trials),
            None => shiftbench::Series::new("", &names, trials),
        };
        compute(py, 1, fit).map(Self)
    }

    fn law(&self) -> Option<Law> {
        let fit = self.0.fit()?;
        let interval = fit.exponent_interval.into();
        Some((fit.law.to_string(), fit.exponent, interval, fit.sizes, fit.outliers, fit.changes_at))
    }

    fn model(&self, py: Python<'_>) -> PyResult<CostModel> {
        compute(py, ALL_CORES, || self.0.model()).map(CostModel)
    }

    fn label(&self) -> &str {
        &self.0.label
    }

    /// Its law in words, or why it has none.
    fn describe(&self) -> String {
        let why = || self.0.why_unfitted().unwrap_or_default().into();
        self.0.fit().map_or_else(why, ToString::to_string)
    }

    fn by_size(&self) -> Vec<(f64, Vec<f64>)> {
        self.0.by_size().collect()
    }

    fn range_of_law(&self) -> Option<(f64, f64)> {
        self.0.fit().map(|fit| fit.size_range)
    }

    fn cost_at(&self, size: f64) -> f64 {
        self.0.fit().map_or(f64::NAN, |fit| fit.cost_at(size))
    }
}

/// A table: its text, or a `pathlib.Path`.
#[derive(FromPyObject)]
pub enum Table {
    Text(String),
    File(PathBuf),
}

/// The series of a table, and the warnings about it.
type Fitted = (Vec<Series>, Vec<String>);

#[pyfunction]
pub fn read_costs(
    py: Python<'_>,
    table: Table,
    x: String,
    y: &str,
    by: Option<&str>,
    filters: Vec<(String, String)>,
) -> PyResult<Fitted> {
    let asked = CostColumns { sizes: &[x], cost: y, filters: &filters, by, yardstick: None };
    compute(py, ALL_CORES, || match table {
        Table::Text(text) => {
            let mut warnings = Vec::new();
            fit_each(&growth::internal::parse_costs(&text, &asked, &mut warnings)?, warnings)
        }
        Table::File(path) => {
            let loaded = growth::read_costs(&path, &asked)?;
            fit_each(&loaded.value, loaded.warnings)
        }
    })
}

fn fit_each(costs: &Costs, mut warnings: Vec<String>) -> shiftbench::Result<Fitted> {
    for (columns, fate) in [(&costs.separated, "fitted apart"), (&costs.doubtful, "pooled")] {
        let warning =
            |name| format!("rows that differ in `{name}` are {fate}: try `by` or `where`");
        warnings.extend(columns.iter().map(warning));
    }
    let mut series = costs.series()?;
    // A claim must hold for every series, so it does not matter which one lacks the trials.
    series[0].missing += costs.missing;
    Ok((series.into_iter().map(Series).collect(), warnings))
}

#[pyfunction]
pub fn quantity(value: f64, unit: &str) -> String {
    growth::internal::quantity(value, unit)
}

#[pyclass(frozen, module = "shiftbench._native")]
pub struct CostModel(shiftbench::CostModel);

#[pymethods]
impl CostModel {
    fn formula(&self, name: &str, unit: &str) -> String {
        self.0.formula(name, unit)
    }

    fn formula_with_intervals(&self, name: &str, unit: &str) -> String {
        self.0.formula_with_intervals(name, unit)
    }

    fn typical_miss(&self) -> f64 {
        self.0.typical_miss()
    }

    fn outliers(&self) -> usize {
        self.0.outliers
    }

    fn passes_hold_out(&self) -> Option<bool> {
        self.0.passes_hold_out()
    }

    fn describe_hold_out(&self) -> String {
        self.0.describe_hold_out()
    }

    fn predict(&self, py: Python<'_>, sizes: HashMap<String, f64>) -> PyResult<(f64, (f64, f64))> {
        let params = sizes.iter().fold(Params::default(), |all, (name, &at)| all.with(name, at));
        let cost = py.detach(|| self.0.predict(&params)).map_err(exception)?;
        Ok((cost.mean, cost.interval.unwrap_or([cost.mean; 2]).into()))
    }
}

/// The verdict and its reason. `text` is the formula of a bound, or the name of the `yardstick`.
#[pyfunction]
pub fn judge(
    py: Python<'_>,
    series: Vec<PyRef<'_, Series>>,
    rule: &str,
    text: &str,
    degree: Option<f64>,
    yardstick: Option<&Series>,
) -> PyResult<(String, String)> {
    let claim = match (rule, yardstick) {
        (_, Some(Series(yardstick))) => Claim::KeepsPaceWith { name: text, yardstick },
        ("logarithmic", _) => Claim::Logarithmic,
        ("sublinear", _) => Claim::Sublinear,
        ("polynomial", _) => Claim::Polynomial(degree),
        ("one-exponent", _) => Claim::OneExponent,
        ("at-most", _) => Claim::AtMost(text),
        ("at-least", _) => Claim::AtLeast(text),
        _ => return Err(PyValueError::new_err(format!("no rule `{rule}`"))),
    };
    let series: Vec<_> = series.iter().map(|one| one.0.clone()).collect();
    let ruling = compute(py, ALL_CORES, || claim.judge(&series))?;
    Ok((ruling.verdict.to_string(), ruling.reason))
}
