//! Drops the sides that cheap tests show to be redundant. One that stays costs only time.

use std::collections::HashMap;

use nalgebra::DVector;
use shiftbench_base::Work;

use super::barrier::Barrier;
use super::hessian::Hessian;
use super::search::Search;
use super::system::Bounds;
use super::tracked::FLAT;
use crate::geometry::dense::invert_lower;

/// An equation with more terms than this seldom implies a side.
const LONG: usize = 32;

impl Search<'_> {
    /// Drops each side that one equation and the other sides of its variables imply.
    pub(super) fn drop_implied_sides(&mut self) {
        let constant = |variable: usize| match self.tableau.row(variable) {
            [] => Bounds::at(self.values[variable]),
            _ => Bounds::FREE,
        };
        let mut kept: Vec<Bounds> = (0..self.values.len()).map(constant).collect();
        for Barrier { side, .. } in &self.barriers {
            *kept[side.variable].side_mut(side.sign) = side.bound;
        }
        for row in (0..self.system.rows.len()).filter(|&row| self.system.rows[row].len() <= LONG) {
            for sign in [1.0, -1.0] {
                let terms = self.system.equation(row).map(|(variable, a)| (variable, sign * a));
                drop_implied(terms, &mut kept, &self.values);
            }
        }
        self.barriers
            .retain(|Barrier { side, .. }| kept[side.variable].side_mut(side.sign).is_finite());
        *self.work += Work::rows(2 * self.system.rows.iter().map(Vec::len).sum::<usize>());
    }

    /// Keeps only the nearest of the sides that face the same way.
    pub(super) fn drop_parallel_sides(&mut self) {
        let tableau = &self.tableau;
        let lead = |barrier: &Barrier| tableau.row(barrier.side.variable)[0].1.abs();
        let normal = |barrier: &Barrier| {
            let factor = barrier.side.sign / lead(barrier);
            tableau.row(barrier.side.variable).iter().map(move |&(place, a)| (place, a * factor))
        };
        let are_parallel = |first: &Barrier, second: &Barrier| {
            let mut pairs = normal(first).zip(normal(second));
            normal(first).len() == normal(second).len()
                && pairs.all(|(a, b)| a.0 == b.0 && (a.1 - b.1).abs() <= FLAT * a.1.abs())
        };
        let distance = |barrier: &Barrier| barrier.slack / lead(barrier);
        let mut kept: Vec<Barrier> = Vec::with_capacity(self.barriers.len());
        let mut seen = HashMap::with_capacity(self.barriers.len());
        for barrier in &self.barriers {
            // Single precision hides the rounding errors from the hash.
            let hash = normal(barrier).fold(0u64, |hash, (place, entry)| {
                let word = (place as u64) << 32 | u64::from((entry as f32).to_bits());
                (hash.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15)
            });
            let place = *seen.entry(hash).or_insert(kept.len());
            match kept.get_mut(place).filter(|other| are_parallel(barrier, other)) {
                Some(other) if distance(barrier) < distance(other) => *other = *barrier,
                Some(_) => {}
                None => kept.push(*barrier),
            }
        }
        self.barriers = kept;
        *self.work += self.tableau.product_work();
    }

    /// Drops the sides that miss an ellipsoid around the body.
    ///
    /// A body of m sides lies within m of its analytic centre, in the norm of the Hessian there.
    pub(super) fn drop_distant_sides(&mut self, hessian: &Hessian) {
        // The centre and its Hessian are only approximate.
        let radius = 1.5 * self.barriers.len() as f64;
        let mut axes = None;
        self.barriers.retain(|barrier| {
            let row = self.tableau.row(barrier.side.variable).iter();
            let row = row.map(|&(place, entry)| (place, entry * hessian.units[place]));
            // The Hessian has a unit diagonal, so the row is no shorter than any of its entries.
            if row.clone().any(|(_, entry)| entry.abs() * radius >= barrier.slack) {
                return true;
            }
            let axes = axes.get_or_insert_with(|| invert_lower(&hessian.lower));
            let mut normal = DVector::zeros(axes.nrows());
            *self.work += Work::rows(row.len() * axes.nrows());
            row.for_each(|(place, entry)| normal.axpy(entry, &axes.column(place), 1.0));
            normal.norm() * radius >= barrier.slack
        });
    }
}

/// Given that the terms add up to 0, removes each limit on a term's growth that the floors of the
/// other terms imply. `values` is a point strictly inside.
fn drop_implied(
    terms: impl Iterator<Item = (usize, f64)> + Clone,
    kept: &mut [Bounds],
    values: &[f64],
) {
    let room_to_fall = |kept: &mut [Bounds], (variable, coefficient): (usize, f64)| {
        coefficient * (values[variable] - *kept[variable].side_mut(coefficient))
    };
    let mut total_room = 0.0;
    let mut rounding = 0.0;
    let mut floorless = None;
    for term @ (variable, coefficient) in terms.clone() {
        let room = room_to_fall(kept, term);
        rounding += 1e-15 * (coefficient * values[variable]).abs();
        if room.is_finite() {
            total_room += room;
        } else if floorless.replace(variable).is_some() {
            return;
        }
    }
    for term @ (variable, coefficient) in terms {
        if kept[variable].is_fixed() || floorless.is_some_and(|other| other != variable) {
            continue;
        }
        let own_room = if floorless.is_some() { 0.0 } else { room_to_fall(kept, term) };
        let greatest_rise = total_room * (1.0 + 1e-15) - own_room + rounding;
        let limit = kept[variable].side_mut(-coefficient);
        if greatest_rise <= (1.0 + 1e-10) * coefficient * (*limit - values[variable]) {
            *limit = f64::INFINITY.copysign(coefficient);
        }
    }
}
