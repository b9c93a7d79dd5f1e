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
mod model_figures;
mod models;
mod plot;
mod profile;
mod ranking;
mod scaling;
mod series;
mod tables;
mod text_table;

use shiftbench_base::Result;

pub(crate) use answer::{Answer, Standing};
pub(crate) use comparison::{Comparison, Side};
use document::Document;
pub(crate) use document::comparison_as_markdown;
pub(crate) use figures::draw_dispersion;
pub(crate) use findings::Findings;
pub(crate) use history::Timeline;
pub(crate) use judgement::next_grid;
pub(crate) use model_figures::draw_model;
pub(crate) use models::test_result;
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
    let save_table = |name: &str, table: TextTable| {
        let path = folders.results.join(name);
        // A table from before the claims were edited must not outlive them.
        let is_wanted = !table.rows.is_empty() || path.exists() || ALWAYS_WRITTEN.contains(&name);
        if is_wanted { table.save(&path) } else { Ok(()) }
    };
    save_table("summary.csv", tables::summary(run))?;
    save_table("verdicts.csv", tables::verdicts(&findings))?;
    save_table("models.csv", models::Modelled::table(&findings.models))?;
    save_table("fits.csv", tables::fits(&findings))?;
    save_table("scaling.csv", scaling::Scaling::csv(&findings.scalings))?;
    save_table("ranking.csv", ranking::RankedSubject::csv(&findings.ranking))?;
    save_table("frontiers.csv", frontier::Contest::table(&findings.contests))?;
    save_table("answers.csv", Answer::table(&findings.answers))?;
    save_table("forecasts.csv", tables::forecasts(&findings, format_number))?;
    save_table("profile.csv", profile::Profiled::table(&findings.profiles))?;
    findings
        .timeline
        .iter()
        .try_for_each(|timeline| save_table("changes.csv", timeline.table()))?;
    let pictures = figures::draw_all(&findings)?;
    for picture in &pictures {
        for (extension, bytes) in [("svg", picture.svg.as_bytes()), ("png", &picture.png)] {
            let path = folders.plots.join(format!("{}.{extension}", file_stem(&picture.id)));
            save(&path, bytes)?;
        }
    }
    let document = Document::new(&findings, &pictures);
    for (name, text) in
        [("report.html", document.html()?), ("report.md", document.markdown(folders)?)]
    {
        save(&folders.results.join(name), text)?;
    }
    Ok(findings)
}
