//! What `docs/architecture.md` says of the source tree is true.

use std::path::{Path, PathBuf};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The entries of `src/`, in the order of the page's first table.
fn layers() -> Vec<String> {
    let page = std::fs::read_to_string(root().join("docs/architecture.md")).unwrap();
    let table = page.lines().skip_while(|line| !line.starts_with("| `")).take_while(|line| line.starts_with('|'));
    table.filter_map(|row| row.split('`').nth(1)).map(str::to_owned).collect()
}

/// Each Rust file of an entry, with its code but without its comments.
fn code_of(entry: &str) -> Vec<(PathBuf, String)> {
    let paths =
        walkdir::WalkDir::new(root().join("src").join(entry)).into_iter().map(|entry| entry.unwrap().into_path());
    let code = |path: &Path| {
        let text = std::fs::read_to_string(path).unwrap();
        text.lines().filter(|line| !line.trim_start().starts_with("//")).map(|line| format!("{line}\n")).collect()
    };
    paths
        .filter(|path| path.extension().is_some_and(|end| end == "rs"))
        .map(|path| (path.clone(), code(&path)))
        .collect()
}

#[test]
fn each_entry_imports_only_from_those_above_it() {
    let layers = layers();
    assert_eq!(layers.len() + ["lib.rs", "main.rs"].len(), root().join("src").read_dir().unwrap().count());
    for (index, layer) in layers.iter().enumerate() {
        for (path, code) in code_of(layer) {
            for later in &layers[index + 1..] {
                let import = format!("crate::{}::", later.trim_end_matches(".rs").trim_end_matches('/'));
                assert!(!code.contains(&import), "{} has {import}", path.display());
            }
        }
    }
}

#[test]
fn only_the_command_line_prints_or_has_state_and_it_has_no_geometry() {
    for layer in layers() {
        let banned: &[_] = match &*layer {
            "cli/" => &["glam", "rayon::prelude", "crate::mesh", "crate::march", "crate::refine", "crate::distance"],
            _ => &["clap", "println!", "stderr()", "  static ", "\nstatic ", "pub static ", "process::exit"],
        };
        // These do nothing until a front end turns them on.
        for (path, code) in
            code_of(&layer).into_iter().filter(|(path, _)| !path.ends_with("abort.rs") && !path.ends_with("mapping.rs"))
        {
            banned.iter().for_each(|word| assert!(!code.contains(word), "{} has {word}", path.display()));
        }
    }
}
