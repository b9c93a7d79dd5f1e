//! Payoff functions, and streams of them.
//!
//! ```
//! use shiftbench_learn::payoff::{Payoff, Stream, Term};
//! use shiftbench_learn::{HalfSpace, Polytope};
//!
//! // A buyer pays the first of two prices if it is at most 0.6.
//! let region = vec![HalfSpace::new([1.0, 0.0], 0.6)];
//! let sale = [Term { region, linear: vec![1.0, 0.0], ..Term::default() }];
//! assert_eq!(Payoff::Terms(&sale).at(&[0.5, 0.9]), 0.5);
//!
//! let mut stream = Stream::piecewise(Polytope::cube(2, 0.0, 1.0)?)?;
//! stream.push(Payoff::Terms(&sale))?;
//! assert!((stream.range()? - 0.6).abs() < 1e-9);
//! # Ok::<(), shiftbench_learn::Error>(())
//! ```

mod aligned;
mod dispersion;
mod exact_widths;
mod function;
pub(crate) mod history;
mod losses;
mod piece;
mod ramps;
mod separable;
mod stream;
mod term;

use std::borrow::Cow;

use shiftbench_polytope::HalfSpace;

pub(crate) use aligned::{Aligner, Patch};
pub use dispersion::{Dispersion, Outlook};
pub use exact_widths::ExactWidths;
pub use function::Function;
pub use losses::Losses;
pub use piece::Piece;
pub(crate) use ramps::Ramp;
pub use ramps::Ramps;
pub(crate) use separable::{Component, Separable, Sum};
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
    /// Anything that can be evaluated. Only [`Particles`](crate::Particles) and
    /// [`Grid`](crate::learners::Grid) take it.
    Function(&'a Function),
    /// Terms in a compact form. Only a stream that is too large to hold as terms has these.
    Ramps(Ramps<'a>),
}

impl<'a> Payoff<'a> {
    /// The payoff at a point of the domain.
    #[inline]
    pub fn at(&self, point: &[f64]) -> f64 {
        match self {
            Self::Steps(pieces) => {
                let started = pieces.partition_point(|piece| piece.start <= point[0]);
                pieces[..started].last().map_or(0.0, |piece| piece.payoff)
            }
            Self::Terms(terms) => terms.iter().map(|term| term.at(point)).sum(),
            Self::Function(function) => function.at(point),
            Self::Ramps(ramps) => ramps.at(point),
        }
    }

    /// A step function is a constant on a half-line for each jump. A closure has no terms.
    pub(crate) fn terms(self) -> Option<Cow<'a, [Term]>> {
        let mut level = 0.0;
        let jump = |piece: &Piece| Term {
            region: vec![HalfSpace::new([-1.0], -piece.start)],
            constant: piece.payoff - std::mem::replace(&mut level, piece.payoff),
            ..Term::default()
        };
        match self {
            Self::Steps(pieces) => Some(pieces.iter().map(jump).collect()),
            Self::Terms(terms) => Some(terms.into()),
            Self::Function(_) => None,
            Self::Ramps(ramps) => Some(ramps.to_terms().into()),
        }
    }
}
