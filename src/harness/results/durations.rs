//! How long a study's trials will take, predicted from an earlier or a pilot run.

use std::collections::BTreeMap;

use itertools::Itertools;
use shiftbench_base::{Params, Result, ensure};
use shiftbench_growth::CostModel;
use statrs::statistics::Statistics;

use super::{Record, Run, Status};
use crate::harness::study::{Setting, Study};
use crate::harness::subjects::measure::{COUNTING, ELAPSED};

/// The predicted wall seconds of a trial of each setting.
pub(crate) struct Durations {
    /// By the setting's name.
    pub seconds: BTreeMap<String, f64>,
    /// How many settings the earlier run measured, how many follow from a model of their series,
    /// and how many from the guess at how each size counts.
    pub bases: [usize; 3],
    /// The seconds that the earlier run spent in counting instructions, which it does only once.
    pub counting: f64,
}

#[derive(Clone, Copy)]
enum Basis {
    Measured,
    Modelled,
    Guessed,
}

/// The earlier trials that differ only in their sizes.
struct History<'a> {
    trials: Vec<(&'a Params, f64)>,
    sizes: &'a BTreeMap<String, f64>,
    /// The longest trial's parameters. A size that the model lacks is scaled from its value here.
    anchor: (&'a Params, f64),
    model: Option<(Vec<String>, CostModel)>,
}

impl Durations {
    pub fn predict(study: &Study, earlier: &Run) -> Result<Self> {
        let series_of = |setting: &Setting| {
            study.series_of(setting, study.roles_of(&setting.experiment).sizes.keys()).to_string()
        };
        let took = |record: &Record| {
            let has_run = record.status.has_answer() || record.status == Status::TimedOut;
            record.measures.get(ELAPSED.name).filter(|&seconds| has_run && seconds > 0.0)
        };
        let timed =
            earlier.records.iter().filter_map(|record| Some((record, took(record)?))).collect_vec();
        let typical = timed.iter().map(|(_, seconds)| seconds).mean();
        let by_series = timed.iter().into_group_map_by(|(record, _)| series_of(&record.setting));

        let mut durations = Self { seconds: BTreeMap::new(), bases: [0; 3], counting: 0.0 };
        let mut is_any_known = false;
        for experiment in &study.experiments {
            let limit = study.time_limit_of(experiment).map_or(1e9, |limit| limit.as_secs_f64());
            for (name, settings) in experiment.settings().into_iter().into_group_map_by(series_of) {
                let trials = by_series.get(&name).into_iter().flatten();
                let trials =
                    trials.map(|(record, seconds)| (&record.setting.params, *seconds)).collect();
                let series =
                    History::new(trials, &study.roles_of(&experiment.name).sizes, &settings);
                is_any_known |= series.is_some();
                for setting in &settings {
                    let predicted = series.as_ref().map(|series| series.predict(&setting.params));
                    let (seconds, basis) = predicted.unwrap_or((typical, Basis::Guessed));
                    // Every shard must predict the same, on whatever platform, so few digits are
                    // kept.
                    let rounded = format!("{:.2e}", seconds.clamp(1e-6, limit.max(1e-6))).parse();
                    durations.seconds.insert(setting.to_string(), rounded.unwrap_or(typical));
                    durations.bases[basis as usize] += 1;
                }
            }
        }
        ensure!(is_any_known, "it has no timed trial of any experiment of this study");
        let is_shared = |r: &&Record| durations.seconds.contains_key(&r.setting.to_string());
        let shared = earlier.records.iter().filter(is_shared);
        durations.counting = shared.filter_map(|record| record.measures.get(COUNTING.name)).sum();
        Ok(durations)
    }
}

fn size_of(params: &Params, name: &str) -> f64 {
    params.get(name).and_then(|value| value.number()).unwrap_or(1.0).max(1e-9)
}

impl<'a> History<'a> {
    fn new(
        trials: Vec<(&'a Params, f64)>,
        sizes: &'a BTreeMap<String, f64>,
        wanted: &[Setting],
    ) -> Option<Self> {
        let anchor = *trials.iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
        let is_wide = |name: &&String| {
            trials.iter().map(|trial| size_of(trial.0, name).to_bits()).unique().count() >= 4
        };
        let (wide, narrow): (Vec<_>, Vec<_>) = sizes.keys().partition(is_wide);
        let wide = wide.into_iter().cloned().collect_vec();
        let level = trials
            .iter()
            .filter(|trial| narrow.iter().all(|name| trial.0.get(name) == anchor.0.get(name)));
        let points = level.map(|(params, seconds)| {
            (wide.iter().map(|name| size_of(params, name)).collect(), *seconds)
        });
        let is_needed =
            wanted.iter().any(|setting| trials.iter().all(|trial| *trial.0 != setting.params));
        let model = is_needed.then(|| CostModel::new(&wide, &points.collect_vec()).ok()).flatten();
        Some(Self { trials, sizes, anchor, model: model.map(|model| (wide, model)) })
    }

    fn predict(&self, params: &Params) -> (f64, Basis) {
        let same =
            self.trials.iter().filter(|trial| trial.0 == params).map(|trial| trial.1).collect_vec();
        if !same.is_empty() {
            return (same.mean(), Basis::Measured);
        }
        let modelled = self.model.as_ref().map_or(&[][..], |(names, _)| names);
        let point = modelled.iter().map(|name| size_of(params, name)).collect_vec();
        let seconds = self.model.as_ref().map_or(self.anchor.1, |(_, model)| model.cost_at(&point));
        let guessed = self.sizes.iter().filter(|(name, _)| !modelled.contains(name));
        let growth = |name| size_of(params, name) / size_of(self.anchor.0, name);
        let factor: f64 = guessed.map(|(name, &power)| growth(name).powf(power)).product();
        let is_modelled = self.model.is_some() && factor == 1.0;
        (seconds * factor, if is_modelled { Basis::Modelled } else { Basis::Guessed })
    }
}
