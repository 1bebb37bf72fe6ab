//! The bytes of an input, whether it is a file or a pipe, plain or compressed.
//!
//! No reader sets memory aside for sizes that the file cannot hold, and a compressed payload is inflated no further
//! than its declared size and its skips.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

pub use super::codec::Codec;
use super::storage::{Cursor, Storage};
use isomarch_core::error::{InFile, Result, bail};
use isomarch_core::parallel::lock;

const HEAD_BYTES: u64 = 4096;
const MAX_WHOLE_BYTES: u64 = 2 << 30;

pub type Stream = Box<dyn BufRead + Send>;

#[derive(Clone)]
pub struct Input {
    /// For messages.
    pub name: String,
    path: Option<PathBuf>,
    storage: Storage,
    /// The skips and decoders that turn the storage's bytes into this input's, in order.
    steps: Vec<Step>,
    /// Every file opened through this input, so that no output overwrites one.
    opened: Arc<Mutex<BTreeSet<PathBuf>>>,
    temp_dir: Option<Arc<Path>>,
    /// Given if many frames will be read: the compressed bytes that were last decoded, and their plain copy.
    kept: Option<Arc<Mutex<Option<[Input; 2]>>>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Skip(u64),
    Decode(Codec),
}

/// Stands for standard input where a path is needed, also on Windows.
pub const STDIN_PATH: &str = "/dev/stdin";

impl Input {
    /// Opens a file or a folder. Gzip and bzip2 are detected and decompressed transparently.
    pub fn open(path: &Path) -> Result<Self> {
        if cfg!(windows) && path == Path::new(STDIN_PATH) {
            return Self::stdin();
        }
        let name = path.display().to_string();
        let storage = Storage::open(path).in_file(&name)?;
        Self { path: Some(path.into()), ..Self::new(name, storage) }.detect_codec(path)
    }

    pub fn stdin() -> Result<Self> {
        const NAME: &str = "standard input";
        Self::new(NAME.into(), Storage::stdin().in_file(NAME)?).detect_codec(Path::new(STDIN_PATH))
    }

    /// Reads a temporary file back.
    pub fn of_spool(file: File) -> Result<Self> {
        Ok(Self::new("the temporary copy of the input".into(), Storage::of_file(file)?))
    }

    fn new(name: String, storage: Storage) -> Self {
        Self { name, path: None, storage, steps: vec![], opened: Arc::default(), temp_dir: None, kept: None }
    }

    /// Adds the decoder whose signature the input starts with, and records the file as opened.
    fn detect_codec(mut self, path: &Path) -> Result<Self> {
        lock(&self.opened).insert(path.into());
        match self.first_bytes(10).in_file(&self.name)?[..] {
            [0x1f, 0x8b, 8, ..] => self.steps.push(Step::Decode(Codec::Gzip)),
            [b'B', b'Z', b'h', _, ref block @ ..] if block == b"1AY&SY" => self.steps.push(Step::Decode(Codec::Bzip2)),
            _ => {}
        }
        Ok(self)
    }

    /// Sets the folder for temporary copies.
    pub fn with_temp_dir(self, folder: Option<&Path>) -> Self {
        Self { temp_dir: folder.map(Arc::from), ..self }
    }

    /// Opens a file that this one refers to, by a path relative to this one's folder.
    pub fn companion(&self, name: impl AsRef<Path>) -> Result<Self> {
        self.register_companion(name.as_ref())?;
        let companion = Self::open(&self.companion_path(name.as_ref())?)?;
        Ok(Self {
            opened: Arc::clone(&self.opened),
            temp_dir: self.temp_dir.clone(),
            kept: self.kept.clone(),
            ..companion
        })
    }

    /// Records a companion as opened. It must be a regular file: a header must not lead to a device or a pipe.
    pub fn register_companion(&self, name: &Path) -> Result<()> {
        let path = self.companion_path(name)?;
        if !path.is_file() {
            bail!(
                Io(io::ErrorKind::NotFound),
                "{} is missing, or is not a file; put it where the header says",
                path.display()
            );
        }
        self.register(path);
        Ok(())
    }

    /// Records a file as opened, or a folder any of whose files may be.
    pub fn register(&self, path: PathBuf) {
        lock(&self.opened).insert(path);
    }

    fn companion_path(&self, name: &Path) -> Result<PathBuf> {
        match self.folder().or(self.path.as_deref().and_then(Path::parent)) {
            Some(folder) => Ok(folder.join(name)),
            None => bail!(
                Unsupported,
                "the samples are in another file, which cannot be found from a pipe; give the header's path"
            ),
        }
    }

    pub fn folder(&self) -> Option<&Path> {
        self.path.as_deref().filter(|_| matches!(self.storage, Storage::Folder))
    }

    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// The file name without its folder and extension, as a default name for results.
    pub fn stem(&self) -> String {
        self.path.as_deref().map_or("isomarch".into(), super::stem)
    }

    pub fn opened_files(&self) -> Vec<PathBuf> {
        lock(&self.opened).iter().cloned().collect()
    }

    /// Whether the name has this extension, ignoring case and a final `.gz` or `.bz2`.
    pub fn has_extension(&self, extension: &str) -> bool {
        super::has_extension(Path::new(&self.name), extension)
    }

    pub fn is_pipe(&self) -> bool {
        matches!(self.storage, Storage::Pipe(_))
    }

    /// The input without its first bytes.
    pub fn skip(mut self, bytes: u64) -> Self {
        match self.steps.last_mut() {
            Some(Step::Skip(skipped)) => *skipped = skipped.saturating_add(bytes),
            _ => self.steps.push(Step::Skip(bytes)),
        }
        self
    }

    pub fn decoded(mut self, codec: Codec) -> Self {
        self.steps.push(Step::Decode(codec));
        self
    }

    /// An input with the same name and path that reads these bytes instead.
    pub fn with_bytes(&self, bytes: Vec<u8>) -> Self {
        Self { storage: Storage::Memory(Arc::new(bytes)), steps: vec![], ..self.clone() }
    }

    /// The bytes as they are stored, for data that only happens to start like gzip or bzip2.
    pub fn undecoded(self) -> Self {
        Self { steps: vec![], ..self }
    }

    /// The file and the offset at which the input starts, if it is an uncompressed regular file.
    pub fn plain_file(&self) -> Option<(&Mutex<File>, u64)> {
        match (&self.storage, &self.steps[..]) {
            (Storage::File { file, .. }, []) => Some((file, 0)),
            (Storage::File { file, .. }, &[Step::Skip(offset)]) => Some((file, offset)),
            _ => None,
        }
    }

    /// An upper bound on the input's size, which is exact for a plain file.
    pub fn size_limit(&self) -> u64 {
        let Some(size) = self.storage.size() else { return u64::MAX };
        self.steps.iter().fold(size, |size, step| match step {
            Step::Skip(bytes) => size.saturating_sub(*bytes),
            Step::Decode(codec) => codec.max_decoded_size(size),
        })
    }

    /// Enough of the first bytes to detect the format.
    pub fn head(&self) -> Result<Vec<u8>> {
        self.first_bytes(HEAD_BYTES)
    }

    /// The first bytes, or all if there are fewer.
    pub fn first_bytes(&self, count: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.header_stream()?.take(count).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// Reads from the start. A pipe's bytes are retained, so that they can be read again.
    pub fn header_stream(&self) -> Result<Stream> {
        self.open_stream(true, 1 << 12)
    }

    /// Reads from the start. A pipe cannot be read again after this.
    pub fn stream(&self) -> Result<Stream> {
        self.open_stream(false, 1 << 16)
    }

    fn open_stream(&self, retains: bool, buffer: usize) -> Result<Stream> {
        let (position, steps) = match (&self.storage, &self.steps[..]) {
            (Storage::File { size, .. }, [Step::Skip(offset), steps @ ..]) => (*offset.min(size), steps),
            (_, steps) => (0, steps),
        };
        let cursor = Cursor { storage: self.storage.clone(), position, retains };
        let mut stream: Stream = Box::new(BufReader::with_capacity(buffer, cursor));
        for step in steps {
            match *step {
                Step::Skip(bytes) => skip(&mut stream, bytes)?,
                Step::Decode(codec) => stream = Box::new(BufReader::with_capacity(buffer, codec.decoder(stream))),
            }
        }
        Ok(stream)
    }

    /// The whole input, for a format that cannot be streamed.
    pub fn bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.stream()?.take(MAX_WHOLE_BYTES + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > MAX_WHOLE_BYTES {
            bail!(
                TooLarge,
                "this format is read up to 2 GiB; save the data in a plain binary one, such as NRRD or PLY"
            );
        }
        Ok(bytes)
    }

    pub fn text(&self) -> Result<String> {
        Ok(super::text::decode(&self.bytes()?).into_owned())
    }

    /// The same bytes in a plain file, copied to a temporary one if need be, for formats that need to seek.
    pub fn spooled(&self) -> Result<Self> {
        if self.plain_file().is_some_and(|(_, offset)| offset == 0) {
            return Ok(self.clone());
        }
        let mut file = super::spool::file(self.temp_dir.as_deref())?;
        io::copy(&mut self.stream()?, &mut file)?;
        Ok(Self { storage: Storage::of_file(file)?, steps: vec![], ..self.clone() })
    }

    /// Makes `kept_decoded` decode frames that share one compressed stream only once.
    pub fn for_many_frames(self) -> Self {
        Self { kept: Some(Arc::default()), ..self }
    }

    /// The same input, of which so many bytes are needed. See `for_many_frames`.
    pub fn kept_decoded(self, bytes: u64) -> Result<Self> {
        let Some(kept) = self.kept.clone().filter(|_| self.plain_file().is_none()) else { return Ok(self) };
        let mut kept = lock(&kept);
        if let Some([_, copy]) = kept.as_ref().filter(|[known, _]| known.name == self.name && known.steps == self.steps)
        {
            return Ok(copy.clone());
        }
        let mut file = super::spool::file(self.temp_dir.as_deref())?;
        // One byte more makes a decoder verify its checksum.
        io::copy(&mut self.stream()?.take(bytes + 1), &mut file)?;
        let known = Self { kept: None, ..self };
        let copy = Self { storage: Storage::of_file(file)?, steps: vec![], ..known.clone() };
        Ok(kept.insert([known, copy])[1].clone())
    }

    /// A seekable reader. The input must come from `spooled`.
    pub fn seekable(&self) -> impl Read + Seek + Send + use<> {
        Cursor { storage: self.storage.clone(), position: 0, retains: false }
    }
}

/// An input that may be opened on demand, so that a folder of thousands of files does not keep them all open.
#[derive(Clone)]
pub enum LazyInput {
    Open(Input),
    Companion(Arc<(Input, PathBuf)>),
}

impl LazyInput {
    pub fn companion(of: &Input, name: &Path) -> Self {
        Self::Companion(Arc::new((of.clone(), name.into())))
    }

    pub fn open(&self) -> Result<Input> {
        match self {
            Self::Open(input) => Ok(input.clone()),
            Self::Companion(named) => named.0.companion(&named.1)?.spooled(),
        }
    }

    pub fn name(&self) -> String {
        match self {
            Self::Open(input) => input.name.clone(),
            Self::Companion(named) => named.0.companion_path(&named.1).unwrap_or_default().display().to_string(),
        }
    }
}

/// Discards `bytes` bytes, and fails if the stream ends first.
pub fn skip(stream: &mut Stream, bytes: u64) -> io::Result<()> {
    match io::copy(&mut stream.take(bytes), &mut io::sink())? == bytes {
        true => Ok(()),
        false => Err(io::ErrorKind::UnexpectedEof.into()),
    }
}
