//! The machine under the trials: its pace, and what would spoil its timings.

use std::thread;
use std::time::Instant;

use shiftbench_growth::internal::probe;
use sysinfo::{MINIMUM_CPU_UPDATE_INTERVAL, System};

use crate::harness::results::{Manifest, Record};
use crate::harness::study::Study;
use crate::harness::subjects::measure::{ELAPSED, PROBE};

/// Runs a trial, and adds to its record all the time that it took and the machine's pace around it.
pub(super) fn observed(trial: impl FnOnce() -> Record) -> Record {
    let pace = probe();
    let began = Instant::now();
    let mut record = trial();
    record.measures.push(ELAPSED.name.into(), began.elapsed().as_secs_f64());
    record.measures.push(PROBE.name.into(), pace.midpoint(probe()));
    record
}

/// What will spoil the timings of a run that is about to start, each with its remedy.
pub(crate) fn hazards(manifest: &Manifest) -> Vec<String> {
    if manifest.study.counts_every_command() {
        return Vec::new();
    }
    let lists = manifest.study.experiments.iter().filter_map(|e| e.grid().get("threads").cloned());
    let asked = lists.flatten().filter_map(|count| count.number());
    let threads = asked.fold(manifest.threads as f64, f64::max) as usize;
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
    let is_shared = |record: &&Record| study.runs_on_one_thread(&record.setting.experiment);
    let single = || records.iter().filter(is_shared);
    let [wall, cpu]: [f64; 2] = ["wall_seconds", "cpu_seconds"]
        .map(|clock| single().filter_map(|record| record.sound(clock)).sum());
    (wall > 1.25 * cpu + 0.1)
        .then(|| "the machine was busy, and trials waited for a core: stop other programs".into())
}
