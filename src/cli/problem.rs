//! The flags that `sample` and `integrate` share: a body, and a density on it.

use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args};
use shiftbench_base::{Locate, Result, ensure, invalid, numbers};
use shiftbench_polytope::formats::read_covariance;
use shiftbench_polytope::internal::{Format, numbered_name};
use shiftbench_polytope::{Body, Density, Model};

use super::model::{ModelSource, column_named};
use super::options::padded;
use super::output::{note, warn};

#[derive(Args)]
#[command(group = ArgGroup::new("spread").args(["deviations", "covariance"]).requires("mean"))]
pub(super) struct Problem {
    #[command(flatten)]
    source: ModelSource,
    /// The coefficients c of the density exp(c·x) [default: uniform]
    #[arg(long, value_name = "C1,C2,…", value_delimiter = ',', allow_hyphen_values = true, value_parser = padded)]
    linear: Option<Vec<f64>>,
    /// One column's coefficient in exp(c·x). Those that are not named get 0
    #[arg(long = "weight", value_name = "NAME=C", value_parser = weight, conflicts_with = "linear")]
    weights: Vec<(String, f64)>,
    /// The mean of a Gaussian density. It is normalised, so its integral is a probability
    #[arg(long, value_name = "M1,M2,…", value_delimiter = ',', allow_hyphen_values = true, value_parser = padded, requires = "spread", conflicts_with_all = ["linear", "weights"])]
    mean: Option<Vec<f64>>,
    /// The Gaussian's standard deviations, if its coordinates are independent
    #[arg(long, value_name = "S1,S2,…", value_delimiter = ',', allow_hyphen_values = true, value_parser = padded)]
    deviations: Option<Vec<f64>>,
    /// The Gaussian's covariance matrix, as CSV. Its names, if any, are matched with the columns'
    #[arg(long, value_name = "FILE")]
    covariance: Option<PathBuf>,
}

/// A problem that is ready to sample or integrate.
pub(super) struct Prepared {
    pub body: Body,
    pub density: Density,
    /// The file's names for the columns, or `x1`, `x2`, … if it has none.
    names: Vec<String>,
    is_plain: bool,
}

fn weight(text: &str) -> Result<(String, f64)> {
    let (name, value) = text.rsplit_once('=').ok_or_else(|| invalid!("expected NAME=C"))?;
    Ok((name.trim().to_owned(), numbers::parse(value.trim())?))
}

impl Problem {
    pub fn path(&self) -> &Path {
        &self.source.polytope
    }

    /// Every file that is read.
    pub fn inputs(&self) -> impl Iterator<Item = &Path> {
        [self.path()].into_iter().chain(self.covariance.as_deref())
    }

    pub fn prepare(&self) -> Result<Prepared> {
        let (model, format) = self.source.read()?;
        let density = self.density(&model)?;
        let body = self.source.presolve(&model, !density.is_uniform())?;
        self.report(&model, format, &body);
        let names = model.columns().iter().map(|column| column.name.clone()).collect();
        Ok(Prepared { body, density, names, is_plain: format.is_plain() })
    }

    /// Says what the presolve found. Most plain lists of rows leave it nothing to find.
    fn report(&self, model: &Model, format: Format, body: &Body) {
        let dimension = body.dimension();
        let fixed = body.fixed_columns().len();
        if format.is_plain() && body.hidden_equalities() > 0 {
            warn(format!(
                "{}: the rows imply an equality that is not declared, so the body's dimension is {dimension}",
                self.path().display()
            ));
        }
        if !format.is_plain() || fixed > 0 {
            let columns = model.columns().len();
            note(format!("{columns} columns, {fixed} of them fixed; the dimension is {dimension}"));
        }
    }

    fn density(&self, model: &Model) -> Result<Density> {
        if let Some(mean) = &self.mean {
            self.gaussian(mean, model)
        } else if let Some(linear) = &self.linear {
            Density::linear(linear).at(|| "--linear")
        } else if self.weights.is_empty() {
            Ok(Density::uniform())
        } else {
            Density::linear(&self.coefficients_by_name(model).at(|| "--weight")?)
        }
    }

    fn gaussian(&self, mean: &[f64], model: &Model) -> Result<Density> {
        let names = Vec::from_iter(model.columns().iter().map(|column| column.name.as_str()));
        // First, so that a wrong mean is not blamed on the deviations or the covariance.
        let standard = Density::independent_gaussian(mean, &vec![1.0; mean.len()]);
        standard.and_then(|standard| standard.check_size(names.len())).at(|| "--mean")?;
        match &self.covariance {
            Some(path) => {
                Density::gaussian(mean, &read_covariance(path, &names)?).at(|| path.display())
            }
            None => {
                let deviations = self.deviations.as_deref().unwrap_or_default();
                Density::independent_gaussian(mean, deviations).at(|| "--deviations")
            }
        }
    }

    fn coefficients_by_name(&self, model: &Model) -> Result<Vec<f64>> {
        let mut coefficients = vec![None; model.columns().len()];
        for (name, weight) in &self.weights {
            let earlier = coefficients[column_named(model, name)?].replace(*weight);
            ensure!(earlier.is_none(), "`{name}` is given twice");
        }
        Ok(coefficients.into_iter().map(Option::unwrap_or_default).collect())
    }
}

impl Prepared {
    /// The header of the draws. A plain list of rows gets `x1,x2,…` unless its own names are asked for.
    pub fn header(&self, wants_own_names: bool) -> Vec<String> {
        if self.is_plain && !wants_own_names {
            (0..self.names.len()).map(numbered_name).collect()
        } else {
            self.names.clone()
        }
    }
}
