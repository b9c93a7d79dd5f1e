//! Sampling and integrating metabolic networks and linear programs from their own files.

use std::collections::BTreeMap;

use crate::{Sandbox, assert_near, rows};

const FERMENTER: &str = "@examples/data/fermenter.xml";
const WORKSHOP: &str = "@examples/data/workshop.mps";

fn column(draws: &[BTreeMap<String, String>], name: &str) -> Vec<f64> {
    draws.iter().map(|draw| draw[name].parse().unwrap()).collect()
}

/// Allows five standard errors, with half of the draws counted as independent.
#[track_caller]
fn assert_mean(values: &[f64], mean: f64, deviation: f64) {
    let count = values.len() as f64;
    let found = values.iter().sum::<f64>() / count;
    assert!((found - mean).abs() < 5.0 * deviation / (count / 2.0).sqrt(), "{found} is not {mean}");
}

#[test]
fn a_network_is_sampled_under_its_own_names() {
    let line = format!("sample {FERMENTER} --count 4000 --bound respiration=:inf");
    let (draws, notes) = Sandbox::new().output(&line);
    assert!(draws.starts_with("EX_glucose,respiration,fermentation,storage,growth\n"));
    assert!(notes.contains("5 columns, 1 of them fixed; the dimension is 2"), "{notes}");
    let draws = rows(&draws);
    assert!(column(&draws, "storage").iter().all(|&flux| flux == 0.0));
    // Respiration and fermentation are uniform on a right triangle with legs of 10.
    let deviation = 10.0 / 18f64.sqrt();
    assert_mean(&column(&draws, "respiration"), 10.0 / 3.0, deviation);
    assert_mean(&column(&draws, "EX_glucose"), -20.0 / 3.0, deviation);
}

#[test]
fn a_column_is_bounded_and_weighted_by_name() {
    let sandbox = Sandbox::new();
    // The chairs and tables fill a quadrilateral less a corner, of area 144 − 12.5.
    let area: f64 = 131.5;
    let integral =
        |flags: &str| sandbox.json(&format!("integrate {WORKSHOP} --error 0.02 {flags}"));
    assert_near(&integral("--clip 100")["log_integral"], (100.0 * area).ln(), 0.05);
    assert_near(&integral("--bound ADVICE=-1:2")["log_integral"], (3.0 * area).ln(), 0.05);
    assert_eq!(integral("--bound ADVICE=7")["dimension"], 2);
    let weighted = integral("--weight ADVICE=-2 --clip 100");
    assert_near(&weighted["log_integral"], (area / 2.0).ln(), 0.05);
    for (flags, words) in [
        ("--bound advice=0:1", "--bound: there is no column `advice`: try `ADVICE`"),
        ("--weight STOOLS=1", "the columns are `CHAIRS`, `TABLES`, `ADVICE`"),
        ("--weight CHAIRS=1 --weight CHAIRS=2", "`CHAIRS` is given twice"),
        ("--clip -1", "--clip: the bound must be positive"),
    ] {
        sandbox.assert_refused(&format!("integrate {WORKSHOP} {flags}"), &[words]);
    }
    for flags in
        ["--bound ADVICE", "--bound ADVICE=2:1", "--bound ADVICE=nan", "--weight ADVICE=inf"]
    {
        sandbox.run(&format!("integrate {WORKSHOP} {flags}")).code(2);
    }
}

#[test]
fn plain_rows_keep_numbered_names_unless_asked() {
    let sandbox = Sandbox::new();
    sandbox.write("rows.csv", "b,\"price, net\",=stock\n1,1,1\n0,-1,0\n0,0,-1\n");
    let header = |flags| {
        let draws = sandbox.output(&format!("sample rows.csv --count 4 {flags}")).0;
        draws.lines().next().unwrap().to_owned()
    };
    assert_eq!(header(""), "x1,x2");
    assert_eq!(header("--names"), "\"price, net\",'=stock");
}

#[test]
fn a_refusal_names_what_is_at_fault() {
    let sandbox = Sandbox::new();
    let unbounded = ["unbounded: nothing limits `ADVICE`.", "--clip"];
    sandbox.assert_refused(&format!("sample {WORKSHOP} --count 9"), &unbounded);
    // At most 2 × 30 + 8 × 2 = 76 ATP can be made, which is a growth of 1.9.
    let empty = [
        "empty",
        "`growth` ≥ 2, which alone would have to move by 0.1",
        "`respiration` ≤ 2",
        "`atp`",
    ];
    sandbox.assert_refused(&format!("sample {FERMENTER} --count 9 --bound growth=2:"), &empty);
    sandbox.write("rows.ine", "linearity 1 3\nbegin\n3 3 real\n1 -1 0\n5 0 -1\n-2 1 0\nend\n");
    sandbox.assert_refused("integrate rows.ine", &["`row 1` ≤ 1", "`row 3` = -2"]);
}

#[test]
fn a_model_that_would_not_fit_is_refused_with_the_memory_that_it_needs() {
    let sandbox = Sandbox::new();
    let bounds: String = (0..3000).map(|column| format!(" 0 <= x{column} <= 1\n")).collect();
    sandbox.write("wide.lp", &format!("Minimize\n obj: x0\nSubject To\nBounds\n{bounds}End\n"));
    let parts = ["wide.lp", "about 0.4", "3000 dimensions", "only 0.1", "--memory"];
    sandbox.assert_refused("sample wide.lp --count 9 --memory 0.1", &parts);
}

#[test]
fn a_model_that_needs_more_than_the_default_memory_is_still_told_its_conflict() {
    let sandbox = Sandbox::new();
    let rows = " sum: x0 + x1 = 1\n more: x0 + x1 >= 2\n";
    let bounds: String = (0..20_000).map(|column| format!(" 0 <= x{column} <= 1\n")).collect();
    sandbox.write("wide.lp", &format!("Subject To\n{rows}Bounds\n{bounds}End\n"));
    sandbox.assert_refused("presolve wide.lp --memory 8", &["only 8 GB"]);
    sandbox.assert_refused("presolve wide.lp --memory 100", &["`sum` = 1", "`more` ≥ 2"]);
}

#[test]
fn a_tolerance_accepts_a_model_that_misses_by_rounding() {
    let sandbox = Sandbox::new();
    let line = format!("sample {WORKSHOP} --count 9 --clip 100 --bound CHAIRS=30.000001:");
    sandbox.assert_refused(&line, &["`WOOD` ≤ 60", "give --tolerance 1e-6"]);
    let (draws, notes) = sandbox.output(&format!("{line} --tolerance 1e-6"));
    assert!(notes.contains("moved by up to"), "{notes}");
    assert!(column(&rows(&draws), "CHAIRS").iter().all(|chairs| (chairs - 30.0).abs() < 2e-6));
}

#[test]
fn the_reduced_polytope_maps_back_into_the_model() {
    let sandbox = Sandbox::new();
    // The region of respiration and fermentation has area 18, and the other fluxes stretch it.
    let gram = (2.0 + 0.75f64.powi(2)) * (2.0 + 0.05f64.powi(2)) - (1.0 + 0.75 * 0.05f64).powi(2);
    let log_volume = (18.0 * gram.sqrt()).ln();
    for file in ["body.ine", "body.csv"] {
        let found = sandbox.json(&format!("presolve {FERMENTER} --reduced {file} --map map.csv"));
        assert_eq!(found["fixed"], serde_json::json!({"storage": 0.0}));
        assert_eq!(found["dimension"], 2);
        let reduced = sandbox.json(&format!("integrate {file} --error 0.02"));
        assert_near(
            &reduced["log_integral"],
            log_volume - found["log_scale"].as_f64().unwrap(),
            0.05,
        );

        let map = rows(&sandbox.read("map.csv"));
        let draws = rows(&sandbox.output(&format!("sample {file} --count 200")).0);
        for (y1, y2) in column(&draws, "x1").into_iter().zip(column(&draws, "x2")) {
            let [origin, first, second] = ["origin", "y1", "y2"].map(|name| column(&map, name));
            let flux = |index: usize| origin[index] + first[index] * y1 + second[index] * y2;
            assert!((30.0 * flux(1) + 2.0 * flux(2) - 40.0 * flux(4)).abs() < 1e-9);
            assert!((0.0..=2.0).contains(&flux(1)) && flux(2) >= 0.0 && flux(0) >= -10.0);
        }
    }
    sandbox.assert_refused("presolve body.ine --reduced ./body.ine", &["is the input"]);
}

#[test]
fn a_long_conflict_starts_with_the_bound_that_was_changed() {
    let sandbox = Sandbox::new();
    let cards: String = (1..=30).map(|column| format!(" x{column} total 1\n")).collect();
    sandbox.write("sum.mps", &format!("ROWS\n L total\nCOLUMNS\n{cards}RHS\n b total 1\nENDATA\n"));
    let words =
        ["cannot all hold:\n  `x30` = 2,", "\n  `total` ≤ 1,", "bounds at 0 of `x", "21 more"];
    sandbox.assert_refused("presolve sum.mps --bound x30=2", &words);
}

#[test]
fn the_workload_of_a_file_takes_a_model() {
    let sandbox = Sandbox::new();
    let program = include_str!("../../examples/data/workshop.mps");
    sandbox.write("workshop.mps", program);
    sandbox
        .write("body.ine", &sandbox.output("generate polytope-file file=workshop.mps clip=100").0);
    let integral = sandbox.json("integrate body.ine --error 0.02");
    assert_near(&integral["log_integral"], 13150f64.ln(), 0.05);
}
