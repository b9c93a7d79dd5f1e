//! Holds interleaved chains in a temporary file, until each can be written whole.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

/// One file serves any number of chains. It is not made until something is pushed.
#[derive(Debug)]
pub(crate) struct Spool {
    file: Option<File>,
    /// For each chain, the byte at which each of its runs starts and the count of its numbers.
    runs: Vec<Vec<(u64, usize)>>,
}

impl Spool {
    pub fn new(chains: usize) -> Self {
        Self { file: None, runs: vec![Vec::new(); chains] }
    }

    pub fn push(&mut self, chain: usize, numbers: &[f64]) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile()?),
        };
        self.runs[chain].push((file.seek(SeekFrom::End(0))?, numbers.len()));
        file.write_all(bytemuck::cast_slice(numbers))
    }

    /// Reads back a chain's runs, in order.
    pub fn runs(&self, chain: usize) -> impl Iterator<Item = io::Result<Vec<f64>>> {
        let runs = self.runs[chain].iter();
        runs.filter_map(|&(start, count)| Some(read_run(self.file.as_ref()?, start, count)))
    }
}

fn read_run(mut file: &File, start: u64, count: usize) -> io::Result<Vec<f64>> {
    let mut numbers = vec![0.0; count];
    file.seek(SeekFrom::Start(start))?;
    file.read_exact(bytemuck::cast_slice_mut(&mut numbers))?;
    Ok(numbers)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chains_come_back_whole() {
        let mut spool = Spool::new(3);
        let numbers: Vec<f64> = (0..600_000).map(f64::from).collect();
        for (first, second) in numbers[..300_000].chunks(3000).zip(numbers[300_000..].chunks(3000))
        {
            spool.push(0, first).and_then(|()| spool.push(2, second)).unwrap();
        }
        let mut drained = Vec::new();
        (0..3).for_each(|chain| drained.extend(spool.runs(chain).flat_map(Result::unwrap)));
        assert_eq!(drained, numbers);
    }
}
