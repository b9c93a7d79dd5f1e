//! The files of models, covariances and draws. Every error names the file, the line and the cause.

mod covariance;
mod draws;
pub(crate) mod models;
mod spool;
pub(crate) mod stored;

pub use covariance::read_covariance;
pub use models::{read_model, read_polytope, write_polytope};
