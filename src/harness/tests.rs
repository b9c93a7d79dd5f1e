//! Damaged studies and results are refused or work, and never panic.

use std::fs;
use std::path::Path;

use shiftbench_base::testing::fuzz;

use super::*;
use crate::report::{Comparison, Findings, Side};

const STUDY: &str = include_str!("../../tests/format-1/study.toml");
const MANIFEST: &str = include_str!("../../tests/format-1/manifest.json");
const TRIALS: &str = include_str!("../../tests/format-1/trials.csv");

#[test]
fn fuzzed_studies_never_panic() {
    let registry = Registry::default();
    let program = include_str!("../../examples/programs/numpy.toml");
    let formula = STUDY.replace("measures = [", "divided_by = \"sqrt(T * ln(T))\"\nmeasures = [");
    fuzz(&[STUDY, program, &formula], |text| {
        let mut study = Study::parse(text)?;
        study.declare(&registry)?;
        study.validate(&registry, Path::new(""))?;
        Ok(study.plan(3).len())
    });
}

#[test]
fn fuzzed_results_never_panic() {
    let folder = tempfile::tempdir().unwrap();
    let judge = |manifest: &str, trials: &str| {
        fs::write(folder.path().join("manifest.json"), manifest)?;
        fs::write(folder.path().join("trials.csv"), trials)?;
        let run = &Run::merge(&[&folder, &folder])?;
        Findings::new(run)?.headlines();
        let side = Side { run, subject: None, build: None };
        Ok(Comparison::new(side, side, None)?.breaches(5.0, super::Better::Lower))
    };
    fuzz(&[MANIFEST], |manifest| judge(manifest, TRIALS));
    fuzz(&[TRIALS], |trials| judge(MANIFEST, trials));
}
