//! One learner against one stream.

mod candidates;
mod engines;
mod film;
mod game;

pub(crate) use candidates::Candidates;
pub use engines::EngineKind;
pub(crate) use engines::{TUNING_PARAMETERS, tuning_from};
pub(crate) use film::Film;
pub use game::{Game, Totals};
