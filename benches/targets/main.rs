//! The ratios that the manual quotes, each with a 95% interval.
//!
//! `cargo bench --bench targets` runs the quick ones. With a word after it, it runs every one whose
//! name contains that word, and with `all` it runs them all.

mod builds;
mod cells;
#[path = "../common.rs"]
mod common;
mod engines;
mod harness;
mod histories;
mod race;
mod regret;
mod sampling;

use std::process::ExitCode;
use std::time::Instant;

use common::{body, on_threads, sampler};
use race::{Ratio, race};
use shiftbench::polytope::SimdLevel;
use shiftbench::{Body, Seed, Walk};

/// Together these take about twenty seconds.
const QUICK: &[(&str, fn())] = &[
    ("lanes-against-scalar", lanes_against_scalar),
    ("cycles-per-row", cycles_per_row),
    ("cost-of-measuring", harness::cost_of_measuring),
    ("optimum", regret::optimum_against_learner),
    ("clustering", regret::clustering_instance),
];

const LONG: &[(&str, fn())] = &[
    ("tree-against-flat", engines::tree_against_flat),
    ("tree-against-btree", engines::tree_against_btree),
    ("sampling-auto", sampling::auto_against_best),
    ("sampling-commands", sampling::commands),
    ("sampling-whole-job", sampling::whole_job),
    ("sampling-walk-alone", sampling::walk_alone),
    ("sampling-two-threads", sampling::two_threads),
    ("cells-rounds", cells::rounds),
    ("cells-volumes", cells::volumes),
    ("threads-against-processes", harness::threads_against_processes),
    ("harness-overhead", harness::overhead),
    ("harness-comparisons", harness::comparisons),
    ("harness-builds", harness::builds),
    ("history", harness::histories),
    ("particles-against-baseline", engines::particles_against_baseline),
    ("engines", engines::times_and_errors),
];

/// Races walks on one body, and returns each one's nanoseconds for a row and its ratio to the
/// first.
fn race_walks(body: &Body, walks: &[(Walk, SimdLevel)], steps: usize) -> Vec<(f64, Ratio)> {
    let samplers: Vec<_> =
        walks.iter().map(|&(walk, simd)| sampler(body, walk, simd, steps)).collect();
    let mut rows = vec![0; walks.len()];
    let mut tasks: Vec<_> = (samplers.iter().zip(&mut rows))
        .map(|(sampler, rows)| {
            let mut chains = sampler.warm_up(16, Seed(0)).unwrap();
            move || *rows = chains.sample(16).unwrap().work().rows
        })
        .collect();
    let times = race(41, &mut tasks);
    drop(tasks);
    times
        .iter()
        .zip(rows)
        .map(|((time, ratio), rows)| (time * 1e9 / rows as f64, ratio.map(f64::recip)))
        .collect()
}

fn lanes_against_scalar() {
    let body = body("random-body", &[("d", 20), ("rows", 40)]);
    let mut walks = vec![(Walk::CoordinateScalar, SimdLevel::SCALAR)];
    walks.extend(SimdLevel::available().into_iter().map(|simd| (Walk::Coordinate, simd)));
    for ((walk, simd), (row, ratio)) in walks.iter().zip(race_walks(&body, &walks, 256)) {
        println!(
            "{walk} ({simd:?}), d = 20, {} rows: {row:.3} ns a row, {ratio:.1} times one lane",
            body.rows()
        );
    }
}

/// The clock rate just after a kernel has run, from a chain of multiplies that take 3 cycles each.
fn cycles_per_nanosecond() -> f64 {
    const LINKS: u32 = 100_000;
    let began = Instant::now();
    let mut value = std::hint::black_box(3u64);
    (0..LINKS).for_each(|_| value = value.wrapping_mul(value));
    std::hint::black_box(value);
    3.0 * f64::from(LINKS) / began.elapsed().as_nanos() as f64
}

/// Few dimensions and many rows, so that nearly all the time is in the inner loops.
fn cycles_per_row() {
    for (walk, dimension, rows, steps) in
        [(Walk::Coordinate, 12, 160, 256), (Walk::Billiard, 40, 320, 64)]
    {
        let body = body("random-body", &[("d", dimension), ("rows", rows)]);
        let (row, _) = race_walks(&body, &[(walk, SimdLevel::best())], steps)[0];
        let rate = (0..5).map(|_| cycles_per_nanosecond()).fold(0.0, f64::max);
        println!(
            "{walk}, d = {dimension}, {} rows: {:.2} cycles a row at {rate:.2} GHz",
            body.rows(),
            row * rate
        );
    }
}

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    if std::env::var_os(harness::AS_COMMAND).is_some() {
        return shiftbench::cli::main(&harness::registry());
    }
    // `cargo test --all-targets` starts this program too, without the flag.
    if !arguments.iter().any(|argument| argument == "--bench") {
        return ExitCode::SUCCESS;
    }
    let filter = arguments.iter().find(|argument| !argument.starts_with('-'));
    let every = QUICK.iter().chain(LONG);
    let chosen: Vec<_> = match filter.map(String::as_str) {
        None => QUICK.iter().collect(),
        Some("all") => every.collect(),
        Some(word) => every.filter(|(name, _)| name.contains(word)).collect(),
    };
    for (_, race) in chosen {
        on_threads(1, race);
    }
    if filter.is_none() {
        let names: Vec<_> = LONG.iter().map(|&(name, _)| name).collect();
        eprintln!("The long comparisons run by name, or with `all`: {}", names.join(", "));
    }
    ExitCode::SUCCESS
}
