//! The extension module `shiftbench._native`.
//!
//! It converts between NumPy arrays and the library's types. The Python modules beside it check
//! shapes, supply defaults and hold the documentation.

#![forbid(unsafe_code)]

mod arrays;
mod calls;
mod fitting;
mod measuring;
mod sampling;
mod terms;
mod tuning;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::fitting::{CostModel, Series, judge, quantity, read_costs};
    #[pymodule_export]
    use crate::measuring::{Outcome, bench, time_calls};
    #[pymodule_export]
    use crate::sampling::{Body, Density, Model, diagnose, integrate, sample};
    #[pymodule_export]
    use crate::tuning::{Tunable, Tuner};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
