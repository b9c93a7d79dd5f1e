//! The engines' times beside their errors. The harness knows the exact answers, so it runs them.

use std::collections::HashMap;
use std::process::{Command, Stdio};

pub fn times_and_errors() {
    let folder = tempfile::tempdir().unwrap();
    let study = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/targets/engines.toml");
    let mut command = Command::new(env!("CARGO_BIN_EXE_shiftbench"));
    command.args(["run", study, "--out"]).arg(folder.path()).stdout(Stdio::null());
    assert!(command.stderr(Stdio::null()).status().unwrap().success());

    let mut reader = csv::Reader::from_path(folder.path().join("trials.csv")).unwrap();
    let trials: Vec<HashMap<String, String>> = reader.deserialize().map(Result::unwrap).collect();
    for group in trials.chunk_by(|a, b| a["experiment"] == b["experiment"]) {
        let names = ["subject", "start", "workload", "d", "T", "threads"].map(|key| &group[0][key]);
        let [subject, start, workload, d, t, threads] = names;
        print!("{start} {subject} on {workload}, d = {d}, T = {t}, {threads} thread(s), RMS of");
        for name in ["wall_seconds", "payoff_error", "regret_error", "log_error", "half_width"] {
            let square =
                |trial: &HashMap<_, String>| Some(trial[name].parse::<f64>().ok()?.powi(2));
            if let Some(sum) = group.iter().map(square).sum::<Option<f64>>() {
                print!(" {name} {:.2e}", (sum / group.len() as f64).sqrt());
            }
        }
        println!();
    }
}
