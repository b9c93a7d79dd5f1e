//! Chains that are ready to draw, and their draws.

use std::fmt;

use rayon::prelude::*;
use shiftbench_base::{Result, Seed, Work, progress};

use super::back_transform::{BAND, GROUP};
use super::walks::{Chains, Piece};
use super::{Diagnostics, FlightCounts, Sampler};

/// The numbers that all chains together hold before [`WarmChains::stream`] hands them over: 8 MB.
const BATCH: usize = 1 << 20;

type Finish<'a> = dyn Fn(usize, &[f64]) -> Result<()> + Sync + 'a;

/// Chains that have forgotten their start. Each call goes on from where the last one ended.
pub struct WarmChains<'a> {
    sampler: &'a Sampler,
    /// Each block, with the number of its chains.
    blocks: Vec<(Box<dyn Chains + 'a>, usize)>,
    chains: usize,
}

/// Draws held in memory, in the user's coordinates.
#[derive(Clone, Debug)]
pub struct Samples {
    chains: Vec<Vec<f64>>,
    dimension: usize,
    work: Work,
}

impl<'a> WarmChains<'a> {
    pub(super) fn new(sampler: &'a Sampler, chains: usize, seed: Seed) -> Self {
        const STAGES: usize = 4;
        progress::begin("Warming up", Some(STAGES * chains));
        let start = |piece: Piece| {
            let size = piece.chains.len();
            let starts = sampler.starts.chunks(sampler.walker.target().dimension()).cycle();
            let starts: Vec<_> = starts.skip(piece.chains.start).take(size).collect();
            let mut block = sampler.walker.start(&starts.concat(), piece.seed, piece.first);
            for stage in 0..STAGES {
                block.advance((sampler.warm_up + stage) / STAGES);
                progress::advance(size);
            }
            (block, size)
        };
        let pieces =
            Piece::divide(chains, sampler.walker.width(), rayon::current_num_threads(), seed);
        let blocks = pieces.into_par_iter().map(start).collect();
        Self { sampler, blocks, chains }
    }

    /// Draws `count` points in all, shared among the chains.
    pub fn sample(&mut self, count: usize) -> Result<Samples> {
        let dimension = self.sampler.walker.target().frame.origin.len();
        let before = self.work();
        let mut chains = vec![Vec::new(); self.chains];
        self.append(count, &mut chains, &|_, _| Ok(()))?;
        chains.retain(|chain| !chain.is_empty());
        Ok(Samples { chains, dimension, work: self.work() - before })
    }

    /// Draws the same points in bounded memory, and returns the work done.
    ///
    /// `receive` gets a chain's number and the coordinates of its next few draws.
    pub fn stream(
        &mut self,
        count: usize,
        mut receive: impl FnMut(usize, &[f64]) -> Result<()>,
    ) -> Result<Work> {
        let coordinates = self.sampler.walker.target().frame.origin.len();
        let batch = (BATCH / (self.chains * coordinates)).max(1) * self.chains;
        let before = self.work();
        let mut buffers = vec![Vec::new(); self.chains];
        for done in (0..count).step_by(batch) {
            self.append(batch.min(count - done), &mut buffers, &|_, _| Ok(()))?;
            for (chain, buffer) in buffers.iter_mut().enumerate() {
                receive(chain, buffer)?;
                buffer.clear();
            }
        }
        Ok(self.work() - before)
    }

    /// How the billiard walk's flights have fared, those of the warm-up included. Other walks make
    /// none.
    pub fn flight_counts(&self) -> FlightCounts {
        self.blocks.iter().map(|(block, _)| block.flight_counts()).sum()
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
            buffers.par_iter_mut().enumerate().try_for_each(|(lane, buffer)| {
                let chain = index * width + lane;
                if chain >= longer_chains {
                    buffer.truncate(buffer.len() - coordinates);
                }
                finish(chain, buffer)
            })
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
