//! What a study asks of its measurements. None of it changes what is measured, except that
//! naming `instructions` has them counted, and asking for a profile has it taken.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use shiftbench_base::{Params, Result, Value};
use shiftbench_growth::CostModel;

use super::{Criterion, Experiment, List, Study};

/// A statement about how an experiment's costs grow with one of its parameters.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct StudyClaim {
    pub id: String,
    #[serde(default)]
    pub about: String,
    /// What its figure is titled if it is refuted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub if_refuted: Option<String>,
    /// The question that it helps to answer. A report groups claims and models by it.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub question: String,
    pub experiment: String,
    pub x: String,
    pub rule: Criterion,
    /// For a polynomial, the degree that theory predicts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub degree: Option<Degree>,
    /// For the rule `stated-degree`, the value of `x` at which the first measure is forecast.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub forecast: Option<f64>,
    /// Marks a claim that is known to be false, to check that its rule can refute one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub control: bool,
    #[serde(default = "work_and_time")]
    pub measures: Vec<String>,
    /// A formula in the parameters, by which each measure is divided.
    pub divided_by: Option<String>,
    /// Whether to fit a plain power to the means. By default, signed measures get one.
    pub means: Option<bool>,
    #[serde(default)]
    pub only: Selection,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a degree, or a table of one for each measure")]
pub(crate) enum Degree {
    OfAll(f64),
    OfEach(BTreeMap<String, f64>),
}

impl StudyClaim {
    /// What it says, as a sentence without its full stop.
    pub fn statement(&self) -> String {
        match self.about.trim_end_matches('.') {
            "" => format!("{}, in {}", self.rule, self.x),
            about => about.into(),
        }
    }

    pub fn degree_of(&self, measure: &str) -> Option<f64> {
        match self.degree.as_ref()? {
            Degree::OfAll(degree) => Some(*degree),
            Degree::OfEach(degrees) => degrees.get(measure).copied(),
        }
    }
}

/// A request for one formula for a cost in several sizes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct JointModel {
    pub id: String,
    #[serde(default)]
    pub about: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub question: String,
    pub experiment: String,
    pub sizes: Vec<String>,
    #[serde(default = "work_and_time")]
    pub measures: Vec<String>,
    #[serde(default)]
    pub only: Selection,
    /// The values of the sizes at which to predict the cost.
    #[serde(default)]
    pub predict: Vec<BTreeMap<String, f64>>,
    /// A measure that counts the parts of the cost. The model is then the product of one for that
    /// count and one for the cost of a part.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parts: Option<String>,
    /// Experiments at larger sizes, which the model is not fitted to and must forecast.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub forecast: Vec<String>,
}

impl JointModel {
    pub fn targets(&self) -> impl Iterator<Item = Params> {
        self.predict.iter().map(|sizes| {
            sizes.iter().fold(Params::default(), |params, (name, &size)| params.with(name, size))
        })
    }
}

/// A request for each phase's share of the work and of the time, against one size. For a command,
/// it is each function's share of the instructions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Profile {
    pub id: String,
    #[serde(default)]
    pub about: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub question: String,
    pub experiment: String,
    pub x: String,
    /// The phases to show apart, if not all. The rest then count as `other`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub phases: Vec<String>,
    /// The value of `x` at which to predict each part's cost.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub predict: Option<f64>,
    #[serde(default)]
    pub only: Selection,
}

/// The values to keep of some parameters, or of `subject` or `workload`.
pub(crate) type Selection = BTreeMap<String, List<Value>>;

/// A measure against one parameter or, as a heat map, against two.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Figure {
    pub id: String,
    #[serde(default)]
    pub about: String,
    pub experiment: String,
    pub x: String,
    pub y: Option<String>,
    pub measure: String,
    /// Whether the measure is a cost, to be drawn on a log axis with its fitted law.
    #[serde(default = "yes")]
    pub fit: bool,
    #[serde(default)]
    pub only: Selection,
}

/// Each subject's error against its cost, at each value of some sizes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Frontier {
    pub id: String,
    #[serde(default)]
    pub about: String,
    pub experiments: Vec<String>,
    /// What to call an experiment's subject, where two experiments have the same one.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    pub by: List<String>,
    pub cost: String,
    pub error: String,
    /// The error at which the subjects' costs are compared.
    pub goal: f64,
}

/// What a study's questions need of one experiment.
#[derive(Default)]
pub(super) struct Needs<'a> {
    /// The parameters against which it is plotted.
    pub axes: Vec<&'a String>,
    /// Those in which a claim or a model is about its growth.
    pub sizes: Vec<&'a String>,
    pub measures: Vec<&'a String>,
    pub has_profile: bool,
}

fn yes() -> bool {
    true
}

fn work_and_time() -> Vec<String> {
    vec!["work".into(), "time".into()]
}

impl Study {
    /// This study's experiments, with what another study asks of them.
    pub fn with_questions_of(&self, edited: &Self) -> Result<Self> {
        let study = Self {
            claims: edited.claims.clone(),
            models: edited.models.clone(),
            figures: edited.figures.clone(),
            frontiers: edited.frontiers.clone(),
            profiles: edited.profiles.clone(),
            key_figures: edited.key_figures.clone(),
            lines: edited.lines.clone(),
            ..self.clone()
        };
        study.check_questions().map(|()| study)
    }

    /// Whether any claim names the question that it helps to answer.
    pub fn asks_questions(&self) -> bool {
        self.claims.iter().any(|claim| !claim.question.is_empty())
    }

    /// The experiments of an edited study that this one does not measure alike. Files are left
    /// aside, since the command line can name them.
    pub fn experiments_that_differ<'a>(&self, edited: &'a Self) -> Vec<&'a String> {
        let written = |experiment: &Experiment, name: &String| {
            let listed = experiment.params.get(name).map(|list| list.items().iter().join("\n"));
            experiment.formulas.get(name).cloned().or(listed)
        };
        let is_same = |theirs: &Experiment| {
            let Ok(ours) = self.experiment(&theirs.name) else { return false };
            let paths = &self.roles_of(&ours.name).paths;
            let mut names = ours.parameters().chain(theirs.parameters());
            names
                .all(|name| paths.contains(&name) || written(ours, &name) == written(theirs, &name))
                && ours.subject.items() == theirs.subject.items()
                && ours.workload.items() == theirs.workload.items()
                && ours.filter == theirs.filter
                && self.repetitions_of(ours) == edited.repetitions_of(theirs)
        };
        let differing = edited.experiments.iter().filter(|theirs| !is_same(theirs));
        differing.map(|theirs| &theirs.name).collect()
    }

    /// The models that the study lists. If it lists none, each experiment that varies several sizes
    /// widely enough gets one.
    pub fn joint_models(&self) -> Vec<JointModel> {
        if !self.models.is_empty() {
            return self.models.clone();
        }
        let model = |experiment: &Experiment| {
            let is_wide = |size: &&String| {
                experiment.params.contains_key(*size)
                    && experiment.axis(size, true).is_ok_and(|count| count >= 4)
            };
            let sizes = self.roles_of(&experiment.name).sizes.keys();
            let sizes = sizes.filter(is_wide).cloned().collect_vec();
            (2..=CostModel::MAX_SIZES).contains(&sizes.len()).then(|| JointModel {
                id: format!("{}-model", experiment.name),
                experiment: experiment.name.clone(),
                sizes,
                measures: work_and_time(),
                ..JointModel::default()
            })
        };
        self.experiments.iter().filter_map(model).collect()
    }

    /// A claim's part of its experiment without one subject, and the same part for that subject
    /// alone.
    pub fn split_off(&self, claim: &StudyClaim, subject: &str) -> Result<[Experiment; 2]> {
        let mut others = self.part(&claim.experiment, &claim.only)?;
        let all_subjects = self.experiment(&claim.experiment)?.subject.clone();
        let whole = Experiment { subject: all_subjects, ..others.clone() };
        let alone = whole.keeping("subject", &[Value::Text(subject.into())])?;
        let rest = others.subject.items().iter().filter(|own| *own != subject);
        others.subject = List::Many(rest.cloned().collect());
        Ok([others, alone])
    }

    pub(super) fn needs_of(&self, experiment: &String) -> Needs<'_> {
        let mut needs = Needs::default();
        for claim in self.claims.iter().filter(|claim| claim.experiment == *experiment) {
            needs.axes.push(&claim.x);
            needs.sizes.extend(claim.rule.is_on_growth().then_some(&claim.x));
            needs.measures.extend(&claim.measures);
            needs.measures.extend(claim.rule.other_measure());
        }
        for model in &self.models {
            if model.experiment == *experiment || model.forecast.contains(experiment) {
                needs.axes.extend(&model.sizes);
                needs.sizes.extend(&model.sizes);
                needs.measures.extend(&model.measures);
            }
        }
        for figure in self.figures.iter().filter(|figure| figure.experiment == *experiment) {
            needs.axes.push(&figure.x);
            needs.axes.extend(&figure.y);
            needs.measures.push(&figure.measure);
        }
        for frontier in self.frontiers.iter().filter(|own| own.experiments.contains(experiment)) {
            needs.axes.extend(frontier.by.items());
        }
        for profile in self.profiles.iter().filter(|profile| profile.experiment == *experiment) {
            needs.axes.push(&profile.x);
            needs.has_profile = true;
        }
        needs
    }
}
