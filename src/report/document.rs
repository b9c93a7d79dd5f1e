//! The report as one page: HTML that needs no other file, and Markdown beside the figures.

use std::path::absolute;

use askama::Template;
use itertools::Itertools;
use shiftbench_base::{Result, invalid};
use shiftbench_growth::internal::{brief, ranged};

use super::answer::Standing;
use super::frontier::Contest;
use super::judgement::Judgement;
use super::measurements::{latencies, means, troubles};
use super::models::Modelled;
use super::plot::Picture;
use super::profile::Profiled;
use super::ranking::RankedSubject;
use super::scaling::Scaling;
use super::{Comparison, Findings, TextTable};
use crate::harness::{Folders, Run, file_stem, save};

#[derive(Template)]
#[template(path = "report.html")]
pub(super) struct Document<'a> {
    findings: &'a Findings<'a>,
    /// The figures with which it opens. They are shown again beside their evidence.
    key_pictures: Vec<&'a Picture>,
    /// Each model with its figure.
    models: Vec<(&'a Modelled<'a>, Option<&'a Picture>)>,
    /// Each verdict with its figure.
    verdicts: Vec<(&'a Judgement<'a>, Option<&'a Picture>)>,
    pictures: Vec<&'a Picture>,
    sections: Vec<Section>,
}

/// A heading, a note and a table.
type Section = (&'static str, &'static str, TextTable);

#[derive(Template)]
#[template(path = "report.md", escape = "none")]
struct Markdown<'a> {
    page: &'a Document<'a>,
    /// The way from the page to the figures.
    plots: String,
}

#[derive(Template)]
#[template(path = "comparison.md", escape = "none")]
struct ComparisonPage<'a> {
    comparison: &'a Comparison<'a>,
    /// Why the gate failed, if there is a gate.
    breaches: Option<&'a [String]>,
}

impl Comparison<'_> {
    pub fn markdown(&self, breaches: Option<&[String]>) -> Result<String> {
        render(&ComparisonPage { comparison: self, breaches })
    }
}

impl<'a> Document<'a> {
    pub fn new(findings: &'a Findings<'a>, pictures: &'a [Picture]) -> Self {
        let run = findings.run;
        let key = |id: &String| pictures.iter().find(|picture| picture.id == *id);
        let key_pictures = run.manifest.study.key_figures.iter().filter_map(key).collect();
        let mut pictures = pictures.iter().collect_vec();
        let mut take = |id: &str| {
            let place = pictures.iter().position(|picture| picture.id == id);
            place.map(|place| pictures.remove(place))
        };
        let verdicts = findings.judgements.iter().map(|one| (one, take(&one.id()))).collect();
        let models = findings.models.iter().map(|one| (one, take(&one.id))).collect();
        Self { findings, key_pictures, models, verdicts, pictures, sections: sections(findings) }
    }

    pub fn save(&self, folders: &Folders) -> Result<()> {
        let plots = pathdiff::diff_paths(absolute(&folders.plots)?, absolute(&folders.results)?);
        let plots = plots.unwrap_or_default().to_string_lossy().into();
        save(&folders.results.join("report.html"), render(self)?)?;
        save(&folders.results.join("report.md"), render(&Markdown { page: self, plots })?)
    }
}

/// The tables that follow the figures, as far as they have rows.
fn sections(findings: &Findings) -> Vec<Section> {
    let Findings { run, contests, profiles, scalings, ranking, .. } = findings;
    let sections = [
        ("Trials that did not succeed", "They are kept out of every fit.", troubles(run)),
        ("Which to use", "The cheapest subject that reaches each goal.", Contest::table(contests)),
        (
            "Profiles",
            "How each phase or function grows, and its share of the whole.",
            Profiled::growths(profiles.iter().collect()),
        ),
        (
            "Forecasts",
            "Each was frozen on smaller sizes, and from low to high is its 95% interval.",
            findings.forecasts(brief),
        ),
        ("Scaling", "Wall time against that on one thread.", Scaling::table(scalings)),
        (
            "Ranking",
            "Subjects on the same inputs, by time and, for learners, by the regret of the points played.",
            RankedSubject::table(ranking),
        ),
        ("Latency", "The wall time of one round, as the median over trials.", latencies(run)),
        ("Measurements", "Means over the trials that succeeded.", means(run)),
        ("Machine", "", machine(run)),
    ];
    sections.into_iter().filter(|(.., table)| !table.rows.is_empty()).collect()
}

fn standing(judgement: &Judgement) -> Standing {
    Standing::of(judgement.claim, &[judgement.verdict])
}

fn render(template: &impl Template) -> Result<String> {
    template.render().map_err(|error| invalid!("cannot write the report: {error}"))
}

/// Text that Markdown shows as it is, even in a table.
fn literal(text: &str) -> String {
    let escaped = |c: char| match c {
        '<' => "&lt;".into(),
        '&' => "&amp;".into(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '#' | '~' | '$' | '>' => format!("\\{c}"),
        c if c.is_control() => " ".into(),
        c => c.to_string(),
    };
    text.chars().map(escaped).collect()
}

fn machine(run: &Run) -> TextTable {
    let manifest = &run.manifest;
    let mut table = TextTable::new(["", ""]);
    let slowdown = manifest.interference.map(|own| ranged(own.ratio, Some(own.interval), brief));
    let interference = slowdown.map(|ratio| format!("{ratio} times their time alone"));
    let rows = [
        ("CPU", Some(manifest.hardware().join("; "))),
        ("Logical cores", manifest.cores.map(|cores| cores.to_string())),
        ("Memory", manifest.memory_gb.map(|size| format!("{size} GB"))),
        ("System", manifest.system.clone()),
        ("Threads", Some(manifest.conditions())),
        ("Trials side by side take", interference),
        ("Instructions counted by", manifest.instructions_from.map(|method| method.to_string())),
        ("Shard", manifest.shard.map(|shard| shard.to_string())),
        ("Shards", manifest.shards.map(|count| count.to_string())),
        ("Trials", Some(run.records.len().to_string())),
        ("Seed", Some(manifest.seed.to_string())),
        ("shiftbench", Some(format!("{}, commit {}", manifest.version, manifest.commit))),
        ("Compiler", Some(manifest.compiler.clone())),
    ];
    for build in manifest.builds.iter().filter(|_| manifest.history.is_none()) {
        let origin = format!("{}: {}", build.source, build.identity);
        table.push([&format!("The {} build", build.name), &origin]);
    }
    rows.iter().for_each(|(name, value)| value.iter().for_each(|value| table.push([name, value])));
    table
}
