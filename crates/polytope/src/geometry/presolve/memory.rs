//! Refuses a body that would not fit in memory, before the costly steps begin.

use shiftbench_base::numbers::brief;
use shiftbench_base::{Result, limit};

/// The bytes that a body may need if the caller does not say: what a small laptop has.
pub(super) const DEFAULT_MEMORY: u64 = 8_000_000_000;

/// Fails if sampling a body of this size would take more than the `allowed` bytes.
pub(super) fn check(rows: usize, columns: usize, dimension: usize, allowed: u64) -> Result<()> {
    let needed = needed(rows as f64, columns as f64, dimension as f64);
    limit!(
        Memory,
        needed,
        allowed,
        "sampling this body needs about {} GB of memory, as it has about {rows} rows in \
         {dimension} dimensions, and only {} GB may be used",
        brief(needed / 1e9, 2),
        brief(allowed as f64 / 1e9, 2)
    );
    Ok(())
}

/// The peak comes once the billiard walk is tuned.
fn needed(rows: f64, columns: f64, dimension: f64) -> f64 {
    // The rounded rows and the map back, each in two layouts of `f64`.
    let frame = 2.0 * 8.0 * (rows + columns) * dimension;
    // The walk's two layouts of the rows, and its table of reflections, in `f32`.
    let walk = 4.0 * rows * (2.0 * dimension + rows.min(5.0 * dimension));
    frame + walk
}
