//! Studies: what to measure, measuring it in parallel, and keeping the results.

mod experts;
mod fixed;
mod formula;
mod learning;
mod manifest;
mod meter;
mod plan;
mod record;
mod reference;
mod registry;
mod runner;
mod schedule;
mod store;
mod study;
mod subject;
mod subjects;
mod trial;
mod validate;

pub(crate) use formula::Formula;
pub(crate) use manifest::Manifest;
pub use meter::Meter;
pub(crate) use plan::Setting;
pub(crate) use record::{Record, Status, format_number};
pub use registry::Registry;
pub(crate) use runner::{Progress, run};
pub(crate) use store::{Folders, Occupied, Run, Store};
pub(crate) use study::{Claim, Experiment, Figure, Frontier, List, Study};
pub use subject::{Outcome, Subject, Trial};
