//! The lattice against the rule on a fine grid.

use super::terms::{
    assert_draws_follow, posted_prices, quadrature, random_terms, three_learners, total,
};
use super::*;

#[test]
fn the_lattice_agrees_with_quadrature_and_draws_from_the_density() {
    let apart = posted_prices(2, 12);
    let mut tied = posted_prices(2, 8);
    let region = vec![HalfSpace::new([1.0, 0.0], 0.4), HalfSpace::new([0.0, -1.0], -0.2)];
    let quadratic = vec![vec![2.0, 0.0], vec![0.0, 1.0]];
    tied.push(Payoff::Terms(&[Term { region, constant: 0.5, linear: vec![0.3, 1.0], quadratic }]))
        .unwrap();
    for (stream, rule) in itertools::iproduct!([&apart, &tied], three_learners(1.0)) {
        let mut lattice = Lattice::new(stream, rule).unwrap();
        let mut literal = quadrature(rule);
        let found = total(stream.payoffs(), |payoff| lattice.update(payoff).unwrap());
        let exact = total(stream.payoffs(), |payoff| literal.update(payoff));
        // The midpoint rule's own error is of order 1/300² a round.
        assert_close(found.expected_payoff, exact.expected_payoff, 1e-4);
        assert_close(found.log_weight, exact.log_weight, 1e-4);
        assert_draws_follow(&mut lattice, &literal, 4000);
    }
}

#[test]
fn the_lattice_refuses_oblique_cuts_and_cuts_that_it_was_not_built_for() {
    let rule = three_learners(1.0)[1];
    let error = Lattice::new(&random_terms(1), rule).err().unwrap().to_string();
    assert!(error.contains("use `particles`"), "{error}");
    let mut lattice = Lattice::new(&posted_prices(2, 4), rule).unwrap();
    let region = vec![HalfSpace::new([1.0, 0.0], 0.012_345)];
    let unknown = [Term { region, constant: 1.0, ..Term::default() }];
    assert!(lattice.update(Payoff::Terms(&unknown)).is_err());
}
