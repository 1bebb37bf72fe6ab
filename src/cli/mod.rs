//! The command line: the only code that prints. Not part of the library's interface.

mod allocator;
mod commands;
mod console;
mod destination;
mod flags;
mod grid_file;
mod manual;
mod metrics;
mod model;
mod pattern;
mod record;
mod report;
mod volume;

use std::panic::AssertUnwindSafe;
use std::process::ExitCode;
use std::sync::Mutex;

use clap::{CommandFactory, Parser, Subcommand};

pub use self::allocator::Allocator;
use self::commands::Command;
use self::console::Console;
use crate::error::{Error, Kind, Result};
use crate::formats::spool;
use crate::parallel::lock;

static LAST_PANIC: Mutex<String> = Mutex::new(String::new());

/// Turns voxel and SDF grids into solid meshes, and measures them.
#[derive(Parser)]
#[command(name = "isomarch", version, max_term_width = 110)]
#[command(after_help = "Examples:
  isomarch mesh scan.nii.gz -o head.stl
  isomarch mesh sdf.npy --bounds -1:1 -o - | isomarch blender -
  isomarch stats part.stl --check")]
struct Cli {
    #[command(subcommand)]
    command: Job,

    /// How many threads to use. It never changes the output [default: all]
    #[arg(long, global = true, value_name = "N", help_heading = "General", value_parser = clap::value_parser!(u16).range(1..))]
    threads: Option<u16>,

    /// Where to keep what waits to be written or read again [default: beside the output, else the system's]
    #[arg(long, global = true, value_name = "FOLDER", help_heading = "General")]
    temp_dir: Option<std::path::PathBuf>,
    /// Print only errors, and JSON or CSV if asked for
    #[arg(short, long, global = true, help_heading = "General")]
    quiet: bool,
}

#[derive(Subcommand)]
enum Job {
    #[command(flatten)]
    Work(Box<Command>),
    /// Print completions for a shell
    #[command(
        after_help = "Examples:\n  isomarch completions bash > ~/.local/share/bash-completion/completions/isomarch"
    )]
    Completions {
        /// The shell that is to read them
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
    /// Print the manual page
    #[command(after_help = "Examples:\n  isomarch man | man -l -")]
    Man,
}

/// How a command ended that has said all there is to say, from best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    Done,
    NotSolid,
    Failed,
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let console = Console::new(cli.quiet);
    // A panic that is caught, as in a decoder, must print nothing; any other is told below.
    std::panic::set_hook(Box::new(|panic| *lock(&LAST_PANIC) = panic.to_string()));
    let outcome = std::panic::catch_unwind(AssertUnwindSafe(|| run(cli, &console)));
    let Ok(outcome) = outcome else {
        console.error(format!("this is a bug in isomarch, which {}", lock(&LAST_PANIC).replace('\n', " ")));
        return ExitCode::from(101);
    };
    let error = match outcome {
        Ok(Verdict::Done) => return ExitCode::SUCCESS,
        Ok(Verdict::NotSolid) => return ExitCode::from(3),
        Ok(Verdict::Failed) => return ExitCode::FAILURE,
        Err(error) => error,
    };
    let code = match error.kind() {
        Kind::ClosedPipe => return ExitCode::SUCCESS,
        Kind::Failed => 1,
        Kind::Usage => 2,
    };
    console.error(&error);
    ExitCode::from(code)
}

fn run(cli: Cli, console: &Console) -> Result<Verdict> {
    // With this thread in the pool, `--threads 1` starts no other, and nothing is handed over.
    let threads = cli.threads.map_or(0, |threads| usize::from(threads).min(1024));
    rayon::ThreadPoolBuilder::new().num_threads(threads).use_current_thread().build_global().map_err(Error::new)?;
    if let Some(folder) = cli.temp_dir {
        spool::FOLDER.get_or_init(|| folder);
        spool::anonymous(None)?;
    }
    match cli.command {
        Job::Work(command) => return command.run(console),
        Job::Completions { shell } => manual::print_completions(shell, Cli::command())?,
        Job::Man => manual::print_page(Cli::command())?,
    }
    Ok(Verdict::Done)
}

#[test]
fn the_flags_are_consistent() {
    Cli::command().debug_assert();
}

#[test]
fn the_examples_in_the_help_parse() {
    let whole = Cli::command();
    for command in whole.get_subcommands().chain([&whole]) {
        let help = command.get_after_help().expect("each command has examples").to_string();
        for example in help.split(['\n', '|', '>']).map(str::trim).filter(|line| line.starts_with("isomarch")) {
            assert!(Cli::try_parse_from(example.split_whitespace()).is_ok(), "{example}");
        }
    }
}
