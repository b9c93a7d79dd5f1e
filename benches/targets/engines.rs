//! The tree against its yardsticks, and the approximate engines' times beside their errors.

use std::collections::BTreeMap;
use std::hint::black_box;
use std::io::BufWriter;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use serde_json::Value;
use shiftbench::learn::formats::write_stream;
use shiftbench::polytope::SimdLevel;
use shiftbench::{Engine, Payoff, Stream, Tree};

use crate::builds::{OURS, Trial, baseline_for, run_study};
use crate::common::{PUBLISHED, play, rule, step_engine, stream};
use crate::race;

pub fn tree_against_flat() {
    const HORIZON: usize = 1 << 16;
    let stream = &stream("random-steps", &[("T", HORIZON)]);
    for learner in PUBLISHED {
        let rule = rule(learner, stream);
        let mut tasks = ["tree", "flat"].map(|name| move || play(step_engine(name, rule), stream));
        let times = race(5, &mut tasks);
        let mut tree = Tree::new(0.0..1.0, rule).unwrap();
        stream.payoffs().for_each(|payoff| _ = tree.update(payoff).unwrap());
        let [fast, slow] = [0, 1].map(|engine| times[engine].0 * 1e9 / HORIZON as f64);
        let ratio = times[1].1;
        let bytes = tree.bytes() / HORIZON;
        println!(
            "{learner}, T = 2^16: tree {fast:.0} ns a round, flat {slow:.0} ns, {ratio:.0} times; {bytes} bytes a piece"
        );
    }
}

/// Puts each breakpoint into an ordered map. The bits of positive numbers sort as the numbers do.
fn insert_breakpoints(stream: &Stream) {
    let mut map = BTreeMap::new();
    for payoff in stream.payoffs() {
        let Payoff::Steps(pieces) = payoff else { unreachable!() };
        pieces[1..].iter().for_each(|piece| _ = map.insert(piece.start.to_bits(), piece.payoff));
    }
    black_box(map);
}

/// A round, with its draw, in insertions into a `BTreeMap`. Both times include freeing the memory.
pub fn tree_against_btree() {
    let mut levels = SimdLevel::available();
    if levels.len() > 1 {
        levels.remove(0);
    }
    for power in [8, 10, 12, 16, 17, 18, 20, 22] {
        let horizon = 1 << power;
        // Many short streams, since a branch predictor would learn a single one by heart.
        let count = ((1 << 16) / horizon).max(1);
        let whole = stream("random-steps", &[("T", horizon * count), ("phases", 2 * count)]);
        let mut streams = vec![Stream::steps(0.0..1.0).unwrap(); count];
        for (round, payoff) in whole.payoffs().enumerate() {
            streams[round / horizon].push(payoff).unwrap();
        }
        let streams = &streams;
        let mut tasks: Vec<Box<dyn FnMut()>> =
            vec![Box::new(|| streams.iter().for_each(insert_breakpoints))];
        for (&simd, learner) in levels.iter().flat_map(|simd| PUBLISHED.map(|l| (simd, l))) {
            let rule = rule(learner, &streams[0]);
            let tree = move || Box::new(Tree::new(0.0..1.0, rule).unwrap().with_simd(simd));
            tasks.push(Box::new(move || streams.iter().for_each(|stream| play(tree(), stream))));
        }
        // The largest size takes half of the time even in three turns.
        let times = race(((1 << 22) / horizon).clamp(3, 21), &mut tasks);
        let ratios = levels.iter().zip(times[1..].chunks(3)).map(|(simd, times)| {
            format!("{simd:?} {:.2}, {:.2}, {:.2}", times[0].1, times[1].1, times[2].1)
        });
        println!(
            "a round in insertions, T = 2^{power}: {}; an insertion takes {:.0} ns",
            ratios.collect::<Vec<_>>().join("; "),
            times[0].0 * 1e9 / (horizon * count) as f64
        );
    }
}

/// Races `learn` against the build of the command that SHIFTBENCH_BASELINE names, on one thread.
/// The times include reading the stream. The two estimate the same payoff, so both are printed.
pub fn particles_against_baseline() {
    let Some(baseline) = baseline_for("particles") else { return };
    for workload in ["pricing", "tariffs"] {
        let file = tempfile::Builder::new().suffix(".jsonl").tempfile().unwrap();
        let stream = stream(workload, &[("d", 100), ("T", 256)]);
        write_stream(&stream, BufWriter::new(file.as_file())).unwrap();
        let learn = |program: &Path| {
            let mut command = Command::new(program);
            let began = Instant::now();
            command.arg("learn").arg(file.path()).arg("--engine=particles");
            command.args(["--no-optimum", "--threads=1", "--json"]);
            let answer: Value = serde_json::from_slice(&command.output().unwrap().stdout).unwrap();
            let ends = [0, 1].map(|end| answer["expected_payoff_interval"][end].as_f64().unwrap());
            (began.elapsed().as_secs_f64(), format!("[{:.2}, {:.2}]", ends[0], ends[1]))
        };
        let (old, old_interval) = learn(&baseline);
        let (new, new_interval) = learn(OURS.as_ref());
        println!(
            "particles on {workload}, d = 100, T = 256, against the baseline: {new:.1} s against \
             {old:.1} s, {:.2} times as fast; expected payoff {new_interval} against {old_interval}",
            old / new
        );
    }
}

/// The harness knows the exact answers, so it runs the engines.
pub fn times_and_errors() {
    let trials = run_study(OURS.as_ref(), include_str!("engines.toml"), "");
    for group in trials.chunk_by(|a, b| a["experiment"] == b["experiment"]) {
        let names = ["subject", "start", "workload", "d", "T", "threads"].map(|key| &group[0][key]);
        let [subject, start, workload, d, t, threads] = names;
        let mut figures = Vec::new();
        for (name, unit, scale) in [
            ("wall_seconds", " s", 1.0),
            ("payoff_error", "% error in the payoff", 100.0),
            ("regret_error", "% of the regret", 100.0),
        ] {
            let square = |trial: &Trial| Some(trial[name].parse::<f64>().ok()?.powi(2));
            let sum = group.iter().map(square).sum::<Option<f64>>();
            let rms = sum.map(|sum| scale * (sum / group.len() as f64).sqrt());
            figures.extend(rms.map(|rms| format!("{rms:.2}{unit}")));
        }
        let name = format!("{start} {subject}");
        let figures = figures.join(", ");
        println!("{} on {workload}, d = {d}, T = {t}, {threads} thread(s): {figures}", name.trim());
    }
}
