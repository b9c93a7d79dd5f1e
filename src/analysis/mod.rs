//! Fits and verdicts: numbers in, numbers out.

mod curve;
mod fit;
mod forecast;
mod formula;
mod law;
mod means;
mod model;
mod observations;
mod outliers;
mod pooling;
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
pub(crate) use forecast::Forecast;
pub(crate) use formula::Formula;
pub use law::Law;
pub use model::CostModel;
pub(crate) use model::PartsModel;
pub(crate) use pooling::pooled_columns;
pub(crate) use ratio::{Pairs, Ratio};
pub(crate) use rules::{
    Affine, Criterion, DegreeTest, Growth, GrowthClaim, Lead, Limit, beats, rise, span, within,
};
pub use rules::{Ruling, Verdict};
pub(crate) use scaling::Amdahl;
pub(crate) use series::labelled;
pub use series::{Claim, Series};
pub use summary::Estimate;
pub(crate) use sums::Polynomial;
