//! `shiftbench history`. Its commits print their costs, so that no test depends on a clock.

#[path = "../../../benches/targets/histories.rs"]
mod simulation;

use serde_json::Value;
use shiftbench::Seed;

use super::with_history;
use crate::{Sandbox, rows};

/// `more N WORK` adds N commits that print that work, and `search` finds the changes in it.
const PRELUDE: &str = r#"
more() { for i in $(seq $1); do echo "echo '{\"work\": $2}'" > tool; git add -A; git commit -q --allow-empty -m "work $2, $i"; done; }
search() { range=$1; shift; shiftbench history "$range" 'sh {build}/tool' --measure work --repetitions 2 --out "$TOP/run" "$@"; }
export TMPDIR=$TOP/tmp; mkdir $TMPDIR
"#;

fn searched(script: &str) -> (Sandbox, Value) {
    let sandbox = with_history(&format!("{PRELUDE}{script}"));
    let answer = serde_json::from_str(&sandbox.read("answer")).unwrap();
    (sandbox, answer)
}

fn changes(answer: &Value) -> Vec<String> {
    let describe = |own: &Value| {
        let ratio = own["ratio"].as_f64().unwrap();
        format!("{} ×{ratio:.2} after {}", own["subject"].as_str().unwrap(), own["commits_between"])
    };
    answer["changes"].as_array().unwrap().iter().map(describe).collect()
}

#[test]
fn a_repaired_slowdown_and_a_merge_are_named_and_the_repository_is_untouched() {
    let (sandbox, answer) = searched(
        "git tag old; more 2 3; more 4 6; more 3 3
        git checkout -qb side; more 2 9; git checkout -q main; git merge -q --no-ff -m merge side
        snapshot . > ../before; search old.. --build-command '' --stride 4 --json > ../answer
        snapshot . | cmp - ../before; rmdir $TMPDIR",
    );
    assert_eq!(
        changes(&answer),
        ["work 6, 1 ×2.00 after 0", "work 3, 1 ×0.50 after 0", "merge ×3.00 after 0"]
    );
    assert_eq!([&answer["commits"], &answer["builds"]], [11, 9]);
    let table = sandbox.read("run/changes.csv");
    assert_eq!(answer["changes"][0]["commit"], rows(&table)[0]["commit"]);
    sandbox.shell("rm -r run/changes.csv run/plots").success();
    let (printed, warnings) = sandbox.output("report run");
    assert!(
        printed.contains("“merge” multiplied the operations by 3.00")
            && !warnings.contains("unfinished")
    );
    assert!(
        sandbox.read("run/changes.csv") == table && sandbox.path("run/plots/history.svg").exists()
    );
}

#[test]
fn broken_commits_are_skipped_and_a_killed_run_resumes_with_its_builds() {
    let (sandbox, answer) = searched(
        r#"git tag old; touch broken; more 1 3; rm broken; more 1 3
        echo 'exit 7' > tool; git commit -qam crash; touch spare; more 2 6
        cat > ../make <<'END'
test ! -e broken || exit 1
echo built >> $TOP/log
END
        cat > ../prepare <<'END'
echo run >> $TOP/runs
if [ $(wc -l < $TOP/runs) -eq 7 ]; then kill -KILL $(cat $TOP/pid); sleep 5; fi
END
        set -- history old.. 'sh {build}/tool' --measure work --repetitions 2 --out ../run --keep tool \
            --build-command "sh $TOP/make" --prepare "sh $TOP/prepare" --json
        sh -c 'echo $$ > $TOP/pid; exec shiftbench "$@"' sh "$@" && exit 1
        ls $TMPDIR/shiftbench-builds-*/*/ > ../kept; shiftbench report ../run 2> ../early
        shiftbench "$@" > ../answer 2> ../notes"#,
    );
    assert_eq!(changes(&answer), ["work 6, 1 ×2.00 after 1"]);
    let reasons = [0, 1].map(|place| answer["skipped"][place]["reason"].as_str().unwrap());
    assert!(reasons[0].contains("does not build") && reasons[1].contains('7'), "{reasons:?}");
    assert!(
        sandbox.read("early").contains("unfinished") && sandbox.read("notes").contains("Resuming")
    );
    assert_eq!(sandbox.read("log").lines().count(), 5);
    assert!(sandbox.read("kept").contains("tool") && !sandbox.read("kept").contains("spare"));
}

#[test]
fn mistakes_are_refused_with_their_cause() {
    let sandbox = with_history(&format!(
        r#"{PRELUDE}
        refused() {{ cause=$1; shift; if "$@" 2> ../why; then exit 9; fi; grep -- "$cause" ../why || {{ cat ../why; exit 8; }}; }}
        refused OLD..NEW search main; refused OLD..NEW search v1...main
        refused 'older end comes first' search main..v1; refused '`v9` names no commit' search v9..main
        refused 'same at every commit' shiftbench history v1.. true
        refused stride search v1.. --stride 0
        git checkout -q --orphan other; commit 4; refused 'share no history' search main..other
        echo more >> tool; refused uncommitted search v1..main
        test ! -e ../run
        refused 'does not build' search v1..main --allow-dirty --build-command false"#
    ));
    assert_eq!(rows(&sandbox.read("run/trials.csv")).len(), 3);
}

#[test]
fn on_recorded_noise_a_step_of_a_tenth_is_placed_and_no_change_is_invented() {
    let tally = simulation::tally(201, 100);
    assert!(tally.false_changes < 5, "{} false changes", tally.false_changes);
    assert!(tally.placed >= 90, "{} placed", tally.placed);
    assert!(tally.builds < 31.0 && tally.runs > tally.builds, "{} builds", tally.builds);
}

#[test]
fn on_recorded_noise_several_changes_are_placed_among_commits_that_do_not_build() {
    let cost = |commit| match commit {
        0..3 | 60..90 | 104 | 150..152 | 200 => None,
        3..100 | 108..152 => Some(1.0),
        100..108 => Some(1.5),
        _ => Some(0.7),
    };
    let found = simulation::search(201, cost, Seed(0));
    assert_eq!(found.changes, [[99, 100], [107, 108], [149, 152]]);
    assert!(found.builds < 60, "{} builds", found.builds);
}
