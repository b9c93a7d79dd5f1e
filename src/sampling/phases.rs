//! The phases of an integral, for a profile.

use crate::base::Phase;

/// Rounding a body under its density, and making a walk's tables.
pub(crate) const PREPARING: Phase = Phase::new("preparing bodies");
/// Drawing the chains' starting points from a Gaussian, by rejection.
pub(crate) const STARTING: Phase = Phase::new("drawing starts");
/// Planning the path of densities, and weighting the chains along it.
pub(crate) const ANNEALING: Phase = Phase::new("annealing");
/// The steps of hit-and-run between one density and the next.
pub(crate) const WALKING: Phase = Phase::new("walking");
