//! What `docs/architecture.md` says of the source tree is true.

use std::path::{Path, PathBuf};

use itertools::Itertools;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The paths in the page's first table, in order.
fn layers() -> Vec<PathBuf> {
    let page = std::fs::read_to_string(root().join("docs/architecture.md")).unwrap();
    let table = page.lines().skip_while(|line| !line.starts_with("| `")).take_while(|line| line.starts_with('|'));
    table.filter_map(|row| row.split('`').nth(1)).map(PathBuf::from).collect()
}

/// Each Rust file of an entry, with its code but without its comments.
fn code_of(entry: &Path) -> Vec<(PathBuf, String)> {
    let paths = walkdir::WalkDir::new(root().join(entry)).into_iter().map(|entry| entry.unwrap().into_path());
    let code = |path: &Path| {
        let text = std::fs::read_to_string(path).unwrap();
        text.lines().filter(|line| !line.trim_start().starts_with("//")).map(|line| format!("{line}\n")).collect()
    };
    paths
        .filter(|path| path.extension().is_some_and(|end| end == "rs"))
        .map(|path| (path.clone(), code(&path)))
        .collect()
}

/// Between crates, Cargo sees to that.
#[test]
fn each_entry_imports_only_from_those_above_it() {
    for (folder, layers) in layers().iter().into_group_map_by(|layer| layer.parent().unwrap()) {
        let entries = root().join(folder).read_dir().unwrap().map(|entry| entry.unwrap().file_name());
        assert_eq!(
            entries.filter(|name| !["lib.rs", "main.rs", "Cargo.toml"].iter().any(|each| name == each)).count(),
            layers.len()
        );
        for (index, layer) in layers.iter().enumerate() {
            for (path, code) in code_of(layer) {
                for later in &layers[index + 1..] {
                    let import = format!("crate::{}::", later.file_stem().unwrap().display());
                    assert!(!code.contains(&import), "{} has {import}", path.display());
                }
            }
        }
    }
}

#[test]
fn the_formats_and_the_operations_build_side_by_side() {
    for (own, other) in [("formats", "isomarch-ops"), ("ops", "isomarch-formats")] {
        assert!(!std::fs::read_to_string(root().join("crates").join(own).join("Cargo.toml")).unwrap().contains(other));
    }
}

#[test]
fn only_the_command_line_prints_or_has_state_and_it_has_no_geometry() {
    for layer in layers() {
        let banned: &[_] = match layer.ends_with("cli") {
            true => &[
                "glam",
                "rayon::prelude",
                "isomarch_core::mesh",
                "isomarch_core::march",
                "ops::refine",
                "ops::distance",
            ],
            false => &["clap", "println!", "stderr()", "  static ", "\nstatic ", "pub static ", "process::exit"],
        };
        // These do nothing until a front end turns them on.
        let is_opt_in = |path: &Path| path.ends_with("abort.rs") || path.ends_with("mapping.rs");
        for (path, code) in code_of(&layer).into_iter().filter(|(path, _)| !is_opt_in(path)) {
            banned.iter().for_each(|word| assert!(!code.contains(word), "{} has {word}", path.display()));
        }
    }
}
