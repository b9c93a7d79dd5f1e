//! One learner against one stream.

mod candidates;
mod density_trace;
mod engines;
mod experts;
mod game;
mod replay;
mod stability;
mod strategies;
mod transcript;
mod tuner;
mod tuner_setup;

pub(crate) use candidates::Candidates;
pub(crate) use density_trace::DensityTrace;
pub use engines::EngineKind;
pub(crate) use engines::{
    EFFORT, ERROR, LAST_ROUNDS, TUNING_PARAMETERS, WALK, measured_rounds, tuning_from,
};
pub(crate) use experts::{Expectation, ExpertGame};
pub use game::Game;
pub(crate) use replay::Replay;
pub(crate) use strategies::{
    ETA, STRATEGIES, STRATEGY_PARAMETERS, epsilon_from, rate_from, strategy_from,
};
pub(crate) use transcript::Transcript;
pub use tuner::{Totals, Tuner};
pub(crate) use tuner_setup::{TUNER_PARAMETERS, payoff_bounds, tuner_on, tuner_options_from};
