//! Builds and runs the commits that the search of a history asks for.

use std::collections::HashMap;
use std::fs::{self, DirBuilder};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf, absolute};

use itertools::Itertools;
use shiftbench_base::{Locate, Result, Seed, ensure, invalid};

use super::Runner;
use super::builds::Builder;
use super::repository::Repository;
use super::schedule::Task;
use super::trial::one_line;
use crate::harness::results::{Build, Status, Store};
use crate::harness::subjects::Registry;

/// A longer range makes its run's manifest and tables slow to read.
const MAX_COMMITS: usize = 10_000;
/// Only its owner may enter a folder with this mode.
const PRIVATE_MODE: u32 = 0o700;

impl Builder {
    /// A build, not yet made, for each commit of the range `OLD..NEW` along first parents. The parent
    /// of the oldest comes before them, as what that one is compared with.
    pub fn line_of(&self, repository: &mut Repository, range: &str) -> Result<Vec<Build>> {
        let ends = range.split_once("..").filter(|(_, new)| !new.starts_with('.'));
        let (old, new) =
            ends.ok_or_else(|| invalid!("write it as OLD..NEW, such as v1.0..main"))?;
        let mut resolve = |name: &str| {
            let commit = self.resolve(repository, if name.is_empty() { "HEAD" } else { name });
            commit.at(|| format!("`{name}` names no commit here"))
        };
        let revisions = format!("{}..{}", resolve(old)?, resolve(new)?);
        let commits = repository.first_parents(&revisions, MAX_COMMITS + 1)?;
        ensure!(!commits.is_empty(), "it holds no commit: the older end comes first");
        ensure!(commits.len() <= MAX_COMMITS, "it is past the limit of {MAX_COMMITS} commits");
        let mut base = repository.first_parents(&commits[0].0, 2)?;
        base.pop();
        ensure!(!base.is_empty(), "its ends share no history, or this clone is too shallow");
        let build = |(commit, subject): (String, String)| Build {
            identity: self.identity(&commit),
            name: commit,
            source: one_line(&subject),
            path: PathBuf::new(),
        };
        Ok(base.into_iter().chain(commits).map(build).collect())
    }
}

/// A temporary folder for the checkouts of the run in `results`. The same run finds it again when it
/// is resumed. Within the user's work tree, a build would take that for its own project.
pub(crate) fn folder_for_builds(results: &Path) -> Result<PathBuf> {
    let key = Seed(0).child(&absolute(results)?.to_string_lossy()).0;
    let folder = std::env::temp_dir().join(format!("shiftbench-builds-{key:016x}"));
    DirBuilder::new().recursive(true).mode(PRIVATE_MODE).create(&folder).at(|| folder.display())?;
    // Its name can be guessed, and what it holds will be run.
    let found = fs::symlink_metadata(&folder)?;
    ensure!(
        found.is_dir() && found.uid() == tempfile::tempfile()?.metadata()?.uid(),
        "{} is not a folder of yours: name another with --build-dir",
        folder.display()
    );
    Ok(folder)
}

/// Runs trials until the search is over. A trial's repetition is the number of its block, and a
/// commit that does not build has a trial that failed.
pub(crate) fn search_history(
    store: &mut Store,
    registry: &Registry,
    builder: &Builder,
    repository: &Repository,
    folder: &Path,
) -> Result<()> {
    let mut runner = Runner::new(store, registry, Path::new(""));
    let settings = runner.manifest.study.settings().collect_vec();
    let mut attempts = HashMap::new();
    while let Some(batch) = store.run.search()?.and_then(|search| search.next_batch()) {
        // All the builds come first, so that none falls between two runs that are compared.
        for &commit in &batch.commits {
            let build = &mut runner.manifest.builds[commit];
            attempts.entry(commit).or_insert_with(|| {
                let built = builder.build(repository, &build.name, build.short_name(), folder);
                built.map(|path| build.path = path)
            });
        }
        let (commits, times) = (batch.commits.len(), batch.blocks.len());
        (builder.announce)(&format!("Running {commits} commit(s), {times} time(s) each"));
        for (repetition, commit) in batch.runs(Seed(runner.manifest.seed)) {
            let mut task = Task::unscheduled(settings[commit].clone(), repetition);
            task.skip =
                attempts[&commit].as_ref().err().map(|error| (Status::Failed, error.to_string()));
            store.append(runner.measure(&[task])?.remove(0))?;
        }
    }
    Ok(())
}
