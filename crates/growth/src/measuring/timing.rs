//! The time of one call of a function, and the pace of the machine.

use std::fs;
use std::hint::black_box;
use std::mem::needs_drop;
use std::time::Instant;

use rand::Rng as _;
use shiftbench_base::Seed;

/// A batch grows until it takes this many seconds with its set-up. That also bounds its memory.
const BATCH_SECONDS: f64 = 1e-3;
/// Its calls must also take this long, which is some hundreds of readings of the clock,
const LEAST_TIMED_SECONDS: f64 = 1e-5;
/// and if they do not once the batch takes this long, they are too quick to time beside their set-up.
const MAX_BATCH_SECONDS: f64 = 0.02;

/// Wall time, less the time for which other programs kept this thread off every core.
///
/// On a busy machine, long calls would otherwise wait and short ones would not, which looks like
/// growth. Unlike CPU time, this includes sleeping and waiting for other threads.
pub(super) struct Stopwatch {
    waited: f64,
    began: Instant,
}

impl Stopwatch {
    pub fn start() -> Self {
        Self { waited: seconds_waited_for_a_core(), began: Instant::now() }
    }

    pub fn seconds(&self) -> f64 {
        let wall = self.began.elapsed().as_secs_f64();
        let waited = seconds_waited_for_a_core() - self.waited;
        // A wait that is longer than the wall time fell just outside it.
        if waited < wall { wall - waited } else { wall }
    }
}

/// The second field of Linux's `schedstat`, which is in nanoseconds. Other systems give 0.
fn seconds_waited_for_a_core() -> f64 {
    let fields = fs::read_to_string("/proc/thread-self/schedstat").unwrap_or_default();
    1e-9 * fields.split(' ').nth(1).and_then(|field| field.parse().ok()).unwrap_or(0.0)
}

/// The seconds that one call takes, on an input of its own. Inputs are made before the clock starts,
/// and they and the outputs are dropped after it stops. `None` if it is too quick to time.
///
/// The batch doubles until it is long enough, so the shorter ones serve as a warm-up.
pub fn time_calls<I, O, E>(
    mut set_up: impl FnMut() -> Result<I, E>,
    mut call: impl FnMut(&mut I) -> Result<O, E>,
) -> Result<Option<f64>, E> {
    let mut count = 1;
    loop {
        let batch = Stopwatch::start();
        let mut inputs = (0..count).map(|_| set_up()).collect::<Result<Vec<I>, E>>()?;
        let mut outputs = Vec::with_capacity(if needs_drop::<O>() { count } else { 0 });
        let calls = Stopwatch::start();
        for input in &mut inputs {
            let output = black_box(call(black_box(input))?);
            if needs_drop::<O>() {
                outputs.push(output);
            }
        }
        let timed = calls.seconds();
        match batch.seconds() {
            BATCH_SECONDS.. if timed >= LEAST_TIMED_SECONDS => {
                return Ok(Some(timed / count as f64));
            }
            MAX_BATCH_SECONDS.. => return Ok(None),
            _ => count *= 2,
        }
    }
}

/// The nanoseconds that a fixed task takes now. It has enough independent operations to fill the
/// core, so it feels a busy sibling thread as well as a lower clock rate.
pub fn probe() -> f64 {
    let mut generators = black_box([1, 2, 3].map(|seed| Seed(seed).rng()));
    let began = Instant::now();
    let mut sum = 0;
    for _ in 0..400 {
        generators.iter_mut().for_each(|generator| sum ^= generator.next_u64());
    }
    black_box(sum);
    began.elapsed().as_nanos() as f64
}
