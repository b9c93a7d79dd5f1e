//! The flags that name a polytope or a model and change its bounds, and the way from there to a body.

use std::path::PathBuf;

use clap::Args;
use nix::sys::resource::{Resource, getrlimit};
use shiftbench_base::numbers::{self, brief, parse_bound};
use shiftbench_base::text::{excerpt, some_of};
use shiftbench_base::{Locate, Result, ensure, invalid, progress};
use shiftbench_polytope::internal::{Format, read_model_and_format};
use shiftbench_polytope::{Body, Model, PresolveOptions};
use sysinfo::System;

use super::output::{warn, warned};
use super::refusal::explained;

/// A model whose dense matrix has at most this many entries needs under 10 MB. Asking the system how
/// much there is would be a noticeable part of its job.
const SMALL: usize = 100_000;

#[derive(Args)]
pub(super) struct ModelSource {
    /// SBML, COBRA JSON, MPS, LP, a cdd or lrs .ine file, or CSV rows a1,…,ad,b that mean a·x ≤ b
    pub polytope: PathBuf,
    /// Replace a column's bounds. An empty side is kept, and NAME=VALUE fixes the column
    #[arg(long = "bound", value_name = "NAME=LOW:HIGH", value_parser = new_bounds)]
    bounds: Vec<NewBounds>,
    /// Replace the infinite bounds of columns by ±B
    #[arg(long, value_name = "B", allow_negative_numbers = true)]
    clip: Option<f64>,
    /// If no point is feasible, let each bound that conflicts move by up to T
    #[arg(long, value_name = "T", default_value_t = 0.0, allow_negative_numbers = true)]
    tolerance: f64,
    /// Refuse a model that would need more memory than this [default: what is available]
    #[arg(long, value_name = "GB", value_parser = gigabytes)]
    memory: Option<u64>,
}

fn gigabytes(text: &str) -> Result<u64> {
    let gigabytes = numbers::parse(text)?;
    ensure!(gigabytes > 0.0, "it must be above 0");
    Ok((1e9 * gigabytes) as u64)
}

/// The bytes that the machine has to spare, within the limits of a container and of `ulimit -v`.
fn available_memory() -> Option<u64> {
    let mut system = System::new().ok()?;
    system.refresh_memory();
    let container = system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory);
    let address_space = getrlimit(Resource::RLIMIT_AS).map_or(u64::MAX, |(soft, _)| soft);
    Some(system.available_memory().min(container).min(address_space))
}

/// What `--bound` asks for.
#[derive(Clone)]
struct NewBounds {
    name: String,
    lower: Option<f64>,
    upper: Option<f64>,
}

fn new_bounds(text: &str) -> Result<NewBounds> {
    let malformed = || invalid!("expected NAME=LOW:HIGH or NAME=VALUE");
    // A name may hold any character, and a number holds neither of these.
    let (name, range) = text.rsplit_once('=').ok_or_else(malformed)?;
    let (lower, upper) = range.split_once(':').unwrap_or((range, range));
    let side = |text: &str| (!text.is_empty()).then(|| parse_bound(text)).transpose();
    let lower = side(lower.trim())?;
    let upper = side(upper.trim())?;
    match (lower, upper) {
        (None, None) => return Err(malformed()),
        (Some(lower), Some(upper)) => ensure!(lower <= upper, "{lower} is above {upper}"),
        _ => {}
    }
    Ok(NewBounds { name: name.trim().to_owned(), lower, upper })
}

impl ModelSource {
    /// The file's model, with the bounds that the flags ask for.
    pub fn read(&self) -> Result<(Model, Format)> {
        progress::begin("Reading the file", None);
        let (mut model, format) = warned(read_model_and_format(&self.polytope)?);
        for bounds in &self.bounds {
            bounds.apply(&mut model).at(|| "--bound")?;
        }
        if let Some(clip) = self.clip {
            model.clip(clip).at(|| "--clip")?;
        }
        Ok((model, format))
    }

    /// Reduces the model to a body, or says why it has none.
    pub fn presolve(&self, model: &Model, allow_unbounded: bool) -> Result<Body> {
        let mut options = PresolveOptions::default();
        options.tolerance = self.tolerance;
        options.allow_unbounded = allow_unbounded;
        let is_large = model.columns().len() * (model.columns().len() + model.rows().len()) > SMALL;
        options.memory = self.memory.or_else(|| is_large.then(available_memory).flatten());
        let changed: Vec<&str> = self.bounds.iter().map(|bounds| &*bounds.name).collect();
        let body = Body::from_model(model, &options)
            .map_err(|error| explained(error, model, &changed, &options))
            .at(|| self.polytope.display())?;
        if body.relaxation() > 0.0 {
            warn(format!(
                "{}: some bounds conflict, and were moved by up to {} so that they meet",
                self.polytope.display(),
                brief(body.relaxation(), 3)
            ));
        }
        Ok(body)
    }
}

impl NewBounds {
    fn apply(&self, model: &mut Model) -> Result<()> {
        let number = column_named(model, &self.name)?;
        let column = &model.columns()[number];
        let lower = self.lower.unwrap_or(column.lower);
        let upper = self.upper.unwrap_or(column.upper);
        model.set_bounds(number, lower, upper)
    }
}

/// Finds a column that a flag names. If there is none, the error offers those with similar names.
pub(super) fn column_named(model: &Model, name: &str) -> Result<usize> {
    model.find_column(name).ok_or_else(|| {
        let names: Vec<&str> = model.columns().iter().map(|column| &*column.name).collect();
        let similar: Vec<&str> =
            names.iter().copied().filter(|other| are_similar(name, other)).collect();
        let offer = if similar.is_empty() {
            format!("the columns are {}", some_of(&names))
        } else {
            format!("try {}", some_of(&similar))
        };
        invalid!("there is no column `{}`: {offer}", excerpt(name))
    })
}

/// Tools spell one reaction as `R_EX_glc__D_e`, `EX_glc_D(e)` or `EX_glc_D[e]`, so only letters and
/// digits are compared, and one name may be a part of the other.
fn are_similar(typed: &str, name: &str) -> bool {
    let letters = |name: &str| name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    let typed = letters(typed);
    let name = letters(name);
    name.contains(&typed) || 2 * name.len() > typed.len() && typed.contains(&name)
}
