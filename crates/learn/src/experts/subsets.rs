//! The exact distribution of the sum of a random half of some vectors.

use itertools::{EitherOrBoth, Itertools};

use super::totals::two_sum;

/// The sums that may be written in all, and at once: about two seconds, and 16 MB.
const BUDGET: usize = 200_000_000;
const MOST_HELD: usize = 1_000_000;

/// A number as the nearest `f64` and the rest, which orders as the number does.
pub(super) type Exact = (f64, f64);

/// It stays small only over few vectors, or if many subsets share a sum, as with few distinct
/// numbers in few dimensions.
#[derive(Debug)]
pub struct SubsetSums {
    width: usize,
    /// Each sum and then its probability, in lexicographic order.
    rows: Vec<Exact>,
    spent: usize,
}

impl SubsetSums {
    /// The sums of no vectors of this width: zero, for certain.
    pub fn new(width: usize) -> Self {
        Self { width, rows: [vec![(0.0, 0.0); width], vec![(1.0, 0.0)]].concat(), spent: 0 }
    }

    /// Each sum, with its probability.
    pub fn iter(&self) -> impl Iterator<Item = (&[Exact], f64)> {
        self.rows.chunks(self.width + 1).map(|row| (&row[..self.width], row[self.width].0))
    }

    /// `None` once there are too many sums, or one that two `f64` cannot hold exactly.
    pub fn with(&self, step: &[Exact]) -> Option<Self> {
        let mut moved = self.rows.clone();
        for row in moved.chunks_mut(self.width + 1) {
            for (sum, &step) in row.iter_mut().zip(step) {
                *sum = add(*sum, step)?;
            }
        }
        let moved = Self { rows: moved, ..*self };
        let mut rows = Vec::with_capacity(self.rows.len());
        let order = |a: &(&[Exact], f64), b: &(&[Exact], f64)| {
            a.0.partial_cmp(b.0).unwrap_or(std::cmp::Ordering::Equal)
        };
        for either in self.iter().merge_join_by(moved.iter(), order) {
            let (sum, chance) = EitherOrBoth::reduce(either, |a, b| (a.0, a.1 + b.1));
            // The far tails would otherwise linger as subnormal numbers, which are slow.
            if chance > 1e-200 {
                rows.extend_from_slice(sum);
                rows.push((0.5 * chance, 0.0));
            }
        }
        let spent = self.spent + rows.len();
        (spent <= BUDGET && rows.len() <= MOST_HELD).then_some(Self { rows, spent, ..*self })
    }
}

fn add(a: Exact, b: Exact) -> Option<Exact> {
    let (high, carry) = two_sum(a.0, b.0);
    let (lows, first_error) = two_sum(a.1, b.1);
    let (low, second_error) = two_sum(carry, lows);
    (first_error == 0.0 && second_error == 0.0).then(|| two_sum(high, low))
}
