//! Where a run's files are.

use std::collections::HashMap;
use std::fs::{self, File, OpenOptions, TryLockError};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde_json::Value as Json;
use shiftbench_base::{Locate, Result, ensure, invalid};
use shiftbench_growth::internal::{MANIFEST, TRIALS};

use super::Manifest;
use crate::harness::study::{IDENTITY, Shard, file_stem};

const REPORT: &str = "report.md";
/// The names that a run keeps for itself in its folder.
const FILES: [&str; 15] = [
    MANIFEST,
    TRIALS,
    "summary.csv",
    "verdicts.csv",
    "fits.csv",
    "models.csv",
    "scaling.csv",
    "frontiers.csv",
    "ranking.csv",
    "answers.csv",
    "forecasts.csv",
    "profile.csv",
    "changes.csv",
    "report.html",
    REPORT,
];
/// Each figure is written in both of these formats.
const FIGURE_FORMATS: [&str; 2] = ["svg", "png"];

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

    /// Whether there is a run here. If there is none, a file with one of a run's names is the
    /// user's own. That may be neither moved nor overwritten, so the folder is refused.
    pub(super) fn hold_a_run(&self) -> Result<bool> {
        let Some(taken) = FILES.iter().find(|name| self.results.join(name).exists()) else {
            return Ok(false);
        };
        // Either file shows that it is a run, since the other may be damaged.
        let manifest = serde_json::from_str::<Json>(&self.read(MANIFEST)).unwrap_or_default();
        let has_manifest =
            ["format_version", "study"].iter().all(|key| manifest.get(key).is_some());
        let has_trials = || {
            let trials = self.read(TRIALS);
            let header = Vec::from_iter(trials.lines().next().unwrap_or_default().split(','));
            IDENTITY.iter().all(|column| header.contains(column))
        };
        ensure!(
            has_manifest || has_trials(),
            "{} is not part of a run, and would be overwritten: choose another folder with --out",
            self.results.join(taken).display()
        );
        Ok(true)
    }

    /// Refuses a folder in which one of the study's figures could replace a picture of the user's.
    pub(super) fn check_room_for_figures(&self, manifest: &Manifest) -> Result<()> {
        let Manifest { study, history, .. } = manifest;
        let claims = study.claims.iter().map(|claim| &claim.id);
        let ids = (claims.chain(study.models.iter().map(|model| &model.id)))
            .chain(study.frontiers.iter().map(|frontier| &frontier.id));
        let timeline = history.as_ref().map(|_| &study.name);
        let whole_names =
            Vec::from_iter(study.plain_figure_names().chain(timeline).map(|id| file_stem(id)));
        let starts = Vec::from_iter(ids.map(|id| file_stem(&format!("{id}-"))));
        for (name, paths) in self.pictures()? {
            let may_be_drawn =
                starts.iter().any(|start| name.starts_with(start)) || whole_names.contains(&name);
            // A picture in both formats is an earlier run's, whose results have been deleted.
            ensure!(
                !may_be_drawn || paths.len() == FIGURE_FORMATS.len(),
                "{} is not part of a run, and could be overwritten: choose another folder with --out",
                paths[0].display()
            );
        }
        Ok(())
    }

    /// The pictures in the folder of figures: each name, and its file in each format.
    fn pictures(&self) -> Result<HashMap<String, Vec<PathBuf>>> {
        let entries = fs::read_dir(&self.plots).at(|| self.plots.display())?;
        let named = entries.flatten().map(|entry| entry.path()).filter_map(|path| {
            let (name, format) = path.file_name()?.to_str()?.rsplit_once('.')?;
            FIGURE_FORMATS.contains(&format).then(|| (name.to_owned(), path.clone()))
        });
        Ok(named.into_group_map())
    }

    /// The text of one of a run's files, or nothing if it cannot be read.
    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.results.join(name)).unwrap_or_default()
    }

    /// Moves the run to `earlier/N`, where it is still a run. Its figures are those that its report
    /// shows, and any other file stays where it is.
    pub(super) fn move_aside(&self) -> Result<PathBuf> {
        let mut places =
            (1..).map(|number: u64| self.results.join("earlier").join(number.to_string()));
        let aside = places.find(|place| !place.exists()).unwrap_or_default();
        let aside = Self::under(&aside);
        aside.create()?;
        let report = self.read(REPORT);
        let is_shown = |name: &String| report.contains(&format!("/{name}.svg)"));
        let figures = self.pictures()?.into_iter().filter(|(name, _)| is_shown(name));
        let figures = figures.flat_map(|(_, paths)| paths).map(|path| (path, &aside.plots));
        // The manifest goes last, so that a move which is cut short leaves what is known as a run.
        let tables = FILES.iter().rev().map(|name| (self.results.join(name), &aside.results));
        for (from, folder) in figures.chain(tables).filter(|(from, _)| from.exists()) {
            let to = folder.join(from.file_name().unwrap_or_default());
            fs::rename(&from, to).at(|| from.display())?;
        }
        Ok(aside.results)
    }
}

/// Locks a file until it is closed, unless another process holds it.
pub(crate) fn lock_file(path: &Path) -> Result<Option<File>> {
    // Network file systems lock only what is open for writing.
    let file = OpenOptions::new().create(true).append(true).open(path).at(|| path.display())?;
    Ok((!matches!(file.try_lock(), Err(TryLockError::WouldBlock))).then_some(file))
}
