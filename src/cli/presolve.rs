//! `shiftbench presolve`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;
use shiftbench_base::{Locate, Result, progress};
use shiftbench_polytope::internal::{write_map, write_polytope_as};

use super::model::ModelSource;
use super::options::Parallel;
use super::output::print_object;
use crate::harness::{check_outputs, save_with};

#[derive(Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    source: ModelSource,
    /// Write the rounded, full-dimensional polytope: as rows a·y ≤ b if FILE ends in .csv, and
    /// otherwise as an .ine file
    #[arg(long, value_name = "FILE")]
    reduced: Option<PathBuf>,
    /// Write the map back as CSV, with a row for each column x: x = origin + coefficients·y
    #[arg(long, value_name = "FILE")]
    map: Option<PathBuf>,
    /// Print one JSON object, which also has the value of each fixed column
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    parallel: Parallel,
}

pub(super) fn main(arguments: &Arguments) -> Result<()> {
    let Arguments { source, reduced: polytope_path, map: map_path, json, parallel } = arguments;
    check_outputs(&source.polytope, polytope_path.iter().chain(map_path))?;
    let (model, _) = source.read()?;
    let body = parallel.install(|| source.presolve(&model, false))?;
    let fixed = body.fixed_columns();
    let mut object = json!({
        "columns": model.columns().len(),
        "rows": model.rows().len(),
        "fixed_columns": fixed.len(),
        "dimension": body.dimension(),
        "reduced_rows": body.rows(),
    });
    if polytope_path.is_some() || map_path.is_some() {
        let reduced = parallel.install(|| body.reduced()).at(|| source.polytope.display())?;
        progress::begin("Writing the files", None);
        if let Some(path) = polytope_path {
            save_with(path, |out| write_polytope_as(path, &reduced.polytope, out))?;
        }
        if let Some(path) = map_path {
            save_with(path, |out| write_map(&model, &reduced, out))?;
        }
        object["log_scale"] = reduced.log_scale.into();
    }
    if *json {
        let value = |&column: &usize| (model.columns()[column].name.clone(), body.centre()[column]);
        object["fixed"] = fixed.iter().map(value).collect();
    }
    print_object(&object, *json)
}
