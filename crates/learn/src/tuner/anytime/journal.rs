//! A tree that can be rebuilt bit for bit, from the list of the updates that made it.
//!
//! Saving only the density would round it, and under partial feedback the importance weights
//! amplify any rounding until the points differ. So the state is a journal. Whenever the journal
//! has doubled, it is replaced by one update that yields the present density, and the running tree
//! is rebuilt from that too. This keeps the journal in proportion to the tree, at an amortised
//! O(log T) for each piece, and it is the moment at which a cap on pieces is enforced.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use shiftbench_base::{Result, Rng, Work};

use super::merge::merge_pieces;
use crate::learners::{Engine, Round, Rule, Tree};
use crate::payoff::{Payoff, Piece};

/// A journal with fewer pieces than this is not worth compacting.
const SHORT_JOURNAL: usize = 1024;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Journal {
    /// The most probability that one merge of pieces has moved.
    pub merge_error: f64,
    updates: Vec<Update>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Update {
    learning_rate: f64,
    share: f64,
    /// Each piece's start and payoff.
    pieces: Vec<[f64; 2]>,
}

pub(super) struct JournalledTree {
    tree: Tree,
    journal: Journal,
    line: Range<f64>,
    /// Whether any update may have a share.
    shares: bool,
    max_pieces: usize,
    /// The pieces in the journal. The tree has no more.
    pieces: usize,
    /// The work of the trees that compaction has replaced.
    earlier_work: Work,
}

impl JournalledTree {
    pub fn replay(
        line: Range<f64>,
        shares: bool,
        max_pieces: usize,
        Journal { merge_error, updates }: Journal,
    ) -> Result<Self> {
        let mut replayed = Self {
            tree: uniform(&line, shares)?,
            journal: Journal { merge_error, updates: Vec::new() },
            line,
            shares,
            max_pieces,
            pieces: 0,
            earlier_work: Work::default(),
        };
        for Update { learning_rate, share, pieces } in updates {
            let pieces: Vec<_> =
                pieces.iter().map(|&[start, payoff]| Piece { start, payoff }).collect();
            replayed.apply(Rule::fixed_share(learning_rate, share)?, &pieces)?;
        }
        Ok(replayed)
    }

    /// Plays one round of Fixed Share. A payoff that is refused changes nothing.
    pub fn update(&mut self, rule: Rule, pieces: &[Piece]) -> Result<Round> {
        let round = self.apply(rule, pieces)?;
        self.compact_if_due()?;
        Ok(round)
    }

    /// Fails unless these pieces cover the line, in order.
    pub fn check(&self, pieces: &[Piece]) -> Result<()> {
        uniform(&self.line, self.shares)?.check(Payoff::Steps(pieces))
    }

    pub fn compact_if_due(&mut self) -> Result<()> {
        let compacted = self.journal.updates.first().map_or(0, |update| update.pieces.len());
        let limit = (2 * compacted).max(SHORT_JOURNAL).min(self.max_pieces);
        if self.pieces > limit { self.compact() } else { Ok(()) }
    }

    fn apply(&mut self, rule: Rule, pieces: &[Piece]) -> Result<Round> {
        self.tree.retune(rule);
        let round = self.tree.update(Payoff::Steps(pieces))?;
        self.pieces += pieces.len();
        self.journal.updates.push(Update {
            learning_rate: rule.learning_rate(),
            share: rule.share(),
            pieces: pieces.iter().map(|piece| [piece.start, piece.payoff]).collect(),
        });
        Ok(round)
    }

    /// From the uniform density, one round with λ = 1 and the log-density as its payoff gives back
    /// the density.
    fn compact(&mut self) -> Result<()> {
        let mut log_density = self.tree.log_density();
        let moved = merge_pieces(&mut log_density, self.line.end, self.max_pieces / 2);
        self.journal.merge_error = self.journal.merge_error.max(moved);
        for piece in &mut log_density {
            piece.payoff = piece.payoff.max(-0.5 * Rule::MAX_SWING);
        }
        self.earlier_work += self.tree.work();
        self.tree = uniform(&self.line, self.shares)?;
        self.journal.updates.clear();
        self.pieces = 0;
        self.apply(Rule::exponential(1.0)?, &log_density).map(drop)
    }

    pub fn draw(&mut self, rng: &mut Rng) -> f64 {
        let mut position = [0.0];
        self.tree.draw(rng, &mut position);
        position[0]
    }

    /// The probability of a draw below this position.
    pub fn below(&mut self, position: f64) -> f64 {
        self.tree.probability_below(position)
    }

    pub fn journal(&self) -> &Journal {
        &self.journal
    }

    pub fn pieces(&self) -> usize {
        self.pieces
    }

    pub fn work(&self) -> Work {
        self.earlier_work + self.tree.work()
    }
}

/// A tree chooses how to store its masses by whether its first rule has a share.
fn uniform(line: &Range<f64>, shares: bool) -> Result<Tree> {
    Tree::new(line.clone(), Rule::fixed_share(0.0, if shares { 0.5 } else { 0.0 })?)
}
