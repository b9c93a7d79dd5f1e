//! A comparison as sentences, as tables and as JSON.

use std::collections::HashMap;

use itertools::Itertools;
use serde_json::{Value as Json, json};
use shiftbench_growth::internal::{Ratio, brief, ranged, rise, two_decimals, with_interval};

use super::{CPU_TIME, Comparison, Growth, WALL_TIME};
use crate::report::TextTable;

impl Comparison<'_> {
    fn settings(&self) -> Vec<(String, Ratio)> {
        self.matches
            .iter()
            .filter_map(|one| Some((one.setting().to_string(), one.ratio?)))
            .collect()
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
            let ratio = one.overall?;
            let value = ranged(ratio.estimate(), ratio.interval(), brief);
            Some(format!(
                "Overall, the new {} is {value} times the base's: {}.",
                one.measure.name,
                one.verdict(&ratio)
            ))
        });
        let changed = self.growths.iter().filter(|growth| growth.has_changed()).map(|Growth { series, x, fits }| {
            let [base, new] = fits.each_ref().map(|fit| two_decimals(fit.exponent));
            format!("The exponent in {x} has changed from {base} to {new}, and not only a constant, for {series}.")
        });
        overall.chain(changed).collect()
    }

    /// The overall ratio, after that of each group if there are several.
    fn totals(&self) -> Vec<(String, Ratio)> {
        let groups = self.groups.iter().filter(|_| self.groups.len() > 1).cloned();
        groups.chain(self.overall.map(|ratio| ("overall".into(), ratio))).collect()
    }

    /// A row for each named ratio, with two columns for each measure.
    fn ratio_table(
        &self,
        heading: &str,
        ratios_of: fn(&Self) -> Vec<(String, Ratio)>,
    ) -> TextTable {
        let mut table = TextTable::new([heading]);
        table.rows = ratios_of(self).into_iter().map(|(name, _)| vec![name]).collect();
        for one in self.each_measure() {
            table.header.extend([format!("{}: new over base", one.measure.name), "verdict".into()]);
            let ratios: HashMap<_, _> = ratios_of(one).into_iter().collect();
            let fields = |ratio: &Ratio| {
                [ranged(ratio.estimate(), ratio.interval(), brief), one.verdict(ratio).into()]
            };
            for row in &mut table.rows {
                row.extend(ratios.get(&row[0]).map(fields).unwrap_or_default());
            }
        }
        table
    }

    pub fn tables(&self) -> Vec<(&'static str, TextTable)> {
        let mut exponents = TextTable::new(["series", "in", "base", "new", "change", "verdict"]);
        for growth @ Growth { series, x, fits } in &self.growths {
            let [base, new] =
                fits.each_ref().map(|fit| format!("{} ({})", two_decimals(fit.exponent), fit.law));
            let (change, interval) = rise(&fits[0], &fits[1]);
            let verdict = if growth.has_changed() { "changed" } else { "no clear change" };
            exponents.push([
                series,
                x,
                &base,
                &new,
                &with_interval(change, Some(interval)),
                &verdict,
            ]);
        }
        let mut troubles = TextTable::new(["setting", "status"]);
        self.troubles.iter().for_each(|(setting, status)| troubles.push([setting, status]));
        let mut tables = vec![
            ("Setting by setting", self.ratio_table("setting", Self::settings)),
            ("Exponents", exponents),
            ("Trials left out", troubles),
            ("In all", self.ratio_table("", Self::totals)),
        ];
        tables.retain(|(_, table)| !table.rows.is_empty());
        tables
    }

    pub fn json(&self) -> Json {
        let entry = |name: &str, ratio: &Ratio| {
            let interval = ratio.interval();
            let verdict = self.verdict(ratio);
            json!({ "name": name, "ratio": ratio.estimate(), "interval": interval, "verdict": verdict })
        };
        let entries =
            |rows: &[(String, Ratio)]| rows.iter().map(|row| entry(&row.0, &row.1)).collect_vec();
        let growth = |growth @ Growth { series, x, fits }: &Growth| {
            let (change, interval) = rise(&fits[0], &fits[1]);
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
            "overall": self.overall.map(|ratio| entry("overall", &ratio)),
            "groups": entries(&self.groups),
            "cells": entries(&self.settings()),
            "exponents": self.growths.iter().map(growth).collect_vec(),
            "left_out": self.troubles.iter().map(trouble).collect_vec(),
            "warnings": self.warnings,
            WALL_TIME: self.wall.as_ref().map(|wall| wall.json()),
        })
    }
}
