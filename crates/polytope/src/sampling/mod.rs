//! Sampling and integration of log-concave densities over a [`Body`](crate::Body).

mod annealing;
mod back_transform;
mod chains;
mod density;
mod diagnostics;
mod gaussian;
mod goodness_of_fit;
pub mod integrate;
pub(crate) mod phases;
mod pilot;
mod pilot_run;
mod ranks;
mod sampler;
mod starts;
mod target;
#[cfg(test)]
mod tests;
pub(crate) mod walks;

pub use chains::{Samples, WarmChains};
pub use density::{Density, curvature_matrix};
pub use diagnostics::Diagnostics;
pub use gaussian::log_tail;
pub use goodness_of_fit::GoodnessOfFit;
pub use integrate::{Company, Integral, IntegrateOptions, integrate, integrate_target};
pub use sampler::{Sampler, SamplerOptions};
pub use target::Target;
pub use walks::{FlightCounts, Walk};
