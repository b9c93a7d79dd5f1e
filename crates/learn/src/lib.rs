//! Online learning of payoffs that jump, in environments that shift.
//!
//! ```
//! use shiftbench_learn::{Observation, Payoff, Piece, Tuner, TunerOptions};
//!
//! let mut tuner = Tuner::new(&[0.0..1.0], &TunerOptions::default())?;
//! // The thresholds that pay move from one end of the interval to the other.
//! for start in [0.1, 0.8] {
//!     let window = [(0.0, 0.0), (start, 1.0), (start + 0.1, 0.0)];
//!     let pieces = window.map(|(start, payoff)| Piece { start, payoff });
//!     for _ in 0..500 {
//!         tuner.ask();
//!         tuner.tell(Observation::Function(Payoff::Steps(&pieces)))?;
//!     }
//! }
//! assert!(tuner.totals().payoff > 900.0);
//! # Ok::<(), shiftbench_learn::Error>(())
//! ```
//!
//! | To | See |
//! |---|---|
//! | tune parameters online | [`tuner`] |
//! | play a published learner exactly, or write an engine | [`learners`] |
//! | choose among finitely many experts | [`experts`] |
//! | state payoffs, and find whether they can be learned | [`payoff`] |
//! | find a learner's regret | [`hindsight`] |
//! | read, write or generate inputs | [`formats`], [`workloads`] |
//! | choose an engine by name | [`play`] |
//!
//! Every random result follows from a [`Seed`], and none depends on the number of threads.

#![warn(missing_debug_implementations)]

// Each module uses only those listed before it.
mod support;

pub mod payoff;

pub mod learners;

pub mod experts;

pub mod tuner;

pub mod hindsight;

pub mod formats;

pub mod workloads;

pub mod play;

#[doc(hidden)]
pub mod internal;

pub use shiftbench_base::{
    Culprit, Error, Limit, Loaded, Parameter, Params, Phase, Resource, Result, Rng, Seed,
    SimdLevel, Value, Work, interruptible,
};
pub use shiftbench_polytope::{Density, HalfSpace, Polytope, Walk};

// The names that the manual's programs use.
pub use experts::{Forecaster, Noise, Strategy};
pub use learners::{Engine, Particles, ParticlesOptions, Round, Rule, Tuning};
pub use payoff::{Function, Payoff, Piece, Stream};
pub use play::EngineKind;
pub use tuner::{Feedback, Method, Observation, Setting, Tunable, Tuner, TunerOptions};
pub use workloads::{Input, Workload};
