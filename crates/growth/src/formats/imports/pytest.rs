//! The JSON of pytest-benchmark's `--benchmark-json` and `--benchmark-save`. Times are in seconds.

use itertools::Itertools;
use serde_json::Value;
use shiftbench_base::text::excerpt;
use shiftbench_base::{Result, invalid};
use statrs::statistics::{Data, Median};

use super::{Benchmark, Results, field_of, fields_of};

/// A quick test has thousands of rounds and a slow one has five. Each is cut into at most this many
/// stretches, so that the small sizes do not outweigh the large ones.
const MAX_STRETCHES: usize = 10;
/// How a parameter is written if JSON cannot hold it. Its `repr` follows.
const UNSERIALIZABLE: &str = "UNSERIALIZABLE[";

pub(super) fn read(runs: &[Value]) -> Result<Results> {
    let benchmarks = runs.iter().map(benchmark).try_collect()?;
    Ok(Results { omits_failures: true, ..Results::new("pytest-benchmark", benchmarks) })
}

fn benchmark(run: &Value) -> Result<Benchmark> {
    let name = run["fullname"].as_str().or(run["name"].as_str());
    let name = name.ok_or_else(|| invalid!("a benchmark has no `name`"))?;
    let mut benchmark = Benchmark::new(name);
    for (key, value) in run["params"].as_object().into_iter().flatten() {
        let text = field_of(value).unwrap_or_else(|| value.to_string());
        // An object's address differs from run to run, so the test's id stands for an object that
        // has nothing else to tell it apart.
        let text =
            match text.strip_prefix(UNSERIALIZABLE).and_then(|repr| repr.split_once(" at 0x")) {
                Some((kind, _)) if kind.ends_with(" object") || kind.ends_with("<lambda>") => {
                    id_less_values(run)
                }
                Some((function, _)) => format!("{function}>"),
                None => text,
            };
        benchmark.set_parameter(key, text);
    }
    let id = run["param"].as_str().map(|id| format!("[{id}]")).unwrap_or_default();
    benchmark.set_parameter("benchmark", name.strip_suffix(&id).unwrap_or(name));
    field_of(&run["group"]).inspect(|group| benchmark.set_parameter("group", group));

    let stats = &run["stats"];
    let rounds = stats["data"].as_array().map_or(&[][..], Vec::as_slice);
    let rounds: Option<Vec<f64>> = rounds.iter().map(Value::as_f64).collect();
    let rounds =
        rounds.ok_or_else(|| invalid!("`{}`: a time in `data` is not a number", excerpt(name)))?;
    if rounds.is_empty() {
        benchmark.set_measure("time", field_of(&stats["median"]).or(field_of(&stats["mean"])));
    } else {
        let stretches = rounds.chunks(rounds.len().div_ceil(MAX_STRETCHES));
        benchmark.set_measure("time", stretches.map(|times| Data::new(times.to_vec()).median()));
    }
    for (name, value) in [stats, &run["extra_info"]].into_iter().flat_map(fields_of) {
        benchmark.set_measure(&name, [value]);
    }
    Ok(benchmark)
}

/// The parts of a test's id, such as `64-heap`, that are not the value of a parameter.
fn id_less_values(run: &Value) -> String {
    let values = fields_of(&run["params"]);
    let parts = run["param"].as_str().unwrap_or_default().split('-');
    parts.filter(|part| values.iter().all(|(_, value)| value != part)).join("-")
}
