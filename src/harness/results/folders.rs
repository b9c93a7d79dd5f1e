//! Where a run's files are.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::path::{Path, PathBuf};

use crate::base::{Locate, Result, invalid};
use crate::harness::study::{Shard, file_stem};

pub(super) const MANIFEST: &str = "manifest.json";
pub(super) const TRIALS: &str = "trials.csv";
const FILES: [&str; 11] = [
    MANIFEST,
    TRIALS,
    "summary.csv",
    "verdicts.csv",
    "fits.csv",
    "models.csv",
    "scaling.csv",
    "frontiers.csv",
    "ranking.csv",
    "report.html",
    "report.md",
];

/// Where a run's tables and figures go.
#[derive(Clone, Debug)]
pub(crate) struct Folders {
    pub results: PathBuf,
    pub plots: PathBuf,
}

impl Folders {
    pub fn of_study(name: &str, shard: Option<Shard>) -> Self {
        let own: PathBuf = [file_stem(name)].into_iter().chain(shard.map(|s| s.folder())).collect();
        Self { results: Path::new("results").join(&own), plots: Path::new("plots").join(own) }
    }

    pub fn under(folder: &Path) -> Self {
        Self { results: folder.into(), plots: folder.join("plots") }
    }

    /// The folders of an existing run: a run in `results/X` may have its figures in `plots/X`.
    pub fn of_run(folder: &Path) -> Self {
        let root = folder.ancestors().find(|ancestor| ancestor.ends_with("results"));
        let twin = root.and_then(|root| {
            Some(root.with_file_name("plots").join(folder.strip_prefix(root).ok()?))
        });
        let own = Self::under(folder);
        match twin.filter(|twin| twin.is_dir() && !own.plots.exists()) {
            Some(plots) => Self { plots, ..own },
            None => own,
        }
    }

    /// Creates both folders and proves that they can be written.
    pub fn create(&self) -> Result<()> {
        for folder in [&self.results, &self.plots] {
            let probe = fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder));
            probe.at(|| format!("cannot write to {}", folder.display()))?;
        }
        Ok(())
    }

    /// Takes the folder until the file is closed, as it is however the process ends.
    pub(super) fn lock(&self) -> Result<File> {
        lock_file(&self.results.join(".lock"))?
            .ok_or_else(|| invalid!("{}: another run is using this folder", self.results.display()))
    }

    pub(super) fn hold_a_run(&self) -> bool {
        FILES.iter().any(|name| self.results.join(name).exists())
    }

    /// Moves the run to `earlier/N`, where it is still a run.
    pub(super) fn move_aside(&self) -> Result<PathBuf> {
        let mut places =
            (1..).map(|number: u64| self.results.join("earlier").join(number.to_string()));
        let aside = places.find(|place| !place.exists()).unwrap_or_default();
        fs::create_dir_all(&aside)?;
        let moves = FILES.map(|name| (self.results.join(name), name));
        for (from, name) in moves.into_iter().chain([(self.plots.clone(), "plots")]) {
            if from.exists() {
                fs::rename(&from, aside.join(name)).at(|| from.display())?;
            }
        }
        self.create().map(|()| aside)
    }
}

/// Locks a file until it is closed, unless another process holds it.
pub(crate) fn lock_file(path: &Path) -> Result<Option<File>> {
    // Network file systems lock only what is open for writing.
    let file = OpenOptions::new().create(true).append(true).open(path).at(|| path.display())?;
    Ok((!matches!(file.try_lock(), Err(TryLockError::WouldBlock))).then_some(file))
}
