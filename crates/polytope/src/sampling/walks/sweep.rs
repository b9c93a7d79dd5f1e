//! The inner loop of the coordinate walk: apply the last move to the slacks and find the next
//! chord, in one pass over the non-zero entries.
//!
//! The axes come in a fixed order, so each pass can be laid out in advance. Its rows are sorted
//! by the side on which they bound the chord, which leaves the loop with no branch and no
//! division: a multiply-add, a multiply and a minimum for each row.

use nalgebra::DMatrix;
use pulp::Simd;
use shiftbench_base::simd::lesser;

#[derive(Clone, Copy)]
struct Entry {
    row: usize,
    /// The row's coefficient on the previous axis, negated.
    carry: f64,
    /// The reciprocal of the size of its coefficient on this axis.
    reach: f64,
}

/// The rows to visit for one axis.
#[derive(Default)]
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
            visit(simd, entry, slacks, moved, &mut [0.0; N]);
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
    // Two running minima, because one would wait on its own latency.
    let (mut even, mut odd) = ([f64::INFINITY; N], [f64::INFINITY; N]);
    let (pairs, last) = entries.as_chunks::<2>();
    for [first, second] in pairs {
        visit(simd, first, slacks, moved, &mut even);
        visit(simd, second, slacks, moved, &mut odd);
    }
    if let [last] = last {
        visit(simd, last, slacks, moved, &mut even);
    }
    for (even, odd) in S::as_mut_simd_f64s(&mut even).0.iter_mut().zip(S::as_simd_f64s(&odd).0) {
        *even = lesser(simd, *even, *odd);
    }
    even
}

#[inline(always)]
fn visit<S: Simd, const N: usize>(
    simd: S,
    entry: &Entry,
    slacks: &mut [[f64; N]],
    moved: &[f64; N],
    room: &mut [f64; N],
) {
    let carry = simd.splat_f64s(entry.carry);
    let reach = simd.splat_f64s(entry.reach);
    let slacks = S::as_mut_simd_f64s(&mut slacks[entry.row]).0;
    let moved = S::as_simd_f64s(moved).0;
    let room = S::as_mut_simd_f64s(room).0;
    for vector in 0..N / S::F64_LANES {
        let slack = simd.mul_add_e_f64s(carry, moved[vector], slacks[vector]);
        slacks[vector] = slack;
        room[vector] = lesser(simd, room[vector], simd.mul_f64s(slack, reach));
    }
}
