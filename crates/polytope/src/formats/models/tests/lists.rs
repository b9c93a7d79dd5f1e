//! `.ine` files and CSV rows.

use super::*;
use crate::geometry::HalfSpace;

const MATRIX: &str = "begin\n2 3 real\n1 -1 -1\n2 1 0\nend\n";

#[test]
fn the_ine_grammar_is_read_whole() {
    let text = "begin with a title\n*linearity 1 2\nH-representation\nbegin\n2 3 rational\n\
                1/2 -1\n 0 * wrapped\n5e-1 0 -1.\n.5 -1 -1\nend\nlinearity 1\n3\nnonnegative\nproject 1 1\n";
    let (parsed, warnings) = read(text).unwrap();
    let polytope = polytope_of(&parsed).unwrap();
    assert_eq!(polytope.equalities(), [HalfSpace::new([1.0, 1.0], 0.5)]);
    assert_eq!(polytope.inequalities()[1], HalfSpace::new([0.0, 1.0], 0.5));
    assert_eq!(polytope.inequalities().len(), 4);
    assert_eq!(warnings.len(), 3, "{warnings:?}");
    let mut written = Vec::new();
    write_polytope(&polytope, &mut written).unwrap();
    assert_eq!(polytope_of(&model(str::from_utf8(&written).unwrap())).unwrap(), polytope);
    assert_eq!(model("begin\n***** 2 rational\n0 1\n1 -1\nend").rows().len(), 2);
}

#[test]
fn a_keyword_counts_wherever_it_stands() {
    let plain = model(&format!("linearity 1 1\nnonnegative\n{MATRIX}"));
    assert_eq!(columns(&plain), [("x1", 0.0, INF), ("x2", 0.0, INF)]);
    assert_eq!(rows(&plain)[0], ("row 1", 1.0, 1.0, vec![1.0, 1.0]));
    let one_line = MATRIX.replace('\n', " ");
    for text in [
        format!("H-representation linearity 1 1 nonnegative\n{MATRIX}"),
        format!("segment nonnegative H-representation equality\n1 1 {one_line}"),
        format!("nonnegative linearity: 1,1\n{MATRIX}"),
        format!("nonnegative {one_line}linearity 1 1"),
        format!(
            "made from a V-representation\nH-representation nonnegative partial_enum 1 1 {MATRIX}"
        ),
        format!("where to begin\nwith one equality\nlinearity 1 1\nnonnegative\n{MATRIX}"),
    ] {
        assert_eq!(model(&text), plain, "{text}");
    }
}

#[test]
fn a_keyword_that_is_not_obeyed_earns_a_warning() {
    for (title, words) in [
        ("* linearity 1 1", "cdd would apply it"),
        ("the nonnegative quadrant", "part of a title"),
        ("* V-representation", "read as inequalities"),
    ] {
        assert_eq!(model_with_warning(&format!("{title}\n{MATRIX}"), words), model(MATRIX));
    }
}

#[test]
fn a_bad_ine_file_is_refused_with_its_line() {
    let edits = [
        ("begin", "V-representation\nbegin", "line 1: this is a V-representation"),
        ("begin", "square V-representation begin", "line 1: this is a V-representation"),
        ("2 3", "1000000000 3", "line 2: 1000000000 rows"),
        ("2 3", "3 3", "promises 3 rows, but there are 2"),
        ("1 0", "1 0 4", "leave 1 over"),
        ("1 -1", "1/0 -1", "line 3: `1/0`"),
        ("end", "", "stops before `end`"),
        ("end", "end begin 1 3 real", "line 5: a second `begin`"),
        ("begin", "linearity 1 3\nbegin", "names row 3"),
        ("begin", "linearity\nbegin", "has no count"),
        ("begin", "title linearity 1 1.5\nbegin", "`1.5` is not a row's number"),
        ("begin", "linearity 1 1 2\nbegin", "promises 1 rows and lists 2"),
    ];
    assert_edits_refused(Format::Ine, MATRIX, &edits);
}

#[test]
fn the_bound_is_found_by_name_and_may_be_infinite() {
    let plain = model("2,0,1\n0,3,4\n");
    assert_eq!(rows(&plain)[1], ("row 2", -INF, 4.0, vec![0.0, 3.0]));
    for text in [
        "A corner\nx;y;limit\n2;0;1\n0;3;4\n",
        "b,x,y\nkg,kg/m,kg/s\n1,2,0\n4,0,3\n",
        "B,x,y\n1,2,0\n4,0,3\n",
        "x,b,y\n2,1,0\n0,4,3\n1,Inf,1\n",
        "# b,x,y\n1,2,0\n4,0,3\n+infinity,1,1\n",
    ] {
        let named = model(text);
        assert_eq!(rows(&named), rows(&plain), "{text}");
        assert_eq!(columns(&named), [("x", -INF, INF), ("y", -INF, INF)]);
    }
    assert_eq!(rows(&model("a,b,rhs\n2,0,1\n0,3,4\n")), rows(&plain));
    assert_eq!(rows(&model("rhs,a,b\n1,2,0\n4,0,3\n")), rows(&plain));
    assert_refused(read("a,b,c\n2,1,0\n0,4,3\n"), "head the bounds `rhs`");
    let labelled = "name,b,x,y\nwood,1,2,0\niron,4,0,3\nair,inf,1,1\n";
    assert_eq!(rows(&model_with_warning(labelled, "(`name`) is taken as a label")), rows(&plain));
    assert_eq!(model("a,a,b\n2,0,1\n0,3,4\n"), plain);
}

#[test]
fn a_column_of_relations_is_obeyed_wherever_it_stands() {
    let expected = [
        ("row 1", -INF, 4.0, vec![1.0, 0.0]),
        ("row 2", 6.0, INF, vec![1.0, 2.0]),
        ("row 3", 1.0, 1.0, vec![0.0, 3.0]),
    ];
    for text in [
        "x,y,sense,rhs\n1,0,<=,4\n1,2,>=,6\n0,3,=,1\n",
        "1,0,≤,4\n1,2,≥,6\n0,3,==,1\n",
        "type,rhs,x,y\nL,4,1,0\nG,6,1,2\nE,1,0,3\n",
        "b,sense,x,y\n4,<=,1,0\n6,>=,1,2\n1,=,0,3\n",
        "x,b,sense,y\n1,4,<=,0\n1,6,>=,2\n0,1,=,3\n",
        "a,b,,capacity\n1,0,<,4\n1,2,>,6\n0,3,'=,1\n",
        "x,y,b,dir\n1,0,4,at most\n1,2,6,at least\n0,3,1,equal\n",
        "lower,x,y,upper\n,1,0,4\n6,1,2,\n1,0,3,1\n",
    ] {
        assert_eq!(rows(&model(text)), expected, "{text}");
    }
    let named = model_with_warning("x,y,sense,rhs,name\n1,0,<=,4,e\n1,2,>=,6,g\n", "`name`");
    assert_eq!(rows(&named), expected[..2]);
    for (text, words) in [
        ("x,y,,b\n1,0,<=,4\n1,2,<>,6\n0,1,<=,1\n", "line 3: `<>` is not a relation"),
        ("x,y,sense,b\n1,0,-1,4\n", "line 2: `-1` is not a relation"),
        ("4,>=,1,0\n", "head the bounds `rhs`"),
        ("0,<=,1,1,<=,4\n", "two columns hold relations"),
    ] {
        assert_refused(read(text), words);
    }
}

#[test]
fn what_pandas_and_r_add_is_no_part_of_the_body() {
    let plain = model("2,0,1\n0,3,4\n");
    for text in [
        "0,1,2\n2.0,0.0,1.0\n0.0,3.0,4.0\n",
        ",0,1,2\n0,2,0,1\n1,0,3,4\n",
        "0,1,limit\n2,0,1\n0,3,4\n",
        "x1,x2,\n2,0,1\n0,3,4\n",
        "0,1,b\n2,0,1\n0,3,4\n",
        "Unnamed: 0,x1,x2,b\n3,2,0,1\n7,0,3,4\n",
        "\"x1\" \"x2\" \"b\"\n\"1\" 2 0 1\n\"2\" 0 3 4\n",
        "x1,x2,b,id\n2,0,1,1\n0,3,4,2\n",
    ] {
        assert_eq!(read(text).unwrap().0, plain, "{text}");
    }
    assert_refused(read("0,1,2\n2,0,1\n0,3,4\n"), "line 1: this row counts from 0");
    assert_refused(read("0,1,2,what\n2,0,1,p\n0,3,4,q\n1,1,1,r\n"), "this row counts from 0");
    assert_eq!(model("# x,y,b\n0,1,2\n2,0,1\n").rows().len(), 2);
    assert_eq!(model("0.0,1,2\n2,0,1\n0,3,4\n").rows().len(), 3);
    assert_refused(read(",y,b\n-2,0,1\n0,3,4\n"), "the first column has no name");
}

#[test]
fn a_typeset_minus_is_a_minus() {
    let typeset = model("\u{2212}1,5;2e\u{2212}1;\u{2212}3\n1;\u{2013}1/2;4\n");
    assert_eq!(typeset, model("-1.5,0.2,-3\n1,-0.5,4\n"));
}

#[test]
fn bad_rows_are_refused_with_their_line() {
    assert_refused(read("1,O,1\n0,1,1\n"), "line 1, column `2`");
    assert_refused(read("x,y,b\ninf,0,1\n"), "line 2, column `x`");
    assert_refused(read("x,y,b\n1,0,-inf\n"), "line 2: the bound is -inf");
    assert_refused(read("b,b,y\n1,0,1\n"), "exactly one column `b`");
}

#[test]
fn fuzzed_lists_are_refused_or_prepared() {
    let ine = "title\nlinearity 1 3\nbegin\n4 4 rational\n1/2 -1 0 0\n2 0 -1 0\n1 -1 -1 -1\n\
               3 0 0 -1\nend\nnonnegative\n";
    fuzz_format(Format::Ine, &[ine]);
    fuzz_format(
        Format::Rows,
        &[",x,y,sense,rhs\n0,1,0,<=,1\n1,0,1,=,1\n2,1,0,>=,0\n", "# b x\n1 1\n0 -1\n"],
    );
    fuzz_format(Format::Rows, &["x,y,b\n1,0,1\n0,1,1\n-1,-1,0\n", "b,x\n1,1\n0,-1\ninf,2\n"]);
}
