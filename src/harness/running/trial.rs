//! Runs one trial, and turns whatever happens into a record.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use nix::time::ClockId;
use serde::{Deserialize, Serialize};
use shiftbench_base::{Error, Result, Seed, Work, ensure, parallel};
use shiftbench_learn::Workload;

use super::threads::Pool;
use super::{printed, profile};
use crate::harness::results::{Measures, Record, Status};
use crate::harness::study::{Setting, with_base};
use crate::harness::subjects::counter::Counting;
use crate::harness::subjects::measure::INSTRUCTIONS;
use crate::harness::subjects::{Meter, Outcome, Registry, Subject, Trial, cpu_time};

/// The most characters of a message that are kept.
const MAX_MESSAGE: usize = 1000;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Job {
    pub setting: Setting,
    pub repetition: usize,
    /// The run's seed.
    pub root: u64,
    pub base: PathBuf,
    /// The parameters that name files.
    pub paths: Vec<String>,
    pub copies: usize,
    pub pinned: bool,
    pub time_limit: Option<Duration>,
    pub counting: Option<Counting>,
    /// Whether to divide the work and the time among the subject's phases. An earlier build, which
    /// `--builds` may give the job to, ignores it.
    #[serde(default)]
    pub takes_profile: bool,
    /// In a run of two builds, the one to measure.
    pub build: Option<PathBuf>,
    /// A command starts its own threads, and the system times it.
    pub is_command: bool,
    /// The columns that are not for the figures that a command prints.
    #[serde(skip)]
    pub taken_columns: Vec<String>,
}

/// A message on one line, so that a torn row of `trials.csv` is always its last line.
pub(super) fn one_line(message: &str) -> String {
    let printable = |c: char| if c.is_control() { ' ' } else { c };
    message.chars().take(MAX_MESSAGE).map(printable).collect::<String>().trim().into()
}

/// A trial's time and whatever was counted, followed by its subject's own measures.
fn measures_of(outcome: &Outcome, meter: Meter, by_wall_clock: bool) -> Result<Measures> {
    let Outcome { work, units, .. } = *outcome;
    let wall = meter.wall.as_secs_f64();
    let cpu = meter.cpu.as_secs_f64();
    let mut values = vec![
        ("time", if by_wall_clock { wall } else { cpu } / units),
        ("units", units),
        ("wall_seconds", wall),
        ("cpu_seconds", cpu),
    ];
    if work != Work::default() {
        values.extend([
            ("work", work.total() as f64 / units),
            ("nodes_visited", work.nodes as f64),
            ("rows_touched", work.rows as f64),
            ("terms_evaluated", work.terms as f64),
        ]);
    }
    if let Some(count) = meter.instructions {
        values.push((INSTRUCTIONS.name, count.map_err(Error::Invalid)? as f64 / units));
    }
    if let Some(latencies) = &meter.latencies {
        let levels = [("p50_ns", 0.5), ("p99_ns", 0.99), ("p999_ns", 0.999), ("max_ns", 1.0)];
        let quantile = |level| latencies.value_at_quantile(level) as f64;
        values.extend(levels.map(|(name, level)| (name, quantile(level))));
    }
    let mut measures = Measures::default();
    for &(name, value) in values.iter().chain(&outcome.measures) {
        ensure!(value.is_finite(), "the measure `{name}` is {value}");
        measures.push(name.into(), value);
    }
    Ok(measures)
}

impl Job {
    /// With `threads`, the trial has the machine to itself and is judged by the wall clock.
    pub fn run(&self, subject: &dyn Subject, registry: &Registry) -> Record {
        let attempt = || {
            let threads = self.setting.params.count("threads", 1..=usize::MAX)?;
            match threads.filter(|_| !self.is_command) {
                Some(threads) => Pool::new(threads, self.pinned.then_some(0))?
                    .run(|| self.measure(subject, registry, Some(self.copies))),
                None => self.measure(subject, registry, None),
            }
        };
        match catch_unwind(AssertUnwindSafe(attempt)) {
            Ok(record) => record.unwrap_or_else(|error| self.failure(subject, &error)),
            Err(panic) => {
                let text = panic.downcast_ref::<String>().map(String::as_str);
                let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
                self.record(subject, Status::Panicked, text)
            }
        }
    }

    pub fn failure(&self, subject: &dyn Subject, error: &Error) -> Record {
        let is_late = matches!(error.root_cause(), Error::TimedOut { .. });
        let status = if is_late { Status::TimedOut } else { Status::Failed };
        self.record(subject, status, &error.to_string())
    }

    /// A record with no measures.
    pub fn record(&self, subject: &dyn Subject, status: Status, message: &str) -> Record {
        Record {
            setting: self.setting.clone(),
            repetition: self.repetition,
            seed: self.seed().0,
            status,
            unit: subject.unit().into(),
            measures: Measures::default(),
            message: one_line(message),
            cpu: String::new(),
        }
    }

    /// The subject's seed. It has 53 bits, so that a spreadsheet keeps it whole.
    fn seed(&self) -> Seed {
        let Setting { subject, workload, .. } = &self.setting;
        let branch = Seed(self.root).child("subject").child(subject).child(workload);
        Seed(self.seed_in(branch, &|name| name != "threads").0 >> 11)
    }

    /// The workload's seed, which ignores the subject, so that competing subjects get the same
    /// inputs.
    fn input_seed(&self, workload: &Workload) -> Seed {
        let branch = Seed(self.root).child("workload").child(workload.name);
        // A subject that makes its own input may use any parameter for it.
        let is_own = workload.name == Workload::NOTHING.name;
        self.seed_in(branch, &|name| workload.reads(name) || (is_own && name != "threads"))
    }

    /// Where the files that the parameters name lie has no bearing on a seed.
    fn seed_in(&self, mut branch: Seed, matters: &dyn Fn(&str) -> bool) -> Seed {
        let params = self.setting.params.without(&self.paths);
        for (name, value) in params.iter().filter(|(name, _)| matters(name)) {
            branch = branch.child(name).child(&value.to_string());
        }
        branch.index(self.repetition)
    }

    fn measure(
        &self,
        subject: &dyn Subject,
        registry: &Registry,
        copies: Option<usize>,
    ) -> Result<Record> {
        let &Self { ref setting, ref base, ref paths, time_limit, .. } = self;
        let workload = registry.workload(&setting.workload)?;
        let params = &with_base(&setting.params, paths, base);
        let input_seed = self.input_seed(workload);
        let input = &(workload.generate)(params, input_seed)?;
        let seed = self.seed();
        let build = self.build.as_deref();
        let trial = Trial { input, params, seed, input_seed, paths, base, build, time_limit };
        let mut meter = Meter { counting: self.counting, ..Meter::default() };
        let outcome = match copies {
            Some(copies) => run_copies(subject, trial, copies, &mut meter)?,
            None => subject.run(&trial, &mut meter)?,
        };

        let declared = subject.declared_measures();
        for (name, _) in &outcome.measures {
            let is_declared = declared.iter().any(|measure| measure.name == *name);
            ensure!(is_declared, "the subject does not declare `{name}`");
        }
        let status = if outcome.fault.is_some() { Status::Wrong } else { Status::Ok };
        let mut record = self.record(subject, status, outcome.fault.as_deref().unwrap_or_default());
        record.measures = measures_of(&outcome, meter, copies.is_some())?;
        if let Some(time) = record.sound("time").filter(|_| self.takes_profile) {
            profile::add_phases(subject, &trial, time, &mut record.measures)?;
        }
        for (name, value) in BTreeMap::from_iter(outcome.printed) {
            let column = printed::column(&name, &self.taken_columns, &record.measures);
            record.measures.push(column.into(), value);
        }
        Ok(record)
    }
}

/// Runs copies of a trial on the current pool. One copy is timed by its subject, and several as a
/// whole, since one's set-up overlaps another's timed part.
fn run_copies(
    subject: &dyn Subject,
    trial: Trial<'_>,
    copies: usize,
    meter: &mut Meter,
) -> Result<Outcome> {
    let cpu = cpu_time(ClockId::CLOCK_PROCESS_CPUTIME_ID);
    let wall = Instant::now();
    let run = |copy: usize| {
        let mut meter = Meter { skips_latencies: true, ..Meter::default() };
        let outcome = subject.run(&Trial { seed: trial.seed.index(copy), ..trial }, &mut meter)?;
        Ok((outcome, meter.wall))
    };
    let outcomes = parallel::try_map(0..copies, run)?;
    meter.wall = if let [(_, timed)] = outcomes[..] { timed } else { wall.elapsed() };
    meter.cpu = cpu_time(ClockId::CLOCK_PROCESS_CPUTIME_ID) - cpu;
    let outcomes = || outcomes.iter().map(|(outcome, _)| outcome);
    Ok(Outcome {
        measures: outcomes().filter(|_| copies == 1).flat_map(|o| o.measures.clone()).collect(),
        fault: outcomes().find_map(|outcome| outcome.fault.clone()),
        ..Outcome::new(outcomes().map(|o| o.work).sum(), outcomes().map(|o| o.units).sum())
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use shiftbench_base::Params;

    struct Panics;

    impl Subject for Panics {
        fn name(&self) -> &str {
            "panics"
        }

        fn about(&self) -> &str {
            "never returns"
        }

        fn unit(&self) -> &str {
            "try"
        }

        fn run(&self, trial: &Trial<'_>, _: &mut Meter) -> Result<Outcome> {
            panic!("at {}", trial.params)
        }
    }

    fn job() -> Job {
        let [experiment, subject, workload] = ["e", "panics", "cube"].map(String::from);
        let params = Params::default().with("d", 2.0);
        Job {
            setting: Setting { experiment, subject, workload, params },
            repetition: 1,
            root: 0,
            base: PathBuf::new(),
            paths: Vec::new(),
            copies: 1,
            pinned: false,
            time_limit: None,
            counting: None,
            takes_profile: false,
            build: None,
            is_command: false,
            taken_columns: Vec::new(),
        }
    }

    #[test]
    fn a_time_out_is_recognised_inside_its_place() {
        let error = Error::TimedOut { limit: Default::default(), message: "too slow".into() };
        let error = error.at("line 3").at("stream.csv");
        assert_eq!(job().failure(&Panics, &error).status, Status::TimedOut);
    }

    #[test]
    fn a_panic_becomes_a_record() {
        let record = job().run(&Panics, &Registry::default());
        assert_eq!((record.status, record.message.as_str()), (Status::Panicked, "at d=2"));
    }
}
