//! Each engine against the rule applied literally.

use rand::RngExt;

use super::*;
use crate::base::logs::log_sum_exp;
use crate::base::testing::{assert_close, assert_follows};
use crate::base::{Error, Seed};
use crate::geometry::{HalfSpace, Polytope};
use crate::payoff::{Piece, Stream, Term};

/// The definition, in logarithms, on a fixed list of atoms, keeping every past density.
struct Literal {
    rule: Rule,
    atoms: Vec<Vec<f64>>,
    /// The log-mass of each atom under p₁…pₜ.
    history: Vec<Vec<f64>>,
}

impl Literal {
    fn new(rule: Rule, atoms: Vec<(Vec<f64>, f64)>) -> Self {
        let (atoms, log_masses) = atoms.into_iter().map(|(at, mass)| (at, mass.ln())).unzip();
        Self { rule, atoms, history: vec![log_masses] }
    }

    /// An atom for each piece of the common refinement, and the pieces' edges.
    fn on_steps(rule: Rule, stream: &Stream) -> (Self, Vec<f64>) {
        let domain = stream.interval().unwrap();
        let mut edges = vec![domain.end];
        for payoff in stream.payoffs() {
            let Payoff::Steps(pieces) = payoff else { unreachable!() };
            edges.extend(pieces.iter().map(|piece| piece.start));
        }
        edges.sort_by(f64::total_cmp);
        edges.dedup();
        let atom =
            |pair: &[f64]| (vec![pair[0]], (pair[1] - pair[0]) / (domain.end - domain.start));
        (Self::new(rule, edges.windows(2).map(atom).collect()), edges)
    }

    fn update(&mut self, payoff: Payoff<'_>) -> Round {
        let (now, share) = (self.history.last().unwrap(), self.rule.share());
        let payoffs: Vec<f64> = self.atoms.iter().map(|atom| payoff.at(atom)).collect();
        let tilted = |atom: usize| now[atom] + self.rule.learning_rate() * payoffs[atom];
        let log_weight = log_sum_exp((0..now.len()).map(tilted));
        let shared = |atom: usize| {
            let Some(discount) = self.rule.discount() else { return self.history[0][atom] };
            let past = self
                .history
                .iter()
                .rev()
                .zip(0..)
                .map(|(p, age)| (p[atom], -discount * f64::from(age)));
            log_sum_exp(past.clone().map(|(p, w)| p + w)) - log_sum_exp(past.map(|(_, w)| w))
        };
        let next = |atom| {
            let stays = (1.0 - share).ln() + tilted(atom) - log_weight;
            log_sum_exp([stays, share.ln() + shared(atom)].into_iter())
        };
        let expected_payoff = now.iter().zip(&payoffs).map(|(p, u)| p.exp() * u).sum();
        self.history.push((0..now.len()).map(next).collect());
        Round { expected_payoff, log_weight }
    }

    fn masses(&self) -> impl Iterator<Item = f64> {
        self.history.last().unwrap().iter().map(|log| log.exp())
    }
}

/// Random steps on −1..3, some at recurring breakpoints, with a good side that changes halfway.
fn random_steps(rounds: usize, cuts: usize, seed: u64) -> Stream {
    let (mut rng, mut stream) = (Seed(seed).rng(), Stream::steps(-1.0..3.0).unwrap());
    for round in 0..rounds {
        let mut starts = vec![-1.0, 1.0, f64::from(rng.random_range(-3..12)) / 4.0];
        starts.extend((0..cuts).map(|_| rng.random_range(-1.0..3.0)));
        starts.sort_by(f64::total_cmp);
        starts.dedup();
        let piece = |start: f64| {
            let is_good = (start < 1.0) == (round < rounds / 3);
            Piece { start, payoff: rng.random_range(-0.3..0.3) + f64::from(is_good) }
        };
        stream.push(Payoff::Steps(&starts.into_iter().map(piece).collect::<Vec<_>>())).unwrap();
    }
    stream
}

fn exact_engines(stream: &Stream, rule: Rule) -> [Box<dyn Engine>; 2] {
    let domain = stream.interval().unwrap();
    [Box::new(Tree::new(domain.clone(), rule).unwrap()), Box::new(Flat::new(domain, rule).unwrap())]
}

fn rules(rate: f64) -> Vec<Rule> {
    let mut rules = vec![Rule::exponential(rate)];
    rules.extend([0.03, 1e-300, 1.0].map(|share| Rule::fixed_share(rate, share)));
    rules.extend([0.0, 0.1, 50.0, 2000.0].map(|gamma| Rule::generalized_share(rate, 0.03, gamma)));
    rules.into_iter().map(Result::unwrap).collect()
}

fn check_rounds(stream: &Stream, rule: Rule) {
    let (mut literal, mut engines) =
        (Literal::on_steps(rule, stream).0, exact_engines(stream, rule));
    for payoff in stream.payoffs() {
        let expected = literal.update(payoff);
        for engine in &mut engines {
            let round = engine.update(payoff).unwrap();
            assert_close(round.expected_payoff, expected.expected_payoff, 1e-9);
            assert_close(round.log_weight, expected.log_weight, 1e-9);
        }
    }
}

#[test]
fn exact_engines_follow_the_definition_however_far_a_region_falls() {
    for (seed, rate) in (0..).zip([0.0, 0.3, 12.0, 90.0, 2000.0]) {
        rules(rate).into_iter().for_each(|rule| check_rounds(&random_steps(60, 6, seed), rule));
    }
}

#[test]
fn a_sliver_of_a_piece_can_take_all_the_weight() {
    let mut stream = Stream::steps(0.0..1e10).unwrap();
    let pieces = [Piece { start: 0.0, payoff: 1.0 }, Piece { start: 1e-295, payoff: 0.0 }];
    (0..60).for_each(|_| stream.push(Payoff::Steps(&pieces)).unwrap());
    rules(20.0).into_iter().for_each(|rule| check_rounds(&stream, rule));
}

#[test]
fn a_deep_tree_agrees_with_the_array_in_little_memory() {
    let stream = random_steps(3000, 4, 9);
    for rule in [Rule::exponential(0.4), Rule::generalized_share(0.1, 0.001, 0.001)] {
        let rule = rule.unwrap();
        let (mut tree, mut flat) =
            (Tree::new(-1.0..3.0, rule).unwrap(), Flat::new(-1.0..3.0, rule).unwrap());
        for payoff in stream.payoffs() {
            let (fast, slow) = (tree.update(payoff).unwrap(), flat.update(payoff).unwrap());
            assert_close(fast.expected_payoff, slow.expected_payoff, 1e-11);
            assert_close(fast.log_weight, slow.log_weight, 1e-11);
        }
        assert!(tree.bytes() < 160 * 12_000);
    }
}

fn draws(engine: &mut dyn Engine, count: usize, dimension: usize) -> Vec<Vec<f64>> {
    let (mut rng, mut points) = (Seed(8).rng(), vec![vec![0.0; dimension]; count]);
    points.iter_mut().for_each(|point| engine.draw(&mut rng, point));
    points
}

#[test]
fn exact_engines_draw_from_the_exact_density() {
    let stream = random_steps(60, 25, 10);
    for rule in rules(0.2).into_iter().chain(rules(40.0)) {
        let (mut literal, edges) = Literal::on_steps(rule, &stream);
        stream.payoffs().for_each(|payoff| _ = literal.update(payoff));
        let mut below = vec![0.0];
        literal.masses().for_each(|mass| below.push(below[below.len() - 1] + mass));
        for mut engine in exact_engines(&stream, rule) {
            stream.payoffs().for_each(|payoff| _ = engine.update(payoff).unwrap());
            assert_follows(&draws(&mut *engine, 20_000, 1).concat(), 1.0, |x| {
                let i = edges.partition_point(|&edge| edge <= x) - 1;
                below[i] + (below[i + 1] - below[i]) * (x - edges[i]) / (edges[i + 1] - edges[i])
            });
        }
    }
}

#[test]
fn a_refused_payoff_leaves_the_engine_usable() {
    let stream = random_steps(1, 1, 0);
    for mut engine in exact_engines(&stream, Rule::fixed_share(1.0, 0.1).unwrap()) {
        let piece = |start, payoff| Piece { start, payoff };
        for bad in [piece(0.0, f64::NAN), piece(f64::NAN, 0.0), piece(3.0, 0.0), piece(0.0, 1e20)] {
            assert!(engine.update(Payoff::Steps(&[piece(-1.0, 0.0), bad])).is_err());
        }
        let round = engine.update(Payoff::Steps(&[piece(-1.0, 0.0), piece(2.0, 1.0)])).unwrap();
        assert_close(round.expected_payoff, 0.25, 1e-15);
    }
}

#[test]
fn default_tuning_follows_the_formulas() {
    let stream = random_steps(100, 1, 0);
    let tuned = |learner| {
        let known =
            Tuning { shifts: Some(4), sparsity: Some(2), range: Some(2.0), ..Tuning::default() };
        Tuning { learner, ..known }.rule(&stream).unwrap()
    };
    let (place, moment) = (20f64.ln(), 25f64.ln());
    let complexities = [place, 4.0 * (place + moment), 2.0 * place + 4.0 * moment];
    for (learner, complexity) in Learner::ALL.into_iter().zip(complexities) {
        assert_close(tuned(learner).learning_rate(), complexity.sqrt() / 20.0, 1e-12);
    }
    assert_eq!(Learner::ALL.map(|learner| tuned(learner).share()), [0.0, 3.0 / 99.0, 0.04]);
    assert_eq!(tuned(Learner::GeneralizedShare).discount(), Some(0.02));
    assert_eq!(Tuning::default().rule(&random_steps(1, 1, 0)).unwrap().share(), 0.0);
}

/// Bowls and ramps on random wedges of the unit square.
fn random_terms(rounds: usize) -> Stream {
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

#[test]
fn cells_agree_with_quadrature_and_draw_from_the_density() {
    const SIDE: usize = 400;
    let stream = random_terms(4);
    let middle = |index: usize| (index as f64 + 0.5) / SIDE as f64;
    let atom =
        |index| (vec![middle(index / SIDE), middle(index % SIDE)], 1.0 / (SIDE * SIDE) as f64);
    for rule in [Rule::exponential(2.0).unwrap(), Rule::fixed_share(3.0, 0.3).unwrap()] {
        let mut literal = Literal::new(rule, (0..SIDE * SIDE).map(atom).collect());
        let options = CellsOptions { error: 0.02, ..CellsOptions::default() };
        let mut cells = Cells::new(stream.domain(), rule, &options).unwrap();
        for payoff in stream.payoffs() {
            let (round, exact) = (cells.update(payoff).unwrap(), literal.update(payoff));
            // A ratio of two integrals, each within twice its 95% bound.
            assert!(
                (round.log_weight - exact.log_weight).abs() < 2.0 * 2f64.sqrt() * options.error
            );
            assert!((round.expected_payoff - exact.expected_payoff).abs() < options.error);
            let values = literal.atoms.iter().map(|atom| payoff.at(atom));
            let spread = values.clone().fold(f64::MIN, f64::max) - values.fold(f64::MAX, f64::min);
            assert!(spread <= stream.range().unwrap());
        }
        let points = draws(&mut cells, 5_000, 2);
        for axis in 0..2 {
            let mut strips = [0.0; SIDE];
            for (atom, mass) in literal.atoms.iter().zip(literal.masses()) {
                strips[(atom[axis] * SIDE as f64) as usize] += mass;
            }
            let cdf = |x: f64| strips[..(x * SIDE as f64).round() as usize].iter().sum();
            assert_follows(&points.iter().map(|point| point[axis]).collect::<Vec<_>>(), 1.0, cdf);
        }
    }
}

#[test]
fn cells_agree_with_the_tree_on_steps() {
    let (stream, rule) = (random_steps(6, 1, 13), Rule::fixed_share(2.0, 0.2).unwrap());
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
