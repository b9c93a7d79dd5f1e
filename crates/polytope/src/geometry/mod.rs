//! Polytopes, and what must be known of one before it can be sampled.
//!
//! State one by dense rows as a [`Polytope`], or by named columns and sparse rows as a [`Model`].
//! Then prepare it as a [`Body`]. If a model turns out to be empty, its [`Conflict`] says why.
//!
//! ```
//! use shiftbench_polytope::{Body, Model, PresolveOptions};
//!
//! let mut model = Model::new();
//! let uptake = model.add_column("uptake", 0.0, 10.0)?;
//! let growth = model.add_column("growth", 0.0, 1000.0)?;
//! let dead_end = model.add_column("dead_end", 0.0, 1000.0)?;
//! model.add_row("glucose", 0.0, 0.0, [(uptake, 1.0), (growth, -2.0), (dead_end, -1.0)])?;
//! model.add_row("waste", 0.0, 0.0, [(dead_end, 1.0)])?;
//! let body = Body::from_model(&model, &PresolveOptions::default())?;
//! assert_eq!((body.dimension(), body.fixed_columns()), (1, vec![dead_end]));
//! # Ok::<(), shiftbench_polytope::Error>(())
//! ```

pub(crate) mod affine_frame;
mod body;
mod conflict;
pub(crate) mod dense;
mod linear_program;
mod model;
mod parallelotope;
mod polytope;
mod presolve;
pub(crate) mod refinement;
mod relation;
pub(crate) mod rounding;
mod sparse;

pub(crate) use affine_frame::{AffineFrame, SparseFrame};
pub use body::{Body, Reduced};
pub use conflict::{Conflict, ConflictMember, Constraint};
pub use model::{Column, Model, Row};
pub use polytope::{HalfSpace, Polytope};
pub use presolve::PresolveOptions;
pub use relation::Relation;
pub(crate) use rounding::Paraboloid;
