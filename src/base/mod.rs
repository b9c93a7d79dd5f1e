//! What every other folder stands on: errors, seeds, counters, numbers and SIMD dispatch.

mod cache;
mod error;
pub(crate) mod lanes;
pub(crate) mod logs;
pub(crate) mod memory;
mod parameter;
mod params;
mod phase;
pub(crate) mod progress;
pub(crate) mod readable;
mod seed;
pub(crate) mod simd;
mod student;
#[cfg(test)]
pub(crate) mod testing;
pub(crate) mod vector;
pub(crate) mod wide;
mod work;

pub(crate) use cache::Cache;
pub use error::{Error, Result};
pub(crate) use error::{Locate, ensure, invalid};
pub use parameter::Parameter;
pub(crate) use parameter::{Declared, ParameterKind, declared};
pub use params::{Params, Value};
pub use phase::Phase;
pub(crate) use phase::Profile;
pub use seed::{Rng, Seed};
pub use simd::SimdLevel;
pub(crate) use student::{t_bound, t_quantile};
pub use work::Work;
