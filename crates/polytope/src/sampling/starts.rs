//! The starting distribution for annealing: a Gaussian truncated to the polytope, sampled by
//! rejection.
//!
//! A wider Gaussian leaves the chains a shorter way to go and has more of its draws rejected, so
//! its width balances the two costs. Its mass inside the body is estimated from the same draws.
//! Each counts for the chance that a draw in its direction falls inside, which is known exactly,
//! and varies far less than whether this one did.

use shiftbench_base::lanes::{LaneRng, add_scaled, exp_minus, least, ln, most, sum};
use shiftbench_base::simd::{Aligned, Simd, dispatch, dot, multiply_add};
use shiftbench_base::{Seed, SimdLevel, Work, progress};
use statrs::function::gamma::ln_gamma;

use super::walks::HitAndRun;

/// Draws that are tested together, one in each lane. Their sums fill half the registers of AVX2.
const BATCH: usize = 32;
/// What a draw costs for each entry of the rows, for each axis and for its chance, in the units of
/// a walk's cost.
const ENTRY_COST: f64 = 0.25;
const AXIS_COST: f64 = 8.0;
const CHANCE_COST: f64 = 30.0;
/// The draws for one start may cost this many steps of the walk for each dimension. On cubes,
/// simplices and random bodies of 4 to 50 dimensions, anything from 0.2 to 0.4 is as fast.
const STEPS_PER_START: f64 = 0.25;
/// The fewest draws for one start, and the most, past which the path hardly shortens.
const DRAWS_PER_START: (f64, f64) = (2.0, 128.0);
/// The width is the one that this many trial draws fall inside at, which fixes their share to 25%.
const TRIAL_STARTS: usize = 16;

type Batch = [f64; BATCH];

/// The density exp(−½ `pull`·|y|²).
pub(super) struct StartingGaussian {
    pub pull: f64,
    /// What one draw costs, in the units of a walk's cost.
    pub draw_cost: f64,
    /// Each row's non-zero entries over its slack.
    poles: Vec<Vec<(usize, f64)>>,
    dimension: usize,
    radius: RadiusLaw,
    simd: SimdLevel,
}

/// The sum of some draws' chances of falling inside, and the sum of their squares.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub draws: f64,
    sum: f64,
    squares: f64,
}

impl Tally {
    pub fn absorb(&mut self, other: Self) {
        self.draws += other.draws;
        self.sum += other.sum;
        self.squares += other.squares;
    }

    /// The share of the Gaussian's mass that the body holds.
    pub fn share(self) -> f64 {
        self.sum / self.draws
    }

    /// The variance of the share's logarithm, with one more draw that had no chance. So it is never
    /// 0, even if no draw has come near a face.
    pub fn variance(self) -> f64 {
        self.squares / self.sum.powi(2) - (self.draws + 1.0).recip()
    }
}

impl StartingGaussian {
    pub fn new(walker: &HitAndRun, seed: Seed, work: &mut Work) -> Self {
        let HitAndRun { ref target, simd, .. } = *walker;
        let dimension = target.dimension();
        let poles = target.frame.poles();
        let entries =
            |row| poles.row(row).iter().copied().enumerate().filter(|&(_, a)| a != 0.0).collect();
        let poles: Vec<Vec<_>> = (0..target.frame.rows()).map(entries).collect();
        let entries: usize = poles.iter().map(Vec::len).sum();
        let draw_cost = ENTRY_COST * entries as f64 + AXIS_COST * dimension as f64 + CHANCE_COST;
        let radius = RadiusLaw::new(dimension);
        let mut gaussian = Self { pull: 1.0, draw_cost, poles, dimension, radius, simd };

        let affordable = STEPS_PER_START * dimension as f64 * walker.step_cost() / draw_cost;
        let draws_per_start = affordable.clamp(DRAWS_PER_START.0, DRAWS_PER_START.1);
        let mut gauges = Vec::new();
        gaussian.draw_until(seed, work, |_, batch| {
            gauges.extend(batch);
            gauges.len() as f64 >= TRIAL_STARTS as f64 * draws_per_start
        });
        let rank = (gauges.len() as f64 / draws_per_start) as usize;
        let gauge = *gauges.select_nth_unstable_by(rank, f64::total_cmp).1;
        // Never wider than the density alone would be. A closure's spread is taken to be 1.
        let bend = target.shape.curvature.as_ref().map_or(0.0, |curvature| curvature.trace());
        let steepness = (target.shape.slope.norm_squared() + bend) / dimension as f64;
        let least_pull = if target.closure.is_some() { 1.0 } else { steepness.min(1.0) };
        gaussian.pull = gauge.powi(2).max(least_pull);
        gaussian
    }

    /// The logarithm of its integral over all of space.
    pub fn log_integral(&self) -> f64 {
        0.5 * self.dimension as f64 * (std::f64::consts::TAU / self.pull).ln()
    }

    /// The most slack that any row has at any of some points, over its slack at the centre.
    pub fn most_slack(&self, points: &[f64], work: &mut Work) -> f64 {
        let mut slack = 0.0;
        for point in points.chunks_exact(self.dimension) {
            for pole in &self.poles {
                let height: f64 = pole.iter().map(|&(axis, entry)| entry * point[axis]).sum();
                slack = most(1.0 - height, slack);
                *work += Work::rows(pole.len());
            }
        }
        slack
    }

    /// The first `count` draws that fall inside, and the tally of at least `draws`.
    pub fn starts(
        &self,
        count: usize,
        draws: usize,
        seed: Seed,
        work: &mut Work,
    ) -> (Vec<f64>, Tally) {
        let limit = self.pull.sqrt();
        let mut tally = Tally::default();
        let mut missing = count;
        let mut starts = Vec::with_capacity(count * self.dimension);
        self.draw_until(seed, work, |axes, gauges| {
            for lane in (0..BATCH).filter(|&lane| gauges[lane] < limit).take(missing) {
                starts.extend(axes.iter().map(|axis| axis[lane] / limit));
                missing -= 1;
            }
            tally.absorb(dispatch!(self.simd, |simd| self.tally(simd, axes, gauges)));
            missing == 0 && tally.draws >= draws as f64
        });
        *work += Work::terms(tally.draws as usize);
        (starts, tally)
    }

    #[inline(always)]
    fn tally<S: Simd>(&self, _: S, axes: &[Batch], gauges: &Batch) -> Tally {
        // Half the square of the distance to the boundary, in deviations, in each draw's direction.
        let mut reaches = [0.0; BATCH];
        for axis in axes {
            for lane in 0..BATCH {
                reaches[lane] = multiply_add::<S>(axis[lane], axis[lane], reaches[lane]);
            }
        }
        for lane in 0..BATCH {
            reaches[lane] *= 0.5 * self.pull / (gauges[lane] * gauges[lane]);
        }
        let chances = self.radius.chances_below::<S>(reaches);
        Tally { draws: BATCH as f64, sum: sum(&chances), squares: dot(&chances, &chances) }
    }

    /// Shows batches of standard normal draws to `is_enough`, axis by axis, with each one's gauge:
    /// the factor by which the body must be enlarged to hold it.
    fn draw_until(
        &self,
        seed: Seed,
        work: &mut Work,
        mut is_enough: impl FnMut(&[Batch], &Batch) -> bool,
    ) {
        let entries = self.poles.iter().map(Vec::len).sum();
        let mut rng = LaneRng::new(seed);
        let mut axes = Aligned::zeros(self.dimension);
        loop {
            progress::stop_if_asked();
            *work += (Work::rows(entries) + Work::terms(self.dimension)).times(BATCH);
            let gauges = dispatch!(self.simd, |simd| self.draw(simd, &mut rng, &mut axes));
            if is_enough(&axes, &gauges) {
                return;
            }
        }
    }

    /// Fills the axes with normal numbers, and returns the gauges.
    #[inline(always)]
    fn draw<S: Simd>(&self, _: S, rng: &mut LaneRng<{ BATCH / 2 }>, axes: &mut [Batch]) -> Batch {
        for axis in &mut *axes {
            let normals = rng.normal_pairs::<S>();
            for (y, &normal) in axis.iter_mut().zip(normals.as_flattened()) {
                *y = normal.into();
            }
        }
        let mut gauges = [0.0; BATCH];
        for pole in &self.poles {
            let mut heights = [0.0; BATCH];
            for &(axis, entry) in pole {
                add_scaled::<S, BATCH>(&mut heights, entry, &axes[axis]);
            }
            for lane in 0..BATCH {
                gauges[lane] = most(heights[lane], gauges[lane]);
            }
        }
        gauges
    }
}

/// The law of ½|z|² for a standard normal z, which is the gamma law of shape a = d/2.
///
/// Its distribution function is xᵃ e⁻ˣ Σₙ xⁿ / Γ(a + n + 1), here summed for a batch at once.
struct RadiusLaw {
    shape: f64,
    /// The chance of more than this is below 10⁻⁸.
    top: f64,
    /// The terms x^(a + n) / Γ(a + n + 1) at x = `top`, over the first of them.
    terms: Vec<f64>,
    log_first_term: f64,
}

impl RadiusLaw {
    fn new(dimension: usize) -> Self {
        let shape = 0.5 * dimension as f64;
        let top = shape + 6.0 * shape.sqrt() + 16.0;
        // The terms are Poisson probabilities of mean `top`, so they end as far past it again.
        let count = (top - shape + 6.0 * top.sqrt() + 8.0) as usize;
        let mut terms = vec![1.0; count];
        for n in 1..count {
            terms[n] = terms[n - 1] * top / (shape + n as f64);
        }
        Self { shape, top, terms, log_first_term: shape * top.ln() - ln_gamma(shape + 1.0) }
    }

    #[inline(always)]
    fn chances_below<S: Simd>(&self, mut shares: Batch) -> Batch {
        for share in &mut shares {
            *share = most(least(*share * self.top.recip(), 1.0), f64::MIN_POSITIVE);
        }
        let mut sums = [0.0; BATCH];
        for &term in self.terms.iter().rev() {
            for lane in 0..BATCH {
                sums[lane] = multiply_add::<S>(sums[lane], shares[lane], term);
            }
        }
        for (sum, share) in sums.iter_mut().zip(shares) {
            *sum *= exp_minus::<S>(
                self.top * share - self.shape * ln::<S>(share) - self.log_first_term,
            );
        }
        sums
    }
}

#[cfg(test)]
mod tests {
    use shiftbench_base::simd::Scalar;
    use statrs::function::gamma::gamma_lr;

    use super::*;

    #[test]
    fn the_radius_follows_the_incomplete_gamma_function() {
        for dimension in [1, 2, 3, 10, 51, 400, 5000] {
            let law = RadiusLaw::new(dimension);
            let points = std::array::from_fn(|lane| law.top * (lane + 1) as f64 / 30.0);
            for (x, chance) in points.into_iter().zip(law.chances_below::<Scalar>(points)) {
                assert!((chance - gamma_lr(law.shape, x)).abs() < 1e-8, "{dimension}, {x}");
            }
            let ends = std::array::from_fn(|lane| [0.0, f64::INFINITY][lane % 2]);
            let chances = law.chances_below::<Scalar>(ends);
            assert!(chances[0] < 1e-100 && (chances[1] - 1.0).abs() < 1e-8);
        }
    }
}
