//! Sampling and integration of log-concave densities over a [`Body`](crate::Body).

mod annealing;
mod back_transform;
mod chains;
mod density;
mod diagnostics;
mod gaussian;
mod goodness_of_fit;
mod integrate;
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
pub use density::Density;
pub(crate) use density::curvature_matrix;
pub use diagnostics::Diagnostics;
pub(crate) use gaussian::log_tail;
pub(crate) use goodness_of_fit::GoodnessOfFit;
pub(crate) use integrate::{Company, integrate_target};
pub use integrate::{Integral, IntegrateOptions, integrate};
pub use sampler::{Sampler, SamplerOptions};
pub(crate) use target::Target;
pub use walks::{FlightCounts, Walk};
