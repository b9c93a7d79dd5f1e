//! `shiftbench profile`. The parser of its counts and their attribution have unit tests, which need no
//! Valgrind.

use serde_json::Value;

use crate::{Sandbox, assert_near, rows};

/// Two functions sort with the same callback, one of them four times as often. A third is quadratic.
/// With a second argument the program forks after its work, and it fails above 5,000.
const PROGRAM: &str = "#include <stdlib.h>
#include <unistd.h>
int keys[5000];
static int Order(const void *a, const void *b) { return *(int *)a - *(int *)b; }
static void once(int n) { qsort(keys, n, sizeof(int), Order); }
static void often(int n) { for (int i = 0; i < 4; i++) qsort(keys, n, sizeof(int), Order); }
static int pairs(int n) {
    int sum = 0;
    for (int i = 0; i < n; i++) for (int j = 0; j < i; j++) sum += keys[i] & keys[j];
    return sum;
}
int main(int count, char **words) {
    int n = atoi(words[1]);
    if (n > 5000) return 7;
    once(n);
    often(n);
    int sum = pairs(n / 25);
    if (count > 2) fork();
    return sum;
}
";
const SIZES: &str = "--sweep n=250,500,1000,2000,4000";

fn compiled(flags: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("p.c", PROGRAM);
    sandbox.shell(&format!("cc {flags} -o p p.c")).success();
    sandbox
}

fn profile(sandbox: &Sandbox, arguments: &str, status: i32) -> (Value, String) {
    let done =
        sandbox.shell(&format!("shiftbench profile {arguments} --json --out run")).code(status);
    let output = done.get_output();
    (
        serde_json::from_slice(&output.stdout).unwrap_or_default(),
        String::from_utf8_lossy(&output.stderr).into(),
    )
}

#[test]
#[ignore = "needs Valgrind"]
fn a_small_quadratic_is_found_and_libraries_are_charged_to_their_callers() {
    let sandbox = compiled("-O0 -g");
    let arguments = format!("'./p {{n}}' {SIZES} --predict n=1e6 --at-most 'n * ln(n)' --gate");
    let (answer, _) = profile(&sandbox, &arguments, 3);
    let parts = answer["parts"].as_array().unwrap();
    let share = |name: &str| {
        parts.iter().find(|part| part["name"] == name).unwrap()["share"].as_f64().unwrap()
    };
    assert_eq!([&parts[0]["name"], &parts[0]["source"]], ["pairs", "p.c:7"]);
    assert_near(&parts[0]["exponent"], 2.0, 0.1);
    assert!(share("pairs") < 0.05 && share("Order") > 0.1);
    assert!((share("often") / share("once") - 4.0).abs() < 0.05);
    assert!(answer["reason"].as_str().unwrap().contains("pairs"));

    let table = sandbox.read("run/profile.csv");
    for trial in rows(&sandbox.read("run/trials.csv")) {
        let own =
            rows(&table).into_iter().filter(|row| row["sizes"] == format!("n={}", trial["n"]));
        let sum: f64 = own.map(|row| row["cost"].parse::<f64>().unwrap()).sum();
        // Each part is rounded to whole instructions.
        assert!((sum - trial["instructions"].parse::<f64>().unwrap()).abs() <= parts.len() as f64);
    }
    sandbox.run("report run").success();
    assert_eq!(sandbox.read("run/profile.csv"), table);
}

#[test]
#[ignore = "needs Valgrind"]
fn inlined_lines_are_found_through_a_wrapper_and_a_fork_counts_nothing_twice() {
    let sandbox = compiled("-O1 -g");
    let (answer, _) =
        profile(&sandbox, &format!("\"sh -c './p {{n}} fork; true'\" {SIZES} --predict n=1e6"), 0);
    assert_eq!(answer["parts"][0]["name"], "main at p.c:9");
    sandbox
        .shell(
            "shiftbench bench './p {n}' --sweep n=4000 --instructions --repetitions 1 --out plain",
        )
        .success();
    let count = |folder: &str| -> f64 {
        rows(&sandbox.read(&format!("{folder}/trials.csv"))).pop().unwrap()["instructions"]
            .parse()
            .unwrap()
    };
    assert!((1.0..1.3).contains(&(count("run") / count("plain"))));
}

#[test]
#[ignore = "needs Valgrind"]
fn a_failure_and_missing_symbols_each_say_what_to_do() {
    let sandbox = compiled("-O0 -s");
    let (_, errors) = profile(&sandbox, "'./p {n}' --sweep n=6e3,7e3,8e3,9e3", 1);
    assert!(errors.contains("failed at n=6000") && errors.contains("--sweep"), "{errors}");
    let (_, errors) = profile(&sandbox, "'./p {n}' --sweep n=500,1e3,2e3,4e3 --fresh", 0);
    assert!(errors.contains("no symbols") && errors.contains("-g"), "{errors}");
}

#[test]
fn missing_valgrind_says_what_to_do() {
    let bare = Sandbox::new().shell(&format!(
        "PATH=$(dirname \"$(command -v shiftbench)\") shiftbench profile './p {{n}}' {SIZES}"
    ));
    assert!(
        String::from_utf8_lossy(&bare.code(1).get_output().stderr).contains("install valgrind")
    );
}

#[test]
#[ignore = "needs Valgrind"]
fn counted_instructions_gate_two_builds() {
    let sandbox = compiled("-O0");
    sandbox.shell("cc -O2 -o fast p.c").success();
    let gate =
        "shiftbench bench '{build} 2000' --instructions --repetitions 2 --fail-above 5 --builds";
    sandbox.shell(&format!("{gate} ./fast,./p")).code(3);
    sandbox.shell(&format!("{gate} ./p,./fast")).success();
}
