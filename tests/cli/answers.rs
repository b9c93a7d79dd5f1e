//! Questions answered by a bound and a forecast, profiles, and models that are built from parts.

use std::collections::BTreeMap;

use crate::{Sandbox, rows};

/// Rejection sampling from a box that the cube fills to this share along each axis.
fn rejection(fill: f64, forecast: u32) -> String {
    format!(
        r#"name = "rejection"
repetitions = 3

[[experiments]]
name = "draws"
subject = "rejection"
workload = "cube"
params = {{ fill = {fill}, draws = 512, d = [3, 6, 8, 12, 17, 24, 48] }}

[[claims]]
id = "cubic"
question = "Is it polynomial?"
experiment = "draws"
x = "d"
rule = "stated-degree"
degree = 3
measures = ["walk_steps"]
forecast = {forecast}
"#
    )
}

const TREE: &str = r#"name = "tree"
repetitions = 1

[[experiments]]
name = "rounds"
subject = "tree"
workload = "random-steps"
params = { last_rounds = "T / 8", T = [64, 512, 1024, 4096, 32768] }

[[profiles]]
id = "phases"
experiment = "rounds"
x = "T"
phases = ["searching", "drawing"]
"#;

const CELLS: &str = r#"name = "cells"
repetitions = 1

[[experiments]]
name = "small"
subject = "cells"
workload = "dispersed-partition"
params = { start = "cold", last_rounds = 1, error = 0.5, K = 2, d = [3, 4, 5, 6], T = [4, 5, 6, 8] }

[[experiments]]
name = "large"
subject = "cells"
workload = "dispersed-partition"
params = { start = "cold", last_rounds = 1, error = 0.5, K = 2, d = [4, 8], T = 16 }

[[models]]
id = "round"
experiment = "small"
sizes = ["d", "T"]
measures = ["work"]
parts = "integrals"
forecast = ["large"]
"#;

fn number(row: &BTreeMap<String, String>, column: &str) -> f64 {
    row[column].parse().unwrap()
}

#[test]
fn only_the_forecast_catches_a_small_exponential_factor() {
    let sandbox = Sandbox::new();
    sandbox.write("near.toml", &rejection(0.9, 48));
    assert!(sandbox.output("run near.toml --out near").0.starts_with("Is it polynomial? No."));
    assert_eq!(sandbox.read("near/answers.csv"), "question,answer\nIs it polynomial?,no\n");
    // A reason names only the tests that decided the verdict.
    let reason = &rows(&sandbox.read("near/verdicts.csv"))[0]["reason"];
    assert!(reason.starts_with("At d = 48 the cost is"), "{reason}");
    let forecast = &rows(&sandbox.read("near/forecasts.csv"))[0];
    assert!((number(forecast, "measured") * 0.9f64.powi(48) - 1.0).abs() < 0.1);

    sandbox.write("exact.toml", &rejection(1.0, 48));
    assert!(sandbox.output("run exact.toml --out exact").0.starts_with("Is it polynomial? Yes."));
}

#[test]
fn mistakes_in_a_forecast_or_a_profile_name_their_line() {
    let sandbox = Sandbox::new();
    for (study, words) in [
        (rejection(0.9, 24), ["line 18, `forecast`", "beyond the fitted sizes"]),
        (TREE.replace("\"drawing\"", "\"sleeping\""), ["line 14, `phases`", "no phase `sleeping`"]),
        (CELLS.replace("T = 16", "T = 8"), ["line 22, `forecast`", "not beyond the fitted ones"]),
    ] {
        sandbox.write("study.toml", &study);
        sandbox.assert_refused("run study.toml --out run", &words);
    }
}

#[test]
fn the_last_rounds_climb_in_equal_steps_and_their_phases_add_up() {
    let sandbox = Sandbox::new();
    sandbox.write("study.toml", TREE);
    sandbox.output("run study.toml --out run");
    let trials = rows(&sandbox.read("run/trials.csv"));
    let work = Vec::from_iter(trials.iter().map(|trial| number(trial, "work")));
    let step = work[4] - work[3];
    let rises = [work[1] - work[0], work[2] - work[1], work[3] - work[2]];
    for (rise, steps) in rises.into_iter().zip([1.0, 0.0, 1.0]) {
        assert!((rise / step - steps).abs() < 0.1, "{work:?}");
    }

    let profile = rows(&sandbox.read("run/profile.csv"));
    assert_eq!(profile.len(), 2 * trials.len() * 3);
    let totals =
        ["work", "time"].into_iter().flat_map(|name| trials.iter().map(move |t| number(t, name)));
    for (phases, total) in profile.chunks(3).zip(totals) {
        let sum = |column| phases.iter().map(|phase| number(phase, column)).sum::<f64>();
        assert_eq!([&phases[0]["phase"], &phases[2]["phase"]], ["searching", "other"]);
        assert!((sum("share") - 1.0).abs() < 1e-6 && (sum("cost") / total - 1.0).abs() < 1e-6);
    }
    assert_eq!(profile[0]["growth"], "ln T");
}

#[test]
fn a_model_of_parts_forecasts_and_one_that_misses_is_no_headline() {
    let sandbox = Sandbox::new();
    sandbox.write("study.toml", CELLS);
    let answer = sandbox.output("run study.toml --out run").0;
    assert!(answer.contains("work per round ≈ 2.00 · T integrals × "), "{answer}");
    let forecasts = rows(&sandbox.read("run/forecasts.csv"));
    assert_eq!([&forecasts[0]["sizes"], &forecasts[1]["sizes"]], ["d=4,T=16", "d=8,T=16"]);
    for forecast in &forecasts {
        let interval = number(forecast, "low")..number(forecast, "high");
        assert!(interval.contains(&number(forecast, "measured")), "{forecast:?}");
    }

    // The same trials, as if the largest had cost a hundred times as much.
    let trials = sandbox.read("run/trials.csv");
    let work =
        &rows(&trials).into_iter().rfind(|trial| trial["experiment"] == "large").unwrap()["work"];
    sandbox.write("run/trials.csv", &trials.replace(&format!(",{work},"), &format!(",{work}e2,")));
    let answer = sandbox.output("report run").0;
    assert!(answer.contains("has no model that passes its test") && !answer.contains('≈'));
    assert_eq!(rows(&sandbox.read("run/models.csv"))[0]["held_out"], "failed");
}

#[test]
fn a_study_that_extends_another_changes_only_what_it_names() {
    let sandbox = Sandbox::new();
    let count = |study: &str| -> usize {
        let plan = sandbox.output(&format!("run {study} --dry-run")).0;
        plan.split_whitespace().nth(2).unwrap().parse().unwrap()
    };
    let change = "[[experiments]]\nname = \"rejection\"\nparams.fill = [0.9, 0.95]";
    sandbox.write("more.toml", &format!("name = \"more\"\nextends = \"claims\"\n{change}"));
    // Seven sizes, three times each.
    assert_eq!(count("more.toml"), count("claims") + 21);
}

#[test]
fn an_instruction_count_that_is_missing_at_one_size_withholds_the_verdict() {
    let sandbox = Sandbox::new();
    let study = r#"name = "counted"
repetitions = 2
[[experiments]]
name = "rounds"
subject = "flat"
workload = "random-steps"
params.T = [16, 32, 64, 128, 256]
[[claims]]
id = "line"
experiment = "rounds"
x = "T"
rule = { affine-in = "work" }
measures = ["instructions"]
"#;
    // The counts are written in afterwards, so that the test needs no way to count.
    sandbox.write("study.toml", &study.replace("[\"instructions\"]", "[\"time\"]"));
    sandbox.output("run study.toml --out run");
    let mut manifest: serde_json::Value =
        serde_json::from_str(&sandbox.read("run/manifest.json")).unwrap();
    manifest["instructions_from"] = "valgrind".into();
    let study = &mut manifest["study"];
    study["claims"][0]["measures"][0] = "instructions".into();
    study["experiments"][0]["instructions"] = true.into();
    study["declared"]["experiments"]["rounds"]["counts_instructions"] = true.into();
    sandbox.write("run/manifest.json", &manifest.to_string());

    let trials = sandbox.read("run/trials.csv");
    let verdict = |largest_counted: f64| {
        let count = |trial: &BTreeMap<String, String>| match number(trial, "T") <= largest_counted {
            true => (2.0 * number(trial, "work") + 700.0).to_string(),
            false => String::new(),
        };
        let counts = ["instructions".into()]
            .into_iter()
            .chain(rows(&trials).iter().map(count).collect::<Vec<_>>());
        let lines = trials.lines().zip(counts).map(|(line, count)| format!("{line},{count}\n"));
        sandbox.write("run/trials.csv", &lines.collect::<String>());
        sandbox.output("report run");
        rows(&sandbox.read("run/verdicts.csv")).remove(0)
    };
    assert!(verdict(256.0)["reason"].contains("instructions ≈ 2.00 × work + 700, to within 0.0%"));
    assert!(verdict(128.0)["reason"].starts_with("2 of its trials are missing"));
}
