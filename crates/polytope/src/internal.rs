//! The parts that the other shiftbench crates build on. They may change in any release.

pub use crate::formats::models::{
    Format, numbered_name, polytope_of, read_model_and_format, write_map, write_polytope_as,
};
pub use crate::formats::stored::StoredDraws;
pub use crate::geometry::{AffineFrame, CellId, Paraboloid, Refinement};
pub use crate::sampling::phases::{ANNEALING, PREPARING, STARTING, WALKING};
pub use crate::sampling::walks::{Annealer, Chains, hit_and_run};
pub use crate::sampling::{
    Company, GoodnessOfFit, Target, curvature_matrix, integrate_target, log_tail,
};
