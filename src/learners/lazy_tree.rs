//! A B-tree of intervals with lazy tags, which grows by cutting its intervals.

/// Masses that add, and tags that act on them.
///
/// Laws: `add` and `compose` are associative with `ZERO` and `IDENTITY` as identities,
/// `apply(compose(f, g), x) = apply(f, apply(g, x))`, and `apply` distributes over `add`.
pub(super) trait Algebra {
    type Mass: Copy;
    type Tag: Copy;
    const ZERO: Self::Mass;
    const IDENTITY: Self::Tag;

    fn add(a: Self::Mass, b: Self::Mass) -> Self::Mass;
    fn apply(tag: &Self::Tag, mass: Self::Mass) -> Self::Mass;
    fn compose(outer: &Self::Tag, inner: &Self::Tag) -> Self::Tag;
}

/// Wide enough to be shallow, and narrow enough that pushing a tag down stays cheap.
const FAN: usize = 16;

/// A node's intervals, each running from its start to the next one's.
struct Slots<K, M> {
    count: usize,
    starts: [K; FAN],
    masses: [M; FAN],
}

struct Branch<K, A: Algebra> {
    /// Each child's mass, with its tag already applied.
    slots: Slots<K, A::Mass>,
    children: [u32; FAN],
    /// What has yet to be applied within each child.
    tags: [A::Tag; FAN],
}

/// A partition of `start..end` into intervals with masses. Keys are only compared, never
/// subtracted. Every operation visits one node on each of O(log n) levels.
pub(super) struct LazyTree<K, A: Algebra> {
    leaves: Vec<Slots<K, A::Mass>>,
    branches: Vec<Branch<K, A>>,
    root: usize,
    /// The levels of branches.
    height: usize,
    tag: A::Tag,
    total: A::Mass,
    end: K,
}

impl<K: Copy + PartialOrd, M: Copy> Slots<K, M> {
    fn single(start: K, mass: M) -> Self {
        Self { count: 1, starts: [start; FAN], masses: [mass; FAN] }
    }

    /// The slot that holds `key`. Counting has no branch to mispredict, unlike a binary search.
    #[inline]
    fn locate(&self, key: K) -> usize {
        self.starts[1..self.count].iter().filter(|&&start| start <= key).count()
    }

    #[inline]
    fn end_of(&self, slot: usize, end: K) -> K {
        if slot + 1 < self.count { self.starts[slot + 1] } else { end }
    }

    #[inline]
    fn insert(&mut self, slot: usize, start: K, mass: M) {
        insert(&mut self.starts, slot, self.count, start);
        insert(&mut self.masses, slot, self.count, mass);
        self.count += 1;
    }

    fn split_off(&mut self) -> Self {
        self.count = FAN / 2;
        Self { count: FAN / 2, starts: upper_half(self.starts), masses: upper_half(self.masses) }
    }

    fn map<N: Copy>(&self, convert: impl Fn(M) -> N) -> Slots<K, N> {
        Slots { count: self.count, starts: self.starts, masses: self.masses.map(convert) }
    }
}

#[inline]
fn insert<T: Copy>(items: &mut [T; FAN], slot: usize, count: usize, item: T) {
    items.copy_within(slot..count, slot + 1);
    items[slot] = item;
}

fn upper_half<T: Copy>(mut items: [T; FAN]) -> [T; FAN] {
    items.copy_within(FAN / 2.., 0);
    items
}

/// Applies a tag to each mass, and returns their sum.
#[inline]
fn apply_to<A: Algebra>(tag: &A::Tag, masses: &mut [A::Mass]) -> A::Mass {
    masses.iter_mut().fold(A::ZERO, |sum, mass| {
        *mass = A::apply(tag, *mass);
        A::add(sum, *mass)
    })
}

impl<K: Copy + PartialOrd, A: Algebra> Branch<K, A> {
    /// Applies a tag to a run of children, and returns their total mass.
    #[inline]
    fn apply(&mut self, tag: &A::Tag, run: std::ops::Range<usize>) -> A::Mass {
        let children = self.slots.masses[run.clone()].iter_mut().zip(&mut self.tags[run]);
        children.fold(A::ZERO, |sum, (mass, inner)| {
            (*mass, *inner) = (A::apply(tag, *mass), A::compose(tag, inner));
            A::add(sum, *mass)
        })
    }
}

impl<K: Copy + PartialOrd, A: Algebra> LazyTree<K, A> {
    pub fn new(start: K, end: K, mass: A::Mass) -> Self {
        let leaves = vec![Slots::single(start, mass)];
        Self {
            leaves,
            branches: Vec::new(),
            root: 0,
            height: 0,
            tag: A::IDENTITY,
            total: mass,
            end,
        }
    }

    /// The nodes that one operation visits.
    pub fn depth(&self) -> usize {
        self.height + 1
    }

    pub fn total(&self) -> A::Mass {
        self.total
    }

    /// The memory reserved.
    pub fn bytes(&self) -> usize {
        self.leaves.capacity() * size_of::<Slots<K, A::Mass>>()
            + self.branches.capacity() * size_of::<Branch<K, A>>()
    }

    /// Applies a tag everywhere, in O(1).
    #[inline]
    pub fn apply(&mut self, tag: &A::Tag) {
        (self.tag, self.total) = (A::compose(tag, &self.tag), A::apply(tag, self.total));
    }

    /// Applies a tag to everything below `key`, and returns the mass from `key` on.
    ///
    /// If `key` falls within an interval, `divide` gets its ends and its mass and shares that out.
    pub fn apply_below(
        &mut self,
        key: K,
        tag: &A::Tag,
        divide: impl FnOnce(K, K, A::Mass) -> [A::Mass; 2],
    ) -> A::Mass {
        if self.slots(self.root, self.height).count == FAN {
            self.deepen();
        }
        let (mut pending, mut end) = (std::mem::replace(&mut self.tag, A::IDENTITY), self.end);
        let mut node = self.root;
        // Half-full nodes reach 2³² leaves in fewer levels than this.
        let mut path = [(0, 0, A::ZERO, A::ZERO); 12];
        for level in (0..self.height).rev() {
            let mut slot = self.branches[node].slots.locate(key);
            // Making room on the way down means that no split ever has to travel back up.
            if self.slots(self.branches[node].children[slot] as usize, level).count == FAN {
                self.split_child(node, slot, level);
                slot = self.branches[node].slots.locate(key);
            }
            let branch = &mut self.branches[node];
            let below = branch.apply(&A::compose(tag, &pending), 0..slot);
            let above = branch.apply(&pending, slot + 1..branch.slots.count);
            path[level] = (node, slot, below, above);
            pending = A::compose(&pending, &std::mem::replace(&mut branch.tags[slot], A::IDENTITY));
            (node, end) = (branch.children[slot] as usize, branch.slots.end_of(slot, end));
        }

        let leaf = &mut self.leaves[node];
        let mut slot = leaf.locate(key);
        if leaf.starts[slot] < key {
            let [left, right] =
                divide(leaf.starts[slot], leaf.end_of(slot, end), leaf.masses[slot]);
            leaf.masses[slot] = left;
            slot += 1;
            leaf.insert(slot, key, right);
        }
        let mut below = apply_to::<A>(&A::compose(tag, &pending), &mut leaf.masses[..slot]);
        let mut above = apply_to::<A>(&pending, &mut leaf.masses[slot..leaf.count]);

        for &(node, slot, before, after) in &path[..self.height] {
            self.branches[node].slots.masses[slot] = A::add(below, above);
            (below, above) = (A::add(before, below), A::add(above, after));
        }
        self.total = A::add(below, above);
        above
    }

    /// The interval in which the running sum of `weight`, which is additive, passes `target`.
    #[inline]
    pub fn search(&self, mut target: f64, weight: impl Fn(A::Mass) -> f64) -> (K, K) {
        let mut choose = |slots: &Slots<K, A::Mass>, pending: &A::Tag| {
            let mut chosen = 0;
            for (slot, &mass) in slots.masses[..slots.count].iter().enumerate() {
                let weight = weight(A::apply(pending, mass));
                if target < weight {
                    return slot;
                }
                target -= weight;
                // Rounding can leave a remainder, which must not land on a slot of no weight.
                chosen = if weight > 0.0 { slot } else { chosen };
            }
            target = f64::INFINITY;
            chosen
        };
        let (mut node, mut pending, mut end) = (self.root, self.tag, self.end);
        for _ in 0..self.height {
            let branch = &self.branches[node];
            let slot = choose(&branch.slots, &pending);
            pending = A::compose(&pending, &branch.tags[slot]);
            (node, end) = (branch.children[slot] as usize, branch.slots.end_of(slot, end));
        }
        let leaf = &self.leaves[node];
        let slot = choose(leaf, &pending);
        (leaf.starts[slot], leaf.end_of(slot, end))
    }

    /// The same tree over another algebra.
    pub fn map<B: Algebra>(
        &self,
        mass: impl Fn(A::Mass) -> B::Mass,
        tag: impl Fn(A::Tag) -> B::Tag,
    ) -> LazyTree<K, B> {
        let branch = |branch: &Branch<K, A>| Branch {
            slots: branch.slots.map(&mass),
            children: branch.children,
            tags: branch.tags.map(&tag),
        };
        LazyTree {
            leaves: self.leaves.iter().map(|leaf| leaf.map(&mass)).collect(),
            branches: self.branches.iter().map(branch).collect(),
            root: self.root,
            height: self.height,
            tag: tag(self.tag),
            total: mass(self.total),
            end: self.end,
        }
    }

    #[inline]
    fn slots(&self, node: usize, level: usize) -> &Slots<K, A::Mass> {
        if level == 0 { &self.leaves[node] } else { &self.branches[node].slots }
    }

    /// Puts a new root above the old one.
    #[cold]
    fn deepen(&mut self) {
        let slots = Slots::single(self.slots(self.root, self.height).starts[0], self.total);
        let tags = [std::mem::replace(&mut self.tag, A::IDENTITY); FAN];
        self.branches.push(Branch { slots, children: [self.root as u32; FAN], tags });
        (self.root, self.height) = (self.branches.len() - 1, self.height + 1);
    }

    /// Splits a full child, on `level`, into two that both inherit its tag.
    #[cold]
    fn split_child(&mut self, parent: usize, slot: usize, level: usize) {
        let (old, tag) =
            (self.branches[parent].children[slot] as usize, self.branches[parent].tags[slot]);
        let new = if level == 0 {
            let upper = self.leaves[old].split_off();
            self.leaves.push(upper);
            self.leaves.len() - 1
        } else {
            let lower = &mut self.branches[old];
            let (children, tags) = (upper_half(lower.children), upper_half(lower.tags));
            let upper = Branch { slots: lower.slots.split_off(), children, tags };
            self.branches.push(upper);
            self.branches.len() - 1
        };
        let [lower, upper] = [old, new].map(|node| {
            let masses = &self.slots(node, level).masses[..FAN / 2];
            A::apply(&tag, masses.iter().copied().fold(A::ZERO, A::add))
        });
        let start = self.slots(new, level).starts[0];
        let parent = &mut self.branches[parent];
        insert(&mut parent.children, slot + 1, parent.slots.count, new as u32);
        insert(&mut parent.tags, slot + 1, parent.slots.count, tag);
        parent.slots.masses[slot] = lower;
        parent.slots.insert(slot + 1, start, upper);
    }
}
