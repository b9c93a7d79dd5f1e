//! The built-in subjects that have no state, and so can be written as constants.

use shiftbench_base::{Parameter, Phase, Result};

use super::{Measure, Meter, Outcome, Subject, Trial};

/// Each field answers the method of [`Subject`] that has its name.
pub(super) struct BuiltIn {
    pub name: &'static str,
    pub about: &'static str,
    pub unit: &'static str,
    pub parameters: fn() -> Vec<Parameter<'static>>,
    pub measures: fn() -> Vec<Measure<'static>>,
    pub phases: &'static [Phase],
    pub run: fn(&Trial<'_>, &mut Meter) -> Result<Outcome>,
}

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
        (self.parameters)()
    }

    fn declared_measures(&self) -> Vec<Measure<'_>> {
        (self.measures)()
    }

    fn phases(&self) -> &[Phase] {
        self.phases
    }

    fn run(&self, trial: &Trial<'_>, meter: &mut Meter) -> Result<Outcome> {
        (self.run)(trial, meter)
    }
}
