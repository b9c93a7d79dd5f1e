//! The move that rejuvenates particles: hit-and-run along an axis, for a block of points at once.
//!
//! It brackets part of the chord, takes one candidate from each quarter of the bracket, the present
//! point among them, and picks one by its density. That leaves any density unchanged, and has no
//! loop of rejections to split the lanes.

use shiftbench_base::lanes::{LANES, LaneRng, Lanes, add_scaled, exp_minus, most};
use shiftbench_base::simd::{Aligned, Simd, Vector};
use shiftbench_base::{Rng, Seed};

use super::path::{Chances, Paths};
use crate::payoff::history::{CANDIDATES, Chord, Rates, Window};

/// The share of moves whose bracket is the whole chord, so that distant peaks can be found.
const LEAPS: f64 = 0.2;

/// What every block of one sweep shares.
pub(super) struct Sweep<'a> {
    pub window: &'a Window<'a>,
    pub paths: &'a Paths,
    /// The rate at which each axis approaches each of the domain's walls.
    pub walls: &'a Rates,
    /// The weight of each round for a particle that was awake, and of the latest round.
    pub round_weights: [f64; 2],
    /// The length of the bracket on each axis.
    pub brackets: &'a [f64],
}

/// One thread's scratch space.
pub(super) struct Walker<'a> {
    sweep: &'a Sweep<'a>,
    chord: Chord<'a>,
    payoffs: Aligned<Lanes>,
    chances: Chances,
    slacks: Aligned<Lanes>,
}

impl<'a> Walker<'a> {
    pub fn new(sweep: &'a Sweep<'a>) -> Self {
        let mut chord = Chord::new(sweep.window);
        let [rate, latest] = sweep.round_weights;
        chord.weights.fill([rate; LANES]);
        chord.weights[sweep.window.rounds - 1] = [latest; LANES];
        let payoffs = Aligned::zeros(sweep.paths.rounds.len());
        let slacks = Aligned::zeros(sweep.window.frame.rows());
        Self { sweep, chord, payoffs, chances: sweep.paths.chances(), slacks }
    }

    #[inline(always)]
    fn sweep<S: Simd>(
        &mut self,
        simd: S,
        block: &mut [Lanes],
        rng: &mut Rng,
        lanes: &mut LaneRng<LANES>,
    ) {
        let Sweep { window, paths, walls, brackets, .. } = self.sweep;
        self.chord.place::<S>(block, &mut self.payoffs);
        paths.draw::<S>(&self.payoffs, &mut self.chances, rng, &mut self.chord.weights);
        self.chord.gather::<S>(block);
        let slacks = &mut *self.slacks;
        let frame = &window.frame;
        slacks.iter_mut().zip(&frame.offsets).for_each(|(slack, &offset)| *slack = [offset; LANES]);
        for (axis, position) in block.iter().enumerate() {
            approach::<S>(slacks, walls.along(axis), position);
        }
        for (axis, &bracket) in brackets.iter().enumerate() {
            let rates = walls.along(axis);
            let mut uniforms = [[0.0; LANES]; CANDIDATES + 3];
            lanes.fill(&mut uniforms);
            let [leap, shift, luck, spots @ ..] = uniforms;
            let mut distances = spots;
            for vector in 0..LANES / Vector::<S>::LANES {
                let [behind, ahead] = room(simd, vector, slacks, rates);
                let is_leap = Vector::load(simd, &leap, vector).less(ahead.constant(LEAPS));
                let bracket = is_leap.select(ahead.constant(f64::MAX), ahead.constant(bracket));
                let back = Vector::load(simd, &shift, vector) * bracket;
                let span = [behind.min(back), ahead.min(bracket - back)];
                stratify(simd, vector, span, &mut distances);
            }
            let moved =
                pick::<S>(&distances, self.chord.heights(simd, block, axis, &distances), &luck);
            self.chord.step::<S>(block, axis, &moved);
            approach::<S>(slacks, rates, &moved);
        }
    }
}

#[inline(always)]
fn approach<S: Simd>(slacks: &mut [Lanes], rates: &[(usize, f64)], moved: &Lanes) {
    for &(wall, rate) in rates {
        add_scaled::<S, LANES>(&mut slacks[wall], -rate, moved);
    }
}

/// How far each point is from the domain's walls, behind and ahead.
#[inline(always)]
fn room<S: Simd>(
    simd: S,
    vector: usize,
    slacks: &[Lanes],
    rates: &[(usize, f64)],
) -> [Vector<S>; 2] {
    let [mut behind, mut ahead] = [Vector::splat(simd, f64::INFINITY); 2];
    for &(wall, rate) in rates {
        let slack =
            Vector::load(simd, &slacks[wall], vector).max(ahead.constant(f64::MIN_POSITIVE));
        let reach = rate.abs().recip();
        let (back, on) = if rate < 0.0 { (reach, f64::INFINITY) } else { (f64::INFINITY, reach) };
        behind = behind.min(slack * slack.constant(back));
        ahead = ahead.min(slack * slack.constant(on));
    }
    [behind, ahead]
}

/// Turns uniform numbers into a distance in each part of a bracket, or 0 in the part that has 0.
#[inline(always)]
fn stratify<S: Simd>(
    simd: S,
    vector: usize,
    [behind, ahead]: [Vector<S>; 2],
    uniforms: &mut [Lanes; CANDIDATES],
) {
    let stride = (behind + ahead) * ahead.constant(1.0 / CANDIDATES as f64);
    let zero = stride.constant(0.0);
    let mut from = zero - behind;
    for (candidate, lanes) in uniforms.iter_mut().enumerate() {
        let to = if candidate + 1 < CANDIDATES { from + stride } else { ahead };
        let spot = Vector::load(simd, lanes, vector).mul_add(stride, from);
        zero.less(from).select(spot, to.less(zero).select(spot, zero)).store(lanes, vector);
        from = to;
    }
}

/// One of the distances in each lane, with probability proportional to exp(height).
#[inline(always)]
fn pick<S: Simd>(
    distances: &[Lanes; CANDIDATES],
    mut heights: [Lanes; CANDIDATES],
    luck: &Lanes,
) -> Lanes {
    let mut top = heights[0];
    let mut total = [0.0; LANES];
    let mut chosen = distances[0];
    for height in &heights {
        (0..LANES).for_each(|lane| top[lane] = most(top[lane], height[lane]));
    }
    for height in &mut heights {
        for lane in 0..LANES {
            total[lane] += exp_minus::<S>(top[lane] - height[lane]);
        }
        *height = total;
    }
    for (passed, distance) in heights.iter().zip(&distances[1..]) {
        for lane in 0..LANES {
            let is_past = passed[lane] < luck[lane] * total[lane];
            chosen[lane] = if is_past { distance[lane] } else { chosen[lane] };
        }
    }
    chosen
}

/// One sweep over each of some blocks.
#[inline(always)]
pub(super) fn advance<S: Simd>(simd: S, walker: &mut Walker, blocks: &mut [Lanes], seed: Seed) {
    let mut rng = seed.rng();
    let mut lanes = LaneRng::new(seed.index(0));
    for block in blocks.chunks_exact_mut(walker.sweep.brackets.len()) {
        walker.sweep(simd, block, &mut rng, &mut lanes);
    }
}
