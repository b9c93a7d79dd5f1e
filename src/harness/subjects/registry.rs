//! Everything that a study or a command can name.

use std::fmt;

use shiftbench_base::{Result, invalid};
use shiftbench_learn::play::ProfiledEngine;
use shiftbench_learn::{EngineKind, Workload};

use super::{Subject, bodies, experts, learning, steps};

/// The engines, subjects and workloads on offer. The default holds the built-in ones.
///
/// Another crate adds its own and hands the result to [`cli::main`](crate::cli::main).
/// A later entry replaces an earlier one of the same name.
pub struct Registry {
    pub(crate) engines: Vec<EngineKind>,
    pub(crate) subjects: Vec<Box<dyn Subject>>,
    pub(crate) workloads: Vec<Workload>,
}

impl fmt::Debug for Registry {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let subjects = Vec::from_iter(self.subjects.iter().map(|subject| subject.name()));
        let mut fields = formatter.debug_struct("Registry");
        fields.field("subjects", &subjects).field("workloads", &self.workloads).finish()
    }
}

impl Default for Registry {
    fn default() -> Self {
        let workloads = Workload::BUILT_IN.to_vec();
        let empty = Self { engines: Vec::new(), subjects: Vec::new(), workloads };
        let with_engines = EngineKind::BUILT_IN.into_iter().fold(empty, Self::with_engine);
        let others =
            [learning::tuners(), steps::subjects(), bodies::subjects(), experts::subjects()];
        others.into_iter().flatten().fold(with_engines, Self::with_subject)
    }
}

impl Registry {
    /// Adds an [`EngineKind`], for `learn --engine` and as a subject. One that marks phases
    /// declares them by [`EngineKind::with_phases`].
    pub fn with_engine(mut self, engine: impl Into<ProfiledEngine>) -> Self {
        let engine = engine.into();
        self.engines.retain(|known| known.name != engine.kind.name);
        self.engines.push(engine.kind);
        self.with_subject(learning::engine(engine))
    }

    /// Adds a subject.
    pub fn with_subject(mut self, subject: impl Subject + 'static) -> Self {
        self.subjects.retain(|known| known.name() != subject.name());
        self.subjects.push(Box::new(subject));
        self
    }

    /// Adds a workload.
    pub fn with_workload(mut self, workload: Workload) -> Self {
        self.workloads.retain(|known| known.name != workload.name);
        self.workloads.push(workload);
        self
    }

    pub(crate) fn engine(&self, name: &str) -> Result<&EngineKind> {
        find("engine", name, &self.engines, |engine| engine.name)
    }

    pub(crate) fn subject(&self, name: &str) -> Result<&dyn Subject> {
        find("subject", name, &self.subjects, |subject| subject.name()).map(|found| &**found)
    }

    pub(crate) fn workload(&self, name: &str) -> Result<&Workload> {
        find("workload", name, &self.workloads, |workload| workload.name)
    }
}

fn find<'a, T>(kind: &str, name: &str, entries: &'a [T], name_of: fn(&T) -> &str) -> Result<&'a T> {
    let known = || entries.iter().map(name_of).collect::<Vec<_>>().join(", ");
    let found = entries.iter().find(|entry| name_of(entry) == name);
    found.ok_or_else(|| invalid!("no {kind} `{name}`: try {}", known()))
}
