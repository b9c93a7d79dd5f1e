//! Reads from the multipliers a proof that sides are tight everywhere, or that the body is empty.
//!
//! Take a sum of slacks, weighted by their multipliers. If moving any nonbasic variable off its
//! anchor lowers the sum, then the sum is greatest at the anchors. If it is 0 there, all those
//! slacks are 0 all over the body, and the variables cannot leave their anchors. If it is negative,
//! the body is empty. So no slack is declared zero for being small, and a thin body stays thin.

use shiftbench_base::{Error, Result};

use super::barrier::Barrier;
use super::search::Search;
use super::system::Side;
use super::tableau::Tableau;
use super::tracked::Tracked;

/// The share of its terms by which a sum must be negative for the sign to be beyond doubt.
const MARGIN: f64 = 1e-7;

impl Search<'_> {
    /// Fixes the variables of any sides that the multipliers prove tight, and says whether there
    /// were some. Fails if they prove the body empty.
    pub(super) fn fix_tight_sides(&mut self) -> Result<bool> {
        let tableau = &self.tableau;
        *self.work += tableau.product_work();
        let is_anchor = |side: Side| match tableau.row(side.variable) {
            &[(place, _)] => tableau.anchors[place] == Some(side),
            _ => false,
        };
        let at_anchors = |term: &Barrier| tableau.slack_at_anchors(term.side);
        let all: Vec<Barrier> =
            self.barriers.iter().copied().filter(|b| !is_anchor(b.side)).collect();

        let closed = all.iter().copied().filter(|term| at_anchors(term) <= 0.0).collect();
        let (terms, sides) = falling_sum(tableau, closed);
        if terms.iter().any(|term| at_anchors(term) < 0.0) {
            return Err(self.refuted_by(&sides));
        }
        if !terms.is_empty() {
            self.cited.extend(&sides);
            self.fix(&sides)?;
            return Ok(true);
        }

        // A conflict may also need sides that are slack at the anchors.
        let (terms, sides) = falling_sum(tableau, all);
        let greatest = terms.iter().map(|term| Tracked::new(term.multiplier * at_anchors(term)));
        let greatest = greatest.fold(Tracked::default(), |sum, term| sum + term);
        if greatest.value < -MARGIN * greatest.size {
            Err(self.refuted_by(&sides))
        } else {
            Ok(false)
        }
    }

    /// The error for sides that no point satisfies under the equations.
    pub(super) fn refuted_by(&mut self, sides: &[Side]) -> Error {
        self.cited.extend(sides);
        Error::Empty
    }
}

/// Drops terms until the sum of the rest falls with every nonbasic variable that it holds.
/// Returns the rest, and their sides together with the anchors of those variables.
fn falling_sum(tableau: &Tableau, mut terms: Vec<Barrier>) -> (Vec<Barrier>, Vec<Side>) {
    // A variable without an anchor can move either way, so it can raise any slack that holds it.
    let rate = |term: &Barrier, place: usize, entry: f64| match tableau.anchors[place] {
        Some(anchor) => term.side.sign * anchor.sign * entry,
        None => entry.abs(),
    };
    let mut slopes = vec![Tracked::default(); tableau.dimension()];
    loop {
        for term in &terms {
            for &(place, entry) in tableau.row(term.side.variable) {
                slopes[place] =
                    slopes[place] + Tracked::new(term.multiplier * rate(term, place, entry));
            }
        }
        let falls = |place: usize| slopes[place].value < -MARGIN * slopes[place].size;
        let count = terms.len();
        terms.retain(|term| {
            let mut row = tableau.row(term.side.variable).iter();
            row.all(|&(place, entry)| falls(place) || rate(term, place, entry) < 0.0)
        });
        if terms.len() == count {
            let anchors = (0..slopes.len()).filter(|&place| falls(place));
            let anchors = anchors.filter_map(|place| tableau.anchors[place]);
            let sides = terms.iter().map(|term| term.side).chain(anchors).collect();
            return (terms, sides);
        }
        slopes.fill(Tracked::default());
    }
}
