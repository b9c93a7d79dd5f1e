//! `shiftbench report`.

use std::path::PathBuf;

use clap::Args;

use super::options::Parallel;
use super::output::{note, print_sheet, warn};
use crate::base::{Locate, Result, ensure};
use crate::harness::{Folders, Run, Status, Store};

#[derive(Args)]
pub(super) struct Arguments {
    /// The folders of runs of one study
    #[arg(value_name = "DIR", required = true)]
    runs: Vec<PathBuf>,
    /// Write the merged run here [default: redo the one run in place]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    parallel: Parallel,
}

pub(super) fn main(arguments: &Arguments) -> Result<()> {
    let (first, others) = (&arguments.runs[0], &arguments.runs[1..]);
    let mut run = Run::load(first)?;
    for folder in others {
        let other = Run::load(folder)?;
        if other.manifest.commit != run.manifest.commit {
            warn(format!("{} was measured at another commit", folder.display()));
        }
        run.absorb(other).at(|| folder.display())?;
    }
    run.sort();
    let folders = arguments.out.as_deref().map_or_else(|| Folders::of_run(first), Folders::under);
    ensure!(others.is_empty() || arguments.out.is_some(), "merging runs needs --out");
    folders.create()?;
    if arguments.out.is_some() {
        Store::check_vacant(&folders.results)?;
        run.save(&folders.results)?;
    }
    if !run.manifest.finished {
        warn("the run is unfinished: repeat its command to resume it");
    }
    arguments.parallel.install(|| present(&run, &folders))
}

/// Writes a run's tables and figures, and prints its findings.
pub(super) fn present(run: &Run, folders: &Folders) -> Result<()> {
    for (heading, sheet) in crate::report::write(run, folders)?.headlines() {
        print_sheet(heading, &sheet)?;
    }
    let unsound = run.records.iter().filter(|record| record.status != Status::Ok).count();
    if unsound > 0 {
        warn(format!("{unsound} of {} trials did not succeed", run.records.len()));
    }
    let (results, plots) = (folders.results.display(), folders.plots.display());
    note(format!("Tables and report.html are in {results}, and figures in {plots}"));
    Ok(())
}
