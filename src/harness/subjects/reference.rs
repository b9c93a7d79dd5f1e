//! The answers that approximate engines are checked against.

use shiftbench_base::{Locate, Parameter, Result, Seed, invalid};
use shiftbench_learn::internal::{Cache, SHIFTS, exact_totals, separable_optimum, tuning_from};
use shiftbench_learn::learners::{Cells, CellsOptions, Lattice};
use shiftbench_learn::{Engine, Input, Round, Rule, Stream};

use super::Trial;

pub(super) const REFERENCE: Parameter = Parameter::text("reference");

/// A reference can cost more than the trial, and competing subjects share it.
static KNOWN: Cache<Reference> = Cache::new(1024);

/// What the rule itself earns on a stream.
#[derive(Clone, Copy)]
pub(super) struct Reference {
    pub totals: Round,
    pub regret: Option<f64>,
}

impl Reference {
    /// The one that the trial's `reference` names, if any.
    pub fn of(trial: &Trial<'_>) -> Result<Option<Self>> {
        let Some(name) = trial.params.text(REFERENCE.name) else { return Ok(None) };
        let unknown = || invalid!("there is no `reference` for tuning-free or for an adversary");
        let Input::Stream(stream) = trial.input else { return Err(unknown()) };
        let rules = tuning_from(trial.params)?.rules(stream, stream.radius())?;
        let [rule] = rules[..] else { return Err(unknown()) };
        let shifts = trial.params.count_of(SHIFTS)?;
        let files = Vec::from_iter(trial.paths.iter().map(|name| trial.params.get(name)));
        let key = format!("{:?}", (trial.input_seed, files, &name, rule, shifts));
        let find = |_| match name.as_str() {
            "cells" => Self::by_cells(stream, rule, trial.input_seed.child("reference")),
            "exact" => Self::exact(stream, rule, shifts),
            _ => Err(invalid!("`reference` must be exact or cells, not `{name}`")),
        };
        Ok(Some(*KNOWN.get(key, 1, find)?[0]))
    }

    fn by_cells(stream: &Stream, rule: Rule, seed: Seed) -> Result<Self> {
        let mut options = CellsOptions::default();
        options.error = 0.005;
        options.seed = seed;
        let cells = Cells::new(stream.domain(), rule, &options)?;
        Ok(Self { totals: play(cells, stream)?, regret: None })
    }

    fn exact(stream: &Stream, rule: Rule, shifts: usize) -> Result<Self> {
        let separable = stream.as_separable();
        // The product formula shares cuts among bins, so it serves only where there are many.
        let by_product = separable.as_ref().filter(|_| !Lattice::is_cheap(stream, &[rule]));
        let totals = match by_product.and_then(|separable| exact_totals(separable, rule)) {
            Some(totals) => totals,
            None => play(Lattice::new(stream, rule).at(|| "no exact answer is known")?, stream)?,
        };
        let optimum = separable.map(|separable| separable_optimum(&separable, shifts).value);
        let regret =
            optimum.map(|best| best - totals.expected_payoff).filter(|&regret| regret > 0.0);
        Ok(Self { totals, regret })
    }
}

fn play(mut engine: impl Engine, stream: &Stream) -> Result<Round> {
    let mut totals = Round::default();
    for payoff in stream.payoffs() {
        totals += engine.update(payoff)?;
    }
    Ok(totals)
}
