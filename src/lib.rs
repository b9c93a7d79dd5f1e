//! Online learning of payoffs that jump, in environments that shift; a fast polytope sampler and
//! integrator; and a harness that measures whether the claims made for them hold.
//!
//! ```
//! use shiftbench::{Body, Density, Fit, IntegrateOptions, Law, Polytope, integrate};
//!
//! // How does the work of finding a cube's volume grow with its dimension?
//! let mut costs = Vec::new();
//! for dimension in [4, 6, 8, 12, 16, 24] {
//!     let cube = Body::new(&Polytope::cube(dimension, -1.0, 1.0)?)?;
//!     let volume = integrate(&cube, &Density::uniform(), &IntegrateOptions::default())?;
//!     costs.push((dimension as f64, volume.work.total() as f64));
//! }
//! assert_ne!(Fit::new(&costs)?.law, Law::Constant);
//! # Ok::<(), shiftbench::Error>(())
//! ```
//!
//! | To | See | Which is also the crate |
//! |---|---|---|
//! | sample a polytope, or integrate over one | [`polytope`] | `shiftbench-polytope` |
//! | tune parameters online, play a published learner, or find its regret | [`learn`] | `shiftbench-learn` |
//! | find how a cost grows, or judge a claim about it | [`growth`] | `shiftbench-growth` |
//! | measure your own engine or subject | `Registry`, and `cli::main` | |
//!
//! The names that the manual uses are also at the root. Every random result follows from a [`Seed`],
//! and none depends on the number of threads.

// Each module uses only those listed before it.
#[cfg(feature = "cli")]
mod harness;

#[cfg(feature = "cli")]
mod report;

#[cfg(feature = "cli")]
pub mod cli;

pub use {shiftbench_growth as growth, shiftbench_learn as learn, shiftbench_polytope as polytope};

#[cfg(feature = "cli")]
pub use harness::{Better, Measure, Meter, Outcome, Registry, Subject, Trial};
pub use shiftbench_base::{
    Error, Parameter, Params, Phase, Result, Rng, Seed, Value, Work, interruptible,
};
pub use shiftbench_growth::{Claim, CostModel, Fit, Law, Series, Verdict};
pub use shiftbench_learn::hindsight::Comparator;
pub use shiftbench_learn::learners::{Mixture, Tree};
pub use shiftbench_learn::payoff::{Dispersion, ExactWidths, Ramps};
pub use shiftbench_learn::{
    Engine, EngineKind, Feedback, Forecaster, Function, Input, Method, Noise, Observation,
    Particles, ParticlesOptions, Payoff, Piece, Round, Rule, Setting, Strategy, Stream, Tunable,
    Tuner, TunerOptions, Tuning, Workload,
};
pub use shiftbench_polytope::{
    Body, Density, HalfSpace, IntegrateOptions, Model, Polytope, PresolveOptions, Sampler,
    SamplerOptions, Walk, integrate, read_model,
};

/// Compiles the manual's Rust.
#[cfg(all(doctest, feature = "cli"))]
#[doc = include_str!("../docs/extending.md")]
#[doc = include_str!("../docs/tuning.md")]
struct Manual;
