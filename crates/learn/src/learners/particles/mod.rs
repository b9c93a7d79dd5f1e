//! Sequential Monte Carlo, which never lists cells.
//!
//! pₜ is a sum over the round of the last restart. Each of a few replicates keeps O(log t) cohorts
//! of weighted points, one for each span of those rounds. A round reweights them. When a cohort's
//! weights grow uneven it is resampled, and its points move by hit-and-run across the whole domain.
//!
//! Weights say nothing of the places where no point is. Three searches that do not depend on them
//! look there: [`watch`] along chords, [`suspects`] in the regions of the terms, and the witness of
//! [`annealing`] over the whole domain. Where they find weight, [`estimates`] measures it and
//! [`proposing`] gives it points. [`doubts`] widens the error bars by what was found late.

mod annealing;
mod axes;
mod cohort;
mod context;
mod crossings;
mod doubts;
mod estimates;
mod grafts;
mod measuring;
mod path;
mod pool;
mod population;
mod proposing;
mod recent_restarts;
mod region;
mod rejuvenation;
mod suspects;
mod uniform_regions;
mod walker;
mod watch;

use shiftbench_base::{Result, Rng, Seed, Work};
use shiftbench_polytope::Polytope;

use annealing::missed_weight;
use context::Context;
pub use context::ParticlesOptions;
use crossings::Crossings;
use doubts::Doubts;
use pool::Pool;
use population::Population;
use suspects::{PICK_SPACING, Reason, Suspect, Suspects};
use uniform_regions::{Sampled, UniformRegions};
use watch::Watch;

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
    population: Population,
    pool: Pool,
    watch: Watch,
    suspects: Suspects,
    crossings: Crossings,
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
        Ok(Self {
            population: Population::new(&context, seed.child("start"))?,
            pool: Pool::new(context.replicates),
            watch: Watch::new(&context, seed.child("watch"))?,
            suspects: Suspects::new(&context, seed.child("suspects"))?,
            crossings: Crossings::default(),
            regions: UniformRegions::new(&context, seed.child("regions")),
            doubts: Doubts::default(),
            witness_due: 0,
            context,
            seed,
            attempts: 0,
        })
    }

    /// Asks the witness if it is due, and anneals the cohorts afresh if it has found more weight.
    fn consult_witness(&mut self, rng: &mut Rng) -> Result<()> {
        let context = &self.context;
        if context.history.rounds() == 0 || self.work().total() < self.witness_due {
            return Ok(());
        }
        let mut work = Work::default();
        let disagrees = missed_weight(context, &self.population, rng, &mut work)?.is_some();
        self.population.work += work;
        if disagrees {
            self.population.explore(context, &mut self.regions, rng, |proposer, cohort| {
                // The points of the recent restarts also stand for q, which this would lose.
                if proposer.past.is_some() { Ok(()) } else { proposer.rejuvenation.restore(cohort) }
            })?;
        }
        let patience = if disagrees { 1 } else { WITNESS_PATIENCE };
        self.witness_due = self.work().total() + patience * work.total();
        Ok(())
    }

    /// Measures a region of the latest round in the cohorts that need it.
    fn measure(&mut self, suspect: &Suspect, rng: &mut Rng) -> Result<()> {
        let context = &self.context;
        let region = &suspect.region;
        let is_visited = || self.population.cohorts().any(|cohort| region.is_visited_by(cohort));
        if suspect.reason == Reason::Unmeasured {
            if !is_visited() {
                self.doubts.unseen_payoff += suspect.size / context.population();
            }
            return Ok(());
        }
        if self.population.share_of(region) >= suspect.enough_share() {
            return Ok(());
        }
        let is_known_to_pay = matches!(suspect.reason, Reason::Outsized | Reason::Gaining);
        match self.regions.of(context, region)? {
            (number, Sampled::Points(uniform)) => {
                self.population.explore(context, &mut self.regions, rng, |proposer, cohort| {
                    proposer.measure(cohort, suspect, number, &uniform)
                })?;
            }
            (_, Sampled::Unknown) if is_known_to_pay && !is_visited() => {
                let gain = context.rule.learning_rate() * suspect.size;
                let is_pick = suspect.reason == Reason::Gaining;
                self.doubts.unexplored_gain += if is_pick { gain.max(PICK_SPACING) } else { gain };
                self.doubts.unseen_payoff += suspect.size / context.population();
            }
            (_, Sampled::Unknown | Sampled::NoVolume) => {}
        }
        Ok(())
    }

    /// Measures where a thin region that gains crosses others.
    fn measure_crossings(&mut self, suspect: &Suspect, rng: &mut Rng) -> Result<()> {
        let draw = || self.population.draw(self.pool.draw(rng), rng);
        for crossing in self.crossings.of(&self.context, suspect, draw) {
            self.measure(&crossing, rng)?;
            if self.population.cohorts().any(|cohort| crossing.region.is_visited_by(cohort)) {
                let share = self.population.share_of(&suspect.region);
                self.doubts.in_crossed_region = self.doubts.in_crossed_region.max(share);
            }
        }
        Ok(())
    }

    /// Plays the history's latest round in every replicate. The searches that come first change
    /// how pₜ is represented, and not what it is.
    fn advance(&mut self, terms: &[Term], rng: &mut Rng) -> Result<Vec<Round>> {
        for suspect in self.suspects.among(&self.context, terms, self.pool.usual_payoff(), rng) {
            self.measure(&suspect, rng)?;
            if suspect.is_thin && matches!(suspect.reason, Reason::Gaining | Reason::Overlap) {
                self.measure_crossings(&suspect, rng)?;
            }
        }
        let context = &self.context;
        let latest = context.history.window(context.history.rounds() - 1);
        let looks = self.watch.due(context, &latest);
        if !looks.is_empty() {
            self.population.explore(context, &mut self.regions, rng, |proposer, cohort| {
                proposer.look_along(cohort, &looks)
            })?;
        }
        let found = self.population.log_excess();
        let unmoved = self.population.unmoved_share();
        let evaluations = self.population.evaluate(context, &latest)?;
        // Only a closure can fail from here on, at a point that a particle tries to move to.
        let saved = context.history.has_functions().then(|| self.population.clone());
        let rounds =
            self.population.update(context, &latest, evaluations, rng).inspect_err(|_| {
                saved.into_iter().for_each(|saved| self.population = saved);
            })?;
        self.doubts.found_late += found;
        self.doubts.unmoved_payoff += unmoved * rounds[0].expected_payoff.abs();
        Ok(rounds)
    }
}

impl Engine for Particles {
    fn draw(&mut self, rng: &mut Rng, point: &mut [f64]) {
        let local = self.population.draw(self.pool.draw(rng), rng);
        self.context.history.frame().locate(&local, point);
    }

    fn update(&mut self, payoff: Payoff<'_>) -> Result<Round> {
        self.attempts += 1;
        let mut rng = self.seed.index(self.attempts).rng();
        self.consult_witness(&mut rng)?;
        let terms = payoff.terms();
        self.context.history.push(terms.as_deref().map_or(payoff, Payoff::Terms))?;
        let rounds = self.advance(&terms.unwrap_or_default(), &mut rng);
        Ok(self.pool.record(&rounds.inspect_err(|_| self.context.history.pop())?))
    }

    fn check(&self, payoff: Payoff<'_>) -> Result<()> {
        let history = &self.context.history;
        let round = History::of(history.frame(), history.rounds(), payoff)?;
        self.population.evaluate(&self.context, &round.window(0)).map(drop)
    }

    fn work(&self) -> Work {
        self.suspects.work + self.regions.work + self.population.work
    }

    fn error_bars(&self) -> Option<ErrorBars> {
        let mut doubts = self.doubts.clone();
        if self.context.history.rounds() > 0 {
            let mut rng = self.seed.child("witness").rng();
            // Only a closure can fail, and a closure brings a warning in any case.
            let missed =
                missed_weight(&self.context, &self.population, &mut rng, &mut Work::default());
            doubts.never_found = missed.ok().flatten().unwrap_or(0.0);
        }
        Some(doubts.error_bars(&self.context, &self.pool))
    }
}
