use super::*;

fn tree(rule: Rule) -> Box<dyn Engine> {
    Box::new(Tree::new(0.0..1.0, rule).unwrap())
}

fn sides(left: f64, right: f64) -> [Piece; 2] {
    [Piece { start: 0.0, payoff: left }, Piece { start: 0.3, payoff: right }]
}

#[test]
fn a_mixture_trails_its_best_member_by_no_more_than_the_bound() {
    let rules = Mixture::rules(1.0).unwrap();
    let mut rng = Seed(1).rng();
    let rounds = 2000;
    let members = || rules.iter().copied().map(tree).collect::<Vec<_>>();
    let mut mixture = Mixture::new(members()).unwrap();
    let mut alone = members();
    let mut leads = vec![0.0; rules.len()];
    for round in 0..rounds {
        let odds = if round / 250 % 2 == 0 { 0.8 } else { 0.2 };
        let left = f64::from(rng.random_bool(odds));
        let pieces = sides(left, 1.0 - left);
        let earned = |engine: &mut dyn Engine| {
            engine.update(Payoff::Steps(&pieces)).unwrap().expected_payoff
        };
        let own = earned(&mut mixture);
        leads
            .iter_mut()
            .zip(&mut alone)
            .for_each(|(lead, member)| *lead += earned(&mut **member) - own);
    }
    let log = (rules.len() as f64).ln();
    let bound = (f64::from(rounds) * log).sqrt() + 4.0 / 3.0 * log + 2.0;
    assert!(leads.iter().all(|&lead| lead <= bound));
    // Equal weights would not have done.
    assert!(leads.iter().sum::<f64>() / (rules.len() as f64) < -bound);
}

#[test]
fn a_mixture_draws_from_the_density_that_it_scores() {
    let members = [0.0, 0.3, 2.0].map(|rate| tree(Rule::exponential(rate).unwrap()));
    let mut mixture = Mixture::new(members.into()).unwrap();
    let mut rng = Seed(2).rng();
    for left in [1.0, 1.0, 0.0, 1.0] {
        mixture.update(Payoff::Steps(&sides(left, 1.0 - left))).unwrap();
    }
    let mut draws = vec![0.0; 20_000];
    draws.chunks_mut(1).for_each(|point| mixture.draw(&mut rng, point));
    let left = mixture.update(Payoff::Steps(&sides(1.0, 0.0))).unwrap().expected_payoff;
    let cdf = |x: f64| left * (x / 0.3).min(1.0) + (1.0 - left) * ((x - 0.3) / 0.7).max(0.0);
    assert_follows(&draws, 1.0, cdf);
}

/// The second member refuses a closure or a large payoff that the first would take.
#[test]
fn a_refused_payoff_leaves_every_member_as_it_was() {
    let square = Polytope::cube(2, 0.0, 1.0).unwrap();
    let [gentle, steep] = [1e-9, 1.0].map(|rate| Rule::exponential(rate).unwrap());
    let grid = |rule| -> Box<dyn Engine> {
        let options = GridOptions { points: 256, ..Default::default() };
        Box::new(Grid::new(&square, rule, &options).unwrap())
    };
    let cells = Cells::new(&square, steep, &Default::default()).unwrap();
    let particles = Particles::new(&square, steep, &Default::default()).unwrap();
    let ramp = |slope| [Term { linear: vec![slope, 0.0], ..Term::default() }];
    let closure = crate::payoff::Function::new(|x| 1e10 * x[0]);
    let assert_unmoved = |members, refused: Payoff, next: Payoff| {
        let mut mixture = Mixture::new(members).unwrap();
        assert!(mixture.update(refused).is_err());
        // Had the first member moved, the mixture would earn 0.67 or more.
        assert_close(mixture.update(next).unwrap().expected_payoff, 0.5, 0.05);
    };
    let next = Payoff::Terms(&ramp(1.0));
    assert_unmoved(vec![grid(gentle), Box::new(cells)], Payoff::Function(&closure), next);
    assert_unmoved(vec![grid(gentle), Box::new(particles)], Payoff::Terms(&ramp(1e10)), next);
    let [large, next] = [sides(1e10, 0.0), sides(0.85, 0.35)];
    assert_unmoved(vec![tree(gentle), tree(steep)], Payoff::Steps(&large), Payoff::Steps(&next));
}

#[test]
fn a_mixture_keeps_the_error_bars_and_warnings_of_its_members() {
    let square = Polytope::cube(2, 0.0, 1.0).unwrap();
    let member = || -> Box<dyn Engine> {
        Box::new(
            Particles::new(&square, Rule::exponential(1.0).unwrap(), &Default::default()).unwrap(),
        )
    };
    let mut alone = member();
    let mut mixture = Mixture::new(vec![member(), member()]).unwrap();
    let closure = crate::payoff::Function::new(|x| x[0]);
    for engine in [&mut *alone, &mut mixture] {
        engine.update(Payoff::Function(&closure)).unwrap();
    }
    let bars = mixture.error_bars().unwrap();
    assert_close(bars.expected_payoff, alone.error_bars().unwrap().expected_payoff, 1e-12);
    assert!(bars.warning.unwrap().contains("closure"));
}
