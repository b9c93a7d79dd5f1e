//! Which rows and columns of a table are its data.

use super::*;

/// The experts' names and their losses, one round after another.
#[track_caller]
fn played(text: &str) -> (String, Vec<f64>) {
    let losses = losses::parse(text, &mut Vec::new()).unwrap();
    (losses.names().join(","), losses.rounds().flatten().copied().collect())
}

fn losses_from(text: &str) -> Result<Losses> {
    losses::parse(text, &mut Vec::new())
}

const LOSSES: [f64; 8] = [0.3, 0.1, 0.4, 0.5, 0.3, 0.2, 1.0, 0.0];

/// Those losses, each round with a label before it.
fn labelled(header: &str, labels: [&str; 4]) -> String {
    let row = |(label, round): (&str, &[f64])| format!("{label},{:?},{:?}\n", round[0], round[1]);
    format!("{header}\n{}", labels.into_iter().zip(LOSSES.chunks(2)).map(row).collect::<String>())
}

#[test]
fn a_header_may_be_a_comment_as_numpy_writes_it() {
    let text = labelled("# t,a,b", ["0.1", "0.2", "0.3", "0.4"]);
    let spaced = text.replace(',', " ");
    for text in [
        text.replace("# ", "#"),
        format!("# Saved by a script, in May, 2020\n{text}"),
        text.replacen(',', " ", 2),
        spaced.replace("t a b", "t,a,b"),
        spaced.replace("# t a b", "t,a,b"),
        spaced.replace(' ', "   "),
        spaced,
        text,
    ] {
        assert_eq!(played(&text), ("a,b".into(), LOSSES.into()), "{text}");
    }
    assert_eq!(played("# loss per round\n0,1,0\n1,0,1\n1,1,0\n").0, "expert1,expert2,expert3");
    assert_refused(losses_from("t a b\n1 0 1\n2  1\n"), "line 3: 2 fields");
}

#[test]
fn the_numbers_that_pandas_gives_to_columns_are_not_a_round() {
    let unnamed = ("expert1,expert2".to_owned(), LOSSES.to_vec());
    assert_eq!(played("0,1\n0.3,0.1\n0.4,0.5\n0.3,0.2\n1.0,0.0\n"), unnamed);
    assert_eq!(played(&labelled(",0,1", ["0", "1", "2", "3"])), unnamed);
    assert_eq!(played("0,1\n0.5,0\n1,0\n").1, [0.0, 1.0, 0.5, 0.0, 1.0, 0.0]);
    assert_refused(losses_from("0,1\n1,0\n0,0\n"), "could be data or the header");
    assert_refused(losses_from("0,1\n0.6,0.4\n0.3,0.7\n"), "could be data or the header");
}

#[test]
fn dates_and_counters_are_left_out_by_their_headings() {
    for (heading, labels) in [
        ("Epoch", ["10", "20", "30", "40"]),
        ("Unnamed: 0", ["0", "2", "5", "3"]),
        ("time (s)", ["0.5", "0.75", "1.5", "1.75"]),
        ("trade_date", ["20240131", "20240201", "20240202", "20240205"]),
        ("when", ["1/2/2024", "2/2/2024", "3/2/2024", "4/2/2024"]),
        ("month", ["11", "12", "1", "2"]),
        ("Total", ["0.4", "0.9", "0.5", "1"]),
    ] {
        let text = labelled(&format!("{heading},a,b"), labels);
        assert_eq!(played(&text), ("a,b".into(), LOSSES.into()), "{heading}");
    }
    assert_eq!(played(&labelled("round,0.1,0.5", ["1", "2", "3", "4"])).0, "0.1,0.5");
    assert_eq!(played(&labelled("last week,a,b", ["0.2", "0.6", "0.1", "0"])).0, "last week,a,b");
}

#[test]
fn a_column_that_could_be_a_label_or_an_expert_is_refused() {
    for (header, labels, words) in [
        ("k,a,b", ["10", "20", "30", "45"], "`k` counts up"),
        ("", ["1704067200.5", "1704067260.5", "1704067321.0", "1704067380.5"], "counts up"),
        ("k,a,b", ["2020", "2020", "2021", "2022"], "`k` counts up"),
        ("index,a,b", ["0.2", "0.6", "0.1", "0"], "headed `index` like a label"),
        ("c,a,b", ["5%", "7%", "1%", "2%"], "`5%` is not a number"),
        ("c,a,b", ["True", "False", "True", "True"], "`True` is not a number"),
    ] {
        assert_refused(losses_from(&labelled(header, labels)), words);
    }
    assert_eq!(played(&labelled("expert k,a,b", ["10", "20", "30", "45"])).0, "expert k,a,b");
}

#[test]
fn a_column_of_remarks_is_left_out_and_a_bad_loss_is_not() {
    let mut warnings = Vec::new();
    let losses = losses::parse("a,b,note\n0,1\n1,0,rain\n0,0\n", &mut warnings).unwrap();
    assert_eq!((losses.experts(), warnings.len()), (2, 1));
    assert_refused(losses_from("a,b\n0,n/a\n1,0\n"), "line 2, column `b`");
}

#[test]
fn a_summary_row_is_not_played() {
    let rounds = "1,0.2,0.7\n2,0.9,0.1\n3,0.3,0.6\n";
    let played = |text: String| {
        let mut warnings = Vec::new();
        let losses = losses::parse(&text, &mut warnings).unwrap();
        (losses.rounds().count(), warnings.join("\n"))
    };
    for (text, words) in [
        (format!("day,a,b\n{rounds}Total,1.4,1.4\n"), "line 5 (`Total`)"),
        (format!("day,a,b\nGrand total:,1,\n{rounds}"), "line 2 (`Grand total:`)"),
        (format!("day,a,b\n{rounds}Summe,1,1\nMean,0.47,0.47\n"), "line 6 (`Mean`)"),
        (format!("day,a,b\n{rounds},1.4,1.4\n"), "sum of the rows"),
        ("0.2,0.7\n0.9,0.1\n0.3,0.6\n1.4,1.4\n".into(), "sum of the rows"),
        ("city,a,b\nOslo,0,1\nRome,1,0\nLima,1,1\nAverage,.7,.7\n".into(), "`Average`"),
    ] {
        let (count, warnings) = played(text);
        assert!(count == 3 && warnings.contains(words), "{count}: {warnings}");
    }
    for text in [
        format!("day,a,b\n{rounds}4,1.4,1.4\n"),
        format!("day,a,b\n{rounds},0.5,0.5\n"),
        "day,a,b\n1,0,1\nholiday,1,0\n3,0,0\n4,0,1\n".into(),
        "rain,a,b\naverage,0,1\nheavy,1,0\nnone,0,0\naverage,0,1\n".into(),
        "1,0\n0,1\n0,0\n1,1\n".into(),
    ] {
        let (count, warnings) = played(text);
        assert!(count == 4 && !warnings.contains("line"), "{count}: {warnings}");
    }
}
