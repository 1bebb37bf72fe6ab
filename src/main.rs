//! The `isomarch` command.

#[global_allocator]
static ALLOCATOR: isomarch::cli::Allocator = isomarch::cli::Allocator;

fn main() -> std::process::ExitCode {
    isomarch::cli::main()
}
