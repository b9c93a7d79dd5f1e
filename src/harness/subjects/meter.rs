//! Clocks that stay out of what they measure.

use std::ops::Range;
use std::time::{Duration, Instant};

use hdrhistogram::Histogram;
use nix::time::ClockId;
use shiftbench_base::{Profile, Result};

use super::counter::{Counting, HardwareCounter, restart_the_count, run_counted_region};

/// Rounds that average this long can be clocked one by one for about 1% of their time.
const SLOW_ROUND: Duration = Duration::from_micros(5);

/// Times the parts of a trial that a [`Subject`](super::Subject) hands it, and nothing else.
#[derive(Debug, Default)]
pub struct Meter {
    pub(crate) wall: Duration,
    pub(crate) cpu: Duration,
    /// Nanoseconds, to within 1%.
    pub(crate) latencies: Option<Histogram<u64>>,
    pub(crate) skips_latencies: bool,
    /// Set in the run of a trial that counts instructions.
    pub(crate) counting: Option<Counting>,
    /// Set in the run of a trial that takes its profile.
    pub(crate) profile: Option<Profile>,
    /// What the hardware has counted, or why it could not.
    pub(crate) instructions: Option<Result<u64, String>>,
}

pub(crate) fn cpu_time(clock: ClockId) -> Duration {
    clock.now().map(Duration::from).unwrap_or_default()
}

fn histogram() -> Histogram<u64> {
    Histogram::new_with_max(1 << 46, 2).expect("the bounds are valid")
}

/// Plays and clocks rounds one by one, until their mean is under `floor`. Returns how many it played.
fn clock(
    rounds: usize,
    floor: Duration,
    latencies: &mut Histogram<u64>,
    mut play: impl FnMut(Range<usize>) -> Result<()>,
) -> Result<usize> {
    let began = Instant::now();
    let mut last = began;
    for played in 1..=rounds {
        play(played - 1..played)?;
        let now = Instant::now();
        latencies.saturating_record((now - last).as_nanos() as u64);
        if now - began < floor * played as u32 {
            return Ok(played);
        }
        last = now;
    }
    Ok(rounds)
}

impl Meter {
    /// Runs a task, and adds its wall time and this thread's CPU time to the totals.
    pub fn time<T>(&mut self, task: impl FnOnce() -> T) -> T {
        let mut task = Some(task);
        let mut result = None;
        self.measure(&mut || result = task.take().map(|task| task()));
        result.expect("the task has run")
    }

    fn measure(&mut self, task: &mut dyn FnMut()) {
        let thread_time = || cpu_time(ClockId::CLOCK_THREAD_CPUTIME_ID);
        let cpu = thread_time();
        let wall = Instant::now();
        if let Some(profile) = &mut self.profile {
            profile.record(thread_time, task);
        } else if self.counting == Some(Counting::Hardware) {
            let counter = HardwareCounter::open();
            run_counted_region(task);
            let count =
                counter.and_then(|mut counter| counter.read()).map_err(|why| why.to_string());
            let before = self.instructions.take().unwrap_or(Ok(0));
            self.instructions = Some(before.and_then(|before| Ok(before + count?)));
        } else if self.counting == Some(Counting::Valgrind) {
            run_counted_region(task);
        } else {
            // Valgrind would count the region of any meter, such as one that times a set-up.
            task();
        }
        self.wall += wall.elapsed();
        self.cpu += thread_time() - cpu;
    }

    /// Forgets all that has been measured.
    pub(crate) fn restart(&mut self) {
        restart_the_count();
        *self = Self {
            skips_latencies: self.skips_latencies,
            counting: self.counting,
            profile: self.profile.as_ref().map(|_| Profile::default()),
            ..Self::default()
        };
    }

    /// Times a game of so many rounds, and records each one's latency. `start` makes the game, and
    /// `play` plays some of its rounds, counted from 0.
    ///
    /// Reading the clock would add a tenth to a round of 300 ns. So if the rounds prove quick, the
    /// timed pass stops reading it, and the latencies come from a second game, which must repeat
    /// the first.
    pub fn time_rounds<S>(
        &mut self,
        rounds: usize,
        start: impl Fn() -> Result<S>,
        play: impl Fn(&mut S, Range<usize>) -> Result<()>,
    ) -> Result<S> {
        let mut game = start()?;
        if self.counting.is_some() || self.profile.is_some() {
            // A process's first rounds also load symbols and detect the CPU, which no round costs.
            play(&mut game, 0..rounds.min(2))?;
            let mut counted = start()?;
            return self.time(|| play(&mut counted, 0..rounds)).map(|()| counted);
        }
        let mut latencies = histogram();
        let clocked = self.time(|| {
            let clocked = clock(rounds, SLOW_ROUND, &mut latencies, |one| play(&mut game, one))?;
            play(&mut game, clocked..rounds).map(|()| clocked)
        })?;
        if self.skips_latencies {
            return Ok(game);
        }
        if clocked < rounds {
            let mut second = start()?;
            latencies.reset();
            clock(rounds, Duration::ZERO, &mut latencies, |one| play(&mut second, one))?;
        }
        self.latencies = Some(latencies);
        Ok(game)
    }

    /// Takes the timings that an outside program made of itself.
    pub(crate) fn adopt(&mut self, time: Duration, latencies_ns: &[f64]) {
        self.wall = time;
        self.cpu = time;
        for &latency in latencies_ns {
            self.latencies.get_or_insert_with(histogram).saturating_record(latency as u64);
        }
    }

    /// The thread CPU time measured so far.
    pub fn cpu(&self) -> Duration {
        self.cpu
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_round_is_played_once_and_has_one_latency() {
        for (rounds, pause) in [(100_000, Duration::ZERO), (20, 4 * SLOW_ROUND)] {
            let mut meter = Meter::default();
            let play = |sum: &mut usize, rounds: Range<usize>| {
                for round in rounds {
                    *sum += round + 1;
                    std::thread::sleep(pause);
                }
                Ok(())
            };
            let sum = meter.time_rounds(rounds, || Ok(0), play).unwrap();
            let latencies = meter.latencies.unwrap().len() as usize;
            assert_eq!((sum, latencies), (rounds * (rounds + 1) / 2, rounds));
        }
    }
}
