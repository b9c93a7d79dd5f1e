//! The flags with which `run` and `bench` measure two builds in one run.

use std::path::PathBuf;

use clap::Args;
use shiftbench_base::{Result, ensure};
use tempfile::TempDir;

use super::compare::two_names;
use super::options::words_of;
use super::output::note;
use crate::harness::{Builder, Manifest};

pub(super) const DEFAULT_BUILD_COMMAND: &str = "cargo build --release";

#[derive(Args)]
pub(super) struct Builds {
    /// Interleave two git revisions or two binaries, and compare them. A command names the one
    /// that is being measured as {build}
    #[arg(long, value_name = "BASE,NEW", value_parser = two_names)]
    pub builds: Option<[String; 2]>,
    /// How to build a revision, from the top of its checkout; "" for no build
    #[arg(long, value_name = "COMMAND", default_value = DEFAULT_BUILD_COMMAND, requires = "builds")]
    build_command: String,
    /// What is measured within a checkout [default: the checkout itself for commands, and
    /// otherwise target/release/shiftbench]
    #[arg(long, value_name = "PATH", requires = "builds")]
    binary: Option<PathBuf>,
    /// Keep the checkouts here, and use again those that are built [default: a temporary folder]
    #[arg(long, value_name = "DIR", requires = "builds")]
    build_dir: Option<PathBuf>,
}

/// The words of --build-command, of which there are none if nothing is to be built.
pub(super) fn build_words(command: &str) -> Result<Vec<String>> {
    words_of("--build-command", Some(command.trim()).filter(|text| !text.is_empty()))
}

impl Builds {
    /// Makes the builds for a run. They last as long as the folder that is returned.
    pub fn make(&self, manifest: &mut Manifest) -> Result<Option<TempDir>> {
        let Some(sources) = &self.builds else { return Ok(None) };
        let study = &manifest.study;
        let has_built_in = study.subject_names().any(|name| !study.is_outside(name));
        ensure!(
            self.binary.as_ref().is_none_or(|path| path.is_relative()),
            "--binary is a path within a checkout, so it must be relative"
        );
        let default = if has_built_in { "target/release/shiftbench" } else { "" };
        let scratch = TempDir::new()?;
        let builder = Builder {
            folder: self.build_dir.clone().unwrap_or(scratch.path().into()),
            command: build_words(&self.build_command)?,
            product: self.binary.clone().unwrap_or(default.into()),
            kept: Vec::new(),
            announce: |step| note(step),
        };
        manifest.builds = builder.build_pair(sources)?;
        Ok(Some(scratch))
    }
}
