//! The inner loop of the coordinate walk: apply the last move to the slacks and find the next
//! chord, in one pass over the non-zero entries.
//!
//! The axes come in a fixed order, so each pass can be laid out in advance. Its rows are sorted
//! by the side on which they bound the chord, which leaves the loop with no branch and no
//! division: a multiply-add, a multiply and a minimum for each row.

use nalgebra::DMatrix;
use shiftbench_base::simd::{Simd, Vector};

#[derive(Clone, Copy, Debug)]
struct Entry {
    row: usize,
    /// The row's coefficient on the previous axis, negated.
    carry: f64,
    /// The reciprocal of the size of its coefficient on this axis.
    reach: f64,
}

/// The rows to visit for one axis.
#[derive(Debug, Default)]
pub(super) struct Pass {
    ahead: Vec<Entry>,
    behind: Vec<Entry>,
    /// Rows that ignore this axis but not the previous one.
    beside: Vec<Entry>,
}

impl Pass {
    pub fn new(normals: &DMatrix<f64>, axis: usize) -> Self {
        let previous = normals.column((axis + normals.ncols() - 1) % normals.ncols());
        let mut pass = Self::default();
        for (row, (&now, &before)) in normals.column(axis).iter().zip(&previous).enumerate() {
            let entry = Entry { row, carry: -before, reach: now.abs().recip() };
            if now > 0.0 {
                pass.ahead.push(entry);
            } else if now < 0.0 {
                pass.behind.push(entry);
            } else if before != 0.0 {
                pass.beside.push(entry);
            }
        }
        [&mut pass.ahead, &mut pass.behind, &mut pass.beside]
            .into_iter()
            .for_each(Vec::shrink_to_fit);
        pass
    }

    pub fn rows(&self) -> usize {
        self.ahead.len() + self.behind.len() + self.beside.len()
    }

    /// Applies `moved`, along the previous axis, and returns the room behind and ahead on this one.
    #[inline(always)]
    pub fn run<S: Simd, const N: usize>(
        &self,
        simd: S,
        slacks: &mut [[f64; N]],
        moved: &[f64; N],
    ) -> ([f64; N], [f64; N]) {
        for entry in &self.beside {
            for index in 0..N / Vector::<S>::LANES {
                entry.visit(simd, &mut slacks[entry.row], moved, index);
            }
        }
        (room(simd, &self.behind, slacks, moved), room(simd, &self.ahead, slacks, moved))
    }
}

#[inline(always)]
fn room<S: Simd, const N: usize>(
    simd: S,
    entries: &[Entry],
    slacks: &mut [[f64; N]],
    moved: &[f64; N],
) -> [f64; N] {
    let mut room = [f64::INFINITY; N];
    // By pairs, so that the running minimum waits on its own latency half as often. A second
    // minimum would do that too, but AVX2 has too few registers for it.
    let (pairs, last) = entries.as_chunks::<2>();
    for &[first, second] in pairs {
        for index in 0..N / Vector::<S>::LANES {
            let one = first.visit(simd, &mut slacks[first.row], moved, index);
            let other = second.visit(simd, &mut slacks[second.row], moved, index);
            Vector::load(simd, &room, index).min(one.min(other)).store(&mut room, index);
        }
    }
    if let &[last] = last {
        for index in 0..N / Vector::<S>::LANES {
            let one = last.visit(simd, &mut slacks[last.row], moved, index);
            Vector::load(simd, &room, index).min(one).store(&mut room, index);
        }
    }
    room
}

impl Entry {
    /// Updates one vector of the row's slacks, and returns the room that they leave.
    #[inline(always)]
    fn visit<S: Simd>(self, simd: S, slacks: &mut [f64], moved: &[f64], index: usize) -> Vector<S> {
        let moved = Vector::load(simd, moved, index);
        let slack = moved.constant(self.carry).mul_add(moved, Vector::load(simd, slacks, index));
        slack.store(slacks, index);
        slack * slack.constant(self.reach)
    }
}
