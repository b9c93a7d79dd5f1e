//! `shiftbench list` and `shiftbench init`.

use std::path::Path;

use itertools::Itertools;
use shiftbench_base::Result;
use shiftbench_learn::Workload;

use super::output::{print, print_tables};
use crate::harness::{Registry, Run, Study};
use crate::report::TextTable;

pub(super) fn main(registry: &Registry) -> Result<()> {
    let mut studies = TextTable::new(["name", "about"]);
    for (name, text) in Study::BUILT_IN {
        studies.push([&name, &Study::parse(text)?.about]);
    }
    let [mut engines, mut subjects, mut workloads] =
        [(); 3].map(|()| TextTable::new(["name", "about", "parameters (defaults)"]));
    for subject in &registry.subjects {
        let table =
            if registry.engine(subject.name()).is_ok() { &mut engines } else { &mut subjects };
        let parameters = subject.declared_parameters().iter().join(", ");
        table.push([&subject.name(), &subject.about(), &parameters]);
    }
    for Workload { name, about, parameters, .. } in &registry.workloads {
        workloads.push([name, about, &parameters.iter().join(", ")]);
    }
    print_tables(&[
        ("Studies", studies),
        ("Engines", engines),
        ("Other subjects", subjects),
        ("Workloads", workloads),
    ])
}

pub(super) fn init(study: &str) -> Result<()> {
    match Study::built_in(study) {
        Err(_) if Path::new(study).is_dir() => {
            print(Run::load(Path::new(study))?.manifest.study.to_toml()?.trim_end())
        }
        text => print(text?.trim_end()),
    }
}
