//! `bench`, commands in studies, and two builds in one run.

use crate::{Sandbox, rows};

fn run(sandbox: &Sandbox, script: &str, status: i32) -> (String, String) {
    let output = sandbox.shell(script).code(status).get_output().clone();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (stdout, stderr)
}

#[test]
fn a_command_is_swept_prepared_and_fitted_on_what_it_prints() {
    let sandbox = Sandbox::new();
    sandbox.write("square", "echo run >> log; echo \"{\\\"work\\\": $(($1 * $1)), \\\"n\\\": 1, \\\"Cache hits\\\": 2}\"");
    let line = "shiftbench bench 'sh square {n}' --sweep n=2,4,8,1e2 --repetitions 2 --warmup 1 \
                --prepare \"sh -c 'echo prepare >> log'\" --out run";
    assert!(run(&sandbox, line, 0).0.contains("time per run"));
    assert_eq!(sandbox.read("log"), "prepare\nrun\n".repeat(4 * 3));
    let trials = rows(&sandbox.read("run/trials.csv"));
    assert_eq!(
        ["n", "work", "printed_n", "cache_hits"].map(|name| &*trials[7][name]),
        ["100", "10000", "1", "2"]
    );
    for name in ["time", "wall_seconds", "peak_bytes"] {
        assert!(trials[0][name].parse::<f64>().unwrap() > 0.0);
    }
    let claim = "name = 'q'\n[[claims]]\nid = 'c'\nexperiment = 'bench'\nx = 'n'\nrule = { at-most = 'n' }\nmeasures = ['work']";
    sandbox.write("claim.toml", claim);
    assert!(sandbox.output("report run --study claim.toml").0.contains("refuted"));
}

#[test]
fn a_value_stays_one_argument_that_no_shell_reads() {
    let sandbox = Sandbox::new();
    sandbox.write("note", "printf '%s|' \"$@\" >> seen");
    let line = "shiftbench bench 'sh note {v} x{v}' --sweep 'v=a b;$(>pwned) {v},007' --repetitions 1 --out run";
    run(&sandbox, line, 0);
    let seen = sandbox.read("seen");
    assert!(
        seen.contains("a b;$(>pwned) {v}|xa b;$(>pwned) {v}|") && seen.contains("007|x007|"),
        "{seen}"
    );
    assert!(!sandbox.path("pwned").exists());
    assert!(run(&sandbox, "shiftbench bench 'seq 3|sort'", 1).1.contains("no shell runs it"));
    assert!(
        run(&sandbox, "shiftbench bench true --sweep n=1,2", 1).1.contains("no command holds {n}")
    );
}

#[test]
fn each_way_to_fail_gives_its_own_row() {
    let sandbox = Sandbox::new();
    let line = r#"shiftbench bench 'echo a' 'printf "a\n"' 'echo b' missing-program 'sh -c "echo why >&2; exit 4"' \
        'sleep 60' --same-output --time-limit 2 --repetitions 1 --out run"#;
    run(&sandbox, line, 0);
    let trials = rows(&sandbox.read("run/trials.csv"));
    let statuses = Vec::from_iter(trials.iter().map(|trial| &*trial["status"]));
    assert_eq!(statuses, ["ok", "ok", "wrong", "failed", "failed", "timed-out"]);
    assert!(trials[3]["message"].contains("cannot start `missing-program`"));
    assert!(trials[4]["message"].contains("status: 4") && trials[4]["message"].contains("why"));
}

#[test]
fn two_revisions_are_built_outside_the_tree_and_gated() {
    let sandbox = Sandbox::new();
    sandbox.write("repository/make.sh", "cp source tool");
    let commit = |name: &str, cost: &str| {
        sandbox.write("repository/source", &format!("echo \"{{\\\"work\\\": $(({cost}))}}\""));
        let git = "git -c user.name=test -c user.email=test@example.com";
        run(
            &sandbox,
            &format!(
                "cd repository; git init -q; git add .; {git} commit -qm {name}; git tag {name}"
            ),
            0,
        );
    };
    commit("linear", "10 * $1");
    commit("square", "$1 * $1");
    sandbox.write("repository/make.sh", "exit 1");
    commit("broken", "1");
    let bench = |builds: &str, status| {
        let line = format!(
            "cd repository; shiftbench bench 'sh {{build}}/tool {{n}}' --sweep n=16,32,64,128 --repetitions 2 \
             --builds {builds} --build-command 'sh make.sh' --measure work --fail-above 5 --markdown --fresh --out ../run"
        );
        run(&sandbox, &line, status)
    };
    assert!(bench("square,linear", 0).0.contains("the gate passed"));
    let (summary, messages) = bench("linear,square", 3);
    assert!(summary.contains("The exponent in n has changed from 1.00 to 2.00"), "{summary}");
    assert_eq!(messages.matches("failed: bench").count(), 4, "{messages}");
    assert_eq!(sandbox.json("compare run --measure work")["exponents"][0]["changed"], true);
    assert!(bench("linear,broken", 1).1.contains("the revision `broken` does not build"));
    assert!(
        bench("linear,unknown", 1).1.contains("`unknown` is neither a file nor a git revision")
    );
    assert_eq!(run(&sandbox, "cd repository; git status --porcelain --ignored", 0).0, "");
}

#[test]
fn two_binaries_of_the_harness_meet_the_same_inputs_and_seeds() {
    let sandbox = Sandbox::new();
    sandbox.write("other", "#!/bin/sh\necho used >> log; exec shiftbench \"$@\"");
    // On one thread, because a parallel run repeats some trials to measure their interference.
    let line = "chmod +x other; shiftbench run $STUDY --repetitions 2 --builds $(command -v shiftbench),other \
                --measure payoff --fail-above 0 --json --out run --threads 1";
    sandbox.write("s.toml", "name = 's'\n[[experiments]]\nname = 'e'\nsubject = 'tree'\nworkload = 'peaks'\nparams.T = [64, 128]");
    let answer: serde_json::Value =
        serde_json::from_str(&run(&sandbox, &line.replace("$STUDY", "s.toml"), 0).0).unwrap();
    assert_eq!(answer["overall"]["interval"], serde_json::json!([1.0, 1.0]));
    assert_eq!(sandbox.read("log").lines().count(), 4);
}

#[test]
fn each_setting_is_warmed_up_even_if_only_its_preparation_differs() {
    let sandbox = Sandbox::new();
    let line = r#"shiftbench bench "sh -c 'cat size >> log'" --prepare "sh -c 'echo {n} > size'" \
                  --sweep n=1,2 --warmup 2 --repetitions 2 --out run; sort log | tr -d '\n' > runs"#;
    run(&sandbox, line, 0);
    assert_eq!(sandbox.read("runs"), "11112222");
}

#[test]
fn a_printed_measure_is_gated_only_in_a_direction_that_was_given() {
    let sandbox = Sandbox::new();
    sandbox.write("old", r#"echo '{"served": 1000}'"#);
    sandbox.write("new", r#"echo '{"served": 500}'"#);
    let gate = "--measure served --fail-above 10";
    let bench = format!(
        "shiftbench bench 'sh {{build}}' --builds old,new --repetitions 2 --out run {gate}"
    );
    assert!(run(&sandbox, &bench, 1).1.contains("which direction of `served` is better"));
    assert!(!sandbox.path("run").exists(), "the refusal must come before the measuring");
    assert!(run(&sandbox, &format!("{bench} --better higher"), 3).1.contains("is 0.5"));
    sandbox.assert_refused(&format!("compare run {gate}"), &["--better"]);
    sandbox.run(&format!("compare run {gate} --better lower")).code(0);
    sandbox.run("compare run --measure served").code(0);
}

#[test]
fn the_cpu_time_of_a_child_that_is_not_waited_for_is_counted_or_said_to_be_missing() {
    let sandbox = Sandbox::new();
    // The child reports its own CPU time, and the command waits for that line but not for the child.
    sandbox.write("child", "i=0; while [ $i -lt 100000 ]; do i=$((i + 1)); done; times > pipe");
    sandbox.write("command", "mkfifo pipe; (sh child &); cat pipe > used");
    let line = "shiftbench bench 'sh command' \"sh -c 'sleep 600 &'\" --name detached --name server \
                --repetitions 1 --out run";
    let messages = run(&sandbox, line, 0).1;
    let used = sandbox.read("used");
    let user_seconds: f64 = used.split(['m', 's']).nth(1).unwrap().parse().unwrap();
    let trials = rows(&sandbox.read("run/trials.csv"));
    assert!(user_seconds > 0.02 && trials[0]["time"].parse::<f64>().unwrap() >= user_seconds);
    assert_eq!([&trials[0]["left_running"], &trials[1]["left_running"]], ["", "1"]);
    assert!(messages.contains("`server` left processes running"), "{messages}");
}

#[test]
fn a_range_of_sizes_is_climbed_up_to_a_failure_and_can_be_resumed() {
    let sandbox = Sandbox::new();
    sandbox.write("tool", "test $1 -lt 15");
    let line = "shiftbench bench 'sh tool {n}' --sweep n=10..1e3 --seconds 600 --out run";
    let messages = run(&sandbox, line, 1).1;
    assert!(messages.contains("failed at n=") && messages.contains("smaller sizes"), "{messages}");
    let trials = rows(&sandbox.read("run/trials.csv"));
    assert_eq!(trials.iter().filter(|trial| trial["status"] != "ok").count(), 1);

    let manifest = sandbox.read("run/manifest.json");
    sandbox
        .write("run/manifest.json", &manifest.replace("\"finished\": true", "\"finished\": false"));
    assert!(run(&sandbox, &line.replace("1e3", "1e4"), 1).1.contains("range of sizes differs"));
    assert!(run(&sandbox, line, 1).1.contains("Measured 0 trials"));
    sandbox.assert_refused("bench {n} --sweep n=1..3", &["at least 4"]);
    sandbox.assert_refused("bench {n} --sweep n=0.5..30", &["whole numbers"]);
    sandbox.assert_refused("bench {n} --sweep n=1,2 --seconds 3", &["needs a range"]);
    sandbox.assert_refused("bench {n} --sweep n=1..30 --dry-run", &["list of sizes"]);
}
