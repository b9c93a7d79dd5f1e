//! Tables of costs, and other tools' results. Every error names the file, the line and the cause.

mod costs;
mod imports;
mod pooling;

pub use costs::{CostColumns, Costs, read_costs};
