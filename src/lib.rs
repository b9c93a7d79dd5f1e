mod base;
mod geometry;
pub use base::*;
pub use geometry::*;
mod sampling;
pub use sampling::*;
