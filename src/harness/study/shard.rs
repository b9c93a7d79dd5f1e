//! Splitting a study among machines that never speak to each other.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use shiftbench_base::sorting::sorted_by;

use super::{Due, Study};

/// One of `count` parts of a study, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Shard {
    pub index: usize,
    pub count: usize,
}

impl Shard {
    pub const MAX_COUNT: usize = 100_000;

    /// Gives each setting of a plan its repetitions, and each of those a shard.
    ///
    /// The most expensive goes to the shard with the least so far. Competing subjects stay
    /// together, so that they are compared on one machine, and a group's repetitions are spread, so
    /// that a bad guess at its cost burdens many shards a little.
    pub(super) fn deal(study: &Study, plan: &mut [Due<'_>], count: usize) {
        let cost = |group: &[Due<'_>]| (1e6 * group[0].guess) as u64 * group.len() as u64;
        let mut loads: BinaryHeap<_> =
            (1..=count.clamp(1, Self::MAX_COUNT)).map(|index| Reverse((0, index))).collect();
        let groups = plan.chunk_by_mut(|a, b| a.group == b.group);
        for group in sorted_by(groups, |group| -(cost(group) as f64)) {
            for repetition in 1..=study.repetitions_of(group[0].experiment) {
                let Reverse((load, index)) = &mut *loads.peek_mut().expect("there is a shard");
                *load += cost(group);
                group.iter_mut().for_each(|due| due.trials.push((repetition, *index)));
            }
        }
    }

    pub fn folder(&self) -> String {
        format!("shard-{}-of-{}", self.index, self.count)
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text.split_once('/').and_then(|(i, n)| i.parse().ok().zip(n.parse().ok()));
        match numbers {
            Some((index @ 1.., count @ ..=Self::MAX_COUNT)) if index <= count => {
                Ok(Self { index, count })
            }
            _ => Err(format!("expected I/N, with 1 ≤ I ≤ N ≤ {}", Self::MAX_COUNT)),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.index, self.count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shards_get_equal_costs_and_not_equal_counts() {
        let text = "name = 's'\nrepetitions = 1\n[[experiments]]\nname = 'e'\nsubject = 'tree'\n\
                    workload = 'random-steps'\nparams.T = [100, 200, 300, 600]";
        let mut study = Study::parse(text).unwrap();
        study.declare(&crate::harness::Registry::default()).unwrap();
        let dealt = Vec::from_iter(study.plan(2).into_iter().map(|due| due.trials));
        assert_eq!(dealt, [[(1, 2)], [(1, 2)], [(1, 2)], [(1, 1)]]);
    }
}
