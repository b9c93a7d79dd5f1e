//! The two linear programs that preparation solves.

use microlp::{ComparisonOp, OptimizationDirection, Problem, Solution, Variable};
use nalgebra::{DMatrix, DVector};

use crate::base::{Error, Result, Work};

const FREE: (f64, f64) = (f64::NEG_INFINITY, f64::INFINITY);

/// The largest ball inside unit rows. A negative radius says by how much they must be relaxed.
pub(super) struct Ball {
    pub centre: DVector<f64>,
    pub radius: f64,
    /// Each row's dual value: the rows with a positive one are those that hold the ball in.
    pub pressures: Vec<f64>,
}

/// Finds the largest inner ball, or any of radius 1 if that fits.
pub(super) fn inner_ball(
    normals: &DMatrix<f64>,
    offsets: &DVector<f64>,
    work: &mut Work,
) -> Result<Ball> {
    let mut problem = Problem::new(OptimizationDirection::Maximize);
    let centre: Vec<_> = (0..normals.ncols()).map(|_| problem.add_var(0.0, FREE)).collect();
    let radius = problem.add_var(1.0, (f64::NEG_INFINITY, 1.0));
    for (row, &offset) in offsets.iter().enumerate() {
        let terms = terms(normals, row, &centre).chain([(radius, 1.0)]);
        problem.add_constraint(terms, ComparisonOp::Le, offset);
    }
    let solution = solve(&problem, normals, work)?;
    Ok(Ball {
        centre: DVector::from_iterator(centre.len(), centre.iter().map(|&x| solution.var_value(x))),
        radius: solution.var_value(radius),
        pressures: solution.duals().unwrap_or_default().to_vec(),
    })
}

/// The greatest value of `direction`·y under the given rows, which must bound it.
pub(super) fn support(
    normals: &DMatrix<f64>,
    rows: impl Iterator<Item = (usize, f64)>,
    direction: impl Iterator<Item = f64>,
    work: &mut Work,
) -> Result<f64> {
    let mut problem = Problem::new(OptimizationDirection::Maximize);
    let point: Vec<_> = direction.map(|gain| problem.add_var(gain, FREE)).collect();
    for (row, offset) in rows {
        problem.add_constraint(terms(normals, row, &point), ComparisonOp::Le, offset);
    }
    Ok(solve(&problem, normals, work)?.objective())
}

fn terms(
    normals: &DMatrix<f64>,
    row: usize,
    point: &[Variable],
) -> impl Iterator<Item = (Variable, f64)> {
    let term = move |(column, &variable)| (variable, normals[(row, column)]);
    point.iter().enumerate().map(term).filter(|&(_, coefficient)| coefficient != 0.0)
}

fn solve(problem: &Problem, normals: &DMatrix<f64>, work: &mut Work) -> Result<Solution> {
    // Both programs are feasible and bounded by construction, so any failure is numerical.
    let failed = |why: &str| Error::IllConditioned(format!("a linear program failed ({why})"));
    let outcome = problem.solve().map_err(|_| failed("it lost feasibility"))?;
    let solution = outcome.into_solution().map_err(|_| failed("it did not finish"))?;
    *work += Work::rows((solution.stats().lp_iterations as usize + 1) * normals.len());
    Ok(solution)
}
