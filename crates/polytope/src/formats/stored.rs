//! Keeps any number of draws, in bounded memory, until they can be written a chain at a time.

use std::borrow::Cow;
use std::cell::OnceCell;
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

/// Some chains and their draws: the first in memory, and the rest in a temporary file.
#[derive(Debug)]
pub struct StoredDraws<'a> {
    /// The chains that make the draws.
    pub source: WarmChains<'a>,
    /// The number of draws, over all chains.
    pub count: usize,
    /// How many of them the heads can hold.
    capacity: usize,
    /// Each chain's first draws, and the rest.
    heads: Vec<Vec<f64>>,
    tails: Spool,
    diagnostics: OnceCell<Option<Diagnostics>>,
}

impl<'a> StoredDraws<'a> {
    /// A store with no draws yet.
    pub fn new(source: WarmChains<'a>) -> Self {
        let length = IN_MEMORY / (source.chains * source.coordinates);
        Self {
            count: 0,
            capacity: length.max(Diagnostics::MIN_DRAWS) * source.chains,
            heads: vec![Vec::new(); source.chains],
            tails: Spool::new(source.chains),
            diagnostics: OnceCell::new(),
            source,
        }
    }

    /// Makes `count` draws in an empty store, or fewer if they reach an effective sample size of
    /// `ess`, and writes one whole chain after another. If their length is known and moderate, each
    /// is written as it ends, while the later ones still walk.
    pub fn draw_and_write(
        &mut self,
        count: usize,
        ess: Option<u64>,
        format: &DrawFormat,
        out: &mut (dyn Write + Send),
    ) -> Result<()> {
        debug_assert_eq!(self.count, 0);
        let WarmChains { chains, coordinates, .. } = self.source;
        if let Some(ess) = ess {
            self.draw_until(ess as f64, count)?;
        } else if count > self.capacity || count / chains * coordinates > LONGEST_RUN {
            self.draw(count)?;
        } else {
            progress::begin("Drawing", Some(count));
            self.count = count;
            let writer = DrawWriter::new(out, format, (chains, count, coordinates))?;
            return self
                .source
                .append(count, &mut self.heads, &|chain, run| writer.put(chain, run));
        }
        self.write(&DrawWriter::new(out, format, (chains, self.count, coordinates))?)
    }

    /// Makes `count` more draws.
    fn draw(&mut self, count: usize) -> Result<()> {
        progress::begin("Drawing", Some(count));
        let in_memory = count.min(self.capacity.saturating_sub(self.count));
        self.source.append(in_memory, &mut self.heads, &|_, _| Ok(()))?;
        self.source.stream(count - in_memory, |chain, draws| {
            self.tails.push(chain, draws).at(|| "a temporary file")
        })?;
        self.count += count;
        self.diagnostics.take();
        Ok(())
    }

    /// Draws until the bulk and the tail effective sample size of every coordinate reach `wanted`,
    /// or until there are `most` draws.
    fn draw_until(&mut self, wanted: f64, most: usize) -> Result<()> {
        let mut goal = (1.25 * wanted).max((LEAST_DRAWS * self.heads.len()) as f64);
        loop {
            let count = (goal.min(most as f64) as usize).next_multiple_of(self.heads.len());
            self.draw(count.min(most) - self.count)?;
            let Some(mixing) = self.diagnostics() else { return Ok(()) };
            let reached = mixing.least_ess() * self.count as f64 / mixing.draws as f64;
            if reached >= wanted || self.count >= most {
                return Ok(());
            }
            // Aiming high makes another round rare, and with it the bias of stopping when the
            // estimate happens to look good.
            goal = self.count as f64 * (1.1 * wanted / reached).min(8.0);
        }
    }

    /// The diagnostics of the first draws of each chain, which are all of them unless they are
    /// many.
    pub fn diagnostics(&self) -> Option<Diagnostics> {
        let WarmChains { chains, coordinates, .. } = self.source;
        let affordable = EXAMINED_NUMBERS / (chains * coordinates);
        let examined = affordable.clamp(Diagnostics::MIN_DRAWS, EXAMINED_DRAWS) * coordinates;
        let heads = self.heads.iter().map(|head| &head[..examined.min(head.len())]);
        *self.diagnostics.get_or_init(|| Diagnostics::of(&Vec::from_iter(heads), coordinates))
    }

    /// Writes one whole chain after another.
    fn write(&self, writer: &DrawWriter<'_>) -> Result<()> {
        progress::begin("Writing", Some(self.count));
        let Self { heads, tails, source: WarmChains { coordinates, .. }, .. } = self;
        let runs = heads.iter().enumerate().flat_map(|(chain, head)| {
            let head = head.chunks(RUN.next_multiple_of(*coordinates)).map(|run| Ok(run.into()));
            head.chain(tails.runs(chain).map(|run| run.map(Cow::Owned)))
        });
        runs.enumerate().par_bridge().try_for_each(|(number, run)| {
            let run = run.at(|| "a temporary file")?;
            progress::advance(run.len() / coordinates);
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
        let text = |capacity| {
            let chains = sampler.warm_up(37, Seed(1)).unwrap();
            let mut stored = StoredDraws { capacity, ..StoredDraws::new(chains) };
            let format = DrawFormat::Csv(vec![String::from("x"); 3]);
            let mut text = Vec::new();
            stored.draw_and_write(1003, None, &format, &mut text).unwrap();
            String::from_utf8(text).unwrap()
        };
        assert_eq!(text(8 * 37), text(IN_MEMORY));
        assert_eq!(text(8 * 37).lines().count(), 1 + 1003);
    }
}
