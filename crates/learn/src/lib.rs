//! Online learning of payoffs that jump, in environments that shift.
//!
//! | To | Start from |
//! |---|---|
//! | tune parameters online | [`Tuner`] |
//! | play a published learner exactly | [`Rule`], [`Tree`], and [`Particles`] in many dimensions |
//! | choose among finitely many experts | [`Strategy`], [`Forecaster`] |
//! | find a learner's regret | [`Comparator`] |
//! | find whether a stream can be learned | [`Dispersion`] |
//!
//! Every random result follows from a [`Seed`], and none depends on the number of threads.

// Each module uses only those listed before it.
mod support;

mod payoff;

mod learners;

mod hindsight;

mod formats;

mod workloads;

mod play;

pub mod internal;

pub use shiftbench_base::{
    Error, Loaded, Parameter, Params, Phase, Result, Rng, Seed, SimdLevel, Value, Work,
    interruptible,
};
pub use shiftbench_polytope::{Density, HalfSpace, Polytope, Walk};

pub use formats::{read_losses, read_stream, write_losses, write_stream};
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
pub use workloads::{Input, Workload};
