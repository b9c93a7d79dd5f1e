//! Keeps any number of draws, in bounded memory, until they can be written a chain at a time.

use std::borrow::Cow;
use std::io::Write;

use rayon::prelude::*;
use shiftbench_base::{Locate, Result, progress};

use super::draws::{DrawFormat, DrawWriter};
use super::spool::Spool;
use crate::sampling::{Diagnostics, WarmChains};

/// The numbers that stay in memory: 128 MB.
const IN_MEMORY: usize = 1 << 24;
/// The most draws of a chain, and the most numbers in all, that the diagnostics examine.
const EXAMINED_DRAWS: usize = 10_000;
const EXAMINED_NUMBERS: usize = 1 << 23;
/// The numbers that are formatted together, unless they are a whole chain of up to `LONGEST_RUN`.
const RUN: usize = 1 << 13;
const LONGEST_RUN: usize = 1 << 18;
/// The draws of each chain before an effective sample size is first believed.
const LEAST_DRAWS: usize = 32;

/// The draws of some chains: the first in memory, and the rest in a temporary file.
#[derive(Debug)]
pub struct StoredDraws {
    /// Each chain's first draws, and the rest.
    heads: Vec<Vec<f64>>,
    tails: Spool,
    dimension: usize,
    /// The draws that the heads can hold, and the draws that there are, over all chains.
    capacity: usize,
    count: usize,
}

impl StoredDraws {
    /// A store with no draws yet.
    pub fn new(chains: usize, dimension: usize) -> Self {
        Self::within(IN_MEMORY, chains, dimension)
    }

    fn within(numbers: usize, chains: usize, dimension: usize) -> Self {
        let capacity = (numbers / (chains * dimension)).max(Diagnostics::MIN_DRAWS) * chains;
        let heads = vec![Vec::new(); chains];
        Self { heads, tails: Spool::new(chains), dimension, capacity, count: 0 }
    }

    /// The number of draws, over all chains.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Makes `count` draws in an empty store, and writes one whole chain after another. Unless the
    /// chains are very long, each is written as it ends, while the later ones still walk.
    pub fn draw_and_write(
        &mut self,
        chains: &mut WarmChains<'_>,
        count: usize,
        format: &DrawFormat,
        out: &mut (dyn Write + Send),
    ) -> Result<()> {
        debug_assert_eq!(self.count, 0);
        if count > self.capacity || count / self.heads.len() * self.dimension > LONGEST_RUN {
            self.draw(chains, count)?;
            return self.write(format, out);
        }
        progress::begin("Drawing", Some(count));
        self.count = count;
        let writer = DrawWriter::new(out, format, (self.heads.len(), count, self.dimension))?;
        chains.append(count, &mut self.heads, &|chain, draws| writer.put(chain, draws))
    }

    /// Makes `count` more draws.
    fn draw(&mut self, chains: &mut WarmChains<'_>, count: usize) -> Result<()> {
        progress::begin("Drawing", Some(count));
        let in_memory = count.min(self.capacity.saturating_sub(self.count));
        chains.append(in_memory, &mut self.heads, &|_, _| Ok(()))?;
        chains.stream(count - in_memory, |chain, draws| {
            self.tails.push(chain, draws).at(|| "a temporary file")
        })?;
        self.count += count;
        Ok(())
    }

    /// Draws until the bulk and the tail effective sample size of every coordinate reach `wanted`,
    /// or until there are `most` draws. Returns the last diagnostics.
    pub fn draw_until(
        &mut self,
        chains: &mut WarmChains<'_>,
        wanted: f64,
        most: usize,
    ) -> Result<Option<Diagnostics>> {
        let mut goal = (1.25 * wanted).max((LEAST_DRAWS * self.heads.len()) as f64);
        loop {
            let count = (goal.min(most as f64) as usize).next_multiple_of(self.heads.len());
            self.draw(chains, count.min(most) - self.count)?;
            let Some(mixing) = self.diagnostics() else { return Ok(None) };
            let reached = mixing.least_ess() * self.count as f64 / mixing.draws as f64;
            if reached >= wanted || self.count >= most {
                return Ok(Some(mixing));
            }
            // Aiming high makes another round rare, and with it the bias of stopping when the
            // estimate happens to look good.
            goal = self.count as f64 * (1.1 * wanted / reached).min(8.0);
        }
    }

    /// The diagnostics of the first draws of each chain, which are all of them unless they are
    /// many.
    pub fn diagnostics(&self) -> Option<Diagnostics> {
        let affordable = EXAMINED_NUMBERS / (self.heads.len() * self.dimension);
        let examined = affordable.clamp(Diagnostics::MIN_DRAWS, EXAMINED_DRAWS) * self.dimension;
        let heads = self.heads.iter().map(|head| &head[..examined.min(head.len())]);
        Diagnostics::of(&heads.collect::<Vec<_>>(), self.dimension)
    }

    /// Writes one whole chain after another.
    pub fn write(&self, format: &DrawFormat, out: &mut (dyn Write + Send)) -> Result<()> {
        progress::begin("Writing", Some(self.count));
        let writer = DrawWriter::new(out, format, (self.heads.len(), self.count, self.dimension))?;
        let runs = self.heads.iter().enumerate().flat_map(|(chain, head)| {
            let head =
                head.chunks(RUN.next_multiple_of(self.dimension)).map(|run| Ok(Cow::Borrowed(run)));
            head.chain(self.tails.runs(chain).map(|run| run.map(Cow::Owned)))
        });
        runs.enumerate().par_bridge().try_for_each(|(number, run)| {
            let run = run.at(|| "a temporary file")?;
            progress::advance(run.len() / self.dimension);
            writer.put(number, &run)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geometry::{Body, Polytope};
    use crate::sampling::{Density, Sampler};
    use shiftbench_base::Seed;

    #[test]
    fn draws_that_overflow_memory_are_written_as_those_that_fit() {
        let body = Body::new(&Polytope::simplex(3).unwrap()).unwrap();
        let sampler = Sampler::new(&body, &Density::uniform(), &Default::default()).unwrap();
        let text = |memory| {
            let mut stored = StoredDraws::within(memory, 37, 3);
            let mut chains = sampler.warm_up(37, Seed(1)).unwrap();
            let format = DrawFormat::Csv(vec![String::from("x"); 3]);
            let mut text = Vec::new();
            stored.draw_and_write(&mut chains, 1003, &format, &mut text).unwrap();
            String::from_utf8(text).unwrap()
        };
        assert_eq!(text(300), text(IN_MEMORY));
        assert_eq!(text(300).lines().count(), 1 + 1003);
    }
}
