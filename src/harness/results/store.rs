//! A run in progress, which holds its folder and can be killed at any moment.

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::path::PathBuf;

use shiftbench_base::{Locate, Result, ensure, invalid};
use shiftbench_growth::chooser::Grid;
use shiftbench_growth::internal::{TRIALS, TrialColumns, csv_of};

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
    columns: TrialColumns,
    /// `None` after a failed write, since only the last row may ever be torn.
    trials: Option<File>,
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
                    let remedy = "pass --fresh to move it aside";
                    return Err(invalid!(
                        "{} holds another run ({why}): {remedy}",
                        folder.display()
                    ));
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
        run.save_trials(&folder)?;
        let trials = Some(OpenOptions::new().append(true).open(folder.join(TRIALS))?);
        Ok(Self { columns: run.columns(), run, moved, folder, trials, _lock: lock })
    }

    /// Has a run with a range of sizes ask for more trials.
    pub fn grow(&mut self, grid: &Grid) -> Result<()> {
        let Manifest { study, range, .. } = &mut self.run.manifest;
        range.iter().for_each(|range| study.set_grid(&range.name, grid));
        self.run.save_manifest(&self.folder)
    }

    pub fn append(&mut self, record: Record) -> Result<()> {
        let Some(mut trials) = self.trials.take() else { return Ok(()) };
        self.notice_written_files()?;
        let is_unknown = |name: &&str| self.columns.measures.iter().all(|known| known != name);
        let unknown = Vec::from_iter(record.measures.names().filter(is_unknown).map(String::from));
        if !unknown.is_empty() {
            // A command has printed a figure for the first time, so the table needs a wider header.
            ensure!(
                self.columns.measures.len() < MAX_MEASURES,
                "the commands print more than {MAX_MEASURES} different figures"
            );
            self.run.measures.extend(unknown);
            self.columns = self.run.columns();
            self.run.save_trials(&self.folder)?;
            trials = OpenOptions::new().append(true).open(self.folder.join(TRIALS))?;
        }
        let row = csv_of([record.fields(&self.columns, &self.run.manifest.study)])?;
        trials.write_all(&row).at(|| self.folder.join(TRIALS).display().to_string())?;
        self.trials = Some(trials);
        self.run.records.push(record);
        Ok(())
    }

    /// Stops the run if one of its programs has been replaced, and leaves the files that its trials
    /// write out of the checksums. Those are the files that change while the settings have their
    /// first trials.
    fn notice_written_files(&mut self) -> Result<()> {
        let Manifest { named_files, program_files, .. } = &mut self.run.manifest;
        let written =
            named_files.extract_if(.., |file| file.was_written() && program_files.has(&file.name));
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
            if !is_early && !manifest.program_files.is_stale(&file) {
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
            manifest.program_files.retain(|own| own != name);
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
    let mut manifest = next.clone();
    if let Some(range) = &next.range {
        manifest.study.take_grid(&range.name, &earlier.manifest.study);
    }
    if let Some(what) = earlier.manifest.difference(&manifest) {
        return Err(invalid!("its {what} differs"));
    }
    // A job array is submitted again whole, and its finished shards then have nothing to do.
    if earlier.manifest.finished && next.shard.is_none() && earlier.gaps().is_none() {
        return Err(invalid!("it is finished"));
    }
    let before = &earlier.manifest;
    manifest.inherit(before);
    if earlier.records.is_empty() {
        manifest.other_cpus.clear();
    } else {
        let changed = before.program_files.changed(&next.program_files);
        ensure!(changed.is_empty(), "`{}` has changed", changed[0]);
        manifest.program_files.retain(|name| before.program_files.has(name));
    }
    manifest.interference = before.interference;
    if before.conditions() != next.conditions() && !earlier.records.is_empty() {
        manifest.warn(format!("the run began with {}", before.conditions()));
    }
    Ok(Run { manifest, ..earlier })
}
