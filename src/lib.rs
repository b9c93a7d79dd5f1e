//! Online learning of payoffs that jump, in environments that shift; a fast polytope sampler and
//! integrator; and a harness that measures whether the claims made for them hold.
//!
//! | To | Start from |
//! |---|---|
//! | sample a polytope | [`Body`], [`Density`], [`Sampler`] |
//! | integrate over one | [`integrate`] |
//! | tune parameters online | [`Tuner`] |
//! | play a published learner exactly | [`Rule`], [`Tree`], and [`Particles`] in many dimensions |
//! | choose among finitely many experts | [`Strategy`], [`Forecaster`] |
//! | find a learner's regret | [`Comparator`] |
//! | find whether a stream can be learned | [`Dispersion`] |
//! | find how a cost grows, or judge a claim about it | [`Fit`], [`Series`] |
//! | measure your own engine | [`Engine`], [`EngineKind`], `Registry` |
//!
//! Every random result follows from a [`Seed`], and none depends on the number of threads.

#![forbid(unsafe_code)]
#![warn(missing_docs)]
// Without the command, the parts that only it calls are unused.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

// Each module uses only those listed before it.
mod base;

mod geometry;

mod sampling;

mod payoff;

mod learners;

mod hindsight;

mod formats;

mod workloads;

mod play;

mod analysis;

#[cfg(feature = "cli")]
mod harness;

#[cfg(feature = "cli")]
mod report;

#[cfg(feature = "cli")]
pub mod cli;

pub use analysis::{Claim, CostModel, Estimate, Fit, Law, Ruling, Series, Verdict};
pub use base::progress::interruptible;
pub use base::{Error, Parameter, Params, Phase, Result, Rng, Seed, SimdLevel, Value, Work};
pub use formats::{
    Loaded, read_losses, read_model, read_polytope, read_stream, write_polytope, write_stream,
};
pub use geometry::{
    Body, Column, Conflict, ConflictMember, Constraint, HalfSpace, Model, Polytope,
    PresolveOptions, Reduced, Relation, Row,
};
#[cfg(feature = "cli")]
pub use harness::{Better, Measure, Meter, Outcome, Registry, Subject, Trial};
pub use hindsight::{Comparator, Optimum, Stretch};
pub use learners::experts::{Forecaster, Noise, Regulariser, Smoothed, Strategy};
pub use learners::{
    Cells, CellsOptions, Engine, ErrorBars, Feedback, Flat, Grid, GridOptions, Lattice, Learner,
    Mixture, Observation, Particles, ParticlesOptions, Round, Rule, SampledLeader, Tree,
    TunerOptions, Tuning,
};
pub use payoff::{
    Dispersion, Function, Losses, Outlook, Payoff, Piece, Ramps, Ruler, Stream, Term,
};
pub use play::{EngineKind, Game, Totals, Tuner};
pub use sampling::{
    Density, Diagnostics, FlightCounts, Integral, IntegrateOptions, Sampler, SamplerOptions,
    Samples, Walk, WarmChains, integrate,
};
pub use workloads::{Input, Workload};

/// Compiles the manual's Rust.
#[cfg(all(doctest, feature = "cli"))]
#[doc = include_str!("../docs/extending.md")]
#[doc = include_str!("../docs/tuning.md")]
struct Manual;
