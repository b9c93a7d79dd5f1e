//! The assertions and the fuzzer that the tests of the shiftbench crates share.

/// Fails if a Kolmogorov–Smirnov test rejects `cdf` at level 10⁻⁴.
///
/// `effective` is the share of the draws that count as independent: 1 for exact draws.
#[track_caller]
pub fn assert_follows(draws: &[f64], effective: f64, cdf: impl Fn(f64) -> f64) {
    let mut levels: Vec<f64> = draws.iter().map(|&draw| cdf(draw)).collect();
    levels.sort_by(f64::total_cmp);
    let count = levels.len() as f64;
    let gap = |(rank, level): (usize, &f64)| (level - (rank as f64 + 0.5) / count).abs();
    let distance = levels.iter().enumerate().map(gap).fold(0.0, f64::max);
    let critical = (-(1e-4f64 / 2.0).ln() / (2.0 * count * effective)).sqrt();
    assert!(levels.iter().all(|level| level.is_finite()), "a draw is not finite");
    assert!(distance < critical, "KS distance {distance:.4} exceeds {critical:.4}");
}

/// Fails unless the two agree to `tolerance`, relative to the larger of `expected` and 1.
#[track_caller]
pub fn assert_close(actual: f64, expected: f64, tolerance: f64) {
    let allowed = tolerance * expected.abs().max(1.0);
    assert!((actual - expected).abs() <= allowed, "{actual} is not {expected} ± {allowed}");
}

/// Feeds a parser damaged copies of some samples, and fails with the input if one makes it panic.
///
/// `FUZZ_CASES` sets how many, for a longer search than the tests make.
pub fn fuzz<T>(samples: &[&str], parse: impl Fn(&str) -> crate::Result<T>) {
    use rand::RngExt;
    use rand::seq::IndexedRandom;

    #[rustfmt::skip]
    const TOKENS: [&str; 40] = [
        "", "0", "-0", "1", "-1", "0.5", "7", "1e308", "-1e308", "1e-320", "1e150", "nan", "inf", "1/0",
        "4294967296", "18446744073709551615", "99999999", "\n", "\r", " ", ",", ";", "\t", "\"", "'",
        "#", "*", "[", "]", "[]", "{", "}", "{}", "null", "=", "é", "\0", "\u{feff}", "begin", "end",
    ];
    let cases = std::env::var("FUZZ_CASES").map_or(1500, |cases| cases.parse().unwrap());
    let mut rng = crate::Seed(0).child(samples[0]).rng();
    let mut accepted = 0;
    samples.iter().for_each(|sample| drop(parse(sample).unwrap()));
    for _ in 0..cases {
        let sample = samples.choose(&mut rng).unwrap();
        let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || b".-_".contains(byte);
        let mut words: Vec<&[u8]> =
            sample.as_bytes().chunk_by(|a, b| is_word(a) && is_word(b)).collect();
        for _ in 0..rng.random_range(1..4) {
            let at = rng.random_range(0..words.len());
            let span = at..words.len().min(at + rng.random_range(1..12));
            match rng.random_range(0..12) {
                0 => words.truncate(at + 1),
                1 => drop(words.splice(span, [&b""[..]])),
                2 => drop(words.splice(at..at, words[span].to_vec())),
                3 => words.insert(at, TOKENS.choose(&mut rng).unwrap().as_bytes()),
                4 | 5 => words[at] = *words.choose(&mut rng).unwrap(),
                _ => words[at] = TOKENS.choose(&mut rng).unwrap().as_bytes(),
            }
        }
        let text = String::from_utf8_lossy(&words.concat()).into_owned();
        let outcome =
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| parse(&text).is_ok()));
        accepted += usize::from(outcome.unwrap_or_else(|_| panic!("on {text:?}")));
    }
    assert!(0 < accepted && accepted < cases, "the damage misses the parser: {accepted} pass");
}

/// Fails unless the result is an error whose message has these words.
#[track_caller]
pub fn assert_refused<T: std::fmt::Debug>(result: crate::Result<T>, words: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(words), "{message}");
}
