//! The files in which `live` keeps its tuner.
//!
//! Saving the state takes time in proportion to its size, so a fast system cannot afford it in
//! every round. The outcomes since the last save are therefore appended to a journal beside it. The
//! journal starts with the state's own first line, whose checksum ties the two together.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::num::NonZero;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Instant;

use shiftbench_base::{Locate, Result, invalid};
use shiftbench_learn::Tuner;

use crate::harness::{lock_file, save};

/// By default, this many times the length of a save must pass before the next one. So a slow
/// system is saved in every round, and a fast one spends a tenth of its time saving.
const PAUSE_PER_SAVE: u32 = 9;

pub(super) struct StateFile {
    path: PathBuf,
    every: Option<NonZero<usize>>,
    /// The rounds that the state holds.
    pub saved_rounds: usize,
    next_save: Instant,
    /// The first line of the state that was saved last.
    header: String,
    /// Open only while it holds outcomes that the state lacks.
    journal: Option<File>,
    /// The state itself is replaced at every save, so the lock is on a file beside it.
    _lock: File,
}

impl StateFile {
    /// Takes the file for this process, which holds it until it ends.
    pub fn lock(path: &Path, every: Option<NonZero<usize>>) -> Result<Self> {
        // Every link to one state must lead to the same lock and journal.
        let path = if path.is_symlink() {
            path.canonicalize().at(|| path.display())?
        } else {
            path.into()
        };
        let lock = lock_file(&path.with_added_extension("lock"))?
            .ok_or_else(|| invalid!("{}: another process is using this state", path.display()))?;
        Ok(Self {
            path,
            every,
            saved_rounds: 0,
            next_save: Instant::now(),
            header: String::new(),
            journal: None,
            _lock: lock,
        })
    }

    /// The saved tuner and the outcomes that it has yet to be told, unless there is no state yet.
    pub fn load(&self) -> Result<Option<(Tuner, Vec<String>)>> {
        let Some(state) = read_if_present(&self.path)? else { return Ok(None) };
        let tuner = Tuner::restore(&state).at(|| self.path.display())?;
        let journal = read_if_present(&self.journal_path())?.unwrap_or_default();
        // A last line with no end was cut short, and so was never acknowledged.
        let mut lines = journal.rsplit_once('\n').unwrap_or_default().0.lines();
        let is_of_this_state = lines.next() == state.lines().next();
        Ok(Some((tuner, lines.filter(|_| is_of_this_state).map(String::from).collect())))
    }

    /// Keeps an outcome that the tuner has just been told.
    pub fn record(&mut self, outcome: &str, tuner: &Tuner) -> Result<()> {
        match self.every {
            Some(every) if tuner.totals().rounds - self.saved_rounds < every.get() => Ok(()),
            None if Instant::now() < self.next_save => {
                self.append(outcome).at(|| self.journal_path().display().to_string())
            }
            _ => self.save(tuner),
        }
    }

    fn append(&mut self, outcome: &str) -> Result<()> {
        let path = self.journal_path();
        let journal = match &mut self.journal {
            Some(journal) => journal,
            None => {
                let mode = self.path.metadata()?.mode();
                let mut options = File::options();
                options.write(true).create_new(true).mode(mode);
                let journal = self.journal.insert(options.open(path)?);
                writeln!(journal, "{}", self.header)?;
                journal
            }
        };
        Ok(journal.write_all(format!("{outcome}\n").as_bytes())?)
    }

    /// Saves the whole state, which makes the journal needless.
    pub fn save(&mut self, tuner: &Tuner) -> Result<()> {
        let began = Instant::now();
        let state = tuner.save()?;
        save(&self.path, &state).at(|| "cannot save the state")?;
        self.header = state.lines().next().unwrap_or_default().into();
        self.journal = None;
        // One that stays behind no longer matches the state, and is ignored.
        _ = fs::remove_file(self.journal_path());
        self.saved_rounds = tuner.totals().rounds;
        self.next_save = Instant::now() + PAUSE_PER_SAVE * began.elapsed();
        Ok(())
    }

    /// Whether some outcomes are only in the journal, although the pause between saves is over.
    pub fn is_behind(&self) -> bool {
        self.journal.is_some() && Instant::now() >= self.next_save
    }

    pub fn journal_path(&self) -> PathBuf {
        self.path.with_added_extension("journal")
    }
}

fn read_if_present(path: &Path) -> Result<Option<String>> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        bytes => Ok(Some(String::from_utf8_lossy(&bytes.at(|| path.display())?).into_owned())),
    }
}
