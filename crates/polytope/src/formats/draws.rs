//! Writes draws as CSV or as a NumPy array. Text can cost more than the draws did, so any thread
//! may format any run of them.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::Write;
use std::sync::{Mutex, PoisonError};

use shiftbench_base::table::write_row;
use shiftbench_base::{Result, ensure};

/// How a file of NumPy's format 1.0 begins. The length of the rest of its header follows.
const NPY_MAGIC: &[u8] = b"\x93NUMPY\x01\x00";
/// The format pads its header so that the numbers start at a multiple of this many bytes.
const NPY_ALIGNMENT: usize = 64;

/// The format of a file of draws.
#[derive(Clone, Debug)]
pub enum DrawFormat {
    /// A row for each draw, under these names.
    Csv(Vec<String>),
    /// NumPy's `.npy`, as chains × draws × columns.
    Npy,
}

/// Takes numbered runs of draws in any order, and writes them in the order of their numbers.
pub(crate) struct DrawWriter<'a> {
    format: &'a DrawFormat,
    dimension: usize,
    queue: Mutex<Queue<'a>>,
}

struct Queue<'a> {
    out: &'a mut (dyn Write + Send),
    /// The number of the run that is due, and the later ones that have come.
    due: usize,
    early: BTreeMap<usize, Vec<u8>>,
}

impl<'a> DrawWriter<'a> {
    /// Writes the header for `count` draws in all.
    pub fn new(
        out: &'a mut (dyn Write + Send),
        format: &'a DrawFormat,
        (chains, count, dimension): (usize, usize, usize),
    ) -> Result<Self> {
        match format {
            DrawFormat::Csv(names) => {
                let mut writer = csv::Writer::from_writer(&mut *out);
                write_row(&mut writer, names)?;
                writer.flush()?;
            }
            DrawFormat::Npy => {
                ensure!(count.is_multiple_of(chains), "an array needs chains of one length");
                out.write_all(&npy_header((chains, count / chains, dimension)))?;
            }
        }
        let queue = Mutex::new(Queue { out, due: 0, early: BTreeMap::new() });
        Ok(Self { format, dimension, queue })
    }

    /// Takes a run of whole points. It waits while another thread writes, so a slow reader slows
    /// the formatting and does not fill the memory.
    pub fn put(&self, number: usize, points: &[f64]) -> Result<()> {
        let bytes = match self.format {
            DrawFormat::Csv(_) => Cow::Owned(format_rows(points, self.dimension)),
            DrawFormat::Npy => Cow::Borrowed(bytemuck::cast_slice(points)),
        };
        let Queue { out, due, early } =
            &mut *self.queue.lock().unwrap_or_else(PoisonError::into_inner);
        if number != *due {
            early.insert(number, bytes.into_owned());
            return Ok(());
        }
        let mut next = Some(bytes);
        while let Some(bytes) = next {
            out.write_all(&bytes)?;
            *due += 1;
            next = early.remove(due).map(Cow::Owned);
        }
        Ok(())
    }
}

fn npy_header(shape: (usize, usize, usize)) -> Vec<u8> {
    let order = if cfg!(target_endian = "big") { '>' } else { '<' };
    let fields = format!("{{'descr': '{order}f8', 'fortran_order': False, 'shape': {shape:?}}}");
    let before = NPY_MAGIC.len() + size_of::<u16>();
    let length = (before + fields.len() + 1).next_multiple_of(NPY_ALIGNMENT) - before;
    let padded = format!("{fields:width$}\n", width = length - 1);
    [NPY_MAGIC, &(length as u16).to_le_bytes(), padded.as_bytes()].concat()
}

/// Each number gets the fewest digits that read back as itself.
fn format_rows(points: &[f64], dimension: usize) -> Vec<u8> {
    /// Most numbers take no more bytes than this, with their comma.
    const USUAL_WIDTH: usize = 21;
    let mut digits = zmij::Buffer::new();
    let mut rows = Vec::with_capacity(USUAL_WIDTH * points.len());
    for point in points.chunks_exact(dimension) {
        for &x in point {
            rows.extend_from_slice(digits.format(x).as_bytes());
            rows.push(b',');
        }
        rows.pop();
        rows.push(b'\n');
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_number_reads_back_in_its_place() {
        let numbers: Vec<f64> = (0..60_000).map(|i| f64::from(i).tan().powi(i % 40)).collect();
        let mut text = Vec::new();
        let format = DrawFormat::Csv(["a", "b", "c"].map(String::from).into());
        let writer = DrawWriter::new(&mut text, &format, (1, 20_000, 3)).unwrap();
        for run in [1, 3, 0, 4, 2] {
            writer.put(run, &numbers[12_000 * run..][..12_000]).unwrap();
        }
        let mut table = csv::Reader::from_reader(&text[..]);
        assert!(table.deserialize::<[f64; 3]>().flat_map(Result::unwrap).eq(numbers));
    }
}
