//! Amdahl's law: the time on n threads is t₁·(s + (1 − s)/n), for a serial share s.

use itertools::Itertools;

use super::observations::Observations;
use super::sums::{minimise, profile};
use super::trend::Trend;

/// The law fitted to some timings.
#[derive(Clone, Copy, Debug)]
pub struct Amdahl {
    /// s, from 0 to 1.
    pub serial: f64,
    /// Its 95% interval, given three timings or more.
    pub interval: Option<[f64; 2]>,
    fewest_threads: f64,
}

const SHARES: (f64, f64) = (0.0, 1.0);

fn relative_time(serial: f64, threads: f64) -> f64 {
    serial + (1.0 - serial) / threads
}

impl Amdahl {
    /// Fits pairs of a thread count and a time, in order of the count. There is no law without two
    /// distinct counts, or if more threads are clearly slower, which no serial share explains.
    pub fn fit(timings: &[(f64, f64)]) -> Option<Self> {
        let timed = timings.iter().filter(|(_, time)| *time > 0.0);
        let times = Observations::of_logs(&timed.map(|&(n, time)| (n, time.ln())).collect_vec());
        if times.groups.len() < 2 || Trend::new(&times).slope_interval(0)[0] > 0.0 {
            return None;
        }
        let misfit = |serial| times.over(|n| relative_time(serial, n[0]).ln()).constant().1;
        let serial = minimise(&misfit, SHARES);
        let noise = times.noise(misfit(serial), 2);
        let interval = (noise.freedom > 0.0).then(|| profile(&misfit, serial, SHARES, noise));
        Some(Self { serial, interval, fewest_threads: times.range(0).0 })
    }

    /// Over the fewest threads that were timed.
    pub fn speed_up(&self, threads: f64) -> f64 {
        relative_time(self.serial, self.fewest_threads) / relative_time(self.serial, threads)
    }
}
