//! `shiftbench run`.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use clap::Parser;
use indicatif::{HumanDuration, ProgressBar, ProgressStyle};

use super::options::{Data, NO_DATA, Parallel, Random};
use super::output::{note, warn};
use crate::base::{Locate, Result, Value, ensure};
use crate::harness::{
    self, Folders, List, Manifest, Occupied, Progress, Registry, Status, Store, Study,
};
use crate::workloads::clustering::CLUSTERING;

#[derive(Parser)]
pub(super) struct Arguments {
    /// A built-in study, or a TOML file
    #[arg(default_value = "claims")]
    study: PathBuf,
    /// Write everything here [default: results/STUDY and plots/STUDY]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Move aside whatever run the folder holds, even one that could be resumed
    #[arg(long)]
    fresh: bool,
    #[command(flatten)]
    data: Data,
    #[command(flatten)]
    random: Random,
    #[command(flatten)]
    parallel: Parallel,
}

pub(super) fn main(arguments: &Arguments, registry: &Registry) -> Result<()> {
    let (source, threads) = (&arguments.study, arguments.parallel.threads());
    let (mut study, base) = (Study::load(source)?, source.parent().unwrap_or(Path::new("")));
    study.resolve_threads(threads);
    attach(&mut study, arguments.data.data.as_deref(), base, registry)?;
    study.validate(registry, base).at(|| source.display())?;
    let folders =
        arguments.out.as_deref().map_or_else(|| Folders::of_study(&study.name), Folders::under);
    let policy = match (arguments.fresh, &arguments.out) {
        (true, _) => Occupied::Move,
        (false, Some(_)) => Occupied::ResumeOrRefuse,
        (false, None) => Occupied::ResumeOrMove,
    };
    let (name, manifest) =
        (study.name.clone(), Manifest::new(study, arguments.random.seed(), threads));
    let mut store = Store::open(&folders, manifest, registry, policy)?;
    if let Some(place) = &store.moved {
        note(format!("Moved the earlier run to {}", place.display()));
    } else if !store.run.records.is_empty() {
        note(format!("Resuming after {} trials", store.run.records.len()));
    }
    if cfg!(debug_assertions) {
        warn("this is a debug build, whose times mislead: use `cargo run --release`");
    }
    note(format!("Running {name} with {} on {threads} thread(s)", store.run.manifest.simd));

    let style =
        ProgressStyle::with_template("{wide_bar} {pos}/{len} trials, {elapsed} gone, {msg}");
    let bar = ProgressBar::no_length().with_style(style.expect("the template is valid"));
    bar.enable_steady_tick(Duration::from_secs(1));
    let began = Instant::now();
    let measured =
        harness::run(&mut store, registry, base, &|Progress { done, total, time_left }| {
            bar.set_length(total as u64);
            bar.set_position(done as u64);
            bar.set_message(format!("about {} left", HumanDuration(time_left)));
        });
    bar.finish_and_clear();
    measured?;
    note(format!(
        "Measured {} trials in {:.0} s",
        store.run.records.len(),
        began.elapsed().as_secs_f64()
    ));
    arguments.parallel.install(|| super::report::present(&store.run, &folders))?;
    ensure!(
        store.run.records.iter().any(|record| record.status == Status::Ok),
        "no trial succeeded"
    );
    Ok(())
}

/// Gives the data to each experiment that can take it, and has the report say what was used.
fn attach(study: &mut Study, data: Option<&Path>, base: &Path, registry: &Registry) -> Result<()> {
    let Some(path) = data else {
        let clusters = |name: &String| name == CLUSTERING.name;
        let mut bare = study.experiments.iter().filter(|e| !e.params.contains_key("data"));
        if bare.any(|experiment| experiment.workload.items().iter().any(clusters)) {
            note(NO_DATA);
            study.about += &format!(" {NO_DATA}.");
        }
        return Ok(());
    };
    // A study's own paths start from its folder, and the command line's do not.
    let full = if base == "" { path.into() } else { std::path::absolute(path)? };
    let value = List::One(Value::Text(full.to_string_lossy().into_owned()));
    let reads =
        |name: &String| registry.workload(name).is_ok_and(|w| w.parameters.contains(&"data"));
    let takers = study.experiments.iter_mut().filter(|e| e.workload.items().iter().any(reads));
    let count = takers.map(|taker| taker.params.insert("data".into(), value.clone())).count();
    ensure!(count > 0, "the study `{}` has no use for --data", study.name);
    study.about += &format!(" The data is {}.", path.file_name().unwrap_or_default().display());
    Ok(())
}
