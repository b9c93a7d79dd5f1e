//! Fixed Share and Generalized Share over experts, in logarithms.

use shiftbench_base::lanes::smallest;
use shiftbench_base::logs::log_sum_exp;

use crate::learners::{Blends, Rule};

#[derive(Debug)]
pub(super) struct Share {
    rule: Rule,
    blends: Blends,
    pub log_p: Vec<f64>,
    log_q: Vec<f64>,
}

impl Share {
    pub fn new(rule: Rule, experts: usize) -> Self {
        let uniform = vec![-(experts as f64).ln(); experts];
        Self { rule, blends: rule.blends(), log_p: uniform.clone(), log_q: uniform }
    }

    pub fn update(&mut self, losses: &[f64]) {
        let least = smallest(losses);
        let rate = self.rule.learning_rate();
        let share = self.rule.share();
        for (p, loss) in self.log_p.iter_mut().zip(losses) {
            *p -= (0.5 * loss - 0.5 * least) * rate * 2.0;
        }
        let total = log_sum_exp(self.log_p.iter().copied());
        let blend = self.blends.next();
        let stay = (-share).ln_1p();
        let share = share.ln();
        for (p, q) in self.log_p.iter_mut().zip(&mut self.log_q) {
            *p = log_sum_exp([*p - total + stay, share + *q].into_iter());
            if let Some([newest, kept]) = blend {
                *q = log_sum_exp([newest + *p, kept + *q].into_iter());
            }
        }
    }
}
