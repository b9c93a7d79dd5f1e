//! Outputs never replace an input, and are never left half written.

use crate::Sandbox;

fn with_stream() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.shell("shiftbench generate peaks T=20 > stream.csv").success();
    sandbox
}

#[test]
fn an_input_is_not_overwritten_under_any_name() {
    let sandbox = with_stream();
    let stream = sandbox.read("stream.csv");
    sandbox.write("body.csv", "1,1\n-1,0\n");
    sandbox
        .shell("ln stream.csv hard.svg; ln -s stream.csv soft.csv; ln body.csv map.csv")
        .success();
    for line in [
        "learn - --trace stream.csv < stream.csv",
        "learn /dev/stdin --trace stream.csv < stream.csv",
        "learn stream.csv --trace soft.csv",
        "learn stream.csv --trace hard.svg",
        "learn stream.csv --plot hard.svg",
        "dispersion stream.csv --plot hard.svg",
        "fit stream.csv --x round --y payoff --plot hard.svg",
        "presolve body.csv --map map.csv",
        "presolve - --reduced body.csv < body.csv",
    ] {
        let refusal = sandbox.shell(&format!("shiftbench {line}")).code(1);
        assert!(String::from_utf8_lossy(&refusal.get_output().stderr).contains("is the input"));
    }
    assert_eq!(sandbox.read("stream.csv"), stream);
    assert_eq!(sandbox.read("body.csv"), "1,1\n-1,0\n");
    sandbox.assert_refused("learn stream.csv --trace a.svg --plot ./a.svg", &["different files"]);
}

#[test]
fn a_refused_game_keeps_the_earlier_trace() {
    let sandbox = with_stream();
    sandbox.write("trace.csv", "earlier");
    let line = "learn stream.csv --feedback bandit --payoffs 50,60 --trace trace.csv";
    sandbox.assert_refused(line, &["outside the declared range"]);
    assert_eq!(sandbox.read("trace.csv"), "earlier");
}

#[test]
fn a_closed_pipe_loses_no_file() {
    let sandbox = with_stream();
    // The pipe's reader has gone before the command starts.
    let close_output = "mkfifo pipe; true < pipe & exec > pipe; wait";
    let commands = "shiftbench learn stream.csv --plot game.svg --trace trace.csv
                    shiftbench dispersion stream.csv --plot jumps.svg
                    printf '1,1\\n-1,0\\n' | shiftbench presolve - --reduced /dev/stdout --map map.csv";
    sandbox.shell(&format!("{close_output}\n{commands}")).success();
    assert_eq!(sandbox.read("trace.csv").lines().count(), 21);
    assert_eq!(sandbox.read("map.csv").lines().count(), 2);
    assert!(["game.svg", "jumps.svg"].iter().all(|name| sandbox.read(name).contains("</svg>")));
}

#[test]
fn a_trace_can_go_to_a_pipe_or_an_open_file() {
    let sandbox = with_stream();
    let script = "learn() { shiftbench learn stream.csv --json --trace $1; }
        learn trace.csv > answer; learn /dev/null; learn /dev/stdout | cat > piped
        learn /dev/stdout > redirected; echo before > log; learn /dev/fd/3 3>> log
        mkfifo pipe; cat pipe > from-pipe & learn pipe; wait; test -p pipe";
    sandbox.shell(script).success();
    let trace = sandbox.read("trace.csv");
    let both = trace.clone() + &sandbox.read("answer");
    assert_eq!([sandbox.read("piped"), sandbox.read("redirected")], [both.clone(), both]);
    assert_eq!(sandbox.read("log"), format!("before\n{trace}"));
    assert_eq!(sandbox.read("from-pipe"), trace);
}

const BENCH: &str = "shiftbench bench 'true {n}' --sweep n=1,2,3,4 --repetitions 1 --out . --fresh";

#[test]
fn a_fresh_run_moves_only_the_earlier_runs_files() {
    let sandbox = Sandbox::new();
    let own = ["notes.txt", "plots/mine.svg", "plots/mine.png", "plots/more/time-n.svg"];
    own.iter().for_each(|name| sandbox.write(name, "mine"));
    sandbox.shell(&format!("{BENCH}; cp trials.csv first.csv; {BENCH}")).success();
    assert!(own.iter().all(|name| sandbox.read(name) == "mine"));
    assert_eq!(sandbox.read("earlier/1/trials.csv"), sandbox.read("first.csv"));
    assert!(
        ["svg", "png"]
            .iter()
            .all(|format| sandbox.path(&format!("earlier/1/plots/time-n.{format}")).exists())
    );
}

#[test]
fn a_users_file_with_the_name_of_a_runs_is_neither_moved_nor_overwritten() {
    for name in ["report.md", "manifest.json", "trials.csv", "plots/time-n.png"] {
        let sandbox = Sandbox::new();
        sandbox.write(name, "{}");
        sandbox.shell(&format!("{BENCH} 2> refusal")).code(1);
        assert!(sandbox.read("refusal").contains(&format!("{name} is not part of a run")));
        assert_eq!(sandbox.read(name), "{}");
    }
}
