//! What the `shiftbench` command needs besides the API. It may change in any release.

pub use crate::analysis::{
    Affine, Amdahl, DegreeTest, Forecast, Formula, Pairs, Polynomial, Ratio, beats, labelled, rise,
    within,
};
pub use crate::readable::*;
