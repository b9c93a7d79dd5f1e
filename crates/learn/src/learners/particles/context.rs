//! What the replicates share.

use rand::RngExt;
use rand::seq::SliceRandom;
use shiftbench_base::lanes::LANES;
use shiftbench_base::parallel::try_map_counting;
use shiftbench_base::{Result, Rng, Seed, SimdLevel, Work, ensure};
use shiftbench_polytope::{Body, Density, Polytope, Sampler, SamplerOptions};

use super::region::Region;
use crate::learners::Rule;
use crate::learners::weighted_points::WeightedPoints;
use crate::payoff::history::History;
use crate::support::memory::check_memory;

pub(super) struct Context {
    pub rule: Rule,
    /// The points are in its coordinates. A box is the unit cube there, so that its walls, and any
    /// cuts parallel to them, each depend on one coordinate. Any other domain is round.
    pub history: History,
    /// For each replicate, ln Z of each round played. They define the density that moves preserve.
    pub log_weights: Vec<Vec<f64>>,
    /// The domain, in those coordinates.
    pub domain: Region,
    /// Draws from a domain that is not a box.
    sampler: Option<Sampler>,
    /// The points in each cohort of each replicate.
    pub particles: usize,
    pub replicates: usize,
    pub simd: SimdLevel,
}

/// The random numbers that a computation draws on, and the work that it has done.
pub(super) struct Resources {
    pub rng: Rng,
    pub work: Work,
}

impl Resources {
    pub fn new(seed: Seed) -> Self {
        Self { rng: seed.rng(), work: Work::default() }
    }

    /// A seed for tasks that run in parallel.
    pub fn seed(&mut self) -> Seed {
        Seed(self.rng.random())
    }
}

/// How hard [`Particles`](super::Particles) works.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ParticlesOptions {
    /// The points in each cohort of each replicate, at least 16. The default is 256.
    pub particles: usize,
    /// The replicates, whose spread gives the error bars. The default is 8.
    pub replicates: usize,
    /// Whether terms with one normal or one region share their work. The default is true.
    pub grouping: bool,
    /// The seed.
    pub seed: Seed,
    /// The instruction set.
    pub simd: SimdLevel,
}

impl Default for ParticlesOptions {
    fn default() -> Self {
        Self {
            particles: 256,
            replicates: 8,
            grouping: true,
            seed: Seed(0),
            simd: SimdLevel::best(),
        }
    }
}

impl ParticlesOptions {
    /// About the most memory that the particles take in a game of this many rounds.
    pub(crate) fn bytes(&self, dimension: usize, shares: bool, rounds: usize) -> f64 {
        // One cohort has two more samples beside it while it moves. With sharing there are also
        // the recent restarts, and up to two cohorts for each doubling of the age.
        let younger = if shares { 2.0 + 1.5 * (rounds as f64).log2() } else { 0.0 };
        let points = (3.0 + younger) * self.particles as f64 * self.replicates as f64;
        points * (dimension + 3) as f64 * size_of::<f64>() as f64
    }
}

impl Context {
    pub fn new(domain: &Polytope, rule: Rule, options: &ParticlesOptions) -> Result<Self> {
        let &ParticlesOptions { particles, replicates, grouping, seed, simd } = options;
        ensure!(particles >= 16, "it takes at least 16 particles, not {particles}");
        ensure!(replicates >= 2, "error bars take at least 2 replicates, not {replicates}");
        check_memory(options.bytes(domain.dimension(), rule.share() > 0.0, 1), "the particles")?;
        let body = Body::solid(domain)?;
        let (frame, sampler) = match domain.as_unit_cube() {
            Some(cube) => (cube, None),
            None => {
                let (frame, body) = body.rounded()?;
                (frame, Some(uniform_sampler(&body, seed, simd)?))
            }
        };
        let domain = Region { sides: frame.polytope()?.inequalities().to_vec() };
        let history = History::new(frame, grouping);
        let particles = particles.next_multiple_of(16);
        let log_weights = vec![Vec::new(); replicates];
        Ok(Self { rule, history, log_weights, domain, sampler, particles, replicates, simd })
    }

    pub fn is_box(&self) -> bool {
        self.sampler.is_none()
    }

    pub fn dimension(&self) -> usize {
        self.history.frame.dimension()
    }

    /// The points in each cohort, over all the replicates.
    pub fn population(&self) -> f64 {
        (self.particles * self.replicates) as f64
    }

    /// The tries in each replicate of an estimate that is more than a pilot.
    pub fn full_tries(&self) -> usize {
        (self.particles / 8).max(LANES)
    }

    /// A new uniform sample for each replicate.
    pub fn uniform_samples(&self, resources: &mut Resources) -> Result<Vec<WeightedPoints>> {
        let seed = resources.seed();
        try_map_counting(0..self.replicates, &mut resources.work, |replicate, work| {
            self.uniform(self.particles, seed.index(replicate), work)
        })
    }

    /// Uniform points of total mass 1. In a box they are a Latin hypercube sample.
    pub fn uniform(&self, count: usize, seed: Seed, work: &mut Work) -> Result<WeightedPoints> {
        if let Some(sampler) = &self.sampler {
            let draws = sampler.sample(count, 16, seed)?;
            *work += draws.work();
            return Ok(WeightedPoints::of(self.dimension(), draws.points(), 0.0));
        }
        *work += Work::rows(count * self.dimension());
        let mut rng = seed.rng();
        let mut strata: Vec<usize> = (0..count).collect();
        Ok(WeightedPoints::by_axis(self.dimension(), count, |coordinates| {
            strata.shuffle(&mut rng);
            for (coordinate, &stratum) in coordinates.iter_mut().zip(&strata) {
                *coordinate = (stratum as f64 + rng.random::<f64>()) / count as f64;
            }
        }))
    }
}

pub(super) fn uniform_sampler(body: &Body, seed: Seed, simd: SimdLevel) -> Result<Sampler> {
    let mut options = SamplerOptions::default();
    options.seed = seed;
    options.simd = simd;
    Sampler::new(body, &Density::uniform(), &options)
}
