//! Dividing a trial's work and time among its subject's phases.
//!
//! The trial is run a second time with its marks reading the clock, so that they disturb no timing.
//! That run gives each phase's share of the time, and the first run gives the total.

use std::time::Duration;

use shiftbench_base::{Phase, Result, Work, ensure};

use crate::harness::results::Measures;
use crate::harness::subjects::measure::{PROFILED, in_phase};
use crate::harness::subjects::{Meter, Subject, Trial};

/// Adds each phase's part of the work and of the time, for each unit. `time` is the trial's.
pub(super) fn add_phases(
    subject: &dyn Subject,
    trial: &Trial,
    time: f64,
    measures: &mut Measures,
) -> Result<()> {
    let mut meter = Meter { profile: Some(Default::default()), ..Meter::default() };
    let outcome = subject.run(trial, &mut meter)?;
    let profile = meter.profile.unwrap_or_default();
    let phases = || subject.phases().iter().copied().chain([Phase::OTHER]);
    for account in &profile.accounts {
        let is_declared = phases().any(|phase| phase == account.phase);
        ensure!(is_declared, "the subject does not declare the phase `{}`", account.phase.name);
    }
    let total = outcome.work.total();
    let counted: u64 = profile.accounts.iter().map(|account| account.work).sum();
    ensure!(counted <= total, "the phases count {counted} operations, and the total is {total}");
    let times = profile.times(Duration::from_secs_f64(time * outcome.units));
    let all_time: f64 = times.iter().map(|(_, time)| time.as_secs_f64()).sum();

    let [work_name, time_name] = PROFILED.map(|measure| measure.name);
    for phase in phases() {
        let account = profile.accounts.iter().find(|account| account.phase == phase);
        let unmarked = if phase == Phase::OTHER { total - counted } else { 0 };
        let work = account.map_or(0, |account| account.work) + unmarked;
        if outcome.work != Work::default() {
            measures.push(in_phase(work_name, phase.name).into(), work as f64 / outcome.units);
        }
        if all_time > 0.0 {
            let own = times.iter().find(|(timed, _)| *timed == phase);
            let share = own.map_or(0.0, |(_, time)| time.as_secs_f64()) / all_time;
            measures.push(in_phase(time_name, phase.name).into(), share * time);
        }
    }
    Ok(())
}
