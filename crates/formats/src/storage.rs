//! Where an input's bytes come from.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::{Arc, Mutex};

use isomarch_core::error::{Result, bail, error};
use isomarch_core::parallel::lock;

#[derive(Clone)]
pub enum Storage {
    File {
        file: Arc<Mutex<File>>,
        size: u64,
    },
    Pipe(Arc<Mutex<Pipe>>),
    Memory(Arc<Vec<u8>>),
    /// A folder has no bytes of its own, and only serves to locate companion files.
    Folder,
}

/// A pipe that retains its first bytes, so that a header can be read more than once.
pub struct Pipe {
    retained: Vec<u8>,
    rest: Box<dyn Read + Send>,
}

impl Storage {
    pub fn size(&self) -> Option<u64> {
        match self {
            Self::File { size, .. } => Some(*size),
            Self::Memory(bytes) => Some(bytes.len() as u64),
            Self::Pipe(_) | Self::Folder => None,
        }
    }

    pub fn open(path: &Path) -> Result<Self> {
        if path.is_dir() {
            return Ok(Self::Folder);
        }
        Self::of_file(File::open(path).map_err(|error| error!(Io(error.kind()), "cannot open it: {error}"))?)
    }

    pub fn stdin() -> Result<Self> {
        if io::IsTerminal::is_terminal(&io::stdin()) {
            bail!(InvalidOptions, "this is a terminal; pipe a file in, or name one");
        }
        Ok(Self::of_pipe(io::stdin()))
    }

    pub fn of_file(file: File) -> Result<Self> {
        let metadata = file.metadata()?;
        Ok(match metadata.is_file() {
            true => Self::File { file: Arc::new(Mutex::new(file)), size: metadata.len() },
            false => Self::of_pipe(file),
        })
    }

    fn of_pipe(pipe: impl Read + Send + 'static) -> Self {
        Self::Pipe(Arc::new(Mutex::new(Pipe { retained: vec![], rest: Box::new(pipe) })))
    }
}

/// One reader's position in a `Storage`, which other readers may be using too.
pub struct Cursor {
    pub storage: Storage,
    pub position: u64,
    /// Whether bytes read from a pipe are retained for later readers.
    pub retains: bool,
}

impl Read for Cursor {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = match &self.storage {
            Storage::File { file, .. } => {
                let mut file = lock(file);
                file.seek(SeekFrom::Start(self.position))?;
                file.read(into)?
            }
            Storage::Memory(bytes) => bytes.get(self.position as usize..).unwrap_or_default().read(into)?,
            Storage::Folder => 0,
            Storage::Pipe(pipe) => {
                let pipe = &mut *lock(pipe);
                match pipe.retained.get(self.position as usize..) {
                    Some(mut known @ [_, ..]) => known.read(into)?,
                    _ => {
                        let count = pipe.rest.read(into)?;
                        pipe.retained.extend(if self.retains { &into[..count] } else { &[] });
                        count
                    }
                }
            }
        };
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Cursor {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let Storage::File { size, .. } = self.storage else { return Err(io::ErrorKind::NotSeekable.into()) };
        self.position = match to {
            SeekFrom::Start(position) => position,
            SeekFrom::Current(step) => self.position.saturating_add_signed(step),
            SeekFrom::End(step) => size.saturating_add_signed(step),
        }
        .min(size);
        Ok(self.position)
    }
}
