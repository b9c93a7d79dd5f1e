//! A comparison as sentences, as tables and as JSON.

use std::collections::HashMap;

use itertools::Itertools;
use serde_json::{Value as Json, json};
use shiftbench_growth::Fit;
use shiftbench_growth::internal::{Ratio, two_decimals, with_interval};

use super::{CPU_TIME, Comparison, Growth, Match, WALL_TIME};
use crate::report::{Columns, TextTable};

/// What names a match at each of the levels that have ratios.
const SETTING: fn(&Match) -> String = |one| one.setting().to_string();
const GROUP: fn(&Match) -> String = |one| one.group().to_string();
const OVERALL: fn(&Match) -> String = |_| "overall".into();

impl Comparison<'_> {
    /// The ratio of each stretch of matches that share a name.
    fn ratios(&self, name_of: fn(&Match) -> String) -> Vec<(String, Ratio)> {
        let stretches = self.matches.chunk_by(|a, b| name_of(a) == name_of(b));
        stretches.filter_map(|same| Some((name_of(&same[0]), self.ratio(same)?))).collect()
    }

    fn verdict(&self, ratio: &Ratio) -> &'static str {
        let [up, down] = if [CPU_TIME, WALL_TIME].contains(&self.measure.name) {
            ["slower", "faster"]
        } else {
            ["higher", "lower"]
        };
        match ratio.interval() {
            Some([low, _]) if low > 1.0 => up,
            Some([_, high]) if high < 1.0 => down,
            Some(_) => "no clear difference",
            None => "no interval",
        }
    }

    /// Sentences on the overall ratio of each measure, and on each exponent that has changed.
    pub fn conclusions(&self) -> Vec<String> {
        let overall = self.each_measure().filter_map(|one| {
            let ratio = one.ratio(&one.matches)?;
            let name = one.measure.name;
            let verdict = one.verdict(&ratio);
            Some(format!("Overall, the new {name} is {ratio} times the base's: {verdict}."))
        });
        let changed = self.growths.iter().filter(|growth| growth.has_changed()).map(|Growth { series, x, fits, .. }| {
            let [base, new] = fits.each_ref().map(|fit| two_decimals(fit.exponent));
            format!("The exponent in {x} has changed from {base} to {new}, and not only a constant, for {series}.")
        });
        overall.chain(changed).collect()
    }

    /// The overall ratio, after that of each group if there are several.
    fn totals(&self) -> Vec<(String, Ratio)> {
        let groups = Some(self.ratios(GROUP)).filter(|groups| groups.len() > 1);
        [groups.unwrap_or_default(), self.ratios(OVERALL)].concat()
    }

    /// A row for each named ratio, with two columns for each measure.
    fn ratio_table(
        &self,
        heading: &str,
        ratios_of: fn(&Self) -> Vec<(String, Ratio)>,
    ) -> TextTable {
        let rows = ratios_of(self);
        let mut table = Columns::of(rows.iter().map(|(name, _)| name)).text(heading, |name| name);
        for one in self.each_measure() {
            let ratios: HashMap<_, _> = ratios_of(one).into_iter().collect();
            let heading = format!("{}: new over base", one.measure.name);
            table = table
                .optional(&heading, |name| ratios.get(name))
                .optional("verdict", |name| ratios.get(name).map(|ratio| one.verdict(ratio)));
        }
        table.finish()
    }

    pub fn tables(&self) -> Vec<(&'static str, TextTable)> {
        let exponent = |fit: &Fit| format!("{} ({})", two_decimals(fit.exponent), fit.law);
        let exponents = Columns::of(&self.growths)
            .text("series", |one| &one.series)
            .text("in", |one| &one.x)
            .text("base", |one| exponent(&one.fits[0]))
            .text("new", |one| exponent(&one.fits[1]))
            .text("change", |one| with_interval(one.change, Some(one.interval)))
            .text("verdict", |one| if one.has_changed() { "changed" } else { "no clear change" })
            .finish();
        let mut troubles = TextTable::new(["setting", "status"]);
        self.troubles.iter().for_each(|(setting, status)| troubles.push([setting, status]));
        let mut tables = vec![
            ("Setting by setting", self.ratio_table("setting", |one| one.ratios(SETTING))),
            ("Exponents", exponents),
            ("Trials left out", troubles),
            ("In all", self.ratio_table("", Self::totals)),
        ];
        tables.retain(|(_, table)| !table.rows.is_empty());
        tables
    }

    pub fn json(&self) -> Json {
        let entry = |(name, ratio): &(String, Ratio)| {
            let interval = ratio.interval();
            let verdict = self.verdict(ratio);
            json!({ "name": name, "ratio": ratio.estimate(), "interval": interval, "verdict": verdict })
        };
        let entries = |level| self.ratios(level).iter().map(entry).collect_vec();
        let growth = |growth @ Growth { series, x, fits, change, interval }: &Growth| {
            json!({
                "name": series,
                "x": x,
                "base": fits[0].exponent,
                "new": fits[1].exponent,
                "change": change,
                "interval": interval,
                "changed": growth.has_changed(),
            })
        };
        let trouble = |(name, status): &(String, String)| json!({ "name": name, "status": status });
        json!({
            "measure": self.measure.name,
            "overall": entries(OVERALL).first(),
            "groups": entries(GROUP),
            "cells": entries(SETTING),
            "exponents": self.growths.iter().map(growth).collect_vec(),
            "left_out": self.troubles.iter().map(trouble).collect_vec(),
            "warnings": self.warnings,
            WALL_TIME: self.wall.as_ref().map(|wall| wall.json()),
        })
    }
}
