//! Checks out the commits of the user's git repository, which is only ever read.
//!
//! A checkout is a new repository that borrows the user's objects and has copies of their branches
//! and tags. Whatever the user's clone lacks is fetched into the checkout.

use std::env;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf, absolute};

use itertools::Itertools;
use shiftbench_base::{Locate, Result};
use tempfile::TempDir;

use crate::harness::process::{Git, GitSettings};

/// The parts of a repository's configuration that say how to reach any server and how to turn
/// objects into files. They hold for its submodules too.
const TRANSPORT_SETTINGS: [&str; 6] =
    ["http.", "credential.", "url.", "protocol.", "filter.", "core.sshcommand"];
/// The parts that say where its own objects come from.
const SOURCE_SETTINGS: [&str; 3] = ["remote.", "submodule.", "lfs."];

/// The mode of a submodule's entry in a tree.
const SUBMODULE_MODE: &str = "160000";

pub(crate) struct Repository {
    git: Git,
    object_folders: Vec<PathBuf>,
    /// Where git keeps the repositories of its submodules. A linked worktree has its own, and can
    /// also use those of the main one.
    module_folders: [PathBuf; 2],
    work_tree: Option<PathBuf>,
    settings: GitSettings,
    /// Holds the history that was fetched for a shallow clone.
    _fetched_history: Option<TempDir>,
}

impl Repository {
    /// The repository that git would use here.
    pub fn current() -> Result<Self> {
        let work_tree = Git::Current.path(&["--show-toplevel"]).ok();
        let mut repository = Self::open(Git::Current, work_tree)?;
        // A server's hook gets the pushed objects in one folder, and the older ones through this.
        let more = env::var_os("GIT_ALTERNATE_OBJECT_DIRECTORIES").unwrap_or_default();
        repository.object_folders.extend(env::split_paths(&more).flat_map(absolute));
        Ok(repository)
    }

    fn open(git: Git, work_tree: Option<PathBuf>) -> Result<Self> {
        let git_dir = git.path(&["--git-dir"])?;
        let common_dir = git.path(&["--git-common-dir"])?;
        let own = git.settings(&["--local", "--includes"])?;
        let mut settings = [only(&own, &TRANSPORT_SETTINGS), only(&own, &SOURCE_SETTINGS)].concat();
        if value_of(&settings, "remote.origin.url").is_none() {
            // With no remote, the relative address of a submodule starts from the repository.
            let place = work_tree.as_ref().unwrap_or(&common_dir);
            settings.push(("remote.origin.url".into(), place.to_string_lossy().into_owned()));
        }
        Ok(Self {
            object_folders: vec![git.path(&["--git-path", "objects"])?],
            module_folders: [git_dir, common_dir].map(|folder| folder.join("modules")),
            git,
            work_tree,
            settings,
            _fetched_history: None,
        })
    }

    /// The full hash of the commit that a revision names.
    pub fn resolve(&self, revision: &str) -> Result<String> {
        // In two steps, since a suffix would become part of the pattern in `:/message`.
        let object = self.git.text(&["rev-parse", "--verify", "--end-of-options", revision])?;
        self.git.text(&["rev-parse", "--verify", &format!("{object}^{{commit}}")])
    }

    pub fn is_shallow(&self) -> Result<bool> {
        Ok(self.git.text(&["rev-parse", "--is-shallow-repository"])? == "true")
    }

    /// Whether a tracked file has changes that are not committed.
    pub fn is_dirty(&self) -> Result<bool> {
        // Without its first option, git would write to the index.
        let status = ["--no-optional-locks", "status", "--porcelain", "--untracked-files=no"];
        Ok(self.work_tree.is_some() && !self.git.text(&status)?.is_empty())
    }

    /// The hash and the subject of the newest commits along first parents, oldest first.
    pub fn first_parents(&self, revisions: &str, most: usize) -> Result<Vec<(String, String)>> {
        let most = format!("--max-count={most}");
        let options = ["--first-parent", "--reverse", "--format=%H %s", &most];
        let listing = self.git.text(&[&["rev-list"], &options[..], &[revisions, "--"]].concat())?;
        // Each commit has a heading, and then a line in the format.
        let entries =
            listing.split('\n').skip(1).step_by(2).filter_map(|line| line.split_once(' '));
        Ok(entries.map(|(hash, subject)| (hash.into(), subject.into())).collect())
    }

    /// Fetches the history and the branches of `origin` that a shallow clone lacks, into a
    /// temporary folder. From then on, revisions are looked up there.
    pub fn fetch_history(&mut self) -> Result<()> {
        let folder = TempDir::new()?;
        let copy = self.borrow_into(folder.path())?;
        copy.text(&["update-ref", "--no-deref", "HEAD", &self.resolve("HEAD")?])?;
        let branches = "+refs/heads/*:refs/remotes/origin/*";
        copy.text(&["fetch", "--no-recurse-submodules", "--unshallow", "origin", branches])?;
        self.object_folders = vec![copy.path(&["--git-path", "objects"])?];
        self.git = copy;
        self._fetched_history = Some(folder);
        Ok(())
    }

    /// Fills a new folder with a commit's files, and with its submodules at the commits that it
    /// records.
    pub fn check_out(&self, commit: &str, folder: &Path) -> Result<()> {
        let folder = absolute(folder)?;
        let git = self.borrow_into(&folder)?;
        Checkout { git, folder, settings: &self.settings, lender: Some(self) }.fill(commit)
    }

    /// Makes a repository with no files that has all of this one's objects and references.
    ///
    /// `git clone --shared` would not do. From a shallow clone it copies the objects instead, and
    /// from a partial clone it cannot get those that are missing.
    fn borrow_into(&self, folder: &Path) -> Result<Git> {
        let copy = new_repository(folder, &self.git, self.settings.clone())?;
        let lines = self.object_folders.iter().map(|path| path.as_os_str().as_bytes());
        fs::write(folder.join(".git/objects/info/alternates"), lines.collect_vec().join(&b'\n'))?;
        if self.is_shallow()? {
            fs::copy(self.git.path(&["--git-path", "shallow"])?, folder.join(".git/shallow"))?;
        }
        // A build may take its version from `git describe`.
        let format = "--format=create %(refname) %(objectname)";
        let listing = ["for-each-ref", format, "refs/heads", "refs/tags", "refs/remotes"];
        let orders: String =
            self.git.text(&listing)?.lines().map(|order| format!("{order}\n")).collect();
        copy.run_on(&["update-ref", "--stdin"], &orders)?;
        Ok(copy)
    }

    /// The user's own clone of a submodule, if they have one that holds the commit.
    fn clone_of(&self, Submodule { name, path, commit }: &Submodule) -> Option<Self> {
        let work_tree = self.work_tree.as_ref().map(|top| top.join(path));
        let in_work_tree = work_tree.as_ref().map(|folder| folder.join(".git"));
        let stored = self.module_folders.iter().map(|folder| folder.join(name));
        (in_work_tree.into_iter().chain(stored))
            .filter(|git_dir| git_dir.exists())
            .flat_map(|git_dir| Self::open(Git::Other(git_dir), work_tree.clone()))
            .find(|clone| clone.resolve(commit).is_ok())
    }
}

/// A repository of our own that has a commit, and none of its files yet.
struct Checkout<'a> {
    git: Git,
    folder: PathBuf,
    settings: &'a GitSettings,
    /// The user's repository that it borrows from, unless it was fetched.
    lender: Option<&'a Repository>,
}

struct Submodule {
    name: String,
    path: String,
    commit: String,
}

impl Checkout<'_> {
    fn fill(&self, commit: &str) -> Result<()> {
        self.git.text(&["checkout", "--quiet", "--no-recurse-submodules", "--detach", commit])?;
        for submodule in self.submodules()? {
            let Submodule { name, path, commit } = &submodule;
            match self.lender.and_then(|lender| lender.clone_of(&submodule)) {
                Some(clone) => clone.check_out(commit, &self.folder.join(path)).at(|| path)?,
                None => self.fetch(&submodule).at(|| {
                    format!(
                        "cannot fetch the submodule `{path}` (to build without it, run \
                         `git config submodule.{name}.update none`)"
                    )
                })?,
            }
        }
        Ok(())
    }

    /// The entries of `.gitmodules` for which the checked-out commit records a commit.
    fn submodules(&self) -> Result<Vec<Submodule>> {
        if !self.folder.join(".gitmodules").is_file() {
            return Ok(Vec::new());
        }
        let mut found = Vec::new();
        for (key, path) in self.git.settings(&["--file", ".gitmodules"])? {
            let name = key.strip_prefix("submodule.").and_then(|rest| rest.strip_suffix(".path"));
            let Some(name) = name else { continue };
            let entry = self.git.text(&["ls-tree", "HEAD", "--", &path])?;
            if let Some((SUBMODULE_MODE, _, commit)) = entry.split_whitespace().next_tuple() {
                found.push(Submodule { name: name.into(), path, commit: commit.into() });
            }
        }
        Ok(found)
    }

    /// Fetches a submodule's one commit and checks it out, unless git is set never to update it.
    fn fetch(&self, Submodule { name, path, commit }: &Submodule) -> Result<()> {
        // Git resolves a relative address, and prefers the user's settings to those of the commit.
        self.git.text(&["submodule", "--quiet", "init", "--", path])?;
        let resolved = self.git.settings(&[])?;
        // The address may have taken a password from that of `origin`, and checkouts may be kept.
        _ = self.git.text(&["config", "--remove-section", &format!("submodule.{name}")]);
        let setting = |key: &str| value_of(&resolved, &format!("submodule.{name}.{key}"));
        if setting("update") == Some("none") {
            return Ok(());
        }
        let mut settings = only(self.settings, &TRANSPORT_SETTINGS);
        settings.extend(setting("url").map(|url| ("remote.origin.url".into(), url.into())));
        let folder = self.folder.join(path);
        let git = new_repository(&folder, &self.git, settings.clone())?;
        git.text(&["fetch", "--no-recurse-submodules", "--depth=1", "origin", commit])?;
        Checkout { git, folder, settings: &settings, lender: None }.fill(commit)
    }
}

fn new_repository(folder: &Path, like: &Git, settings: GitSettings) -> Result<Git> {
    let object_format = like.text(&["rev-parse", "--show-object-format"])?;
    fs::create_dir_all(folder).at(|| folder.display())?;
    let git = Git::Own { folder: folder.into(), settings };
    git.text(&["init", "--quiet", "--template=", &format!("--object-format={object_format}")])?;
    Ok(git)
}

/// The settings whose keys start in one of some ways.
fn only(settings: &GitSettings, starts: &[&str]) -> GitSettings {
    let is_wanted = |key: &str| starts.iter().any(|start| key.starts_with(start));
    settings.iter().filter(|(key, _)| is_wanted(key)).cloned().collect()
}

/// As in git, the last value of a key is the one that counts.
fn value_of<'a>(settings: &'a GitSettings, key: &str) -> Option<&'a str> {
    settings.iter().rfind(|(own, _)| own == key).map(|(_, value)| value.as_str())
}
