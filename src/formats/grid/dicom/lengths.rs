//! Checks that no element of a file claims more bytes than the file has, before any are allocated.

use std::io::{BufReader, Read};

use dicom_encoding::TransferSyntaxIndex;
use dicom_object::meta::FileMetaTable;
use dicom_parser::dataset::LazyDataToken;
use dicom_parser::dataset::lazy_read::LazyDataSetReader;
use dicom_transfer_syntax_registry::TransferSyntaxRegistry;

use crate::error::{Result, bail};
use crate::formats::{Input, catch_panic};

/// Parsers recurse into sequences, so there must be a limit.
const MAX_NESTING: usize = 64;

/// Checks only lengths and nesting. Any other fault is left for the parser to report.
pub fn check(input: &Input) -> Result<()> {
    let mut file = BufReader::new(input.seekable());
    file.read_exact(&mut [0; 128])?;
    catch_panic(|| {
        let Some(syntax) = FileMetaTable::from_reader(&mut file)
            .ok()
            .and_then(|meta| TransferSyntaxRegistry.get(meta.transfer_syntax()))
        else {
            return Ok(());
        };
        let is_deflated = matches!(syntax.codec(), dicom_encoding::Codec::Dataset(_));
        let Some(mut reader) = LazyDataSetReader::new_with_ts(file, syntax).ok().filter(|_| !is_deflated) else {
            return Ok(());
        };
        let mut depth = 0usize;
        while let Some(Ok(token)) = reader.advance() {
            let (length, is_last) = match &token {
                LazyDataToken::LazyValue { header, .. } => (header.len.0, depth == 0 && header.tag.group() == 0x7fe0),
                LazyDataToken::LazyItemValue { len, .. } => (*len, false),
                _ => (0, false),
            };
            depth += usize::from(matches!(token, LazyDataToken::SequenceStart { .. }));
            depth = depth.saturating_sub(usize::from(matches!(token, LazyDataToken::SequenceEnd)));
            if u64::from(length) > input.size_limit() || depth > MAX_NESTING {
                bail!(
                    Malformed,
                    "an element is larger than the file, or nested too deeply; the file is truncated or corrupt"
                );
            }
            if is_last || token.skip().is_err() {
                break;
            }
        }
        Ok(())
    })
}
