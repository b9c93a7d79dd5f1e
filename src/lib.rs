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
//! The sampler, the learners and the fits are also crates of their own, which build sooner:
//! `shiftbench-polytope`, `shiftbench-learn` and `shiftbench-growth`.
//!
//! Every random result follows from a [`Seed`], and none depends on the number of threads.

// Each module uses only those listed before it.
#[cfg(feature = "cli")]
mod harness;

#[cfg(feature = "cli")]
mod report;

#[cfg(feature = "cli")]
pub mod cli;

#[cfg(feature = "cli")]
pub use harness::{Better, Measure, Meter, Outcome, Registry, Subject, Trial};
pub use shiftbench_base::{
    Culprit, Error, Limit, Loaded, Parameter, Params, Phase, Resource, Result, Rng, Seed,
    SimdLevel, Value, Work, interruptible,
};
pub use shiftbench_growth::{Claim, CostModel, Estimate, Fit, Law, Ruling, Series, Verdict};
pub use shiftbench_learn::experts::{Regulariser, Smoothed};
pub use shiftbench_learn::formats::{read_losses, read_stream, write_stream};
pub use shiftbench_learn::hindsight::{Comparator, Optimum, Stretch};
pub use shiftbench_learn::learners::{
    Cells, CellsOptions, ErrorBars, Flat, Grid, GridOptions, Lattice, LearnerKind, Mixture,
    SampledLeader, Tree,
};
pub use shiftbench_learn::payoff::{Dispersion, ExactWidths, Losses, Outlook, Ramps, Term};
pub use shiftbench_learn::play::ProfiledEngine;
pub use shiftbench_learn::tuner::{Anytime, OnEngine, Totals};
pub use shiftbench_learn::{
    Engine, EngineKind, Feedback, Forecaster, Function, Input, Noise, Observation, Particles,
    ParticlesOptions, Payoff, Piece, Round, Rule, Strategy, Stream, Tuner, TunerOptions, Tuning,
    Workload,
};
pub use shiftbench_polytope::formats::{read_polytope, write_polytope};
pub use shiftbench_polytope::geometry::{
    Column, Conflict, ConflictMember, Constraint, Reduced, Relation, Row,
};
pub use shiftbench_polytope::sampling::{Diagnostics, FlightCounts, Integral, Samples, WarmChains};
pub use shiftbench_polytope::{
    Body, Density, HalfSpace, IntegrateOptions, Model, Polytope, PresolveOptions, Sampler,
    SamplerOptions, Walk, integrate, read_model,
};

/// Compiles the manual's Rust.
#[cfg(all(doctest, feature = "cli"))]
#[doc = include_str!("../docs/extending.md")]
#[doc = include_str!("../docs/tuning.md")]
struct Manual;
