//! Workers: processes that run trials, so that the harness outlives whatever a trial does.
//!
//! Most trials share one worker, and with it the inputs that are cached. A trial has a worker to
//! itself if it may have to be stopped, if another build runs it, or if its instructions are counted.
//!
//! Every worker is the hidden command `work`. One that is alone reads a job, and ends its output
//! with a line that has the record. With `--builds` the two ends are different builds, so a key that
//! is added to either must be optional. The shared one answers each line of jobs with one of records.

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

use super::machine::observed;
use super::threads::Pool;
use super::trial::Job;
use crate::harness::process::{Guard, Limits, converse, decode, encode, lock, this_program};
use crate::harness::results::Record;
use crate::harness::subjects::Registry;

/// How every message starts, which tells a reply from whatever a subject prints.
const START: &[u8] = br#"{"caller":"#;
/// The bytes that a trial with a worker of its own may print. More than this is a flood.
const MAX_OUTPUT: u64 = 64 << 20;

/// Some jobs or their records, as one line of JSON.
#[derive(Serialize, Deserialize)]
struct Batch<T> {
    caller: Caller,
    items: T,
}

/// One of the harness's threads. A shared worker keeps a thread for each, on the same core.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Caller {
    thread: usize,
    core: Option<usize>,
}

/// Gives a job a worker of its own. The command starts some build of this program.
pub(super) fn run_alone(mut command: Command, job: &Job, time: Duration) -> Result<Record> {
    command.arg("work");
    let limits = Limits { time, memory_mb: None, output: MAX_OUTPUT };
    let exchange = converse(command, encode(job)?.into(), &limits)?;
    let last = exchange.output.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
    decode(last).map_err(|_| exchange.blame("it ended early"))
}

/// The process starts when it is first needed, and again after it has died.
#[derive(Default)]
pub(super) struct SharedWorker(Mutex<Option<Link>>);

struct Link {
    requests: ChildStdin,
    waiting: Arc<Waiting>,
    _guard: Guard,
}

/// Where each caller's records are to go. It is `None` once the worker has died.
type Waiting = Mutex<Option<HashMap<Caller, Sender<Vec<Record>>>>>;

impl SharedWorker {
    /// There are no records if the worker died first, which may have been the fault of any job.
    pub fn run(&self, jobs: &[&Job]) -> Result<Vec<Record>> {
        let Some(job) = jobs.first() else { return Ok(Vec::new()) };
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        thread_local!(static THREAD: usize = THREADS.fetch_add(1, Ordering::Relaxed));
        let own_cores = job.pinned.then(core_affinity::get_core_ids).flatten();
        let core = own_cores.filter(|cores| cores.len() == 1).map(|cores| cores[0].id);
        let caller = Caller { thread: THREAD.with(|&number| number), core };
        let mut request = encode(&Batch { caller, items: jobs })?;
        request.push(b'\n');
        let (sender, reply) = channel();

        let mut current = lock(&self.0);
        let alive = current.take().filter(|link| lock(&link.waiting).is_some());
        let link = current.insert(alive.map_or_else(Link::start, Ok)?);
        lock(&link.waiting).as_mut().map(|waiting| waiting.insert(caller, sender));
        // If the worker has died, the reply's channel says so.
        _ = link.requests.write_all(&request);
        drop(current);
        Ok(reply.recv().unwrap_or_default())
    }

    /// Ends the process. The next one inherits the cores of whichever thread then needs it.
    pub fn stop(&self) {
        *lock(&self.0) = None;
    }
}

impl Link {
    fn start() -> Result<Self> {
        let mut command = this_program()?;
        command.args(["work", "--shared"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let (_guard, mut worker) = Guard::spawn(&mut command, None)?;
        let requests = worker.stdin.take().expect("it is piped");
        let waiting = Arc::new(Mutex::new(Some(HashMap::new())));
        let shared = Arc::clone(&waiting);
        thread::spawn(move || deliver(worker, &shared));
        Ok(Self { requests, waiting, _guard })
    }
}

/// Hands records to the thread that waits for them, and passes on whatever else is printed.
fn deliver(mut worker: Child, waiting: &Waiting) {
    let lines = BufReader::new(worker.stdout.take().expect("it is piped")).split(b'\n');
    for line in lines.map_while(io::Result::ok).filter(|line| !line.is_empty()) {
        if !line.starts_with(START) {
            _ = io::stdout().write_all(&[&line[..], b"\n"].concat());
            continue;
        }
        let Ok(Batch { caller, items }) = decode(&line) else { break };
        if let Some(sender) = lock(waiting).as_mut().and_then(|waiting| waiting.remove(&caller)) {
            _ = sender.send(items);
        }
    }
    *lock(waiting) = None;
    _ = worker.wait();
}

/// The worker's end.
pub(crate) fn work(registry: &Registry, is_shared: bool) -> Result<()> {
    if is_shared {
        return work_for_all(registry);
    }
    let job: Job = decode(io::read_to_string(io::stdin())?.as_bytes())?;
    let subject = registry.subject(&job.setting.subject)?;
    let record = Pool::new(1, None)?.run(|| job.run(subject, registry));
    Ok(io::stdout().write_all(&[b"\n", &encode(&record)?[..]].concat())?)
}

fn work_for_all(registry: &Registry) -> Result<()> {
    let mut pools = HashMap::new();
    thread::scope(|scope| {
        for line in io::stdin().lock().lines() {
            let Batch::<Vec<Job>> { caller, items: jobs } = decode(line?.as_bytes())?;
            let subjects = jobs.iter().map(|job| registry.subject(&job.setting.subject));
            let subjects = subjects.collect::<Result<Vec<_>>>()?;
            if let Entry::Vacant(place) = pools.entry(caller) {
                let pool = place.insert(Arc::new(Pool::new(1, None)?));
                pool.run(|| caller.core.map(|id| core_affinity::set_for_current(CoreId { id })));
            }
            let pool = Arc::clone(&pools[&caller]);
            scope.spawn(move || -> Result<()> {
                let run = |(job, subject): (&Job, _)| observed(|| job.run(subject, registry));
                let records: Vec<_> = pool.run(|| jobs.iter().zip(subjects).map(run).collect());
                let reply = encode(&Batch { caller, items: records })?;
                Ok(io::stdout().write_all(&[b"\n", &reply[..], b"\n"].concat())?)
            });
        }
        Ok(())
    })
}
