//! Studies: what to measure, measuring it in parallel, and keeping the results.

// Each module uses only those listed before it.
mod process;

mod subjects;

mod study;

mod results;

mod running;

#[cfg(test)]
mod tests;

pub(crate) use process::{guard, stopwatch};
pub(crate) use results::{
    Durations, Folders, Interference, Manifest, Occupied, Record, Run, Status, Store,
    check_outputs, format_number, lock_file, save, save_with,
};
pub(crate) use running::{
    Builder, Pool, Progress, Repository, ScheduleSimulation, check_counting, folder_for_builds,
    hazards, run, search_history, slurm_script, work,
};
pub(crate) use study::{
    BUILD, BUILDS, Criterion, Experiment, Figure, Frontier, History, JointModel, List, Profile,
    Setting, Shard, SizeRange, Study, StudyClaim, file_stem,
};
pub(crate) use subjects::PEAK_BYTES;
pub(crate) use subjects::function::{Code, Extent, IN_OTHER_FUNCTIONS, UNNAMED};
pub(crate) use subjects::measure::{
    COMMON, COUNTING, ELAPSED, INSTRUCTIONS, MeasureKind, PROBE, PROFILED, in_phase,
};
pub use subjects::{Better, Measure, Meter, Outcome, Registry, Subject, Trial};
