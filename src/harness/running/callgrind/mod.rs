//! A command's instructions under Callgrind, divided among the user's own functions.
//!
//! A function is charged its own instructions, and those of the libraries that it calls. When a
//! library calls back, as `qsort` does, the callback is charged for itself.

mod format;
mod ownership;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::BufReader;
use std::path::Path;

use itertools::{Itertools, chain, izip};
use shiftbench_base::sorting::sorted_by;
use shiftbench_base::{Locate, Result, ensure};

use self::format::{CallGraph, Node};
use self::ownership::{Owner, owners, source_of};
use crate::harness::subjects::function::{Code, Extent, IN_OTHER_FUNCTIONS, UNNAMED};

/// Callgrind counts a function apart for each chain of this many callers, so a callback within this
/// depth of a library is traced to the right caller. glibc's `qsort` needs 4. Longer chains
/// multiply the size of the output.
const CALLERS: usize = 6;
/// The functions and the lines of one trial that get a column. A run's table takes 1,000 columns
/// in all, and the costliest are not the same at every size.
const MAX_FUNCTIONS: usize = 150;
const MAX_LINES: usize = 150;
/// Names of C++ templates can run to thousands of characters.
const MAX_NAME_BYTES: usize = 300;
/// Only a library that is recursive and calls back needs more than a few sweeps.
const MAX_SWEEPS: usize = 1000;
/// The change in a share below which the sweeps stop. That is an instruction in a billion.
const SETTLED: f64 = 1e-9;

/// What Callgrind is always told when it runs a command.
const OPTIONS: [&str; 9] = [
    "--tool=callgrind",
    // The user's `.valgrindrc` and VALGRIND_OPTS could change the format.
    "--command-line-only=yes",
    "--compress-pos=no",
    "--quiet",
    "--vgdb=no",
    "--trace-children=yes",
    "--separate-recs=1",
    // A forked child inherits the counts so far, unless they have just been written and reset.
    "--dump-before=fork",
    "--dump-before=fork@*",
];

/// The words that run a command, and every program that it starts, under Callgrind.
pub(super) fn launcher(folder: &Path, separates_callers: bool, command: &[String]) -> Vec<String> {
    let callers = format!("--separate-callers={}", if separates_callers { CALLERS } else { 0 });
    // Valgrind expands `%p` to the number of each process.
    let output = output_option(folder) + "/%p";
    let words = chain!(["valgrind"], OPTIONS, [&*callers, &*output]).map(String::from);
    words.chain(command.iter().cloned()).collect()
}

/// The option that has Callgrind write to a path, in which it would expand a bare `%`.
pub(super) fn output_option(path: &Path) -> String {
    format!("--callgrind-out-file={}", path.to_string_lossy().replace('%', "%%"))
}

/// The instructions of all the processes of a command.
#[derive(Default)]
pub(super) struct Counts {
    pub total: u64,
    unnamed: u64,
    functions: BTreeMap<Code, f64>,
    lines: BTreeMap<Code, f64>,
}

impl Counts {
    /// Reads what [`launcher`] had written to a folder. `own_code` declares code to be the user's.
    pub fn read(folder: &Path, own_code: &[String]) -> Result<Self> {
        let mut counts = Self::default();
        for entry in fs::read_dir(folder)? {
            let file = File::open(entry?.path())?;
            let is_written = file.metadata()?.len() > 0;
            ensure!(is_written, "a process was killed before Callgrind wrote its counts");
            let graph = CallGraph::read(BufReader::new(file)).at(|| "Callgrind's output")?;
            counts.add(&graph, own_code);
        }
        ensure!(counts.total > 0, "Callgrind counted nothing");
        Ok(counts)
    }

    fn add(&mut self, graph: &CallGraph, own_code: &[String]) {
        let owners = owners(&graph.nodes, own_code);
        let is_own = owners.iter().map(|&owner| owner == Owner::User).collect_vec();
        // What no function of the user's called is known by its program, as `[sort]`.
        let program = graph.command.split(' ').next().and_then(|path| path.rsplit('/').next());
        let program = format!("[{}]", program.unwrap_or_default());
        let shares = library_shares(&graph.nodes, &is_own);
        let charges = charges(&graph.nodes, &is_own, &shares);
        for (node, owner, charge) in izip!(&graph.nodes, owners, charges) {
            let (name, start, lines) = match owner {
                Owner::User => (&node.name, source_of(node).unwrap_or_default(), &node.lines[..]),
                Owner::Library | Owner::Unnamed => (&program, ("", 0), &[][..]),
            };
            let name = &name[..name.floor_char_boundary(MAX_NAME_BYTES)];
            let code = |extent, (file, line): (&str, u64)| Code {
                extent,
                function: name.into(),
                file: file.into(),
                line,
            };
            *self.functions.entry(code(Extent::Function, start)).or_default() += charge;
            for ((file, line), cost, callee) in lines {
                let charge = *cost as f64 * callee.map_or(1.0, |callee| shares[callee]);
                *self.lines.entry(code(Extent::Line, (file, *line))).or_default() += charge;
            }
            self.unnamed += if owner == Owner::Unnamed { node.exclusive } else { 0 };
        }
        self.total += graph.total;
    }

    /// The measures that divide up the total. Paths within the folder `base` start from it.
    pub fn by_function(self, base: &Path) -> Vec<(String, f64)> {
        let [mut functions, lines] =
            [self.functions, self.lines].map(|all| sorted_by(all, |(_, count)| -count).into_iter());
        let mut measures = BTreeMap::new();
        let shown = functions.by_ref().take(MAX_FUNCTIONS).chain(lines.take(MAX_LINES));
        for (mut code, count) in shown {
            if let Ok(within) = Path::new(&code.file).strip_prefix(base) {
                code.file = within.to_string_lossy().into();
            }
            *measures.entry(code.column()).or_default() += count.round();
        }
        let rest = functions.fold(0.0, |sum, (_, count)| sum + count);
        measures.insert(UNNAMED.name.into(), self.unnamed as f64);
        measures.insert(IN_OTHER_FUNCTIONS.name.into(), rest.round());
        measures.into_iter().collect()
    }
}

/// The instructions that each node is charged, which add up to the total. A library's node is
/// charged only for what nothing called, such as the start of a process or of a thread.
fn charges(nodes: &[Node], is_own: &[bool], shares: &[f64]) -> Vec<f64> {
    let mut uncalled = (0..nodes.len()).map(|at| inclusive(nodes, at)).collect_vec();
    for at in 0..nodes.len() {
        calls(nodes, at).for_each(|(callee, cost)| uncalled[callee] -= cost);
    }
    let in_libraries = |at: usize| match is_own[at] {
        true => calls(nodes, at).map(|(callee, cost)| cost * shares[callee]).sum(),
        false => uncalled[at].max(0.0) * shares[at],
    };
    let in_libraries = (0..nodes.len()).map(in_libraries).collect_vec();
    // This is 1, unless the sweeps were cut short or a `longjmp` has confused the calls.
    let exclusive = |at: usize, of_own: bool| {
        if is_own[at] == of_own { nodes[at].exclusive as f64 } else { 0.0 }
    };
    let due: f64 = (0..nodes.len()).map(|at| exclusive(at, false)).sum();
    let scale = due / in_libraries.iter().sum::<f64>().max(f64::MIN_POSITIVE);
    (0..nodes.len()).map(|at| exclusive(at, true) + scale * in_libraries[at]).collect()
}

/// For each node, the share of the cost of calling it that is spent before the user's code is
/// entered again. It is 0 for the user's own nodes, and 1 in a library that never calls back.
fn library_shares(nodes: &[Node], is_own: &[bool]) -> Vec<f64> {
    let mut shares = is_own.iter().map(|&is_own| if is_own { 0.0 } else { 1.0 }).collect_vec();
    let libraries =
        (0..nodes.len()).filter(|&at| !is_own[at] && inclusive(nodes, at) > 0.0).collect_vec();
    for _ in 0..MAX_SWEEPS {
        let mut change: f64 = 0.0;
        for &at in &libraries {
            let below: f64 = calls(nodes, at).map(|(callee, cost)| cost * shares[callee]).sum();
            let share = (nodes[at].exclusive as f64 + below) / inclusive(nodes, at);
            change = change.max(shares[at] - share);
            shares[at] = share;
        }
        if change < SETTLED {
            break;
        }
    }
    shares
}

/// A node's calls, less those to itself, whose cost it already has.
fn calls(nodes: &[Node], at: usize) -> impl Iterator<Item = (usize, f64)> {
    let others = nodes[at].calls.iter().filter(move |(callee, _)| *callee != at);
    others.map(|&(callee, cost)| (callee, cost as f64))
}

fn inclusive(nodes: &[Node], at: usize) -> f64 {
    nodes[at].exclusive as f64 + calls(nodes, at).map(|(_, cost)| cost).sum::<f64>()
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use shiftbench_base::{Rng, Seed};

    use super::*;

    /// A program that calls at random, and knows at each instruction whom to charge.
    struct Simulation {
        nodes: Vec<Node>,
        truth: Vec<f64>,
        rng: Rng,
    }

    /// Nodes 1 to 3 are the user's. Each has a recursive library of two nodes that calls back, as
    /// separating the callers makes it. They share node 10, and node 0 starts the process.
    const CALLEES: [&[usize]; 11] = [
        &[1],
        &[2, 4, 10],
        &[2, 3, 6, 10],
        &[1, 8, 10],
        &[5],
        &[4, 2],
        &[6, 7],
        &[3, 6],
        &[9],
        &[8, 1],
        &[10],
    ];

    impl Simulation {
        fn call(&mut self, node: usize, payer: usize, depth: usize) -> u64 {
            let payer = if (1..=3).contains(&node) { node } else { payer };
            let mut cost = self.rng.random_range(1..100) * (payer as u64 + 1);
            self.nodes[node].exclusive += cost;
            self.truth[payer] += cost as f64;
            for &callee in CALLEES[node].iter().filter(|_| depth < 12) {
                let inner = self.call(callee, payer, depth + 1);
                self.nodes[node].calls.push((callee, inner));
                cost += inner;
            }
            cost
        }
    }

    #[test]
    fn each_instruction_is_charged_to_the_nearest_own_function_on_the_stack() {
        let nodes = CALLEES.map(|_| Node::default()).into();
        let mut simulation =
            Simulation { nodes, truth: vec![0.0; CALLEES.len()], rng: Seed(0).rng() };
        simulation.call(0, 0, 0);
        let is_own = (0..CALLEES.len()).map(|node| (1..=3).contains(&node)).collect_vec();
        let shares = library_shares(&simulation.nodes, &is_own);
        for (charge, truth) in
            charges(&simulation.nodes, &is_own, &shares).into_iter().zip(simulation.truth)
        {
            assert!((charge - truth).abs() < 0.5, "{charge} is not {truth}");
        }
    }
}
