//! The engines for several dimensions, as a user meets them.

use super::*;

/// The exact value is that of the rule on two atoms: the strip, and the rest of the square.
#[test]
fn a_strip_a_millionth_wide_is_found() {
    let sandbox = Sandbox::new();
    let domain = r#"{"domain": {"a": [[1, 0], [0, 1], [-1, 0], [0, -1]], "b": [1, 1, 0, 0]}}"#;
    let round = r#"{"terms": [{"region": {"a": [[1, 0], [-1, 0]], "b": [0.370001, -0.37]}, "constant": 1}]}"#;
    sandbox.write("strip.jsonl", &format!("{domain}\n{}", format!("{round}\n").repeat(200)));
    let learn = "learn strip.jsonl --lambda 0.5 --alpha 0.005 --no-optimum";
    let exact = sandbox.json(learn);
    assert_eq!(exact["engine"], "lattice");
    assert_near(&exact["expected_payoff"], 169.45, 0.01);
    let answer = sandbox.json(&format!("{learn} --engine particles"));
    assert_near(&answer["expected_payoff"], 169.45, 1.0);
    let ends = [0, 1].map(|end| answer["expected_payoff_interval"][end].as_f64().unwrap());
    assert!(ends[0] < ends[1] && ends[1] - ends[0] < 3.0, "{ends:?}");
    assert!(answer["warning"].is_null());
}

#[test]
fn oblique_cuts_go_to_the_particles_whose_warning_is_in_the_json() {
    let sandbox = Sandbox::new();
    sandbox.write("tariffs.jsonl", &sandbox.output("generate tariffs T=40 d=6").0);
    assert_eq!(sandbox.json("learn tariffs.jsonl --no-optimum")["engine"], "particles");
    let answer = sandbox.json("learn tariffs.jsonl --no-optimum --lambda 200 --effort 0.0625");
    assert!(answer["warning"].as_str().unwrap().contains("effort"), "{answer}");
}

#[test]
fn an_effort_that_cannot_fit_is_refused_with_the_memory_that_it_needs() {
    let learn = "learn @examples/data/pricing-2d.jsonl";
    for options in [
        "--effort 1e9",
        "--learner tuning-free --effort 200000",
        "--learner tuning-free --engine grid --effort 200000",
    ] {
        Sandbox::new().assert_refused(&format!("{learn} {options}"), &["GiB of memory", "effort"]);
    }
}
