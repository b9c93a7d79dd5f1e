//! Fixed Share and Generalized Share over experts, in logarithms.

use shiftbench_base::lanes::smallest;
use shiftbench_base::logs::log_sum_exp;

use crate::learners::{Blends, Rule};

#[derive(Debug)]
pub(super) struct Share {
    rule: Rule,
    blends: Blends,
    p: Vec<f64>,
    q: Vec<f64>,
}

impl Share {
    pub fn new(rule: Rule, experts: usize) -> Self {
        let uniform = vec![-(experts as f64).ln(); experts];
        Self { rule, blends: rule.blends(), p: uniform.clone(), q: uniform }
    }

    pub fn logs(&self) -> &[f64] {
        &self.p
    }

    pub fn update(&mut self, losses: &[f64]) {
        let least = smallest(losses);
        let rate = self.rule.learning_rate();
        let share = self.rule.share();
        for (p, loss) in self.p.iter_mut().zip(losses) {
            *p -= (0.5 * loss - 0.5 * least) * rate * 2.0;
        }
        let total = log_sum_exp(self.p.iter().copied());
        let blend = self.blends.next();
        let stay = (-share).ln_1p();
        let share = share.ln();
        for (p, q) in self.p.iter_mut().zip(&mut self.q) {
            *p = log_sum_exp([*p - total + stay, share + *q].into_iter());
            if let Some([newest, kept]) = blend {
                *q = log_sum_exp([newest + *p, kept + *q].into_iter());
            }
        }
    }
}
