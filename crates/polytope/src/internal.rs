//! The parts that the other shiftbench crates build on. They may change in any release.

pub use crate::formats::draws::DrawFormat;
pub use crate::formats::models::{
    Format, numbered_name, read_model_and_format, write_map, write_polytope_as,
};
pub use crate::formats::stored::StoredDraws;
pub use crate::geometry::affine_frame::AffineFrame;
pub use crate::geometry::refinement::{CellId, Refinement};
pub use crate::geometry::rounding::Paraboloid;
pub use crate::sampling::density::curvature_matrix;
pub use crate::sampling::gaussian::log_tail;
pub use crate::sampling::goodness_of_fit::GoodnessOfFit;
pub use crate::sampling::integral::integrate_each;
pub use crate::sampling::phases::{ANNEALING, PREPARING, STARTING, WALKING};
pub use crate::sampling::rejection::sample_by_rejection;
pub use crate::sampling::target::Target;
pub use crate::sampling::walks::{Chains, HitAndRun, Walker};
