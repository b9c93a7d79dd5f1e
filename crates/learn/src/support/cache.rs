//! Sharing costly values among the trials of one process.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use shiftbench_base::{Result, invalid};

/// The latest few batches of values, by name.
#[derive(Debug)]
pub struct Cache<T> {
    capacity: usize,
    batches: Mutex<VecDeque<(String, Arc<Batch<T>>)>>,
}

#[derive(Debug)]
struct Batch<T> {
    slots: Vec<OnceLock<Result<Arc<T>, String>>>,
    claimed: AtomicUsize,
}

impl<T> Cache<T> {
    /// An empty cache that keeps this many batches.
    pub const fn new(capacity: usize) -> Self {
        Self { capacity, batches: Mutex::new(VecDeque::new()) }
    }

    /// The values `make(0)` to `make(count − 1)`, which the name must determine. Threads that ask
    /// at once share out the work instead of waiting for the first.
    pub fn get(
        &self,
        name: String,
        count: usize,
        make: impl Fn(usize) -> Result<T>,
    ) -> Result<Vec<Arc<T>>> {
        let batch = self.batch(name, count);
        let value = |index: usize| {
            let made = || make(index).map(Arc::new).map_err(|error| error.to_string());
            batch.slots[index].get_or_init(made).clone().map_err(|why| invalid!("{why}"))
        };
        let claims = std::iter::repeat_with(|| batch.claimed.fetch_add(1, Ordering::Relaxed));
        claims.take_while(|&index| index < count).try_for_each(|index| value(index).map(drop))?;
        (0..count).map(value).collect()
    }

    fn batch(&self, name: String, count: usize) -> Arc<Batch<T>> {
        let mut batches = self.batches.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, batch)) = batches.iter().find(|(known, _)| *known == name) {
            return Arc::clone(batch);
        }
        let slots = (0..count).map(|_| OnceLock::new()).collect();
        let batch = Arc::new(Batch { slots, claimed: AtomicUsize::new(0) });
        batches.push_front((name, Arc::clone(&batch)));
        batches.truncate(self.capacity);
        batch
    }
}
