//! Terms that each depend on one of a few shared directions, in a few numbers each.

use shiftbench_base::simd::dot;
use shiftbench_polytope::HalfSpace;

use super::Term;

/// `slope`·s where s ≤ `offset`, and 0 elsewhere. Here s is the point's product with a normal.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ramp {
    /// An index into the stream's normals.
    pub normal: usize,
    pub offset: f64,
    pub slope: f64,
}

/// One round of a stream that is too large to hold as [`Term`]s. Each of its terms takes three
/// numbers, where a `Term` takes two for each dimension.
#[derive(Clone, Copy, Debug)]
pub struct Ramps<'a> {
    pub(super) normals: &'a [Vec<f64>],
    pub(super) ramps: &'a [Ramp],
}

impl Ramps<'_> {
    /// The same payoff as a sum of terms.
    pub fn to_terms(&self) -> Vec<Term> {
        let term = |ramp: &Ramp| {
            let normal = &self.normals[ramp.normal];
            Term {
                region: vec![HalfSpace::new(normal.clone(), ramp.offset)],
                linear: normal.iter().map(|entry| ramp.slope * entry).collect(),
                ..Term::default()
            }
        };
        self.ramps.iter().map(term).collect()
    }

    pub(super) fn at(&self, point: &[f64]) -> f64 {
        let value = |ramp: &Ramp| {
            let along = dot(&self.normals[ramp.normal], point);
            if along <= ramp.offset { ramp.slope * along } else { 0.0 }
        };
        self.ramps.iter().map(value).sum()
    }
}
