//! How fast a move along each axis changes the point's product with some normals.

use nalgebra::DMatrix;

/// The entries of the normals that are not zero, listed by axis.
pub(crate) struct Rates {
    entries: Vec<(usize, f64)>,
    /// Where each axis's entries begin, and then their total.
    starts: Vec<usize>,
}

impl Rates {
    /// The normals are the columns.
    pub fn of(normals: &DMatrix<f64>) -> Self {
        let mut entries = Vec::new();
        let mut starts = vec![0];
        for axis in 0..normals.nrows() {
            let rates = normals.as_slice().iter().skip(axis).step_by(normals.nrows());
            entries.extend(rates.copied().enumerate().filter(|&(_, rate)| rate != 0.0));
            starts.push(entries.len());
        }
        Self { entries, starts }
    }

    /// The index and the rate of each normal that is not perpendicular to the axis.
    #[inline(always)]
    pub fn along(&self, axis: usize) -> &[(usize, f64)] {
        &self.entries[self.starts[axis]..self.starts[axis + 1]]
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }
}
