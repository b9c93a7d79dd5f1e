//! Draws from a log-concave density on a polytope: a tuned walk, its chains, and their draws.

use std::fmt;

use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;
use shiftbench_base::{Result, Seed, SimdLevel, Work, ensure, parallel, progress};

use super::back_transform::{BAND, BackTransform, GROUP};
use super::pilot::{Pilot, Tuned, repeat_columns};
use super::target::Frames;
use super::walks::{Chains, Piece, Walker};
use super::{Density, Diagnostics, FlightCounts, Walk};
use crate::geometry::{AffineFrame, Body};

/// The numbers that all chains together hold before [`WarmChains::stream`] hands them over: 8 MB.
const BATCH: usize = 1 << 20;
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
    walker: Box<dyn Walker>,
    back_transform: BackTransform,
    /// The points at which chains begin, which they take in turn, one in each column.
    starts: DMatrix<f64>,
    /// How many steps chains take before their first draw, and between draws.
    warm_up: usize,
    thinning: usize,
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
        let mut pilot_work = Work::default();
        progress::begin("Rounding", None);
        let frames = Frames::new(body, density, &mut pilot_work)?;
        let Tuned { walk, walker, mixing, ends } =
            Pilot::new(&frames, options, &mut pilot_work).choose()?;
        let frame = &walker.target().frame;
        let (starts, warm_up_times) = match &options.start {
            Some(start) => {
                (local_start(frame, start), WARM_UP_FROM_CORNER + frame.dimension() as f64)
            }
            None => (ends, WARM_UP),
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
            pilot_work,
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
        const STAGES: usize = 4;
        let most = Self::MAX_CHAINS;
        ensure!((1..=most).contains(&chains), "the number of chains must be from 1 to {most}");
        progress::begin("Warming up", Some(STAGES * chains));
        let starts = repeat_columns(&self.starts, chains);
        let threads = rayon::current_num_threads();
        let pieces = Piece::divide(&*self.walker, starts.as_slice(), threads, seed.child("chains"));
        let blocks = parallel::map(pieces, |piece| {
            let mut block = self.walker.start(piece.starts, piece.seed, piece.first);
            for stage in 0..STAGES {
                block.advance((self.warm_up + stage) / STAGES);
                progress::advance(piece.chains.len());
            }
            (block, piece.chains.len())
        });
        let coordinates = self.walker.target().frame.origin.len();
        Ok(WarmChains { sampler: self, blocks, chains, coordinates })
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
fn local_start(frame: &AffineFrame, start: &[f64]) -> DMatrix<f64> {
    let (orthogonal, triangular) = frame.basis.clone().qr().unpack();
    let mut local = orthogonal.tr_mul(&(DVector::from_column_slice(start) - &frame.origin));
    triangular.solve_upper_triangular_mut(&mut local);
    let gauge = (frame.poles() * &local).max();
    DMatrix::from_columns(&[local / (gauge + 1e-4).max(1.0)])
}

type Finish<'a> = dyn Fn(usize, &[f64]) -> Result<()> + Sync + 'a;

/// Chains that have forgotten their start. Each call goes on from where the last one ended.
pub struct WarmChains<'a> {
    sampler: &'a Sampler,
    /// Each block, with the number of its chains.
    blocks: Vec<(Box<dyn Chains + 'a>, usize)>,
    pub(crate) chains: usize,
    /// The numbers in a draw.
    pub(crate) coordinates: usize,
}

impl WarmChains<'_> {
    /// Draws `count` points in all, shared among the chains.
    pub fn sample(&mut self, count: usize) -> Result<Samples> {
        let before = self.work();
        let mut chains = vec![Vec::new(); self.chains];
        self.append(count, &mut chains, &|_, _| Ok(()))?;
        chains.retain(|chain| !chain.is_empty());
        Ok(Samples { chains, dimension: self.coordinates, work: self.work() - before })
    }

    /// Draws the same points in bounded memory.
    ///
    /// `receive` gets a chain's number and the coordinates of its next few draws.
    pub fn stream(
        &mut self,
        count: usize,
        mut receive: impl FnMut(usize, &[f64]) -> Result<()>,
    ) -> Result<()> {
        let batch = (BATCH / (self.chains * self.coordinates)).max(1) * self.chains;
        let mut buffers = vec![Vec::new(); self.chains];
        for done in (0..count).step_by(batch) {
            self.append(batch.min(count - done), &mut buffers, &|_, _| Ok(()))?;
            for (chain, buffer) in buffers.iter_mut().enumerate() {
                receive(chain, buffer)?;
                buffer.clear();
            }
        }
        Ok(())
    }

    /// How the billiard walk's flights have fared, those of the warm-up included. Other walks make
    /// none.
    pub fn flight_counts(&self) -> FlightCounts {
        let counts = || self.blocks.iter().map(|(block, _)| block.flight_counts());
        let flown = counts().map(|counts| counts.flown).sum();
        FlightCounts { flown, rejected: counts().map(|counts| counts.rejected).sum() }
    }

    /// Adds `count` draws in all to the chains' `buffers`. The first chains get one more draw if
    /// the count does not divide. `finish` gets each chain's number and buffer once it is complete.
    pub(crate) fn append(
        &mut self,
        count: usize,
        buffers: &mut [Vec<f64>],
        finish: &Finish<'_>,
    ) -> Result<()> {
        let (coordinates, dimension) = self.sampler.walker.target().frame.basis.shape();
        let rounds = count.div_ceil(self.chains);
        let Sampler { ref back_transform, thinning, .. } = *self.sampler;
        let width = self.blocks[0].1;
        let longer_chains = self.chains - (rounds * self.chains - count);
        // The bridge hands the blocks out in order, so they end in about that order too.
        let shares = self.blocks.iter_mut().zip(buffers.chunks_mut(width)).enumerate().par_bridge();
        shares.try_for_each(|(index, ((block, size), buffers))| {
            // Lengths change at every draw, so those of two threads must not share a cache line.
            let mut own: Vec<_> = buffers.iter_mut().map(std::mem::take).collect();
            own.iter_mut().for_each(|buffer| buffer.reserve_exact(rounds * coordinates + BAND));
            let mut points = vec![0.0; size.next_multiple_of(GROUP) * dimension];
            let report_every = (4096 / thinning / (dimension * dimension)).max(1);
            for round in 1..=rounds {
                block.advance(thinning);
                block.read(&mut points[..*size * dimension]);
                back_transform.append(&points, &mut own);
                if round % report_every == 0 {
                    progress::advance(*size * report_every);
                }
            }
            buffers.swap_with_slice(&mut own);
            block.check()?;
            let finishing = parallel::try_map((index * width..).zip(buffers), |(chain, buffer)| {
                if chain >= longer_chains {
                    buffer.truncate(buffer.len() - coordinates);
                }
                finish(chain, buffer)
            });
            finishing.map(drop)
        })
    }

    /// What the chains have cost so far, the warm-up included.
    pub fn work(&self) -> Work {
        self.blocks.iter().map(|(block, _)| block.work()).sum()
    }
}

impl fmt::Debug for WarmChains<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("WarmChains").field("chains", &self.chains).finish_non_exhaustive()
    }
}

/// Draws held in memory, in the user's coordinates.
#[derive(Clone, Debug)]
pub struct Samples {
    chains: Vec<Vec<f64>>,
    dimension: usize,
    work: Work,
}

impl Samples {
    /// Every draw, one whole chain after another.
    pub fn points(&self) -> impl Iterator<Item = &[f64]> {
        self.chains.iter().flat_map(|chain| chain.chunks_exact(self.dimension))
    }

    /// Each chain, as the coordinates of one draw after another.
    pub fn chains(&self) -> &[Vec<f64>] {
        &self.chains
    }

    /// How well the chains mixed, unless they are too short to tell.
    pub fn diagnostics(&self) -> Option<Diagnostics> {
        Diagnostics::of(&self.chains, self.dimension)
    }

    /// What the draws cost, the warm-up left out.
    pub fn work(&self) -> Work {
        self.work
    }
}
