//! Finds where a thin region that gains crosses others.
//!
//! [Grafts](super::grafts) reach such a place in a box, if the regions limit different axes.
//! Anywhere else the crossing must be measured as a region of its own.

use std::collections::VecDeque;
use std::iter::repeat_with;

use super::context::Context;
use super::region::Region;
use super::suspects::{Reason, Suspect};

/// The thin regions that are remembered. Picks are random, so this allows a few for each peak.
const KEPT: usize = 16;
/// The particles that are tried, so that a region is usually crossed once it has a tenth of them.
const DRAWS: usize = 16;

/// The latest thin regions that have gained, the newest first.
#[derive(Default)]
pub(super) struct Crossings(VecDeque<Region>);

impl Crossings {
    /// Remembers a thin region that gains. Returns its crossing with the earlier ones that
    /// hold a particle, where weight grows now, and with all of them, where it will grow most.
    pub fn of(
        &mut self,
        context: &Context,
        suspect: &Suspect,
        draw_particle: impl FnMut() -> Vec<f64>,
    ) -> Vec<Suspect> {
        let region = &suspect.region;
        let near = repeat_with(draw_particle).take(DRAWS).find_map(|particle| {
            let holders = self.0.iter().filter(|earlier| earlier.contains(&particle));
            crossing(context, region, holders).filter(|near| !near.contains(&particle))
        });
        let known = near.as_ref().map_or(0, |near| near.sides.len());
        let far = crossing(context, region, self.0.iter()).filter(|far| far.sides.len() != known);
        self.0.truncate(KEPT - 1);
        self.0.push_front(region.clone());
        let found = [(near, Reason::Gaining), (far, Reason::Crossing)].into_iter();
        found
            .filter_map(|(region, reason)| Some(Suspect { region: region?, reason, ..*suspect }))
            .collect()
    }
}

/// A region's intersection with others, but for any rival peaks that lie plainly apart from it.
/// `None` if that limits no new direction, or only those that grafts take care of.
fn crossing<'a>(
    context: &Context,
    region: &Region,
    others: impl Iterator<Item = &'a Region>,
) -> Option<Region> {
    let shares_an_axis = |other: &Region| {
        (0..context.dimension()).any(|axis| region.limits(axis) && other.limits(axis))
    };
    let mut crossing = region.clone().tightened()?;
    let mut is_new = false;
    for other in others {
        let sides = [&crossing.sides[..], &other.sides].concat();
        if let Some(both) = (Region { sides }).tightened() {
            let adds_a_side = both.sides.len() > crossing.sides.len();
            is_new |= adds_a_side && (!context.is_box() || shares_an_axis(other));
            crossing = both;
        }
    }
    is_new.then_some(crossing)
}
