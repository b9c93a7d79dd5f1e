//! Draws from a log-concave density on a polytope.

use std::fmt;

use nalgebra::DVector;
use shiftbench_base::{Result, Seed, SimdLevel, Work, ensure, progress};

use super::back_transform::BackTransform;
use super::pilot::{Pilot, Tuned};
use super::target::Frames;
use super::walks::Walker;
use super::{Density, Samples, Walk, WarmChains};
use crate::geometry::{AffineFrame, Body};

/// The draws to tune for, when the caller has not said.
const USUAL_COUNT: usize = 32_768;
/// What examining and printing one number costs, in the units of a walk's cost.
const PRINTING_COST: f64 = 400.0;

/// The warm-up, in autocorrelation times. By default chains begin where the pilot run's ended, so
/// they need only part from each other, and this leaves a correlation of e⁻⁸. A user's start may be
/// a corner, which takes longer to leave in more dimensions.
const WARM_UP: f64 = 4.0;
const WARM_UP_FROM_CORNER: f64 = 40.0;
/// The steps for which the mirror walk may swing in time, which its autocorrelation time hides.
const SWING_TIME: f64 = 5.0;

/// How to sample. The default chooses everything.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SamplerOptions {
    /// How the chains move.
    pub walk: Walk,
    /// The steps between draws. By default, enough for an effective size of half the count.
    pub thinning: Option<usize>,
    /// About how many draws will be wanted in all. The pilot run spends in proportion: for few
    /// draws it tries fewer walks, and for many it measures more finely. By default, 32,768.
    pub expected_count: Option<usize>,
    /// Where the chains begin their warm-up. By default, where the pilot run's chains ended.
    pub start: Option<Vec<f64>>,
    /// The seed of the pilot run.
    pub seed: Seed,
    /// The instruction set.
    pub simd: SimdLevel,
    /// Whether the draws will be examined and turned into text.
    #[doc(hidden)]
    pub is_printed: bool,
}

/// A walk tuned to one density on one body.
pub struct Sampler {
    walk: Walk,
    pub(super) walker: Box<dyn Walker>,
    pub(super) back_transform: BackTransform,
    /// The points at which chains begin, which they take in turn.
    pub(super) starts: Vec<f64>,
    /// How many steps chains take before their first draw, and between draws.
    pub(super) warm_up: usize,
    pub(super) thinning: usize,
    pilot_work: Work,
}

impl Sampler {
    /// The most chains that one call may run.
    pub const MAX_CHAINS: usize = 1024;

    /// How many chains suit this many draws: enough to occupy many threads, so long as each has 256
    /// draws to repay its warm-up. It is a multiple of 32 that divides the count, if there is one.
    pub fn chains_for(count: usize) -> usize {
        let most = (count / 256).clamp(32, Self::MAX_CHAINS) / 32;
        32 * (1..=most).rfind(|groups| count.is_multiple_of(32 * groups)).unwrap_or(most)
    }

    /// Rounds the body under the density and tunes the walk by a pilot run.
    ///
    /// An unbounded body is refused unless the density has a finite integral on it. That of a
    /// closure cannot be known to.
    pub fn new(body: &Body, density: &Density, options: &SamplerOptions) -> Result<Self> {
        ensure!(options.thinning != Some(0), "the thinning must be at least 1");
        options.start.iter().try_for_each(|start| body.check_contains(start))?;
        let count = options.expected_count.unwrap_or(USUAL_COUNT);
        let mut pilot = Pilot::new(count, body.dimension(), options);
        progress::begin("Rounding", None);
        let frames = Frames::new(body, density, &mut pilot.work)?;
        let Tuned { walk, walker, mixing, ends } = pilot.tune(&frames, options.walk)?;
        let frame = &walker.target().frame;
        let (starts, warm_up_times) = match &options.start {
            Some(start) => (
                local_start(frame, start).data.into(),
                WARM_UP_FROM_CORNER + frame.dimension() as f64,
            ),
            None => (ends.data.into(), WARM_UP),
        };
        let least_time = if walk == Walk::Mirror { SWING_TIME } else { 1.0 };
        let output_cost =
            if options.is_printed { PRINTING_COST * frame.origin.len() as f64 } else { 0.0 };
        Ok(Self {
            walk,
            back_transform: BackTransform::new(frame, options.simd),
            walker,
            starts,
            warm_up: (warm_up_times * mixing.autocorrelation_time.max(least_time)) as usize,
            thinning: options.thinning.unwrap_or(mixing.thinning(output_cost)),
            pilot_work: pilot.work,
        })
    }

    /// The walk in use, which is never [`Walk::Auto`].
    pub fn walk(&self) -> Walk {
        self.walk
    }

    /// The steps between draws.
    pub fn thinning(&self) -> usize {
        self.thinning
    }

    /// What rounding and tuning cost.
    pub fn pilot_work(&self) -> Work {
        self.pilot_work
    }

    /// Draws `count` points from `chains` chains, on rayon's threads.
    ///
    /// The first chains get one more draw if the count does not divide. The draws depend on the
    /// seed and not on the number of threads.
    pub fn sample(&self, count: usize, chains: usize, seed: Seed) -> Result<Samples> {
        self.warm_up(chains, seed)?.sample(count)
    }

    /// Starts chains and runs them until they have forgotten their start.
    pub fn warm_up(&self, chains: usize, seed: Seed) -> Result<WarmChains<'_>> {
        let most = Self::MAX_CHAINS;
        ensure!((1..=most).contains(&chains), "the number of chains must be from 1 to {most}");
        Ok(WarmChains::new(self, chains, seed.child("chains")))
    }
}

impl fmt::Debug for Sampler {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("Sampler");
        fields.field("walk", &self.walk()).field("thinning", &self.thinning());
        fields.finish_non_exhaustive()
    }
}

/// A user's point in the frame's coordinates, drawn just inside if it lies on the boundary.
fn local_start(frame: &AffineFrame, start: &[f64]) -> DVector<f64> {
    let (orthogonal, triangular) = frame.basis.clone().qr().unpack();
    let mut local = orthogonal.tr_mul(&(DVector::from_column_slice(start) - &frame.origin));
    triangular.solve_upper_triangular_mut(&mut local);
    let gauge = (frame.poles() * &local).max();
    local / (gauge + 1e-4).max(1.0)
}
