//! Shell completions and the manual page, from the definition of the flags.

use std::io::{self, Write};

use clap::Command;
use clap_complete::Shell;
use clap_mangen::Man;

use isomarch_core::error::{InFile, Result};

pub fn print_completions(shell: Shell, mut command: Command) -> Result<()> {
    // clap_complete panics when it cannot write.
    let mut text = Vec::new();
    clap_complete::generate(shell, &mut command, "isomarch", &mut text);
    io::stdout().write_all(&text).in_file("standard output")
}

/// One page, with a section for each command.
pub fn print_page(command: Command) -> Result<()> {
    page(command).and_then(|text| io::stdout().write_all(&text)).in_file("standard output")
}

fn page(command: Command) -> io::Result<Vec<u8>> {
    type Section = fn(&Man, &mut dyn Write) -> io::Result<()>;
    const BODY: [Section; 4] =
        [Man::render_synopsis_section, Man::render_description_section, Man::render_options_section, examples];
    let mut command = command.disable_help_subcommand(true);
    let mut text = Vec::new();
    command.build();
    let whole = Man::new(command.clone());
    [Man::render_title, Man::render_name_section]
        .iter()
        .chain(&BODY)
        .try_for_each(|render| render(&whole, &mut text))?;
    for each in command.get_subcommands() {
        let man = Man::new(each.clone());
        let mut body = Vec::new();
        BODY.iter().try_for_each(|render| render(&man, &mut body))?;
        writeln!(text, ".SH \"ISOMARCH {}\"", each.get_name().to_uppercase())?;
        text.extend(String::from_utf8_lossy(&body).replace("\n.SH ", "\n.SS ").bytes());
    }
    Ok(text)
}

fn examples(man: &Man, out: &mut dyn Write) -> io::Result<()> {
    let mut text = Vec::new();
    man.render_extra_section(&mut text)?;
    writeln!(out, "{}.fi", String::from_utf8_lossy(&text).replace(".SH EXTRA\nExamples:", ".SH EXAMPLES\n.nf"))
}
