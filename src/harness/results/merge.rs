//! One run from several: shards, or runs with different seeds.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::path::Path;

use itertools::Itertools;
use shiftbench_base::{Locate, Result, ensure};
use shiftbench_growth::internal::MANIFEST;

use super::{Folders, Manifest, Record, Run, checksums};
use crate::harness::study::Study;

impl Run {
    /// One run of all the trials of some. A trial that several hold counts once.
    pub fn merge(folders: &[impl AsRef<Path>]) -> Result<Self> {
        // A shard that was stopped as it started has a folder, and no manifest in it yet.
        let is_bare = |folder: &&Path| folder.is_dir() && !folder.join(MANIFEST).exists();
        let (bare, folders): (Vec<_>, Vec<_>) =
            folders.iter().map(AsRef::as_ref).partition(is_bare);
        let mut merged = Self::load(folders.iter().chain(&bare).next().unwrap_or(&Path::new("")))?;
        let manifest = &mut merged.manifest;
        for folder in bare {
            manifest.warn(format!("{} has no {MANIFEST}, and was left out", folder.display()));
        }
        manifest.finished &= manifest.shard.is_none();
        manifest.shards = manifest.shard_count();
        manifest.shard = None;
        let mut seen = MergedTrials::default();
        if folders.len() > 1 {
            let first = std::mem::take(&mut merged.records);
            seen.enter(&mut merged.records, first);
        }
        for folder in &folders[1..] {
            let other = Self::load(folder)?;
            merged.manifest.absorb(&other.manifest).at(|| folder.display())?;
            merged.measures = merged.measures.into_iter().chain(other.measures).unique().collect();
            seen.enter(&mut merged.records, other.records);
        }
        merged.sort();
        Ok(merged)
    }

    /// Writes a merged run. It may replace an earlier merge, if it has all of that one's trials.
    pub fn save_as(&mut self, folders: &Folders) -> Result<()> {
        self.manifest.finished = self.gaps().is_none();
        let _lock = folders.lock()?;
        let place = &folders.results;
        if folders.hold_a_run()? {
            let key = |record: &Record| (record.setting.to_string(), record.seed);
            let ours: HashMap<_, _> = self.records.iter().map(|r| (key(r), &r.measures)).collect();
            let is_kept = |record: &Record| {
                ours.get(&key(record)).is_some_and(|own| own.includes(&record.measures))
            };
            let is_part = Self::load(place).is_ok_and(|earlier| {
                let mut answers = earlier.records.iter().filter(|r| r.status.has_answer());
                earlier.manifest.study.measures_the_same_as(&self.manifest.study)
                    && answers.all(is_kept)
            });
            ensure!(is_part, "{} holds another run: choose another folder", place.display());
        }
        self.save_trials(place)?;
        self.save_manifest(place)
    }

    /// Has a stored run keep the claims, models and figures of an edited study. No trial changes.
    pub fn store_questions(folders: &Folders, edited: &Study) -> Result<()> {
        let _lock = folders.lock()?;
        let mut run = Self::load(&folders.results)?;
        run.manifest.ask(edited)?;
        run.save_manifest(&folders.results)
    }
}

impl Manifest {
    fn absorb(&mut self, other: &Self) -> Result<()> {
        ensure!(self.study.measures_the_same_as(&other.study), "it is a run of a different study");
        ensure!(self.has_the_builds_of(other), "it compares other builds");
        let programs = checksums::changed(&self.program_files, &other.program_files);
        let changed = [self.changed_inputs(other), programs].concat();
        ensure!(changed.is_empty(), "it was run on a different `{}`", changed[0]);
        let is_awaiting_shards = self.shards.is_some() && !self.finished;
        ensure!(
            self.seed == other.seed || !(other.shard.is_some() || is_awaiting_shards),
            "its seed is {} and not {}, so it is a shard of a different study",
            other.seed,
            self.seed
        );
        self.shards = self.shards.or(other.shard_count());
        self.inherit(other);
        let setups = [&*self, other].map(|m| [m.commit.clone(), m.conditions()]);
        for (ours, theirs) in setups[0].iter().zip(&setups[1]).filter(|(a, b)| a != b) {
            self.warn(format!("some trials were measured with {ours}, and some with {theirs}"));
        }
        Ok(())
    }
}

/// The trials merged so far.
#[derive(Default)]
struct MergedTrials {
    /// Where each setting and seed is among the records.
    places: HashMap<(String, u64), usize>,
    taken: HashSet<(String, usize)>,
    last_repetition: usize,
}

impl MergedTrials {
    fn enter(&mut self, records: &mut Vec<Record>, more: Vec<Record>) {
        // Trials are paired by their repetition, so those of another seed get numbers of their own.
        let clashes = |record: &Record| {
            let name = record.setting.to_string();
            !self.places.contains_key(&(name.clone(), record.seed))
                && self.taken.contains(&(name, record.repetition))
        };
        let offset = if more.iter().any(clashes) { self.last_repetition } else { 0 };
        for mut record in more {
            let name = record.setting.to_string();
            match self.places.entry((name.clone(), record.seed)) {
                Entry::Occupied(place) => {
                    let held = &mut records[*place.get()];
                    if record.status.has_answer() && !held.status.has_answer() {
                        *held = Record { repetition: held.repetition, ..record };
                    }
                }
                Entry::Vacant(place) => {
                    record.repetition = record.repetition.saturating_add(offset);
                    self.last_repetition = self.last_repetition.max(record.repetition);
                    self.taken.insert((name, record.repetition));
                    place.insert(records.len());
                    records.push(record);
                }
            }
        }
    }
}
