//! A user's function, with the sizes to measure it at and a claim about its growth.

use std::convert::Infallible;
use std::fmt;
use std::hint::black_box;

use shiftbench_base::{Locate, Result};

use super::chooser::Sizes;
use super::outcome::Outcome;
use super::sweep::{Cost, Sweep};
use super::timing::time_calls;
use crate::analysis::Verdict;

/// A function whose cost is to be measured at several sizes n.
///
/// This is a whole file under `benches/`, for a target that has `harness = false`:
///
/// ```no_run
/// use shiftbench_growth::{Bench, run_benches};
///
/// fn main() -> std::process::ExitCode {
///     let keys = |n| Vec::from_iter((0..n).map(|i| i * 2_654_435_761 % 1_000_003));
///     run_benches([Bench::time("sort", keys, |keys| keys.sort()).claim("n * ln(n)")])
/// }
/// ```
///
/// A count does not depend on the machine, so a test can assert the same claim on one:
///
/// ```
/// use shiftbench_growth::Bench;
///
/// let comparisons = |n: usize| {
///     let mut keys = Vec::from_iter((0..n as u64).map(|i| i * 2_654_435_761 % 1_000_003));
///     let mut count = 0;
///     keys.sort_by(|a, b| {
///         count += 1;
///         a.cmp(b)
///     });
///     count
/// };
/// Bench::count("sort", comparisons).sizes(64..=65_536).claim("n * ln(n)").assert();
/// ```
pub struct Bench<'a> {
    pub(super) sweep: Sweep,
    /// The cost at a size, or `None` if it is too quick to time.
    pub(super) trial: Box<dyn FnMut(usize) -> Result<Option<f64>, Infallible> + 'a>,
}

impl<'a> Bench<'a> {
    /// Times `function`, each call of which gets its own input from `set_up`. Making and dropping
    /// the inputs is not timed, and nor is dropping the outputs, which cannot borrow from them.
    pub fn time<I, O>(
        name: &str,
        mut set_up: impl FnMut(usize) -> I + 'a,
        mut function: impl FnMut(&mut I) -> O + 'a,
    ) -> Self {
        let trial =
            move |size| time_calls(|| Ok(set_up(black_box(size))), |input| Ok(function(input)));
        Self { sweep: Sweep::new(name, Cost::Time), trial: Box::new(trial) }
    }

    /// The same for a function that only reads its input, so that many calls can share one. It suits
    /// a call that is much quicker than its set-up, such as a search.
    pub fn time_shared<I, O>(
        name: &str,
        mut set_up: impl FnMut(usize) -> I + 'a,
        mut function: impl FnMut(&I) -> O + 'a,
    ) -> Self {
        let trial = move |size| {
            let input = set_up(black_box(size));
            time_calls(|| Ok(()), |()| Ok(function(black_box(&input))))
        };
        Self { sweep: Sweep::new(name, Cost::Time), trial: Box::new(trial) }
    }

    /// Takes as the cost what `function` returns for a size, such as a number of comparisons.
    pub fn count(name: &str, mut function: impl FnMut(usize) -> u64 + 'a) -> Self {
        let trial = move |size| Ok(Some(function(size) as f64));
        Self { sweep: Sweep::new(name, Cost::Count), trial: Box::new(trial) }
    }

    /// Claims that the cost is O(f), for a formula f in n such as `"n * ln(n)"`.
    #[must_use]
    pub fn claim(mut self, bound: &str) -> Self {
        self.sweep.claim = Some(bound.into());
        self
    }

    /// Sets a range to choose sizes from, or a list of sizes. The default is `16..=1_048_576`.
    #[must_use]
    pub fn sizes(mut self, sizes: impl Into<Sizes>) -> Self {
        self.sweep.sizes = sizes.into();
        self
    }

    /// Sets the budget, which is 5 seconds by default. Time spent waiting for a core is not charged.
    #[must_use]
    pub fn seconds(mut self, seconds: f64) -> Self {
        self.sweep.seconds = seconds;
        self
    }

    /// Measures until the claim is settled or the budget is spent. It prints and writes nothing.
    pub fn measure(mut self) -> Result<Outcome> {
        let place = format!("`{}`", self.sweep.name);
        loop {
            let due = self.sweep.due().at(|| &place)?;
            if due.is_empty() {
                return self.sweep.finish().at(|| &place);
            }
            for trial in due {
                let Ok(()) = self.sweep.make_trial(trial, &mut self.trial);
            }
        }
    }

    /// Measures, for a test.
    ///
    /// # Panics
    ///
    /// Unless there is a claim and its verdict is [`Verdict::Consistent`].
    #[track_caller]
    pub fn assert(self) {
        assert!(self.sweep.claim.is_some(), "there is no claim to assert: call `claim` first");
        let least = self.sweep.sizes.ends().0;
        let outcome = match self.measure() {
            Ok(outcome) => outcome,
            Err(error) => panic!("{error}"),
        };
        let holds = outcome.ruling.as_ref().is_some_and(|own| own.verdict == Verdict::Consistent);
        let advice = outcome.advice.map(|advice| {
            format!(
                "\n  advice   add .sizes({least}..={}).seconds({:.1})",
                advice.max_size, advice.seconds
            )
        });
        assert!(holds, "{outcome}{}", advice.unwrap_or_default());
    }
}

impl fmt::Debug for Bench<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Bench").field("sweep", &self.sweep).finish_non_exhaustive()
    }
}
