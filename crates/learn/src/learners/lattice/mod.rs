//! The rule applied to every cell of a box whose cuts are parallel to its faces.

mod layout;

use itertools::Itertools;
use layout::{Layout, Node};
use rand::RngExt;
use shiftbench_base::lanes::{largest, smallest};
use shiftbench_base::logs::{draw_index, log_sum_exp};
use shiftbench_base::simd::{Simd, dispatch, dot};
use shiftbench_base::{Result, Rng, SimdLevel, Work, invalid};

use super::tilting::{share_logs, tilt_logs};
use super::weighted_points::systematic;
use super::{Blends, Engine, ErrorBars, Round, Rule};
use crate::payoff::{Patch, Payoff, Stream, Term};
use crate::support::memory::check_memory;

/// What a round of the particles costs for each dimension, in updates of one node: with nothing
/// shared, and with sharing. Measured on posted prices, and rounded up in favour of exactness.
const COST_OF_PARTICLES: [f64; 2] = [1e4, 5e4];
/// A bound on the relative error of the totals: from rounding, and from the quadrature of slopes.
const PRECISION: [f64; 2] = [1e-9, 1e-5];
/// Masses are cut off this far below the greatest, where they are still normal numbers. Their
/// logarithms are never cut off.
const DEPTH: f64 = 600.0;

/// All three learners, exactly, on a box in any axes whose cuts are all parallel to its faces.
///
/// The cuts of the whole stream divide the box into cells, and a round updates every cell. Axes that
/// no term ties together are kept as separate factors where the rule allows: always for the
/// exponential forecaster, and for Fixed Share by keeping each restart apart. Where payoffs have a
/// slope, two-point Gauss quadrature gives about six digits, and a draw is uniform within a bin
/// across which the density changes by under an eighth.
///
/// ```
/// use shiftbench_learn::learners::Lattice;
/// use shiftbench_learn::payoff::Term;
/// use shiftbench_learn::{Engine, HalfSpace, Payoff, Polytope, Rule, Stream};
///
/// let mut stream = Stream::piecewise(Polytope::cube(2, 0.0, 1.0)?)?;
/// let region = vec![HalfSpace::new([1.0, 0.0], 0.25)];
/// stream.push(Payoff::Terms(&[Term { region, constant: 1.0, ..Term::default() }]))?;
/// let mut engine = Lattice::new(&stream, Rule::exponential(1.0)?)?;
/// let round = engine.update(stream.payoffs().next().unwrap())?;
/// assert!((round.expected_payoff - 0.25).abs() < 1e-12);
/// # Ok::<(), shiftbench_learn::Error>(())
/// ```
pub struct Lattice {
    rule: Rule,
    layout: Layout,
    /// For each axis.
    nodes: Vec<Vec<Node>>,
    /// The axes of each block. Its nodes are all the combinations of theirs, the last changing
    /// fastest.
    blocks: Vec<Vec<usize>>,
    /// Their sum is pₜ.
    restarts: Vec<Restart>,
    sharing: Sharing,
    /// The sum of the sizes of the rounds' expected payoffs.
    reach: f64,
    work: Work,
}

/// A share of the weight, whose density is a product over the blocks.
#[derive(Clone)]
struct Restart {
    log_share: f64,
    factors: Vec<Factor>,
}

/// A distribution on the nodes of one block.
#[derive(Clone)]
struct Factor {
    logs: Vec<f64>,
    masses: Vec<f64>,
}

enum Sharing {
    Nothing,
    /// Each round adds this one, which is uniform.
    NewRestart(Restart),
    /// There is one restart and one block, and these are the log-masses of q on its nodes.
    InPlace(Vec<f64>, Blends),
}

impl Lattice {
    /// The uniform density. The stream is there for its cuts, which do not affect the density.
    pub fn new(stream: &Stream, rule: Rule) -> Result<Self> {
        let layout = Layout::of(stream).ok_or_else(unaligned)?;
        let plan = layout.plan(rule);
        // A log-mass and a mass, with a log-mass under q and a payoff.
        check_memory(plan.size * 4.0 * size_of::<f64>() as f64, "the lattice")?;
        let nodes = layout.axes.iter().map(|axis| axis.nodes(rule.learning_rate())).collect_vec();
        let uniform = |block: &Vec<usize>| {
            let logs = block.iter().fold(vec![0.0], |logs, &axis| {
                let pairs = logs.iter().cartesian_product(&nodes[axis]);
                pairs.map(|(log, node)| log + node.width.ln()).collect()
            });
            Factor { masses: logs.iter().map(|log| log.exp()).collect(), logs }
        };
        let start = Restart { log_share: 0.0, factors: plan.blocks.iter().map(uniform).collect() };
        let sharing = if rule.share() == 0.0 {
            Sharing::Nothing
        } else if plan.keeps_restarts {
            Sharing::NewRestart(Restart { log_share: rule.share().ln(), ..start.clone() })
        } else {
            Sharing::InPlace(start.factors[0].logs.clone(), rule.blends())
        };
        Ok(Self {
            rule,
            layout,
            nodes,
            blocks: plan.blocks,
            restarts: vec![start],
            sharing,
            reach: 0.0,
            work: Work::default(),
        })
    }

    /// Whether it can play a stream by these rules at no more cost than the particles.
    pub fn is_cheap(stream: &Stream, rules: &[Rule]) -> bool {
        Layout::of(stream).is_some_and(|layout| {
            let dimension = layout.axes.len() as f64;
            let saving = |rule: &Rule| {
                let particles = COST_OF_PARTICLES[usize::from(rule.share() > 0.0)];
                particles * (dimension + 2.0) - layout.plan(*rule).cost
            };
            rules.iter().map(saving).sum::<f64>() >= 0.0
        })
    }

    /// The payoff at each node of each block, unless it must be refused.
    fn values(&self, payoff: Payoff<'_>) -> Result<Vec<Vec<f64>>> {
        let terms = payoff.terms().ok_or_else(unaligned)?;
        Term::check(&terms, self.nodes.len())?;
        let factors = &self.restarts[0].factors;
        let mut values = factors.iter().map(|factor| vec![0.0; factor.logs.len()]).collect_vec();
        for term in terms.iter() {
            for patch in self.layout.aligner.patches(term).ok_or_else(unaligned)? {
                let block = self.block_of(&patch).ok_or_else(|| {
                    invalid!("the payoff has a cut or a slope that the lattice's stream has not")
                })?;
                self.add(&patch, &self.blocks[block], patch.shape.0[0], &mut values[block]);
            }
        }
        let range: f64 = values.iter().map(|values| largest(values) - smallest(values)).sum();
        self.rule.swing(range)?;
        Ok(values)
    }

    /// The block whose nodes represent a patch exactly, if there is one.
    fn block_of(&self, patch: &Patch) -> Option<usize> {
        let axes = &self.layout.axes;
        let mut ends = patch.limits.iter().flat_map(|&(axis, ends)| ends.map(|end| (axis, end)));
        let is_known = ends.all(|(axis, end)| axes[axis].has_edge(end))
            && patch.axis.is_none_or(|axis| !axes[axis].is_level());
        let holds = |block: &Vec<usize>| patch.axes().all(|axis| block.contains(&axis));
        self.blocks.iter().position(holds).filter(|_| is_known)
    }

    /// Adds a patch to the values on some axes. `level` is its value, unless it varies along those.
    fn add(&self, patch: &Patch, axes: &[usize], level: f64, values: &mut [f64]) {
        let [axis, rest @ ..] = axes else { return values[0] += level };
        let nodes = &self.nodes[*axis];
        let [start, end] = patch.limits_on(*axis).map(|end| nodes.partition_point(|n| n.at < end));
        let varies = patch.axis == Some(*axis);
        let level = |node: &Node| if varies { patch.shape.at(node.at) } else { level };
        if rest.is_empty() {
            let pairs = values[start..end].iter_mut().zip(&nodes[start..end]);
            return pairs.for_each(|(value, node)| *value += level(node));
        }
        let rows = values.chunks_exact_mut(values.len() / nodes.len()).zip(nodes);
        rows.take(end).skip(start).for_each(|(row, node)| self.add(patch, rest, level(node), row));
    }
}

fn unaligned() -> shiftbench_base::Error {
    invalid!(
        "the lattice takes only a box, and terms whose cuts and curvature keep to its axes: use \
         `particles`"
    )
}

impl Engine for Lattice {
    fn draw(&mut self, rng: &mut Rng, point: &mut [f64]) {
        let restart = draw_index(self.restarts.iter().map(|restart| restart.log_share), rng);
        let mut local = (0..point.len()).map(|_| rng.random::<f64>()).collect_vec();
        for (block, factor) in self.blocks.iter().zip(&self.restarts[restart].factors) {
            let mut index = systematic(&factor.masses, 1, rng)[0];
            for &axis in block.iter().rev() {
                let nodes = &self.nodes[axis];
                let Node { from, width, .. } = nodes[index % nodes.len()];
                local[axis] = from + width * local[axis];
                index /= nodes.len();
            }
        }
        self.layout.aligner.frame.locate(&local, point);
    }

    fn update(&mut self, payoff: Payoff<'_>) -> Result<Round> {
        let values = self.values(payoff)?;
        let round = dispatch!(SimdLevel::best(), |simd| play(simd, self, &values));
        let nodes: usize = values.iter().map(Vec::len).sum();
        self.work += Work::nodes(nodes * self.restarts.len());
        self.reach += round.expected_payoff.abs();
        Ok(round)
    }

    fn check(&self, payoff: Payoff<'_>) -> Result<()> {
        self.values(payoff).map(drop)
    }

    fn work(&self) -> Work {
        self.work
    }

    fn error_bars(&self) -> Option<ErrorBars> {
        let is_level = self.layout.axes.iter().all(|axis| axis.is_level());
        let precision = PRECISION[usize::from(!is_level)];
        let expected_payoff = precision * self.reach;
        let log_weight = self.rule.learning_rate() * expected_payoff + precision;
        Some(ErrorBars { expected_payoff, log_weight, warning: None })
    }
}

#[inline(always)]
fn play<S: Simd>(simd: S, lattice: &mut Lattice, values: &[Vec<f64>]) -> Round {
    let Lattice { rule, restarts, sharing, .. } = lattice;
    let mut expected_payoff = 0.0;
    for restart in restarts.iter_mut() {
        let share = restart.log_share.exp();
        for (factor, values) in restart.factors.iter_mut().zip(values) {
            expected_payoff += share * dot(&factor.masses, values);
            restart.log_share += factor.tilt(simd, rule.learning_rate(), values);
        }
    }
    let log_weight = log_sum_exp(restarts.iter().map(|restart| restart.log_share));
    restarts.iter_mut().for_each(|restart| restart.log_share -= log_weight);
    let log_stay = (-rule.share()).ln_1p();
    match sharing {
        Sharing::Nothing => {}
        Sharing::NewRestart(uniform) => {
            restarts.iter_mut().for_each(|restart| restart.log_share += log_stay);
            restarts.push(uniform.clone());
        }
        Sharing::InPlace(log_q, blends) => {
            let Factor { logs, masses } = &mut restarts[0].factors[0];
            let log_factors = [log_stay, rule.share().ln()];
            share_logs::<S>(logs, log_q, masses, log_factors, blends.next(), DEPTH);
        }
    }
    Round { expected_payoff, log_weight }
}

impl Factor {
    /// Multiplies the distribution by exp(`rate` × `values`) and normalises it. Returns the
    /// logarithm of the divisor.
    #[inline(always)]
    fn tilt<S: Simd>(&mut self, simd: S, rate: f64, values: &[f64]) -> f64 {
        let (top, total) = tilt_logs(simd, &mut self.logs, rate, values, &mut self.masses, DEPTH);
        let scale = total.recip();
        let log_total = top + total.ln();
        for (mass, log) in self.masses.iter_mut().zip(&mut self.logs) {
            *mass *= scale;
            *log -= log_total;
        }
        log_total
    }
}
