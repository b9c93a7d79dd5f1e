//! What `fit` and the scaling table make of series that are mixed, short or incomplete.

use std::fmt::Write;

use crate::{Sandbox, assert_near, rows};

/// A table with three trials at each power of two from 2 to 512, from a function that gives a row.
fn table(header: &str, row: impl Fn(f64, f64) -> String) -> String {
    let mut table = format!("{header}\n");
    for trial in 0..27 {
        let noise = 1.0 + 0.01 * f64::from(trial * trial).sin();
        writeln!(table, "{}", row(f64::from(2 << (trial / 3)), noise)).unwrap();
    }
    table
}

fn with_file(text: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", text);
    sandbox
}

#[test]
fn a_short_series_is_named_and_the_others_are_fitted() {
    let long = table("method,n,cost", |n, noise| format!("heap,{n},{}", n * noise));
    let sandbox = with_file(&format!("{long}bubble,2,4\nbubble,4,16\n"));
    let answer = sandbox.json("fit t.csv --x n --y cost --by method --at-most n --predict n=1e3");
    assert_near(&answer["series"][0]["prediction"], 1000.0, 10.0);
    assert!(answer["series"][1]["not_fitted"].as_str().unwrap().contains("there are 2"));
    assert_eq!(answer["verdict"], "inconclusive");
    sandbox.assert_refused("fit t.csv --x n --y cost --where method=bubble", &["4 distinct sizes"]);
}

#[test]
fn rows_that_differ_in_a_parameter_are_fitted_apart() {
    let plain = table("method,n,cost", |n, noise| {
        format!("scan,{n},{}\npairs,{n},{}", n * noise, n * n * noise)
    });
    let clocks = table("name,iterations,real_time,cpu_time", |n, noise| {
        format!("f/{n},9,1,{}\nf/{n}/process_time,9,1,{}", n * noise, n * n * noise)
    });
    for (text, columns, name) in [
        (plain, "--x n --y cost", "method = pairs"),
        (clocks, "--x arg1 --y cpu_time", "clock = process_time"),
    ] {
        let answer = with_file(&text).json(&format!("fit t.csv {columns}"));
        assert_near(&answer["series"][0]["exponent"], 1.0, 0.02);
        assert_near(&answer["series"][1]["exponent"], 2.0, 0.02);
        assert_eq!(answer["series"][1]["name"], name);
    }
}

const TRIALS: &str = "experiment,subject,workload,status,unit,n,work,time";

#[test]
fn trials_that_failed_or_have_no_cost_withhold_a_verdict() {
    let sound = table(TRIALS, |n, noise| format!("e,s,w,ok,round,{n},{},", n * noise));
    for (last_row, verdict) in [
        ("e,s,w,ok,round,512,,", "consistent"),
        ("other,s,w,failed,round,,,", "consistent"),
        ("e,s,w,failed,round,1024,,", "inconclusive"),
        ("e,s,w,ok,round,1024,,", "inconclusive"),
    ] {
        let answer =
            with_file(&format!("{sound}{last_row}\n")).json("fit t.csv --x n --y work --at-most n");
        assert_eq!(answer["verdict"], verdict, "{last_row}");
    }
}

#[test]
fn a_commands_flat_time_is_not_called_logarithmic() {
    let line = "fit t.csv --x n --y time --rule logarithmic";
    let flat = |unit| with_file(&table(TRIALS, |n, noise| format!("e,s,w,ok,{unit},{n},,{noise}")));
    assert_eq!(flat("round").json(line)["verdict"], "consistent");
    let hyperfine = table("command,mean,median,user,system,min,parameter_n", |n, noise| {
        format!("scan,{noise},1,1,1,1,{n}")
    });
    for sandbox in [flat("run"), with_file(&hyperfine)] {
        assert_eq!(sandbox.json(line)["verdict"], "inconclusive");
        sandbox.assert_refused("fit t.csv --x n --y time --predict n=1e9", &["start-up"]);
    }
}

#[test]
fn speed_ups_are_over_the_fewest_threads() {
    let sandbox = Sandbox::new();
    let study = "name = 't'\nrepetitions = 2\n[[experiments]]\nname = 'e'\nsubject = 'flat'\n\
                 workload = 'random-steps'\nparams.T = 64\nthreads = [2, 4]\ncopies = 4";
    sandbox.write("study.toml", study);
    assert!(sandbox.output("run study.toml --out run").0.contains("serial share"));
    let first = &rows(&sandbox.read("run/scaling.csv"))[0];
    assert_eq!([&first["threads"], &first["speed_up"], &first["efficiency"]], ["2", "1", "1"]);
}

#[test]
fn a_studys_claim_and_model_allow_for_a_commands_start_up() {
    let sandbox = Sandbox::new();
    let study = "name = 's'\nrepetitions = 5\n[[commands]]\nname = 'scan'\n\
        command = ['sh', '-c', 'sleep 0.1; seq {n}']\nparameters = [{ name = 'n', type = 'count' }]\n\
        [[experiments]]\nname = 'e'\nsubject = 'scan'\nparams.n = [1, 10, 100, 1000]\n\
        [[claims]]\nid = 'c'\nexperiment = 'e'\nx = 'n'\nrule = 'logarithmic'\n\
        measures = ['wall_seconds']\n\
        [[models]]\nid = 'm'\nexperiment = 'e'\nsizes = ['n']\nmeasures = ['wall_seconds']";
    sandbox.write("study.toml", study);
    sandbox.output("run study.toml --out run");
    let verdict = &rows(&sandbox.read("run/verdicts.csv"))[0];
    assert!(verdict["verdict"] == "inconclusive" && verdict["reason"].contains("start-up"));
    assert!(sandbox.read("run/report.md").contains("has no model"));
}
