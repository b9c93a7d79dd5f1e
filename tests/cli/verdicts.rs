//! Claims and cost models, as `fit` and studies put them.

use std::fmt::Write;

use crate::{Sandbox, assert_near, rows};

const STUDY: &str = r#"
name = "questions"
repetitions = 2

[[experiments]]
name = "steps"
subject = ["tree", "flat"]
workload = "random-steps"
params = { T = [16, 32, 64, 128, 256], pieces = [2, 4, 8, 16] }
filter = "T * pieces <= 2048"

[[experiments]]
name = "bodies"
subject = "prepare"
workload = "random-body"
params = { d = [2, 3, 4, 5], rows = "4 * d" }

[[claims]]
id = "flat-is-linear"
question = "Is the array linear?"
experiment = "steps"
x = "T"
rule = { at-most = "T * pieces" }
measures = ["work"]
only = { subject = "flat", pieces = 8 }

[[claims]]
id = "flat-is-logarithmic"
question = "Is the array linear?"
experiment = "steps"
x = "T"
rule = "logarithmic"
measures = ["work"]
only = { subject = "flat", pieces = 8 }
control = true

[[models]]
id = "flat"
question = "Is the array linear?"
experiment = "steps"
sizes = ["T", "pieces"]
measures = ["work"]
only = { subject = "flat" }
predict = [{ T = 1e5, pieces = 10 }]
"#;

/// 2 ns + 3 ns · d² · T, with a little noise and a count of repetitions.
fn with_costs() -> Sandbox {
    let mut table = String::from("d,T,try,seconds\n");
    for row in 0..6 * 6 * 3 {
        let d = f64::from(2 << (row / 18));
        let t = f64::from(8 << (row / 3 % 6));
        let noise = 1.0 + 0.01 * f64::from(row * row).sin();
        writeln!(table, "{d},{t},{},{}", row % 3, (2e-9 + 3e-9 * d * d * t) * noise).unwrap();
    }
    let sandbox = Sandbox::new();
    sandbox.write("costs.csv", &table);
    sandbox
}

#[test]
fn fit_gives_a_joint_model_and_a_prediction() {
    let line = "fit costs.csv --x d --x T --y seconds --unit s --predict d=300,T=1e8 --plot m.svg";
    let sandbox = with_costs();
    let model = sandbox.json(line);
    assert!(model["formula"].as_str().unwrap().ends_with("ns · d^2 · T"), "{model}");
    assert_near(&model["prediction"], 27_000.0, 300.0);
    assert!(model["prediction_in_words"].as_str().unwrap().contains("hours"));
    assert_eq!(model["held_out"], "passed");
    assert!(sandbox.read("m.svg").contains(" µs<"));
}

#[test]
fn fit_judges_each_kind_of_claim() {
    let sandbox = with_costs();
    for (claim, verdict) in [
        ("--x T --where d=4 --rule logarithmic", "refuted"),
        ("--x d --where T=8.0 --rule polynomial --degree 2", "consistent"),
        ("--x T --by d --rule one-exponent", "consistent"),
        ("--x T --by d --at-least T", "consistent"),
        ("--x T --keeps-pace-with d=2", "consistent"),
        ("--x d --x T --at-most d^2*T", "consistent"),
        ("--x d --x T --at-most d^3*ln(T)", "refuted"),
    ] {
        let answer = sandbox.json(&format!("fit costs.csv --y seconds {claim}"));
        assert_eq!(answer["verdict"], verdict, "{claim}: {answer}");
        assert!(answer["reason"].as_str().unwrap().contains(" from "));
    }
}

#[test]
fn fit_names_a_pooled_parameter_and_the_cause_of_a_refusal() {
    let sandbox = with_costs();
    let warnings = sandbox.output("fit costs.csv --x T --y seconds").1;
    assert!(warnings.contains("differ in `d`") && !warnings.contains("`try`"), "{warnings}");
    assert_eq!(sandbox.output("fit costs.csv --x T --y seconds --by d").1, "");
    for (flags, cause) in [
        ("--x T --at-most T^", "expected a number"),
        ("--x T --at-most n", "uses `n`"),
        ("--x T --at-most ln(T/8)", "not positive"),
        ("--x T --x K", "`K`"),
        ("--x T --x d --where d=2", "`d` has 1"),
        ("--x T --x d --predict d=3", "needs `T`"),
        ("--x T --where d=5", "no row has d=5"),
        ("--x T --keeps-pace-with d=5", "no row has d=5"),
    ] {
        sandbox.assert_refused(&format!("fit costs.csv --y seconds {flags}"), &[cause]);
    }
}

#[test]
fn a_study_opens_with_its_answer_and_records_what_it_used() {
    let sandbox = Sandbox::new();
    sandbox.write("study.toml", STUDY);
    let answer = sandbox.output("run study.toml --out run").0;
    assert!(answer.starts_with("Is the array linear? Yes."), "{answer}");
    assert!(answer.contains("check passed") && answer.contains("work per round ≈"));
    assert!(sandbox.read("run/report.html").contains("Is the array linear? Yes."));
    let verdicts = rows(&sandbox.read("run/verdicts.csv"));
    assert_eq!((&*verdicts[1]["verdict"], &*verdicts[1]["control"]), ("refuted", "true"));
    assert!(rows(&sandbox.read("run/models.csv"))[0]["predictions"].contains("T = 100,000"));
    assert!(sandbox.path("run/plots/flat-work.svg").exists());

    let trials = rows(&sandbox.read("run/trials.csv"));
    assert_eq!(trials.len(), 2 * (2 * 19 + 4));
    assert_eq!(trials[0]["learner"], "fixed-share");
    assert!(trials[0]["lambda_used"].parse::<f64>().unwrap() > 0.0);
    let last = trials.last().unwrap();
    assert_eq!(
        [&last["d"], &last["rows"], &last["axes"], &last["learner"]],
        ["5", "20", "aligned", ""]
    );
}

#[test]
fn edited_claims_are_judged_without_measuring_again() {
    let sandbox = Sandbox::new();
    sandbox.write("study.toml", STUDY);
    sandbox.output("run study.toml --out run");
    let trials = sandbox.read("run/trials.csv");
    sandbox.write(
        "edited.toml",
        &sandbox.output("init run").0.replace("\"T * pieces\"", "\"sqrt(T)\""),
    );
    let (answer, warnings) = sandbox.output("report run --study edited.toml");
    assert!(answer.starts_with("Is the array linear? No."), "{answer}");
    assert!(warnings.contains("edited after") && !warnings.contains("ignored"), "{warnings}");
    assert_eq!(sandbox.output("report run").0, answer);
    assert_eq!(sandbox.read("run/trials.csv"), trials);

    sandbox.write("wider.toml", &STUDY.replace("256]", "256, 512]"));
    let warnings = sandbox.output("report run --study wider.toml").1;
    assert!(
        warnings.contains("`steps` is not as it was measured")
            && !warnings.contains("edited after")
    );
}

#[test]
fn the_caption_of_a_frontier_has_no_stray_full_stop() {
    let study = "name = 's'
        repetitions = 1
        experiments = [{ name = 'e', subject = 'flat', workload = 'random-steps', params.T = [8, 16] }]
        [[frontiers]]
        id = 'f'
        experiments = ['e']
        by = 'T'
        cost = 'time'
        error = 'work'
        goal = 1000";
    for (about, caption) in [("", ">The goal is"), ("Steps.", ">Steps. The goal is")] {
        let sandbox = Sandbox::new();
        sandbox.write("study.toml", &format!("{study}\nabout = '{about}'"));
        sandbox.output("run study.toml --out run");
        assert!(sandbox.read("run/plots/f.svg").contains(caption), "{about}");
    }
}

#[test]
fn a_mistaken_formula_or_model_is_refused_with_its_cause() {
    for (right, wrong, words) in [
        ("4 * d", "4 * n", &["experiment `bodies`", "`rows`", "uses `n`"][..]),
        ("4 * d", "d / 2", &["`rows` must be a whole number"]),
        ("<= 2048", "<= 1", &["`filter` keeps no point"]),
        ("\"T * pieces\"", "\"T +\"", &["claim `flat-is-linear`", "at its end"]),
        ("[2, 4, 8, 16]", "[2, 4, 8]", &["model `flat`", "4 sizes of `pieces`"]),
        (", pieces = 10", "", &["`predict`", "needs `pieces`"]),
        ("control = true", "degree = 2", &["`polynomial`"]),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("study.toml", &STUDY.replace(right, wrong));
        sandbox.assert_refused("run study.toml", words);
    }
}

#[test]
fn quoted_text_stays_text_and_a_program_gets_its_declared_defaults() {
    let sandbox = Sandbox::new();
    let study = r#"
        name = "text"
        repetitions = 1
        [[programs]]
        name = "echo"
        task = "integrate"
        command = ["sh", "-c", "cat > request; echo '{\"protocol\": 1, \"seconds\": 1e-6, \"log_integral\": 0}'"]
        parameters = ["tag", { name = "depth", type = "count", default = 3 }]
        [[experiments]]
        name = "e"
        subject = "echo"
        workload = "simplex"
        params = { tag = "007", d = "1" }
    "#;
    sandbox.write("study.toml", study);
    sandbox.output("run study.toml --out run");
    let request = sandbox.read("request");
    assert!(
        ["\"tag\":\"007\"", "\"depth\":3", "\"d\":1"].iter().all(|part| request.contains(part)),
        "{request}"
    );
    assert!(!sandbox.output("report run --out again").1.contains("unfinished"));
    let trial = &rows(&sandbox.read("again/trials.csv"))[0];
    assert_eq!([&trial["tag"], &trial["depth"]], ["007", "3"]);
}

#[test]
fn instructions_are_counted_or_their_absence_is_explained_once() {
    let sandbox = Sandbox::new();
    let study = "name = 'i'\nrepetitions = 2\n[[experiments]]\nname = 'e'\nsubject = 'flat'\n\
                 workload = 'random-steps'\nparams.T = [512, 1024, 2048, 4096]\n[[claims]]\nid = 'c'\n\
                 experiment = 'e'\nx = 'T'\nrule = 'logarithmic'\nmeasures = ['work', 'instructions']";
    sandbox.write("study.toml", study);
    // Without the rest of the path there is no Valgrind, whatever the machine has.
    for (script, folder) in [("", "with"), ("PATH=$(dirname $(command -v shiftbench));", "without")]
    {
        let done =
            sandbox.shell(&format!("{script} shiftbench run study.toml --out {folder}")).success();
        let warnings = String::from_utf8_lossy(&done.get_output().stderr).into_owned();
        let trials = rows(&sandbox.read(&format!("{folder}/trials.csv")));
        let counts = Vec::from_iter(
            trials.iter().filter_map(|trial| trial["instructions"].parse::<f64>().ok()),
        );
        let verdicts = rows(&sandbox.read(&format!("{folder}/verdicts.csv"))).len();
        match warnings.matches("instructions are not counted").count() {
            // The array is linear, so eight times the rounds cost several times as much each.
            0 => assert!(
                verdicts == 2 && counts.len() == 4 && counts[3] > 2.0 * counts[0],
                "{counts:?}"
            ),
            lines => assert_eq!((lines, counts.len(), verdicts), (1, 0, 1)),
        }
    }
}
