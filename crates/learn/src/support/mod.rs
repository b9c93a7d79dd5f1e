//! Numbers and memory, as the engines and the workloads need them.

mod cache;
pub(crate) mod json_lines;
pub(crate) mod memory;
pub(crate) mod wide;

pub use cache::Cache;
