//! The billiard walk (Polyak and Gryazina, 2014) and, under exp(c·x), exact reflective
//! Hamiltonian Monte Carlo: draw a Gaussian velocity, fly for a random time, reflect off the walls.
//!
//! A flight runs in `f32`, which doubles the rows in a vector and halves the table of reflections.
//! That is safe because the body is rounded and reflections are isometries: errors add up and do
//! not grow, to about 10⁻⁵ of the body's width. Positions stay in `f64`, and a flight is accepted
//! only after `f64` has confirmed every row that it ends near.

use nalgebra::DMatrix;
use pulp::{Simd, WithSimd};
use rand::RngExt;
use rand_distr::StandardNormal;

use super::flight::{Flight, LINE, Table};
use super::{Chains, Walker};
use crate::base::simd::dot;
use crate::base::{Error, Result, Rng, Seed, SimdLevel, Work, ensure};
use crate::sampling::Target;

/// Chains that take turns, so that one's reflection hides the latency of another's.
const WIDTH: usize = 4;
/// Flights between recomputing the slacks from the position.
const REFRESH: usize = 8;
/// A row whose `f32` slack is below this is checked in `f64`.
const NEAR: f32 = 0.01;

/// The billiard walk on one target. A reflection costs O(rows + d).
pub(crate) struct Billiard {
    target: Target,
    /// The unit normals, one in each column.
    normals: DMatrix<f64>,
    offsets: Vec<f64>,
    table: Table,
    /// The mean time of a flight.
    pub duration: f64,
    simd: SimdLevel,
}

impl Billiard {
    /// The table of reflections for this many rows takes 400 MB.
    pub const MAX_ROWS: usize = 10_000;

    pub fn new(target: Target, duration: f64, simd: SimdLevel) -> Result<Self> {
        ensure!(
            target.is_linear(),
            "the billiard walk needs a uniform or linear log-density: use the coordinate walk"
        );
        if target.chart.rows() > Self::MAX_ROWS {
            return Err(Error::Limit(format!(
                "the billiard walk takes at most {} rows: use the coordinate walk",
                Self::MAX_ROWS
            )));
        }
        let mut normals = target.chart.normals.transpose();
        let lengths = normals.column_iter_mut().map(|mut normal| normal.normalize_mut());
        // No flight reaches a wall this far away, and squares of it must fit in an `f32`.
        let offsets = lengths.zip(&target.chart.offsets).map(|(a, b)| (b / a).min(1e12)).collect();
        let table = Table::new(&normals, (!target.is_uniform()).then_some(&target.shape.slope));
        Ok(Self { target, normals, offsets, table, duration, simd })
    }
}

impl Walker for Billiard {
    fn target(&self) -> &Target {
        &self.target
    }

    fn width(&self) -> usize {
        WIDTH
    }

    fn start(&self, points: &[f64], seed: Seed) -> Box<dyn Chains + '_> {
        let chain = |(index, point): (usize, &[f64])| Chain {
            point: point.to_vec(),
            proposal: point.to_vec(),
            vector: vec![0.0; point.len()],
            flight: Flight::new(&self.table),
            rng: seed.index(index).rng(),
            until_refresh: 0,
        };
        let chains = points.chunks_exact(self.target.dimension()).enumerate().map(chain).collect();
        Box::new(Block { walk: self, chains, flights: 0, legs: 0 })
    }
}

struct Chain {
    point: Vec<f64>,
    proposal: Vec<f64>,
    vector: Vec<f32>,
    flight: Flight,
    rng: Rng,
    until_refresh: usize,
}

impl Chain {
    #[inline(always)]
    fn launch<S: Simd>(&mut self, simd: S, walk: &Billiard) {
        if self.until_refresh == 0 {
            self.vector.iter_mut().zip(&self.point).for_each(|(short, &y)| *short = y as f32);
            self.flight.place(simd, &walk.table, &self.vector, &walk.offsets);
            self.until_refresh = REFRESH;
        }
        self.until_refresh -= 1;
        self.vector.fill_with(|| self.rng.sample::<f64, _>(StandardNormal) as f32);
        // A fixed time could resonate with the body, as it does with a cube.
        let time = walk.duration * (0.5 + self.rng.random::<f64>());
        self.flight.launch(simd, &walk.table, &self.vector, time as f32);
    }

    /// Moves to where the flight ended, unless it was cut short or ended outside.
    #[inline(always)]
    fn land(&mut self, walk: &Billiard) {
        let displacement = self.flight.displacement(&walk.table);
        for ((new, old), step) in self.proposal.iter_mut().zip(&self.point).zip(displacement) {
            *new = old + f64::from(step);
        }
        let mut is_inside = self.flight.is_complete();
        let lines = self.flight.slacks(&walk.table).as_chunks::<LINE>().0;
        for (line, slacks) in lines.iter().enumerate() {
            if slacks.iter().fold(true, |is_clear, &slack| is_clear & (slack >= NEAR)) {
                continue;
            }
            for row in (0..LINE).filter(|&lane| slacks[lane] < NEAR).map(|lane| line * LINE + lane)
            {
                let normal = &walk.normals.as_slice()[row * self.point.len()..][..self.point.len()];
                is_inside &= dot(normal, &self.proposal) <= walk.offsets[row];
            }
        }
        if is_inside {
            std::mem::swap(&mut self.point, &mut self.proposal);
        } else {
            self.until_refresh = 0;
        }
    }
}

struct Block<'a> {
    walk: &'a Billiard,
    chains: Vec<Chain>,
    flights: usize,
    legs: usize,
}

struct Advance<'a, 'b>(&'a mut Block<'b>, usize);

impl WithSimd for Advance<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self(block, flights) = self;
        let walk = block.walk;
        // A flight caught in a corner is refused. Its reverse would be too, so no bias results.
        let most_legs = 1000 + (100.0 * walk.duration) as usize * walk.target.dimension();
        for _ in 0..flights {
            for chain in &mut block.chains {
                chain.launch(simd, walk);
            }
            for _ in 0..most_legs {
                let before = block.legs;
                for chain in &mut block.chains {
                    if !chain.flight.is_complete() {
                        chain.flight.fly_leg(simd, &walk.table);
                        block.legs += 1;
                    }
                }
                if block.legs == before {
                    break;
                }
            }
            for chain in &mut block.chains {
                chain.land(walk);
            }
            block.flights += WIDTH;
        }
    }
}

impl Chains for Block<'_> {
    fn advance(&mut self, steps: usize) {
        self.walk.simd.run(Advance(self, steps));
    }

    fn read(&self, points: &mut [f64]) {
        for (point, chain) in points.chunks_exact_mut(self.walk.normals.nrows()).zip(&self.chains) {
            point.copy_from_slice(&chain.point);
        }
    }

    fn work(&self) -> Work {
        let (dimension, rows) = self.walk.normals.shape();
        let products = self.flights + self.flights / REFRESH;
        Work::rows(rows * (self.legs + products * dimension))
    }

    fn cost(&self) -> f64 {
        let (dimension, rows) = self.walk.normals.shape();
        let (dimension, rows) = (dimension as f64, rows as f64);
        let per_row = if self.walk.target.is_uniform() { 1.8 } else { 6.0 };
        self.legs as f64 * (300.0 + per_row * rows + dimension)
            + self.flights as f64 * (500.0 + dimension * (60.0 + 0.4 * rows))
    }
}
