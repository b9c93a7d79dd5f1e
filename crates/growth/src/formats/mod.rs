//! Tables of costs, and other tools' results. Every error names the file, the line and the cause.

mod costs;
mod imports;

pub use costs::{CostColumns, CostRow, Costs, OtherColumn, read_costs};
