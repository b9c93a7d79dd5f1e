//! The inner loop of the billiard walk: move to a wall, reflect, and find the next wall, in one
//! pass over the rows.
//!
//! A flight is held as each row's slack and the rate at which it falls. Reflecting off row i
//! subtracts a multiple of row i of A·Aᵀ from the rates, so no leg touches A itself. The
//! displacement and velocity ride along at the end, as rows that are never hit.

use nalgebra::{DMatrix, DVector};
use pulp::Simd;

use crate::base::simd::Aligned;

/// The `f32`s in a cache line. Every run of rows is padded to a multiple of it.
pub(super) const LINE: usize = 16;
/// The slack of padding, and the least that a real row is given, so that no ratio is 0/0.
const FAR: f32 = 1e12;
const TOUCHING: f32 = 1e-12;

/// What flights in one body share.
pub(super) struct Table {
    /// The padded numbers of walls, and of walls and coordinates together.
    walls: usize,
    stride: usize,
    /// For each wall, its normal's products with every normal and then with every axis.
    reflections: Aligned<f32>,
    /// For each axis, every normal's entry on it.
    columns: Aligned<f32>,
    /// How fast each rate grows under gravity, if there is any.
    gravity: Option<Aligned<f32>>,
}

impl Table {
    /// `normals` has a unit normal in each column.
    pub fn new(normals: &DMatrix<f64>, gravity: Option<&DVector<f64>>) -> Self {
        let (dimension, rows) = normals.shape();
        let walls = rows.next_multiple_of(LINE);
        let stride = walls + dimension.next_multiple_of(LINE);
        let copy = |to: &mut [f32], from: &[f64]| {
            to.iter_mut().zip(from).for_each(|(short, &long)| *short = long as f32);
        };
        let transposed = normals.transpose();
        let mut reflections = Aligned::zeros(rows * stride);
        // In bands, so that A·Aᵀ never exists whole in `f64`.
        for (band, lines) in reflections.chunks_mut(256 * stride).enumerate() {
            let band = normals.columns(256 * band, lines.len() / stride);
            let products = &transposed * band;
            for (row, line) in lines.chunks_exact_mut(stride).enumerate() {
                copy(line, products.column(row).as_slice());
                copy(&mut line[walls..], band.column(row).as_slice());
            }
        }
        let mut columns = Aligned::zeros(dimension * walls);
        for (to, from) in columns.chunks_exact_mut(walls).zip(transposed.column_iter()) {
            copy(to, from.as_slice());
        }
        let gravity = gravity.map(|gravity| {
            let mut line = Aligned::zeros(stride);
            copy(&mut line, (&transposed * gravity).as_slice());
            copy(&mut line[walls..], gravity.as_slice());
            line
        });
        Self { walls, stride, reflections, columns, gravity }
    }

    /// Writes each normal's product with `vector`.
    #[inline(always)]
    fn project<S: Simd>(&self, simd: S, vector: &[f32], products: &mut [f32]) {
        let products = S::as_mut_simd_f32s(&mut products[..self.walls]).0;
        let (columns, length) = (S::as_simd_f32s(&self.columns).0, products.len());
        products.fill(simd.splat_f32s(0.0));
        // Four columns at a time, to load and store the products a quarter as often.
        let (fours, rest) = vector.as_chunks::<4>();
        for (four, columns) in fours.iter().zip(columns.chunks_exact(4 * length)) {
            let (first, second) = (&columns[..length], &columns[length..][..length]);
            let (third, fourth) =
                (&columns[2 * length..][..length], &columns[3 * length..][..length]);
            for index in 0..length {
                let mut sum = products[index];
                for (column, &component) in [first, second, third, fourth].into_iter().zip(four) {
                    sum = simd.mul_add_e_f32s(column[index], simd.splat_f32s(component), sum);
                }
                products[index] = sum;
            }
        }
        for (&component, column) in rest.iter().rev().zip(columns.rchunks_exact(length)) {
            for (sum, &entry) in products.iter_mut().zip(column) {
                *sum = simd.mul_add_e_f32s(entry, simd.splat_f32s(component), *sum);
            }
        }
    }
}

/// One chain's flight.
pub(super) struct Flight {
    /// The walls' slacks, then the displacement negated.
    slacks: Aligned<f32>,
    /// How fast each of those falls.
    rates: Aligned<f32>,
    /// The time left after the coming leg.
    remaining: f32,
    next: Leg,
}

#[derive(Clone, Copy)]
enum Leg {
    /// The first wall is still to be found.
    Launch,
    To {
        wall: usize,
        time: f32,
    },
    Last {
        time: f32,
    },
    Landed,
}

impl Flight {
    pub fn new(table: &Table) -> Self {
        let line = Aligned::zeros(table.stride);
        Self { slacks: line.clone(), rates: line, remaining: 0.0, next: Leg::Landed }
    }

    /// Recomputes the slacks at a point.
    #[inline(always)]
    pub fn place<S: Simd>(&mut self, simd: S, table: &Table, point: &[f32], offsets: &[f64]) {
        table.project(simd, point, &mut self.slacks);
        self.slacks.iter_mut().zip(offsets).for_each(|(slack, &b)| *slack = b as f32 - *slack);
        self.slacks[offsets.len()..table.walls].fill(FAR);
    }

    #[inline(always)]
    pub fn launch<S: Simd>(&mut self, simd: S, table: &Table, velocity: &[f32], time: f32) {
        table.project(simd, velocity, &mut self.rates);
        self.rates[table.walls..][..velocity.len()].copy_from_slice(velocity);
        self.slacks[table.walls..].fill(0.0);
        (self.remaining, self.next) = (time, Leg::Launch);
    }

    #[inline(always)]
    pub fn is_complete(&self) -> bool {
        matches!(self.next, Leg::Landed)
    }

    #[inline(always)]
    pub fn slacks(&self, table: &Table) -> &[f32] {
        &self.slacks[..table.walls]
    }

    #[inline(always)]
    pub fn displacement(&self, table: &Table) -> impl Iterator<Item = f32> {
        self.slacks[table.walls..].iter().map(|negated| -negated)
    }

    /// Flies the coming leg, reflects at its end and plans the next.
    #[inline(always)]
    pub fn fly_leg<S: Simd>(&mut self, simd: S, table: &Table) {
        match &table.gravity {
            Some(gravity) => self.fly::<S, true>(simd, table, gravity),
            None => self.fly::<S, false>(simd, table, &table.reflections[..table.stride]),
        }
    }

    /// Without `FALLS`, `gravity` is only a slice of the right length.
    #[inline(always)]
    fn fly<S: Simd, const FALLS: bool>(&mut self, simd: S, table: &Table, gravity: &[f32]) {
        let (wall, time, kick) = match self.next {
            Leg::To { wall, time } => {
                let gained = if FALLS { time * gravity[wall] } else { 0.0 };
                (wall, time, -2.0 * (self.rates[wall] + gained))
            }
            Leg::Last { time } => (0, time, 0.0),
            Leg::Launch | Leg::Landed => (0, 0.0, 0.0),
        };
        let (length, walls) = (table.stride / S::F32_LANES, table.walls / S::F32_LANES);
        let mut rows = Rows::<S, FALLS> {
            slacks: &mut S::as_mut_simd_f32s(&mut self.slacks).0[..length],
            rates: &mut S::as_mut_simd_f32s(&mut self.rates).0[..length],
            reflection: &S::as_simd_f32s(&table.reflections[wall * table.stride..]).0[..length],
            gravity: &S::as_simd_f32s(gravity).0[..length],
            time: simd.splat_f32s(time),
            kick: simd.splat_f32s(kick),
            simd,
        };
        let is_last = matches!(self.next, Leg::Last { .. });
        for index in if is_last { 0 } else { walls }..length {
            rows.advance(index);
        }
        if is_last {
            self.next = Leg::Landed;
            return;
        }
        // Two tournaments, because one would wait on its own latency.
        let (mut even, mut odd) = (Soonest::new(simd), Soonest::new(simd));
        let walls = walls.min(length);
        for pair in 0..walls / 2 {
            even.challenge(simd, rows.impact(2 * pair), 2 * pair);
            odd.challenge(simd, rows.impact(2 * pair + 1), 2 * pair + 1);
        }
        if walls % 2 == 1 {
            even.challenge(simd, rows.impact(walls - 1), walls - 1);
        }
        let (wall, time) = even.against(simd, odd);
        self.next = if time < self.remaining {
            self.remaining -= time;
            Leg::To { wall, time }
        } else {
            Leg::Last { time: self.remaining }
        };
    }
}

/// One leg's view of the rows, a vector at a time.
struct Rows<'a, S: Simd, const FALLS: bool> {
    slacks: &'a mut [S::f32s],
    rates: &'a mut [S::f32s],
    reflection: &'a [S::f32s],
    gravity: &'a [S::f32s],
    time: S::f32s,
    kick: S::f32s,
    simd: S,
}

impl<S: Simd, const FALLS: bool> Rows<'_, S, FALLS> {
    /// Applies the leg and the reflection, and returns the new slacks and rates.
    #[inline(always)]
    fn advance(&mut self, index: usize) -> (S::f32s, S::f32s) {
        let (simd, mut rate) = (self.simd, self.rates[index]);
        let mut mean_rate = rate;
        if FALLS {
            let half_time = simd.mul_f32s(self.time, simd.splat_f32s(0.5));
            mean_rate = simd.mul_add_e_f32s(half_time, self.gravity[index], rate);
            rate = simd.mul_add_e_f32s(self.time, self.gravity[index], rate);
        }
        let slack = simd.negate_mul_add_e_f32s(self.time, mean_rate, self.slacks[index]);
        let rate = simd.mul_add_e_f32s(self.kick, self.reflection[index], rate);
        (self.slacks[index], self.rates[index]) = (slack, rate);
        (slack, rate)
    }

    /// Advances, and returns each row's time to impact as a distance over a speed.
    /// A row that is never hit has a speed that is not positive.
    #[inline(always)]
    fn impact(&mut self, index: usize) -> (S::f32s, S::f32s) {
        let (simd, (slack, rate)) = (self.simd, self.advance(index));
        let slack = simd.max_f32s(slack, simd.splat_f32s(TOUCHING));
        if !FALLS {
            return (slack, rate);
        }
        // The first root of slack − rate·t − ½ gravity·t², in the form that does not cancel.
        // Where there is none the square root is NaN, which loses every comparison.
        let (gravity, twice) = (self.gravity[index], simd.add_f32s(slack, slack));
        let root = simd.sqrt_f32s(simd.mul_add_e_f32s(gravity, twice, simd.mul_f32s(rate, rate)));
        let sum = simd.add_f32s(root, simd.abs_f32s(rate));
        let is_closing = simd.greater_than_f32s(rate, simd.splat_f32s(0.0));
        (simd.select_f32s(is_closing, twice, sum), simd.select_f32s(is_closing, sum, gravity))
    }
}

/// Each lane's earliest impact so far. Fractions are compared by cross-multiplying, at a third
/// of the cost of dividing.
struct Soonest<S: Simd> {
    distance: S::f32s,
    speed: S::f32s,
    vector: S::u32s,
}

impl<S: Simd> Soonest<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        let (distance, speed) = (simd.splat_f32s(1.0), simd.splat_f32s(0.0));
        Self { distance, speed, vector: simd.splat_u32s(0) }
    }

    #[inline(always)]
    fn challenge(&mut self, simd: S, (distance, speed): (S::f32s, S::f32s), vector: usize) {
        self.merge(simd, Self { distance, speed, vector: simd.splat_u32s(vector as u32) });
    }

    #[inline(always)]
    fn merge(&mut self, simd: S, rival: Self) {
        let wins = simd.greater_than_f32s(
            simd.mul_f32s(rival.speed, self.distance),
            simd.mul_f32s(self.speed, rival.distance),
        );
        self.distance = simd.select_f32s(wins, rival.distance, self.distance);
        self.speed = simd.select_f32s(wins, rival.speed, self.speed);
        self.vector = simd.select_u32s(wins, rival.vector, self.vector);
    }

    /// The row that is hit first among both tournaments, and when.
    #[inline(always)]
    fn against(mut self, simd: S, rival: Self) -> (usize, f32) {
        self.merge(simd, rival);
        let times = [simd.div_f32s(self.distance, self.speed)];
        let times: &[f32] = bytemuck::cast_slice(&times);
        // Positive floats order as integers do. With the lane in the lowest bits, which costs
        // nothing that `f32` has not already lost, one minimum finds both the time and the lane.
        let mut least = u32::MAX;
        for (lane, time) in times.iter().enumerate() {
            least = least.min(time.to_bits() & !(LINE as u32 - 1) | lane as u32);
        }
        let lane = least as usize % S::F32_LANES;
        let vector = bytemuck::cast_slice::<_, u32>(&[self.vector])[lane];
        (vector as usize * S::F32_LANES + lane, times[lane])
    }
}
