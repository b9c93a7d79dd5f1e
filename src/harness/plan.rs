//! From an experiment's grid to its settings, and from a setting to its seeds.

use std::fmt;
use std::path::Path;

use super::Experiment;
use crate::base::{Params, Seed, Value};
use crate::workloads::Workload;

/// The parameters that name a file. Where a file lies has no bearing on a seed.
pub(super) const PATHS: [&str; 2] = ["file", "data"];

/// One point of an experiment's grid. A trial is a setting and a repetition.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Setting {
    pub experiment: String,
    pub subject: String,
    pub workload: String,
    pub params: Params,
}

impl Experiment {
    pub fn settings(&self) -> Vec<Setting> {
        let mut grid = vec![Params::default()];
        for (name, values) in self.grid() {
            let with = |params: &Params, value: &Value| {
                let mut params = params.clone();
                params.set(&name, value.clone());
                params
            };
            grid = grid.iter().flat_map(|params| values.iter().map(|v| with(params, v))).collect();
        }
        let mut settings = Vec::new();
        for subject in self.subject.items() {
            for workload in self.workload.items() {
                settings.extend(grid.iter().map(|params| Setting {
                    experiment: self.name.clone(),
                    subject: subject.clone(),
                    workload: workload.clone(),
                    params: params.clone(),
                }));
            }
        }
        settings
    }

    /// What differs between this experiment's settings, besides the given parameters.
    pub fn varied(&self, besides: &[&String]) -> Vec<String> {
        let names = [("subject", &self.subject), ("workload", &self.workload)];
        let names = names.map(|(name, list)| (name.to_owned(), list.items().len()));
        let params = self.grid().into_iter().map(|(name, values)| (name, values.len()));
        let varies = |(name, count): &(String, usize)| *count > 1 && !besides.contains(&name);
        names.into_iter().chain(params).filter(varies).map(|(name, _)| name).collect()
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

    /// The subject's seed. It has 53 bits, so that a spreadsheet keeps it whole.
    pub(super) fn seed(&self, root: Seed, repetition: usize) -> Seed {
        let branch = root.child("subject").child(&self.subject).child(&self.workload);
        Seed(self.branch(branch, |name| name != "threads").index(repetition).0 >> 11)
    }

    /// The workload's seed, which ignores the subject, so that rivals get the same inputs.
    pub(super) fn input_seed(&self, root: Seed, repetition: usize, workload: &Workload) -> Seed {
        let branch = root.child("workload").child(workload.name);
        self.branch(branch, |name| workload.parameters.contains(&name)).index(repetition)
    }

    fn branch(&self, seed: Seed, matters: impl Fn(&str) -> bool) -> Seed {
        let params = self.params.iter().filter(|(name, _)| matters(name) && !PATHS.contains(name));
        params.fold(seed, |seed, (name, value)| seed.child(name).child(&value.to_string()))
    }

    /// A guess at the setting's cost relative to others of its experiment, until it is measured.
    pub(super) fn size(&self) -> f64 {
        let numbers = self.params.iter().filter_map(|(_, value)| value.number());
        numbers.map(|number| number.max(1.0)).product()
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { experiment, subject, workload, params } = self;
        write!(formatter, "{experiment}: {subject} on {workload} ({params})")
    }
}

/// The parameters with each file taken from the study's folder.
pub(super) fn with_base(params: &Params, base: &Path) -> Params {
    let mut params = params.clone();
    for name in PATHS {
        if let Some(file) = params.text(name) {
            params.set(name, Value::Text(base.join(file).to_string_lossy().into_owned()));
        }
    }
    params
}
