//! Coordinate hit-and-run, with one chain in each lane and every lane on the same axis. A sweep
//! costs O(non-zero entries) for each chain.

use shiftbench_base::lanes::{LaneRng, add_scaled, least, ln};
use shiftbench_base::simd::{Aligned, Simd, Vector, dispatch};
use shiftbench_base::{Result, Seed, SimdLevel, Work, progress};

use super::moves::{exponential, parabola, slice_of_parabola, within, within_half};
use super::pieces::NARROW;
use super::slicer::Slicer;
use super::sweep::Pass;
use super::{Chains, HitAndRun, Temper, Tempered, Walk, check_finite, from_lanes, to_lanes};
use crate::sampling::Target;
use crate::sampling::target::{SLICE_OVERHEAD, sweep_cost};

/// Sweeps between recomputing the slacks, whose rounding errors otherwise add up.
const REFRESH: usize = 256;

/// Two AVX-512 vectors or four of AVX2, which is enough to share each row's loads.
pub(super) const WIDTH: usize = 16;

/// On random bodies of this many dimensions or more, this share of exact mirror images makes a
/// tenth more of the draws effective, and costs the tails nothing.
const MIRRORED_DIMENSIONS: usize = 8;
const MIRRORING: f64 = 0.8;

/// An exact mirror image keeps the point's distance from the middle of its chord. So the spread
/// mixes only if other moves change that chord, as many rows and dimensions make them.
fn share_of_mirror_images(target: &Target) -> f64 {
    let (rows, dimension) = target.frame.normals.shape();
    let do_chords_change = rows > 2 * dimension && dimension >= MIRRORED_DIMENSIONS;
    let is_mirrored = do_chords_change && !target.is_sparse && target.shape.curvature.is_none();
    if is_mirrored { MIRRORING } else { 0.0 }
}

fn rows_in_sweep(walk: &HitAndRun) -> usize {
    walk.passes.iter().map(Pass::rows).sum()
}

pub(super) fn step_cost(walk: &HitAndRun) -> f64 {
    let (coordinates, dimension) = walk.target.frame.basis.shape();
    let density = match (&walk.target.closure, &walk.target.shape.curvature) {
        (Some(_), _) => 600 + 30 * coordinates,
        (None, Some(_)) => dimension / 2,
        (None, None) => 0,
    };
    sweep_cost(rows_in_sweep(walk), dimension) + (density * dimension) as f64
}

/// Chains in `N` lanes. Any spare lanes are never read.
pub(super) struct Block<'a, const N: usize> {
    walk: &'a HitAndRun,
    /// If the walk is over-relaxed, the share of moves that go to the exact mirror image.
    mirroring: Option<f64>,
    /// How many of the lanes hold chains.
    chains: usize,
    position: Aligned<[f64; N]>,
    /// Up to date but for `moved`, which the next pass applies.
    slacks: Aligned<[f64; N]>,
    moved: [f64; N],
    /// A sweep's random numbers, made in bulk and off the critical path.
    uniforms: Aligned<[f64; N]>,
    depths: Aligned<[f64; N]>,
    lane_rng: LaneRng<N>,
    /// Only under a closure.
    slicer: Option<Slicer>,
    temper: Temper,
    sweeps: usize,
}

impl<'a, const N: usize> Block<'a, N> {
    pub fn new(walk: &'a HitAndRun, points: &[f64], seed: Seed, first: usize) -> Self {
        let target = &walk.target;
        let dimension = target.dimension();
        let is_mirror = walk.walk == Walk::Mirror;
        // One slice leaves a Gaussian's distance from its mean correlated, and the mirror walk is
        // too fast for thinning to undo that. So it first moves on its own side.
        let slices_in_move = if is_mirror && target.shape.curvature.is_some() { 2 } else { 1 };
        Self {
            walk,
            mirroring: is_mirror.then(|| share_of_mirror_images(target)),
            chains: points.len() / dimension,
            position: to_lanes(points, dimension),
            slacks: Aligned::zeros(target.frame.rows()),
            moved: [0.0; N],
            uniforms: Aligned::zeros(slices_in_move * dimension),
            depths: Aligned::zeros(slices_in_move * dimension),
            lane_rng: LaneRng::from_lane(seed, first),
            slicer: Slicer::new(target, points, seed, first),
            temper: Temper::NONE,
            sweeps: 0,
        }
    }

    /// The widest level whose vectors the lanes fill.
    fn simd(&self) -> SimdLevel {
        match N {
            1 => SimdLevel::SCALAR,
            NARROW => self.walk.simd.narrowed(),
            _ => self.walk.simd,
        }
    }

    #[inline(always)]
    fn refresh<S: Simd>(&mut self) {
        let frame = &self.walk.target.frame;
        self.slacks.iter_mut().zip(&frame.offsets).for_each(|(slack, &b)| *slack = [b; N]);
        let columns = frame.normals.as_slice().chunks_exact(frame.rows());
        for (column, position) in columns.zip(self.position.iter()) {
            for (slack, &entry) in self.slacks.iter_mut().zip(column) {
                if entry != 0.0 {
                    add_scaled::<S, N>(slack, -entry, position);
                }
            }
        }
        self.moved = [0.0; N];
    }

    #[inline(always)]
    fn sweep<S: Simd>(&mut self, simd: S, is_level: bool) {
        let target = &self.walk.target;
        let temper = self.temper;
        let mirroring = self.mirroring;
        let is_curved = temper.pull > 0.0 || target.shape.curvature.is_some();
        let is_sliced = !is_level && (is_curved || mirroring.is_some());
        self.lane_rng.fill(&mut self.uniforms);
        if is_sliced {
            self.lane_rng.fill(&mut self.depths);
            for depth in self.depths.as_flattened_mut() {
                *depth = -ln::<S>(*depth);
            }
        }
        let slacks = &mut *self.slacks;
        let position = &mut *self.position;
        let mut moved = self.moved;
        for ((axis, pass), uniform) in self.walk.passes.iter().enumerate().zip(&*self.uniforms) {
            let (mut behind, mut ahead) = pass.run(simd, slacks, &moved);
            if is_level {
                for lane in 0..N {
                    moved[lane] = within(behind[lane], ahead[lane], uniform[lane], mirroring);
                }
            } else if let Some(slicer) = &mut self.slicer {
                moved = slicer.draw(target, temper, position, axis, behind, ahead);
            } else if is_sliced {
                let (mut slopes, bend) = parabola::<S, N>(target, temper, position, axis);
                moved = [0.0; N];
                if let Some(depth) = self.depths.get(position.len() + axis) {
                    let uniform = &self.uniforms[position.len() + axis];
                    for lane in 0..N {
                        let (back, on) = slice_of_parabola(slopes[lane], bend, depth[lane]);
                        let back = least(back, behind[lane]);
                        moved[lane] = within_half(back, least(on, ahead[lane]), uniform[lane]);
                        slopes[lane] -= bend * moved[lane];
                        behind[lane] += moved[lane];
                        ahead[lane] -= moved[lane];
                    }
                }
                let depth = &self.depths[axis];
                for lane in 0..N {
                    let (back, on) = slice_of_parabola(slopes[lane], bend, depth[lane]);
                    let back = least(back, behind[lane]);
                    let on = least(on, ahead[lane]);
                    moved[lane] += within(back, on, uniform[lane], mirroring);
                }
            } else {
                let slope = temper.weight * target.shape.slope[axis];
                for lane in 0..N {
                    moved[lane] = exponential::<S>(slope, behind[lane], ahead[lane], uniform[lane]);
                }
            }
            add_scaled::<S, N>(&mut position[axis], 1.0, &moved);
        }
        self.moved = moved;
    }

    #[inline(always)]
    fn run_sweeps<S: Simd>(&mut self, simd: S, sweeps: usize) {
        // This also spares compiling the kernel for the levels that never run it.
        assert!(N >= Vector::<S>::LANES);
        // An aligned local makes the compiler align the registers that it spills, too. One that
        // straddled two pages would halve the speed.
        std::hint::black_box(&self.lane_rng.clone());
        let is_level = self.temper.pull == 0.0 && self.walk.target.is_uniform();
        for _ in 0..sweeps {
            progress::stop_if_asked();
            if self.sweeps.is_multiple_of(REFRESH) {
                self.refresh::<S>();
            }
            self.sweep(simd, is_level);
            self.sweeps += 1;
        }
    }

    /// Each lane's tempered log-density, less any closure's part.
    #[inline(always)]
    fn log_densities<S: Simd>(&self, _: S, temper: Temper) -> [f64; N] {
        let target = &self.walk.target;
        let mut totals = [0.0; N];
        for (axis, position) in self.position.iter().enumerate() {
            // The mean of the slopes here and at the origin is exact for a quadratic.
            let (slopes, _) = parabola::<S, N>(target, temper, &self.position, axis);
            let at_origin = temper.weight * target.shape.slope[axis];
            for lane in 0..N {
                totals[lane] += 0.5 * (slopes[lane] + at_origin) * position[lane];
            }
        }
        totals
    }
}

impl<const N: usize> Chains for Block<'_, N> {
    fn advance(&mut self, steps: usize) {
        dispatch!(self.simd(), |simd| self.run_sweeps(simd, steps));
    }

    fn read(&self, points: &mut [f64]) {
        from_lanes(&self.position, points);
    }

    fn work(&self) -> Work {
        let passes = self.sweeps + self.sweeps.div_ceil(REFRESH);
        let sweeps = self.chains * self.sweeps;
        let slices = sweeps * self.depths.len();
        Work::rows(self.chains * passes * rows_in_sweep(self.walk))
            + Work::terms(self.slicer.as_ref().map_or(slices, |slicer| slicer.evaluations))
            + Work::walk_steps(sweeps * self.position.len())
    }

    fn cost(&self) -> f64 {
        let slices = if self.walk.target.is_uniform() { 0 } else { self.depths.len() };
        (self.chains * self.sweeps) as f64
            * (self.walk.step_cost() + (SLICE_OVERHEAD * slices) as f64)
    }

    fn check(&self) -> Result<()> {
        check_finite(self.slicer.as_ref().is_none_or(|slicer| !slicer.is_broken))
    }
}

impl<const N: usize> Tempered for Block<'_, N> {
    fn set_temper(&mut self, temper: Temper) {
        self.temper = temper;
    }

    fn accumulate(&self, temper: Temper, totals: &mut [f64]) {
        let values = dispatch!(self.simd(), |simd| self.log_densities(simd, temper));
        for (lane, total) in totals.iter_mut().enumerate() {
            *total += values[lane];
            if let Some(slicer) = &self.slicer {
                *total += temper.weight * slicer.log_density(lane);
            }
        }
    }
}
