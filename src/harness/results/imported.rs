//! Other tools' results as runs, which exist only in memory, so that they can be compared.

use std::io;
use std::path::Path;

use itertools::Itertools;
use serde_json::{Map, json};
use shiftbench_base::{Result, ensure};
use shiftbench_growth::internal::{Imported, MANIFEST, TRIALS, read_to_compare};
use shiftbench_learn::Workload;

use super::{Manifest, Measures, Record, Run, Status};
use crate::harness::study::Setting;

/// What is compared if no measure is named.
const TIMES: [&str; 2] = ["time", "wall_seconds"];

impl Run {
    /// One or two runs. Each is a run's folder, or each holds the results of one other tool.
    pub fn load_to_compare(
        base: &Path,
        new: Option<&Path>,
        measure: Option<&str>,
    ) -> Result<(Self, Option<Self>)> {
        let paths = [base].into_iter().chain(new).collect_vec();
        let is_run = |path: &&Path| {
            !path.exists() || [MANIFEST, TRIALS].iter().any(|name| path.join(name).exists())
        };
        if paths.iter().all(is_run) {
            return Ok((Self::load(base)?, new.map(Self::load).transpose()?));
        }
        ensure!(
            !paths.iter().any(|path| path.is_dir() && is_run(path)),
            "a run's folder can only be compared with another run's"
        );
        let measures = measure.map_or(TIMES.into(), |name| vec![name]);
        let mut warnings = vec![
            "these trials did not take turns, so a change in the machine's pace would pass for a difference".into(),
        ];
        let (tool, sides) = read_to_compare(&paths, &measures, &mut warnings)?;
        let run = |side: &Vec<Imported>| Self::imported(tool, side, &measures, &warnings);
        Ok((run(&sides[0])?, sides.get(1).map(run).transpose()?))
    }

    fn imported(
        tool: &str,
        benchmarks: &[Imported],
        measures: &[&str],
        warnings: &[String],
    ) -> Result<Self> {
        let params = benchmarks.iter().flat_map(|one| one.params.iter());
        let numeric = params.filter(|(_, value)| value.number().is_some());
        let sizes = Map::from_iter(numeric.map(|(name, _)| (name.into(), 1.into())));
        // The benchmarks need not fill a grid, so the study asks for no trial, and none is missing.
        let study = json!({
            "name": tool,
            "repetitions": 0,
            "experiments": [{ "name": tool, "subject": tool }],
            "declared": {
                "experiments": { tool: { "sizes": sizes } },
                "subject_defaults": {},
                "workload_defaults": {},
                "measures": {},
            },
        });
        let study = serde_json::from_value(study).map_err(io::Error::from)?;
        let manifest = Manifest { study, warnings: warnings.into(), ..Manifest::default() };
        // A comparison expects the settings of one subject to stand together.
        let sorted = benchmarks.iter().sorted_by_key(|one| &one.name);
        let records = sorted.flat_map(|one| records(tool, one, measures)).collect();
        Ok(Self { records, ..Self::new(manifest) })
    }
}

fn records(tool: &str, benchmark: &Imported, names: &[&str]) -> Vec<Record> {
    let setting = Setting {
        experiment: tool.into(),
        subject: benchmark.name.clone(),
        workload: Workload::NOTHING.name.into(),
        params: benchmark.params.clone(),
    };
    let record = |index: usize| {
        let run = benchmark.runs.get(index);
        let mut measures = Measures::default();
        for (&name, value) in names.iter().zip(run.into_iter().flatten()) {
            value.inspect(|&value| measures.push(name.into(), value));
        }
        Record {
            setting: setting.clone(),
            repetition: index + 1,
            seed: 0,
            status: if run.is_some() { Status::Ok } else { Status::Failed },
            unit: "iteration".into(),
            measures,
            message: String::new(),
            cpu: String::new(),
        }
    };
    (0..benchmark.runs.len() + benchmark.failures).map(record).collect()
}
