//! The layout of the help: the commands by job, and a short help that shows only the common flags.

use clap::Command;

const JOBS: [(&str, &[&str]); 5] = [
    ("Looking at an input", &["info", "render", "blender"]),
    ("Making meshes and outlines", &["mesh", "contour", "merge"]),
    ("Measuring and checking", &["stats", "compare"]),
    ("Converting", &["convert", "sdf"]),
    ("Setting up a shell", &["completions", "man"]),
];

const COMMON: &str = "output preview level inside sdf spacing units expr labels blur largest smooth simplify split center \
    json csv check contacts every bands plane extrude slices view style size";
/// A command with no more flags than this shows them all.
const FEW: usize = 20;

/// Lists the commands under a heading for each job. clap itself has only one heading for commands.
pub fn by_job(whole: Command) -> Command {
    let (header, literal) = (whole.get_styles().get_header(), whole.get_styles().get_literal());
    let mut template = String::from("{about-with-newline}\n{usage-heading} {usage}\n");
    for (job, names) in JOBS {
        template += &format!("\n{header}{job}:{header:#}\n");
        for command in names.iter().filter_map(|name| whole.find_subcommand(name)) {
            let about = command.get_about().unwrap_or_default();
            template += &format!("  {literal}{:13}{literal:#}{about}\n", command.get_name());
        }
    }
    template += &format!("\n{header}General:{header:#}\n{{options}}\n\n");
    template += "`isomarch COMMAND -h` lists a command's common flags, and `--help` all of them.{after-help}";
    whole.help_template(template)
}

pub fn brief(whole: Command) -> Command {
    whole.mut_subcommands(|command| {
        if command.get_arguments().count() <= FEW {
            return command;
        }
        let examples = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        let more =
            format!("These are the common flags; `isomarch {} --help` lists all.\n\n{examples}", command.get_name());
        command.after_help(more).mut_args(|flag| match flag.get_long() {
            Some(name) if !COMMON.split_whitespace().any(|common| common == name) => flag.hide(true),
            _ => flag,
        })
    })
}

#[test]
fn each_command_has_one_job() {
    use {clap::CommandFactory, itertools::Itertools};
    let listed = JOBS.iter().flat_map(|(_, names)| names.iter().copied());
    itertools::assert_equal(listed.sorted(), super::Cli::command().get_subcommands().map(Command::get_name).sorted());
}
