//! `--gate`, and the statuses that `git bisect run` sees.

use crate::Sandbox;

/// A study that claims that the work which `./tool` prints is linear.
const STUDY: &str = "name = 's'
repetitions = 1
commands = [{ name = 'tool', command = ['sh', 'tool', '{n}'], parameters = ['n'] }]
experiments = [{ name = 'e', subject = 'tool', params.n = [10, 20, 40, 80, 160] }]
claims = [{ id = 'linear', experiment = 'e', x = 'n', rule.at-most = 'n', measures = ['work'] }]";
const LINEAR: &str = r#"echo "{\"work\": $1}""#;
const QUADRATIC: &str = r#"echo "{\"work\": $(($1 * $1))}""#;

#[test]
fn a_gate_fails_unless_every_claim_holds() {
    let sandbox = Sandbox::new();
    sandbox.write("s.toml", STUDY);
    let unsettled = format!("[ $1 -lt 100 ] && {LINEAR}");
    for (tool, status) in [(LINEAR, 0), (QUADRATIC, 3), (&unsettled, 3)] {
        sandbox.write("tool", tool);
        sandbox.run("run s.toml --gate").code(status);
        sandbox.run("fit results/s/trials.csv --x n --y work --at-most n --gate").code(status);
    }
    sandbox.run("run s.toml").success();
    sandbox.run("fit results/s/trials.csv --x n --y work --gate").code(2);
    sandbox.assert_refused("bench true --gate", &["needs a claim"]);
    sandbox.assert_refused("run s.toml --gate --shard 1/2", &["shard"]);
}

#[test]
fn a_bisection_skips_a_broken_commit_and_stops_at_a_failure_of_the_harness() {
    let sandbox = Sandbox::new();
    sandbox.write("s.toml", STUDY);
    sandbox
        .shell("git init -q . && git config user.name t && git config user.email t@example.org")
        .success();
    for (number, tool) in [LINEAR, LINEAR, "exit 1", LINEAR, QUADRATIC].iter().enumerate() {
        sandbox.write("tool", &format!("{tool} # {number}"));
        sandbox.shell(&format!("git add tool && git commit -qm 'commit {number}'")).success();
    }
    sandbox
        .shell("git bisect start HEAD HEAD~4 && git bisect run shiftbench run s.toml --gate")
        .success();
    sandbox.shell("git bisect log | grep 'skip:.*commit 2' && git bisect log | grep 'first bad.*commit 4'").success();
    sandbox.run("run s.toml --gate --out results/s").code(128);
    sandbox.run("run s.toml --gate --misspelt").code(128);
    sandbox.run("run s.toml --out results/s").code(1);
    sandbox.shell("git bisect reset").success();
    sandbox.run("run s.toml --gate --out results/s").code(1);
}
