//! `shiftbench profile`.

use std::path::Path;
use std::process::ExitCode;

use clap::Args;
use serde_json::{Value as Json, json};
use shiftbench_base::{Locate, Result, Value, ensure};
use shiftbench_growth::CostModel;

use super::bench::{MIN_VALUES_TO_FIT, Sweep};
use super::gate::{self, Bounds, ClaimGate};
use super::options::{Preparation, assignment, params_from, words};
use super::run::{Measuring, measure};
use crate::harness::{INSTRUCTIONS, Registry, Status, check_counting};

/// The name of the study that the flags describe, and of its experiment and its profile.
const NAME: &str = "profile";
/// Without --predict, the cost is predicted at this many times the largest size.
const DEFAULT_REACH: f64 = 10.0;

#[derive(Args)]
pub(super) struct Arguments {
    /// The command, with {NAME} for the size. It is split into words as a shell would split it, but
    /// no shell runs it
    command: String,
    /// The size and its values, of which there must be at least four. With --prepare, they run one
    /// at a time
    #[arg(long, value_name = "NAME=V1,V2,…", value_parser = assignment)]
    sweep: (String, String),
    #[command(flatten)]
    preparation: Preparation,
    /// Rank the functions by their share at this size [default: ten times the largest]
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    predict: Option<(String, String)>,
    /// Show a library's functions apart if their name, source path or library's path holds this;
    /// may be repeated
    #[arg(long, value_name = "TEXT")]
    own_code: Vec<String>,
    /// The runs at each size, each with another {seed}
    #[arg(long, value_name = "N", default_value_t = 1)]
    repetitions: usize,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    bounds: Bounds,
    #[command(flatten)]
    measuring: Measuring,
    #[command(flatten)]
    claims: ClaimGate,
}

pub(super) fn main(arguments: &Arguments, registry: &Registry) -> Result<ExitCode> {
    let Arguments { measuring, claims, .. } = arguments;
    let mut manifest = measuring.manifest_of(&arguments.study()?, registry)?;
    manifest.one_at_a_time = !manifest.study.commands[0].side_by_side;
    claims.check(&manifest.study)?;
    check_counting(&manifest.study)?;
    let folders = measuring.folders(&manifest);
    let (run, summary) =
        measuring.run(manifest, &folders, &|store| measure(store, registry, Path::new("")))?;
    // A prediction from the other sizes would hide that the program breaks on the way there.
    if let Some(record) = run.records.iter().find(|record| record.status != Status::Ok) {
        let (size, place) = (&record.setting.params, folders.results.display());
        return Ok(gate::cannot_test(format!(
            "the command failed at {size}: {}\nMend it, or leave that size out of --sweep. The trials are in {place}",
            record.message
        )));
    }
    let summary = summary.expect("a profile has no shards");
    let printed = if arguments.json { summary.print_as_json() } else { summary.print(&folders) };
    claims.conclude(&run, &summary, printed)
}

impl Arguments {
    /// The study that the flags describe, as its file would hold it.
    fn study(&self) -> Result<Json> {
        let (size, list) = &self.sweep;
        let sweep = Sweep::new(size, list);
        ensure!(
            sweep.can_be_fitted(),
            "--sweep needs at least {MIN_VALUES_TO_FIT} sizes, all positive numbers, to show how costs grow"
        );
        let prepare = self.preparation.words()?;
        Ok(json!({
            "name": NAME,
            "repetitions": self.repetitions,
            "commands": [{
                "name": "command",
                "command": words(&self.command)?,
                "side_by_side": prepare.is_empty(),
                "prepare": prepare,
                "own_code": self.own_code,
                "parameters": [sweep.declaration()],
            }],
            "experiments": [
                { "name": NAME, "subject": "command", "params": { size: sweep.values }, "instructions": true }
            ],
            "claims": self.bounds.claims(NAME, size, &[INSTRUCTIONS.name]),
            "profiles": [{
                "id": NAME,
                "about": self.command,
                "experiment": NAME,
                "x": size,
                "predict": self.target(&sweep).at(|| "--predict")?,
            }],
        }))
    }

    fn target(&self, sweep: &Sweep) -> Result<f64> {
        let Some((name, value)) = &self.predict else {
            let largest = sweep.values.iter().filter_map(Value::number).fold(0.0, f64::max);
            return Ok(DEFAULT_REACH * largest);
        };
        let size = &self.sweep.0;
        let params = params_from(&[(name.trim().into(), value.trim().into())], &[size])?;
        Ok(CostModel::point(std::slice::from_ref(size), &params)?[0])
    }
}
