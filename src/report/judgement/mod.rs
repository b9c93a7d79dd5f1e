//! One claim on one measure: its verdict and the evidence.

mod evidence;
mod sizes;
mod source;

use shiftbench_base::Result;
use shiftbench_growth::{Ruling, Series, Verdict};

use self::evidence::Evidence;
pub(super) use self::sizes::advice;
pub(crate) use self::sizes::next_grid;
use crate::harness::{Criterion, Measure, Run, StudyClaim};

pub(crate) struct Judgement<'a> {
    pub claim: &'a StudyClaim,
    pub measure: Measure<'a>,
    pub verdict: Verdict,
    pub reason: String,
    pub evidence: Evidence,
}

impl<'a> Judgement<'a> {
    pub fn new(run: &'a Run, claim: &'a StudyClaim, measure: &'a str) -> Result<Self> {
        let measure = run.manifest.study.measure(&claim.experiment, measure);
        let (Ruling { verdict, reason, .. }, evidence) = source::judge(run, claim, measure)?;
        let judgement = Self { claim, measure, verdict, reason, evidence };
        Ok(match judgement.objection(run) {
            Some(reason) => Self { verdict: Verdict::Inconclusive, reason, ..judgement },
            None => judgement,
        })
    }

    /// Why the rule's verdict cannot stand, if it cannot.
    fn objection(&self, run: &Run) -> Option<String> {
        let Self { claim, measure, evidence, .. } = self;
        let missing_in = |all: &[Series]| all.iter().map(|series| series.missing).sum::<usize>();
        let own = missing_in(&evidence.series);
        let of_references = missing_in(&evidence.references);
        let has_same_trials = claim.rule.other_measure().is_some();
        let missing = if has_same_trials { own.max(of_references) } else { own + of_references };
        if measure.is_timed && run.mixes_cpus() {
            Some("These times are from different CPUs. Measure them all on one.".into())
        } else if matches!(claim.rule, Criterion::Beats { .. }) && measure.better.is_none() {
            let name = measure.name;
            Some(format!(
                "`{name}` does not declare whether lower or higher is better: declare that."
            ))
        } else if missing > 0 && self.verdict == Verdict::Consistent {
            Some(format!(
                "{missing} of its trials are missing or did not succeed, and they might have \
                 refuted it. Finish them, or leave their sizes out with `only`."
            ))
        } else {
            None
        }
    }

    /// The name of its figure.
    pub fn id(&self) -> String {
        format!("{}-{}", self.claim.id, self.measure.name)
    }
}
