//! The flags that give `sample` and `integrate` a Gaussian density.

use std::path::PathBuf;

use clap::{ArgGroup, Args};
use shiftbench_base::{Locate, Result};
use shiftbench_polytope::formats::read_covariance;
use shiftbench_polytope::{Density, Model};

use super::options::padded;

#[derive(Args)]
#[command(group = ArgGroup::new("spread").args(["deviations", "covariance"]).requires("mean"))]
pub(super) struct Gaussian {
    /// The mean of a Gaussian density. It is normalised, so its integral is a probability
    #[arg(long, value_name = "M1,M2,…", value_delimiter = ',', allow_hyphen_values = true, value_parser = padded, requires = "spread", conflicts_with_all = ["linear", "weights"])]
    mean: Option<Vec<f64>>,
    /// The Gaussian's standard deviations, if its coordinates are independent
    #[arg(long, value_name = "S1,S2,…", value_delimiter = ',', allow_hyphen_values = true, value_parser = padded)]
    deviations: Option<Vec<f64>>,
    /// The Gaussian's covariance matrix, as CSV. Its names, if any, are matched with the columns'
    #[arg(long, value_name = "FILE")]
    pub covariance: Option<PathBuf>,
}

impl Gaussian {
    /// `None` unless the flags were given.
    pub fn density(&self, model: &Model) -> Result<Option<Density>> {
        let Some(mean) = &self.mean else { return Ok(None) };
        let names = Vec::from_iter(model.columns().iter().map(|column| column.name.as_str()));
        // First, so that a wrong mean is not blamed on the deviations or the covariance.
        let standard = Density::independent_gaussian(mean, &vec![1.0; mean.len()]);
        standard.and_then(|standard| standard.check_size(names.len())).at(|| "--mean")?;
        let density = match &self.covariance {
            Some(path) => {
                Density::gaussian(mean, &read_covariance(path, &names)?).at(|| path.display())
            }
            None => {
                let deviations = self.deviations.as_deref().unwrap_or_default();
                Density::independent_gaussian(mean, deviations).at(|| "--deviations")
            }
        };
        density.map(Some)
    }
}
