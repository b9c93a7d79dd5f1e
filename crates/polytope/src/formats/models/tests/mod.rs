//! Small models in each format, as tools write them and as people get them wrong.

mod lists;
mod lp;
mod networks;
mod programs;

use shiftbench_base::testing::{assert_refused, fuzz};

use super::*;

const INF: f64 = f64::INFINITY;

/// Finds the format from the contents alone.
fn read(text: &str) -> Result<(Model, Vec<String>)> {
    let mut warnings = Vec::new();
    let model = Format::of(Path::new("-"), text)?.parse(text, &mut warnings)?;
    Ok((model, warnings))
}

/// Reads a file that must earn no warning.
#[track_caller]
fn model(text: &str) -> Model {
    let (model, warnings) = read(text).unwrap();
    assert!(warnings.is_empty(), "{warnings:?}");
    model
}

/// Reads a file that must earn one warning, with these words in it.
#[track_caller]
fn model_with_warning(text: &str, words: &str) -> Model {
    let (model, warnings) = read(text).unwrap();
    assert!(warnings.len() == 1 && warnings[0].contains(words), "{warnings:?}");
    model
}

fn columns(model: &Model) -> Vec<(&str, f64, f64)> {
    model.columns().iter().map(|column| (&*column.name, column.lower, column.upper)).collect()
}

/// Each row's name, bounds and coefficients, with the zeros.
fn rows(model: &Model) -> Vec<(&str, f64, f64, Vec<f64>)> {
    let in_full = |entries: &[(usize, f64)]| {
        let mut coefficients = vec![0.0; model.columns().len()];
        entries.iter().for_each(|&(column, value)| coefficients[column] = value);
        coefficients
    };
    model
        .rows()
        .iter()
        .map(|row| (&*row.name, row.lower, row.upper, in_full(&row.entries)))
        .collect()
}

/// Each edit replaces the first occurrence of some text, and must be refused with the given words.
#[track_caller]
fn assert_edits_refused(format: Format, text: &str, edits: &[(&str, &str, &str)]) {
    for (old, new, words) in edits {
        assert!(text.contains(old), "{old}");
        assert_refused(format.parse(&text.replacen(old, new, 1), &mut Vec::new()), words);
    }
}

/// Damaged files must be refused or prepared, and never cause a panic.
fn fuzz_format(format: Format, samples: &[&str]) {
    fuzz(samples, |text| {
        let mut model = format.parse(text, &mut Vec::new())?;
        if !format.is_plain() {
            model.clip(1e3)?;
        }
        crate::Body::from_model(&model, &crate::PresolveOptions::default())
    });
}

#[test]
fn the_extension_outranks_the_contents() {
    let format = |name: &str| Format::of(Path::new(name), "1,0,1");
    assert_eq!(format("model.XML.gz").unwrap(), Format::Sbml);
    assert_eq!(format("model.txt").unwrap(), Format::Rows);
    assert_refused(format("model.mat"), "save the model as SBML");
    assert_refused(read(" \n"), "the file is empty");
}

#[test]
fn a_model_is_written_out_with_a_row_for_each_finite_bound() {
    use crate::geometry::HalfSpace;

    let mut model = Model::new();
    model.add_column("free", -INF, INF).unwrap();
    model.add_column("fixed", 2.0, 2.0).unwrap();
    model.add_column("capped", -INF, 5.0).unwrap();
    model.add_row("range", 1.0, 3.0, [(0, 4.0), (2, -1.0)]).unwrap();
    let polytope = polytope_of(&model).unwrap();
    let sides = [([-4.0, 0.0, 1.0], -1.0), ([4.0, 0.0, -1.0], 3.0), ([0.0, 0.0, 1.0], 5.0)];
    assert_eq!(polytope.inequalities(), sides.map(|(normal, bound)| HalfSpace::new(normal, bound)));
    assert_eq!(polytope.equalities(), [HalfSpace::new([0.0, 1.0, 0.0], 2.0)]);
}
