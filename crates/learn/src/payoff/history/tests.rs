//! The lane kernels against `Payoff::at`.

use rand::RngExt;
use shiftbench_base::lanes::{LANES, Lanes};
use shiftbench_base::simd::{Simd, dispatch};
use shiftbench_base::testing::assert_close;
use shiftbench_base::{Rng, Seed, SimdLevel};
use shiftbench_polytope::{Body, Polytope};

use super::*;

const DIMENSION: usize = 3;

fn numbers<const N: usize>(rng: &mut Rng) -> [f64; N] {
    std::array::from_fn(|_| rng.random_range(-1.0..1.0))
}

/// Ridges on new and on recurring normals, wedges with bowls, and regions that are all or nothing.
fn every_kind_of_term(rng: &mut Rng) -> Vec<Term> {
    let [offset, constant, slope] = numbers(rng);
    let mut side = || HalfSpace::new(numbers::<DIMENSION>(rng), 0.3 * offset);
    let fresh = side();
    let wedge = vec![side(), HalfSpace::new([0.0, 1.0, 0.0], 0.4)];
    let quadratic = vec![vec![2.0, 1.0, 0.0], vec![1.0, 1.0, 0.0], vec![0.0, 0.0, 0.5]];
    let term = |region: &[HalfSpace], linear: [f64; 3], quadratic: &[Vec<f64>]| Term {
        region: region.to_vec(),
        constant,
        linear: linear.into(),
        quadratic: quadratic.to_vec(),
    };
    vec![
        term(&[HalfSpace::new([2.0, 0.0, 1.0], offset)], [2.0 * slope, 0.0, slope], &[]),
        term(std::slice::from_ref(&fresh), [0.0; 3], &[]),
        term(&[fresh], numbers(rng), &[]),
        term(&wedge, numbers(rng), &quadratic),
        term(&wedge[1..], numbers(rng), &quadratic),
        term(&[], numbers(rng), &quadratic),
        term(&[HalfSpace::new([0.0; 3], offset)], numbers(rng), &[]),
    ]
}

#[inline(always)]
fn check<S: Simd>(simd: S, window: &Window, payoffs: &[Payoff]) {
    let mut rng = Seed(2).rng();
    let at = |payoff: &Payoff, block: &[Lanes; DIMENSION], lane: usize| {
        let mut point = [0.0; DIMENSION];
        window.frame.locate(&block.map(|axis| axis[lane]), &mut point);
        payoff.at(&point)
    };
    let mut chord = Chord::new(window);
    let mut block = [(); DIMENSION].map(|()| numbers(&mut rng));
    let mut replayed = [[0.0; LANES]; 3];
    chord.place::<S>(&block, &mut replayed);
    for (payoff, values) in payoffs.iter().zip(replayed) {
        (0..LANES).for_each(|lane| assert_close(values[lane], at(payoff, &block, lane), 1e-12));
    }
    chord.weights.fill_with(|| numbers(&mut rng).map(|weight: f64| weight.max(0.0)));
    chord.gather::<S>(&block);
    for axis in (0..DIMENSION).cycle().take(9) {
        let distances: [Lanes; CANDIDATES] = std::array::from_fn(|_| numbers(&mut rng));
        let heights = chord.heights(simd, &block, axis, &distances);
        for lane in 0..LANES {
            let gaps = [0, 1, 2, 3].map(|candidate| {
                let mut moved = block;
                moved[axis][lane] += distances[candidate][lane];
                let parts = payoffs.iter().zip(chord.weights.iter());
                let exact: f64 = parts.map(|(u, w)| w[lane] * at(u, &moved, lane)).sum();
                heights[candidate][lane] - exact
            });
            gaps.iter().for_each(|&gap| assert_close(gap, gaps[0], 1e-11));
        }
        chord.step::<S>(&mut block, axis, &distances[0]);
    }
}

#[test]
fn replays_and_chords_match_the_payoffs_in_any_axes() {
    let mut rng = Seed(1).rng();
    let rounds: Vec<_> = (0..7).map(|_| every_kind_of_term(&mut rng)).collect();
    let function = Function::new(|x| (5.0 * x[0]).floor() * x[2].sin());
    let mut payoffs: Vec<_> = rounds.iter().map(|terms| Payoff::Terms(terms)).collect();
    payoffs[3] = Payoff::Function(&function);
    let body = Body::new(&Polytope::cube(DIMENSION, -1.0, 2.0).unwrap()).unwrap();
    // The first axis is parallel to the normals that recur.
    let skewed = DMatrix::from_row_slice(3, 3, &[1.0, 0.2, 0.0, 0.0, 1.0, 0.5, -2.0, 0.0, 1.0]);
    for is_grouping in [true, false] {
        let mut history = History::new(body.rounded().unwrap().0, is_grouping);
        payoffs.iter().chain(&payoffs[..1]).for_each(|&payoff| history.push(payoff).unwrap());
        history.pop();
        let mut window = history.window(2);
        assert_eq!(window.uses().len(), if is_grouping { 10 } else { 24 });
        for _ in 0..2 {
            for level in SimdLevel::available() {
                dispatch!(level, |simd| check(simd, &window, &payoffs[2..]));
            }
            window.transform(&skewed);
        }
    }
}

/// Dense normals with one ridge each have a kernel of their own, and axes skip sparse normals.
#[test]
fn streams_of_ridges_alone_match_the_payoffs() {
    let mut rng = Seed(3).rng();
    let cube = Polytope::cube(DIMENSION, -1.0, 2.0).unwrap().as_unit_cube().unwrap();
    for is_dense in [true, false] {
        let round = |round: usize| {
            let mut normal = numbers::<3>(&mut rng);
            let [offset, constant, slope] = numbers(&mut rng);
            if !is_dense {
                normal = [[2.0, 0.0, 0.0], [0.0, -1.0, 0.0]][round % 2];
            }
            let region = vec![HalfSpace::new(normal, offset)];
            let linear = normal.map(|a| slope * a);
            vec![Term { region, constant, linear: linear.into(), ..Term::default() }]
        };
        let rounds: Vec<_> = (0..9).map(round).collect();
        let payoffs: Vec<_> = rounds.iter().map(|terms| Payoff::Terms(terms)).collect();
        let mut history = History::new(cube.clone(), true);
        payoffs.iter().for_each(|&payoff| history.push(payoff).unwrap());
        let window = history.window(0);
        assert_eq!(window.has_lone_ridges, is_dense);
        for level in SimdLevel::available() {
            dispatch!(level, |simd| check(simd, &window, &payoffs));
        }
    }
}

#[test]
fn a_profile_has_the_integral_of_the_payoffs_along_its_chord() {
    const NODES: u32 = 100_000;
    let mut rng = Seed(4).rng();
    let rounds: Vec<_> = (0..5).map(|_| every_kind_of_term(&mut rng)).collect();
    let cube = Polytope::cube(DIMENSION, -1.0, 1.0).unwrap().as_unit_cube().unwrap();
    let mut history = History::new(cube.clone(), true);
    rounds.iter().for_each(|terms| history.push(Payoff::Terms(terms)).unwrap());
    let weights: Vec<_> = rounds.iter().map(|_| numbers(&mut rng).map(f64::abs)).collect();
    for (axis, density) in [(0, 0), (1, 1), (2, 0)] {
        let height = |distance: f64| {
            let mut local = [0.5; DIMENSION];
            let mut point = local;
            local[axis] += distance;
            cube.locate(&local, &mut point);
            let parts = rounds.iter().zip(&weights);
            parts.map(|(terms, w)| w[density] * Payoff::Terms(terms).at(&point)).sum::<f64>()
        };
        let log_integral = |from: f64, to: f64| {
            let step = (to - from) / f64::from(NODES);
            let nodes = (0..NODES).map(|node| from + (f64::from(node) + 0.5) * step);
            (step * nodes.map(|at| height(at).exp()).sum::<f64>()).ln()
        };
        let marks = [-0.1, 0.2];
        let profile =
            history.window(0).profile(&[0.5; DIMENSION], axis, [-0.5, 0.5], &marks, &weights);
        let share = profile.log_mass(density, profile.between(marks))
            - profile.log_mass(density, 0..profile.segments.len());
        // A straightened segment is within 0.01 of its curve, and has the same mean.
        assert_close(share, log_integral(-0.1, 0.2) - log_integral(-0.5, 0.5), 2e-3);
    }
}
