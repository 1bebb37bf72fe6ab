//! Outputs that appear whole or not at all.
//!
//! A file is written as a temporary one in its target's folder. Once finished it is closed, since a job may
//! write thousands, and waits under a hidden name until all are renamed. What goes to a pipe waits in a spool.
//!
//! The crates that do all this in one call are not used, since they also sync the disk, which takes longer than
//! meshing.

use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use cap_tempfile::cap_std::fs::Dir;
use cap_tempfile::{TempFile, ambient_authority};
use tempfile::TempPath;

use super::{Target, spool};
use isomarch_core::error::{InFile, Result, bail, error};
use isomarch_core::parallel::lock;

/// What the writer of a format writes to.
pub trait Sink: Write + Seek + Send {}

impl<T: Write + Seek + Send> Sink for T {}

/// A file that is being written, of which nothing shows at its target yet.
pub struct Output {
    pub target: Target,
    pub file: File,
    /// Where a writer should spool what has to wait.
    pub temp_dir: Option<PathBuf>,
}

/// The hidden names that finished files have had, for a thread that must end the process before the job does.
#[derive(Debug, Default)]
pub struct HiddenFiles(Mutex<Vec<PathBuf>>);

impl HiddenFiles {
    /// Lets a commit that is renaming finish, and removes what is still hidden. No file gets a name while the guard lives.
    pub fn remove(&self) -> MutexGuard<'_, impl Sized> {
        let paths = lock(&self.0);
        paths.iter().for_each(|path| drop(fs::remove_file(path)));
        paths
    }
}

/// The outputs of one job. Dropped without `commit`, it leaves every target as it was.
pub struct Transaction<'a> {
    temp_dir: Option<&'a Path>,
    hidden_files: Option<&'a HiddenFiles>,
    streams: Vec<Output>,
    files: Vec<FinishedFile>,
    /// So many of the files are sure to be kept.
    concluded: usize,
}

struct FinishedFile {
    target: Target,
    hidden: TempPath,
    destination: PathBuf,
}

/// The folder in which the temporary file for a destination is made.
struct Folder {
    path: PathBuf,
    handle: Dir,
    destination: PathBuf,
}

impl Folder {
    /// `None` for a pipe or a device.
    fn open(target: &Target) -> Result<Option<Self>> {
        let Some(destination) = target.resolved_path() else { return Ok(None) };
        if destination.is_dir() {
            bail!(Io(io::ErrorKind::IsADirectory), "this is a folder; name a file in it");
        }
        // Missing folders are made last, so that a failed run leaves none.
        let path = destination.ancestors().skip(1).find(|folder| folder.exists()).unwrap_or(&destination).to_owned();
        let handle = Dir::open_ambient_dir(&path, ambient_authority()).map_err(|error| cannot_write(&path, error))?;
        Ok(Some(Self { path, handle, destination }))
    }

    /// On Linux the file has no name, so that not even a killed process leaves it behind.
    fn temp_file(&self) -> Result<TempFile<'_>> {
        TempFile::new(&self.handle).map_err(|error| cannot_write(&self.path, error))
    }

    fn close(&self, file: TempFile) -> io::Result<TempPath> {
        let mut file = Some(file);
        let name_it = |path: &Path| match file.take() {
            Some(file) => file.replace(path.file_name().unwrap_or_default()),
            None => Err(io::Error::other("the temporary name is taken")),
        };
        Ok(tempfile::Builder::new().prefix(".isomarch-").rand_bytes(16).make_in(&self.path, name_it)?.into_temp_path())
    }
}

fn cannot_write(folder: &Path, error: io::Error) -> isomarch_core::error::Error {
    error!(Io(error.kind()), "cannot write in {}: {error}", folder.display())
}

impl<'a> Transaction<'a> {
    pub fn new(temp_dir: Option<&'a Path>, hidden_files: Option<&'a HiddenFiles>) -> Self {
        Self { temp_dir, hidden_files, streams: vec![], files: vec![], concluded: 0 }
    }

    /// Finds out before the work starts whether a target's folder can be written in.
    pub fn check(target: &Target) -> Result<()> {
        Folder::open(target)
            .and_then(|folder| folder.map_or(Ok(()), |folder| folder.temp_file().map(drop)))
            .in_file(target)
    }

    /// Writes one output through a buffer. `poll` is called before each block, and may cancel.
    pub fn write(
        &mut self,
        target: &Target,
        poll: &(dyn Fn() -> Result<()> + Sync),
        write: impl FnOnce(&mut dyn Sink) -> Result<()>,
    ) -> Result<()> {
        self.write_together(std::slice::from_ref(target), |outputs| write_buffered(&outputs[0].file, poll, write))
            .in_file(target)
    }

    /// Writes several outputs at the same time, as a streaming job does.
    pub fn write_together<T>(&mut self, targets: &[Target], write: impl FnOnce(&[Output]) -> Result<T>) -> Result<T> {
        let folders = targets.iter().map(|target| Folder::open(target).in_file(target)).collect::<Result<Vec<_>>>()?;
        let mut temp_files = Vec::new();
        let mut outputs = Vec::new();
        for (target, folder) in targets.iter().zip(&folders) {
            let temp_file = folder.as_ref().map(Folder::temp_file).transpose().in_file(target)?;
            let file = match &temp_file {
                Some(temp_file) => temp_file.as_file().try_clone().in_file(target)?.into_std(),
                None => spool::file(self.temp_dir).in_file(target)?,
            };
            let temp_dir = self.temp_dir.or(folder.as_ref().map(|folder| &*folder.path)).map(Path::to_owned);
            outputs.push(Output { target: target.clone(), file, temp_dir });
            temp_files.push(folder.as_ref().zip(temp_file));
        }

        let result = write(&outputs)?;
        for (output, temp_file) in outputs.into_iter().zip(temp_files) {
            match temp_file {
                Some((folder, temp_file)) => {
                    let mut listed = self.hidden_files.map(|files| lock(&files.0));
                    let hidden = folder.close(temp_file).in_file(&output.target)?;
                    listed.iter_mut().for_each(|paths| paths.push(hidden.to_path_buf()));
                    self.files.push(FinishedFile {
                        target: output.target,
                        hidden,
                        destination: folder.destination.clone(),
                    });
                }
                None => self.streams.push(output),
            }
        }
        Ok(result)
    }

    /// Keeps or drops the files that have been written since the last call.
    pub fn conclude(&mut self, keeps: bool) {
        self.files.truncate(if keeps { self.files.len() } else { self.concluded });
        self.concluded = self.files.len();
    }

    /// Does all that is likely to fail before it replaces the first file.
    pub fn commit(self) -> Result<()> {
        for output in self.streams {
            match send(&output) {
                // The reader has seen enough.
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
                outcome => outcome.in_file(output.target)?,
            }
        }
        // Not before the streams are sent, since a pipe may block for ever.
        let _renaming = self.hidden_files.map(|files| lock(&files.0));
        self.files.iter().try_for_each(|file| file.prepare().in_file(&file.target))?;
        let rename =
            |file: FinishedFile| file.hidden.persist(file.destination).map_err(io::Error::from).in_file(file.target);
        self.files.into_iter().try_for_each(rename)
    }
}

impl FinishedFile {
    /// Makes the destination's folder, and takes on the permissions of a file that is there already.
    fn prepare(&self) -> io::Result<()> {
        self.destination.parent().map_or(Ok(()), fs::create_dir_all)?;
        match self.destination.metadata() {
            Ok(older) => fs::set_permissions(&self.hidden, older.permissions()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            Err(error) => Err(error),
        }
    }
}

/// Copies a spool to its pipe or device.
fn send(Output { target, file, .. }: &Output) -> io::Result<()> {
    let mut file = file;
    file.rewind()?;
    match target {
        Target::Stdout => io::copy(&mut file, &mut io::stdout().lock()).and_then(|_| io::stdout().flush()),
        Target::Path(path) => io::copy(&mut file, &mut File::options().write(true).open(path)?).map(drop),
    }
}

/// Runs a format's writer through a buffer. `poll` is called before each block, and may cancel.
pub fn write_buffered(
    sink: impl Sink,
    poll: &(dyn Fn() -> Result<()> + Sync),
    write: impl FnOnce(&mut dyn Sink) -> Result<()>,
) -> Result<()> {
    let mut buffer = BufWriter::with_capacity(1 << 18, Polled { sink, poll });
    write(&mut buffer)?;
    Ok(buffer.flush()?)
}

struct Polled<'a, S> {
    sink: S,
    poll: &'a (dyn Fn() -> Result<()> + Sync),
}

/// Keeps a sink's error from being taken for a sign of corrupt input.
fn as_write_error(error: io::Error) -> io::Error {
    io::Error::new(error.kind(), error!(Io(error.kind()), "{error}"))
}

impl<S: Write> Write for Polled<'_, S> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        (self.poll)().map_err(io::Error::other)?;
        self.sink.write(bytes).map_err(as_write_error)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink.flush().map_err(as_write_error)
    }
}

impl<S: Seek> Seek for Polled<'_, S> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.sink.seek(to).map_err(as_write_error)
    }
}

#[test]
fn a_transaction_leaves_whole_files_or_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a");
    let written = || {
        let mut transaction = Transaction::new(None, None);
        transaction.write(&Target::Path(path.clone()), &|| Ok(()), |out| Ok(out.write_all(b"whole")?)).unwrap();
        transaction
    };
    drop(written());
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);

    written().commit().unwrap();
    assert_eq!((folder.path().read_dir().unwrap().count(), fs::read(&path).unwrap()), (1, b"whole".to_vec()));
}
