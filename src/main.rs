//! The `isomarch` command.

fn main() -> std::process::ExitCode {
    isomarch::cli::main()
}
