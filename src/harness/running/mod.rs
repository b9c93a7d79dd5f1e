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
use std::time::{Duration, Instant};

use shiftbench_base::Result;

pub(crate) use builds::Builder;
pub(crate) use history::{folder_for_builds, search_history};
pub(crate) use instructions::check_counting;
pub(crate) use machine::hazards;
use machine::observed;
pub(crate) use repository::Repository;
use schedule::{Next, Schedule, Task};
pub(crate) use schedule_simulation::ScheduleSimulation;
pub(crate) use slurm::Submission;
use threads::ThreadPools;
pub(crate) use threads::pool;
use trial::{Job, one_line};
use worker::SharedWorker;
pub(crate) use worker::work;

use super::process::{lock, this_program};
use super::results::{Manifest, Record, Status, Store};
use super::study::{BUILD, Experiment, Setting};
use super::subjects::measure::{COUNTING, ELAPSED, INSTRUCTIONS};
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
    progress: &(impl Fn(Progress) + Sync),
) -> Result<()> {
    let runner = Runner::new(store, registry, base);
    let Manifest { threads, pinned, .. } = runner.manifest;
    let pools = ThreadPools::new(threads, pinned)?;
    let before = store.run.records.len();
    let [shared, alone] = Schedule::both(&store.run);
    let total = before + shared.left() + alone.left();
    let sharing = runner.manifest.trials_at_once();
    let report = |done, time_left| progress(Progress { done, total, time_left });
    runner.work_through(shared, store, (&pools, sharing), &report)?;
    // Trials with `threads` start pools of their own, which must not inherit a pinned thread's
    // core.
    runner.worker.stop();
    let is_kept_on_a_core =
        pinned && runner.manifest.study.experiments.iter().all(|e| e.threads.is_none());
    runner.work_through(alone, store, (&ThreadPools::new(1, is_kept_on_a_core)?, 1), &report)?;

    let run = &mut store.run;
    let measured = &run.records[before..];
    if let Some(warning) = machine::waiting(measured, &runner.manifest.study) {
        run.manifest.warn(warning);
    }
    let interference = interference::measure(&runner, &pools, measured);
    run.manifest.interference = interference.or(run.manifest.interference);
    Ok(())
}

impl<'a> Runner<'a> {
    /// Also notes in the store how instructions are to be counted, if any are.
    fn new(store: &mut Store, registry: &'a Registry, base: &'a Path) -> Self {
        let manifest = &mut store.run.manifest;
        let study = &manifest.study;
        let is_counted = |own: &Experiment| study.roles_of(&own.name).counts_instructions;
        if study.experiments.iter().any(is_counted) {
            let method = instructions::find_method(study);
            manifest.instructions_from = method.map_err(|why| manifest.warn(why)).ok();
        }
        Self { manifest: manifest.clone(), registry, base, worker: Default::default() }
    }

    fn work_through(
        &self,
        schedule: Schedule,
        store: &mut Store,
        (pools, count): (&ThreadPools, usize),
        report: &(impl Fn(usize, Duration) + Sync),
    ) -> Result<()> {
        let shared = Mutex::new((schedule, store));
        let changed = Condvar::new();
        let work = || {
            let mut state = lock(&shared);
            loop {
                let tasks = match state.0.next() {
                    Next::Tasks(tasks) => tasks,
                    Next::Wait => {
                        state = changed.wait(state).unwrap_or_else(PoisonError::into_inner);
                        continue;
                    }
                    Next::Done => return Ok(()),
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
                kept.inspect_err(|_| schedule.abandon())?;
                report(store.run.records.len(), schedule.time_left(count));
            }
        };
        pools.each(count, work).into_iter().collect()
    }

    /// Runs some trials for this thread, unless there is a reason to skip them.
    fn measure(&self, tasks: &[Task]) -> Result<Vec<Record>> {
        let jobs = tasks.iter().map(|task| self.job(&task.setting, task.repetition));
        let jobs = jobs.collect::<Result<Vec<_>>>()?;
        let is_shared = |(task, job): &(&Task, &Job)| task.skip.is_none() && self.can_share(job);
        let shared = Vec::from_iter(tasks.iter().zip(&jobs).filter(is_shared).map(|(_, job)| job));
        let mut shared = self.worker.run(&shared)?.into_iter();
        let finish = |(task, job): (&Task, &Job)| {
            let subject = self.manifest.study.subject(&job.setting.subject, self.registry)?;
            let record =
                match (&task.skip, is_shared(&(task, job)).then(|| shared.next()).flatten()) {
                    (Some(why), _) => job.record(subject, Status::Skipped, why),
                    (None, Some(record)) => self.complete(job, record),
                    // After a death in the shared process, only the trial that caused it fails again.
                    (None, None) => self.complete(job, observed(|| self.run_apart(job, subject))),
                };
            Ok(Record { setting: task.setting.clone(), cpu: self.manifest.own_cpu(), ..record })
        };
        tasks.iter().zip(&jobs).map(finish).collect()
    }

    fn job(&self, setting: &Setting, repetition: usize) -> Result<Job> {
        let Manifest { study, builds, seed, pinned, .. } = &self.manifest;
        let experiment = study.experiment(&setting.experiment)?;
        let named = |name: String| builds.iter().find(|build| build.name == name);
        let build = setting.params.text(BUILD).and_then(named);
        // All the builds get the same setting, and so the same seeds.
        let params = setting.params.without(if build.is_some() { &[BUILD][..] } else { &[] });
        let is_command = study.is_command(&setting.subject);
        Ok(Job {
            setting: Setting { params, ..setting.clone() },
            repetition,
            root: *seed,
            base: self.base.into(),
            paths: study.roles_of(&experiment.name).paths.clone(),
            copies: experiment.copies.unwrap_or(1),
            pinned: *pinned,
            time_limit: study.time_limit_of(experiment),
            counting: None,
            // A profile takes a second run, and the shares hardly vary.
            takes_profile: study.roles_of(&experiment.name).takes_profile
                && repetition == 1
                && !is_command,
            build: build.map(|build| build.path.clone()),
            is_command,
        })
    }

    /// Names a record's columns, and runs its trial again if the instructions are to be counted.
    fn complete(&self, job: &Job, mut record: Record) -> Record {
        let study = &self.manifest.study;
        if job.is_command {
            printed::name_columns(&mut record, study);
        }
        // A count hardly varies, and Valgrind is slow, so by default only the first repetition is
        // counted.
        let counts_every =
            study.experiment(&job.setting.experiment).is_ok_and(|own| own.instructions);
        let roles = study.roles_of(&job.setting.experiment);
        let is_counted = roles.counts_instructions
            && (job.repetition == 1 || counts_every)
            && record.status == Status::Ok;
        if let Some(method) = self.manifest.instructions_from.filter(|_| is_counted) {
            let began = Instant::now();
            let counts = match study.command(&job.setting.subject) {
                Some(command) => {
                    instructions::count_command(job, command, roles.takes_profile, self.registry)
                }
                None => instructions::count(job, method)
                    .map(|count| vec![(INSTRUCTIONS.name.into(), count)]),
            };
            match counts {
                Ok(counts) => counts
                    .into_iter()
                    .for_each(|(name, count)| record.measures.push(name.into(), count)),
                Err(why) => {
                    record.message = one_line(&format!("instructions were not counted: {why}"));
                    // Our own subjects still have their counted work, but a command has nothing.
                    record.status = if job.is_command { Status::Failed } else { Status::Ok };
                }
            }
            record.measures.push(COUNTING.name.into(), began.elapsed().as_secs_f64());
        }
        record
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
