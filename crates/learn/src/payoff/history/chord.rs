//! A weighted sum of past payoffs along the axes through a block of points.
//!
//! Along a line each term is one quadratic on one interval. The projections, values and gradients
//! that define those are kept up to date, so a move costs O(1) for each term that varies along it.

use shiftbench_base::Work;
use shiftbench_base::lanes::{LANES, Lanes, add_scaled, combine, least, most};
use shiftbench_base::simd::{Aligned, Simd, Vector, multiply_add};

use super::{Ridge, Window};

/// The places on a chord that are evaluated in one pass over the terms.
pub(crate) const CANDIDATES: usize = 4;

type Candidates<S> = [Vector<S>; CANDIDATES];

/// A block of points under the function Σᵣ `weights[r]`·uᵣ, with weights of its own in each lane.
pub(crate) struct Chord<'a> {
    window: &'a Window<'a>,
    pub weights: Aligned<Lanes>,
    projections: Aligned<Lanes>,
    /// For each group: its total weight, its value as if the point were inside, and its gradient.
    groups: Aligned<Lanes>,
}

impl<'a> Chord<'a> {
    pub fn new(window: &'a Window<'a>) -> Self {
        let groups = Aligned::zeros(window.groups.len() * (window.frame.dimension() + 2));
        let weights = Aligned::zeros(window.rounds);
        let projections = Aligned::zeros(window.normals.ncols());
        Self { window, weights, projections, groups }
    }

    /// Takes up a block of points, and writes the payoffs there of the first few rounds.
    #[inline(always)]
    pub fn place<S: Simd>(&mut self, block: &[Lanes], payoffs: &mut [Lanes]) {
        self.window.project::<S>(block, &mut self.projections);
        self.window.replay::<S>(block, &self.projections, payoffs);
    }

    /// Adds up each group's planes. It must follow any change to the weights.
    #[inline(always)]
    pub fn gather<S: Simd>(&mut self, block: &[Lanes]) {
        self.groups.fill([0.0; LANES]);
        let states = self.groups.chunks_exact_mut(block.len() + 2);
        for (group, state) in self.window.groups.iter().zip(states) {
            let [weight, value, gradient @ ..] = state else { continue };
            for plane in &group.planes {
                let share = &self.weights[plane.round];
                add_scaled::<S, LANES>(weight, 1.0, share);
                add_scaled::<S, LANES>(value, plane.constant, share);
                for (slope, &entry) in gradient.iter_mut().zip(plane.slope.as_slice()) {
                    add_scaled::<S, LANES>(slope, entry, share);
                }
            }
            for (axis, (slope, y)) in gradient.iter_mut().zip(block).enumerate() {
                let pull = match &group.curvature {
                    Some(bend) => combine::<S>(&bend.as_slice()[axis * block.len()..], block),
                    None => [0.0; LANES],
                };
                let mut sums = *value;
                let mut slopes = *slope;
                for lane in 0..LANES {
                    sums[lane] += y[lane] * (slopes[lane] - 0.5 * weight[lane] * pull[lane]);
                    slopes[lane] -= weight[lane] * pull[lane];
                }
                *value = sums;
                *slope = slopes;
            }
        }
    }

    /// The function at each of the distances along an axis, up to a constant in each lane.
    #[inline(always)]
    pub fn heights<S: Simd>(
        &self,
        simd: S,
        block: &[Lanes],
        axis: usize,
        distances: &[Lanes; CANDIDATES],
    ) -> [Lanes; CANDIDATES] {
        let window = self.window;
        let dimension = block.len();
        let distances = *distances;
        let projections = &*self.projections;
        let rates = window.normals.as_slice().get(axis..).unwrap_or_default();
        let mut heights = [[0.0; LANES]; CANDIDATES];
        // One vector of lanes at a time, so that the sums stay in registers at every level.
        for vector in 0..LANES / Vector::<S>::LANES {
            let sums = self.ridge_heights(simd, vector, axis, &distances);
            for candidate in 0..CANDIDATES {
                sums[candidate].store(&mut heights[candidate], vector);
            }
        }
        for &index in &window.varying[axis] {
            let group = &window.groups[index];
            let state = &self.groups[index * (dimension + 2)..][..dimension + 2];
            let (mut from, mut to) = ([f64::NEG_INFINITY; LANES], [f64::INFINITY; LANES]);
            for &(normal, offset) in &group.sides {
                let rate = rates[normal * dimension];
                let along = projections[normal];
                // A side parallel to the chord is met at an infinity whose sign says if it holds.
                let reach = if rate == 0.0 { f64::INFINITY } else { rate.recip() };
                for lane in 0..LANES {
                    let meeting = (offset - along[lane]) * reach;
                    from[lane] = if rate < 0.0 { most(meeting, from[lane]) } else { from[lane] };
                    to[lane] = if rate < 0.0 { to[lane] } else { least(meeting, to[lane]) };
                }
            }
            let bend = group.curvature.as_ref().map_or(0.0, |bend| -0.5 * bend[(axis, axis)]);
            let weight = state[0];
            let value = state[1];
            let slope = state[2 + axis];
            for candidate in 0..CANDIDATES {
                for lane in 0..LANES {
                    let t = distances[candidate][lane];
                    let rise = multiply_add::<S>(bend * weight[lane], t, slope[lane]);
                    let height = multiply_add::<S>(rise, t, value[lane]);
                    let is_inside = (from[lane] <= t) & (t <= to[lane]);
                    heights[candidate][lane] += if is_inside { height } else { 0.0 };
                }
            }
        }
        if !window.functions.is_empty() {
            self.add_closures(block, axis, &distances, &mut heights);
        }
        heights
    }

    /// The part of the heights that comes from ridges, in one vector of lanes.
    #[inline(always)]
    fn ridge_heights<S: Simd>(
        &self,
        simd: S,
        vector: usize,
        axis: usize,
        distances: &[Lanes; CANDIDATES],
    ) -> Candidates<S> {
        let weights = &*self.weights;
        let projections = &*self.projections;
        let rates = &self.window.rates[axis];
        let mut heights = [Vector::splat(simd, 0.0); CANDIDATES];
        let mut moves = heights;
        for candidate in 0..CANDIDATES {
            moves[candidate] = Vector::load(simd, &distances[candidate], vector);
        }
        let ridges = &self.window.ridges;
        if self.window.has_lone_ridges && rates.len() == ridges.len() {
            // Every normal crosses the axis and has one ridge, so no index need be looked up.
            for ((&(_, rate), projection), ridge) in rates.iter().zip(projections).zip(ridges) {
                let places = places(Vector::load(simd, projection, vector), rate, moves);
                let weight = Vector::load(simd, &weights[ridge.round as usize], vector);
                heights = raised(heights, places, ridge, weight);
            }
            return heights;
        }
        for &(normal, rate) in rates {
            let places = places(Vector::load(simd, &projections[normal], vector), rate, moves);
            for ridge in self.window.ridges(normal) {
                let weight = Vector::load(simd, &weights[ridge.round as usize], vector);
                heights = raised(heights, places, ridge, weight);
            }
        }
        heights
    }

    /// Adds the part of the heights that comes from closures. Adding in place keeps the heights in
    /// memory; held in registers across this call, they would be spilled in the loop over ridges.
    #[inline(never)]
    fn add_closures(
        &self,
        block: &[Lanes],
        axis: usize,
        distances: &[Lanes],
        heights: &mut [Lanes],
    ) {
        let mut moved = block.to_vec();
        for (distance, height) in distances.iter().zip(heights) {
            moved[axis] = std::array::from_fn(|lane| block[axis][lane] + distance[lane]);
            let is_awake = |round: usize, lane: usize| self.weights[round][lane] != 0.0;
            self.window.call(&moved, is_awake, |round, lane, value| {
                height[lane] += self.weights[round][lane] * value;
            });
        }
    }

    /// Moves the points along an axis.
    #[inline(always)]
    pub fn step<S: Simd>(&mut self, block: &mut [Lanes], axis: usize, moved: &Lanes) {
        let dimension = block.len();
        let moved = *moved;
        add_scaled::<S, LANES>(&mut block[axis], 1.0, &moved);
        let projections = &mut *self.projections;
        for &(normal, rate) in &self.window.rates[axis] {
            add_scaled::<S, LANES>(&mut projections[normal], rate, &moved);
        }
        for &index in &self.window.varying[axis] {
            let group = &self.window.groups[index];
            let state = &mut self.groups[index * (dimension + 2)..][..dimension + 2];
            let [weight, value, gradient @ ..] = state else { continue };
            let before = gradient[axis];
            let mut push = *weight;
            let mut sums = *value;
            if let Some(bend) = &group.curvature {
                (0..LANES).for_each(|lane| push[lane] *= -moved[lane]);
                for (slope, &entry) in gradient.iter_mut().zip(&bend.as_slice()[axis * dimension..])
                {
                    add_scaled::<S, LANES>(slope, entry, &push);
                }
            }
            // The mean of the slopes at the two ends is exact for a quadratic.
            let after = gradient[axis];
            for lane in 0..LANES {
                sums[lane] += 0.5 * (before[lane] + after[lane]) * moved[lane];
            }
            *value = sums;
        }
    }

    /// What gathering costs, and a move along every axis.
    pub fn sweep_work(window: &Window) -> Work {
        let dimension = window.frame.dimension();
        let crossings =
            window.rates.iter().flatten().map(|&(normal, _)| window.ridges(normal).len());
        let others = window.varying.iter().map(|groups| groups.len() + window.functions.len());
        let mut terms = CANDIDATES * crossings.chain(others).sum::<usize>();
        for group in &window.groups {
            let bends = group.curvature.as_ref().map_or(0, |bend| 2 * bend.len());
            terms += bends + dimension * (group.planes.len() + group.sides.len());
        }
        (Work::terms(terms) + Work::rows(window.rate_count)).times(LANES)
    }
}

/// A projection after each of some moves.
#[inline(always)]
fn places<S: Simd>(projection: Vector<S>, rate: f64, mut moves: Candidates<S>) -> Candidates<S> {
    for place in &mut moves {
        *place = place.mul_add(projection.constant(rate), projection);
    }
    moves
}

/// Adds a weighted ridge to the heights at some places.
#[inline(always)]
fn raised<S: Simd>(
    mut heights: Candidates<S>,
    places: Candidates<S>,
    ridge: &Ridge,
    weight: Vector<S>,
) -> Candidates<S> {
    let slope = weight.constant(ridge.slope);
    let constant = weight.constant(ridge.constant);
    for (height, &place) in heights.iter_mut().zip(&places) {
        // The boundary has no volume, and the strict test compiles to one masked instruction.
        let is_inside = place.less(weight.constant(ridge.offset));
        *height =
            is_inside.select(weight.mul_add(place.mul_add(slope, constant), *height), *height);
    }
    heights
}
