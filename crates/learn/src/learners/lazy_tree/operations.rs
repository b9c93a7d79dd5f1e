//! The phases of the tree's operations, and the work counted in each.

use shiftbench_base::{Phase, Work};

pub(in crate::learners) const SEARCHING: Phase = Phase::new("searching");
pub(in crate::learners) const PUSHING: Phase = Phase::new("pushing tags");
pub(in crate::learners) const SUMMING: Phase = Phase::new("summing");
pub(in crate::learners) const SPLITTING: Phase = Phase::new("splitting");
pub(in crate::learners) const DRAWING: Phase = Phase::new("drawing");

/// What a tree has done. Vector instructions treat all the slots of a node alike, used or not, so
/// all are counted, and the counts are the same at every SIMD level.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::learners) struct Operations {
    /// Keys compared with a cut.
    pub searching: usize,
    /// Masses and tags that a tag was applied to.
    pub pushing: usize,
    /// Masses added up after a change.
    pub summing: usize,
    /// Entries moved to cut an interval, and those moved or added up to split a node.
    pub splitting: usize,
    /// Masses that a descent by weight brought up to date, added up, and compared with its target.
    pub drawing: usize,
}

impl Operations {
    pub const PHASES: [Phase; 5] = [SEARCHING, PUSHING, SUMMING, SPLITTING, DRAWING];

    fn by_phase(self) -> [usize; 5] {
        [self.searching, self.pushing, self.summing, self.splitting, self.drawing]
    }

    pub fn total(self) -> usize {
        self.by_phase().iter().sum()
    }

    /// Charges to each phase what it has done since an earlier count.
    pub fn charge_since(self, earlier: Self) {
        let counts = self.by_phase().into_iter().zip(earlier.by_phase());
        let works = counts.map(|(now, before)| Work::nodes(now - before));
        Phase::count_all(Self::PHASES.into_iter().zip(works));
    }
}

/// Marks where the phases of a kernel begin, if a profile is being taken. The kernel must run
/// within [`Phase::run`], which ends the last of them.
///
/// A closure for each phase might not be inlined, and would then lose the kernel's instruction set.
#[derive(Clone, Copy)]
pub(in crate::learners) struct Marks {
    pub is_profiled: bool,
}

impl Marks {
    pub const NONE: Self = Self { is_profiled: false };

    #[inline(always)]
    pub fn begin(self, phase: Phase) {
        if self.is_profiled {
            phase.enter();
        }
    }
}
