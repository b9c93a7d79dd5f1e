//! An experiment, and how its grid expands into points.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use shiftbench_base::{Locate, Params, Result, Value, ensure};
use shiftbench_growth::internal::Formula;
use shiftbench_learn::Workload;

/// The parameter that a run of two builds adds, and its values.
pub(crate) const BUILD: &str = "build";
pub(crate) const BUILDS: [&str; 2] = ["base", "new"];

/// Every combination of some subjects, workloads and parameter values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Experiment {
    pub name: String,
    pub subject: List<String>,
    #[serde(default = "no_workload")]
    pub workload: List<String>,
    #[serde(default)]
    pub params: BTreeMap<String, List<Value>>,
    /// Parameters that are computed from those in `params`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub formulas: BTreeMap<String, String>,
    /// A formula that is not zero at the points of the grid that are to be kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub filter: Option<String>,
    pub repetitions: Option<usize>,
    pub time_limit: Option<f64>,
    /// Runs each trial alone on the machine, on each of these numbers of threads.
    pub threads: Option<Threads>,
    /// With `threads`: the independent copies of the trial that share them.
    pub copies: Option<usize>,
    /// Counts machine instructions in every repetition, even if no claim, model or figure uses them.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub instructions: bool,
    /// Whether each setting is measured with two builds.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_builds: bool,
}

fn no_workload() -> List<String> {
    List::One(Workload::NOTHING.name.into())
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", expecting = "expected \"all\" or a list of thread counts")]
pub(crate) enum Threads {
    All,
    #[serde(untagged)]
    Counts(List<usize>),
}

/// One value, or several.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a name or a number, or a list of them")]
pub(crate) enum List<T> {
    One(T),
    Many(Vec<T>),
}

impl<T> List<T> {
    pub fn items(&self) -> &[T] {
        match self {
            Self::One(item) => std::slice::from_ref(item),
            Self::Many(items) => items,
        }
    }

    pub fn items_mut(&mut self) -> &mut [T] {
        match self {
            Self::One(item) => std::slice::from_mut(item),
            Self::Many(items) => items,
        }
    }
}

impl Experiment {
    /// The values of each listed parameter, `threads` and `build` among them.
    pub fn grid(&self) -> BTreeMap<String, Vec<Value>> {
        let mut grid = BTreeMap::new();
        grid.extend(self.params.iter().map(|(name, list)| (name.clone(), list.items().to_vec())));
        if let Some(Threads::Counts(counts)) = &self.threads {
            let counts = counts.items().iter().map(|&count| Value::Number(count as f64));
            grid.insert("threads".into(), counts.collect());
        }
        if self.has_builds {
            grid.insert(BUILD.into(), BUILDS.map(|name| Value::Text(name.into())).into());
        }
        grid
    }

    /// The names of the parameters that it lists or computes.
    pub fn parameters(&self) -> impl Iterator<Item = String> {
        self.grid().into_keys().chain(self.formulas.keys().cloned())
    }

    pub fn sets(&self, parameter: &str) -> bool {
        self.parameters().any(|name| name == parameter)
    }

    /// The points of the grid that pass the filter, each with its computed parameters.
    pub fn points(&self) -> Result<Vec<Params>> {
        let grid = self.grid();
        let point = |values: Vec<&Value>| {
            let mut params = Params::default();
            grid.keys().zip(values).for_each(|(name, value)| params.set(name, value.clone()));
            params
        };
        let points = grid.values().multi_cartesian_product().map(point).collect_vec();
        let mut completed = points.clone();
        for (name, text) in &self.formulas {
            let place = || format!("`{name}`");
            let formula = Formula::parse(text).at(place)?;
            for (listed, point) in points.iter().zip(&mut completed) {
                point.set(name, Value::Number(formula.at(listed).at(place)?));
            }
        }
        let Some(text) = &self.filter else { return Ok(completed) };
        let filter = Formula::parse(text).at(|| "`filter`")?;
        let keep = |point| Ok((filter.at(&point).at(|| "`filter`")? != 0.0).then_some(point));
        completed.into_iter().map(keep).flatten_ok().collect()
    }

    /// The listed parameters from which one is computed, or else the parameter itself.
    pub fn sources_of(&self, parameter: &str) -> Vec<String> {
        match self.formulas.get(parameter).map(|text| Formula::parse(text)) {
            Some(Ok(formula)) => formula.names().into_iter().map(String::from).unique().collect(),
            _ => vec![parameter.into()],
        }
    }

    /// What differs between this experiment's settings, besides the given parameters and those
    /// that are computed.
    pub fn varied(&self, besides: &[&String]) -> Vec<String> {
        let besides = besides.iter().flat_map(|name| self.sources_of(name)).collect_vec();
        let varies = |(name, length): &(String, usize)| *length > 1 && !besides.contains(name);
        self.lengths().into_iter().filter(varies).map(|(name, _)| name).collect()
    }

    /// How many subjects and workloads it lists, and how many values of each parameter.
    pub(super) fn lengths(&self) -> Vec<(String, usize)> {
        let lists = [("subject", &self.subject), ("workload", &self.workload)];
        let mut lengths = Vec::from(lists.map(|(name, list)| (name.into(), list.items().len())));
        lengths.extend(self.grid().into_iter().map(|(name, values)| (name, values.len())));
        lengths
    }

    /// The experiment with only these values of a parameter, or of `subject` or `workload`.
    pub fn keeping(mut self, name: &str, values: &[Value]) -> Result<Self> {
        ensure!(!values.is_empty(), "no value of `{name}` is kept");
        ensure!(
            !self.formulas.contains_key(name),
            "`{name}` is computed, so select the values that it is computed from"
        );
        let settings = self.settings();
        let mut kept = Vec::new();
        for value in values {
            let mut all = settings.iter().filter_map(|setting| setting.get(name));
            let own = all.find(|own| own.to_string() == value.to_string());
            ensure!(own.is_some(), "experiment `{}` has no {name} = {value}", self.name);
            kept.extend(own);
        }
        let names = || List::Many(kept.iter().map(Value::to_string).collect());
        match name {
            "subject" => self.subject = names(),
            "workload" => self.workload = names(),
            BUILD if self.has_builds => {
                self.has_builds = false;
                self.params.insert(name.into(), List::Many(kept));
            }
            "threads" => {
                let counts = kept.iter().filter_map(Value::number).map(|count| count as usize);
                self.threads = Some(Threads::Counts(List::Many(counts.collect())));
            }
            _ => _ = self.params.insert(name.into(), List::Many(kept)),
        }
        Ok(self)
    }
}
