//! A measure as weighted points, stored in SIMD lanes.

use nalgebra::DMatrix;
use rand::RngExt;
use shiftbench_base::lanes::{LANES, Lanes, combine};
use shiftbench_base::logs::log_sum_exp;
use shiftbench_base::simd::{Aligned, Simd, dispatch, dot};
use shiftbench_base::{Rng, SimdLevel};

use super::tilting::tilt_weights;

/// exp(`log_mass`) times a distribution on some points.
#[derive(Clone)]
pub(super) struct WeightedPoints {
    pub dimension: usize,
    /// Blocks of `LANES` points, each with a row for every axis. Spare lanes repeat a point.
    pub blocks: Aligned<Lanes>,
    /// They sum to 1.
    pub weights: Vec<f64>,
    pub log_mass: f64,
}

/// What multiplying a sample by a function would make of it.
pub(super) struct Tilt {
    pub weights: Vec<f64>,
    /// The logarithm of the function's mean.
    pub log_gain: f64,
}

impl WeightedPoints {
    /// No points and no mass.
    pub fn empty(dimension: usize) -> Self {
        let blocks = Aligned::zeros(0);
        Self { dimension, blocks, weights: Vec::new(), log_mass: f64::NEG_INFINITY }
    }

    /// Points of equal weight.
    pub fn of<'a>(
        dimension: usize,
        points: impl Iterator<Item = &'a [f64]>,
        log_mass: f64,
    ) -> Self {
        let mut sample = Self { log_mass, ..Self::empty(dimension) };
        points.for_each(|point| sample.push(point.iter().copied(), 0.0));
        sample.weights = vec![1.0 / sample.len() as f64; sample.len()];
        sample
    }

    /// Points of total mass 1, a whole number of blocks of them. `fill` is called for each axis in
    /// turn, and writes that coordinate of every point.
    pub fn by_axis(dimension: usize, count: usize, mut fill: impl FnMut(&mut [f64])) -> Self {
        debug_assert!(count.is_multiple_of(LANES));
        let mut blocks = Aligned::<Lanes>::zeros(count / LANES * dimension);
        let mut coordinates = vec![[0.0; LANES]; count / LANES];
        for axis in 0..dimension {
            fill(coordinates.as_flattened_mut());
            let rows = blocks[axis..].iter_mut().step_by(dimension);
            rows.zip(&coordinates).for_each(|(row, lanes)| *row = *lanes);
        }
        Self { dimension, blocks, weights: vec![1.0 / count as f64; count], log_mass: 0.0 }
    }

    pub fn len(&self) -> usize {
        self.weights.len()
    }

    pub fn point(&self, index: usize) -> impl Iterator<Item = f64> {
        let block = &self.blocks[index / LANES * self.dimension..][..self.dimension];
        block.iter().map(move |axis| axis[index % LANES])
    }

    /// A point drawn by its weight.
    pub fn draw(&self, rng: &mut Rng) -> Vec<f64> {
        self.point(systematic(&self.weights, 1, rng)[0]).collect()
    }

    /// Adds a point. The caller sees to it that the weights sum to 1.
    pub fn push(&mut self, point: impl Iterator<Item = f64>, weight: f64) {
        let block = self.len() / LANES;
        let lane = self.len() % LANES;
        if lane == 0 {
            self.blocks.grow(self.dimension);
        }
        let axes = self.blocks[block * self.dimension..].iter_mut();
        axes.zip(point).for_each(|(axis, coordinate)| axis[lane..].fill(coordinate));
        self.weights.push(weight);
    }

    /// The mean of some values, one for each lane.
    pub fn mean(&self, values: &[Lanes]) -> f64 {
        dot(&self.weights, &values.as_flattened()[..self.len()])
    }

    /// The effect of multiplying by exp(`rate` × `values`), for a `rate` that is not negative.
    pub fn tilt(&self, rate: f64, values: &[Lanes], simd: SimdLevel) -> Tilt {
        let mut weights = self.weights.clone();
        let values = &values.as_flattened()[..self.len()];
        let log_gain = dispatch!(simd, |simd| tilt_weights(simd, &mut weights, rate, values));
        Tilt { weights, log_gain }
    }

    pub fn apply(&mut self, tilt: Tilt) {
        self.weights = tilt.weights;
        self.log_mass += tilt.log_gain;
    }

    /// Adds exp(`log_mass`) times another distribution on the same points.
    pub fn add(&mut self, log_mass: f64, weights: &[f64]) {
        let total = log_sum_exp([self.log_mass, log_mass].into_iter());
        let (old, new) = ((self.log_mass - total).exp(), (log_mass - total).exp());
        for (own, other) in self.weights.iter_mut().zip(weights) {
            *own = old * *own + new * other;
        }
        self.log_mass = total;
    }

    /// Adds another sample.
    pub fn absorb(&mut self, other: &Self) {
        let weights = [&vec![0.0; self.len()], &other.weights[..]].concat();
        (0..other.len()).for_each(|index| self.push(other.point(index), 0.0));
        self.add(other.log_mass, &weights);
    }

    /// The same mass, shared equally among the chosen points.
    pub fn select(&self, chosen: &[usize]) -> Self {
        let dimension = self.dimension;
        let old = &*self.blocks;
        let mut blocks = Aligned::<Lanes>::zeros(chosen.len().div_ceil(LANES) * dimension);
        for (block, indices) in blocks.chunks_exact_mut(dimension).zip(chosen.chunks(LANES)) {
            for lane in 0..LANES {
                let index = indices[lane.min(indices.len() - 1)];
                let source = &old[index / LANES * dimension..][..dimension];
                block.iter_mut().zip(source).for_each(|(to, from)| to[lane] = from[index % LANES]);
            }
        }
        let weights = vec![1.0 / chosen.len() as f64; chosen.len()];
        Self { dimension, blocks, weights, log_mass: self.log_mass }
    }

    pub fn resampled(&self, count: usize, rng: &mut Rng) -> Self {
        self.select(&systematic(&self.weights, count, rng))
    }

    /// Multiplies every point by a matrix.
    pub fn transform(&mut self, matrix: &DMatrix<f64>, simd: SimdLevel) {
        let columns = matrix.transpose();
        dispatch!(simd, |simd| transform(simd, &columns, &mut self.blocks));
    }

    /// The points, one in each row.
    pub fn matrix(&self) -> DMatrix<f64> {
        let blocks = &*self.blocks;
        DMatrix::from_fn(self.len(), self.dimension, |index, axis| {
            blocks[index / LANES * self.dimension + axis][index % LANES]
        })
    }
}

/// Kish's effective number of points, given weights that sum to 1.
pub(super) fn effective_size(weights: &[f64]) -> f64 {
    dot(weights, weights).recip()
}

/// Systematic resampling: each index comes up `count` times its share, rounded up or down.
pub(super) fn systematic(weights: &[f64], count: usize, rng: &mut Rng) -> Vec<usize> {
    let gap = weights.iter().sum::<f64>() / count as f64;
    // Rounding can leave a remainder, which must not land on a point of no weight.
    let last = weights.iter().rposition(|&weight| weight > 0.0).unwrap_or(0);
    let offset = rng.random::<f64>();
    let mut index = 0;
    let mut passed = 0.0;
    let next = |draw| {
        while index < last && passed + weights[index] <= (draw as f64 + offset) * gap {
            (index, passed) = (index + 1, passed + weights[index]);
        }
        index
    };
    (0..count).map(next).collect()
}

#[inline(always)]
fn transform<S: Simd>(_: S, columns: &DMatrix<f64>, blocks: &mut [Lanes]) {
    let mut old = Aligned::zeros(columns.nrows());
    for block in blocks.chunks_exact_mut(old.len()) {
        old.copy_from_slice(block);
        for (axis, column) in block.iter_mut().zip(columns.as_slice().chunks_exact(old.len())) {
            *axis = combine::<S>(column, &old);
        }
    }
}
