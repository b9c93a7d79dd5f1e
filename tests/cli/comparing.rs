//! `compare`, on runs whose times are written here.

use std::collections::BTreeMap;

use crate::{Sandbox, assert_near, rows};

/// Copies a run, with `time` set from each trial's size and repetition.
fn retime(sandbox: &Sandbox, folder: &str, time: impl Fn(f64, f64) -> f64) {
    edited(sandbox, folder, |row| {
        let [size, repetition] = ["T", "repetition"].map(|name| row[name].parse().unwrap());
        row.insert("time".into(), time(size, repetition).to_string());
        true
    });
}

fn with_run(repetitions: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    let sizes = "params.T = [16, 64, 256, 1024]";
    let experiment = "name = 'e'\nsubject = ['tree', 'flat']\nworkload = 'random-steps'";
    sandbox.write(
        "s.toml",
        &format!("name = 's'\nrepetitions = {repetitions}\n[[experiments]]\n{experiment}\n{sizes}"),
    );
    sandbox.output("run s.toml --out run --one-at-a-time");
    sandbox
}

#[test]
fn pairing_finds_a_slowdown_under_a_drifting_load() {
    let sandbox = with_run(5);
    let load = |repetition: f64| 1.0 + 0.3 * repetition;
    retime(&sandbox, "base", |size, repetition| size * load(repetition));
    retime(&sandbox, "slower", |size, r| 1.1 * size * load(r) * (0.01 * (r - 3.0)).exp());
    let slower = sandbox.json("compare base slower");
    assert_near(&slower["overall"]["ratio"], 1.1, 1e-9);
    assert_eq!(
        (&slower["overall"]["verdict"], slower["cells"].as_array().unwrap().len()),
        (&"slower".into(), 8)
    );
    sandbox.run("compare base slower --fail-above 5").code(3);
    sandbox.run("compare base slower --fail-above 15").code(0);
    sandbox.run("compare slower base --fail-above 0").code(0);

    retime(&sandbox, "steeper", |size, repetition| size * size * load(repetition));
    assert_near(&sandbox.json("compare base steeper")["exponents"][0]["change"], 1.0, 0.01);
    assert_near(&sandbox.json("compare base --subjects tree,flat")["overall"]["ratio"], 1.0, 1e-12);
}

#[test]
fn what_makes_a_comparison_unfair_is_said() {
    let sandbox = with_run(1);
    retime(&sandbox, "new", |_, _| 1e-12);
    let manifest = sandbox.read("new/manifest.json").replace("\"cpu\": \"", "\"cpu\": \"Other ");
    sandbox.write("new/manifest.json", &manifest.replace("\"name\": \"s", "\"name\": \"x"));
    let warnings = sandbox.output("compare run new").1;
    assert!(
        ["hardware differs", "studies differ", "no interval"]
            .iter()
            .all(|words| warnings.contains(words))
    );
    sandbox.assert_refused("compare run --subjects tree,tre", &["no subject `tre`"]);
    sandbox.assert_refused("compare run new --measure tme", &["`tme`"]);

    sandbox.write("new/trials.csv", &sandbox.read("new/trials.csv").replacen(",ok,", ",wrong,", 1));
    assert_eq!(sandbox.json("compare run new")["cells"].as_array().unwrap().len(), 7);
    sandbox.run("compare run new --fail-above 5").code(3);
}

/// Copies a run, with its rows changed. A row that `edit` refuses is left out.
fn edited(sandbox: &Sandbox, folder: &str, edit: impl Fn(&mut BTreeMap<String, String>) -> bool) {
    let mut all = rows(&sandbox.read("run/trials.csv"));
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(all[0].keys()).unwrap();
    all.retain_mut(edit);
    all.iter().for_each(|row| writer.write_record(row.values()).unwrap());
    sandbox.write(
        &format!("{folder}/trials.csv"),
        &String::from_utf8(writer.into_inner().unwrap()).unwrap(),
    );
    sandbox.write(&format!("{folder}/manifest.json"), &sandbox.read("run/manifest.json"));
}

#[test]
fn the_gate_fails_for_each_kind_of_loss_and_names_every_setting() {
    let sandbox = with_run(3);
    let failures = |line: &str| {
        let output = sandbox.run(&format!("compare {line} --fail-above 10")).get_output().clone();
        let count = String::from_utf8_lossy(&output.stderr).matches("failed: e:").count();
        assert_eq!(output.status.code(), Some(if count > 0 { 3 } else { 0 }), "{line}");
        count
    };
    let set = |folder: &str, column: &'static str, size: &'static str, value: &'static str| {
        edited(&sandbox, folder, |row| {
            if row["T"] == size {
                row.insert(column.into(), value.into());
            }
            true
        });
    };
    edited(&sandbox, "partial", |row| row["T"] == "16");
    assert_eq!([failures("run run"), failures("run partial"), failures("partial run")], [0, 6, 6]);
    set("from-zero", "rows_touched", "64", "5");
    assert_eq!(failures("run from-zero --measure rows_touched"), 2);
    assert_eq!(failures("from-zero run --measure rows_touched"), 0);
    set("timed-out", "status", "64", "timed-out");
    set("wrong", "status", "64", "wrong");
    assert_eq!([failures("timed-out wrong"), failures("wrong run")], [2, 0]);
    // Higher is better for a payoff, and it may be negative.
    for (value, worse) in [("1", 2), ("-1", 2), ("1e6", 0)] {
        set("paid", "payoff", "1024", value);
        assert_eq!(failures("run paid --measure payoff"), worse, "{value}");
    }
    set("silent", "work", "16", "");
    assert_eq!(failures("run silent --measure work"), 2);
}

#[test]
fn the_default_gate_watches_both_clocks_per_unit() {
    let sandbox = with_run(3);
    let scale = |folder: &str, columns: &[&str]| {
        edited(&sandbox, folder, |row| {
            for &column in columns {
                let value: f64 = row[column].parse().unwrap();
                row.insert(column.into(), (5.0 * value).to_string());
            }
            true
        });
    };
    scale("waits", &["wall_seconds"]);
    scale("spins", &["time"]);
    scale("does-more", &["wall_seconds", "units"]);
    for (folder, status) in [("waits", 3), ("spins", 3), ("does-more", 0)] {
        sandbox.run(&format!("compare run {folder} --fail-above 50")).code(status);
    }
    sandbox.run("compare run waits --fail-above 50 --measure time").code(0);
    let waits = sandbox.json("compare run waits");
    assert_near(&waits["overall"]["ratio"], 1.0, 1e-6);
    assert_near(&waits["wall_seconds"]["overall"]["ratio"], 5.0, 1e-6);
}

#[test]
fn a_gate_does_not_pass_when_nothing_succeeded() {
    let sandbox = with_run(1);
    edited(&sandbox, "broken", |row| row.insert("status".into(), "failed".into()).is_some());
    sandbox.run("compare broken broken --fail-above 5").code(3);
    sandbox.run("compare broken run --fail-above 5").code(0);
}
