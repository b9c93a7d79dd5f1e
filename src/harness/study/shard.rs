//! Splitting a study among machines that never speak to each other.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use shiftbench_base::sorting::sorted_by;

use super::{SettingGroup, Study};

/// One of `count` parts of a study, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Shard {
    pub index: usize,
    pub count: usize,
}

impl Shard {
    pub const MAX_COUNT: usize = 100_000;

    /// For each group, the shard of each of its repetitions.
    ///
    /// The most expensive goes to the shard with the least so far. Competing subjects stay
    /// together, so that they are compared on one machine, and a group's repetitions are spread, so
    /// that a bad guess at its cost burdens many shards a little.
    pub fn deal(study: &Study, groups: &[SettingGroup<'_>], count: usize) -> Vec<Vec<usize>> {
        let cost =
            |group: &SettingGroup<'_>| (1e6 * group.guess) as u64 * group.competitors.len() as u64;
        let mut loads: BinaryHeap<_> =
            (1..=count.clamp(1, Self::MAX_COUNT)).map(|index| Reverse((0, index))).collect();
        let mut dealt = vec![Vec::new(); groups.len()];
        for (at, group) in sorted_by(groups.iter().enumerate(), |(_, own)| -(cost(own) as f64)) {
            for _ in 0..study.repetitions_of(group.experiment) {
                let Reverse((load, index)) = &mut *loads.peek_mut().expect("there is a shard");
                *load += cost(group);
                dealt[at].push(*index);
            }
        }
        dealt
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
        assert_eq!(Shard::deal(&study, &study.groups(), 2), [[2], [2], [2], [1]]);
    }
}
