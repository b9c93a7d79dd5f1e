//! Runs a study's trials on rayon.

use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::schedule::Schedule;
use super::trial::Job;
use super::{Registry, Store};
use crate::base::{Result, Seed, invalid};

/// How far a run has come.
pub(crate) struct Progress {
    pub done: usize,
    pub total: usize,
    pub time_left: Duration,
}

fn pool(threads: usize) -> Result<ThreadPool> {
    let pool = ThreadPoolBuilder::new().num_threads(threads).build();
    pool.map_err(|error| invalid!("cannot start {threads} threads: {error}"))
}

/// Runs every trial that the store lacks. Files are read from `base`.
pub(crate) fn run(
    store: &mut Store,
    registry: &Registry,
    base: &Path,
    progress: &(impl Fn(Progress) + Sync),
) -> Result<()> {
    let (manifest, schedule) = (store.run.manifest.clone(), Schedule::new(&store.run));
    let shared = Mutex::new((schedule, store));
    let lock = || shared.lock().unwrap_or_else(PoisonError::into_inner);
    let work_through = |alone: bool| -> Result<()> {
        // A pool of its own keeps a subject's parallel code on one thread, where its CPU time is
        // counted, and keeps that thread from stealing another trial in the middle of this one.
        let single = pool(1)?;
        loop {
            let Some((ticket, setting, repetition)) = lock().0.next(alone) else { return Ok(()) };
            let copies = manifest.study.experiment(&setting.experiment)?.copies.unwrap_or(1);
            let job =
                Job { setting: &setting, repetition, root: Seed(manifest.seed), registry, base };
            let began = Instant::now();
            let record = match setting.params.count("threads", 1..=usize::MAX)? {
                Some(threads) => pool(threads)?.install(|| job.run(Some(copies))),
                None => single.install(|| job.run(None)),
            };
            let (schedule, store) = &mut *lock();
            store.append(record).inspect_err(|_| schedule.abandon())?;
            schedule.finish(ticket, began.elapsed());
            let (done, total) =
                (store.run.records.len(), store.run.records.len() + schedule.left());
            progress(Progress { done, total, time_left: schedule.time_left(manifest.threads) });
        }
    };
    pool(manifest.threads)?
        .broadcast(|_| work_through(false))
        .into_iter()
        .collect::<Result<()>>()?;
    work_through(true)?;
    lock().1.finish()
}
