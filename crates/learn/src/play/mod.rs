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

pub use candidates::Candidates;
pub use density_trace::DensityTrace;
pub use engines::{
    EFFORT, ERROR, EngineKind, LAST_ROUNDS, TUNING_PARAMETERS, WALK, measured_rounds, tuning_from,
};
pub use experts::{Expectation, ExpertGame};
pub use game::Game;
pub use replay::Replay;
pub use strategies::{
    ETA, STRATEGIES, STRATEGY_PARAMETERS, epsilon_from, rate_from, strategy_from,
};
pub use transcript::Transcript;
pub use tuner::{Totals, Tuner};
pub use tuner_setup::{TUNER_PARAMETERS, payoff_bounds, tuner_on, tuner_options_from};
