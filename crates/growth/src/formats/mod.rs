//! Tables of costs, and other tools' results. Every error names the file, the line and the cause.

mod costs;
pub(crate) mod imports;
mod pooling;
pub(crate) mod run;

pub use costs::{CostColumns, Costs, parse_costs, read_costs};
