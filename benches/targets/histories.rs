//! The search of a history, simulated on recorded noise. The tests use it too.
//!
//! `noise.csv` has the CPU and wall microseconds of consecutive runs of `gzip`, as `shiftbench bench`
//! timed them on two cores that about ten other programs shared.

use rand::RngExt;
use shiftbench::Seed;
use shiftbench::growth::internal::{GapState, Search, SearchOptions};

const NOISE: &str = include_str!("noise.csv");
/// Building can leave the machine this much slower or faster for the next batch.
const MAX_DRIFT: f64 = 1.5;

/// What one search found, and what it spent.
pub struct Found {
    /// The older and the newer commit of each change.
    pub changes: Vec<[usize; 2]>,
    pub builds: usize,
    pub runs: usize,
}

/// Searches some commits, given the true cost of each that builds. The noise is replayed in its order,
/// from a new place in each batch.
pub fn search(commits: usize, cost: impl Fn(usize) -> Option<f64>, seed: Seed) -> Found {
    let noise = Vec::from_iter(NOISE.lines().skip(1));
    let mut rng = seed.child("machine").rng();
    let mut search = Search::new(commits, SearchOptions::for_times(commits)).unwrap();
    let mut runs = 0;
    while let Some(batch) = search.next_batch() {
        let drift = MAX_DRIFT.powf(rng.random_range(-1.0..1.0));
        let start = rng.random_range(0..noise.len());
        for (place, (block, commit)) in (start..).zip(batch.runs(seed)) {
            let (cpu, wall) = noise[place % noise.len()].split_once(',').unwrap();
            let times = |cost| [cpu, wall].map(|time| cost * drift * time.parse::<f64>().unwrap());
            search.add(block, commit, cost(commit).map(|cost| times(cost).into()));
            runs += 1;
        }
    }
    let changes = search.gaps().into_iter().filter(|gap| gap.state == GapState::Changed);
    Found { changes: changes.map(|gap| gap.ends).collect(), builds: search.tried().len(), runs }
}

/// Out of some histories of each kind.
pub struct Tally {
    /// Those with no change in which a commit was named.
    pub false_changes: usize,
    /// Those with a step of 10% in which its commit was named, and no other.
    pub placed: usize,
    /// The means over the histories with a step.
    pub builds: f64,
    pub runs: f64,
}

pub fn tally(commits: usize, histories: usize) -> Tally {
    let mut tally = Tally { false_changes: 0, placed: 0, builds: 0.0, runs: 0.0 };
    for seed in (0..histories).map(|index| Seed(0).index(index)) {
        let flat = search(commits, |_| Some(1.0), seed.child("flat"));
        tally.false_changes += usize::from(!flat.changes.is_empty());
        let step = seed.rng().random_range(1..commits);
        let found = search(commits, |commit| Some(if commit < step { 1.0 } else { 1.1 }), seed);
        tally.placed += usize::from(found.changes == [[step - 1, step]]);
        tally.builds += found.builds as f64 / histories as f64;
        tally.runs += found.runs as f64 / histories as f64;
    }
    tally
}
