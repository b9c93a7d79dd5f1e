//! Polytopes, and what must be known of one before it can be sampled.

mod affine_frame;
mod body;
pub(crate) mod dense;
mod linear_program;
mod model;
mod parallelotope;
mod polytope;
mod presolve;
mod redundancy;
mod refinement;
mod rounding;

pub use affine_frame::AffineFrame;
pub use body::{Body, Reduced};
pub use model::{Column, Model, Row};
pub use polytope::{HalfSpace, Polytope};
pub use presolve::{Conflict, ConflictMember, Constraint, PresolveOptions, Relation};
pub use refinement::{CellId, Refinement};
pub use rounding::Paraboloid;
pub(crate) use rounding::round;
