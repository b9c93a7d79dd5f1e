//! `report.html`: one file that needs no other.

use askama::Template;

use super::plot::Picture;
use super::{Findings, Sheet};
use crate::base::{Result, invalid};
use crate::harness::Manifest;

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    manifest: &'a Manifest,
    tables: Vec<(&'static str, Sheet)>,
    pictures: &'a [Picture],
}

pub(super) fn render(findings: &Findings, pictures: &[Picture]) -> Result<String> {
    let page = Page { manifest: &findings.run.manifest, tables: findings.headlines(), pictures };
    page.render().map_err(|error| invalid!("cannot write the report: {error}"))
}
