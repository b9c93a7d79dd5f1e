//! Writes draws as rows of CSV. That can cost more than drawing them, so it too is parallel.

use std::borrow::Cow;
use std::io::{self, Write};
use std::mem;

use rayon::prelude::*;
use shiftbench_base::progress;

/// The numbers that one task turns into text, and the tasks that each thread gets at a time.
const TASK: usize = 2048;
const TASKS_PER_THREAD: usize = 16;

/// Formats each batch of rows while it writes the batch before.
pub(crate) struct DrawWriter<'a, W> {
    out: W,
    dimension: usize,
    waiting: Vec<Cow<'a, [f64]>>,
    waiting_numbers: usize,
    /// The text that is yet to be written, and buffers for the text after it.
    formatted: Vec<Vec<u8>>,
    spare: Vec<Vec<u8>>,
}

impl<'a, W: Write + Send> DrawWriter<'a, W> {
    pub fn new(out: W, dimension: usize) -> Self {
        let (formatted, spare) = Default::default();
        Self { out, dimension, waiting: Vec::new(), waiting_numbers: 0, formatted, spare }
    }

    /// Queues a run of whole points.
    pub fn push(&mut self, points: impl Into<Cow<'a, [f64]>>) -> io::Result<()> {
        let points = points.into();
        self.waiting_numbers += points.len();
        self.waiting.push(points);
        if self.waiting_numbers >= TASK * batch_size() { self.format_waiting() } else { Ok(()) }
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.format_waiting()?;
        self.formatted.iter().try_for_each(|text| self.out.write_all(text))?;
        self.out.flush()
    }

    fn format_waiting(&mut self) -> io::Result<()> {
        let waiting = mem::take(&mut self.waiting);
        self.waiting_numbers = 0;
        let Self { out, dimension, formatted, spare, .. } = self;
        let task = TASK.next_multiple_of(*dimension);
        let tasks: Vec<&[f64]> = waiting.iter().flat_map(|run| run.chunks(task)).collect();
        let batches = (tasks.len() / batch_size()).max(1);
        for batch in tasks.chunks(tasks.len().div_ceil(batches).max(1)) {
            spare.resize(batch.len(), Vec::new());
            let texts = spare.par_iter_mut().zip(batch).with_max_len(1);
            let (written, ()) = rayon::join(
                || formatted.iter().try_for_each(|text| out.write_all(text)),
                || texts.for_each(|(text, points)| format_rows(points, *dimension, text)),
            );
            written?;
            mem::swap(formatted, spare);
            progress::advance(batch.iter().map(|points| points.len() / *dimension).sum());
        }
        Ok(())
    }
}

fn batch_size() -> usize {
    TASKS_PER_THREAD * rayon::current_num_threads().min(64)
}

/// Each number gets the fewest digits that read back as itself.
fn format_rows(points: &[f64], dimension: usize, text: &mut Vec<u8>) {
    let mut digits = zmij::Buffer::new();
    // A local, since the lengths of two threads' buffers would share a cache line.
    let mut rows = mem::take(text);
    rows.clear();
    rows.reserve(21 * points.len());
    for point in points.chunks_exact(dimension) {
        for &x in point {
            rows.extend_from_slice(digits.format(x).as_bytes());
            rows.push(b',');
        }
        rows.pop();
        rows.push(b'\n');
    }
    *text = rows;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_number_reads_back_in_its_place() {
        let numbers: Vec<f64> = (0..600_000).map(|i| f64::from(i).tan().powi(i % 40)).collect();
        let mut text = Vec::new();
        let mut writer = DrawWriter::new(&mut text, 3);
        writer.push(&numbers[..450_000]).unwrap();
        numbers[450_000..].chunks(300).for_each(|run| writer.push(run.to_vec()).unwrap());
        writer.finish().unwrap();
        let mut table = csv::ReaderBuilder::new().has_headers(false).from_reader(&text[..]);
        assert!(table.deserialize::<[f64; 3]>().flat_map(Result::unwrap).eq(numbers));
    }
}
