//! Runs git, and keeps a process that is meant for one repository away from another.

use std::env;
use std::ffi::OsString;
use std::io::{Seek, Write};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use shiftbench_base::{Locate, Result, ensure};

/// The variables that tie git to one repository, whatever folder it runs in. Git gives several of
/// them to its hooks. They are those of `git rev-parse --local-env-vars`, less the two that carry
/// `git -c` settings, and with the two that a server's hooks may also get.
const REPOSITORY_VARIABLES: [&str; 16] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_INTERNAL_SUPER_PREFIX",
    "GIT_NAMESPACE",
    "GIT_NO_REPLACE_OBJECTS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// In a repository of our own, git runs none of the user's hooks and leaves no process behind.
const QUIET_SETTINGS: [(&str, &str); 4] = [
    ("core.hooksPath", "/dev/null"),
    ("core.fsmonitor", ""),
    ("maintenance.auto", "false"),
    ("gc.auto", "0"),
];

/// Keys and values of git's configuration.
pub(crate) type GitSettings = Vec<(String, String)>;

/// Has any git that the command starts find its repository from its own folder.
pub(crate) fn forget_repository(command: &mut Command) -> &mut Command {
    REPOSITORY_VARIABLES.iter().fold(command, Command::env_remove)
}

/// A repository in which git can be run.
pub(crate) enum Git {
    /// The user's repository, as git finds it from this process's folder and environment.
    Current,
    /// Another of the user's repositories, by its git directory or a `.git` file that points there.
    Other(PathBuf),
    /// A repository of our own, which is the only kind that may be written to.
    Own { folder: PathBuf, settings: GitSettings },
}

impl Git {
    /// What git prints, less the last line break.
    pub fn text(&self, arguments: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.output(arguments, Stdio::null())?).into_owned())
    }

    /// The absolute path that `git rev-parse` gives for some options.
    pub fn path(&self, options: &[&str]) -> Result<PathBuf> {
        let arguments = [&["rev-parse", "--path-format=absolute"], options].concat();
        Ok(OsString::from_vec(self.output(&arguments, Stdio::null())?).into())
    }

    pub fn run_on(&self, arguments: &[&str], input: &str) -> Result<()> {
        let mut file = tempfile::tempfile()?;
        file.write_all(input.as_bytes())?;
        file.rewind()?;
        self.output(arguments, file.into()).map(drop)
    }

    /// The settings that `git config` lists with some options.
    pub fn settings(&self, options: &[&str]) -> Result<GitSettings> {
        let listing = self.text(&[&["config", "--null", "--list"], options].concat())?;
        let entry = |entry: &str| {
            // A key with no value is a switch that is on.
            let (key, value) = entry.split_once('\n').unwrap_or((entry, "true"));
            (key.to_owned(), value.to_owned())
        };
        Ok(listing.split_terminator('\0').map(entry).collect())
    }

    /// Git stays in the terminal's process group, where it can ask for a password.
    fn output(&self, arguments: &[&str], input: Stdio) -> Result<Vec<u8>> {
        let ended = self.command().args(arguments).stdin(input).output();
        let mut ended = ended.at(|| "cannot start `git`")?;
        let complaint = String::from_utf8_lossy(&ended.stderr);
        ensure!(ended.status.success(), "`git {}` failed: {}", arguments[0], complaint.trim());
        ended.stdout.pop_if(|last| *last == b'\n');
        Ok(ended.stdout)
    }

    fn command(&self) -> Command {
        let mut command = Command::new("git");
        match self {
            Self::Current => forbid_fetching(&mut command),
            Self::Other(git_dir) => {
                // The working tree that the repository names may be gone, and git would stop there.
                forget_repository(&mut command).env("GIT_DIR", git_dir).env("GIT_WORK_TREE", "/");
                forbid_fetching(&mut command);
            }
            Self::Own { folder, settings } => confine(&mut command, folder, settings),
        }
        command
    }
}

/// A partial clone fetches and stores any object that it is asked about and lacks. Before version
/// 2.45, git can be stopped only by allowing it no protocol.
fn forbid_fetching(command: &mut Command) {
    command.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "");
}

/// Settings may hold credentials, so they go in the environment and not in a file or an argument.
fn confine(command: &mut Command, folder: &Path, settings: &GitSettings) {
    forget_repository(command).current_dir(folder).env("GIT_DIR", folder.join(".git"));
    command.env("GIT_WORK_TREE", folder);
    let inherited = env::var("GIT_CONFIG_COUNT").ok().and_then(|count| count.parse().ok());
    let mut count: usize = inherited.unwrap_or(0);
    let settings = settings.iter().map(|(key, value)| (key.as_str(), value.as_str()));
    for (key, value) in settings.chain(QUIET_SETTINGS) {
        command.env(format!("GIT_CONFIG_KEY_{count}"), key);
        command.env(format!("GIT_CONFIG_VALUE_{count}"), value);
        count += 1;
    }
    command.env("GIT_CONFIG_COUNT", count.to_string());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_variable_that_git_ties_to_a_repository_is_forgotten() {
        let listed = Git::Current.text(&["rev-parse", "--local-env-vars"]).unwrap();
        let kept = listed.lines().filter(|name| !REPOSITORY_VARIABLES.contains(name));
        assert_eq!(Vec::from_iter(kept), ["GIT_CONFIG_PARAMETERS", "GIT_CONFIG_COUNT"]);
    }
}
