//! Tells the user's own functions from those of libraries, of which many are compiled into the
//! user's executable. A binary does not declare this, so it is read from paths and namespaces.

use super::format::Node;

/// Where the system keeps its shared libraries. `/lib64` starts with one of these too.
const LIBRARY_FOLDERS: [&str; 4] = ["/lib", "/usr/lib", "/usr/local/lib", "/nix/store/"];
/// Parts of the paths of system headers, and of the sources of Rust's standard library.
const STANDARD_SOURCES: [&str; 7] = [
    "/usr/include/",
    "/usr/lib/",
    "/include/c++/",
    "/rustc/",
    "/rust/deps/",
    "/rustlib/",
    "library/std/src/",
];
/// Parts of the paths at which Cargo unpacks dependencies.
const CARGO_SOURCES: [&str; 2] = ["/registry/src/", "/git/checkouts/"];
/// The namespaces of the standard libraries of Rust and C++, which need no debugging information.
const STANDARD_NAMESPACES: [&str; 7] =
    ["std", "core", "alloc", "hashbrown", "compiler_builtins", "__rustc", "__gnu_cxx"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Owner {
    User,
    Library,
    /// It would be the user's, if it had a symbol.
    Unnamed,
}

/// The owner of each node. A function is the user's if its name, its source's path or its object's
/// holds one of the `declared` texts.
pub(super) fn owners(nodes: &[Node], declared: &[String]) -> Vec<Owner> {
    let mut mains =
        nodes.iter().filter(|node| node.name == "main" || node.name.ends_with("::main"));
    let main = mains.find_map(|node| Some((&*node.object, source_of(node)?.0)));
    nodes.iter().map(|node| owner(node, main, declared)).collect()
}

/// `main` has the executable and the source file of the program's `main`, if the source is known.
fn owner(node: &Node, main: Option<(&str, &str)>, declared: &[String]) -> Owner {
    let file = source_of(node).map(|(file, _)| file);
    let texts = [&node.name, &*node.object, file.unwrap_or_default()];
    let is_declared = texts.iter().any(|text| holds_any(text, declared));
    if !is_declared && (is_system_library(&node.object) || is_standard(&node.name)) {
        return Owner::Library;
    }
    // Callgrind calls a function by its address if it has no symbol.
    if node.name.starts_with("0x") {
        return Owner::Unnamed;
    }
    let is_library = match (file, main) {
        // `cargo install` builds the program itself among the dependencies.
        (Some(file), main) => {
            holds_any(file, &CARGO_SOURCES)
                && !main.is_some_and(|(_, file)| holds_any(file, &CARGO_SOURCES))
        }
        // Beside code that has line numbers, what has none is a static library.
        (None, main) => {
            !node.lines.is_empty() || main.is_some_and(|(object, _)| *object == *node.object)
        }
    };
    if is_library && !is_declared { Owner::Library } else { Owner::User }
}

/// A function's file and line. Its first instructions may have been inlined from elsewhere.
pub(super) fn source_of(node: &Node) -> Option<(&str, u64)> {
    let places = node.entry.iter().chain(node.lines.iter().map(|(place, ..)| place));
    let mut sources = places.map(|(file, line)| (&**file, *line));
    sources.find(|(file, _)| !holds_any(file, &STANDARD_SOURCES))
}

fn holds_any(text: &str, parts: &[impl AsRef<str>]) -> bool {
    parts.iter().any(|part| text.contains(part.as_ref()))
}

fn is_system_library(object: &str) -> bool {
    object.contains(".so") && LIBRARY_FOLDERS.iter().any(|folder| object.starts_with(folder))
}

fn is_standard(name: &str) -> bool {
    let is_standard_namespace = |namespace: &str| STANDARD_NAMESPACES.contains(&namespace);
    // Rust's `<Type as Trait>::method` is the user's if either the type or the trait is.
    if let Some(inner) = name.strip_prefix('<') {
        let outline = without_generics(inner.trim_start_matches('<'));
        let (header, _) = outline.split_once('>').unwrap_or((&outline, ""));
        return header.split(' ').filter_map(namespace).all(is_standard_namespace);
    }
    // The name of a C++ template starts with the type that it returns.
    let outline = without_generics(name);
    let path = outline.split('(').next().and_then(|start| start.rsplit(' ').next());
    name == "(below main)" || path.and_then(namespace).is_some_and(is_standard_namespace)
}

fn namespace(path: &str) -> Option<&str> {
    Some(path.trim_start_matches('&').split_once("::")?.0)
}

/// A name without whatever lies between matching angle brackets.
fn without_generics(name: &str) -> String {
    let mut depth = 0;
    let is_outside = |character: &char| {
        let before = depth;
        match character {
            '<' => depth += 1,
            '>' if depth > 0 => depth -= 1,
            _ => {}
        }
        before == 0 && depth == 0
    };
    name.replace("->", "").chars().filter(is_outside).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn generic_code_belongs_to_whoever_wrote_it() {
        for name in [
            "core::ptr::drop_in_place<mine::Tree>",
            "<alloc::vec::Vec<mine::Key> as core::ops::drop::Drop>::drop",
            "<&T as core::fmt::Display>::fmt",
            "<[u8]>::to_vec",
            "void std::__introsort_loop<Mine*, long>(Mine*, long)",
        ] {
            assert!(is_standard(name), "{name}");
        }
        for name in [
            "alloc",
            "<mine::Key as core::cmp::Ord>::cmp",
            "<alloc::vec::Vec<T> as mine::Shuffle>::shuffle",
            "mine::<impl core::ops::Add for mine::Key>::add",
            "std::vector<int, std::allocator<int> > doubled<int>(std::vector<int> const&)",
            "(anonymous namespace)::scan(std::string)",
        ] {
            assert!(!is_standard(name), "{name}");
        }
    }
}
