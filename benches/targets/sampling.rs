//! The sampler against an earlier build, `auto` against the best walk, and two threads against one.
//!
//! `SHIFTBENCH_BASELINE` names the earlier build's binary. Without it, ours is measured alone.
//! Each turn has its own seed, since the effective sample size (ESS) varies much with the seed.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use tempfile::TempDir;

use crate::builds::{OURS, baseline, experiment, run_study};
use crate::race::{Ratio, seconds};

const DIMENSIONS: [usize; 5] = [5, 10, 20, 50, 100];
const TURNS: usize = 8;

/// What a process took, in seconds, and what it said on standard error.
struct Process {
    wall: f64,
    cpu: f64,
    summary: String,
}

fn cpu_seconds_of_children() -> f64 {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN).unwrap();
    1e-6 * (usage.user_time() + usage.system_time()).num_microseconds() as f64
}

/// Runs a command in `folder`, with its standard output going to a file there.
fn run(binary: &Path, arguments: &str, folder: &TempDir, output: &str) -> Process {
    // Emptying the last turn's files would take the kernel a while, on one thread.
    for old in [output, "draws.npy"] {
        _ = fs::remove_file(folder.path().join(old));
    }
    let mut command = Command::new(binary);
    command.args(arguments.split(' ')).current_dir(folder);
    command.stdout(File::create(folder.path().join(output)).unwrap());
    let before = cpu_seconds_of_children();
    let mut summary = String::new();
    let wall = seconds(|| {
        let output = command.output().unwrap();
        summary = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "{arguments}: {summary}");
    });
    Process { wall, cpu: cpu_seconds_of_children() - before, summary }
}

fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    Ratio::over_turns(values).value
}

fn ratio(above: &[f64], below: &[f64]) -> Ratio {
    Ratio::over_turns(above.iter().zip(below).map(|(above, below)| above / below))
}

/// An experiment of the `sampler` subject.
struct Case {
    label: String,
    workload: &'static str,
    params: String,
    repetitions: usize,
}

/// For each binary and case, the effective samples a second in each turn. Within a turn, the
/// binaries get the same bodies.
fn rates(binaries: &[PathBuf], cases: &[Case]) -> Vec<Vec<Vec<f64>>> {
    let mut study = String::from("name = 'rates'\n");
    for (index, Case { workload, params, repetitions, .. }) in cases.iter().enumerate() {
        study += &experiment(&format!("case-{index}"), "sampler", workload, params, *repetitions);
    }
    let mut rates = vec![vec![Vec::new(); cases.len()]; binaries.len()];
    for seed in 0..TURNS {
        for (binary, rates) in binaries.iter().zip(&mut rates) {
            let trials = run_study(binary, &study, &format!("--seed {seed} --threads 1"));
            assert!(
                trials.iter().all(|trial| trial["status"] == "ok"),
                "a trial failed its checks"
            );
            for (index, rates) in rates.iter_mut().enumerate() {
                let own =
                    trials.iter().filter(|trial| trial["experiment"] == format!("case-{index}"));
                rates.push(mean(own.map(|trial| trial["ess_per_second"].parse().unwrap())));
            }
        }
    }
    rates
}

fn against_baseline(cases: &[Case]) {
    let binaries: Vec<PathBuf> = [OURS.into()].into_iter().chain(baseline()).collect();
    let rates = rates(&binaries, cases);
    for (index, Case { label, .. }) in cases.iter().enumerate() {
        let ours = &rates[0][index];
        print!("{label}: {:.0} effective samples a second", mean(ours.iter().copied()));
        match rates.get(1) {
            Some(theirs) => println!(", {} times the baseline", ratio(ours, &theirs[index])),
            None => println!(),
        }
    }
}

/// Small bodies are cheap and differ more from each other, so they get more repetitions.
fn random_body(label: &str, d: usize, params: &str, effort: usize) -> Case {
    Case {
        label: format!("{label}, d = {d}"),
        workload: "random-body",
        params: format!("d = {d}, {params}"),
        repetitions: effort.div_ceil(d),
    }
}

/// From the rows in memory to 1,024 draws in memory.
pub fn whole_job() {
    let params = "draws = 1024, preparation = 'timed'";
    against_baseline(&DIMENSIONS.map(|d| random_body("the whole job in memory", d, params, 400)));
}

/// It leaves out preparing, tuning and warming up.
pub fn walk_alone() {
    let mut cases =
        Vec::from(DIMENSIONS.map(|d| random_body("the walk alone", d, "draws = 8192", 200)));
    let params = "draws = 8192, walk = 'coordinate', thinning = 8";
    cases.push(random_body("the coordinate walk alone", 20, params, 60));
    against_baseline(&cases);
}

/// The time of an effective sample by `auto`, over that by the walk that is best on average.
pub fn auto_against_best() {
    const WALKS: [&str; 4] = ["auto", "coordinate", "mirror", "billiard"];
    let densities = ["tilt = 0", "tilt = 5", "deviation = 0.5", "deviation = 0.15"];
    let mut cases = Vec::new();
    for (workload, d) in [("random-body", 5), ("random-body", 20), ("simplex", 10), ("cube", 10)] {
        for (density, walk) in
            densities.iter().flat_map(|density| WALKS.map(|walk| (density, walk)))
        {
            let label = format!("auto, {workload}, d = {d}, {density}");
            let params = format!("d = {d}, {density}, walk = '{walk}'");
            cases.push(Case { label, workload, params, repetitions: 20 / d });
        }
    }
    let rates = rates(&[OURS.into()], &cases).remove(0);
    for (cases, rates) in cases.chunks(WALKS.len()).zip(rates.chunks(WALKS.len())) {
        let gains =
            WALKS.iter().zip(rates).skip(1).map(|(walk, own)| (walk, ratio(own, &rates[0])));
        let (walk, gain) = gains.max_by(|a, b| a.1.value.total_cmp(&b.1.value)).unwrap();
        println!("{}: {gain} times the time of the best walk, {walk}", cases[0].label);
    }
}

/// From the file of a random body to the file of draws, on one thread. The baseline writes CSV.
pub fn commands() {
    let folder = tempfile::tempdir().unwrap();
    let jobs = [("", 1024, ""), ("", 32_768, ""), ("to .npy, ", 32_768, " --output draws.npy")];
    for (label, count, output) in jobs {
        for d in DIMENSIONS {
            let mut times = [Vec::new(), Vec::new()];
            let mut sizes = [Vec::new(), Vec::new()];
            for seed in 0..TURNS.max(400 / d) {
                run(
                    OURS.as_ref(),
                    &format!("generate random-body d={d} --seed {seed}"),
                    &folder,
                    "body.ine",
                );
                let binaries =
                    [(OURS.into(), output)].into_iter().chain(baseline().map(|old| (old, "")));
                for (build, (binary, output)) in binaries.enumerate() {
                    let job = format!(
                        "sample body.ine --count {count} --threads 1 --seed {seed}{output}"
                    );
                    let Process { wall, summary, .. } = run(&binary, &job, &folder, "draws.csv");
                    let ess =
                        summary.split("bulk ESS ").nth(1).and_then(|rest| rest.split(',').next());
                    times[build].push(wall);
                    sizes[build].push(ess.unwrap().parse::<f64>().unwrap());
                }
            }
            let milliseconds = 1e3 * mean(times[0].iter().copied());
            let ess = mean(sizes[0].iter().copied());
            print!("{label}{count} draws, d = {d}: {milliseconds:.1} ms for an ESS of {ess:.0}");
            if baseline().is_some() {
                let [ours, theirs] = [0, 1].map(|build| {
                    Vec::from_iter(
                        sizes[build].iter().zip(&times[build]).map(|(ess, time)| ess / time),
                    )
                });
                print!(
                    ", {} times the baseline, and {} at equal ESS",
                    ratio(&times[1], &times[0]),
                    ratio(&ours, &theirs)
                );
            }
            println!();
        }
    }
}

/// The serial share is the time for which one of two threads has nothing to do, over the time that
/// one thread takes. Amdahl's law turns it into a bound: more cores can fall short of that in other
/// ways, which two cannot show. The machine must be idle.
pub fn two_threads() {
    let folder = tempfile::tempdir().unwrap();
    for (input, job) in [
        ("random-body d=20", "sample input --count 131072"),
        ("random-body d=100", "sample input --count 32768"),
        ("random-body d=50", "integrate input"),
        ("simplex d=200", "integrate input"),
        (
            "fixed-partition d=4 T=64 cuts=3",
            "learn input --engine cells --set start=cold --no-optimum",
        ),
    ] {
        run(OURS.as_ref(), &format!("generate {input}"), &folder, "input");
        let on =
            |threads| run(OURS.as_ref(), &format!("{job} --threads {threads}"), &folder, "out");
        let turns: Vec<[Process; 2]> = (0..TURNS).map(|_| [1, 2].map(on)).collect();
        let time = mean(turns.iter().map(|[_, two]| two.wall));
        let speed_up = Ratio::over_turns(turns.iter().map(|[one, two]| one.wall / two.wall));
        // The clocks cannot tell an idle time below this from none.
        let idle = |two: &Process| (2.0 * two.wall - two.cpu).max(1e-4);
        let serial = Ratio::over_turns(turns.iter().map(|[one, two]| idle(two) / one.wall));
        let bound = |cores: f64| serial.map(|share| 1.0 / (share + (1.0 - share) / cores));
        println!(
            "{}, {input}, 2 threads: {time:.2} s, {speed_up} times as fast as 1; {:.1} percent is \
             serial, which bounds the speed-up by {:.1} on 16 cores and {:.1} on 64",
            job.replace(" input", ""),
            serial.map(|share| 100.0 * share),
            bound(16.0),
            bound(64.0)
        );
    }
}
