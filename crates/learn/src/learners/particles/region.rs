//! A convex part of the domain, and the particles that lie in it.

use shiftbench_base::lanes::{LANES, Lanes, add_scaled, smallest};
use shiftbench_base::logs::log_sum_exp;
use shiftbench_base::simd::{Scalar, dot};
use shiftbench_base::sorting::sorted_by;
use shiftbench_polytope::HalfSpace;

use crate::learners::weighted_points::WeightedPoints;

/// The points within some sides, in the history's coordinates.
#[derive(Clone)]
pub(super) struct Region {
    pub sides: Vec<HalfSpace>,
}

/// What a cohort has in a region. A mean over the replicates would hide one that has lost it.
pub(super) struct Holding {
    /// The logarithm of the mean mass.
    pub log_mass: f64,
    /// The least share of a replicate's weight.
    pub share: f64,
    /// The least of Kish's effective numbers of points.
    pub effective: f64,
}

impl Region {
    /// The region within some sides, of which it keeps only the tightest on each normal. `None` if
    /// two leave nothing between them.
    pub fn tightened(given: Vec<HalfSpace>) -> Option<Self> {
        let mut sides: Vec<HalfSpace> = Vec::new();
        for side in sorted_by(given, |side| side.offset) {
            let faces =
                |own: &HalfSpace| own.normal.iter().zip(&side.normal).all(|(a, b)| *a == -b);
            if sides.iter().any(|own| faces(own) && own.offset <= -side.offset) {
                return None;
            }
            if sides.iter().all(|own| own.normal != side.normal) {
                sides.push(side);
            }
        }
        Some(Self { sides })
    }

    /// The axis along which its first side is crossed fastest.
    pub fn steepest_axis(&self) -> usize {
        let rates = self.sides.iter().take(1).flat_map(|side| side.normal.iter().enumerate());
        rates.max_by(|a, b| a.1.abs().total_cmp(&b.1.abs())).map_or(0, |steepest| steepest.0)
    }

    /// Whether any side crosses an axis.
    pub fn limits(&self, axis: usize) -> bool {
        self.sides.iter().any(|side| side.normal[axis] != 0.0)
    }

    /// Whether it limits only one coordinate.
    pub fn is_slab_on_an_axis(&self) -> bool {
        let dimension = self.sides.first().map_or(0, |side| side.normal.len());
        (0..dimension).filter(|&axis| self.limits(axis)).count() <= 1
    }

    /// The distances between which the line through a point lies inside. They cross if it misses.
    pub fn span(&self, point: &[f64], axis: usize) -> [f64; 2] {
        let mut span = [f64::NEG_INFINITY, f64::INFINITY];
        for side in &self.sides {
            narrow(&mut span, side.offset - dot(&side.normal, point), side.normal[axis]);
        }
        span
    }

    pub fn contains(&self, point: &[f64]) -> bool {
        self.sides.iter().all(|side| side.contains(point))
    }

    fn holds(&self, block: &[Lanes]) -> [bool; LANES] {
        let mut inside = [true; LANES];
        for side in &self.sides {
            let mut along = [0.0; LANES];
            for (&rate, row) in side.normal.iter().zip(block).filter(|pair| *pair.0 != 0.0) {
                add_scaled::<Scalar, LANES>(&mut along, rate, row);
            }
            inside = std::array::from_fn(|lane| inside[lane] & (along[lane] <= side.offset));
        }
        inside
    }

    /// Whether each point of a sample lies inside.
    pub fn flags(&self, sample: &WeightedPoints) -> impl Iterator<Item = bool> {
        let blocks = sample.blocks.chunks_exact(sample.dimension);
        blocks.flat_map(|block| self.holds(block)).take(sample.len())
    }

    /// The weights of a sample's points that lie inside, and have any.
    fn weights(&self, sample: &WeightedPoints) -> impl Iterator<Item = f64> {
        let pairs = self.flags(sample).zip(&sample.weights);
        pairs.filter(|&(inside, &weight)| inside && weight > 0.0).map(|pair| *pair.1)
    }

    /// A sample's weights, with 0 for the points inside. `None` if that leaves no weight.
    pub fn weights_outside(&self, sample: &WeightedPoints) -> Option<Vec<f64>> {
        let pairs = self.flags(sample).zip(&sample.weights);
        let outside: Vec<_> = pairs.map(|(inside, &own)| if inside { 0.0 } else { own }).collect();
        outside.iter().any(|&weight| weight > 0.0).then_some(outside)
    }

    /// Whether some samples have fewer than `enough` points inside, between them.
    pub fn lacks(&self, samples: &[WeightedPoints], enough: f64) -> bool {
        let enough = enough.ceil() as usize;
        samples.iter().flat_map(|sample| self.weights(sample)).take(enough).count() < enough
    }

    pub fn holding(&self, samples: &[WeightedPoints]) -> Holding {
        let measure = |sample| {
            let weights: Vec<f64> = self.weights(sample).collect();
            let share: f64 = weights.iter().sum();
            let squares: f64 = weights.iter().map(|weight| (weight / share).powi(2)).sum();
            (share, if weights.is_empty() { 0.0 } else { squares.recip() })
        };
        let (shares, sizes): (Vec<_>, Vec<_>) = samples.iter().map(measure).unzip();
        let logs = samples.iter().zip(&shares).map(|(own, share)| own.log_mass + share.ln());
        let log_mass = log_sum_exp(logs) - (shares.len() as f64).ln();
        Holding { log_mass, share: smallest(&shares), effective: smallest(&sizes) }
    }
}

/// Narrows a span of distances to those at which a side holds, given its slack at distance 0 and
/// the rate at which that falls.
pub(super) fn narrow(span: &mut [f64; 2], slack: f64, rate: f64) {
    if rate > 0.0 {
        span[1] = span[1].min(slack / rate);
    } else if rate < 0.0 {
        span[0] = span[0].max(slack / rate);
    } else if slack < 0.0 {
        *span = [f64::INFINITY, f64::NEG_INFINITY];
    }
}
