//! The study that `run` and `slurm` are given.

use std::path::{Path, PathBuf};

use clap::Args;
use shiftbench_base::{Locate, Result, Seed, Value, ensure};
use shiftbench_learn::internal::CLUSTERING;

use super::options::{Data, NO_DATA};
use super::output::note;
use crate::harness::{List, Manifest, Registry, Study};

#[derive(Args)]
pub(super) struct Source {
    /// A built-in study, or a TOML file
    #[arg(default_value = "claims")]
    pub study: PathBuf,
    /// Repeat every setting this many times, whatever the study says; 1 makes a pilot run
    #[arg(long, value_name = "N")]
    pub repetitions: Option<usize>,
    /// Pin each thread to a core of its own
    #[arg(long)]
    pub pin: bool,
    /// Time one trial at a time, so that none slows another
    #[arg(long)]
    pub one_at_a_time: bool,
    #[command(flatten)]
    pub data: Data,
}

impl Source {
    /// The folder that the study's paths start from.
    pub fn base(&self) -> &Path {
        self.study.parent().unwrap_or(Path::new(""))
    }

    /// Reads and checks the study, and describes a run of it.
    pub fn manifest(&self, seed: Seed, threads: usize, registry: &Registry) -> Result<Manifest> {
        let mut study = Study::load(&self.study)?;
        study.resolve_threads(threads);
        if let Some(count) = self.repetitions {
            study.repetitions = count;
            study.experiments.iter_mut().for_each(|experiment| experiment.repetitions = None);
        }
        attach(&mut study, self.data.data.as_deref(), self.base(), registry)?;
        let mut manifest = Manifest::new(study, seed, threads);
        manifest.prepare(registry, self.base()).at(|| self.study.display())?;
        Ok(Manifest { pinned: self.pin, one_at_a_time: self.one_at_a_time, ..manifest })
    }
}

/// Gives the data to each experiment that can take it, and has the report say what was used.
fn attach(study: &mut Study, data: Option<&Path>, base: &Path, registry: &Registry) -> Result<()> {
    let Some(path) = data else {
        let clusters = |name: &String| name == CLUSTERING.name;
        let mut bare = study.experiments.iter().filter(|e| !e.params.contains_key("data"));
        if bare.any(|experiment| experiment.workload.items().iter().any(clusters)) {
            note(NO_DATA);
            study.about += &format!(" {NO_DATA}.");
        }
        return Ok(());
    };
    // A study's own paths start from its folder, and the command line's do not.
    let full = if base == "" { path.into() } else { std::path::absolute(path)? };
    let value = List::One(Value::Text(full.to_string_lossy().into_owned()));
    let reads = |name: &String| registry.workload(name).is_ok_and(|w| w.reads("data"));
    let takers = study.experiments.iter_mut().filter(|e| e.workload.items().iter().any(reads));
    let count = takers.map(|taker| taker.params.insert("data".into(), value.clone())).count();
    ensure!(count > 0, "the study `{}` has no use for --data", study.name);
    study.about += &format!(" The data is {}.", path.file_name().unwrap_or_default().display());
    Ok(())
}
