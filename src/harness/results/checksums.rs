//! Noticing that a file which a study names is no longer the same.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::Path;

use flate2::CrcWriter;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use shiftbench_base::{Locate, Result, Value};

use super::named_files::NamedFile;
use crate::harness::study::Study;

/// The CRC-32 of some files, under the names that the study gives them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Checksums(BTreeMap<String, u32>);

pub(crate) fn checksum(path: &Path) -> Result<u32> {
    let mut sink = CrcWriter::new(io::sink());
    File::open(path).and_then(|mut file| io::copy(&mut file, &mut sink)).at(|| path.display())?;
    Ok(sink.crc().sum())
}

impl Checksums {
    /// Of the files that the workloads read.
    pub fn of_inputs(study: &Study, base: &Path) -> Result<Self> {
        let mut files = Vec::new();
        for experiment in &study.experiments {
            let paths = &study.roles_of(&experiment.name).paths;
            let lists = paths.iter().filter_map(|name| experiment.params.get(name));
            files.extend(lists.flat_map(|list| list.items()).map(Value::to_string));
        }
        let mut sums = BTreeMap::new();
        // Reading a pipe would take its contents from the trials.
        for name in files.into_iter().unique().filter(|name| base.join(name).is_file()) {
            sums.insert(name.clone(), checksum(&base.join(name))?);
        }
        Ok(Self(sums))
    }

    /// Of the files that the programs and the commands name.
    pub fn of_programs(files: &[NamedFile]) -> Self {
        // A program may be one that the user can run and not read.
        let entry = |file: &NamedFile| Some((file.name.clone(), checksum(&file.path).ok()?));
        Self(files.iter().filter_map(entry).collect())
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// Whether a file has other contents than when its checksum was taken.
    pub fn is_stale(&self, file: &NamedFile) -> bool {
        checksum(&file.path).ok().as_ref() != self.0.get(&file.name)
    }

    pub fn retain(&mut self, keep: impl Fn(&str) -> bool) {
        self.0.retain(|name, _| keep(name));
    }

    /// The files that both have, with different contents.
    pub fn changed<'a>(&'a self, other: &Self) -> Vec<&'a str> {
        let differs = |name, own| other.0.get(name).is_some_and(|theirs| theirs != own);
        self.0.iter().filter(|&(name, own)| differs(name, own)).map(|(name, _)| &**name).collect()
    }
}
