//! α-Lloyd clustering of images whose classes change from phase to phase.

mod lloyd;
mod matching;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use lloyd::{ALPHAS, Instance};
use nalgebra::DMatrix;
use rand::RngExt;
use rand::seq::index::sample;
use rand_distr::StandardNormal;
use shiftbench_base::{Locate, Parameter, Params, Result, Rng, Seed, ensure, invalid};

use super::{Input, Workload, horizon_up_to};
use crate::formats::{Images, read_images};
use crate::payoff::{Payoff, Piece, Stream};
use crate::support::Cache;

const HORIZON: Parameter = horizon_up_to(1_000_000).with_default(60.0);
const DATA: Parameter = Parameter::path("data");
const CLASSES: Parameter = Parameter::text("classes");
const IMAGES: Parameter = Parameter::count("images", 1..=MOST_POINTS);
const PHASING: Parameter = Parameter::word("phasing", &["halves", "leave-one-out"]);
/// It has no declared default, since only `leave-one-out` reads it, and then takes 4.
const SHIFTS: Parameter = Parameter::count("shifts", 3..=20).labelled(super::SHIFTS.label);
const POOL: Parameter = Parameter::count("pool", 1..=100_000);

/// The workload that tunes α-Lloyd on instances of clustering.
pub const CLUSTERING: Workload = Workload {
    name: "clustering",
    about: "α-Lloyd for α in [0, 10) on the images in `data`, or else on a Gaussian mixture",
    parameters: &[HORIZON, DATA, CLASSES, IMAGES, PHASING, SHIFTS, POOL],
    generate,
};

static DATASETS: Cache<Images> = Cache::new(4);
/// An instance costs a thousand times a learner's round, and competing learners meet the same ones.
static INSTANCES: Cache<Vec<Piece>> = Cache::new(256);

/// The most points in an instance, whose Gram matrix then takes 200 MB.
const MOST_POINTS: usize = 5000;

/// The images in a file, or the built-in ones. A file is read once.
pub fn dataset(params: &Params) -> Result<Arc<Images>> {
    let path = params.text(DATA.name);
    let read =
        |_| path.as_ref().map_or_else(|| Ok(gaussians()), |path| read_images(Path::new(path)));
    Ok(DATASETS.get(format!("{path:?}"), 1, read)?.remove(0))
}

fn generate(params: &Params, seed: Seed) -> Result<Input> {
    let horizon = params.count_of(HORIZON)?;
    let data = dataset(params)?;
    let source = params.text(DATA.name).unwrap_or_else(|| "the Gaussian mixture".into());
    let plan = Plan::new(params, &data, &mut seed.child("classes").rng()).at(|| &source)?;
    let phases = plan.phases.len();
    let phase = |round: usize| round * phases / horizon;

    // Without a pool each round has an instance of its own. A small pool has a best α by chance,
    // which a long run would learn.
    let pool = params.optional_count(POOL)?;
    let make = |index| {
        let phase = pool.map_or_else(|| phase(index), |pool| index / pool);
        plan.instance(phase, &mut seed.index(index).rng()).pieces().at(|| &source)
    };
    let settings = CLUSTERING.parameters.iter().map(|parameter| params.get(parameter.name));
    let name = format!("{seed:?} {:?}", settings.collect_vec());
    let instances = INSTANCES.get(name, pool.map_or(horizon, |pool| pool * phases), make)?;
    let mut stream = Stream::steps(ALPHAS)?;
    let mut rng = seed.rng();
    for round in 0..horizon {
        let index = pool.map_or(round, |pool| phase(round) * pool + rng.random_range(0..pool));
        stream.push(Payoff::Steps(&instances[index]))?;
    }
    Ok(Input::Stream(stream))
}

/// What the instances are drawn from.
struct Plan<'a> {
    /// The images of each class that a phase may show.
    phases: Vec<Vec<&'a [f32]>>,
    width: usize,
    clusters: usize,
    per_class: usize,
}

impl<'a> Plan<'a> {
    fn new(params: &Params, data: &'a Images, rng: &mut Rng) -> Result<Self> {
        let classes = chosen_classes(params, data)?;
        let width = data.width;
        let sizes = classes.iter().map(|&(label, images)| (images.len() / width, label));
        let (fewest, label) = sizes.min().unwrap_or_default();
        let per_class = params.optional_count(IMAGES)?.unwrap_or(fewest.clamp(20, 100));
        ensure!(
            fewest >= per_class,
            "class {label} has only {fewest} image(s), and an instance takes {per_class}: see `images`"
        );
        let images = classes.iter().map(|&(_, images)| images).collect_vec();
        let has_halves = params.text_of(PHASING)? == "halves";
        let needed = if has_halves { 4 } else { params.optional_count(SHIFTS)?.unwrap_or(4) };
        let count = images.len();
        ensure!(count >= needed, "the phases need {needed} classes, and there are {count}");
        let (phases, clusters) = if has_halves {
            let half = |parity| images.iter().copied().skip(parity).step_by(2).collect();
            (vec![half(0), half(1)], 2)
        } else {
            let shown = sample(rng, count, needed).into_vec();
            let without =
                |out| shown.iter().filter(|&at| at != out).map(|&at| images[at]).collect();
            (shown.iter().map(without).collect(), needed - 1)
        };
        let points = clusters * per_class;
        ensure!(
            points <= MOST_POINTS,
            "an instance of {points} images is past the limit of {MOST_POINTS}"
        );
        Ok(Self { phases, width, clusters, per_class })
    }

    fn instance(&self, phase: usize, rng: &mut Rng) -> Instance {
        let classes = &self.phases[phase];
        let width = self.width;
        let mut pixels = Vec::with_capacity(width * self.clusters * self.per_class);
        for class in sample(rng, classes.len(), self.clusters) {
            for image in sample(rng, classes[class].len() / width, self.per_class) {
                pixels
                    .extend(classes[class][image * width..][..width].iter().map(|&x| f64::from(x)));
            }
        }
        let points = DMatrix::from_vec(width, pixels.len() / width, pixels);
        Instance::new(&points, (0..self.clusters).map(|_| rng.random()).collect())
    }
}

/// The classes that `classes` lists, or all of them.
fn chosen_classes<'a>(params: &Params, data: &'a Images) -> Result<Vec<(i64, &'a [f32])>> {
    let entry = |(label, images): (&i64, &'a Vec<f32>)| (*label, &images[..]);
    let Some(list) = params.text(CLASSES.name) else {
        return Ok(data.classes.iter().map(entry).collect());
    };
    let find = |word: &str| {
        let found = word.parse().ok().and_then(|label| data.classes.get_key_value(&label));
        found.map(entry).ok_or_else(|| invalid!("there is no class `{word}`"))
    };
    list.split([' ', ',']).filter(|word| !word.is_empty()).unique().map(find).collect()
}

/// Ten classes of 500 points in 16 dimensions. The odd ones have a wide component, whose outliers
/// a large α takes for centres, so the best α differs between the halves.
fn gaussians() -> Images {
    let mut rng = Seed(0).child("gaussians").rng();
    let width = 16;
    let mut normal = move || rng.sample::<f32, _>(StandardNormal);
    let class = |label: i64| {
        let mean = (0..width).map(|_| 0.7 * normal()).collect_vec();
        let spreads =
            (0..500).map(|index| if label % 2 == 1 && index % 25 == 0 { 5.0 } else { 1.0 });
        let points =
            spreads.cartesian_product(&mean).map(|(spread, mean)| mean + spread * normal());
        (label, points.collect())
    };
    Images { width, classes: (0..10).map(class).collect() }
}
