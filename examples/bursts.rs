//! Tunes the one parameter of a small algorithm online, while its inputs shift.
//!
//! The algorithm groups events into bursts by single linkage: a gap longer than a threshold starts
//! a new burst. It is paid the share of the gaps that it gets right. Every 5,000 rounds the pace of
//! the events changes, and so does the best threshold.

use rand::RngExt;
use shiftbench::{Feedback, Observation, Rng, Seed, Tuner, TunerOptions};

const ROUNDS: usize = 20_000;
const LONGEST_GAP: f64 = 10.0;

/// The time since the previous event, and whether a new burst really began.
struct Gap {
    seconds: f64,
    is_break: bool,
}

fn instance(round: usize) -> Vec<Gap> {
    let pace = [0.6, 4.0, 1.5, 2.7][round * 4 / ROUNDS];
    let mut rng = Seed(0).index(round).rng();
    let gap = |_| {
        let is_break = rng.random_bool(0.5);
        let paces = if is_break { 0.9..2.0 } else { 0.0..1.1 };
        Gap { seconds: pace * rng.random_range(paces), is_break }
    };
    (0..20).map(gap).collect()
}

fn accuracy(gaps: &[Gap], threshold: f64) -> f64 {
    let right = gaps.iter().filter(|gap| (gap.seconds > threshold) == gap.is_break);
    right.count() as f64 / gaps.len() as f64
}

/// One run also shows which thresholds would have done the same: those between the same two gaps.
fn same_result(gaps: &[Gap], threshold: f64) -> Observation<'static> {
    let seconds = || gaps.iter().map(|gap| gap.seconds);
    Observation::Interval {
        start: seconds().filter(|&gap| gap <= threshold).fold(0.0, f64::max),
        end: seconds().filter(|&gap| gap > threshold).fold(LONGEST_GAP, f64::min),
        payoff: accuracy(gaps, threshold),
    }
}

fn tuned(feedback: Feedback) -> shiftbench::Result<f64> {
    let mut options = TunerOptions::default();
    options.feedback = feedback;
    let mut tuner = Tuner::new(&[0.0..LONGEST_GAP], &options)?;
    for gaps in (0..ROUNDS).map(instance) {
        let threshold = tuner.ask()[0];
        tuner.tell(match feedback {
            Feedback::SemiBandit => same_result(&gaps, threshold),
            _ => Observation::Value(accuracy(&gaps, threshold)),
        })?;
    }
    Ok(tuner.totals().payoff / ROUNDS as f64)
}

/// The best of 100 thresholds, chosen with hindsight.
fn best_fixed() -> f64 {
    let instances: Vec<_> = (0..ROUNDS).map(instance).collect();
    let total = |threshold| instances.iter().map(|gaps| accuracy(gaps, threshold)).sum::<f64>();
    let thresholds = (0..100).map(|step| f64::from(step) / 100.0 * LONGEST_GAP);
    thresholds.map(total).fold(0.0, f64::max) / ROUNDS as f64
}

/// What many systems do: 32 thresholds on a grid, a random one in a tenth of the rounds, and
/// otherwise the one with the best moving average.
fn grid_bandit(rng: &mut Rng) -> f64 {
    let mut averages = [1.0f64; 32];
    let mut total = 0.0;
    for gaps in (0..ROUNDS).map(instance) {
        let leader = (0..32).max_by(|&a, &b| averages[a].total_cmp(&averages[b])).unwrap_or(0);
        let arm = if rng.random_bool(0.1) { rng.random_range(0..32) } else { leader };
        let payoff = accuracy(&gaps, (arm as f64 + 0.5) / 32.0 * LONGEST_GAP);
        averages[arm] += 0.2 * (payoff - averages[arm]);
        total += payoff;
    }
    total / ROUNDS as f64
}

fn main() -> shiftbench::Result<()> {
    println!("Mean accuracy, with one run of the algorithm in each of {ROUNDS} rounds");
    println!("{:.3}  the tuner, with semi-bandit feedback", tuned(Feedback::SemiBandit)?);
    println!("{:.3}  the tuner, with bandit feedback", tuned(Feedback::Bandit)?);
    println!("{:.3}  an ε-greedy bandit on a grid", grid_bandit(&mut Seed(1).rng()));
    println!("{:.3}  the best fixed threshold in hindsight", best_fixed());
    Ok(())
}

#[test]
fn the_tuner_beats_the_grid_bandit_and_every_fixed_threshold() {
    let rival = best_fixed().max(grid_bandit(&mut Seed(1).rng()));
    assert!(tuned(Feedback::SemiBandit).unwrap() > rival);
    assert!(tuned(Feedback::Bandit).unwrap() > rival);
}
