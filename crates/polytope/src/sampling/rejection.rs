//! Rejection sampling: a control whose cost is exponential in d.

use rand::RngExt;
use shiftbench_base::{Resource, Result, Seed, Work};

use crate::Polytope;

/// About a second's proposals. A body that accepts none of them would keep a trial running for hours.
const MAX_TRIES: usize = 10_000_000;

/// The first `count` uniform points of a box that lie in the polytope, one after another, and the
/// work that they took. A proposal counts as one step.
pub fn sample_by_rejection(
    polytope: &Polytope,
    sides: &[(f64, f64)],
    count: usize,
    seed: Seed,
) -> Result<(Vec<f64>, Work)> {
    let mut rng = seed.rng();
    let mut work = Work::default();
    let mut propose = |point: &mut [f64]| {
        for (x, &(low, high)) in point.iter_mut().zip(sides) {
            *x = low + (high - low) * rng.random::<f64>();
        }
        work += Work::walk_steps(1);
        polytope.inequalities().iter().all(|row| {
            work += Work::rows(point.len());
            row.contains(point)
        })
    };
    let mut draws = vec![0.0; count * sides.len()];
    for point in draws.chunks_mut(sides.len()) {
        if !(0..MAX_TRIES).any(|_| propose(point)) {
            let message = format!("none of {MAX_TRIES} proposals lay in the body");
            return Err(Resource::Work.exceeded(MAX_TRIES as f64, MAX_TRIES as f64, message));
        }
    }
    Ok((draws, work))
}
