//! Moves the lanes of a coordinate walk one at a time, under a density that is a closure.

use shiftbench_base::{Rng, Seed};

use super::{Temper, chord};
use crate::sampling::Target;

pub(super) struct Slicer {
    lanes: Vec<Lane>,
    /// Room for one point in the walk's coordinates, and for one in the user's.
    local: Vec<f64>,
    tried: Vec<f64>,
    pub evaluations: usize,
    pub is_broken: bool,
}

struct Lane {
    rng: Rng,
    /// The chain's position in the user's coordinates, so that a try costs no matrix product.
    point: Vec<f64>,
    log_density: f64,
}

impl Slicer {
    /// `None` unless the target has a closure. The arguments are those of `Walker::start`.
    pub fn new(target: &Target, points: &[f64], seed: Seed, first: usize) -> Option<Self> {
        target.closure.as_ref()?;
        let lane = |(lane, local)| {
            let mut point = vec![0.0; target.frame.origin.len()];
            target.frame.locate(local, &mut point);
            let rng = seed.child("slices").index(first + lane).rng();
            Lane { rng, log_density: target.closure_at(&point), point }
        };
        let lanes: Vec<_> = points.chunks_exact(target.dimension()).enumerate().map(lane).collect();
        Some(Self {
            local: vec![0.0; target.dimension()],
            tried: vec![0.0; target.frame.origin.len()],
            evaluations: lanes.len(),
            is_broken: false,
            lanes,
        })
    }

    pub fn log_density(&self, lane: usize) -> f64 {
        self.lanes[lane].log_density
    }

    /// How far each lane moves along `axis`, given the room behind and ahead of it.
    #[inline(never)]
    pub fn draw<const N: usize>(
        &mut self,
        target: &Target,
        Temper { weight, pull }: Temper,
        position: &[[f64; N]],
        axis: usize,
        behind: [f64; N],
        ahead: [f64; N],
    ) -> [f64; N] {
        let size = self.tried.len();
        let direction = &target.frame.basis.as_slice()[axis * size..][..size];
        let mut moved = [0.0; N];
        for (index, lane) in self.lanes.iter_mut().enumerate() {
            // Once a sweep, so that rounding errors do not add up.
            if axis == 0 {
                self.local.iter_mut().zip(position).for_each(|(y, lanes)| *y = lanes[index]);
                target.frame.locate(&self.local, &mut lane.point);
            }
            let tempered = |value: f64, distance: f64| {
                weight * value - 0.5 * pull * (position[axis][index] + distance).powi(2)
            };
            let mut latest = lane.log_density;
            let log_density = |distance: f64| {
                self.evaluations += 1;
                for ((x, start), rate) in self.tried.iter_mut().zip(&lane.point).zip(direction) {
                    *x = start + distance * rate;
                }
                latest = target.closure_at(&self.tried);
                tempered(latest, distance)
            };
            let here = tempered(lane.log_density, 0.0);
            match chord::slice(log_density, here, (-behind[index], ahead[index]), &mut lane.rng) {
                None => self.is_broken = true,
                Some(0.0) => {}
                Some(distance) => {
                    std::mem::swap(&mut lane.point, &mut self.tried);
                    lane.log_density = latest;
                    moved[index] = distance;
                }
            }
        }
        moved
    }
}
