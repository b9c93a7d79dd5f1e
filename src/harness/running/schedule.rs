//! The order of trials: one block of repetitions after another, and longest first within a block.
//!
//! Blocks spread any drift in the machine's speed over all settings alike, and leave a stopped run
//! with a whole, if noisier, picture. Competing subjects run next to each other and take turns to
//! go first, so that they meet the same load. Longest first keeps the threads busy to the end.
//!
//! Under a time limit, the first block instead climbs each series from its smallest size, so that
//! one time-out can spare all the larger ones.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use itertools::Itertools;
use shiftbench_base::sorting::sorted_by;

use crate::harness::results::{Run, Status};
use crate::harness::study::{Due, Setting, Study};

/// Trials are handed out together until they are expected to take this long. Passing them to the
/// worker and back takes up to 0.2 ms, which is then a small share.
const BATCH_SECONDS: f64 = 4e-3;
/// What passing on one more trial adds, so that a batch of trials that take no time has an end.
const LEAST_TRIAL_SECONDS: f64 = 2e-5;

pub(super) struct Task {
    /// For [`Schedule::finish`].
    pub ticket: usize,
    pub setting: Setting,
    pub repetition: usize,
    /// If it is not to be run, the status and the message to record.
    pub skip: Option<(Status, String)>,
}

impl Task {
    pub fn unscheduled(setting: Setting, repetition: usize) -> Self {
        Self { ticket: 0, setting, repetition, skip: None }
    }
}

/// A setting and its trials.
struct Entry {
    setting: Setting,
    group: usize,
    /// The repetitions not yet handed out.
    waiting: VecDeque<usize>,
    unfinished: usize,
    guess: f64,
    /// The seconds that its latest trial took.
    measured: Option<f64>,
    /// Whether its first trial is part of a climb, and has not ended.
    is_climbing: bool,
    /// The next size in that climb.
    above: Option<usize>,
    skip: Option<(Status, String)>,
}

#[derive(Default)]
pub(super) struct Schedule {
    /// The trials that have not been handed out. Setting it to 0 abandons them.
    pub unstarted: usize,
    study: Study,
    /// Competing subjects are neighbours.
    entries: Vec<Entry>,
    /// The entries whose turn in a climb has come.
    ready: VecDeque<usize>,
    /// The entries of the open block.
    block: VecDeque<usize>,
    /// Running sums, so that the time left costs nothing to find: over unfinished trials, the
    /// seconds of those measured and the guesses of the rest; over first trials, both again.
    measured_left: f64,
    guessed_left: f64,
    calibration: (f64, f64),
}

impl Schedule {
    /// One for the trials that share the machine, and one for those that need all of it.
    pub fn both(run: &Run) -> [Self; 2] {
        let runs_alone = |due: &Due| run.manifest.study.runs_alone(due.experiment);
        let (alone, shared) = run.backlog().into_iter().partition(runs_alone);
        [shared, alone].map(|backlog| Self::new(run, backlog))
    }

    fn new(run: &Run, backlog: Vec<Due<'_>>) -> Self {
        let study = &run.manifest.study;
        let entry = |due: Due| Entry {
            is_climbing: due.is_untried && study.time_limit_of(due.experiment).is_some(),
            setting: due.setting,
            group: due.group,
            waiting: due.trials.iter().map(|&(repetition, _)| repetition).collect(),
            unfinished: due.trials.len(),
            guess: due.guess,
            measured: None,
            above: None,
            skip: None,
        };
        let entries = backlog.into_iter().map(entry).collect_vec();
        // Predictions from an earlier run are in seconds, so they give the time left from the
        // start.
        let is_predicted =
            entries.first().is_some_and(|entry| study.predicted_seconds(&entry.setting).is_some());
        let prior = if is_predicted { 1.0 } else { 0.0 };
        let mut schedule = Self {
            unstarted: entries.iter().map(|entry| entry.unfinished).sum(),
            study: study.clone(),
            guessed_left: entries.iter().map(|entry| entry.guess * entry.unfinished as f64).sum(),
            calibration: (prior, prior),
            entries,
            ..Self::default()
        };
        schedule.plan_climbs();
        let timed_out = run.records.iter().filter(|record| record.status == Status::TimedOut);
        timed_out.for_each(|record| schedule.skip_above(&record.setting));
        schedule
    }

    fn plan_climbs(&mut self) {
        let climbers = (0..self.entries.len()).filter(|&at| self.entries[at].is_climbing);
        let smallest_first = sorted_by(climbers, |&at| self.entries[at].guess);
        let mut tops = HashMap::new();
        for at in smallest_first {
            let setting = &self.entries[at].setting;
            let sizes = self.study.roles_of(&setting.experiment).sizes.keys();
            match tops.insert(self.study.series_of(setting, sizes).to_string(), at) {
                Some(below) => self.entries[below].above = Some(at),
                None => self.ready.push_back(at),
            }
        }
    }

    fn skip_above(&mut self, timed_out: &Setting) {
        for entry in self.entries.iter_mut().filter(|e| self.study.exceeds(&e.setting, timed_out)) {
            let why = format!("a trial timed out at {}", timed_out.params);
            entry.skip.get_or_insert((Status::Skipped, why));
        }
    }

    /// One trial, or several that have proved quick. There is none if all that are left must wait
    /// for a running trial to end.
    pub fn next(&mut self) -> Option<Vec<Task>> {
        let mut tasks = Vec::new();
        let mut seconds = 0.0;
        while let Some(ticket) = self.first_in_line() {
            let Entry { setting, waiting, skip, measured, .. } = &mut self.entries[ticket];
            seconds += measured.map_or(f64::INFINITY, |own| own.max(LEAST_TRIAL_SECONDS));
            if seconds > BATCH_SECONDS && !tasks.is_empty() {
                break;
            }
            self.ready.pop_front().or_else(|| self.block.pop_front());
            let repetition = waiting.pop_front().expect("only entries with trials are queued");
            tasks.push(Task { ticket, setting: setting.clone(), repetition, skip: skip.clone() });
            // The next block is not opened early, since this trial may change its order.
            if seconds > BATCH_SECONDS {
                break;
            }
        }
        self.unstarted -= tasks.len();
        (!tasks.is_empty()).then_some(tasks)
    }

    fn first_in_line(&mut self) -> Option<usize> {
        if self.ready.is_empty() && self.block.is_empty() {
            self.open_block();
        }
        self.ready.front().or(self.block.front()).copied()
    }

    /// Queues the next repetition of every setting that is past its climb.
    fn open_block(&mut self) {
        let mut groups = Vec::new();
        let tickets = Vec::from_iter(0..self.entries.len());
        let entries = &self.entries;
        let due = |ticket: &usize| entries[*ticket].waiting.front().copied();
        // What is still running from the first block is among the longest.
        let length = |&at: &usize| entries[at].measured.unwrap_or(1e9 * entries[at].guess);
        for competitors in tickets.chunk_by(|&a, &b| entries[a].group == entries[b].group) {
            let is_climbing = competitors.iter().any(|&at| entries[at].is_climbing);
            if !is_climbing && let Some(repetition) = competitors.iter().filter_map(due).min() {
                let mut turns = competitors.to_vec();
                turns.retain(|ticket| due(ticket) == Some(repetition));
                let lead = (repetition - 1) % turns.len();
                turns.rotate_left(lead);
                groups.push((competitors.iter().map(length).fold(0.0, f64::max), turns));
            }
        }
        for (_, turns) in sorted_by(groups, |(length, _)| -length) {
            self.block.extend(turns);
        }
    }

    pub fn finish(&mut self, ticket: usize, seconds: f64, timed_out: bool) {
        let entry = &mut self.entries[ticket];
        match entry.measured.replace(seconds) {
            Some(before) => self.measured_left -= before * entry.unfinished as f64,
            None => {
                self.guessed_left -= entry.guess * entry.unfinished as f64;
                self.calibration = (self.calibration.0 + seconds, self.calibration.1 + entry.guess);
            }
        }
        entry.unfinished -= 1;
        self.measured_left += seconds * entry.unfinished as f64;
        if std::mem::take(&mut entry.is_climbing) {
            self.ready.extend(entry.above);
        }
        if timed_out {
            let setting = entry.setting.clone();
            self.skip_above(&setting);
        }
    }

    pub fn time_left(&self, threads: usize) -> Duration {
        let seconds =
            self.measured_left + self.guessed_left * self.calibration.0 / self.calibration.1;
        Duration::try_from_secs_f64(seconds / threads as f64).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::harness::Manifest;
    use shiftbench_base::Seed;

    fn schedule(top: &str) -> Schedule {
        let text = format!(
            "name = 's'\nrepetitions = 2\n{top}\n[[experiments]]\nname = 'e'\n\
             subject = ['a', 'b']\nworkload = 'w'\nparams.T = [2, 8, 4]"
        );
        let mut study = Study::parse(&text).unwrap();
        study.declare_as_format_1();
        let run = Run::new(Manifest::new(study, Seed(0), 1));
        let [shared, _] = Schedule::both(&run);
        shared
    }

    /// Runs the trials on one thread, and lists them, with a skipped one in brackets.
    fn order(mut schedule: Schedule, outcome: impl Fn(&str, f64) -> (f64, bool)) -> String {
        let mut order = Vec::new();
        while let Some(tasks) = schedule.next() {
            let [Task { ticket, setting, skip, .. }] = &tasks[..] else { panic!("none is quick") };
            let name = &setting.subject;
            let size = setting.params.number("T").unwrap().unwrap();
            let (seconds, timed_out) = outcome(name, size);
            schedule.finish(*ticket, seconds, timed_out && skip.is_none());
            order
                .push(skip.as_ref().map_or(format!("{name}{size}"), |_| format!("[{name}{size}]")));
        }
        order.join(" ")
    }

    #[test]
    fn competitors_take_turns_and_blocks_learn_which_trials_are_longest() {
        let order = order(schedule(""), |_, size| (8.0 / size, false));
        assert_eq!(order, "a8 b8 a4 b4 a2 b2 b2 a2 b4 a4 b8 a8");
    }

    #[test]
    fn under_a_limit_a_time_out_skips_the_larger_sizes_of_its_series() {
        let order =
            order(schedule("time_limit = 1"), |name, size| (size, (name, size) == ("b", 4.0)));
        assert_eq!(order, "a2 b2 a4 b4 a8 [b8] [b8] a8 b4 a4 b2 a2");
    }

    #[test]
    fn a_larger_size_waits_for_the_smaller() {
        let mut schedule = schedule("time_limit = 1");
        let started = [(); 3].map(|()| schedule.next());
        assert!(matches!(started, [Some(_), Some(_), None]) && schedule.unstarted > 0);
    }

    #[test]
    fn only_trials_that_have_proved_quick_are_handed_out_together() {
        let mut schedule = schedule("");
        let mut lengths = Vec::new();
        while let Some(tasks) = schedule.next() {
            lengths.push(tasks.len());
            for Task { ticket, setting, .. } in tasks {
                let is_slow = setting.params.number("T").unwrap() == Some(8.0);
                schedule.finish(ticket, if is_slow { 1.0 } else { 1e-5 }, false);
            }
        }
        assert_eq!(lengths, [1, 1, 1, 1, 1, 1, 1, 1, 4]);
    }
}
