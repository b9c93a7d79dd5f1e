//! Tables, plots and pages, made from a run's trials without measuring anything.

mod answer;
mod comparison;
mod document;
mod figures;
mod findings;
mod frontier;
mod gate;
mod history;
mod judgement;
mod measurements;
mod models;
mod plot;
mod profile;
mod ranking;
mod scaling;
mod series;
mod text_table;

use std::collections::HashMap;

use itertools::Itertools;
use shiftbench_base::Result;

pub(crate) use answer::Answer;
pub(crate) use comparison::{Comparison, Side};
use document::Document;
pub(crate) use figures::draw_dispersion;
pub(crate) use findings::Findings;
pub(crate) use history::Timeline;
pub(crate) use judgement::next_grid;
pub(crate) use models::{draw_model, test_result};
pub(crate) use plot::draw_game;
use text_table::Columns;
pub(crate) use text_table::TextTable;

use crate::harness::{Folders, Run, file_stem, format_number, save};
pub(crate) use shiftbench_growth::internal::{brief, duration};

const ALWAYS_WRITTEN: [&str; 3] = ["verdicts.csv", "models.csv", "changes.csv"];

/// Judges a run, and writes everything that follows from its trials. `judged` is the run with the
/// times of only one CPU.
pub(crate) fn write<'a>(run: &Run, judged: &'a Run, folders: &Folders) -> Result<Findings<'a>> {
    let findings = Findings::new(judged)?;
    let mut tables = vec![
        ("summary.csv", measurements::summary(run)),
        ("verdicts.csv", findings.verdicts()),
        ("models.csv", models::Modelled::table(&findings.models)),
        ("fits.csv", findings.fits()),
        ("scaling.csv", scaling::Scaling::csv(&findings.scalings)),
        ("ranking.csv", ranking::RankedSubject::csv(&findings.ranking)),
        ("frontiers.csv", frontier::Contest::table(&findings.contests)),
        ("answers.csv", Answer::table(&findings.answers)),
        ("forecasts.csv", findings.forecasts(format_number)),
        ("profile.csv", profile::Profiled::table(&findings.profiles)),
    ];
    tables.extend(findings.timeline.as_ref().map(|timeline| ("changes.csv", timeline.table())));
    for (name, table) in tables {
        let path = folders.results.join(name);
        // A table from before the claims were edited must not outlive them.
        if !table.rows.is_empty() || path.exists() || ALWAYS_WRITTEN.contains(&name) {
            table.save(&path)?;
        }
    }
    let pictures = figures::draw_all(&findings)?;
    for picture in &pictures {
        let path = |format| folders.plots.join(format!("{}.{format}", file_stem(&picture.id)));
        save(&path("svg"), &picture.svg)?;
        save(&path("png"), &picture.png)?;
    }
    Document::new(&findings, &pictures).save(folders)?;
    Ok(findings)
}

/// The items that share each key, in the order in which the keys first appear.
fn in_groups<T>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> String) -> Vec<Vec<T>> {
    let mut places = HashMap::new();
    let mut groups: Vec<Vec<T>> = Vec::new();
    for item in items {
        let place = *places.entry(key(&item)).or_insert(groups.len());
        match groups.get_mut(place) {
            Some(group) => group.push(item),
            None => groups.push(vec![item]),
        }
    }
    groups
}

/// Those of the parts that are not empty, with a separator between them.
fn joined(parts: &[&str], separator: &str) -> String {
    parts.iter().filter(|part| !part.is_empty()).join(separator)
}

fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}
