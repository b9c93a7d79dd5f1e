//! Drops rows that others imply. A row kept in doubt costs time and never correctness.

use super::Chart;
use super::linear_program::support;
use crate::base::Work;

/// The most multiply-adds to spend on comparing every row with every other.
const PAIRS_BUDGET: usize = 1 << 30;
/// The most that linear programs may be expected to cost, as rows × dimension² each.
pub(super) const PROGRAMS_BUDGET: usize = 1 << 25;
/// Rows this close, in a body of width about 1, are the same row.
const SAME: f64 = 1e-10;

/// The rows of a rounded chart that are not shown to be redundant, within a budget for
/// linear programs.
pub(super) fn needed_rows(rounded: &Chart, budget: usize, work: &mut Work) -> Vec<usize> {
    let (rows, dimension) = (rounded.rows(), rounded.dimension());
    if rows * rows * dimension > PAIRS_BUDGET {
        return (0..rows).collect();
    }
    let poles = rounded.poles();
    let mut is_kept = vec![true; rows];
    let mut doubtful = Vec::new();
    *work += Work::rows(rows * rows * dimension);
    for row in 0..rows {
        let pole = poles.row(row).transpose();
        let overlaps = &poles * &pole;
        // Walking from the centre along a row's normal meets these rows no later than itself.
        let rivals: Vec<usize> = (0..rows)
            .filter(|&other| other != row && is_kept[other])
            .filter(|&other| overlaps[other] >= overlaps[row] * (1.0 - SAME))
            .collect();
        let is_parallel = |&other: &usize| {
            (poles.row(other).transpose() * (overlaps[row] / overlaps[other]) - &pole).norm()
                <= SAME * pole.norm()
        };
        // A centred body lies within `rows` of its centre, in these coordinates.
        if pole.norm() * (2 * rows) as f64 <= 1.0 || rivals.iter().any(is_parallel) {
            is_kept[row] = false;
        } else if !rivals.is_empty() {
            doubtful.push(row);
        }
    }
    if doubtful.len() * rows * dimension * dimension <= budget {
        for row in doubtful {
            // The row itself stays, loosened, to keep the program bounded.
            let others = (0..rows).filter(|&other| is_kept[other]);
            let others = others.map(|other| (other, if other == row { 2.0 } else { 1.0 }));
            let reach = support(&poles, others, poles.row(row).iter().copied(), work);
            is_kept[row] = !reach.is_ok_and(|reach| reach <= 1.0 + SAME);
        }
    }
    (0..rows).filter(|&row| is_kept[row]).collect()
}
