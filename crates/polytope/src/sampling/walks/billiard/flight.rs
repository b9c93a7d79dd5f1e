//! The inner loop of the billiard walk, with one wall in each SIMD lane.
//!
//! A flight is held as each wall's slack and the rate at which it falls. Reflecting off wall i
//! subtracts a multiple of row i of A·Aᵀ from the rates, so a leg costs O(rows) and never touches
//! A. The motion is linear in the kicks that the walls give, so the displacement follows from their
//! totals, in one matrix product at the end for all the chains.

use pulp::{Simd, WithSimd};
use shiftbench_base::SimdLevel;
use shiftbench_base::simd::Aligned;

use super::motion::{Arc, Earliest, Impact, arc, time_left};
use super::product::{Bands, LINE, Line, combine, parts, vector, vector_mut};
use super::walls::{Force, Walls};

/// Chains take turns, so that one's leg hides the latency of another's. Their slacks and rates
/// should take no more than this many lines together, which is half of a first-level cache.
const LINES_IN_FLIGHT: usize = 256;

pub(super) struct Table {
    normals: Bands<LINE>,
    transposed: Bands<8>,
    /// A·Aᵀ, in rows of `lines` lines.
    products: Aligned<Line>,
    offsets: Aligned<Line>,
    pulls: Aligned<Line>,
    lines: usize,
    force: Option<Force>,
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
    /// How often each wall has been hit. It is empty unless the pilot wants to know.
    pub hits: Vec<u32>,
    /// One chain's after another's.
    slacks: Aligned<Line>,
    rates: Aligned<Line>,
    /// How far each wall's kicks will have moved each chain along its normal, when the chain lands.
    shifts: Aligned<Line>,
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
    kick: Line,
    shift: Line,
}

impl Legs {
    const LAUNCH: Self = Self {
        walls: [0; LINE],
        time: [0.0; LINE],
        rate: [0.0; LINE],
        acceleration: [0.0; LINE],
        arc: Arc { sine: [0.0; LINE], versine: [0.0; LINE], cosine: [1.0; LINE] },
        kick: [0.0; LINE],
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
        let stiffness = simd.splat_f32s(stiffness);
        for part in 0..parts::<S>() {
            let time =
                std::mem::replace(vector_mut::<S>(&mut self.time, part), simd.splat_f32s(0.0));
            let mut rate = vector::<S>(&self.rate, part);
            let remaining = vector_mut::<S>(remaining, part);
            let reach = if CURVED {
                let leg = arc(simd, time, stiffness);
                *vector_mut::<S>(&mut self.arc.sine, part) = leg.sine;
                *vector_mut::<S>(&mut self.arc.versine, part) = leg.versine;
                *vector_mut::<S>(&mut self.arc.cosine, part) = leg.cosine;
                rate = leg.apply(simd, rate, vector::<S>(&self.acceleration, part)).1;
                *remaining = time_left(simd, *remaining, time, stiffness);
                arc(simd, *remaining, stiffness).sine
            } else {
                *vector_mut::<S>(&mut self.arc.sine, part) = time;
                *remaining = simd.sub_f32s(*remaining, time);
                *remaining
            };
            let kick = simd.mul_f32s(rate, simd.splat_f32s(-2.0));
            *vector_mut::<S>(&mut self.kick, part) = kick;
            *vector_mut::<S>(&mut self.shift, part) = simd.mul_f32s(kick, reach);
        }
    }
}

/// The chains whose bits are set.
struct Flying(u32);

impl Iterator for Flying {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let chain = (self.0 != 0).then_some(self.0.trailing_zeros() as usize % LINE);
        self.0 &= self.0.wrapping_sub(1);
        chain
    }
}

struct FillProducts<'a>(&'a Bands<LINE>, &'a mut [Line], usize);

impl WithSimd for FillProducts<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self(normals, products, lines) = self;
        for (band, products) in normals.iter().zip(products.chunks_exact_mut(LINE * lines)) {
            normals.times_each_lane(simd, band, LINE, products, lines);
        }
    }
}

impl Table {
    pub fn new(walls: &Walls, force: Option<Force>, simd: SimdLevel) -> Self {
        let normals = walls.bands();
        let lines = walls.count().div_ceil(LINE);
        let mut products = Aligned::zeros(LINE * lines * lines);
        simd.run(FillProducts(&normals, &mut products, lines));
        let entry = |axis, wall| walls.normals[(axis, wall)];
        Self {
            normals,
            transposed: Bands::new(walls.dimension(), walls.count(), entry),
            products,
            offsets: walls.offsets(),
            pulls: force.as_ref().map_or_else(|| walls.offsets(), |force| walls.pulls(force)),
            lines,
            force,
        }
    }

    pub fn force(&self) -> Option<&Force> {
        self.force.as_ref()
    }

    pub fn flights(&self, chains: usize, dimension: usize, counted_walls: usize) -> Flights {
        Flights {
            chains,
            position: Aligned::zeros(dimension),
            // Normal numbers come in pairs.
            velocity: Aligned::zeros(dimension.next_multiple_of(2)),
            time: [0.0; LINE],
            displacement: Aligned::zeros(dimension),
            legs: 0,
            hits: vec![0; counted_walls],
            slacks: Aligned::zeros(LINE * self.lines),
            rates: Aligned::zeros(LINE * self.lines),
            shifts: Aligned::zeros(LINE * self.lines),
        }
    }

    /// Computes the slacks at the chains' positions, and returns each chain's least.
    #[inline(always)]
    pub fn place<S: Simd>(&self, simd: S, flights: &mut Flights) -> Line {
        let Flights { position, chains, slacks, .. } = flights;
        self.normals.times_each_lane(simd, position, *chains, slacks, self.lines);
        let mut least = [f32::INFINITY; LINE];
        let offsets = S::as_simd_f32s(self.offsets.as_flattened()).0;
        for (slacks, least) in slacks.chunks_exact_mut(self.lines).zip(&mut least[..*chains]) {
            let mut lowest = simd.splat_f32s(f32::INFINITY);
            let slacks = S::as_mut_simd_f32s(slacks.as_flattened_mut()).0;
            for (slack, &offset) in slacks.iter_mut().zip(offsets) {
                *slack = simd.sub_f32s(offset, *slack);
                lowest = simd.min_f32s(lowest, *slack);
            }
            *least = simd.reduce_min_f32s(lowest);
        }
        least
    }

    /// Flies every flight, for at most this many legs.
    #[inline(always)]
    pub fn fly<S: Simd>(&self, simd: S, flights: &mut Flights, most_legs: usize) {
        let Flights { velocity, chains, rates, .. } = flights;
        self.normals.times_each_lane(simd, velocity, *chains, rates, self.lines);
        flights.shifts.fill([0.0; LINE]);
        let whole = flights.time;
        let together = (LINES_IN_FLIGHT / (2 * self.lines)).clamp(2, LINE).next_power_of_two();
        for first in (0..flights.chains).step_by(together) {
            let group = first..flights.chains.min(first + together);
            if let Some(force) = &self.force {
                self.fly_group::<S, true>(simd, flights, group, most_legs, force.stiffness as f32);
            } else {
                self.fly_group::<S, false>(simd, flights, group, most_legs, 0.0);
            }
        }
        self.displace(simd, flights, &whole);
    }

    #[inline(always)]
    fn fly_group<S: Simd, const CURVED: bool>(
        &self,
        simd: S,
        flights: &mut Flights,
        group: std::ops::Range<usize>,
        most_legs: usize,
        stiffness: f32,
    ) {
        let length = self.lines * parts::<S>();
        let slacks = S::as_mut_simd_f32s(flights.slacks.as_flattened_mut()).0;
        let rates = S::as_mut_simd_f32s(flights.rates.as_flattened_mut()).0;
        let products = S::as_simd_f32s(self.products.as_flattened()).0;
        let pulls = &S::as_simd_f32s(self.pulls.as_flattened()).0[..length];
        let shifts = &mut *flights.shifts;
        let mut legs = Legs::LAUNCH;
        let mut flying =
            group.fold(0, |bits, chain| bits | u32::from(flights.time[chain] > 0.0) << chain);
        let mut times = [simd.splat_f32s(0.0); LINE];
        let mut searches = [Earliest::landing(simd, times[0]); LINE];
        // Each stage goes through all the chains before the next begins. Their work is independent,
        // so the CPU overlaps it, where a leg from end to end is one long chain of dependencies.
        for _ in 0..most_legs {
            if flying == 0 {
                break;
            }
            flights.legs += flying.count_ones() as usize;
            for chain in Flying(flying) {
                let wall = legs.walls[chain];
                shifts[wall][chain] += legs.shift[chain];
                let mut rows = Rows::<S, CURVED> {
                    slacks: &mut slacks[chain * length..][..length],
                    rates: &mut rates[chain * length..][..length],
                    products: &products[wall * length..][..length],
                    pulls,
                    arc: Arc {
                        sine: simd.splat_f32s(legs.arc.sine[chain]),
                        versine: simd.splat_f32s(legs.arc.versine[chain]),
                        cosine: simd.splat_f32s(legs.arc.cosine[chain]),
                    },
                    kick: simd.splat_f32s(legs.kick[chain]),
                    stiffness: simd.splat_f32s(stiffness),
                    simd,
                };
                searches[chain] = rows.search(flights.time[chain]);
            }
            for chain in Flying(flying) {
                let landing = simd.splat_f32s(flights.time[chain]);
                times[chain] = simd.min_f32s(searches[chain].time(simd), landing);
            }
            for chain in Flying(std::mem::take(&mut flying)) {
                let (wall, time) = first_of_lanes::<S>(&times[chain], &searches[chain].index);
                flying |= u32::from(time < flights.time[chain]) << chain;
                legs.walls[chain] = wall;
                legs.time[chain] = time;
                legs.rate[chain] = entry::<S>(rates, chain * length * S::F32_LANES + wall);
                if CURVED {
                    let slack = entry::<S>(slacks, chain * length * S::F32_LANES + wall);
                    legs.acceleration[chain] = entry::<S>(pulls, wall) + stiffness * slack;
                }
            }
            legs.reflect::<S, CURVED>(simd, &mut flights.time, stiffness);
            if !flights.hits.is_empty() {
                for chain in Flying(flying) {
                    if let Some(hits) = flights.hits.get_mut(legs.walls[chain]) {
                        *hits = hits.saturating_add(1);
                    }
                }
            }
        }
    }

    /// Adds the walls' shifts to the displacement that free flights of these times would have.
    #[inline(always)]
    fn displace<S: Simd>(&self, simd: S, flights: &mut Flights, times: &Line) {
        for (index, band) in self.transposed.iter().enumerate() {
            for part in 0..flights.chains.div_ceil(S::F32_LANES) {
                let time = vector::<S>(times, part);
                let shifts = combine::<S, 8, 8>(simd, band, 0, &flights.shifts, part);
                for (axis, shift) in (8 * index..flights.position.len()).zip(shifts) {
                    let speed = vector::<S>(&flights.velocity[axis], part);
                    let free = if let Some(force) = &self.force {
                        let stiffness = simd.splat_f32s(force.stiffness as f32);
                        let place = vector::<S>(&flights.position[axis], part);
                        let gravity = simd.splat_f32s(force.gravity[axis] as f32);
                        let acceleration = simd.negate_mul_add_e_f32s(stiffness, place, gravity);
                        arc(simd, time, stiffness).apply(simd, speed, acceleration).0
                    } else {
                        simd.mul_f32s(time, speed)
                    };
                    *vector_mut::<S>(&mut flights.displacement[axis], part) =
                        simd.add_f32s(free, shift);
                }
            }
        }
    }
}

#[inline(always)]
fn entry<S: Simd>(vectors: &[S::f32s], row: usize) -> f32 {
    bytemuck::cast_slice(vectors)[row]
}

/// The wall that is hit first and when, from each lane's time and the vector that has its wall.
#[inline(always)]
fn first_of_lanes<S: Simd>(times: &S::f32s, vectors: &S::u32s) -> (usize, f32) {
    let times: &[f32] = bytemuck::cast_slice(std::slice::from_ref(times));
    // Positive floats order as integers do. With the lane in the lowest bits, which costs nothing
    // that `f32` has not already lost, one minimum finds both the time and the lane.
    let mut least = u32::MAX;
    for (lane, time) in times.iter().enumerate() {
        least = least.min(time.to_bits() & !(LINE as u32 - 1) | lane as u32);
    }
    let lane = least as usize % S::F32_LANES;
    let vector = bytemuck::cast_slice::<_, u32>(std::slice::from_ref(vectors))[lane];
    (vector as usize * S::F32_LANES + lane, times[lane])
}

/// One leg's view of the rows, a vector at a time.
struct Rows<'a, S: Simd, const CURVED: bool> {
    slacks: &'a mut [S::f32s],
    rates: &'a mut [S::f32s],
    products: &'a [S::f32s],
    pulls: &'a [S::f32s],
    arc: Arc<S::f32s>,
    kick: S::f32s,
    stiffness: S::f32s,
    simd: S,
}

impl<S: Simd, const CURVED: bool> Rows<'_, S, CURVED> {
    /// Applies the leg and the kick at its end, and finds each lane's next impact.
    #[inline(always)]
    fn search(&mut self, remaining: f32) -> Earliest<S> {
        let simd = self.simd;
        let length = self.slacks.len();
        // Two searches, because one would wait on its own latency.
        let mut even = Earliest::landing(simd, simd.splat_f32s(remaining));
        let mut odd = even;
        let mut index = 0;
        while index + 1 < length {
            even.consider(simd, self.advance(index), index);
            odd.consider(simd, self.advance(index + 1), index + 1);
            index += 2;
        }
        if index < length {
            even.consider(simd, self.advance(index), index);
        }
        even.merge(simd, odd);
        even
    }

    #[inline(always)]
    fn advance(&mut self, index: usize) -> Impact<S> {
        let simd = self.simd;
        let mut slack = self.slacks[index];
        let mut rate = self.rates[index];
        if CURVED {
            let acceleration = simd.mul_add_e_f32s(self.stiffness, slack, self.pulls[index]);
            let covered;
            (covered, rate) = self.arc.apply(simd, rate, acceleration);
            slack = simd.sub_f32s(slack, covered);
        } else {
            slack = simd.negate_mul_add_e_f32s(self.arc.sine, rate, slack);
        }
        rate = simd.mul_add_e_f32s(self.kick, self.products[index], rate);
        self.slacks[index] = slack;
        self.rates[index] = rate;
        if CURVED {
            Impact::curved(simd, slack, rate, self.pulls[index], self.stiffness)
        } else {
            Impact { distance: slack, speed: rate }
        }
    }
}
