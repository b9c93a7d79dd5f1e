//! The cold form's integrals, against quadrature.

use itertools::Itertools;
use shiftbench_polytope::HalfSpace;

use super::*;

const DIMENSION: usize = 3;
const ROUNDS: usize = 9;
/// The cuts lie on the edges of the quadrature's strips.
const STRIPS: usize = 3000;

impl Cells {
    /// The cells of all the restarts.
    pub(in crate::learners) fn parts(&self) -> usize {
        self.restarts.iter().map(|restart| restart.parts.len()).sum()
    }
}

/// A round's payoff along one axis: a bowl whose peak moves, and on the first axis a jump at one
/// of two places.
fn along(round: usize, axis: usize, jump: f64, x: f64) -> f64 {
    let is_below = axis == 0 && x < cut(round);
    peak(round, axis) * x - 0.5 * x * x + if is_below { jump } else { 0.0 }
}

fn peak(round: usize, axis: usize) -> f64 {
    0.5 + 0.7 * ((round / 3 + 2 * axis) as f64).sin()
}

fn cut(round: usize) -> f64 {
    (1 + round % 2) as f64 / 3.0
}

fn played(rate: f64, jump: f64, options: &CellsOptions) -> Cells {
    let domain = Polytope::cube(DIMENSION, 0.0, 1.0).unwrap();
    let mut cells = Cells::new(&domain, Rule::fixed_share(rate, 0.1).unwrap(), options).unwrap();
    for round in 0..ROUNDS {
        let linear = (0..DIMENSION).map(|axis| peak(round, axis)).collect();
        let unit = |axis| HalfSpace::along(axis, DIMENSION, 1.0, 0.0).normal;
        let quadratic = (0..DIMENSION).map(unit).collect();
        let mut terms = vec![Term { linear, quadratic, ..Term::default() }];
        let region = vec![HalfSpace::along(0, DIMENSION, 1.0, cut(round))];
        terms.extend((jump != 0.0).then(|| Term { region, constant: jump, ..Term::default() }));
        cells.update(Payoff::Terms(&terms)).unwrap();
    }
    cells
}

fn exact_log_integral(restart: usize, rate: f64, jump: f64) -> f64 {
    let of_axis = |axis| {
        let exponent = |strip| {
            let x = (strip as f64 + 0.5) / STRIPS as f64;
            (restart..ROUNDS).map(|round| rate * along(round, axis, jump, x)).sum::<f64>()
        };
        log_sum_exp((0..STRIPS).map(exponent)) - (STRIPS as f64).ln()
    };
    (0..DIMENSION).map(of_axis).sum()
}

/// At the least rate all restarts share their chains, and at the greatest few do. With no jump
/// there is one cell, so no errors cancel.
#[test]
fn every_restart_has_its_integral_within_the_error() {
    const SEEDS: u64 = 100;
    for (rate, jump) in [(0.1, 0.0), (0.7, 0.0), (0.7, 0.4), (30.0, 0.0)] {
        let exact = (0..=ROUNDS).map(|restart| exact_log_integral(restart, rate, jump));
        let exact = exact.collect_vec();
        let mut covered = [0; ROUNDS + 1];
        for seed in (0..SEEDS).map(Seed) {
            let options = CellsOptions { cold: true, seed, ..CellsOptions::default() };
            for (index, restart) in played(rate, jump, &options).restarts.iter().enumerate() {
                let miss = (restart.log_integral() - exact[index]).abs();
                covered[index] += u64::from(miss <= options.error);
            }
        }
        // At a true 95%, chance gives fewer than 85 once in 10,000.
        assert!(covered.iter().all(|&count| count >= 85), "{covered:?} at {rate} and {jump}");
    }
}

#[test]
fn restarts_share_a_cell_in_whichever_order_it_was_cut() {
    let cells = played(1.0, 0.4, &CellsOptions { cold: true, ..CellsOptions::default() });
    let parts = cells.restarts[..ROUNDS - 1].iter().flat_map(|restart| &restart.parts);
    assert_eq!(parts.map(|part| part.patch.cell).unique().count(), 3);
}

#[test]
fn the_threads_change_neither_the_integrals_nor_the_work() {
    for cold in [true, false] {
        let on = |threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            let options = CellsOptions { cold, error: 0.03, ..CellsOptions::default() };
            let cells = pool.install(|| played(0.7, 0.4, &options));
            (cells.restarts.iter().map(Restart::log_share).collect_vec(), cells.work)
        };
        assert_eq!(on(1), on(16));
    }
}
