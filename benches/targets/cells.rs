//! A round of `cells` and a volume, against the build that `SHIFTBENCH_BASELINE` names.
//!
//! The builds take turns at one study, each turn with its own seed. The games are timed whole,
//! because older builds cannot time a last round. That favours them: early rounds have few
//! restarts to share the work among.

use std::collections::BTreeMap;

use crate::builds::{OURS, Trial, baseline_for, experiment, run_study};
use crate::race::Ratio;

/// An experiment's name, its workload and its parameters.
type Experiment<'a> = (&'a str, &'a str, String);

/// The trials of our build and of the baseline, in one turn.
type Turn = [Vec<Trial>; 2];

/// The settings of `claims` at which a whole game of the baseline takes under about a second.
pub fn rounds() {
    let cold = |sizes: &str| format!("start = 'cold', error = 0.5, error_decay = 0.5, {sizes}");
    let slabs = |name, walk: &str, sizes: &str| {
        let params = cold(&format!("reference = 'exact', walk = {walk}, {sizes}"));
        (name, "dispersed-partition", params)
    };
    let warm = "reference = 'exact', start = 'warm', effort = 0.0625";
    let published = [
        slabs("cells-t", "['classic', 'coordinate']", "d = 2, K = 3, T = [4, 8, 16, 32]"),
        slabs("cells-d", "'classic'", "T = 4, K = 2, d = [1, 2, 4, 8, 16]"),
        slabs("cells-coordinate-d", "'coordinate'", "T = 4, K = 2, d = [3, 6, 12, 24, 48]"),
        slabs("cells", "'coordinate'", "d = [4, 8, 12], T = [6, 12, 24], K = [2, 3]"),
        slabs("cells-classic", "'classic'", "d = [4, 6], T = [6, 12], K = [2, 3]"),
        ("cells-fresh", "fresh-cuts", cold("d = [1, 2, 3, 4], T = [4, 8]")),
    ];
    let errors = ["log_error", "payoff_error"];
    let Some(turns) = race("cells", &published, 1, 6) else { return };
    for (name, ..) in &published {
        println!("{name}: {}", summary(&turns, |trial| trial["experiment"] == *name, &errors));
    }
    println!("cells as published, over all: {}", summary(&turns, |_| true, &errors));
    let warm = [("warm", "fixed-partition", format!("{warm}, d = [2, 8, 32], T = [16, 64]"))];
    let Some(turns) = race("cells", &warm, 2, 6) else { return };
    println!("cells with warm starts: {}", summary(&turns, |_| true, &errors));
}

/// The bodies of the comparison with dingo, and two that are not aligned with the axes.
pub fn volumes() {
    let body =
        |name, workload, params: &str| (name, workload, format!("preparation = 'timed', {params}"));
    let bodies = [
        body("cube-10", "cube", "d = 10, error = 0.075"),
        body("cube-20", "cube", "d = 20, error = 0.085"),
        body("cube-50", "cube", "d = 50, error = 0.12"),
        body("simplex-10", "simplex", "d = 10, error = 0.13"),
        body("simplex-20", "simplex", "d = 20, error = 0.17"),
        body("simplex-50", "simplex", "d = 50, error = 0.19"),
        body("rotated-simplex-20", "simplex", "d = 20, axes = 'rotated'"),
        body("random-20", "random-body", "d = 20"),
    ];
    let Some(turns) = race("integrator", &bodies, 10, 10) else { return };
    for (name, ..) in &bodies {
        let summary = summary(&turns, |trial| trial["experiment"] == *name, &["log_error"]);
        println!("the volume of {name}: {summary}");
    }
    println!("volumes, over all: {}", summary(&turns, |_| true, &["log_error"]));
}

/// `None` if there is no baseline.
fn race(
    subject: &str,
    experiments: &[Experiment],
    repetitions: usize,
    turns: usize,
) -> Option<Vec<Turn>> {
    let baseline = baseline_for(subject)?;
    let mut study = String::from("name = 'race'\n");
    for (name, workload, params) in experiments {
        study += &experiment(name, subject, workload, params, repetitions);
    }
    let turn = |seed| {
        let flags = format!("--threads 1 --seed {seed}");
        [OURS.as_ref(), &*baseline].map(|build| run_study(build, &study, &flags))
    };
    Some((0..turns).map(turn).collect())
}

/// The speed-up as a geometric mean over the chosen settings, the least at any one of them, and
/// both builds' root-mean-square errors where the exact answer is known.
fn summary(turns: &[Turn], is_chosen: impl Fn(&Trial) -> bool, errors: &[&str]) -> String {
    let times = |trials: &Vec<Trial>| {
        let mut times = BTreeMap::new();
        for trial in trials.iter().filter(|trial| is_chosen(trial)) {
            let setting = ["experiment", "walk", "d", "T", "K"].map(|key| trial.get(key).cloned());
            *times.entry(setting).or_insert(0.0) += trial["time"].parse::<f64>().unwrap();
        }
        times.into_values()
    };
    let speed_ups = |[ours, theirs]: &Turn| {
        Vec::from_iter(times(theirs).zip(times(ours)).map(|(theirs, ours)| theirs / ours))
    };
    let speed_ups: Vec<_> = turns.iter().map(speed_ups).collect();
    let geometric_mean = |turn: &Vec<f64>| Ratio::over_turns(turn.iter().copied()).value;
    let mean = Ratio::over_turns(speed_ups.iter().map(geometric_mean));
    let mut text = format!("{mean} times the baseline");
    let of_setting = |setting: usize| Ratio::over_turns(speed_ups.iter().map(|turn| turn[setting]));
    if speed_ups[0].len() > 1 {
        let settings = (0..speed_ups[0].len()).map(of_setting);
        text +=
            &format!(", at least {}", settings.min_by(|a, b| a.value.total_cmp(&b.value)).unwrap());
    }
    for &error in errors {
        let [ours, theirs] = [0, 1].map(|build| {
            let trials =
                turns.iter().flat_map(|turn| &turn[build]).filter(|trial| is_chosen(trial));
            let errors: Vec<f64> =
                trials.filter_map(|trial| trial.get(error)?.parse().ok()).collect();
            (errors.iter().map(|error| error * error).sum::<f64>() / errors.len() as f64).sqrt()
        });
        if ours.is_finite() {
            text += &format!("; {error} {ours:.4} against {theirs:.4}");
        }
    }
    text
}
