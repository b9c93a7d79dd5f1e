//! CPLEX's LP format.

use super::*;

const TYPED: &str = "\\ Two products
Maximize
 profit: 3 x + 2 y
Subject To
 cap: x + 2 y <= 4
 mix: 1 <= x - y <= 3
Bounds
 x <= 5
 y free
End
";

/// The rows of a program with these constraints, without their names.
fn constraints(text: &str) -> Vec<(f64, f64, Vec<f64>)> {
    let model = model(&format!("min x + y\nst\n{text}\nend"));
    rows(&model).into_iter().map(|(_, lower, upper, row)| (lower, upper, row)).collect()
}

#[test]
fn a_typed_program_gives_its_feasible_set() {
    let model = model(TYPED);
    assert_eq!(columns(&model), [("x", 0.0, 5.0), ("y", -INF, INF)]);
    assert_eq!(
        rows(&model),
        [("cap", -INF, 4.0, vec![1.0, 2.0]), ("mix", 1.0, 3.0, vec![1.0, -1.0])]
    );
}

#[test]
fn each_solvers_layout_gives_the_same_model() {
    let cplex = "\\ENCODING=ISO-8859-1\nMinimize\n obj1: x + 2 y + 3\nSubject To\n cap: x\n   + 2 y <= 4\n \
                 mix: x - y - Rgmix  = 1\nUser Cuts\n cut: x <= 1\nBounds\n 0 <= x <= 5\n      y Free\n \
                 0 <= Rgmix <= 2\nEnd\n";
    let gurobi = "Minimize multi-objectives\n  first: Priority=2 Weight=-1 AbsTol=1e-06 RelTol=0\n   \
                  x + __pwl(x) + [ 2 x ^2 + 4 x * y ] / 2\nSubject To\n cap: x + 2 y <= 4\nLazy Constraints 2\n \
                  mix: x - y + Rgmix = 3\nBounds\n x <= 5\n y free\n Rgmix <= 2\n\
                  PWLObj\n x: (-5, 1) (0, 2)\nEnd\n";
    let glpk = "\\* Problem: t *\\\n\nMinimize\n obj: + x\n\nSubject To\n cap: + x + 2 y <= 4\n \
                mix: + x - y - ~r_2 = 1\n\nBounds\n 0 <= ~r_2 <= 2\n 0 <= x <= 5\n y free\n\nEnd\n";
    let highs = "min\n obj: \nst\n cap: +1 x +2 y <= +4\n mix: +1 <= +1 x -1 y <= +3\nbounds\n x <= 5\n \
                 -inf <= y <= +inf\nbin\ngen\nsemi\nend\n";
    let pyomo = "min \nmax:\n+1 x\n\ns.t.\n\ncap:\n+1 x\n+2 y\n<= 4\n\nmix:\n1 <= x - y <= 3\n\nbounds\n   \
                 0 <= x <= 5\n   -1e+30 <= y <= 1e+30\nend\n";
    for text in [cplex, gurobi, glpk, highs, pyomo, &TYPED.replace('\n', "\r\n")] {
        assert_eq!(model(text), model(TYPED), "{text}");
    }
}

#[test]
fn a_constraint_may_be_typed_in_many_ways() {
    for text in [
        "x+2y<=4",
        "x + 2*y =< 4",
        "1: x + y + y < 4 \\ a remark",
        "4 >= x + 2 y",
        "x <= 4 - 2 y",
        "x + .2e1y + 1 ≤ 5",
        "x - \u{2212}2 y\n<=\n4",
        "-inf <= x + 2 y <= 4",
        "bound: x +\n 2 y <= 4\nx >= -1e30",
    ] {
        assert_eq!(constraints(text), [(-INF, 4.0, vec![1.0, 2.0])], "{text}");
    }
    let two = [(1.0, INF, vec![1.0, 0.0]), (-2.0, -2.0, vec![0.0, -1.0])];
    assert_eq!(constraints("x >= 1\n- y = -2"), two);
    assert_eq!(constraints("c: x >= 1 c: - y = -2"), two);
    assert_eq!(constraints("empty: <= 1"), [(-INF, 1.0, vec![0.0, 0.0])]);
}

#[test]
fn every_form_of_bound_is_read() {
    for (bounds, lower, upper) in [
        ("x >= -2", -2.0, INF),
        ("-2 <= x", -2.0, INF),
        ("3 >= x >= 1", 1.0, 3.0),
        ("x = 2", 2.0, 2.0),
        ("x FREE\nx <= 1", -INF, 1.0),
        ("x <= 1\nx <= 2", 0.0, 2.0),
        ("-Infinity <= x <= -2", -INF, -2.0),
        // Unlike MPS, the format keeps the lower bound of 0, and the body is empty.
        ("x <= -2", 0.0, -2.0),
    ] {
        let model = model(&format!("max x\nbounds\n{bounds}\nend"));
        assert_eq!(columns(&model), [("x", lower, upper)], "{bounds}");
    }
    let spare = model_with_warning(&TYPED.replace("End", "-1 <= z <= 2\nEnd"), "`z`");
    assert_eq!(columns(&spare)[2], ("z", -1.0, 2.0));
}

#[test]
fn a_name_may_hold_subscripts_or_spell_a_keyword() {
    let model = model(
        "st\nx[a-b,0] + y(1) + 2e + e1 <= 1\nend + bin >= 1\nbounds\nend <= 4\nbin free\nend",
    );
    let names: Vec<_> = columns(&model).iter().map(|column| column.0).collect();
    assert_eq!(names, ["x[a-b,0]", "y(1)", "e", "e1", "end", "bin"]);
    assert_eq!(columns(&model)[4..], [("end", 0.0, 4.0), ("bin", -INF, INF)]);
}

#[test]
fn a_bad_or_nonlinear_program_is_refused_with_its_line() {
    let edits = [
        ("End", "", "stops before `End`"),
        ("Maximize", "Maximze", "line 2: an LP file starts with"),
        ("Subject To\n", "", "line 4: the objective has `<=` in it"),
        ("Subject To", "Subjcet To", "line 4: `Subjcet` is no keyword"),
        ("Bounds", "Bonds", "line 8: expected `<=`, `>=` or `=`, not `x`"),
        ("x + 2 y <=", "x 2 y <=", "line 5: expected `<=`, `>=` or `=`, not `2`"),
        ("<= 4", "<= 4,5", "line 5: a comma"),
        ("<= 4", "<= 4 5", "line 5: expected a new line"),
        ("<= 4", "<= 4;", "line 5: this looks like lp_solve's"),
        ("2 y <=", "2 (x + y) <=", "line 5: the format has no parentheses"),
        ("2 y <=", "y/2 <=", "`y/2` could be a quotient"),
        ("2 y <=", "[ y ^ 2 ] <=", "line 5: `[` has no place"),
        ("2 y <=", "x * y <=", "line 5: `*` has no place"),
        ("cap:", "cap: y = 1 ->", "line 5: `->` has no place"),
        ("<= 3", ">= 3", "line 6: the relations of a range"),
        ("x <= 5", "x <= y", "line 8: expected a number"),
        ("End", "Generals\n x y\nEnd", "these are integer: `x`, `y`"),
        ("End", "Binary x\nEnd", "these are integer: `x`"),
        ("End", "Semi-Continuous\n x\nEnd", "`x` is semi-continuous"),
        ("End", "SOS\n s1: S1 :: x:1 y:2\nEnd", "`SOS` starts constraints that are not linear"),
        ("End", "General Constraints\n g: x = MAX ( y , 2 )\nEnd", "not linear"),
    ];
    assert_edits_refused(Format::Lp, TYPED, &edits);
}

#[test]
fn fuzzed_programs_are_refused_or_prepared() {
    fuzz_format(Format::Lp, &[TYPED, "st\nr: x[1] - 2e-1y - Rgr = 1\nbounds\n0 <= Rgr <= 2\nend"]);
}
