//! The flags that the manual of release a49e7f2 shows, and the JSON keys and CSV columns that
//! programs read. That release's command passes these tests.

use serde_json::Value;

use crate::Sandbox;

/// Each command, with those of its flags that the manual shows.
const FLAGS: &str = "
    run: repetitions pin one-at-a-time data seed out fresh shard costs dry-run threads builds
        build-command binary build-dir measure fail-above json markdown;
    bench: sweep name prepare warmup repetitions time-limit same-output pin seed out fresh shard
        costs dry-run threads builds build-command binary build-dir measure fail-above json
        markdown;
    report: out study markdown threads;
    compare: subjects measure fail-above json markdown;
    slurm: repetitions pin one-at-a-time data seed shards threads costs out;
    simulate: cores shards scale costs;
    fit: x y where by rule degree at-most at-least keeps-pace-with predict unit plot json;
    learn: learner engine feedback payoffs max-pieces lambda alpha gamma shifts sparsity beta
        range error effort set walk trace plot no-optimum json seed threads;
    live: bounds feedback payoffs max-pieces lambda alpha seed state save-every;
    dispersion: plot json seed threads;
    experts: learner eta noise regularizer coins alpha gamma shifts sparsity epsilon replicas
        json seed threads;
    generate: data seed;
    sample: bound clip tolerance linear weight mean deviations covariance count ess walk chains
        thinning start names seed threads;
    integrate: bound clip tolerance linear weight mean deviations covariance error budget walk
        json seed threads;
    presolve: bound clip tolerance reduced map json threads;
";

const STUDY: &str = r#"
name = "released"
repetitions = 2

[[experiments]]
name = "steps"
subject = ["tree", "flat"]
workload = "random-steps"
params.T = [64, 128, 256, 512]

[[claims]]
id = "log-t"
experiment = "steps"
x = "T"
rule = "logarithmic"
only.subject = "tree"
"#;

/// Asserts that the value at each of some paths, such as `path/0/first`, is of one type.
#[track_caller]
fn assert_keys(object: &Value, is_of_type: fn(&Value) -> bool, paths: &str) {
    for path in paths.split_whitespace() {
        assert!(object.pointer(&format!("/{path}")).is_some_and(is_of_type), "{path} in {object}");
    }
}

#[track_caller]
fn assert_columns(table: &str, names: &str) {
    let header: Vec<_> = table.lines().next().unwrap().split(',').collect();
    for name in names.split_whitespace() {
        assert!(header.contains(&name), "{name} in {header:?}");
    }
}

#[test]
fn every_flag_in_the_manual_is_still_offered() {
    let sandbox = Sandbox::new();
    for entry in FLAGS.trim().split_terminator(';') {
        let (command, flags) = entry.split_once(':').unwrap();
        let (help, _) = sandbox.output(&format!("{command} --help"));
        // A flag's own line starts with it. Others may only mention it.
        let offered =
            Vec::from_iter(help.lines().filter_map(|line| line.split_whitespace().next()));
        for flag in flags.split_whitespace() {
            assert!(offered.contains(&format!("--{flag}").as_str()), "{command} --{flag}");
        }
    }
}

#[test]
fn learn() {
    let sandbox = Sandbox::new();
    let exact = sandbox.json(
        "learn @examples/data/shifts.csv --learner generalized-share --engine flat --lambda 0.5 \
         --alpha 0.01 --gamma 0.02 --shifts 3 --beta 0.4 --range 2 --trace trace.csv \
         --plot game.svg --seed 1 --threads 1",
    );
    assert_keys(&exact, Value::is_string, "learner engine");
    assert_keys(
        &exact,
        Value::is_number,
        "lambda alpha gamma range rounds payoff expected_payoff log_weight optimum regret work \
         path/0/first path/0/last path/0/point/0",
    );
    assert_keys(
        &exact,
        Value::is_null,
        "expected_payoff_interval log_weight_interval optimum_bounds regret_bounds",
    );
    assert!(sandbox.read("trace.csv").starts_with("round,x1,payoff"));
    assert!(sandbox.read("game.svg").contains("<svg"));

    let approximate =
        sandbox.json("learn @examples/data/pricing-2d.jsonl --effort 0.25 --no-optimum");
    assert_keys(&approximate, Value::is_number, "expected_payoff_interval/1 log_weight_interval/1");
    assert_keys(&approximate, Value::is_null, "optimum regret");
    for flags in [
        "pricing-2d.jsonl --engine cells --error 0.5 --walk classic --set start=warm --no-optimum",
        "shifts.csv --learner generalized-share --shifts 3 --sparsity 2",
        "shifts.csv --learner exponential --engine tree",
        "shifts.csv --learner fixed-share --engine grid --effort 0.01",
        "shifts.csv --learner tuning-free",
        "shifts.csv --learner uniform",
    ] {
        let answer = sandbox.json(&format!("learn @examples/data/{flags}"));
        assert_keys(&answer, Value::is_number, "expected_payoff");
    }
}

#[test]
fn experts() {
    let sandbox = Sandbox::new();
    sandbox.write("losses.csv", "a,b\n0,1\n1,0\n0,1\n0.5,0\n");
    let exact = sandbox.json(
        "experts losses.csv --learner generalized-share --eta 1 --alpha 0.1 --gamma 0.1 \
         --epsilon 0.5 --seed 1 --threads 1",
    );
    assert_keys(&exact, Value::is_string, "learner best_expert");
    assert_keys(
        &exact,
        Value::is_number,
        "eta alpha gamma rounds experts loss changes expected_loss optimum regret pure_epsilon \
         epsilon delta regret_bound",
    );
    let estimated =
        sandbox.json("experts losses.csv --learner ftpl --noise frechet --shape 3 --replicas 8");
    assert_keys(&estimated, Value::is_number, "expected_loss_interval/1 regret_interval/1");
    for flags in [
        "ewa",
        "ftl",
        "ftrl --regularizer tsallis",
        "ftrl --regularizer log-barrier",
        "ftsl --coins fresh",
        "fixed-share --shifts 3",
        "generalized-share --shifts 3 --sparsity 2",
    ] {
        let answer = sandbox.json(&format!("experts losses.csv --learner {flags}"));
        assert_keys(&answer, Value::is_number, "regret");
    }
}

#[test]
fn generate_and_dispersion() {
    let sandbox = Sandbox::new();
    let stream = sandbox.output("generate peaks T=100 --seed 1").0;
    assert_columns(&stream, "round start end payoff");
    sandbox.write("stream.csv", &stream);
    let answer = sandbox.json("dispersion stream.csv --plot counts.svg --seed 1 --threads 1");
    assert_keys(&answer, Value::is_string, "method verdict advice");
    assert_keys(&answer, Value::is_number, "rounds beta counts/0/radius counts/0/rounds");
    assert!(sandbox.read("counts.svg").contains("<svg"));
}

#[test]
fn sample_and_integrate() {
    let sandbox = Sandbox::new();
    sandbox.write("square.csv", "1,0,1\n-1,0,0\n0,1,1\n0,-1,0\n");
    for walk in ["auto", "coordinate", "mirror", "classic", "billiard", "hmc"] {
        let (draws, _) = sandbox.output(&format!(
            "sample square.csv --count 64 --linear=1,-1 --walk {walk} --chains 4 --thinning 5 \
             --start 0.5,0.5 --seed 1 --threads 1"
        ));
        assert_eq!(draws.lines().next(), Some("x1,x2"));
        assert_eq!(draws.lines().count(), 65);
    }
    for walk in ["auto", "coordinate", "classic"] {
        let answer = sandbox.json(&format!(
            "integrate square.csv --linear=1,-1 --error 0.3 --budget 1e9 --walk {walk} --seed 1 \
             --threads 1"
        ));
        assert_keys(
            &answer,
            Value::is_number,
            "log_integral log_interval/1 integral error dimension work",
        );
    }
}

#[test]
fn a_run_and_the_commands_that_read_it() {
    let sandbox = Sandbox::new();
    sandbox.write("study.toml", STUDY);
    for shard in 1..=2 {
        sandbox.output(&format!(
            "run study.toml --pin --one-at-a-time --seed 1 --out part-{shard} --fresh \
             --shard {shard}/2 --threads 1"
        ));
    }
    let (report, _) = sandbox.output("report part-1 part-2 --out run --markdown --threads 1");
    assert!(report.starts_with("# released"));
    for (file, names) in [
        (
            "trials",
            "experiment subject workload repetition seed status unit T work time units \
             nodes_visited rows_touched terms_evaluated wall_seconds cpu_seconds p50_ns p99_ns \
             p999_ns max_ns checked elapsed_seconds expected_payoff log_weight payoff message",
        ),
        (
            "summary",
            "experiment subject workload T trials unsound unit work work_low work_high time \
             time_low time_high",
        ),
        ("verdicts", "claim measure verdict rule x evidence"),
        (
            "fits",
            "claim measure series law exponent exponent_low exponent_high polynomial_lead sizes \
             trials outliers",
        ),
        (
            "ranking",
            "experiment workload parameters subject rank time ratio ratio_low ratio_high answers",
        ),
    ] {
        assert_columns(&sandbox.read(&format!("run/{file}.csv")), names);
    }

    let fit = sandbox.json("fit run/trials.csv --x T --y work --where subject=flat");
    assert_keys(&fit, Value::is_string, "law");
    assert_keys(&fit, Value::is_number, "exponent exponent_interval/1 sizes trials outliers");

    let comparison = sandbox.json("compare run --subjects tree,flat --measure work");
    assert_keys(&comparison, Value::is_array, "left_out warnings");
    assert_keys(&comparison, Value::is_string, "measure exponents/0/name exponents/0/x");
    assert_keys(
        &comparison,
        Value::is_number,
        "exponents/0/base exponents/0/new exponents/0/change exponents/0/interval/1",
    );
    for path in ["/overall", "/groups/0", "/cells/0"] {
        let entry = comparison.pointer(path).unwrap();
        assert_keys(entry, Value::is_string, "name verdict");
        assert_keys(entry, Value::is_number, "ratio interval/1");
    }
    sandbox.run("compare run run --measure work --fail-above 5").code(0);
    sandbox.run("compare run --subjects tree,flat --measure work --fail-above 5").code(3);

    assert!(sandbox.output("simulate run --cores 4 --shards 3 --scale 2").0.contains("4 cores"));
}

#[test]
fn the_commands_that_print_a_study_or_a_script() {
    let sandbox = Sandbox::new();
    assert!(sandbox.output("list").0.contains("random-steps"));
    assert!(sandbox.output("init claims").0.contains("[[experiments]]"));
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        assert!(sandbox.output(&format!("completions {shell}")).0.contains("shiftbench"));
    }
    let (script, _) = sandbox
        .output("slurm claims --pin --one-at-a-time --seed 1 --shards 4 --threads 2 --out run");
    assert!(script.contains("sbatch"));
    // The file is missing, so a refusal that names it shows that the flag was read.
    for line in ["run clustering", "slurm clustering --shards 2", "generate clustering"] {
        sandbox.assert_refused(&format!("{line} --data images.csv"), &["images.csv"]);
    }
}
