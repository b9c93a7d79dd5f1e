//! What a study's subjects and workloads declare, in the form that a run stores.
//!
//! A run keeps its own copy, so that it can be judged by a build that lacks its subjects.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use shiftbench_base::{Locate, Parameter, ParameterKind, Phase, Result, Value};

use super::{Experiment, List, Setting, Study};
use crate::harness::subjects::measure::{
    COMMON, COUNTING, ELAPSED, INSTRUCTIONS, MeasureKind, PROBE, PROFILED, in_phase,
};
use crate::harness::subjects::{Better, Measure, OwnParameter, Registry, Subject};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Declarations {
    experiments: BTreeMap<String, Roles>,
    subject_defaults: BTreeMap<String, Defaults>,
    workload_defaults: BTreeMap<String, Defaults>,
    /// Each subject's own measures.
    measures: BTreeMap<String, Vec<StoredMeasure>>,
    /// The phases of each subject that is profiled. The last is whatever it does not mark.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    phases: BTreeMap<String, Vec<String>>,
    /// What an earlier run predicts that a trial of each setting takes. Shards are dealt by it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    seconds: BTreeMap<String, f64>,
}

type Defaults = BTreeMap<String, Value>;

/// What the parameters that one experiment sets are for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Roles {
    /// Each size, with a guess at the power of it by which a trial's duration grows.
    pub sizes: BTreeMap<String, f64>,
    /// Those that name files.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    pub counts_instructions: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub takes_profile: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct StoredMeasure {
    name: String,
    unit: String,
    kind: MeasureKind,
    better: Option<Better>,
    is_timed: bool,
    is_per_unit: bool,
    label: String,
}

impl StoredMeasure {
    fn new(measure: &Measure) -> Self {
        let Measure { name, unit, kind, better, is_timed, is_per_unit, label } = *measure;
        let [name, unit, label] = [name, unit, label].map(String::from);
        Self { name, unit, kind, better, is_timed, is_per_unit, label }
    }

    fn borrow(&self) -> Measure<'_> {
        let &Self { ref name, ref unit, kind, better, is_timed, is_per_unit, ref label } = self;
        Measure { name, unit, kind, better, is_timed, is_per_unit, label }
    }
}

impl Declarations {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Drops the further runs of a trial that take its profile and, unless they are kept, those
    /// that count its instructions.
    pub fn run_each_trial_once(&mut self, keeps_counts: bool) {
        for roles in self.experiments.values_mut() {
            roles.counts_instructions &= keeps_counts;
            roles.takes_profile = false;
        }
    }

    /// Notes a subject's phases, and a measure for each one's part of the work and of the time.
    fn add_phases(&mut self, subject: &dyn Subject) {
        if subject.phases().is_empty() || self.phases.contains_key(subject.name()) {
            return;
        }
        let phases = subject.phases().iter().chain([&Phase::OTHER]).map(|phase| phase.name);
        let measures = phases.clone().cartesian_product(PROFILED).map(|(phase, whole)| {
            let name = &in_phase(whole.name, phase);
            let label = &format!("{} in {phase}", whole.label);
            StoredMeasure::new(&Measure { name, label, ..whole })
        });
        self.measures.entry(subject.name().into()).or_default().extend(measures);
        self.phases.insert(subject.name().into(), phases.map(String::from).collect());
    }
}

impl Study {
    /// Notes what the subjects and workloads declare, and gives each value its declared type.
    pub fn declare(&mut self, registry: &Registry) -> Result<()> {
        self.check_size()?;
        let mut declared = self.declared_measures(registry);
        let mut experiments = Vec::new();
        for experiment in &self.experiments {
            let place = || format!("experiment `{}`", experiment.name);
            let parameters = self.parameters_of(experiment, registry);
            let typed = self.with_types(experiment, &parameters);
            let roles = self.roles(&typed, &parameters);
            for name in experiment.subject.items() {
                let subject = self.subject(name, registry).at(place)?;
                if roles.takes_profile {
                    declared.add_phases(subject);
                }
                let own = defaults(&subject.declared_parameters());
                declared.subject_defaults.insert(name.clone(), own);
            }
            for name in experiment.workload.items() {
                let own = defaults(registry.workload(name).at(place)?.parameters);
                declared.workload_defaults.insert(name.clone(), own);
            }
            declared.experiments.insert(typed.name.clone(), roles);
            experiments.push(typed);
        }
        self.experiments = experiments;
        self.declared = declared;
        Ok(())
    }

    /// The same for the study of a run in results format 1, which declared nothing. There any text
    /// that looked like a number was one, and sizes and paths were known by their names.
    pub fn declare_as_format_1(&mut self) {
        let registry = Registry::default();
        let mut declared = self.declared_measures(&registry);
        for list in self.experiments.iter_mut().flat_map(|e| e.params.values_mut()) {
            list.items_mut().iter_mut().for_each(|value| *value = as_number(value));
        }
        for experiment in &self.experiments {
            let parameters = experiment.params.keys().map(|n| OwnParameter::named(n)).collect_vec();
            let labels = self.roles(experiment, &self.parameters_of(experiment, &registry)).labels;
            let roles = Roles { labels, ..self.roles(experiment, &parameters) };
            declared.experiments.insert(experiment.name.clone(), roles);
        }
        self.declared = declared;
    }

    /// What an experiment's subjects and workloads declare, as far as they are known.
    pub(super) fn parameters_of<'a>(
        &'a self,
        experiment: &Experiment,
        registry: &'a Registry,
    ) -> Vec<Parameter<'a>> {
        let subjects = experiment.subject.items().iter().map(|name| self.subject(name, registry));
        let workloads = experiment.workload.items().iter().map(|name| registry.workload(name));
        let mut all = Vec::new();
        subjects.flatten().for_each(|subject| all.extend(subject.declared_parameters()));
        workloads.flatten().for_each(|workload| all.extend(workload.parameters));
        all
    }

    fn declared_measures(&self, registry: &Registry) -> Declarations {
        let mut declared = Declarations::default();
        for subject in self.subject_names().filter_map(|name| self.subject(name, registry).ok()) {
            let measures = subject.declared_measures().iter().map(StoredMeasure::new).collect();
            declared.measures.insert(subject.name().into(), measures);
        }
        declared
    }

    /// Text stays text, unless its parameter is declared numeric or is the axis of a figure. Text
    /// that stands alone for a number, and is not one, is a formula.
    fn with_types(&self, experiment: &Experiment, parameters: &[Parameter]) -> Experiment {
        let mut typed = Experiment { params: BTreeMap::new(), ..experiment.clone() };
        let axes = self.needs_of(&experiment.name).axes;
        for (name, mut list) in experiment.params.clone() {
            let is_numeric =
                parameters.iter().any(|known| known.name == name && known.is_numeric());
            for value in list.items_mut() {
                if is_numeric || axes.contains(&&name) {
                    *value = as_number(value);
                } else if let Value::Text(text) = value {
                    // A table's fields are trimmed when they are read.
                    *text = text.trim().into();
                }
            }
            match list {
                List::One(Value::Text(formula)) if is_numeric => {
                    typed.formulas.insert(name, formula);
                }
                list => _ = typed.params.insert(name, list),
            }
        }
        typed
    }

    fn roles(&self, experiment: &Experiment, parameters: &[Parameter]) -> Roles {
        let mut roles = Roles::default();
        let needs = self.needs_of(&experiment.name);
        for parameter in parameters.iter().filter(|parameter| experiment.sets(parameter.name)) {
            let name = parameter.name.to_owned();
            roles.sizes.extend(parameter.size_power.map(|power| (name.clone(), power)));
            if parameter.label != name {
                roles.labels.insert(name.clone(), parameter.label.into());
            }
            if parameter.kind == ParameterKind::Path && !roles.paths.contains(&name) {
                roles.paths.push(name);
            }
        }
        // Whatever a claim expects a cost to grow with is a size too.
        for name in needs.sizes.into_iter().filter(|name| *name != "threads") {
            roles.sizes.entry(name.clone()).or_insert(1.0);
        }
        roles.takes_profile = needs.has_profile;
        roles.counts_instructions = experiment.instructions
            || (roles.takes_profile && self.commands_of(experiment).next().is_some())
            || needs.measures.iter().any(|&name| name == INSTRUCTIONS.name);
        roles
    }

    pub fn expect_durations(&mut self, seconds: BTreeMap<String, f64>) {
        self.declared.seconds = seconds;
    }

    pub fn predicted_seconds(&self, setting: &Setting) -> Option<f64> {
        let seconds = &self.declared.seconds;
        (!seconds.is_empty()).then(|| seconds.get(&setting.to_string()).copied()).flatten()
    }

    /// Whether the two would deal their trials to the same shards.
    pub fn deals_as(&self, other: &Self) -> bool {
        let sizes = |study: &Self| {
            Vec::from_iter(study.declared.experiments.values().map(|roles| roles.sizes.clone()))
        };
        self.declared.seconds == other.declared.seconds && sizes(self) == sizes(other)
    }

    pub fn roles_of(&self, experiment: &str) -> &Roles {
        static NONE: LazyLock<Roles> = LazyLock::new(Roles::default);
        self.declared.experiments.get(experiment).unwrap_or(&NONE)
    }

    /// The phases of a subject, if it declares any and is profiled.
    pub fn phases_of(&self, subject: &str) -> &[String] {
        self.declared.phases.get(subject).map_or(&[], Vec::as_slice)
    }

    /// The trials of each setting that should have a measure. Most measures are in all of them.
    pub fn trials_with(&self, experiment: &Experiment, measure: &str) -> usize {
        let phases = experiment.subject.items().iter().flat_map(|subject| self.phases_of(subject));
        let mut profiled = phases.cartesian_product(PROFILED);
        let is_taken_once = (measure == INSTRUCTIONS.name && !experiment.instructions)
            || profiled.any(|(phase, whole)| in_phase(whole.name, phase) == measure);
        if is_taken_once { 1 } else { self.repetitions_of(experiment) }
    }

    /// What an axis calls a parameter.
    pub fn label_of<'a>(&'a self, experiment: &str, parameter: &'a str) -> &'a str {
        self.roles_of(experiment).labels.get(parameter).map_or(parameter, String::as_str)
    }

    /// A parameter's value in a setting, or else the default that its subject or workload used.
    pub fn value_used<'a>(&'a self, setting: &'a Setting, name: &str) -> Option<&'a Value> {
        let of_subject = || self.declared.subject_defaults.get(&setting.subject)?.get(name);
        let of_workload = || self.declared.workload_defaults.get(&setting.workload)?.get(name);
        setting.params.get(name).or_else(of_subject).or_else(of_workload)
    }

    /// The name of every parameter that an experiment sets or that has a default, in order.
    pub fn parameters(&self) -> Vec<String> {
        let Declarations { subject_defaults, workload_defaults, .. } = &self.declared;
        let defaults = subject_defaults.values().chain(workload_defaults.values());
        let set = self.experiments.iter().flat_map(Experiment::parameters);
        set.chain(defaults.flat_map(Defaults::keys).cloned()).sorted().dedup().collect()
    }

    /// Every measure that a subject's trials may have.
    pub fn measures_of_subject(&self, subject: &str) -> impl Iterator<Item = Measure<'_>> {
        let own = self.declared.measures.get(subject).into_iter().flatten();
        let fixed = COMMON.iter().chain(&[INSTRUCTIONS, COUNTING, ELAPSED, PROBE]);
        fixed.copied().chain(own.map(StoredMeasure::borrow))
    }

    /// A measure as the first of an experiment's subjects that has it declares it. A command's
    /// printed figure needs no declaration. It is then fitted as a cost, but has no better
    /// direction, since it may as well be a rate.
    pub fn measure<'a>(&'a self, experiment: &str, name: &'a str) -> Measure<'a> {
        let subjects = self.experiment(experiment).into_iter().flat_map(|e| e.subject.items());
        let mut all = subjects.flat_map(|subject| self.measures_of_subject(subject));
        let printed = Measure { better: None, ..Measure::cost(name, "") };
        all.find(|measure| measure.name == name).unwrap_or(printed)
    }
}

fn defaults(parameters: &[Parameter]) -> Defaults {
    let mut defaults = Defaults::new();
    defaults.extend(parameters.iter().filter_map(|own| Some((own.name.into(), own.default()?))));
    defaults
}

fn as_number(value: &Value) -> Value {
    Value::parse(value.to_string().trim())
}
