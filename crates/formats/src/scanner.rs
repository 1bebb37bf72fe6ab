//! Reads a text header line by line, tracking the offset at which binary data may follow.

use std::io::{self, BufRead, Read};

use crate::input::{self, Stream};
use crate::{Input, text};
use isomarch_core::error::{Result, bail, error};

const MAX_HEADER_BYTES: u64 = 16 << 20;

pub struct Scanner {
    input: Input,
    stream: Stream,
    position: u64,
    /// How many more bytes the header may have.
    bytes_left: u64,
    pub line: usize,
}

impl Scanner {
    pub fn new(input: &Input) -> Result<Self> {
        Ok(Self {
            input: input.clone(),
            stream: input.header_stream()?,
            position: 0,
            bytes_left: MAX_HEADER_BYTES,
            line: 0,
        })
    }

    /// The next line, trimmed.
    pub fn next_line(&mut self) -> Result<Option<String>> {
        let mut bytes = Vec::new();
        let count = self.stream.by_ref().take(self.bytes_left).read_until(b'\n', &mut bytes)? as u64;
        (self.position, self.bytes_left, self.line) = (self.position + count, self.bytes_left - count, self.line + 1);
        if self.bytes_left == 0 {
            bail!(TooLarge, "the header does not end within 16 MiB; the file is corrupt");
        }
        if self.line == 1 && bytes.trim_ascii().contains(&b'\r') {
            bail!(
                Malformed,
                "the header's lines end in CR alone, which the format does not allow; save it with LF or CRLF"
            );
        }
        Ok((count > 0).then(|| text::decode(&bytes).trim().to_owned()))
    }

    /// The next line that is not blank. The file must have one.
    pub fn required_line(&mut self) -> Result<String> {
        self.next_non_blank()?.ok_or_else(|| error!(Malformed, "the file ends within its header; it is truncated"))
    }

    pub fn next_non_blank(&mut self) -> Result<Option<String>> {
        loop {
            match self.next_line()? {
                Some(line) if line.is_empty() => {}
                other => return Ok(other),
            }
        }
    }

    pub fn skip_bytes(&mut self, count: u64) -> Result<()> {
        input::skip(&mut self.stream, count)?;
        self.position += count;
        Ok(())
    }

    /// Skips whole lines until at least `count` words have been passed.
    pub fn skip_words(&mut self, mut count: u64) -> Result<()> {
        while count > 0 {
            self.bytes_left = u64::MAX;
            let line = self.next_line()?.ok_or(io::Error::from(io::ErrorKind::UnexpectedEof))?;
            count = count.saturating_sub(line.split_whitespace().count() as u64);
        }
        self.bytes_left = MAX_HEADER_BYTES;
        Ok(())
    }

    /// What has not been read yet.
    pub fn rest(&self) -> Input {
        self.input.clone().skip(self.position)
    }
}
