//! What a run leaves on disk. Nothing that has been measured is ever overwritten.

mod checksums;
mod durations;
mod folders;
mod imported;
mod manifest;
mod merge;
mod record;
mod run;
mod saving;
mod store;

pub(super) use checksums::checksum;
pub(crate) use durations::Durations;
pub(crate) use folders::{Folders, lock_file};
pub(super) use manifest::Build;
pub(crate) use manifest::{Interference, Manifest};
pub(super) use record::Measures;
pub(crate) use record::Record;
pub(crate) use run::Run;
pub(crate) use saving::{check_outputs, save, save_with};
pub(crate) use shiftbench_growth::internal::{Status, format_number};
pub(crate) use store::{Occupied, Store};
