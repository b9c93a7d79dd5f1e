//! The flags with which commits are built, and with which `run` and `bench` measure two builds.

use std::path::{Path, PathBuf};

use clap::Args;
use shiftbench_base::{Locate, Result, ensure};
use tempfile::TempDir;

use super::compare::two_names;
use super::options::words;
use super::output::note;
use crate::harness::{Builder, Manifest};

#[derive(Args)]
pub(super) struct Building {
    /// How to build a commit, from the top of its checkout; "" for no build
    #[arg(long, value_name = "COMMAND", default_value = "cargo build --release")]
    build_command: String,
    /// Keep the checkouts here, and use again those that are built [default: a temporary folder]
    #[arg(long, value_name = "DIR")]
    pub build_dir: Option<PathBuf>,
}

impl Building {
    pub fn builder(&self, kept: &[PathBuf]) -> Result<Builder> {
        let text = self.build_command.trim();
        let command =
            if text.is_empty() { vec![] } else { words(text).at(|| "--build-command")? };
        Ok(Builder { command, kept: kept.into(), announce: |step| note(step) })
    }
}

#[derive(Args)]
#[command(mut_arg("build_command", |flag| flag.requires("builds")))]
#[command(mut_arg("build_dir", |flag| flag.requires("builds")))]
pub(super) struct Builds {
    /// Interleave two git revisions or two binaries, and compare them. A command names the one
    /// that is being measured as {build}
    #[arg(long, value_name = "BASE,NEW", value_parser = two_names)]
    pub builds: Option<[String; 2]>,
    /// What is measured within a checkout [default: the checkout itself for commands, and
    /// otherwise target/release/shiftbench]
    #[arg(long, value_name = "PATH", requires = "builds")]
    binary: Option<PathBuf>,
    #[command(flatten)]
    building: Building,
}

impl Builds {
    /// Makes the builds for a run. They last as long as the folder that is returned.
    pub fn make(&self, manifest: &mut Manifest) -> Result<Option<TempDir>> {
        let Some(sources) = &self.builds else { return Ok(None) };
        let study = &manifest.study;
        let has_built_in = study.subject_names().any(|name| !study.is_outside(name));
        let usual = Path::new(if has_built_in { "target/release/shiftbench" } else { "" });
        let product = self.binary.as_deref().unwrap_or(usual);
        ensure!(
            product.is_relative(),
            "--binary is a path within a checkout, so it must be relative"
        );
        let scratch = TempDir::new()?;
        let folder = self.building.build_dir.as_deref().unwrap_or(scratch.path());
        manifest.builds = self.building.builder(&[])?.build_pair(sources, product, folder)?;
        Ok(Some(scratch))
    }
}
