//! The one error type: a line that names the file, the cause and the fix.

use std::{fmt, io};

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a job could not be done. Its `Display` form is one line, meant for the user.
#[derive(Debug, Clone)]
pub struct Error {
    kind: Kind,
    file: Option<String>,
    message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Bad input or failed I/O.
    Failed,
    /// The request is wrong, whatever the files hold.
    Usage,
    /// The reader of an output has seen enough.
    ClosedPipe,
}

impl Error {
    pub(crate) fn new(message: impl fmt::Display) -> Self {
        Self { kind: Kind::Failed, file: None, message: message.to_string() }
    }

    pub(crate) fn usage(message: impl fmt::Display) -> Self {
        Self { kind: Kind::Usage, ..Self::new(message) }
    }

    pub(crate) fn kind(&self) -> Kind {
        self.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.file {
            Some(file) => write!(f, "{file}: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self { kind: Kind::ClosedPipe, ..Self::new(error) },
            io::ErrorKind::UnexpectedEof => Self::new("the file is truncated; copy or export it again"),
            // Decompressors report damage this way; the operating system's errors carry a code.
            io::ErrorKind::InvalidInput | io::ErrorKind::InvalidData if error.raw_os_error().is_none() => {
                Self::new(format!("the file is corrupt ({error}); copy or export it again"))
            }
            _ => Self::new(error),
        }
    }
}

/// Names the file that an error is about. The innermost name is kept.
pub(crate) trait InFile<T> {
    fn in_file(self, file: impl fmt::Display) -> Result<T>;
}

impl<T, E: Into<Error>> InFile<T> for Result<T, E> {
    fn in_file(self, file: impl fmt::Display) -> Result<T> {
        self.map_err(|error| {
            let mut error = error.into();
            error.file.get_or_insert_with(|| file.to_string());
            error
        })
    }
}

/// Returns a formatted error.
macro_rules! bail {
    ($($text:tt)*) => { return Err($crate::error::Error::new(format!($($text)*))) };
}
pub(crate) use bail;
