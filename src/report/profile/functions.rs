//! The parts of a command's instructions: the functions that matter, and all the others together.

use itertools::Itertools;
use shiftbench_growth::Series;

use super::projection::{Power, slopes};
use crate::harness::{
    Code, Experiment, Extent, IN_OTHER_FUNCTIONS, INSTRUCTIONS, Profile, Record, Run, UNNAMED,
};
use crate::report::series::gather;

/// The functions that are fitted apart. Each further fit is another chance to take a step in some
/// small cost for steep growth, and such steps cancel in the sum of the rest.
const MAX_FUNCTIONS: usize = 20;
/// Code without symbols is worth a warning once it has this share of the instructions.
const NOTABLE_UNNAMED_SHARE: f64 = 0.1;
/// Lines are set apart from their function if their slope on log axes is greater by this much. That
/// is half of the gap between two whole degrees.
const STEEPER: f64 = 0.5;

/// Some code, as the columns of `trials.csv` that give its instructions.
#[derive(Default)]
struct Portion<'a> {
    name: String,
    source: Option<String>,
    columns: Vec<&'a str>,
    /// Those of its lines that are a portion of their own.
    less: Vec<&'a str>,
}

impl Portion<'_> {
    fn cost(&self, record: &Record) -> Option<f64> {
        let sum = |columns: &[&str]| {
            columns.iter().filter_map(|column| record.measures.get(column)).fold(0.0, |a, b| a + b)
        };
        // Every trial that was profiled has this measure, but not every function.
        record.measures.get(IN_OTHER_FUNCTIONS.name)?;
        Some((sum(&self.columns) - sum(&self.less)).max(0.0))
    }
}

/// Each function, less any lines that outgrow it. Those are a portion of their own, since a fit of
/// the whole function would miss them as a fit of the whole program does. Often they were inlined.
fn portions<'a>(run: &'a Run, series_of: &dyn Fn(&Portion) -> Series) -> Vec<Portion<'a>> {
    let columns =
        run.measures.iter().filter_map(|column| Some((Code::of_column(column)?, column.as_str())));
    let (starts, lines): (Vec<_>, Vec<_>) =
        columns.sorted().dedup().partition(|(code, _)| code.extent == Extent::Function);
    let mut portions = Vec::new();
    // A generic function has a column for each line at which one of its instances starts.
    for same in starts.chunk_by(|(a, _), (b, _)| (&a.function, &a.file) == (&b.function, &b.file)) {
        let start = &same[0].0;
        let columns = same.iter().map(|&(_, column)| column).collect();
        let mut whole = Portion {
            name: start.function.clone(),
            source: start.source(),
            columns,
            less: Vec::new(),
        };
        // A line's column names its function, which does not tell apart two of the same name.
        let is_unique =
            starts.iter().filter(|(code, _)| code.function == start.function).count() == same.len();
        let limit =
            slopes(&series_of(&whole)).last().map_or(f64::INFINITY, |slope| slope + STEEPER);
        let steep_cost = |column: &str| {
            let series = series_of(&Portion { columns: vec![column], ..Portion::default() });
            let is_steep = slopes(&series)
                .last_chunk()
                .is_some_and(|[before, last]| before.min(*last) > limit);
            Power::through_last(&series)
                .filter(|_| is_steep)
                .map(|power| power.cost_at(power.size) as u64)
        };
        let own = lines.iter().filter(|(code, _)| is_unique && code.function == start.function);
        let steep = own
            .filter_map(|(code, column)| Some((code, *column, steep_cost(column)?)))
            .collect_vec();
        // The lines are known by the costliest, and by one in the function's own file if possible.
        if let Some((code, ..)) =
            steep.iter().max_by_key(|(code, _, cost)| (code.file == start.file, *cost))
        {
            whole.less = steep.iter().map(|&(_, column, _)| column).collect();
            let name = format!(
                "{} at {}:{}",
                start.function,
                code.file.rsplit('/').next().unwrap_or_default(),
                code.line
            );
            portions.push(Portion {
                name,
                source: code.source(),
                columns: whole.less.clone(),
                less: Vec::new(),
            });
        }
        portions.push(whole);
    }
    portions
}

/// Each part's instructions, and its place in the source if that is known.
pub(super) fn parts(
    run: &Run,
    experiment: &Experiment,
    request: &Profile,
) -> Vec<(Series, Option<String>)> {
    let series_of = |portion: &Portion| {
        let all =
            gather(run, experiment, &request.x, INSTRUCTIONS.name, |record| portion.cost(record));
        let mut series = all.into_iter().next().expect("an experiment has a setting");
        series.label = portion.name.clone();
        series
    };
    let all = portions(run, &series_of);

    // A function matters if it has a large share now, or will if its latest growth goes on.
    let powers = all.iter().map(|portion| Power::through_last(&series_of(portion))).collect_vec();
    let shares = |target: Option<f64>| {
        let cost = |power: &Power| power.cost_at(target.unwrap_or(power.size));
        let total: f64 = powers.iter().flatten().map(cost).sum();
        powers.iter().map(|power| power.as_ref().map_or(0.0, cost) / total).collect_vec()
    };
    let weights =
        shares(None).into_iter().zip(shares(request.predict)).map(|(now, then)| now.max(then));
    let mut ranked =
        weights.zip(all).sorted_by(|a, b| b.0.total_cmp(&a.0)).map(|(_, function)| function);
    let mut parts = ranked.by_ref().take(MAX_FUNCTIONS).collect_vec();
    let mut other = Portion {
        name: "other".into(),
        columns: vec![IN_OTHER_FUNCTIONS.name],
        ..Portion::default()
    };
    for portion in ranked {
        other.columns.extend(portion.columns);
        other.less.extend(portion.less);
    }
    parts.push(other);
    parts.into_iter().map(|portion| (series_of(&portion), portion.source)).collect()
}

/// What to do about a program whose functions have no names, if a run has one.
pub(in crate::report) fn missing_symbols(run: &Run) -> Option<String> {
    let counts = run
        .records
        .iter()
        .filter_map(|record| record.sound(UNNAMED.name).zip(record.sound(INSTRUCTIONS.name)));
    let share = counts.map(|(unnamed, total)| unnamed / total).fold(0.0, f64::max);
    (share >= NOTABLE_UNNAMED_SHARE).then(|| {
        format!(
            "up to {:.0}% of the instructions are in code that has no symbols, and are charged to a \
             caller or to [the program]. Build it with -g and do not strip it (with Cargo, set \
             `debug = true` and `strip = false` in the profile), or install its debug symbols",
            100.0 * share
        )
    })
}
