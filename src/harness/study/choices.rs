//! The limits within which a run chooses its own trials, as the earlier ones come in.

use serde::{Deserialize, Serialize};
use shiftbench_base::{Result, Value};
use shiftbench_growth::chooser::{Chooser, Grid, Sizes};
use shiftbench_growth::internal::SearchOptions;

use super::{List, Study};

/// A search of a run's builds, which are a line of commits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct History {
    /// One cost, or else CPU time and wall time.
    pub measures: Vec<String>,
    pub search: SearchOptions,
}

/// A size whose values are chosen, with the repetitions, to settle the claims.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SizeRange {
    pub name: String,
    pub ends: [usize; 2],
    /// The budget of time.
    pub seconds: f64,
}

impl SizeRange {
    pub fn chooser(&self) -> Result<Chooser> {
        Chooser::new(Sizes::Range(self.ends[0]..=self.ends[1]), self.seconds)
    }
}

impl Study {
    /// Has the study ask for these values of a size, and these repetitions.
    pub fn set_grid(&mut self, size: &str, Grid { sizes, repetitions }: &Grid) {
        self.repetitions = *repetitions;
        self.set_values(size, sizes.iter().map(|&own| Value::Number(own as f64)).collect());
    }

    /// Takes the grid to which an earlier run of the same range had grown.
    pub fn take_grid(&mut self, size: &str, earlier: &Self) {
        if let Some(values) = earlier.experiments.first().and_then(|own| own.params.get(size)) {
            self.repetitions = earlier.repetitions;
            self.set_values(size, values.items().into());
        }
    }

    /// Gives a parameter these values in every experiment.
    pub fn set_values(&mut self, name: &str, values: Vec<Value>) {
        for experiment in &mut self.experiments {
            experiment.params.insert(name.into(), List::Many(values.clone()));
        }
    }
}
