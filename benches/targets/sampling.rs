//! The `sample` and `integrate` commands as whole processes, against an earlier build and on two
//! threads against one.
//!
//! `SHIFTBENCH_BASELINE` names the earlier build's binary. Without it, ours is measured alone.

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use shiftbench::polytope::sampling::Diagnostics;

use crate::race;

const OURS: &str = env!("CARGO_BIN_EXE_shiftbench");
const DIMENSIONS: [usize; 5] = [5, 10, 20, 50, 100];

fn binaries() -> Vec<PathBuf> {
    let baseline = std::env::var_os("SHIFTBENCH_BASELINE").map(PathBuf::from);
    [OURS.into()].into_iter().chain(baseline).collect()
}

/// Runs a command in `folder`, with its standard output going to a file there.
fn run(binary: &Path, arguments: &str, folder: &Path, output: &str) {
    let mut command = Command::new(binary);
    command.args(arguments.split(' ')).current_dir(folder).stderr(Stdio::null());
    assert!(command.stdout(File::create(folder.join(output)).unwrap()).status().unwrap().success());
}

fn least_bulk_ess(file: &Path, chains: usize, dimension: usize) -> f64 {
    let mut table = csv::Reader::from_path(file).unwrap();
    let numbers: Vec<f64> = table.deserialize::<Vec<f64>>().flat_map(Result::unwrap).collect();
    let chains: Vec<_> = numbers.chunks(numbers.len() / chains).collect();
    Diagnostics::of(&chains, dimension).unwrap().bulk_ess
}

fn geometric_mean(values: &[f64]) -> f64 {
    (values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp()
}

/// From the file of a random body to the file of draws, on one thread. Each turn has its own seed.
pub fn whole_job() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let binaries = binaries();
    for (count, turns) in [(1024, 7), (32_768, 3)] {
        for d in DIMENSIONS {
            run(OURS.as_ref(), &format!("generate random-body d={d}"), folder, "body.ine");
            let mut tasks: Vec<_> = (binaries.iter().enumerate())
                .map(|(build, binary)| {
                    let mut seeds = 0..;
                    move || {
                        let seed = seeds.next().unwrap();
                        let flags =
                            format!("--count {count} --chains 32 --threads 1 --seed {seed}");
                        let output = format!("{build}-{seed}.csv");
                        run(binary, &format!("sample body.ine {flags}"), folder, &output);
                    }
                })
                .collect();
            let times = race(turns, &mut tasks);
            let ess = |build: usize| {
                let of_seed = |seed| {
                    let file = folder.join(format!("{build}-{seed}.csv"));
                    let ess = least_bulk_ess(&file, 32, d);
                    fs::remove_file(file).map(|()| ess).unwrap()
                };
                geometric_mean(&(0..turns).map(of_seed).collect::<Vec<_>>())
            };
            let milliseconds = 1e3 * times[0].0;
            let ours = ess(0);
            print!("{count} draws, d = {d}: {milliseconds:.1} ms for an ESS of {ours:.0}");
            match times.get(1) {
                Some((_, slower)) => {
                    let gain = ours / ess(1);
                    println!(", {:.1} times the baseline", slower.map(|slower| slower * gain));
                }
                None => println!(),
            }
        }
    }
}

/// The `sampler` subject, which leaves out preparing, tuning and warming up.
pub fn walk_alone() {
    const TURNS: usize = 3;
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let binaries = binaries();
    for d in DIMENSIONS {
        let study = format!(
            "name = 'walk'\nrepetitions = 1\n[[experiments]]\nname = 'walk'\nsubject = 'sampler'\n\
             workload = 'random-body'\nparams = {{ d = {d}, draws = {} }}\n",
            (327_680 / d).max(8192)
        );
        fs::write(folder.join("walk.toml"), study).unwrap();
        let rate = |binary: &Path, seed: usize| {
            run(binary, &format!("run walk.toml --seed {seed} --out run"), folder, "log");
            let mut table = csv::Reader::from_path(folder.join("run/trials.csv")).unwrap();
            let trial: HashMap<String, String> = table.deserialize().next().unwrap().unwrap();
            fs::remove_dir_all(folder.join("run")).unwrap();
            trial["ess_per_second"].parse::<f64>().unwrap()
        };
        let mut rates = vec![Vec::new(); binaries.len()];
        for seed in 0..TURNS {
            rates
                .iter_mut()
                .zip(&binaries)
                .for_each(|(rates, binary)| rates.push(rate(binary, seed)));
        }
        let ours = geometric_mean(&rates[0]);
        print!("the walk alone, d = {d}: {ours:.0} effective samples a second");
        match rates.get(1) {
            Some(rates) => println!(", {:.2} times the baseline", ours / geometric_mean(rates)),
            None => println!(),
        }
    }
}

pub fn two_threads() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    for (body, job) in [
        ("random-body d=20", "sample body.ine --count 131072"),
        ("random-body d=100", "sample body.ine --count 32768"),
        ("random-body d=50", "integrate body.ine"),
        ("simplex d=200", "integrate body.ine"),
    ] {
        run(OURS.as_ref(), &format!("generate {body}"), folder, "body.ine");
        let on = |threads| {
            // Emptying the last turn's file would take the kernel a while, on one thread.
            let mut names = (0..).map(move |turn| format!("{threads}-{turn}"));
            move || {
                let arguments = format!("{job} --threads {threads}");
                run(
                    OURS.as_ref(),
                    &arguments,
                    folder,
                    &format!("{body} {}", names.next().unwrap()),
                );
            }
        };
        let times = race(5, &mut [on(2), on(1)]);
        let job = job.replace(" body.ine", "");
        let seconds = times[0].0;
        let ratio = times[1].1;
        println!("{job}, {body}, 2 threads: {seconds:.2} s, {ratio:.2} times as fast as 1");
    }
}
