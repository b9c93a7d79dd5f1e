//! Sampling and integration of log-concave densities over polytopes.
//!
//! | To | Start from |
//! |---|---|
//! | describe a polytope, or read one | [`Polytope`], [`Model`], [`read_model`] |
//! | sample it | [`Body`], [`Density`], [`Sampler`] |
//! | integrate over it | [`integrate`] |
//!
//! Every random result follows from a [`Seed`], and none depends on the number of threads.

// Each module uses only those listed before it.
mod geometry;

mod sampling;

mod formats;

pub mod internal;

pub use shiftbench_base::{
    Culprit, Error, Limit, Loaded, Resource, Result, Seed, SimdLevel, Work, interruptible,
};

pub use formats::{read_covariance, read_model, read_polytope, write_polytope};
pub use geometry::{
    Body, Column, Conflict, ConflictMember, Constraint, HalfSpace, Model, Polytope,
    PresolveOptions, Reduced, Relation, Row,
};
pub use sampling::{
    Density, Diagnostics, FlightCounts, Integral, IntegrateOptions, Sampler, SamplerOptions,
    Samples, Walk, WarmChains, integrate,
};
