//! Samples in the shapes that Google Benchmark 1.7, hyperfine 1.20 and 2.0, Criterion 0.8, Go,
//! pytest-benchmark 5 and JMH 1.37 write, and that Extra-P 4.2 reads.

use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde_json::json;
use shiftbench_base::testing::{assert_refused, fuzz};
use shiftbench_base::{Loaded, Result};

use crate::formats::{CostColumns, Costs, read_costs};

const GOOGLE_JSON: &str = r#"{"context": {"num_cpus": 2}, "benchmarks": [
{"name": "BM_Sort<std::vector>/n:8/1/repeats:2/real_time", "run_type": "iteration", "real_time": 11, "cpu_time": 10, "time_unit": "ns", "swaps": 3},
{"name": "BM_Sort<std::vector>/n:8/1/repeats:2/real_time_cv", "run_type": "aggregate", "real_time": 0.1, "cpu_time": 0.1, "time_unit": "ns", "swaps": NaN},
{"name": "BM_Sort<std::vector>/n:16/1/repeats:2/real_time", "run_type": "iteration", "real_time": 2.5, "cpu_time": 2, "time_unit": "us", "swaps": 5},
{"name": "BM_Sort<std::vector>/n:32/1", "run_type": "iteration", "error_occurred": true, "real_time": 0, "cpu_time": 0, "time_unit": "ns"},
{"name": "BM_Sort<std::vector>_BigO", "run_type": "aggregate", "cpu_coefficient": 3, "big_o": "N", "time_unit": "ns"},
{"name": "BM_Empty", "run_type": "iteration", "real_time": 1, "cpu_time": 1, "time_unit": "ns"}]}"#;

const GOOGLE_CSV: &str = r#"2026-01-02T03:04:05+00:00
Run on (2 X 2000 MHz CPU s)
Load Average: 3.14, 1.80, 0.78
name,iterations,real_time,cpu_time,time_unit,bytes_per_second,items_per_second,label,error_occurred,error_message
"BM_Add<int,char>/case_mean/8/threads:2",100,11,10,ns,,,"a ""b""",,
"BM_Add<int,char>/case_mean/8/threads:2",100,13,12,ns,,,,,
"BM_Add<int,char>/case_mean/8/threads:2_mean",2,12,11,ns,,,,,
"BM_Add<int,char>/case_mean/8/threads:2_slowest",2,13,12,ns,,,,,
"BM_Add<int,char>/case_mean/16/threads:2",100,21,20,ns,,,,,
"BM_Add<int,char>/case_mean/32/threads:2",,,,,,,,true,"no good"
"BM_Add<int,char>/case_mean/threads:2_BigO",,2.7,2.5,N,,,,,
"BM_Add<int,char>/case_mean/threads:2_RMS",,0.3,0.04,,,,,,
"#;

const HYPERFINE_JSON: &str = r#"{"results": [
{"command": "a 1", "mean": 2, "stddev": null, "times": [1, 3], "exit_codes": [0, 0], "parameters": {"n": "1"}},
{"command": "b 1", "mean": 5, "times": [5], "exit_codes": [0], "parameters": {"n": "1"}},
{"command": "a 2", "mean": 2.05, "times": [4, 0.1], "exit_codes": [0, null], "parameters": {"n": "2"}},
{"command": "b 2", "mean": 6, "times": [6], "exit_codes": [0], "parameters": {"n": "2"}}]}"#;

const HYPERFINE_CSV: &str =
    "command,mean,stddev,median,user,system,min,max,parameter_n,parameter_max
\"sort -k1,2 1\",0.5,0.1,0.5,0.4,0,0.4,0.6,1,7
\"sort -k1,2 2\",0.75,0.1,0.7,0.6,0,0.6,0.9,2,7
";

/// The costs against one size, in the rows that pass a filter such as `benchmark=1`.
fn costs_at(path: &Path, [size, cost]: [&str; 2], filter: &str) -> Result<Loaded<Costs>> {
    let filters =
        Vec::from_iter(filter.split_once('=').map(|(name, value)| (name.into(), value.into())));
    let sizes = &[size.into()];
    read_costs(path, &CostColumns { sizes, cost, filters: &filters, by: None, yardstick: None })
}

fn costs(text: &str, columns: [&str; 2], filter: &str) -> Result<Loaded<Costs>> {
    let file = tempfile::NamedTempFile::new()?;
    fs::write(&file, text)?;
    costs_at(file.path(), columns, filter)
}

/// Each size with its cost, and the warnings.
type Pairs = (Vec<(f64, f64)>, String);

fn as_pairs(loaded: Loaded<Costs>) -> Pairs {
    let rows = loaded.value.rows.iter().map(|(sizes, cost)| (sizes[0], *cost));
    (rows.collect(), loaded.warnings.join("\n"))
}

fn pairs_at(path: &Path, columns: [&str; 2], filter: &str) -> Result<Pairs> {
    costs_at(path, columns, filter).map(as_pairs)
}

fn pairs(text: &str, columns: [&str; 2], filter: &str) -> Result<Pairs> {
    costs(text, columns, filter).map(as_pairs)
}

fn missing(text: &str, columns: [&str; 2], filter: &str) -> usize {
    costs(text, columns, filter).unwrap().value.missing
}

/// Google Benchmark's JSON for runs of 50 iterations on one thread, which take 1 ns, 2 ns, ….
fn google_runs(names: &[&str]) -> String {
    let run = |(name, time)| {
        json!({"name": name, "run_type": "iteration", "repetitions": 1, "threads": 1,
            "iterations": 50, "real_time": time, "cpu_time": time})
    };
    json!({ "benchmarks": Vec::from_iter(names.iter().zip(1..).map(run)) }).to_string()
}

#[test]
fn google_json_has_a_row_for_each_finished_run_in_one_unit() {
    for argument in ["n", "arg1"] {
        let (found, warnings) = pairs(GOOGLE_JSON, [argument, "cpu_time"], "").unwrap();
        assert_eq!(found, [(8.0, 10.0), (16.0, 2000.0)]);
        for words in ["failed or were skipped", "converted to ns", "`BM_Empty`"] {
            assert!(warnings.contains(words), "{warnings}");
        }
    }
    let counters = pairs(GOOGLE_JSON, ["arg2", "swaps"], "benchmark=BM_Sort<std::vector>");
    assert_eq!(counters.unwrap().0, [(1.0, 3.0), (1.0, 5.0)]);
    assert_refused(
        pairs(GOOGLE_JSON, ["cpu_time", "benchmark"], "n=16"),
        "`BM_Sort<std::vector>/n:16",
    );
    assert_refused(
        pairs(GOOGLE_JSON, ["n", "cpu_time"], "benchmark=Sort"),
        "the values are `BM_Sort",
    );
    assert_refused(pairs(GOOGLE_JSON, ["size", "cpu_time"], ""), "no column `size`");
    let aggregates = GOOGLE_JSON.replace("iteration", "aggregate");
    assert_refused(pairs(&aggregates, ["n", "cpu_time"], ""), "no finished run");
}

#[test]
fn googles_mean_stands_for_runs_that_are_not_reported() {
    let text =
        google_runs(&["f/8_mean", "f/8_cv", "f/16_mean"]).replace("\"iteration\"", "\"aggregate\"");
    assert_eq!(pairs(&text, ["arg1", "cpu_time"], "").unwrap().0, [(8.0, 1.0), (16.0, 3.0)]);
}

#[test]
fn googles_arguments_may_have_the_names_of_its_options_and_fields() {
    for name in ["iterations", "repeats", "threads", "min_time", "real_time", "benchmark"] {
        let text = google_runs(&[&format!("f/{name}:8"), &format!("f/{name}:50")]);
        for size in [name, "arg1"] {
            let found = pairs(&text, [size, "real_time"], "").unwrap().0;
            assert_eq!(found, [(8.0, 1.0), (50.0, 2.0)], "{name}");
        }
    }
    let both = google_runs(&["f/iterations:8/iterations:50", "f/iterations:9/iterations:50"]);
    assert_eq!(pairs(&both, ["iterations", "cpu_time"], "").unwrap().0, [(8.0, 1.0), (9.0, 2.0)]);
    assert_refused(pairs(&both, ["arg2", "cpu_time"], ""), "no column `arg2`");
}

#[test]
fn a_size_of_zero_does_not_stop_the_rest() {
    let runs = google_runs(&["f/0", "f/1", "f/8"]);
    let (found, warnings) = pairs(&runs, ["arg1", "cpu_time"], "").unwrap();
    assert_eq!(found, [(1.0, 2.0), (8.0, 3.0)]);
    assert!(warnings.contains("`arg1` = 0 are left out: `f/0`"), "{warnings}");
    assert_eq!(missing(&runs, ["arg1", "cpu_time"], ""), 0);
}

#[test]
fn googles_clock_is_a_parameter() {
    let text = google_runs(&["f/8", "f/8/process_time/real_time", "f/8/manual_time/threads:1"]);
    for (clock, time) in [("default", 1.0), ("process_time/real_time", 2.0), ("manual_time", 3.0)] {
        let found = pairs(&text, ["arg1", "cpu_time"], &format!("clock={clock}")).unwrap().0;
        assert_eq!(found, [(8.0, time)]);
    }
}

#[test]
fn a_failed_run_is_missing_only_from_the_fits_that_it_belongs_to() {
    assert_eq!(missing(GOOGLE_JSON, ["n", "cpu_time"], ""), 1);
    assert_eq!(missing(GOOGLE_JSON, ["n", "cpu_time"], "n=16"), 0);
    assert_eq!(missing(GOOGLE_CSV, ["arg1", "cpu_time"], ""), 1);
    for cost in ["time", "mean"] {
        assert_eq!(missing(HYPERFINE_JSON, ["n", cost], "benchmark=1"), 1);
        assert_eq!(missing(HYPERFINE_JSON, ["n", cost], "benchmark=2"), 0);
    }
}

#[test]
fn google_csv_tells_aggregates_by_their_names() {
    for text in [GOOGLE_CSV.to_owned(), GOOGLE_CSV.replace("/threads:2", "")] {
        let (found, _) = pairs(&text, ["arg1", "real_time"], "").unwrap();
        assert_eq!(found, [(8.0, 11.0), (8.0, 13.0), (16.0, 21.0)]);
    }
    assert_eq!(pairs(GOOGLE_CSV, ["threads", "cpu_time"], "arg1=16").unwrap().0, [(2.0, 20.0)]);
}

#[test]
fn hyperfine_has_a_row_for_each_run_or_for_each_summary() {
    let (runs, warnings) = pairs(HYPERFINE_JSON, ["n", "time"], "benchmark=1").unwrap();
    assert_eq!(runs, [(1.0, 1.0), (1.0, 3.0), (2.0, 4.0)]);
    assert!(warnings.contains("failed"), "{warnings}");
    let (means, warnings) = pairs(HYPERFINE_JSON, ["n", "mean"], "").unwrap();
    assert_eq!(means, [(1.0, 2.0), (1.0, 5.0), (2.0, 6.0)]);
    assert!(warnings.contains("`a 2`"), "{warnings}");
    let like_grep = HYPERFINE_JSON
        .replace("[0]", "[1]")
        .replace("[0, 0]", "[1, 1]")
        .replace("[0, null]", "[1, 1]");
    let (runs, warnings) = pairs(&like_grep, ["n", "time"], "").unwrap();
    assert!(runs.len() == 6 && warnings.contains("status 1"), "{warnings}");
    assert_eq!(missing(&like_grep, ["n", "time"], ""), 6);
    let not_found = like_grep.replace("[1]", "[127]").replace("[1, 1]", "[127, 127]");
    assert_eq!(pairs(&not_found, ["n", "time"], "").unwrap().0, []);

    for columns in [["n", "time"], ["parameter_n", "mean"]] {
        assert_eq!(
            pairs(HYPERFINE_CSV, columns, "").unwrap(),
            (vec![(1.0, 0.5), (2.0, 0.75)], String::new())
        );
    }
    assert_eq!(pairs(&HYPERFINE_CSV.to_uppercase(), ["n", "time"], "").unwrap().0.len(), 2);
    assert_eq!(pairs(HYPERFINE_CSV, ["parameter_max", "max"], "n=1").unwrap().0, [(7.0, 0.6)]);
}

#[test]
fn hyperfines_parameters_may_have_the_names_of_its_statistics() {
    for name in ["max", "user", "mean", "time", "command", "benchmark"] {
        let text = HYPERFINE_JSON.replace("\"n\"", &format!("\"{name}\""));
        let found = pairs(&text, [name, "mean"], &format!("{name}=1")).unwrap().0;
        assert_eq!(found, [(1.0, 2.0), (1.0, 5.0)], "{name}");
    }
    assert_eq!(pairs(HYPERFINE_CSV, ["max", "max"], "n=1").unwrap().0, [(7.0, 0.6)]);
}

#[test]
fn hyperfines_running_maximum_of_memory_counts_only_where_it_rises() {
    let result = |(n, peak): (u32, u32)| {
        json!({"command": "a", "times": [1, 1], "memory_usage_byte": [peak, peak],
            "parameters": {"n": n.to_string()}})
    };
    let text = json!({ "results": ([(1, 10), (4, 40), (2, 40), (8, 80)].map(result)) }).to_string();
    let columns = ["n", "memory_usage_byte"];
    let (found, warnings) = pairs(&text, columns, "").unwrap();
    assert_eq!(found, [(1.0, 10.0), (4.0, 40.0), (8.0, 80.0)]);
    assert!(warnings.contains("maximum memory"), "{warnings}");
    assert_eq!(missing(&text, columns, ""), 1);
}

#[test]
fn hyperfine_2_has_every_metric_for_each_run() {
    let run = |time: f64, status: i32| {
        json!({"time_wall_clock": {"value": time, "unit": "second"},
            "memory_peak_resident": {"value": 10.0 * time, "unit": "byte"}, "exit_code": status})
    };
    let text = json!({"schema_version": 2, "results": [
        {"command": "a 1", "parameters": {"n": {"value": "1"}},
            "measurements": [run(3.0, 0), run(1.0, 0)], "summary": {"time_wall_clock": {"mean": 2}}},
        {"command": "a 2", "parameters": {"n": {"value": "2"}},
            "measurements": [run(4.0, 0), run(2.0, 1)], "summary": {"time_wall_clock": {"mean": 3}}}]});
    let found = |cost| pairs(&text.to_string(), ["n", cost], "").unwrap().0;
    assert_eq!(found("time"), [(1.0, 3.0), (1.0, 1.0), (2.0, 4.0)]);
    assert_eq!(found("memory_peak_resident"), [(1.0, 30.0), (1.0, 10.0), (2.0, 40.0)]);
    assert_eq!(found("mean"), [(1.0, 2.0)]);
    let table = "command,time_wall_clock_unit,time_wall_clock_mean,parameter_n\na 4,s,0.5,4\n";
    assert_eq!(pairs(table, ["n", "time"], "").unwrap().0, [(4.0, 0.5)]);
}

#[test]
fn a_total_below_hyperfines_rows_is_left_out() {
    let table = "command,mean,median,user,system,min,parameter_n\na,1,1,1,1,1,1\nb,2,2,2,2,2,2\nc,4,4,4,4,4,3\nTotal,7,7,7,7,7,6\n";
    let (found, warnings) = pairs(table, ["n", "mean"], "").unwrap();
    assert_eq!(found, [(1.0, 1.0), (2.0, 2.0), (3.0, 4.0)]);
    assert!(warnings.contains("line 5 (`Total`)"), "{warnings}");
}

#[test]
fn criterions_sizes_from_an_earlier_run_are_left_out() {
    let folder = tempfile::tempdir().unwrap();
    let now = SystemTime::now();
    // `slow` has not been run for a day, but all its sizes were run together.
    for (function, size, age) in [
        ("quick", 1, 20),
        ("quick", 2, 10),
        ("quick", 9, 900),
        ("slow", 3, 86_410),
        ("slow", 4, 86_400),
    ] {
        let run = folder.path().join(format!("sort/{function}/{size}/new"));
        fs::create_dir_all(&run).unwrap();
        let id =
            json!({"group_id": "sort", "function_id": function, "value_str": size.to_string()});
        fs::write(run.join("benchmark.json"), id.to_string()).unwrap();
        fs::write(run.join("sample.json"), r#"{"iters": [1], "times": [5]}"#).unwrap();
        let sample = fs::File::options().write(true).open(run.join("sample.json")).unwrap();
        sample.set_modified(now - Duration::from_secs(age)).unwrap();
    }
    let (found, warnings) = pairs_at(folder.path(), ["value", "time"], "").unwrap();
    assert_eq!(found, [(1.0, 5.0), (2.0, 5.0), (3.0, 5.0), (4.0, 5.0)]);
    assert!(warnings.ends_with("earlier run are left out: `sort/quick/9`"), "{warnings}");
}

#[test]
fn criterion_gives_the_time_of_one_iteration_from_the_latest_run() {
    let folder = tempfile::tempdir().unwrap();
    let save = |run: &str, size: u32, time: u32| {
        let run = folder.path().join(format!("sort/quick/{size}/{run}"));
        fs::create_dir_all(&run).unwrap();
        let benchmark = json!({"group_id": "sort", "function_id": "quick",
            "value_str": size.to_string(), "throughput": {"Bytes": 4 * size}});
        let sample = json!({"iters": [2.0, 4.0], "times": [2 * time, 8 * time]});
        let estimates = json!({"mean": {"point_estimate": 1.5 * f64::from(time)}, "slope": null});
        for (name, value) in
            [("benchmark", benchmark), ("sample", sample), ("estimates", estimates)]
        {
            fs::write(run.join(format!("{name}.json")), value.to_string()).unwrap();
        }
    };
    assert_refused(pairs_at(folder.path(), ["value", "time"], ""), "no results of Criterion");
    save("new", 1, 10);
    save("base", 1, 99);
    save("new", 2, 30);
    let samples = pairs_at(folder.path(), ["value", "time"], "benchmark=sort/quick").unwrap();
    assert_eq!(samples, (vec![(1.0, 10.0), (1.0, 20.0), (2.0, 30.0), (2.0, 60.0)], String::new()));
    let means = pairs_at(folder.path(), ["throughput", "mean"], "function=quick").unwrap();
    assert_eq!(means, (vec![(4.0, 15.0), (8.0, 45.0)], String::new()));
    let file = folder.path().join("sort/quick/1/new/sample.json");
    assert_refused(pairs_at(&file, ["value", "time"], ""), "name the folder");
}

const GO: &str = "goos: linux
pkg: example.org/p
BenchmarkJoin/kind=slow/n=8-2   \t 600\t 1000 ns/op\t 16 B/op
BenchmarkJoin/kind=slow/n=16-2  \thello
1 2 3
    150\t 4000 ns/op\t 32 B/op
--- BENCH: BenchmarkJoin/kind=slow/n=16-2
BenchmarkScan
BenchmarkScan/size_64\t 10\t 5 ns/op
BenchmarkSum/32-2\t 10\t 7 ns/op
PASS
";

#[test]
fn go_has_a_row_for_each_result_even_if_the_benchmark_prints() {
    assert_eq!(pairs(GO, ["n", "time"], "kind=slow").unwrap().0, [(8.0, 1e-6), (16.0, 4e-6)]);
    assert_eq!(pairs(GO, ["n", "B/op"], "procs=2").unwrap().0, [(8.0, 16.0), (16.0, 32.0)]);
    assert_eq!(pairs(GO, ["size", "ns/op"], "").unwrap().0, [(64.0, 5.0)]);
    assert_eq!(pairs(GO, ["arg1", "ns/op"], "benchmark=BenchmarkSum").unwrap().0, [(32.0, 7.0)]);
    assert_eq!(missing(GO, ["n", "time"], ""), 0);
}

#[test]
fn a_go_benchmark_that_fails_or_panics_is_missing() {
    let name = "BenchmarkJoin/kind=slow/n=32";
    let endings = [
        format!("--- FAIL: {name}\n--- FAIL: BenchmarkJoin\nFAIL\texample.org/p\t1s"),
        format!("{name}-2\t--- FAIL: {name}-2\n"),
        format!("{name}-2\t 0\t NaN ns/op\npanic: no\n"),
        format!("{name}-2\t 10\t 16"),
        "panic: no\nFAIL\texample.org/p\t1s".into(),
    ];
    for ending in endings {
        let text = GO.replace("PASS\n", &ending);
        assert_eq!(pairs(&text, ["n", "time"], "").unwrap().0.len(), 2, "{ending}");
        assert!(missing(&text, ["n", "time"], "") > 0, "{ending}");
    }
}

#[test]
fn a_go_package_that_fails_before_any_benchmark_may_hide_some() {
    let omits_failures = |text: &str| super::go::read(text, &mut Vec::new()).omits_failures;
    assert!(!omits_failures(GO));
    for failure in ["FAIL\texample.org/q [build failed]\n", "panic: no\nFAIL\texample.org/q\t0s\n"]
    {
        for text in [format!("{GO}{failure}"), format!("{failure}{GO}")] {
            assert!(omits_failures(&text), "{text}");
            assert_eq!(missing(&text, ["n", "time"], ""), 0, "{text}");
        }
    }
}

const PYTEST: &str = r#"{"machine_info": {}, "benchmarks": [
{"fullname": "t.py::test_a[8-f]", "params": {"n": 8, "g": "UNSERIALIZABLE[<function f at 0x7f>]"}, "param": "8-f",
 "extra_info": {"swaps": 3}, "stats": {"mean": 9, "median": 2, "data": [1, 2, 9, 1, 2, 9, 1, 2, 9, 1, 2, 9, 1, 2, 9, 1, 2, 9, 1, 2, 9]}},
{"fullname": "t.py::test_a[16-f]", "params": {"n": 16, "g": "UNSERIALIZABLE[<function f at 0x8f>]"}, "param": "16-f",
 "stats": {"mean": 5, "median": 4}},
{"fullname": "t.py::test_b", "params": null, "param": null, "stats": {"mean": 1}}]}"#;

#[test]
fn pytest_has_a_row_for_each_stretch_of_rounds() {
    let found = costs(PYTEST, ["n", "time"], "benchmark=t.py::test_a").unwrap();
    assert!(found.value.separated.is_empty());
    assert_eq!(as_pairs(found).0, [vec![(8.0, 2.0); 7], vec![(16.0, 4.0)]].concat());
    assert_eq!(pairs(PYTEST, ["n", "swaps"], "").unwrap().0, [(8.0, 3.0)]);
}

const JMH: &str = r#"[
{"benchmark": "b.B.join", "mode": "avgt", "threads": 1, "params": {"n": "8"},
 "primaryMetric": {"score": 4, "scoreError": "NaN", "scoreUnit": "min/op", "rawData": [[1, 3], [5, 7]]},
 "secondaryMetrics": {"gc.count": {"score": 2}}},
{"benchmark": "b.B.join", "mode": "thrpt", "threads": 1, "params": {"n": "8"},
 "primaryMetric": {"score": 3, "scoreUnit": "ops/s", "rawData": [[2, 4]]}},
{"benchmark": "b.B.join", "mode": "sample", "threads": 1, "params": {"n": "8"},
 "primaryMetric": {"score": 2, "scoreUnit": "s/op", "rawDataHistogram": [[[[1, 3], [5, 1]]]]}}]"#;

#[test]
fn jmh_has_the_seconds_of_one_operation_in_every_mode() {
    let times = |filter| pairs(JMH, ["n", "time"], filter).unwrap().0;
    assert_eq!(times("mode=avgt"), [(8.0, 120.0), (8.0, 360.0)]);
    assert_eq!(times("mode=thrpt"), [(8.0, 0.5), (8.0, 0.25)]);
    assert_eq!(times("mode=sample"), [(8.0, 2.0)]);
    assert_eq!(costs(JMH, ["n", "time"], "").unwrap().value.separated, ["mode"]);
    assert_eq!(pairs(JMH, ["n", "gc.count"], "").unwrap().0, [(8.0, 2.0)]);
    assert_refused(pairs(&JMH.replace("min/op", "weeks"), ["n", "time"], ""), "no unit");
}

const EXTRA_P: &str = "# two regions
PARAMETER p
PARAMETER n
POINTS ( 2 8 ) (2 16)
METRIC time
REGION main->solve
DATA 1 2
DATA 4
REGION main
DATA 5
DATA 6
METRIC visits
DATA 7
DATA 8
";

#[test]
fn extra_p_gives_each_data_line_to_its_point() {
    let solve = pairs(EXTRA_P, ["n", "time"], "region=main->solve").unwrap().0;
    assert_eq!(solve, [(8.0, 1.0), (8.0, 2.0), (16.0, 4.0)]);
    assert_eq!(
        pairs(EXTRA_P, ["n", "visits"], "region=main").unwrap().0,
        [(8.0, 7.0), (16.0, 8.0)]
    );
    let bare = pairs("PARAMETER n\nPOINTS 1 2\nDATA 3\nDATA 4", ["n", "value"], "");
    assert_eq!(bare.unwrap().0, [(1.0, 3.0), (2.0, 4.0)]);
    let faults = [
        ("DATA 4\n", "", "line 8: the region `main->solve` has 1 DATA lines for 2 points"),
        ("DATA 8\n", "", "truncated"),
        ("DATA 4\n", "DATA 4\nDATA 4\n", "line 9: there are more DATA lines"),
        ("(2 16)", "(16)", "line 4: a point has 1 values"),
        ("visits", "time", "twice"),
    ];
    for (old, new, words) in faults {
        assert_refused(pairs(&EXTRA_P.replace(old, new), ["n", "time"], ""), words);
    }
}

#[test]
fn fuzzed_results_never_panic() {
    fuzz(&[GO, PYTEST, JMH, EXTRA_P], |text| pairs(text, ["n", "time"], ""));
    fuzz(&[GOOGLE_JSON, GOOGLE_CSV], |text| pairs(text, ["arg1", "cpu_time"], ""));
    fuzz(&[HYPERFINE_JSON, HYPERFINE_CSV], |text| pairs(text, ["n", "time"], ""));
}

#[test]
fn fuzzed_tables_of_costs_never_panic() {
    fuzz(&["n,cost\n1,2\n2,4.1\n4,8\n8,17\n16,30\n"], |text| {
        let rows = costs(text, ["n", "cost"], "")?.value.rows;
        crate::Fit::new(&Vec::from_iter(rows.iter().map(|(sizes, cost)| (sizes[0], *cost))))
    });
}
