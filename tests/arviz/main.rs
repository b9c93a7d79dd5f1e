//! The diagnostics against ArviZ's, which `expected.py` records.

use shiftbench::polytope::sampling::Diagnostics;

type Case = (usize, usize, f64, f64, f64, f64, f64, f64);

#[test]
fn diagnostics_agree_with_arviz() {
    let mut table = csv::Reader::from_reader(&include_bytes!("expected.csv")[..]);
    let cases: Vec<Case> = table.deserialize().map(Result::unwrap).collect();
    assert!(!cases.is_empty());
    for (chains, draws, correlation, shift, step, bulk_ess, tail_ess, r_hat) in cases {
        let mut state = 1u64;
        let chain = |chain: usize| {
            let mut level = 0.0f64;
            let draw = |_| {
                state = state * 48_271 % 2_147_483_647;
                level = correlation * level + (state as f64 / 2_147_483_647.0 - 0.5);
                (if step > 0.0 { (level / step).floor() } else { level }) + shift * chain as f64
            };
            (0..draws).map(draw).collect::<Vec<f64>>()
        };
        let ours = Diagnostics::of(&(0..chains).map(chain).collect::<Vec<_>>(), 1).unwrap();
        for (ours, theirs) in
            [(ours.bulk_ess, bulk_ess), (ours.tail_ess, tail_ess), (ours.r_hat, r_hat)]
        {
            assert!(
                (ours / theirs - 1.0).abs() < 1e-8,
                "{chains} by {draws}: {ours} is not {theirs}"
            );
        }
    }
}
