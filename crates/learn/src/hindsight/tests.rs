use itertools::Itertools;
use rand::RngExt;
use shiftbench_base::testing::assert_close;
use shiftbench_base::{Rng, Seed};
use shiftbench_polytope::{HalfSpace, Polytope};

use super::{Comparator, Optimum};
use crate::payoff::{Payoff, Piece, Stream, Term};

/// Steps on 0..`cells` that jump at whole numbers. Coarse payoffs make ties common.
fn random_stream(rounds: usize, cells: usize, rng: &mut Rng) -> Stream {
    let mut stream = Stream::steps(0.0..cells as f64).unwrap();
    let levels = rng.random_range(1..40);
    for _ in 0..rounds {
        let cuts = (0..3).map(|_| rng.random_range(0..cells)).chain([0]).sorted().dedup();
        let piece = |cut| {
            let payoff = f64::from(rng.random_range(-levels..=levels)) / 7.0;
            Piece { start: cut as f64, payoff }
        };
        stream.push(Payoff::Steps(&cuts.map(piece).collect_vec())).unwrap();
    }
    stream
}

fn assert_allowed(found: &Optimum, stream: &Stream, shifts: usize, sparsity: usize) {
    let path = &found.path;
    assert!(path.iter().flat_map(|stretch| stretch.rounds.clone()).eq(0..stream.rounds()));
    assert!(path.len() <= shifts);
    assert!(path.iter().unique_by(|stretch| format!("{:?}", stretch.point)).count() <= sparsity);
    assert_close(Optimum::along(stream, path.clone()).value, found.value, 1e-12);
}

#[test]
fn optima_match_a_search_of_every_path() {
    let mut rng = Seed(1).rng();
    for _ in 0..200 {
        let rounds = rng.random_range(1..=6);
        let cells = rng.random_range(1..=4);
        let stream = random_stream(rounds, cells, &mut rng);
        let score = |path: Vec<usize>| {
            let paid = stream.payoffs().zip(&path).map(|(payoff, &x)| payoff.at(&[x as f64]));
            (path.iter().dedup().count(), path.iter().unique().count(), paid.sum::<f64>())
        };
        let paths =
            (0..rounds).map(|_| 0..cells).multi_cartesian_product().map(score).collect_vec();
        for (shifts, sparsity) in (1..=7).cartesian_product(1..=4) {
            let allowed = paths.iter().filter(|path| path.0 <= shifts && path.1 <= sparsity);
            let best = allowed.map(|path| path.2).fold(f64::NEG_INFINITY, f64::max);
            let found = Comparator::sparse(shifts, sparsity).optimum(&stream, &[]).unwrap();
            assert_close(found.exact().unwrap(), best, 1e-12);
            assert_allowed(&found, &stream, shifts, sparsity);
        }
    }
}

#[test]
fn a_deep_tree_matches_the_recurrence_on_arrays() {
    let mut rng = Seed(2).rng();
    let cells = 900;
    for shifts in [1, 2, 7, 30] {
        let stream = random_stream(400, cells, &mut rng);
        let mut values = vec![vec![0.0f64; cells]; shifts];
        let peak = |level: &[f64]| level.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        for (payoff, level) in stream.payoffs().flat_map(|u| (0..shifts).rev().map(move |j| (u, j)))
        {
            let floor = if level == 0 { f64::NEG_INFINITY } else { peak(&values[level - 1]) };
            for (x, value) in values[level].iter_mut().enumerate() {
                *value = value.max(floor) + payoff.at(&[x as f64]);
            }
        }
        let found = Comparator::shifted(shifts).optimum(&stream, &[]).unwrap();
        assert_close(found.exact().unwrap(), peak(&values[shifts - 1]), 1e-12);
        assert_allowed(&found, &stream, shifts, shifts);
    }
}

#[test]
fn a_large_sparse_optimum_is_labelled_as_bounds() {
    let stream = random_stream(500, 5000, &mut Seed(3).rng());
    let [fixed, shifted, sparse] = [(1, 1), (12, 12), (12, 4)]
        .map(|(s, m)| Comparator::sparse(s, m).optimum(&stream, &[]).unwrap());
    assert_eq!((sparse.exact(), sparse.upper_bound), (None, shifted.value));
    assert!(sparse.value > fixed.value);
    assert_allowed(&sparse, &stream, 12, 4);
}

#[test]
fn coupled_cuts_get_bounds_from_the_candidates() {
    let mut stream = Stream::piecewise(Polytope::cube(2, 0.0, 1.0).unwrap()).unwrap();
    // Two opposite corners pay in turn, so that no point earns more than 2.
    for (sign, offset) in [(1.0, 0.2), (1.0, 0.3), (-1.0, -1.8)] {
        let region = vec![HalfSpace::new([sign, sign], offset)];
        stream.push(Payoff::Terms(&[Term { region, constant: 1.0, ..Term::default() }])).unwrap();
    }
    let corners = [vec![0.0, 0.0], vec![1.0, 1.0]];
    let fixed = Comparator::shifted(1).optimum(&stream, &corners).unwrap();
    assert_eq!((fixed.value, fixed.upper_bound, fixed.exact()), (2.0, 3.0, None));
    assert_eq!(Comparator::shifted(2).optimum(&stream, &corners).unwrap().exact(), Some(3.0));
    assert_eq!(Comparator::shifted(2).optimum(&stream, &[vec![-1.0, 0.0]]).unwrap().value, 0.0);
}
