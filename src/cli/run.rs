//! `shiftbench run`.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use clap::Parser;
use indicatif::{HumanDuration, ProgressBar, ProgressStyle};

use super::options::{Parallel, Random};
use super::output::{note, warn};
use crate::base::{Locate, Result, ensure};
use crate::harness::{self, Folders, Manifest, Occupied, Progress, Registry, Status, Store, Study};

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
    random: Random,
    #[command(flatten)]
    parallel: Parallel,
}

pub(super) fn main(arguments: &Arguments, registry: &Registry) -> Result<()> {
    let (source, threads) = (&arguments.study, arguments.parallel.threads());
    let (mut study, base) = (Study::load(source)?, source.parent().unwrap_or(Path::new("")));
    study.resolve_threads(threads);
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
