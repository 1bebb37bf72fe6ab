//! The short help, which shows only the common flags.

use clap::Command;

const COMMON: &str = "output preview level inside sdf spacing units expr labels blur largest smooth simplify split center \
    json csv check contacts every bands plane extrude slices view style size";
/// A command with no more flags than this shows them all.
const FEW: usize = 20;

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
