//! `run`, `report`, `list` and `init`.

use crate::{Sandbox, rows, untimed};

const STUDY: &str = r#"
name = "small"
about = "<script>alert(1)</script>"
repetitions = 3

[[experiments]]
name = "steps"
subject = ["tree", "flat"]
workload = "random-steps"
params.T = [64, 128, 256, 512, 1024]

[[experiments]]
name = "bodies"
subject = ["sampler", "integrator"]
workload = "polytope-file"
params = { file = "=<b>, a.csv", draws = 512 }

[[claims]]
id = "log-t"
about = "<b>&"
experiment = "steps"
x = "T"
rule = "logarithmic"
measures = ["work"]
"#;

fn with_study(study: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("in/study.toml", study);
    sandbox.write("in/=<b>, a.csv", "-1,0,0\n0,-1,0\n1,1,1\n");
    sandbox
}

#[test]
fn a_run_judges_its_claims_and_repeats_on_any_number_of_threads() {
    let sandbox = with_study(STUDY);
    assert!(sandbox.output("run in/study.toml --threads 1").0.contains("refuted"));
    sandbox.output("run in/study.toml --threads 3 --out other");
    let trials = untimed(&sandbox, "results/small");
    assert_eq!(trials, untimed(&sandbox, "other"));
    assert!(trials.len() == 36 && trials.iter().all(|trial| trial["status"] == "ok"));
    assert_eq!(sandbox.read("results/small/verdicts.csv"), sandbox.read("other/verdicts.csv"));
    // Competing engines meet the same stream.
    let weight = |trial: usize| trials[trial]["log_weight"].parse::<f64>().unwrap();
    assert!((weight(0) - weight(15)).abs() < 1e-9 && weight(0) != weight(1));
    assert!(sandbox.path("plots/small/log-t-work.png").exists());
    // The study's text stays text.
    assert_eq!(trials[35]["file"], "'=<b>, a.csv");
    assert!(!sandbox.read("other/report.html").contains("<script>alert"));
    assert!(sandbox.read("other/plots/log-t-work.svg").contains("&lt;b&gt;&amp;"));
}

#[test]
fn a_report_is_the_same_on_any_number_of_threads() {
    let figure = |id| {
        format!("[[figures]]\nid = 'f{id}'\nexperiment = 'steps'\nx = 'T'\nmeasure = 'work'\n")
    };
    let sandbox = with_study(&format!("{STUDY}{}", String::from_iter((0..12).map(figure))));
    sandbox.output("run in/study.toml --out run");
    let [alone, shared] = [1, 4].map(|threads| {
        sandbox.output(&format!("report run --threads {threads} --out {threads}"));
        sandbox.read(&format!("{threads}/report.html"))
    });
    assert!(alone == shared && alone.matches("<img").count() > 12);
}

#[test]
fn an_unfinished_run_resumes_and_a_finished_one_is_kept() {
    let sandbox = with_study(STUDY);
    sandbox.output("run in/study.toml --out run");
    let whole = untimed(&sandbox, "run");
    let text = sandbox.read("run/trials.csv");
    sandbox.assert_refused("run in/study.toml --out run", &["--fresh"]);

    sandbox.write("run/trials.csv", &text[..text.len() - 300]);
    sandbox.write(
        "run/manifest.json",
        &sandbox.read("run/manifest.json").replace("\"finished\": true", "\"finished\": false"),
    );
    assert!(sandbox.output("run in/study.toml --out run").1.contains("Resuming"));
    assert_eq!(untimed(&sandbox, "run"), whole);
    assert!(sandbox.read("run/trials.csv").starts_with(&text[..text.len() / 2]));

    sandbox.output("run in/study.toml --out run --fresh --seed 1");
    assert_eq!(untimed(&sandbox, "run/earlier/1"), whole);
    sandbox.output("report run run/earlier/1 run --out merged");
    assert_eq!(untimed(&sandbox, "merged").len(), 2 * whole.len());
}

#[test]
fn a_failed_trial_becomes_a_row_and_withholds_the_verdict() {
    let sandbox = with_study(
        &STUDY.replace("[\"tree\", \"flat\"]", "\"tree\"").replace("1024]", "1024, 1e9]"),
    );
    assert!(
        sandbox.output("run in/study.toml --out run").1.contains("3 of 24 trials did not succeed")
    );
    assert!(
        untimed(&sandbox, "run")
            .iter()
            .any(|trial| trial["status"] == "failed" && trial["message"].contains("`T`"))
    );
    assert_eq!(rows(&sandbox.read("run/verdicts.csv"))[0]["verdict"], "inconclusive");
}

#[test]
fn a_mistaken_study_is_refused_before_anything_is_measured() {
    for (right, wrong, words) in [
        ("repetitions", "repetitons", &["study.toml", "line 4", "repetitons"][..]),
        ("params.T", "params.t", &["experiment `steps`", "no parameter `t`"]),
        ("\"flat\"", "\"flt\"", &["no subject `flt`"]),
        ("[\"work\"]", "[\"wrok\"]", &["claim `log-t`", "no measure `wrok`"]),
        ("64, 128, ", "", &["4 sizes"]),
        ("a.csv", "b.csv", &["b.csv"]),
        ("\"log-t\"", "\"log\\nt\"", &["no control character"]),
        ("repetitions = 3", "repetitions = 100000", &["limit of 1000000 trials"]),
        ("repetitions = 3", "time_limit = -1", &["`time_limit`"]),
        ("name = \"small\"", "format = 99", &["format 99"]),
    ] {
        let sandbox = with_study(&STUDY.replace(right, wrong));
        sandbox.assert_refused("run in/study.toml", words);
        assert!(!sandbox.path("results").exists());
    }
    with_study(STUDY)
        .assert_refused("run in/study.toml --out in/study.toml/run", &["cannot write"]);
}

#[test]
fn a_scaling_study_reports_each_thread_count() {
    let sandbox = with_study(
        "name = 's'\n[[experiments]]\nname = 'e'\nsubject = 'tree'\nworkload = 'random-steps'\nthreads = 'all'\ncopies = 4",
    );
    sandbox.output("run in/study.toml --threads 3 --out run");
    let scaling = rows(&sandbox.read("run/scaling.csv"));
    assert_eq!(scaling.iter().map(|row| &row["threads"]).collect::<Vec<_>>(), ["1", "2", "3"]);
    assert_eq!(scaling[0]["efficiency"], "1");
}

#[test]
fn every_listed_study_can_be_printed_and_is_valid() {
    let sandbox = Sandbox::new();
    let listing = sandbox.output("list").0;
    for name in [
        "claims",
        "claims-full",
        "engines",
        "regret",
        "clustering",
        "perturbations",
        "threads",
        "samplers",
        "calibration",
    ] {
        assert!(listing.contains(name));
        sandbox.write("study.toml", &sandbox.output(&format!("init {name}")).0);
        // The folder is checked after the study, so this refusal shows that the study passed.
        sandbox.assert_refused("run study.toml --out study.toml/run", &["cannot write"]);
    }
}

#[test]
fn results_of_format_1_open_whole() {
    let sandbox = Sandbox::new();
    sandbox.output("report @tests/format-1 --out again");
    assert_eq!(
        rows(&sandbox.read("again/trials.csv")),
        rows(include_str!("../format-1/trials.csv"))
    );
    assert_eq!(rows(&sandbox.read("again/verdicts.csv"))[0]["verdict"], "refuted");
    sandbox.assert_refused(
        "run @tests/format-1/study.toml --out again/trials.csv/run",
        &["cannot write"],
    );
}

#[test]
fn hostile_names_stay_text_and_in_their_folder() {
    let name = "=../../<script>$(touch x)`y`|'";
    let study = STUDY.replace("small", name).replace("log-t", name).replace("\"steps\"", "\"#1\"");
    let sandbox = with_study(&study);
    sandbox.output("run in/study.toml");
    let entries =
        |folder| std::fs::read_dir(sandbox.path(folder)).unwrap().map(|e| e.unwrap().path());
    let [run] = &entries("results").collect::<Vec<_>>()[..] else { panic!("one run is expected") };
    assert_eq!((entries("").count(), entries("plots").count()), (3, 1));
    let markdown = sandbox.output(&format!("report {} --out again --markdown", run.display())).0;
    assert!(markdown.starts_with(r"# =../../&lt;script\>\$(touch x)\`y\`\|'"), "{markdown}");
    assert_eq!(untimed(&sandbox, "again").len(), 36);
    assert_eq!(rows(&sandbox.read("again/verdicts.csv"))[0]["claim"], format!("'{name}"));
    assert!(!sandbox.read("again/report.html").contains("<script>"));
}

#[test]
#[ignore = "needs Valgrind"]
fn instructions_leave_out_a_preparation_that_is_not_timed() {
    let sandbox = with_study(
        "name = 'counted'\nrepetitions = 1\n[[experiments]]\nname = 'cube'\nsubject = 'sampler'\n\
         workload = 'cube'\ninstructions = true\n\
         params = { d = 8, draws = 256, walk = 'coordinate', preparation = ['untimed', 'timed'] }\n",
    );
    sandbox.output("run in/study.toml --out run");
    let trials = rows(&sandbox.read("run/trials.csv"));
    let [walk, whole_job] = [0, 1].map(|trial| {
        let number = |column: &str| trials[trial][column].parse::<f64>().unwrap();
        number("instructions") * number("units")
    });
    assert!(2.0 * walk < whole_job, "{walk} against {whole_job}");
}
