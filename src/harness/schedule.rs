//! The order of trials: one block of repetitions after another, and longest first within a block.
//!
//! Blocks spread any drift in the machine's speed over all settings alike, and leave a stopped run
//! with a whole, if noisier, picture. Longest first keeps the threads busy to the end.

use std::collections::HashSet;
use std::time::Duration;

use super::{Run, Setting};

struct Entry {
    setting: Setting,
    /// The repetitions not yet handed out, last first.
    waiting: Vec<usize>,
    unfinished: usize,
    /// The seconds that its latest trial took.
    measured: Option<f64>,
    /// Its size relative to the largest of its experiment.
    guess: f64,
    runs_alone: bool,
}

pub(super) struct Schedule {
    entries: Vec<Entry>,
    /// The entries of the open block, longest last.
    block: Vec<usize>,
    /// Running sums, so that the time left costs nothing to find: over unfinished trials, the
    /// seconds of those measured and the guesses of the rest; over first trials, both again.
    measured_left: f64,
    guessed_left: f64,
    calibration: (f64, f64),
    left: usize,
}

impl Schedule {
    pub fn new(run: &Run) -> Self {
        let done: HashSet<_> =
            run.records.iter().map(|r| (r.setting.to_string(), r.repetition)).collect();
        let (study, mut entries) = (&run.manifest.study, Vec::new());
        for experiment in &study.experiments {
            let settings = experiment.settings();
            let largest = settings.iter().map(Setting::size).fold(1.0, f64::max);
            for setting in settings {
                let (name, all) =
                    (setting.to_string(), 1..=experiment.repetitions.unwrap_or(study.repetitions));
                let waiting: Vec<_> =
                    all.rev().filter(|&r| !done.contains(&(name.clone(), r))).collect();
                let (guess, runs_alone) = (setting.size() / largest, experiment.threads.is_some());
                entries.push(Entry {
                    setting,
                    unfinished: waiting.len(),
                    waiting,
                    measured: None,
                    guess,
                    runs_alone,
                });
            }
        }
        Self {
            block: Vec::new(),
            measured_left: 0.0,
            guessed_left: entries.iter().map(|entry| entry.guess * entry.unfinished as f64).sum(),
            calibration: (0.0, 0.0),
            left: entries.iter().map(|entry| entry.unfinished).sum(),
            entries,
        }
    }

    /// The next trial among those that run alone, or among the others, with a ticket for `finish`.
    pub fn next(&mut self, alone: bool) -> Option<(usize, Setting, usize)> {
        if self.block.is_empty() {
            let due =
                |entry: &Entry| entry.waiting.last().copied().filter(|_| entry.runs_alone == alone);
            let repetition = self.entries.iter().filter_map(due).min()?;
            self.block.extend(
                (0..self.entries.len()).filter(|&i| due(&self.entries[i]) == Some(repetition)),
            );
            // What is still running from the first block is among the longest.
            let length = |entry: &Entry| entry.measured.unwrap_or(1e9 * entry.guess);
            self.block
                .sort_by(|&a, &b| length(&self.entries[a]).total_cmp(&length(&self.entries[b])));
        }
        let ticket = self.block.pop()?;
        let entry = &mut self.entries[ticket];
        Some((ticket, entry.setting.clone(), entry.waiting.pop()?))
    }

    pub fn finish(&mut self, ticket: usize, took: Duration) {
        let (entry, seconds) = (&mut self.entries[ticket], took.as_secs_f64());
        match entry.measured.replace(seconds) {
            Some(before) => self.measured_left -= before * entry.unfinished as f64,
            None => {
                self.guessed_left -= entry.guess * entry.unfinished as f64;
                self.calibration = (self.calibration.0 + seconds, self.calibration.1 + entry.guess);
            }
        }
        entry.unfinished -= 1;
        self.left -= 1;
        self.measured_left += seconds * entry.unfinished as f64;
    }

    /// Hands out nothing more.
    pub fn abandon(&mut self) {
        self.block.clear();
        self.entries.iter_mut().for_each(|entry| entry.waiting.clear());
    }

    pub fn left(&self) -> usize {
        self.left
    }

    pub fn time_left(&self, threads: usize) -> Duration {
        let seconds =
            self.measured_left + self.guessed_left * self.calibration.0 / self.calibration.1;
        let sharing =
            if self.entries.iter().take(1).all(|entry| entry.runs_alone) { 1 } else { threads };
        Duration::try_from_secs_f64(seconds / sharing as f64).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::Seed;
    use crate::harness::{Manifest, Study};

    #[test]
    fn blocks_run_in_turn_and_learn_which_trials_are_longest() {
        let text = "name = 's'\nrepetitions = 2\n[[experiments]]\nname = 'e'\nsubject = 'tree'\n\
                    workload = 'random-steps'\nparams.T = [2, 8, 4]";
        let manifest = Manifest::new(Study::parse(text).unwrap(), Seed(0), 1);
        let (mut schedule, mut order) = (Schedule::new(&Run::new(manifest)), Vec::new());
        while let Some((ticket, setting, repetition)) = schedule.next(false) {
            schedule.finish(ticket, Duration::from_secs(8 / setting.size() as u64));
            order.push((repetition, setting.size()));
            if order.len() == 3 {
                assert_eq!(schedule.time_left(1).as_secs(), 7);
            }
        }
        assert_eq!(order, [(1, 8.0), (1, 4.0), (1, 2.0), (2, 2.0), (2, 4.0), (2, 8.0)]);
    }
}
