//! Records the compiler and the commit, which every run's manifest names.

use std::env;
use std::path::Path;
use std::process::Command;

fn output(program: &str, arguments: &[&str]) -> Option<String> {
    let output = Command::new(program).args(arguments).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

fn main() {
    let compiler = env::var("RUSTC").ok().and_then(|rustc| output(&rustc, &["--version"]));
    // A packaged copy has no history, and must not borrow that of a repository around it.
    let describe = ["describe", "--always", "--dirty", "--abbrev=12", "--exclude=*"];
    let commit = Path::new(".git").exists().then(|| output("git", &describe)).flatten();
    for (name, value) in [("COMPILER", compiler), ("COMMIT", commit)] {
        println!("cargo::rustc-env=SHIFTBENCH_{name}={}", value.as_deref().unwrap_or("unknown"));
    }
    // In a linked worktree, the log of HEAD is not under `.git`.
    let log = output("git", &["rev-parse", "--git-path", "logs/HEAD"]);
    let watched = ["src", "crates", "studies", "templates"].into_iter().chain(log.as_deref());
    for path in watched.filter(|path| Path::new(path).exists()) {
        println!("cargo::rerun-if-changed={path}");
    }
}
