//! The threads that run trials, and the cores to which they are pinned.

use std::panic::resume_unwind;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs, thread};

use core_affinity::CoreId;
use rayon::{ThreadPool, ThreadPoolBuilder};
use shiftbench_base::sorting::sorted_by;
use shiftbench_base::{Result, ensure, invalid};

/// Where Linux describes the CPUs.
const CPU_FOLDER: &str = "/sys/devices/system/cpu";

/// Threads on which a task runs, with all of its parallel code.
pub(crate) struct Pool(ThreadPool);

impl Pool {
    /// If there is a `first_core`, the threads are pinned to it and to those after it.
    pub fn new(threads: usize, first_core: Option<usize>) -> Result<Self> {
        let pool = ThreadPoolBuilder::new().num_threads(threads).build();
        let pool = pool.map_err(|error| invalid!("cannot start {threads} threads: {error}"))?;
        if let Some(first) = first_core {
            let cores = granted_cores()?;
            let core_of = |index: usize| cores.iter().cycle().nth(first + index).copied();
            let pin = |index| core_of(index).is_some_and(core_affinity::set_for_current);
            ensure!(
                !pool.broadcast(|thread| pin(thread.index())).contains(&false),
                "this system does not let threads be pinned: leave out --pin"
            );
        }
        Ok(Self(pool))
    }

    /// Rayon is given every task as the same type, so that its code is compiled only once.
    pub fn run<T: Send>(&self, task: impl FnOnce() -> T + Send) -> T {
        let mut result = None;
        let task: Box<dyn FnOnce() + Send> = Box::new(|| result = Some(task()));
        self.0.install(task);
        result.expect("the task has run")
    }
}

/// Runs a task on each of some pools, all at once.
pub(super) fn on_each<T: Send>(pools: &[Pool], task: &(dyn Fn() -> T + Sync)) -> Vec<T> {
    thread::scope(|scope| {
        let running = Vec::from_iter(pools.iter().map(|pool| scope.spawn(|| pool.run(task))));
        let ended = running.into_iter().map(|thread| thread.join());
        ended.map(|result| result.unwrap_or_else(|panic| resume_unwind(panic))).collect()
    })
}

/// The cores that this process may pin threads to.
///
/// Slurm confines a job to its cores only if the cluster is set up to. Otherwise every job on a
/// node may run anywhere, and has to ask which cores are its own.
fn granted_cores() -> Result<Vec<CoreId>> {
    static CORES: LazyLock<Result<Vec<CoreId>, String>> = LazyLock::new(|| {
        let allowed = core_affinity::get_core_ids().unwrap_or_default();
        let granted = env::var("SLURM_CPUS_ON_NODE").ok().and_then(|count| count.parse().ok());
        let is_unconfined = granted.is_some_and(|count: usize| count < allowed.len());
        match env::var("SLURM_JOB_ID") {
            Ok(job) if is_unconfined => cores_of_job(&job, &allowed),
            _ => Ok(allowed),
        }
    });
    let cores = CORES.clone();
    cores.map_err(|why| invalid!("cannot tell which cores Slurm granted ({why}): leave out --pin"))
}

fn cores_of_job(job: &str, allowed: &[CoreId]) -> Result<Vec<CoreId>, String> {
    let shown = Command::new("scontrol").args(["--details", "show", "job", job]).output();
    let shown = shown.map_err(|why| format!("scontrol: {why}"))?.stdout;
    let ids = cpu_ids(&String::from_utf8_lossy(&shown), job).ok_or("scontrol shows no CPU_IDs")?;
    let in_order = in_slurms_order(Path::new(CPU_FOLDER)).ok_or("the CPUs are not listed")?;
    let core = |id: usize| allowed.iter().copied().find(|own| Some(&own.id) == in_order.get(id));
    let cores: Option<_> = ids.into_iter().map(core).collect();
    cores.ok_or("its CPU_IDs are not all on this machine".into())
}

/// The kernel's number for each of Slurm's, which are not the same.
///
/// Slurm counts socket by socket and core by core, in the order of hwloc's tree, so the threads of a
/// core are neighbours (`block_map` in its `xcpuinfo.c`). On x86, Linux usually counts the first
/// thread of every core before any second one, and may alternate between sockets.
fn in_slurms_order(cpu_folder: &Path) -> Option<Vec<usize>> {
    let list = |file: &str| cpu_list(fs::read_to_string(cpu_folder.join(file)).ok()?.trim());
    // Each level of the tree is ordered by its parts' first CPUs. The last sort counts most.
    let socket = "topology/core_siblings_list";
    let last_cache = "cache/index3/shared_cpu_list";
    let core = "topology/thread_siblings_list";
    let mut cpus = list("online")?;
    for part in [core, last_cache, socket] {
        let first = |cpu| list(&format!("cpu{cpu}/{part}"))?.first().copied();
        cpus = sorted_by(cpus, |&cpu| first(cpu).map_or(-1.0, |first| first as f64));
    }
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
        numbers.extend((first.parse::<u16>().ok()?..=last.parse().ok()?).map(usize::from));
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
