//! The machine under the trials: its threads, its pace, and what would spoil its timings.

use std::hint::black_box;
use std::thread;
use std::time::Instant;

use rand::Rng as _;
use rayon::{ThreadPool, ThreadPoolBuilder};
use shiftbench_base::{Result, Seed, invalid};
use sysinfo::{MINIMUM_CPU_UPDATE_INTERVAL, System};

use super::slurm::granted_cores;
use crate::harness::results::{Manifest, Record};
use crate::harness::study::Study;

/// A pool whose threads, if there is a `first_core`, are pinned to it and those after it.
pub(super) fn pool(threads: usize, first_core: Option<usize>) -> Result<ThreadPool> {
    let cores = first_core.map(|_| granted_cores()).transpose()?;
    let core_of =
        move |index: usize| cores.as_ref()?.iter().cycle().nth(first_core? + index).copied();
    let pool = ThreadPoolBuilder::new().num_threads(threads).build();
    let pool = pool.map_err(|error| invalid!("cannot start {threads} threads: {error}"))?;
    let pin = |index| core_of(index).is_some_and(core_affinity::set_for_current);
    if first_core.is_some() && pool.broadcast(|thread| pin(thread.index())).contains(&false) {
        return Err(invalid!("this system does not let threads be pinned: leave out --pin"));
    }
    Ok(pool)
}

/// Threads that each run one trial at a time.
///
/// A pool for each keeps a subject's parallel code on one thread, where its CPU time is counted,
/// and keeps that thread from stealing another trial in the middle of this one.
pub(super) struct ThreadPools(Vec<ThreadPool>);

impl ThreadPools {
    pub fn new(count: usize, pinned: bool) -> Result<Self> {
        (0..count).map(|lane| pool(1, pinned.then_some(lane))).collect::<Result<_>>().map(Self)
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Runs a task on each of the first few, all at once.
    pub fn each<T: Send>(&self, count: usize, task: impl Fn() -> T + Sync) -> Vec<T> {
        let task = &task;
        thread::scope(|scope| {
            let start = |lane| scope.spawn(move || ThreadPool::install(lane, task));
            let running: Vec<_> = self.0[..count].iter().map(start).collect();
            let end = |lane: thread::ScopedJoinHandle<T>| {
                lane.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            };
            running.into_iter().map(end).collect()
        })
    }
}

/// The nanoseconds that a fixed task takes now. It has enough independent operations to fill the
/// core, so it feels a busy sibling thread as well as a lower clock rate.
pub(super) fn probe() -> f64 {
    let mut generators = black_box([1, 2, 3].map(|seed| Seed(seed).rng()));
    let began = Instant::now();
    let mut sum = 0;
    for _ in 0..400 {
        generators.iter_mut().for_each(|generator| sum ^= generator.next_u64());
    }
    black_box(sum);
    began.elapsed().as_nanos() as f64
}

/// What will spoil the timings of a run that is about to start, each with its remedy.
pub(crate) fn hazards(manifest: &Manifest) -> Vec<String> {
    let asked =
        manifest.study.experiments.iter().filter_map(|e| e.grid().remove("threads")).flatten();
    let threads =
        asked.filter_map(|count| count.number()).fold(manifest.threads as f64, f64::max) as usize;
    let mut found = Vec::new();
    let cores = thread::available_parallelism().map_or(1, usize::from);
    if cfg!(debug_assertions) {
        found.push("this is a debug build, whose times mislead: build with `--release`".into());
    }
    if threads > cores {
        found.push(format!("{threads} threads share {cores} core(s), and so wait: use fewer"));
    }
    // The load average would still be showing the build that has just ended.
    if let Ok(mut system) = System::new() {
        system.refresh_cpu_usage();
        thread::sleep(MINIMUM_CPU_UPDATE_INTERVAL);
        system.refresh_cpu_usage();
        if system.global_cpu_usage() / 100.0 > (0.7 / system.cpus().len() as f32).max(0.1) {
            found.push("the machine was busy as the run began: stop other programs".into());
        }
    }
    found
}

/// A warning, if trials on one thread spent much of their timed part off the CPU.
pub(super) fn waiting(records: &[Record], study: &Study) -> Option<String> {
    // A command may well sleep, or wait for a disk.
    let is_shared = |record: &&Record| {
        study.experiment(&record.setting.experiment).is_ok_and(|own| !study.runs_alone(own))
    };
    let single = || records.iter().filter(is_shared);
    let [wall, cpu]: [f64; 2] = ["wall_seconds", "cpu_seconds"]
        .map(|clock| single().filter_map(|record| record.sound(clock)).sum());
    (wall > 1.25 * cpu + 0.1)
        .then(|| "the machine was busy, and trials waited for a core: stop other programs".into())
}
