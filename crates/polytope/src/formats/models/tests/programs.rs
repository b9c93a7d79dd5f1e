//! MPS.

use super::*;

const WORKSHOP: &str = include_str!("../../../../../../examples/data/workshop.mps");

/// Names with blanks, names left out, comments after `$`, and card numbers in columns 73 to 80.
const FIXED: &str = "\
NAME          BLANKS
ROWS
 L  MY ROW    $ a remark
 G  OTHER
COLUMNS
    X 1       MY ROW             2.0                                    00000010
              OTHER            1.5D1   $ a remark
    X 2       MY ROW             3.0   OTHER              1.0
RHS
              MY ROW             6.0
BOUNDS
 UP BND       X 1                1.0
 LO           X 2               -1.0
ENDATA
";

/// A program in one column, `x`, and one row, `r`, whose right-hand side is 4.
fn single(sense: &str, sections: &str) -> String {
    format!("ROWS\n N cost\n {sense} r\nCOLUMNS\n x r 1\nRHS\n b r 4 cost 9\n{sections}\nENDATA\n")
}

#[test]
fn the_objective_is_dropped_and_columns_start_at_zero() {
    let model = model(WORKSHOP);
    assert_eq!(columns(&model), [("CHAIRS", 0.0, INF), ("TABLES", 0.0, 8.0), ("ADVICE", 0.0, INF)]);
    let expected =
        [("WOOD", -INF, 60.0, vec![2.0, 6.0, 0.0]), ("ORDERS", 5.0, INF, vec![1.0, 1.0, 0.0])];
    assert_eq!(rows(&model), expected);
}

#[test]
fn the_free_layout_gives_the_same_model() {
    let words = |line: &str| line.split_whitespace().collect::<Vec<_>>().join("\t");
    let unindented = WORKSHOP.lines().map(words).collect::<Vec<_>>().join("\r\n");
    for text in [
        unindented,
        WORKSHOP.replace("    RHS  ", " ").replace("BND", ""),
        WORKSHOP.replace("ROWS", "OBJSENSE\n    MAX\nrows").replace("8.0", "8 $ a remark"),
        WORKSHOP.replace("ROWS", "OBJSENSE MAXIMIZE\nROWS"),
        WORKSHOP.replace("ENDATA", "QSECTION PROFIT\n CHAIRS CHAIRS 2\nENDATA\nanything"),
    ] {
        assert_eq!(model(&text), model(WORKSHOP), "{text}");
    }
}

#[test]
fn the_fixed_layout_allows_blanks_in_names() {
    let model = model(FIXED);
    assert_eq!(columns(&model), [("X 1", 0.0, 1.0), ("X 2", -1.0, INF)]);
    let expected = [("MY ROW", -INF, 6.0, vec![2.0, 3.0]), ("OTHER", 0.0, INF, vec![15.0, 1.0])];
    assert_eq!(rows(&model), expected);
}

#[test]
fn a_range_extends_a_row_by_its_type_and_sign() {
    for (sense, range, expected) in [
        ("G", 3.0, (4.0, 7.0)),
        ("G", -3.0, (4.0, 7.0)),
        ("L", 3.0, (1.0, 4.0)),
        ("L", -3.0, (1.0, 4.0)),
        ("E", 3.0, (4.0, 7.0)),
        ("E", -3.0, (1.0, 4.0)),
        ("E", 0.0, (4.0, 4.0)),
        ("L", 1e30, (-INF, 4.0)),
    ] {
        let model = model(&single(sense, &format!("RANGES\n v r {range:e}")));
        assert_eq!((model.rows()[0].lower, model.rows()[0].upper), expected, "{sense} {range}");
    }
}

#[test]
fn every_continuous_bound_is_read() {
    let with = |cards: &str| single("L", &format!("BOUNDS\n {cards}"));
    for (cards, lower, upper) in [
        ("LO v x -2", -2.0, INF),
        ("UP v x 2", 0.0, 2.0),
        ("UP v x 0", 0.0, 0.0),
        ("FX v x -2", -2.0, -2.0),
        ("FR v x", -INF, INF),
        ("FR x", -INF, INF),
        ("FR v x 0", -INF, INF),
        ("MI v x", -INF, INF),
        ("UP v x 2\n MI v x", -INF, 2.0),
        ("UP v x 2\n PL v x", 0.0, INF),
        ("UP v x -2\n LO v x -3", -3.0, -2.0),
        ("LO v x -1e30\n UP v x Inf", -INF, INF),
    ] {
        assert_eq!(columns(&model(&with(cards))), [("x", lower, upper)], "{cards}");
    }
    let model = model_with_warning(&with("UP v x -2"), "negative upper bound");
    assert_eq!(columns(&model), [("x", -INF, -2.0)]);
    let model = model_with_warning(&with("UP v x 2\n UP w x 3"), "and not `w`");
    assert_eq!(columns(&model), [("x", 0.0, 2.0)]);
}

#[test]
fn several_objectives_leave_the_body_alone() {
    let text = WORKSHOP.replace(" N  PROFIT", " N  PROFIT  2 1 1e-06 0\n N  RISK  1 -1 0 0");
    assert_ne!(text, WORKSHOP);
    assert_eq!(model(&text), model(WORKSHOP));
}

#[test]
fn an_impossible_bound_is_refused_unless_a_later_card_replaces_it() {
    let with = |cards: &str| single("L", &format!("BOUNDS\n {cards}"));
    assert_refused(read(&with("LO v x 1e30")), "`x` has the lower bound inf");
    assert_refused(read(&with("UP v x -1e30")), "`x` has the upper bound -inf");
    assert_eq!(columns(&model(&with("LO v x 1e30\n LO v x 1"))), [("x", 1.0, INF)]);
    assert_eq!(columns(&model(&with("UP v x -1e30\n LO v x 1\n UP v x 2"))), [("x", 1.0, 2.0)]);
}

#[test]
fn a_column_may_first_appear_among_the_bounds() {
    for (card, lower, upper) in
        [("UP v spare 3", 0.0, 3.0), ("UP spare 3", 0.0, 3.0), ("FR v spare", -INF, INF)]
    {
        let model = model_with_warning(&single("L", &format!("BOUNDS\n {card}")), "`spare`");
        assert_eq!(columns(&model), [("x", 0.0, INF), ("spare", lower, upper)]);
    }
}

#[test]
fn user_cuts_are_not_constraints_and_lazy_constraints_are() {
    let text = "ROWS\n L r\nUSERCUTS\n L cut\nLAZYCONS 2\n G lazy\nCOLUMNS\n x r 1 cut 1\n x lazy 2\n\
                RHS\n b r 4 cut 1\n b lazy 3\nPWLOBJ\n x 0 1\n x 4 2\nENDATA\n";
    assert_eq!(rows(&model(text)), [("r", -INF, 4.0, vec![1.0]), ("lazy", 3.0, INF, vec![2.0])]);
}

#[test]
fn scenarios_do_not_change_the_base_model() {
    let text = single("L", "SCENARIOS 1\n NAME 0\n RHS\n    b r 3");
    assert_eq!(model_with_warning(&text, "scenarios"), model(&single("L", "")));
}

#[test]
fn integer_columns_are_refused_by_name() {
    let marked = WORKSHOP.replacen("    TABLES", " m 'MARKER' 'INTORG'\n    TABLES", 1).replacen(
        "    ADVICE",
        " m 'MARKER' 'INTEND'\n    ADVICE",
        1,
    );
    assert!(read(&marked).unwrap_err().to_string().ends_with("integer: `TABLES`"));
    let edits = ["BV", "LI", "UI"].map(|code| ("UP", code, "integer: `TABLES`"));
    assert_edits_refused(Format::Mps, WORKSHOP, &edits);
}

#[test]
fn a_bad_program_is_refused_with_its_line() {
    let edits = [
        ("ENDATA", "", "stops before `ENDATA`"),
        (" G ", " X ", "line 6: a row's type is N, L, G or E"),
        ("G  ORDERS", "G  WOOD", "line 6: `WOOD` is defined twice"),
        ("CHAIRS    ORDERS", "CHAIRS    ORDRES", "line 9: ROWS has no row `ORDRES`"),
        ("CHAIRS    ORDERS", "CHAIRS    WOOD  ", "line 9: column `CHAIRS` has two coefficients"),
        ("20.0", "20,0", "line 8: `20,0` is not a number"),
        ("20.0", "    ", "line 8: expected `COLUMN ROW VALUE"),
        ("ORDERS             5", "WOOD               5", "line 14: row `WOOD` has two right-hand"),
        ("8.0", "", "line 16: a number is missing"),
        ("UP", "SC", "line 16: column `TABLES` is semi-continuous"),
        ("UP", "XX", "line 16: `XX` is no type of bound"),
        ("BOUNDS", "BOUND", "line 15: `BOUND` is not a section"),
        ("BOUNDS", "SOS", "line 15: `SOS` starts constraints that are not linear"),
        ("BOUNDS", "QCMATRIX WOOD", "not linear"),
    ];
    assert_edits_refused(Format::Mps, WORKSHOP, &edits);
    assert_edits_refused(Format::Mps, FIXED, &[("-1.0", "-1.O", "line 13: `-1.O`")]);
}

#[test]
fn a_program_may_have_fifty_thousand_columns_and_no_more() {
    let with = |count| {
        let cards: String = (0..count).map(|column| format!(" x{column} r 1\n")).collect();
        format!("ROWS\n E r\nCOLUMNS\n{cards}ENDATA")
    };
    assert_eq!(model(&with(50_000)).columns().len(), 50_000);
    assert_refused(read(&with(50_001)), "limit of 50000 columns");
}

#[test]
fn fuzzed_programs_are_refused_or_prepared() {
    fuzz_format(Format::Mps, &[WORKSHOP, FIXED, &single("E", "RANGES\n v r -3\nBOUNDS\n FR v x")]);
}
