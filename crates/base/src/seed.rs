//! Seeds that branch by name, so that no result depends on the order of work.

use rand::SeedableRng;

/// The generator used throughout: xoshiro256++.
pub type Rng = rand_xoshiro::Xoshiro256PlusPlus;

/// The root of a tree of independent random streams.
///
/// Each branch is hashed, so chain 1 of seed 0 has nothing in common with chain 0 of seed 1.
///
/// ```
/// use shiftbench_base::Seed;
///
/// assert_ne!(Seed(0).index(1), Seed(1).index(0));
/// assert_eq!(Seed(7).child("pilot"), Seed(7).child("pilot"));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Seed(pub u64);

impl Seed {
    /// The branch with this name.
    pub fn child(self, name: &str) -> Self {
        name.bytes().fold(self.index(usize::MAX), |seed, byte| seed.index(byte.into()))
    }

    /// The branch with this number.
    #[inline]
    pub fn index(self, index: usize) -> Self {
        Self(scramble(scramble(self.0) ^ index as u64))
    }

    /// A generator at the start of this seed's stream.
    #[inline]
    pub fn rng(self) -> Rng {
        Rng::seed_from_u64(scramble(self.0))
    }
}

/// One step of SplitMix64, a bijection in which every input bit moves every output bit.
#[inline]
fn scramble(bits: u64) -> u64 {
    let bits = bits.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use rand::RngExt;

    use super::*;

    #[test]
    fn neighbouring_seeds_and_branches_share_no_numbers() {
        let mut seen = HashSet::new();
        for (seed, branch) in (0..30).flat_map(|seed| (0..30).map(move |branch| (seed, branch))) {
            let mut rng = Seed(seed).index(branch).rng();
            assert!((0..20).all(|_| seen.insert(rng.random::<u64>())));
        }
    }
}
