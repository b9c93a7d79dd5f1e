//! Payoff functions, and streams of them.

mod piece;
mod stream;
mod term;

pub use piece::Piece;
pub use stream::Stream;
pub use term::Term;

/// One round's payoff function.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Payoff<'a> {
    /// A step function of one variable. The first piece starts where the domain does.
    Steps(&'a [Piece]),
    /// The sum of those terms whose region holds the point.
    Terms(&'a [Term]),
}

impl Payoff<'_> {
    /// The payoff at a point of the domain.
    pub fn at(&self, point: &[f64]) -> f64 {
        match self {
            Self::Steps(pieces) => {
                let started = pieces.partition_point(|piece| piece.start <= point[0]);
                pieces[..started].last().map_or(0.0, |piece| piece.payoff)
            }
            Self::Terms(terms) => terms.iter().map(|term| term.at(point)).sum(),
        }
    }
}
