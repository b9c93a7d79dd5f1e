//! What the harness costs, and how often `compare` is right.

use std::hint::black_box;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rand::RngExt;
use serde_json::Value;
use shiftbench::learn::internal::Replay;
use shiftbench::learn::learners::LearnerKind;
use shiftbench::{Input, Meter, Outcome, Registry, Result, Seed, Subject, Trial, Work};

use crate::common::{play, rule, step_engine, stream};
use crate::histories::{Tally, tally};
use crate::race;

/// With this set, the benchmark acts as the command, with the subjects below.
pub const AS_COMMAND: &str = "SHIFTBENCH_AS_COMMAND";

/// Sets how often the subject `build` plays its stream, so that one program stands for two builds.
const REPEATS: &str = "SHIFTBENCH_REPEATS";

/// Plays a stream some number of times, so that 11 is truly 10% slower than 10.
struct Repeated(&'static str, usize);

impl Subject for Repeated {
    fn name(&self) -> &str {
        self.0
    }

    fn about(&self) -> &str {
        "the tree, several times over"
    }

    fn unit(&self) -> &str {
        "trial"
    }

    fn run(&self, trial: &Trial<'_>, meter: &mut Meter) -> Result<Outcome> {
        let Input::Stream(stream) = trial.input else { panic!("it needs a stream") };
        let rule = rule(LearnerKind::FixedShare, stream);
        meter.time(|| (0..self.1).for_each(|_| play(step_engine("tree", rule), stream)));
        Ok(Outcome::new(Work::default(), 1.0))
    }
}

pub fn registry() -> Registry {
    let subjects = [Repeated("base", 10), Repeated("same", 10), Repeated("slower", 11)];
    let in_build = std::env::var(REPEATS).ok().and_then(|count| count.parse().ok());
    let subjects = subjects.into_iter().chain([Repeated("build", in_build.unwrap_or(10))]);
    subjects.fold(Registry::default(), Registry::with_subject)
}

/// The standard output of a command that must succeed.
fn command(folder: &Path, line: &str) -> Vec<u8> {
    let mut command = Command::new(std::env::current_exe().unwrap());
    let output =
        command.env(AS_COMMAND, "").current_dir(folder).args(line.split(' ')).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

fn study(repetitions: usize, subjects: &str, sizes: &str) -> String {
    format!(
        "name = 'race'\nrepetitions = {repetitions}\n[[experiments]]\nname = 'steps'\n\
         subject = {subjects}\nworkload = 'random-steps'\nparams.T = {sizes}"
    )
}

/// The whole command on one thread, with its sorting and its report, over the number of trials.
pub fn overhead() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("s.toml"), study(100_000, "'tree'", "1")).unwrap();
    let path = folder.path();
    let lines = ["run s.toml --out run --fresh --threads 1", "report run --threads 1"];
    let times = race(3, &mut lines.map(|line| move || drop(command(path, line))));
    println!(
        "100,000 trivial trials: {:.0} µs each, and {:.1} s for the report",
        10.0 * times[0].0,
        times[1].0
    );
}

/// Idles or thrashes the caches, for spells from 10 ms to 3 s.
fn drift(seed: Seed, stop: &AtomicBool) {
    let mut rng = seed.rng();
    let mut memory = vec![0u64; 1 << 22];
    while !stop.load(Ordering::Relaxed) {
        let spell = Duration::from_secs_f64(0.01 * 300f64.powf(rng.random()));
        let began = Instant::now();
        if rng.random() {
            std::thread::sleep(spell);
        }
        while began.elapsed() < spell {
            black_box(&mut memory).iter_mut().step_by(8).for_each(|word| *word += 1);
        }
    }
}

fn under_load<T>(task: impl FnOnce() -> T) -> T {
    let stop = &AtomicBool::new(false);
    std::thread::scope(|scope| {
        (0..2).for_each(|index| _ = scope.spawn(move || drift(Seed(index), stop)));
        let result = task();
        stop.store(true, Ordering::Relaxed);
        result
    })
}

pub fn comparisons() {
    const COUNT: usize = 100;
    let folder = tempfile::tempdir().unwrap();
    let text = study(20, "['base', 'same', 'slower']", "[128, 256, 512]");
    std::fs::write(folder.path().join("s.toml"), text).unwrap();
    under_load(|| {
        for run in 0..=COUNT {
            command(folder.path(), &format!("run s.toml --threads 1 --out {run}"));
        }
    });
    for (place, gap) in [("within a run", 0), ("between runs", 1)] {
        let count = |competitor: &str, verdicts: &[&str]| {
            let is_called = |run: &usize| {
                let line =
                    format!("compare {run} {} --subjects base,{competitor} --json", run + gap);
                let answer: Value = serde_json::from_slice(&command(folder.path(), &line)).unwrap();
                verdicts.contains(&answer["overall"]["verdict"].as_str().unwrap())
            };
            (0..COUNT).filter(is_called).count()
        };
        let alarms = count("same", &["slower", "faster"]);
        let caught = count("slower", &["slower"]);
        println!(
            "compare {place}, under drifting load: {alarms} false alarms in {COUNT}, and a 10% slowdown caught in {caught}"
        );
    }
}

/// The same load and the same trials, with each side in a build of its own.
pub fn builds() {
    const COUNT: usize = 100;
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("s.toml"), study(20, "'build'", "[128, 256, 512]")).unwrap();
    let program = std::env::current_exe().unwrap();
    let program = shlex::try_quote(program.to_str().unwrap()).unwrap();
    for repeats in [10, 11] {
        let path = folder.path().join(format!("build-{repeats}"));
        std::fs::write(&path, format!("#!/bin/sh\n{REPEATS}={repeats} exec {program} \"$@\""))
            .unwrap();
        std::fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
    }
    let count = |new: usize, verdicts: &[&str]| {
        let is_called = |run: &usize| {
            let line = format!(
                "run s.toml --threads 1 --builds build-10,build-{new} --json --out {new}-{run}"
            );
            let answer: Value = serde_json::from_slice(&command(folder.path(), &line)).unwrap();
            verdicts.contains(&answer["overall"]["verdict"].as_str().unwrap())
        };
        (0..COUNT).filter(is_called).count()
    };
    let (alarms, caught) =
        under_load(|| (count(10, &["slower", "faster"]), count(11, &["slower"])));
    println!(
        "compare two builds, under drifting load: {alarms} false alarms in {COUNT}, and a 10% slowdown caught in {caught}"
    );
}

pub fn cost_of_measuring() {
    const HORIZON: usize = 1 << 10;
    let stream = stream("random-steps", &[("T", HORIZON)]);
    let rule = rule(LearnerKind::FixedShare, &stream);
    let mut ratios: Vec<(f64, f64)> = (0..1001)
        .map(|_| {
            let mut bare = Meter::default();
            let mut metered = Meter::default();
            let start = || Ok(Replay::on_engine(&stream, step_engine("tree", rule), Seed(0)));
            let mut game = start().unwrap();
            bare.time(|| game.play(0..HORIZON)).unwrap();
            metered.time_rounds(HORIZON, start, Replay::play).unwrap();
            (
                metered.cpu().div_duration_f64(bare.cpu()),
                bare.cpu().as_nanos() as f64 / HORIZON as f64,
            )
        })
        .collect();
    ratios.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (ratio, round) = ratios[ratios.len() / 2];
    println!("what measuring adds to rounds of {round:.0} ns: {:.1}%", 100.0 * (ratio - 1.0));
}

pub fn threads_against_processes() {
    let folder = tempfile::tempdir().unwrap();
    let launch = |name: &str, threads: usize| {
        let path = folder.path().join(name).with_extension("toml");
        std::fs::write(&path, study(64 * threads, "'tree'", "16384")).unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_shiftbench"));
        command.arg("run").arg(path).arg("--out").arg(folder.path().join(name));
        command.args(["--fresh", "--threads", &threads.to_string()]);
        command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
    };
    let mut tasks = [&[("both", 2)][..], &[("first", 1), ("second", 1)]].map(|runs| {
        move || {
            let children: Vec<_> =
                runs.iter().map(|&(name, threads)| launch(name, threads)).collect();
            children.into_iter().for_each(|mut child| assert!(child.wait().unwrap().success()));
        }
    });
    println!(
        "two threads against two processes: {:.0} percent of the throughput",
        race(9, &mut tasks)[1].1.map(|ratio| 100.0 * ratio)
    );
}

pub fn histories() {
    const COUNT: usize = 1000;
    for commits in [20, 200] {
        let Tally { false_changes, placed, builds, runs } = tally(commits + 1, COUNT);
        println!(
            "history of {commits} commits, on recorded noise: a false change in {false_changes} of {COUNT}, and a 10% step \
             placed on its commit in {placed}, with {builds:.1} builds and {runs:.0} runs"
        );
    }
}
