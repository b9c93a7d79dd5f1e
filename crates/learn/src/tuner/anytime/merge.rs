//! Approximates a piecewise-constant density by one with fewer pieces.

use shiftbench_base::logs::log_sum_exp;

use crate::payoff::Piece;

/// Each pass merges at most one pair for this many pieces, so that only the cheapest pairs merge.
const PIECES_PER_MERGE: usize = 8;

/// Merges neighbouring pieces of a log-density that runs up to `end`, until at most `most` are
/// left. A merged piece has the mass of its parts, and the merges that move the least probability
/// come first. Returns the total variation distance from the density that was given.
pub(super) fn merge_pieces(log_density: &mut Vec<Piece>, end: f64, most: usize) -> f64 {
    if log_density.len() <= most {
        return 0.0;
    }
    let ends = log_density.iter().skip(1).map(|piece| piece.start).chain([end]);
    let span = |(piece, end): (&Piece, f64)| Span::new(piece.start, end, piece.payoff);
    let original: Vec<Span> = log_density.iter().zip(ends).map(span).collect();
    let mut merged = original.clone();
    while merged.len() > most {
        let count = (merged.len() - most).min(merged.len().div_ceil(PIECES_PER_MERGE));
        merged = merge_cheapest(&merged, count);
    }
    *log_density =
        merged.iter().map(|span| Piece { start: span.start, payoff: span.log_density }).collect();
    let moved = |part: &Span| {
        let holder = merged[merged.partition_point(|whole| whole.end <= part.start)];
        part.mass_moved_by(holder.mass, holder.width())
    };
    0.5 * original.iter().map(moved).sum::<f64>()
}

/// Merges the `count` cheapest pairs, but for those that overlap a pair to their left.
fn merge_cheapest(spans: &[Span], count: usize) -> Vec<Span> {
    let cost = |[left, right]: &[Span; 2]| {
        left.mass_moved_by(left.mass + right.mass, right.end - left.start)
    };
    let mut pairs: Vec<(f64, usize)> = spans.array_windows().map(cost).zip(0..).collect();
    pairs.select_nth_unstable_by(count - 1, |a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    let mut joins_next = vec![false; spans.len()];
    for &(_, left) in &pairs[..count] {
        joins_next[left] = true;
    }
    let mut rest = spans.iter().zip(joins_next);
    let mut merged = Vec::with_capacity(spans.len());
    while let Some((span, joins)) = rest.next() {
        let next = if joins { rest.next() } else { None };
        merged.push(next.map_or(*span, |(next, _)| span.joined_to(next)));
    }
    merged
}

#[derive(Clone, Copy)]
struct Span {
    start: f64,
    end: f64,
    log_density: f64,
    /// It may underflow, and only prices merges.
    mass: f64,
}

impl Span {
    fn new(start: f64, end: f64, log_density: f64) -> Self {
        Self { start, end, log_density, mass: (log_density + (end - start).ln()).exp() }
    }

    fn width(&self) -> f64 {
        self.end - self.start
    }

    fn joined_to(&self, next: &Self) -> Self {
        let log_masses = [self, next].map(|span| span.log_density + span.width().ln());
        let log_density = log_sum_exp(log_masses.into_iter()) - (next.end - self.start).ln();
        Self { start: self.start, end: next.end, log_density, mass: self.mass + next.mass }
    }

    /// How much this span's mass changes when it becomes part of an even span of this mass and width.
    fn mass_moved_by(&self, mass: f64, width: f64) -> f64 {
        (self.mass - mass * (self.width() / width)).abs()
    }
}
