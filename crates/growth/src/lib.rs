//! How a cost grows with the size of a problem, and whether a claim about that holds.
//!
//! ```
//! use shiftbench_growth::{Claim, Law, Params, Series, Verdict};
//!
//! // Each trial is its sizes and its cost. These costs have an overhead, as measured ones do.
//! let trials = (4..14).map(|k| 2f64.powi(k)).map(|n| (vec![n], 500.0 + 3.0 * n)).collect();
//! let series = [Series::new("scan", &["n".into()], trials)?];
//! assert_eq!(series[0].fit().map(|fit| fit.law), Some(Law::Linear));
//!
//! assert_eq!(Claim::AtMost("n * ln(n)").judge(&series)?.verdict, Verdict::Consistent);
//! assert_eq!(Claim::Logarithmic.judge(&series)?.verdict, Verdict::Refuted);
//!
//! let cost = series[0].model()?.predict(&Params::default().with("n", 1e6))?;
//! assert!((cost.mean / 3e6 - 1.0).abs() < 0.01);
//! # Ok::<(), shiftbench_growth::Error>(())
//! ```
//!
//! | To | Start from | And get |
//! |---|---|---|
//! | measure your own function, in `cargo bench` or in a test | [`Bench`] | an [`Outcome`] |
//! | choose sizes and repetitions for costs that you measure yourself | [`chooser`] | the trials to make next |
//! | name the law that some costs follow | [`Series::fit`], [`Fit::new`] | a [`Fit`] with its [`Law`] |
//! | judge a claim about them | [`Claim::judge`] | a [`Ruling`] with its [`Verdict`] |
//! | predict the cost at other sizes | [`Series::model`] | a [`CostModel`], and from it an [`Estimate`] |
//! | read a table, or another benchmarking tool's results | [`read_costs`] | [`Costs`], and from them each [`Series`] |

// Each module uses only those listed before it.
mod readable;

mod analysis;

mod formats;

mod measuring;

#[doc(hidden)]
pub mod internal;

pub use shiftbench_base::{
    Culprit, Error, Limit, Loaded, Params, Resource, Result, Value, interruptible,
};

pub use analysis::{Claim, CostModel, Estimate, Fit, Law, Ruling, Series, Verdict};
pub use formats::{CostColumns, Costs, read_costs};
pub use measuring::{Bench, Outcome, chooser, run_benches};
