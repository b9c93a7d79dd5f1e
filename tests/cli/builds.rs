//! Checking out two revisions, from each kind of repository that people have.

mod history;

use crate::{Sandbox, rows};

/// `commit N` commits a tool that prints the work N, and `compare` benchmarks two revisions of it.
const PRELUDE: &str = r#"
export GIT_CONFIG_GLOBAL=$PWD/gitconfig TOP=$PWD
git config --global user.name test; git config --global user.email test@example.com
git config --global init.defaultBranch main
with_files() { git -c protocol.file.allow=always "$@"; }
commit() { echo "echo '{\"work\": $1}'" > tool; git add tool; git commit -qm "work $1"; }
compare() { shiftbench bench "sh {build}/${2:-tool}" --builds "$1" --build-command "$BUILD" --repetitions 1 --out "$TOP/run" --fresh; }
snapshot() { find "$1" -type f -exec cksum {} + | sort; }
"#;

/// Runs a script in a repository whose three commits have the works 1, 2 and 3.
fn with_history(script: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let history = "git init -q origin; cd origin; git config uploadpack.allowFilter true
                   commit 1; git tag -a -m first v1; commit 2; commit 3";
    sandbox.shell(&format!("{PRELUDE}{history}\n{script}")).success();
    sandbox
}

/// The work that the base and the new build printed.
fn works(sandbox: &Sandbox) -> Vec<String> {
    rows(&sandbox.read("run/trials.csv")).iter().map(|trial| trial["work"].clone()).collect()
}

/// Compares two revisions in `clone`, and requires that no file there changes.
fn in_untouched_clone(arguments: &str) -> String {
    format!(
        "cd $TOP/clone; snapshot . > ../before; compare {arguments}; snapshot . | cmp - ../before"
    )
}

#[test]
fn a_commit_hook_keeps_the_commit_whole_even_if_the_build_and_the_command_run_git() {
    for place in [".", "../linked"] {
        let sandbox = with_history(&format!(
            r#"cat > .git/hooks/pre-commit <<'END'
#!/bin/sh
shiftbench bench 'sh {{build}}/tool' --prepare 'git -C {{build}} reset -q --hard' --builds HEAD~1,HEAD \
    --build-command 'git read-tree HEAD' --repetitions 1 --out "$TOP/run"
END
            chmod +x .git/hooks/pre-commit; git worktree add -q -b side ../linked; cd {place}
            echo '# mine' >> tool; git commit -qam mine
            git show HEAD:tool > ../committed; git symbolic-ref HEAD; git diff --exit-code HEAD"#
        ));
        assert!(sandbox.read("committed").ends_with("# mine\n"), "{place}");
        assert_eq!(works(&sandbox), ["2", "3"], "{place}");
    }
}

#[test]
fn a_servers_hook_compares_a_commit_that_is_being_pushed() {
    let sandbox = with_history(
        r#"git clone -q --bare . ../server; commit 4
        cat > ../server/hooks/pre-receive <<'END'
#!/bin/sh
read old new name
shiftbench bench 'sh {build}/tool' --builds $old,$new --build-command '' --repetitions 1 --out "$TOP/run"
END
        chmod +x ../server/hooks/pre-receive; git push -q ../server main"#,
    );
    assert_eq!(works(&sandbox), ["3", "4"]);
}

#[test]
fn shallow_and_partial_clones_get_what_they_lack_without_storing_it() {
    for kind in ["--depth=1", "--filter=blob:none", "--filter=tree:0", "--depth=1 --filter=tree:0"]
    {
        let clone = format!("unset GIT_NO_LAZY_FETCH; git clone -q {kind} file://$PWD ../clone");
        let sandbox = with_history(&format!("{clone}; {}", in_untouched_clone("HEAD~2,HEAD")));
        assert_eq!(works(&sandbox), ["1", "3"], "{kind}");
    }
}

#[test]
fn a_pull_request_in_a_shallow_clone_is_compared_with_its_base_branch() {
    let clone = "git checkout -q --detach; commit 4; git update-ref refs/pull/1/merge HEAD
        git checkout -q main; git init -q ../clone; cd ../clone; git remote add origin file://$TOP/origin
        git fetch -q --depth=1 origin refs/pull/1/merge; git checkout -q FETCH_HEAD";
    for base in ["origin/main", "HEAD~1"] {
        let compare = in_untouched_clone(&format!("{base},HEAD"));
        assert_eq!(works(&with_history(&format!("{clone}; {compare}"))), ["3", "4"]);
    }
}

#[test]
fn nested_submodules_are_at_the_commits_that_each_side_records() {
    let project = "git init -q ../middle; git init -q ../top; cd ../middle
        with_files submodule -q add ../origin inner; git -C inner checkout -q v1; git commit -qam old
        cd ../top; with_files submodule -q add ../middle 'a part'; git commit -qam old
        cd ../middle; git -C inner checkout -q main; git commit -qam new
        cd ../top; git -C 'a part' pull -q --no-recurse-submodules; git commit -qam new; cd ..";
    for clone in [
        // The user's own clones of the submodules are enough.
        "with_files clone -q --recurse-submodules top clone; rm -rf origin middle",
        "with_files clone -q --recurse-submodules top main; rm -rf origin middle
         git -C main worktree add -q ../clone",
        "with_files clone -q --recurse-submodules --shallow-submodules file://$PWD/top clone",
        "git clone -q top clone",
    ] {
        let compare = in_untouched_clone("HEAD~1,HEAD \"'a part/inner/tool'\"");
        assert_eq!(works(&with_history(&format!("{project}; {clone}; {compare}"))), ["1", "3"]);
    }
}

#[test]
fn a_submodule_that_cannot_be_fetched_is_named_and_can_be_left_out() {
    let sandbox = with_history(
        "git clone -q . ../gone; with_files submodule -q add ../gone extra; commit 4
        git clone -q . ../clone; rm -rf ../gone; cd ../clone
        if compare HEAD~1,HEAD 2> ../refusal; then exit 1; fi
        git config submodule.extra.update none; compare HEAD~1,HEAD",
    );
    assert!(sandbox.read("refusal").contains("cannot fetch the submodule `extra`"));
    assert_eq!(works(&sandbox), ["3", "4"]);
}

#[test]
fn a_build_sees_the_tags_and_its_own_folder() {
    let sandbox = with_history(
        r#"echo 'git describe >> $TOP/versions' > ../describe; BUILD="sh $TOP/describe"
        compare v1,HEAD; BUILD='printenv PWD'; compare v1,HEAD 2> ../folders"#,
    );
    assert!(sandbox.read("versions").starts_with("v1\nv1-2-g"));
    assert!(!sandbox.read("folders").contains("/origin"));
}

#[test]
fn a_name_of_both_a_file_and_a_branch_is_refused() {
    let sandbox = with_history(
        "touch main; if compare v1,main 2> ../refusal; then exit 1; fi; compare v1,main~0",
    );
    assert!(sandbox.read("refusal").contains("`main` is both a file and a git revision"));
    assert_eq!(works(&sandbox), ["1", "3"]);
}

#[test]
fn a_kept_checkout_is_built_once_and_a_failed_build_again() {
    let sandbox = with_history(
        r#"echo 'echo built >> $TOP/log; test -e $TOP/mended' > ../make
        again() { shiftbench bench 'sh {build}/tool' --builds v1,HEAD --build-command "sh $TOP/make" \
                  --build-dir ../kept --repetitions 1 --out ../run --fresh; }
        if again; then exit 1; fi; touch ../mended; again; again"#,
    );
    assert_eq!(sandbox.read("log").lines().count(), 3);
}
