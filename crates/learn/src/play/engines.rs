//! Engines by name, as `learn` and studies choose them.

use std::ops::Range;

use shiftbench_base::{Parameter, Params, Phase, Result, Seed, ensure, invalid};
use shiftbench_polytope::Walk;

use crate::learners::{
    Cells, CellsOptions, Engine, Flat, Grid, GridOptions, Lattice, LearnerKind, Mixture, Particles,
    ParticlesOptions, Rule, SampledLeader, Tree, Tuning,
};
use crate::payoff::Stream;
use crate::support::memory::check_memory;
use crate::workloads::{BETA, SHIFTS, SPARSITY};

/// A named way to build an [`Engine`].
#[derive(Clone, Copy, Debug)]
pub struct EngineKind {
    /// The name that `--engine` and a study's `subject` use.
    pub name: &'static str,
    /// One line on what it does.
    pub about: &'static str,
    /// The parameters that it reads, besides those of the rule.
    pub parameters: &'static [Parameter<'static>],
    /// How far its expected payoff may be from the rule's, as a share of T·H. Where the exact
    /// answer is known, a trial past this is reported as wrong. `None` asks for no check.
    pub tolerance: Option<f64>,
    /// Builds it. The stream is there for its domain and its length: an online learner must not
    /// profit from its payoffs.
    pub build: Build,
}

/// An engine with the phases that it marks, from [`EngineKind::with_phases`].
#[derive(Clone, Copy, Debug)]
pub struct ProfiledEngine {
    /// The engine.
    pub kind: EngineKind,
    /// In the order in which a profile lists them.
    pub phases: &'static [Phase],
}

impl From<EngineKind> for ProfiledEngine {
    fn from(kind: EngineKind) -> Self {
        kind.with_phases(&[])
    }
}

type Build = fn(&Stream, Rule, &Params, Seed) -> Result<Box<dyn Engine>>;

/// The error asked of the logarithm of an integral, with 95% confidence.
pub const ERROR: Parameter = Parameter::number("error").with_default(0.1);
/// The walk of a sampler, or of an engine that samples.
pub const WALK: Parameter = Parameter::text("walk")
    .with_default_text("auto")
    .checked_by(|name| name.parse::<Walk>().map(drop));
/// How many times its default work an approximate engine is to do.
pub const EFFORT: Parameter = Parameter::number("effort").with_default(1.0).size();
/// Measures only this many rounds, at the end of the stream. The earlier ones build the state.
pub const LAST_ROUNDS: Parameter = Parameter::count("last_rounds", 1..=1 << 40);
const ERROR_DECAY: Parameter = Parameter::number("error_decay").with_default(0.0);
const START: Parameter = Parameter::word("start", &["warm", "cold"]);
const DRAW_SWEEPS: Parameter = Parameter::count("draw_sweeps", 0..=1_000_000);
const GROUPING: Parameter = Parameter::word("grouping", &["on", "off"]);
const LAYOUT: Parameter = Parameter::word("layout", &["halton", "regular"]);

/// Set for each engine of a mixture, so that the first can refuse what all of them would not fit
/// in.
const MEMBERS: &str = "mixture members";

impl EngineKind {
    /// The engine whose answers others are checked against.
    pub const REFERENCE: &str = "tree";

    /// The engines that come with the crate.
    pub const BUILT_IN: [ProfiledEngine; 7] = [
        Self {
            name: Self::REFERENCE,
            about: "step functions, exactly, in O(log T) a round",
            parameters: &[],
            tolerance: None,
            build: |stream, rule, _, _| Ok(Box::new(Tree::new(interval(stream)?, rule)?)),
        }.with_phases(&Tree::PHASES),
        Self {
            name: "flat",
            about: "step functions, exactly, in O(T) a round: the baseline",
            parameters: &[],
            tolerance: Some(1e-9),
            build: |stream, rule, _, _| Ok(Box::new(Flat::new(interval(stream)?, rule)?)),
        }.with_phases(&[]),
        Self {
            name: "lattice",
            about: "cuts that are parallel to the faces of a box, exactly, by updating every cell",
            parameters: &[],
            tolerance: None,
            build: |stream, rule, _, _| Ok(Box::new(Lattice::new(stream, rule)?)),
        }.with_phases(&[]),
        Self {
            name: "cells",
            about: "piecewise-concave functions, by hit-and-run and an integral for each cell",
            parameters: &[ERROR, ERROR_DECAY, EFFORT, START, WALK, DRAW_SWEEPS],
            tolerance: None,
            build: cells,
        }.with_phases(&Cells::PHASES),
        Self {
            name: "particles",
            about: "any payoffs in any dimension, by sequential Monte Carlo, with error bars",
            parameters: &[EFFORT, GROUPING],
            tolerance: None,
            build: particles,
        }.with_phases(&[]),
        Self {
            name: "grid",
            about: "any payoffs, on a fixed set of points: the baseline",
            parameters: &[EFFORT, LAYOUT],
            tolerance: None,
            build: grid,
        }.with_phases(&[]),
        Self {
            name: "sampled-leader",
            about: "step functions: the best point for a random half of the past, whatever the rule",
            parameters: &[],
            tolerance: None,
            build: |stream, _, _, seed| Ok(Box::new(SampledLeader::new(interval(stream)?, seed)?)),
        }.with_phases(&[]),
    ];

    /// Declares the phases that the engine marks, so that a study can take its profile.
    pub const fn with_phases(self, phases: &'static [Phase]) -> ProfiledEngine {
        ProfiledEngine { kind: self, phases }
    }

    /// Whether it declares a parameter of this name.
    pub fn reads(&self, name: &str) -> bool {
        self.parameters.iter().any(|parameter| parameter.name == name)
    }

    /// The name of the cheapest engine that is right for a stream and its rules.
    pub fn default_for(stream: &Stream, rules: &[Rule]) -> &'static str {
        match stream.interval() {
            Some(_) => "tree",
            None if Lattice::is_cheap(stream, rules) => "lattice",
            None => "particles",
        }
    }

    /// Builds an engine for one rule, or a mixture of engines for several.
    pub fn start(
        &self,
        stream: &Stream,
        rules: &[Rule],
        params: &Params,
        seed: Seed,
    ) -> Result<Box<dyn Engine>> {
        if let [rule] = rules {
            return (self.build)(stream, *rule, params, seed);
        }
        let params = &params.clone().with(MEMBERS, rules.len() as f64);
        let member = |(index, &rule)| (self.build)(stream, rule, params, seed.index(index));
        Ok(Box::new(Mixture::new(rules.iter().enumerate().map(member).collect::<Result<_>>()?)?))
    }
}

/// The rounds of a game whose cost is measured, counted from 0.
pub fn measured_rounds(params: &Params, rounds: usize) -> Result<Range<usize>> {
    let last = params.optional_count(LAST_ROUNDS)?.unwrap_or(rounds);
    ensure!(last <= rounds, "`last_rounds` is {last}, and there are only {rounds} rounds");
    Ok(rounds - last..rounds)
}

fn interval(stream: &Stream) -> Result<Range<f64>> {
    stream
        .interval()
        .ok_or_else(|| invalid!("this engine takes only step streams: use `particles`"))
}

fn cells(stream: &Stream, rule: Rule, params: &Params, seed: Seed) -> Result<Box<dyn Engine>> {
    let decay = (stream.rounds() as f64).powf(-params.number_of(ERROR_DECAY)?);
    let options = CellsOptions {
        error: params.number_of(ERROR)? * decay / effort(params)?.sqrt(),
        cold: params.text_of(START)? == "cold",
        warm_rounds: measured_rounds(params, stream.rounds())?.start,
        draw_sweeps: params.optional_count(DRAW_SWEEPS)?,
        walk: params.text_of(WALK)?.parse()?,
        seed,
    };
    let cells = Cells::new(stream.domain(), rule, &options)?;
    cells.check_size(stream)?;
    Ok(Box::new(cells))
}

fn particles(stream: &Stream, rule: Rule, params: &Params, seed: Seed) -> Result<Box<dyn Engine>> {
    let defaults = ParticlesOptions::default();
    let particles = (defaults.particles as f64 * effort(params)?) as usize;
    let grouping = params.text_of(GROUPING)? == "on";
    let options = ParticlesOptions { particles, grouping, seed, ..defaults };
    // Most members of a mixture share, whether or not this one does.
    let shares = rule.share() > 0.0 || params.get(MEMBERS).is_some();
    let bytes = options.bytes(stream.domain().dimension(), shares, stream.rounds());
    check_engines_fit(bytes, params, "the particles")?;
    Ok(Box::new(Particles::new(stream.domain(), rule, &options)?))
}

fn grid(stream: &Stream, rule: Rule, params: &Params, seed: Seed) -> Result<Box<dyn Engine>> {
    let points = (GridOptions::default().points as f64 * effort(params)?) as usize;
    let regular = params.text_of(LAYOUT)? == "regular";
    let numbers = points as f64 * (stream.domain().dimension() + 4) as f64;
    check_engines_fit(numbers * size_of::<f64>() as f64, params, "the grid")?;
    Ok(Box::new(Grid::new(stream.domain(), rule, &GridOptions { points, regular, seed })?))
}

/// Refuses an engine of this size, or a mixture of them, if memory cannot hold it.
fn check_engines_fit(bytes: f64, params: &Params, user: &str) -> Result<()> {
    match params.number(MEMBERS)? {
        Some(count) => check_memory(count * bytes, &format!("{user} of {count} learners")),
        None => check_memory(bytes, user),
    }
}

fn effort(params: &Params) -> Result<f64> {
    let effort = params.number_of(EFFORT)?;
    ensure!(effort > 0.0, "the effort must be positive, not {effort}");
    Ok(effort)
}

const LEARNER: Parameter = Parameter::text("learner")
    .with_default_text("fixed-share")
    .checked_by(|name| name.parse::<LearnerKind>().map(drop));
/// A rule's learning rate.
pub const LAMBDA: Parameter = Parameter::number("lambda").labelled("learning rate, λ");
/// A rule's share.
pub const ALPHA: Parameter = Parameter::number("alpha").labelled("share, α");
pub(super) const GAMMA: Parameter = Parameter::number("gamma").labelled("discount, γ");
const RANGE: Parameter = Parameter::number("range");

/// The parameters that [`tuning_from`] reads.
pub const TUNING_PARAMETERS: [Parameter; 8] =
    [LEARNER, LAMBDA, ALPHA, GAMMA, SHIFTS, SPARSITY, BETA, RANGE];

/// The learner and the rates that a trial's parameters ask for.
pub fn tuning_from(params: &Params) -> Result<Tuning> {
    Ok(Tuning {
        learner: params.text_of(LEARNER)?.parse()?,
        learning_rate: params.optional_number(LAMBDA)?,
        share: params.optional_number(ALPHA)?,
        discount: params.optional_number(GAMMA)?,
        shifts: params.optional_count(SHIFTS)?,
        sparsity: params.optional_count(SPARSITY)?,
        dispersion: params.optional_number(BETA)?,
        range: params.optional_number(RANGE)?,
    })
}
