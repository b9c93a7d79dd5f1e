//! What a run would take on a larger machine, simulated from the costs of its trials.

use std::collections::HashMap;

use itertools::Itertools;
use shiftbench_base::{Result, ensure};

use super::ELAPSED;
use super::schedule::{Schedule, Task};
use crate::harness::results::{Durations, Run};
use crate::harness::study::Setting;

/// A study's trials with their measured costs.
pub(crate) struct ScheduleSimulation {
    /// With no trials, so that all are due.
    plan: Run,
    costs: HashMap<String, Vec<f64>>,
}

impl ScheduleSimulation {
    /// For the study with `scale` times its repetitions, less what needs a whole machine.
    /// Its shards are dealt by what `pilot` predicts, or else as the run's were.
    pub fn new(run: &Run, scale: usize, pilot: Option<&Run>) -> Result<Self> {
        let mut manifest = run.manifest.clone();
        let study = &mut manifest.study;
        study.experiments.retain(|experiment| !run.manifest.study.runs_alone(experiment));
        ensure!(!study.experiments.is_empty(), "every trial of this study runs alone");
        for experiment in &mut study.experiments {
            let repetitions = experiment.repetitions.unwrap_or(study.repetitions);
            experiment.repetitions = Some(repetitions.saturating_mul(scale));
        }
        study.check_size()?;
        if let Some(pilot) = pilot {
            study.expect_durations(Durations::predict(study, pilot)?.seconds);
        }
        let cost = |record: &super::Record| record.measures.get(ELAPSED.name).unwrap_or(0.0);
        let costs = run.records.iter().map(|r| (r.setting.to_string(), cost(r))).into_group_map();
        ensure!(costs.values().flatten().sum::<f64>() > 0.0, "the run has no `elapsed_seconds`");
        for setting in study.settings() {
            ensure!(costs.contains_key(&setting.to_string()), "the run has no trial of {setting}");
        }
        manifest.shard = None;
        Ok(Self { plan: Run::new(manifest), costs })
    }

    fn cost(&self, setting: &Setting, repetition: usize) -> f64 {
        let measured = &self.costs[&setting.to_string()];
        measured[(repetition - 1) % measured.len()]
    }

    /// The seconds of each trial, with the shard that it falls to.
    pub fn trials(&self, shards: usize) -> Vec<(usize, f64)> {
        let mut trials = Vec::new();
        for due in self.plan.manifest.study.plan(shards) {
            for (repetition, shard) in due.trials {
                trials.push((shard, self.cost(&due.setting, repetition)));
            }
        }
        trials
    }

    /// The seconds until the last of this many shards, each on one core, ends.
    pub fn on_shards(&self, count: usize) -> f64 {
        let mut loads = vec![0.0; count];
        self.trials(count).into_iter().for_each(|(shard, seconds)| loads[shard - 1] += seconds);
        loads.into_iter().fold(0.0, f64::max)
    }

    /// The seconds that the real schedule takes on this many cores, if they do not slow each other.
    pub fn on_cores(&self, count: usize) -> f64 {
        let [mut schedule, _] = Schedule::both(&self.plan);
        let cost = |task: &Task| self.cost(&task.setting, task.repetition);
        let mut now = 0.0;
        let mut running = Vec::new();
        loop {
            while running.len() < count
                && let Some(tasks) = schedule.next()
            {
                running.push((now + tasks.iter().map(cost).sum::<f64>(), tasks));
            }
            let Some(first) = running.iter().position_min_by(|a, b| a.0.total_cmp(&b.0)) else {
                return now;
            };
            let (end, tasks) = running.swap_remove(first);
            tasks.iter().for_each(|task| schedule.finish(task.ticket, cost(task), false));
            now = end;
        }
    }
}
