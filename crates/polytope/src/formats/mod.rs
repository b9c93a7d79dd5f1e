//! The files of models, covariances and draws. Every error names the file, the line and the cause.
//!
//! ```
//! use shiftbench_polytope::Polytope;
//! use shiftbench_polytope::formats::{polytope_of, read_model, write_polytope};
//!
//! let triangle = Polytope::simplex(2)?;
//! let file = tempfile::NamedTempFile::new()?;
//! write_polytope(&triangle, &file)?;
//! assert_eq!(polytope_of(&read_model(file.path())?.value)?, triangle);
//! # Ok::<(), shiftbench_polytope::Error>(())
//! ```

mod covariance;
pub(crate) mod draws;
pub(crate) mod models;
mod spool;
pub(crate) mod stored;

pub use covariance::read_covariance;
pub use models::{polytope_of, read_model, write_polytope};
