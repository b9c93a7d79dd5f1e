//! The rules that turn measurements into verdicts. They are fixed before anything is measured.
//!
//! No finite table proves an asymptotic claim. So a claim is consistent only if the data rule out
//! stated alternatives, and never because they were too noisy to object.

mod affine;
mod bound;
mod criterion;
mod degree;
mod exponent;
mod means;
mod pace;
mod polynomial;
mod ruling;
#[cfg(test)]
mod tests;

pub(crate) use affine::Affine;
pub(crate) use bound::{Bound, Side};
pub(crate) use criterion::{Criterion, Growth, GrowthClaim, Limit};
pub(crate) use degree::DegreeTest;
pub(crate) use exponent::rise;
pub(crate) use means::{Lead, beats, within};
pub(crate) use ruling::span;
pub use ruling::{Ruling, Verdict};
