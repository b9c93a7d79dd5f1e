//! The parts that the other shiftbench crates build on. They may change in any release.

pub use crate::analysis::{
    Affine, Amdahl, Criterion, DegreeTest, Forecast, Formula, Growth, GrowthClaim, Lead, Limit,
    Pairs, PartsModel, Polynomial, Ratio, beats, labelled, pooled_columns, rise, span, within,
};
pub use crate::readable::{
    brief, duration, in_short_unit, quantity, ranged, seconds_in, size_text, two_decimals,
    with_interval,
};
