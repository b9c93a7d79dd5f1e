//! The examples and the links in the manual, and the examples in the help.

use std::fs;
use std::path::{Path, PathBuf};

use crate::Sandbox;

/// How much of a page was tested.
#[derive(Default)]
struct Tested {
    commands: usize,
    outputs: usize,
}

/// Follows a page's fenced blocks in order. A block that starts with the comment `# FILE` or
/// `// FILE` is saved, the `shiftbench` and `cc` lines of an `sh` block are run, and an `output` block
/// must show what the last of those printed. A `bash` block is slow or needs other software, so it is
/// run and its output is checked only if that is asked for.
fn follow(page: &str, runs_bash: bool) -> Tested {
    let sandbox = Sandbox::new();
    let root = env!("CARGO_MANIFEST_DIR");
    std::os::unix::fs::symlink(format!("{root}/examples"), sandbox.path("examples")).unwrap();
    let mut tested = Tested::default();
    let mut printed = None;
    let run = |script: &str| {
        let output = sandbox.shell(script).success().get_output().clone();
        String::from_utf8([output.stderr, output.stdout].concat()).unwrap()
    };
    for block in page.split("```").skip(1).step_by(2) {
        let (language, body) = block.split_once('\n').unwrap();
        if language == "sh" {
            for line in body
                .lines()
                .filter(|line| ["shiftbench ", "cc "].iter().any(|own| line.starts_with(own)))
            {
                printed = Some(run(line));
                tested.commands += 1;
            }
        } else if language == "bash" {
            printed = runs_bash.then(|| run(body));
        } else if language == "output" {
            let Some(printed) = &printed else { continue };
            assert!(is_excerpt(body, printed), "the manual shows\n{body}\nand not\n{printed}");
            tested.outputs += 1;
        } else if let Some(("#" | "//", name)) =
            body.lines().next().and_then(|line| line.split_once(' '))
        {
            sandbox.write(name, body);
        }
    }
    tested
}

/// Whether the words of `shown` occur in `printed`, with gaps only where it has `…`. Spacing is
/// ignored, because lines are wrapped to the terminal.
fn is_excerpt(shown: &str, printed: &str) -> bool {
    let words = |text: &str| text.split_whitespace().collect::<Vec<&str>>().join(" ");
    let printed = words(printed);
    let mut rest = printed.as_str();
    for part in shown.split('…') {
        let Some((_, after)) = rest.split_once(words(part).as_str()) else { return false };
        rest = after;
    }
    true
}

#[test]
fn an_excerpt_may_leave_text_out_but_not_change_it() {
    let printed = "holds  the exponent is\n       0.00 [-0.03, 0.04]";
    assert!(is_excerpt("the exponent is 0.00", printed));
    assert!(is_excerpt("holds … 0.04]\n", printed));
    assert!(!is_excerpt("the exponent is 0.01", printed));
    assert!(!is_excerpt("holds 0.00", printed));
    assert!(!is_excerpt("0.00 … holds", printed));
}

fn pages() -> impl Iterator<Item = PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let manual = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    manual.chain([root.join("README.md")])
}

/// The name by which a link refers to a heading, as GitHub forms it.
fn anchor_of(heading: &str) -> String {
    let is_dropped = |c: char| !c.is_alphanumeric() && !" -_".contains(c);
    heading.trim_start_matches('#').trim().to_lowercase().replace(is_dropped, "").replace(' ', "-")
}

#[test]
fn every_link_in_the_manual_leads_to_a_file_or_a_heading() {
    let mut count = 0;
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).map(|rest| rest.split_once(')').unwrap().0);
        for link in links.filter(|link| !link.starts_with("https://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            assert!(target.exists(), "{page:?} links to {link}");
            if !anchor.is_empty() {
                let target = fs::read_to_string(target).unwrap();
                let mut headings = target.lines().filter(|line| line.starts_with('#'));
                assert!(headings.any(|line| anchor_of(line) == anchor), "{page:?} links to {link}");
            }
            count += 1;
        }
    }
    assert!(count > 100);
}

#[test]
fn the_manuals_examples_run_and_print_what_it_shows() {
    let pages = pages().map(|path| fs::read_to_string(path).unwrap());
    let tested: Vec<Tested> = pages.map(|page| follow(&page, false)).collect();
    assert!(tested.iter().map(|page| page.commands).sum::<usize>() > 10);
    assert!(tested.iter().map(|page| page.outputs).sum::<usize>() > 5);
}

#[test]
#[ignore = "needs Valgrind"]
fn the_tutorial_finds_the_function_and_the_commit() {
    let (_, section) = include_str!("../../docs/tutorial.md").split_once("\n## 5. ").unwrap();
    assert_eq!(follow(section, true).outputs, 2);
}

#[test]
fn every_command_has_an_example_and_completes() {
    let sandbox = Sandbox::new();
    let (help, completions) = (sandbox.output("--help").0, sandbox.output("completions fish").0);
    let listed = help.split("Commands:\n").nth(1).unwrap().lines();
    let names: Vec<_> = listed.map_while(|line| line.split_whitespace().next()).collect();
    assert!(names.len() > 10 && !completions.contains("\"guard\""));
    for name in names.into_iter().filter(|&name| name != "help") {
        assert!(
            sandbox.output(&format!("{name} --help")).0.contains(&format!("\n  shiftbench {name}"))
        );
        assert!(completions.contains(&format!("-a \"{name}\"")));
    }
}
