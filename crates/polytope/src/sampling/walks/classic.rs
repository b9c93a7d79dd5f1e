//! Hit-and-run as published: a random direction, its chord, and a draw along the chord.

use pulp::{Simd, WithSimd};
use rand::RngExt;
use rand_distr::StandardNormal;
use shiftbench_base::simd::{dot, multiply_add};
use shiftbench_base::{Result, Rng, Seed, SimdLevel, Work, progress};

use super::{Annealer, Chains, Temper, Tempered, Walker, check_finite, chord};
use crate::sampling::Target;

/// Steps between recomputing the slacks, whose rounding errors otherwise add up.
const REFRESH: usize = 64;

/// Classic hit-and-run. A move costs O(rows × d), and is vectorised across rows.
pub(crate) struct Classic {
    target: Target,
    simd: SimdLevel,
}

impl Classic {
    pub fn new(target: Target, simd: SimdLevel) -> Self {
        Self { target, simd }
    }
}

impl Walker for Classic {
    fn target(&self) -> &Target {
        &self.target
    }

    fn width(&self) -> usize {
        1
    }

    fn start_some(&self, points: &[f64], seed: Seed, first: usize) -> Box<dyn Chains + '_> {
        self.start_tempered(points, seed, first)
    }
}

impl Annealer for Classic {
    fn start_tempered(&self, point: &[f64], seed: Seed, _: usize) -> Box<dyn Tempered + '_> {
        let rows = vec![0.0; self.target.frame.rows()];
        let size = self.target.frame.origin.len();
        Box::new(Chain {
            walk: self,
            point: point.to_vec(),
            direction: point.to_vec(),
            slacks: rows.clone(),
            rates: rows,
            located: vec![0.0; self.target.closure.as_ref().map_or(0, |_| size)],
            moved: point.to_vec(),
            temper: Temper::NONE,
            rng: seed.rng(),
            steps: 0,
            evaluations: 0,
            is_broken: false,
        })
    }

    fn step_cost(&self) -> f64 {
        let (rows, dimension) = self.target.frame.normals.shape();
        (dimension * (rows * (dimension + 10) + 40 * dimension + 400)) as f64
    }
}

struct Chain<'a> {
    walk: &'a Classic,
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

impl Chain<'_> {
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
        let (rates, last_rates) = S::as_simd_f64s(&self.rates);
        let (slacks, last_slacks) = S::as_simd_f64s(&self.slacks);
        let (mut least, mut most) = (simd.splat_f64s(0.0), simd.splat_f64s(0.0));
        for (&rate, &slack) in rates.iter().zip(slacks) {
            let nearness = simd.div_f64s(rate, slack);
            (least, most) = (simd.min_f64s(least, nearness), simd.max_f64s(most, nearness));
        }
        let (mut least, mut most) = (simd.reduce_min_f64s(least), simd.reduce_max_f64s(most));
        for (rate, slack) in last_rates.iter().zip(last_slacks) {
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
}

struct Step<'a, 'b>(&'a mut Chain<'b>);

impl WithSimd for Step<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let chain = self.0;
        if chain.steps.is_multiple_of(REFRESH) {
            chain.direction.copy_from_slice(&chain.point);
            chain.project::<S>();
            for (row, offset) in chain.walk.target.frame.offsets.iter().enumerate() {
                chain.slacks[row] = (offset - chain.rates[row]).max(1e-100);
            }
        }
        for _ in 0..chain.point.len() {
            chain.direction.fill_with(|| chain.rng.sample(StandardNormal));
            chain.project::<S>();
            let distance = chain.draw_along(chain.chord(simd));
            for (y, component) in chain.point.iter_mut().zip(&chain.direction) {
                *y += distance * component;
            }
            for (slack, rate) in chain.slacks.iter_mut().zip(&chain.rates) {
                *slack = (*slack - distance * rate).max(1e-100);
            }
        }
        chain.steps += 1;
    }
}

impl Chains for Chain<'_> {
    /// Moves every chain by this many steps.
    fn advance(&mut self, steps: usize) {
        for _ in 0..steps {
            progress::stop_if_asked();
            self.walk.simd.run(Step(self));
        }
    }

    fn read(&self, points: &mut [f64]) {
        points.copy_from_slice(&self.point);
    }

    /// The work done so far.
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
        check_finite(self.is_broken)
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
