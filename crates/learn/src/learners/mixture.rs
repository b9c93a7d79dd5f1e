//! Tuning without knowing the horizon or the number of shifts.

use itertools::Itertools;
use shiftbench_base::logs::{draw_index, log_sum_exp};
use shiftbench_base::{Result, Rng, Work, ensure};

use super::{Engine, ErrorBars, Round, Rule};
use crate::payoff::{ExactWidths, Payoff};

/// Several engines side by side, each with its own rule and its own normalisation.
///
/// AdaHedge (de Rooij, van Erven, Grünwald and Koolen, 2014) weighs them by their expected
/// payoffs. It has no parameter, and trails the best of n members by O(H √(T ln n)).
///
/// Its error bar is the members' own, weighted as they were played, and it passes on their warnings.
/// A payoff that fails any member's [`check`](Engine::check) is refused before any has moved. A
/// member that fails only after others have moved is left out from then on, with a warning.
///
/// ```
/// use shiftbench_learn::learners::{Engine, Mixture, Tree};
///
/// let tree = |rule| Ok(Box::new(Tree::new(0.0..1.0, rule)?) as Box<dyn Engine>);
/// let members = Mixture::rules(1.0)?.into_iter().map(tree).collect::<shiftbench_learn::Result<_>>()?;
/// let learner = Mixture::new(members)?;
/// # Ok::<(), shiftbench_learn::Error>(())
/// ```
pub struct Mixture {
    members: Vec<Member>,
    /// The sum of the mixability gaps, which sets the rate.
    gap: f64,
    /// The soft maximum of the totals, at that rate.
    level: f64,
    rounds: usize,
    /// The members that were left out, each with the reason.
    retired: Vec<(Member, String)>,
}

struct Member {
    engine: Box<dyn Engine>,
    latest: f64,
    total: f64,
    log_weight: f64,
    /// The sum of its weights in the rounds so far.
    played: f64,
}

impl Mixture {
    /// Fixed Share for payoffs of range H: λH from 4 down to 0.002 by thirds, each with α = 0 and
    /// 10⁻⁵ to 0.1. That spans the tuned values for T up to about 10⁷.
    pub fn rules(range: f64) -> Result<Vec<Rule>> {
        let rates =
            (0..8).map(|step| if range == 0.0 { 0.0 } else { 4.0 / 3f64.powi(step) / range });
        let shares = [0.0, 1e-5, 1e-4, 1e-3, 1e-2, 0.1];
        rates.flat_map(|rate| shares.map(|share| Rule::fixed_share(rate, share))).collect()
    }

    /// Equal weights on engines that share a domain.
    pub fn new(members: Vec<Box<dyn Engine>>) -> Result<Self> {
        ensure!(!members.is_empty(), "a mixture needs a member");
        let log_weight = -(members.len() as f64).ln();
        let member = |engine| Member { engine, latest: 0.0, total: 0.0, log_weight, played: 0.0 };
        let members = members.into_iter().map(member).collect();
        Ok(Self { members, gap: 0.0, level: 0.0, rounds: 0, retired: Vec::new() })
    }

    /// Updates every member. Only the first can fail, as then none has moved.
    fn update_members(&mut self, payoff: Payoff<'_>) -> Result<()> {
        self.members[0].latest = self.members[0].engine.update(payoff)?.expected_payoff;
        for index in (1..self.members.len()).rev() {
            match self.members[index].engine.update(payoff) {
                Ok(round) => self.members[index].latest = round.expected_payoff,
                Err(error) => {
                    let reason =
                        format!("a member was left out from round {}: {error}", self.rounds + 1);
                    self.retired.push((self.members.remove(index), reason));
                    self.level = self.weigh();
                }
            }
        }
        Ok(())
    }

    fn every_member(&self) -> impl Iterator<Item = &Member> {
        self.members.iter().chain(self.retired.iter().map(|retired| &retired.0))
    }

    /// Sets the weights, and returns the soft maximum of the totals that they go with.
    fn weigh(&mut self) -> f64 {
        let count = (self.members.len() as f64).ln();
        let best = self.members.iter().map(|member| member.total).fold(f64::MIN, f64::max);
        let heat = if self.gap > 0.0 { self.gap / count } else { 0.0 };
        let log = |total: f64| if total == best { 0.0 } else { (total - best) / heat };
        let sum = log_sum_exp(self.members.iter().map(|member| log(member.total)));
        self.members.iter_mut().for_each(|member| member.log_weight = log(member.total) - sum);
        best + heat * (sum - count)
    }
}

impl Engine for Mixture {
    fn draw(&mut self, rng: &mut Rng, point: &mut [f64]) {
        let chosen = draw_index(self.members.iter().map(|member| member.log_weight), rng);
        self.members[chosen].engine.draw(rng, point);
    }

    fn update(&mut self, payoff: Payoff<'_>) -> Result<Round> {
        self.check(payoff)?;
        self.update_members(payoff)?;
        self.rounds += 1;
        let expected_payoff = self.members.iter().map(|m| m.log_weight.exp() * m.latest).sum();
        for member in &mut self.members {
            member.total += member.latest;
            member.played += member.log_weight.exp();
        }
        if self.members.len() > 1 {
            self.gap += f64::max(self.weigh() - self.level - expected_payoff, 0.0);
        }
        self.level = self.weigh();
        Ok(Round { expected_payoff, ..Round::default() })
    }

    fn check(&self, payoff: Payoff<'_>) -> Result<()> {
        self.members.iter().try_for_each(|member| member.engine.check(payoff))
    }

    fn follows_one_rule(&self) -> bool {
        false
    }

    fn work(&self) -> Work {
        self.every_member().map(|member| member.engine.work()).sum()
    }

    fn error_bars(&self) -> Option<ErrorBars> {
        let bars =
            self.every_member().filter_map(|m| Some((m, m.engine.error_bars()?))).collect_vec();
        // An error counts by the member's weight in the rounds that it was made in, and through the
        // weights themselves, which follow the totals.
        let part = |(member, bars): &(&Member, ErrorBars)| {
            let mean_weight = member.played / self.rounds.max(1) as f64;
            mean_weight.max(member.log_weight.exp()) * bars.expected_payoff
        };
        let warned =
            bars.iter().filter_map(|(member, bars)| Some((member, bars.warning.as_ref()?)));
        let most_played = warned.clone().max_by(|a, b| a.0.played.total_cmp(&b.0.played));
        let passed_on = most_played.map(|(_, warning)| {
            let count = warned.count();
            let all = self.every_member().count();
            format!("{count} of the mixture's {all} members warn. In the most played, {warning}")
        });
        let warnings = passed_on.iter().chain(self.retired.iter().map(|retired| &retired.1));
        let warning = Some(warnings.format(". Also, ").to_string()).filter(|all| !all.is_empty());
        let expected_payoff = bars.iter().map(part).sum();
        let is_known = !bars.is_empty() || warning.is_some();
        is_known.then_some(ErrorBars { expected_payoff, warning, ..ErrorBars::default() })
    }

    fn use_widths(&mut self, widths: &ExactWidths) -> Result<()> {
        self.members.iter_mut().try_for_each(|member| member.engine.use_widths(widths))
    }
}
