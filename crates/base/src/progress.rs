//! Shows what a long computation is doing, and stops one on request.
//!
//! Like a log, this is global, so that it need not be passed through every function. Each call
//! costs an atomic load or two, unless a command is watching or a computation is being stopped.

use std::cell::OnceCell;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::{Result, invalid};

static IS_WATCHED: AtomicBool = AtomicBool::new(false);
static CURRENT: Mutex<Option<Stage>> = Mutex::new(None);

/// How many computations are being stopped. While it is 0, no thread needs to look at its flag.
static STOPPING: AtomicUsize = AtomicUsize::new(0);
const POLLING_INTERVAL: Duration = Duration::from_millis(20);

thread_local! {
    /// The flag that the threads of one call of [`interruptible`] share.
    static MUST_STOP: OnceCell<Arc<AtomicBool>> = const { OnceCell::new() };
}

/// The payload with which a stopped computation unwinds.
struct Interrupted;

/// One part of a computation, and how far it has come.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stage {
    /// A phrase such as "Warming up".
    pub name: &'static str,
    done: usize,
    total: Option<usize>,
    began: Instant,
    /// The time that the steps so far took.
    spent: Duration,
}

impl fmt::Display for Stage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, done, total, spent, .. } = *self;
        match total {
            Some(total) if (1..total).contains(&done) => {
                let left = spent.as_secs_f64() * (total - done) as f64 / done as f64;
                write!(formatter, "{name}, {}%, about {} left", 100 * done / total, roughly(left))
            }
            Some(total) => write!(formatter, "{name}, {}%", 100 * done.min(total) / total.max(1)),
            None if done > 0 => write!(formatter, "{name}, step {done}"),
            None => formatter.write_str(name),
        }
    }
}

/// A time, in a unit that does not overstate how well it is known.
fn roughly(seconds: f64) -> String {
    match seconds {
        ..100.0 => format!("{} s", seconds.ceil()),
        ..6000.0 => format!("{:.0} min", seconds / 60.0),
        _ => format!("{:.0} h", seconds / 3600.0),
    }
}

/// Starts a stage of `total` steps, if that is known. Its name is a phrase such as "Warming up".
pub fn begin(name: &'static str, total: Option<usize>) {
    stop_if_asked();
    if IS_WATCHED.load(Ordering::Relaxed) {
        *lock() =
            Some(Stage { name, done: 0, total, began: Instant::now(), spent: Duration::ZERO });
    }
}

/// Counts steps of the current stage, from any thread. Keep it out of inner loops.
pub fn advance(steps: usize) {
    stop_if_asked();
    if IS_WATCHED.load(Ordering::Relaxed)
        && let Some(stage) = lock().as_mut()
    {
        stage.done += steps;
        stage.spent = stage.began.elapsed();
    }
}

/// Starts or stops recording the stages.
pub fn watch(is_watched: bool) {
    IS_WATCHED.store(is_watched, Ordering::Relaxed);
    *lock() = None;
}

/// The stage that began last.
pub fn current() -> Option<Stage> {
    *lock()
}

fn lock() -> MutexGuard<'static, Option<Stage>> {
    CURRENT.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs a task on `threads` threads of its own, or on one for each core if that is 0, and stops it
/// early if `should_stop` returns true. The calling thread asks that every 20 ms.
///
/// Preparing a body, sampling, integrating and fitting can all be stopped. The result is then
/// `None`, and anything that the task was changing, such as a learner, must be discarded. The
/// threads have always ended when this returns. They stop by unwinding, so a program that is built
/// with `panic = "abort"` ends instead.
///
/// ```
/// use shiftbench_base::{interruptible, progress};
///
/// let endless = || (0u64..).for_each(|_| progress::stop_if_asked());
/// assert!(interruptible(2, || true, endless)?.is_none());
/// assert_eq!(interruptible(2, || false, || 6 * 7)?, Some(42));
/// # Ok::<(), shiftbench_base::Error>(())
/// ```
pub fn interruptible<T: Send>(
    threads: usize,
    mut should_stop: impl FnMut() -> bool,
    task: impl FnOnce() -> T + Send,
) -> Result<Option<T>> {
    let must_stop = Arc::new(AtomicBool::new(false));
    let serve = |thread: rayon::ThreadBuilder| {
        MUST_STOP.with(|flag| _ = flag.set(must_stop.clone()));
        thread.run();
    };
    let supervise = |pool: &rayon::ThreadPool| {
        pool.in_place_scope(|scope| {
            let (sender, receiver) = mpsc::channel();
            scope.spawn(move |_| _ = sender.send(catch_unwind(AssertUnwindSafe(task))));
            loop {
                match receiver.recv_timeout(POLLING_INTERVAL) {
                    Err(RecvTimeoutError::Timeout) if !should_stop() => {}
                    Err(_) => break,
                    Ok(outcome) => return Some(outcome),
                }
            }
            must_stop.store(true, Ordering::Relaxed);
            STOPPING.fetch_add(1, Ordering::Relaxed);
            let outcome = receiver.recv();
            STOPPING.fetch_sub(1, Ordering::Relaxed);
            // A real panic is still reported, and a result that came too late is dropped.
            outcome.ok()?.err().filter(|payload| !payload.is::<Interrupted>()).map(Err)
        })
    };
    let outcome = (rayon::ThreadPoolBuilder::new().num_threads(threads))
        .build_scoped(serve, supervise)
        .map_err(|error| invalid!("cannot start the threads: {error}"))?;
    Ok(outcome.map(|outcome| outcome.unwrap_or_else(|payload| resume_unwind(payload))))
}

/// Unwinds if this thread's computation is being stopped. It is cheap enough for each step of a walk.
#[inline(always)]
pub fn stop_if_asked() {
    #[cold]
    #[inline(never)]
    fn stop_if_flagged() {
        if MUST_STOP.with(|flag| flag.get().is_some_and(|flag| flag.load(Ordering::Relaxed))) {
            resume_unwind(Box::new(Interrupted));
        }
    }
    if STOPPING.load(Ordering::Relaxed) > 0 {
        stop_if_flagged();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stage_of_known_length_shows_the_time_left() {
        let shown = |done, total, seconds| {
            let spent = Duration::from_secs(seconds);
            Stage { name: "Drawing", done, total, began: Instant::now(), spent }.to_string()
        };
        assert_eq!(shown(250, Some(1000), 10), "Drawing, 25%, about 30 s left");
        assert_eq!(shown(100, Some(1000), 60), "Drawing, 10%, about 9 min left");
        assert_eq!(shown(1, Some(1000), 11), "Drawing, 0%, about 3 h left");
        assert_eq!(shown(0, Some(1000), 0), "Drawing, 0%");
        assert_eq!(shown(1008, Some(1000), 5), "Drawing, 100%");
        assert_eq!(shown(7, None, 5), "Drawing, step 7");
    }
}
