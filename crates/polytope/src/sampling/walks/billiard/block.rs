//! A block of billiard chains: launches their flights, and judges where they land.

use shiftbench_base::lanes::LaneRng;
use shiftbench_base::simd::{Aligned, Simd, Vector, Vector32, dispatch};
use shiftbench_base::{Seed, Work, progress};

use super::Billiard;
use super::flight::Flights;
use super::product::{LINE, Line, TILE, combine, parts};
use crate::sampling::walks::{Chains, FlightCounts};

/// A step is rejected if this many flights in a row end beyond an open row.
const MOST_STRAYS: u8 = 4;

pub(super) struct Block<'a> {
    walk: &'a Billiard,
    flights: Flights,
    rng: LaneRng<LINE>,
    /// Where each chain last was inside the body.
    point: Aligned<[f64; LINE]>,
    /// Where its next flight begins, which may be beyond an open row.
    proposal: Aligned<[f64; LINE]>,
    is_placed: bool,
    counts: FlightCounts,
}

/// Each chain's least slack, in `f32`, and the rounding error that it may hold.
struct Clearance {
    walls: Line,
    open_rows: Line,
    error: Line,
}

impl<'a> Block<'a> {
    pub fn new(walk: &'a Billiard, points: &[f64], seed: Seed, first: usize) -> Self {
        let dimension = walk.target.dimension();
        let mut point = Aligned::<[f64; LINE]>::zeros(dimension);
        for (lane, start) in points.chunks_exact(dimension).enumerate() {
            point.iter_mut().zip(start).for_each(|(lanes, &y)| lanes[lane] = y);
        }
        let counted = if walk.counts_hits { walk.walls.count() } else { 0 };
        Self {
            walk,
            flights: walk.table.flights(points.len() / dimension, dimension, counted),
            rng: LaneRng::from_lane(seed, first),
            proposal: point.clone(),
            point,
            is_placed: false,
            counts: FlightCounts::default(),
        }
    }

    /// Draws a velocity and a time for each chain that has steps `due`.
    #[inline(always)]
    fn launch<S: Simd>(&mut self, due: &[usize; LINE]) {
        let is_any_resting = due[..self.flights.chains].contains(&0);
        let before = is_any_resting.then(|| self.rng.clone());
        for pair in self.flights.velocity.as_chunks_mut::<2>().0 {
            *pair = self.rng.normal_pairs::<S>();
        }
        let uniforms = self.rng.short_uniforms();
        let duration = self.walk.duration as f32;
        for lane in 0..LINE {
            // A fixed time could resonate with the body, as it does with a cube.
            let time = duration * (0.5 + uniforms[lane]);
            self.flights.time[lane] = if due[lane] > 0 { time } else { 0.0 };
        }
        // A chain's random numbers must not depend on which chains share its block.
        if let Some(before) = before {
            (0..LINE)
                .filter(|&lane| due[lane] == 0)
                .for_each(|lane| self.rng.rewind(lane, &before));
        }
    }

    #[inline(always)]
    fn fly<S: Simd>(&mut self, simd: S) {
        let flights = &mut self.flights;
        self.walk.table.fly(simd, flights, self.walk.most_legs());
        for (proposal, displacement) in self.proposal.iter_mut().zip(&*flights.displacement) {
            let mut long = [0.0; LINE];
            for lane in 0..LINE {
                long[lane] = f64::from(displacement[lane]);
            }
            // Explicit vectors, or the compiler gathers across the axes instead.
            for index in 0..LINE / Vector::<S>::LANES {
                let sum = Vector::load(simd, proposal, index) + Vector::load(simd, &long, index);
                sum.store(proposal, index);
            }
        }
    }

    /// Makes the proposals the starts of the next flights.
    #[inline(always)]
    fn place<S: Simd>(&mut self, simd: S) -> Clearance {
        let mut error = [0.0; LINE];
        for (position, proposal) in self.flights.position.iter_mut().zip(&*self.proposal) {
            let mut short = [0.0; LINE];
            for lane in 0..LINE {
                short[lane] = proposal[lane] as f32;
            }
            for part in 0..parts::<S>() {
                let y = Vector32::load(simd, &short, part);
                y.mul_add(y, Vector32::load(simd, &error, part)).store(&mut error, part);
            }
            *position = short;
        }
        let relative = 2.0 * f32::EPSILON * (self.point.len() as f32 + 4.0).sqrt();
        for error in &mut error {
            *error = relative * error.sqrt();
        }
        let walls = self.walk.table.place(simd, &mut self.flights);
        let mut open_rows = [f32::INFINITY; LINE];
        let open = &self.walk.open;
        for (band, offsets) in
            open.normals.iter().zip(open.offsets.as_flattened().as_chunks::<TILE>().0)
        {
            for part in 0..parts::<S>() {
                let heights = combine(simd, band, 0, &self.flights.position, part);
                let mut least = Vector32::load(simd, &open_rows, part);
                for (&offset, height) in offsets.iter().zip(heights) {
                    least = least.min(height.constant(offset) - height);
                }
                least.store(&mut open_rows, part);
            }
        }
        self.is_placed = true;
        Clearance { walls, open_rows, error }
    }

    /// Accepts, rejects or prolongs each chain's step.
    #[inline(always)]
    fn land(&mut self, clearance: &Clearance, due: &mut [usize; LINE], strays: &mut [u8; LINE]) {
        let mut are_all_clear = true;
        for lane in 0..LINE {
            let error = clearance.error[lane];
            let is_clear = (clearance.walls[lane] > error) & (clearance.open_rows[lane] > error);
            are_all_clear &= is_clear & (self.flights.time[lane] == 0.0);
        }
        if are_all_clear {
            self.point.copy_from_slice(&self.proposal);
            *due = due.map(|due| due.saturating_sub(1));
            *strays = [0; LINE];
        } else {
            self.land_each(clearance, due, strays);
        }
    }

    #[cold]
    fn land_each(
        &mut self,
        clearance: &Clearance,
        due: &mut [usize; LINE],
        strays: &mut [u8; LINE],
    ) {
        for lane in 0..LINE {
            if due[lane] == 0 {
                continue;
            }
            let error = clearance.error[lane];
            let exact = || self.proposal.iter().map(|lanes| lanes[lane]).collect::<Vec<_>>();
            let is_within = |slack: f32, rows: &super::Walls| {
                slack > error || (slack >= -error && rows.contain(&exact()))
            };
            let is_sound = self.flights.time[lane] == 0.0
                && is_within(clearance.walls[lane], &self.walk.walls);
            let is_inside = is_sound && is_within(clearance.open_rows[lane], &self.walk.open.rows);
            strays[lane] += 1;
            if is_sound && !is_inside && strays[lane] < MOST_STRAYS {
                self.counts.flown += 1;
                continue;
            }
            let (to, from) = if is_inside {
                (&mut self.point, &self.proposal)
            } else {
                self.counts.rejected += 1;
                self.is_placed = false;
                (&mut self.proposal, &self.point)
            };
            to.iter_mut().zip(&**from).for_each(|(to, from)| to[lane] = from[lane]);
            strays[lane] = 0;
            due[lane] -= 1;
        }
    }

    #[inline(always)]
    fn run_steps<S: Simd>(&mut self, simd: S, steps: usize) {
        let mut due = [0; LINE];
        due[..self.flights.chains].fill(steps);
        self.counts.flown += (steps * self.flights.chains) as u64;
        let mut strays = [0; LINE];
        while due.iter().fold(0, |any, due| any | due) > 0 {
            progress::stop_if_asked();
            // One call of `place` serves both uses, as each copy of it is compiled in full.
            let is_flying = self.is_placed;
            if is_flying {
                self.launch::<S>(&due);
                self.fly(simd);
            }
            let clearance = self.place(simd);
            if is_flying {
                self.land(&clearance, &mut due, &mut strays);
            }
        }
    }
}

impl Chains for Block<'_> {
    fn advance(&mut self, steps: usize) {
        dispatch!(self.walk.simd, |simd| self.run_steps(simd, steps));
    }

    fn read(&self, points: &mut [f64]) {
        let point = &*self.point;
        for (lane, target) in (0..LINE).zip(points.chunks_exact_mut(point.len())) {
            target.iter_mut().zip(point).for_each(|(y, lanes)| *y = lanes[lane]);
        }
    }

    fn work(&self) -> Work {
        self.walk.work(self.counts.flown as usize, self.flights.legs)
    }

    fn cost(&self) -> f64 {
        self.walk.cost(self.counts.flown as f64, self.flights.legs as f64)
    }

    fn flight_counts(&self) -> FlightCounts {
        self.counts
    }

    fn hits(&self) -> &[u32] {
        &self.flights.hits
    }
}
