//! `shiftbench fit`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::options::assignment;
use super::output::{print_object, warn};
use crate::analysis::Fit;
use crate::base::{Locate, Result};
use crate::formats::read_costs;

#[derive(Args)]
pub(super) struct Arguments {
    /// A CSV file with a row for each trial
    file: PathBuf,
    /// The column of sizes
    #[arg(long, value_name = "COLUMN")]
    x: String,
    /// The column of costs
    #[arg(long, value_name = "COLUMN")]
    y: String,
    /// Use only the rows with this value; may be repeated
    #[arg(long = "where", value_name = "COLUMN=VALUE", value_parser = assignment)]
    filters: Vec<(String, String)>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub(super) fn main(arguments: &Arguments) -> Result<()> {
    let costs = read_costs(&arguments.file, [&arguments.x, &arguments.y], &arguments.filters)?;
    costs.warnings.iter().for_each(warn);
    let fit = Fit::new(&costs.value).at(|| arguments.file.display())?;
    let object = json!({
        "law": fit.law.to_string(),
        "exponent": fit.exponent,
        "exponent_interval": fit.exponent_interval,
        "sizes": fit.sizes,
        "trials": costs.value.len(),
        "outliers": fit.outliers,
    });
    print_object(&object, arguments.json)
}
