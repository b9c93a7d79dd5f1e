//! `shiftbench run`.

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::{Args, Parser};
use indicatif::{HumanDuration, ProgressBar, ProgressStyle};
use serde_json::Value as Json;
use shiftbench_base::{Locate, Result, ensure};

use super::builds::Builds;
use super::compare::Gate;
use super::gate::{self, ClaimGate};
use super::options::{Parallel, Random};
use super::output::{note, print, warn};
use super::report::Summary;
use super::source::Source;
use crate::harness::{
    self, Durations, Folders, Interference, Manifest, Occupied, Progress, Record, Registry, Run,
    Shard, Status, Store, Study, check_counting,
};
use crate::report::{duration, next_grid};

#[derive(Parser)]
pub(super) struct Arguments {
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    running: Running,
}

/// The flags of every command that measures a study.
#[derive(Args)]
pub(super) struct Measuring {
    #[command(flatten)]
    random: Random,
    /// Write everything here [default: results/STUDY and plots/STUDY]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Move aside whatever run the folder holds, even one that could be resumed
    #[arg(long)]
    fresh: bool,
    #[command(flatten)]
    parallel: Parallel,
}

/// How to run a study, whether a file or the flags of `bench` describe it.
#[derive(Args)]
pub(super) struct Running {
    #[command(flatten)]
    pub measuring: Measuring,
    #[command(flatten)]
    claims: ClaimGate,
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
    #[command(flatten, next_help_heading = "Two builds")]
    builds: Builds,
    #[command(flatten)]
    comparison: Gate,
}

pub(super) fn main(arguments: &Arguments, registry: &Registry) -> Result<ExitCode> {
    let Arguments { source, running } = arguments;
    let Measuring { random, parallel, .. } = &running.measuring;
    let manifest = source.manifest(random.seed(), parallel.threads(), registry)?;
    running.execute(manifest, source.base(), registry)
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
        self.comparison.check_before_run(&manifest.study, has_builds && self.shard.is_none())?;
        ensure!(
            !self.claims.gate || (!has_builds && self.shard.is_none()),
            "--gate judges claims, which a shard and a run of two builds do not: compare builds with --fail-above"
        );
        let is_plain = !has_builds && self.shard.is_none() && self.costs.is_none() && !self.dry_run;
        ensure!(
            manifest.range.is_none() || is_plain,
            "--builds, --shard, --costs and --dry-run need a list of sizes, and not a range"
        );
        if has_builds {
            manifest.study.add_builds()?;
        }
        manifest.shard = self.shard;
        let folders = self.measuring.folders(&manifest);
        let durations = self.durations(&manifest, &folders)?;
        if let Some(durations) = &durations {
            manifest.study.expect_durations(durations.seconds.clone());
        }
        if self.dry_run {
            return describe(manifest, durations.as_ref()).map(|()| ExitCode::SUCCESS);
        }
        self.claims.check(&manifest.study)?;
        check_counting(&manifest.study)?;
        let _checkouts = match self.builds.make(&mut manifest) {
            Ok(checkouts) => checkouts,
            Err(error) => return Ok(gate::cannot_test(error)),
        };

        let add_trials = |store: &mut Store| measure(store, registry, base);
        let (run, summary) = self.measuring.run(manifest, &folders, &add_trials)?;
        let place = folders.results.display();
        let has_success = run.records.iter().any(|record| record.status == Status::Ok);
        if has_builds && has_success && summary.is_some() {
            note(format!("The run is in {place}"));
            return self.comparison.judge_builds(&run);
        }
        let printed = summary.as_ref().map_or(Ok(()), |summary| summary.print(&folders));
        if summary.is_none() {
            note(format!("The shard is in {place}: merge the shards with `shiftbench report`"));
        }
        if !has_success && !run.records.is_empty() {
            return Ok(gate::cannot_test("no trial succeeded"));
        }
        let Some(summary) = summary else { return Ok(ExitCode::SUCCESS) };
        let status = self.claims.conclude(&run, &summary, printed)?;
        // A failure ends the climb through a range, so the claims may hold of the sizes below it alone.
        let failure = run.records.iter().find(|record| record.status != Status::Ok);
        Ok(match failure.filter(|_| run.manifest.range.is_some() && status == ExitCode::SUCCESS) {
            Some(Record { setting, message, .. }) => gate::cannot_test(format!(
                "the command failed at {}: {message}\nThe findings cover only smaller sizes. Mend it, or end the range below that size",
                setting.params
            )),
            None => status,
        })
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
}

impl Measuring {
    pub fn folders(&self, manifest: &Manifest) -> Folders {
        let own = || Folders::of_study(&manifest.study.name, manifest.shard);
        self.out.as_deref().map_or_else(own, Folders::under)
    }

    /// Checks a study of commands that flags describe, and describes a run of it.
    pub fn manifest_of(&self, study: &Json, registry: &Registry) -> Result<Manifest> {
        // As text, so that it needs only the deserialiser that reads a manifest.
        let study: Study = serde_json::from_str(&study.to_string()).map_err(io::Error::from)?;
        for name in study.experiments[0].parameters() {
            let is_used = study.commands.iter().any(|command| command.uses(&name));
            ensure!(is_used, "no command holds {{{name}}}, so sweeping it would change nothing");
        }
        let mut manifest = Manifest::new(study, self.random.seed(), self.parallel.threads());
        manifest.prepare(registry, Path::new(""))?;
        Ok(manifest)
    }

    /// Measures what the folders lack, and writes the report. A shard's own verdicts would say
    /// nothing, so it leaves the report to the merge.
    pub fn run(
        &self,
        manifest: Manifest,
        folders: &Folders,
        add_trials: &dyn Fn(&mut Store) -> Result<()>,
    ) -> Result<(Run, Option<Summary>)> {
        let is_whole = manifest.shard.is_none();
        let mut store = self.open(folders, manifest)?;
        let warned = announce(&mut store.run.manifest);
        add_trials(&mut store).inspect_err(|_| {
            note("The trials so far are kept: the same command resumes the run")
        })?;
        let report = |run: &Run| {
            let mut summary = self.parallel.install(|| Summary::write(run, folders))?;
            summary.warnings.retain(|warning| !warned.contains(warning));
            Ok(summary)
        };
        store.finish(|run| is_whole.then(|| report(run)).transpose())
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

/// Runs the trials that the store lacks, under a progress bar. Files are read from `base`.
pub(super) fn measure(store: &mut Store, registry: &Registry, base: &Path) -> Result<()> {
    let style =
        ProgressStyle::with_template("{wide_bar} {pos}/{len} trials, {elapsed} gone, {msg}");
    let bar = ProgressBar::no_length().with_style(style.expect("the template is valid"));
    bar.enable_steady_tick(Duration::from_secs(1));
    let began = Instant::now();
    let before = store.run.records.len();
    let show = |Progress { done, total, time_left }| {
        bar.set_length(total as u64);
        bar.set_position(done as u64);
        bar.set_message(format!("about {} left", HumanDuration(time_left)));
    };
    harness::run(store, registry, base, &show)?;
    while let Some(grid) = next_grid(&store.run)? {
        store.grow(&grid)?;
        harness::run(store, registry, base, &show)?;
    }
    // Dropping the bar clears it, as it does after an error.
    drop(bar);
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
