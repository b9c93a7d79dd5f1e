//! `shiftbench history`.

use std::fs;
use std::path::PathBuf;

use clap::Args;
use serde_json::{Value as Json, json};
use shiftbench_base::{Locate, Result, Value, ensure};
use shiftbench_growth::internal::{Search, SearchOptions};

use super::builds::Building;
use super::options::{Preparation, words};
use super::output::note;
use super::run::Measuring;
use crate::harness::{
    BUILD, History, INSTRUCTIONS, Manifest, Registry, Repository, Store, check_counting,
    folder_for_builds, search_history,
};

/// The name of the study that the flags describe, and of its experiment and its figure.
const NAME: &str = "history";

#[derive(Args)]
pub(super) struct Arguments {
    /// The commits, as OLD..NEW. Only first parents are followed, so a merge stands for its branch
    range: String,
    /// The command, with {build} for a commit's checkout. It is split into words as a shell would
    /// split it, but no shell runs it
    command: String,
    #[command(flatten)]
    building: Building,
    /// Save space by deleting all but this from each checkout, once it is built; may be repeated
    #[arg(long, value_name = "PATH")]
    keep: Vec<PathBuf>,
    #[command(flatten)]
    preparation: Preparation,
    /// Count each run's instructions with Valgrind, and compare those in place of time
    #[arg(long)]
    instructions: bool,
    /// The column of trials.csv to compare [default: both cpu_seconds and wall_seconds]
    #[arg(long, conflicts_with = "instructions")]
    measure: Option<String>,
    /// The least change to name [default: 5, or 1 with --instructions]
    #[arg(long, value_name = "PERCENT")]
    threshold: Option<f64>,
    /// Begin with every Nth commit, and so see any change that lasts for N [default: a 25th of the range]
    #[arg(long, value_name = "N")]
    stride: Option<usize>,
    /// The most runs on which two commits are compared [default: 100]
    #[arg(long, value_name = "N")]
    repetitions: Option<usize>,
    /// Skip a commit whose run takes longer than this [default: 600]
    #[arg(long, value_name = "SECONDS")]
    time_limit: Option<f64>,
    /// Go on although the work tree has uncommitted changes, which are never measured
    #[arg(long)]
    allow_dirty: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    measuring: Measuring,
}

pub(super) fn main(arguments: &Arguments, registry: &Registry) -> Result<()> {
    let Arguments { range, building, measuring, .. } = arguments;
    let mut manifest = measuring.manifest_of(&arguments.study()?, registry)?;
    ensure!(
        manifest.study.commands[0].uses(BUILD),
        "the command would be the same at every commit: name the checkout with {{build}}"
    );
    ensure!(
        arguments.keep.iter().all(|path| path.is_relative()),
        "--keep is a path within a checkout, so it must be relative"
    );
    check_counting(&manifest.study)?;
    let mut repository = Repository::current().at(|| "`history` needs a git repository")?;
    ensure!(
        arguments.allow_dirty || !repository.is_dirty()?,
        "the work tree is dirty, and its uncommitted changes would not be measured: commit or stash \
         them, or pass --allow-dirty"
    );
    let builder = building.builder(&arguments.keep)?;
    manifest.builds =
        builder.line_of(&mut repository, range).at(|| format!("the range `{range}`"))?;
    let names = manifest.builds.iter().map(|build| Value::Text(build.name.clone()));
    manifest.study.set_values(BUILD, names.collect());
    let history = Some(arguments.history(manifest.builds.len())?);
    let manifest = Manifest { history, one_at_a_time: true, ..manifest };

    let build_dir = &building.build_dir;
    let folders = measuring.folders(&manifest);
    let search = |store: &mut Store| {
        let folder = build_dir.clone().map_or_else(|| folder_for_builds(&folders.results), Ok)?;
        note(format!("The checkouts are in {}", folder.display()));
        let searched = search_history(store, registry, &builder, &repository, &folder);
        if build_dir.is_none() {
            // A build may have left files that cannot be deleted, which must not cost the findings.
            _ = fs::remove_dir_all(&folder);
        }
        searched
    };
    let (_, summary) = measuring.run(manifest, &folders, &search)?;
    let summary = summary.expect("a history has no shards");
    ensure!(summary.failure.is_none(), "{}", summary.failure.unwrap_or_default());
    if arguments.json { summary.print_as_json() } else { summary.print(&folders) }
}

impl Arguments {
    /// The study that the flags describe, as its file would hold it, but for the commits.
    fn study(&self) -> Result<Json> {
        let prepare = self.preparation.words()?;
        Ok(json!({
            "name": NAME,
            "about": format!("{}, over {}", self.command, self.range),
            "repetitions": 1,
            "time_limit": self.time_limit,
            "commands": [
                { "name": "command", "command": words(&self.command)?, "prepare": prepare }
            ],
            "experiments": [{ "name": NAME, "subject": "command", "instructions": self.instructions }],
        }))
    }

    fn history(&self, commits: usize) -> Result<History> {
        let (measures, usual) = match (&self.measure, self.instructions) {
            (_, true) => (vec![INSTRUCTIONS.name], SearchOptions::for_counts(commits)),
            (Some(name), _) => (vec![name.as_str()], SearchOptions::for_times(commits)),
            (None, _) => (vec!["cpu_seconds", "wall_seconds"], SearchOptions::for_times(commits)),
        };
        let search = SearchOptions {
            stride: self.stride.unwrap_or(usual.stride),
            threshold: self.threshold.unwrap_or(usual.threshold),
            max_repetitions: self.repetitions.unwrap_or(usual.max_repetitions),
            ..usual
        };
        // It refuses bad options, before any earlier run is moved aside.
        Search::new(commits, search)?;
        Ok(History { measures: measures.into_iter().map(String::from).collect(), search })
    }
}
