//! Workers: processes that run trials, so that the harness outlives whatever a trial does.
//!
//! Most trials share one worker, and with it the inputs that are cached. A trial has a worker to
//! itself if it may have to be stopped, if another build runs it, or if its instructions are counted.
//!
//! Every worker is the hidden command `work`. It reads a job from each line of its input, and
//! answers with a record that starts a new line. With `--builds` the two ends are different builds,
//! so a key that is added to either message must be optional.

use std::collections::hash_map::{Entry, HashMap};
use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use core_affinity::CoreId;
use serde::{Deserialize, Serialize};
use shiftbench_base::Result;

use super::threads::pool;
use super::trial::Job;
use crate::harness::process::{Guard, Limits, converse, lock, this_program};
use crate::harness::results::Record;
use crate::harness::subjects::Registry;

/// How every message starts, which tells a reply from whatever a subject prints.
const START: &[u8] = br#"{"caller":"#;
/// The bytes that a trial with a worker of its own may print. More than this is a flood.
const MAX_OUTPUT: u64 = 64 << 20;

/// A job or a record, as one line of JSON.
#[derive(Serialize, Deserialize)]
struct Message<T> {
    /// `None` if the worker has only this job.
    caller: Option<Caller>,
    #[serde(flatten)]
    contents: T,
}

/// One of the harness's threads. A shared worker keeps a thread for each, on the same core.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Caller {
    thread: usize,
    core: Option<usize>,
}

impl<T: Serialize> Message<T> {
    /// The only message of a pipe needs no line break, and earlier builds expect none.
    fn line(&self) -> Result<Vec<u8>> {
        let mut line = serde_json::to_vec(self).map_err(io::Error::from)?;
        line.extend(self.caller.map(|_| b'\n'));
        Ok(line)
    }
}

/// Gives a job a worker of its own. The command starts some build of this program.
pub(super) fn run_alone(mut command: Command, job: &Job, time: Duration) -> Result<Record> {
    command.arg("work");
    let request = Message { caller: None, contents: job }.line()?;
    let limits = Limits { time, memory_mb: None, output: MAX_OUTPUT };
    let exchange = converse(command, request.into(), &limits)?;
    let last = exchange.output.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
    serde_json::from_slice(last).map_err(|_| exchange.blame("it ended early"))
}

/// The process starts when it is first needed, and again after it has died.
#[derive(Default)]
pub(super) struct SharedWorker(Mutex<Option<Link>>);

struct Link {
    requests: ChildStdin,
    waiting: Arc<Waiting>,
    _guard: Guard,
}

/// Where each caller's record is to go. It is `None` once the worker has died.
type Waiting = Mutex<Option<HashMap<Option<Caller>, Sender<Record>>>>;

impl SharedWorker {
    /// `None` if the worker died first, which may have been the fault of another thread's job.
    pub fn run(&self, job: &Job) -> Result<Option<Record>> {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        thread_local!(static THREAD: usize = THREADS.fetch_add(1, Ordering::Relaxed));
        let own_cores = job.pinned.then(core_affinity::get_core_ids).flatten();
        let core = own_cores.filter(|cores| cores.len() == 1).map(|cores| cores[0].id);
        let caller = Some(Caller { thread: THREAD.with(|&number| number), core });
        let request = Message { caller, contents: job }.line()?;
        let (sender, reply) = channel();

        let mut current = lock(&self.0);
        let alive = current.take().filter(|link| lock(&link.waiting).is_some());
        let link = current.insert(alive.map_or_else(Link::start, Ok)?);
        lock(&link.waiting).as_mut().map(|waiting| waiting.insert(caller, sender));
        // If the worker has died, the reply's channel says so.
        _ = link.requests.write_all(&request);
        drop(current);
        Ok(reply.recv().ok())
    }

    /// Ends the process. The next one inherits the cores of whichever thread then needs it.
    pub fn stop(&self) {
        *lock(&self.0) = None;
    }
}

impl Link {
    fn start() -> Result<Self> {
        let mut command = this_program()?;
        command.arg("work").stdin(Stdio::piped()).stdout(Stdio::piped());
        let (_guard, mut worker) = Guard::spawn(&mut command, None)?;
        let requests = worker.stdin.take().expect("it is piped");
        let waiting = Arc::new(Mutex::new(Some(HashMap::new())));
        let shared = Arc::clone(&waiting);
        thread::spawn(move || deliver(worker, &shared));
        Ok(Self { requests, waiting, _guard })
    }
}

/// Hands each record to the thread that waits for it, and passes on whatever else is printed.
fn deliver(mut worker: Child, waiting: &Waiting) {
    let lines = BufReader::new(worker.stdout.take().expect("it is piped")).split(b'\n');
    for line in lines.map_while(io::Result::ok).filter(|line| !line.is_empty()) {
        if !line.starts_with(START) {
            _ = io::stdout().write_all(&[&line[..], b"\n"].concat());
            continue;
        }
        let Ok(Message { caller, contents }) = serde_json::from_slice(&line) else { break };
        if let Some(sender) = lock(waiting).as_mut().and_then(|waiting| waiting.remove(&caller)) {
            _ = sender.send(contents);
        }
    }
    *lock(waiting) = None;
    _ = worker.wait();
}

/// The worker's end.
pub(crate) fn work(registry: &Registry) -> Result<()> {
    let mut pools = HashMap::new();
    thread::scope(|scope| {
        for line in io::stdin().lock().lines() {
            let Message::<Job> { caller, contents: job } =
                serde_json::from_str(&line?).map_err(io::Error::from)?;
            let subject = registry.subject(&job.setting.subject)?;
            if let Entry::Vacant(place) = pools.entry(caller) {
                let pool = place.insert(Arc::new(pool(1, None)?));
                let core = caller.and_then(|caller| caller.core);
                pool.install(|| core.map(|id| core_affinity::set_for_current(CoreId { id })));
            }
            let pool = Arc::clone(&pools[&caller]);
            scope.spawn(move || -> Result<()> {
                let record = pool.install(|| job.run(subject, registry));
                let reply = Message { caller, contents: record }.line()?;
                Ok(io::stdout().write_all(&[b"\n", &reply[..]].concat())?)
            });
        }
        Ok(())
    })
}
