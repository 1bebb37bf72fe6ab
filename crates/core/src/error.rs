//! The one error type: a kind to match, and a line that names the file, the cause and the fix.

use std::{fmt, io};

use crate::hint;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a job could not be done. Its `Display` form is one line, meant for the user.
#[derive(Debug, Clone)]
pub struct Error {
    kind: ErrorKind,
    file: Option<String>,
    cause: String,
    /// What to do about it, where a caller may want the cause alone.
    advice: Option<String>,
    is_of_patch: bool,
}

/// What sort of thing went wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The operating system refused or failed, as for a missing file or a full disk.
    Io(io::ErrorKind),
    /// A file is truncated or corrupt, or breaks the rules of its format.
    Malformed,
    /// A file may be valid, but its format or its form is not read.
    Unsupported,
    /// The input or the result is past a limit that the docs state.
    TooLarge,
    /// An option is out of range, contradicts another, or is not for this kind of input; or an output is named wrongly.
    InvalidOptions,
    /// The options do not suit this input's content, or it needs one that is not given.
    OptionMismatch,
    /// The result would be empty.
    Empty,
    /// There is not enough memory. Only the Python module reports this; in Rust a failed allocation ends the process.
    OutOfMemory,
    /// The observer asked to stop.
    Cancelled,
}

impl Error {
    #[doc(hidden)]
    pub fn new(kind: ErrorKind, cause: String) -> Self {
        Self { kind, file: None, cause, advice: None, is_of_patch: false }
    }

    #[doc(hidden)]
    pub fn advising(self, advice: impl Into<String>) -> Self {
        Self { advice: Some(advice.into()), ..self }
    }

    /// Marks a step that has failed on one patch, and may succeed on the whole mesh.
    #[doc(hidden)]
    pub fn of_patch(self) -> Self {
        Self { is_of_patch: true, ..self }
    }

    #[doc(hidden)]
    pub fn is_of_patch(&self) -> bool {
        self.is_of_patch
    }

    /// Names the file, unless one is named already.
    #[doc(hidden)]
    pub fn about(mut self, file: impl fmt::Display) -> Self {
        self.file.get_or_insert_with(|| file.to_string());
        self
    }

    /// The same, with this text wherever it names an option.
    #[doc(hidden)]
    pub fn respelling(self, hint: &str, text: &str) -> Self {
        Self { cause: self.cause.replace(hint, text), ..self }
    }

    /// The message without the file and the advice.
    #[doc(hidden)]
    pub fn cause(&self) -> &str {
        &self.cause
    }

    /// What sort of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The message, with each option that it names spelled by `spell`, which gets the field's name.
    /// `Display` puts the name between backticks.
    pub fn spelled(&self, spell: impl Fn(&str) -> String) -> String {
        let parts = [&self.cause].into_iter().chain(&self.advice).map(|part| hint::spelled(part, &spell));
        let message = Vec::from_iter(parts).join("; ");
        self.file.as_ref().map_or(message.clone(), |file| format!("{file}: {message}"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.spelled(hint::as_field))
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        // One of ours, which came through a `Read` or a `Write`.
        let error = match error.downcast() {
            Ok(own) => return own,
            Err(error) => error,
        };
        match error.kind() {
            io::ErrorKind::UnexpectedEof => error!(Malformed, "the file is truncated; copy or export it again"),
            // Decompressors report damage this way; the operating system's errors carry a code.
            io::ErrorKind::InvalidInput | io::ErrorKind::InvalidData if error.raw_os_error().is_none() => {
                error!(Malformed, "the file is corrupt ({error}); copy or export it again")
            }
            kind => error!(Io(kind), "{error}"),
        }
    }
}

/// Names the file that an error is about. The innermost name is kept.
pub trait InFile<T> {
    fn in_file(self, file: impl fmt::Display) -> Result<T>;
}

impl<T, E: Into<Error>> InFile<T> for Result<T, E> {
    fn in_file(self, file: impl fmt::Display) -> Result<T> {
        self.map_err(|error| error.into().about(file))
    }
}

/// An error of the given `ErrorKind`, with a message in the form of `format!`.
#[macro_export]
macro_rules! new_error {
    ($kind:ident $(($io:expr))?, $($text:tt)*) => {
        $crate::error::Error::new($crate::error::ErrorKind::$kind $(($io))?, format!($($text)*))
    };
}
pub use new_error as error;

/// The error for a result that would be empty. Among several inputs that is a warning, which has only the cause.
pub fn empty(cause: impl Into<String>, advice: impl Into<String>) -> Error {
    Error::new(ErrorKind::Empty, cause.into()).advising(advice)
}

/// Returns an error that `error!` makes.
#[macro_export]
macro_rules! bail {
    ($($arguments:tt)*) => { return Err($crate::error::error!($($arguments)*)) };
}
pub use bail;
