//! How long a study's trials will take, predicted from an earlier or a pilot run.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use itertools::Itertools;
use shiftbench_base::sorting::distinct;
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

impl Durations {
    pub fn predict(study: &Study, earlier: &Run) -> Result<Self> {
        let sizes_of = |setting: &Setting| &study.roles_of(&setting.experiment).sizes;
        let series_of = |setting: &Setting| study.series_of(setting, sizes_of(setting).keys());
        let timed = earlier.records.iter().filter_map(|record| {
            let has_run = record.status.has_answer() || record.status == Status::TimedOut;
            let seconds = record.measures.get(ELAPSED.name).filter(|&own| has_run && own > 0.0)?;
            Some((series_of(&record.setting).to_string(), (&record.setting.params, seconds)))
        });
        let timed = timed.collect_vec();
        let typical = timed.iter().map(|(_, (_, seconds))| seconds).mean();
        let timed = timed.into_iter().into_group_map();
        let wanted = study.settings().into_group_map_by(|setting| series_of(setting).to_string());
        let is_any_known = wanted.keys().any(|series| timed.contains_key(series));
        ensure!(is_any_known, "it has no timed trial of any experiment of this study");

        let mut durations = Self { seconds: BTreeMap::new(), bases: [0; 3], counting: 0.0 };
        for (series, settings) in wanted {
            let experiment = study.experiment(&settings[0].experiment)?;
            let limit = study.time_limit_of(experiment).map_or(1e9, |limit| limit.as_secs_f64());
            let predictions = (timed.get(&series))
                .and_then(|trials| predict_series(trials, sizes_of(&settings[0]), &settings))
                .unwrap_or(vec![(typical, Basis::Guessed); settings.len()]);
            for (setting, (seconds, basis)) in settings.iter().zip(predictions) {
                // Every shard must predict the same, on whatever platform, so few digits are kept.
                let rounded = format!("{:.2e}", seconds.clamp(1e-6, limit.max(1e-6))).parse();
                durations.seconds.insert(setting.to_string(), rounded.unwrap_or(typical));
                durations.bases[basis as usize] += 1;
            }
        }
        let is_shared = |r: &&Record| durations.seconds.contains_key(&r.setting.to_string());
        let shared = earlier.records.iter().filter(is_shared);
        durations.counting = shared.filter_map(|record| record.measures.get(COUNTING.name)).sum();
        Ok(durations)
    }
}

/// The seconds of some settings, from earlier trials that differ from them only in their sizes. A
/// size with too few values for a model is scaled from the longest trial, by its power in `sizes`.
fn predict_series(
    trials: &[(&Params, f64)],
    sizes: &BTreeMap<String, f64>,
    settings: &[Setting],
) -> Option<Vec<(f64, Basis)>> {
    let size = |params: &Params, name: &str| {
        params.get(name).and_then(|value| value.number()).unwrap_or(1.0).max(1e-9)
    };
    let &(anchor, longest) = trials.iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
    let is_wide = |name: &String| distinct(trials.iter().map(|own| size(own.0, name))).len() >= 4;
    let (wide, narrow): (Vec<_>, Vec<_>) = sizes.keys().cloned().partition(is_wide);
    let point = |params: &Params| wide.iter().map(|name| size(params, name)).collect_vec();
    let model = LazyCell::new(|| {
        let is_level = |own: &Params| narrow.iter().all(|name| own.get(name) == anchor.get(name));
        let level = trials.iter().filter(|(params, _)| is_level(params));
        CostModel::new(
            &wide,
            &level.map(|&(params, seconds)| (point(params), seconds)).collect_vec(),
        )
    });
    let predict = |Setting { params, .. }: &Setting| {
        let same = trials.iter().filter(|own| own.0 == params).map(|own| own.1).collect_vec();
        if !same.is_empty() {
            return (same.mean(), Basis::Measured);
        }
        let growth = |name: &String| (size(params, name) / size(anchor, name)).powf(sizes[name]);
        let Ok(model) = &*model else {
            return (longest * sizes.keys().map(growth).product::<f64>(), Basis::Guessed);
        };
        let factor: f64 = narrow.iter().map(growth).product();
        let basis = if factor == 1.0 { Basis::Modelled } else { Basis::Guessed };
        (model.cost_at(&point(params)) * factor, basis)
    };
    Some(settings.iter().map(predict).collect())
}
