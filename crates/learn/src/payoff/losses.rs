//! A loss for every expert in every round.

use shiftbench_base::lanes::{largest, smallest};
use shiftbench_base::{Result, ensure};

/// A table of finite losses, with at least one round and one expert.
#[derive(Clone, Debug, PartialEq)]
pub struct Losses {
    names: Vec<String>,
    values: Vec<f64>,
}

impl Losses {
    /// The values run round by round.
    pub fn new(names: Vec<String>, values: Vec<f64>) -> Result<Self> {
        ensure!(
            !names.is_empty() && !values.is_empty(),
            "a loss table needs an expert and a round"
        );
        let place = |at: usize| {
            format!("round {}, expert `{}`", at / names.len() + 1, names[at % names.len()])
        };
        ensure!(
            values.len().is_multiple_of(names.len()),
            "{}: there is no loss",
            place(values.len())
        );
        for (at, loss) in values.iter().enumerate() {
            ensure!(loss.is_finite(), "{}: the loss is {loss}", place(at));
        }
        Ok(Self { names, values })
    }

    pub(crate) fn numbered(experts: usize, values: Vec<f64>) -> Result<Self> {
        Self::new((1..=experts).map(|number| format!("expert{number}")).collect(), values)
    }

    /// The experts' names.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The number of experts, N.
    #[inline]
    pub fn experts(&self) -> usize {
        self.names.len()
    }

    /// Each round's losses, in order.
    pub fn rounds(&self) -> impl ExactSizeIterator<Item = &[f64]> {
        self.values.chunks(self.experts())
    }

    /// Half of H, the widest range of one round's losses. H itself may overflow.
    pub(crate) fn half_range(&self) -> f64 {
        self.rounds()
            .map(|losses| 0.5 * largest(losses) - 0.5 * smallest(losses))
            .fold(0.0, f64::max)
    }
}
