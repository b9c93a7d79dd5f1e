//! A block of billiard chains: launches their flights, and judges where they land.

use shiftbench_base::lanes::LaneRng;
use shiftbench_base::simd::{Aligned, Simd, Vector, Vector32, dispatch};
use shiftbench_base::{Seed, Work, progress};

use super::flight::{ChainSet, Flights};
use super::product::{LINE, Line, parts};
use super::{Billiard, unit_costs};
use crate::geometry::HalfSpace;
use crate::sampling::walks::{Chains, FlightCounts, MANY_DIMENSIONS, from_lanes, to_lanes};

/// A step is rejected if this many flights in a row end beyond an open row.
const MOST_STRAYS: u8 = 4;
/// The range of the flights' times, as a share of their mean. A fixed time could resonate with the
/// body. A range of 1 makes a sixth fewer of the draws effective, since short flights go nowhere.
const JITTER: f32 = 0.25;
/// A body of `MANY_DIMENSIONS` is seldom rounded by its draws, so some directions stay narrow. One
/// with half of the usual spread swings back in just a flight's time, unless that varies this much.
const WIDE_JITTER: f32 = 0.75;
/// A bound on what one rounding does to a slack, for each unit of a flight's time: the speed along
/// a normal is a standard normal number, and so is under 8. Roundings mostly cancel, which makes
/// the sum of these bounds very safe.
const ROUNDING: f32 = 8.0 * f32::EPSILON;

pub(super) struct Block<'a> {
    walk: &'a Billiard,
    flights: Flights<'a>,
    rng: LaneRng<LINE>,
    /// Where each chain last was inside the body.
    point: Aligned<[f64; LINE]>,
    /// Where its next flight begins, which may be beyond an open row.
    proposal: Aligned<[f64; LINE]>,
    /// How far each proposal lies along each open row's normal.
    heights: Aligned<Line>,
    /// The chains whose slacks must be computed afresh before they fly.
    stale: ChainSet,
    steps: usize,
    counts: FlightCounts,
}

/// Each chain's least slack at an open row, in `f32`, and the rounding error that it may hold.
struct Clearance {
    open_rows: Line,
    error: Line,
}

impl<'a> Block<'a> {
    pub fn new(walk: &'a Billiard, points: &[f64], seed: Seed, first: usize) -> Self {
        let dimension = walk.target.dimension();
        Self {
            walk,
            flights: Flights::new(&walk.table, points.len() / dimension, walk.counts_hits),
            rng: LaneRng::from_lane(seed, first),
            point: to_lanes(points, dimension),
            proposal: to_lanes(points, dimension),
            heights: Aligned::zeros(LINE * walk.open.offsets.len()),
            stale: ChainSet::default(),
            steps: 0,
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
        let jitter = if self.point.len() < MANY_DIMENSIONS { JITTER } else { WIDE_JITTER };
        for lane in 0..LINE {
            let time = duration * (1.0 + jitter * (uniforms[lane] - 0.5));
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
        let Billiard { duration, anisotropy, .. } = self.walk;
        // A flight caught in a corner is rejected. Its reverse would be too, so no bias results.
        let most_legs = 1000 + (100.0 * duration * anisotropy) as usize * self.point.len();
        self.flights.fly(simd, most_legs);
        for (proposal, displacement) in self.proposal.iter_mut().zip(&*self.flights.displacement) {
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
    fn shorten_proposals(&mut self) {
        let position = self.flights.position.as_flattened_mut().iter_mut();
        position.zip(self.proposal.as_flattened()).for_each(|(short, &y)| *short = y as f32);
    }

    #[inline(always)]
    fn clearance<S: Simd>(&mut self, simd: S) -> Clearance {
        let mut error = [0.0; LINE];
        for position in self.flights.position.iter() {
            for part in 0..parts::<S>() {
                let y = Vector32::load(simd, position, part);
                y.mul_add(y, Vector32::load(simd, &error, part)).store(&mut error, part);
            }
        }
        let relative = 2.0 * f32::EPSILON * (self.point.len() as f32 + 4.0).sqrt();
        for error in &mut error {
            *error = relative * error.sqrt();
        }
        let mut open_rows = [f32::INFINITY; LINE];
        let open = &self.walk.open;
        let Flights { position, chains, .. } = &self.flights;
        open.normals.times_lines(simd, position, *chains, &mut self.heights);
        for (heights, &offset) in self.heights.iter().zip(open.offsets.as_flattened()) {
            for part in 0..parts::<S>() {
                let slack = Vector32::splat(simd, offset) - Vector32::load(simd, heights, part);
                Vector32::load(simd, &open_rows, part).min(slack).store(&mut open_rows, part);
            }
        }
        Clearance { open_rows, error }
    }

    /// Whether a chain has flown for all of its time, and has landed within the walls.
    #[inline(always)]
    fn is_sound(&self, lane: usize, clearance: &Clearance) -> bool {
        let flights = &self.flights;
        // How far its slacks may be from those of its position.
        let drift =
            clearance.error[lane] + ROUNDING * self.walk.duration as f32 * flights.roundings[lane];
        flights.time[lane] == 0.0
            && (flights.least_slacks[lane] > drift
                || self.is_within(lane, flights.walls_within(lane, drift)))
    }

    /// Whether each of these rows holds at a chain's proposal, in `f64`.
    fn is_within(&self, lane: usize, mut rows: impl Iterator<Item = &'a HalfSpace>) -> bool {
        let point = Vec::from_iter(self.proposal.iter().map(|lanes| lanes[lane]));
        rows.all(|row| row.contains(&point))
    }

    /// Accepts, rejects or prolongs each chain's step.
    #[inline(always)]
    fn land(&mut self, clearance: &Clearance, due: &mut [usize; LINE], strays: &mut [u8; LINE]) {
        for lane in 0..LINE {
            if due[lane] == 0 {
                continue;
            }
            let is_sound = self.is_sound(lane, clearance);
            let (slack, error) = (clearance.open_rows[lane], clearance.error[lane]);
            let is_inside = is_sound
                && (slack > error
                    || (slack >= -error && self.is_within(lane, self.walk.open.rows.iter())));
            strays[lane] += 1;
            if is_sound && !is_inside && strays[lane] < MOST_STRAYS {
                self.counts.flown += 1;
                continue;
            }
            if !is_inside {
                self.counts.rejected += 1;
                self.stale.insert_if(true, lane);
                for (proposal, point) in self.proposal.iter_mut().zip(&*self.point) {
                    proposal[lane] = point[lane];
                }
            }
            strays[lane] = 0;
            due[lane] -= 1;
        }
        for (point, proposal) in self.point.iter_mut().zip(&*self.proposal) {
            for lane in 0..LINE {
                point[lane] = if strays[lane] == 0 { proposal[lane] } else { point[lane] };
            }
        }
    }

    #[inline(always)]
    fn run_steps<S: Simd>(&mut self, simd: S, steps: usize) {
        let mut due = [0; LINE];
        due[..self.flights.chains].fill(steps);
        self.counts.flown += (steps * self.flights.chains) as u64;
        let mut strays = [0; LINE];
        // A chain's path must not depend on how long the others of its block fly on.
        let mut step = self.steps;
        self.steps += steps;
        while due.iter().fold(0, |any, due| any | due) > 0 {
            progress::stop_if_asked();
            if step.is_multiple_of(self.walk.steps_between_refreshes) {
                (0..LINE).for_each(|lane| self.stale.insert_if(due[lane] > 0, lane));
            }
            step += 1;
            if self.stale.len() > 0 {
                self.shorten_proposals();
                self.flights.place(simd, std::mem::take(&mut self.stale));
            }
            self.launch::<S>(&due);
            self.fly(simd);
            self.shorten_proposals();
            let clearance = self.clearance(simd);
            self.land(&clearance, &mut due, &mut strays);
        }
    }
}

impl Chains for Block<'_> {
    fn advance(&mut self, steps: usize) {
        dispatch!(self.walk.simd, |simd| self.run_steps(simd, steps));
    }

    fn read(&self, points: &mut [f64]) {
        from_lanes(&self.point, points);
    }

    fn work(&self) -> Work {
        let walk = self.walk;
        let walls = walk.table.walls.rows.len();
        // The rates at the launch, the displacement, the open rows, and now and then the slacks.
        let rows = 2 * walls + walk.open.rows.len() + walls / walk.steps_between_refreshes;
        let flight = self.point.len() * rows + walls;
        Work::rows(self.counts.flown as usize * flight + self.flights.legs * walls)
    }

    fn cost(&self) -> f64 {
        let Billiard { table, open, .. } = self.walk;
        let (leg, flight) = unit_costs(table.walls.rows.len(), self.point.len(), table.is_curved);
        let open = 0.15 * (self.point.len() * open.rows.len()) as f64;
        // Whole numbers add exactly, so a total does not depend on how the chains are divided.
        self.counts.flown as f64 * (flight + open).round() + self.flights.legs as f64 * leg.round()
    }

    fn flight_counts(&self) -> FlightCounts {
        self.counts
    }

    fn hits(&self) -> &[u32] {
        &self.flights.hits
    }
}
