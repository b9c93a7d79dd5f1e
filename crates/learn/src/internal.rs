//! The parts that the other shiftbench crates build on. They may change in any release.

pub use crate::formats::Told;
pub use crate::formats::piecewise::{Region, decode, write_line, write_round};
pub use crate::hindsight::separable_optimum;
pub use crate::learners::exact_totals;
pub use crate::learners::experts::{ExactProbabilities, SubsetSums, Totals, first_least};
pub use crate::play::{
    Candidates, DensityTrace, EFFORT, ERROR, ETA, Expectation, ExpertGame, LAST_ROUNDS, Replay,
    STRATEGIES, STRATEGY_PARAMETERS, TUNER_PARAMETERS, TUNING_PARAMETERS, Transcript, WALK,
    epsilon_from, measured_rounds, payoff_bounds, rate_from, strategy_from, tuner_on,
    tuner_options_from, tuning_from,
};
pub use crate::support::Cache;
pub use crate::workloads::clustering::{CLUSTERING, dataset};
pub use crate::workloads::{NOTHING, SHIFTS, SPARSITY, file_warnings};
