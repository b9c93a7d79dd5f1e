//! Everything that a study or a command can name.

use shiftbench_base::{Declared, Parameter, Phase, Result, invalid};
use shiftbench_learn::{Cells, EngineKind, Feedback, Tree, Workload};

use super::Subject;
use super::bodies::{INTEGRATOR, PREPARE, SAMPLER};
use super::experts::{EXPERTS, GUMBEL_LEMMA, SMALL_BALL};
use super::fixed::FIXED;
use super::learning::EngineSubject;
use super::rejection::REJECTION;
use super::tuner::TunerSubject;
use super::yardsticks::{ORDERED_MAP, SQUARE_ROOT_BLOCKS};

/// The engines, subjects and workloads on offer. The default holds the built-in ones.
///
/// Another crate adds its own and hands the result to [`cli::main`](crate::cli::main).
/// A later entry replaces an earlier one of the same name.
pub struct Registry {
    pub(crate) engines: Vec<EngineKind>,
    pub(crate) subjects: Vec<Box<dyn Subject>>,
    pub(crate) workloads: Vec<Declared<Workload>>,
}

impl Default for Registry {
    fn default() -> Self {
        let workloads = Workload::DECLARED.to_vec();
        let empty = Self { engines: Vec::new(), subjects: Vec::new(), workloads };
        let with_engines = EngineKind::BUILT_IN.into_iter().fold(empty, |registry, engine| {
            let phases: &[Phase] = match engine.item.name {
                "tree" => &Tree::PHASES,
                "cells" => &Cells::PHASES,
                _ => &[],
            };
            registry.with_profiled_engine(engine.item, engine.parameters, phases)
        });
        with_engines
            .with_subject(TunerSubject(Feedback::Full))
            .with_subject(TunerSubject(Feedback::SemiBandit))
            .with_subject(TunerSubject(Feedback::Bandit))
            .with_subject(ORDERED_MAP)
            .with_subject(SQUARE_ROOT_BLOCKS)
            .with_subject(FIXED)
            .with_subject(PREPARE)
            .with_subject(SAMPLER)
            .with_subject(REJECTION)
            .with_subject(INTEGRATOR)
            .with_subject(EXPERTS)
            .with_subject(GUMBEL_LEMMA)
            .with_subject(SMALL_BALL)
    }
}

impl Registry {
    /// Adds an engine, for `learn --engine` and as a subject.
    pub fn with_engine(self, engine: EngineKind) -> Self {
        self.with_declared_engine(engine, &[])
    }

    /// Adds an engine, with the declarations of the parameters that it lists.
    pub fn with_declared_engine(
        self,
        engine: EngineKind,
        parameters: &'static [Parameter<'static>],
    ) -> Self {
        self.with_profiled_engine(engine, parameters, &[])
    }

    /// Adds an engine, with its parameters' declarations and the phases that it marks.
    pub fn with_profiled_engine(
        mut self,
        engine: EngineKind,
        parameters: &'static [Parameter<'static>],
        phases: &'static [Phase],
    ) -> Self {
        self.engines.retain(|known| known.name != engine.name);
        self.engines.push(engine);
        self.with_subject(EngineSubject { engine: Declared { item: engine, parameters }, phases })
    }

    /// Adds a subject.
    pub fn with_subject(mut self, subject: impl Subject + 'static) -> Self {
        self.subjects.retain(|known| known.name() != subject.name());
        self.subjects.push(Box::new(subject));
        self
    }

    /// Adds a workload.
    pub fn with_workload(self, workload: Workload) -> Self {
        self.with_declared_workload(workload, &[])
    }

    /// Adds a workload, with the declarations of the parameters that it lists.
    pub fn with_declared_workload(
        mut self,
        workload: Workload,
        parameters: &'static [Parameter<'static>],
    ) -> Self {
        self.workloads.retain(|known| known.item.name != workload.name);
        self.workloads.push(Declared { item: workload, parameters });
        self
    }

    pub(crate) fn engine(&self, name: &str) -> Result<&EngineKind> {
        find("engine", name, &self.engines, |engine| engine.name)
    }

    pub(crate) fn subject(&self, name: &str) -> Result<&dyn Subject> {
        find("subject", name, &self.subjects, |subject| subject.name()).map(|found| &**found)
    }

    pub(crate) fn workload(&self, name: &str) -> Result<&Workload> {
        self.declared_workload(name).map(|workload| &workload.item)
    }

    pub(crate) fn workload_parameters(&self, name: &str) -> Result<Vec<Parameter<'static>>> {
        let workload = self.declared_workload(name)?;
        Ok(workload.declarations(workload.item.parameters))
    }

    fn declared_workload(&self, name: &str) -> Result<&Declared<Workload>> {
        find("workload", name, &self.workloads, |workload| workload.item.name)
    }
}

fn find<'a, T>(kind: &str, name: &str, entries: &'a [T], name_of: fn(&T) -> &str) -> Result<&'a T> {
    let known = || entries.iter().map(name_of).collect::<Vec<_>>().join(", ");
    let found = entries.iter().find(|entry| name_of(entry) == name);
    found.ok_or_else(|| invalid!("no {kind} `{name}`: try {}", known()))
}
