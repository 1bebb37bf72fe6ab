//! The colour table that FreeSurfer keeps among the tags after an MGH's samples.

use std::io::Read;

use crate::{Input, text};
use isomarch_core::grid::LabelEntry;

const MAX_FOOTER_BYTES: u64 = 16 << 20;
/// TR, flip angle, TE, TI and field of view.
const SCAN_PARAMETER_BYTES: usize = 20;
const TAG_OLD_COLORTABLE: i32 = 1;
const TAG_OLD_MGH_XFORM: i32 = 30;

/// `None` if there is no table that can be read. The samples do not depend on it.
pub fn read(footer: &Input) -> Option<Vec<LabelEntry>> {
    let mut bytes = Vec::new();
    footer.stream().ok()?.take(MAX_FOOTER_BYTES).read_to_end(&mut bytes).ok()?;
    let mut tags = Tags(bytes.get(SCAN_PARAMETER_BYTES..)?);
    loop {
        let length = match tags.integer()? {
            TAG_OLD_COLORTABLE => return tags.table(),
            TAG_OLD_MGH_XFORM => tags.integer()?.into(),
            _ => i64::from_be_bytes(tags.take(8)?.try_into().ok()?),
        };
        tags.take(length)?;
    }
}

struct Tags<'a>(&'a [u8]);

impl<'a> Tags<'a> {
    fn take(&mut self, length: i64) -> Option<&'a [u8]> {
        self.0.split_off(..usize::try_from(length).ok()?)
    }

    fn integer(&mut self) -> Option<i32> {
        Some(i32::from_be_bytes(self.take(4)?.try_into().ok()?))
    }

    fn string(&mut self) -> Option<String> {
        let length = self.integer()?;
        Some(text::decode(self.take(length.into())?).trim_end_matches('\0').to_owned())
    }

    /// Version 1 starts with its length and lists every value. Version 2 starts with −2 and numbers its entries.
    fn table(&mut self) -> Option<Vec<LabelEntry>> {
        let first = self.integer()?;
        let is_numbered = first == -2;
        if is_numbered {
            self.integer()?;
        }
        let _file_name = self.string()?;
        let count = if is_numbered { self.integer()? } else { first };
        let mut labels = Vec::new();
        for index in 0..count {
            let value = if is_numbered { self.integer()? } else { index };
            let name = Some(self.string()?).filter(|name| !name.is_empty());
            let [red, green, blue, _] = [self.integer()?, self.integer()?, self.integer()?, self.integer()?];
            let colour = Some([red, green, blue].map(|channel| channel.clamp(0, 255) as u8));
            labels.extend((value != 0).then_some(LabelEntry { value: value.into(), layer: 0, name, colour }));
        }
        Some(labels)
    }
}
