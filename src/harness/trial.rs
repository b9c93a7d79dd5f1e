//! Runs one trial, and turns whatever happens into a record.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::time::Instant;

use rayon::prelude::*;
use rustix::time::ClockId;

use super::meter::cpu_time;
use super::plan::with_base;
use super::{Meter, Outcome, Record, Registry, Setting, Status, Subject, Trial};
use crate::base::{Result, Seed, ensure};

pub(super) struct Job<'a> {
    pub setting: &'a Setting,
    pub repetition: usize,
    pub root: Seed,
    pub registry: &'a Registry,
    pub base: &'a Path,
}

impl Job<'_> {
    /// With `copies`, the trial has the machine to itself and is judged by the wall clock.
    pub fn run(&self, copies: Option<usize>) -> Record {
        let mut record = Record {
            setting: self.setting.clone(),
            repetition: self.repetition,
            seed: self.setting.seed(self.root, self.repetition).0,
            status: Status::Ok,
            unit: String::new(),
            measures: BTreeMap::new(),
            message: String::new(),
        };
        (record.status, record.message) =
            match catch_unwind(AssertUnwindSafe(|| self.measure(copies, &mut record))) {
                Ok(Ok(None)) => (Status::Ok, String::new()),
                Ok(Ok(Some(fault))) => (Status::Wrong, fault),
                Ok(Err(error)) => (Status::Failed, error.to_string()),
                Err(panic) => {
                    let text = panic.downcast_ref::<String>().map(String::as_str);
                    (
                        Status::Panicked,
                        text.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default().into(),
                    )
                }
            };
        record
    }

    fn measure(&self, copies: Option<usize>, record: &mut Record) -> Result<Option<String>> {
        let subject = self.registry.subject(&self.setting.subject)?;
        let workload = self.registry.workload(&self.setting.workload)?;
        record.unit = subject.unit().into();
        let params = with_base(&self.setting.params, self.base);
        let input_seed = self.setting.input_seed(self.root, self.repetition, workload);
        let input = (workload.generate)(&params, input_seed)?;
        let (trial, mut meter) = (
            Trial { input: &input, params: &params, seed: Seed(record.seed), input_seed },
            Meter::default(),
        );
        let outcome = match copies {
            Some(copies) => run_copies(subject, trial, copies, &mut meter)?,
            None => subject.run(&trial, &mut meter)?,
        };

        let Outcome { work, units, measures, fault } = outcome;
        let (wall, cpu) = (meter.wall.as_secs_f64(), meter.cpu.as_secs_f64());
        let mut values = vec![
            ("work", work.total() as f64 / units),
            ("time", if copies.is_some() { wall } else { cpu } / units),
            ("units", units),
            ("nodes_visited", work.nodes as f64),
            ("rows_touched", work.rows as f64),
            ("terms_evaluated", work.terms as f64),
            ("wall_seconds", wall),
            ("cpu_seconds", cpu),
        ];
        if let Some(latencies) = &meter.latencies {
            let levels = [("p50_ns", 0.5), ("p99_ns", 0.99), ("p999_ns", 0.999), ("max_ns", 1.0)];
            values.extend(
                levels.map(|(name, level)| (name, latencies.value_at_quantile(level) as f64)),
            );
        }
        for (name, _) in &measures {
            ensure!(subject.measures().contains(name), "the subject does not declare `{name}`");
        }
        for (name, value) in values.into_iter().chain(measures) {
            ensure!(value.is_finite(), "the measure `{name}` is {value}");
            record.measures.insert(name.into(), value);
        }
        Ok(fault)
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
    let (cpu, wall) = (cpu_time(ClockId::ProcessCPUTime), Instant::now());
    let run = |copy: usize| {
        let mut meter = Meter { skips_latencies: true, ..Meter::default() };
        let outcome = subject.run(&Trial { seed: trial.seed.index(copy), ..trial }, &mut meter)?;
        Ok((outcome, meter.wall))
    };
    let outcomes: Vec<_> =
        (0..copies).into_par_iter().with_max_len(1).map(run).collect::<Result<_>>()?;
    meter.wall = if let [(_, timed)] = outcomes[..] { timed } else { wall.elapsed() };
    meter.cpu = cpu_time(ClockId::ProcessCPUTime) - cpu;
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
    use crate::base::Params;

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

    #[test]
    fn a_panic_becomes_a_record() {
        let [experiment, subject, workload] = ["e", "panics", "cube"].map(String::from);
        let setting =
            &Setting { experiment, subject, workload, params: Params::default().with("d", 2.0) };
        let registry = &Registry::default().with_subject(Panics);
        let record =
            Job { setting, repetition: 1, root: Seed(0), registry, base: Path::new("") }.run(None);
        assert_eq!((record.status, record.message.as_str()), (Status::Panicked, "at d=2"));
    }
}
