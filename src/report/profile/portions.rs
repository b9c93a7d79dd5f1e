//! Divides a cost into the parts that are fitted apart: a subject's phases, or the functions of a
//! command that matter, with all the others together.

use itertools::Itertools;
use shiftbench_base::Phase;
use shiftbench_base::sorting::sorted_by;
use shiftbench_growth::Series;

use super::projection::{Power, slopes};
use crate::harness::{
    Code, Extent, IN_OTHER_FUNCTIONS, INSTRUCTIONS, Profile, Record, Run, UNNAMED, in_phase,
};

/// The functions that are fitted apart. Each further fit is another chance to take a step in some
/// small cost for steep growth, and such steps cancel in the sum of the rest.
const MAX_FUNCTIONS: usize = 20;
/// Code without symbols is worth a warning once it has this share of the instructions.
const NOTABLE_UNNAMED_SHARE: f64 = 0.1;
/// Lines are set apart from their function if their slope on log axes is greater by this much. That
/// is half of the gap between two whole degrees.
const STEEPER: f64 = 0.5;

/// Some phases or some code, as the columns of `trials.csv` that give their cost.
pub(super) struct Portion {
    pub name: String,
    /// The file and the line of a function.
    pub source: Option<String>,
    columns: Vec<String>,
    /// Those of a function's lines that are a portion of their own.
    less: Vec<String>,
}

/// Gives a portion's cost in each trial that was profiled.
type Costs<'a> = &'a dyn Fn(&Portion) -> Series;

impl Portion {
    fn new(name: &str, columns: impl IntoIterator<Item: Into<String>>) -> Self {
        let columns = columns.into_iter().map(Into::into).collect();
        Self { name: name.into(), source: None, columns, less: Vec::new() }
    }

    /// A trial has no column for a function that it never called.
    pub fn cost(&self, record: &Record) -> f64 {
        let sum = |columns: &[String]| {
            columns.iter().filter_map(|column| record.measures.get(column)).fold(0.0, |a, b| a + b)
        };
        (sum(&self.columns) - sum(&self.less)).max(0.0)
    }
}

/// Each of a subject's phases that is shown apart, and the rest.
pub(super) fn phases(declared: &[String], request: &Profile, measure: &str) -> Vec<Portion> {
    let is_shown = |phase: &String| request.phases.is_empty() || request.phases.contains(phase);
    let portion = |name: &str| {
        let is_own =
            |phase: &&String| name == if is_shown(phase) { phase } else { Phase::OTHER.name };
        Portion::new(name, declared.iter().filter(is_own).map(|phase| in_phase(measure, phase)))
    };
    let names = declared.iter().filter(|phase| is_shown(phase)).map(String::as_str);
    names.chain([Phase::OTHER.name]).unique().map(portion).collect()
}

/// A function matters if it has a large share now, or will at `target` if its latest growth goes on.
pub(super) fn functions(run: &Run, target: Option<f64>, costs_of: Costs) -> Vec<Portion> {
    let all = every_function(run, costs_of);
    let powers = all.iter().map(|portion| Power::through_last(&costs_of(portion))).collect_vec();
    let shares = |target: Option<f64>| {
        let cost = |power: &Power| power.cost_at(target.unwrap_or(power.size));
        let total: f64 = powers.iter().flatten().map(cost).sum();
        powers.iter().map(|power| power.as_ref().map_or(0.0, cost) / total).collect_vec()
    };
    let weights = shares(None).into_iter().zip(shares(target)).map(|(now, then)| now.max(then));
    let mut ranked = sorted_by(weights.zip(all), |own| -own.0).into_iter().map(|own| own.1);
    let mut portions = ranked.by_ref().take(MAX_FUNCTIONS).collect_vec();
    let mut other = Portion::new("other", [IN_OTHER_FUNCTIONS.name]);
    for portion in ranked {
        other.columns.extend(portion.columns);
        other.less.extend(portion.less);
    }
    portions.push(other);
    portions
}

/// Each function, less any lines that outgrow it. Those are a portion of their own, since a fit of
/// the whole function would miss them as a fit of the whole program does. Often they were inlined.
fn every_function(run: &Run, costs_of: Costs) -> Vec<Portion> {
    let columns = run.measures.iter().filter_map(|column| Some((Code::of_column(column)?, column)));
    let (starts, lines): (Vec<_>, Vec<_>) =
        columns.sorted().dedup().partition(|(code, _)| code.extent == Extent::Function);
    let mut portions = Vec::new();
    // A generic function has a column for each line at which one of its instances starts.
    for same in starts.chunk_by(|(a, _), (b, _)| (&a.function, &a.file) == (&b.function, &b.file)) {
        let start = &same[0].0;
        let mut whole = Portion::new(&start.function, same.iter().map(|&(_, column)| column));
        // A line's column names its function, which does not tell apart two of the same name.
        let is_of_function = |(code, _): &&(Code, _)| code.function == start.function;
        let is_unique = starts.iter().filter(is_of_function).count() == same.len();
        let limit = slopes(&costs_of(&whole)).last().map_or(f64::INFINITY, |last| last + STEEPER);
        let steep_cost = |column: &String| {
            let series = costs_of(&Portion::new("", [column]));
            let [before, last] = *slopes(&series).last_chunk()?;
            let power = Power::through_last(&series).filter(|_| before.min(last) > limit)?;
            Some(power.cost_at(power.size) as u64)
        };
        let own = lines.iter().filter(|line| is_unique && is_of_function(line));
        let steep = own.filter_map(|(code, column)| Some((code, *column, steep_cost(column)?)));
        let steep = steep.collect_vec();
        // The lines are known by the costliest, and by one in the function's own file if possible.
        let best_known =
            steep.iter().max_by_key(|(code, _, cost)| (code.file == start.file, *cost));
        if let Some((code, ..)) = best_known {
            let file = code.file.rsplit('/').next().unwrap_or_default();
            let name = format!("{} at {file}:{}", start.function, code.line);
            whole.less = steep.iter().map(|&(_, column, _)| column.clone()).collect();
            portions.push(Portion { source: code.source(), ..Portion::new(&name, &whole.less) });
        }
        portions.push(Portion { source: start.source(), ..whole });
    }
    portions
}

/// What to do about a program whose functions have no names, if a run has one.
pub(in crate::report) fn missing_symbols(run: &Run) -> Option<String> {
    let share = |own: &Record| Some(own.sound(UNNAMED.name)? / own.sound(INSTRUCTIONS.name)?);
    let share = run.records.iter().filter_map(share).fold(0.0, f64::max);
    (share >= NOTABLE_UNNAMED_SHARE).then(|| {
        format!(
            "up to {:.0}% of the instructions are in code that has no symbols, and are charged to a \
             caller or to [the program]. Build it with -g and do not strip it (with Cargo, set \
             `debug = true` and `strip = false` in the profile), or install its debug symbols",
            100.0 * share
        )
    })
}
