//! A domain and a payoff function for every round.

use std::collections::HashMap;
use std::ops::Range;

use nalgebra::DVector;
use shiftbench_base::{Result, invalid};
use shiftbench_polytope::internal::Paraboloid;
use shiftbench_polytope::{Body, Polytope};

use super::{Payoff, Piece, Ramp, Ramps, Term};

/// The payoffs of a whole game, checked as they are added.
#[derive(Clone, Debug)]
pub struct Stream {
    domain: Polytope,
    /// The prepared domain. Step functions need none.
    body: Option<Box<Body>>,
    bounding_box: Vec<(f64, f64)>,
    /// Where each round's pieces or terms end. One array for all rounds keeps a long stream from
    /// costing a cache miss a round, which would be timed as the engine's.
    ends: Vec<usize>,
    parts: Parts,
}

#[derive(Clone, Debug)]
enum Parts {
    Pieces { pieces: Vec<Piece>, range: f64 },
    Terms(Vec<Term>),
    Ramps { normals: Vec<Vec<f64>>, ramps: Vec<Ramp> },
}

impl Stream {
    /// An empty stream of step functions on an interval.
    pub fn steps(domain: Range<f64>) -> Result<Self> {
        Piece::check_domain(&domain)?;
        Ok(Self {
            domain: Polytope::cube(1, domain.start, domain.end)?,
            body: None,
            bounding_box: vec![(domain.start, domain.end)],
            ends: vec![0],
            parts: Parts::Pieces { pieces: Vec::new(), range: 0.0 },
        })
    }

    /// An empty stream of piecewise-concave functions on a bounded polytope that is not flat.
    pub fn piecewise(domain: Polytope) -> Result<Self> {
        let body = Box::new(Body::solid(&domain)?);
        let bounding_box = body.bounding_box()?;
        let parts = Parts::Terms(Vec::new());
        Ok(Self { domain, body: Some(body), bounding_box, ends: vec![0], parts })
    }

    /// Replaces the rounds of a piecewise stream by ramps, one on each normal in every round.
    pub(crate) fn with_ramps(self, normals: Vec<Vec<f64>>, ramps: Vec<Ramp>) -> Self {
        let ends = (0..=ramps.len()).step_by(normals.len()).collect();
        Self { ends, parts: Parts::Ramps { normals, ramps }, ..self }
    }

    /// Adds a round, which must be of the stream's kind.
    pub fn push(&mut self, payoff: Payoff<'_>) -> Result<()> {
        let (low, high) = self.bounding_box[0];
        let end = match (&mut self.parts, payoff) {
            (Parts::Pieces { pieces, range }, Payoff::Steps(new)) => {
                let (least, most) = Piece::check(new, &(low..high))?;
                *range = range.max(most - least);
                pieces.extend_from_slice(new);
                pieces.len()
            }
            (Parts::Terms(terms), Payoff::Terms(new)) => {
                Term::check(new, self.domain.dimension())?;
                terms.extend_from_slice(new);
                terms.len()
            }
            (Parts::Terms(_), Payoff::Ramps(new)) => {
                return self.push(Payoff::Terms(&new.to_terms()));
            }
            (Parts::Ramps { .. }, _) => {
                return Err(invalid!("a stream in compact form takes no more rounds"));
            }
            _ => return Err(invalid!("a stream holds only step functions, or only terms")),
        };
        self.ends.push(end);
        Ok(())
    }

    /// The number of rounds, T.
    #[inline]
    pub fn rounds(&self) -> usize {
        self.ends.len() - 1
    }

    /// Every round's payoff, in order.
    pub fn payoffs(&self) -> impl ExactSizeIterator<Item = Payoff<'_>> {
        (0..self.rounds()).map(|round| self.payoff(round))
    }

    #[inline]
    pub(crate) fn payoff(&self, round: usize) -> Payoff<'_> {
        let span = self.ends[round]..self.ends[round + 1];
        match &self.parts {
            Parts::Pieces { pieces, .. } => Payoff::Steps(&pieces[span]),
            Parts::Terms(terms) => Payoff::Terms(&terms[span]),
            Parts::Ramps { normals, ramps } => {
                Payoff::Ramps(Ramps { normals, ramps: &ramps[span] })
            }
        }
    }

    /// Empty unless this is a stream of step functions.
    #[inline]
    pub fn pieces(&self, round: usize) -> &[Piece] {
        if let Payoff::Steps(pieces) = self.payoff(round) { pieces } else { &[] }
    }

    /// A point well inside the domain, unless this is a stream of step functions.
    pub(crate) fn centre(&self) -> Option<Vec<f64>> {
        self.body.as_ref().map(|body| body.centre().to_vec())
    }

    /// The least and the greatest value of each coordinate.
    pub(crate) fn bounding_box(&self) -> &[(f64, f64)] {
        &self.bounding_box
    }

    /// The set in which points are played.
    pub fn domain(&self) -> &Polytope {
        &self.domain
    }

    /// The domain of a stream of step functions.
    pub fn interval(&self) -> Option<Range<f64>> {
        let (low, high) = self.bounding_box[0];
        matches!(self.parts, Parts::Pieces { .. }).then_some(low..high)
    }

    /// R, half the diagonal of the domain's bounding box.
    pub fn radius(&self) -> f64 {
        0.5 * self.bounding_box.iter().fold(0.0f64, |length, (low, high)| length.hypot(high - low))
    }

    /// H, the widest range of one round's payoffs: exact for steps and for terms that keep to
    /// the axes of a box, and otherwise an upper bound.
    pub fn range(&self) -> Result<f64> {
        if let Parts::Pieces { range, .. } = self.parts {
            return Ok(range);
        }
        if let Some(separable) = self.as_separable() {
            return Ok(separable.range());
        }
        Ok(self.bounds()?.iter().map(|(least, most)| most - least).fold(0.0, f64::max))
    }

    /// For each round, a bound below its payoffs and a bound above them.
    pub(crate) fn bounds(&self) -> Result<Vec<(f64, f64)>> {
        let Some(body) = &self.body else {
            let (low, high) = self.bounding_box[0];
            let extremes = |round| Piece::check(self.pieces(round), &(low..high));
            return (0..self.rounds()).map(extremes).collect();
        };
        let centre = DVector::from_column_slice(body.centre());
        let arms = centre.map_with_location(|axis, _, middle| {
            (middle - self.bounding_box[axis].0).max(self.bounding_box[axis].1 - middle)
        });
        let mut spans = HashMap::new();
        let mut add = |sum: (f64, f64), term: &Term| {
            // The term is at most its tangent at the centre, and at least that less `sag`.
            let Paraboloid { mut slope, curvature } = term.shape(centre.len());
            let mut level = term.constant;
            let mut sag = 0.0;
            if let Some(curvature) = curvature {
                let bend = &curvature * &centre;
                level += 0.5 * bend.dot(&centre);
                slope -= bend;
                sag = 0.5 * arms.dot(&(curvature.abs() * &arms));
            }
            let key: Vec<u64> = slope.iter().map(|c| c.to_bits()).collect();
            if !spans.contains_key(&key) {
                let span = (-body.reach((-&slope).as_slice())?, body.reach(slope.as_slice())?);
                spans.insert(key.clone(), span);
            }
            let least = level + spans[&key].0 - sag;
            let most = level + spans[&key].1;
            if term.region.is_empty() {
                return Ok((sum.0 + least, sum.1 + most));
            }
            Ok((sum.0 + least.min(0.0), sum.1 + most.max(0.0)))
        };
        let round = |payoff: Payoff| {
            payoff.terms().unwrap_or_default().iter().try_fold((0.0, 0.0), &mut add)
        };
        self.payoffs().map(round).collect()
    }
}
