//! How tightly a stream's discontinuities crowd together.

use itertools::Itertools;
use rand::RngExt;
use shiftbench_base::simd::dot;
use shiftbench_base::{Result, Seed, ensure, parallel};
use shiftbench_polytope::{Body, Density, HalfSpace, Sampler, SamplerOptions};

use super::{Payoff, Piece, Stream};

/// The radii are R·T^(−k / `STEPS`), and go on for half as long again past R/T.
const STEPS: usize = 16;

/// A ball with this many times the jumps of the smallest ball owes its count to its radius.
const ABOVE_FLOOR: f64 = 1.25;

/// The most rounds whose discontinuities meet one ball, against the ball's radius.
///
/// A stream is β-dispersed if that count is Õ(εT) for every radius ε ≥ T^−β.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Dispersion {
    /// Radii and their counts, from the largest radius down.
    pub counts: Vec<(f64, usize)>,
    /// True in one dimension. Above it the balls are sampled, and the counts are lower bounds.
    pub is_exact: bool,
    /// The β at which T^(1−β) is the count for the least radius, R/T^1.5. It errs low: whatever
    /// the Õ hides, such as the number of jumps in a round, is charged to β.
    pub beta: f64,
    /// From `beta`, at which the Õ hides nothing, to the β at which it hides the greatest density
    /// of jumps that the larger balls show. One horizon cannot tell the values between apart.
    pub beta_range: [f64; 2],
    /// What that means for a learner.
    pub outlook: Outlook,
}

/// Whether a stream can be learned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outlook {
    /// β ≥ ½: the jumps cost no more than the √T that learning costs anyway.
    Dispersed,
    /// β ≥ 0.15: regret is sublinear, but T^(1−β) dominates it.
    WeaklyDispersed,
    /// The jumps repeat, but the pieces between them are wide enough to act as finite experts.
    WidePieces,
    /// The regret bounds promise nothing.
    NotDispersed,
    /// Fewer than 10 rounds.
    TooShort,
}

impl Dispersion {
    /// Measures a stream. The seed places the balls, in more than one dimension.
    pub fn of(stream: &Stream, seed: Seed) -> Result<Self> {
        ensure!(stream.rounds() > 0, "the stream has no rounds");
        let horizon = stream.rounds().max(2) as f64;
        let radius = |step| stream.radius() * horizon.powf(-(step as f64) / STEPS as f64);
        let radii: Vec<f64> = (0..=STEPS * 3 / 2).map(radius).collect();
        let is_exact = stream.domain().dimension() == 1;
        let faces = Faces::new(stream)?;
        let (counts, jump_counts, has_wide_pieces) = if is_exact {
            let jumps = faces.jumps_on_a_line();
            let count = |&radius: &f64| busiest_window(&jumps, 2.0 * radius, stream.rounds());
            let (counts, jump_counts) = parallel::map(&radii, count).into_iter().unzip();
            (counts, jump_counts, has_wide_pieces(stream, &jumps))
        } else {
            let counts = faces.busiest_balls(&radii, seed)?;
            (counts.clone(), counts, false)
        };
        let beta = 1.0 - (counts[radii.len() - 1].max(1) as f64).ln() / horizon.ln();
        let beta_range = [beta, (beta + hidden_exponent(&jump_counts, horizon)).min(1.0)];
        let outlook = match beta {
            _ if stream.rounds() < 10 => Outlook::TooShort,
            0.5.. => Outlook::Dispersed,
            _ if has_wide_pieces => Outlook::WidePieces,
            0.15.. => Outlook::WeaklyDispersed,
            _ => Outlook::NotDispersed,
        };
        let counts = radii.into_iter().zip(counts).collect();
        Ok(Self { counts, is_exact, beta, beta_range, outlook })
    }
}

/// ln C / ln T for the least C ≥ 1 such that a ball of radius ε meets at most C·T·ε/R jumps, over
/// the radii at which the count has not yet fallen to its floor.
///
/// Jumps are counted, and not rounds, because a count of rounds stops at T and so hides the density
/// around a place that has a jump in most rounds.
fn hidden_exponent(jump_counts: &[usize], horizon: f64) -> f64 {
    let floor = jump_counts[jump_counts.len() - 1].max(1) as f64;
    let exponent = |(step, &count): (usize, &usize)| {
        // A count may hold down to the next radius, where the density is greatest.
        let radius_exponent = (step + 1) as f64 / STEPS as f64;
        (count as f64).ln() / horizon.ln() - 1.0 + radius_exponent
    };
    let above_floor = jump_counts.iter().take_while(|&&count| count as f64 >= ABOVE_FLOOR * floor);
    above_floor.enumerate().map(exponent).fold(0.0, f64::max)
}

/// The most rounds with a jump in one window of this width, and the most jumps in one.
fn busiest_window(jumps: &[(f64, usize)], width: f64, rounds: usize) -> (usize, usize) {
    let mut within = vec![0usize; rounds];
    let mut first = 0;
    let mut distinct = 0;
    let mut most_rounds = 0;
    let mut most_jumps = 0;
    for (last, &(place, round)) in jumps.iter().enumerate() {
        within[round] += 1;
        distinct += usize::from(within[round] == 1);
        while place - jumps[first].0 > width {
            within[jumps[first].1] -= 1;
            distinct -= usize::from(within[jumps[first].1] == 0);
            first += 1;
        }
        most_rounds = most_rounds.max(distinct);
        most_jumps = most_jumps.max(last + 1 - first);
    }
    (most_rounds, most_jumps)
}

/// Exponential weights trails a piece with a share w of the domain by at most H √(ln(1/w) / 2T) a
/// round. This asks for H/4, half of what guessing loses to the halving adversary.
fn has_wide_pieces(stream: &Stream, jumps: &[(f64, usize)]) -> bool {
    let (low, high) = stream.bounding_box()[0];
    let edges: Vec<f64> =
        [low].into_iter().chain(jumps.iter().map(|j| j.0)).chain([high]).collect();
    let widths = edges.array_windows().map(|[a, b]| b - a).filter(|&width| width > 0.0);
    let narrowest = widths.fold(high - low, f64::min);
    ((high - low) / narrowest).ln() < stream.rounds() as f64 / 8.0
}

/// The boundaries of each round's terms. A step stream has none.
struct Faces<'a> {
    stream: &'a Stream,
    sides: Vec<Vec<HalfSpace>>,
    /// A smaller change across a face is a kink, or terms that cancel.
    least_jump: f64,
}

impl<'a> Faces<'a> {
    fn new(stream: &'a Stream) -> Result<Self> {
        let sides = |payoff: Payoff| {
            if let Payoff::Steps(_) = payoff {
                return Vec::new();
            }
            let terms = payoff.terms().unwrap_or_default();
            terms.iter().flat_map(|term| &term.region).filter_map(HalfSpace::normalised).collect()
        };
        let least_jump = 1e-6 * stream.range()?;
        Ok(Self { stream, sides: stream.payoffs().map(sides).collect(), least_jump })
    }

    /// Each jump's place and round, in order of place.
    fn jumps_on_a_line(&self) -> Vec<(f64, usize)> {
        let mut jumps = Vec::new();
        for (round, sides) in self.sides.iter().enumerate() {
            jumps.extend(Piece::jumps(self.stream.pieces(round)).map(|(place, _)| (place, round)));
            let places = sides.iter().map(|side| (side, side.offset / side.normal[0]));
            let places = places.filter(|&(side, place)| self.jumps_at(round, side, &[place]));
            jumps.extend(places.map(|(_, place)| (place, round)));
        }
        jumps.sort_by(|a, b| a.0.total_cmp(&b.0));
        jumps
    }

    fn jumps_at(&self, round: usize, side: &HalfSpace, point: &[f64]) -> bool {
        let nudge = 1e-10 * self.stream.radius() + 1e-14 * dot(point, point).sqrt();
        let [inner, outer] = [-nudge, nudge].map(|by| moved(point, side, by));
        let payoff = self.stream.payoff(round);
        (payoff.at(&inner) - payoff.at(&outer)).abs() > self.least_jump
            && [inner, outer].iter().all(|point| self.stream.domain().violation(point) <= 0.0)
    }

    /// How far the nearest jump is, among the feet of the perpendiculars to a round's faces.
    fn distance(&self, round: usize, centre: &[f64]) -> f64 {
        let mut gaps: Vec<_> =
            self.sides[round].iter().map(|side| (gap(centre, side), side)).collect();
        gaps.sort_by(|a, b| a.0.abs().total_cmp(&b.0.abs()));
        let is_jump =
            |&(gap, side): &(f64, _)| self.jumps_at(round, side, &moved(centre, side, gap));
        gaps.into_iter().find(is_jump).map_or(f64::INFINITY, |(gap, _)| gap.abs())
    }

    /// Each centre is a uniform point, pulled onto a few random faces: a ball that is small meets
    /// a crowd of faces only if it is put there.
    fn busiest_balls(&self, radii: &[f64], seed: Seed) -> Result<Vec<usize>> {
        let domain = self.stream.domain();
        let rounds = self.stream.rounds();
        let faces: Vec<_> = self.sides.iter().flatten().collect();
        let count = (200_000_000 / (faces.len() * domain.dimension()).max(1)).clamp(32, 1024);
        let mut options = SamplerOptions::default();
        options.seed = seed;
        let samples = Sampler::new(&Body::solid(domain)?, &Density::uniform(), &options)?
            .sample(count, 16, seed)?;
        let counts = parallel::map(samples.points().enumerate(), |(index, start)| {
            let mut centre = start.to_vec();
            let mut rng = seed.index(index).rng();
            let pulls = if faces.is_empty() { 0 } else { 1 + index % 4 };
            let onto = (0..pulls).map(|_| faces[rng.random_range(0..faces.len())]).collect_vec();
            for side in onto.iter().cycle().take(64 * pulls) {
                centre = moved(&centre, side, gap(&centre, side));
            }
            let distances = (0..rounds).map(|round| self.distance(round, &centre)).collect_vec();
            let within = |radius| distances.iter().filter(|&far| far <= radius).count();
            radii.iter().map(within).collect_vec()
        });
        let most = |step: usize| counts.iter().fold(0, |most, own| own[step].max(most));
        Ok((0..radii.len()).map(most).collect())
    }
}

fn gap(point: &[f64], side: &HalfSpace) -> f64 {
    side.offset - dot(&side.normal, point)
}

fn moved(point: &[f64], side: &HalfSpace, by: f64) -> Vec<f64> {
    point.iter().zip(&side.normal).map(|(x, normal)| x + by * normal).collect()
}
