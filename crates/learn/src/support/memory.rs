//! Refusing a job that cannot fit in memory before it starts.

use std::fs::read_to_string;

use shiftbench_base::{Result, limit};

/// The limit that is assumed where the system does not state one.
const ASSUMED_BYTES: f64 = 16.0 * GIB;
const GIB: f64 = (1u64 << 30) as f64;

/// Fails if `user`, such as "the particles", would need more memory than this process may have.
pub(crate) fn check_memory(bytes: f64, user: &str) -> Result<()> {
    // Small jobs are common, and need not read the system's files.
    if bytes < 0.1 * GIB {
        return Ok(());
    }
    let limit = limit();
    limit!(
        Memory,
        bytes,
        limit,
        "{user} would need about {:.1} GiB of memory, and the limit here is {:.1} GiB: lower the \
         effort, or allow more error",
        bytes / GIB,
        limit / GIB
    );
    Ok(())
}

/// The least of the machine's memory, a container's limit and the limit on the address space.
fn limit() -> f64 {
    let number_after = |path: &str, label: &str| {
        let text = read_to_string(path).ok()?;
        text.split_once(label)?.1.split_whitespace().next()?.parse::<f64>().ok()
    };
    let machine = number_after("/proc/meminfo", "MemTotal:").map(|kibibytes| 1024.0 * kibibytes);
    let others = [
        number_after("/sys/fs/cgroup/memory.max", ""),
        number_after("/sys/fs/cgroup/memory/memory.limit_in_bytes", ""),
        number_after("/proc/self/limits", "Max address space"),
    ];
    others.into_iter().flatten().fold(machine.unwrap_or(ASSUMED_BYTES), f64::min)
}
