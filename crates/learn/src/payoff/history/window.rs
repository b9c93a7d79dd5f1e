//! The latest rounds of a history, and their values at a block of points.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::OnceLock;

use itertools::Itertools;
use nalgebra::DMatrix;
use shiftbench_base::lanes::{LANES, Lanes, add_scaled, combine};
use shiftbench_base::simd::{Aligned, Simd, dispatch, multiply_add};
use shiftbench_base::{Result, SimdLevel, Work, invalid};
use shiftbench_polytope::HalfSpace;
use shiftbench_polytope::internal::AffineFrame;

use super::{Group, History, Plane, Ridge, clear_rounding_errors};
use crate::payoff::Function;

/// The index of each normal that is not perpendicular to some axis, and how fast a move along the
/// axis changes the point's product with it.
pub(crate) type Rates = Vec<(usize, f64)>;

/// The rounds from some first one on. Rounds, normals and groups are numbered afresh from 0.
#[derive(Clone)]
pub(crate) struct Window<'a> {
    /// The domain, and the way to the user's coordinates.
    pub frame: Cow<'a, AffineFrame>,
    pub rounds: usize,
    pub first: usize,
    earlier: usize,
    /// One in each column.
    pub(super) normals: DMatrix<f64>,
    /// The entries of the normals that are not zero, for each axis, and their number.
    pub(super) rates: Vec<Rates>,
    pub(super) rate_count: usize,
    /// In order of normal, and then of round.
    pub(super) ridges: Vec<Ridge>,
    /// Where each normal's ridges begin, and then their total.
    ridge_starts: Vec<usize>,
    /// Whether each normal has exactly one ridge.
    pub(super) has_lone_ridges: bool,
    pub(super) groups: Vec<Group>,
    /// For each axis, the groups whose payoff can change along it.
    pub(super) varying: Vec<Vec<usize>>,
    pub(super) functions: &'a [(usize, Function)],
    /// The first value of a closure that was not finite.
    fault: OnceLock<String>,
}

impl History {
    /// The rounds from `first` on.
    pub fn window(&self, first: usize) -> Window<'_> {
        // For each of the history's normals, one more than its number here, or 0.
        let mut places = vec![0; self.normals.len()];
        let mut normals = Vec::new();
        let mut ridge_counts: Vec<usize> = Vec::new();
        let mut place = |normal: usize, counts: &mut Vec<usize>| {
            if places[normal] == 0 {
                normals.extend_from_slice(self.normals[normal].as_slice());
                counts.push(0);
                places[normal] = counts.len();
            }
            places[normal] - 1
        };
        let recent = &self.ridges[self.ridges.partition_point(|r| (r.round as usize) < first)..];
        for ridge in recent {
            let normal = place(ridge.normal as usize, &mut ridge_counts);
            ridge_counts[normal] += 1;
        }
        let mut group_places = HashMap::new();
        let mut groups = Vec::new();
        for plane in &self.planes[self.planes.partition_point(|plane| plane.round < first)..] {
            let group = *group_places.entry(plane.group).or_insert_with(|| {
                let mut group = self.groups[plane.group].clone();
                group.sides.iter_mut().for_each(|side| side.0 = place(side.0, &mut ridge_counts));
                groups.push(group);
                groups.len() - 1
            });
            groups[group].planes.push(Plane { round: plane.round - first, group, ..plane.clone() });
        }

        let (ridges, ridge_starts) = sort_by_normal(recent, first, &places, &ridge_counts);
        let mut window = Window {
            frame: Cow::Borrowed(&self.frame),
            rounds: self.rounds - first,
            first,
            earlier: self.earlier,
            normals: DMatrix::from_vec(self.frame.dimension(), ridge_counts.len(), normals),
            rates: Vec::new(),
            rate_count: 0,
            ridges,
            ridge_starts,
            has_lone_ridges: ridge_counts.iter().all(|&count| count == 1),
            groups,
            varying: Vec::new(),
            functions: &self.functions[self.functions.partition_point(|f| f.0 < first)..],
            fault: OnceLock::new(),
        };
        window.index_axes();
        window
    }
}

/// A counting sort of ridges by their normals' numbers in the window, which are `places` less one.
/// Returns them with their rounds counted from `first`, and where each normal's ridges start.
fn sort_by_normal(
    recent: &[Ridge],
    first: usize,
    places: &[usize],
    ridge_counts: &[usize],
) -> (Vec<Ridge>, Vec<usize>) {
    let mut ridge_starts = vec![0];
    for (normal, count) in ridge_counts.iter().enumerate() {
        ridge_starts.push(ridge_starts[normal] + count);
    }
    let mut ridges = vec![Ridge::default(); recent.len()];
    let mut next = ridge_starts.clone();
    for ridge in recent {
        let slot = &mut next[places[ridge.normal as usize] - 1];
        ridges[*slot] = Ridge { round: ridge.round - first as u32, ..*ridge };
        *slot += 1;
    }
    (ridges, ridge_starts)
}

impl Window<'_> {
    /// For each normal, the number of ridges and sides that have it.
    pub fn uses(&self) -> Vec<usize> {
        let mut uses: Vec<_> = self.ridge_starts.array_windows().map(|[a, b]| b - a).collect();
        self.groups.iter().flat_map(|group| &group.sides).for_each(|side| uses[side.0] += 1);
        uses
    }

    #[inline(always)]
    pub fn normal(&self, index: usize) -> &[f64] {
        &self.normals.as_slice()[index * self.normals.nrows()..][..self.normals.nrows()]
    }

    /// The ridges that have one normal, in order of round.
    #[inline(always)]
    pub(super) fn ridges(&self, normal: usize) -> &[Ridge] {
        &self.ridges[self.ridge_starts[normal]..self.ridge_starts[normal + 1]]
    }

    /// Lists what varies along each axis.
    fn index_axes(&mut self) {
        let varies = |group: &Group, axis: usize| {
            group.curvature.is_some()
                || group.is_cut_along(&self.normals, axis)
                || group.planes.iter().any(|plane| plane.slope[axis] != 0.0)
        };
        let along = |axis| self.groups.iter().positions(|group| varies(group, axis)).collect();
        self.varying = (0..self.frame.dimension()).map(along).collect();
        self.rates = rates(&self.normals);
        self.rate_count = self.rates.iter().map(Vec::len).sum();
    }

    /// Whether any term can change along an axis.
    pub fn varies_along(&self, axis: usize) -> bool {
        !self.rates[axis].is_empty() || !self.varying[axis].is_empty()
    }

    /// The rates at which each axis approaches the domain's walls.
    pub fn wall_rates(&self) -> Vec<Rates> {
        rates(&self.frame.normals.transpose())
    }

    /// Confines the domain to a half-space of the frame's coordinates.
    pub fn add_wall(&mut self, side: &HalfSpace) {
        let frame = self.frame.to_mut();
        let row = frame.rows();
        frame.normals.resize_vertically_mut(row + 1, 0.0);
        frame.normals.row_mut(row).copy_from_slice(&side.normal);
        frame.offsets.resize_vertically_mut(row + 1, side.offset);
    }

    /// Takes the columns of `axes` as the axes.
    pub fn transform(&mut self, axes: &DMatrix<f64>) {
        self.frame.to_mut().transform(axes, 0.0);
        self.normals = axes.transpose() * &self.normals;
        self.normals.as_mut_slice().chunks_exact_mut(axes.ncols()).for_each(clear_rounding_errors);
        for group in &mut self.groups {
            group.curvature.iter_mut().for_each(|bend| *bend = axes.transpose() * &*bend * axes);
            group.planes.iter_mut().for_each(|plane| plane.slope = axes.tr_mul(&plane.slope));
        }
        self.index_axes();
    }

    /// The sum of its rounds' payoffs at each point of some blocks, each a row for every axis.
    pub fn evaluate(&self, blocks: &[Lanes], simd: SimdLevel) -> (Aligned<Lanes>, Work) {
        let count = blocks.len() / self.frame.dimension();
        let mut values = Aligned::zeros(count);
        dispatch!(simd, |simd| add_payoffs(simd, self, blocks, &mut values));
        (values, self.replay_work(self.rounds).times(count))
    }

    /// Fails if a closure has returned something that is not finite.
    pub fn check(&self) -> Result<()> {
        self.fault.get().map_or(Ok(()), |fault| Err(invalid!("{fault}")))
    }

    /// Whether projecting by the entries that are not zero is the faster way.
    #[inline(always)]
    fn is_sparse(&self) -> bool {
        4 * self.rate_count <= self.normals.len()
    }

    /// The product of each normal with each point.
    #[inline(always)]
    pub(super) fn project<S: Simd>(&self, block: &[Lanes], projections: &mut [Lanes]) {
        if self.is_sparse() {
            projections.fill([0.0; LANES]);
            for (rates, coordinates) in self.rates.iter().zip(block) {
                for &(normal, rate) in rates {
                    add_scaled::<S, LANES>(&mut projections[normal], rate, coordinates);
                }
            }
            return;
        }
        // Four sums at once, as each waits four cycles for its last term.
        let (groups, rest) = projections.as_chunks_mut::<4>();
        for (index, group) in groups.iter_mut().enumerate() {
            let mut sums = [[0.0; LANES]; 4];
            let [first, second] = [self.normal(4 * index), self.normal(4 * index + 1)];
            let [third, fourth] = [self.normal(4 * index + 2), self.normal(4 * index + 3)];
            for (y, &a, &b, &c, &d) in itertools::izip!(block, first, second, third, fourth) {
                add_scaled::<S, LANES>(&mut sums[0], a, y);
                add_scaled::<S, LANES>(&mut sums[1], b, y);
                add_scaled::<S, LANES>(&mut sums[2], c, y);
                add_scaled::<S, LANES>(&mut sums[3], d, y);
            }
            *group = sums;
        }
        for (index, projection) in rest.iter_mut().enumerate() {
            *projection = combine::<S>(self.normal(4 * groups.len() + index), block);
        }
    }

    /// Writes the payoffs of as many rounds as fit in `payoffs`.
    #[inline(always)]
    pub(super) fn replay<S: Simd>(
        &self,
        block: &[Lanes],
        projections: &[Lanes],
        payoffs: &mut [Lanes],
    ) {
        payoffs.fill([0.0; LANES]);
        for (normal, &along) in projections.iter().enumerate() {
            for ridge in self.ridges(normal) {
                let Some(payoff) = payoffs.get_mut(ridge.round as usize) else { break };
                let mut sums = *payoff;
                for lane in 0..LANES {
                    let value = multiply_add::<S>(ridge.slope, along[lane], ridge.constant);
                    sums[lane] += if along[lane] <= ridge.offset { value } else { 0.0 };
                }
                *payoff = sums;
            }
        }
        // Groups come in order of their first round.
        let wanted = self.groups.partition_point(|group| group.planes[0].round < payoffs.len());
        for group in &self.groups[..wanted] {
            let mut inside = [1.0; LANES];
            let mut bend = [0.0; LANES];
            for &(normal, offset) in &group.sides {
                let along = projections[normal];
                for lane in 0..LANES {
                    inside[lane] = if along[lane] <= offset { inside[lane] } else { 0.0 };
                }
            }
            let curvature = group.curvature.as_ref().map_or(&[][..], DMatrix::as_slice);
            for (column, y) in curvature.chunks_exact(block.len()).zip(block) {
                let pull = combine::<S>(column, block);
                for lane in 0..LANES {
                    bend[lane] = multiply_add::<S>(pull[lane], y[lane], bend[lane]);
                }
            }
            for plane in &group.planes {
                let Some(payoff) = payoffs.get_mut(plane.round) else { break };
                let mut value = combine::<S>(plane.slope.as_slice(), block);
                let mut sums = *payoff;
                add_scaled::<S, LANES>(&mut value, -0.5, &bend);
                for lane in 0..LANES {
                    sums[lane] += inside[lane] * (value[lane] + plane.constant);
                }
                *payoff = sums;
            }
        }
        if !self.functions.is_empty() {
            let rounds = payoffs.len();
            let is_wanted = |round, _| round < rounds;
            self.call(block, is_wanted, |round, lane, value| payoffs[round][lane] += value);
        }
    }

    /// What projecting a block and replaying this many rounds costs.
    pub fn replay_work(&self, rounds: usize) -> Work {
        let dimension = self.frame.dimension();
        let group = |group: &Group| {
            group.curvature.as_ref().map_or(0, DMatrix::len) + group.planes.len() * dimension
        };
        let groups: usize = self.groups.iter().map(group).sum();
        let terms =
            (self.ridges.len() + groups + self.functions.len()) * rounds / self.rounds.max(1);
        let rows = if self.is_sparse() { self.rate_count } else { self.normals.len() };
        (Work::rows(rows) + Work::terms(terms)).times(LANES)
    }

    /// Calls the closures of the wanted rounds and lanes, and passes on each value.
    #[inline(never)]
    pub(super) fn call(
        &self,
        block: &[Lanes],
        is_wanted: impl Fn(usize, usize) -> bool,
        mut receive: impl FnMut(usize, usize, f64),
    ) {
        let mut local = vec![0.0; block.len()];
        let mut point = vec![0.0; block.len()];
        for lane in 0..LANES {
            local.iter_mut().zip(block).for_each(|(y, lanes)| *y = lanes[lane]);
            self.frame.locate(&local, &mut point);
            for (round, function) in self.functions {
                if !is_wanted(round - self.first, lane) {
                    continue;
                }
                let value = function.at(&point);
                if value.abs() < 1e150 {
                    receive(round - self.first, lane, value);
                } else {
                    let round = self.earlier + round + 1;
                    let fault = || format!("the payoff of round {round} is {value} at {point:?}");
                    self.fault.get_or_init(fault);
                }
            }
        }
    }
}

/// The rates along each axis of some normals, which are the columns.
fn rates(normals: &DMatrix<f64>) -> Vec<Rates> {
    let along = |axis| {
        let entries = normals.as_slice().iter().skip(axis).step_by(normals.nrows());
        entries.copied().enumerate().filter(|&(_, rate)| rate != 0.0).collect()
    };
    (0..normals.nrows()).map(along).collect()
}

#[inline(always)]
fn add_payoffs<S: Simd>(_: S, window: &Window, blocks: &[Lanes], values: &mut [Lanes]) {
    let mut scratch = Aligned::zeros(window.normals.ncols() + window.rounds);
    let (projections, payoffs) = scratch.split_at_mut(window.normals.ncols());
    for (block, value) in blocks.chunks_exact(window.frame.dimension()).zip(values) {
        window.project::<S>(block, projections);
        window.replay::<S>(block, projections, payoffs);
        payoffs.iter().for_each(|payoff| add_scaled::<S, LANES>(value, 1.0, payoff));
    }
}
