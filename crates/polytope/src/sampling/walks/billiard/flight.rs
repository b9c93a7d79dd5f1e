//! The inner loop of the billiard walk, with one wall in each SIMD lane.
//!
//! A flight is a series of legs, each of which ends at a wall or at the landing. It is held as each
//! wall's slack and the rate at which that falls. Reflecting off wall i subtracts a multiple of row
//! i of A·Aᵀ from the rates, so a leg costs O(rows) and never touches A. The motion is linear in
//! the walls' impulses, so the displacement follows from their totals, in one matrix product at the
//! end for all the chains. The slacks at the landing serve the next flight too.
//!
//! `CURVED` says whether a force acts, as it does under any density but the uniform one.

use std::ops::Range;

use itertools::izip;
use shiftbench_base::simd::{Aligned, Simd, SimdLevel, Vector32};

use super::motion::{Arc, Impact, Nearest, time_left};
use super::product::{Bands, LINE, Line, parts};
use super::walls::Walls;
use crate::geometry::HalfSpace;
use crate::sampling::Target;

/// Chains take turns, so that one's leg hides the latency of another's. Their slacks and rates
/// should take no more than this many lines together, which is half of a first-level cache.
const LINES_IN_FLIGHT: usize = 256;
/// However many walls there are, a chain needs one other to take turns with.
const SMALLEST_GROUP: usize = 2;
/// A reflection reverses the velocity along the wall's normal, so it adds this multiple of it.
const REBOUND: f32 = -2.0;

/// What every flight among some walls reads. Lists of walls are padded to whole lines.
pub(super) struct Table {
    pub walls: Walls,
    /// Aᵀ, and A·Aᵀ one row after another.
    transposed: Bands,
    products: Aligned<Line>,
    /// How fast a point on each wall accelerates into it.
    pulls: Aligned<Line>,
    /// The log-density is `gravity`·y − ½ `stiffness`·|y|².
    gravity: Vec<f64>,
    stiffness: f64,
    pub is_curved: bool,
}

impl Table {
    pub fn new(walls: Walls, target: &Target, stiffness: f64, simd: SimdLevel) -> Self {
        let gravity = target.shape.slope.as_slice().to_vec();
        let entry = |axis: usize, wall: usize| walls.rows[wall].normal[axis];
        Self {
            products: walls.normals.gram(simd),
            transposed: Bands::new(target.dimension(), walls.rows.len(), entry),
            pulls: walls.pulls(&gravity, stiffness),
            is_curved: !target.is_uniform(),
            walls,
            gravity,
            stiffness,
        }
    }

    /// Changes the walls, with no two tables of reflections in memory at once.
    pub fn rebuild(&mut self, walls: Walls, target: &Target, simd: SimdLevel) {
        self.products = Aligned::zeros(0);
        *self = Self::new(walls, target, self.stiffness, simd);
    }
}

/// One flight for each chain of a block. A point or a vector is a line for each axis.
pub(super) struct Flights<'a> {
    table: &'a Table,
    /// How many of the lanes hold chains.
    pub chains: usize,
    /// The lines in a list of walls.
    lines: usize,
    pub position: Aligned<Line>,
    pub velocity: Aligned<Line>,
    /// How long each flight lasts, or 0 for none. Afterwards, the time that it did not fly.
    pub time: Line,
    pub displacement: Aligned<Line>,
    /// The legs flown so far, by all chains.
    pub legs: usize,
    /// Each chain's least slack at its landing, and a bound on the sums that have gone into any of
    /// its slacks since they were computed from its position.
    pub least_slacks: Line,
    pub roundings: Line,
    /// How often each wall has been hit. It is empty unless the pilot wants to know.
    pub hits: Vec<u32>,
    /// A list of walls for each chain, one after another.
    slacks: Aligned<Line>,
    rates: Aligned<Line>,
    /// How far each wall's impulses will have moved each chain along its normal, at the landing.
    shifts: Aligned<Line>,
}

impl<'a> Flights<'a> {
    pub fn new(table: &'a Table, chains: usize, counts_hits: bool) -> Self {
        let dimension = table.gravity.len();
        let lines = table.pulls.len();
        Self {
            table,
            chains,
            lines,
            position: Aligned::zeros(dimension),
            // Normal numbers come in pairs.
            velocity: Aligned::zeros(dimension.next_multiple_of(2)),
            time: [0.0; LINE],
            displacement: Aligned::zeros(dimension.next_multiple_of(LINE)),
            legs: 0,
            least_slacks: [0.0; LINE],
            roundings: [0.0; LINE],
            hits: vec![0; if counts_hits { table.walls.rows.len() } else { 0 }],
            slacks: Aligned::zeros(LINE * lines),
            rates: Aligned::zeros(LINE * lines),
            shifts: Aligned::zeros(LINE * lines),
        }
    }

    /// Computes the slacks of some chains afresh from their positions.
    #[inline(always)]
    pub fn place<S: Simd>(&mut self, simd: S, chosen: ChainSet) {
        let Walls { normals, offsets, .. } = &self.table.walls;
        // Between flights the rates are spare room.
        normals.times_each_lane(simd, &self.position, self.chains, &mut self.rates);
        for chain in chosen {
            let slacks = self.slacks[chain * self.lines..].as_flattened_mut();
            let heights = self.rates[chain * self.lines..].as_flattened();
            for (slack, offset, height) in izip!(slacks, offsets.as_flattened(), heights) {
                *slack = offset - height;
            }
            self.roundings[chain] = self.position.len() as f32;
        }
    }

    /// The walls that have at most this slack at a chain's landing.
    pub fn walls_within(&self, chain: usize, most: f32) -> impl Iterator<Item = &'a HalfSpace> {
        let slacks = self.slacks[chain * self.lines..].as_flattened();
        let walls = self.table.walls.rows.iter().zip(slacks);
        walls.filter_map(move |(wall, &slack)| (slack <= most).then_some(wall))
    }

    /// Flies every flight, for at most this many legs.
    #[inline(always)]
    pub fn fly<S: Simd>(&mut self, simd: S, most_legs: usize) {
        let normals = &self.table.walls.normals;
        normals.times_each_lane(simd, &self.velocity, self.chains, &mut self.rates);
        self.shifts.fill([0.0; LINE]);
        let durations = self.time;
        let chains_in_cache = LINES_IN_FLIGHT / (2 * self.lines);
        let group_size = chains_in_cache.clamp(SMALLEST_GROUP, LINE).next_power_of_two();
        for first in (0..self.chains).step_by(group_size) {
            let group = first..self.chains.min(first + group_size);
            if self.table.is_curved {
                self.fly_group::<S, true>(simd, group, most_legs);
            } else {
                self.fly_group::<S, false>(simd, group, most_legs);
            }
        }
        self.displace(simd, &durations);
    }

    /// Each step goes through all the chains before the next begins. Their work is independent, so
    /// the CPU overlaps it, where a leg from end to end is one long chain of dependencies.
    #[inline(always)]
    fn fly_group<S: Simd, const CURVED: bool>(
        &mut self,
        simd: S,
        group: Range<usize>,
        most_legs: usize,
    ) {
        let mut state = State::<S, CURVED> {
            slacks: self.slacks.as_flattened_mut(),
            rates: self.rates.as_flattened_mut(),
            shifts: &mut self.shifts,
            products: self.table.products.as_flattened(),
            pulls: self.table.pulls.as_flattened(),
            stiffness: self.table.stiffness as f32,
            simd,
        };
        let remaining = &mut self.time;
        let mut flying = ChainSet::default();
        group.clone().for_each(|chain| flying.insert_if(remaining[chain] > 0.0, chain));
        // The first impacts are found by legs of no length and with no reflection.
        let mut legs = Legs::default();
        legs.arc.cosine = [1.0; LINE];
        let mut impacts = [Nearest::never(simd); LINE];
        let mut last_times = [0.0; LINE];
        let mut turns = 0;
        while flying.len() > 0 && turns < most_legs {
            turns += 1;
            self.legs += flying.len();
            for chain in flying {
                impacts[chain] = state.fly_leg(&legs, chain);
            }
            for chain in std::mem::take(&mut flying) {
                let (wall, time) = impacts[chain].first_of_lanes();
                let is_hit = time < remaining[chain];
                flying.insert_if(is_hit, chain);
                last_times[chain] = if is_hit { time } else { remaining[chain] };
                state.plan_leg(&mut legs, chain, wall, last_times[chain]);
            }
            legs.reflect::<S, CURVED>(simd, remaining, state.stiffness);
            legs.count_hits(flying, &mut self.hits);
        }
        for chain in group {
            self.least_slacks[chain] = state.land(chain, last_times[chain]);
            self.roundings[chain] += (turns + self.position.len()) as f32;
        }
    }

    /// Adds the walls' shifts to the displacement that free flights of these durations would have.
    #[inline(always)]
    fn displace<S: Simd>(&mut self, simd: S, durations: &Line) {
        let table = self.table;
        table.transposed.times_lines(simd, &self.shifts, self.chains, &mut self.displacement);
        let axes = izip!(&*self.position, &*self.velocity, &mut *self.displacement, &table.gravity);
        for (position, velocity, displacement, &gravity) in axes {
            for part in 0..parts::<S>() {
                let time = Vector32::load(simd, durations, part);
                let speed = Vector32::load(simd, velocity, part);
                let free = if table.is_curved {
                    let stiffness = time.constant(table.stiffness as f32);
                    let place = Vector32::load(simd, position, part);
                    let gravity = time.constant(gravity as f32);
                    let acceleration = stiffness.negated_mul_add(place, gravity);
                    Arc::new(time, stiffness).distance(speed, acceleration)
                } else {
                    time * speed
                };
                (free + Vector32::load(simd, displacement, part)).store(displacement, part);
            }
        }
    }
}

/// The parts of the [`Flights`] and of the [`Table`] that legs use, borrowed once for all of them.
struct State<'a, S, const CURVED: bool> {
    slacks: &'a mut [f32],
    rates: &'a mut [f32],
    shifts: &'a mut [Line],
    products: &'a [f32],
    pulls: &'a [f32],
    stiffness: f32,
    simd: S,
}

impl<S: Simd, const CURVED: bool> State<'_, S, CURVED> {
    /// Flies a chain's planned leg, reflects it, and finds each lane's next impact.
    #[inline(always)]
    fn fly_leg(&mut self, legs: &Legs, chain: usize) -> Nearest<S> {
        let simd = self.simd;
        let walls = self.pulls.len();
        let wall = legs.walls[chain];
        self.shifts[wall][chain] += legs.shift[chain];
        let slacks = &mut self.slacks[chain * walls..][..walls];
        let rates = &mut self.rates[chain * walls..][..walls];
        let products = &self.products[wall * walls..][..walls];
        let pulls = self.pulls;
        let arc = Arc {
            sine: Vector32::splat(simd, legs.arc.sine[chain]),
            versine: Vector32::splat(simd, legs.arc.versine[chain]),
            cosine: Vector32::splat(simd, legs.arc.cosine[chain]),
        };
        let impulse = Vector32::splat(simd, legs.impulse[chain]);
        let stiffness = Vector32::splat(simd, self.stiffness);
        Nearest::among::<CURVED>(
            simd,
            walls / Vector32::<S>::LANES,
            // Updates one vector of walls, and says when each will next be hit.
            #[inline(always)]
            |index| {
                let mut slack = Vector32::load(simd, slacks, index);
                let mut rate = Vector32::load(simd, rates, index);
                let pull = Vector32::load(simd, pulls, index);
                if CURVED {
                    let acceleration = stiffness.mul_add(slack, pull);
                    slack = slack - arc.distance(rate, acceleration);
                    rate = arc.final_speed(rate, acceleration);
                } else {
                    slack = arc.sine.negated_mul_add(rate, slack);
                }
                rate = impulse.mul_add(Vector32::load(simd, products, index), rate);
                slack.store(slacks, index);
                rate.store(rates, index);
                if CURVED {
                    Impact::curved(slack, rate, pull, stiffness)
                } else {
                    Impact { distance: slack, speed: rate }
                }
            },
        )
    }

    /// Takes a chain's last leg from its slacks, and returns the least of them.
    #[inline(always)]
    fn land(&mut self, chain: usize, time: f32) -> f32 {
        let simd = self.simd;
        let walls = self.pulls.len();
        let slacks = &mut self.slacks[chain * walls..][..walls];
        let rates = &self.rates[chain * walls..][..walls];
        let time = Vector32::splat(simd, time);
        let stiffness = time.constant(self.stiffness);
        let arc = Arc::new(time, stiffness);
        let mut least = time.constant(f32::INFINITY);
        for index in 0..walls / Vector32::<S>::LANES {
            let mut slack = Vector32::load(simd, slacks, index);
            let rate = Vector32::load(simd, rates, index);
            if CURVED {
                let pull = Vector32::load(simd, self.pulls, index);
                slack = slack - arc.distance(rate, stiffness.mul_add(slack, pull));
            } else {
                slack = time.negated_mul_add(rate, slack);
            }
            slack.store(slacks, index);
            least = least.min(slack);
        }
        least.smallest()
    }

    /// Notes that a chain's next leg ends at a wall after some time.
    #[inline(always)]
    fn plan_leg(&self, legs: &mut Legs, chain: usize, wall: usize, time: f32) {
        let entry = chain * self.pulls.len() + wall;
        legs.walls[chain] = wall;
        legs.time[chain] = time;
        legs.rate[chain] = self.rates[entry];
        if CURVED {
            legs.acceleration[chain] = self.pulls[wall] + self.stiffness * self.slacks[entry];
        }
    }
}

/// For each chain, the leg that it is about to fly and the reflection at its end.
#[derive(Default)]
struct Legs {
    walls: [usize; LINE],
    time: Line,
    /// At the start of the leg: the wall's rate, and how fast that grows.
    rate: Line,
    acceleration: Line,
    arc: Arc<Line>,
    /// The change in the velocity along the wall's normal, and the shift that this will make.
    impulse: Line,
    shift: Line,
}

impl Legs {
    /// Works out the reflections, and takes the legs' times from those `remaining`.
    #[inline(always)]
    fn reflect<S: Simd, const CURVED: bool>(
        &mut self,
        simd: S,
        remaining: &mut Line,
        stiffness: f32,
    ) {
        let stiffness = Vector32::splat(simd, stiffness);
        for part in 0..parts::<S>() {
            let time = Vector32::load(simd, &self.time, part);
            // A chain that has landed plans no more legs, and must lose no more time.
            time.constant(0.0).store(&mut self.time, part);
            let mut rate = Vector32::load(simd, &self.rate, part);
            let mut left = Vector32::load(simd, remaining, part);
            let shift_per_impulse = if CURVED {
                let arc = Arc::new(time, stiffness);
                arc.sine.store(&mut self.arc.sine, part);
                arc.versine.store(&mut self.arc.versine, part);
                arc.cosine.store(&mut self.arc.cosine, part);
                rate = arc.final_speed(rate, Vector32::load(simd, &self.acceleration, part));
                left = time_left(left, time, stiffness);
                Arc::new(left, stiffness).sine
            } else {
                time.store(&mut self.arc.sine, part);
                left = left - time;
                left
            };
            left.store(remaining, part);
            let impulse = rate * rate.constant(REBOUND);
            impulse.store(&mut self.impulse, part);
            (impulse * shift_per_impulse).store(&mut self.shift, part);
        }
    }

    #[inline(always)]
    fn count_hits(&self, chains: ChainSet, hits: &mut [u32]) {
        if hits.is_empty() {
            return;
        }
        for chain in chains {
            if let Some(hits) = hits.get_mut(self.walls[chain]) {
                *hits = hits.saturating_add(1);
            }
        }
    }
}

/// Some of a block's chains, as a bit for each. It yields them in order.
#[derive(Clone, Copy, Default)]
pub(super) struct ChainSet(u32);

impl ChainSet {
    /// It has no branch, since whether a chain flies on cannot be predicted.
    #[inline(always)]
    pub fn insert_if(&mut self, condition: bool, chain: usize) {
        self.0 |= u32::from(condition) << chain;
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }
}

impl Iterator for ChainSet {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        // The remainder changes nothing, but spares each use of the chain a check of its bounds.
        let chain = (self.0 != 0).then_some(self.0.trailing_zeros() as usize % LINE);
        self.0 &= self.0.wrapping_sub(1);
        chain
    }
}
