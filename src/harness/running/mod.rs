//! Runs a study's trials, each on a thread of its own.

mod builds;
mod callgrind;
mod history;
mod instructions;
mod interference;
mod machine;
mod printed;
mod profile;
mod repository;
mod schedule;
mod schedule_simulation;
mod slurm;
mod threads;
mod trial;
mod worker;

use std::path::Path;
use std::process::Command;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use itertools::Itertools;
use shiftbench_base::Result;

pub(crate) use builds::Builder;
pub(crate) use history::{folder_for_builds, search_history};
pub(crate) use instructions::check_counting;
pub(crate) use machine::hazards;
use machine::observed;
pub(crate) use repository::Repository;
use schedule::{Schedule, Task};
pub(crate) use schedule_simulation::ScheduleSimulation;
pub(crate) use slurm::slurm_script;
pub(crate) use threads::Pool;
use threads::on_each;
use trial::Job;
use worker::SharedWorker;
pub(crate) use worker::work;

use super::process::{lock, this_program};
use super::results::{Manifest, Record, Status, Store};
use super::study::BUILD;
use super::subjects::measure::{COUNTING, ELAPSED};
use super::subjects::{Registry, Subject};

/// The longest that a study's `time_limit` may be: about three years.
const NO_TIME_LIMIT: Duration = Duration::from_secs(100_000_000);

/// How far a run has come.
pub(crate) struct Progress {
    pub done: usize,
    pub total: usize,
    pub time_left: Duration,
}

/// What every trial of a run needs.
struct Runner<'a> {
    manifest: Manifest,
    registry: &'a Registry,
    base: &'a Path,
    worker: SharedWorker,
}

/// Runs every trial that the store lacks. Files are read from `base`.
pub(crate) fn run(
    store: &mut Store,
    registry: &Registry,
    base: &Path,
    progress: &(dyn Fn(Progress) + Sync),
) -> Result<()> {
    let runner = Runner::new(store, registry, base);
    let Manifest { threads, pinned, ref study, .. } = runner.manifest;
    // A pool of one thread for each trial keeps a subject's parallel code where its CPU time is
    // counted, and keeps that thread from stealing another trial in the middle of this one.
    let lanes = (0..threads).map(|core| Pool::new(1, pinned.then_some(core)));
    let lanes: Vec<_> = lanes.try_collect()?;
    let before = store.run.records.len();
    let [shared, alone] = Schedule::both(&store.run);
    let total = before + shared.unstarted + alone.unstarted;
    let report = |done, time_left| progress(Progress { done, total, time_left });
    runner.work_through(shared, store, &lanes[..runner.manifest.trials_at_once()], &report)?;
    // Trials with `threads` start pools of their own, which must not inherit a pinned thread's
    // core.
    runner.worker.stop();
    let is_kept_on_a_core = pinned && study.experiments.iter().all(|own| own.threads.is_none());
    runner.work_through(alone, store, &[Pool::new(1, is_kept_on_a_core.then_some(0))?], &report)?;

    let run = &mut store.run;
    let measured = &run.records[before..];
    if let Some(warning) = machine::waiting(measured, study) {
        run.manifest.warn(warning);
    }
    let interference = interference::measure(&runner, &lanes, measured);
    run.manifest.interference = interference.or(run.manifest.interference);
    Ok(())
}

impl<'a> Runner<'a> {
    /// Also notes in the store how instructions are to be counted, if any are.
    fn new(store: &mut Store, registry: &'a Registry, base: &'a Path) -> Self {
        instructions::choose_method(&mut store.run.manifest);
        Self { manifest: store.run.manifest.clone(), registry, base, worker: Default::default() }
    }

    fn work_through(
        &self,
        schedule: Schedule,
        store: &mut Store,
        lanes: &[Pool],
        report: &(dyn Fn(usize, Duration) + Sync),
    ) -> Result<()> {
        let shared = Mutex::new((schedule, store));
        let changed = Condvar::new();
        let work = || {
            let mut state = lock(&shared);
            while state.0.unstarted > 0 {
                let Some(tasks) = state.0.next() else {
                    state = changed.wait(state).unwrap_or_else(PoisonError::into_inner);
                    continue;
                };
                drop(state);
                let records = self.measure(&tasks);
                state = lock(&shared);
                let (schedule, store) = &mut *state;
                changed.notify_all();
                let keep = |(task, record): (&Task, Record)| {
                    let spent = [ELAPSED, COUNTING].map(|own| record.measures.get(own.name));
                    let seconds = spent.into_iter().flatten().sum();
                    schedule.finish(task.ticket, seconds, record.status == Status::TimedOut);
                    store.append(record)
                };
                let kept = records.and_then(|records| tasks.iter().zip(records).try_for_each(keep));
                kept.inspect_err(|_| schedule.unstarted = 0)?;
                report(store.run.records.len(), schedule.time_left(lanes.len()));
            }
            Ok(())
        };
        on_each(lanes, &work).into_iter().collect()
    }

    /// Runs some trials for this thread, unless there is a reason to skip them.
    fn measure(&self, tasks: &[Task]) -> Result<Vec<Record>> {
        let jobs: Vec<_> = tasks.iter().map(|task| self.job(task)).try_collect()?;
        let is_shared = |task: &Task, job: &Job| task.skip.is_none() && self.can_share(job);
        let shared = tasks.iter().zip(&jobs).filter(|(task, job)| is_shared(task, job));
        let mut shared = self.worker.run(&shared.map(|(_, job)| job).collect_vec())?.into_iter();
        let mut records = Vec::new();
        for (task, job) in tasks.iter().zip(&jobs) {
            let subject = self.manifest.study.subject(&job.setting.subject, self.registry)?;
            let answer = if is_shared(task, job) { shared.next() } else { None };
            let mut record = match &task.skip {
                Some((status, why)) => job.record(subject, *status, why),
                // After a death in the shared process, only the trial that caused it fails again.
                None => answer.unwrap_or_else(|| observed(|| self.run_apart(job, subject))),
            };
            self.add_instructions(job, &mut record);
            let cpu = self.manifest.own_cpu();
            records.push(Record { setting: task.setting.clone(), cpu, ..record });
        }
        Ok(records)
    }

    fn job(&self, &Task { ref setting, repetition, .. }: &Task) -> Result<Job> {
        let Manifest { study, builds, seed, pinned, .. } = &self.manifest;
        let experiment = study.experiment(&setting.experiment)?;
        let roles = study.roles_of(&experiment.name);
        let named = |name: String| builds.iter().find(|build| build.name == name);
        let build = setting.params.text(BUILD).and_then(named);
        let command = study.command(&setting.subject);
        Ok(Job {
            // All the builds get the same setting, and so the same seeds.
            setting: if build.is_some() { setting.without(&[BUILD]) } else { setting.clone() },
            repetition,
            root: *seed,
            base: self.base.into(),
            paths: roles.paths.clone(),
            copies: experiment.copies.unwrap_or(1),
            pinned: *pinned,
            time_limit: study.time_limit_of(experiment),
            counting: None,
            // A profile takes a second run, and the shares hardly vary.
            takes_profile: roles.takes_profile && repetition == 1 && command.is_none(),
            build: build.map(|build| build.path.clone()),
            is_command: command.is_some(),
            taken_columns: command.map_or_else(Vec::new, |own| printed::taken_columns(own, study)),
        })
    }

    /// A program or a command can be stopped from here. Our own code can be only in a process of
    /// its own, and otherwise shares one.
    fn can_share(&self, job: &Job) -> bool {
        job.time_limit.is_none()
            && job.build.is_none()
            && !self.manifest.study.is_outside(&job.setting.subject)
    }

    fn run_apart(&self, job: &Job, subject: &dyn Subject) -> Record {
        if self.manifest.study.is_outside(subject.name()) {
            return job.run(subject, self.registry);
        }
        let command = job.build.as_ref().map_or_else(this_program, |path| Ok(Command::new(path)));
        let time = job.time_limit.unwrap_or(NO_TIME_LIMIT);
        let record = command.and_then(|command| worker::run_alone(command, job, time));
        record.unwrap_or_else(|error| job.failure(subject, &error))
    }
}
