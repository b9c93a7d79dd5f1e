//! An experiment's trials, as one measure against one parameter.

use std::collections::HashMap;

use shiftbench_base::{Params, Value};
use shiftbench_growth::internal::{size_text, two_decimals};
use shiftbench_growth::{Fit, Law};

use crate::harness::{Experiment, Measure, Record, Run, Status};

/// An experiment's settings, in groups that differ only in some sizes.
///
/// Whatever else varies in the experiment makes separate groups, so nothing is pooled by accident.
pub(super) struct Grouping {
    /// Each group's label, and the parameters of its settings.
    groups: Vec<(String, Vec<Params>)>,
    /// The place among the groups of each setting, by its name.
    ranking: HashMap<String, usize>,
}

impl Grouping {
    pub fn new(experiment: &Experiment, sizes: &[&String]) -> Self {
        let varied = experiment.varied(sizes);
        let mut groups = Vec::new();
        let mut ranking = HashMap::new();
        let mut places_of_keys = HashMap::new();
        for setting in experiment.settings() {
            let key: Vec<_> = varied.iter().map(|name| setting.get(name)).collect();
            let place = *places_of_keys.entry(format!("{key:?}")).or_insert(groups.len());
            if place == groups.len() {
                groups.push((
                    label(&varied, &key).unwrap_or_else(|| setting.subject.clone()),
                    Vec::new(),
                ));
            }
            ranking.insert(setting.to_string(), place);
            groups[place].1.push(setting.params);
        }
        Self { groups, ranking }
    }

    pub fn labels(&self) -> impl Iterator<Item = &str> {
        self.groups.iter().map(|(label, _)| label.as_str())
    }

    /// Each group's trials that succeeded.
    pub fn sound_trials<'a>(&self, run: &'a Run) -> Vec<Vec<&'a Record>> {
        let mut groups = vec![Vec::new(); self.groups.len()];
        for trials in run.by_setting() {
            if let Some(&place) = self.ranking.get(&trials[0].setting.to_string()) {
                groups[place].extend(trials.iter().filter(|record| record.status == Status::Ok));
            }
        }
        groups
    }
}

/// The trials that differ only in one parameter and in their repetition.
pub(crate) struct Series {
    /// What sets it apart from the experiment's other series.
    pub label: String,
    /// The parameter and the measure of each sound trial, in order of the parameter.
    pub points: Vec<(f64, f64)>,
    /// All the parameters, at each value of that one.
    pub settings: Vec<Params>,
    /// The trials that the study asks for but that have no sound value.
    pub missing: usize,
}

impl Series {
    pub fn all(run: &Run, experiment: &Experiment, x: &String, measure: &str) -> Vec<Self> {
        Self::gather(run, experiment, x, measure, |record| record.measures.get(measure))
    }

    /// The same for a value that is computed from a measure.
    pub fn gather(
        run: &Run,
        experiment: &Experiment,
        x: &String,
        measure: &str,
        value: impl Fn(&Record) -> Option<f64>,
    ) -> Vec<Self> {
        let expected = run.manifest.study.trials_with(experiment, measure);
        // A time from another CPU is set aside, and is not missing.
        let main_cpu = run
            .main_cpu()
            .filter(|_| run.manifest.study.measure(&experiment.name, measure).is_timed);
        let grouping = Grouping::new(experiment, &[x]);
        let trials = grouping.sound_trials(run);
        let point = |record: &Record| record.setting.params.get(x)?.number().zip(value(record));
        let series = |((label, settings), trials): ((String, Vec<Params>), Vec<&Record>)| {
            // Setting by setting, so that a surplus at one size hides no gap at another.
            let is_present = |record: &Record| {
                point(record).is_some() || main_cpu.is_some_and(|main| record.cpu != main)
            };
            let present = trials
                .chunk_by(|a, b| a.setting == b.setting)
                .map(|same| same.iter().filter(|record| is_present(record)).count().min(expected));
            let missing = (settings.len() * expected).saturating_sub(present.sum());
            let mut points: Vec<_> = trials.into_iter().filter_map(point).collect();
            points.sort_by(|a, b| a.0.total_cmp(&b.0));
            Self { label, points, settings, missing }
        };
        grouping.groups.into_iter().zip(trials).map(series).collect()
    }

    /// Each size with the values measured at it.
    pub fn by_size(&self) -> impl Iterator<Item = (f64, Vec<f64>)> {
        let groups = self.points.chunk_by(|a, b| a.0 == b.0);
        groups.map(|group| (group[0].0, group.iter().map(|point| point.1).collect()))
    }

    /// The fit, to the means or to the trials, or why there is none.
    pub fn fit(&self, of_means: bool) -> Result<Fit, String> {
        let means = || Fit::of_means(&self.by_size().collect::<Vec<_>>());
        if of_means { means() } else { Fit::new(&self.points) }.map_err(|error| error.to_string())
    }
}

/// How a fitted cost grows with the size `x`, as "ln T" or "d^3.90", if the fit says.
pub(super) fn growth(fit: &Fit, x: &str) -> Option<String> {
    let law = match fit.law {
        Law::Constant => "constant".into(),
        Law::Log => format!("ln {x}"),
        Law::Linear => x.into(),
        Law::NLogN => format!("{x} ln {x}"),
        Law::Power => format!("{x}^{}", two_decimals(fit.exponent)),
        Law::Exponential => format!("an exponential of {x}"),
        Law::Inconclusive => return None,
    };
    let start = fit.changes_at.map(|size| format!(" from {}", size_text(size)));
    Some(law + &start.unwrap_or_default())
}

/// A word for a measure of an experiment, followed by what the measure is counted per.
pub(super) fn per_unit(run: &Run, experiment: &str, measure: Measure, word: &str) -> String {
    let record = run.records.iter().find(|record| record.setting.experiment == experiment);
    let per = record.filter(|_| measure.is_per_unit).map(|record| format!(" per {}", record.unit));
    format!("{word}{}", per.unwrap_or_default())
}

fn label(names: &[String], values: &[Option<Value>]) -> Option<String> {
    let part = |(name, value): (&String, &Option<Value>)| match value {
        Some(Value::Text(text)) => text.clone(),
        Some(Value::Number(number)) => format!("{name} = {number}"),
        None => String::new(),
    };
    (!names.is_empty()).then(|| names.iter().zip(values).map(part).collect::<Vec<_>>().join(", "))
}
