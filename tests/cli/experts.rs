//! The `experts` command.

use crate::{Sandbox, assert_near};

#[test]
fn the_leader_is_fooled_and_stable_learners_keep_within_their_bound() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", &sandbox.output("generate alternating T=100").0);
    let leader = sandbox.json("experts a.csv --learner ftl");
    assert_near(&leader["regret"], 50.0, 0.0);
    assert!(leader["pure_epsilon"].is_null() && leader["delta"] == 1.0);
    for learner in
        ["ewa", "ftsl", "ftpl --noise laplace", "ftrl --regularizer tsallis", "fixed-share"]
    {
        let result = sandbox.json(&format!("experts a.csv --learner {learner}"));
        let [regret, bound] = ["regret", "regret_bound"].map(|key| result[key].as_f64().unwrap());
        assert!(regret < 10.0 && regret <= bound, "{result}");
        let estimate = sandbox.json(&format!("experts a.csv --learner {learner} --replicas 2000"));
        let ends = [0, 1].map(|end| estimate["regret_interval"][end].as_f64().unwrap());
        // The whole width of a 95% interval is four standard errors.
        assert_near(&estimate["regret"], regret, ends[1] - ends[0]);
    }
}

/// The sampled leader still follows the first expert in the last round with probability 1/128.
#[test]
fn a_large_loss_that_is_rarely_met_is_counted() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", &format!("a,b\n{}1000.3,0\n", "0.1,0\n".repeat(7)));
    let truth = 1000.3 / 128.0 + 0.2 * (1.0 - 1.0 / 128.0);
    assert_near(&sandbox.json("experts a.csv --learner ftsl")["regret"], truth, 1e-9);
    for seed in 0..5 {
        let line = format!("experts a.csv --learner ftsl --replicas 64 --seed {seed}");
        let estimate = sandbox.json(&line);
        let [low, high] = [0, 1].map(|end| estimate["regret_interval"][end].as_f64().unwrap());
        assert!(low <= truth && truth <= high, "{estimate}");
    }
}

#[test]
fn regret_is_right_beside_losses_that_dwarf_it() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", "a,b\n1e300,1e300\n0,1\n");
    assert_near(&sandbox.json("experts a.csv")["regret"], 0.5, 1e-12);
}

#[test]
fn labels_are_never_played_and_faults_name_the_round_and_the_expert() {
    let sandbox = Sandbox::new();
    sandbox.write("dated.csv", "Losses\nDate;a;b\n2024-01-01;1;0\n2024-01-02;0,5;2\n");
    assert!(sandbox.output("experts dated.csv").1.contains("`Date`"));
    assert_near(&sandbox.json("experts dated.csv")["optimum"], 1.5, 0.0);
    for (text, words) in [
        ("n,a\n1,0\n2,5\n3,0\n", &["`n`", "round number"][..]),
        ("20240131,0\n20240201,5\n20240202,0\n", &["`expert1`", "date"]),
        ("when,a\n2024-01-31,0\n", &["round 1", "`when`"]),
        ("a,b\n0,1\n1\n", &["round 2", "`b`", "empty"]),
        ("a,b,c\n0,,1\n", &["round 1", "`b`", "empty"]),
        ("a,b\n0,1\n1,0,1\n", &["round 2", "field 3"]),
        ("a,b\n0,1\n0,nan\n", &["round 2", "`b`"]),
        ("a,b\n-,-\n0,1\n", &["round 1", "no number"]),
        ("a,b\n1e308,0\n1e308,0\n", &["round 2", "expert 1", "overflows"]),
    ] {
        sandbox.write("bad.csv", text);
        sandbox.assert_refused("experts bad.csv", &[&["bad.csv"], words].concat());
    }
}
