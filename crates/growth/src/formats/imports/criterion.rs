//! What Criterion saves under `target/criterion`: a folder for each benchmark, whose subfolder
//! `new` holds the latest run. Its times are nanoseconds for one iteration.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use itertools::Itertools;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use shiftbench_base::{Locate, Result, ensure, json, text};

use super::{Benchmark, Results, field_of};

/// `criterion/GROUP/FUNCTION/VALUE/new` is the deepest that results lie below `target`.
const MAX_DEPTH: usize = 5;

/// One `cargo bench` saves each benchmark as it ends. The wait for the next is taken to be at most
/// this many seconds, for its set-up and analysis,
const LONGEST_PAUSE: f64 = 120.0;
/// and this many times what its samples took, for its warm-up and what it does between samples.
const LONGEST_PER_SAMPLED_SECOND: f64 = 10.0;

/// `benchmark.json`.
#[derive(Deserialize)]
struct Identity {
    group_id: String,
    function_id: Option<String>,
    value_str: Option<String>,
    /// The kind of work that one iteration does, and its amount.
    throughput: Option<BTreeMap<String, Value>>,
}

/// `sample.json`. Each time is the total of that many iterations.
#[derive(Deserialize)]
struct Sample {
    iters: Vec<f64>,
    times: Vec<f64>,
}

/// An entry of `estimates.json`.
#[derive(Deserialize)]
struct Estimate {
    point_estimate: f64,
}

pub(super) fn is_saved_file(document: &Value) -> bool {
    ["group_id", "iters", "median_abs_dev"].iter().any(|key| document.get(key).is_some())
}

/// Reads every benchmark under a folder. `time` has a value for each sample.
pub(super) fn read_folder(folder: &Path) -> Result<Results> {
    let mut runs = Vec::new();
    find_runs(folder, 0, &mut runs).at(|| folder.display())?;
    ensure!(
        !runs.is_empty(),
        "{}: the folder holds no results of Criterion, which saves them as …/new/benchmark.json",
        folder.display()
    );
    runs.sort();
    let mut saved: Vec<Saved> = runs.iter().map(|run| Saved::read(run)).try_collect()?;
    mark_stale(&mut saved);
    Ok(Results::new("Criterion", saved.into_iter().map(|one| one.benchmark).collect()))
}

struct Saved {
    benchmark: Benchmark,
    ended: SystemTime,
    sampled_seconds: f64,
}

impl Saved {
    fn read(run: &Path) -> Result<Self> {
        let Identity { group_id, function_id, value_str, throughput } =
            read(run, "benchmark.json")?;
        let Sample { iters, times } = read(run, "sample.json")?;
        ensure!(
            iters.len() == times.len(),
            "{}: sample.json has {} `iters` but {} `times`",
            run.display(),
            iters.len(),
            times.len()
        );
        let ids = [("group", Some(group_id)), ("function", function_id), ("value", value_str)];
        let name = ids.iter().flat_map(|(_, id)| id).join("/");
        let mut benchmark = Benchmark::new(&name);
        benchmark.set_name(&name.split('/').collect_vec());
        for (name, id) in ids {
            id.inspect(|id| benchmark.set_parameter(name, id));
        }
        // Where both are given, Criterion reports the elements first.
        let amount = |amount: &Value| field_of(amount.get("elements").unwrap_or(amount));
        benchmark
            .set_measure("throughput", throughput.unwrap_or_default().values().flat_map(amount));
        benchmark.set_measure("time", times.iter().zip(iters).map(|(time, count)| time / count));
        // The mean, the median and the others. `slope` is null unless the samples differ in length.
        if run.join("estimates.json").exists() {
            let estimates: BTreeMap<String, Option<Estimate>> = read(run, "estimates.json")?;
            for (name, estimate) in estimates {
                benchmark.set_measure(&name, estimate.map(|estimate| estimate.point_estimate));
            }
        }
        let ended = run.join("sample.json").metadata().and_then(|file| file.modified());
        let sampled_seconds = 1e-9 * times.iter().sum::<f64>();
        Ok(Self { benchmark, ended: ended.at(|| run.display())?, sampled_seconds })
    }
}

/// Criterion never deletes the folder of a size that is no longer run. This marks the results that
/// are not from the latest `cargo bench` to run their family. Other families may be older.
fn mark_stale(saved: &mut [Saved]) {
    let mut newest_first = saved.iter_mut().sorted_by_key(|one| one.ended).rev().peekable();
    let mut latest_of_family = HashMap::new();
    let mut benches_ago = 0;
    while let Some(one) = newest_first.next() {
        // The sizes of a family share their name, less its last part.
        let family = one.benchmark.title.rsplit_once('/').map_or("", |(family, _)| family);
        let latest = *latest_of_family.entry(family.to_owned()).or_insert(benches_ago);
        one.benchmark.is_stale = benches_ago > latest;
        let wait =
            newest_first.peek().and_then(|before| one.ended.duration_since(before.ended).ok());
        let longest = LONGEST_PAUSE + LONGEST_PER_SAMPLED_SECOND * one.sampled_seconds;
        benches_ago += usize::from(wait.is_some_and(|wait| wait.as_secs_f64() > longest));
    }
}

/// Skips `base` and other baselines, which are copies of this run or of earlier ones.
fn find_runs(folder: &Path, depth: usize, runs: &mut Vec<PathBuf>) -> Result<()> {
    if folder.join("new/benchmark.json").is_file() {
        runs.push(folder.join("new"));
    }
    for entry in folder.read_dir()? {
        let entry = entry?;
        if depth < MAX_DEPTH && entry.file_type()?.is_dir() {
            find_runs(&entry.path(), depth + 1, runs)?;
        }
    }
    Ok(())
}

fn read<T: DeserializeOwned>(run: &Path, name: &str) -> Result<T> {
    let path = run.join(name);
    json::parse(&text::read(&path)?).at(|| path.display())
}
