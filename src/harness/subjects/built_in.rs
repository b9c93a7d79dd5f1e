//! The form in which every built-in subject is written.

use shiftbench_base::{Parameter, Phase, Result};

use super::{Measure, Meter, Outcome, Subject, Trial};

/// Each field answers the method of [`Subject`] that has its name.
pub(super) struct BuiltIn {
    pub name: &'static str,
    pub about: &'static str,
    pub unit: &'static str,
    pub parameters: Vec<Parameter<'static>>,
    pub measures: Vec<Measure<'static>>,
    pub phases: &'static [Phase],
    pub run: Box<Run>,
}

type Run = dyn Fn(&Trial<'_>, &mut Meter) -> Result<Outcome> + Send + Sync;

impl Subject for BuiltIn {
    fn name(&self) -> &str {
        self.name
    }

    fn about(&self) -> &str {
        self.about
    }

    fn unit(&self) -> &str {
        self.unit
    }

    fn declared_parameters(&self) -> Vec<Parameter<'_>> {
        self.parameters.clone()
    }

    fn declared_measures(&self) -> Vec<Measure<'_>> {
        self.measures.clone()
    }

    fn phases(&self) -> &[Phase] {
        self.phases
    }

    fn run(&self, trial: &Trial<'_>, meter: &mut Meter) -> Result<Outcome> {
        (self.run)(trial, meter)
    }
}
