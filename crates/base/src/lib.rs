//! What the shiftbench libraries have in common: errors, seeds, work counters, parameters, SIMD
//! dispatch and the table reader.
//!
//! Depend on `shiftbench-polytope`, `shiftbench-learn` or `shiftbench-growth` instead. Each
//! re-exports what its users need from here, and the rest may change in any release.

#![warn(missing_debug_implementations)]

mod error;
pub mod json;
#[cfg(feature = "simd")]
pub mod lanes;
mod loading;
pub mod logs;
pub mod numbers;
pub mod parallel;
mod parameter;
mod params;
mod phase;
pub mod progress;
mod seed;
#[cfg(feature = "simd")]
pub mod simd;
pub mod sorting;
mod student;
pub mod table;
pub mod testing;
pub mod text;
mod work;

pub use error::{Culprit, Error, Limit, Locate, Resource, Result};
pub use loading::{Loaded, has_extension, load};
pub use parameter::{Parameter, ParameterKind};
pub use params::{Params, Value};
pub use phase::{Account, Phase, Profile};
pub use progress::interruptible;
pub use seed::{Rng, Seed};
#[cfg(feature = "simd")]
pub use simd::SimdLevel;
pub use student::{t_bound, t_quantile};
pub use work::Work;
