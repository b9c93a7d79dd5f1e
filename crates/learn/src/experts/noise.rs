//! The perturbed leader's noises.

use std::f64::consts::{FRAC_1_SQRT_2, TAU};

use rand::RngExt;
use rand::distr::Open01;
use rand_distr::StandardNormal;
use shiftbench_base::{Result, Rng, ensure};

/// A distribution in its standard form, to be added to gains.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Noise {
    /// On [0, 1], as Hannan chose.
    Uniform,
    /// The max-stable form, F(z) = exp(−exp(−z)).
    Gumbel,
    /// With variance 1.
    Gaussian,
    /// With density exp(−|z|)/2.
    Laplace,
    /// With density exp(−z) for z ≥ 0.
    Exponential,
    /// F(z) = exp(−z^−shape). Only a shape above 1 gives it a mean.
    Frechet(f64),
}

impl Noise {
    pub(super) fn checked(self) -> Result<Self> {
        if let Self::Frechet(shape) = self {
            ensure!(
                shape > 1.0 && shape <= 1e3,
                "the shape of frechet must be above 1 and at most 1000, not {shape}"
            );
        }
        Ok(self)
    }

    /// One draw, at unit scale.
    #[inline]
    pub fn draw(self, rng: &mut Rng) -> f64 {
        let mut wait = || -rng.sample::<f64, _>(Open01).ln();
        match self {
            Self::Gumbel => -wait().ln(),
            Self::Laplace => wait() - wait(),
            Self::Exponential => wait(),
            Self::Frechet(shape) => wait().powf(-shape.recip()),
            Self::Uniform => rng.random(),
            Self::Gaussian => rng.sample(StandardNormal),
        }
    }

    /// The distribution function F, and the density over F.
    pub(super) fn law(self, z: f64) -> (f64, f64) {
        match self {
            Self::Uniform | Self::Exponential | Self::Frechet(_) if z <= 0.0 => (0.0, 0.0),
            Self::Uniform if z >= 1.0 => (1.0, 0.0),
            Self::Uniform => (z, z.recip()),
            Self::Gumbel => ((-(-z).exp()).exp(), (-z).exp()),
            Self::Gaussian => {
                let below = 0.5 * libm::erfc(-z * FRAC_1_SQRT_2);
                (below, (-0.5 * z * z).exp() / TAU.sqrt() / below)
            }
            Self::Laplace if z <= 0.0 => (0.5 * z.exp(), 1.0),
            Self::Laplace => (1.0 - 0.5 * (-z).exp(), (2.0 * z.exp() - 1.0).recip()),
            Self::Exponential => (-(-z).exp_m1(), z.exp_m1().recip()),
            Self::Frechet(shape) => {
                let power = z.powf(-shape);
                ((-power).exp(), shape * power / z)
            }
        }
    }

    /// A point with at most about exp(−|`depth`|) beyond it: below if `depth` is negative.
    pub(super) fn tail_point(self, depth: f64) -> f64 {
        match self {
            Self::Uniform => f64::from(depth > 0.0),
            Self::Gumbel if depth < 0.0 => -(1.0 - depth).ln(),
            Self::Gumbel | Self::Laplace => depth,
            Self::Gaussian => (2.0 * depth.abs()).sqrt().copysign(depth),
            Self::Exponential => depth.max(0.0),
            Self::Frechet(shape) => (Self::Gumbel.tail_point(depth) / shape).exp(),
        }
    }

    /// Where the density is not smooth, other than at the bottom of its support.
    pub(super) fn kink(self) -> Option<f64> {
        match self {
            Self::Uniform => Some(1.0),
            Self::Laplace => Some(0.0),
            _ => None,
        }
    }
}
