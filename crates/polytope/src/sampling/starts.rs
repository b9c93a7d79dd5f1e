//! The starting distribution for annealing: a Gaussian truncated to the polytope, sampled by
//! rejection.

use rand::RngExt;
use rand_distr::StandardNormal;
use shiftbench_base::lanes::most;
use shiftbench_base::simd::{Simd, dispatch, multiply_add};
use shiftbench_base::{Rng, Seed, SimdLevel, Work, progress};

use crate::geometry::AffineFrame;

/// Draws that are tested together, one in each lane.
pub(super) const BATCH: usize = 64;

/// The density exp(−½ `pull`·|y|²), about half of whose mass the body holds.
pub(super) struct StartingGaussian {
    pub pull: f64,
    /// Each row's non-zero entries over its slack.
    poles: Vec<Vec<(usize, f64)>>,
    dimension: usize,
    simd: SimdLevel,
}

impl StartingGaussian {
    pub fn new(frame: &AffineFrame, simd: SimdLevel, seed: Seed, work: &mut Work) -> Self {
        let poles = frame.poles();
        let entries =
            |row| poles.row(row).iter().copied().enumerate().filter(|&(_, a)| a != 0.0).collect();
        let poles = (0..frame.rows()).map(entries).collect();
        let mut gaussian = Self { pull: 1.0, poles, dimension: frame.dimension(), simd };
        let (_, mut gauges) = gaussian.draw(&mut seed.rng(), work);
        gauges.sort_by(f64::total_cmp);
        // Never wider than the target, whose spread is about 1.
        gaussian.pull = gauges[BATCH / 2].max(1.0).powi(2);
        gaussian
    }

    /// The logarithm of its integral over all of space.
    pub fn log_integral(&self) -> f64 {
        0.5 * self.dimension as f64 * (std::f64::consts::TAU / self.pull).ln()
    }

    /// A batch of draws, axis by axis, and each one's gauge, which is below 1 inside the body.
    pub fn draw(&self, rng: &mut Rng, work: &mut Work) -> (Vec<[f64; BATCH]>, [f64; BATCH]) {
        progress::stop_if_asked();
        let spread = self.pull.sqrt().recip();
        let mut axes = vec![[0.0; BATCH]; self.dimension];
        axes.as_flattened_mut().fill_with(|| spread * rng.sample::<f64, _>(StandardNormal));
        *work += Work::rows(BATCH * self.poles.iter().map(Vec::len).sum::<usize>());
        let gauges = dispatch!(self.simd, |simd| self.gauges(simd, &axes));
        (axes, gauges)
    }

    #[inline(always)]
    fn gauges<S: Simd>(&self, _: S, axes: &[[f64; BATCH]]) -> [f64; BATCH] {
        let mut gauges = [0.0; BATCH];
        for pole in &self.poles {
            let mut heights = [0.0; BATCH];
            for &(axis, entry) in pole {
                for (height, &y) in heights.iter_mut().zip(&axes[axis]) {
                    *height = multiply_add::<S>(entry, y, *height);
                }
            }
            for (gauge, height) in gauges.iter_mut().zip(heights) {
                *gauge = most(height, *gauge);
            }
        }
        gauges
    }
}
