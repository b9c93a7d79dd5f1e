//! The parts that the `shiftbench` command builds on. They may change in any release.

pub use crate::experts::first_least;
pub use crate::experts::subsets::SubsetSums;
pub use crate::experts::totals::Totals;
pub use crate::formats::outcomes::{read_line, respond};
pub use crate::formats::piecewise::{Region, write_round};
pub use crate::hindsight::separable::separable_optimum;
pub use crate::learners::product::exact_totals;
pub use crate::play::engines::{
    ALPHA, EFFORT, ERROR, LAMBDA, LAST_ROUNDS, TUNING_PARAMETERS, WALK, measured_rounds,
    tuning_from,
};
pub use crate::play::experts::{Contest, Expectation, ExpertGame, total_variation};
pub use crate::play::recording::DensityTrace;
pub use crate::play::replay::{Replay, Score, payoff_bounds};
pub use crate::play::strategies::{ETA, REPLICAS, STRATEGIES, STRATEGY_PARAMETERS, rate_from};
pub use crate::play::yardsticks::{Blocks, fill_map};
pub use crate::support::Cache;
pub use crate::support::json_lines::{decode, write_line};
pub use crate::workloads::clustering::{CLUSTERING, dataset};
pub use crate::workloads::files::file_warnings;
pub use crate::workloads::{SHIFTS, SPARSITY};
