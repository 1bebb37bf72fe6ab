//! What the docs and the help show does work.

use crate::support::Sandbox;

/// Blender's are among the interop tests, and a block of `bash` needs files or programs of the reader's own.
#[cfg(unix)]
#[test]
fn every_example_in_a_block_of_sh_runs() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut count = 0;
    for page in root.join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path()).chain([root.join("README.md")])
    {
        let Ok(text) = std::fs::read_to_string(&page) else { continue };
        let sandbox = Sandbox::new();
        std::os::unix::fs::symlink(root.join("data"), sandbox.path("data")).unwrap();
        for block in text.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap().replace("\\\n", "")) {
            for line in block.lines().filter(|line| line.starts_with("isomarch") && !line.contains("blender")) {
                let run = sandbox.shell(line);
                assert_eq!(run.code, 0, "{}: {line}: {}", page.display(), run.stderr);
                count += 1;
            }
        }
    }
    assert!(count > 20);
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
