//! The answer with which a report opens: which claims hold, over which sizes, and at what cost.

use itertools::{Itertools, chain};
use shiftbench_base::Result;
use shiftbench_base::sorting::sorted_by;
use shiftbench_growth::Verdict;
use shiftbench_growth::internal::span;

use super::frontier::Contest;
use super::judgement::{Judgement, advice};
use super::models::Modelled;
use super::profile::Profiled;
use super::{Findings, TextTable, Timeline, capitalised, joined};
use crate::harness::{Frontier, StudyClaim};

/// The claims and models that bear on one question.
pub(crate) struct Answer {
    /// Empty for those that name no question.
    pub question: String,
    pub lines: Vec<Line>,
}

pub(crate) struct Line {
    pub standing: Standing,
    pub text: String,
    /// Sentences that go below it.
    pub details: Vec<String>,
    /// The figure that shows its evidence.
    pub figure: String,
    /// What a terminal shows in place of the text and its details, under a question.
    abridged: String,
}

/// What the reader is told of a claim, once it is known whether the claim is a control.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Standing {
    Holds,
    Fails,
    Open,
    CheckPassed,
    CheckFailed,
    CheckOpen,
    /// It is no claim, but a finding of the kind that this word names.
    Finding(&'static str),
}

impl Standing {
    /// A claim holds if it does on every measure. A control must be refuted on every measure.
    pub fn of(claim: &StudyClaim, verdicts: &[Verdict]) -> Self {
        match (claim.control, verdicts.iter().min(), verdicts.iter().max()) {
            (false, _, Some(Verdict::Consistent)) => Self::Holds,
            (false, _, Some(Verdict::Refuted)) => Self::Fails,
            (false, ..) => Self::Open,
            (true, Some(Verdict::Refuted), _) => Self::CheckPassed,
            (true, Some(Verdict::Consistent), _) => Self::CheckFailed,
            (true, ..) => Self::CheckOpen,
        }
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Holds => "holds",
            Self::Fails => "fails",
            Self::Open => "not settled",
            Self::CheckPassed => "check passed",
            Self::CheckFailed => "check failed",
            Self::CheckOpen => "check not settled",
            Self::Finding(word) => word,
        }
    }

    pub fn is_finding(self) -> bool {
        matches!(self, Self::Finding(_))
    }

    /// What it says of the question. A rule that passes its control proves nothing by accepting
    /// another claim, so the question is then open.
    pub fn bearing(self) -> Verdict {
        match self {
            Self::Holds | Self::CheckPassed | Self::Finding(_) => Verdict::Consistent,
            Self::Open | Self::CheckFailed | Self::CheckOpen => Verdict::Inconclusive,
            Self::Fails => Verdict::Refuted,
        }
    }
}

impl Answer {
    /// One for each question, in the order in which the study first asks them.
    pub(super) fn all(findings: &Findings) -> Result<Vec<Self>> {
        let mut all: Vec<Self> = Vec::new();
        let mut add =
            |question: &str, line| match all.iter_mut().find(|own| own.question == question) {
                Some(answer) => answer.lines.push(line),
                None => all.push(Self { question: question.into(), lines: vec![line] }),
            };
        for judgements in findings.judgements.chunk_by(|a, b| a.claim.id == b.claim.id) {
            add(&judgements[0].claim.question, Line::of_claim(judgements));
        }
        let study = &findings.run.manifest.study;
        // A study that asks questions leaves whatever bears on none of them to the report's sections.
        let is_shown = |question: &str| !study.asks_questions() || !question.is_empty();
        for model in findings.models.iter().filter(|one| is_shown(&one.request.question)) {
            add(&model.request.question, Line::of_model(model));
        }
        for profile in findings.profiles.iter().filter(|one| is_shown(&one.request.question)) {
            add(&profile.request.question, Line::of_profile(profile));
        }
        for contests in Contest::by_frontier(&findings.contests).filter(|_| study.asks_questions())
        {
            add("Which to use", Line::of_frontier(contests));
        }
        let changes = findings.timeline.as_ref().map_or(Vec::new(), Timeline::lines);
        for (word, text) in chain(changes, advice(findings.run)?.map(|text| ("advice", text))) {
            add("", Line::new(Standing::Finding(word), text, Vec::new(), study.name.clone()));
        }
        Ok(all)
    }

    /// On all its claims together, if it has any.
    pub fn verdict(&self) -> Option<Verdict> {
        let standings = || self.lines.iter().map(|line| line.standing);
        let is_claim = |own| matches!(own, Standing::Holds | Standing::Fails | Standing::Open);
        standings().map(Standing::bearing).max().filter(|_| standings().any(is_claim))
    }

    /// `answers.csv`.
    pub(super) fn table(all: &[Self]) -> TextTable {
        let mut table = TextTable::new(["question", "answer"]);
        for answer in all {
            answer.word().inspect(|word| table.push([&answer.question, &word.to_lowercase()]));
        }
        table
    }

    fn word(&self) -> Option<&'static str> {
        Some(match self.verdict().filter(|_| !self.question.is_empty())? {
            Verdict::Consistent => "Yes",
            Verdict::Refuted => "No",
            Verdict::Inconclusive => "Not settled",
        })
    }

    /// The question with its answer in a word, or else a plain heading.
    pub fn heading(&self) -> String {
        match self.word() {
            Some(word) => format!("{} {word}.", self.question),
            None if self.question.is_empty() => "Findings".into(),
            None => self.question.clone(),
        }
    }

    /// The word and the text of each line that a terminal shows. Under a question they are
    /// abridged, and the controls that were refuted are left for [`Self::checks_passed`].
    pub fn rows(&self) -> impl Iterator<Item = [String; 2]> {
        self.lines.iter().filter_map(|line| {
            let text = match line.standing {
                _ if self.question.is_empty() => in_full(&line.text, &line.details),
                Standing::CheckPassed => return None,
                _ => line.abridged.clone(),
            };
            Some([line.standing.word().into(), text])
        })
    }

    /// A sentence on the controls that [`Self::rows`] leaves out, if there are any.
    pub fn checks_passed(all: &[Self]) -> Option<String> {
        let asked = all.iter().filter(|answer| !answer.question.is_empty());
        let standings = asked.flat_map(|answer| &answer.lines).map(|line| line.standing);
        let passed = standings.clone().filter(|&own| own == Standing::CheckPassed).count();
        let is_failure = |own| matches!(own, Standing::CheckFailed | Standing::CheckOpen);
        let which = if standings.into_iter().any(is_failure) { "Every other" } else { "Every" };
        (passed > 0).then(|| {
            format!("{which} check passed: the rules refuted {passed} claim(s) known to be false.")
        })
    }
}

impl Line {
    /// From the judgements of one claim, of which there is one for each measure.
    fn of_claim(judgements: &[Judgement]) -> Self {
        let claim = judgements[0].claim;
        let standing = Standing::of(claim, &judgements.iter().map(|one| one.verdict).collect_vec());
        let by_verdict = sorted_by(judgements, |one| f64::from(one.verdict as u8));
        let outcome = |same: &[&Judgement]| {
            let measures = same.iter().map(|one| one.measure.name).join(" and ");
            format!("{} on {measures}", same[0].verdict)
        };
        let outcomes = by_verdict.chunk_by(|a, b| a.verdict == b.verdict).map(outcome).join(", ");
        let statement = claim.statement();
        let range = judgements[0].evidence.range().filter(|(first, last)| first < last);
        let range = range.map_or(String::new(), |ends| format!(", for {}", span(&claim.x, ends)));
        let text = match claim.control {
            true => format!("The false claim “{statement}” is {outcomes} ({}).", claim.id),
            false => format!("{statement} ({}: {outcomes}{range}).", claim.id),
        };
        // Under a question, what went as it should needs no reason here. The tables have them all.
        let expected = if claim.control { Verdict::Refuted } else { Verdict::Consistent };
        let notable =
            judgements.iter().filter(|one| one.verdict != expected || claim.question.is_empty());
        let reasons = notable.map(|one| format!("On {}: {}", one.measure.name, one.reason));
        let mut line = Self::new(standing, text, reasons.collect(), judgements[0].id());
        let formulas = &judgements[0].evidence.formulas;
        if standing == Standing::Holds {
            line.abridged = match &formulas[..] {
                [] => format!("{statement}{range}."),
                _ => format!("{statement}: {}", formulas.join(", and ")),
            };
            line.details.extend(formulas.iter().map(|formula| capitalised(formula) + "."));
        }
        if let (Standing::Fails, Some(finding)) = (standing, &claim.if_refuted) {
            line.abridged = in_full(&format!("{}.", finding.trim_end_matches('.')), &line.details);
        }
        // The abridged text leaves out the tests that follow.
        let tests =
            judgements.iter().filter(|one| !claim.control && !one.evidence.degree_tests.is_empty());
        line.details.extend(tests.map(|one| {
            format!("On {}: {}.", one.measure.name, one.evidence.lines(claim).join("; "))
        }));
        line
    }

    fn new(standing: Standing, text: String, details: Vec<String>, figure: String) -> Self {
        Self { abridged: in_full(&text, &details), standing, text, details, figure }
    }

    fn of_model(one: &Modelled) -> Self {
        let details = match one.passes() {
            Some(false) => vec![one.describe_test()],
            _ => one.predictions().iter().map(|line| format!("At {line}.")).collect(),
        };
        Self::new(Standing::Finding("cost"), one.headline(), details, one.id.clone())
    }

    fn of_profile(one: &Profiled) -> Self {
        let text = format!("{}.", capitalised(&one.summary()));
        Self::new(Standing::Finding("profile"), text, one.predictions(), one.request.id.clone())
    }

    fn of_frontier(contests: &[Contest]) -> Self {
        let Frontier { id, about, .. } = contests[0].frontier;
        let text = joined(&[about.trim_end_matches('.'), &Contest::summary(contests)], ". ") + ".";
        Self::new(Standing::Finding("cost"), text, Vec::new(), id.clone())
    }
}

fn in_full(text: &String, details: &[String]) -> String {
    chain([text], details).join("\n")
}
