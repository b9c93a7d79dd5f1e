//! The rules that turn measurements into verdicts. They are fixed before anything is measured.
//!
//! No finite table proves an asymptotic claim. So a claim is consistent only if the data rule out
//! stated alternatives, and never because they were too noisy to object.

mod affine;
mod bound;
mod caches;
mod claim;
mod degree;
mod exponent;
mod means;
mod pace;
mod polynomial;
mod ruling;
#[cfg(test)]
mod tests;

pub use affine::Affine;
pub use claim::Claim;
pub use degree::DegreeTest;
pub use exponent::rise;
pub use means::{beats, within};
pub(crate) use ruling::Need;
pub(super) use ruling::measure_up_to;
pub use ruling::{Ruling, Verdict};
