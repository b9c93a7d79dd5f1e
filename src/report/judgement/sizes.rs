//! Shows the chooser of sizes the trials and the verdicts of a run that was given a range.

use std::collections::HashSet;

use itertools::Itertools;
use shiftbench_base::{Result, Value};
use shiftbench_growth::chooser::{Grid, Trial};
use shiftbench_growth::{Ruling, Series, Verdict};

use super::source::judge;
use crate::harness::{COUNTING, ELAPSED, INSTRUCTIONS, Record, Run, SizeRange};

/// The sizes and repetitions to complete next, if the run has a range and is to go on.
pub(crate) fn next_grid(run: &Run) -> Result<Option<Grid>> {
    let Some(range) = &run.manifest.range else { return Ok(None) };
    let all = trials(run, range);
    range.chooser()?.next(&all, |some| {
        let kept: HashSet<_> = some.iter().map(|trial| (trial.size, trial.repetition)).collect();
        let is_kept = |own: &&Record| kept.contains(&(size_of(own, range), own.repetition));
        let records = run.records.iter().filter(is_kept).cloned().collect();
        Ok(verdict(&rulings(&Run { records, ..Run::new(run.manifest.clone()) }, range)?))
    })
}

/// The flags with which to measure again, if the run has a range and its claims are not settled.
pub(in crate::report) fn advice(run: &Run) -> Result<Option<String>> {
    let Some(range) = &run.manifest.range else { return Ok(None) };
    let rulings = rulings(run, range)?;
    if verdict(&rulings) != Verdict::Inconclusive {
        return Ok(None);
    }
    let chooser = range.chooser()?;
    let trials = trials(run, range);
    let cases = rulings.iter().flat_map(|(ruling, all)| all.iter().map(move |own| (ruling, own)));
    let needs = cases.filter_map(|(ruling, series)| chooser.advice(&trials, series, ruling));
    let most =
        needs.map(|own| (own.max_size, own.seconds)).reduce(|a, b| (a.0.max(b.0), a.1.max(b.1)));
    let SizeRange { name, ends: [least, greatest], .. } = range;
    let reached = trials.iter().map(|trial| trial.size).max();
    Ok(most.map(|(size, seconds)| {
        // If larger sizes are wanted, the range is never narrowed: the budget ends the climb in time.
        let size = if Some(size) > reached { size.max(*greatest) } else { size };
        format!("Measure again with --sweep {name}={least}..{size} --seconds {seconds}")
    }))
}

fn size_of(record: &Record, range: &SizeRange) -> usize {
    record.setting.params.get(&range.name).and_then(Value::number).unwrap_or(0.0) as usize
}

fn trials(run: &Run, range: &SizeRange) -> Vec<Trial> {
    let study = &run.manifest.study;
    let cost = if study.counts_every_command() { INSTRUCTIONS.name } else { "wall_seconds" };
    let name = |record: &Record| study.series_of(&record.setting, [&range.name]).to_string();
    let names = run.records.iter().map(name).sorted().dedup().collect_vec();
    let trial = |record: &Record| Trial {
        series: names.binary_search(&name(record)).unwrap_or(0),
        size: size_of(record, range),
        repetition: record.repetition,
        cost: record.sound(cost),
        seconds: [ELAPSED, COUNTING].iter().filter_map(|own| record.measures.get(own.name)).sum(),
    };
    run.records.iter().map(trial).collect()
}

/// On each measure of each claim about the size, by the trials that are present.
fn rulings(run: &Run, range: &SizeRange) -> Result<Vec<(Ruling, Vec<Series>)>> {
    let study = &run.manifest.study;
    let mut rulings = Vec::new();
    for claim in study.claims.iter().filter(|claim| claim.x == range.name) {
        for name in &claim.measures {
            let (ruling, evidence) = judge(run, claim, study.measure(&claim.experiment, name))?;
            rulings.push((ruling, evidence.series));
        }
    }
    Ok(rulings)
}

/// With no claim nothing is ever settled, and the whole budget goes to the cost model.
fn verdict(rulings: &[(Ruling, Vec<Series>)]) -> Verdict {
    rulings.iter().map(|(ruling, _)| ruling.verdict).max().unwrap_or(Verdict::Inconclusive)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::path::Path;

    use rand::RngExt;
    use shiftbench_base::Seed;

    use super::*;
    use crate::harness::{Manifest, Registry, Status, Study};

    const STUDY: &str = "name = 's'
        commands = [{ name = 'tool', command = ['tool', '{n}'], parameters = ['n'] }]
        experiments = [{ name = 'e', subject = 'tool', params.n = [1, 2, 3, 4] }]
        claims = [{ id = 'c', experiment = 'e', x = 'n', rule.at-most = 'n', measures = ['time'] }]";

    /// The run of a command that takes 50 ms to start, and then a power of n times 1 µs.
    fn simulate(power: i32, max_size: usize, seconds: f64) -> (Run, Verdict) {
        let mut manifest = Manifest::new(Study::parse(STUDY).unwrap(), Seed(0), 1);
        manifest.prepare(&Registry::default(), Path::new("")).unwrap();
        let range = SizeRange { name: "n".into(), ends: [2, max_size], seconds };
        let mut run = Run::new(Manifest { range: Some(range.clone()), ..manifest });
        let mut rng = Seed(0).rng();
        while let Some(grid) = next_grid(&run).unwrap() {
            run.manifest.study.set_grid("n", &grid);
            let backlog = run.backlog().into_iter();
            for (setting, trials) in backlog.map(|due| (due.setting, due.trials)).collect_vec() {
                let size = setting.params.number("n").unwrap().unwrap();
                run.records.extend(trials.into_iter().map(|(repetition, _)| {
                    let time = (0.05 + 1e-6 * size.powi(power)) * rng.random_range(0.98..1.02);
                    let measures =
                        ["time", "wall_seconds", ELAPSED.name].map(|own| (own.into(), time));
                    Record {
                        setting: setting.clone(),
                        repetition,
                        seed: 0,
                        status: Status::Ok,
                        unit: "run".into(),
                        measures: BTreeMap::from(measures).into(),
                        message: String::new(),
                        cpu: String::new(),
                    }
                }));
            }
        }
        let verdict = verdict(&rulings(&run, &range).unwrap());
        (run, verdict)
    }

    #[test]
    fn following_the_advice_settles_a_claim_that_start_up_hid() {
        for (power, first_limit, truth) in
            [(1, 1000, Verdict::Consistent), (2, 30, Verdict::Refuted)]
        {
            let (mut run, mut verdict) = simulate(power, first_limit, 3.0);
            assert_eq!(verdict, Verdict::Inconclusive);
            // How far the work lies below the start-up is unknown, so one step may not reach it.
            for _ in 0..3 {
                let Some(advice) = advice(&run).unwrap() else { break };
                let (size, seconds) =
                    advice.split_once("..").unwrap().1.split_once(" --seconds ").unwrap();
                (run, verdict) = simulate(power, size.parse().unwrap(), seconds.parse().unwrap());
            }
            assert_eq!(verdict, truth);
        }
    }

    #[test]
    fn a_wide_range_is_climbed_only_as_far_as_the_budget_allows() {
        let (run, verdict) = simulate(2, 1_000_000_000, 30.0);
        let spent: f64 = run.records.iter().filter_map(|own| own.sound(ELAPSED.name)).sum();
        assert!(verdict == Verdict::Refuted && spent < 30.0, "{verdict} after {spent} s");
    }
}
