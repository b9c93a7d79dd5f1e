//! A manifest and its trials: reading and writing them.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::io;
use std::path::Path;

use itertools::Itertools;
use shiftbench_base::table::Table;
use shiftbench_base::{Locate, Result, ensure, invalid, text};
use shiftbench_growth::internal::{MANIFEST, Search, TRIALS, csv_of};

use super::record::{self, Columns, Record};
use super::{Manifest, save};
use crate::harness::study::{BUILD, Due};
use crate::harness::subjects::measure::COMMON;

#[derive(Clone)]
pub(crate) struct Run {
    pub manifest: Manifest,
    pub records: Vec<Record>,
    /// The columns of measures, even those that no trial has filled.
    pub measures: Vec<String>,
}

impl Run {
    pub fn new(manifest: Manifest) -> Self {
        Self { manifest, records: Vec::new(), measures: Vec::new() }
    }

    pub fn load(folder: &Path) -> Result<Self> {
        let manifest = folder.join(MANIFEST);
        let trials = folder.join(TRIALS);
        let mut run =
            Self::new(Manifest::parse(&text::read(&manifest)?).at(|| manifest.display())?);
        if !run.manifest.finished && !trials.exists() {
            return Ok(run);
        }
        // A run that was killed may have torn its last row, and so may a copy that was cut short.
        let text = text::read(&trials)?;
        let whole = match run.manifest.finished {
            true => Table::new(&text).untorn(),
            false => text.rsplit_once('\n').map_or(&*text, |(whole, _)| whole),
        };
        (run.measures, run.records) =
            record::parse(whole, &run.manifest.study).at(|| trials.display())?;
        run.sort();
        Ok(run)
    }

    /// The trials of each setting.
    pub fn by_setting(&self) -> impl Iterator<Item = &[Record]> {
        self.records.chunk_by(|a, b| a.setting == b.setting)
    }

    /// The kind of CPU that most trials ran on, if they ran on several and each records its own.
    pub fn main_cpu(&self) -> Option<&str> {
        let counts = self.records.iter().map(|record| record.cpu.as_str()).counts();
        let is_usable = counts.len() > 1 && !counts.contains_key("");
        let (commonest, _) = counts.into_iter().max_by_key(|&(cpu, count)| (count, cpu))?;
        is_usable.then_some(commonest)
    }

    /// Whether the trials ran on several kinds of CPU, and do not say which ran where.
    pub fn mixes_cpus(&self) -> bool {
        self.manifest.hardware().len() > 1 && self.main_cpu().is_none()
    }

    /// The run without the times of the trials on any CPU but the main one.
    pub fn with_times_of_one_cpu(&self) -> Cow<'_, Self> {
        let Some(main) = self.main_cpu() else { return Cow::Borrowed(self) };
        let mut run = self.clone();
        let study = &self.manifest.study;
        for record in run.records.iter_mut().filter(|record| record.cpu != main) {
            let experiment = &record.setting.experiment;
            record.measures.retain(|name| !study.measure(experiment, name).is_timed);
        }
        Cow::Owned(run)
    }

    /// The search that has been shown all the trials, if the run is of a history.
    pub fn search(&self) -> Result<Option<Search>> {
        let Manifest { history: Some(history), builds, .. } = &self.manifest else {
            return Ok(None);
        };
        ensure!(!history.measures.is_empty(), "the history has no measure");
        let mut search = Search::new(builds.len(), history.search)?;
        let places: HashMap<_, _> = builds.iter().map(|build| &build.name).zip(0..).collect();
        for record in &self.records {
            let place = record.setting.params.text(BUILD).and_then(|name| places.get(&name));
            let costs = history.measures.iter().map(|name| record.sound(name)).collect();
            let place =
                place.ok_or_else(|| invalid!("{} is no commit of the history", record.setting))?;
            search.add(record.repetition, *place, costs);
        }
        Ok(Some(search))
    }

    /// The trials that the study, or this shard of it, asks for and that have no row. In a history,
    /// only the search asks for trials.
    pub fn backlog(&self) -> Vec<Due<'_>> {
        if self.manifest.history.is_some() {
            return Vec::new();
        }
        let Manifest { study, shard, .. } = &self.manifest;
        let mut done: HashMap<String, HashSet<usize>> = HashMap::new();
        for group in self.by_setting() {
            let repetitions = group.iter().map(|record| record.repetition);
            done.entry(group[0].setting.to_string()).or_default().extend(repetitions);
        }
        let mut backlog = study.plan(self.manifest.shard_count().unwrap_or(1));
        for due in &mut backlog {
            let done = done.get(&due.setting.to_string());
            due.is_untried = done.is_none();
            due.trials.retain(|(repetition, owner)| {
                shard.is_none_or(|shard| shard.index == *owner)
                    && !done.is_some_and(|done| done.contains(repetition))
            });
        }
        backlog.retain(|due| !due.trials.is_empty());
        backlog
    }

    /// A sentence on what is missing, if anything is.
    pub fn gaps(&self) -> Option<String> {
        let lacking = self.backlog().into_iter().flat_map(|due| due.trials);
        let owners = lacking.map(|(_, owner)| owner).collect_vec();
        let count = owners.len();
        let remedy = match self.manifest.shards.filter(|_| self.manifest.shard.is_none()) {
            Some(all) => {
                format!("these of {all} shards are missing or unfinished: {}", spans(owners))
            }
            None => "repeat the run's command to resume it".into(),
        };
        (count > 0).then(|| format!("the run is unfinished, by {count} trials; {remedy}"))
    }

    /// Puts the trials in the study's order, whatever order they ended in.
    pub(super) fn sort(&mut self) {
        let settings = self.manifest.study.settings();
        let order: HashMap<String, usize> = settings.map(|s| s.to_string()).zip(0..).collect();
        self.records
            .sort_by_cached_key(|r| (order.get(&r.setting.to_string()).copied(), r.repetition));
    }

    /// Writes `trials.csv`, and returns the columns that it has.
    pub(super) fn save_trials(&self, folder: &Path) -> Result<Columns> {
        let study = &self.manifest.study;
        let common = COMMON.map(|measure| measure.name).into_iter();
        let measures = common.chain(self.measures.iter().map(String::as_str).sorted()).unique();
        let columns = Columns {
            parameters: study.parameters(),
            measures: measures.map(String::from).collect(),
            has_cpu: self.records.is_empty() || self.records.iter().any(|own| !own.cpu.is_empty()),
        };
        let rows = self.records.iter().map(|record| columns.row(record, study));
        save(&folder.join(TRIALS), csv_of([columns.header()].into_iter().chain(rows))?)?;
        Ok(columns)
    }

    pub(super) fn save_manifest(&self, folder: &Path) -> Result<()> {
        let text = serde_json::to_string_pretty(&self.manifest).map_err(io::Error::from)? + "\n";
        save(&folder.join(MANIFEST), text)
    }
}

/// Numbers in order, as `sbatch --array` takes them: 2,5-9.
fn spans(numbers: Vec<usize>) -> String {
    let numbers = numbers.into_iter().sorted().dedup().collect_vec();
    let span = |run: &[usize]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    numbers.chunk_by(|a, b| a + 1 == *b).map(span).join(",")
}
