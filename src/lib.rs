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
    Error, Loaded, Parameter, Params, Phase, Result, Rng, Seed, SimdLevel, Value, Work,
    interruptible,
};
pub use shiftbench_growth::{Claim, CostModel, Estimate, Fit, Law, Ruling, Series, Verdict};
pub use shiftbench_learn::{
    Cells, CellsOptions, Comparator, Dispersion, Engine, EngineKind, ErrorBars, Feedback, Flat,
    Forecaster, Function, Game, Grid, GridOptions, Input, Lattice, Learner, Losses, Mixture, Noise,
    Observation, Optimum, Outlook, Particles, ParticlesOptions, Payoff, Piece, Ramps, Regulariser,
    Round, Rule, Ruler, SampledLeader, Smoothed, Strategy, Stream, Stretch, Term, Totals, Tree,
    Tuner, TunerOptions, Tuning, Workload, read_losses, read_stream, write_stream,
};
pub use shiftbench_polytope::{
    Body, Column, Conflict, ConflictMember, Constraint, Density, Diagnostics, FlightCounts,
    HalfSpace, Integral, IntegrateOptions, Model, Polytope, PresolveOptions, Reduced, Relation,
    Row, Sampler, SamplerOptions, Samples, Walk, WarmChains, integrate, read_model, read_polytope,
    write_polytope,
};

/// Compiles the manual's Rust.
#[cfg(all(doctest, feature = "cli"))]
#[doc = include_str!("../docs/extending.md")]
#[doc = include_str!("../docs/tuning.md")]
struct Manual;
