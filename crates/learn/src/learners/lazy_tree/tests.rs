//! The tree against a plain array, on whole numbers, so that the two must agree exactly.

use rand::RngExt;
use shiftbench_base::simd::dispatch;
use shiftbench_base::{Seed, SimdLevel};

use super::*;

/// A tag adds that much density.
struct Deposits;

impl Algebra<1, 1> for Deposits {
    const IDENTITY: [f64; 1] = [0.0];

    fn apply<S: Simd>([tag]: Packed<S, 1>, [mass]: Packed<S, 1>, width: Vector<S>) -> Packed<S, 1> {
        [mass + tag * width]
    }

    fn compose<S: Simd>(outer: Packed<S, 1>, inner: Packed<S, 1>) -> Packed<S, 1> {
        Self::add(outer, inner)
    }
}

const LENGTH: usize = 2500;

/// Plays these cuts on the tree and on an array of unit intervals.
fn compare<S: Simd>(simd: S, cuts: &[usize]) -> Operations {
    let mut tree = LazyTree::<Deposits, 1, 1>::new(0.0, LENGTH as f64, [LENGTH as f64]);
    let (mut array, mut rng) = (vec![1.0; LENGTH], Seed(2).rng());
    for &cut in cuts {
        let deposit = f64::from(rng.random_range(0..4));
        array[..cut].iter_mut().for_each(|mass| *mass += deposit);
        let key = cut as f64;
        let change = |[tag]: Packed<S, 1>| [tag + tag.constant(deposit)];
        let divide = |(start, end), [[left], [right]]: [[f64; 1]; 2]| {
            [[left / (end - start) * (key - start)], [right / (end - start) * (end - key)]]
        };
        let above = tree.apply_below(simd, key, change, divide, Marks::NONE);
        assert_eq!(above, [array[cut..].iter().sum::<f64>()]);
        array.iter_mut().for_each(|mass| *mass += 1.0);
        tree.apply([1.0]);
        assert_eq!(tree.total(), [array.iter().sum::<f64>()]);

        let place = rng.random_range(0..LENGTH);
        let (start, end) = tree.search(simd, array[..place].iter().sum());
        assert!((start..end).contains(&(place as f64)));
        let (start, end) = tree.search(simd, 2.0 * tree.total()[0]);
        assert!(start < end && end == LENGTH as f64);
    }
    let mut listed = Vec::new();
    tree.for_each(|(start, end), [mass]| {
        listed.extend(vec![mass / (end - start); (end - start) as usize])
    });
    assert_eq!(listed, array);
    assert!(tree.height >= 2);
    // Every node but the root holds from 8 to 15 entries.
    let pieces = std::collections::HashSet::<_>::from_iter(cuts).len();
    assert!((pieces / 15..=pieces / 8).contains(&tree.leaves.len()));
    tree.operations()
}

#[test]
fn every_level_ranks_numbers_of_either_sign() {
    let negative = [-1e300, -3.0, -2.0, -2.0, -1.0, -1e-300, -5e-324];
    let positive = [5e-324, 1e-300, 1.0, 2.0, 2.0, 3.0, 1e300, f64::MAX];
    for zero in [-0.0, 0.0] {
        let row: node::Row = [&negative[..], &[zero], &positive].concat().try_into().unwrap();
        for bound in row[..SLOTS - 1].iter().flat_map(|&at| [at.next_down(), at, -at]) {
            let expected = row.iter().filter(|&&number| number <= bound).count();
            for level in SimdLevel::available() {
                assert_eq!(dispatch!(level, |simd| node::rank(simd, &row, bound)), expected);
            }
        }
    }
}

#[test]
fn every_level_agrees_with_an_array_and_counts_the_same_work() {
    let mut rng = Seed(1).rng();
    let random: Vec<_> = (0..LENGTH).map(|_| rng.random_range(0..LENGTH)).collect();
    for cuts in [random, (0..LENGTH).collect(), (0..LENGTH).rev().collect()] {
        let run = |level: SimdLevel| dispatch!(level, |simd| compare(simd, &cuts));
        let counts: Vec<_> = SimdLevel::available().into_iter().map(run).collect();
        assert!(counts.iter().all(|count| *count == counts[0]));
    }
}
