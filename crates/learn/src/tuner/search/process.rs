//! Gaussian-process regression on a few dozen noisy readings of the unit box.
//!
//! The prior has mean 0, and within one regime the covariance
//!
//! > k(r) = (1 − c) (1 + b r) e^(−r) + c e^(−8r), plus a constant for the regime's own level,
//!
//! where r is the distance with a weight on each axis. The first term lies between the Matérn
//! kernels of orders 1/2 and 3/2, and the second allows for jumps and narrow peaks. Between regimes
//! the covariance is ρ k(r). The weights, c and ρ climb the marginal likelihood.

use itertools::izip;
use serde::{Deserialize, Serialize};
use shiftbench_base::SimdLevel;
use shiftbench_base::lanes::{LANES, add_scaled, exp_minus, largest, least, sum};
use shiftbench_base::simd::{Aligned, Simd, dispatch, dot};

use crate::tuner::Tunable;

/// The most readings. A fit takes time in proportion to the cube of their number.
pub(super) const CAPACITY: usize = 48;

/// b.
const SMOOTHNESS: f64 = 0.67;
/// The prior variance of a regime's level.
const LEVEL: f64 = 0.58;
/// The prior's distance at which r is 1, in one dimension.
const LENGTH: f64 = 0.17;
/// That distance grows as this power of the dimension.
const LENGTH_GROWTH: f64 = 0.45;
/// The prior odds of c.
const ROUGH_ODDS: f64 = 0.21;
/// The prior odds of ρ.
const PERSISTENT_ODDS: f64 = 0.61;
/// The prior precision of the logarithm of a weight.
const WEIGHT_PRECISION: f64 = 0.43;
/// The prior precision of the log-odds of c and of ρ.
const ODDS_PRECISION: f64 = 0.41;
/// A step of the hyperparameters is this multiple of the gradient, and at most 1.
const STEP: f64 = 0.29;
/// None rises further above its prior than this, or a few cliffs would make all sites unrelated.
const MAX_RISE: f64 = 4.0;
/// Two labels of a choice are as far apart as two points at this squared distance.
const LABEL_GAP: f64 = 0.26;
/// In the worth of a reading, the weight of what it does to the mean.
const SURPRISE_WORTH: f64 = 0.029;
/// The least variance of a reading, which keeps the matrix well conditioned.
const JITTER: f64 = 1e-5;

type Row = [f64; CAPACITY];

/// A standardised payoff at a point of the unit box.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Reading {
    pub place: Vec<f64>,
    pub regime: usize,
    pub value: f64,
    pub variance: f64,
}

/// The hyperparameters, each as its distance from the prior's centre on a logarithmic scale.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Shape {
    pub weights: Vec<f64>,
    roughness: f64,
    persistence: f64,
}

impl Shape {
    pub fn new(dimension: usize) -> Self {
        Self { weights: vec![0.0; dimension], roughness: 0.0, persistence: 0.0 }
    }
}

/// A normal distribution of the standardised payoff at one point.
#[derive(Clone, Copy)]
pub(super) struct Belief {
    pub mean: f64,
    pub variance: f64,
}

struct Axis {
    places: Row,
    weight: f64,
    is_choice: bool,
}

impl Axis {
    /// What this axis adds to r² between two places.
    #[inline(always)]
    fn square(&self, a: f64, b: f64) -> f64 {
        self.weight * if self.is_choice && a != b { LABEL_GAP } else { (a - b) * (a - b) }
    }
}

/// The posterior.
pub(super) struct Process {
    pub readings: Vec<Reading>,
    axes: Vec<Axis>,
    regimes: Row,
    /// c.
    roughness: f64,
    /// ρ.
    persistence: f64,
    /// The readings' number, rounded up to whole vectors.
    width: usize,
    /// K⁻¹, where K is the covariance of the readings. It is 0 past their number.
    inverse: Aligned<Row>,
    /// K⁻¹ times the values.
    coefficients: Row,
    simd: SimdLevel,
}

impl Process {
    pub fn fit(mut readings: Vec<Reading>, shape: &Shape, parameters: &[Tunable]) -> Self {
        readings.iter_mut().for_each(|reading| reading.variance += JITTER);
        let column = |entry: &dyn Fn(&Reading) -> f64| -> Row {
            let mut row = [0.0; CAPACITY];
            row.iter_mut().zip(&readings).for_each(|(place, reading)| *place = entry(reading));
            row
        };
        let length = LENGTH * (shape.weights.len() as f64).powf(LENGTH_GROWTH);
        let axis = |index: usize| Axis {
            places: column(&|reading| reading.place[index]),
            weight: shape.weights[index].exp() / (length * length),
            is_choice: parameters[index].is_choice(),
        };
        let share = |odds: f64| odds / (1.0 + odds);
        let values = column(&|reading| reading.value);
        let mut process = Self {
            axes: (0..parameters.len()).map(axis).collect(),
            regimes: column(&|reading| reading.regime as f64),
            roughness: share(ROUGH_ODDS * shape.roughness.exp()),
            persistence: share(PERSISTENT_ODDS * shape.persistence.exp()),
            width: readings.len().next_multiple_of(LANES),
            inverse: Aligned::zeros(readings.len()),
            coefficients: [0.0; CAPACITY],
            simd: SimdLevel::best(),
            readings,
        };
        dispatch!(process.simd, |simd| process.solve(simd, &values));
        process
    }

    #[inline(always)]
    fn solve<S: Simd>(&mut self, _: S, values: &Row) {
        for (index, reading) in self.readings.iter().enumerate() {
            let mut row = self.covariances::<S>(&reading.place, reading.regime);
            row[index] += reading.variance;
            self.inverse[index] = row;
        }
        invert::<S>(&mut self.inverse);
        for (coefficient, row) in self.coefficients.iter_mut().zip(self.inverse.iter()) {
            *coefficient = dot(row, values);
        }
    }

    /// r from a place to each reading.
    #[inline(always)]
    fn distances(&self, place: &[f64]) -> Row {
        let mut row = [0.0; CAPACITY];
        for (axis, &x) in self.axes.iter().zip(place) {
            for (sum, &other) in row.iter_mut().zip(&axis.places) {
                *sum += axis.square(x, other);
            }
        }
        row[..self.width].iter_mut().for_each(|entry| *entry = entry.sqrt());
        row
    }

    /// The prior covariance of a place in a regime with each reading, and then zeros.
    #[inline(always)]
    pub fn covariances<S: Simd>(&self, place: &[f64], regime: usize) -> Row {
        let mut row = self.distances(place);
        for (entry, &other) in row[..self.width].iter_mut().zip(&self.regimes) {
            let (_, smooth, rough) = terms::<S>(*entry);
            let kernel = smooth + self.roughness * (rough - smooth);
            *entry =
                if other == regime as f64 { kernel + LEVEL } else { kernel * self.persistence };
        }
        row[self.readings.len()..].fill(0.0);
        row
    }

    /// The belief at a reading's own place and regime.
    pub fn at_reading(&self, index: usize) -> Belief {
        let Reading { value, variance, .. } = self.readings[index];
        Belief {
            mean: value - variance * self.coefficients[index],
            variance: (variance - variance * variance * self.inverse[index][index]).max(0.0),
        }
    }

    /// The belief at any place, unless it is not `wanted`. More variance must never make a belief
    /// less wanted: most places are then ruled out by a bound, in linear time.
    pub fn at(
        &self,
        place: &[f64],
        regime: usize,
        wanted: &dyn Fn(Belief) -> bool,
    ) -> Option<Belief> {
        dispatch!(self.simd, |simd| self.predict(simd, place, regime, wanted))
    }

    #[inline(always)]
    fn predict<S: Simd>(
        &self,
        _: S,
        place: &[f64],
        regime: usize,
        wanted: &dyn Fn(Belief) -> bool,
    ) -> Option<Belief> {
        let prior = 1.0 + LEVEL;
        let covariances = self.covariances::<S>(place, regime);
        let mean = dot(&covariances, &self.coefficients);
        // All the readings explain at least as much as any one does.
        let mut alone = covariances;
        for (entry, reading) in alone.iter_mut().zip(&self.readings) {
            *entry *= *entry / (prior + reading.variance);
        }
        if !wanted(Belief { mean, variance: prior - largest(&alone) }) {
            return None;
        }
        let mut solved = [0.0; CAPACITY];
        for (row, &covariance) in self.inverse.iter().zip(&covariances) {
            add_scaled::<S, CAPACITY>(&mut solved, covariance, row);
        }
        let variance = (prior - dot(&solved, &covariances)).max(0.0);
        Some(Belief { mean, variance }).filter(|&belief| wanted(belief))
    }

    /// The posterior mean of a regime's level.
    pub fn level(&self, regime: usize) -> f64 {
        let own = (0..self.readings.len()).filter(|&index| self.readings[index].regime == regime);
        LEVEL * own.map(|index| self.coefficients[index]).sum::<f64>()
    }

    /// How far the belief at a reading's place would move without that reading: the growth of its
    /// variance, plus a part of the square of the change in its mean.
    pub fn worth(&self, index: usize) -> f64 {
        let without = self.inverse[index][index].recip() - self.readings[index].variance;
        SURPRISE_WORTH * (without * self.coefficients[index]).powi(2) + without
            - self.at_reading(index).variance
    }

    /// Moves the hyperparameters of this fit one step up their posterior density.
    pub fn improve(&self, shape: &mut Shape) {
        let slopes = dispatch!(self.simd, |simd| self.gradient(simd));
        let climb = |value: &mut f64, slope: f64, precision: f64| {
            *value += (STEP * (slope - precision * *value)).clamp(-1.0, 1.0);
            *value = value.min(MAX_RISE);
        };
        for (weight, slope) in shape.weights.iter_mut().zip(slopes.weights) {
            climb(weight, slope, WEIGHT_PRECISION);
        }
        climb(&mut shape.roughness, slopes.roughness, ODDS_PRECISION);
        climb(&mut shape.persistence, slopes.persistence, ODDS_PRECISION);
    }

    /// That of the log marginal likelihood: ½ Σ (a aᵀ − K⁻¹) ∘ ∂K, where a is the coefficients.
    #[inline(always)]
    fn gradient<S: Simd>(&self, _: S) -> Shape {
        let Self { roughness, persistence, .. } = *self;
        let mut slopes = Shape::new(self.axes.len());
        for (index, reading) in self.readings.iter().enumerate() {
            let distances = self.distances(&reading.place);
            let [mut by_square, mut by_roughness, mut by_persistence] = [[0.0; CAPACITY]; 3];
            // By symmetry, the entries before the diagonal make up half of the sum.
            for other in 0..index.min(CAPACITY) {
                let r = distances[other];
                let (decay, smooth, rough) = terms::<S>(r);
                let is_same = self.regimes[other] == reading.regime as f64;
                let product = self.coefficients[index] * self.coefficients[other];
                let factor = if is_same { 1.0 } else { persistence };
                let weight = (product - self.inverse[index][other]) * factor;
                let by_distance =
                    (1.0 - roughness) * (SMOOTHNESS * decay - smooth) - 8.0 * roughness * rough;
                by_square[other] = weight * by_distance / (2.0 * r + f64::EPSILON);
                by_roughness[other] = weight * (rough - smooth);
                let kernel = smooth + roughness * (rough - smooth);
                by_persistence[other] = if is_same { 0.0 } else { weight * kernel };
            }
            for (slope, axis, &x) in izip!(&mut slopes.weights, &self.axes, &reading.place) {
                let mut squares = axis.places;
                squares.iter_mut().for_each(|entry| *entry = axis.square(x, *entry));
                *slope += dot(&by_square, &squares);
            }
            slopes.roughness += roughness * (1.0 - roughness) * sum(&by_roughness);
            slopes.persistence += (1.0 - persistence) * sum(&by_persistence);
        }
        slopes
    }
}

/// e^(−r), and the kernel's smooth and rough terms.
#[inline(always)]
fn terms<S: Simd>(r: f64) -> (f64, f64, f64) {
    let decay = exp_minus::<S>(least(r, 40.0));
    (decay, (1.0 + SMOOTHNESS * r) * decay, decay.powi(8))
}

/// Inverts a positive definite matrix in place, by sweeping its lower triangle on each pivot.
#[inline(always)]
fn invert<S: Simd>(matrix: &mut [Row]) {
    let mut column = [0.0; CAPACITY];
    for pivot in 0..matrix.len() {
        for (index, entry) in column.iter_mut().enumerate().take(matrix.len()) {
            *entry = matrix[index.max(pivot)][index.min(pivot)];
        }
        let reciprocal = column[pivot].recip();
        let blocks = column.as_chunks::<LANES>().0;
        for (index, row) in matrix.iter_mut().enumerate() {
            let factor = column[index] * reciprocal;
            for (sums, block) in row.as_chunks_mut().0.iter_mut().zip(&blocks[..=index / LANES]) {
                add_scaled::<S, LANES>(sums, -factor, block);
            }
        }
        for index in 0..matrix.len() {
            matrix[index.max(pivot)][index.min(pivot)] = column[index] * reciprocal;
        }
        matrix[pivot][pivot] = -reciprocal;
    }
    // The sweeps leave minus the inverse.
    let triangle = (0..matrix.len()).flat_map(|row| (0..=row).map(move |column| (row, column)));
    for (row, column) in triangle {
        matrix[row][column] = -matrix[row][column];
        matrix[column][row] = matrix[row][column];
    }
}
