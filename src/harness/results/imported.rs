//! Other tools' results as runs, which exist only in memory, so that they can be compared.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use itertools::Itertools;
use serde_json::{Map, json};
use shiftbench_base::text::excerpt;
use shiftbench_base::{Locate, Params, Result, Value, ensure, invalid, json, numbers};
use shiftbench_growth::internal::{Benchmark, MANIFEST, Results, TRIALS, parameters_of};
use shiftbench_learn::Workload;

use super::{Manifest, Measures, Record, Run, Status};
use crate::harness::study::{Setting, Study};

/// What is compared if no measure is named.
const TIMES: [&str; 2] = ["time", "wall_seconds"];
/// The parameter that names a benchmark, less its other parameters.
const NAME: &str = "benchmark";

impl Run {
    /// Each path is a run's folder, or each holds the results of one other tool.
    pub fn load_to_compare(paths: &[&Path], measure: Option<&str>) -> Result<Vec<Self>> {
        let is_run = |path: &&Path| {
            !path.exists() || [MANIFEST, TRIALS].iter().any(|name| path.join(name).exists())
        };
        if paths.iter().all(is_run) {
            return paths.iter().map(|path| Self::load(path)).collect();
        }
        ensure!(
            !paths.iter().any(|path| path.is_dir() && is_run(path)),
            "a run's folder can only be compared with another run's"
        );
        import(paths, &measure.map_or(TIMES.into(), |name| vec![name]))
    }
}

/// The benchmarks are named alike in all the files. Each file must have the first of `measures`.
fn import(paths: &[&Path], measures: &[&str]) -> Result<Vec<Run>> {
    let files: Vec<_> = paths.iter().map(|path| Results::read(path, measures[0])).try_collect()?;
    let tool = files.iter().map(|file| file.value.tool).all_equal_value().map_err(|tools| {
        let names = tools.into_iter().flat_map(<[&str; 2]>::from).join(" and ");
        invalid!("the results are from {names}, which measure in different ways")
    })?;
    let all = files.iter().flat_map(|file| &file.value.benchmarks).filter(|one| !one.is_stale);
    let all = all.collect_vec();
    let names = telling_parameters(&all)?;
    let setting_of = |one: &Benchmark| {
        let mut params = Params::default();
        for name in &names {
            one.parameter(name).inspect(|value| params.set(name, Value::parse(value)));
        }
        let subject = one.parameter(NAME).unwrap_or_default().into();
        let workload = Workload::NOTHING.name.into();
        Setting { experiment: tool.into(), subject, workload, params }
    };
    let study = study_of(tool, &all.iter().map(|one| setting_of(one)).collect_vec())?;
    let mut manifest = Manifest { study, ..Manifest::default() };
    let risk = "a change in the machine's pace would pass for a difference";
    manifest.warn(format!("these trials did not take turns, so {risk}"));
    manifest.warnings.extend(files.iter().flat_map(|file| file.warnings.clone()));

    let mut units = HashMap::new();
    let mut runs: Vec<Run> = Vec::new();
    for (path, results) in paths.iter().zip(files.iter().map(|file| &file.value)) {
        let first = results.measure_named(measures[0]).at(|| path.display())?;
        let spellings = [&[first], &measures[1..]].concat();
        let mut records = Vec::new();
        for one in results.benchmarks.iter().filter(|one| !one.is_stale) {
            let setting = setting_of(one);
            let place = || format!("{}: `{}`", path.display(), excerpt(&one.title));
            if first != "time" && !one.unit.is_empty() {
                let usual = *units.entry(setting.to_string()).or_insert(&one.unit);
                let change = format!("its unit was {usual} and is now {}", one.unit);
                ensure!(*usual == one.unit, "{}: {change}: compare `time`", place());
            }
            records.extend(records_of(one, &setting, measures, &spellings).at(place)?);
        }
        if let Some(base) = runs.first().filter(|_| results.omits_failures) {
            let listed: HashSet<_> = records.iter().map(|own| own.setting.to_string()).collect();
            let sound = base.by_setting().map(|all| &all[0]).filter(|own| own.status == Status::Ok);
            let omitted = sound.filter(|own| !listed.contains(&own.setting.to_string()));
            records.extend(omitted.map(|own| record(&own.setting, Status::Failed)));
        }
        runs.push(Run { records: numbered(records), ..Run::new(manifest.clone()) });
    }
    Ok(runs)
}

/// Each parameter that tells apart two benchmarks which the earlier ones do not. The others are
/// constant, or are further names of one of these, as `arg1` may be.
fn telling_parameters<'a>(all: &[&'a Benchmark]) -> Result<Vec<&'a str>> {
    let mut keys = all.iter().map(|one| vec![one.parameter(NAME)]).collect_vec();
    let mut names = parameters_of(all.iter().copied())?;
    names.retain(|name| {
        let values = all.iter().map(|one| one.parameter(name));
        let tells = keys.iter().zip(values.clone()).unique().count() > keys.iter().unique().count();
        if tells {
            keys.iter_mut().zip(values).for_each(|(key, value)| key.push(value));
        }
        tells
    });
    Ok(names)
}

/// The benchmarks need not fill a grid, so the study asks for no trial, and none is missing.
fn study_of(tool: &str, settings: &[Setting]) -> Result<Study> {
    let params = settings.iter().flat_map(|setting| setting.params.iter());
    let numeric = params.filter(|(_, value)| value.number().is_some());
    let sizes = Map::from_iter(numeric.map(|(name, _)| (name.into(), 1.into())));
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
    json::parse(&study.to_string())
}

/// A record for each of a benchmark's runs. `spellings` are its own names for the `measures`.
fn records_of(
    benchmark: &Benchmark,
    setting: &Setting,
    measures: &[&str],
    spellings: &[&str],
) -> Result<Vec<Record>> {
    let mut records = vec![record(setting, Status::Ok); benchmark.measure(spellings[0]).len()];
    for (&name, spelling) in measures.iter().zip(spellings) {
        for (record, text) in records.iter_mut().zip(benchmark.measure(spelling)) {
            record.measures.push(name.into(), numbers::parse(text)?);
        }
    }
    Ok([records, vec![record(setting, Status::Failed); benchmark.failures]].concat())
}

fn record(setting: &Setting, status: Status) -> Record {
    Record {
        setting: setting.clone(),
        repetition: 0,
        seed: 0,
        status,
        unit: "iteration".into(),
        measures: Measures::default(),
        message: String::new(),
        cpu: String::new(),
    }
}

/// A tool may list each repetition apart, and a comparison expects the trials of one setting and of
/// one subject to stand together. Failures come last, so that the others have partners.
fn numbered(mut records: Vec<Record>) -> Vec<Record> {
    let name = |record: &Record| record.setting.to_string();
    let order: HashMap<_, usize> = records.iter().map(name).unique().zip(0..).collect();
    records.sort_by_cached_key(|own| {
        (own.setting.subject.clone(), order[&name(own)], own.status != Status::Ok)
    });
    for trials in records.chunk_by_mut(|a, b| a.setting == b.setting) {
        trials.iter_mut().zip(1..).for_each(|(trial, number)| trial.repetition = number);
    }
    records
}
