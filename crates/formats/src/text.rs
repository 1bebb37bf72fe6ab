//! Lenient parsing of text, for the encodings, line ends and number styles that occur in practice.
//!
//! Text is UTF-8, or as its byte-order mark says. Line ends, blank lines, letter case and Fortran exponents make no
//! difference, except that a header which binary samples may follow needs LF or CRLF.

use std::borrow::Cow;

use isomarch_core::error::{Error, error};

/// UTF-8, unless a byte-order mark says otherwise.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// Whether these bytes are text, with no control character but white space.
pub fn is_plain(bytes: &[u8]) -> bool {
    !decode(bytes).contains(|character: char| character.is_control() && !character.is_whitespace())
}

/// Whether a file starts with a word, in any letter case and after any white space.
pub fn starts_with(head: &[u8], word: &str) -> bool {
    decode(head).trim_start().get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word))
}

/// The lines that are not blank, trimmed, with their numbers. They may end in LF, CRLF or CR.
pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> + Clone {
    let lines = text.lines().flat_map(|line| line.trim_end_matches('\r').split('\r'));
    // A Ctrl-Z marked the end of a file under DOS.
    (1..).zip(lines.map(|line| line.trim_end_matches('\x1a').trim())).filter(|(_, line)| !line.is_empty())
}

/// A number, also with a typographic minus or a Fortran exponent: `1.5D+03`, or `1.5-100`.
pub fn number(word: &str) -> Option<f64> {
    word.parse().ok().or_else(|| {
        let word = word.replace('−', "-").replace(['d', 'D'], "e");
        let bare_exponent = || word.rfind(['+', '-']).filter(|&at| word[..at].contains('.') && word.len() == at + 4);
        word.parse()
            .ok()
            .or_else(|| bare_exponent().and_then(|at| format!("{}e{}", &word[..at], &word[at..]).parse().ok()))
    })
}

/// A finite number, with a decimal point or comma.
pub fn coordinate(line: usize, word: &str) -> Result<f64, Error> {
    let value = number(word).or_else(|| number(&word.replacen(',', ".", 1))).filter(|value| value.is_finite());
    value.ok_or_else(|| {
        error!(Malformed, "line {line}: '{}' is not a finite number; mend it, or export the file again", excerpt(word))
    })
}

pub fn not_a_number(line: usize, word: &str) -> Error {
    error!(Malformed, "line {line}: '{}' is not a number; mend it, or write NaN for a missing value", excerpt(word))
}

/// The text, cut to a length that suits a message.
pub fn excerpt(text: &str) -> String {
    match text.char_indices().nth(40) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}
