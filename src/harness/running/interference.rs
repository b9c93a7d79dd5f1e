//! How much trials that run side by side slow each other.

use std::time::Instant;

use shiftbench_base::sorting::sorted_by;
use shiftbench_growth::internal::Ratio;

use super::schedule::Task;
use super::threads::{Pool, on_each};
use super::{ELAPSED, Runner};
use crate::harness::results::{Interference, Record};

const PAIRS: usize = 12;

/// Runs some finished trials again, in turn alone and on every lane, in about 2% of the run's time.
pub(super) fn measure(runner: &Runner, lanes: &[Pool], records: &[Record]) -> Option<Interference> {
    let spent: f64 = records.iter().filter_map(|record| record.sound(ELAPSED.name)).sum();
    let budget = (0.02 * spent / lanes.len() as f64).max(0.5);
    let elapsed = |record: &Record| record.sound(ELAPSED.name).unwrap_or(f64::INFINITY);
    let is_apt = |record: &&Record| {
        runner.manifest.study.runs_on_one_thread(&record.setting.experiment)
            && (1e-3..budget / (2 * PAIRS) as f64).contains(&elapsed(record))
    };
    // The longest that the budget allows, since they use the most of the shared caches.
    let apt = records.iter().filter(is_apt).filter(|_| lanes.len() > 1);
    let longest_first = sorted_by(apt, |record| -elapsed(record));
    let began = Instant::now();
    let mut logs = Vec::new();
    for (turn, record) in longest_first.iter().cycle().take(PAIRS).enumerate() {
        let task = [Task::unscheduled(record.setting.clone(), record.repetition)];
        let again = || runner.measure(&task).ok()?.pop();
        let time = |lanes| on_each(lanes, &again).swap_remove(0)?.sound("time");
        let order = if turn % 2 == 0 { [&lanes[..1], lanes] } else { [lanes, &lanes[..1]] };
        let rise = (time(order[0])?.recip() * time(order[1])?).ln();
        logs.push((turn, if turn % 2 == 0 { rise } else { -rise }));
        if began.elapsed().as_secs_f64() > 2.0 * budget {
            break;
        }
    }
    let ratio = Ratio::of(&[logs])?;
    Some(Interference { ratio: ratio.estimate(), interval: ratio.interval()? })
}
