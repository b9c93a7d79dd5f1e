//! Fits and verdicts: numbers in, numbers out.

mod curve;
mod fit;
mod forecast;
mod formula;
mod law;
mod line;
mod matrix;
mod means;
mod model;
mod observations;
mod outliers;
mod ratio;
mod rules;
mod scaling;
mod series;
mod summary;
mod sums;
#[cfg(test)]
mod tests;
mod trend;

pub use fit::Fit;
pub(crate) use fit::{LEAST_RISE, check_sizes};
pub use forecast::Forecast;
pub use formula::Formula;
pub use law::Law;
pub use model::CostModel;
pub(crate) use observations::LEAST_SIZES;
pub use ratio::{Pairs, Ratio};
pub(crate) use rules::Need;
pub use rules::{Affine, Claim, DegreeTest, Ruling, Verdict, beats, rise, within};
pub use scaling::Amdahl;
pub use series::{Series, labelled};
pub use summary::Estimate;
pub use sums::Polynomial;
