//! Runs tasks on the threads of the current pool, and returns their results in order.
//!
//! Rayon compiles its scheduler again for every closure that it is given, which made up an eighth
//! of the libraries' machine code. Here it is compiled once. Each item is a job of its own and
//! costs some 100 ns, so work that is finer than that should be passed in chunks.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use crate::{Result, Work};

/// The result of `task` for each item.
pub fn map<I: Send, T: Send>(
    items: impl IntoIterator<Item = I>,
    task: impl Fn(I) -> T + Sync,
) -> Vec<T> {
    map_in_runs(1, items, task)
}

/// The same, for items so small that it takes `shortest_run` of them to repay waking a thread.
pub fn map_in_runs<I: Send, T: Send>(
    shortest_run: usize,
    items: impl IntoIterator<Item = I>,
    task: impl Fn(I) -> T + Sync,
) -> Vec<T> {
    // Only one job ever locks a slot. It takes the item out, and leaves the result.
    let slots = Vec::from_iter(items.into_iter().map(|item| Mutex::new((Some(item), None))));
    for_each_index(slots.len(), shortest_run, &|index| {
        let (item, result) = &mut *slots[index].lock().unwrap_or_else(PoisonError::into_inner);
        *result = item.take().map(&task);
    });
    slots.into_iter().filter_map(|slot| slot.into_inner().ok()?.1).collect()
}

/// The result of `task` for each item, or the error of the first item that fails. The items after
/// that one may be skipped.
pub fn try_map<I: Send, T: Send>(
    items: impl IntoIterator<Item = I>,
    task: impl Fn(I) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let first_failure = AtomicUsize::new(usize::MAX);
    let results = map(items.into_iter().enumerate(), |(index, item)| {
        let is_needed = index < first_failure.load(Ordering::Relaxed);
        let note_failure = |_: &_| _ = first_failure.fetch_min(index, Ordering::Relaxed);
        is_needed.then(|| task(item).inspect_err(note_failure))
    });
    results.into_iter().flatten().collect()
}

/// [`try_map`] for tasks that count their work, all of which is added to `total`.
pub fn try_map_counting<I: Send, T: Send>(
    items: impl IntoIterator<Item = I>,
    total: &mut Work,
    task: impl Fn(I, &mut Work) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let counted = try_map(items, |item| {
        let mut work = Work::default();
        Ok((task(item, &mut work)?, work))
    })?;
    *total += counted.iter().map(|(_, work)| *work).sum();
    Ok(counted.into_iter().map(|(result, _)| result).collect())
}

#[inline(never)]
fn for_each_index(count: usize, shortest_run: usize, task: &(dyn Fn(usize) + Sync)) {
    (0..count).into_par_iter().with_min_len(shortest_run).with_max_len(1).for_each(task);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ensure;

    #[test]
    fn results_and_the_first_error_do_not_depend_on_the_threads() {
        let check = |item: usize| {
            ensure!(item % 300 != 299, "item {item} failed");
            Ok(item)
        };
        for threads in [1, 2, 5] {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| {
                let mut values = Vec::from_iter(0..1000);
                let before = map(&mut values, |value| std::mem::replace(value, 7));
                assert_eq!((before, values), (Vec::from_iter(0..1000), vec![7; 1000]));
                assert_eq!(try_map(0..299, check).unwrap(), Vec::from_iter(0..299));
                assert_eq!(try_map(0..1000, check).unwrap_err().to_string(), "item 299 failed");
            });
        }
    }
}
