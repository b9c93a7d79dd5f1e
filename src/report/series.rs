//! An experiment's trials, as one measure against one parameter.

use std::collections::HashMap;

use itertools::Itertools;
use shiftbench_base::sorting::sorted_by;
use shiftbench_base::{Params, Value};
use shiftbench_growth::internal::{UNIT_OF_FUNCTIONS, size_text, two_decimals};
use shiftbench_growth::{Fit, Law, Series};

use super::in_groups;
use crate::harness::{COMMON, Experiment, Measure, Record, Run, Setting, Status};

/// The settings of an experiment that differ only in some sizes.
///
/// Whatever else varies in the experiment makes separate groups, so nothing is pooled by accident.
pub(super) struct Group<'a> {
    /// What sets it apart from the experiment's other groups.
    pub label: String,
    settings: Vec<Params>,
    /// Those that succeeded.
    pub trials: Vec<&'a Record>,
}

impl<'a> Group<'a> {
    pub fn all(run: &'a Run, experiment: &Experiment, sizes: &[&String]) -> Vec<Self> {
        let varied = experiment.varied(sizes);
        let values = |setting: &Setting| varied.iter().map(|name| setting.get(name)).collect_vec();
        let mut groups = Vec::new();
        let mut places = HashMap::new();
        for settings in in_groups(experiment.settings(), |own| format!("{:?}", values(own))) {
            places.extend(settings.iter().map(|setting| (setting.to_string(), groups.len())));
            let label = label(&settings[0], &varied);
            let settings = settings.into_iter().map(|setting| setting.params).collect();
            groups.push(Self { label, settings, trials: Vec::new() });
        }
        for trials in run.by_setting() {
            if let Some(&place) = places.get(&trials[0].setting.to_string()) {
                groups[place].trials.extend(trials.iter().filter(|own| own.status == Status::Ok));
            }
        }
        groups
    }
}

/// A measure against the parameter `x`, with a series for each group. None is fitted yet.
pub(super) fn series_of(
    run: &Run,
    experiment: &Experiment,
    x: &String,
    measure: &str,
) -> Vec<Series> {
    gather(run, experiment, x, measure, &|record| record.measures.get(measure))
}

/// The same for a value that is computed from a measure. Each series is in order of `x`.
pub(super) fn gather(
    run: &Run,
    experiment: &Experiment,
    x: &String,
    measure: &str,
    value: &dyn Fn(&Record) -> Option<f64>,
) -> Vec<Series> {
    let study = &run.manifest.study;
    let expected = study.trials_with(experiment, measure);
    let sizes = std::slice::from_ref(x);
    let trial = |record: &&Record| Some((sizes_of(&record.setting, sizes)?, value(record)?));
    // A time from another CPU is set aside, and is not missing.
    let main_cpu = run.main_cpu().filter(|_| study.measure(&experiment.name, measure).is_timed);
    let is_present = |record: &&&Record| {
        trial(record).is_some() || main_cpu.is_some_and(|main| record.cpu != main)
    };
    let series = |Group { label, settings, trials }: Group| {
        // Setting by setting, so that a surplus at one size hides no gap at another.
        let by_setting = trials.chunk_by(|a, b| a.setting == b.setting);
        let present = by_setting.map(|same| same.iter().filter(is_present).count().min(expected));
        let sorted = sorted_by(trials.iter().filter_map(trial), |(sizes, _)| sizes[0]);
        let mut series = Series::unfitted(&label, sizes, sorted);
        series.missing = (settings.len() * expected).saturating_sub(present.sum());
        series.settings = settings;
        let is_of_function = trials.first().is_some_and(|record| record.unit == UNIT_OF_FUNCTIONS);
        if is_of_function && measure == "time" { series.allowing_for_caches() } else { series }
    };
    Group::all(run, experiment, &[x]).into_iter().map(series).collect()
}

/// The values of some parameters, if each is a number.
pub(super) fn sizes_of(setting: &Setting, names: &[String]) -> Option<Vec<f64>> {
    names.iter().map(|name| setting.params.get(name)?.number()).collect()
}

/// Whether a measure is the time of a whole process, under whose start-up the work may be hidden.
pub(super) fn includes_start_up(run: &Run, part: &Experiment, measure: Measure) -> bool {
    let has_command = run.manifest.study.commands_of(part).next().is_some();
    has_command && measure.is_timed && COMMON.contains(&measure)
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

/// A parameter's value as a label gives it: "tree", or "d = 8".
pub(super) fn value_label(name: &str, value: &Value) -> String {
    match value {
        Value::Text(text) => text.clone(),
        Value::Number(number) => format!("{name} = {number}"),
    }
}

fn label(setting: &Setting, varied: &[String]) -> String {
    let part =
        |name: &String| setting.get(name).map_or(String::new(), |own| value_label(name, &own));
    if varied.is_empty() { setting.subject.clone() } else { varied.iter().map(part).join(", ") }
}
