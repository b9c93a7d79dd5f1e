//! Settings: their seeds, their likely cost, and which of them compete.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::path::Path;

use itertools::iproduct;
use serde::{Deserialize, Serialize};
use shiftbench_base::{Params, Value};
use shiftbench_learn::Workload;

use super::{BUILD, Experiment, JointModel, Shard, Study};

/// One point of an experiment's grid. A trial is a setting and a repetition.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Setting {
    pub experiment: String,
    pub subject: String,
    pub workload: String,
    pub params: Params,
}

/// A setting, and the trials of it that are still to be run.
pub(crate) struct Due<'a> {
    pub experiment: &'a Experiment,
    pub setting: Setting,
    /// The same for settings that differ only in their subject and their build: competing subjects
    /// on the same inputs.
    pub group: usize,
    /// What a trial of that group is expected to cost: in seconds if an earlier run predicts that,
    /// and otherwise as a share of its experiment's most expensive trial.
    pub guess: f64,
    /// Whether it has had no trial yet.
    pub is_untried: bool,
    /// The repetitions, each with its shard.
    pub trials: Vec<(usize, usize)>,
}

impl Study {
    /// All its trials, dealt to this many shards. The settings of a group are neighbours.
    pub fn plan(&self, shards: usize) -> Vec<Due<'_>> {
        let mut plan = Vec::new();
        for experiment in &self.experiments {
            let sizes = &self.roles_of(&experiment.name).sizes;
            let all = experiment.competitors();
            let greatest =
                all.iter().map(|competitors| competitors[0].cost(sizes)).fold(1.0, f64::max);
            for competitors in all {
                let predicted = competitors.iter().map(|setting| self.predicted_seconds(setting));
                let predicted =
                    predicted.sum::<Option<f64>>().map(|total| total / competitors.len() as f64);
                // No trial is free, however small.
                let guess = predicted.unwrap_or(competitors[0].cost(sizes) / greatest + 1e-3);
                let group = plan.len();
                for setting in competitors {
                    let trials = Vec::new();
                    plan.push(Due { experiment, setting, group, guess, is_untried: true, trials });
                }
            }
        }
        Shard::deal(self, &mut plan, shards);
        plan
    }

    /// The series that a setting belongs to: itself less these sizes and all that is computed.
    pub fn series_of<'a>(
        &self,
        setting: &Setting,
        sizes: impl IntoIterator<Item = &'a String>,
    ) -> Setting {
        let Ok(experiment) = self.experiment(&setting.experiment) else { return setting.clone() };
        let sources = sizes.into_iter().flat_map(|size| experiment.sources_of(size));
        setting.without(&Vec::from_iter(sources.chain(experiment.formulas.keys().cloned())))
    }

    /// What a setting shares with those that one formula of a model covers, in any experiment.
    pub fn family_of(&self, setting: &Setting, model: &JointModel) -> Setting {
        Setting { experiment: String::new(), ..self.series_of(setting, &model.sizes) }
    }

    /// Whether a setting is of the other's series, and larger in some size and smaller in none.
    pub fn exceeds(&self, setting: &Setting, other: &Setting) -> bool {
        let sizes = || self.roles_of(&other.experiment).sizes.keys();
        setting != other
            && setting.experiment == other.experiment
            && sizes().all(|name| setting.params.get(name) >= other.params.get(name))
            && self.series_of(setting, sizes()) == self.series_of(other, sizes())
    }
}

impl Experiment {
    /// Subject by subject. A study's formulas are checked when it is read, so none fails here.
    pub fn settings(&self) -> Vec<Setting> {
        let points = self.points().unwrap_or_default();
        let setting = |(subject, workload, params): (&String, &String, &Params)| Setting {
            experiment: self.name.clone(),
            subject: subject.clone(),
            workload: workload.clone(),
            params: params.clone(),
        };
        iproduct!(self.subject.items(), self.workload.items(), &points).map(setting).collect()
    }

    /// Its settings, in groups that differ only in their subject and their build.
    fn competitors(&self) -> Vec<Vec<Setting>> {
        let mut groups: Vec<Vec<Setting>> = Vec::new();
        let mut places = HashMap::new();
        for setting in self.settings() {
            let shared = setting.params.without(if self.has_builds { &[BUILD][..] } else { &[] });
            let input = (setting.workload.clone(), format!("{shared:?}"));
            let place = *places.entry(input).or_insert(groups.len());
            groups.resize_with(groups.len().max(place + 1), Vec::new);
            groups[place].push(setting);
        }
        groups
    }
}

impl Setting {
    /// A parameter, or the `subject` or `workload`.
    pub fn get(&self, name: &str) -> Option<Value> {
        match name {
            "subject" => Some(Value::Text(self.subject.clone())),
            "workload" => Some(Value::Text(self.workload.clone())),
            _ => self.params.get(name).cloned(),
        }
    }

    pub fn without(&self, parameters: &[impl AsRef<str>]) -> Self {
        Self { params: self.params.without(parameters), ..self.clone() }
    }

    /// Every shard must make the same guess, so this avoids the platform's own `pow`.
    fn cost(&self, sizes: &BTreeMap<String, f64>) -> f64 {
        let factor = |(name, &power): (&String, &f64)| {
            Some(libm::pow(self.params.get(name)?.number()?.clamp(1e-3, 1e12), power))
        };
        sizes.iter().filter_map(factor).product()
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { experiment, subject, workload, params } = self;
        write!(formatter, "{experiment}: {subject}")?;
        if workload != Workload::NOTHING.name {
            write!(formatter, " on {workload}")?;
        }
        if *params == Params::default() { Ok(()) } else { write!(formatter, " ({params})") }
    }
}

/// The parameters with each file taken from the study's folder.
pub(crate) fn with_base(params: &Params, paths: &[String], base: &Path) -> Params {
    let mut params = params.clone();
    for name in paths {
        if let Some(file) = params.text(name) {
            params.set(name, Value::Text(base.join(file).to_string_lossy().into_owned()));
        }
    }
    params
}
