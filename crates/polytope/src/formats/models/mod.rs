//! The files that describe a polytope: metabolic networks, linear programs and plain lists of rows.
//! Each is read as a [`Model`].

mod cobra;
mod dense;
mod digits;
mod draft;
mod ine;
mod lp;
mod mps;
mod program;
mod rows;
mod sbml;
#[cfg(test)]
mod tests;
mod writing;
mod xml;

use std::path::Path;

use shiftbench_base::{Loaded, Result, ensure, has_extension, invalid, json, load};

pub use self::dense::{numbered_name, polytope_of};
pub use self::writing::{write_map, write_polytope, write_polytope_as};
use crate::geometry::Model;

/// Reads SBML, COBRA JSON, MPS, LP, a cdd or lrs `.ine` file, or CSV rows `a₁,…,a_d,b` that mean
/// a·x ≤ b. The format is known by the file's extension, or else by its contents.
///
/// The columns have the file's names for them, or `x1`, `x2`, … if it has none.
pub fn read_model(path: impl AsRef<Path>) -> Result<Loaded<Model>> {
    Ok(read_model_and_format(path.as_ref())?.map(|(model, _)| model))
}

/// As [`read_model`], with the format that the file was found to have.
pub fn read_model_and_format(path: &Path) -> Result<Loaded<(Model, Format)>> {
    load(path, |text, warnings| {
        let format = Format::of(path, text)?;
        Ok((format.parse(text, warnings)?, format))
    })
}

/// A kind of file that describes a polytope.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    /// A metabolic network in SBML.
    Sbml,
    /// A metabolic network in COBRA's JSON.
    CobraJson,
    /// A linear program in MPS.
    Mps,
    /// A linear program in the LP format.
    Lp,
    /// The H-representation of cdd and lrs.
    Ine,
    /// CSV with a row for each inequality.
    Rows,
}

impl Format {
    const EXTENSIONS: [(&str, Self); 6] = [
        (".xml", Self::Sbml),
        (".sbml", Self::Sbml),
        (".json", Self::CobraJson),
        (".mps", Self::Mps),
        (".lp", Self::Lp),
        (".ine", Self::Ine),
    ];

    /// Formats that COBRA tools also write.
    const UNREAD: [&str; 3] = [".mat", ".yml", ".yaml"];

    /// Whether the format is a plain list of rows, in which names are optional.
    pub fn is_plain(self) -> bool {
        matches!(self, Self::Ine | Self::Rows)
    }

    fn of(path: &Path, text: &str) -> Result<Self> {
        ensure!(!text.trim().is_empty(), "the file is empty");
        if let Some(extension) =
            Self::UNREAD.iter().find(|extension| has_extension(path, extension))
        {
            return Err(invalid!("{extension} files are not read: save the model as SBML or JSON"));
        }
        let named = Self::EXTENSIONS.iter().find(|(extension, _)| has_extension(path, extension));
        Ok(named.map_or_else(|| Self::of_contents(text), |&(_, format)| format))
    }

    fn of_contents(text: &str) -> Self {
        let start = text.trim_start();
        if ["<?xml", "<sbml", "<!--"].iter().any(|opening| start.starts_with(opening)) {
            Self::Sbml
        } else if json::is_object(text) {
            Self::CobraJson
        } else if mps::is_mps(text) {
            Self::Mps
        } else if ine::has_begin(text) {
            Self::Ine
        } else if lp::is_lp(text) {
            Self::Lp
        } else {
            Self::Rows
        }
    }

    fn parse(self, text: &str, warnings: &mut Vec<String>) -> Result<Model> {
        match self {
            Self::Sbml => sbml::parse(text, warnings),
            Self::CobraJson => cobra::parse(text, warnings),
            Self::Mps => mps::parse(text, warnings),
            Self::Lp => lp::parse(text, warnings),
            Self::Ine => ine::parse(text, warnings),
            Self::Rows => rows::parse(text, warnings),
        }
    }
}
