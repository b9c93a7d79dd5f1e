//! Hit-and-run as published: a random direction, its chord, and a draw along the chord. A move
//! costs O(rows × d), and is vectorised across rows.

use rand::RngExt;
use rand_distr::StandardNormal;
use shiftbench_base::simd::{Simd, Vector, dispatch, dot, multiply_add};
use shiftbench_base::{Result, Rng, Seed, Work, progress};

use super::{Chains, HitAndRun, Temper, Tempered, check_finite, chord};
use crate::sampling::Target;

/// Steps between recomputing the slacks, whose rounding errors otherwise add up.
const REFRESH: usize = 64;

pub(super) fn step_cost(target: &Target) -> f64 {
    let (rows, dimension) = target.frame.normals.shape();
    (dimension * (rows * (dimension + 10) + 40 * dimension + 400)) as f64
}

pub(super) struct Chain<'a> {
    walk: &'a HitAndRun,
    point: Vec<f64>,
    direction: Vec<f64>,
    slacks: Vec<f64>,
    /// How fast each slack falls along `direction`.
    rates: Vec<f64>,
    /// Room for the points at which a closure is tried, in these coordinates and in the user's.
    moved: Vec<f64>,
    located: Vec<f64>,
    temper: Temper,
    rng: Rng,
    steps: usize,
    evaluations: usize,
    is_broken: bool,
}

impl<'a> Chain<'a> {
    pub fn new(walk: &'a HitAndRun, point: &[f64], seed: Seed) -> Self {
        let frame = &walk.target.frame;
        Self {
            walk,
            point: point.to_vec(),
            direction: point.to_vec(),
            slacks: vec![0.0; frame.rows()],
            rates: vec![0.0; frame.rows()],
            moved: point.to_vec(),
            located: vec![0.0; frame.origin.len()],
            temper: Temper::NONE,
            rng: seed.rng(),
            steps: 0,
            evaluations: 0,
            is_broken: false,
        }
    }

    /// Sets `rates` to the normals times `direction`.
    #[inline(always)]
    fn project<S: Simd>(&mut self) {
        let columns = self.walk.target.frame.normals.as_slice().chunks_exact(self.rates.len());
        self.rates.fill(0.0);
        for (column, &component) in columns.zip(&self.direction) {
            for (rate, &entry) in self.rates.iter_mut().zip(column) {
                *rate = multiply_add::<S>(entry, component, *rate);
            }
        }
    }

    #[inline(always)]
    fn chord<S: Simd>(&self, simd: S) -> (f64, f64) {
        // The extremes of rate / slack are the reciprocals of the chord's ends, with no branch.
        let rates = self.rates.chunks_exact(Vector::<S>::LANES);
        let slacks = self.slacks.chunks_exact(Vector::<S>::LANES);
        let last_rows = rates.remainder().iter().zip(slacks.remainder());
        let [mut least, mut most] = [Vector::splat(simd, 0.0); 2];
        for (rate, slack) in rates.zip(slacks) {
            let nearness = Vector::load(simd, rate, 0) / Vector::load(simd, slack, 0);
            (least, most) = (least.min(nearness), most.max(nearness));
        }
        let (mut least, mut most) = (least.extremes().0, most.extremes().1);
        for (rate, slack) in last_rows {
            (least, most) = (least.min(rate / slack), most.max(rate / slack));
        }
        // Where no row lies on one side, the chord has no end there, whatever the sign of the 0.
        (-least.abs().recip(), most.abs().recip())
    }

    #[inline(always)]
    fn draw_along(&mut self, (low, high): (f64, f64)) -> f64 {
        let target = &self.walk.target;
        let Temper { weight, pull } = self.temper;
        let point = &self.point;
        let direction = &self.direction;
        let mut slope = -pull * dot(point, direction);
        let mut bend = pull * dot(direction, direction);
        if target.closure.is_some() {
            let moved = &mut self.moved;
            let mut log_density = |t: f64| {
                self.evaluations += 1;
                moved.iter_mut().enumerate().for_each(|(i, y)| *y = point[i] + t * direction[i]);
                target.frame.locate(moved, &mut self.located);
                weight * target.closure_at(&self.located) + t * (slope - 0.5 * bend * t)
            };
            let here = log_density(0.0);
            let distance = chord::slice(log_density, here, (low, high), &mut self.rng);
            self.is_broken |= distance.is_none();
            return distance.unwrap_or(0.0);
        }
        self.evaluations += 1;
        slope += weight * dot(target.shape.slope.as_slice(), direction);
        if let Some(curvature) = &target.shape.curvature {
            for (column, component) in curvature.as_slice().chunks_exact(point.len()).zip(direction)
            {
                slope -= weight * component * dot(column, point);
                bend += weight * component * dot(column, direction);
            }
        }
        chord::quadratic(slope, bend, low, high, &mut self.rng)
    }

    /// As many moves as there are dimensions.
    #[inline(always)]
    fn step<S: Simd>(&mut self, simd: S) {
        if self.steps.is_multiple_of(REFRESH) {
            self.direction.copy_from_slice(&self.point);
            self.project::<S>();
            for (row, offset) in self.walk.target.frame.offsets.iter().enumerate() {
                self.slacks[row] = (offset - self.rates[row]).max(1e-100);
            }
        }
        for _ in 0..self.point.len() {
            self.direction.fill_with(|| self.rng.sample(StandardNormal));
            self.project::<S>();
            let distance = self.draw_along(self.chord(simd));
            for (y, component) in self.point.iter_mut().zip(&self.direction) {
                *y += distance * component;
            }
            for (slack, rate) in self.slacks.iter_mut().zip(&self.rates) {
                *slack = (*slack - distance * rate).max(1e-100);
            }
        }
        self.steps += 1;
    }
}

impl Chains for Chain<'_> {
    fn advance(&mut self, steps: usize) {
        for _ in 0..steps {
            progress::stop_if_asked();
            dispatch!(self.walk.simd, |simd| self.step(simd));
        }
    }

    fn read(&self, points: &mut [f64]) {
        points.copy_from_slice(&self.point);
    }

    fn work(&self) -> Work {
        let moves = self.steps * self.point.len();
        let products = moves + self.steps.div_ceil(REFRESH);
        Work::rows(products * self.walk.target.frame.normals.len())
            + Work::terms(self.evaluations)
            + Work::walk_steps(moves)
    }

    fn cost(&self) -> f64 {
        self.steps as f64 * self.walk.step_cost()
    }

    fn check(&self) -> Result<()> {
        check_finite(!self.is_broken)
    }
}

impl Tempered for Chain<'_> {
    fn set_temper(&mut self, temper: Temper) {
        self.temper = temper;
    }

    fn accumulate(&self, temper: Temper, totals: &mut [f64]) {
        totals[0] += temper.weight * self.walk.target.log_density(&self.point)
            - 0.5 * temper.pull * dot(&self.point, &self.point);
    }
}
