//! Results that were measured elsewhere: by the growth library's `Bench`, or by another tool.

use serde_json::json;
use shiftbench::growth::Bench;

use super::{Sandbox, assert_near, rows};

#[test]
fn the_run_of_a_bench_is_reported_fitted_and_compared() {
    let sandbox = Sandbox::new();
    for factor in [1, 3] {
        let bench = Bench::count("pairs", |n| factor * (n * n) as u64).sizes(16..=1024).claim("n");
        bench.measure().unwrap().save(&sandbox.path("runs")).unwrap();
    }
    let (_, notes) = sandbox.output("report runs/pairs/1");
    assert!(!notes.contains("warning"), "{notes}");
    assert_eq!(rows(&sandbox.read("runs/pairs/1/verdicts.csv"))[0]["verdict"], "refuted");
    assert_near(&sandbox.json("fit runs/pairs/1/trials.csv --x n --y work")["exponent"], 2.0, 0.01);
    let compare = "compare runs/pairs/1 runs/pairs/2 --measure work";
    assert_near(&sandbox.json(compare)["overall"]["ratio"], 3.0, 1e-9);
    sandbox.run(&format!("{compare} --fail-above 10")).code(3);
}

#[test]
fn a_functions_time_is_judged_with_the_allowance_for_caches() {
    let sandbox = Sandbox::new();
    let bench = Bench::count("sum", |n| n as u64).sizes(16..=1 << 20).claim("n");
    let run = bench.measure().unwrap().save(&sandbox.path("runs")).unwrap();
    let manifest = std::fs::read_to_string(run.join("manifest.json")).unwrap();
    sandbox.write("timed/manifest.json", &manifest.replace("\"work\"", "\"time\""));
    // A step of the sum takes 20 times as long at the largest size as it does in the first cache.
    let mut table = csv::Writer::from_path(sandbox.path("timed/trials.csv")).unwrap();
    let mut counted = csv::Reader::from_path(run.join("trials.csv")).unwrap();
    let header = counted.headers().unwrap().clone();
    let [n, time] = ["n", "time"].map(|name| header.iter().position(|own| own == name).unwrap());
    table.write_record(&header).unwrap();
    for row in counted.records().map(Result::unwrap) {
        let size: f64 = row[n].parse().unwrap();
        let mut fields = Vec::from_iter(row.iter().map(String::from));
        fields[time] = (1e-9 * size * (1.0 + (size / 2900.0).sqrt())).to_string();
        table.write_record(fields).unwrap();
    }
    table.flush().unwrap();
    sandbox.output("report timed");
    let reported = &rows(&sandbox.read("timed/verdicts.csv"))[0];
    assert!(reported["verdict"] == "inconclusive" && reported["reason"].contains("Caches"));
    let fitted = sandbox.json("fit timed/trials.csv --x n --y time --at-most n");
    assert_eq!(fitted["reason"], reported["reason"]);
}

const SIZES: [f64; 5] = [16.0, 32.0, 64.0, 128.0, 256.0];

#[test]
fn two_files_of_another_tool_are_compared() {
    let sandbox = Sandbox::new();
    let go = |power: i32| {
        let line = |n: f64, noise: f64| {
            format!("BenchmarkJoin/n={n}-8\t100\t{} ns/op\n", n.powi(power) * noise)
        };
        let noises = [1.0, 1.01, 0.99];
        SIZES.iter().flat_map(|&n| noises.map(|noise| line(n, noise))).collect::<String>()
    };
    sandbox.write("old.txt", &go(1));
    sandbox.write("new.txt", &go(2));
    let found = sandbox.json("compare old.txt new.txt");
    assert_near(&found["overall"]["ratio"], 64.0, 1e-6);
    assert_near(&found["exponents"][0]["change"], 1.0, 0.02);
    sandbox.run("compare old.txt new.txt --fail-above 5").code(3);
    sandbox.run("compare new.txt old.txt --fail-above 5").success();

    let google = |unit: &str, scale: f64| {
        let run = |n| json!({ "name": format!("f/n:{n}"), "real_time": n * scale, "cpu_time": n * scale, "time_unit": unit });
        json!({ "benchmarks": SIZES.map(run) }).to_string()
    };
    sandbox.write("ns.json", &google("ns", 1000.0));
    sandbox.write("us.json", &google("us", 2.0));
    let found = sandbox.json("compare ns.json us.json");
    assert_near(&found["wall_seconds"]["overall"]["ratio"], 2.0, 1e-9);
    assert_eq!(found["exponents"].as_array().unwrap().len(), 1);
    sandbox.assert_refused("compare ns.json us.json --measure cpu_time", &["unit was ns"]);
    sandbox.assert_refused("compare old.txt us.json", &["go test and Google Benchmark"]);
    sandbox.assert_refused("compare old.txt none.txt", &["none.txt"]);
}

#[test]
fn a_test_that_pytest_no_longer_lists_fails_the_gate() {
    let sandbox = Sandbox::new();
    let run = |name: &str| json!({ "name": name, "stats": { "data": [1.0, 1.1] } });
    sandbox.write("old.json", &json!({ "benchmarks": [run("a"), run("b")] }).to_string());
    sandbox.write("new.json", &json!({ "benchmarks": [run("a")] }).to_string());
    sandbox.run("compare old.json new.json --fail-above 5").code(3);
    sandbox.run("compare new.json old.json --fail-above 5").success();
}
