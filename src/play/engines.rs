//! Engines by name, as `learn` and studies choose them.

use std::ops::Range;

use crate::base::{Params, Result, Seed, invalid};
use crate::learners::{Cells, CellsOptions, Engine, Flat, Rule, Tree, Tuning};
use crate::payoff::Stream;

/// A named way to build an [`Engine`].
#[derive(Clone, Copy, Debug)]
pub struct EngineKind {
    /// The name that `--engine` and a study's `subject` use.
    pub name: &'static str,
    /// One line on what it does.
    pub about: &'static str,
    /// The parameters that it reads, besides those of the rule.
    pub parameters: &'static [&'static str],
    /// Builds it. The stream is there for its domain and its length: an online learner must not
    /// profit from its payoffs.
    pub build: Build,
}

type Build = fn(&Stream, Rule, &Params, Seed) -> Result<Box<dyn Engine>>;

impl EngineKind {
    pub(crate) const BUILT_IN: [Self; 3] = [
        Self {
            name: "tree",
            about: "step functions, exactly, in O(log T) a round",
            parameters: &[],
            build: |stream, rule, _, _| Ok(Box::new(Tree::new(interval(stream)?, rule)?)),
        },
        Self {
            name: "flat",
            about: "step functions, exactly, in O(T) a round: the control",
            parameters: &[],
            build: |stream, rule, _, _| Ok(Box::new(Flat::new(interval(stream)?, rule)?)),
        },
        Self {
            name: "cells",
            about: "piecewise-concave functions, by hit-and-run and an integral for each cell",
            parameters: &["error", "error_decay", "walk"],
            build: cells,
        },
    ];
}

fn interval(stream: &Stream) -> Result<Range<f64>> {
    stream.interval().ok_or_else(|| invalid!("this engine takes only step streams: use `cells`"))
}

fn cells(stream: &Stream, rule: Rule, params: &Params, seed: Seed) -> Result<Box<dyn Engine>> {
    let defaults = CellsOptions::default();
    let decay = (stream.rounds() as f64).powf(-params.number("error_decay")?.unwrap_or(0.0));
    let error = params.number("error")?.unwrap_or(defaults.error) * decay;
    let walk = params.text("walk").map_or(Ok(defaults.walk), |walk| walk.parse())?;
    let cells = Cells::new(stream.domain(), rule, &CellsOptions { error, walk, seed })?;
    cells.check_size(stream)?;
    Ok(Box::new(cells))
}

/// The parameters that [`tuning_from`] reads.
pub(crate) const TUNING_PARAMETERS: [&str; 8] =
    ["learner", "lambda", "alpha", "gamma", "shifts", "sparsity", "beta", "range"];

pub(crate) fn tuning_from(params: &Params) -> Result<Tuning> {
    Ok(Tuning {
        learner: params.text("learner").map(|name| name.parse()).transpose()?.unwrap_or_default(),
        learning_rate: params.number("lambda")?,
        share: params.number("alpha")?,
        discount: params.number("gamma")?,
        shifts: params.count("shifts", 1..=1 << 40)?,
        sparsity: params.count("sparsity", 1..=1 << 40)?,
        dispersion: params.number("beta")?,
        range: params.number("range")?,
    })
}
