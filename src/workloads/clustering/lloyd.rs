//! One clustering instance, and its payoff as a step function of α.
//!
//! α-Lloyd is from Balcan, Dick and White (2018): each centre after the first is a point drawn
//! with probability ∝ distance^α, and Lloyd's iterations follow.

use std::ops::Range;

use nalgebra::{DMatrix, DVector};

use crate::base::{Result, invalid};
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

impl Instance {
    /// Each column is a point, and there is a uniform number for each class.
    pub fn new(points: &DMatrix<f64>, uniforms: Vec<f64>) -> Self {
        // `tr_mul` would be the plain triple loop.
        let gram = points.transpose() * points;
        Self { gram, per_class: points.ncols() / uniforms.len(), uniforms }
    }

    pub fn pieces(&self) -> Result<Vec<Piece>> {
        let (first, mut pieces) = ((self.uniforms[0] * self.len() as f64) as usize, Vec::new());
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
            out.push(Piece { start: alphas.start, payoff: self.accuracy(&self.lloyd(centres))? });
            return Ok(());
        }
        let line = self.line(centres)?;
        let ends = [alphas.start, alphas.end].map(|alpha| (alpha, line.choose(alpha)));
        let mut choices = vec![ends[0]];
        line.bisect(ends[0], ends[1], &mut choices);
        choices.push(ends[1]);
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
        let mut far: Vec<_> = (0..self.len()).map(nearest).filter(|point| point.1 > 0.0).collect();
        far.sort_by(|a, b| b.1.total_cmp(&a.1));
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
        let nearest = |point| least(centres.iter().map(|&c| self.squared_distance(point, c)));
        let mut clusters: Vec<usize> = (0..self.len()).map(nearest).collect();
        for (point, &cluster) in clusters.iter().enumerate() {
            sums[cluster] += self.gram.column(point);
        }
        for _ in 0..MOST_ITERATIONS {
            let mut totals = vec![(0.0, 0.0); count];
            for (point, &cluster) in clusters.iter().enumerate() {
                totals[cluster] =
                    (totals[cluster].0 + 1.0, totals[cluster].1 + sums[cluster][point]);
            }
            // An emptied cluster gives NaN, which is never least, so it stays empty.
            let lines: Vec<_> =
                totals.iter().map(|(n, within)| (within / (n * n), 2.0 / n)).collect();
            let nearest =
                |point: usize| least(lines.iter().zip(&sums).map(|((a, b), s)| a - b * s[point]));
            let next: Vec<usize> = (0..self.len()).map(nearest).collect();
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

    /// 1 less the Hamming error, under the best matching of clusters to classes.
    fn accuracy(&self, clusters: &[usize]) -> Result<f64> {
        let count = self.uniforms.len();
        let mut shared = vec![0.0; count * count];
        for (point, cluster) in clusters.iter().enumerate() {
            shared[cluster * count + point / self.per_class] += 1.0;
        }
        let (rows, columns) = lsap::solve(count, count, &shared, true)
            .map_err(|error| invalid!("cannot match clusters to classes: {error:?}"))?;
        let matched = rows.iter().zip(columns).map(|(row, column)| shared[row * count + column]);
        Ok(matched.sum::<f64>() / self.len() as f64)
    }
}

impl Line {
    fn choose(&self, alpha: f64) -> usize {
        let add = |sum: &mut f64, log: &f64| {
            *sum += (alpha * log).exp();
            Some(*sum)
        };
        let sums: Vec<f64> = self.logs.iter().scan(0.0, add).collect();
        let target = self.uniform * sums[sums.len() - 1];
        sums.partition_point(|&sum| sum <= target).min(sums.len() - 1)
    }

    /// Lists, in order, each α at which the choice changes and what it changes to. The choice is
    /// monotone, so equal ends hide nothing between them. Equal payoffs might.
    fn bisect(&self, low: (f64, usize), high: (f64, usize), out: &mut Vec<(f64, usize)>) {
        if low.1 == high.1 {
            return;
        }
        if high.0 - low.0 <= TOLERANCE {
            return out.push(high);
        }
        let alpha = low.0.midpoint(high.0);
        let middle = (alpha, self.choose(alpha).min(low.1).max(high.1));
        self.bisect(low, middle, out);
        self.bisect(middle, high, out);
    }
}

/// The index of the first least value.
fn least(values: impl Iterator<Item = f64>) -> usize {
    let better = |best: (usize, f64), next: (usize, f64)| if next.1 < best.1 { next } else { best };
    values.enumerate().fold((0, f64::INFINITY), better).0
}
