//! Runs that are cut short.

use std::collections::HashSet;
use std::time::Duration;

use rand::RngExt;
use shiftbench::Seed;

use crate::{Sandbox, untimed};

const STUDY: &str = "name = 's'\nrepetitions = 40\n[[experiments]]\nname = 'e'\n\
                     subject = ['tree', 'flat']\nworkload = 'random-steps'\nparams.T = [30, 300, 1500]";

fn with_unbroken_run() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("study.toml", STUDY);
    sandbox.output("run study.toml --out unbroken");
    sandbox
}

#[test]
fn fifty_kills_lose_no_trial_and_repeat_none() {
    let sandbox = with_unbroken_run();
    let mut rng = Seed(0).rng();
    let mut kills = 0;
    let mut folder = 0;
    let mut kept = HashSet::new();
    loop {
        let mut run = sandbox.start(&format!("run study.toml --out {folder} --threads 2"));
        if kills < 50 {
            std::thread::sleep(Duration::from_millis(rng.random_range(0..500)));
            run.kill().unwrap();
        }
        let status = run.wait().unwrap();
        assert!(matches!(status.code(), None | Some(0)));
        kills += usize::from(!status.success());
        let read = |name| {
            std::fs::read_to_string(sandbox.path(&format!("{folder}/{name}"))).unwrap_or_default()
        };
        // A row that was redone would have other timings.
        let text = read("trials.csv");
        let rows = text
            .split_inclusive('\n')
            .filter(|row| row.ends_with('\n'))
            .map(String::from)
            .collect();
        assert!(kept.is_subset(&rows));
        kept = rows;
        if read("manifest.json").contains("\"finished\": true") {
            assert_eq!(untimed(&sandbox, &folder.to_string()), untimed(&sandbox, "unbroken"));
            folder += 1;
            kept = HashSet::new();
            if kills == 50 {
                return;
            }
        }
    }
}

#[test]
fn a_run_that_could_not_write_resumes() {
    let sandbox = with_unbroken_run();
    // Past this size a write is cut short and the next one fails, as on a full disk.
    sandbox.shell("trap '' XFSZ; ulimit -f 50; shiftbench run study.toml --out run").code(1);
    assert!(sandbox.output("run study.toml --out run").1.contains("Resuming after"));
    assert_eq!(untimed(&sandbox, "run"), untimed(&sandbox, "unbroken"));
}

#[test]
fn a_torn_row_is_redone_even_in_a_finished_run() {
    let sandbox = with_unbroken_run();
    let whole = untimed(&sandbox, "unbroken");
    let text = sandbox.read("unbroken/trials.csv");
    sandbox.write("unbroken/trials.csv", text.trim_end());
    assert!(!sandbox.output("report unbroken").1.contains("unfinished"));
    sandbox.write("unbroken/trials.csv", &text[..text.len() - 40]);
    assert!(sandbox.output("run study.toml --out unbroken").1.contains("Resuming after 239"));
    assert_eq!(untimed(&sandbox, "unbroken"), whole);
}

#[test]
fn trials_from_before_and_after_an_edit_are_not_pooled() {
    let sandbox = Sandbox::new();
    let script = r#"echo '{"protocol": 1, "seconds": 1e-5, "log_integral": 0}'"#;
    sandbox.write("guess.sh", script);
    sandbox.write("body.ine", "H-representation\nbegin\n2 2 real\n0 1\n1 -1\nend\n");
    sandbox.write(
        "study.toml",
        "name = 's'\nrepetitions = 2\n\
         [[programs]]\nname = 'guess'\ntask = 'integrate'\ncommand = ['sh', 'guess.sh']\n\
         [[experiments]]\nname = 'e'\nsubject = 'guess'\nworkload = 'polytope-file'\n\
         params.file = 'body.ine'",
    );
    let shard = |index| format!("run study.toml --shard {index}/2 --out {index}");
    sandbox.output(&shard(1));
    assert!(!sandbox.output(&shard(1)).1.contains("changed"));

    sandbox.write("guess.sh", &script.replace("1e-5", "2e-5"));
    sandbox.output(&shard(2));
    sandbox.assert_refused("report 1 2 --out merged", &["a different `guess.sh`"]);
    sandbox.assert_refused(&shard(1), &["`guess.sh` has changed"]);

    sandbox.write("body.ine", &sandbox.read("body.ine").replace("1 -1", "1.001 -1"));
    sandbox.assert_refused(&shard(2), &["its input file differs"]);
    sandbox.output(&format!("{} --fresh", shard(2)));
    sandbox.assert_refused("report 1 2 --out again", &["a different `body.ine`"]);
}

#[test]
fn a_trial_that_runs_out_of_memory_becomes_a_row_and_the_run_goes_on() {
    let sandbox = Sandbox::new();
    let study = "name = 's'\nrepetitions = 2\n[[experiments]]\nname = 'e'\nsubject = 'experts'\n\
                 workload = 'coin-flips'\nparams = { T = 20, N = [2, 9000000] }";
    sandbox.write("study.toml", study);
    // The larger loss table alone takes 1.4 GB.
    sandbox.shell("ulimit -v 1300000; shiftbench run study.toml --threads 2 --out run").success();
    let trials = untimed(&sandbox, "run");
    assert!(
        trials.iter().map(|trial| &*trial["status"]).eq(["ok", "ok", "failed", "failed"]),
        "{trials:?}"
    );
    assert!(trials[2]["message"].contains("memory"), "{trials:?}");
}

#[test]
fn cells_that_cannot_fit_in_memory_are_refused_before_the_first_round() {
    let script = "shiftbench generate fixed-partition d=60 T=40 cuts=3 > stream.jsonl
                  ulimit -v 1300000
                  shiftbench learn stream.jsonl --engine cells --error 0.001 --threads 1 2> refusal";
    let sandbox = Sandbox::new();
    sandbox.shell(script).code(1);
    let refusal = sandbox.read("refusal");
    assert!(refusal.contains("cells would need") && refusal.contains("1.2 GiB"), "{refusal}");
}

#[test]
fn a_copy_of_the_program_resumes_on_another_cpu_and_keeps_its_times_apart() {
    let sandbox = with_unbroken_run();
    let text = sandbox.read("unbroken/trials.csv");
    let cpu = &untimed(&sandbox, "unbroken")[0]["cpu"];
    let start: String = text.split_inclusive('\n').take(41).collect();
    sandbox.write("run/trials.csv", &start.replace(cpu, &format!("Other {cpu}")));
    let manifest =
        sandbox.read("unbroken/manifest.json").replace("\"cpu\": \"", "\"cpu\": \"Other ");
    sandbox.write("run/manifest.json", &manifest);
    let done = sandbox
        .shell("cp $(command -v shiftbench) copy; ./copy run study.toml --out run")
        .success();
    let messages = String::from_utf8_lossy(&done.get_output().stderr).into_owned();
    assert!(
        messages.contains("Resuming after 40")
            && messages.contains(&format!("only the times from {cpu}")),
        "{messages}"
    );
    let trials = untimed(&sandbox, "run");
    assert_eq!(trials.iter().filter(|trial| trial["cpu"].starts_with("Other")).count(), 40);
    assert!(crate::rows(&sandbox.read("run/summary.csv"))[0]["cpu"].starts_with("Other"));
}

/// Runs `bench` on a command, and then takes away the last of its three trials.
fn with_unfinished_bench(command: &str) -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    sandbox.write("bin/tool", "#!/bin/sh\necho ran >> \"${1:-/dev/null}\"\n");
    sandbox.write("log", "");
    let bench = format!("shiftbench bench {command} --repetitions 3 --out run");
    let cut = "head -n 3 run/trials.csv > kept; mv kept run/trials.csv";
    sandbox.shell(&format!("chmod +x bin/tool; {bench}; {cut}")).success();
    (sandbox, bench)
}

#[test]
fn a_bench_is_not_resumed_with_another_version_of_its_program() {
    for command in
        ["tool", "'env tool'", "'sh bin/tool'", "\"sh -c 'true;tool'\"", "{name} --sweep name=tool"]
    {
        let (sandbox, bench) = with_unfinished_bench(command);
        sandbox.shell(&format!("echo >> bin/tool; {bench} 2> refusal")).code(1);
        assert!(sandbox.read("refusal").contains("has changed"), "{command}");
    }
}

#[test]
fn a_file_that_the_command_writes_does_not_keep_it_from_resuming() {
    let (sandbox, bench) = with_unfinished_bench("'tool log'");
    sandbox.shell(&format!("{bench} 2> notes")).success();
    assert!(sandbox.read("notes").contains("Resuming after 2"));
}

#[test]
fn a_program_that_is_replaced_during_a_run_stops_it() {
    let sandbox = Sandbox::new();
    sandbox.write("bin/tool", "#!/bin/sh\necho >> log; [ $(wc -l < log) -lt 3 ] || echo >> $0\n");
    let bench = "chmod +x bin/tool; shiftbench bench tool --repetitions 5 --out run 2> notes";
    sandbox.shell(bench).code(1);
    assert!(sandbox.read("notes").contains("`tool on PATH` changed during the run"));
    assert_eq!(untimed(&sandbox, "run").len(), 2);
}
