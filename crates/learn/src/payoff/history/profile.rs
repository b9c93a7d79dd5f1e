//! Weighted sums of past payoffs along one whole chord, exactly.
//!
//! Along a line each term is one quadratic on one interval, so sorting the ends of those intervals
//! gives every piece of the sum, however thin.

use std::ops::Range;

use rand::RngExt;
use shiftbench_base::simd::dot;
use shiftbench_base::{Rng, Work};
use shiftbench_polytope::HalfSpace;

use super::Window;

/// Cuts closer than this, in a frame where the domain has a size of about 1, are two spellings of
/// one cut. The sliver between them would pay both sides, or neither.
pub(crate) const SLIVER: f64 = 1e-12;
/// A curved piece is divided until it strays from a straight line by at most this much, or into
/// this many parts. The line has the curve's mean, so the integral is off by about 10⁻⁵.
const MAX_SAG: f64 = 0.01;
const MAX_PARTS: f64 = 4096.0;
/// A segment this far below the highest has no weight, even if the highest is only a sliver wide.
const NEGLIGIBLE_DEPTH: f64 = 70.0;
/// Below this fall f, four terms of the series give (1 − exp(−f)) / f to 10⁻⁶, and much faster.
const GENTLE_FALL: f64 = 0.1;

/// Two log-densities on a chord, each linear on every segment.
pub(crate) struct Profile {
    /// In order along the chord.
    pub segments: Vec<Segment>,
    pub work: Work,
}

pub(crate) struct Segment {
    /// Its ends, as distances from the chord's point.
    pub ends: [f64; 2],
    /// For each of the two densities, its logarithm at those ends.
    heights: [[f64; 2]; 2],
    /// The cut at which it starts, unless it starts at no term's cut.
    cut: Option<Cut>,
}

/// The index of a normal, and an offset.
type Cut = (usize, f64);

/// The coefficients of 1, t and t², for each of the two sums.
type Quadratics = [[f64; 3]; 2];

/// The terms that have been laid on a chord so far.
struct Layout {
    span: [f64; 2],
    /// The sums where the chord starts.
    start: Quadratics,
    /// Where the sums change, and an index into `changes`.
    places: Vec<(f64, usize)>,
    changes: Vec<(Quadratics, Option<Cut>)>,
}

impl Window<'_> {
    /// The two sums Σᵣ `weights[r]`·uᵣ at `point` + t × `axis`, for t within `span`, each up to a
    /// constant. No segment straddles a mark. Closures are left out.
    pub fn profile(
        &self,
        point: &[f64],
        axis: usize,
        span: [f64; 2],
        marks: &[f64],
        weights: &[[f64; 2]],
    ) -> Profile {
        let mut layout =
            Layout { span, start: [[0.0; 3]; 2], places: Vec::new(), changes: Vec::new() };
        marks.iter().for_each(|&mark| layout.change((mark, None), [[0.0; 3]; 2]));
        let mut work = Work::rows(self.rates[axis].len() * point.len());
        for &(normal, rate) in &self.rates[axis] {
            let along = dot(self.normal(normal), point);
            work += Work::terms(self.ridges(normal).len());
            for ridge in self.ridges(normal) {
                let edge = ((ridge.offset - along) / rate, Some((normal, ridge.offset)));
                let ends =
                    if rate > 0.0 { [(span[0], None), edge] } else { [edge, (span[1], None)] };
                let line = [ridge.constant + ridge.slope * along, ridge.slope * rate, 0.0];
                layout.add(ends, weights[ridge.round as usize].map(|w| line.map(|c| w * c)));
            }
        }
        for group in self.varying[axis].iter().map(|&index| &self.groups[index]) {
            work += Work::rows((group.sides.len() + group.planes.len()) * point.len());
            let Some(ends) = self.interval(&group.sides, point, axis) else { continue };
            let bend = group.curvature.as_ref().map_or([0.0; 3], |bend| {
                let pull = dot(bend.column(axis).as_slice(), point);
                [-group.sag_at(point), -pull, -0.5 * bend[(axis, axis)]]
            });
            let mut sums = [[0.0; 3]; 2];
            for plane in &group.planes {
                let own = [plane.at(point) + bend[0], plane.slope[axis] + bend[1], bend[2]];
                add_to(&mut sums, weights[plane.round].map(|w| own.map(|c| w * c)));
            }
            layout.add(ends, sums);
        }
        let segments = layout.segments();
        work += Work::nodes(segments.len() * segments.len().max(2).ilog2() as usize);
        Profile { segments, work }
    }

    /// The part of a line that lies within some sides, unless one that is parallel to it fails.
    fn interval(&self, sides: &[Cut], point: &[f64], axis: usize) -> Option<[End; 2]> {
        let mut ends = [(f64::NEG_INFINITY, None), (f64::INFINITY, None)];
        for &(normal, offset) in sides {
            let rate = self.normals[(axis, normal)];
            let slack = offset - dot(self.normal(normal), point);
            let edge = (slack / rate, Some((normal, offset)));
            if rate < 0.0 && edge.0 > ends[0].0 {
                ends[0] = edge;
            } else if rate > 0.0 && edge.0 < ends[1].0 {
                ends[1] = edge;
            } else if rate == 0.0 && slack < 0.0 {
                return None;
            }
        }
        Some(ends)
    }

    /// The half-space that holds what comes before a segment of a chord. It is bounded by the cut
    /// at which the segment starts, so it means the same on every parallel chord.
    pub fn before(&self, segment: &Segment, point: &[f64], axis: usize) -> HalfSpace {
        let Some((normal, offset)) = segment.cut else {
            return HalfSpace::along(axis, point.len(), 1.0, point[axis] + segment.ends[0]);
        };
        let side = HalfSpace::new(self.normal(normal), offset);
        if side.normal[axis] > 0.0 { side } else { side.opposite() }
    }

    /// For each axis, roughly the most by which the payoffs differ along it. `probes` are a few
    /// points of the domain.
    pub fn swings(&self, probes: &[Vec<f64>]) -> Vec<f64> {
        let mut swings = vec![0.0; self.frame.dimension()];
        for (rates, swing) in self.rates.iter().zip(&mut swings) {
            for &(normal, rate) in rates {
                for ridge in self.ridges(normal) {
                    let jump = ridge.constant + ridge.slope * ridge.offset;
                    *swing += jump.abs().max((ridge.slope * rate).abs());
                }
            }
        }
        for group in &self.groups {
            for plane in &group.planes {
                let value = |y| plane.at(y) - group.sag_at(y);
                let jump = probes.iter().map(|y| value(y).abs()).fold(0.0, f64::max);
                for (axis, swing) in swings.iter_mut().enumerate() {
                    let is_cut = group.is_cut_along(&self.normals, axis);
                    let bend = group.curvature.as_ref().map_or(0.0, |bend| bend[(axis, axis)]);
                    *swing += if is_cut { jump } else { plane.slope[axis].abs().max(0.5 * bend) };
                }
            }
        }
        swings
    }
}

/// A distance along the chord, and the cut that is there.
type End = (f64, Option<Cut>);

fn add_to(sums: &mut Quadratics, more: Quadratics) {
    sums.as_flattened_mut().iter_mut().zip(more.as_flattened()).for_each(|(sum, c)| *sum += c);
}

impl Layout {
    fn add(&mut self, [from, to]: [End; 2], sums: Quadratics) {
        if from.0.max(self.span[0]) < to.0.min(self.span[1]) && sums != [[0.0; 3]; 2] {
            self.change(from, sums);
            self.change(to, sums.map(|sum| sum.map(|c| -c)));
        }
    }

    fn change(&mut self, (place, cut): End, change: Quadratics) {
        if place <= self.span[0] + SLIVER {
            add_to(&mut self.start, change);
        } else if place < self.span[1] - SLIVER {
            self.places.push((place, self.changes.len()));
            self.changes.push((change, cut));
        }
    }

    fn segments(mut self) -> Vec<Segment> {
        self.places.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let mut segments = Vec::with_capacity(self.places.len() + 1);
        let mut sums = self.start;
        let mut from = (self.span[0], None);
        for (place, index) in self.places {
            let (change, cut) = self.changes[index];
            if place > from.0 + SLIVER {
                straighten(from, place, &sums, &mut segments);
                from = (place, cut);
            }
            add_to(&mut sums, change);
        }
        straighten(from, self.span[1], &sums, &mut segments);
        segments
    }
}

/// Adds the segments of one piece.
fn straighten((from, mut cut): End, to: f64, sums: &Quadratics, segments: &mut Vec<Segment>) {
    let sag = sums[0][2].abs().max(sums[1][2].abs()) * (to - from).powi(2) / 4.0;
    if sag == 0.0 {
        let line = |[a, b, _]: [f64; 3]| [a + b * from, a + b * to];
        let heights = [line(sums[0]), line(sums[1])];
        return segments.push(Segment { ends: [from, to], heights, cut });
    }
    let parts = (sag / MAX_SAG).sqrt().ceil().clamp(1.0, MAX_PARTS);
    let width = (to - from) / parts;
    for part in 0..parts as usize {
        let ends = [part, part + 1].map(|end| from + end as f64 * width);
        let line =
            |[a, b, c]: [f64; 3]| ends.map(|t| a + t * (b + c * t) - c * width * width / 6.0);
        segments.push(Segment { ends, heights: sums.map(line), cut: cut.take() });
    }
}

impl Profile {
    /// The segments between two marks.
    pub fn between(&self, marks: [f64; 2]) -> Range<usize> {
        let middle = |segment: &Segment| segment.ends[0].midpoint(segment.ends[1]);
        let [start, end] = marks.map(|mark| self.segments.partition_point(|s| middle(s) < mark));
        start..end.max(start)
    }

    /// The logarithm of a scale, and in that scale the mass of each of some segments under one of
    /// the two densities.
    pub fn masses(&self, density: usize, segments: Range<usize>) -> (f64, Vec<f64>) {
        let segments = &self.segments[segments];
        let peak = |segment: &Segment| segment.heights[density][0].max(segment.heights[density][1]);
        let top = segments.iter().map(peak).fold(f64::NEG_INFINITY, f64::max);
        let mass = |segment: &Segment| {
            if peak(segment) < top - NEGLIGIBLE_DEPTH {
                return 0.0;
            }
            let fall = (segment.heights[density][1] - segment.heights[density][0]).abs();
            let mean = if fall < GENTLE_FALL {
                1.0 - fall * (1.0 / 2.0 - fall * (1.0 / 6.0 - fall * (1.0 / 24.0)))
            } else {
                -(-fall).exp_m1() / fall
            };
            segment.width() * (peak(segment) - top).exp() * mean
        };
        (top, segments.iter().map(mass).collect())
    }

    pub fn log_mass(&self, density: usize, segments: Range<usize>) -> f64 {
        let (log_scale, masses) = self.masses(density, segments);
        log_scale + masses.iter().sum::<f64>().ln()
    }
}

impl Segment {
    pub fn width(&self) -> f64 {
        self.ends[1] - self.ends[0]
    }

    /// A distance drawn from one of the two densities, and the logarithms of both there.
    pub fn draw(&self, density: usize, rng: &mut Rng) -> (f64, [f64; 2]) {
        let rise = self.heights[density][1] - self.heights[density][0];
        let uniform: f64 = rng.random();
        let fall = rise.abs();
        let from_peak =
            if fall < 1e-9 { uniform } else { -(uniform * (-fall).exp_m1()).ln_1p() / fall };
        let share = if rise > 0.0 { 1.0 - from_peak } else { from_peak };
        let heights = self.heights.map(|[first, last]| first + share * (last - first));
        (self.ends[0] + share * self.width(), heights)
    }
}
