//! Finds the commits of a line at which a cost changed, with few builds and few runs.
//!
//! A [`Search`] measures nothing. It is shown each run, and answers with the [`Batch`] to run next.
//! So a search that was stopped is resumed by showing its runs again.
//!
//! 1. Evenly spaced commits are tried. Unlike a bisection, this sees a change that was undone later.
//! 2. Each is compared with the next, by runs that were made one after the other, so that a drift in
//!    the machine's speed cancels. The runs double until the gap between the two is settled.
//! 3. A gap across which the cost changed is split at its middle, and each half is tested afresh.
//!
//! A commit that does not build or run is skipped, and those around it are tried.

use std::collections::BTreeMap;
use std::iter::successors;

use itertools::Itertools;
use rand::RngExt;
use serde::{Deserialize, Serialize};
use shiftbench_base::{Result, Seed, ensure};
use statrs::statistics::Statistics;

use crate::analysis::{Estimate, Ratio};

/// The most gaps that the first commits leave, by default. One change in 200 commits then takes 29
/// builds.
const FIRST_GAPS: usize = 25;
/// The chance of naming any commit of a history in which nothing changed, and that of a 95% interval's
/// missing.
const CHANCE: f64 = 0.05;
/// A gap is flat once a change of this many thresholds is ruled out. Ruling out the threshold itself
/// would never end for a change just below it.
const THRESHOLDS_RULED_OUT: f64 = 1.5;
/// A command whose CPU time is at least this share of its wall time mostly computes.
const COMPUTING_SHARE: f64 = 0.5;

/// How closely to look.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SearchOptions {
    /// The distance between the commits that are tried first.
    pub stride: usize,
    /// The least change that is named, in percent.
    pub threshold: f64,
    /// The runs of two commits on which they are first compared.
    pub least_repetitions: usize,
    /// The runs after which their comparison is left unsettled.
    pub max_repetitions: usize,
}

impl SearchOptions {
    /// The defaults for the times of this many commits. Where the linker puts the code can alone move
    /// a time by a few percent. Six runs are the fewest to leave four after trimming.
    pub fn for_times(commits: usize) -> Self {
        let stride = commits.saturating_sub(1).div_ceil(FIRST_GAPS);
        Self { stride, threshold: 5.0, least_repetitions: 6, max_repetitions: 100 }
    }

    /// The same for counts, which hardly vary.
    pub fn for_counts(commits: usize) -> Self {
        Self { threshold: 1.0, least_repetitions: 2, ..Self::for_times(commits) }
    }

    /// The numbers of runs on which a gap is tested. Each test is another chance of a false change.
    fn looks(&self) -> Vec<usize> {
        let doubled = successors(Some(self.least_repetitions), |count| count.checked_mul(2));
        let most = self.max_repetitions;
        doubled.take_while(|&count| count <= most / 2).chain([most]).collect()
    }
}

/// Some blocks, each of which runs every one of some commits once.
#[derive(Clone, Debug, PartialEq)]
pub struct Batch {
    /// The commits, by their places in the line.
    pub commits: Vec<usize>,
    /// The numbers of the blocks, which count from 1 through the whole search.
    pub blocks: std::ops::Range<usize>,
}

impl Batch {
    /// The block and the commit of each run. Neighbours run one after the other. The direction and the
    /// start are random, so that no commit gains by its place.
    pub fn runs(&self, seed: Seed) -> Vec<(usize, usize)> {
        let runs = |block: usize| {
            let mut rng = seed.index(block).rng();
            let mut order = self.commits.clone();
            order.rotate_left(rng.random_range(0..self.commits.len()));
            if rng.random() {
                order.reverse();
            }
            order.into_iter().map(move |commit| (block, commit))
        };
        self.blocks.clone().flat_map(runs).collect()
    }
}

/// Two commits that run, with none between them that is known to.
#[derive(Clone, Copy, Debug)]
pub struct Gap {
    /// The older and the newer.
    pub ends: [usize; 2],
    /// What their runs show.
    pub state: GapState,
    /// The measure that shows it best.
    pub measure: usize,
    /// The runs that its next test lacks, unless it has had its last.
    lacking: Option<usize>,
}

/// What the runs show of the cost across a gap.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum GapState {
    /// It changed by less than the threshold, if at all.
    Flat,
    /// The runs are too few or too noisy to say.
    Unknown,
    /// It seems to have changed, but among so many gaps that may be chance.
    Suspect,
    /// It changed by at least the threshold.
    Changed,
}

/// The runs of a line of commits, oldest first.
#[derive(Debug)]
pub struct Search {
    options: SearchOptions,
    commits: Vec<Runs>,
    last_block: usize,
}

#[derive(Clone, Debug, Default)]
struct Runs {
    /// The logarithms of the costs in each block.
    logs: BTreeMap<usize, Vec<f64>>,
    failures: usize,
}

impl Search {
    /// A search of this many commits, none of which has been run.
    pub fn new(commits: usize, options: SearchOptions) -> Result<Self> {
        let SearchOptions { stride, threshold, least_repetitions, max_repetitions } = options;
        ensure!(commits >= 2, "a history needs at least 2 commits");
        ensure!(stride > 0, "the stride must be at least 1");
        ensure!(threshold > 0.0 && threshold.is_finite(), "the threshold must be above 0");
        ensure!(
            least_repetitions.min(max_repetitions) >= 2,
            "a ratio needs at least 2 repetitions"
        );
        Ok(Self { options, commits: vec![Runs::default(); commits], last_block: 0 })
    }

    /// Notes a run. It has one cost, or else a CPU time and a wall time. Without positive costs, it
    /// failed.
    pub fn add(&mut self, block: usize, commit: usize, costs: Option<Vec<f64>>) {
        let runs = &mut self.commits[commit];
        match costs.filter(|costs| !costs.is_empty() && costs.iter().all(|&cost| cost > 0.0)) {
            Some(costs) => _ = runs.logs.insert(block, costs.into_iter().map(f64::ln).collect()),
            None => runs.failures += 1,
        }
        self.last_block = self.last_block.max(block);
    }

    /// The commits that have been run, or have failed to build.
    pub fn tried(&self) -> Vec<usize> {
        self.commits.iter().positions(|runs| runs.logs.len() + runs.failures > 0).collect()
    }

    /// Whether most of a commit's runs succeeded. One that fails now and then can still be compared.
    pub fn is_usable(&self, commit: usize) -> bool {
        self.commits[commit].logs.len() > self.commits[commit].failures
    }

    /// The commits that were tried and not skipped.
    pub fn usable(&self) -> Vec<usize> {
        (0..self.commits.len()).filter(|&commit| self.is_usable(commit)).collect()
    }

    /// What to run next, unless the search is over.
    pub fn next_batch(&self) -> Option<Batch> {
        let batch = |commits: Vec<usize>, count: usize| {
            let first = self.last_block.saturating_add(1);
            Batch { commits, blocks: first..first.saturating_add(count) }
        };
        let gaps = self.gaps();
        let new = self.commits_to_try(&gaps);
        if !new.is_empty() {
            return Some(batch(new, 1));
        }
        let is_open = |gap: &&Gap| matches!(gap.state, GapState::Unknown | GapState::Suspect);
        let open = gaps.iter().filter(is_open).filter(|gap| gap.lacking.is_some());
        let count = open.clone().filter_map(|gap| gap.lacking).min()?;
        // The oldest commit is in every block, as the one scale on which all the rest are drawn.
        let commits = [gaps[0].ends[0]].into_iter().chain(open.flat_map(|gap| gap.ends));
        Some(batch(commits.dedup().collect(), count))
    }

    fn commits_to_try(&self, gaps: &[Gap]) -> Vec<usize> {
        let tried = self.tried();
        let last = self.commits.len() - 1;
        let spaced = (0..last).step_by(self.options.stride).chain([last]);
        let spaced = spaced.filter(|commit| tried.binary_search(commit).is_err()).collect_vec();
        let usable = self.usable();
        if !spaced.is_empty() || usable.is_empty() {
            return spaced;
        }
        let untried = tried.array_windows().copied().filter(|[a, b]| b - a > 1);
        let is_left_by_a_skip = |&[a, b]: &[usize; 2]| {
            let is_at_an_end = usable.first() == Some(&b) || usable.last() == Some(&a);
            let is_wide = b - a > self.options.stride / 2;
            is_at_an_end || (is_wide && self.is_usable(a) != self.is_usable(b))
        };
        // A suspect gap that has had all its runs is split too, since each half gets new ones.
        let is_to_split = |gap: &&Gap| {
            gap.state == GapState::Changed
                || (gap.state == GapState::Suspect && gap.lacking.is_none())
        };
        let widest_within = |&Gap { ends: [older, newer], .. }: &Gap| {
            untried.clone().filter(|&[a, b]| older <= a && b <= newer).max_by_key(|[a, b]| b - a)
        };
        let splits = gaps.iter().filter(is_to_split).filter_map(widest_within);
        let stretches = untried.clone().filter(is_left_by_a_skip).chain(splits);
        stretches.map(|[a, b]| a.midpoint(b)).sorted().dedup().collect()
    }

    /// Every gap, oldest first.
    pub fn gaps(&self) -> Vec<Gap> {
        let usable = self.usable();
        usable.array_windows().map(|&ends| self.judge(ends, usable.len() - 1)).collect()
    }

    fn judge(&self, ends: [usize; 2], gap_count: usize) -> Gap {
        let logs = (0..self.measure_count(ends[0])).map(|own| self.log_ratios(ends, own));
        let logs = logs.collect_vec();
        let looks = self.options.looks();
        let passed = looks.partition_point(|&look| look <= logs[0].len());
        let lacking = looks.get(passed).map(|look| look - logs[0].len());
        let main = self.main_measure(ends);
        let gap = |state, measure| Gap { ends, state, measure, lacking };
        let Some(&look) = looks[..passed].last() else { return gap(GapState::Unknown, main) };

        let means = logs.iter().map(|logs| Ratio::trimmed(&logs[..look])).collect_vec();
        let threshold = (self.options.threshold / 100.0).ln_1p();
        let clearest = |chance: f64| {
            let large = means.iter().enumerate().filter(|(_, mean)| mean.log.abs() >= threshold);
            let leads = large.map(|(own, mean)| (own, mean.log.abs() - mean.margin(chance)));
            leads.filter(|&(_, lead)| lead > 0.0).max_by(|a, b| a.1.total_cmp(&b.1))
        };
        let is_flat = |mean: &Ratio| {
            let size = mean.log.abs();
            size < threshold && size + mean.margin(CHANCE) < THRESHOLDS_RULED_OUT * threshold
        };
        let test_count = gap_count * means.len() * looks.len();
        // The few runs of the first look can agree exactly by chance, if the clock is coarse.
        let is_repeated = passed > 1 || lacking.is_none();
        if let Some((measure, _)) = clearest(CHANCE / test_count as f64).filter(|_| is_repeated) {
            gap(GapState::Changed, measure)
        } else if let Some((measure, _)) = clearest(CHANCE) {
            gap(GapState::Suspect, measure)
        } else if is_flat(&means[main]) || means.last().is_some_and(is_flat) {
            gap(GapState::Flat, main)
        } else {
            gap(GapState::Unknown, main)
        }
    }

    fn measure_count(&self, commit: usize) -> usize {
        self.commits[commit].logs.values().next().map_or(1, Vec::len)
    }

    /// CPU time is the steadier on a busy machine, but says little of a command that mostly waits. The
    /// least times tell the two apart, since other programs only add to them.
    pub fn main_measure(&self, ends: [usize; 2]) -> usize {
        let wall = self.measure_count(ends[0]) - 1;
        let computes = |commit: usize| {
            let least = |own: usize| {
                Statistics::min(self.commits[commit].logs.values().map(|logs| logs[own]))
            };
            least(0) - least(wall) >= COMPUTING_SHARE.ln()
        };
        if ends.into_iter().all(computes) { 0 } else { wall }
    }

    /// The cost of the second commit over that of the first, if they have shared two blocks.
    pub fn ratio(&self, ends: [usize; 2], measure: usize) -> Option<Estimate> {
        let logs = self.log_ratios(ends, measure);
        let ratio = (logs.len() >= 2).then(|| Ratio::trimmed(&logs))?;
        Some(Estimate { mean: ratio.estimate(), interval: ratio.interval() })
    }

    fn log_ratios(&self, ends: [usize; 2], measure: usize) -> Vec<f64> {
        let [older, newer] = ends.map(|commit| &self.commits[commit].logs);
        let pairs = newer.iter().filter_map(|(block, new)| Some((older.get(block)?, new)));
        pairs.map(|(old, new)| new[measure] - old[measure]).collect()
    }
}
