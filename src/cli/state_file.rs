//! The file in which `live` keeps its tuner.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::time::Instant;

use crate::base::{Locate, Result, invalid};
use crate::harness::{lock_file, save};
use crate::play::Tuner;

/// By default, this many times the length of a save must pass before the next one. So a slow
/// system is saved in every round, and a fast one spends a tenth of its time saving.
const PAUSE_PER_SAVE: u32 = 9;

pub(super) struct StateFile {
    path: PathBuf,
    every: Option<NonZero<usize>>,
    saved_rounds: usize,
    next_save: Instant,
    /// The state itself is replaced at every save, so the lock is on a file beside it.
    _lock: File,
}

impl StateFile {
    /// Takes the file for this process, which holds it until it ends.
    pub fn lock(path: &Path, every: Option<NonZero<usize>>) -> Result<Self> {
        // A link must be followed, or the first save would replace it.
        let path = if path.is_symlink() {
            path.canonicalize().at(|| path.display())?
        } else {
            path.into()
        };
        let lock = lock_file(&path.with_added_extension("lock"))?
            .ok_or_else(|| invalid!("{}: another process is using this state", path.display()))?;
        Ok(Self { path, every, saved_rounds: 0, next_save: Instant::now(), _lock: lock })
    }

    /// The saved tuner, unless the file does not exist yet.
    pub fn load(&self) -> Result<Option<Tuner>> {
        match fs::read(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            bytes => {
                let bytes = bytes.at(|| self.path.display())?;
                Tuner::restore(&String::from_utf8_lossy(&bytes))
                    .map(Some)
                    .at(|| self.path.display())
            }
        }
    }

    pub fn is_due(&self, tuner: &Tuner) -> bool {
        match self.every {
            Some(every) => tuner.totals().rounds - self.saved_rounds >= every.get(),
            None => Instant::now() >= self.next_save,
        }
    }

    /// Writes a whole new file to disk and renames it over the old one, so that a kill or a power
    /// cut leaves one or the other.
    pub fn save(&mut self, tuner: &Tuner) -> Result<()> {
        let began = Instant::now();
        save(&self.path, tuner.save()?).at(|| "cannot save the state")?;
        self.saved_rounds = tuner.totals().rounds;
        self.next_save = Instant::now() + PAUSE_PER_SAVE * began.elapsed();
        Ok(())
    }

    /// The rounds that the file holds.
    pub fn saved_rounds(&self) -> usize {
        self.saved_rounds
    }
}
