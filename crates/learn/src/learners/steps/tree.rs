//! The engine behind the O(log T) claim.

use std::ops::Range;

use rand::RngExt;
use shiftbench_base::simd::{Simd, dispatch};
use shiftbench_base::{Phase, Result, Rng, SimdLevel, Work};

use super::masses::{Affine, Masses, Mixed, WideMixed};
use super::{RuleState, Update};
use crate::learners::lazy_tree::{DRAWING, LazyTree, Marks, Operations, ScaledTree, Shares};
use crate::learners::{Engine, Round, Rule};
use crate::payoff::{ExactWidths, Payoff, Piece};
use crate::support::wide::{Magnitude, Wide};

/// The lengths of domain for which a density times a width is as exact as a mass.
const PLAIN_LENGTHS: Range<f64> = 1e-30..1e30;

/// All three learners on step functions, exactly, in a B-tree with lazy tags.
///
/// Round t costs O(k log kt) for k pieces. No region underflows, however far it falls behind.
pub struct Tree {
    state: RuleState,
    storage: Storage,
    simd: SimdLevel,
}

/// Checking a round's payoffs, turning them into factors, and finding its outcome. It touches no node.
const EXPONENTIATING: Phase = Phase::new("exponentiating");

/// Each learner starts in the cheapest form that holds it.
///
/// With no share, regions fall behind without limit, and the tree widens single entries. A share
/// keeps every mass in range unless the tuning or the payoffs are extreme. Its tags do not commute,
/// and what underflows in one could matter anywhere below it, so the whole tree then widens, once.
#[expect(
    clippy::large_enum_variant,
    reason = "an engine has only one, and a box would slow its rounds"
)]
enum Storage {
    Scaled(ScaledTree),
    Affine(LazyTree<Affine, 1, 2>),
    Mixed(LazyTree<Mixed, 2, 4>),
    WideMixed(LazyTree<WideMixed, 4, 8>),
}

/// Evaluates the first body on a tree that shares, and the second on one that does not.
macro_rules! with_tree {
    ($storage:expr, $tree:ident => $body:expr, $scaled:pat => $unshared:expr) => {
        match $storage {
            Storage::Scaled($scaled) => $unshared,
            Storage::Affine($tree) => $body,
            Storage::Mixed($tree) => $body,
            Storage::WideMixed($tree) => $body,
        }
    };
    ($storage:expr, $tree:ident => $body:expr) => {
        with_tree!($storage, $tree => $body, ScaledTree { plain: $tree, .. } => $body)
    };
}

impl Tree {
    /// The phases that a round marks. All of its counted work is in them.
    pub const PHASES: [Phase; 6] = {
        let [searching, pushing, summing, splitting, drawing] = Operations::PHASES;
        [EXPONENTIATING, searching, pushing, summing, splitting, drawing]
    };

    /// The uniform density on an interval.
    pub fn new(domain: Range<f64>, rule: Rule) -> Result<Self> {
        let Range { start, end } = domain;
        let state = RuleState::new(domain, rule)?;
        let storage = if rule.share() == 0.0 {
            Storage::Scaled(ScaledTree::new(start, end))
        } else if rule.discount().is_none() && PLAIN_LENGTHS.contains(&(end - start)) {
            Storage::Affine(LazyTree::new(start, end, [1.0]))
        } else {
            Storage::Mixed(LazyTree::new(start, end, [1.0; 2]))
        };
        Ok(Self { state, storage, simd: SimdLevel::best() })
    }

    /// The same learner on another instruction set. The default is the widest that the CPU has.
    #[must_use]
    pub fn with_simd(self, simd: SimdLevel) -> Self {
        Self { simd, ..self }
    }

    /// The memory reserved for the pieces.
    pub fn bytes(&self) -> usize {
        with_tree!(&self.storage, tree => tree.bytes(), scaled => scaled.bytes())
    }

    /// Follows another λ and α of Fixed Share from now on. A tree that began with no share has no
    /// room for one.
    pub(crate) fn retune(&mut self, rule: Rule) {
        self.state.rule = rule;
    }

    /// The distribution function of the current density.
    pub(crate) fn probability_below(&mut self, point: f64) -> f64 {
        if point >= self.state.domain.end {
            return 1.0;
        }
        with_tree!(&mut self.storage, tree => tree.weight_below(point))
    }

    /// The logarithm of the current density, as a step function.
    pub(crate) fn log_density(&mut self) -> Vec<Piece> {
        fn visit<A: Masses<M, T>, const M: usize, const T: usize>(
            tree: &mut LazyTree<A, M, T>,
            mut add: impl FnMut((f64, f64), f64),
        ) {
            tree.for_each(|interval, mass| add(interval, A::current(mass).ln()));
        }
        let mut pieces = Vec::new();
        let mut add = |(start, end): (f64, f64), log_mass: f64| {
            pieces.push(Piece { start, payoff: log_mass - (end - start).ln() });
        };
        with_tree!(
            &mut self.storage,
            tree => visit(tree, add),
            scaled => scaled.for_each(|interval, mass| add(interval, mass.ln()))
        );
        pieces
    }

    /// Whether any number in the tree is wide.
    #[cfg(test)]
    pub(in crate::learners) fn is_wide(&self) -> bool {
        match &self.storage {
            Storage::Scaled(tree) => tree.wide.count() > 0,
            other => matches!(other, Storage::WideMixed(_)),
        }
    }

    /// Changes a tree that shares to wide numbers.
    #[cold]
    fn widen(&mut self) {
        let density = self.state.uniform_density;
        let mass = |pair: [f64; 2]| WideMixed::mass(pair.map(Wide::of));
        let tag = |matrix: [f64; 4]| WideMixed::tag(matrix.map(Wide::of));
        let placeholder = Storage::Affine(LazyTree::new(0.0, 1.0, [1.0]));
        self.storage = match std::mem::replace(&mut self.storage, placeholder) {
            Storage::Affine(tree) => Storage::WideMixed(tree.map(
                |[p], width| mass([p, width * density]),
                |[a, b]| tag([a, 0.0, b / density, 1.0]),
            )),
            Storage::Mixed(tree) => Storage::WideMixed(tree.map(|pair, _| mass(pair), tag)),
            other => other,
        };
    }

    fn operations(&self) -> Operations {
        with_tree!(&self.storage, tree => tree.operations())
    }

    /// Runs a task, and charges the work that it counts to the phases.
    #[cold]
    fn charged<R>(&mut self, task: impl FnOnce(&mut Self) -> R) -> R {
        let before = self.operations();
        let result = task(self);
        self.operations().charge_since(before);
        result
    }

    /// This and [`Self::play`] stay out of line, or a profile would have its own copy of each kernel.
    #[inline(never)]
    fn draw_point(&mut self, rng: &mut Rng) -> f64 {
        let uniform = rng.random();
        let piece = with_tree!(
            &mut self.storage,
            tree => dispatch!(self.simd, |simd| tree.search(simd, uniform))
        );
        self.state.uniform_in(piece, rng)
    }

    #[inline(never)]
    fn play(&mut self, payoff: Payoff<'_>, marks: Marks) -> Result<Round> {
        let update = self.state.open(payoff)?;
        // A tree with no share watches its own masses.
        let can_widen = matches!(self.storage, Storage::Affine(_) | Storage::Mixed(_));
        if can_widen && self.state.needs_wide_numbers(&update) {
            self.widen();
        }
        Ok(with_tree!(
            &mut self.storage,
            tree => dispatch!(self.simd, |simd| {
                play_lazy(simd, tree, &mut self.state, &update, marks)
            }),
            scaled => if update.shrink * ScaledTree::PLAIN_FACTOR < 1.0 {
                play_wide_factors(scaled, &self.state, &update, marks)
            } else {
                dispatch!(self.simd, |simd| play_scaled(simd, scaled, &self.state, &update, marks))
            }
        ))
    }
}

impl Engine for Tree {
    fn draw(&mut self, rng: &mut Rng, point: &mut [f64]) {
        let drawn = if Phase::is_profiling() {
            self.charged(|tree| DRAWING.run(|| tree.draw_point(rng)))
        } else {
            self.draw_point(rng)
        };
        if let [only] = point { *only = drawn } else { point.fill(drawn) }
    }

    fn update(&mut self, payoff: Payoff<'_>) -> Result<Round> {
        if Phase::is_profiling() {
            let marks = Marks { is_profiled: true };
            return self.charged(|tree| EXPONENTIATING.run(|| tree.play(payoff, marks)));
        }
        self.play(payoff, Marks::NONE)
    }

    fn check(&self, payoff: Payoff<'_>) -> Result<()> {
        self.state.check(payoff).map(drop)
    }

    fn use_widths(&mut self, widths: &ExactWidths) -> Result<()> {
        self.state.use_widths(widths)
    }

    fn work(&self) -> Work {
        Work::nodes(self.operations().total())
    }
}

/// Updates a tree by one round.
#[inline(always)]
fn play_lazy<S: Simd, A: Masses<M, T>, const M: usize, const T: usize>(
    simd: S,
    tree: &mut LazyTree<A, M, T>,
    state: &mut RuleState,
    update: &Update,
    marks: Marks,
) -> Round {
    let expected_payoff = take_jumps(
        update,
        marks,
        #[inline(always)]
        |cut, log_factor| {
            let factor = A::Number::exp(log_factor);
            let above = tree.apply_below(
                simd,
                cut,
                #[inline(always)]
                |tag| A::scaled(tag, factor),
                // The densities are constant on a piece, so its parts share its mass by their widths.
                #[inline(always)]
                |(start, end), wholes| {
                    let [left, right] = state.shares(start, cut, end);
                    [A::part(wholes[0], left), A::part(wholes[1], right)]
                },
                marks,
            );
            A::current(above).get()
        },
    );
    let total = A::current(tree.total());
    tree.apply(A::sharing(total, state));
    state.close(update);
    outcome(update, expected_payoff, total)
}

/// The same for a rule with no share.
#[inline(always)]
fn play_scaled<S: Simd>(
    simd: S,
    tree: &mut ScaledTree,
    state: &RuleState,
    update: &Update,
    marks: Marks,
) -> Round {
    let expected_payoff = take_jumps(
        update,
        marks,
        #[inline(always)]
        |cut, log_factor| tree.scale_below(simd, cut, log_factor.exp(), state, marks),
    );
    outcome(update, expected_payoff, tree.normalise())
}

/// A round with no share, in which λ times the payoffs' range is too large for plain factors.
#[cold]
fn play_wide_factors(
    tree: &mut ScaledTree,
    state: &RuleState,
    update: &Update,
    marks: Marks,
) -> Round {
    let mut divided_by = Wide::ONE;
    let expected_payoff = take_jumps(update, marks, |cut, log_factor| {
        let [above, divisor] = tree.scale_below_by_wide(cut, Wide::exp(log_factor), state, marks);
        let above = above * divided_by;
        divided_by = divided_by * divisor;
        above.get()
    });
    outcome(update, expected_payoff, divided_by * Wide::of(tree.normalise()))
}

/// Takes the jumps from left to right, and returns the expected payoff. `scale_below` is given a cut
/// and the logarithm of a factor for all that lies below it, and returns the mass above the cut,
/// which is still that of pₜ. Every piece ends up weighted relative to the last.
#[inline(always)]
fn take_jumps(update: &Update, marks: Marks, mut scale_below: impl FnMut(f64, f64) -> f64) -> f64 {
    let mut expected_payoff = update.pieces[0].payoff;
    for (cut, jump) in Piece::jumps(update.pieces) {
        expected_payoff += jump * scale_below(cut, -update.rate * jump);
        marks.begin(EXPONENTIATING);
    }
    expected_payoff
}

/// The round, given the total mass that [`take_jumps`] left.
#[inline(always)]
fn outcome(update: &Update, expected_payoff: f64, total: impl Magnitude) -> Round {
    let last = update.pieces[update.pieces.len() - 1];
    Round { expected_payoff, log_weight: total.ln() + update.rate * last.payoff }
}
