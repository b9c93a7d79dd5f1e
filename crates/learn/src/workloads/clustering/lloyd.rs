//! One clustering instance, and its payoff as a step function of α.
//!
//! α-Lloyd is from Balcan, Dick and White (2018): each centre after the first is a point drawn
//! with probability ∝ distance^α, and Lloyd's iterations follow.

use std::hint::select_unpredictable;
use std::ops::Range;

use nalgebra::{DMatrix, DVector};
use shiftbench_base::sorting::sorted_by;
use shiftbench_base::{Result, invalid};

use super::matching::heaviest_matching;
use crate::payoff::Piece;

pub(super) const ALPHAS: Range<f64> = 0.0..10.0;
/// How closely a breakpoint is found.
const TOLERANCE: f64 = 1e-9;
pub(super) const MOST_ITERATIONS: usize = 100;

pub(super) struct Instance {
    /// All inner products, after which nothing depends on the size of an image.
    gram: DMatrix<f64>,
    /// The points come class by class, and each class has this many.
    per_class: usize,
    /// The uniform number that chooses each centre.
    uniforms: Vec<f64>,
}

/// The points that may be the next centre, farthest first. A larger α moves weight to the front,
/// so the position that one uniform number picks can only fall.
struct Line {
    points: Vec<usize>,
    /// ln(distance / the greatest distance).
    logs: Vec<f64>,
    uniform: f64,
}

/// A line's weights at one α, and the position that they pick.
struct Probe {
    alpha: f64,
    weights: Vec<f64>,
    position: usize,
}

impl Instance {
    /// Each column is a point, and there is a uniform number for each class.
    pub fn new(points: &DMatrix<f64>, uniforms: Vec<f64>) -> Self {
        // `tr_mul` would be the plain triple loop.
        let gram = points.transpose() * points;
        Self { gram, per_class: points.ncols() / uniforms.len(), uniforms }
    }

    pub fn pieces(&self) -> Result<Vec<Piece>> {
        let first = (self.uniforms[0] * self.len() as f64) as usize;
        let mut pieces = Vec::new();
        self.branch(&mut vec![first], ALPHAS, &mut pieces)?;
        pieces.dedup_by_key(|piece| piece.payoff);
        Ok(pieces)
    }

    fn len(&self) -> usize {
        self.gram.nrows()
    }

    fn squared_distance(&self, a: usize, b: usize) -> f64 {
        self.gram[(a, a)] + self.gram[(b, b)] - 2.0 * self.gram[(a, b)]
    }

    /// Follows every way in which the seeding goes on from `centres`, for α in a range.
    fn branch(
        &self,
        centres: &mut Vec<usize>,
        alphas: Range<f64>,
        out: &mut Vec<Piece>,
    ) -> Result<()> {
        if centres.len() == self.uniforms.len() {
            out.push(Piece { start: alphas.start, payoff: self.accuracy(&self.lloyd(centres)) });
            return Ok(());
        }
        let line = self.line(centres)?;
        let probe = |alpha: f64| {
            line.probe(alpha, line.logs.iter().map(|log| (alpha * log).exp()).collect())
        };
        let [low, high] = [alphas.start, alphas.end].map(probe);
        let mut choices = vec![(low.alpha, low.position)];
        line.bisect(&low, &high, &mut choices);
        choices.push((high.alpha, high.position));
        for &[(start, position), (end, _)] in choices.array_windows().filter(|[a, b]| a.0 < b.0) {
            centres.push(line.points[position]);
            self.branch(centres, start..end, out)?;
            centres.pop();
        }
        Ok(())
    }

    fn line(&self, centres: &[usize]) -> Result<Line> {
        let nearest = |point| {
            let distances = centres.iter().map(|&centre| self.squared_distance(point, centre));
            (point, distances.fold(f64::INFINITY, f64::min))
        };
        let others = (0..self.len()).map(nearest).filter(|point| point.1 > 0.0);
        let far = sorted_by(others, |point| -point.1);
        let farthest = far.first().ok_or_else(|| invalid!("the images are all alike"))?.1;
        let (points, logs) =
            far.iter().map(|&(point, d)| (point, 0.5 * (d / farthest).ln())).unzip();
        Ok(Line { points, logs, uniform: self.uniforms[centres.len()] })
    }

    /// Each point's cluster. With Sᵢ the sum of point i's products with a cluster's n members,
    /// its squared distance from their mean is Gᵢᵢ − 2 Sᵢ/n + Σ S / n², summed over the members.
    /// Few points move in a step, so S is updated and not rebuilt.
    fn lloyd(&self, centres: &[usize]) -> Vec<usize> {
        let count = centres.len();
        let mut sums = vec![DVector::<f64>::zeros(self.len()); count];
        let products = |centre: usize| &self.gram.as_slice()[centre * self.len()..][..self.len()];
        let mut clusters =
            self.assign(centres.iter().map(|&c| (products(c), 1.0, self.gram[(c, c)])));
        for (point, &cluster) in clusters.iter().enumerate() {
            sums[cluster] += self.gram.column(point);
        }
        for _ in 0..MOST_ITERATIONS {
            let mut totals = vec![(0.0, 0.0); count];
            for (point, &cluster) in clusters.iter().enumerate() {
                totals[cluster] =
                    (totals[cluster].0 + 1.0, totals[cluster].1 + sums[cluster][point]);
            }
            let next = self.assign(
                sums.iter().zip(totals).map(|(sum, (n, within))| (sum.as_slice(), n, within)),
            );
            if next == clusters {
                break;
            }
            for point in (0..self.len()).filter(|&point| next[point] != clusters[point]) {
                sums[clusters[point]] -= self.gram.column(point);
                sums[next[point]] += self.gram.column(point);
            }
            clusters = next;
        }
        clusters
    }

    /// Each point's nearest cluster, given each cluster's S, n and Σ S. An emptied cluster gives
    /// NaN, which is never nearest, so it stays empty.
    fn assign<'a>(&self, clusters: impl Iterator<Item = (&'a [f64], f64, f64)>) -> Vec<usize> {
        let mut nearest = vec![0; self.len()];
        let mut least = vec![f64::INFINITY; self.len()];
        for (cluster, (sums, size, within)) in clusters.enumerate() {
            let base = within / (size * size);
            let slope = 2.0 / size;
            for ((nearest, least), sum) in nearest.iter_mut().zip(&mut least).zip(sums) {
                let far = base - slope * sum;
                (*nearest, *least) =
                    select_unpredictable(far < *least, (cluster, far), (*nearest, *least));
            }
        }
        nearest
    }

    /// 1 less the Hamming error, under the best matching of clusters to classes.
    fn accuracy(&self, clusters: &[usize]) -> f64 {
        let count = self.uniforms.len();
        let mut shared = vec![0.0; count * count];
        for (point, cluster) in clusters.iter().enumerate() {
            shared[cluster * count + point / self.per_class] += 1.0;
        }
        heaviest_matching(&shared, count) / self.len() as f64
    }
}

impl Line {
    fn probe(&self, alpha: f64, weights: Vec<f64>) -> Probe {
        let blocks: Vec<f64> = weights.chunks(8).map(|block| block.iter().sum()).collect();
        let mut left = self.uniform * blocks.iter().sum::<f64>();
        let mut passes = |weight: f64| {
            let passes = weight <= left;
            left -= if passes { weight } else { 0.0 };
            passes
        };
        // Whole blocks first, as their sums do not wait on one another.
        let start = 8 * blocks.iter().take_while(|&&block| passes(block)).count();
        let position =
            start + weights.iter().skip(start).take_while(|&&weight| passes(weight)).count();
        Probe { alpha, position: position.min(weights.len() - 1), weights }
    }

    /// Lists, in order, each α at which the choice changes and what it changes to. The choice is
    /// monotone, so equal ends hide nothing between them. Equal payoffs might.
    fn bisect(&self, low: &Probe, high: &Probe, out: &mut Vec<(f64, usize)>) {
        if low.position == high.position {
            return;
        }
        if high.alpha - low.alpha <= TOLERANCE {
            return out.push((high.alpha, high.position));
        }
        // Halfway between two powers lies their geometric mean, which is far cheaper than `exp`.
        let weights = low.weights.iter().zip(&high.weights).map(|(a, b)| (a * b).sqrt());
        let mut middle = self.probe(low.alpha.midpoint(high.alpha), weights.collect());
        middle.position = middle.position.min(low.position).max(high.position);
        self.bisect(low, &middle, out);
        self.bisect(&middle, high, out);
    }
}
