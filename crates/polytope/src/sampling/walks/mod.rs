//! Markov chains that leave a [`Target`]'s density unchanged.

mod billiard;
mod chord;
mod classic;
mod coordinate;
mod moves;
mod pieces;
mod slicer;
mod sweep;

use std::fmt;
use std::str::FromStr;

use shiftbench_base::simd::Aligned;
use shiftbench_base::{Error, Result, Seed, SimdLevel, Work, ensure, invalid};

pub(crate) use billiard::Billiard;
pub(super) use pieces::Piece;

use self::coordinate::{Block, WIDTH};
use self::pieces::NARROW;
use self::sweep::Pass;
use super::Target;

/// From this dimension on, a pilot run is worth sharing among threads, and a covariance takes more
/// draws than a usual job.
pub(super) const MANY_DIMENSIONS: usize = 200;

/// How a chain moves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Walk {
    /// Whichever of `Mirror` and `Billiard` a pilot run finds cheaper. For a closure, an even
    /// thinning or a target like a box, `Coordinate` takes the place of `Mirror`.
    #[default]
    Auto,
    /// Hit-and-run along uniformly random directions. A step is `d` such moves.
    Classic,
    /// Hit-and-run along each axis in turn, one chain in each SIMD lane. A step is one sweep.
    Coordinate,
    /// `Coordinate` with one chain at a time and no SIMD: the baseline for its speed-up.
    CoordinateScalar,
    /// `Coordinate`, over-relaxed: nearly every move crosses to the other half of its chord or
    /// slice, which keeps the chain from retracing its steps.
    Mirror,
    /// Flights that reflect off the walls. They are parabolas under exp(c·x) and ellipses under a
    /// Gaussian, which makes this exact reflective Hamiltonian Monte Carlo. A step is one flight.
    /// Not for closures.
    Billiard,
}

impl Walk {
    const NAMES: [(&str, Self); 8] = [
        ("auto", Self::Auto),
        ("classic", Self::Classic),
        ("coordinate", Self::Coordinate),
        ("coordinate-scalar", Self::CoordinateScalar),
        ("mirror", Self::Mirror),
        ("billiard", Self::Billiard),
        ("hmc", Self::Billiard),
        ("hit-and-run", Self::Classic),
    ];
}

impl FromStr for Walk {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = Self::NAMES.iter().find(|(known, _)| *known == name);
        let known = || Self::NAMES.map(|(known, _)| known).join(", ");
        found.map(|&(_, walk)| walk).ok_or_else(|| invalid!("no walk `{name}`: try {}", known()))
    }
}

impl fmt::Display for Walk {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut names = Self::NAMES.iter().filter(|(_, walk)| walk == self);
        formatter.write_str(names.next().map_or("", |(name, _)| name))
    }
}

/// A walk's tables for one target, shared by all of its chains.
pub trait Walker: Send + Sync {
    /// What the chains sample.
    fn target(&self) -> &Target;
    /// How many chains move together in a block.
    fn width(&self) -> usize;
    /// A block of chains at `points`, which are strictly inside. A part of a block is started from
    /// its chain number `first`, and moves exactly as it would in the whole.
    fn start(&self, points: &[f64], seed: Seed, first: usize) -> Box<dyn Chains + '_>;
}

/// How the flights of the billiard walk have fared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FlightCounts {
    /// The flights made.
    pub flown: u64,
    /// Those after which the chain went back to its last point, because they ended outside the
    /// body or reflected too often.
    pub rejected: u64,
}

/// A block of chains that move together.
pub trait Chains: Send {
    /// Moves every chain by this many steps.
    fn advance(&mut self, steps: usize);
    /// Writes the chains' positions, one after another.
    fn read(&self, points: &mut [f64]);
    /// The work done so far.
    fn work(&self) -> Work;
    /// A model of the time spent so far, in units of one row of a coordinate step in one lane.
    /// Tuning uses it in place of the clock, so that results repeat.
    fn cost(&self) -> f64;
    /// Fails if the density has turned out not to be finite.
    fn check(&self) -> Result<()> {
        Ok(())
    }
    /// The flights so far, if the walk is a billiard.
    fn flight_counts(&self) -> FlightCounts {
        FlightCounts::default()
    }
    /// How often flights have hit each row, if the walk is counting.
    fn hits(&self) -> &[u32] {
        &[]
    }
}

/// The log-density `weight`·f(y) − ½ `pull`·|y|², which runs from a Gaussian to the target's f.
#[derive(Clone, Copy)]
pub(crate) struct Temper {
    pub weight: f64,
    pub pull: f64,
}

impl Temper {
    /// The target itself.
    pub const NONE: Self = Self { weight: 1.0, pull: 0.0 };
}

/// Chains whose density can be tempered, as annealing needs.
pub(crate) trait Tempered: Chains {
    fn set_temper(&mut self, temper: Temper);
    /// Adds to each chain's total the tempered log-density at its position.
    fn accumulate(&self, temper: Temper, totals: &mut [f64]);
}

/// Any walk but the billiard, on one target.
#[derive(Debug)]
pub struct HitAndRun {
    walk: Walk,
    pub(crate) target: Target,
    /// A pass for each axis, unless the walk is the classic one.
    passes: Vec<Pass>,
    pub(crate) simd: SimdLevel,
}

impl HitAndRun {
    /// The walk of this name, with `Auto` meaning the coordinate one.
    pub fn new(walk: Walk, target: Target, simd: SimdLevel) -> Result<Self> {
        ensure!(
            walk != Walk::Billiard,
            "integrals pass through a path of densities, which the billiard walk cannot follow: \
             use the coordinate or the classic walk"
        );
        let axes = if walk == Walk::Classic { 0 } else { target.dimension() };
        let passes = (0..axes).map(|axis| Pass::new(&target.frame.normals, axis)).collect();
        Ok(Self { walk, target, passes, simd })
    }

    /// As [`Walker::start`].
    pub(crate) fn start_tempered(
        &self,
        points: &[f64],
        seed: Seed,
        first: usize,
    ) -> Box<dyn Tempered + '_> {
        match self.walk {
            Walk::Classic => Box::new(classic::Chain::new(self, points, seed)),
            Walk::CoordinateScalar => Box::new(Block::<1>::new(self, points, seed, first)),
            _ if points.len() <= NARROW * self.target.dimension() => {
                Box::new(Block::<NARROW>::new(self, points, seed, first))
            }
            _ => Box::new(Block::<WIDTH>::new(self, points, seed, first)),
        }
    }

    /// What one step of one chain adds to [`Chains::cost`].
    pub(crate) fn step_cost(&self) -> f64 {
        match self.walk {
            Walk::Classic => classic::step_cost(&self.target),
            _ => coordinate::step_cost(self),
        }
    }
}

impl Walker for HitAndRun {
    fn target(&self) -> &Target {
        &self.target
    }

    fn width(&self) -> usize {
        if matches!(self.walk, Walk::Classic | Walk::CoordinateScalar) { 1 } else { WIDTH }
    }

    fn start(&self, points: &[f64], seed: Seed, first: usize) -> Box<dyn Chains + '_> {
        self.start_tempered(points, seed, first)
    }
}

/// Points that come end to end, as a row for each axis and a lane for each point. Any spare lanes
/// hold the origin.
pub(super) fn to_lanes<const N: usize>(points: &[f64], dimension: usize) -> Aligned<[f64; N]> {
    let mut rows = Aligned::<[f64; N]>::zeros(dimension);
    for (lane, point) in points.chunks_exact(dimension).enumerate() {
        rows.iter_mut().zip(point).for_each(|(lanes, &y)| lanes[lane] = y);
    }
    rows
}

/// Writes such points end to end again.
fn from_lanes<const N: usize>(rows: &[[f64; N]], points: &mut [f64]) {
    for (lane, point) in (0..N).zip(points.chunks_exact_mut(rows.len())) {
        point.iter_mut().zip(rows).for_each(|(y, lanes)| *y = lanes[lane]);
    }
}

/// Fails unless the density has been finite wherever it was evaluated.
pub(super) fn check_finite(is_finite: bool) -> Result<()> {
    ensure!(is_finite, "the log-density is NaN or infinite at a point inside the body");
    Ok(())
}
