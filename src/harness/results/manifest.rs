//! `manifest.json`: what was run, by which build, on which machine.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use shiftbench_base::{Result, Seed, SimdLevel, ensure, invalid};
use sysinfo::{CpuRefreshKind, MemoryRefreshKind, RefreshKind, System};

use super::checksums::{self, Checksums, NamedFile, checksum};
use crate::harness::process::path_of_this_program;
use crate::harness::study::{History, Shard, SizeRange, Study};
use crate::harness::subjects::Registry;
use crate::harness::subjects::counter::Counting;

/// The version of the results format that this build writes and the newest that it reads.
const FORMAT: u32 = 2;
/// The digits of a hash that people are shown. Git takes as many in a repository of 250,000 objects.
const SHORT_HASH: usize = 9;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub format_version: u32,
    pub seed: u64,
    pub finished: bool,
    pub version: String,
    pub commit: String,
    pub compiler: String,
    /// The profile and a checksum of the program, which tell apart two builds of one commit.
    pub build: String,
    pub cpu: String,
    pub simd: String,
    /// The other kinds of CPU that some of the trials were measured on.
    #[serde(default)]
    pub other_cpus: Vec<String>,
    pub cores: Option<usize>,
    pub memory_gb: Option<f64>,
    pub system: Option<String>,
    pub threads: usize,
    #[serde(default)]
    pub pinned: bool,
    #[serde(default)]
    pub one_at_a_time: bool,
    #[serde(rename = "crowding")]
    pub interference: Option<Interference>,
    /// What counted the instructions, if anything did.
    pub instructions_from: Option<Counting>,
    /// The part of the study that this run is.
    pub shard: Option<Shard>,
    /// The number of parts, if this run was merged from some.
    pub shards: Option<usize>,
    /// What a reader of the results should know.
    #[serde(default)]
    pub warnings: Vec<String>,
    #[serde(default)]
    pub input_files: Checksums,
    /// Of the files that the programs and commands name, less those that the trials write.
    #[serde(default)]
    pub program_files: Checksums,
    /// Where those files are, for a run that is in progress.
    #[serde(skip)]
    pub named_files: Vec<NamedFile>,
    /// The builds that the run compares, if any: two, or the commits of a history from the oldest.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub builds: Vec<Build>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub history: Option<History>,
    /// If there is a range, the study holds the sizes and repetitions that have been chosen so far.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub range: Option<SizeRange>,
    pub study: Study,
    /// The study as it was when the trials were measured, if its claims have been edited since.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub study_as_run: Option<Study>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Build {
    /// The value of the parameter `build` in its trials.
    pub name: String,
    /// The revision or the file, as it was named. In a history, it is the commit's subject.
    pub source: String,
    /// Its commit or its checksum.
    pub identity: String,
    #[serde(skip)]
    pub path: PathBuf,
}

impl Build {
    /// The start of a commit's hash.
    pub fn short_name(&self) -> &str {
        self.name.get(..SHORT_HASH).unwrap_or(&self.name)
    }
}

/// A trial's time with every thread at work, over its time alone.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Interference {
    pub ratio: f64,
    pub interval: [f64; 2],
}

impl Manifest {
    /// The manifest of a run that is about to start here.
    pub fn new(study: Study, seed: Seed, threads: usize) -> Self {
        let details = RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing());
        let details = details.with_memory(MemoryRefreshKind::nothing().with_ram());
        let system = System::new_with_specifics(details).ok();
        let cpu = system.as_ref().and_then(|system| system.cpus().first());
        let content = path_of_this_program().and_then(|path| checksum(&path)).unwrap_or_default();
        let profile = if cfg!(debug_assertions) { "debug" } else { "release" };
        Self {
            format_version: FORMAT,
            seed: seed.0,
            version: env!("CARGO_PKG_VERSION").into(),
            commit: env!("SHIFTBENCH_COMMIT").into(),
            compiler: env!("SHIFTBENCH_COMPILER").into(),
            build: format!("{profile}-{content:08x}"),
            cpu: cpu.map_or("unknown", |cpu| cpu.brand().trim()).into(),
            simd: SimdLevel::best().name().into(),
            cores: system.as_ref().map(|system| system.cpus().len()),
            memory_gb: system.as_ref().map(|system| (system.total_memory() as f64 / 1e9).round()),
            system: System::long_os_version().ok(),
            threads,
            study,
            ..Self::default()
        }
    }

    /// Checks the study against the registry, and notes the contents of the files that it names,
    /// whose paths start from `base`.
    pub fn prepare(&mut self, registry: &Registry, base: &Path) -> Result<()> {
        self.study.declare(registry)?;
        self.warnings = self.study.validate(registry, base)?;
        self.input_files = checksums::of_inputs(&self.study, base)?;
        self.named_files = NamedFile::all_in(&self.study, base);
        let entry = |file: &NamedFile| Some((file.name.clone(), file.checksum()?));
        self.program_files.clear();
        self.program_files.extend(self.named_files.iter().filter_map(entry));
        Ok(())
    }

    pub fn parse(text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format_version: u32,
        }
        let malformed = |error: serde_json::Error| invalid!("{error}");
        let format = serde_json::from_str::<Version>(text).map_err(malformed)?.format_version;
        ensure!((1..=FORMAT).contains(&format), "results format {format} needs another shiftbench");
        let mut manifest: Self = serde_json::from_str(text).map_err(malformed)?;
        manifest.study.respell_formulas();
        manifest.study_as_run.iter_mut().for_each(Study::respell_formulas);
        manifest.study.check_grids()?;
        if format == 1 {
            manifest.study.declare_as_format_1();
        }
        Ok(Self { format_version: FORMAT, ..manifest })
    }

    /// Takes the claims, models, figures and frontiers of another study in place of its own.
    pub fn ask(&mut self, edited: &Study) -> Result<()> {
        let study = self.study.with_questions_of(edited)?;
        let original = self.study_as_run.take().unwrap_or_else(|| self.study.clone());
        self.study_as_run = (original != study).then_some(original);
        self.study = study;
        Ok(())
    }

    /// Each kind of CPU that the trials were measured on.
    pub fn hardware(&self) -> Vec<String> {
        [vec![self.own_cpu()], self.other_cpus.clone()].concat()
    }

    /// The kind of CPU on which the run was last started, as its trials record it.
    pub fn own_cpu(&self) -> String {
        format!("{} ({})", self.cpu, self.simd)
    }

    /// The parts into which the study was divided, whether this run is one or was merged from some.
    pub(super) fn shard_count(&self) -> Option<usize> {
        self.shard.map(|shard| shard.count).or(self.shards)
    }

    pub fn trials_at_once(&self) -> usize {
        if self.one_at_a_time { 1 } else { self.threads }
    }

    /// How the trials shared the machine.
    pub fn conditions(&self) -> String {
        let manner = if self.one_at_a_time { ", one trial at a time" } else { "" };
        let pinned = if self.pinned { ", pinned" } else { "" };
        format!("{} thread(s){pinned}{manner}", self.threads)
    }

    pub fn warn(&mut self, warning: String) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// Takes over the CPUs and the warnings of a run whose trials join this one's.
    pub fn inherit(&mut self, other: &Self) {
        let known = self.hardware();
        self.other_cpus.extend(other.hardware().into_iter().filter(|kind| !known.contains(kind)));
        self.instructions_from = self.instructions_from.or(other.instructions_from);
        other.warnings.iter().for_each(|warning| self.warn(warning.clone()));
    }

    /// The workloads' files that had other contents in the other run.
    pub fn changed_inputs(&self, other: &Self) -> Vec<&str> {
        checksums::changed(&self.input_files, &other.input_files)
    }

    pub(super) fn has_the_builds_of(&self, other: &Self) -> bool {
        let identity = |build: &Build| build.identity.clone();
        self.builds.iter().map(identity).eq(other.builds.iter().map(identity))
    }

    /// Names what keeps `next` from measuring the very same thing as this run, if anything does.
    pub(super) fn check_same_as(&self, next: &Self) -> Result<()> {
        let build = |m: &Self| [&m.version, &m.commit, &m.build].map(String::clone);
        let ends = |m: &Self| m.range.as_ref().map(|range| range.ends);
        let matches = [
            ("study", self.study.measures_the_same_as(&next.study)),
            ("input file", self.changed_inputs(next).is_empty()),
            ("seed", self.seed == next.seed),
            ("shard", self.shard == next.shard),
            ("build of shiftbench", build(self) == build(next)),
            ("choice of builds", self.has_the_builds_of(next)),
            ("range of sizes", ends(self) == ends(next)),
            ("division into shards", self.shard.is_none() || self.study.deals_as(&next.study)),
        ];
        let difference = matches.into_iter().find(|(_, is_same)| !is_same);
        difference.map_or(Ok(()), |(what, _)| Err(invalid!("its {what} differs")))
    }
}
