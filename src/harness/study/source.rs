//! A study's text: the built-in study that it extends, and the line on which each key stands.

use std::sync::Arc;

use serde::Deserialize;
use shiftbench_base::{Error, Locate, Result, ensure, invalid, text};
use shiftbench_growth::internal::Formula;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer};

use super::criterion::{Criterion, Limit};
use super::{FORMAT, Study};

const MAX_BYTES: usize = 4 << 20;

/// The text of a study's file, in which a message can look up the line of a key.
#[derive(Clone, Debug, Default)]
pub(super) struct Lines(Arc<str>);

/// Where a study's keys stood is no part of what it says.
impl PartialEq for Lines {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Lines {
    /// As "line 12, `forecast`". A key that came from an extended study or a manifest has no line.
    pub fn place(&self, list: &str, id: &str, key: &str) -> String {
        let find = || {
            let document = DeTable::parse(&self.0).ok()?.into_inner();
            let entries = document.get(list)?.get_ref().as_array()?.iter();
            let mut own = entries.rev().filter(|entry| identifier(entry) == Some(id));
            let (key, _) = own.find_map(|entry| entry.get_ref().as_table()?.get_key_value(key))?;
            Some(text::line_around(&self.0, key.span().start).0)
        };
        find().map_or(format!("`{key}`"), |line| format!("line {line}, `{key}`"))
    }
}

impl Study {
    pub fn parse(text: &str) -> Result<Self> {
        ensure!(text.len() <= MAX_BYTES, "the study is past the limit of 4 MiB");
        let document = Deserializer::from(expanded(text)?);
        let mut study = Self::deserialize(document).map_err(|error| malformed(text, &error))?;
        study.respell_formulas();
        ensure!(study.declared.is_empty(), "`declared` belongs in a manifest, not in a study");
        ensure!(study.experiments.iter().all(|e| !e.has_builds), "`has_builds` is set by --builds");
        Ok(Self { lines: Lines(text.into()), ..study })
    }

    /// Brings every formula of a stored study into today's syntax.
    pub fn respell_formulas(&mut self) {
        for experiment in &mut self.experiments {
            experiment.formulas.values_mut().for_each(Formula::respell);
            experiment.filter.iter_mut().for_each(Formula::respell);
        }
        for claim in &mut self.claims {
            claim.divided_by.iter_mut().for_each(Formula::respell);
            if let Criterion::AtMost(Limit::Formula(bound))
            | Criterion::AtLeast(Limit::Formula(bound)) = &mut claim.rule
            {
                Formula::respell(bound);
            }
        }
    }
}

fn malformed(text: &str, error: &toml::de::Error) -> Error {
    let (line, shown) = text::line_around(text, error.span().map_or(0, |span| span.start));
    invalid!("line {line}, `{}`: {}", text::excerpt(shown), error.message().trim_end())
}

/// A study's keys, with those of the built-in study that it extends.
fn expanded(text: &str) -> Result<Spanned<DeTable<'_>>> {
    #[derive(Deserialize)]
    struct Preamble {
        format: Option<u32>,
        extends: Option<String>,
    }
    let malformed = |error| malformed(text, &error);
    // The version first, so that a newer file is not blamed for its newer keys.
    let Preamble { format, extends } = toml::from_str(text).map_err(malformed)?;
    let format = format.unwrap_or(1);
    ensure!((1..=FORMAT).contains(&format), "study format {format} needs another shiftbench");
    let mut document = DeTable::parse(text).map_err(malformed)?;
    if let Some(name) = extends {
        let base = Study::built_in(&name).and_then(expanded).at(|| "`extends`")?;
        let own = std::mem::replace(document.get_mut(), base.into_inner());
        extend(document.get_mut(), own);
    }
    Ok(document)
}

/// What tells an entry of a list from the others: an experiment's name, or a question's id.
fn identifier<'a>(entry: &'a Spanned<DeValue>) -> Option<&'a str> {
    ["id", "name"].into_iter().find_map(|key| entry.get_ref().get(key)?.get_ref().as_str())
}

/// Writes a study's own keys over those of the study that it extends. An entry of a list changes
/// the entry with its identifier if there is one, and `params` changes only the parameters named.
fn extend<'a>(base: &mut DeTable<'a>, own: DeTable<'a>) {
    for (key, value) in own.into_iter().filter(|(key, _)| key.get_ref() != "extends") {
        let span = value.span();
        match (base.get_mut(&key).map(Spanned::get_mut), value.into_inner()) {
            (Some(DeValue::Table(params)), DeValue::Table(own)) if key.get_ref() == "params" => {
                extend(params, own);
            }
            (Some(DeValue::Array(entries)), DeValue::Array(own))
                if !own.is_empty() && own.iter().all(|entry| identifier(entry).is_some()) =>
            {
                for entry in own {
                    let known =
                        entries.iter_mut().find(|old| identifier(old) == identifier(&entry));
                    match (known.map(Spanned::get_mut), entry.get_ref()) {
                        (Some(DeValue::Table(old)), DeValue::Table(new)) => {
                            extend(old, new.clone())
                        }
                        _ => entries.push(entry),
                    }
                }
            }
            (_, value) => _ = base.insert(key, Spanned::new(span, value)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_formula_of_a_stored_study_is_respelled() {
        let study = |formula: &str| {
            let text = format!(
                "name = 's'
                experiments = [{{ name = 'e', subject = 'tree', formulas.m = '{formula}', filter = '{formula}' }}]
                claims = [{{ id = 'c', experiment = 'e', x = 'T', rule.at-most = '{formula}', divided_by = '{formula}' }}]"
            );
            Study::parse(&text).unwrap().to_toml().unwrap()
        };
        assert_eq!(study("T min 9"), study("min(T, 9)"));
    }
}
