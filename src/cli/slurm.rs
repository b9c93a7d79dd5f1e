//! `shiftbench slurm`.

use std::path::{Path, PathBuf, absolute};

use clap::{Args, value_parser};
use shiftbench_base::{Locate, Result, ensure, invalid};

use super::options::Random;
use super::output::{print, warn};
use super::source::Source;
use crate::harness::{Durations, Folders, Registry, Run, Shard, Study, slurm_script};

#[derive(Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    random: Random,
    /// The number of tasks in the job array
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=Shard::MAX_COUNT as i64))]
    shards: u32,
    /// The cores of each task
    #[arg(long, default_value_t = 1, value_parser = value_parser!(u16).range(1..=4096))]
    threads: u16,
    /// Deal the shards by the costs that this earlier or pilot run predicts
    #[arg(long, value_name = "DIR")]
    costs: Option<PathBuf>,
    /// Where the shards, their logs and the merged run go [default: results/STUDY]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

fn word(path: &Path) -> Result<String> {
    let full = absolute(path)?.into_os_string();
    full.into_string().map_err(|path| invalid!("{}: the path is not Unicode", path.display()))
}

pub(super) fn main(arguments: &Arguments, registry: &Registry) -> Result<()> {
    let source = &arguments.source;
    let threads = usize::from(arguments.threads);
    ensure!(source.study != Path::new("-"), "the jobs cannot read a study from standard input");
    let manifest = source.manifest(arguments.random.seed(), threads, registry)?;
    manifest.warnings.iter().for_each(warn);
    let given = source.study.to_string_lossy();
    let study = if Study::built_in(&given).is_ok() { given.into() } else { word(&source.study)? };
    let mut run = vec![word(&std::env::current_exe()?)?, "run".into(), study];
    run.extend([format!("--seed={}", manifest.seed), format!("--threads={threads}")]);
    run.extend(source.pin.then(|| "--pin".into()));
    run.extend(source.one_at_a_time.then(|| "--one-at-a-time".into()));
    if let Some(data) = &source.data.data {
        run.push(format!("--data={}", word(data)?));
    }
    run.extend(source.repetitions.map(|count| format!("--repetitions={count}")));
    if let Some(pilot) = &arguments.costs {
        Durations::predict(&manifest.study, &Run::load(pilot)?).at(|| pilot.display())?;
        run.push(format!("--costs={}", word(pilot)?));
    }
    let usual = Folders::of_study(&manifest.study.name, None).results;
    let out = word(arguments.out.as_ref().unwrap_or(&usual))?;
    print(slurm_script(&manifest, &run, &out, arguments.shards as usize)?.trim_end())
}
