//! Builds the commits that a run compares, outside the working tree.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf, absolute};
use std::process::{Command, Stdio};

use shiftbench_base::{Error, Locate, Result, Seed, ensure, invalid};

use super::repository::Repository;
use crate::harness::process::{Guard, forget_repository};
use crate::harness::results::{Build, checksum};
use crate::harness::study::BUILDS;

/// How to turn a commit into something that can be measured.
pub(crate) struct Builder {
    /// Run at the top of each checkout. No shell sees its words.
    pub command: Vec<String>,
    /// If there are any, the only paths within a checkout that are kept once it is built.
    pub kept: Vec<PathBuf>,
    /// Is told of each slow step as it begins.
    pub announce: fn(&str),
}

impl Builder {
    /// The base and the new build. Each source is a file, which is taken as it is, or a revision of
    /// the current repository, of which `product` is the path to measure within a checkout.
    pub fn build_pair(
        &self,
        sources: &[String; 2],
        product: &Path,
        folder: &Path,
    ) -> Result<Vec<Build>> {
        let mut repository = Repository::current();
        // Both names are checked before the first build, which may take minutes.
        let commits = sources.iter().map(|source| self.commit_named(source, &mut repository));
        let commits = commits.collect::<Result<Vec<_>>>()?;
        let mut builds = Vec::new();
        for ((name, source), commit) in BUILDS.into_iter().zip(sources).zip(commits) {
            let (identity, path) = match commit.zip(repository.as_ref().ok()) {
                None => (format!("CRC-32 {:08x}", checksum(Path::new(source))?), absolute(source)?),
                Some((commit, repository)) => {
                    let checkout = self.build(repository, &commit, source, folder)?;
                    (self.identity(&commit), checkout.iter().chain(product).collect())
                }
            };
            let product = product.display();
            ensure!(
                path.exists(),
                "building `{source}` made no {product}: name what it makes with --binary"
            );
            builds.push(Build { name: name.into(), source: source.clone(), identity, path });
        }
        Ok(builds)
    }

    pub(super) fn identity(&self, commit: &str) -> String {
        format!("commit {commit}, built by `{}`", self.command.join(" "))
    }

    /// The commit that a source names, or `None` if it names a file.
    fn commit_named(
        &self,
        source: &str,
        repository: &mut Result<Repository>,
    ) -> Result<Option<String>> {
        if Path::new(source).is_file() {
            ensure!(
                !repository.as_ref().is_ok_and(|repository| repository.resolve(source).is_ok()),
                "`{source}` is both a file and a git revision: write ./{source} for the file, or \
                 {source}~0 for the revision"
            );
            return Ok(None);
        }
        let unknown =
            |why: &Error| invalid!("`{source}` is neither a file nor a git revision here: {why}");
        let repository = repository.as_mut().map_err(|why| unknown(why))?;
        self.resolve(repository, source).map(Some).map_err(|why| unknown(&why))
    }

    /// The commit that a revision names, even if it lies beyond the end of a shallow clone.
    pub fn resolve(&self, repository: &mut Repository, revision: &str) -> Result<String> {
        if repository.resolve(revision).is_err() && repository.is_shallow()? {
            (self.announce)(&format!("Fetching history, as this shallow clone lacks {revision}"));
            repository.fetch_history()?;
        }
        repository.resolve(revision)
    }

    /// Checks out and builds a commit within a folder, unless that holds the build already, and
    /// gives the checkout. Messages call the commit by its `label`.
    pub fn build(
        &self,
        repository: &Repository,
        commit: &str,
        label: &str,
        folder: &Path,
    ) -> Result<PathBuf> {
        let recipe = Seed(0).child(&self.command.join("\n"));
        let recipe =
            self.kept.iter().fold(recipe, |seed, path| seed.child(&path.to_string_lossy())).0 >> 32;
        let checkout = absolute(folder.join(format!("{commit}-{recipe:08x}")))?;
        fs::create_dir_all(folder).at(|| folder.display())?;
        // The stamp is empty until the build is complete. Its lock makes a second run wait for it.
        let stamp = checkout.with_extension("built");
        let mut stamp =
            File::options().create(true).append(true).open(&stamp).at(|| stamp.display())?;
        // Some network file systems have no locks.
        _ = stamp.lock();
        if stamp.metadata()?.len() == 0 || !checkout.is_dir() {
            (self.announce)(&format!("Building {label}"));
            stamp.set_len(0)?;
            if checkout.exists() {
                fs::remove_dir_all(&checkout).at(|| checkout.display())?;
            }
            repository.check_out(commit, &checkout).at(|| format!("cannot check out `{label}`"))?;
            let built =
                self.run_command(&checkout).at(|| format!("the revision `{label}` does not build"));
            if !self.kept.is_empty() {
                let kept = Vec::from_iter(self.kept.iter().map(|path| checkout.join(path)));
                delete_all_but(&kept, &checkout).at(|| checkout.display())?;
            }
            built?;
            stamp.write_all(commit.as_bytes())?;
        }
        Ok(checkout)
    }

    fn run_command(&self, checkout: &Path) -> Result<()> {
        let Some((program, arguments)) = self.command.split_first() else { return Ok(()) };
        let mut command = Command::new(program);
        forget_repository(&mut command).args(arguments).stdin(Stdio::null()).stdout(io::stderr());
        // A Makefile's $(PWD) comes from the environment, and would be the user's working tree.
        command.current_dir(checkout).env("PWD", checkout);
        // With a shared target folder, the second build would replace the first.
        command.env("CARGO_TARGET_DIR", checkout.join("target"));
        let (_guard, mut child) = Guard::spawn(&mut command, None)?;
        let status = child.wait()?;
        ensure!(status.success(), "`{}` ended with {status}", self.command.join(" "));
        Ok(())
    }
}

/// No symbolic link is followed, so nothing outside the folder is touched.
fn delete_all_but(kept: &[PathBuf], folder: &Path) -> io::Result<()> {
    if kept.iter().any(|own| own == folder) {
        return Ok(());
    }
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let path = entry.path();
        match (kept.iter().any(|own| own.starts_with(&path)), entry.file_type()?.is_dir()) {
            (true, true) => delete_all_but(kept, &path)?,
            (true, false) => {}
            (false, true) => fs::remove_dir_all(path)?,
            (false, false) => fs::remove_file(path)?,
        }
    }
    Ok(())
}
