//! Particles on payoffs whose weight grows where none of them is.

use itertools::Itertools;

use super::terms::{three_learners, total};
use super::*;
use crate::payoff::Function;

/// A constant payoff where each of the first `axes` coordinates lies in an interval.
fn block(dimension: usize, axes: usize, from: f64, width: f64) -> Term {
    let sides = |axis| {
        [(-1.0, -from), (1.0, from + width)]
            .map(|(sign, offset)| HalfSpace::along(axis, dimension, sign, offset))
    };
    Term { region: (0..axes).flat_map(sides).collect(), constant: 1.0, ..Term::default() }
}

fn play(domain: &Polytope, rule: Rule, rounds: &[Vec<Term>]) -> (Particles, Round) {
    let mut particles = Particles::new(domain, rule, &ParticlesOptions::default()).unwrap();
    let payoffs = rounds.iter().map(|terms| Payoff::Terms(terms));
    let found = total(payoffs, |payoff| particles.update(payoff).unwrap());
    (particles, found)
}

/// Twice the half-width of 8 replicates is 4.7 standard errors, which chance passes once in 500.
#[track_caller]
fn assert_found(domain: &Polytope, rounds: &[Vec<Term>], mut literal: Literal) -> Particles {
    let (particles, found) = play(domain, literal.rule, rounds);
    let exact = total(rounds.iter().map(|terms| Payoff::Terms(terms)), |u| literal.update(u));
    let bars = particles.error_bars().unwrap();
    let report = format!("{:?}: {found:?} against {exact:?} with {bars:?}", literal.rule);
    assert!(
        (found.expected_payoff - exact.expected_payoff).abs() < 2.0 * bars.expected_payoff,
        "{report}"
    );
    assert!((found.log_weight - exact.log_weight).abs() < 2.0 * bars.log_weight, "{report}");
    assert!(bars.expected_payoff < 0.03 * exact.expected_payoff.abs(), "{report}");
    assert!(bars.warning.is_none(), "{report}");
    particles
}

/// The rule on payoffs that depend only on the first coordinate of the unit square.
fn on_strips(rule: Rule, rounds: &[Vec<Term>]) -> Literal {
    let sides = rounds.iter().flatten().flat_map(|term| &term.region);
    let mut edges: Vec<f64> = sides.map(|side| side.offset.abs()).chain([0.0, 1.0]).collect();
    edges.sort_by(f64::total_cmp);
    edges.dedup();
    let atom = |&[from, to]: &[f64; 2]| (vec![from.midpoint(to), 0.5], to - from);
    Literal::new(rule, edges.array_windows().map(atom).collect())
}

fn square() -> Polytope {
    Polytope::cube(2, 0.0, 1.0).unwrap()
}

#[test]
fn every_learner_finds_a_thin_strip_that_moves_and_draws_from_it() {
    let decoy = Term { constant: 0.3, ..block(2, 1, 0.1, 0.5) };
    let round = |round| vec![block(2, 1, if round < 30 { 0.37 } else { 0.8 }, 1e-7), decoy.clone()];
    let rounds: Vec<_> = (0..120).map(round).collect();
    for rule in three_learners(1.5) {
        let mut literal = on_strips(rule, &rounds);
        let mut particles = assert_found(&square(), &rounds, on_strips(rule, &rounds));
        rounds.iter().for_each(|terms| _ = literal.update(Payoff::Terms(terms)));
        let holds = |point: &&Vec<f64>| rounds[119][0].at(point) > 0.0;
        let exact: f64 = literal
            .atoms
            .iter()
            .zip(literal.masses())
            .filter(|(at, _)| holds(at))
            .map(|atom| atom.1)
            .sum();
        // The standard error of 2,000 draws is at most 0.011.
        let drawn = draws(&mut particles, 2000, 2).iter().filter(holds).count() as f64 / 2000.0;
        assert!((drawn - exact).abs() < 0.05, "{drawn} against {exact}");
    }
}

#[test]
fn strips_that_differ_in_every_round_are_found() {
    let mut rng = Seed(5).rng();
    let round = |_| vec![block(2, 1, 0.37 + rng.random_range(0.0..1e-6), 2e-6)];
    let rounds: Vec<_> = (0..50).map(round).collect();
    assert_found(&square(), &rounds, on_strips(Rule::fixed_share(1.0, 0.01).unwrap(), &rounds));
}

#[test]
fn what_other_terms_leave_out_is_found() {
    let fine = |sign: f64, edge: f64| Term {
        region: vec![HalfSpace::along(0, 2, sign, sign * edge)],
        constant: -1.0,
        ..Term::default()
    };
    for terms in [vec![fine(1.0, 1.0 - 1e-6)], vec![fine(1.0, 0.4), fine(-1.0, 0.4 + 1e-6)]] {
        let rounds = vec![terms; 40];
        assert_found(&square(), &rounds, on_strips(Rule::fixed_share(1.0, 0.01).unwrap(), &rounds));
    }
}

#[test]
fn the_crossing_of_two_strips_is_found() {
    let along = |axis| shifted(block(2, 1, 0.37, 1e-6), axis);
    let atoms = cells(2, &[(0.37 + 5e-7, 1e-6), (0.9, 1.0 - 1e-6)]);
    let rule = Rule::fixed_share(1.0, 0.01).unwrap();
    let together = vec![vec![along(0), along(1)]; 60];
    let in_turn = (0..90).map(|round| vec![along(round % 2)]).collect();
    for rounds in [together, in_turn] {
        assert_found(&square(), &rounds, Literal::new(rule, atoms.clone()));
    }
}

/// A point and the volume of each cell of a cube, given a point and the width of each part of an axis.
fn cells(dimension: usize, parts: &[(f64, f64)]) -> Vec<(Vec<f64>, f64)> {
    let cell = |parts: Vec<&(f64, f64)>| {
        (parts.iter().map(|part| part.0).collect(), parts.iter().map(|part| part.1).product())
    };
    vec![parts; dimension].into_iter().multi_cartesian_product().map(cell).collect()
}

/// The same term on later axes.
fn shifted(mut term: Term, axes: usize) -> Term {
    term.region.iter_mut().for_each(|side| side.normal.rotate_right(axes));
    term
}

/// Particles that are each in all the strips but one leave no strip empty. The second domain is a
/// box in the strips' axes and a triangle in two more, so it has the same answer, but no grafts.
#[test]
fn the_crossing_of_four_strips_is_found_in_a_box_and_in_a_prism() {
    let rounds = (0..160).map(|round| vec![shifted(block(6, 1, 0.37, 1e-3), round % 4)]);
    let rounds = rounds.collect_vec();
    let mut atoms = cells(4, &[(0.3705, 1e-3), (0.9, 1.0 - 1e-3)]);
    atoms.iter_mut().for_each(|atom| atom.0.extend([0.25; 2]));
    let cube = Polytope::cube(6, 0.0, 1.0).unwrap();
    let mut sides = cube.inequalities().to_vec();
    sides.push(HalfSpace::new([0.0, 0.0, 0.0, 0.0, 1.0, 1.0], 1.0));
    for domain in [cube, Polytope::new(sides).unwrap()] {
        for rule in three_learners(1.0) {
            assert_found(&domain, &rounds, Literal::new(rule, atoms.clone()));
        }
    }
}

/// Once the particles are in one overlap, uniform points of the other miss nearly all its weight.
#[test]
fn two_overlaps_on_different_axes_are_both_found() {
    let width = 1e-3;
    let round = |round: i32| {
        let corner = block(4, 2, 0.5 * f64::from(round % 2), 0.5 + width);
        vec![Term { constant: 0.7, ..shifted(corner.clone(), 2) }, corner]
    };
    let rounds = (0..160).map(round).collect_vec();
    let atoms = cells(4, &[(0.25, 0.5), (0.5 + 0.5 * width, width), (0.75, 0.5 - width)]);
    for rule in [Rule::fixed_share(0.4, 0.005), Rule::generalized_share(0.4, 0.01, 0.005)] {
        let literal = Literal::new(rule.unwrap(), atoms.clone());
        assert_found(&Polytope::cube(4, 0.0, 1.0).unwrap(), &rounds, literal);
    }
}

#[test]
fn a_small_box_in_a_simplex_is_found() {
    let rounds = vec![vec![block(5, 5, 0.1, 0.01)]; 60];
    let share = 120.0 * 0.01f64.powi(5);
    let atoms = vec![(vec![0.105; 5], share), (vec![0.05; 5], 1.0 - share)];
    let literal = Literal::new(Rule::fixed_share(1.0, 0.01).unwrap(), atoms);
    assert_found(&Polytope::simplex(5).unwrap(), &rounds, literal);
}

/// It falls behind by e^−1000.
#[test]
fn a_half_that_comes_back_is_found() {
    let round = |round| vec![block(2, 1, if round < 200 { 0.0 } else { 0.5 }, 0.5)];
    let rounds: Vec<_> = (0..600).map(round).collect();
    assert_found(&square(), &rounds, on_strips(Rule::exponential(5.0).unwrap(), &rounds));
}

/// No axis leads from one box to the other.
#[test]
fn a_far_box_that_comes_back_is_found() {
    let round = |round| vec![block(3, 3, if round < 60 { 0.1 } else { 0.7 }, 0.1)];
    let rounds: Vec<_> = (0..200).map(round).collect();
    let atoms = [(0.15, 1e-3), (0.75, 1e-3), (0.5, 0.998)].map(|(x, share)| (vec![x; 3], share));
    let literal = Literal::new(Rule::exponential(0.5).unwrap(), atoms.into());
    assert_found(&Polytope::cube(3, 0.0, 1.0).unwrap(), &rounds, literal);
}

#[test]
fn the_overlap_of_two_wide_regions_is_found() {
    let width = 1e-6;
    for axes in [1, 2] {
        let round = |round: i32| vec![block(2, axes, 0.5 * f64::from(round % 2), 0.5 + width)];
        let rounds: Vec<_> = (0..240).map(round).collect();
        let atoms = cells(2, &[(0.25, 0.5), (0.5 + 0.5 * width, width), (0.75, 0.5 - width)]);
        for rule in [Rule::exponential(0.5), Rule::fixed_share(0.5, 0.005)] {
            assert_found(&square(), &rounds, Literal::new(rule.unwrap(), atoms.clone()));
        }
    }
}

/// By chance a few replicates start with a point in it, and the rest with none.
#[test]
fn a_strip_that_only_some_replicates_hold_is_found_by_all() {
    let decoy = Term { constant: 0.3, ..block(2, 1, 0.0, 0.4) };
    let rounds = vec![vec![block(2, 1, 0.6, 1.5e-3), decoy]; 150];
    assert_found(&square(), &rounds, on_strips(Rule::exponential(0.15).unwrap(), &rounds));
}

#[test]
fn a_large_penalty_on_a_thin_strip_is_counted() {
    let penalty = Term { constant: -1000.0, ..block(2, 1, 0.3, 1e-4) };
    let rounds = vec![vec![penalty, block(2, 1, 0.0, 0.7)]; 50];
    assert_found(&square(), &rounds, on_strips(Rule::exponential(1e-4).unwrap(), &rounds));
}

/// Each replicate's stratified points put 179 or 180 of 256 in a region that is due 179.05.
#[test]
fn replicates_that_all_round_a_share_alike_still_get_an_interval_that_covers() {
    let ramp = Term { linear: vec![0.0, 1e-3], ..Term::default() };
    let rounds = vec![vec![block(2, 1, 0.0, 179.05 / 256.0), ramp]; 10];
    let (particles, found) = play(&square(), Rule::exponential(0.0).unwrap(), &rounds);
    let miss = found.expected_payoff - 10.0 * (179.05 / 256.0 + 5e-4);
    assert!(miss.abs() < particles.error_bars().unwrap().expected_payoff, "{miss}");
}

/// Chords and suspects need terms, so here only annealing can see the weight return.
#[test]
fn the_witness_finds_a_comeback_in_a_closure() {
    let corner =
        |from: f64| Function::new(move |x| f64::from(x.iter().all(|x| (x - from).abs() < 0.3)));
    let corners = [corner(0.0), corner(1.0)];
    let payoffs = || (0..120).map(|round| Payoff::Function(&corners[usize::from(round >= 30)]));
    let rule = Rule::exponential(1.0).unwrap();
    let atoms = [(0.1, 0.09), (0.9, 0.09), (0.5, 0.82)].map(|(x, share)| (vec![x; 2], share));
    let mut literal = Literal::new(rule, atoms.into());
    let options = ParticlesOptions { particles: 64, ..Default::default() };
    let mut particles = Particles::new(&square(), rule, &options).unwrap();
    let found = total(payoffs(), |payoff| particles.update(payoff).unwrap());
    let exact = total(payoffs(), |payoff| literal.update(payoff));
    let bars = particles.error_bars().unwrap();
    let miss = (found.expected_payoff - exact.expected_payoff).abs();
    assert!(miss < 2.0 * bars.expected_payoff, "{found:?} against {exact:?} with {bars:?}");
    let point = &draws(&mut particles, 1, 2)[0];
    assert!(point.iter().all(|&x| x > 0.7), "{point:?}");
}

/// A chord across one of the two oblique strips leaves the other at once.
#[test]
fn regions_past_the_limit_bring_a_warning() {
    let round = |round| {
        let mut term = block(60, 2, 0.37 + 1e-9 * f64::from(round), 1e-6);
        term.region[2..].iter_mut().for_each(|side| side.normal[0] = 0.5 * side.normal[1]);
        vec![term]
    };
    let rounds: Vec<_> = (0..4).map(round).collect();
    let (particles, _) =
        play(&Polytope::cube(60, 0.0, 1.0).unwrap(), three_learners(1.0)[0], &rounds);
    assert!(particles.error_bars().unwrap().warning.unwrap().contains("thin regions"));
}

#[test]
fn a_closure_that_seems_flat_gets_a_warning_and_an_interval_with_width() {
    let hidden = Function::new(|x| f64::from((0.37..0.37 + 1e-9).contains(&x[0])));
    let mut particles =
        Particles::new(&square(), three_learners(1.0)[1], &Default::default()).unwrap();
    total([Payoff::Function(&hidden); 5].into_iter(), |payoff| particles.update(payoff).unwrap());
    let bars = particles.error_bars().unwrap();
    assert!(bars.expected_payoff > 0.0 && bars.log_weight > 0.0);
    assert!(bars.warning.unwrap().contains("closure"));
}
