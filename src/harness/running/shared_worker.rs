//! One process that runs the trials of every thread, so that the harness outlives it.
//!
//! A trial that runs out of memory takes its process with it. With the trials in a process of
//! their own the harness can record that and go on, and with all of them in one they still share
//! the inputs that are cached.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Write};
use std::process::{ChildStdin, ChildStdout, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

use core_affinity::CoreId;
use serde::{Deserialize, Serialize};
use shiftbench_base::Result;

use super::machine::pool;
use super::trial::Job;
use crate::harness::process::{Guarded, this_program};
use crate::harness::results::Record;
use crate::harness::subjects::Registry;

/// What starts a reply, and so tells it from anything that a subject prints.
const MARK: &[u8] = b"\x1eshiftbench ";

/// A job from one of the harness's threads, for the worker's thread that stands for it.
#[derive(Serialize, Deserialize)]
struct Request {
    thread: usize,
    core: Option<usize>,
    job: Job,
}

/// The harness's end. The process starts when it is first needed, and again after it has died.
#[derive(Default)]
pub(super) struct SharedWorker(Mutex<Option<Arc<Link>>>);

/// Where each thread's reply is to go. It is `None` once the worker has died.
type Waiting = Arc<Mutex<Option<HashMap<usize, Sender<Record>>>>>;

struct Link {
    requests: Mutex<ChildStdin>,
    waiting: Waiting,
    _process: Guarded,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl SharedWorker {
    /// `None` if the worker died first, which may have been the fault of another thread's job.
    pub fn run(&self, job: &Job) -> Result<Option<Record>> {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        thread_local!(static THREAD: usize = THREADS.fetch_add(1, Ordering::Relaxed));
        let thread = THREAD.with(|&number| number);
        let own_cores = job.pinned.then(core_affinity::get_core_ids).flatten();
        let core = own_cores.filter(|cores| cores.len() == 1).map(|cores| cores[0].id);
        let mut line = serde_json::to_vec(&Request { thread, core, job: job.clone() })
            .map_err(io::Error::from)?;
        line.push(b'\n');

        let link = self.link()?;
        let (sender, reply) = channel();
        lock(&link.waiting).as_mut().map(|waiting| waiting.insert(thread, sender));
        // If the worker has died, the reply's channel says so.
        _ = lock(&link.requests).write_all(&line);
        Ok(reply.recv().ok())
    }

    /// Ends the process. The next one inherits the cores of whichever thread then needs it.
    pub fn stop(&self) {
        *lock(&self.0) = None;
    }

    fn link(&self) -> Result<Arc<Link>> {
        let mut current = lock(&self.0);
        if let Some(link) = current.as_ref().filter(|link| lock(&link.waiting).is_some()) {
            return Ok(Arc::clone(link));
        }
        let mut command = this_program()?;
        let mut process =
            Guarded::start(command.arg("serve").stdin(Stdio::piped()).stdout(Stdio::piped()))?;
        let requests = Mutex::new(process.child.stdin.take().expect("it is piped"));
        let replies = process.child.stdout.take().expect("it is piped");
        let waiting = Arc::new(Mutex::new(Some(HashMap::new())));
        let shared = Arc::clone(&waiting);
        thread::spawn(move || deliver(replies, &shared));
        Ok(Arc::clone(current.insert(Arc::new(Link { requests, waiting, _process: process }))))
    }
}

/// Hands each reply to the thread that waits for it, and passes on whatever else is printed.
fn deliver(replies: ChildStdout, waiting: &Waiting) {
    for line in BufReader::new(replies).split(b'\n').map_while(io::Result::ok) {
        let Some(start) = line.windows(MARK.len()).rposition(|window| window == MARK) else {
            _ = io::stdout().write_all(&[&line[..], b"\n"].concat());
            continue;
        };
        _ = io::stdout().write_all(&line[..start]);
        let Ok((thread, record)) = serde_json::from_slice(&line[start + MARK.len()..]) else {
            break;
        };
        if let Some(sender) = lock(waiting).as_mut().and_then(|waiting| waiting.remove(&thread)) {
            _ = sender.send(record);
        }
    }
    *lock(waiting) = None;
}

/// The worker's end, which the hidden command `serve` runs.
pub(crate) fn serve(registry: &Registry) -> Result<()> {
    thread::scope(|scope| {
        let mut queues = HashMap::new();
        for line in io::stdin().lock().lines() {
            let Request { thread, core, job } =
                serde_json::from_str(&line?).map_err(io::Error::from)?;
            let queue = queues.entry(thread).or_insert_with(|| {
                let (queue, jobs) = channel();
                // The harness then runs the job again in a process of its own, which reports why.
                scope.spawn(move || {
                    work_for(thread, core, jobs, registry).unwrap_or_else(|_| std::process::exit(1))
                });
                queue
            });
            _ = queue.send(job);
        }
        Ok(())
    })
}

fn work_for(
    thread: usize,
    core: Option<usize>,
    jobs: Receiver<Job>,
    registry: &Registry,
) -> Result<()> {
    // The pool's thread inherits this one's core.
    core.map(|id| core_affinity::set_for_current(CoreId { id }));
    pool(1, None)?.install(move || {
        for job in jobs {
            let record = job.run(registry.subject(&job.setting.subject)?, registry);
            let reply = serde_json::to_vec(&(thread, record)).map_err(io::Error::from)?;
            io::stdout().lock().write_all(&[MARK, &reply, b"\n"].concat())?;
        }
        Ok(())
    })
}
