//! Drops the rows of a small body that others imply, by a linear program for each.
//!
//! A row kept in doubt costs time and never correctness.

use shiftbench_base::Work;

use super::SparseFrame;
use super::linear_program::Dictionary;

/// The most that a linear program for every row may be expected to cost, in multiply-adds.
const MAX_COST: usize = 1 << 25;
/// Multiply-adds that are too few to matter.
const PETTY_COST: usize = 1 << 15;
/// A row that cuts off less than this share of its distance from the centre is redundant.
const GRAZING: f64 = 1e-10;

/// The rows of a centred frame that are not shown to be redundant.
///
/// The search goes on only while it pays: each row that it drops adds to its budget.
pub(super) fn needed_rows(frame: &SparseFrame, work: &mut Work) -> Vec<usize> {
    let (rows, dimension) = (frame.rows(), frame.dimension());
    // A linear program takes about as many pivots as there are dimensions.
    let program_cost = rows * dimension * dimension;
    if rows * program_cost > MAX_COST {
        return (0..rows).collect();
    }
    let mut budget = PETTY_COST + 3 * program_cost;
    let mut dictionary = Dictionary::new(&frame.normals, &frame.offsets);
    let mut farthest_first: Vec<usize> = (0..rows).collect();
    farthest_first.sort_by(|&a, &b| frame.offsets[b].total_cmp(&frame.offsets[a]));
    let mut is_needed = vec![true; rows];
    for row in farthest_first {
        if dictionary.work.rows > budget as u64 {
            break;
        }
        is_needed[row] = !dictionary.remove_if_redundant(row, GRAZING * frame.offsets[row]);
        budget += if is_needed[row] { 0 } else { 3 * program_cost };
    }
    *work += dictionary.work;
    (0..rows).filter(|&row| is_needed[row]).collect()
}
