//! Picks the regions whose weight should be measured directly: those of a round's terms, and the
//! places where they overlap or cross earlier ones.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::iter::repeat_with;

use itertools::Itertools;
use rand::RngExt;
use shiftbench_base::simd::dot;
use shiftbench_base::sorting::sorted_by;
use shiftbench_base::{Result, Rng, Seed, Work};
use shiftbench_polytope::HalfSpace;

use super::context::Context;
use super::region::Region;
use crate::payoff::Term;

/// The uniform points against which a region is tested, and those that give a term's size.
const PROBES: usize = 2048;
const SIZE_PROBES: usize = 8;
/// A term is outsized if it is this many times the mean payoff. Ordinary particles would then get
/// much of their estimate from the few of them that fall in its region.
const OUTSIZED: f64 = 16.0;
/// A region is thin if it holds about one probe in this many, which is four points of a replicate.
const THINNESS: usize = 64;
/// An outsized term needs more points than that.
const OUTSIZED_THINNESS: usize = 32;
/// A region that holds about one probe in this many may well have no particle.
const EMPTINESS: usize = 256;
/// Of the regions that pay, one is picked each time that λ times their gains adds up to about this.
pub(super) const PICK_SPACING: f64 = 2.0;
/// Thin regions are picked this many times as often, as a crossing of two grows at twice the rate.
const HASTE_IF_THIN: f64 = 2.0;
/// The most regions that are picked in one round.
const MAX_AT_ONCE: usize = 32;
/// A pick is intersected with up to this many of the earlier ones that are kept.
const MAX_OVERLAPPING: usize = 3;
const PICKS_KEPT: usize = 32;
/// The thin regions that are remembered. Picks are random, so this allows a few for each peak.
const THIN_KEPT: usize = 16;
/// The particles that are tried, so that a region is usually crossed once it has a tenth of them.
const CROSSING_DRAWS: usize = 16;

pub(super) struct Suspects {
    /// In the user's coordinates.
    probes: Vec<Vec<f64>>,
    /// What regions must still gain before the next is picked.
    countdown: f64,
    /// The sides of the latest picks, the newest first.
    picks: Vec<Vec<HalfSpace>>,
    /// The latest thin regions that have gained, the newest first.
    thin: Vec<Region>,
    pub work: Work,
}

pub(super) struct Suspect {
    pub region: Region,
    pub reason: Reason,
    /// Whether it is too small for moves to find.
    pub is_thin: bool,
    /// Roughly how much its payoff differs from that around it.
    pub size: f64,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reason {
    /// It is thin, and its reward or penalty is large enough to count in this round's payoff.
    Outsized,
    /// It gains weight, and its turn has come. Regions are picked in proportion to their gains, so
    /// one that keeps gaining is picked again and again, even if its sides differ in every round.
    Gaining,
    /// It is where a picked region meets earlier ones, and each of them is needed to make it thin.
    Overlap,
    /// It is where more regions than that meet. Like an overlap, it may well have no volume.
    Crossing,
    /// It is thin, but is not to be measured in this round.
    Unmeasured,
}

/// A region whose payoff differs from that around it.
struct Candidate<'a> {
    sides: Cow<'a, [HalfSpace]>,
    size: f64,
    /// Roughly the most by which it pays more than the rest. It is not positive if it cannot gain.
    gain: f64,
    /// Whether its payoff changes only across its sides.
    is_level: bool,
}

impl Suspects {
    pub fn new(context: &Context, seed: Seed) -> Result<Self> {
        let mut work = Work::default();
        let sample = context.uniform(PROBES, seed, &mut work)?;
        let locate = |index| {
            let mut point = vec![0.0; context.dimension()];
            context.history.frame.locate(&sample.point(index).collect_vec(), &mut point);
            point
        };
        let probes = (0..PROBES).map(locate).collect();
        Ok(Self { probes, countdown: PICK_SPACING, picks: Vec::new(), thin: Vec::new(), work })
    }

    /// `usual` is the mean size of the expected payoffs so far.
    pub fn among(
        &mut self,
        context: &Context,
        terms: &[Term],
        usual: f64,
        rng: &mut Rng,
    ) -> Vec<Suspect> {
        let candidates =
            self.candidates(terms).into_iter().filter(|candidate| candidate.size > 0.0);
        let mut suspects = Vec::new();
        for Candidate { sides, size, gain, is_level } in sorted_by(candidates, |own| -own.size) {
            let has_room = suspects.len() < MAX_AT_ONCE;
            let is_thin = self.is_thin(sides.iter(), THINNESS);
            let is_picked = gain > 0.0 && self.is_picked(context, gain, is_thin, rng);
            if is_picked {
                let overlaps = self.thin_overlaps(context, &sides, size, rng);
                suspects.extend(overlaps.into_iter().filter(|_| has_room));
            }
            let is_outsized = has_room
                && size > OUTSIZED * usual
                && self.is_thin(sides.iter(), OUTSIZED_THINNESS);
            let is_gaining = has_room && is_picked;
            let is_unmeasured =
                is_thin && !is_outsized && !is_gaining && self.is_thin(sides.iter(), EMPTINESS);
            if !(is_outsized || is_gaining || is_unmeasured) {
                continue;
            }
            let Some(sides) = context.history.carry(&sides) else { continue };
            let region = Region { sides };
            // Every chord along its axis crosses a slab, so the watch on chords sees a wide one gain.
            let is_watched = is_level && !is_thin && region.is_slab_on_an_axis();
            let reasons = [
                is_outsized.then_some(Reason::Outsized),
                (is_gaining && !is_watched).then_some(Reason::Gaining),
                is_unmeasured.then_some(Reason::Unmeasured),
            ];
            for reason in reasons.into_iter().flatten() {
                suspects.push(Suspect { region: region.clone(), reason, is_thin, size });
            }
        }
        suspects
    }

    /// Remembers a thin region that gains. Returns its crossing with the earlier ones that
    /// hold a particle, where weight grows now, and with all of them, where it will grow most.
    ///
    /// [Grafts](super::grafts) reach such a place in a box, if the regions limit different axes.
    /// Anywhere else the crossing must be measured as a region of its own.
    pub fn crossings(
        &mut self,
        context: &Context,
        suspect: &Suspect,
        draw_particle: impl FnMut() -> Vec<f64>,
    ) -> Vec<Suspect> {
        let region = &suspect.region;
        let near = repeat_with(draw_particle).take(CROSSING_DRAWS).find_map(|particle| {
            let holders = self.thin.iter().filter(|earlier| earlier.contains(&particle));
            crossing(context, region, holders).filter(|near| !near.contains(&particle))
        });
        let known = near.as_ref().map_or(0, |near| near.sides.len());
        let far =
            crossing(context, region, self.thin.iter()).filter(|far| far.sides.len() != known);
        self.thin.truncate(THIN_KEPT - 1);
        self.thin.insert(0, region.clone());
        let near = near.map(|region| Suspect { region, reason: Reason::Gaining, ..*suspect });
        let far = far.map(|region| Suspect { region, reason: Reason::Crossing, ..*suspect });
        near.into_iter().chain(far).collect()
    }

    /// Counts a region's gain, and says whether its turn has come.
    fn is_picked(&mut self, context: &Context, gain: f64, is_thin: bool, rng: &mut Rng) -> bool {
        let haste = if is_thin { HASTE_IF_THIN } else { 1.0 };
        self.countdown -= haste * context.rule.learning_rate() * gain;
        let is_picked = self.countdown < 0.0;
        if is_picked {
            self.countdown = PICK_SPACING * rng.random_range(0.5..1.5);
        }
        is_picked
    }

    /// Records a pick, and intersects it with a random number of the latest. Payoffs add up where
    /// wide regions overlap, and no chord need cross an overlap that is thin in several directions.
    /// Picks that limit only other directions are left out, as they cannot make it any harder to find.
    fn thin_overlaps(
        &mut self,
        context: &Context,
        sides: &[HalfSpace],
        size: f64,
        rng: &mut Rng,
    ) -> Vec<Suspect> {
        let count = rng.random_range(1..=MAX_OVERLAPPING);
        let is_related = |pick: &&Vec<HalfSpace>| {
            pick.iter().cartesian_product(sides).any(|(a, b)| !are_orthogonal(a, b))
        };
        let mut parts = self.picks.iter().filter(is_related).take(count).cloned().collect_vec();
        parts.push(sides.to_vec());
        self.picks.truncate(PICKS_KEPT - 1);
        self.picks.insert(0, sides.to_vec());

        let given = parts.len();
        let suspect = |parts: &[Vec<HalfSpace>], reason| {
            let region = Region::tightened(context.history.carry(&parts.concat())?)?;
            (parts.len() > 1).then_some(Suspect { region, reason, is_thin: true, size })
        };
        let whole = suspect(&parts, Reason::Crossing);
        if whole.is_none() || !self.is_thin(parts.iter().flatten(), THINNESS) {
            return Vec::new();
        }
        // A wide part that is not needed would leave out some of the weight.
        for index in (0..given).rev() {
            let others = parts[..index].iter().chain(&parts[index + 1..]).flatten();
            if self.is_thin(others, THINNESS) {
                parts.remove(index);
            }
        }
        let whole = whole.filter(|_| parts.len() < given);
        suspect(&parts, Reason::Overlap).into_iter().chain(whole).collect()
    }

    /// The region of each term, what each half-space leaves, and the slab between each two
    /// neighbouring parallel cuts.
    fn candidates<'a>(&self, terms: &'a [Term]) -> Vec<Candidate<'a>> {
        let mut candidates = Vec::new();
        for term in terms.iter().filter(|term| !term.region.is_empty()) {
            let [least, most] = self.extremes(term);
            let size = most.max(-least);
            let is_level = least == most || term.as_ridge().is_some();
            let sides = term.region.as_slice().into();
            let [least, most] = within_ridge(term, [least, most]);
            // A concave term may be positive between the probes.
            let gain = if term.quadratic.is_empty() { most } else { size };
            candidates.push(Candidate { sides, size, gain, is_level });
            if let [side] = &term.region[..] {
                let sides = vec![side.opposite()].into();
                candidates.push(Candidate { sides, size, gain: -least, is_level });
            }
        }
        candidates.extend(slabs(&candidates));
        candidates
    }

    /// Roughly the least and the greatest of a term's payoffs, were its region the whole domain.
    fn extremes(&self, term: &Term) -> [f64; 2] {
        let values = self.probes[..SIZE_PROBES].iter().map(|probe| term.formula_at(probe));
        let widen = |[least, most]: [f64; 2], value: f64| [value.min(least), value.max(most)];
        values.fold([f64::MAX, f64::MIN], widen)
    }

    /// An ordinary region is recognised after a few probes.
    fn is_thin<'a>(
        &mut self,
        sides: impl Iterator<Item = &'a HalfSpace> + Clone,
        thinness: usize,
    ) -> bool {
        let mut hits = 0;
        for (tried, probe) in self.probes.iter().enumerate() {
            hits += usize::from(sides.clone().all(|side| side.contains(probe)));
            self.work += Work::rows(probe.len());
            if hits >= 3 + tried / thinness {
                return false;
            }
        }
        true
    }
}

/// Limits the extremes of a term, if it is a ridge, to the payoffs on its own side of the cut.
fn within_ridge(term: &Term, extremes: [f64; 2]) -> [f64; 2] {
    let Some((side, slope)) = term.as_ridge() else { return extremes };
    let at_cut = term.constant + slope * side.offset;
    extremes.map(|value| if slope > 0.0 { value.min(at_cut) } else { value.max(at_cut) })
}

/// Up to the rounding in a file, which rarely holds over seven digits.
fn are_orthogonal(
    HalfSpace { normal: a, .. }: &HalfSpace,
    HalfSpace { normal: b, .. }: &HalfSpace,
) -> bool {
    dot(a, b).abs() <= 1e-6 * (dot(a, a) * dot(b, b)).sqrt()
}

/// The slab between each two neighbouring parallel cuts, where those bound half-spaces.
fn slabs<'a>(candidates: &[Candidate]) -> Vec<Candidate<'a>> {
    // Both sides of each cut are among them. Below it is the one whose normal begins positive.
    let leading = |side: &HalfSpace| side.normal.iter().copied().find(|&entry| entry != 0.0);
    let half_spaces = candidates.iter().filter(|candidate| candidate.sides.len() == 1);
    let cuts = half_spaces.map(|candidate| (&candidate.sides[0], candidate.size));
    let mut cuts =
        cuts.filter(|(side, _)| leading(side).is_some_and(f64::is_sign_positive)).collect_vec();
    cuts.sort_by(|(a, _), (b, _)| {
        let by_normal = a.normal.partial_cmp(&b.normal).unwrap_or(Ordering::Equal);
        by_normal.then(a.offset.total_cmp(&b.offset))
    });
    let mut slabs = Vec::new();
    for &[(low, low_size), (high, high_size)] in cuts.array_windows() {
        if low.normal == high.normal && low.offset < high.offset {
            let sides = vec![low.opposite(), high.clone()].into();
            let size = low_size.max(high_size);
            slabs.push(Candidate { sides, size, gain: size, is_level: true });
        }
    }
    slabs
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
    let mut crossing = Region::tightened(region.sides.clone())?;
    let mut is_new = false;
    for other in others {
        if let Some(both) = Region::tightened([&crossing.sides[..], &other.sides].concat()) {
            let adds_a_side = both.sides.len() > crossing.sides.len();
            is_new |= adds_a_side && (!context.is_box() || shares_an_axis(other));
            crossing = both;
        }
    }
    is_new.then_some(crossing)
}
