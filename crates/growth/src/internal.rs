//! What the `shiftbench` command needs besides the API. It may change in any release.

pub use crate::analysis::{
    Affine, Amdahl, DegreeTest, Forecast, Formula, Pairs, Polynomial, Ratio, beats, labelled, rise,
    within,
};
pub use crate::formats::imports::{Benchmark, Results, parameters_of};
pub use crate::formats::parse_costs;
pub use crate::formats::run::*;
pub use crate::measuring::{
    Batch, Cost, Gap, GapState, Search, SearchOptions, Sweep, probe, time_calls,
};
pub use crate::readable::*;
