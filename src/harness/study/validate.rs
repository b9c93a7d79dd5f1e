//! Finds a study's mistakes before anything is measured.

use std::path::Path;

use itertools::Itertools;
use shiftbench_base::{Locate, Parameter, Params, Result, ensure, limit};
use shiftbench_learn::internal::{CLUSTERING, dataset, file_warnings};

use super::names::{check_distinct, check_known, check_name};
use super::{CPU, Experiment, IDENTITY, MESSAGE, Study, is_word, with_base};
use crate::harness::subjects::measure::COMMON;
use crate::harness::subjects::{Program, Registry, Subject, TimedCommand};

const MAX_TRIALS: f64 = 1e6;

impl Study {
    /// Fails unless the study is small enough to be laid out.
    pub fn check_size(&self) -> Result<()> {
        let trials = |experiment: &Experiment| {
            let lengths = experiment.lengths().into_iter().map(|(_, length)| length.max(1) as f64);
            lengths.product::<f64>() * self.repetitions_of(experiment).max(1) as f64
        };
        let trials: f64 = self.experiments.iter().map(trials).sum();
        limit!(Work, trials, MAX_TRIALS, "the study is past the limit of {MAX_TRIALS} trials");
        Ok(())
    }

    /// Fails unless every experiment can be expanded into settings.
    pub fn check_grids(&self) -> Result<()> {
        self.check_size()?;
        for experiment in &self.experiments {
            experiment.points().at(|| format!("experiment `{}`", experiment.name))?;
        }
        Ok(())
    }

    /// Checks a study that has been [declared](Self::declare), and returns the warnings of the files
    /// that it reads from `base`.
    pub fn validate(&self, registry: &Registry, base: &Path) -> Result<Vec<String>> {
        self.check_grids()?;
        check_name(&self.name).at(|| "`name`")?;
        ensure!(self.name != "reference", "the name `reference` is kept for committed results");
        ensure!(!self.experiments.is_empty(), "the study has no experiments");
        check_distinct(self.experiments.iter().map(|experiment| &experiment.name))?;
        check_distinct(self.outside_subjects().map(Subject::name))?;
        for program @ Program { name, command, memory_limit_mb, .. } in &self.programs {
            let checked = self.check_outside(program, command, *memory_limit_mb, registry);
            checked.and_then(|()| program.check()).at(|| format!("program `{name}`"))?;
        }
        for own @ TimedCommand { name, command, memory_limit_mb, .. } in &self.commands {
            let checked = self.check_outside(own, command, *memory_limit_mb, registry);
            checked.and_then(|()| check_measures(own)).at(|| format!("command `{name}`"))?;
        }
        let mut warnings = Vec::new();
        for experiment in &self.experiments {
            let found = self.check_experiment(experiment, registry, base);
            warnings.extend(found.at(|| format!("experiment `{}`", experiment.name))?);
        }
        self.check_questions()?;
        Ok(warnings.into_iter().unique().collect())
    }

    fn check_outside(
        &self,
        subject: &dyn Subject,
        command: &[String],
        memory_mb: Option<u64>,
        registry: &Registry,
    ) -> Result<()> {
        check_name(subject.name())?;
        ensure!(registry.subject(subject.name()).is_err(), "a built-in subject has that name");
        ensure!(command.first().is_some_and(|name| !name.is_empty()), "`command` is empty");
        ensure!(memory_mb != Some(0), "`memory_limit_mb` must be positive");
        let measures = self.subject_names().flat_map(|name| self.measures_of_subject(name));
        let names = measures.map(|measure| measure.name);
        let taken = names.chain(IDENTITY).chain([MESSAGE, "threads"]).collect_vec();
        for parameter in subject.declared_parameters() {
            let name = parameter.name;
            ensure!(is_word(name), "the parameter `{name}` must be a word");
            let is_taken = taken.iter().any(|column| column.eq_ignore_ascii_case(name));
            ensure!(!is_taken, "the parameter `{name}` has the name of a column of trials.csv");
            if let Some(default) = parameter.default() {
                let mut params = Params::default();
                params.set(name, default);
                parameter.check_type(&params).at(|| "`default`")?;
            }
        }
        Ok(())
    }

    fn check_experiment(
        &self,
        experiment: &Experiment,
        registry: &Registry,
        base: &Path,
    ) -> Result<Vec<String>> {
        let Experiment { name, subject, workload, .. } = experiment;
        check_name(name)?;
        ensure!(self.repetitions_of(experiment) > 0, "`repetitions` must be at least 1");
        let limit = experiment.time_limit.or(self.time_limit).unwrap_or(1.0);
        ensure!(
            limit > 0.0 && limit <= 1e8,
            "`time_limit` must be above 0 and at most 1e8 seconds"
        );
        for (key, names) in [("subject", subject), ("workload", workload)] {
            ensure!(!names.items().is_empty(), "`{key}` is empty");
            check_distinct(names.items())?;
        }
        let known = self.parameters_of(experiment, registry);
        experiment.check_names(&known)?;
        self.check_threads_and_copies(experiment)?;
        let warnings = self.check_values(experiment, registry, base)?;
        let points = experiment.points()?;
        ensure!(!points.is_empty(), "`filter` keeps no point of the grid");
        // These slips would otherwise fail every trial, one at a time.
        for point in &points {
            point.count("threads", 1..=4096)?;
            known.iter().try_for_each(|parameter| parameter.check_type(point))?;
        }
        Ok(warnings)
    }

    /// Refuses the ways of running a trial that would spoil what it measures.
    fn check_threads_and_copies(&self, experiment: &Experiment) -> Result<()> {
        let Experiment { name, subject, params, threads, copies, .. } = experiment;
        let has_outside_program = subject.items().iter().any(|name| self.is_outside(name));
        let has_protocol = self.programs.iter().any(|own| subject.items().contains(&own.name));
        ensure!(
            !self.roles_of(name).counts_instructions || (threads.is_none() && !has_protocol),
            "instructions cannot be counted with `threads`, or for an outside program"
        );
        ensure!(
            !self.roles_of(name).takes_profile || threads.is_none(),
            "a profile covers one thread, so it cannot be taken with `threads`"
        );
        ensure!(copies.is_none() || threads.is_some(), "`copies` needs `threads`");
        ensure!(
            copies.is_none() || !has_outside_program,
            "`copies` would time an outside program's start-up"
        );
        ensure!(
            copies.is_none() || !params.contains_key("reference"),
            "`copies` would time the `reference` too"
        );
        ensure!((1..=100_000).contains(&copies.unwrap_or(1)), "`copies` must be from 1 to 100000");
        Ok(())
    }

    /// Checks each value in the grid, and returns the warnings from reading the files among them.
    fn check_values(
        &self,
        experiment: &Experiment,
        registry: &Registry,
        base: &Path,
    ) -> Result<Vec<String>> {
        let mut warnings = Vec::new();
        for (name, values) in experiment.grid() {
            ensure!(!values.is_empty(), "`{name}` has no values");
            check_distinct(&values).at(|| format!("`{name}`"))?;
            for value in values {
                let text = value.to_string();
                ensure!(!text.is_empty(), "`{name}` has an empty value");
                ensure!(!text.contains(char::is_control), "`{name}` holds a control character");
                let mut params = Params::default();
                params.set(&name, value);
                let params = with_base(&params, &self.roles_of(&experiment.name).paths, base);
                warnings.extend(experiment.read_files(&params, registry)?);
            }
        }
        Ok(warnings)
    }
}

/// A table's reader ignores the case of its headings, so a measure's name has no capitals.
fn check_measures(command: &TimedCommand) -> Result<()> {
    let own = command.measures.iter().map(|measure| measure.name.as_str());
    for name in own.clone() {
        ensure!(
            is_word(name) && name == name.to_lowercase(),
            "the measure `{name}` must be a word in lower case"
        );
    }
    let fixed = COMMON.iter().map(|measure| measure.name).chain(IDENTITY).chain([CPU, MESSAGE]);
    check_distinct(own.chain(fixed))
}

impl Experiment {
    /// Each parameter must be read by a subject, a workload or a formula.
    fn check_names(&self, known: &[Parameter]) -> Result<()> {
        let known = known.iter().map(|parameter| parameter.name).unique().collect_vec();
        let sources = self.formulas.keys().flat_map(|name| self.sources_of(name)).collect_vec();
        for name in self.params.keys().chain(self.formulas.keys()) {
            if !sources.contains(name) {
                check_known("parameter", name, &known)?;
            }
            ensure!(
                !(self.params.contains_key(name) && self.formulas.contains_key(name)),
                "`{name}` has both values and a formula"
            );
        }
        Ok(())
    }

    /// Reads the file that a parameter names, if it names one, and returns its warnings.
    fn read_files(&self, params: &Params, registry: &Registry) -> Result<Vec<String>> {
        let mut warnings = Vec::new();
        for workload in self.workload.items() {
            let workload = registry.workload(workload)?;
            if let Some(file) = params.text("file") {
                warnings.extend(file_warnings(workload, &file)?);
            } else if params.get("data").is_some() && workload.name == CLUSTERING.name {
                dataset(params)?;
            }
        }
        Ok(warnings)
    }
}
