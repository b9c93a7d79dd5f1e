//! Sequential Monte Carlo, which never lists cells.
//!
//! pₜ is a sum over the round of the last restart. Each of a few replicates keeps O(log t) cohorts
//! of weighted points, one for each span of those rounds. A round reweights them. When a cohort's
//! weights grow uneven it is resampled, and its points move by hit-and-run across the whole domain.
//!
//! Weights say nothing of the places where no point is. Three searches that do not depend on them
//! look there: [`watch`] along chords, [`suspects`] in the regions of the terms, and the witness of
//! [`annealing`] over the whole domain. Where they find weight, a [`survey`] measures it and gives
//! it points. [`doubts`] widens the error bars by what was found late.

mod annealing;
mod cohort;
mod context;
mod doubts;
mod grafts;
mod measuring;
mod moves;
mod past;
mod pool;
mod population;
mod region;
mod survey;
mod suspects;
mod target;
mod uniform_regions;
mod walker;
mod watch;

use shiftbench_base::{Result, Rng, Seed, Work};
use shiftbench_polytope::Polytope;

use annealing::{missed_weight, restore};
pub use context::ParticlesOptions;
use context::{Context, Resources};
use doubts::Doubts;
use pool::Pool;
use population::Population;
use suspects::{PICK_SPACING, Reason, Suspect, Suspects};
use uniform_regions::{Sampled, UniformRegions};
use watch::{Watch, look_along};

use super::{Engine, ErrorBars, Round, Rule};
use crate::payoff::history::History;
use crate::payoff::{Payoff, Term};

/// The witness waits until everything else has done this many times the work of its last visit.
/// After a disagreement it waits only for as much as that.
const WITNESS_PATIENCE: u64 = 32;

/// All three learners on any payoffs, in any dimension, approximately.
///
/// The density is not log-concave, so the accuracy is measured and not proved: see
/// [`error_bars`](Engine::error_bars), which anneals a sample to check the particles and so costs
/// about as much as moving them once. A closure has no cuts, so its error bars come with a warning.
///
/// Reweighting costs one evaluation of the new payoff for each particle. A move along an axis costs
/// one of every term that varies along it, since the particle's restart or, for Generalized Share,
/// since the first round.
pub struct Particles {
    context: Context,
    resources: Resources,
    population: Population,
    pool: Pool,
    watch: Watch,
    suspects: Suspects,
    regions: UniformRegions,
    doubts: Doubts,
    /// The total work at which the witness is next due.
    witness_due: u64,
    seed: Seed,
    /// Calls to `update`. A retry after a failure draws other random numbers.
    attempts: usize,
}

impl Particles {
    /// The uniform density on a bounded polytope that is not flat.
    pub fn new(domain: &Polytope, rule: Rule, options: &ParticlesOptions) -> Result<Self> {
        let context = Context::new(domain, rule, options)?;
        let seed = options.seed;
        let mut resources = Resources::new(seed.child("start"));
        Ok(Self {
            population: Population::new(&context, &mut resources)?,
            pool: Pool::new(context.replicates),
            watch: Watch::new(&context, seed.child("watch"))?,
            suspects: Suspects::new(&context, seed.child("suspects"))?,
            regions: UniformRegions::new(&context, seed.child("regions")),
            doubts: Doubts::default(),
            witness_due: 0,
            context,
            resources,
            seed,
            attempts: 0,
        })
    }

    /// Asks the witness if it is due, and anneals the cohorts afresh if it has found more weight.
    fn consult_witness(&mut self) -> Result<()> {
        let context = &self.context;
        let before = self.work().total();
        if context.history.rounds == 0 || before < self.witness_due {
            return Ok(());
        }
        let disagrees = missed_weight(context, &self.population, &mut self.resources)?.is_some();
        let cost = self.work().total() - before;
        if disagrees {
            // The points of the recent restarts also stand for q, which this would lose.
            for cohort in self.population.started().filter(|cohort| !cohort.is_recent()) {
                restore(context, cohort, &mut self.resources)?;
            }
        }
        let patience = if disagrees { 1 } else { WITNESS_PATIENCE };
        self.witness_due = self.work().total() + patience * cost;
        Ok(())
    }

    /// Measures a region of the latest round in the cohorts that need it.
    fn measure(&mut self, suspect: &Suspect) -> Result<()> {
        let Self { context, population, resources, doubts, .. } = self;
        let region = &suspect.region;
        if suspect.reason == Reason::Unmeasured {
            if !population.visits(region) {
                doubts.unseen_payoff += suspect.size / context.population();
            }
            return Ok(());
        }
        if population.share_of(region) >= suspect.enough_share() {
            return Ok(());
        }
        let is_known_to_pay = matches!(suspect.reason, Reason::Outsized | Reason::Gaining);
        match self.regions.of(context, region)? {
            (number, Sampled::Points(uniform)) => {
                for cohort in population.started() {
                    suspect.measure(context, cohort, number, &uniform, resources)?;
                }
            }
            (_, Sampled::Unknown) if is_known_to_pay && !population.visits(region) => {
                let gain = context.rule.learning_rate() * suspect.size;
                let is_pick = suspect.reason == Reason::Gaining;
                doubts.unexplored_gain += if is_pick { gain.max(PICK_SPACING) } else { gain };
                doubts.unseen_payoff += suspect.size / context.population();
            }
            (_, Sampled::Unknown | Sampled::NoVolume) => {}
        }
        Ok(())
    }

    /// Measures where a thin region that gains crosses others.
    fn measure_crossings(&mut self, suspect: &Suspect) -> Result<()> {
        let rng = &mut self.resources.rng;
        let draw = || self.population.draw(self.pool.draw(rng), rng);
        for crossing in self.suspects.crossings(&self.context, suspect, draw) {
            self.measure(&crossing)?;
            if self.population.visits(&crossing.region) {
                let share = self.population.share_of(&suspect.region);
                self.doubts.in_crossed_region = self.doubts.in_crossed_region.max(share);
            }
        }
        Ok(())
    }

    /// Plays the history's latest round in every replicate. The searches that come first change
    /// how pₜ is represented, and not what it is.
    fn advance(&mut self, terms: &[Term]) -> Result<Vec<Round>> {
        let usual = self.pool.usual_payoff();
        for suspect in self.suspects.among(&self.context, terms, usual, &mut self.resources.rng) {
            self.measure(&suspect)?;
            if suspect.is_thin && matches!(suspect.reason, Reason::Gaining | Reason::Overlap) {
                self.measure_crossings(&suspect)?;
            }
        }
        let Self { context, population, resources, .. } = self;
        let latest = context.history.window(context.history.rounds - 1);
        let looks = self.watch.due(context, &latest);
        if !looks.is_empty() {
            for cohort in population.started() {
                look_along(context, cohort, &looks, &mut self.regions, resources)?;
            }
        }
        let found = population.log_excess();
        let unmoved = population.unmoved_share();
        let evaluations = population.evaluate(context, &latest, &mut resources.work)?;
        // Only a closure can fail from here on, at a point that a particle tries to move to.
        let saved = context.history.has_functions().then(|| population.clone());
        let rounds = population
            .update(context, &latest, evaluations, resources)
            .inspect_err(|_| saved.into_iter().for_each(|saved| *population = saved))?;
        context.log_weights.iter_mut().zip(&rounds).for_each(|(own, new)| own.push(new.log_weight));
        self.doubts.found_late += found;
        self.doubts.unmoved_payoff += unmoved * rounds[0].expected_payoff.abs();
        Ok(rounds)
    }
}

impl Engine for Particles {
    fn draw(&mut self, rng: &mut Rng, point: &mut [f64]) {
        let local = self.population.draw(self.pool.draw(rng), rng);
        self.context.history.frame.locate(&local, point);
    }

    fn update(&mut self, payoff: Payoff<'_>) -> Result<Round> {
        self.attempts += 1;
        self.resources.rng = self.seed.index(self.attempts).rng();
        self.consult_witness()?;
        let terms = payoff.terms();
        self.context.history.push(terms.as_deref().map_or(payoff, Payoff::Terms))?;
        let rounds = self.advance(&terms.unwrap_or_default());
        Ok(self.pool.record(&rounds.inspect_err(|_| self.context.history.pop())?))
    }

    fn check(&self, payoff: Payoff<'_>) -> Result<()> {
        let history = &self.context.history;
        let round = History::of(&history.frame, history.rounds, payoff)?;
        self.population.evaluate(&self.context, &round.window(0), &mut Work::default()).map(drop)
    }

    fn work(&self) -> Work {
        self.suspects.work + self.regions.work + self.resources.work
    }

    fn error_bars(&self) -> Option<ErrorBars> {
        let mut doubts = self.doubts.clone();
        if self.context.history.rounds > 0 {
            let mut resources = Resources::new(self.seed.child("witness"));
            // Only a closure can fail, and a closure brings a warning in any case.
            let missed = missed_weight(&self.context, &self.population, &mut resources);
            doubts.never_found = missed.ok().flatten().unwrap_or(0.0);
        }
        Some(doubts.error_bars(&self.context, &self.pool))
    }
}
