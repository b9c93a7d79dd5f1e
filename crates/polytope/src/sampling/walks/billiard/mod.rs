//! The billiard walk (Gryazina and Polyak, 2014) and exact reflective Hamiltonian Monte Carlo
//! (Pakman and Paninski, 2014): draw a Gaussian velocity, fly for a random time, and reflect off
//! the walls. A path is straight under the uniform density, a parabola under exp(c·x), and an
//! ellipse under a Gaussian.
//!
//! A flight runs in `f32`, which doubles the numbers in a vector. That is safe because the body is
//! rounded and reflections are isometries: errors add up and do not grow, to about 10⁻⁵ of the
//! body's width. Positions stay in `f64`, which also confirms any landing too near a wall for
//! `f32`.
//!
//! Rows that flights seldom hit can be left *open*: a flight passes through them, and they are
//! tested only where it lands. A chain that lands beyond one flies on until it is back inside, or
//! is rejected after a few flights. The reverse of such a step is as likely as the step, so the
//! density is unchanged, and a redundant row costs the legs nothing.

mod block;
mod flight;
mod motion;
mod product;
mod walls;

use nalgebra::DMatrix;
use shiftbench_base::sorting::sorted_by;
use shiftbench_base::{Result, Seed, SimdLevel, ensure, invalid, limit};

use self::block::Block;
use self::flight::Table;
use self::product::LINE;
use self::walls::Walls;
use super::{Chains, Walker};
use crate::geometry::dense::{cholesky, invert_lower};
use crate::sampling::Target;

/// A Gaussian whose body is more lopsided than this, in the Gaussian's own units, is refused.
const MAX_ANISOTROPY: f64 = 1e3;
/// The table of reflections for this many rows takes 400 MB.
const MAX_ROWS: usize = 10_000;
/// A large body may have more: the table then takes no more memory than its rows already do.
const MAX_ROWS_PER_DIMENSION: usize = 5;
/// Slacks are carried from flight to flight for about this many legs, and at most for so many
/// steps, by when computing them afresh is a small part of the cost.
const LEGS_BETWEEN_REFRESHES: f64 = 1024.0;
const MOST_STEPS_BETWEEN_REFRESHES: usize = 16;

/// Autocorrelation times in flights, as measured under a Gaussian that no wall confines, in random
/// bodies, and in simplices.
const TIME_IN_GAUSSIAN: f64 = 0.55;
const TIME_IN_BODY: f64 = 0.9;
const TIME_WITH_LONG_TAILS: f64 = 2.0;

/// The billiard walk on one target.
pub(crate) struct Billiard {
    target: Target,
    /// The rows that reflect, and the open ones.
    table: Table,
    open: Walls,
    /// Whether chains count each wall's hits, as they do until [`Self::open_rows`] is called.
    counts_hits: bool,
    /// How many times more often than in a round body a flight can be expected to reflect.
    anisotropy: f64,
    steps_between_refreshes: usize,
    /// The mean time of a flight.
    pub duration: f64,
    simd: SimdLevel,
}

/// What a leg costs, and what the rest of a flight does, in the units of [`Chains::cost`].
fn unit_costs(walls: usize, dimension: usize, is_curved: bool) -> (f64, f64) {
    let (overhead, row) = if is_curved { (190.0, 4.3) } else { (125.0, 1.1) };
    let flight = 100.0 + dimension as f64 * (12.0 + 0.35 * walls as f64);
    (overhead + row * walls as f64, flight)
}

impl Billiard {
    /// Under a Gaussian the walk has axes of its own, so its target is not the one given.
    pub fn new(target: Target, duration: f64, simd: SimdLevel) -> Result<Self> {
        let (target, stiffness, anisotropy) = match Self::spring(&target)? {
            Some(spring) => (target.reshaped(&spring.axes), spring.stiffness, spring.anisotropy),
            None => (target, 0.0, 1.0),
        };
        let steps = (LEGS_BETWEEN_REFRESHES / (target.dimension() as f64 * anisotropy)) as usize;
        Ok(Self {
            steps_between_refreshes: steps.clamp(1, MOST_STEPS_BETWEEN_REFRESHES),
            table: Table::new(Walls::of(&target.frame), &target, stiffness, simd),
            open: Walls::new(Vec::new(), target.dimension()),
            counts_hits: true,
            target,
            anisotropy,
            duration,
            simd,
        })
    }

    /// A guess at the cost of an effective draw, or why the walk cannot take this target.
    pub fn least_cost_per_draw(target: &Target) -> Result<f64> {
        let anisotropy = Self::spring(target)?.map_or(1.0, |spring| spring.anisotropy);
        let (walls, dimension) = target.frame.normals.shape();
        let (leg, flight) = unit_costs(walls, dimension, !target.is_uniform());
        let confinement = target.confinement();
        let cost = flight + leg * (1.0 + 0.7 * dimension as f64 * anisotropy * confinement);
        // The long tails of a body like a simplex take more flights to cross.
        let has_long_tails = 2 * walls < 3 * dimension;
        let confined_time = if has_long_tails { TIME_WITH_LONG_TAILS } else { TIME_IN_BODY };
        Ok(cost * (TIME_IN_GAUSSIAN + (confined_time - TIME_IN_GAUSSIAN) * confinement))
    }

    /// Checks that flights can follow the target, and finds the axes that a curved one needs.
    fn spring(target: &Target) -> Result<Option<Spring>> {
        ensure!(
            target.closure.is_none(),
            "the billiard walk needs a uniform, linear or quadratic log-density: use the \
             coordinate walk"
        );
        let most = MAX_ROWS.max(MAX_ROWS_PER_DIMENSION * target.dimension());
        limit!(
            Rows,
            target.frame.rows(),
            most,
            "the billiard walk takes at most {most} rows: use the coordinate walk"
        );
        let Some(curvature) = &target.shape.curvature else { return Ok(None) };
        let spring = Spring::new(curvature).filter(|spring| spring.anisotropy <= MAX_ANISOTROPY);
        spring.map(Some).ok_or_else(|| {
            invalid!(
                "measured by the Gaussian, the body is over {MAX_ANISOTROPY} times narrower in \
                 some directions than in others, so each flight would reflect that often: use \
                 the mirror or the coordinate walk"
            )
        })
    }

    /// Opens the rows that cost more to keep as walls than the landings beyond them would.
    /// `hits` holds each row's hits in this many `flights`.
    pub fn open_rows(&mut self, hits: &[u32], flights: u64) {
        debug_assert!(self.counts_hits && hits.len() == self.table.walls.rows.len());
        self.counts_hits = false;
        let rare = (0.3 * flights as f64 / hits.len() as f64) as u32;
        // By the Good–Turing estimate, the rows seen up to k times will be hit as often in future
        // as those seen up to k + 1 times were.
        let crossings = |most: u32| {
            hits.iter().filter(|&&hits| hits <= most + 1).map(|&hits| f64::from(hits)).sum::<f64>()
        };
        let Some(rare) = (0..=rare).rfind(|&most| crossings(most) <= 0.1 * flights as f64) else {
            return;
        };
        // One chain that lands beyond an open row makes its whole block fly again. So for each row
        // that was hit once, a few of the nearest that a short run may have missed are kept too.
        const SPARES: usize = 4;
        let once = hits.iter().filter(|&&hits| hits == 1 && rare == 0).count();
        let needed = hits.iter().filter(|&&hits| hits > rare).count().max(1) + SPARES * once;
        // A wall that only takes the place of padding is free.
        let kept = needed.next_multiple_of(LINE);
        if kept >= hits.len() {
            return;
        }
        let rows = std::mem::take(&mut self.table.walls.rows).into_iter().zip(hits);
        let nearest_first = sorted_by(rows, |(row, _)| f64::from(row.offset as f32));
        let most_hit_first = sorted_by(nearest_first, |&(_, &hits)| -f64::from(hits));
        let mut rows = Vec::from_iter(most_hit_first.into_iter().map(|(row, _)| row));
        self.open = Walls::new(rows.split_off(kept), self.target.dimension());
        self.table.rebuild(Walls::new(rows, self.target.dimension()), &self.target, self.simd);
    }
}

/// Axes in which a Gaussian's curvature is `stiffness` in every direction, as exact flights need.
struct Spring {
    axes: DMatrix<f64>,
    stiffness: f64,
    /// The root-mean-square ratio of the target's widths in these axes.
    anisotropy: f64,
}

impl Spring {
    fn new(curvature: &DMatrix<f64>) -> Option<Self> {
        let dimension = curvature.nrows();
        let inverse = invert_lower(&cholesky(curvature.clone())?);
        // This scale keeps the target's mean variance, which is about 1.
        let stiffness = curvature.trace() / dimension as f64;
        let axes = inverse.transpose() * stiffness.sqrt();
        let anisotropy = (axes.norm_squared() / dimension as f64).sqrt();
        Some(Self { axes, stiffness, anisotropy })
    }
}

impl Walker for Billiard {
    fn target(&self) -> &Target {
        &self.target
    }

    fn width(&self) -> usize {
        LINE
    }

    fn start(&self, points: &[f64], seed: Seed, first: usize) -> Box<dyn Chains + '_> {
        Box::new(Block::new(self, points, seed, first))
    }
}
