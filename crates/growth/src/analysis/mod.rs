//! Fits and verdicts: numbers in, numbers out.

mod curve;
mod fit;
mod forecast;
mod formula;
mod law;
mod matrix;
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
pub use forecast::Forecast;
pub use formula::Formula;
pub use law::Law;
pub use model::{CostModel, PartsModel};
pub use pooling::pooled_columns;
pub use ratio::{Pairs, Ratio};
pub use rules::{
    Affine, Criterion, DegreeTest, Growth, GrowthClaim, Lead, Limit, Ruling, Verdict, beats, rise,
    span, within,
};
pub use scaling::Amdahl;
pub use series::{Claim, Series, labelled};
pub use summary::Estimate;
pub use sums::Polynomial;
