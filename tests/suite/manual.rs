//! What the docs and the help show does work, and the manual's lists are those of the code.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::support::{Sandbox, assert_page_lists, npy_with_header};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Each page, with its text.
fn pages() -> Vec<(PathBuf, String)> {
    let docs = root().join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let all = docs.chain(["README.md", "CONTRIBUTING.md", "CHANGELOG.md"].map(|name| root().join(name)));
    let pages = all.filter(|path| path.extension().is_some_and(|end| end == "md"));
    pages.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

fn sandbox_with_data() -> Sandbox {
    let sandbox = Sandbox::new();
    for file in root().join("data").read_dir().unwrap().map(Result::unwrap) {
        sandbox.write(&format!("data/{}", file.file_name().display()), std::fs::read(file.path()).unwrap());
    }
    sandbox
}

/// Blender's are among the interop tests, and a block of `bash` needs files or programs of the reader's own. A block
/// of `text` directly after one of `sh` is what that prints.
#[cfg(unix)]
#[test]
fn every_example_in_a_block_of_sh_runs_and_prints_what_is_shown() {
    let (mut count, mut outputs) = (0, 0);
    for (page, text) in pages() {
        let sandbox = sandbox_with_data();
        for (block, after) in text.split("```sh\n").skip(1).map(|rest| rest.split_once("```").unwrap()) {
            let (lines, mut printed) = (block.replace("\\\n", ""), String::new());
            for line in lines.lines().filter(|line| line.starts_with("isomarch") && !line.contains("blender")) {
                let run = sandbox.shell(line);
                assert_eq!(run.code, 0, "{}: {line}: {}", page.display(), run.stderr);
                printed += &(run.stderr.clone() + &String::from_utf8_lossy(&run.stdout));
                count += 1;
            }
            if after.starts_with("\n\n```text\n") {
                crate::support::assert_page_has(&page, [&format!("{block}```\n\n```text\n"), "```"], &printed);
                outputs += 1;
            }
        }
    }
    assert!(count > 40 && outputs > 2);
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|each: char| !each.is_alphanumeric() && !"-_".contains(each), "")
    };
    for (page, text) in pages() {
        let links = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.starts_with("https:")) {
            let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            assert!(target.exists(), "{}: {link}", page.display());
            if !wanted.is_empty() {
                let text = std::fs::read_to_string(target).unwrap();
                let mut anchors = text.lines().filter(|line| line.starts_with('#')).map(anchor);
                assert!(anchors.contains(wanted), "{}: {link}", page.display());
            }
        }
    }
}

/// The headings of a help, each with the first words of its entries: commands, or flags in their long form.
fn sections(help: &str) -> Vec<(String, Vec<String>)> {
    let mut sections: Vec<(String, Vec<String>)> = Vec::new();
    for line in help.lines() {
        match (line.len() - line.trim_start().len(), sections.last_mut()) {
            (0, _) => sections.extend(line.strip_suffix(':').map(|heading| (heading.into(), vec![]))),
            (2 | 6, Some((_, entries))) => {
                let word = line.split_whitespace().find(|word| !word.ends_with(',')).unwrap_or_default();
                entries.extend(word.split('[').next().map(String::from));
            }
            _ => {}
        }
    }
    sections.retain(|(heading, _)| !["Arguments", "Options", "Examples"].contains(&heading.as_str()));
    sections
}

#[test]
fn the_manual_lists_every_flag_under_its_heading() {
    let help = |command: &str| sections(&Sandbox::new().run(&format!("{command} --help")).text());
    let commands = help("").into_iter().flat_map(|(_, entries)| entries).filter(|word| !word.starts_with('-'));
    // The flags of `mesh` come first, since it has most.
    let all = commands.sorted_by_key(|command| command != "mesh").flat_map(|command| help(&command)).collect_vec();
    let line = |heading: &String| {
        let flags = all.iter().filter(|(own, _)| own == heading).flat_map(|(_, flags)| flags).unique();
        format!("- **{heading}:** `{}`", { flags }.join("`, `"))
    };
    assert_page_lists("flags.md", "flags", &all.iter().map(|(heading, _)| heading).unique().map(line).collect_vec());
}

/// What each line of the list is about, and a run that prints its keys. A line that starts with a space lists only the
/// keys that it adds to its command's line.
const KEYS: &[(&str, &str)] = &[
    ("`mesh`, `merge`, `convert`, `blender`", "mesh ring.stl -o out.stl"),
    (" of a volume", "mesh data/torus.npy -o out.stl"),
    (" when simplified", "mesh ring.stl --simplify 50% -o out.stl"),
    (" with `--labels`", "mesh data/balls.npy --labels -o out.ply"),
    (" of a scene", "mesh frames.npy copy.npy --axes xyzt --frame all --split -o out.ply"),
    ("`stats`, beside those", "stats ring.stl"),
    (" of a volume", "stats data/torus.npy"),
    (" of a mask or labels", "stats data/balls.npy"),
    (" with `--per-component`", "stats ring.stl --per-component"),
    (" with `--intersections`", "stats ring.stl --intersections"),
    (" with `--hull`", "stats ring.stl --hull"),
    (" with `--thickness`", "stats ring.stl --thickness"),
    (" with `--min-wall`", "stats ring.stl --min-wall 0.1"),
    (" with `--values`", "stats ring.stl --values data/torus.npy"),
    (" with `--ibsi`", "stats ring.stl --ibsi --values data/torus.npy"),
    ("`stats --contacts`", "stats data/balls.npy --contacts"),
    ("`compare`", "compare ring.stl ring.stl"),
    (" with `--tolerance`", "compare ring.stl ring.stl --tolerance 1"),
    ("`contour`", "contour data/hills.npy --level 50"),
    (" with `--bands`", "contour data/hills.npy --every 50 --bands"),
    (" with `--per-polygon`", "contour data/hills.npy --level 50 --per-polygon"),
    (" of a volume", "contour data/torus.npy --plane z=20"),
    (" with `--layers`", "contour data/torus.npy --layers 5"),
    (" with `--labels`", "contour data/balls.npy --labels --plane z=20"),
    ("`info`", "info data/torus.npy"),
];

#[test]
fn the_manual_lists_every_key() {
    let sandbox = sandbox_with_data();
    sandbox.run("mesh data/torus.npy -o ring.stl").ok();
    for name in ["frames.npy", "copy.npy"] {
        sandbox.write(name, npy_with_header("'|u1'", false, &[2; 4], &[0, 1, 1, 0].repeat(4)));
    }
    let (mut lines, mut listed) = (Vec::new(), Vec::new());
    for (about, command) in KEYS {
        if !about.starts_with(' ') && !about.ends_with("beside those") {
            listed.clear();
        }
        let rows = sandbox.json_lines(command);
        let keys = rows.iter().flat_map(|row| row.as_object().unwrap().keys()).unique();
        let added = keys.filter(|key| !listed.contains(*key)).cloned().collect_vec();
        let indent = if about.starts_with(' ') { "  " } else { "" };
        lines.push(format!("{indent}- {}: `{}`", about.trim(), added.join("`, `")));
        listed.extend(added);
    }
    assert_page_lists("flags.md", "keys", &lines);

    // A key that none of those runs prints has to be described beside the list.
    let page = std::fs::read_to_string(root().join("docs/flags.md")).unwrap();
    let code = std::fs::read_to_string(root().join("src/report/keys.rs")).unwrap().split_whitespace().join("");
    for call in [".with(\"", ".measure(\"", ".compound(\"", ".optional(\""] {
        for key in code.split(call).skip(1).filter_map(|rest| rest.split('"').next()) {
            assert!(page.contains(&format!("`{key}`")), "{key}");
        }
    }
}

#[test]
fn an_unknown_flag_leads_to_the_one_that_was_meant() {
    for (typed, tip) in [
        ("mesh a.npy --threshold 3", "use '--level <L>': The value at which"),
        ("mesh a.npy --thresold 3", "use '--level <L>'"),
        ("mesh a.npy --isovalue=3", "use '--level <L>'"),
        ("mesh a.npy --decimate 0.9", "keep this share"),
        ("mesh a.npy --Voxel_Size 2", "use '--spacing"),
        ("mesh a.npy --erode 1", "inwards if it is negative"),
        ("mesh a.npy --max_error 1", "use '--max-error"),
        ("mesh a.npy --color_by b.npy", "use '--colour-by"),
        ("-q mesh a.npy --out a.stl", "use '--output"),
        ("info a.npy --jobs 2", "use '--threads"),
        ("mesh a.npy --check", "'--check' is a flag of 'stats'"),
        ("info a.npy --decimate 0.9", "'--simplify' is a flag of 'mesh', "),
        ("--level 3 mesh a.npy", "'--level' is a flag of 'mesh', "),
        ("contour a.npy --simplify 0.5", "use '--tolerance"),
        ("mesh a.npy --tolerance 0.5", "use '--max-error"),
        ("mesh a.npy --smoth", "a similar argument exists: '--smooth'"),
    ] {
        let run = Sandbox::new().run(typed).fails(2, &["unexpected argument", tip]);
        assert_eq!(run.stderr.matches("tip:").count(), 1, "{}", run.stderr);
    }
    assert!(!Sandbox::new().run("mesh a.npy --threshold 3").stderr.contains("--threads"));
    Sandbox::new().run("check a.stl").fails(2, &["'--check' is a flag of 'stats'"]);
    Sandbox::new().run("mesh a.npy --spacing 1 1 2 -o a.stl").fails(2, &["no file '1'", "--spacing 1,1,2"]);
}

#[test]
fn the_help_lists_the_commands_by_job() {
    for flag in ["-h", "--help", "help"] {
        let jobs = sections(&Sandbox::new().run(flag).text());
        assert!(jobs.contains(&("Measuring and checking".into(), vec!["stats".into(), "compare".into()])), "{flag}");
    }
}

#[test]
fn completions_and_the_manual_page_know_every_command() {
    let sandbox = Sandbox::new();
    for command in ["completions bash", "completions zsh", "completions fish", "completions powershell", "man"] {
        let text = sandbox.run(command).text().replace("\\-", "-");
        ["compare", "fill-cavities", "temp-dir", "per-polygon"]
            .iter()
            .for_each(|word| assert!(text.contains(word), "{command}: {word}"));
    }
}

#[test]
fn the_short_help_has_only_the_common_flags() {
    let [short, long] = ["-h", "--help"].map(|flag| Sandbox::new().run(&format!("mesh {flag}")).text());
    assert!(short.contains("--smooth") && short.contains("--help` lists all") && !short.contains("--topology"));
    assert!(long.contains("--topology") && 2 * short.lines().count() < long.lines().count());
}
