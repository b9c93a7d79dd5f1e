//! Picks, from a round's terms, the regions whose weight should be measured directly.

use std::borrow::Cow;
use std::cmp::Ordering;

use itertools::Itertools;
use rand::RngExt;
use shiftbench_base::simd::dot;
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

pub(super) struct Suspects {
    /// In the user's coordinates.
    probes: Vec<Vec<f64>>,
    /// What regions must still gain before the next is picked.
    countdown: f64,
    /// The sides of the latest picks, the newest first.
    picks: Vec<Vec<HalfSpace>>,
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
        let (sample, work) = context.uniform_sample(PROBES, seed)?;
        let locate = |index| {
            let mut point = vec![0.0; context.dimension()];
            context.history.frame().locate(&sample.point(index).collect_vec(), &mut point);
            point
        };
        let probes = (0..PROBES).map(locate).collect();
        Ok(Self { probes, countdown: PICK_SPACING, picks: Vec::new(), work })
    }

    /// `usual` is the mean size of the expected payoffs so far.
    pub fn among(
        &mut self,
        context: &Context,
        terms: &[Term],
        usual: f64,
        rng: &mut Rng,
    ) -> Vec<Suspect> {
        let mut candidates = self.candidates(terms);
        candidates.retain(|candidate| candidate.size > 0.0);
        candidates.sort_by(|a, b| b.size.total_cmp(&a.size));
        let mut suspects = Vec::new();
        for Candidate { sides, size, gain, is_level } in candidates {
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
            let Some(region) = Region::carried(context.history.frame(), &sides) else { continue };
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
            let region = Region::carried(context.history.frame(), &parts.concat())?.tightened()?;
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
        let mut cuts = Vec::new();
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
                cuts.extend(Cut::of(side, size));
            }
        }
        cuts.sort_by(|a, b| a.compare_normals(b).then(a.level().total_cmp(&b.level())));
        for [low, high] in cuts.array_windows() {
            if low.compare_normals(high).is_eq() && low.level() < high.level() {
                let sides = vec![low.below().opposite(), high.below()].into();
                let size = low.size.max(high.size);
                candidates.push(Candidate { sides, size, gain: size, is_level: true });
            }
        }
        candidates
    }

    /// Roughly the least and the greatest of a term's payoffs, were its region the whole domain.
    fn extremes(&self, term: &Term) -> [f64; 2] {
        let value = |x: &Vec<f64>| {
            let bend: f64 = term.quadratic.iter().zip(x).map(|(row, at)| at * dot(row, x)).sum();
            term.constant + dot(&term.linear, x) - 0.5 * bend
        };
        let values = self.probes[..SIZE_PROBES].iter().map(value);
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

/// The boundary of a half-space, with a sign that makes its normal's first entry positive.
struct Cut<'a> {
    side: &'a HalfSpace,
    sign: f64,
    /// The size of the term that it bounds.
    size: f64,
}

impl<'a> Cut<'a> {
    fn of(side: &'a HalfSpace, size: f64) -> Option<Self> {
        let leading = side.normal.iter().find(|&&entry| entry != 0.0)?;
        Some(Self { side, sign: leading.signum(), size })
    }

    fn level(&self) -> f64 {
        self.sign * self.side.offset
    }

    fn below(&self) -> HalfSpace {
        if self.sign > 0.0 { self.side.clone() } else { self.side.opposite() }
    }

    fn compare_normals(&self, other: &Self) -> Ordering {
        let entries = |cut: &Self| {
            let sign = cut.sign;
            cut.side.normal.iter().map(move |entry| sign * entry)
        };
        entries(self).partial_cmp(entries(other)).unwrap_or(Ordering::Equal)
    }
}
