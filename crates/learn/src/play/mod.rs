//! Engines by name, as commands and studies choose them.
//!
//! ```
//! use shiftbench_learn::{EngineKind, Params, Payoff, Piece, Rule, Seed, Stream};
//!
//! let stream = Stream::steps(0.0..1.0)?;
//! let flat = EngineKind::BUILT_IN.iter().find(|engine| engine.kind.name == "flat").unwrap().kind;
//! let mut engine = flat.start(&stream, &[Rule::exponential(1.0)?], &Params::default(), Seed(0))?;
//! let pieces = [Piece { start: 0.0, payoff: 1.0 }, Piece { start: 0.25, payoff: 0.0 }];
//! assert_eq!(engine.update(Payoff::Steps(&pieces))?.expected_payoff, 0.25);
//! # Ok::<(), shiftbench_learn::Error>(())
//! ```

pub(crate) mod engines;
pub(crate) mod experts;
pub(crate) mod recording;
pub(crate) mod replay;
mod stability;
pub(crate) mod strategies;
pub(crate) mod yardsticks;

pub use engines::{EngineKind, ProfiledEngine};
