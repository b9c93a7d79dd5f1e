//! A script that hands a study to Slurm.

use shiftbench_base::{Result, ensure, invalid};

use crate::harness::results::Manifest;
use crate::harness::study::file_stem;

fn quote(word: &str) -> Result<String> {
    Ok(shlex::try_quote(word).map_err(|error| invalid!("cannot quote {word:?}: {error}"))?.into())
}

/// The script for a job array with a task for each shard, and for a job that merges them. `run` has
/// the words of the command that would run the whole study, without `--out`, which is `folder`.
/// Every path is absolute, so the script can be run from anywhere.
pub(crate) fn slurm_script(
    manifest: &Manifest,
    run: &[String],
    folder: &str,
    shards: usize,
) -> Result<String> {
    let threads = manifest.threads;
    ensure!(!folder.contains('\\'), "Slurm cannot write logs to a path with a backslash");
    let out = quote(folder)?;
    let program = quote(&run[0])?;
    let name = file_stem(&manifest.study.name);
    let run = run.iter().map(|word| quote(word)).collect::<Result<Vec<_>>>()?.join(" ");
    let task = "\"$SLURM_ARRAY_TASK_ID\"";
    // Each command is quoted once for this script's shell, and was once for the job's.
    let run =
        quote(&format!("exec {run} --shard {task}/{shards} --out {out}/shard-{task}-of-{shards}"))?;
    let merge = quote(&format!("exec {program} report {out}/shard-*-of-{shards} --out {out}"))?;
    let logs = quote(&format!("{}/logs", folder.replace('%', "%%")))?;
    Ok(format!(
        r#"#!/bin/sh
# Submits the shards of a study, and a job that merges them. Arguments, such as --partition=P or
# --time=4:00:00, go to sbatch for the shards. Any after `--` go to it for the merge instead.
# If some shards were cut short, run this again: they resume.
set -eu
mkdir -p {out}/logs

submit_shards() {{
    is_kept=true
    for word; do
        shift
        [ "$word" != -- ] || is_kept=false
        if $is_kept; then set -- "$@" "$word"; fi
    done
    sbatch --parsable --job-name={name} --array=1-{shards} --cpus-per-task={threads} "$@" \
        --output={logs}/shard-%a.log \
        --wrap={run}
}}
shards=$(submit_shards "$@")
shards=${{shards%%;*}}

while [ $# -gt 0 ] && [ "$1" != -- ]; do shift; done
[ $# -eq 0 ] || shift
# After any ending, so that the report names the shards that failed.
merge=$(sbatch --parsable --job-name={name}-merge --dependency="afterany:$shards" "$@" \
    --output={logs}/merge.log \
    --wrap={merge})
echo "Submitted the shards as job $shards, and the merge as job ${{merge%%;*}}"
"#
    ))
}
