//! `live`, and the tuner in `learn`.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};
use shiftbench::{Function, Observation, Payoff, Piece, Tuner};

use crate::{PROGRAM, Sandbox, assert_near, rows, wait_until};

/// A running `live`, and the line that it printed last.
struct Live {
    child: Child,
    output: BufReader<ChildStdout>,
    latest: Value,
}

impl Live {
    fn start(sandbox: &Sandbox, flags: &str) -> Self {
        let mut command = Command::new(PROGRAM);
        command.current_dir(&sandbox.0).arg("live").args(flags.split_whitespace());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        let mut live = Self { child, output, latest: Value::Null };
        live.listen();
        live
    }

    fn listen(&mut self) {
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        self.latest = serde_json::from_str(&line).unwrap();
    }

    fn say(&mut self, line: &str) {
        write!(self.child.stdin.as_ref().unwrap(), "{line}\r\n").unwrap();
        self.listen();
    }

    /// Pays the points near 0.3 most, and returns those played.
    fn play(&mut self, rounds: usize) -> Vec<f64> {
        let round = |_| {
            let point = self.latest["point"][0].as_f64().unwrap();
            let payoff = 1.0 - (point - 0.3).abs();
            self.say(&json!({ "round": self.latest["round"], "payoff": payoff }).to_string());
            assert_eq!(self.latest["error"], Value::Null);
            point
        };
        (0..rounds).map(round).collect()
    }

    fn finish(mut self) -> Option<i32> {
        self.child.wait().unwrap().code()
    }
}

#[test]
fn a_killed_tuner_continues_from_its_last_save_with_the_same_points() {
    let sandbox = Sandbox::new();
    let mut unbroken = Live::start(&sandbox, "--bounds 0,1 --feedback bandit");
    let points = unbroken.play(1000);
    assert_eq!(unbroken.finish(), Some(0));

    let flags = "--bounds 0,1 --feedback bandit --state s.json --save-every 100";
    let mut first = Live::start(&sandbox, flags);
    first.play(650);
    assert_eq!(first.latest["saved"], 600);
    sandbox.assert_refused("live --state s.json", &["s.json", "another process"]);
    first.child.kill().unwrap();
    assert_eq!(first.finish(), None);

    let mut second = Live::start(&sandbox, flags);
    assert_eq!(second.play(150), points[600..750]);
    assert_eq!(second.finish(), Some(0));
    let mut third = Live::start(&sandbox, "--state s.json");
    assert_eq!(third.play(250), points[750..]);
    assert_eq!(third.finish(), Some(0));
}

fn rounds_in_state(sandbox: &Sandbox) -> usize {
    Tuner::restore(&sandbox.read("s.json")).unwrap().totals().rounds
}

#[test]
fn no_kill_loses_an_acknowledged_round() {
    let sandbox = Sandbox::new();
    let points = Live::start(&sandbox, "--bounds 0,1 --feedback bandit").play(200);
    for expected in points.chunks(40) {
        let mut live = Live::start(&sandbox, "--bounds 0,1 --feedback bandit --state s.json");
        assert_eq!(live.play(40), expected);
        live.child.kill().unwrap();
        assert_eq!(live.finish(), None);
    }
}

#[test]
fn a_journal_counts_only_for_its_own_state_and_only_in_whole_lines() {
    let sandbox = Sandbox::new();
    sandbox.output("live --bounds 0,1 --feedback bandit --state s.json");
    let header = sandbox.read("s.json").lines().next().unwrap().to_owned();
    let journal = format!("{header}\n{{\"payoff\": 1}}\n{{\"payoff\": 0}}\n{{\"payoff\": 0.");
    // The second time, the state holds these outcomes already.
    for _ in 0..2 {
        sandbox.write("s.json.journal", &journal);
        sandbox.output("live --state s.json");
        assert_eq!(rounds_in_state(&sandbox), 2);
        assert!(!sandbox.path("s.json.journal").exists());
    }
}

#[test]
fn an_idle_tuner_saves_its_state() {
    let sandbox = Sandbox::new();
    let mut live = Live::start(&sandbox, "--bounds 0,1 --feedback bandit --state s.json");
    live.play(50);
    wait_until(|| rounds_in_state(&sandbox) == 50);
    assert_eq!(live.finish(), Some(0));
}

#[test]
fn a_signal_to_stop_saves_the_state_and_then_stops() {
    let sandbox = Sandbox::new();
    let flags = "--bounds 0,1 --feedback bandit --state s.json --save-every 1000";
    let mut live = Live::start(&sandbox, flags);
    live.play(50);
    // The end of the input would save the state too.
    let _input = live.child.stdin.take();
    kill(Pid::from_raw(live.child.id() as i32), Signal::SIGTERM).unwrap();
    assert_eq!(live.finish(), None);
    assert_eq!(rounds_in_state(&sandbox), 50);
}

#[test]
fn a_bad_line_is_answered_with_its_cause_and_the_same_point() {
    let sandbox = Sandbox::new();
    let mut live = Live::start(&sandbox, "--bounds -1,1 --feedback semi-bandit --payoffs -5,5");
    let first = live.latest.clone();
    for (line, cause) in [
        (r#"{"start": -1, "end": 1, "payoff": 6}"#, "outside the declared range"),
        (r#"{"start": -1, "end": 1, "payoff": NaN}"#, "NaN"),
        (r#"{"start": 2, "end": 3, "payoff": 0}"#, "does not hold the point"),
        (r#"{"start": -1, "end": 1, "payoff": 0, "round": 2}"#, "round 1 is being played"),
        (r#"{"payoff": 0}"#, "must be told the interval"),
        (r#"{"reward": 0}"#, "`reward`"),
        (r#"{"starts": [0], "payoffs": []}"#, "1 `starts` but 0 `payoffs`"),
        ("0.5", "not a JSON object"),
    ] {
        live.say(line);
        assert!(live.latest["error"].as_str().unwrap().contains(cause), "{}", live.latest);
        assert_eq!((&live.latest["round"], &live.latest["point"]), (&json!(1), &first["point"]));
    }
    live.say(r#"{"start": -9, "end": 9, "payoff": -5}"#);
    assert_eq!(live.latest["round"], 2);
    assert_eq!(live.finish(), Some(1));
}

#[test]
fn a_state_that_cannot_be_continued_is_refused_and_kept() {
    let sandbox = Sandbox::new();
    sandbox.assert_refused("live --state s.json", &["s.json", "--bounds"]);
    sandbox.output("live --bounds 0,1 --state s.json");
    let saved = sandbox.read("s.json");
    sandbox.assert_refused("live --bounds 0,2 --state s.json", &["another --bounds"]);
    for (text, cause) in [
        (saved.replace("\"version\":2", "\"version\":3"), "newer"),
        (saved.replace("\"rounds\":0", "\"rounds\":7"), "damaged"),
        (saved[..saved.len() - 9].into(), "cut short"),
        (String::new(), "not a tuner's saved state"),
    ] {
        sandbox.write("s.json", &text);
        sandbox.assert_refused("live --bounds 0,1 --state s.json", &["s.json", cause]);
        assert_eq!(sandbox.read("s.json"), text);
    }
}

#[test]
fn a_state_of_version_1_still_continues() {
    let mut tuner = Tuner::restore(include_str!("../format-1/tuner.json")).unwrap();
    assert_eq!((tuner.totals().rounds, tuner.pieces()), (300, 25));
    assert!((tuner.ask()[0] - 1.0640473458296).abs() < 1e-12);
    tuner.tell(Observation::Value(0.5)).unwrap();
    assert!(tuner.tell(Observation::Value(0.5)).unwrap_err().to_string().contains("ask before"));
}

/// The release saved these after paying the points near 0.25, with its next point as given.
#[test]
fn states_of_version_1_go_on_learning_in_every_mode() {
    let moved = [(0.0, 0.0), (0.7, 1.0), (0.9, 0.0)].map(|(start, payoff)| Piece { start, payoff });
    let moved_box = Function::new(|point| f64::from((0.7..0.9).contains(&point[0])));
    let steps = Payoff::Steps(&moved);
    for (saved, rounds, next, payoff) in [
        (include_str!("../format-1/tuner-full.json"), 40, 0.277_510_527_677_599_2, steps),
        (include_str!("../format-1/tuner-fixed.json"), 40, 0.277_510_527_677_599_2, steps),
        (include_str!("../format-1/tuner-semi-bandit.json"), 40, 0.277_716_585_201_314_6, steps),
        (
            include_str!("../format-1/tuner-terms.json"),
            10,
            0.097_332_474_991_43,
            Payoff::Function(&moved_box),
        ),
    ] {
        let mut tuner = Tuner::restore(&Tuner::restore(saved).unwrap().save().unwrap()).unwrap();
        assert_eq!(tuner.totals().rounds, rounds);
        assert!((tuner.ask()[0] - next).abs() < 1e-12);
        let earned: f64 = (0..100).map(|_| tuner.play(payoff).unwrap().1).sum();
        assert!(earned > 50.0, "{earned}");
    }
}

#[test]
fn trials_that_are_out_survive_a_kill() {
    let sandbox = Sandbox::new();
    let flags = "--parameter batch=log-int:1,512 --parameter codec=choice:lz4,zstd --minimise \
                 --start batch=64 --start codec=zstd --state s.json";
    let mut live = Live::start(&sandbox, flags);
    assert_eq!(live.latest["setting"], json!({ "batch": 64, "codec": "zstd" }));
    live.say(r#"{"ask": true}"#);
    let second = live.latest["setting"].clone();
    live.say(r#"{"ask": true}"#);
    live.say(r#"{"id": 1, "payoff": 9000}"#);
    assert_eq!((&live.latest["told"], &live.latest["id"]), (&json!(1), &Value::Null));
    live.child.kill().unwrap();
    assert_eq!(live.finish(), None);

    let mut live = Live::start(&sandbox, flags);
    assert_eq!(live.latest["id"], 3);
    for (id, cause) in [(1, "already been told"), (4, "unknown")] {
        live.say(&json!({ "id": id, "payoff": 1 }).to_string());
        assert!(live.latest["error"].as_str().unwrap().contains(cause), "{}", live.latest);
    }
    live.say(r#"{"id": 2, "payoff": 30}"#);
    live.say(r#"{"best": true}"#);
    let best = &live.latest["best"];
    assert_eq!((&best["setting"], &best["payoff"]), (&second, &json!(30.0)));
    assert_eq!(live.finish(), Some(1));
    sandbox.assert_refused(&format!("live {}", flags.replace("=64", "=8")), &["another --start"]);
}

#[test]
fn a_trace_ends_at_the_regret() {
    let sandbox = Sandbox::new();
    for game in [
        "@examples/data/shifts.csv --shifts 3",
        "@examples/data/shifts.csv --feedback full",
        "@examples/data/shifts.csv --feedback semi-bandit --max-pieces 32",
        "@examples/data/shifts.csv --feedback bandit",
        "@examples/data/pricing-2d.jsonl",
    ] {
        let regret = &sandbox.json(&format!("learn {game} --trace t.csv --plot p.svg"))["regret"];
        let last = rows(&sandbox.read("t.csv")).pop().unwrap();
        assert_near(regret, last["cumulative_regret"].parse().unwrap(), 1e-6);
        assert!(sandbox.read("p.svg").contains("cumulative regret"));
    }
    sandbox.output("learn @examples/data/shifts.csv --no-optimum --trace t.csv");
    assert!(sandbox.read("t.csv").starts_with("round,x1,payoff\n"));
}
