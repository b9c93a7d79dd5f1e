//! Clocks that stay out of what they measure.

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

impl Meter {
    /// Runs a task, and adds its wall time and this thread's CPU time to the totals.
    pub fn time<T>(&mut self, task: impl FnOnce() -> T) -> T {
        let cpu = cpu_time(ClockId::CLOCK_THREAD_CPUTIME_ID);
        let wall = Instant::now();
        let result = match &mut self.profile {
            Some(profile) => profile.record(|| cpu_time(ClockId::CLOCK_THREAD_CPUTIME_ID), task),
            None if self.counting.is_some() => self.count(task),
            None => task(),
        };
        self.wall += wall.elapsed();
        self.cpu += cpu_time(ClockId::CLOCK_THREAD_CPUTIME_ID) - cpu;
        result
    }

    fn count<T>(&mut self, task: impl FnOnce() -> T) -> T {
        let mut task = Some(task);
        let mut result = None;
        let mut run = || run_counted_region(&mut || result = task.take().map(|task| task()));
        if self.counting == Some(Counting::Hardware) {
            let counter = HardwareCounter::open();
            run();
            let count =
                counter.and_then(|mut counter| counter.read()).map_err(|why| why.to_string());
            let before = self.instructions.take().unwrap_or(Ok(0));
            self.instructions = Some(before.and_then(|before| Ok(before + count?)));
        } else {
            run();
        }
        result.expect("the task has run")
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

    /// Times a game from `start`, one `play` for each of `rounds`, and records each one's latency.
    ///
    /// Reading the clock would add a tenth to a round of 300 ns. So if the rounds prove quick, the
    /// timed pass stops reading it, and the latencies come from a second game, which must repeat
    /// the first.
    pub fn time_rounds<S, R: Iterator>(
        &mut self,
        start: impl Fn() -> Result<S>,
        rounds: impl Fn() -> R,
        play: impl Fn(&mut S, R::Item) -> Result<()>,
    ) -> Result<S> {
        if self.counting.is_some() || self.profile.is_some() {
            // A process's first rounds also load symbols and detect the CPU, which no round costs.
            let mut spare = start()?;
            rounds().take(2).try_for_each(|round| play(&mut spare, round))?;
            let mut state = start()?;
            return self
                .time(|| rounds().try_for_each(|round| play(&mut state, round)))
                .map(|()| state);
        }
        let mut histogram = histogram();
        let clocked = |state: &mut S, rounds: &mut R, histogram: &mut Histogram<u64>, floor| {
            let began = Instant::now();
            let mut last = began;
            for (count, round) in (1..).zip(rounds) {
                play(state, round)?;
                let now = Instant::now();
                histogram.saturating_record((now - last).as_nanos() as u64);
                if now - began < floor * count {
                    return Ok(false);
                }
                last = now;
            }
            Result::<_>::Ok(true)
        };
        let mut state = start()?;
        let mut remaining = rounds();
        let is_complete = self.time(|| {
            let is_complete = clocked(&mut state, &mut remaining, &mut histogram, SLOW_ROUND)?;
            remaining.try_for_each(|round| play(&mut state, round)).map(|()| is_complete)
        })?;
        if self.skips_latencies {
            return Ok(state);
        }
        if !is_complete {
            histogram.reset();
            clocked(&mut start()?, &mut rounds(), &mut histogram, Duration::ZERO)?;
        }
        self.latencies = Some(histogram);
        Ok(state)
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
            let play = |sum: &mut u64, round| {
                *sum += round;
                std::thread::sleep(pause);
                Ok(())
            };
            let sum = meter.time_rounds(|| Ok(0), || 1..=rounds, play).unwrap();
            assert_eq!((sum, meter.latencies.unwrap().len()), (rounds * (rounds + 1) / 2, rounds));
        }
    }
}
