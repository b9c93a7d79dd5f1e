//! The phases of a computation, and the profile that says what each one cost.

use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::{Duration, Instant};

use crate::Work;

/// A named part of a computation, such as the search of a tree.
///
/// Marking a phase only tests a flag, except in the separate run of a trial that takes its profile.
/// A profile covers the thread that takes it.
///
/// ```
/// use shiftbench_base::{Phase, Work};
///
/// const SORTING: Phase = Phase::new("sorting");
///
/// let mut keys = vec![3, 1, 2];
/// let mut comparisons = 0;
/// SORTING.run(|| {
///     keys.sort_by(|a, b| {
///         comparisons += 1;
///         a.cmp(b)
///     })
/// });
/// SORTING.count(Work::nodes(comparisons));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Phase {
    /// What tables and figures call it.
    pub name: &'static str,
}

/// The CPU time of the calling thread. It is too slow to read at every mark.
pub(crate) type CpuClock = fn() -> Duration;

/// A stretch that is longer than this may hold a wait for a core, which must not count as its time.
const LONG_STRETCH: Duration = Duration::from_micros(100);

thread_local! {
    /// Kept apart from the ledger so that testing it is a single load.
    static IS_PROFILING: Cell<bool> = const { Cell::new(false) };
    static LEDGER: RefCell<Option<Ledger>> = const { RefCell::new(None) };
}

impl Phase {
    /// Whatever a profile finds outside every marked phase.
    pub const OTHER: Self = Self::new("other");

    /// The upkeep of the profile itself, whose time belongs to no phase.
    const BOOKKEEPING: Self = Self::new("bookkeeping");

    /// A phase with the name that tables and figures give it.
    pub const fn new(name: &'static str) -> Self {
        Self { name }
    }

    /// Whether this thread is taking a profile. A hot loop can ask once, and skip its marks.
    #[inline]
    pub fn is_profiling() -> bool {
        IS_PROFILING.get()
    }

    /// Runs a task, and charges its time to this phase, less that of the phases inside it.
    #[inline]
    pub fn run<T>(self, task: impl FnOnce() -> T) -> T {
        let outer = Self::is_profiling().then(|| self.enter());
        let result = task();
        outer.map(Self::enter);
        result
    }

    /// Charges work to this phase. It must also be part of the total that the subject reports.
    #[inline]
    pub fn count(self, work: Work) {
        if Self::is_profiling() {
            with_ledger(|ledger| ledger.profile.account(self).work += work.total());
        }
    }

    /// Charges work to several phases at once, and keeps the time that this takes out of all of them.
    /// That matters only where a whole round takes under a microsecond.
    pub fn count_all(charges: impl IntoIterator<Item = (Self, Work)>) {
        Self::BOOKKEEPING.run(|| charges.into_iter().for_each(|(phase, work)| phase.count(work)));
    }

    /// Runs a task that adds to `total`, and charges both its time and that work to this phase.
    /// No phase inside it may count work.
    pub fn run_counting<T>(self, total: &mut Work, task: impl FnOnce(&mut Work) -> T) -> T {
        let before = *total;
        let result = self.run(|| task(total));
        self.count(*total - before);
        result
    }

    /// Makes this the current phase, and returns the one that was. A profile must be being taken.
    #[cold]
    #[doc(hidden)]
    pub fn enter(self) -> Self {
        with_ledger(|ledger| {
            let now = Instant::now();
            let mut stretch = now - ledger.since;
            if stretch > LONG_STRETCH {
                stretch = stretch.saturating_sub(ledger.take_time_off_core(now));
            }
            let account = ledger.profile.account(ledger.current);
            account.time += stretch;
            account.stretches += 1;
            let outer = std::mem::replace(&mut ledger.current, self);
            // Read again, or the processor would hide a short phase behind the lines above.
            ledger.since = Instant::now();
            outer
        })
    }
}

struct Ledger {
    profile: Profile,
    current: Phase,
    since: Instant,
    cpu_clock: CpuClock,
    /// The two clocks, when they were last compared.
    compared: (Instant, Duration),
}

impl Ledger {
    /// How long the thread has been kept off its core since this was last asked.
    fn take_time_off_core(&mut self, now: Instant) -> Duration {
        let cpu = (self.cpu_clock)();
        let (then, cpu_then) = std::mem::replace(&mut self.compared, (now, cpu));
        (now - then).saturating_sub(cpu.saturating_sub(cpu_then))
    }
}

#[cold]
fn with_ledger<T>(task: impl FnOnce(&mut Ledger) -> T) -> T {
    LEDGER.with_borrow_mut(|ledger| task(ledger.as_mut().expect("a profile is being taken")))
}

/// What one phase has cost.
#[derive(Clone, Copy, Debug)]
pub struct Account {
    /// The phase that is charged.
    pub phase: Phase,
    /// The operations that were counted in it.
    pub work: u64,
    /// With one reading of the clock for each stretch.
    time: Duration,
    /// How often the phase was entered, or resumed after one inside it.
    stretches: u32,
}

/// The cost of each phase that some computations marked.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    /// One for each phase, in the order in which they were first charged.
    pub accounts: Vec<Account>,
}

impl Profile {
    /// Runs a task, and adds what its phases cost.
    pub fn record<T>(&mut self, cpu_clock: CpuClock, task: impl FnOnce() -> T) -> T {
        let profile = std::mem::take(self);
        let (cpu, since) = (cpu_clock(), Instant::now());
        let compared = (since, cpu);
        LEDGER.set(Some(Ledger { profile, current: Phase::OTHER, since, cpu_clock, compared }));
        IS_PROFILING.set(true);
        // The thread outlives a task that panics, and must not go on reading the clock at each mark.
        let result = catch_unwind(AssertUnwindSafe(task));
        Phase::OTHER.enter();
        IS_PROFILING.set(false);
        *self = LEDGER.take().expect("the ledger was opened above").profile;
        self.accounts.retain(|account| account.phase != Phase::BOOKKEEPING);
        result.unwrap_or_else(|payload| resume_unwind(payload))
    }

    /// Each phase's time, less what marking it took. The same tasks took `undisturbed` in all when
    /// no profile was taken.
    pub fn times(&self, undisturbed: Duration) -> Vec<(Phase, Duration)> {
        // Amid real work a mark does not cost what it does in an empty loop. The excess over the
        // undisturbed time says how much, unless that is so far off that it can only be noise.
        const GREATEST_FACTOR: u32 = 2;
        let empty = Self::time_of_an_empty_stretch();
        let total: Duration = self.accounts.iter().map(|account| account.time).sum();
        let stretches: u32 = self.accounts.iter().map(|account| account.stretches).sum();
        let excess = total.saturating_sub(undisturbed) / stretches.max(1);
        let marking = excess.clamp(empty / GREATEST_FACTOR, empty * GREATEST_FACTOR);
        let net = |account: &Account| account.time.saturating_sub(marking * account.stretches);
        self.accounts.iter().map(|account| (account.phase, net(account))).collect()
    }

    /// The least over a few batches, since an interruption can only add to it.
    fn time_of_an_empty_stretch() -> Duration {
        const EMPTY: Phase = Phase::new("empty");
        let batch = |_| {
            let mut profile = Self::default();
            profile.record(Duration::default, || (0..200).for_each(|_| EMPTY.run(|| ())));
            let account = profile.account(EMPTY);
            account.time / account.stretches
        };
        (0..5).map(batch).min().unwrap_or_default()
    }

    fn account(&mut self, phase: Phase) -> &mut Account {
        let known = self.accounts.iter().position(|account| account.phase == phase);
        let index = known.unwrap_or_else(|| {
            self.accounts.push(Account { phase, work: 0, time: Duration::ZERO, stretches: 0 });
            self.accounts.len() - 1
        });
        &mut self.accounts[index]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_inner_phase_is_taken_out_of_the_outer_and_marks_outside_a_profile_count_nothing() {
        const OUTER: Phase = Phase::new("outer");
        const INNER: Phase = Phase::new("inner");
        let task = || {
            OUTER.run(|| {
                OUTER.count(Work::nodes(2));
                (0..3).for_each(|_| INNER.run(|| INNER.count(Work::rows(5))));
            });
        };
        let mut profile = Profile::default();
        task();
        profile.record(Duration::default, task);
        task();
        let accounts = profile.accounts.iter().map(|one| (one.phase, one.work, one.stretches));
        assert_eq!(Vec::from_iter(accounts), [(Phase::OTHER, 0, 2), (OUTER, 2, 4), (INNER, 15, 3)]);
    }

    #[test]
    fn time_off_the_core_is_charged_to_no_phase() {
        // A CPU clock that stands still says that the thread never ran.
        let mut profile = Profile::default();
        profile.record(Duration::default, || std::thread::sleep(20 * LONG_STRETCH));
        assert_eq!(profile.accounts[0].time, Duration::ZERO);
    }

    #[test]
    fn a_task_that_panics_ends_its_profile() {
        let record = || Profile::default().record(Duration::default, || panic!("in the task"));
        assert!(catch_unwind(record).is_err());
        assert!(!IS_PROFILING.get());
    }
}
