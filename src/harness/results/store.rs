//! A run in progress, which holds its folder and can be killed at any moment.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use shiftbench_base::{Locate, Result, ensure, invalid};
use shiftbench_growth::chooser::Grid;
use shiftbench_growth::internal::{TRIALS, csv_of};

use super::checksums::{self, NamedFile};
use super::record::Columns;
use super::{Folders, Manifest, Record, Run};
use crate::harness::subjects::TimedCommand;
use crate::harness::subjects::measure::{COUNTING, INSTRUCTIONS};

const MAX_MEASURES: usize = 1000;

/// What to do about a run that is already in the folder.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Occupied {
    ResumeOrMove,
    ResumeOrRefuse,
    Move,
}

pub(crate) struct Store {
    pub run: Run,
    /// Where an earlier run was moved to.
    pub moved: Option<PathBuf>,
    folder: PathBuf,
    /// `None` after a failed write, since only the last row may ever be torn.
    table: Option<(Columns, File)>,
    _lock: File,
}

impl Store {
    pub fn open(folders: &Folders, manifest: Manifest, policy: Occupied) -> Result<Self> {
        folders.create()?;
        let folder = folders.results.clone();
        let lock = folders.lock()?;
        let mut run = Run::new(manifest);
        let mut moved = None;
        if folders.hold_a_run()? {
            let earlier = Run::load(&folder).and_then(|earlier| resumable(earlier, &run.manifest));
            match (earlier, policy) {
                (Ok(earlier), Occupied::ResumeOrMove | Occupied::ResumeOrRefuse) => run = earlier,
                (Err(why), Occupied::ResumeOrRefuse) => {
                    let place = folder.display();
                    let remedy = "pass --fresh to move it aside";
                    return Err(invalid!("{place} holds another run ({why}): {remedy}"));
                }
                _ => moved = Some(folders.move_aside()?),
            }
        }
        let study = &run.manifest.study;
        if run.records.is_empty() {
            folders.check_room_for_figures(&run.manifest)?;
        }
        for experiment in &study.experiments {
            let is_counted = study.roles_of(&experiment.name).counts_instructions;
            let subjects = experiment.subject.items().iter();
            let names = subjects.flat_map(|name| study.measures_of_subject(name)).map(|m| m.name);
            let recorded = names
                .filter(|&name| is_counted || ![INSTRUCTIONS.name, COUNTING.name].contains(&name));
            run.measures.extend(recorded.map(String::from));
        }
        // In this order, because a manifest alone is a run that can be resumed.
        run.save_manifest(&folder)?;
        let table = Some(open_table(&run, &folder)?);
        Ok(Self { run, moved, folder, table, _lock: lock })
    }

    /// Has a run with a range of sizes ask for more trials.
    pub fn grow(&mut self, grid: &Grid) -> Result<()> {
        let Manifest { study, range, .. } = &mut self.run.manifest;
        range.iter().for_each(|range| study.set_grid(&range.name, grid));
        self.run.save_manifest(&self.folder)
    }

    pub fn append(&mut self, record: Record) -> Result<()> {
        let Some((mut columns, mut file)) = self.table.take() else { return Ok(()) };
        self.notice_written_files()?;
        let is_unknown = |name: &&str| columns.measures.iter().all(|known| known != name);
        let unknown = Vec::from_iter(record.measures.names().filter(is_unknown).map(String::from));
        if !unknown.is_empty() {
            // A command has printed a figure for the first time, so the table needs a wider header.
            ensure!(
                columns.measures.len() < MAX_MEASURES,
                "the commands print more than {MAX_MEASURES} different figures"
            );
            self.run.measures.extend(unknown);
            (columns, file) = open_table(&self.run, &self.folder)?;
        }
        let row = csv_of([columns.row(&record, &self.run.manifest.study)])?;
        file.write_all(&row).at(|| self.folder.join(TRIALS).display().to_string())?;
        self.table = Some((columns, file));
        self.run.records.push(record);
        Ok(())
    }

    /// Stops the run if one of its programs has been replaced, and leaves the files that its trials
    /// write out of the checksums. Those are the files that change while the settings have their
    /// first trials.
    fn notice_written_files(&mut self) -> Result<()> {
        let Manifest { named_files, program_files, .. } = &mut self.run.manifest;
        let is_watched = |file: &NamedFile| program_files.contains_key(&file.name);
        let written = named_files.extract_if(.., |file| file.was_written() && is_watched(file));
        let written = Vec::from_iter(written);
        if written.is_empty() {
            return Ok(());
        }
        let is_early =
            self.run.records.is_empty() || self.run.backlog().iter().any(|due| due.is_untried);
        let manifest = &mut self.run.manifest;
        let may_compile = manifest.study.commands.iter().any(|command| !command.prepare.is_empty());
        for file in written {
            let name = &file.name;
            if !is_early && file.checksum().as_ref() == manifest.program_files.get(name) {
                manifest.named_files.push(file);
                continue;
            }
            ensure!(
                is_early || !file.is_executable,
                "`{name}` changed during the run: put it back to resume, or pass --fresh"
            );
            // What changes late may be a log that is seldom written, and an executable that changes
            // early may be a compiler's output.
            if !is_early || (file.is_executable && !may_compile) {
                manifest.warn(format!(
                    "`{name}` changed during the run: unless the trials wrote it, run again"
                ));
            }
            manifest.program_files.remove(name);
        }
        self.run.save_manifest(&self.folder)
    }

    /// Sorts the trials and has them reported. Only then does the run count as finished, so that
    /// the same command also mends a report that was cut short.
    pub fn finish<T>(mut self, report: impl FnOnce(&Run) -> Result<T>) -> Result<(Run, T)> {
        self.run.sort();
        self.run.save_trials(&self.folder)?;
        warn_of_killed_processes(&mut self.run);
        let reported = report(&self.run)?;
        self.run.manifest.finished = true;
        self.run.save_manifest(&self.folder).map(|()| (self.run, reported))
    }
}

/// Writes the trials so far, and opens their file for more.
fn open_table(run: &Run, folder: &Path) -> Result<(Columns, File)> {
    Ok((run.save_trials(folder)?, File::options().append(true).open(folder.join(TRIALS))?))
}

fn warn_of_killed_processes(run: &mut Run) {
    let has_left =
        |record: &&Record| record.measures.get(TimedCommand::LEFT_RUNNING.name).is_some();
    for record in run.records.iter().filter(has_left) {
        run.manifest.warn(format!(
            "`{}` left processes running, which were killed, so the rest of their CPU time is \
             missing: have the command wait for them",
            record.setting.subject
        ));
    }
}

/// The earlier run under the new manifest, or why it cannot go on.
fn resumable(earlier: Run, next: &Manifest) -> Result<Run> {
    let before = &earlier.manifest;
    let mut manifest = next.clone();
    if let Some(range) = &next.range {
        manifest.study.take_grid(&range.name, &before.study);
    }
    before.check_same_as(&manifest)?;
    // A job array is submitted again whole, and its finished shards then have nothing to do.
    ensure!(!before.finished || next.shard.is_some() || earlier.gaps().is_some(), "it is finished");
    manifest.inherit(before);
    manifest.interference = before.interference;
    if earlier.records.is_empty() {
        manifest.other_cpus.clear();
    } else {
        let changed = checksums::changed(&before.program_files, &next.program_files);
        ensure!(changed.is_empty(), "`{}` has changed", changed[0]);
        manifest.program_files.retain(|name, _| before.program_files.contains_key(name));
        if before.conditions() != next.conditions() {
            manifest.warn(format!("the run began with {}", before.conditions()));
        }
    }
    Ok(Run { manifest, ..earlier })
}
