//! The `shiftbench` command.

fn main() -> std::process::ExitCode {
    shiftbench::cli::main(&shiftbench::Registry::default())
}
