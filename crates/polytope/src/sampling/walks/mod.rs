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
use std::iter::Sum;
use std::str::FromStr;

use shiftbench_base::{Error, Result, Seed, SimdLevel, Work, ensure, invalid};

pub(crate) use billiard::Billiard;
pub(crate) use classic::Classic;
pub(crate) use coordinate::Coordinate;
pub(super) use pieces::Piece;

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

/// The log-density `weight`·f(y) − ½ `pull`·|y|², which runs from a Gaussian to the target's f.
#[derive(Clone, Copy, Debug)]
pub struct Temper {
    pub(crate) weight: f64,
    pub(crate) pull: f64,
}

impl Temper {
    /// The target itself.
    pub(crate) const NONE: Self = Self { weight: 1.0, pull: 0.0 };
}

/// A walk's tables for one target, shared by all of its chains.
pub trait Walker: Send + Sync {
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

impl Sum for FlightCounts {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |all, part| Self {
            flown: all.flown + part.flown,
            rejected: all.rejected + part.rejected,
        })
    }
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

/// A walk whose density can be tempered, as annealing needs.
pub trait Annealer: Walker {
    /// As `Walker::start`.
    fn start_tempered(&self, points: &[f64], seed: Seed, first: usize) -> Box<dyn Tempered + '_>;
    /// What one step of one chain adds to [`Chains::cost`].
    fn step_cost(&self) -> f64;
}

/// The chains of an [`Annealer`].
pub trait Tempered: Chains {
    fn set_temper(&mut self, temper: Temper);
    /// Adds to each chain's total the tempered log-density at its position.
    fn accumulate(&self, temper: Temper, totals: &mut [f64]);
}

/// The hit-and-run walk of this name, with `Auto` meaning the coordinate one.
pub fn hit_and_run(walk: Walk, target: Target, simd: SimdLevel) -> Result<Box<dyn Annealer>> {
    Ok(match walk {
        Walk::Auto | Walk::Coordinate => Box::new(Coordinate::new(target, simd)),
        Walk::Mirror => Box::new(Coordinate::mirrored(target, simd)),
        Walk::CoordinateScalar => Box::new(Coordinate::scalar(target)),
        Walk::Classic => Box::new(Classic::new(target, simd)),
        Walk::Billiard => {
            return Err(invalid!(
                "integrals pass through a path of densities, which the billiard walk cannot \
                 follow: use the coordinate or the classic walk"
            ));
        }
    })
}

fn check_finite(is_broken: bool) -> Result<()> {
    ensure!(!is_broken, "the log-density is NaN or infinite at a point inside the body");
    Ok(())
}
