//! `manifest.json`: what was run, by which build, on which machine.

use std::time::UNIX_EPOCH;

use serde::{Deserialize, Serialize};
use sysinfo::{CpuRefreshKind, RefreshKind, System};

use super::Study;
use super::validate::check_file_name;
use crate::base::{Result, Seed, SimdLevel, ensure, invalid};

/// The version of the results format that this build writes and the newest that it reads.
const FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub format_version: u32,
    pub seed: u64,
    pub finished: bool,
    pub version: String,
    pub commit: String,
    pub compiler: String,
    /// Tells apart two builds of one commit.
    pub build: String,
    pub cpu: String,
    pub simd: String,
    pub threads: usize,
    pub study: Study,
}

impl Manifest {
    /// The manifest of a run that is about to start here.
    pub fn new(study: Study, seed: Seed, threads: usize) -> Self {
        let system =
            System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()));
        let cpu = system.as_ref().ok().and_then(|system| system.cpus().first());
        let built = std::env::current_exe().and_then(|program| program.metadata()?.modified()).ok();
        let built = built.and_then(|time| time.duration_since(UNIX_EPOCH).ok()).unwrap_or_default();
        Self {
            format_version: FORMAT,
            seed: seed.0,
            finished: false,
            version: env!("CARGO_PKG_VERSION").into(),
            commit: env!("SHIFTBENCH_COMMIT").into(),
            compiler: env!("SHIFTBENCH_COMPILER").into(),
            build: format!(
                "{}-{}",
                if cfg!(debug_assertions) { "debug" } else { "release" },
                built.as_secs()
            ),
            cpu: cpu.map_or("unknown", |cpu| cpu.brand().trim()).into(),
            simd: SimdLevel::best().name().into(),
            threads,
            study,
        }
    }

    pub fn parse(text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format_version: u32,
        }
        let malformed = |error: serde_json::Error| invalid!("{error}");
        let format = serde_json::from_str::<Version>(text).map_err(malformed)?.format_version;
        ensure!((1..=FORMAT).contains(&format), "results format {format} needs another shiftbench");
        let manifest: Self = serde_json::from_str(text).map_err(malformed)?;
        // These become the names of figures, and a manifest may come from anywhere.
        let Study { experiments, claims, figures, frontiers, .. } = &manifest.study;
        let names = experiments.iter().map(|experiment| &experiment.name);
        let names =
            names.chain(claims.iter().flat_map(|claim| claim.measures.iter().chain([&claim.id])));
        names
            .chain(figures.iter().map(|figure| &figure.id))
            .chain(frontiers.iter().map(|frontier| &frontier.id))
            .try_for_each(|name| check_file_name(name))?;
        Ok(manifest)
    }

    /// Whether `next` would measure the very same thing that this run left unfinished.
    pub fn is_continued_by(&self, next: &Self) -> bool {
        *self == Self { threads: self.threads, ..next.clone() }
    }
}
