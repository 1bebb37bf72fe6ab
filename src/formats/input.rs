//! The bytes of an input, whether it is a file or a pipe, plain or compressed.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use flate2::bufread::MultiGzDecoder;

use crate::error::{Error, InFile, Result, bail};
use crate::parallel::lock;

/// Deflate cannot shrink anything by more than this factor.
pub const MAX_DEFLATE_RATIO: u64 = 1032;
const HEAD_BYTES: u64 = 4096;
const MAX_TEXT_BYTES: u64 = 2 << 30;

pub type Stream = Box<dyn BufRead + Send>;

#[derive(Clone)]
pub struct Input {
    /// For messages.
    pub name: String,
    path: Option<PathBuf>,
    origin: Origin,
    /// From the origin's bytes to this input's.
    steps: Vec<Step>,
    /// Every file opened from here, which no output may replace.
    opened: Arc<Mutex<Vec<PathBuf>>>,
}

#[derive(Clone)]
enum Origin {
    File { file: Arc<Mutex<File>>, size: u64 },
    Pipe(Arc<Mutex<Pipe>>),
}

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Skip(u64),
    Gunzip,
}

/// Remembers its first bytes, so that a header can be read more than once.
struct Pipe {
    remembered: Vec<u8>,
    rest: Box<dyn Read + Send>,
}

impl Input {
    /// Opens a file, or standard input for `-`. Gzip is seen through.
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_among(path, Arc::default())
    }

    /// Opens a file that this one refers to, by a path relative to this one's folder.
    pub fn companion(&self, path: impl AsRef<Path>) -> Result<Self> {
        let Some(folder) = self.path.as_ref().and_then(|own| own.parent()) else {
            bail!("the samples are in another file, which a pipe cannot lead to; give the header's path");
        };
        Self::open_among(&folder.join(".").join(path).components().collect::<PathBuf>(), Arc::clone(&self.opened))
    }

    fn open_among(path: &Path, opened: Arc<Mutex<Vec<PathBuf>>>) -> Result<Self> {
        let is_stdin = path == Path::new("-");
        let name = if is_stdin { "standard input".into() } else { path.display().to_string() };
        lock(&opened).push(if is_stdin { "/dev/stdin".into() } else { path.into() });
        let origin = Origin::open(path).in_file(&name)?;
        let mut input = Self { name, path: (!is_stdin).then(|| path.into()), origin, steps: vec![], opened };
        if input.first_bytes(3).in_file(&input.name)? == [0x1f, 0x8b, 8] {
            input.steps.push(Step::Gunzip);
        }
        Ok(input)
    }

    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// The file's name without its folder and extensions, to call things after.
    pub fn stem(&self) -> String {
        let path = self.path.as_deref().unwrap_or(Path::new("isomarch"));
        let is_gzipped = path.extension().is_some_and(|end| end.eq_ignore_ascii_case("gz"));
        let path = if is_gzipped { path.with_extension("") } else { path.into() };
        path.file_stem().map_or("isomarch".into(), |stem| stem.to_string_lossy().into())
    }

    pub fn opened_files(&self) -> Vec<PathBuf> {
        lock(&self.opened).clone()
    }

    /// Whether the name ends so, in any letter case and with or without `.gz`.
    pub fn has_extension(&self, extension: &str) -> bool {
        let name = self.name.to_lowercase();
        name.trim_end_matches(".gz").strip_suffix(extension).is_some_and(|stem| stem.ends_with('.'))
    }

    pub fn is_pipe(&self) -> bool {
        matches!(self.origin, Origin::Pipe(_))
    }

    /// The input without its first bytes.
    pub fn skip(mut self, bytes: u64) -> Self {
        match self.steps.last_mut() {
            Some(Step::Skip(skipped)) => *skipped = skipped.saturating_add(bytes),
            _ => self.steps.push(Step::Skip(bytes)),
        }
        self
    }

    /// The bytes as they are stored, for data that only happens to start like gzip.
    pub fn undecoded(self) -> Self {
        Self { steps: vec![], ..self }
    }

    /// The file and the offset in it, if the bytes lie there as they are.
    pub fn plain_file(&self) -> Option<(&Mutex<File>, u64)> {
        match (&self.origin, &self.steps[..]) {
            (Origin::File { file, .. }, []) => Some((file, 0)),
            (Origin::File { file, .. }, &[Step::Skip(offset)]) => Some((file, offset)),
            _ => None,
        }
    }

    /// The most bytes that the input can hold: exactly as many as it does, for a plain file.
    pub fn size_limit(&self) -> u64 {
        let Origin::File { size, .. } = self.origin else { return u64::MAX };
        self.steps.iter().fold(size, |size, step| match step {
            Step::Skip(bytes) => size.saturating_sub(*bytes),
            Step::Gunzip => size.saturating_mul(MAX_DEFLATE_RATIO),
        })
    }

    /// Enough of the start to tell the format by.
    pub fn head(&self) -> Result<Vec<u8>> {
        self.first_bytes(HEAD_BYTES)
    }

    /// The first bytes, or all if there are fewer.
    pub fn first_bytes(&self, count: u64) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.header_stream()?.take(count).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// Reads from the start, and can be called again.
    pub fn header_stream(&self) -> Result<Stream> {
        self.open_stream(true, 1 << 12)
    }

    /// Reads from the start. A pipe cannot be read again after this.
    pub fn stream(&self) -> Result<Stream> {
        self.open_stream(false, 1 << 16)
    }

    fn open_stream(&self, remembers: bool, buffer: usize) -> Result<Stream> {
        let (position, steps) = match (&self.origin, &self.steps[..]) {
            (Origin::File { size, .. }, [Step::Skip(offset), steps @ ..]) => (*offset.min(size), steps),
            (_, steps) => (0, steps),
        };
        let cursor = Cursor { origin: self.origin.clone(), position, remembers };
        let mut stream: Stream = Box::new(BufReader::with_capacity(buffer, cursor));
        for step in steps {
            match *step {
                Step::Skip(bytes) => skip(&mut stream, bytes)?,
                Step::Gunzip => stream = Box::new(BufReader::with_capacity(buffer, MultiGzDecoder::new(stream))),
            }
        }
        Ok(stream)
    }

    /// The whole input as text.
    pub fn text(&self) -> Result<String> {
        let mut bytes = Vec::new();
        self.stream()?.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > MAX_TEXT_BYTES {
            bail!("text is read up to 2 GiB; save the data in a binary format");
        }
        Ok(super::text::decode(&bytes).into_owned())
    }

    /// The same bytes in a plain file, spooled if need be, for formats that point back and forth.
    pub fn spooled(&self) -> Result<Self> {
        if self.plain_file().is_some_and(|(_, offset)| offset == 0) {
            return Ok(self.clone());
        }
        let mut file = super::spool::anonymous(None)?;
        io::copy(&mut self.stream()?, &mut file)?;
        self.replaced_by(file)
    }

    /// Reads anywhere in an input that is `spooled`.
    pub fn seekable(&self) -> impl Read + Seek + Send + use<> {
        Cursor { origin: self.origin.clone(), position: 0, remembers: false }
    }

    /// A temporary file that stands in for this input.
    pub fn replaced_by(&self, file: File) -> Result<Self> {
        Ok(Self { origin: Origin::of_file(file)?, steps: vec![], ..self.clone() })
    }
}

/// Reads past bytes that must be there.
pub fn skip(stream: &mut Stream, bytes: u64) -> io::Result<()> {
    match io::copy(&mut stream.take(bytes), &mut io::sink())? == bytes {
        true => Ok(()),
        false => Err(io::ErrorKind::UnexpectedEof.into()),
    }
}

impl Origin {
    fn open(path: &Path) -> Result<Self> {
        if path != Path::new("-") {
            let file = File::open(path).map_err(|error| Error::new(format!("cannot open it: {error}")))?;
            return Self::of_file(file);
        }
        if io::IsTerminal::is_terminal(&io::stdin()) {
            return Err(Error::usage("this is a terminal; pipe a file in, or name one"));
        }
        Ok(Self::of_pipe(io::stdin()))
    }

    fn of_file(file: File) -> Result<Self> {
        let metadata = file.metadata()?;
        if metadata.is_dir() {
            bail!("this is a folder; name a file in it");
        }
        Ok(match metadata.is_file() {
            true => Self::File { file: Arc::new(Mutex::new(file)), size: metadata.len() },
            false => Self::of_pipe(file),
        })
    }

    fn of_pipe(pipe: impl Read + Send + 'static) -> Self {
        Self::Pipe(Arc::new(Mutex::new(Pipe { remembered: vec![], rest: Box::new(pipe) })))
    }
}

/// One reader's place in an origin that others may be reading too.
struct Cursor {
    origin: Origin,
    position: u64,
    remembers: bool,
}

impl Read for Cursor {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = match &self.origin {
            Origin::File { file, .. } => {
                let mut file = lock(file);
                file.seek(SeekFrom::Start(self.position))?;
                file.read(into)?
            }
            Origin::Pipe(pipe) => {
                let pipe = &mut *lock(pipe);
                match pipe.remembered.get(self.position as usize..) {
                    Some(mut known @ [_, ..]) => known.read(into)?,
                    _ => {
                        let count = pipe.rest.read(into)?;
                        pipe.remembered.extend(if self.remembers { &into[..count] } else { &[] });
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
        let Origin::File { size, .. } = self.origin else { return Err(io::ErrorKind::NotSeekable.into()) };
        self.position = match to {
            SeekFrom::Start(position) => position,
            SeekFrom::Current(step) => self.position.saturating_add_signed(step),
            SeekFrom::End(step) => size.saturating_add_signed(step),
        }
        .min(size);
        Ok(self.position)
    }
}
