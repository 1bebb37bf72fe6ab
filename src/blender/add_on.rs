//! The add-on, as one zip that is an extension from Blender 4.2 on, and an add-on before.

use std::io::{self, Cursor, Write};
use std::path::Path;

use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use isomarch_core::error::Result;

pub const BRIDGE: &str = include_str!("add_on/bridge.py");
pub const INSTALLER: &str = include_str!("add_on/install.py");

/// `program` is the command that it runs, unless its user names another or that has gone.
pub fn zipped(program: &Path) -> Result<Vec<u8>> {
    let program = serde_json::Value::from(program.to_string_lossy()).to_string();
    let files = [
        ("blender_manifest.toml", include_str!("add_on/blender_manifest.toml")),
        ("__init__.py", include_str!("add_on/__init__.py")),
        ("meshing.py", include_str!("add_on/meshing.py")),
        ("bridge.py", BRIDGE),
        ("program.json", &program),
    ];
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in files {
        archive.start_file(format!("io_isomarch/{name}"), SimpleFileOptions::default()).map_err(io::Error::from)?;
        archive.write_all(text.as_bytes())?;
    }
    Ok(archive.finish().map_err(io::Error::from)?.into_inner())
}

#[test]
fn the_add_on_has_the_version_of_the_crate() {
    let version = env!("CARGO_PKG_VERSION");
    assert!(include_str!("add_on/blender_manifest.toml").contains(&format!("\nversion = \"{version}\"")));
    assert!(include_str!("add_on/__init__.py").contains(&format!("\"version\": ({})", version.replace('.', ", "))));
}
