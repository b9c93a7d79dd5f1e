//! Measuring a user's function, and choosing the sizes or the commits at which to measure anything.

// Each module uses only those listed before it.
pub mod chooser;

mod search;

mod timing;

mod sweep;

mod outcome;

mod bench;

mod cargo;

#[cfg(test)]
mod tests;

pub use bench::Bench;
pub use cargo::run_benches;
pub use outcome::Outcome;
pub use search::{Batch, Gap, GapState, Search, SearchOptions};
pub use sweep::{Cost, Sweep};
pub use timing::{probe, time_calls};
