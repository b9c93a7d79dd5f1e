//! `shiftbench run`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::{Args, Parser};
use indicatif::{HumanDuration, ProgressBar, ProgressStyle};
use shiftbench_base::{Locate, Result, ensure};

use super::builds::Builds;
use super::compare::Gate;
use super::options::Parallel;
use super::output::{note, print, warn};
use super::report::Summary;
use super::source::Source;
use crate::harness::{
    self, Durations, Folders, Interference, Manifest, Occupied, Progress, Registry, Run, Shard,
    Status, Store,
};
use crate::report::duration;

#[derive(Parser)]
pub(super) struct Arguments {
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    running: Running,
}

/// How to run a study, whether a file or the flags of `bench` describe it.
#[derive(Args)]
pub(super) struct Running {
    /// Write everything here [default: results/STUDY and plots/STUDY]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Move aside whatever run the folder holds, even one that could be resumed
    #[arg(long)]
    fresh: bool,
    /// Run only part I of N, for `report` to merge
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Predict each trial's duration from this earlier or pilot run, to deal shards and to estimate
    /// the time left
    #[arg(long, value_name = "DIR")]
    costs: Option<PathBuf>,
    /// Print the number of trials and their predicted time, and measure nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    pub parallel: Parallel,
    #[command(flatten, next_help_heading = "Two builds")]
    builds: Builds,
    #[command(flatten)]
    gate: Gate,
}

pub(super) fn main(
    Arguments { source, running }: &Arguments,
    registry: &Registry,
) -> Result<ExitCode> {
    running.execute(source.manifest(running.parallel.threads(), registry)?, source.base(), registry)
}

impl Running {
    /// Measures a study whose paths start from `base`, and reports on it.
    pub fn execute(
        &self,
        mut manifest: Manifest,
        base: &Path,
        registry: &Registry,
    ) -> Result<ExitCode> {
        let has_builds = self.builds.builds.is_some();
        self.gate.check_before_run(&manifest.study, has_builds && self.shard.is_none())?;
        if has_builds {
            manifest.study.add_builds()?;
        }
        manifest.shard = self.shard;
        let own_folders = || Folders::of_study(&manifest.study.name, self.shard);
        let folders = self.out.as_deref().map_or_else(own_folders, Folders::under);
        let durations = self.durations(&manifest, &folders)?;
        if let Some(durations) = &durations {
            manifest.study.expect_durations(durations.seconds.clone());
        }
        if self.dry_run {
            return describe(manifest, durations.as_ref()).map(|()| ExitCode::SUCCESS);
        }
        let _checkouts = self.builds.make(&mut manifest)?;

        let mut store = self.open(&folders, manifest)?;
        let warned = announce(&mut store.run.manifest);
        measure(&mut store, registry, base)?;
        // A shard's own verdicts would say nothing, so it leaves the report to the merge.
        let report = |run: &Run| self.parallel.install(|| Summary::write(run, &folders));
        let (run, summary) =
            store.finish(|run| self.shard.is_none().then(|| report(run)).transpose())?;
        let place = folders.results.display();
        let has_success = run.records.iter().any(|record| record.status == Status::Ok);
        match summary {
            Some(_) if has_builds && has_success => {
                note(format!("The run is in {place}"));
                return self.gate.judge_builds(&run);
            }
            Some(summary) => summary.print(&folders, &warned)?,
            None => {
                note(format!("The shard is in {place}: merge the shards with `shiftbench report`"))
            }
        }
        ensure!(has_success || run.records.is_empty(), "no trial succeeded");
        Ok(ExitCode::SUCCESS)
    }

    /// Without --costs, a dry run makes do with an earlier run in the same folder. A shard does not,
    /// since every shard must be dealt by the same predictions.
    fn durations(&self, manifest: &Manifest, folders: &Folders) -> Result<Option<Durations>> {
        let predict = |folder: &Path| {
            Durations::predict(&manifest.study, &Run::load(folder)?).at(|| folder.display())
        };
        match &self.costs {
            Some(folder) => predict(folder).map(Some),
            None if self.shard.is_none() && self.dry_run => Ok(predict(&folders.results).ok()),
            None => Ok(None),
        }
    }

    fn open(&self, folders: &Folders, manifest: Manifest) -> Result<Store> {
        let policy = match (self.fresh, &self.out) {
            (true, _) => Occupied::Move,
            (false, Some(_)) => Occupied::ResumeOrRefuse,
            (false, None) => Occupied::ResumeOrMove,
        };
        let store = Store::open(folders, manifest, policy)?;
        if let Some(place) = &store.moved {
            note(format!("Moved the earlier run to {}", place.display()));
        } else if !store.run.records.is_empty() {
            note(format!("Resuming after {} trials", store.run.records.len()));
        }
        Ok(store)
    }
}

/// Says what is about to run and what may spoil it, and returns the warnings given.
fn announce(manifest: &mut Manifest) -> Vec<String> {
    harness::hazards(manifest).into_iter().for_each(|hazard| manifest.warn(hazard));
    manifest.warnings.iter().for_each(warn);
    let Manifest { study, simd, .. } = &*manifest;
    note(format!("Running {} with {simd} on {}", study.name, manifest.conditions()));
    manifest.warnings.clone()
}

/// The dry run.
fn describe(manifest: Manifest, durations: Option<&Durations>) -> Result<()> {
    let threads = manifest.trials_at_once();
    let run = Run::new(manifest);
    let study = &run.manifest.study;
    let mut trials = 0;
    let mut total = durations.map_or(0.0, |durations| durations.counting);
    let mut alone = 0.0;
    let mut longest = 0.0;
    for due in run.backlog() {
        let each = study.predicted_seconds(&due.setting).unwrap_or_default();
        let seconds = each * due.trials.len() as f64;
        trials += due.trials.len();
        total += seconds;
        alone += if study.runs_alone(due.experiment) { seconds } else { 0.0 };
        longest = each.max(longest);
    }
    print(format!("{} has {trials} trials.", study.name))?;
    let Some(Durations { bases: [measured, modelled, guessed], .. }) = durations else {
        return print(
            "To predict their time, make a pilot run, with --repetitions 1 or smaller sizes, and name it with --costs.",
        );
    };
    let wall = (alone + (total - alone) / threads as f64).max(longest);
    let [total, wall, longest] = [total, wall, longest].map(duration);
    print(format!(
        "They should take {total} in all, and {wall} on {threads} thread(s). The longest takes {longest}."
    ))?;
    print(format!(
        "Of the settings, {measured} were measured before, {modelled} follow from a cost model, and {guessed} are rough guesses."
    ))
}

fn measure(store: &mut Store, registry: &Registry, base: &Path) -> Result<()> {
    let style =
        ProgressStyle::with_template("{wide_bar} {pos}/{len} trials, {elapsed} gone, {msg}");
    let bar = ProgressBar::no_length().with_style(style.expect("the template is valid"));
    bar.enable_steady_tick(Duration::from_secs(1));
    let began = Instant::now();
    let before = store.run.records.len();
    let measured = harness::run(store, registry, base, &|Progress { done, total, time_left }| {
        bar.set_length(total as u64);
        bar.set_position(done as u64);
        bar.set_message(format!("about {} left", HumanDuration(time_left)));
    });
    bar.finish_and_clear();
    measured
        .inspect_err(|_| note("The trials so far are kept: the same command resumes the run"))?;
    let count = store.run.records.len() - before;
    let seconds = began.elapsed().as_secs_f64();
    let trials = if count == 1 { "trial" } else { "trials" };
    note(format!("Measured {count} {trials} in {seconds:.1} s"));
    if let Some(Interference { ratio, interval: [low, high] }) = store.run.manifest.interference {
        let is_crowded = low > 1.05 && !store.run.manifest.one_at_a_time;
        let remedy = if is_crowded { ": --one-at-a-time avoids that" } else { "" };
        note(format!(
            "Side by side, trials take {ratio:.2} [{low:.2}, {high:.2}] times their time alone{remedy}"
        ));
    }
    Ok(())
}
