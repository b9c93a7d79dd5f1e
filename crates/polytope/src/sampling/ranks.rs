//! Ranks and quantiles for the diagnostics, from one sort in linear time.

use std::f64::consts::SQRT_2;
use std::ops::Range;

use itertools::izip;
use shiftbench_base::lanes::{largest, most, smallest};
use shiftbench_base::simd::dispatch;
use shiftbench_base::{SimdLevel, parallel};
use statrs::function::erf::erfc_inv;

/// The normal quantile of a rank from 0, with Blom's offset.
fn normal_score(rank: f64, count: usize) -> f64 {
    -SQRT_2 * erfc_inv(2.0 * (rank + 0.625) / (count as f64 + 0.25))
}

/// The normal score of every rank, of which there are an even `count`.
pub(super) fn normal_scores(count: usize) -> Vec<f64> {
    const RANKS_IN_TASK: usize = 2048;
    let mut scores = vec![0.0; count];
    let (lower, upper) = scores.split_at_mut(count / 2);
    let tasks = lower.chunks_mut(RANKS_IN_TASK).zip(upper.rchunks_mut(RANKS_IN_TASK));
    parallel::map(tasks.enumerate(), |(task, (lower, upper))| {
        for (rank, low, high) in izip!(task * RANKS_IN_TASK.., lower, upper.iter_mut().rev()) {
            *low = normal_score(rank as f64, count);
            *high = -*low;
        }
    });
    scores
}

/// Entries are loaded this many at a time before anything is stored through them, as a load may
/// have to wait for the address of every earlier store.
const BATCH: usize = 8;

/// The order of a list of values, which is passed to each method and not copied.
#[derive(Default)]
pub(super) struct Order {
    /// For each rank, a key in the high 32 bits and a place in the list in the low ones. The key
    /// says where the value lies in the list's range, and settles nearly every comparison.
    entries: Vec<u64>,
    spare: Vec<u64>,
    low: f64,
    scale: f64,
    /// The ranks that hold equal values.
    ties: Vec<Range<usize>>,
}

fn key(entry: u64) -> u32 {
    (entry >> 32) as u32
}

fn place(entry: u64) -> usize {
    entry as u32 as usize
}

impl Order {
    /// A radix sort on the keys' leading bits, and a comparison sort of the few that share them.
    pub fn sort(&mut self, values: &[f64]) {
        dispatch!(SimdLevel::best(), |_simd| self.make_entries(values));
        self.spare.resize(values.len(), 0);
        let unsorted_bits = match values.len() {
            0..=2048 => self.radix_sort::<256>(2),
            2049..=0x2_0000 => self.radix_sort::<2048>(2),
            _ => self.radix_sort::<1024>(3),
        };
        self.settle(1 << unsorted_bits, |place| values[place]);
    }

    #[inline(always)]
    fn make_entries(&mut self, values: &[f64]) {
        self.low = smallest(values);
        self.scale = f64::from(i32::MAX) / (largest(values) - self.low);
        let mut entries = std::mem::take(&mut self.entries);
        entries.resize(values.len(), 0);
        for (place, (entry, &value)) in entries.iter_mut().zip(values).enumerate() {
            *entry = u64::from(self.key_of(value)) << 32 | place as u64;
        }
        self.entries = entries;
    }

    #[inline(always)]
    fn key_of(&self, value: f64) -> u32 {
        // Adding this leaves the nearest integer in the low bits. A cast would not be vectorised.
        const ROUNDER: f64 = (1u64 << 52) as f64;
        // A range too narrow to scale gives NaN, and then every key is 0.
        (most((value - self.low) * self.scale, 0.0) + ROUNDER).to_bits() as u32
    }

    /// Sorts by this many leading digits of the 31-bit keys, and returns how many bits are left.
    fn radix_sort<const BASE: usize>(&mut self, digits: u32) -> u32 {
        let unsorted_bits = 31 - digits * BASE.ilog2();
        for position in 0..digits {
            let shift = 32 + unsorted_bits + position * BASE.ilog2();
            let digit = |entry: u64| (entry >> shift) as usize % BASE;
            let (batches, rest) = self.entries.as_chunks::<BATCH>();
            let mut starts = [0u32; BASE];
            batches.iter().flat_map(|batch| batch.map(digit)).for_each(|digit| starts[digit] += 1);
            rest.iter().for_each(|&entry| starts[digit(entry)] += 1);
            let mut total = 0;
            for start in &mut starts {
                total += std::mem::replace(start, total);
            }
            let mut next_rank = |entry: u64| {
                starts[digit(entry)] += 1;
                starts[digit(entry)] as usize - 1
            };
            let sorted = &mut self.spare[..];
            for &batch in batches {
                let ranks = batch.map(&mut next_rank);
                (0..BATCH).for_each(|index| sorted[ranks[index]] = batch[index]);
            }
            rest.iter().for_each(|&entry| sorted[next_rank(entry)] = entry);
            std::mem::swap(&mut self.entries, &mut self.spare);
        }
        unsorted_bits
    }

    /// Puts each run of keys that are at most `doubt` apart in the order of their values, and
    /// notes the ties.
    fn settle(&mut self, doubt: u32, value: impl Fn(usize) -> f64) {
        let is_close = |pair: &[u64]| key(pair[0]).abs_diff(key(pair[1])) <= doubt;
        self.ties.clear();
        let mut rank = 0;
        while let Some(skipped) = self.entries[rank..].windows(2).position(is_close) {
            rank += skipped;
            let length =
                1 + self.entries[rank..].windows(2).take_while(|pair| is_close(pair)).count();
            let run = &mut self.entries[rank..][..length];
            run.sort_unstable_by(|&a, &b| value(place(a)).total_cmp(&value(place(b))));
            for tied in run.chunk_by(|&a, &b| value(place(a)) == value(place(b))) {
                if tied.len() > 1 {
                    self.ties.push(rank..rank + tied.len());
                }
                rank += tied.len();
            }
        }
    }

    /// The quantile by linear interpolation between order statistics. There must be some values.
    pub fn quantile(&self, values: &[f64], level: f64) -> f64 {
        let rank = level * (self.entries.len() - 1) as f64;
        let value = |rank: usize| self.entries.get(rank).map(|&entry| values[place(entry)]);
        let below = values[place(self.entries[rank as usize])];
        below + rank.fract() * (value(rank as usize + 1).unwrap_or(below) - below)
    }

    /// Forgets the values that are not among the first `count`.
    pub fn keep_first(&mut self, values: &[f64], count: usize) {
        if count < self.entries.len() {
            self.entries.retain(|&entry| place(entry) < count);
            self.settle(0, |place| values[place]);
        }
    }

    /// Orders an even number of values by their distance from the median instead. Those on each
    /// side of it are in order already, so this is a merge.
    pub fn fold(&mut self, values: &[f64]) {
        let median = self.quantile(values, 0.5);
        let middle = self.key_of(median);
        for entry in &mut self.entries {
            *entry = u64::from(key(*entry).abs_diff(middle)) << 32 | place(*entry) as u64;
        }
        let half = self.entries.len() / 2;
        self.spare.truncate(2 * half);
        let (near, far) = self.spare.split_at_mut(half);
        // From both ends at once, since each step of a merge waits for the one before.
        let (mut below, mut above) = (half - 1, half);
        let (mut lowest, mut highest) = (0, 2 * half - 1);
        for (near, far) in near.iter_mut().zip(far.iter_mut().rev()) {
            let (left, right) = (self.entries[below], self.entries[above]);
            let is_left = key(left) <= key(right);
            *near = std::hint::select_unpredictable(is_left, left, right);
            below = below.wrapping_sub(usize::from(is_left));
            above += usize::from(!is_left);
            let (left, right) = (self.entries[lowest], self.entries[highest]);
            let is_left = key(left) > key(right);
            *far = std::hint::select_unpredictable(is_left, left, right);
            lowest += usize::from(is_left);
            highest -= usize::from(!is_left);
        }
        std::mem::swap(&mut self.entries, &mut self.spare);
        // Each distance is off by under 2, from the rounding of two keys.
        self.settle(4, |place| (values[place] - median).abs());
    }

    /// Writes each value's normal score to its place. Ties share the score of their mean rank.
    pub fn write_scores(&self, scores: &[f64], ranked: &mut [f64]) {
        let (batches, rest) = self.entries.as_chunks::<BATCH>();
        let (score_batches, last_scores) = scores.as_chunks::<BATCH>();
        for (&batch, &scores) in batches.iter().zip(score_batches) {
            (0..BATCH).for_each(|index| ranked[place(batch[index])] = scores[index]);
        }
        rest.iter().zip(last_scores).for_each(|(&entry, &score)| ranked[place(entry)] = score);
        for tied in &self.ties {
            let score = normal_score(0.5 * (tied.start + tied.end - 1) as f64, scores.len());
            self.entries[tied.clone()].iter().for_each(|&entry| ranked[place(entry)] = score);
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use shiftbench_base::Seed;

    #[test]
    fn scores_agree_with_a_comparison_sort() {
        let mut rng = Seed(0).rng();
        let mut order = Order::default();
        let shapes: [fn(f64) -> f64; 4] =
            [|u| u, |u| (9.0 * u).floor(), |u| -u.powi(-6), |u| 1e9 + 1e-4 * u];
        for (count, shape) in itertools::iproduct!([2, 101, 5000, 140_001], shapes) {
            let values: Vec<f64> = (0..count).map(|_| shape(rng.random())).collect();
            let check = |order: &Order, values: &[f64]| {
                let mut sorted = values.to_vec();
                sorted.sort_by(f64::total_cmp);
                let score = |value: &f64| {
                    let below = sorted.partition_point(|other| other < value);
                    let up_to = sorted.partition_point(|other| other <= value);
                    normal_score(0.5 * (below + up_to - 1) as f64, values.len())
                };
                let mut ranked = vec![0.0; values.len()];
                order.write_scores(&normal_scores(values.len()), &mut ranked);
                assert!(ranked.iter().zip(values).all(|(ours, x)| (ours - score(x)).abs() < 1e-9));
            };
            order.sort(&values);
            let kept = &values[..count / 2 * 2];
            order.keep_first(&values, kept.len());
            check(&order, kept);
            let median = order.quantile(&values, 0.5);
            order.fold(&values);
            check(&order, &kept.iter().map(|x| (x - median).abs()).collect::<Vec<_>>());
        }
    }
}
