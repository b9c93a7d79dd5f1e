//! Tables, plots and HTML, made from a run's trials without measuring anything.

mod figures;
mod findings;
mod frontier;
mod html;
mod judgement;
mod plot;
mod portraits;
mod series;
mod tables;

use std::fs;

pub(crate) use findings::Findings;
pub(crate) use portraits::{draw_dispersion, draw_game};
pub(crate) use tables::Sheet;

use crate::base::{Locate, Result};
use crate::harness::{Folders, Run};

/// Judges a run, and writes everything that follows from its trials.
pub(crate) fn write<'a>(run: &'a Run, folders: &Folders) -> Result<Findings<'a>> {
    let findings = Findings::new(run)?;
    let sheets = [
        ("summary.csv", tables::summary(run)),
        ("verdicts.csv", tables::verdicts(&findings)),
        ("fits.csv", tables::fits(&findings)),
        ("scaling.csv", tables::scaling(&findings)),
        ("frontiers.csv", frontier::Panel::sheet(&findings.panels)),
    ];
    for (name, sheet) in &sheets {
        let path = folders.results.join(name);
        if !sheet.rows.is_empty() || *name == "verdicts.csv" {
            sheet.save(&path).at(|| path.display())?;
        }
    }
    let pictures = figures::draw_all(&findings)?;
    for picture in &pictures {
        for (extension, bytes) in [("svg", picture.svg.as_bytes()), ("png", &picture.png)] {
            let path = folders.plots.join(format!("{}.{extension}", picture.id));
            fs::write(&path, bytes).at(|| path.display())?;
        }
    }
    let path = folders.results.join("report.html");
    fs::write(&path, html::render(&findings, &pictures)?).at(|| path.display())?;
    Ok(findings)
}

/// A number to three significant digits.
pub(crate) fn brief(value: f64) -> String {
    let magnitude = value.abs().log10().floor();
    if value == 0.0 {
        "0".into()
    } else if (-3.0..6.0).contains(&magnitude) {
        format!("{value:.*}", (2.0 - magnitude).max(0.0) as usize)
    } else {
        format!("{value:.2e}")
    }
}
