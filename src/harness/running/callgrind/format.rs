//! Reads a call graph from Callgrind's output (chapter 3 of Valgrind's technical documentation).
//!
//! It expects one event, positions that are lines and are written in full, and names that are
//! compressed to numbers.

use std::collections::HashMap;
use std::io::BufRead;
use std::rc::Rc;

use shiftbench_base::{Locate, Result, ensure, invalid};

/// What Callgrind writes for a file that it does not know.
const UNKNOWN: &str = "???";

/// A source file and a line in it.
pub(super) type Place = (Rc<str>, u64);

/// What one process did, or did between two of its forks.
#[derive(Default)]
pub(super) struct CallGraph {
    /// The command line of the process.
    pub command: String,
    pub nodes: Vec<Node>,
    pub total: u64,
}

/// A function, as it was reached through one chain of callers.
#[derive(Default)]
pub(super) struct Node {
    pub name: String,
    /// The executable or the shared library that holds it.
    pub object: Rc<str>,
    /// Where it starts, if it was called and that is known.
    pub entry: Option<Place>,
    /// The known lines of its code, each with a cost. That is of a call, if it names the callee.
    pub lines: Vec<(Place, u64, Option<usize>)>,
    /// The instructions of its own code.
    pub exclusive: u64,
    /// Each node that it calls, with all the instructions until those calls returned.
    pub calls: Vec<(usize, u64)>,
}

/// The state in which a line is read.
#[derive(Default)]
struct Reader {
    graph: CallGraph,
    /// What the numbers of objects, of files and of functions stand for.
    objects: HashMap<u64, Rc<str>>,
    files: HashMap<u64, Rc<str>>,
    functions: HashMap<u64, usize>,
    object: Rc<str>,
    file: Rc<str>,
    function: Option<usize>,
    /// Set from the naming of a callee until the line that has the cost of calling it.
    callee: Option<usize>,
    /// Its file, if that differs from the current one.
    callee_file: Option<Rc<str>>,
    stated_total: Option<u64>,
}

impl CallGraph {
    pub fn read(text: impl BufRead) -> Result<Self> {
        let mut reader = Reader::default();
        for (number, line) in (1..).zip(text.split(b'\n')) {
            reader.read(&String::from_utf8_lossy(&line?)).at(|| format!("line {number}"))?;
        }
        let Reader { graph, stated_total, .. } = reader;
        ensure!(stated_total == Some(graph.total), "it is cut short, or its costs do not add up");
        Ok(graph)
    }
}

impl Reader {
    fn read(&mut self, line: &str) -> Result<()> {
        if line.starts_with(|c: char| c.is_ascii_digit()) {
            return self.read_cost(line);
        }
        let Some((key, value)) = line.split_once(['=', ':']) else { return Ok(()) };
        match key {
            "cmd" => self.graph.command = value.trim().into(),
            "totals" => self.stated_total = Some(first_number(value)?),
            "ob" => self.object = expand(&mut self.objects, value)?,
            "fl" | "fi" | "fe" => self.file = expand(&mut self.files, value)?,
            // This matters only because a name may be given its number here.
            "cob" => _ = expand(&mut self.objects, value)?,
            "cfi" | "cfl" => self.callee_file = Some(expand(&mut self.files, value)?),
            "calls" => self.read_call(value)?,
            "cfn" => self.callee = Some(self.node(value)?),
            "fn" => {
                let node = self.node(value)?;
                self.graph.nodes[node].object = Rc::clone(&self.object);
                self.function = Some(node);
            }
            _ => {}
        }
        Ok(())
    }

    /// Reads the number of calls, and the line that they go to.
    fn read_call(&mut self, text: &str) -> Result<()> {
        let callee = self.callee.ok_or_else(|| invalid!("a call goes to no function"))?;
        let line = first_number(text.split_once(' ').unwrap_or_default().1)?;
        let file = self.callee_file.take().unwrap_or_else(|| Rc::clone(&self.file));
        let entry = &mut self.graph.nodes[callee].entry;
        *entry = entry.take().or(known(&file, line));
        Ok(())
    }

    fn read_cost(&mut self, text: &str) -> Result<()> {
        let (position, costs) = text.split_once(' ').unwrap_or((text, "0"));
        let line = first_number(position)?;
        let cost = first_number(costs)?;
        let function = self.function.ok_or_else(|| invalid!("a cost belongs to no function"))?;
        let node = &mut self.graph.nodes[function];
        node.lines.extend(known(&self.file, line).map(|place| (place, cost, self.callee)));
        match self.callee.take() {
            Some(callee) => node.calls.push((callee, cost)),
            None => {
                node.exclusive += cost;
                self.graph.total += cost;
            }
        }
        Ok(())
    }

    fn node(&mut self, text: &str) -> Result<usize> {
        let (number, name) = compressed(text)?;
        let nodes = &mut self.graph.nodes;
        Ok(*self.functions.entry(number).or_insert_with(|| {
            let name = without_clone_suffix(without_callers(name)).into();
            nodes.push(Node { name, ..Node::default() });
            nodes.len() - 1
        }))
    }
}

fn known(file: &Rc<str>, line: u64) -> Option<Place> {
    (line > 0 && **file != *UNKNOWN).then(|| (Rc::clone(file), line))
}

fn first_number(text: &str) -> Result<u64> {
    let word = text.split_ascii_whitespace().next().unwrap_or("0");
    word.parse().map_err(|_| invalid!("`{word}` is not a count"))
}

/// Splits `(7) name`. The name is left out after the first time.
fn compressed(text: &str) -> Result<(u64, &str)> {
    let parts = text.strip_prefix('(').and_then(|rest| rest.split_once(')'));
    let (number, name) = parts.ok_or_else(|| invalid!("the name `{text}` has no number"))?;
    Ok((first_number(number)?, name.trim()))
}

fn expand(names: &mut HashMap<u64, Rc<str>>, text: &str) -> Result<Rc<str>> {
    let (number, name) = compressed(text)?;
    Ok(Rc::clone(names.entry(number).or_insert_with(|| name.into())))
}

/// Callgrind appends the depth of recursion and each caller after a `'`. One that starts a Rust
/// lifetime follows a character with which no name ends.
fn without_callers(name: &str) -> &str {
    let mut quotes = name.match_indices('\'').map(|(at, _)| &name[..at]);
    quotes.find(|before| !before.ends_with(['<', '&', ' '])).unwrap_or(name)
}

/// A compiler names its specialised copies and pieces of a function after it.
fn without_clone_suffix(name: &str) -> &str {
    let suffixes = [" [clone ", ".constprop.", ".isra.", ".part.", ".lto_priv.", ".cold", ".llvm."];
    &name[..suffixes.iter().filter_map(|suffix| name.find(suffix)).min().unwrap_or(name.len())]
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "cmd:  ./p a=1\nob=(1) /p\nfl=(1) p.c\nfn=(1) main.part.0\n16 20\nfi=(2) p.h\n3 5\n\
        cob=(2) /lib/c.so\ncfi=(3) s.c\ncfn=(2) f<for<'a> fn(&'a u8)>'2'main\ncalls=3 43\n3 400\n\n\
        ob=(2)\nfl=(3)\nfn=(2)\n43 400\n\ntotals: 425\n";

    #[test]
    fn names_positions_and_calls_are_expanded() {
        let graph = CallGraph::read(TEXT.as_bytes()).unwrap();
        let [main, callee] = &graph.nodes[..] else { panic!("there are two functions") };
        assert_eq!(
            (&*graph.command, main.exclusive, &main.calls[..]),
            ("./p a=1", 25, &[(1, 400)][..])
        );
        assert_eq!(
            main.lines[1..],
            [(("p.h".into(), 3), 5, None), (("p.h".into(), 3), 400, Some(1))]
        );
        assert_eq!((&*callee.name, &*callee.object), ("f<for<'a> fn(&'a u8)>", "/lib/c.so"));
        assert_eq!(callee.entry, Some(("s.c".into(), 43)));
    }

    #[test]
    fn a_file_that_is_cut_short_is_refused() {
        assert!((0..TEXT.len() - 1).all(|end| CallGraph::read(&TEXT.as_bytes()[..end]).is_err()));
    }
}
