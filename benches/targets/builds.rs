//! The builds of the command that are raced, and the studies that they run.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub const OURS: &str = env!("CARGO_BIN_EXE_shiftbench");

/// A row of `trials.csv`, by column.
pub type Trial = BTreeMap<String, String>;

/// The binary of an earlier build, if `SHIFTBENCH_BASELINE` names one.
pub fn baseline() -> Option<PathBuf> {
    std::env::var_os("SHIFTBENCH_BASELINE").map(|path| fs::canonicalize(path).unwrap())
}

/// The same for a race that cannot do without one, and so says why it is not run.
pub fn baseline_for(race: &str) -> Option<PathBuf> {
    let baseline = baseline();
    if baseline.is_none() {
        eprintln!("{race}: set SHIFTBENCH_BASELINE to an earlier build's binary");
    }
    baseline
}

/// An experiment, as a study's file has it.
pub fn experiment(
    name: &str,
    subject: &str,
    workload: &str,
    params: &str,
    repetitions: usize,
) -> String {
    format!(
        "[[experiments]]\nname = '{name}'\nsubject = '{subject}'\nworkload = '{workload}'\n\
         repetitions = {repetitions}\nparams = {{ {params} }}\n"
    )
}

/// Has a build run the study with this text, with some further flags.
pub fn run_study(binary: &Path, study: &str, flags: &str) -> Vec<Trial> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("study.toml"), study).unwrap();
    let mut command = Command::new(binary);
    command.args(["run", "study.toml", "--out", "run"]).args(flags.split_whitespace());
    let output = command.current_dir(&folder).stdout(Stdio::null()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let mut table = csv::Reader::from_path(folder.path().join("run/trials.csv")).unwrap();
    table.deserialize().map(Result::unwrap).collect()
}
