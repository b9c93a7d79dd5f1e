//! Gaussians, unbounded bodies, `--ess` and the summary of `sample`.

use shiftbench::polytope::sampling::Diagnostics;

use crate::{Sandbox, assert_near};

fn with_quadrant() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("quadrant.csv", "-1,0,0\n0,-1,0\n");
    sandbox
}

fn numbers(draws: &str) -> Vec<f64> {
    draws.lines().skip(1).flat_map(|line| line.split(',')).map(|x| x.parse().unwrap()).collect()
}

#[test]
fn a_gaussian_on_a_quadrant_has_half_normal_means_and_sheppards_probability() {
    let sandbox = with_quadrant();
    let line = "sample quadrant.csv --mean=0,0 --deviations=1,2 --count 20000 --walk hmc --seed 7";
    let (draws, notes) = sandbox.output(line);
    let mean = numbers(&draws).iter().skip(1).step_by(2).sum::<f64>() / 20_000.0;
    // Five standard errors, if half of the draws are effective.
    assert!((mean - 2.0 * std::f64::consts::FRAC_2_PI.sqrt()).abs() < 0.06, "{mean}");
    assert!(notes.contains("seed 7") && notes.contains("flights were rejected"), "{notes}");
    assert!(!notes.contains("warning"), "{notes}");

    sandbox.write("covariance.csv", "x,y\n4,-1\n-1,1\n");
    let result = sandbox.json("integrate quadrant.csv --mean=0,0 --covariance covariance.csv");
    assert_near(&result["log_integral"], -6f64.ln(), 0.25);
}

#[test]
fn bad_gaussians_and_infinite_integrals_are_refused_by_their_cause() {
    let sandbox = with_quadrant();
    for (matrix, words) in [
        ("1,2\n2,1\n", &["covariance.csv", "not positive definite"][..]),
        ("1,1\n1,1\n", &["not positive definite"]),
        ("1,0\n0,-1\n", &["not positive definite", "variance 2"]),
        ("1,0.5\n0,1\n", &["not symmetric"]),
        ("1,0,0\n0,1,0\n0,0,1\n", &["size", "3 by 3"]),
        ("1,0\n0\n", &["size"]),
        ("1,0\n0,one\n", &["line 2"]),
    ] {
        sandbox.write("covariance.csv", matrix);
        sandbox
            .assert_refused("integrate quadrant.csv --mean=0,0 --covariance covariance.csv", words);
    }
    for (flags, words) in [
        ("--mean=0,0 --deviations=1,0", &["--deviations", "positive"][..]),
        ("--mean=0,0 --deviations=1", &["--deviations", "size"]),
        ("--mean=0 --deviations=1,1", &["--mean", "size"]),
        ("--mean=0,nan --deviations=1,1", &["--mean", "NaN"]),
        ("--linear=-2,0", &["unbounded", "(0, 1)"]),
    ] {
        sandbox.assert_refused(&format!("sample quadrant.csv --count 9 {flags}"), words);
    }
    for flags in ["--mean=0,0", "--deviations=1,1", "--mean=0,0 --deviations=1,1 --linear=1,1"] {
        sandbox.run(&format!("integrate quadrant.csv {flags}")).code(2);
    }
}

#[test]
fn ess_draws_until_it_is_reached_or_the_count_runs_out() {
    let sandbox = Sandbox::new();
    let slow = "sample @examples/data/simplex-3d.csv --walk classic --thinning 1 --chains 4";
    let draws = numbers(&sandbox.output(&format!("{slow} --ess 2000")).0);
    let chains: Vec<_> = draws.chunks(draws.len() / 4).collect();
    let mixing = Diagnostics::of(&chains, 3).unwrap();
    assert!((2000.0..4000.0).contains(&mixing.bulk_ess.min(mixing.tail_ess)), "{mixing:?}");

    let (draws, notes) = sandbox.output(&format!("{slow} --ess 2000 --count 1001"));
    assert_eq!(draws.lines().count(), 1002);
    assert!(notes.contains("still short of 2000"), "{notes}");
}

#[test]
fn r_hat_is_judged_against_the_length_of_the_chains() {
    let sandbox = Sandbox::new();
    sandbox.write("body.ine", &sandbox.output("generate simplex d=30").0);
    let short = sandbox.output("sample body.ine --count 512").1;
    assert!(short.contains("chains this short") && !short.contains("warning"), "{short}");
    let slow = sandbox.output("sample body.ine --count 8192 --walk classic --thinning 1").1;
    assert!(slow.contains("R-hat is above 1.0"), "{slow}");
}

#[test]
fn an_array_holds_the_numbers_of_the_csv_as_chains_by_draws_by_columns() {
    let sandbox = with_quadrant();
    let job = "sample quadrant.csv --linear=-1,-2";
    let (text, _) = sandbox.output(&format!("{job} --count 1000 --chains 40"));
    let (printed, _) = sandbox.output(&format!("{job} --count 1000 --chains 40 --output a.txt"));
    assert_eq!((printed.as_str(), sandbox.read("a.txt")), ("", text.clone()));

    let array = |flags: &str| {
        sandbox.output(&format!("{job} {flags} --output a.npy"));
        let bytes = std::fs::read(sandbox.path("a.npy")).unwrap();
        let (header, data) =
            bytes.split_at(10 + usize::from(u16::from_le_bytes([bytes[8], bytes[9]])));
        assert!(header.starts_with(b"\x93NUMPY\x01\x00") && header.len() % 64 == 0);
        let data = data.as_chunks::<8>().0.iter().map(|&number| f64::from_ne_bytes(number));
        (String::from_utf8_lossy(header).into_owned(), data.collect::<Vec<_>>())
    };
    let (header, data) = array("--count 1000 --chains 40");
    assert!(header.contains("'shape': (40, 25, 2)"), "{header}");
    assert_eq!(data, numbers(&text));
    for flags in ["--count 1000", "--count 1000 --ess 5000"] {
        let (header, data) = array(flags);
        assert!(header.contains("'shape': (32, 32, 2)") && data.len() == 2048, "{header}");
    }
}

#[test]
fn an_output_never_replaces_an_input_and_survives_a_failed_job() {
    let sandbox = with_quadrant();
    sandbox.write("spread.csv", "1,0\n0,1\n");
    let job = "sample quadrant.csv --count 64 --mean 0,0 --covariance spread.csv --output";
    for input in ["./quadrant.csv", "spread.csv"] {
        let before = sandbox.read(input);
        sandbox.assert_refused(&format!("{job} {input}"), &["is the input"]);
        assert_eq!(sandbox.read(input), before);
    }
    sandbox.assert_refused(&format!("{job} nowhere/a.npy"), &["nowhere/a.npy"]);
    sandbox.write("old.npy", "old");
    sandbox.assert_refused("sample quadrant.csv --count 64 --output old.npy", &["unbounded"]);
    assert_eq!(sandbox.read("old.npy"), "old");
}
