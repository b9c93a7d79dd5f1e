//! The part of a trial whose instructions are counted, as the hardware and Valgrind each see it.

use std::fmt;
use std::hint::black_box;

use serde::{Deserialize, Serialize};

pub(crate) use hardware::HardwareCounter;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Counting {
    Hardware,
    Valgrind,
}

impl fmt::Display for Counting {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Hardware => "the hardware counter",
            Self::Valgrind => "Valgrind, which hides AVX-512 from the program",
        })
    }
}

/// The names of the next two functions, by which Valgrind is told to watch for them.
pub(crate) const REGION: &str = "run_counted_region";
pub(crate) const RESTART: &str = "restart_the_count";

#[inline(never)]
pub(super) fn run_counted_region(task: &mut dyn FnMut()) {
    task();
    // A tail call would leave this function before the task had run.
    black_box(REGION);
}

#[inline(never)]
pub(super) fn restart_the_count() {
    black_box(RESTART);
}

#[cfg(target_os = "linux")]
mod hardware {
    use std::path::Path;
    use std::{fs, io};

    use perf_event::events::Hardware;
    use perf_event::{Builder, CountAndTime, Counter};

    /// Where Linux lists its performance monitoring units (PMUs).
    const PMU_FOLDER: &str = "/sys/bus/event_source/devices";
    /// A hybrid Intel CPU has one of these PMUs for each of its kinds of core.
    const HYBRID_PMUS: [&str; 3] = ["cpu_core", "cpu_atom", "cpu_lowpower"];
    /// An event names its PMU in the upper half of its number (`intel-hybrid.txt` in perf's docs).
    const PMU_SHIFT: u32 = 32;

    /// The instructions that this thread executes in user space.
    ///
    /// A counter runs only while the thread is on a core of its own PMU, so a hybrid CPU needs one
    /// for each kind of core.
    pub(crate) struct HardwareCounter(Vec<Counter>);

    impl HardwareCounter {
        pub fn open() -> io::Result<Self> {
            let open = |event| Builder::new(Hardware(event)).enabled(true).build();
            let events = instruction_events(Path::new(PMU_FOLDER));
            events.into_iter().map(open).collect::<io::Result<_>>().map(Self)
        }

        /// The count so far.
        pub fn read(&mut self) -> io::Result<u64> {
            // In reverse, so that every counter spans the whole life of the last one opened.
            let readings = self.0.iter_mut().rev().map(Counter::read_count_and_time);
            total(&readings.collect::<io::Result<Vec<_>>>()?)
        }
    }

    fn instruction_events(pmu_folder: &Path) -> Vec<u64> {
        let event_of = |pmu: &&str| {
            let id = fs::read_to_string(pmu_folder.join(pmu).join("type")).ok()?;
            Some(id.trim().parse::<u64>().ok()? << PMU_SHIFT | Hardware::INSTRUCTIONS.0)
        };
        let events = Vec::from_iter(HYBRID_PMUS.iter().filter_map(event_of));
        if events.is_empty() { vec![Hardware::INSTRUCTIONS.0] } else { events }
    }

    /// The sum of the counts. It is refused if there was a time at which no counter was running.
    fn total(readings: &[CountAndTime]) -> io::Result<u64> {
        let running: u64 = readings.iter().map(|reading| reading.time_running).sum();
        if readings.iter().all(|reading| running < reading.time_enabled) {
            return Err(io::Error::other(
                "the hardware counter was lent to another task, or does not cover every core",
            ));
        }
        Ok(readings.iter().map(|reading| reading.count).sum())
    }

    #[cfg(test)]
    mod tests {
        use super::*;

        #[test]
        fn a_hybrid_cpu_is_counted_on_each_kind_of_core() {
            let folder = tempfile::tempdir().unwrap();
            assert_eq!(instruction_events(folder.path()), [1]);
            for (pmu, id) in [("cpu_core", "4\n"), ("cpu_atom", "8\n")] {
                fs::create_dir(folder.path().join(pmu)).unwrap();
                fs::write(folder.path().join(pmu).join("type"), id).unwrap();
            }
            assert_eq!(instruction_events(folder.path()), [0x4_0000_0001, 0x8_0000_0001]);

            let reading =
                |count, time_running| CountAndTime { count, time_enabled: 10, time_running };
            assert_eq!(total(&[reading(700, 7), reading(200, 3)]).unwrap(), 900);
            assert!(total(&[reading(700, 7), reading(100, 2)]).is_err());
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod hardware {
    use std::io;

    pub(crate) struct HardwareCounter;

    impl HardwareCounter {
        pub fn open() -> io::Result<Self> {
            Err(io::ErrorKind::Unsupported.into())
        }

        pub fn read(&mut self) -> io::Result<u64> {
            Err(io::ErrorKind::Unsupported.into())
        }
    }
}
