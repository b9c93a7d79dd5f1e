//! Noticing that a file which a study names is no longer the same: a workload's input, or an
//! executable, a script or the data of a program or a command.
//!
//! Trials from before and after a change in one of them must not be pooled. But a command also
//! names the files that it writes, and only watching it run tells which those are.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, io};

use flate2::CrcWriter;
use itertools::Itertools;
use shiftbench_base::{Locate, Result, Value};

use crate::harness::study::Study;

/// Besides white space, these set a file's name apart within an argument, as in `--input=FILE` or
/// in the script of `sh -c`.
const SEPARATORS: &str = "=,;|&<>()'\"";
/// The bits of a file's mode that let someone execute it.
const EXECUTE_BITS: u32 = 0o111;

/// The CRC-32 of some files, under the names that the study gives them.
pub(super) type Checksums = BTreeMap<String, u32>;

pub(crate) fn checksum(path: &Path) -> Result<u32> {
    let mut sink = CrcWriter::new(io::sink());
    File::open(path).and_then(|mut file| io::copy(&mut file, &mut sink)).at(|| path.display())?;
    Ok(sink.crc().sum())
}

/// Of the files that the workloads read.
pub(super) fn of_inputs(study: &Study, base: &Path) -> Result<Checksums> {
    let mut checksums = Checksums::new();
    for experiment in &study.experiments {
        let paths = &study.roles_of(&experiment.name).paths;
        let lists = paths.iter().filter_map(|name| experiment.params.get(name));
        for name in lists.flat_map(|list| list.items()).map(Value::to_string) {
            let path = base.join(&name);
            // Reading a pipe would take its contents from the trials.
            if path.is_file() && !checksums.contains_key(&name) {
                checksums.insert(name, checksum(&path)?);
            }
        }
    }
    Ok(checksums)
}

/// The files that both have, with different contents.
pub(super) fn changed<'a>(ours: &'a Checksums, theirs: &Checksums) -> Vec<&'a str> {
    let differs = |name: &&String| theirs.get(*name).is_some_and(|sum| *sum != ours[*name]);
    ours.keys().filter(differs).map(String::as_str).collect()
}

/// A file that a program or a command names.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct NamedFile {
    /// As the command spells it.
    pub name: String,
    pub is_executable: bool,
    path: PathBuf,
    version: Option<(SystemTime, u64)>,
}

impl NamedFile {
    /// Every name is looked up from `base` and on the PATH, since a command such as `env` or
    /// `taskset` starts a program that a later word names.
    pub fn all_in(study: &Study, base: &Path) -> Vec<Self> {
        let words = words_of(study);
        let is_separator = |c: char| c.is_whitespace() || SEPARATORS.contains(c);
        let names = words.iter().flat_map(|word| word.split(is_separator).chain([word.as_str()]));
        let mut files = Vec::new();
        for name in names.sorted().dedup() {
            let local = Some(base.join(name)).filter(|path| path.is_file());
            files.extend(local.map(|path| Self::new(name.into(), path)));
            files.extend(on_path(name).map(|path| Self::new(format!("{name} on PATH"), path)));
        }
        files
    }

    fn new(name: String, path: PathBuf) -> Self {
        Self { name, is_executable: is_executable(&path), version: version(&path), path }
    }

    /// Of its present contents. A program may be one that the user can run and not read.
    pub fn checksum(&self) -> Option<u32> {
        checksum(&self.path).ok()
    }

    /// Whether the file has been written since this was last asked.
    pub fn was_written(&mut self) -> bool {
        let now = version(&self.path);
        std::mem::replace(&mut self.version, now) != now
    }
}

/// Every word that a trial of the study runs.
fn words_of(study: &Study) -> BTreeSet<String> {
    let mut words = BTreeSet::from_iter(study.programs.iter().flat_map(|own| own.command.clone()));
    for setting in study.settings() {
        if let Some(command) = study.command(&setting.subject) {
            words.extend(command.words_for(&setting.params));
        }
    }
    words
}

/// The program that the system would start for a name.
fn on_path(name: &str) -> Option<PathBuf> {
    let folders = env::var_os("PATH").filter(|_| !name.contains('/'))?;
    env::split_paths(&folders).map(|folder| folder.join(name)).find(|path| is_executable(path))
}

fn is_executable(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|file| file.is_file() && file.permissions().mode() & EXECUTE_BITS != 0)
}

/// The time of a file's last change and its length, which cost far less than a checksum.
fn version(path: &Path) -> Option<(SystemTime, u64)> {
    let file = path.metadata().ok()?;
    Some((file.modified().ok()?, file.len()))
}
