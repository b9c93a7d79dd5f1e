//! One learner against one stream.

mod engines;
mod game;

pub use engines::EngineKind;
pub(crate) use engines::{TUNING_PARAMETERS, tuning_from};
pub use game::{Game, Totals};
