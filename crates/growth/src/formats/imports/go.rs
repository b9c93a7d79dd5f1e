//! What `go test -bench` prints.
//!
//! A result is a line `NAME ITERATIONS VALUE UNIT VALUE UNIT …`. The name is printed before the
//! benchmark runs, so anything that the benchmark prints comes between it and the rest.

use itertools::Itertools;
use shiftbench_base::text::{lines, some_of};

use super::table::MAX_PARAMETERS;
use super::{Benchmark, Results};

const PREFIX: &str = "Benchmark";
const FAILED: &str = "--- FAIL: ";

pub(super) fn is_its_text(text: &str) -> bool {
    let is_result = |line| {
        let (_, rest) = name_and_rest(line)?;
        measures(rest).filter(|measures| measures.iter().any(|(_, unit)| unit.ends_with("/op")))
    };
    text.contains(PREFIX)
        && lines(text).any(|(_, line)| line.starts_with("goos: ") || is_result(line).is_some())
}

pub(super) fn read(text: &str, warnings: &mut Vec<String>) -> Results {
    let mut benchmarks: Vec<Benchmark> = Vec::new();
    let mut package = "";
    let mut start_of_package = 0;
    let mut failed_packages = Vec::new();
    // Whether the last benchmark has begun, and has no result yet. Until then it counts as failed.
    let mut is_running = false;
    for (_, line) in lines(text) {
        let mut rest = line;
        if let Some(name) = line.strip_prefix("pkg: ") {
            (package, start_of_package, is_running) = (name.trim(), benchmarks.len(), false);
        } else if let ["FAIL", name, ..] = line.split_whitespace().take(2).collect_vec()[..] {
            // After a panic or a time-out, the benchmarks that were still to come are not named. A
            // package that does not build, or fails before its first benchmark, has no `pkg:` line.
            let has_begun = name == package || package.is_empty();
            let own = if has_begun { &mut benchmarks[start_of_package..] } else { &mut [] };
            if is_running || own.iter().all(|one| one.failures == 0) {
                own.iter_mut().for_each(|one| one.is_suspect = true);
                failed_packages.push(name);
            }
        } else if let Some(name) = line.trim_start().strip_prefix(FAILED) {
            let name = name.split_whitespace().next().unwrap_or_default();
            let is_parent =
                benchmarks.last().is_some_and(|last| last.title.starts_with(&format!("{name}/")));
            if name.starts_with(PREFIX) && !is_parent {
                benchmarks.push(begun(name, package));
            }
            is_running = false;
        } else if let Some((name, after)) = name_and_rest(line) {
            benchmarks.push(begun(name, package));
            is_running = !after.contains(FAILED);
            rest = after;
        }
        if is_running && let Some((last, measures)) = benchmarks.last_mut().zip(measures(rest)) {
            for (value, unit) in measures {
                last.set_measure(unit, [value]);
                if unit == "ns/op" {
                    last.set_measure("time", [value / 1e9]);
                }
            }
            (last.failures, is_running) = (0, false);
        }
    }
    if !failed_packages.is_empty() {
        let names = some_of(&failed_packages);
        warnings.push(format!(
            "{names} stopped early, so benchmarks may be missing, and no claim on them is confirmed"
        ));
    }
    Results { omits_failures: !failed_packages.is_empty(), ..Results::new("go test", benchmarks) }
}

/// A benchmark's name and what follows it. With `-v`, each name is also printed alone.
fn name_and_rest(line: &str) -> Option<(&str, &str)> {
    let (name, rest) = line.trim_start().split_once([' ', '\t'])?;
    let is_name = !name.strip_prefix(PREFIX)?.starts_with(char::is_lowercase);
    // A name that is followed by Go's own tab, and by nothing else, has begun and not ended.
    (is_name && (line.contains('\t') || measures(rest).is_some())).then_some((name, rest))
}

/// The values and units after the number of iterations, which is 0 if the benchmark panicked.
fn measures(text: &str) -> Option<Vec<(f64, &str)>> {
    let mut words = text.split_whitespace();
    words.next()?.parse::<u64>().ok().filter(|&iterations| iterations > 0)?;
    let words = words.collect_vec();
    let (pairs @ [_, ..], []) = words.as_chunks() else { return None };
    let parsed = pairs.iter().map(|[value, unit]| Some((value.parse().ok()?, *unit)));
    let pairs: Vec<_> = parsed.collect::<Option<_>>()?;
    // A line that the benchmark prints may start with numbers too.
    pairs.iter().any(|(_, unit)| unit.contains('/')).then_some(pairs)
}

/// A benchmark with no result yet, from a name such as `BenchmarkSort/kind=random/size_64-8`.
fn begun(name: &str, package: &str) -> Benchmark {
    let is_count = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let with_procs = name.rsplit_once('-').filter(|(_, procs)| is_count(procs));
    let (path, procs) = with_procs.unwrap_or((name, "1"));
    let mut benchmark = Benchmark::new(name);
    let mut parts = Vec::new();
    for (place, part) in path.split('/').enumerate() {
        // Go writes a space as `_`.
        let numbered =
            part.rsplit_once(['_', '-']).filter(|(key, value)| !key.is_empty() && is_count(value));
        match part.split_once('=').or(numbered).filter(|_| (1..MAX_PARAMETERS).contains(&place)) {
            Some((key, value)) => benchmark.set_parameter(key, value),
            None => parts.push(part),
        }
    }
    benchmark.set_name(&parts);
    benchmark.set_parameter("procs", procs);
    benchmark.set_parameter("pkg", package);
    benchmark.failures = 1;
    benchmark
}
