//! Numbered leaves that stay where they are as the tree grows.

use std::ops::{Index, IndexMut};

/// The nodes in a block.
const BLOCK: usize = 128;

/// A growing array in blocks. One `Vec` would reserve up to twice what it holds, and the allocator
/// copies an array that is aligned to cache lines every time that it grows.
pub(super) struct Arena<N> {
    blocks: Vec<Vec<N>>,
}

impl<N> Arena<N> {
    pub fn new() -> Self {
        Self { blocks: Vec::new() }
    }

    /// Adds a node, and returns its number.
    #[inline(always)]
    pub fn push(&mut self, node: N) -> u32 {
        if self.blocks.last().is_none_or(|block| block.len() == BLOCK) {
            // The first block starts small, as most trees do.
            self.blocks.push(Vec::with_capacity(if self.blocks.is_empty() { 32 } else { BLOCK }));
        }
        let last = self.blocks.len() - 1;
        self.blocks[last].push(node);
        u32::try_from(last * BLOCK + self.blocks[last].len() - 1).expect("2^32 nodes take 1 TB")
    }

    pub fn len(&self) -> usize {
        self.blocks.iter().map(Vec::len).sum()
    }

    /// The memory reserved.
    pub fn bytes(&self) -> usize {
        let nodes: usize = self.blocks.iter().map(Vec::capacity).sum();
        nodes * size_of::<N>() + self.blocks.capacity() * size_of::<Vec<N>>()
    }

    /// Converts every node, and frees each block as it goes.
    pub fn map<O>(self, convert: impl Fn(&N) -> O) -> Arena<O> {
        let block = |old: Vec<N>| {
            let mut new = Vec::with_capacity(old.capacity());
            new.extend(old.iter().map(&convert));
            new
        };
        Arena { blocks: self.blocks.into_iter().map(block).collect() }
    }
}

impl<N> Index<u32> for Arena<N> {
    type Output = N;

    #[inline(always)]
    fn index(&self, node: u32) -> &N {
        &self.blocks[node as usize / BLOCK][node as usize % BLOCK]
    }
}

impl<N> IndexMut<u32> for Arena<N> {
    #[inline(always)]
    fn index_mut(&mut self, node: u32) -> &mut N {
        &mut self.blocks[node as usize / BLOCK][node as usize % BLOCK]
    }
}
