//! Holds interleaved chains, in bounded memory, until each can be written whole.

use std::io::{self, Read, Seek, Write};

use tempfile::SpooledTempFile;

/// What all chains together may hold before they move to temporary files. A buffer can be twice
/// its contents, so this keeps them within 256 MB.
const MEMORY: usize = 128 << 20;

pub(crate) struct Spool {
    /// Each chain, with the count of its numbers.
    chains: Vec<(SpooledTempFile, usize)>,
}

impl Spool {
    pub fn new(chains: usize) -> Self {
        Self::within(MEMORY, chains)
    }

    fn within(memory: usize, chains: usize) -> Self {
        Self { chains: (0..chains).map(|_| (SpooledTempFile::new(memory / chains), 0)).collect() }
    }

    pub fn push(&mut self, chain: usize, numbers: &[f64]) -> io::Result<()> {
        let (file, count) = &mut self.chains[chain];
        *count += numbers.len();
        file.write_all(bytemuck::cast_slice(numbers))
    }

    /// Hands over one chain after another, in runs of whole points.
    pub fn drain(
        self,
        dimension: usize,
        mut receive: impl FnMut(&[f64]) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut buffer = vec![0.0; (1usize << 18).next_multiple_of(dimension)];
        for (mut file, mut left) in self.chains {
            file.rewind()?;
            while left > 0 {
                let length = left.min(buffer.len());
                file.read_exact(bytemuck::cast_slice_mut(&mut buffer[..length]))?;
                receive(&buffer[..length])?;
                left -= length;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chains_come_back_whole_after_moving_to_disk() {
        let (mut spool, mut drained) = (Spool::within(1000, 2), Vec::new());
        let numbers: Vec<f64> = (0..600_000).map(f64::from).collect();
        for (first, second) in numbers[..300_000].chunks(3000).zip(numbers[300_000..].chunks(3000))
        {
            spool.push(0, first).and_then(|()| spool.push(1, second)).unwrap();
        }
        assert!(spool.chains.iter().all(|(file, _)| file.is_rolled()));
        let receive = |run: &[f64]| {
            assert_eq!(run.len() % 3, 0);
            drained.extend_from_slice(run);
            Ok(())
        };
        spool.drain(3, receive).unwrap();
        assert_eq!(drained, numbers);
    }
}
