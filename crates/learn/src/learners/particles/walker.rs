//! The move that rejuvenates particles: hit-and-run along an axis, for a block of points at once.
//!
//! It brackets part of the chord, takes one candidate from each quarter of the bracket, the present
//! point among them, and picks one by its density. That leaves any density unchanged, and has no
//! loop of rejections to split the lanes.

use shiftbench_base::Seed;
use shiftbench_base::lanes::{LANES, LaneRng, Lanes, add_scaled, exp_minus, most};
use shiftbench_base::simd::{Aligned, Simd, Vector};

use super::target::Target;
use crate::payoff::history::{CANDIDATES, Rates};

/// The share of moves whose bracket is the whole chord, so that distant peaks can be found.
const LEAPS: f64 = 0.2;

/// What every block of one sweep shares.
pub(super) struct Sweep<'a> {
    pub target: &'a Target<'a>,
    /// The rates at which each axis approaches the domain's walls.
    pub walls: &'a [Rates],
    /// The length of the bracket on each axis.
    pub brackets: Vec<f64>,
}

/// One sweep over each of some blocks of a replicate.
#[inline(always)]
pub(super) fn advance<S: Simd>(
    simd: S,
    Sweep { target, walls, brackets }: &Sweep,
    replicate: usize,
    blocks: &mut [Lanes],
    seed: Seed,
) {
    let mut rng = seed.rng();
    let mut lanes = LaneRng::<LANES>::new(seed.index(0));
    let mut paths = target.paths(replicate);
    let offsets = target.window.frame.offsets.as_slice();
    let slacks = &mut *Aligned::<Lanes>::zeros(offsets.len());
    for block in blocks.chunks_exact_mut(brackets.len()) {
        paths.draw(block, &mut rng);
        let chord = &mut paths.chord;
        chord.gather::<S>(block);
        slacks.iter_mut().zip(offsets).for_each(|(slack, &offset)| *slack = [offset; LANES]);
        for (rates, position) in walls.iter().zip(&*block) {
            approach::<S>(slacks, rates, position);
        }
        for (axis, (rates, &bracket)) in walls.iter().zip(brackets).enumerate() {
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
            let moved = pick::<S>(&distances, chord.heights(simd, block, axis, &distances), &luck);
            chord.step::<S>(block, axis, &moved);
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
