//! How a cost grows with the size of a problem, and whether a claim about that holds.
//!
//! | To | Start from |
//! |---|---|
//! | name the law that some costs follow | [`Fit`] |
//! | judge a claim about them | [`Series`], [`Claim`] |
//! | predict the cost at other sizes | [`CostModel`] |
//! | read a table of costs, or another tool's results | [`read_costs`] |

// Each module uses only those listed before it.
mod readable;

mod formats;

mod analysis;

pub mod internal;

pub use shiftbench_base::{
    Culprit, Error, Limit, Loaded, Params, Resource, Result, Value, interruptible,
};

pub use analysis::{Claim, CostModel, Estimate, Fit, Law, Ruling, Series, Verdict};
pub use formats::{CostColumns, CostRow, Costs, OtherColumn, read_costs};
