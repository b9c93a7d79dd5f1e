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

use shiftbench_base::simd::{Aligned, Simd, SimdLevel, Vector32};

use super::motion::{Arc, Earliest, Impact, Nearest, time_left};
use super::product::{Bands, LINE, Line, parts};
use super::walls::{Force, Walls};

/// Chains take turns, so that one's leg hides the latency of another's. Their slacks and rates
/// should take no more than this many lines together, which is half of a first-level cache.
const LINES_IN_FLIGHT: usize = 256;
/// However many walls there are, a chain needs one other to take turns with.
const SMALLEST_GROUP: usize = 2;
/// With under this many vectors of walls, a vector's number can replace the last bits of a time:
/// that changes the time by under 2⁻¹⁶ of itself, which is within the flight's other errors.
const MOST_TAGS: usize = 128;
/// A reflection reverses the velocity along the wall's normal, so it adds this multiple of it.
const REBOUND: f32 = -2.0;

/// What every flight among some walls reads. Lists of walls are padded to whole lines.
pub(super) struct Table {
    normals: Bands,
    transposed: Bands,
    /// A·Aᵀ, one row after another.
    products: Aligned<Line>,
    offsets: Aligned<Line>,
    /// How fast a point on each wall accelerates into it. Straight flights do not read it.
    pulls: Aligned<Line>,
    /// The lines in a list of walls.
    lines: usize,
    pub force: Option<Force>,
}

/// One flight for each chain of a block. A point or a vector is a line for each axis.
pub(super) struct Flights {
    /// How many of the lanes hold chains.
    pub chains: usize,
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

impl Table {
    pub fn new(walls: &Walls, force: Option<Force>, simd: SimdLevel) -> Self {
        let normals = walls.bands();
        Self {
            products: normals.gram(simd),
            normals,
            transposed: walls.transposed_bands(),
            offsets: walls.offsets(),
            pulls: force.as_ref().map_or_else(|| walls.offsets(), |force| walls.pulls(force)),
            lines: walls.count().div_ceil(LINE),
            force,
        }
    }

    /// Changes the walls, with no two tables of reflections in memory at once.
    pub fn rebuild(&mut self, walls: &Walls, simd: SimdLevel) {
        self.products = Aligned::zeros(0);
        *self = Self::new(walls, self.force.take(), simd);
    }

    pub fn flights(&self, chains: usize, dimension: usize, counted_walls: usize) -> Flights {
        Flights {
            chains,
            position: Aligned::zeros(dimension),
            // Normal numbers come in pairs.
            velocity: Aligned::zeros(dimension.next_multiple_of(2)),
            time: [0.0; LINE],
            displacement: Aligned::zeros(dimension.next_multiple_of(LINE)),
            legs: 0,
            least_slacks: [0.0; LINE],
            roundings: [0.0; LINE],
            hits: vec![0; counted_walls],
            slacks: Aligned::zeros(LINE * self.lines),
            rates: Aligned::zeros(LINE * self.lines),
            shifts: Aligned::zeros(LINE * self.lines),
        }
    }

    /// Computes the slacks of some chains afresh from their positions.
    #[inline(always)]
    pub fn place<S: Simd>(&self, simd: S, flights: &mut Flights, chosen: ChainSet) {
        // Between flights the rates are spare room.
        let Flights { position, chains, slacks, rates: heights, roundings, .. } = flights;
        self.normals.times_each_lane(simd, position, *chains, heights);
        for chain in chosen {
            let slacks = slacks[chain * self.lines..].as_flattened_mut().iter_mut();
            let heights = heights[chain * self.lines..].as_flattened();
            for (slack, (offset, height)) in
                slacks.zip(self.offsets.as_flattened().iter().zip(heights))
            {
                *slack = offset - height;
            }
            roundings[chain] = position.len() as f32;
        }
    }

    /// Each wall's slack at a chain's landing, and then the padding's.
    pub fn slacks<'a>(&self, flights: &'a Flights, chain: usize) -> &'a [f32] {
        flights.slacks[chain * self.lines..][..self.lines].as_flattened()
    }

    /// Flies every flight, for at most this many legs.
    #[inline(always)]
    pub fn fly<S: Simd>(&self, simd: S, flights: &mut Flights, most_legs: usize) {
        let Flights { velocity, chains, rates, .. } = flights;
        self.normals.times_each_lane(simd, velocity, *chains, rates);
        flights.shifts.fill([0.0; LINE]);
        let durations = flights.time;
        let chains_in_cache = LINES_IN_FLIGHT / (2 * self.lines);
        let group_size = chains_in_cache.clamp(SMALLEST_GROUP, LINE).next_power_of_two();
        for first in (0..flights.chains).step_by(group_size) {
            let group = first..flights.chains.min(first + group_size);
            if let Some(force) = &self.force {
                self.fly_group::<S, true>(simd, flights, group, most_legs, force.stiffness as f32);
            } else {
                self.fly_group::<S, false>(simd, flights, group, most_legs, 0.0);
            }
        }
        self.displace(simd, flights, &durations);
    }

    /// Each step goes through all the chains before the next begins. Their work is independent, so
    /// the CPU overlaps it, where a leg from end to end is one long chain of dependencies.
    #[inline(always)]
    fn fly_group<S: Simd, const CURVED: bool>(
        &self,
        simd: S,
        flights: &mut Flights,
        group: Range<usize>,
        most_legs: usize,
        stiffness: f32,
    ) {
        let mut state = State::<S, CURVED> {
            slacks: flights.slacks.as_flattened_mut(),
            rates: flights.rates.as_flattened_mut(),
            shifts: &mut flights.shifts,
            products: self.products.as_flattened(),
            pulls: self.pulls[..self.lines].as_flattened(),
            stiffness,
            simd,
        };
        let remaining = &mut flights.time;
        let mut flying = ChainSet::default();
        group.clone().for_each(|chain| flying.insert_if(remaining[chain] > 0.0, chain));
        let mut legs = Legs::LAUNCH;
        let mut impacts = [Earliest::never(simd).divided(); LINE];
        let mut last_times = [0.0; LINE];
        let mut turns = 0;
        while flying.len() > 0 && turns < most_legs {
            turns += 1;
            flights.legs += flying.len();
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
            legs.reflect::<S, CURVED>(simd, remaining, stiffness);
            legs.count_hits(flying, &mut flights.hits);
        }
        for chain in group {
            flights.least_slacks[chain] = state.land(chain, last_times[chain]);
            flights.roundings[chain] += (turns + flights.position.len()) as f32;
        }
    }

    /// Adds the walls' shifts to the displacement that free flights of these durations would have.
    #[inline(always)]
    fn displace<S: Simd>(&self, simd: S, flights: &mut Flights, durations: &Line) {
        let Flights { chains, position, velocity, shifts, displacement, .. } = flights;
        self.transposed.times_lines(simd, shifts, *chains, displacement);
        let axes = position.iter().zip(velocity.iter()).zip(displacement.iter_mut());
        for (axis, ((position, velocity), displacement)) in axes.enumerate() {
            for part in 0..parts::<S>() {
                let time = Vector32::load(simd, durations, part);
                let speed = Vector32::load(simd, velocity, part);
                let free = if let Some(force) = &self.force {
                    let stiffness = time.constant(force.stiffness as f32);
                    let place = Vector32::load(simd, position, part);
                    let gravity = time.constant(force.gravity[axis] as f32);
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
        let mut leg = Leg::<S, CURVED> {
            slacks: &mut self.slacks[chain * walls..][..walls],
            rates: &mut self.rates[chain * walls..][..walls],
            products: &self.products[wall * walls..][..walls],
            pulls: self.pulls,
            arc: Arc {
                sine: Vector32::splat(simd, legs.arc.sine[chain]),
                versine: Vector32::splat(simd, legs.arc.versine[chain]),
                cosine: Vector32::splat(simd, legs.arc.cosine[chain]),
            },
            impulse: Vector32::splat(simd, legs.impulse[chain]),
            stiffness: Vector32::splat(simd, self.stiffness),
            simd,
        };
        leg.apply_to_all()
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
    /// Legs of no length and with no reflection, with which the first impacts are found.
    const LAUNCH: Self = Self {
        walls: [0; LINE],
        time: [0.0; LINE],
        rate: [0.0; LINE],
        acceleration: [0.0; LINE],
        arc: Arc { sine: [0.0; LINE], versine: [0.0; LINE], cosine: [1.0; LINE] },
        impulse: [0.0; LINE],
        shift: [0.0; LINE],
    };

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

/// One chain's leg, and the lists of walls that it updates.
struct Leg<'a, S: Simd, const CURVED: bool> {
    slacks: &'a mut [f32],
    rates: &'a mut [f32],
    /// The row of A·Aᵀ for the wall at which the leg ends.
    products: &'a [f32],
    pulls: &'a [f32],
    arc: Arc<Vector32<S>>,
    impulse: Vector32<S>,
    stiffness: Vector32<S>,
    simd: S,
}

impl<S: Simd, const CURVED: bool> Leg<'_, S, CURVED> {
    /// Updates every wall, and finds each lane's next impact.
    #[inline(always)]
    fn apply_to_all(&mut self) -> Nearest<S> {
        let vectors = self.slacks.len() / Vector32::<S>::LANES;
        // Where a vector is a whole line, as on AVX-512, dividing is slower and selecting faster.
        // On a curved path the divider is busy with square roots.
        if !CURVED && parts::<S>() > 1 && vectors < MOST_TAGS {
            let mask = u32::MAX >> (vectors as u32 | 1).leading_zeros();
            let mut nearest = self.impulse.constant(0.0);
            let mut tag = nearest.constant_index(0);
            for pair in 0..vectors / 2 {
                for index in [2 * pair, 2 * pair + 1] {
                    nearest = nearest.max_by_bits(self.apply(index).nearness().tagged(tag, mask));
                    tag = tag.plus(nearest.constant_index(1));
                }
            }
            return Nearest::from_tagged(nearest, mask);
        }
        // Two searches, because one would wait on its own latency.
        let mut even = Earliest::never(self.simd);
        let mut odd = even;
        let mut index = 0;
        while index + 1 < vectors {
            even.consider(self.apply(index), index);
            odd.consider(self.apply(index + 1), index + 1);
            index += 2;
        }
        if index < vectors {
            even.consider(self.apply(index), index);
        }
        even.merge(odd);
        even.divided()
    }

    /// Updates one vector of walls, and says when each will next be hit.
    #[inline(always)]
    fn apply(&mut self, index: usize) -> Impact<S> {
        let mut slack = Vector32::load(self.simd, self.slacks, index);
        let mut rate = Vector32::load(self.simd, self.rates, index);
        if CURVED {
            let pull = Vector32::load(self.simd, self.pulls, index);
            let acceleration = self.stiffness.mul_add(slack, pull);
            let covered = self.arc.distance(rate, acceleration);
            rate = self.arc.final_speed(rate, acceleration);
            slack = slack - covered;
        } else {
            slack = self.arc.sine.negated_mul_add(rate, slack);
        }
        rate = self.impulse.mul_add(Vector32::load(self.simd, self.products, index), rate);
        slack.store(self.slacks, index);
        rate.store(self.rates, index);
        if CURVED {
            let pull = Vector32::load(self.simd, self.pulls, index);
            Impact::curved(slack, rate, pull, self.stiffness)
        } else {
            Impact { distance: slack, speed: rate }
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
