//! Files as people save them, and as they get them wrong.

mod tables;

use shiftbench_base::testing::{assert_refused, fuzz};

use super::*;

const STEPS: &str = "round,start,end,payoff\n1,0,0.5,1.25\n1,0.5,2,0\n2,0,2,-3\n";

fn rewritten(stream: &Stream) -> String {
    let mut bytes = Vec::new();
    write_stream(stream, &mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

fn stream_from(bytes: &[u8]) -> Result<Stream> {
    let mut file = tempfile::NamedTempFile::new()?;
    file.write_all(bytes)?;
    Ok(read_stream(file.path())?.value)
}

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let mut zipped = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    zipped.write_all(STEPS.as_bytes()).unwrap();
    let utf16 = format!("\u{feff}{STEPS}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        format!("\u{feff}{}", STEPS.replace('\n', "\r\n")),
        STEPS.replace('\n', "\r"),
        format!("# {STEPS}#3,0,1,1\n"),
        STEPS.replace(',', "\t").to_uppercase(),
        STEPS.replace(',', ";").replace('.', ","),
        STEPS.replace(',', ", ").replace('\n', ",,\n\n,,,\n"),
        format!("# {}", STEPS.replace(',', "  ")),
        format!("# {}", STEPS.replace(',', " ").replacen(' ', ",", 3)),
        format!("# {}", STEPS.replacen(',', " ", 3)),
        format!("# round start end payoff\n{}", STEPS.replace('-', "\u{2212}")),
        format!("{STEPS}Total,0.5,4.5,-1.75\n"),
        format!("Prices; May, 2020\n\n# a comment\n{STEPS}"),
        "payoff,note,end,start,round\n-3,\"a, b\",2,0,2\n1.25,,0.5,0,1\n".into(),
    ];
    for bytes in texts.map(String::into_bytes).into_iter().chain([zipped.finish().unwrap(), utf16])
    {
        assert_eq!(rewritten(&stream_from(&bytes).unwrap()), STEPS);
    }
}

#[test]
fn a_bad_table_is_refused_with_its_line() {
    for (rows, words) in [
        ("1,0,1,NaN", "line 3, column `payoff`: `NaN` is NaN"),
        ("#N/A,0,1,1", "line 3, column `round`"),
        ("1,0,1", "line 3, column `payoff`: the field is empty"),
        ("1,0,1,0,5", "line 3: 5 fields"),
        ("1.5,0,1,0", "line 3: `round`"),
        ("1,1,1,0", "line 3: `start`"),
        ("1,0,1,0\r\n\r\n1,0.5,2,0", "line 5: in round 1, [0.5, 2) overlaps [0, 1) on line 3"),
        ("1,0,1,\"0\r\n2,0,1,0", "line 3: a quote"),
        ("", "no rounds"),
    ] {
        for ending in ["\r\n", "\n", "\r"] {
            let text = format!("round,start,end,payoff\r\n\r\n{rows}\r\n").replace("\r\n", ending);
            assert_refused(stream_from(text.as_bytes()), words);
        }
    }
    assert_refused(stream_from(b"round;start;end;payoff\n1;0;1,500;2\n"), "decimals or thousands");
    assert_refused(stream_from(b"round,from,end,payoff\n1,0,1,2\n"), "no column `start`");
}

#[test]
fn a_piecewise_stream_survives_a_round_trip_and_names_its_faults() {
    let domain = r#"{"domain":{"a":[[1.0],[-1.0]],"b":[1.0,0.1]}}"#;
    let term =
        r#"{"region":{"a":[[1.0]],"b":[0.3]},"constant":1.0,"linear":[2.0],"quadratic":[[3.0]]}"#;
    let text = |term: &str| format!("{domain}\n{{\"terms\":[{term}]}}\n");
    assert_eq!(rewritten(&stream_from(text(term).as_bytes()).unwrap()), text(term));
    for (term, words) in [
        (r#"{"quadratic":[[-1]]}"#, "line 2: term 1: the function is not concave"),
        (r#"{"linear":[1,2]}"#, "2 coefficients where the dimension is 1"),
        (r#"{"constant":NaN}"#, "NaN or infinite"),
        (r#"{"constnat":1}"#, "unknown field `constnat`"),
    ] {
        assert_refused(stream_from(text(term).as_bytes()), words);
    }
}

#[test]
fn fuzzed_streams_are_refused_or_survive_a_round_trip() {
    let survives = |parse: fn(&str) -> Result<Stream>| {
        move |text: &str| {
            let written = rewritten(&parse(text)?);
            assert_eq!(rewritten(&parse(&written).unwrap()), written);
            Ok(())
        }
    };
    let decimal_commas = STEPS.replace(',', ";").replace('.', ",");
    fuzz(&[STEPS, &decimal_commas], survives(|text| steps::parse(text, &mut Vec::new())));
    let terms = r#"{"domain":{"a":[[1,0],[0,1],[-1,-1]],"b":[1,1,0]}}
{"terms":[{"region":{"a":[[1,2]],"b":[0.3]},"constant":1,"linear":[2,1],"quadratic":[[3,1],[1,2]]}]}"#;
    fuzz(&[terms], survives(piecewise::parse));
}

#[test]
fn fuzzed_tables_never_panic() {
    let losses = [
        "date,a,b\n2020-01-01,0.5,1\n2020-01-02,0,1\n",
        "0,5;1\n0;1\n1;0\n",
        "t,a,b\n1,0,1\n2,1,1\n3,1,0\nTotal,2,2\n",
    ];
    fuzz(&losses, |text| losses::parse(text, &mut Vec::new()));
    let folder = tempfile::tempdir().unwrap();
    let saved = |text: &str| {
        let path = folder.path().join("table.csv");
        std::fs::write(&path, text).map(|()| path)
    };
    fuzz(&["p1,p2,label\n0,255,1\n3,4,0\n9,9,2\n"], |text| read_images(&saved(text)?));
}

#[test]
fn a_file_past_a_limit_is_refused() {
    let long = format!("{STEPS}{}", "7".repeat(32_000_001));
    assert_refused(stream_from(long.as_bytes()), "line 5 is past the limit");
    assert_refused(stream_from(",".repeat(2_000_001).as_bytes()), "limit of 2000000 fields");
    assert_refused(stream_from(format!("{STEPS}2e7,0,1,1").as_bytes()), "line 5: round 20000000");
}
