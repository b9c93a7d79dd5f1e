//! Reads from the multipliers a proof that sides are tight everywhere, or that the body is empty.
//!
//! Take a sum of slacks with positive weights. If moving any nonbasic variable off its anchor
//! lowers the sum, then the sum is greatest at the anchors. If it is 0 there, all those slacks are
//! 0 all over the body, and the variables cannot leave their anchors. If it is negative, the body
//! is empty. So no slack is ever declared zero for being small, and a thin body stays thin.

use super::barrier::Barrier;
use super::system::Side;
use super::tableau::Tableau;
use super::tracked::Tracked;

/// The share of its terms by which a sum must be negative for the sign to be beyond doubt.
const MARGIN: f64 = 1e-7;

/// What the multipliers prove.
pub(super) enum Certificate {
    /// These sides are tight at every point of the body.
    Tight(Vec<Side>),
    /// No point satisfies these sides and the equations.
    Empty(Vec<Side>),
}

/// A side in a weighted sum of slacks.
#[derive(Clone, Copy)]
struct Term {
    side: Side,
    weight: f64,
    slack_at_anchors: f64,
}

pub(super) fn find(tableau: &Tableau, barriers: &[Barrier]) -> Option<Certificate> {
    let is_anchor = |side: Side| matches!(tableau.row(side.variable), &[(place, _)] if tableau.anchors[place] == Some(side));
    let term = |&Barrier { side, multiplier, .. }: &Barrier| Term {
        side,
        weight: multiplier,
        slack_at_anchors: tableau.slack_at_anchors(side),
    };
    let all: Vec<Term> = barriers.iter().map(term).filter(|term| !is_anchor(term.side)).collect();

    let closed = all.iter().copied().filter(|term| term.slack_at_anchors <= 0.0).collect();
    let (terms, sides) = falling_sum(tableau, closed);
    if terms.iter().any(|term| term.slack_at_anchors < 0.0) {
        return Some(Certificate::Empty(sides));
    }
    if !terms.is_empty() {
        return Some(Certificate::Tight(sides));
    }

    // A conflict may also need sides that are slack at the anchors.
    let (terms, sides) = falling_sum(tableau, all);
    let greatest = terms.iter().map(|term| Tracked::new(term.weight * term.slack_at_anchors));
    let greatest = greatest.fold(Tracked::default(), |sum, term| sum + term);
    (greatest.value < -MARGIN * greatest.size).then_some(Certificate::Empty(sides))
}

/// Drops terms until the sum of the rest falls with every nonbasic variable that it holds.
/// Returns the rest, and their sides together with the anchors of those variables.
fn falling_sum(tableau: &Tableau, mut terms: Vec<Term>) -> (Vec<Term>, Vec<Side>) {
    // A variable without an anchor can move either way, so it can raise any slack that holds it.
    let rate = |term: &Term, place: usize, entry: f64| match tableau.anchors[place] {
        Some(anchor) => term.side.sign * anchor.sign * entry,
        None => entry.abs(),
    };
    let mut slopes = vec![Tracked::default(); tableau.dimension()];
    loop {
        for term in &terms {
            for &(place, entry) in tableau.row(term.side.variable) {
                slopes[place] =
                    slopes[place] + Tracked::new(term.weight * rate(term, place, entry));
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
