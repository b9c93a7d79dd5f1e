//! The phases of an integral, for a profile.

use shiftbench_base::Phase;

/// Rounding a body under its density, and making a walk's tables.
pub const PREPARING: Phase = Phase::new("preparing bodies");
/// Drawing the chains' starting points from a Gaussian, by rejection.
pub const STARTING: Phase = Phase::new("drawing starts");
/// Planning the path of densities, and weighting the chains along it.
pub const ANNEALING: Phase = Phase::new("annealing");
/// The steps of hit-and-run between one density and the next.
pub const WALKING: Phase = Phase::new("walking");
