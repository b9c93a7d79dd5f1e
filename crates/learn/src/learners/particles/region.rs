//! A convex part of the domain, and the particles that lie in it.

use shiftbench_base::lanes::{LANES, Lanes, add_scaled, smallest};
use shiftbench_base::simd::{Scalar, dot};
use shiftbench_polytope::HalfSpace;
use shiftbench_polytope::internal::AffineFrame;

use super::cohort::Cohort;
use crate::learners::weighted_points::WeightedPoints;
use crate::payoff::history::clear_rounding_errors;

/// The points within some sides, in the history's coordinates. With none, it is the whole domain.
#[derive(Default)]
pub(super) struct Region {
    pub sides: Vec<HalfSpace>,
}

/// What a cohort has in a region. Each figure is the least over the replicates, since a mean would
/// hide one that has lost the region.
pub(super) struct Holding {
    /// The share of its weight.
    pub share: f64,
    /// Kish's effective number of points.
    pub effective: f64,
}

impl Region {
    /// The region within some of the user's half-spaces. `None` if one of them holds nowhere.
    pub fn carried(frame: &AffineFrame, given: &[HalfSpace]) -> Option<Self> {
        let mut sides = Vec::new();
        for side in given.iter().map(|side| frame.carry(side)) {
            match side.normalised() {
                Some(side) => sides.push(side),
                None if side.offset < 0.0 => return None,
                None => {}
            }
        }
        sides.iter_mut().for_each(|side| clear_rounding_errors(&mut side.normal));
        Some(Self { sides })
    }

    /// Keeps only the tightest of any sides with one normal. `None` if two leave nothing between them.
    pub fn tightened(mut self) -> Option<Self> {
        self.sides.sort_by(|a, b| a.offset.total_cmp(&b.offset));
        let mut sides: Vec<HalfSpace> = Vec::new();
        for side in self.sides {
            let opposite = side.opposite();
            if sides
                .iter()
                .any(|own| own.normal == opposite.normal && own.offset <= opposite.offset)
            {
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

    /// Whether it limits only one coordinate.
    pub fn is_slab_on_an_axis(&self) -> bool {
        let axis = self.steepest_axis();
        let mut rates = self.sides.iter().flat_map(|side| side.normal.iter().enumerate());
        rates.all(|(other, &rate)| other == axis || rate == 0.0)
    }

    /// The distances between which the line through a point lies inside. They cross if it misses.
    pub fn span(&self, point: &[f64], axis: usize) -> [f64; 2] {
        let mut span = [f64::NEG_INFINITY, f64::INFINITY];
        for side in &self.sides {
            narrow(&mut span, side.offset - dot(&side.normal, point), side.normal[axis]);
        }
        span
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

    /// Whether any of a cohort's points lies inside.
    pub fn is_visited_by(&self, cohort: &Cohort) -> bool {
        cohort.samples.iter().any(|sample| self.weights(sample).next().is_some())
    }

    /// Whether some replicate of a cohort has fewer than `enough` points inside.
    pub fn lacks(&self, cohort: &Cohort, enough: usize) -> bool {
        cohort.samples.iter().any(|sample| self.weights(sample).take(enough).count() < enough)
    }

    pub fn holding(&self, cohort: &Cohort) -> Holding {
        let measure = |sample| {
            let weights: Vec<f64> = self.weights(sample).collect();
            let share: f64 = weights.iter().sum();
            let squares: f64 = weights.iter().map(|weight| (weight / share).powi(2)).sum();
            (share, if weights.is_empty() { 0.0 } else { squares.recip() })
        };
        let (shares, sizes): (Vec<_>, Vec<_>) = cohort.samples.iter().map(measure).unzip();
        Holding { share: smallest(&shares), effective: smallest(&sizes) }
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
