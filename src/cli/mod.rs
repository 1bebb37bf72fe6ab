//! The command line. It turns flags into options, and prints notices and rows. Not part of the library's interface.

mod allocator;
mod commands;
mod console;
mod flags;
mod help;
mod interrupt;
mod layout;
mod manual;
mod report;
mod suggestion;

use std::ffi::OsString;
use std::io;
use std::panic::AssertUnwindSafe;
use std::path::Path;
use std::process::ExitCode;
use std::sync::{Arc, Mutex};

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use itertools::Itertools;

pub use self::allocator::Allocator;
use self::commands::Command;
use self::console::{Console, as_flag};
use crate::options::{Pipeline, declarations};
pub use isomarch_core::abort::abortable;
use isomarch_core::error::{ErrorKind, Result, error};
use isomarch_core::parallel::lock;
pub use isomarch_formats::allow_mapping;
use isomarch_formats::spool;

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

    /// The folder for temporary files [default: that of the output, else the system's]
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

/// How a command ended that has printed its own errors, from best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    Done,
    NotSolid,
    Failed,
}

/// The process's arguments. A flag whose value may be left out needs `=`, but takes a number that is no file without it.
fn arguments() -> Vec<OsString> {
    let is_number =
        |word: &OsString| word.to_str().is_some_and(|text| text.parse::<f64>().is_ok()) && !Path::new(word).exists();
    let bare = Vec::from_iter(
        declarations().filter(|option| option.syntax.bare.is_some()).map(|option| as_flag(&option.name())),
    );
    let takes_it = |flag: &OsString| bare.iter().any(|each| flag == each.as_str());
    let joined = |mut flag: OsString, word| match takes_it(&flag) && is_number(&word) {
        true => {
            flag.extend(["=".into(), word]);
            Ok(flag)
        }
        false => Err((flag, word)),
    };
    // Windows' shells leave wildcards to the program.
    wild::args_os().coalesce(joined).collect()
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    // Windows gives the first thread 1 MiB of stack, where other systems give 8.
    if cfg!(windows) {
        let thread = std::thread::Builder::new().stack_size(8 << 20).spawn(run_and_report);
        return thread.ok().and_then(|thread| thread.join().ok()).unwrap_or(ExitCode::FAILURE);
    }
    run_and_report()
}

fn run_and_report() -> ExitCode {
    let is_brief = std::env::args_os().any(|argument| argument == "-h");
    let mut whole = help::by_job(if is_brief { help::brief(Cli::command()) } else { Cli::command() });
    let arguments = arguments();
    let matches = whole.try_get_matches_from_mut(&arguments);
    let matches = matches.unwrap_or_else(|error| suggestion::add_to(error, &mut whole, &arguments).exit());
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    allocator::report_lack_of_memory();
    allow_mapping();
    let console = Arc::new(Console::new(cli.quiet));
    // A panic that is caught, as in a decoder, must print nothing. Any other is reported below.
    std::panic::set_hook(Box::new(|panic| *lock(&LAST_PANIC) = panic.to_string()));
    let outcome = std::panic::catch_unwind(AssertUnwindSafe(|| run(cli, &console)));
    console.clear_progress();
    console.finish_notes();
    if interrupt::has_happened() {
        interrupt::die();
    }
    ExitCode::from(match outcome {
        Ok(Ok(Outcome::Done)) => 0,
        Ok(Ok(Outcome::Failed)) => 1,
        Ok(Ok(Outcome::NotSolid)) => 3,
        Ok(Err(error)) if error.kind() == ErrorKind::Io(io::ErrorKind::BrokenPipe) => 0,
        Ok(Err(error)) => {
            console.error(&error);
            if error.kind() == ErrorKind::InvalidOptions { 2 } else { 1 }
        }
        Err(_) => {
            console.say("error", &format!("this is a bug in isomarch, which {}", lock(&LAST_PANIC).replace('\n', " ")));
            101
        }
    })
}

fn run(cli: Cli, console: &Arc<Console>) -> Result<Outcome> {
    // With this thread in the pool, `--threads 1` starts no other worker.
    let threads = cli.threads.map_or(0, |threads| usize::from(threads).min(1024));
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).use_current_thread();
    pool.build_global().map_err(|error| error!(Io(io::ErrorKind::Other), "{error}"))?;
    if let Some(folder) = &cli.temp_dir {
        spool::file(Some(folder))?;
    }
    let pipeline = Pipeline { observer: Some(console.clone()), temp_dir: cli.temp_dir, ..Pipeline::default() };
    match cli.command {
        Job::Work(command) => return command.run(pipeline, console),
        Job::Completions { shell } => manual::print_completions(shell, Cli::command())?,
        Job::Man => manual::print_page(Cli::command())?,
    }
    Ok(Outcome::Done)
}

#[test]
fn every_hint_names_a_flag() {
    let whole = Cli::command();
    let arguments = whole.get_subcommands().chain([&whole]).flat_map(clap::Command::get_arguments);
    let flags = Vec::from_iter(arguments.filter_map(|argument| Some(format!("--{}", argument.get_long()?))));
    isomarch_core::hint::NAMES.iter().for_each(|name| assert!(flags.contains(&as_flag(name)), "{name}"));
}

#[test]
fn the_flags_are_consistent() {
    Cli::command().debug_assert();
}

#[test]
fn each_flag_is_under_a_heading() {
    for command in Cli::command().get_subcommands() {
        for flag in command.get_arguments().filter(|argument| !argument.is_positional()) {
            assert!(flag.get_help_heading().is_some(), "{} {}", command.get_name(), flag.get_id());
        }
    }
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
