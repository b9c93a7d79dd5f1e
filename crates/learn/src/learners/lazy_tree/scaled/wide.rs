//! The wide entries, and the rare operations that read and rewrite whole nodes in wide numbers.

use shiftbench_base::simd::Scalar;

use super::{Node, Scaled, ScaledTree, Shares, WIDE_BELOW};
use crate::learners::lazy_tree::MAX_HEIGHT;
use crate::learners::lazy_tree::node::{Rows, SLOTS};
use crate::learners::lazy_tree::operations::{Marks, PUSHING, SEARCHING, SPLITTING};
use crate::support::wide::{Magnitude, Wide, packed};

/// The wide entries of the nodes that have any, by level and number. Their other slots are zero.
#[derive(Default)]
pub(in crate::learners) struct WideRows([Vec<Option<Box<Rows<2>>>>; MAX_HEIGHT + 1]);

impl WideRows {
    #[inline(always)]
    pub(super) fn of(&mut self, node: Node) -> Option<&mut Rows<2>> {
        self.0[node.level].get_mut(node.number as usize)?.as_deref_mut()
    }

    fn place(&mut self, node: Node) -> &mut Option<Box<Rows<2>>> {
        let level = &mut self.0[node.level];
        level.resize(level.len().max(node.number as usize + 1), None);
        &mut level[node.number as usize]
    }

    /// The nodes that have wide entries.
    pub fn count(&self) -> usize {
        self.0.iter().flatten().flatten().count()
    }

    /// The memory reserved.
    pub fn bytes(&self) -> usize {
        let places: usize = self.0.iter().map(Vec::capacity).sum();
        places * size_of::<usize>() + self.count() * size_of::<Rows<2>>()
    }
}

impl ScaledTree {
    /// Multiplies the masses below `key` by any factor, and then divides all by one number to keep
    /// them in range. Returns the mass from `key` on before that division, and the number.
    pub fn scale_below_by_wide(
        &mut self,
        key: f64,
        factor: Wide,
        shares: &impl Shares,
        marks: Marks,
    ) -> [Wide; 2] {
        marks.begin(SEARCHING);
        let tree = &mut self.plain;
        let mut number = tree.root;
        for step in tree.path[..tree.height].iter_mut().rev() {
            let branch = &tree.branches[number as usize];
            *step = (number, branch.intervals.locate(Scalar, key));
            number = branch.children[step.1];
        }
        let (node, leaf) = (Node { level: 0, number }, &mut tree.leaves[number]);
        let mut slot = leaf.locate(Scalar, key);
        tree.operations.searching += SLOTS * (tree.height + 1);

        marks.begin(SPLITTING);
        let ((start, stop), end) = (leaf.interval(slot), leaf.end());
        let mass = leaf.masses.get(slot);
        tree.operations.splitting += leaf.settle(Scalar, slot, key, [mass; 2]);
        if start < key {
            self.share_out(node, slot, mass[0], shares.shares(start, key, stop));
            slot += 1;
        }
        marks.begin(PUSHING);
        let [above, unit] = self.rescale_path(node, slot, factor);
        marks.begin(SPLITTING);
        if self.plain.leaves[number].end() < end {
            self.split(Scalar, node, end);
        }
        [above * Wide::of(self.plain.tag[0]), unit]
    }

    /// Stores these multiples of one entry, whose plain form is given, in its slot and in the next,
    /// for which the plain rows have already made room.
    #[cold]
    pub(super) fn share_out(&mut self, node: Node, slot: usize, plain: f64, shares: [Wide; 2]) {
        let mut whole = Wide::of(plain);
        if let Some(rows) = self.wide.of(node) {
            let wide = rows.get(slot);
            rows.divide(Scalar, slot, [wide; 2]);
            self.plain.operations.splitting += 2 * SLOTS;
            whole = whole + Wide::unpack(wide);
        }
        for (slot, share) in (slot..).zip(shares) {
            self.set_entry(node, slot, whole * share, 1.0);
        }
    }

    /// Shares out the wide entries of a node that has split, and gives each half its total as its
    /// unit. `tag` is the plain form of the factor that the whole had in its parent.
    #[cold]
    pub(super) fn give_units_to_halves(
        &mut self,
        halves: [Node; 2],
        (parent, slot): (Node, usize),
        tag: f64,
    ) {
        if let Some(rows) = self.wide.of(halves[0]) {
            let upper = rows.split_off(packed::ZERO);
            *self.wide.place(halves[1]) = Some(Box::new(upper));
        }
        let units = halves.map(|half| {
            let (entries, totals) = self.read(half);
            self.write_normalised(half, entries, totals)
        });
        self.share_out(parent, slot, tag, units);
    }

    /// Multiplies the masses before a slot of the leaf on the path, in wide numbers, and gives each
    /// node on the path its total as its unit. Returns the mass from that slot on and the root's new
    /// unit, both in the root's old unit.
    #[cold]
    pub(super) fn rescale_path(&mut self, leaf: Node, slot: usize, factor: Wide) -> [Wide; 2] {
        let path = self.plain.path;
        let branches = (1..=self.plain.height).zip(path);
        let branches = branches.map(|(level, (number, slot))| (Node { level, number }, slot));
        let mut above = Wide::ONE;
        let mut unit = Wide::ONE;
        for (node, slot) in std::iter::once((leaf, slot)).chain(branches) {
            let (mut entries, mut totals) = self.read(node);
            let beyond = (slot + 1..SLOTS).map(|i| entries[i] * Wide::of(totals[i]));
            above = beyond.fold(entries[slot] * above, |sum, mass| sum + mass);
            entries[..slot].iter_mut().for_each(|entry| *entry = *entry * factor);
            entries[slot] = entries[slot] * unit;
            totals[slot] = 1.0;
            unit = self.write_normalised(node, entries, totals);
        }
        self.plain.total = [1.0];
        [above, unit]
    }

    /// A node's entries, and the totals that they multiply. Unused slots have entries of zero.
    fn read(&mut self, node: Node) -> ([Wide; SLOTS], [f64; SLOTS]) {
        let tree = &mut self.plain;
        let wide = self.wide.of(node);
        let mut entries = [Wide::ZERO; SLOTS];
        let mut totals = [1.0; SLOTS];
        tree.operations.pushing += 2 * SLOTS;
        for slot in 0..SLOTS {
            let [mass] = tree.intervals(node.level, node.number).masses.get(slot);
            let branch = (node.level > 0).then(|| &tree.branches[node.number as usize]);
            let plain = branch.map_or(mass, |branch| branch.tags.get(slot)[0]);
            if plain > 0.0 {
                entries[slot] = Wide::of(plain);
                totals[slot] = mass / plain;
            } else if let Some(wide) = &wide {
                entries[slot] = Wide::unpack(wide.get(slot));
                if let Some(branch) = branch.filter(|_| !entries[slot].is_zero()) {
                    let child = tree.intervals(node.level - 1, branch.children[slot]);
                    [totals[slot]] = child.total::<Scaled, _, 1>(Scalar);
                    tree.operations.summing += SLOTS;
                }
            }
        }
        (entries, totals)
    }

    /// Stores a node's entries with its total as their unit, and returns that total.
    fn write_normalised(
        &mut self,
        node: Node,
        entries: [Wide; SLOTS],
        totals: [f64; SLOTS],
    ) -> Wide {
        let masses = entries.iter().zip(totals).map(|(&entry, total)| entry * Wide::of(total));
        let unit = masses.fold(Wide::ZERO, |sum, mass| sum + mass);
        for slot in 0..SLOTS {
            self.set_entry(node, slot, entries[slot] / unit, totals[slot]);
        }
        let is_unused = |rows: &mut Rows<2>| (0..SLOTS).all(|slot| rows.get(slot) == packed::ZERO);
        if self.wide.of(node).is_some_and(is_unused) {
            *self.wide.place(node) = None;
        }
        self.plain.operations.summing += 2 * SLOTS;
        self.plain.operations.pushing += 2 * SLOTS;
        unit
    }

    /// Stores an entry in the form that its size calls for, given the total that it multiplies.
    fn set_entry(&mut self, node: Node, slot: usize, entry: Wide, total: f64) {
        let mut plain = entry.get();
        if plain < WIDE_BELOW && !entry.is_zero() {
            let blank = || Box::new(Rows::filled(packed::ZERO));
            self.wide.place(node).get_or_insert_with(blank).set(slot, entry.pack());
            plain = 0.0;
        } else if let Some(rows) = self.wide.of(node) {
            rows.set(slot, packed::ZERO);
        }
        if node.level == 0 {
            self.plain.leaves[node.number].masses.set(slot, [plain]);
        } else {
            let branch = &mut self.plain.branches[node.number as usize];
            branch.tags.set(slot, [plain]);
            branch.intervals.masses.set(slot, [plain * total]);
        }
    }

    /// Calls `visit` with the ends and the mass of every interval, from left to right, in O(n).
    pub fn for_each(&mut self, mut visit: impl FnMut((f64, f64), Wide)) {
        let root = Node { level: self.plain.height, number: self.plain.root };
        let mut stack = vec![(root, Wide::of(self.plain.tag[0]))];
        while let Some((node, unit)) = stack.pop() {
            let (entries, _) = self.read(node);
            let used = (0..SLOTS).filter(|&slot| !entries[slot].is_zero());
            if node.level == 0 {
                let leaf = &self.plain.leaves[node.number];
                used.for_each(|slot| visit(leaf.interval(slot), unit * entries[slot]));
            } else {
                let children = self.plain.branches[node.number as usize].children;
                let child = |slot: usize| Node { level: node.level - 1, number: children[slot] };
                stack.extend(used.rev().map(|slot| (child(slot), unit * entries[slot])));
            }
        }
    }
}
