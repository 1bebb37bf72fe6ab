//! Finds Blender, and pipes meshes to the bridge script that runs inside it.

pub mod add_on;

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{ChildStdin, Command, Stdio};

use self::add_on::{BRIDGE, INSTALLER};
use isomarch_core::error::{InFile, Result, bail, error};
use isomarch_core::geometry::CoordinateSystem;
use isomarch_core::hint::BLENDER;
use isomarch_core::mesh::Surface;
use isomarch_formats::mesh::{WriteSettings, write_ply_surface};
use isomarch_formats::spool;

pub struct Blender {
    program: PathBuf,
    temp_dir: Option<PathBuf>,
}

impl Blender {
    /// Uses the given program, else `$BLENDER`, else searches `PATH` and the usual install locations.
    pub fn find(given: Option<&Path>, temp_dir: Option<&Path>) -> Result<Self> {
        let named =
            given.map(PathBuf::from).or(std::env::var_os("BLENDER").filter(|name| !name.is_empty()).map(PathBuf::from));
        let found = match &named {
            Some(name) => {
                [name.clone(), name.join("Contents/MacOS/Blender")].iter().find_map(|name| which::which(name).ok())
            }
            None => {
                which::which("blender").ok().or_else(|| install_locations().into_iter().find(|path| path.is_file()))
            }
        };
        let at = named.map(|name| format!(" at {}", name.display())).unwrap_or_default();
        found.map(|program| Self { program, temp_dir: temp_dir.map(Path::to_owned) }).ok_or_else(|| {
            error!(
                Io(io::ErrorKind::NotFound),
                "Blender was not found{at}; install it, or give its path with {BLENDER} or $BLENDER"
            )
        })
    }

    /// Opens a window, and waits until it is closed.
    pub fn show(&self, surfaces: &[Surface], system: CoordinateSystem) -> Result<()> {
        self.load(Command::new(&self.program).env_remove("ISOMARCH_BLEND"), surfaces, system)
    }

    pub fn save(&self, surfaces: &[Surface], system: CoordinateSystem, out: &mut dyn Write) -> Result<()> {
        // Blender can only save to a path, and leaves backups beside it, so it gets a temporary folder.
        let folder = tempfile::tempdir_in(self.temp_dir.clone().unwrap_or_else(std::env::temp_dir))?;
        let path = folder.path().join("scene.blend");
        self.load(
            Command::new(&self.program).args(["--background", "--factory-startup"]).env("ISOMARCH_BLEND", &path),
            surfaces,
            system,
        )?;
        let Ok(mut saved) = File::open(path) else {
            bail!(
                Io(io::ErrorKind::Other),
                "{} ended without saving a scene; check that it is Blender",
                self.program.display()
            )
        };
        Ok(io::copy(&mut saved, out).map(drop)?)
    }

    /// Installs a zipped add-on for the user, and enables it.
    pub fn install(&self, zipped: &[u8]) -> Result<()> {
        let folder = tempfile::tempdir_in(self.temp_dir.clone().unwrap_or_else(std::env::temp_dir))?;
        let path = folder.path().join("io_isomarch.zip");
        std::fs::write(&path, zipped)?;
        let mut command = Command::new(&self.program);
        self.run(command.arg("--background").env("ISOMARCH_ADD_ON", &path), INSTALLER, "install the add-on", |_| Ok(()))
    }

    fn load(&self, command: &mut Command, surfaces: &[Surface], system: CoordinateSystem) -> Result<()> {
        self.run(command, BRIDGE, "load the mesh", |pipe| send(surfaces, system, BufWriter::new(pipe)))
    }

    fn run(
        &self,
        command: &mut Command,
        script: &str,
        purpose: &str,
        feed: impl FnOnce(ChildStdin) -> Result<()>,
    ) -> Result<()> {
        let mut log = spool::file(self.temp_dir.as_deref())?;
        // Without this flag Blender reports success after a script has failed.
        command.args(["--python-exit-code", "1", "--python-expr", script]);
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(log.try_clone()?)
            .stderr(log.try_clone()?)
            .spawn()
            .in_file(self.program.display())?;
        let sent = feed(child.stdin.take().expect("standard input is piped"));
        let status = child.wait()?;
        if status.success() && sent.is_ok() {
            return Ok(());
        }
        let mut printed = Vec::new();
        log.rewind()?;
        log.read_to_end(&mut printed)?;
        let printed = String::from_utf8_lossy(&printed);
        let lines: Vec<_> =
            printed.lines().map(str::trim).filter(|line| !line.is_empty() && *line != "Blender quit").collect();
        let last = lines[lines.len().saturating_sub(3)..].join(" / ");
        bail!(
            Io(io::ErrorKind::Other),
            "{} failed to {purpose} ({status}){}{last}",
            self.program.display(),
            if last.is_empty() { "" } else { ": " }
        )
    }
}

/// Writes one binary PLY per surface. Names go in a JSON header comment, so they are never run as code.
fn send(surfaces: &[Surface], system: CoordinateSystem, mut pipe: impl Write + Send) -> Result<()> {
    for surface in surfaces {
        write_ply_surface(surface, WriteSettings { system, ..WriteSettings::default() }, &mut pipe)?;
    }
    Ok(pipe.flush()?)
}

fn install_locations() -> Vec<PathBuf> {
    let folders = [Some(PathBuf::from("/")), std::env::home_dir()];
    let mut paths: Vec<_> = folders
        .into_iter()
        .flatten()
        .map(|root| root.join("Applications/Blender.app/Contents/MacOS/Blender"))
        .collect();
    for programs in ["ProgramFiles", "ProgramFiles(x86)"].into_iter().filter_map(std::env::var_os).map(PathBuf::from) {
        let versions = programs.join("Blender Foundation").read_dir().into_iter().flatten().flatten();
        let mut versions: Vec<_> = versions.map(|version| version.path().join("blender.exe")).collect();
        versions.sort();
        paths.extend(versions.into_iter().rev().chain([programs.join("Steam/steamapps/common/Blender/blender.exe")]));
    }
    paths
}
