//! The approximate engines.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::*;
use crate::payoff::Function;

const SIDE: usize = 300;

/// Bowls and ramps on random wedges of the unit square.
pub(super) fn random_terms(rounds: usize) -> Stream {
    let mut stream = Stream::piecewise(Polytope::cube(2, 0.0, 1.0).unwrap()).unwrap();
    let mut rng = Seed(12).rng();
    let mut next = || rng.random_range(-1.0..1.0);
    for _ in 0..rounds {
        let region =
            [(); 2].map(|()| [next(), next()]).map(|[a, b]| HalfSpace::new([a, b], 0.6 * (a + b)));
        let ramp = Term {
            region: region.into(),
            constant: 0.5,
            linear: vec![next(), next()],
            quadratic: vec![],
        };
        let quadratic = vec![vec![1.0, 0.5], vec![0.5, 1.0]];
        let bowl = Term { linear: vec![0.6 + 0.5 * next(), 0.7], quadratic, ..Term::default() };
        stream.push(Payoff::Terms(&[ramp, bowl])).unwrap();
    }
    stream
}

/// The rule on the middles of a fine grid on the unit square.
pub(super) fn quadrature(rule: Rule) -> Literal {
    let middle = |index: usize| (index as f64 + 0.5) / SIDE as f64;
    let atom =
        |index| (vec![middle(index / SIDE), middle(index % SIDE)], 1.0 / (SIDE * SIDE) as f64);
    Literal::new(rule, (0..SIDE * SIDE).map(atom).collect())
}

pub(super) fn assert_draws_follow(engine: &mut dyn Engine, literal: &Literal, count: usize) {
    let points = draws(engine, count, 2);
    for axis in 0..2 {
        let mut strips = [0.0; SIDE];
        for (atom, mass) in literal.atoms.iter().zip(literal.masses()) {
            strips[(atom[axis] * SIDE as f64) as usize] += mass;
        }
        let cdf = |x: f64| strips[..(x * SIDE as f64).round() as usize].iter().sum();
        assert_follows(&points.iter().map(|point| point[axis]).collect::<Vec<_>>(), 1.0, cdf);
    }
}

pub(super) fn total<'a>(
    payoffs: impl Iterator<Item = Payoff<'a>>,
    mut update: impl FnMut(Payoff) -> Round,
) -> Round {
    let mut totals = Round::default();
    payoffs.for_each(|payoff| totals += update(payoff));
    totals
}

/// Twice the half-width of 8 replicates is 4.7 standard errors, which chance passes once in 500.
#[track_caller]
fn assert_covered(particles: &Particles, found: Round, exact: Round) {
    let bars = particles.error_bars().unwrap();
    let misses =
        [found.expected_payoff - exact.expected_payoff, found.log_weight - exact.log_weight];
    assert!(misses[0].abs() < 2.0 * bars.expected_payoff, "{misses:?} with {bars:?}");
    assert!(misses[1].abs() < 2.0 * bars.log_weight, "{misses:?} with {bars:?}");
    assert!(bars.expected_payoff < 0.01 * exact.expected_payoff);
    assert!(bars.warning.iter().all(|warning| warning.starts_with("a closure")), "{bars:?}");
}

pub(super) fn three_learners(rate: f64) -> [Rule; 3] {
    let recurring = Rule::generalized_share(rate, 0.1, 0.05);
    [Rule::exponential(rate), Rule::fixed_share(rate, 0.1), recurring].map(Result::unwrap)
}

#[test]
fn the_range_bounds_every_round() {
    let stream = random_terms(4);
    let atoms = quadrature(three_learners(0.0)[0]).atoms;
    for payoff in stream.payoffs() {
        let values = atoms.iter().map(|atom| payoff.at(atom));
        let spread = values.clone().fold(f64::MIN, f64::max) - values.fold(f64::MAX, f64::min);
        assert!(spread <= stream.range().unwrap());
    }
}

#[test]
fn cells_agree_with_quadrature_and_draw_from_the_density() {
    let stream = random_terms(4);
    let rules = [Rule::exponential(2.0).unwrap(), Rule::fixed_share(3.0, 0.3).unwrap()];
    for (rule, cold) in rules.into_iter().flat_map(|rule| [(rule, true), (rule, false)]) {
        let mut literal = quadrature(rule);
        let options = CellsOptions { error: 0.02, cold, ..CellsOptions::default() };
        let mut cells = Cells::new(stream.domain(), rule, &options).unwrap();
        for payoff in stream.payoffs() {
            let round = cells.update(payoff).unwrap();
            let exact = literal.update(payoff);
            // A ratio of two integrals, each within twice its 95% bound.
            assert!(
                (round.log_weight - exact.log_weight).abs() < 2.0 * 2f64.sqrt() * options.error
            );
            assert!((round.expected_payoff - exact.expected_payoff).abs() < options.error);
        }
        assert_draws_follow(&mut cells, &literal, 5_000);
    }
}

#[test]
fn warm_cells_drop_what_is_negligible_and_stay_within_their_error() {
    let mut stream = Stream::steps(0.0..1.0).unwrap();
    let rule = Rule::fixed_share(8.0, 0.01);
    for round in 0..60 {
        let payoff = f64::from(round / 10 % 2);
        let pieces = [Piece { start: 0.0, payoff }, Piece { start: 0.3, payoff: 1.0 - payoff }];
        stream.push(Payoff::Steps(&pieces)).unwrap();
    }
    let rule = rule.unwrap();
    let options = CellsOptions::default();
    let mut cells = Cells::new(stream.domain(), rule, &options).unwrap();
    let mut tree = Tree::new(0.0..1.0, rule).unwrap();
    let found = total(stream.payoffs(), |payoff| cells.update(payoff).unwrap());
    let exact = total(stream.payoffs(), |payoff| tree.update(payoff).unwrap());
    assert!((found.log_weight - exact.log_weight).abs() < 2.0 * options.error);
    assert!(cells.parts() < 30, "{} of 121 parts are left", cells.parts());
}

#[test]
fn particles_agree_with_quadrature_and_draw_from_the_density() {
    let stream = random_terms(24);
    for (rule, grouping) in three_learners(3.0).into_iter().zip([true, false, true]) {
        let options = ParticlesOptions { particles: 4096, grouping, ..Default::default() };
        let mut particles = Particles::new(stream.domain(), rule, &options).unwrap();
        let mut literal = quadrature(rule);
        let found = total(stream.payoffs(), |payoff| particles.update(payoff).unwrap());
        assert_covered(&particles, found, total(stream.payoffs(), |u| literal.update(u)));
        assert_draws_follow(&mut particles, &literal, 2_000);
    }
}

/// A price for each coordinate of the unit cube, with values that change halfway. They lie on the
/// edges of the quadrature's grid.
pub(super) fn posted_prices(dimension: usize, rounds: usize) -> Stream {
    let mut stream = Stream::piecewise(Polytope::cube(dimension, 0.0, 1.0).unwrap()).unwrap();
    let mut rng = Seed(4).rng();
    for round in 0..rounds {
        let price = |axis: usize| {
            let noise = f64::from(rng.random_range(-45..=45)) / SIDE as f64;
            let value = [0.3, 0.7][(axis + 2 * round / rounds) % 2] + noise;
            let side = HalfSpace::along(axis, dimension, 1.0, value);
            Term { linear: side.normal.clone(), region: vec![side], ..Term::default() }
        };
        stream.push(Payoff::Terms(&(0..dimension).map(price).collect::<Vec<_>>())).unwrap();
    }
    stream
}

/// The restarts that win after the shift are a negligible part of the weight when it comes.
#[test]
fn particles_follow_a_shift_in_twenty_dimensions() {
    let stream = posted_prices(20, 400);
    let rule = Rule::fixed_share(0.2, 1e-4).unwrap();
    let mut particles = Particles::new(stream.domain(), rule, &Default::default()).unwrap();
    let found = total(stream.payoffs(), |payoff| particles.update(payoff).unwrap());
    let exact = exact_totals(&stream.as_separable().unwrap(), rule).unwrap();
    assert_covered(&particles, found, exact);
}

#[test]
fn particles_follow_closures_that_are_not_concave() {
    let ripples = |round: i32| {
        let shift = 0.1 * f64::from(round % 3) + f64::from(round / 8);
        Function::new(move |x| (9.0 * x[0] + shift).sin().abs() + f64::from(x[1] * x[0] > 0.3))
    };
    let functions = (0..16).map(ripples).collect::<Vec<_>>();
    let domain = random_terms(0);
    let payoffs = || functions.iter().map(Payoff::Function);
    for rule in three_learners(2.0) {
        let options = ParticlesOptions { particles: 2048, ..Default::default() };
        let mut particles = Particles::new(domain.domain(), rule, &options).unwrap();
        let mut literal = quadrature(rule);
        let found = total(payoffs(), |payoff| particles.update(payoff).unwrap());
        assert_covered(&particles, found, total(payoffs(), |payoff| literal.update(payoff)));
    }
}

#[test]
fn a_closure_that_returns_nan_names_its_round_and_leaves_the_learner_usable() {
    let domain = Polytope::cube(2, 0.0, 1.0).unwrap();
    let rule = three_learners(30.0)[0];
    let particles = Particles::new(&domain, rule, &ParticlesOptions::default()).unwrap();
    let grid = Grid::new(&domain, rule, &GridOptions::default()).unwrap();
    for mut engine in [Box::new(grid) as Box<dyn Engine>, Box::new(particles)] {
        engine.update(Payoff::Function(&Function::new(|_| 1.0))).unwrap();
        // The particles pass the second limit only while they move.
        for limit in [0, 2048] {
            let calls = Arc::new(AtomicUsize::new(0));
            let is_spent = move || calls.fetch_add(1, Ordering::Relaxed) >= limit;
            let failing = Function::new(move |x| if is_spent() { f64::NAN } else { x[0] });
            let error = engine.update(Payoff::Function(&failing)).unwrap_err().to_string();
            assert!(error.contains("round 2") && error.contains("NaN"), "{error}");
        }
        // Still uniform: 2,048 points put the mean within 0.007.
        let round = engine.update(Payoff::Function(&Function::new(|x| x[0]))).unwrap();
        assert_close(round.expected_payoff, 0.5, 0.035);
    }
}

#[test]
fn too_few_particles_for_the_rate_bring_a_warning() {
    let stream = random_terms(40);
    let options = ParticlesOptions { particles: 16, ..Default::default() };
    let mut particles = Particles::new(stream.domain(), three_learners(40.0)[0], &options).unwrap();
    total(stream.payoffs(), |payoff| particles.update(payoff).unwrap());
    assert!(particles.error_bars().unwrap().warning.unwrap().contains("times the effort"));
}

#[test]
fn the_intervals_cover_even_with_few_particles() {
    const RUNS: u64 = 100;
    let stream = posted_prices(5, 60);
    let rule = Rule::fixed_share(0.4, 0.01).unwrap();
    let exact = exact_totals(&stream.as_separable().unwrap(), rule).unwrap();
    let covers = |&seed: &u64| {
        let options = ParticlesOptions { particles: 16, seed: Seed(seed), ..Default::default() };
        let mut particles = Particles::new(stream.domain(), rule, &options).unwrap();
        let found = total(stream.payoffs(), |payoff| particles.update(payoff).unwrap());
        let miss = (found.expected_payoff - exact.expected_payoff).abs();
        miss <= particles.error_bars().unwrap().expected_payoff
    };
    // At a true 95%, chance gives fewer than 88 once in 700.
    assert!((0..RUNS).filter(covers).count() >= 88);
}

/// The prices' axes are neither the triangle's own nor those in which it is round.
#[test]
fn particles_agree_with_quadrature_on_a_domain_that_is_not_a_box() {
    let stream = posted_prices(2, 30);
    let rule = Rule::fixed_share(1.5, 0.05).unwrap();
    let inside = quadrature(rule).atoms.into_iter().filter(|atom| atom[0] + atom[1] < 1.001);
    let area =
        |atom: &[f64]| if atom[0] + atom[1] > 0.999 { 1.0 } else { 2.0 } / (SIDE * SIDE) as f64;
    let mut literal = Literal::new(rule, inside.map(|atom| (atom.clone(), area(&atom))).collect());
    let options = ParticlesOptions { particles: 4096, ..Default::default() };
    let mut particles = Particles::new(&Polytope::simplex(2).unwrap(), rule, &options).unwrap();
    let found = total(stream.payoffs(), |payoff| particles.update(payoff).unwrap());
    assert_covered(&particles, found, total(stream.payoffs(), |payoff| literal.update(payoff)));
}

#[test]
fn a_regular_grid_is_the_rule_on_its_points() {
    let stream = random_terms(6);
    for rule in three_learners(3.0).into_iter().chain(three_learners(900.0)) {
        let options = GridOptions { points: SIDE * SIDE, regular: true, ..Default::default() };
        let mut grid = Grid::new(stream.domain(), rule, &options).unwrap();
        let mut literal = quadrature(rule);
        for payoff in stream.payoffs() {
            let round = grid.update(payoff).unwrap();
            let exact = literal.update(payoff);
            assert_close(round.expected_payoff, exact.expected_payoff, 1e-9);
            assert_close(round.log_weight, exact.log_weight, 1e-9);
        }
    }
}

#[test]
fn a_halton_grid_draws_from_the_density() {
    let stream = random_terms(4);
    let rule = three_learners(3.0)[2];
    let mut grid = Grid::new(stream.domain(), rule, &GridOptions::default()).unwrap();
    let mut literal = quadrature(rule);
    total(stream.payoffs(), |payoff| grid.update(payoff).unwrap());
    total(stream.payoffs(), |payoff| literal.update(payoff));
    assert_draws_follow(&mut grid, &literal, 5_000);
}

#[test]
fn a_grid_past_the_memory_limit_names_the_engine_to_use() {
    let options = GridOptions { regular: true, ..Default::default() };
    let grid = Grid::new(&Polytope::cube(50, 0.0, 1.0).unwrap(), three_learners(1.0)[0], &options);
    assert!(matches!(grid, Err(why @ Error::Limit(_)) if why.to_string().contains("particles")));
}

#[test]
fn the_product_formula_agrees_with_quadrature() {
    let mut stream = random_terms(0);
    let mut rng = Seed(3).rng();
    for _ in 0..12 {
        let mut price = |axis: usize| Term {
            // On an edge of the quadrature's grid, which is then exact but for the curvature.
            region: vec![HalfSpace::along(axis, 2, 1.0, f64::from(rng.random_range(6..30)) / 30.0)],
            linear: [[1.0, 0.0], [0.0, 1.0]][axis].into(),
            ..Term::default()
        };
        let bowl = Term { quadratic: vec![vec![1.0, 0.0], vec![0.0, 0.5]], ..Term::default() };
        stream.push(Payoff::Terms(&[price(0), price(1), bowl])).unwrap();
    }
    for &rule in &three_learners(2.0)[..2] {
        let found = exact_totals(&stream.as_separable().unwrap(), rule).unwrap();
        let mut literal = quadrature(rule);
        let exact = total(stream.payoffs(), |payoff| literal.update(payoff));
        assert_close(found.expected_payoff, exact.expected_payoff, 1e-4);
        assert_close(found.log_weight, exact.log_weight, 1e-4);
    }
    assert!(random_terms(1).as_separable().is_none());
}

#[test]
fn cells_agree_with_the_tree_on_steps() {
    let stream = random_steps(6, 1, 13);
    let rule = Rule::fixed_share(2.0, 0.2).unwrap();
    let options = CellsOptions { error: 0.02, ..CellsOptions::default() };
    let mut cells = Cells::new(stream.domain(), rule, &options).unwrap();
    let mut tree = Tree::new(-1.0..3.0, rule).unwrap();
    let gap =
        |payoff| cells.update(payoff).unwrap().log_weight - tree.update(payoff).unwrap().log_weight;
    assert!(stream.payoffs().map(gap).sum::<f64>().abs() < 2.0 * options.error);
}

#[test]
fn too_many_cells_are_refused_before_any_integral() {
    let mut stream = Stream::piecewise(Polytope::cube(14, 0.0, 1.0).unwrap()).unwrap();
    let halve =
        |axis| Term { region: vec![HalfSpace::along(axis, 14, 1.0, 0.5)], ..Term::default() };
    stream.push(Payoff::Terms(&(0..14).map(halve).collect::<Vec<_>>())).unwrap();
    let cells =
        Cells::new(stream.domain(), Rule::exponential(1.0).unwrap(), &CellsOptions::default());
    let Err(Error::At { cause, .. }) = cells.unwrap().check_size(&stream) else {
        panic!("accepted")
    };
    assert!(matches!(*cause, Error::Limit(_)));
}
