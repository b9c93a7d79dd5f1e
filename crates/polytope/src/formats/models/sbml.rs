//! Metabolic networks in SBML: a column for each reaction, and a row for each species, whose
//! production must equal its consumption.
//!
//! A flux's bounds are found in one of three places. Version 2 of the `fbc` package names a
//! parameter in an attribute of the reaction. Version 1 lists `fluxBound` elements. Before `fbc`,
//! COBRA tools put the parameters `LOWER_BOUND` and `UPPER_BOUND` in the reaction's kinetic law.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use shiftbench_base::numbers::{self, parse_bound};
use shiftbench_base::text::{excerpt, some_of};
use shiftbench_base::{Locate, Result, ensure, invalid};

use super::draft::{COBRA_BOUND, Draft};
use super::xml::{Element, line, visit_elements};
use crate::geometry::{Model, Relation};

pub(super) fn parse(text: &str, warnings: &mut Vec<String>) -> Result<Model> {
    let mut document = Document::default();
    visit_elements(text, |element| document.read(element))?;
    ensure!(!document.reactions.is_empty(), "the file has no reactions");
    document.check_flux_bounds(text)?;
    document.drop_leftover_bounds(warnings);
    document.balance_exchanged_species(warnings);

    let mut draft = Draft::default();
    let mut row_of_species = HashMap::new();
    for Species { id, is_boundary, offset } in &document.species {
        // The network may make or use any amount of a boundary species, so it has no balance.
        let row = (!is_boundary).then(|| draft.declare_row(&shown_name(id, "M_")));
        row_of_species.insert(id.as_str(), row.transpose().at(|| line(text, *offset))?);
    }
    // Version 1 of fbc lists only the bounds that exist. Elsewhere COBRA tools fill in their own.
    let ceiling = if document.is_fbc_version_1 { f64::INFINITY } else { COBRA_BOUND };
    let mut defaulted = Vec::new();
    for reaction in &document.reactions {
        let place =
            || format!("{}, reaction `{}`", line(text, reaction.offset), excerpt(&reaction.id));
        let name = shown_name(&reaction.id, "R_");
        let lower = document.stated_bound(reaction, 0).at(place)?;
        let upper = document.stated_bound(reaction, 1).at(place)?;
        let floor = if reaction.is_reversible { -ceiling } else { 0.0 };
        let column =
            draft.add_column(&name, lower.unwrap_or(floor), upper.unwrap_or(ceiling)).at(place)?;
        if lower.is_none() || upper.is_none() {
            defaulted.push(name);
        }
        for participant @ Participant { species, .. } in &reaction.participants {
            let unknown = || invalid!("there is no species `{}`", excerpt(species));
            if let Some(row) = *row_of_species.get(&**species).ok_or_else(unknown).at(place)? {
                let amount = document.stoichiometry(participant).at(place)?;
                draft.rows[row].entries.push((column, amount));
            }
        }
    }
    if !defaulted.is_empty() && !document.is_fbc_version_1 {
        warnings.push(format!(
            "a bound is missing for {}; it is taken as ±{COBRA_BOUND}, or as 0 below an \
             irreversible reaction",
            some_of(&defaulted)
        ));
    }
    draft.finish()
}

/// The parts of a document that decide which fluxes are feasible. They may come in any order, so
/// references are followed only once all are read.
#[derive(Default)]
struct Document {
    level: u8,
    is_fbc_version_1: bool,
    species: Vec<Species>,
    reactions: Vec<Reaction>,
    /// The text of each global parameter's value. Those that bound no flux may have none.
    parameters: HashMap<String, Option<String>>,
    /// The parameters and stoichiometries whose stated values a formula replaces.
    computed: HashSet<String>,
    /// For each reaction that has a `fluxBound`, where its first one starts, and its two bounds.
    flux_bounds: HashMap<String, (usize, [Option<f64>; 2])>,
}

struct Species {
    id: String,
    is_boundary: bool,
    offset: usize,
}

struct Reaction {
    id: String,
    is_reversible: bool,
    /// The parameters that hold the lower and the upper bound.
    bound_parameters: [Option<String>; 2],
    /// The lower and the upper bound, where the kinetic law gives them.
    bounds: [Option<f64>; 2],
    participants: Vec<Participant>,
    offset: usize,
}

/// A reactant or a product.
struct Participant {
    id: Option<String>,
    species: String,
    /// Negative for a reactant.
    stoichiometry: Option<f64>,
}

impl Document {
    fn read(&mut self, element: &Element) -> Result<()> {
        match element.path {
            ["sbml"] => self.read_root(element),
            [root] => Err(invalid!("this is not SBML: its root element is <{}>", excerpt(root))),
            [_, "model", path @ ..] => self.read_in_model(path, element),
            _ => Ok(()),
        }
    }

    fn read_root(&mut self, element: &Element) -> Result<()> {
        ensure!(self.level == 0, "a second <sbml>; a file holds one model");
        self.level = match element.required("level")?.as_str() {
            "2" => 2,
            "3" => 3,
            other => {
                return Err(invalid!("SBML level {} is not read, only 2 and 3", excerpt(other)));
            }
        };
        self.is_fbc_version_1 = element.declares_namespace("/fbc/version1");
        Ok(())
    }

    fn read_in_model(&mut self, path: &[&str], element: &Element) -> Result<()> {
        match path {
            ["listOfSpecies", "species"] => self.species.push(Species {
                id: element.required("id")?,
                is_boundary: element.boolean("boundaryCondition")?.unwrap_or(false),
                offset: element.offset,
            }),
            ["listOfParameters", "parameter"] => {
                let id = element.required("id")?;
                let earlier = self.parameters.insert(id.clone(), element.attribute("value")?);
                ensure!(earlier.is_none(), "there are two parameters `{}`", excerpt(&id));
            }
            ["listOfInitialAssignments", "initialAssignment"] => {
                self.computed.insert(element.required("symbol")?);
            }
            ["listOfRules", "assignmentRule" | "rateRule"] => {
                self.computed.insert(element.required("variable")?);
            }
            ["listOfFluxBounds", "fluxBound"] => self.read_flux_bound(element)?,
            ["listOfReactions", "reaction"] => self.reactions.push(Reaction::read(element)?),
            ["listOfReactions", "reaction", path @ ..] => {
                let reaction = self.reactions.last_mut().expect("its start came first");
                reaction.read_part(path, element, self.level)?;
            }
            ["listOfUserDefinedConstraints", _] => {
                return Err(invalid!(
                    "the user-defined constraints of fbc version 3 are not read: write the \
                     model's linear program as MPS or LP"
                ));
            }
            ["listOfSubmodels", _] => {
                return Err(invalid!("the model has submodels: flatten it first, as libSBML can"));
            }
            _ => {}
        }
        Ok(())
    }

    /// Every `fluxBound` must hold, so several on one side of a reaction leave the tightest.
    fn read_flux_bound(&mut self, element: &Element) -> Result<()> {
        let value = parse_bound(&element.required("value")?)?;
        // A strict inequality differs from a weak one by a set of no volume.
        let [lower, upper] = match element.required("operation")?.as_str() {
            "greaterEqual" | "greater" => Relation::AtLeast.sides(value),
            "lessEqual" | "less" => Relation::AtMost.sides(value),
            "equal" => Relation::Equal.sides(value),
            other => return Err(invalid!("`{}` is no operation of a flux bound", excerpt(other))),
        };
        let known = self.flux_bounds.entry(element.required("reaction")?);
        let (_, [low, high]) = known.or_insert((element.offset, [None; 2]));
        *low = low.iter().copied().chain(lower).reduce(f64::max);
        *high = high.iter().copied().chain(upper).reduce(f64::min);
        Ok(())
    }

    fn check_flux_bounds(&self, text: &str) -> Result<()> {
        let known: HashSet<&String> = self.reactions.iter().map(|reaction| &reaction.id).collect();
        let strays = self.flux_bounds.iter().filter(|(id, _)| !known.contains(id));
        let Some((offset, id)) = strays.map(|(id, (offset, _))| (*offset, id)).min() else {
            return Ok(());
        };
        Err(invalid!("there is no reaction `{}` to bound", excerpt(id)).at(line(text, offset)))
    }

    /// Where fbc gives bounds, those in kinetic laws are left over from before the conversion to it.
    fn drop_leftover_bounds(&mut self, warnings: &mut Vec<String>) {
        let names_parameter = |reaction: &Reaction| reaction.bound_parameters != [None, None];
        if self.flux_bounds.is_empty() && !self.reactions.iter().any(names_parameter) {
            return;
        }
        let mut unreplaced = Vec::new();
        for reaction in &mut self.reactions {
            let has_leftover = std::mem::take(&mut reaction.bounds) != [None; 2];
            let is_replaced =
                names_parameter(reaction) || self.flux_bounds.contains_key(&reaction.id);
            if has_leftover && !is_replaced {
                unreplaced.push(shown_name(&reaction.id, "R_"));
            }
        }
        if !unreplaced.is_empty() {
            warnings.push(format!(
                "the model's bounds are given by fbc, so those in the kinetic laws of {} are not used",
                some_of(&unreplaced)
            ));
        }
    }

    /// An exchange reaction limits the supply of a species only if the species has a balance, so
    /// one that has an exchange gets a balance even if it is marked as a boundary.
    ///
    /// Such an exchange has only boundary species, and just one of them is in any other reaction.
    fn balance_exchanged_species(&mut self, warnings: &mut Vec<String>) {
        let boundary = self.species.iter().filter(|species| species.is_boundary);
        let mut uses: HashMap<&str, usize> = boundary.map(|species| (&*species.id, 0)).collect();
        for id in self.reactions.iter().flat_map(Reaction::species) {
            uses.entry(id).and_modify(|count| *count += 1);
        }
        let exchanged = |reaction: &Reaction| {
            let shared = reaction.species().filter(|id| uses.get(id) != Some(&1));
            shared.exactly_one().ok().filter(|id| uses.contains_key(id)).map(str::to_owned)
        };
        let exchanged: HashSet<String> = self.reactions.iter().filter_map(exchanged).collect();
        let mut names = Vec::new();
        for species in self.species.iter_mut().filter(|species| exchanged.contains(&species.id)) {
            species.is_boundary = false;
            names.push(shown_name(&species.id, "M_"));
        }
        if !names.is_empty() {
            warnings.push(format!(
                "these species are marked as boundaries, but are balanced so that the bounds of \
                 their exchange reactions hold: {}",
                some_of(&names)
            ));
        }
    }

    /// The lower bound for side 0 and the upper one for side 1, if the file gives it.
    fn stated_bound(&self, reaction: &Reaction, side: usize) -> Result<Option<f64>> {
        match (&reaction.bound_parameters[side], self.flux_bounds.get(&reaction.id)) {
            (Some(id), _) => {
                self.parameter(id).at(|| format!("parameter `{}`", excerpt(id))).map(Some)
            }
            (None, Some((_, bounds))) => Ok(bounds[side]),
            (None, None) => Ok(reaction.bounds[side]),
        }
    }

    fn parameter(&self, id: &str) -> Result<f64> {
        ensure!(!self.computed.contains(id), "a formula sets it, and formulas are not evaluated");
        let value =
            self.parameters.get(id).ok_or_else(|| invalid!("the model does not define it"))?;
        parse_bound(value.as_deref().ok_or_else(|| invalid!("it has no `value`"))?)
    }

    fn stoichiometry(&self, participant: &Participant) -> Result<f64> {
        let species = || excerpt(&participant.species);
        ensure!(
            !participant.id.as_ref().is_some_and(|id| self.computed.contains(id)),
            "a formula sets the stoichiometry of `{}`, and formulas are not evaluated",
            species()
        );
        participant.stoichiometry.ok_or_else(|| invalid!("`{}` has no `stoichiometry`", species()))
    }
}

impl Reaction {
    fn read(element: &Element) -> Result<Self> {
        let parameter = |name| element.attribute(name).map(|id| id.filter(|id| !id.is_empty()));
        Ok(Self {
            id: element.required("id")?,
            is_reversible: element.boolean("reversible")?.unwrap_or(true),
            bound_parameters: [parameter("lowerFluxBound")?, parameter("upperFluxBound")?],
            bounds: [None; 2],
            participants: Vec::new(),
            offset: element.offset,
        })
    }

    fn species(&self) -> impl Iterator<Item = &str> {
        self.participants.iter().map(|participant| &*participant.species).unique()
    }

    fn read_part(&mut self, path: &[&str], element: &Element, level: u8) -> Result<()> {
        match path {
            [list @ ("listOfReactants" | "listOfProducts"), "speciesReference"] => {
                let sign = if *list == "listOfReactants" { -1.0 } else { 1.0 };
                let amount = match element.attribute("stoichiometry")? {
                    Some(text) => Some(numbers::parse(&text).at(|| "`stoichiometry`")?),
                    // Level 3 has no defaults.
                    None => (level == 2).then_some(1.0),
                };
                self.participants.push(Participant {
                    id: element.attribute("id")?,
                    species: element.required("species")?,
                    stoichiometry: amount.map(|amount| sign * amount),
                });
            }
            [_, "speciesReference", "stoichiometryMath"] => {
                return Err(invalid!(
                    "a formula sets a stoichiometry of `{}`, and formulas are not evaluated",
                    excerpt(&self.id)
                ));
            }
            ["kineticLaw", _, "parameter" | "localParameter"] => {
                let id = element.attribute("id")?.unwrap_or_default();
                let side = ["LOWER_BOUND", "UPPER_BOUND"].iter().position(|&name| name == id);
                if let Some(side) = side {
                    self.bounds[side] = Some(parse_bound(&element.required("value")?).at(|| &id)?);
                }
            }
            _ => {}
        }
        Ok(())
    }
}

/// An identifier as cobrapy shows it. SBML allows only letters, digits and underscores, so cobrapy
/// writes any other character as its code, as in `__45__`, and adds a prefix.
fn shown_name(id: &str, prefix: &str) -> String {
    let mut name = String::new();
    let mut rest = id;
    while let Some(next) = rest.chars().next() {
        let (character, tail) = escaped(rest).unwrap_or((next, &rest[next.len_utf8()..]));
        name.push(character);
        rest = tail;
    }
    name.strip_prefix(prefix).filter(|rest| !rest.is_empty()).unwrap_or(&name).to_owned()
}

/// The character whose code starts the text, and what follows it.
fn escaped(text: &str) -> Option<(char, &str)> {
    let inner = text.strip_prefix("__")?;
    let (code, rest) = inner.split_at(inner.find(|c: char| !c.is_ascii_digit())?);
    let character = char::from_u32(code.parse().ok()?).filter(|c| !c.is_control())?;
    Some((character, rest.strip_prefix("__")?))
}
