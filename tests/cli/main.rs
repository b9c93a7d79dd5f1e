//! The command, run as a user runs it.

mod answers;
mod bench;
mod builds;
mod commands;
mod comparing;
mod experts;
mod files;
mod fits;
mod functions;
mod gates;
mod live;
mod manual;
mod models;
mod new_algorithms;
mod particles;
mod profile;
mod programs;
mod regret;
mod released;
mod resuming;
mod sampling;
mod saving;
mod shards;
mod studies;
mod verdicts;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use assert_cmd::assert::Assert;
use serde_json::Value;
use tempfile::TempDir;

const PROGRAM: &str = env!("CARGO_BIN_EXE_shiftbench");

/// An empty folder to run the command in.
struct Sandbox(TempDir);

impl Sandbox {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// The words of `line` are the arguments. One that starts with `@` is a file of the repository.
    fn run(&self, line: &str) -> Assert {
        let argument = |word: &str| match word.strip_prefix('@') {
            Some(name) => Path::new(env!("CARGO_MANIFEST_DIR")).join(name),
            None => word.into(),
        };
        let mut command = assert_cmd::Command::new(PROGRAM);
        command.current_dir(&self.0).args(line.split_whitespace().map(argument)).assert()
    }

    fn start(&self, line: &str) -> Child {
        let mut command = Command::new(PROGRAM);
        command.current_dir(&self.0).args(line.split_whitespace());
        command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
    }

    /// Runs a script, with the folder's `bin` and the command on its path.
    fn shell(&self, script: &str) -> Assert {
        let bin = self.path("bin");
        let own = Path::new(PROGRAM).parent().unwrap();
        let path =
            format!("{}:{}:{}", bin.display(), own.display(), std::env::var("PATH").unwrap());
        let mut command = assert_cmd::Command::new("sh");
        command.current_dir(&self.0).env("PATH", path).args(["-ec", script]).assert()
    }

    /// Standard output and standard error of a command that must succeed.
    fn output(&self, line: &str) -> (String, String) {
        let output = self.run(line).success().get_output().clone();
        (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
    }

    fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.output(&format!("{line} --json")).0).unwrap()
    }

    #[track_caller]
    fn assert_refused(&self, line: &str, words: &[&str]) {
        let stderr = self.run(line).code(1).get_output().stderr.clone();
        let message = String::from_utf8(stderr).unwrap();
        assert!(words.iter().all(|word| message.contains(word)), "{line}: {message}");
    }
}

fn rows(text: &str) -> Vec<BTreeMap<String, String>> {
    csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
}

fn untimed(sandbox: &Sandbox, folder: &str) -> Vec<BTreeMap<String, String>> {
    let mut rows = rows(&sandbox.read(&format!("{folder}/trials.csv")));
    let is_timing = |name: &str| name == "time" || name.contains("second") || name.ends_with("_ns");
    rows.iter_mut().for_each(|row| row.retain(|name, _| !is_timing(name)));
    rows
}

#[track_caller]
fn wait_until(holds: impl Fn() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < Duration::from_secs(60), "it never happened");
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[track_caller]
fn assert_near(value: &Value, expected: f64, tolerance: f64) {
    assert!((value.as_f64().unwrap() - expected).abs() <= tolerance, "{value} is not {expected}");
}
