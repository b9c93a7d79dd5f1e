//! Streams that force regret on every learner. Each round pays 1 on one side of a cut, by a coin.

use std::collections::BTreeMap;
use std::ops::Range;

use rand::RngExt;
use shiftbench_base::sorting::sorted_by;
use shiftbench_base::{Parameter, Params, Result, Rng, Seed, ensure};

use super::{BETA, HORIZON, Input, Workload, check_numbers};
use crate::payoff::{ExactWidths, Payoff, Piece, Stream};
use crate::support::wide::{Magnitude, Wide};

const SHIFTS: Parameter =
    Parameter::count("shifts", 1..=100_000).with_default(2.0).labelled(super::SHIFTS.label);

pub(super) const HALVING: Workload = Workload {
    name: "halving",
    about: "halves the interval that has always paid: one point earns T, and any learner T/2",
    parameters: &[HORIZON],
    generate: |params, seed| {
        let mut script = Script::new(params.count_of(HORIZON)?, seed)?;
        script.halve(0.0..1.0, params.count_of(HORIZON)?);
        script.finish()
    },
};

pub(super) const LOWER_BOUND: Workload = Workload {
    name: "lower-bound",
    about: "the dispersed adversary: in each of `shifts` phases, coin-flip thresholds and then halving",
    parameters: &[HORIZON, SHIFTS, BETA],
    generate: lower_bound,
};

fn lower_bound(params: &Params, seed: Seed) -> Result<Input> {
    let horizon = params.count_of(HORIZON)?;
    let beta = params.number_of(BETA)?;
    let phases = params.count_of(SHIFTS)?;
    let length = horizon as f64;
    let band = 1.0 / (3 * phases) as f64;
    let least = -band.ln() / length.ln();
    ensure!(
        beta > least,
        "the lower bound needs beta > ln(3s) / ln T, which is {least:.3} for s = {phases} and \
         T = {horizon}, and beta is {beta}"
    );
    let spacing = length.powf(-beta);
    let halvings = (3.0 * length.powf(1.0 - beta)) as usize;
    let thresholds = ((band / spacing) as usize).max(1);
    let mut script = Script::new(horizon, seed)?;
    let mut unused = Vec::from([0.0..1.0f64]);
    for phase in 0..phases {
        // What is left is 2/3 or more in at most s parts, so the largest holds two bands.
        unused = sorted_by(unused, |part| part.end - part.start);
        let free = unused.pop().unwrap_or_default();
        let centre = free.start.midpoint(free.end);
        let (start, end) = (centre - band / 2.0, centre + band / 2.0);
        unused.extend([free.start..start, end..free.end]);

        let rounds = (phase + 1) * horizon / phases - phase * horizon / phases;
        let flips = rounds.saturating_sub(halvings);
        let place =
            |index: usize| centre + (index as f64 - (thresholds - 1) as f64 / 2.0) * spacing;
        let lefts = (0..flips).filter(|flip| script.flip(place(flip % thresholds))).count();
        // Beyond the thresholds a point wins every flip that fell its way.
        let lucky = if 2 * lefts >= flips { start..place(0) } else { place(thresholds - 1)..end };
        script.halve(lucky, rounds - flips);
    }
    script.finish()
}

/// A place in [0, 1], as bits that sort as it does, and a rank among the cuts that halve the
/// interval which starts there.
type Cut = (u64, usize);

struct Script {
    /// With the width up to the next cut, where their places do not give it.
    cuts: BTreeMap<Cut, Option<Wide>>,
    /// Each round's cut, and whether the left pays.
    rounds: Vec<(Cut, bool)>,
    rng: Rng,
}

impl Script {
    fn new(horizon: usize, seed: Seed) -> Result<Self> {
        check_numbers(20 * horizon)?;
        let cuts = [0.0f64, 1.0].map(|end| ((end.to_bits(), 0), None)).into();
        Ok(Self { cuts, rounds: Vec::new(), rng: seed.rng() })
    }

    fn mark(&mut self, place: f64) -> Cut {
        self.cuts.entry((place.to_bits(), 0)).or_default();
        (place.to_bits(), 0)
    }

    fn flip(&mut self, place: f64) -> bool {
        let round = (self.mark(place), self.rng.random());
        self.rounds.push(round);
        round.1
    }

    /// Cuts an interval that holds no cut yet, again and again, each time in the half that paid.
    fn halve(&mut self, interval: Range<f64>, rounds: usize) {
        self.mark(interval.end);
        let mut low = self.mark(interval.start);
        let mut width = Wide::of(interval.end - interval.start);
        for step in 1..=rounds {
            width = width * Wide::of(0.5);
            // Later cuts fall below this one if the left pays, and above it otherwise.
            let left_pays = self.rng.random();
            let cut = (low.0, if left_pays { usize::MAX - step } else { step });
            self.cuts.extend([(low, Some(width)), (cut, Some(width))]);
            self.rounds.push((cut, left_pays));
            low = if left_pays { low } else { cut };
        }
    }

    fn finish(self) -> Result<Input> {
        let cuts: Vec<Cut> = self.cuts.keys().copied().collect();
        let gap = |[from, to]: &[Cut; 2]| Wide::of(f64::from_bits(to.0) - f64::from_bits(from.0));
        let widths = self.cuts.values().zip(cuts.array_windows());
        let widths: Vec<_> =
            widths.map(|(known, ends)| known.unwrap_or_else(|| gap(ends))).collect();
        let mut stream = Stream::steps(0.0..widths.len() as f64)?;
        for (cut, left_pays) in self.rounds {
            let key = cuts.partition_point(|&other| other < cut) as f64;
            let sides = [(0.0, left_pays), (key, !left_pays)];
            stream.push(Payoff::Steps(
                &sides.map(|(start, pays)| Piece { start, payoff: pays.into() }),
            ))?;
        }
        Ok(Input::Keyed { stream, widths: ExactWidths::new(&widths) })
    }
}
