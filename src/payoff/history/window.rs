//! The latest rounds of a history, and their values at a block of points.

use std::collections::HashMap;
use std::sync::OnceLock;

use nalgebra::{DMatrix, DVector};
use pulp::{Simd, WithSimd};

use super::{History, Plane, Ridge, Sheet};
use crate::base::lanes::{LANES, Lanes, add_scaled, combine};
use crate::base::simd::{Aligned, multiply_add};
use crate::base::{Result, SimdLevel, Work, invalid};
use crate::geometry::Chart;
use crate::payoff::Function;

/// The rounds from some first one on. Rounds, normals and sheets are numbered afresh from 0.
pub(crate) struct Window<'a> {
    /// The domain, and the way to the user's coordinates.
    pub chart: Chart,
    pub rounds: usize,
    first: usize,
    earlier: usize,
    /// One in each column.
    pub(super) normals: DMatrix<f64>,
    /// For each normal, in order of round.
    pub(super) ridges: Vec<Vec<Ridge>>,
    pub(super) sheets: Vec<(Sheet, Vec<Plane>)>,
    functions: &'a [(usize, Function)],
    /// The first value of a closure that was not finite.
    fault: OnceLock<String>,
}

impl History {
    /// The rounds from `first` on.
    pub fn window(&self, first: usize) -> Window<'_> {
        let (mut places, mut normals, mut ridges) = (HashMap::new(), Vec::new(), Vec::new());
        let mut place = |normal: usize, ridges: &mut Vec<Vec<Ridge>>| {
            *places.entry(normal).or_insert_with(|| {
                normals.extend_from_slice(self.normals[normal].as_slice());
                ridges.push(Vec::new());
                ridges.len() - 1
            })
        };
        for ridge in &self.ridges[self.ridges.partition_point(|r| (r.round as usize) < first)..] {
            let normal = place(ridge.normal as usize, &mut ridges);
            ridges[normal].push(Ridge { round: ridge.round - first as u32, ..*ridge });
        }
        let (mut sheet_places, mut sheets) = (HashMap::new(), Vec::new());
        for plane in &self.planes[self.planes.partition_point(|plane| plane.round < first)..] {
            let sheet = *sheet_places.entry(plane.sheet).or_insert_with(|| {
                let mut sheet = self.sheets[plane.sheet].clone();
                sheet.sides.iter_mut().for_each(|side| side.0 = place(side.0, &mut ridges));
                sheets.push((sheet, Vec::new()));
                sheets.len() - 1
            });
            sheets[sheet].1.push(Plane { round: plane.round - first, sheet, ..plane.clone() });
        }
        Window {
            chart: self.chart.clone(),
            rounds: self.rounds - first,
            first,
            earlier: self.earlier,
            normals: DMatrix::from_vec(self.chart.dimension(), ridges.len(), normals),
            ridges,
            sheets,
            functions: &self.functions[self.functions.partition_point(|f| f.0 < first)..],
            fault: OnceLock::new(),
        }
    }
}

impl Window<'_> {
    /// Each normal, with the number of ridges and sides that have it.
    pub fn normals(&self) -> Vec<(DVector<f64>, usize)> {
        let mut uses: Vec<usize> = self.ridges.iter().map(Vec::len).collect();
        self.sheets.iter().flat_map(|(sheet, _)| &sheet.sides).for_each(|side| uses[side.0] += 1);
        self.normals.column_iter().map(|normal| normal.into_owned()).zip(uses).collect()
    }

    /// Takes the columns of `axes` as the axes.
    pub fn transform(&mut self, axes: &DMatrix<f64>) {
        self.chart.transform(axes, 0.0);
        self.normals = axes.transpose() * &self.normals;
        // A chord skips the normals that it is parallel to, which rounding errors would hide.
        for mut normal in self.normals.column_iter_mut() {
            let dust = 1e-12 * normal.amax();
            normal.apply(|entry| *entry = if entry.abs() < dust { 0.0 } else { *entry });
        }
        for (sheet, planes) in &mut self.sheets {
            sheet.curvature.iter_mut().for_each(|bend| *bend = axes.transpose() * &*bend * axes);
            planes.iter_mut().for_each(|plane| plane.slope = axes.tr_mul(&plane.slope));
        }
    }

    /// The last round's payoff at each point of some blocks, each a row for every axis.
    pub fn evaluate(&self, blocks: &[Lanes], simd: SimdLevel) -> (Aligned<Lanes>, Work) {
        let count = blocks.len() / self.chart.dimension();
        let mut values = Aligned::zeros(count);
        simd.run(Evaluate(self, blocks, &mut values));
        (values, self.replay_work(self.rounds).times(count))
    }

    /// Fails if a closure has returned something that is not finite.
    pub fn check(&self) -> Result<()> {
        self.fault.get().map_or(Ok(()), |fault| Err(invalid!("{fault}")))
    }

    /// The product of each normal with each point.
    #[inline(always)]
    pub(super) fn project<S: Simd>(&self, block: &[Lanes], projections: &mut [Lanes]) {
        let normals = self.normals.as_slice().chunks_exact(block.len());
        for (projection, normal) in projections.iter_mut().zip(normals) {
            *projection = combine::<S>(normal, block);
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
        for (ridges, &along) in self.ridges.iter().zip(projections) {
            for ridge in ridges {
                let Some(payoff) = payoffs.get_mut(ridge.round as usize) else { break };
                let mut sums = *payoff;
                for lane in 0..LANES {
                    let value = multiply_add::<S>(ridge.slope, along[lane], ridge.constant);
                    sums[lane] += if along[lane] <= ridge.offset { value } else { 0.0 };
                }
                *payoff = sums;
            }
        }
        // Sheets come in order of their first round.
        let wanted = self.sheets.partition_point(|(_, planes)| planes[0].round < payoffs.len());
        for (sheet, planes) in &self.sheets[..wanted] {
            let (mut inside, mut bend) = ([1.0; LANES], [0.0; LANES]);
            for &(normal, offset) in &sheet.sides {
                let along = projections[normal];
                for lane in 0..LANES {
                    inside[lane] = if along[lane] <= offset { inside[lane] } else { 0.0 };
                }
            }
            let curvature = sheet.curvature.as_ref().map_or(&[][..], DMatrix::as_slice);
            for (column, y) in curvature.chunks_exact(block.len()).zip(block) {
                let pull = combine::<S>(column, block);
                for lane in 0..LANES {
                    bend[lane] = multiply_add::<S>(pull[lane], y[lane], bend[lane]);
                }
            }
            for plane in planes {
                let Some(payoff) = payoffs.get_mut(plane.round) else { break };
                let (mut value, mut sums) = (combine::<S>(plane.slope.as_slice(), block), *payoff);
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
        let dimension = self.chart.dimension();
        let sheet = |(sheet, planes): &(Sheet, Vec<Plane>)| {
            sheet.curvature.as_ref().map_or(0, DMatrix::len) + planes.len() * dimension
        };
        let terms = self.ridges.iter().map(Vec::len).chain(self.sheets.iter().map(sheet));
        let terms = (terms.sum::<usize>() + self.functions.len()) * rounds / self.rounds.max(1);
        (Work::rows(self.normals.len()) + Work::terms(terms)).times(LANES)
    }

    pub(super) fn functions(&self) -> usize {
        self.functions.len()
    }

    /// Calls the closures of the wanted rounds and lanes, and passes on each value.
    #[inline(never)]
    pub(super) fn call(
        &self,
        block: &[Lanes],
        is_wanted: impl Fn(usize, usize) -> bool,
        mut receive: impl FnMut(usize, usize, f64),
    ) {
        let (mut local, mut point) = (vec![0.0; block.len()], vec![0.0; block.len()]);
        for lane in 0..LANES {
            local.iter_mut().zip(block).for_each(|(y, lanes)| *y = lanes[lane]);
            self.chart.locate(&local, &mut point);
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

struct Evaluate<'a>(&'a Window<'a>, &'a [Lanes], &'a mut [Lanes]);

impl WithSimd for Evaluate<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self(window, blocks, values) = self;
        let mut scratch = Aligned::zeros(window.ridges.len() + window.rounds);
        let (projections, payoffs) = scratch.split_at_mut(window.ridges.len());
        for (block, value) in blocks.chunks_exact(window.chart.dimension()).zip(values) {
            window.project::<S>(block, projections);
            window.replay::<S>(block, projections, payoffs);
            *value = payoffs[window.rounds - 1];
        }
    }
}
