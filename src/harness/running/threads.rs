//! The threads that run trials, and the cores to which they are pinned.

use std::path::Path;
use std::process::Command;
use std::sync::OnceLock;
use std::{env, fs, thread};

use core_affinity::CoreId;
use rayon::{ThreadPool, ThreadPoolBuilder};
use shiftbench_base::{Result, invalid};

/// Where Linux describes the CPUs.
const CPU_FOLDER: &str = "/sys/devices/system/cpu";

/// A pool whose threads, if there is a `first_core`, are pinned to it and those after it.
pub(crate) fn pool(threads: usize, first_core: Option<usize>) -> Result<ThreadPool> {
    let cores = first_core.map(|_| granted_cores()).transpose()?;
    let core_of =
        move |index: usize| cores.as_ref()?.iter().cycle().nth(first_core? + index).copied();
    let pool = ThreadPoolBuilder::new().num_threads(threads).build();
    let pool = pool.map_err(|error| invalid!("cannot start {threads} threads: {error}"))?;
    let pin = |index| core_of(index).is_some_and(core_affinity::set_for_current);
    if first_core.is_some() && pool.broadcast(|thread| pin(thread.index())).contains(&false) {
        return Err(invalid!("this system does not let threads be pinned: leave out --pin"));
    }
    Ok(pool)
}

/// Threads that each run one trial at a time.
///
/// A pool for each keeps a subject's parallel code on one thread, where its CPU time is counted,
/// and keeps that thread from stealing another trial in the middle of this one.
pub(super) struct ThreadPools(Vec<ThreadPool>);

impl ThreadPools {
    pub fn new(count: usize, pinned: bool) -> Result<Self> {
        (0..count).map(|lane| pool(1, pinned.then_some(lane))).collect::<Result<_>>().map(Self)
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Runs a task on each of the first few, all at once.
    pub fn each<T: Send>(&self, count: usize, task: impl Fn() -> T + Sync) -> Vec<T> {
        let task = &task;
        thread::scope(|scope| {
            let start = |lane| scope.spawn(move || ThreadPool::install(lane, task));
            let running: Vec<_> = self.0[..count].iter().map(start).collect();
            let end = |lane: thread::ScopedJoinHandle<T>| {
                lane.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            };
            running.into_iter().map(end).collect()
        })
    }
}

/// The cores that this process may pin threads to.
///
/// Slurm confines a job to its cores only if the cluster is set up to. Otherwise every job on a
/// node may run anywhere, and has to ask which cores are its own.
fn granted_cores() -> Result<Vec<CoreId>> {
    static CORES: OnceLock<Result<Vec<CoreId>, String>> = OnceLock::new();
    let find = || {
        let allowed = core_affinity::get_core_ids().unwrap_or_default();
        let granted = env::var("SLURM_CPUS_ON_NODE").ok().and_then(|count| count.parse().ok());
        let Some(job) = env::var("SLURM_JOB_ID")
            .ok()
            .filter(|_| granted.is_some_and(|n: usize| n < allowed.len()))
        else {
            return Ok(allowed);
        };
        let shown = Command::new("scontrol").args(["--details", "show", "job", &job]).output();
        let shown = shown.map_err(|why| format!("scontrol: {why}"))?.stdout;
        let numbers =
            cpu_ids(&String::from_utf8_lossy(&shown), &job).ok_or("scontrol shows no CPU_IDs")?;
        let in_order = in_slurms_order(Path::new(CPU_FOLDER)).ok_or("the CPUs are not listed")?;
        let core =
            |number: usize| allowed.iter().find(|core| Some(&core.id) == in_order.get(number));
        let cores: Option<Vec<_>> =
            numbers.into_iter().map(|number| core(number).copied()).collect();
        cores.ok_or("its CPU_IDs are not all on this machine".to_owned())
    };
    let cores = CORES.get_or_init(find).clone();
    cores.map_err(|why| invalid!("cannot tell which cores Slurm granted ({why}): leave out --pin"))
}

/// The kernel's number for each of Slurm's, which are not the same.
///
/// Slurm counts socket by socket and core by core, in the order of hwloc's tree, so the threads of a
/// core are neighbours (`block_map` in its `xcpuinfo.c`). On x86, Linux usually counts the first
/// thread of every core before any second one, and may alternate between sockets.
fn in_slurms_order(cpu_folder: &Path) -> Option<Vec<usize>> {
    let list = |file: &str| cpu_list(fs::read_to_string(cpu_folder.join(file)).ok()?.trim());
    // The parts of the tree, from the largest. Each level is ordered by its parts' first CPUs.
    let socket = "topology/core_siblings_list";
    let last_cache = "cache/index3/shared_cpu_list";
    let core = "topology/thread_siblings_list";
    let mut cpus = list("online")?;
    cpus.sort_by_cached_key(|cpu| {
        [socket, last_cache, core].map(|part| list(&format!("cpu{cpu}/{part}"))?.first().copied())
    });
    Some(cpus)
}

/// The list after the job's `CPU_IDs=`. One task of an array has the array's own
/// number, and asking for that shows every task.
fn cpu_ids(shown: &str, job: &str) -> Option<Vec<usize>> {
    let words =
        shown.split_whitespace().skip_while(|word| word.strip_prefix("JobId=") != Some(job));
    let list = words
        .skip(1)
        .take_while(|word| !word.starts_with("JobId="))
        .find_map(|word| word.strip_prefix("CPU_IDs="))?;
    cpu_list(list)
}

/// The numbers in a list such as `0-1,4`, as both Slurm and Linux write them.
fn cpu_list(list: &str) -> Option<Vec<usize>> {
    let mut numbers = Vec::new();
    for span in list.split(',') {
        let (first, last) = span.split_once('-').unwrap_or((span, span));
        numbers.extend(
            usize::from(first.parse::<u16>().ok()?)..=usize::from(last.parse::<u16>().ok()?),
        );
    }
    Some(numbers)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slurm_counts_the_threads_of_a_core_and_the_cores_of_a_socket_together() {
        // Two sockets that take turns, each of two cores, with the second threads numbered last.
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("online"), "0-7\n").unwrap();
        for cpu in 0..8 {
            let topology = folder.path().join(format!("cpu{cpu}/topology"));
            let socket = ["0,2,4,6\n", "1,3,5,7\n"][cpu % 2];
            let core = format!("{},{}\n", cpu % 4, cpu % 4 + 4);
            fs::create_dir_all(&topology).unwrap();
            fs::write(topology.join("core_siblings_list"), socket).unwrap();
            fs::write(topology.join("thread_siblings_list"), core).unwrap();
        }
        assert_eq!(in_slurms_order(folder.path()).unwrap(), [0, 4, 2, 6, 1, 5, 3, 7]);
    }

    #[test]
    fn a_task_of_an_array_finds_its_own_cores() {
        let shown = "JobId=8 ArrayJobId=7\n Nodes=a CPU_IDs=0-1 Mem=0\n\nJobId=7 ArrayJobId=7\n Nodes=a CPU_IDs=2-3,6";
        assert_eq!([cpu_ids(shown, "7"), cpu_ids(shown, "9")], [Some(vec![2, 3, 6]), None]);
    }
}
