//! Sampling and integration of log-concave densities over a [`Body`](crate::Body).
//!
//! A [`Sampler`] draws from a [`Density`], and [`Diagnostics`] say how well its chains mixed.
//! [`integrate`] estimates the density's integral, which for the uniform one is the volume.
//!
//! ```
//! use shiftbench_polytope::{Body, Density, IntegrateOptions, Polytope, integrate};
//!
//! let body = Body::new(&Polytope::simplex(5)?)?;
//! let volume = integrate(&body, &Density::uniform(), &IntegrateOptions::default())?;
//! assert!((volume.log_value + 120f64.ln()).abs() < 2.0 * volume.error);
//! # Ok::<(), shiftbench_polytope::Error>(())
//! ```

mod annealing;
mod autocorrelation;
mod back_transform;
pub(crate) mod density;
mod diagnostics;
pub(crate) mod gaussian;
pub(crate) mod goodness_of_fit;
pub(crate) mod integral;
mod mixing;
mod neighbours;
pub(crate) mod phases;
mod pilot;
mod ranks;
pub(crate) mod rejection;
mod sampler;
mod starts;
pub(crate) mod target;
#[cfg(test)]
mod tests;
pub(crate) mod walks;

pub use density::Density;
pub use diagnostics::Diagnostics;
pub use integral::{Integral, IntegrateOptions, integrate};
pub use sampler::{Sampler, SamplerOptions, Samples, WarmChains};
use target::Target;
pub use walks::{FlightCounts, Walk};
