//! The engine behind the O(log T) claim.

use std::marker::PhantomData;
use std::ops::Range;

use rand::RngExt;

use super::{Ledger, Update};
use crate::base::wide::{Magnitude, Wide};
use crate::base::{Result, Rng, Work};
use crate::learners::lazy_tree::{Algebra, LazyTree};
use crate::learners::{Engine, Round, Rule};
use crate::payoff::{Payoff, Piece, Ruler};

/// All three learners on step functions, exactly, in a B-tree with lazy tags.
///
/// Round t costs O(k log kt) for k pieces. No region underflows, however far it falls behind.
///
/// ```
/// use shiftbench::{Engine, Payoff, Piece, Rule, Seed, Tree};
///
/// let mut learner = Tree::new(0.0..1.0, Rule::fixed_share(0.5, 0.001)?)?;
/// let (mut rng, mut point) = (Seed(1).rng(), [0.0]);
/// let pieces = [Piece { start: 0.0, payoff: 0.0 }, Piece { start: 0.9, payoff: 1.0 }];
/// for _ in 0..100 {
///     learner.draw(&mut rng, &mut point);
///     learner.update(Payoff::Steps(&pieces))?;
/// }
/// assert!(learner.update(Payoff::Steps(&pieces))?.expected_payoff > 0.99);
/// # Ok::<(), shiftbench::Error>(())
/// ```
pub struct Tree {
    ledger: Ledger,
    masses: Masses,
    visits: usize,
}

enum Masses {
    Plain(LazyTree<f64, Shared<f64>>),
    Wide(LazyTree<f64, Shared<Wide>>),
    /// With α = 0 nothing holds a region up, so plain numbers would soon fail. But q is not
    /// needed either, which makes wide ones cheap.
    Unshared(LazyTree<f64, Unshared>),
}

macro_rules! with_tree {
    ($masses:expr, $tree:ident => $body:expr) => {
        match $masses {
            Masses::Plain($tree) => $body,
            Masses::Wide($tree) => $body,
            Masses::Unshared($tree) => $body,
        }
    };
}

impl Tree {
    /// The uniform density on an interval.
    pub fn new(domain: Range<f64>, rule: Rule) -> Result<Self> {
        let masses = if rule.share() == 0.0 {
            Masses::Unshared(LazyTree::new(domain.start, domain.end, Wide::ONE))
        } else {
            Masses::Plain(LazyTree::new(domain.start, domain.end, [1.0; 2]))
        };
        Ok(Self { ledger: Ledger::new(domain, rule)?, masses, visits: 0 })
    }

    /// The memory reserved for the pieces.
    pub fn bytes(&self) -> usize {
        with_tree!(&self.masses, tree => tree.bytes())
    }
}

impl Engine for Tree {
    fn draw(&mut self, rng: &mut Rng, point: &mut [f64]) {
        let piece = with_tree!(&self.masses, tree => choose(tree, rng.random(), &mut self.visits));
        point.fill(self.ledger.uniform_in(piece, rng));
    }

    fn update(&mut self, payoff: Payoff<'_>) -> Result<Round> {
        let update = self.ledger.open(payoff)?;
        if let (Masses::Plain(tree), true) = (&self.masses, update.needs_width) {
            let widen = |pair: [f64; 2]| pair.map(Wide::of);
            self.masses = Masses::Wide(tree.map(widen, |columns| columns.map(widen)));
        }
        let round = with_tree!(&mut self.masses, tree => play(tree, &update, &mut self.visits));
        Ok(self.ledger.close(&update, round))
    }

    fn measure_by(&mut self, ruler: &Ruler) -> Result<()> {
        self.ledger.measure_by(ruler)
    }

    fn work(&self) -> Work {
        Work::nodes(self.visits)
    }
}

fn choose<A: Weights>(tree: &LazyTree<f64, A>, uniform: f64, visits: &mut usize) -> (f64, f64) {
    *visits += tree.depth();
    tree.search(uniform, |mass| A::current(mass).get())
}

/// Takes the jumps from left to right, scaling all that lies below each. The mass above a jump is
/// then still that of pₜ, and every piece ends up weighted relative to the last.
fn play<A: Weights>(tree: &mut LazyTree<f64, A>, update: &Update, visits: &mut usize) -> Round {
    let (pieces, rate) = (update.pieces, update.rule.learning_rate());
    let mut expected_payoff = pieces[0].payoff;
    for (cut, jump) in Piece::jumps(pieces) {
        let divide =
            |start, end, mass| update.shares(start, cut, end).map(|share| A::part(mass, share));
        let above = tree.apply_below(cut, &A::scaling(A::Number::exp(-rate * jump)), divide);
        expected_payoff += jump * A::current(above).get();
        *visits += tree.depth();
    }
    let total = A::current(tree.total());
    tree.apply(&A::sharing(total, update));
    Round { expected_payoff, log_weight: total.ln() + rate * pieces[pieces.len() - 1].payoff }
}

/// An algebra in which the rule can be written.
trait Weights: Algebra {
    type Number: Magnitude;

    /// The mass under p.
    fn current(mass: Self::Mass) -> Self::Number;
    fn part(mass: Self::Mass, share: Self::Number) -> Self::Mass;
    /// Multiplies p.
    fn scaling(factor: Self::Number) -> Self::Tag;
    /// Divides p by its total, then mixes p and q.
    fn sharing(total: Self::Number, update: &Update) -> Self::Tag;
}

/// Pairs (p, q) under 2×2 matrices, stored by columns. Each entry has its own exponent.
struct Shared<N>(PhantomData<N>);

impl<N: Magnitude> Algebra for Shared<N> {
    type Mass = [N; 2];
    type Tag = [[N; 2]; 2];
    const ZERO: Self::Mass = [N::ZERO; 2];
    const IDENTITY: Self::Tag = [[N::ONE, N::ZERO], [N::ZERO, N::ONE]];

    #[inline]
    fn add(a: [N; 2], b: [N; 2]) -> [N; 2] {
        [a[0] + b[0], a[1] + b[1]]
    }

    #[inline]
    fn apply(tag: &Self::Tag, [p, q]: [N; 2]) -> [N; 2] {
        Self::add(Self::part(tag[0], p), Self::part(tag[1], q))
    }

    #[inline]
    fn compose(outer: &Self::Tag, inner: &Self::Tag) -> Self::Tag {
        [Self::apply(outer, inner[0]), Self::apply(outer, inner[1])]
    }
}

impl<N: Magnitude> Weights for Shared<N> {
    type Number = N;

    #[inline]
    fn current([p, _]: [N; 2]) -> N {
        p
    }

    #[inline]
    fn part([p, q]: [N; 2], share: N) -> [N; 2] {
        [p * share, q * share]
    }

    #[inline]
    fn scaling(factor: N) -> Self::Tag {
        [[factor, N::ZERO], [N::ZERO, N::ONE]]
    }

    #[inline]
    fn sharing(total: N, update: &Update) -> Self::Tag {
        let (stay, share) = (N::of(1.0 - update.rule.share()) / total, N::of(update.rule.share()));
        let [newest, kept] = update.blend::<N>();
        [[stay, newest * stay], [share, newest * share + kept]]
    }
}

/// p alone, under multiplication.
struct Unshared;

impl Algebra for Unshared {
    type Mass = Wide;
    type Tag = Wide;
    const ZERO: Wide = Wide::ZERO;
    const IDENTITY: Wide = Wide::ONE;

    #[inline]
    fn add(a: Wide, b: Wide) -> Wide {
        a + b
    }

    #[inline]
    fn apply(tag: &Wide, mass: Wide) -> Wide {
        *tag * mass
    }

    #[inline]
    fn compose(outer: &Wide, inner: &Wide) -> Wide {
        *outer * *inner
    }
}

impl Weights for Unshared {
    type Number = Wide;

    fn current(mass: Wide) -> Wide {
        mass
    }

    fn part(mass: Wide, share: Wide) -> Wide {
        mass * share
    }

    fn scaling(factor: Wide) -> Wide {
        factor
    }

    fn sharing(total: Wide, _: &Update) -> Wide {
        Wide::ONE / total
    }
}
