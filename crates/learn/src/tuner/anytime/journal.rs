//! A tree that can be rebuilt bit for bit, from the list of the updates that made it.
//!
//! Saving only the density would round it, and under partial feedback the importance weights
//! amplify any rounding until the points differ. So the state is a journal. Whenever the journal
//! has doubled, it is replaced by one update that yields the present density, and the running tree
//! is rebuilt from that too. This keeps the journal in proportion to the tree, at an amortised
//! O(log T) for each piece, and it is the moment at which a cap on pieces is enforced.

use serde::{Deserialize, Serialize};
use shiftbench_base::{Result, Work};

use super::curve;
use super::merge::merge_pieces;
use crate::learners::{Engine, Round, Rule, Tree};
use crate::payoff::{Payoff, Piece};
use crate::tuner::setup::Setup;

/// A journal with fewer pieces than this is not worth compacting.
const SHORT_JOURNAL: usize = 1024;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Journal {
    /// The most probability that one merge of pieces has moved.
    pub merge_error: f64,
    updates: Vec<Update>,
    /// The pieces in the updates. The tree has no more.
    #[serde(skip)]
    pub pieces: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Update {
    learning_rate: f64,
    share: f64,
    /// Each piece's start and payoff.
    pieces: Vec<[f64; 2]>,
}

impl Journal {
    /// The tree that the updates make.
    pub fn replay(&mut self, setup: &Setup) -> Result<Tree> {
        // A tree chooses how to store its masses by whether its first rule has a share.
        let share = if setup.share == Some(0.0) { 0.0 } else { 0.5 };
        let mut tree = Tree::new(curve::line(&setup.parameters), Rule::fixed_share(0.0, share)?)?;
        self.pieces = 0;
        for Update { learning_rate, share, pieces } in std::mem::take(&mut self.updates) {
            let pieces: Vec<_> =
                pieces.iter().map(|&[start, payoff]| Piece { start, payoff }).collect();
            self.play(&mut tree, Rule::fixed_share(learning_rate, share)?, &pieces)?;
        }
        Ok(tree)
    }

    /// Plays one round of Fixed Share on the journal's tree. A payoff that is refused changes nothing.
    pub fn play(&mut self, tree: &mut Tree, rule: Rule, pieces: &[Piece]) -> Result<Round> {
        tree.retune(rule);
        let round = tree.update(Payoff::Steps(pieces))?;
        self.pieces += pieces.len();
        self.updates.push(Update {
            learning_rate: rule.learning_rate(),
            share: rule.share(),
            pieces: pieces.iter().map(|piece| [piece.start, piece.payoff]).collect(),
        });
        Ok(round)
    }

    /// From the uniform density, one round with λ = 1 and the log-density as its payoff gives back
    /// the density. It returns the work of the tree that it replaces.
    pub fn compact_if_due(&mut self, tree: &mut Tree, setup: &Setup) -> Result<Work> {
        let compacted = self.updates.first().map_or(0, |update| update.pieces.len());
        if self.pieces <= (2 * compacted).max(SHORT_JOURNAL).min(setup.cap()) {
            return Ok(Work::default());
        }
        let mut log_density = tree.log_density();
        let end = curve::line(&setup.parameters).end;
        let moved = merge_pieces(&mut log_density, end, setup.cap() / 2);
        self.merge_error = self.merge_error.max(moved);
        for piece in &mut log_density {
            piece.payoff = piece.payoff.max(-0.5 * Rule::MAX_SWING);
        }
        self.updates.clear();
        let replaced = std::mem::replace(tree, self.replay(setup)?);
        self.play(tree, Rule::exponential(1.0)?, &log_density)?;
        Ok(replaced.work())
    }
}
