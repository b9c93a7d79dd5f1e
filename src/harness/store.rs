//! A run's folder. Nothing that has been measured is ever overwritten.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::record::{self, Columns};
use super::{Manifest, Record, Registry};
use crate::base::{Locate, Result, ensure, invalid};
use crate::formats::table::write_row;
use crate::formats::text;

const MANIFEST: &str = "manifest.json";
const TRIALS: &str = "trials.csv";
const FILES: [&str; 8] = [
    MANIFEST,
    TRIALS,
    "summary.csv",
    "verdicts.csv",
    "fits.csv",
    "scaling.csv",
    "frontiers.csv",
    "report.html",
];

/// Where a run's tables and figures go.
#[derive(Clone, Debug)]
pub(crate) struct Folders {
    pub results: PathBuf,
    pub plots: PathBuf,
}

impl Folders {
    pub fn of_study(name: &str) -> Self {
        Self { results: Path::new("results").join(name), plots: Path::new("plots").join(name) }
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

    /// Moves the run to `earlier/N`, where it is still a run.
    fn move_aside(&self) -> Result<PathBuf> {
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

/// What to do about a run that is already in the folder.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Occupied {
    ResumeOrMove,
    ResumeOrRefuse,
    Move,
}

/// A manifest and its trials.
pub(crate) struct Run {
    pub manifest: Manifest,
    pub records: Vec<Record>,
    /// The columns of measures, even those that no trial has filled.
    measures: Vec<String>,
}

impl Run {
    pub fn new(manifest: Manifest) -> Self {
        Self { manifest, records: Vec::new(), measures: Vec::new() }
    }

    pub fn load(folder: &Path) -> Result<Self> {
        let (manifest, trials) = (folder.join(MANIFEST), folder.join(TRIALS));
        let manifest = Manifest::parse(&text::read(&manifest)?).at(|| manifest.display())?;
        let text = text::read(&trials)?;
        // A run that was killed may have torn its last row.
        let end = if manifest.finished { text.len() } else { text.rfind('\n').unwrap_or(0) };
        let (measures, records) =
            record::parse(&text[..end], &manifest.study.parameters()).at(|| trials.display())?;
        Ok(Self { manifest, records, measures })
    }

    /// Adds another run's trials. One that both hold counts once.
    pub fn absorb(&mut self, other: Self) -> Result<()> {
        let (ours, theirs) = (&self.manifest, &other.manifest);
        ensure!(ours.study == theirs.study, "it is a run of a different study");
        ensure!(
            (&ours.cpu, &ours.simd) == (&theirs.cpu, &theirs.simd),
            "it was measured on {} ({}), and its times cannot be pooled with those of {} ({})",
            theirs.cpu,
            theirs.simd,
            ours.cpu,
            ours.simd
        );
        self.manifest.finished |= theirs.finished;
        self.records.extend(other.records);
        self.measures.extend(other.measures);
        let mut seen = HashSet::new();
        self.records.retain(|record| seen.insert((record.setting.to_string(), record.seed)));
        Ok(())
    }

    pub fn save(&mut self, folder: &Path) -> Result<()> {
        let names = self.measures.iter().map(String::as_str);
        let columns = Columns::new(self.manifest.study.parameters(), names);
        self.save_with(folder, &columns)
    }

    /// Puts the trials in the study's order, whatever order they ended in.
    pub fn sort(&mut self) {
        let settings = self.manifest.study.experiments.iter().flat_map(|e| e.settings());
        let order: HashMap<String, usize> = settings.map(|s| s.to_string()).zip(0..).collect();
        self.records
            .sort_by_cached_key(|r| (order.get(&r.setting.to_string()).copied(), r.repetition));
    }

    fn save_with(&mut self, folder: &Path, columns: &Columns) -> Result<()> {
        self.sort();
        let mut table = csv::Writer::from_writer(Vec::new());
        write_row(&mut table, columns.header())?;
        self.records.iter().try_for_each(|record| write_row(&mut table, columns.cells(record)))?;
        table.flush()?;
        replace(&folder.join(TRIALS), table.get_ref())?;
        let manifest =
            serde_json::to_string_pretty(&self.manifest).map_err(io::Error::from)? + "\n";
        replace(&folder.join(MANIFEST), manifest.as_bytes())
    }
}

/// Replaces a file whole or not at all.
fn replace(path: &Path, contents: &[u8]) -> Result<()> {
    let draft = path.with_extension("draft");
    let write = || {
        let mut file = File::create(&draft)?;
        file.write_all(contents)?;
        file.sync_all()?;
        fs::rename(&draft, path)
    };
    write().at(|| path.display())
}

/// A run in progress, which holds its folder.
pub(crate) struct Store {
    pub run: Run,
    /// Where an earlier run was moved to.
    pub moved: Option<PathBuf>,
    folder: PathBuf,
    columns: Columns,
    trials: csv::Writer<File>,
    /// The system releases it however the process ends.
    _lock: File,
}

impl Store {
    pub fn open(
        folders: &Folders,
        manifest: Manifest,
        registry: &Registry,
        policy: Occupied,
    ) -> Result<Self> {
        folders.create()?;
        let (folder, place) = (folders.results.clone(), folders.results.display());
        let lock = File::open(&folder)?;
        ensure!(
            !matches!(lock.try_lock(), Err(TryLockError::WouldBlock)),
            "{place}: another run is using this folder"
        );
        let (mut run, mut moved) = (Run::new(manifest), None);
        if FILES.iter().any(|name| folder.join(name).exists()) {
            let earlier =
                Run::load(&folder).ok().filter(|e| e.manifest.is_continued_by(&run.manifest));
            match (earlier, policy) {
                (Some(earlier), Occupied::ResumeOrMove | Occupied::ResumeOrRefuse) => {
                    run.records = earlier.records
                }
                (None, Occupied::ResumeOrRefuse) => {
                    return Err(invalid!(
                        "{place} holds another run: pass --fresh to move it aside"
                    ));
                }
                _ => moved = Some(folders.move_aside()?),
            }
        }
        let subjects = run.manifest.study.experiments.iter().flat_map(|e| e.subject.items());
        let subjects = subjects.map(|name| registry.subject(name)).collect::<Result<Vec<_>>>()?;
        let extras = subjects.iter().flat_map(|subject| subject.measures().iter().copied());
        let columns = Columns::new(run.manifest.study.parameters(), extras);
        run.save_with(&folder, &columns)?;
        let trials =
            csv::Writer::from_writer(OpenOptions::new().append(true).open(folder.join(TRIALS))?);
        Ok(Self { run, moved, folder, columns, trials, _lock: lock })
    }

    /// Fails if a folder holds any of a run's files.
    pub fn check_vacant(folder: &Path) -> Result<()> {
        let is_vacant = !FILES.iter().any(|name| folder.join(name).exists());
        ensure!(is_vacant, "{} holds another run: choose another folder", folder.display());
        Ok(())
    }

    pub fn append(&mut self, record: Record) -> Result<()> {
        let written = write_row(&mut self.trials, self.columns.cells(&record));
        written
            .and_then(|()| Ok(self.trials.flush()?))
            .at(|| self.folder.join(TRIALS).display().to_string())?;
        self.run.records.push(record);
        Ok(())
    }

    pub fn finish(&mut self) -> Result<()> {
        self.run.manifest.finished = true;
        self.run.save_with(&self.folder, &self.columns)
    }
}
