//! Each engine against the rule applied literally.

mod hidden_weight;
mod lattice;
mod mixture;
mod steps;
mod terms;

use rand::RngExt;
use shiftbench_base::logs::log_sum_exp;
use shiftbench_base::testing::{assert_close, assert_follows};
use shiftbench_base::{Error, Seed};
use shiftbench_polytope::{HalfSpace, Polytope};

use super::product::exact_totals;
use super::*;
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
        let now = self.history.last().unwrap();
        let share = self.rule.share();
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
    let mut rng = Seed(seed).rng();
    let mut stream = Stream::steps(-1.0..3.0).unwrap();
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

fn draws(engine: &mut dyn Engine, count: usize, dimension: usize) -> Vec<Vec<f64>> {
    let mut rng = Seed(8).rng();
    let mut points = vec![vec![0.0; dimension]; count];
    points.iter_mut().for_each(|point| engine.draw(&mut rng, point));
    points
}
