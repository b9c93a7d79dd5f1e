//! Sampling and integration of log-concave densities over polytopes.
//!
//! ```
//! use shiftbench_polytope::{Body, Density, Polytope, Sampler, SamplerOptions, Seed};
//!
//! let body = Body::new(&Polytope::simplex(10)?)?;
//! let sampler = Sampler::new(&body, &Density::uniform(), &SamplerOptions::default())?;
//! let samples = sampler.sample(8_000, 16, Seed(1))?;
//! let mean = samples.points().map(|x| x[0]).sum::<f64>() / 8_000.0;
//! assert!((mean - 1.0 / 11.0).abs() < 0.005);
//! # Ok::<(), shiftbench_polytope::Error>(())
//! ```
//!
//! | To | See |
//! |---|---|
//! | state a polytope, prepare it, or find why it is empty | [`geometry`] |
//! | sample it, integrate over it, or check how chains mix | [`sampling`] |
//! | read one from SBML, COBRA JSON, MPS, LP, `.ine` or CSV | [`formats`] |
//!
//! Every random result follows from a [`Seed`], and none depends on the number of threads.

#![warn(missing_debug_implementations)]

// Each module uses only those listed before it.
pub mod geometry;

pub mod sampling;

pub mod formats;

#[doc(hidden)]
pub mod internal;

pub use shiftbench_base::{
    Culprit, Error, Limit, Loaded, Resource, Result, Seed, SimdLevel, Work, interruptible,
};

pub use formats::read_model;
pub use geometry::{Body, HalfSpace, Model, Polytope, PresolveOptions};
pub use sampling::{Density, IntegrateOptions, Sampler, SamplerOptions, Walk, integrate};
