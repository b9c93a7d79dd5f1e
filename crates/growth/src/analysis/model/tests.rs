//! Models of tables whose formula is known.

use rand::RngExt;
use rand_distr::StandardNormal;
use shiftbench_base::Seed;
use statrs::statistics::{Data, Median};

use super::*;

fn names() -> [String; 2] {
    ["d", "T"].map(String::from)
}

/// d from 2 to 64 and T from 32 to 1,024, three times each.
fn table(cost: impl Fn(f64, f64) -> f64, noise: f64, seed: Seed) -> Vec<(Vec<f64>, f64)> {
    let mut rng = seed.rng();
    let grid = (1..=6).cartesian_product(5..=10).flat_map(|powers| [powers; 3]);
    let trial = |(i, j)| {
        let d = 2f64.powi(i);
        let t = 2f64.powi(j);
        (vec![d, t], cost(d, t) * (noise * rng.sample::<f64, _>(StandardNormal)).exp())
    };
    grid.map(trial).collect()
}

#[test]
fn an_exact_table_gives_back_its_formula() {
    let formula = |cost: fn(f64, f64) -> f64| {
        CostModel::new(&names(), &table(cost, 0.0, Seed(0))).unwrap().formula("time", "s")
    };
    assert_eq!(
        formula(|d, t| 2e-4 + 3.1e-9 * d.powf(2.4) * t.powf(1.7)),
        "time ≈ 200 µs + 3.10 ns · d^2.40 · T^1.70"
    );
    assert_eq!(
        formula(|d, t| 5e-6 * t * t.ln() + 2e-6 * d.powi(3)),
        "time ≈ 5.00 µs · T · ln T + 2.00 µs · d^3"
    );
    assert_eq!(formula(|_, _| 7.0), "time ≈ 7.00 s");
    assert_eq!(formula(|d, t| 2e-6 * (0.25 * d).exp() * t), "time ≈ 2.00 µs · exp(0.250 · d) · T");
    assert_eq!(
        formula(|d, t| if t < 200.0 { 1e-6 * d * t * t } else { 5e-5 * d * t }),
        "time ≈ 50.0 µs · d · T from T = 256 on, and 1.00 µs · d · T^2 below"
    );
}

#[test]
fn intervals_cover_the_cost_at_four_times_the_largest_sizes() {
    let costs: [fn(f64, f64) -> f64; 2] =
        [|d, t| 900.0 + d.powf(1.7) * t, |d, t| 50.0 + 30.0 * d * d + d.sqrt() * t.powf(1.2)];
    let target = Params::default().with("d", 256.0).with("T", 4096.0);
    let mut covered = 0;
    let mut widths = Vec::new();
    for (cost, number) in costs.into_iter().cartesian_product(0..15) {
        let model = CostModel::new(&names(), &table(cost, 0.05, Seed(0).index(number))).unwrap();
        let [low, high] = model.predict(&target).unwrap().interval.unwrap();
        assert_eq!(model.passes_hold_out(), Some(true));
        widths.push(high / low);
        covered += usize::from((low..high).contains(&cost(256.0, 4096.0)));
    }
    // At a true rate of 95%, 25 or fewer of 30 has a chance of 1.6%.
    assert!(covered > 25, "{covered}");
    // Now and then the noise looks like a further term, and the interval is then rightly wide.
    assert!(Data::new(widths).median() < 1.3);
}

#[test]
fn a_cliff_at_the_largest_size_fails_the_hold_out() {
    let cliff = |d: f64, t: f64| d * t * if t > 1000.0 { 3.0 } else { 1.0 };
    let model = CostModel::new(&names(), &table(cliff, 0.05, Seed(1))).unwrap();
    assert!(model.describe_hold_out().contains("fails"), "{}", model.describe_hold_out());
}

#[test]
fn sizes_that_are_too_few_or_that_move_together_are_refused() {
    let error = |trials: &[_]| CostModel::new(&names(), trials).err().unwrap().to_string();
    assert!(error(&table(|d, _| d, 0.0, Seed(0))[..54]).contains("`d` has 3"));
    let tied = (1..9).map(f64::from).map(|d| (vec![d, 4.0 * d], d)).collect_vec();
    assert!(error(&tied).contains("vary together"));
}

#[test]
fn a_trial_that_lacks_a_size_is_refused() {
    let mut trials = table(|d, t| d * t, 0.0, Seed(0));
    trials[40].0.pop();
    let error = CostModel::new(&names(), &trials).unwrap_err().to_string();
    assert!(error.contains("one value for each size: d, T"), "{error}");
}
