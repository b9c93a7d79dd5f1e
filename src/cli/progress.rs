//! Shows on standard error what a long command is doing.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use shiftbench_base::progress;

use super::output::note;

const POLL: Duration = Duration::from_millis(100);
/// The least time between two lines, and before the first, so that a quick command prints none.
const NEW_STAGE_GAP: Duration = Duration::from_secs(1);
const SAME_STAGE_GAP: Duration = Duration::from_secs(5);

/// Runs a task, and meanwhile prints the stages that it reports. They are plain lines, which suit
/// a job's log as well as a terminal, and cannot overwrite a warning.
pub(super) fn shown<T>(task: impl FnOnce() -> T) -> T {
    progress::watch(true);
    let outcome = thread::scope(|scope| {
        // Dropped when the task returns or panics, which wakes the watcher at once.
        let (_running, ended) = mpsc::channel();
        // The task can do without a watcher if no thread can be started for one.
        _ = thread::Builder::new().spawn_scoped(scope, move || watch_until(&ended));
        task()
    });
    progress::watch(false);
    outcome
}

fn watch_until(ended: &Receiver<()>) {
    let began = Instant::now();
    let mut last_printed = began;
    let mut last_name = "";
    while ended.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
        let Some(stage) = progress::current() else { continue };
        let gap = if stage.name == last_name { SAME_STAGE_GAP } else { NEW_STAGE_GAP };
        if last_printed.elapsed() >= gap {
            note(format!("[{:>3} s] {stage}", began.elapsed().as_secs()));
            last_printed = Instant::now();
            last_name = stage.name;
        }
    }
}
