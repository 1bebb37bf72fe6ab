//! The character sets of names and descriptions (PS3.3 C.12.1.1.2).

use encoding_rs::{Encoding, ISO_2022_JP, WINDOWS_1252};

const ESCAPE: u8 = 0x1b;

/// `None` for UTF-8 and Latin-1, which are told apart by their bytes.
pub fn named(terms: &str) -> Option<&'static Encoding> {
    let label = match terms.rsplit([' ', '\\']).next()? {
        "13" => "shift_jis",
        "87" | "159" => "iso-2022-jp",
        "149" => "euc-kr",
        "166" => "tis-620",
        "203" => "iso-8859-15",
        "58" | "GBK" | "GB18030" => "gb18030",
        "100" => return None,
        number => &format!("iso-ir-{number}"),
    };
    Encoding::for_label(label.as_bytes())
}

/// The text in UTF-8.
pub fn decode(mut bytes: Vec<u8>, charset: Option<&'static Encoding>) -> Vec<u8> {
    // In the other sets the high bit tells the two halves apart, and an escape sequence only announces one.
    if charset != Some(ISO_2022_JP) && bytes.contains(&ESCAPE) {
        let mut is_escaped = false;
        bytes.retain(|&byte| {
            let is_text = !is_escaped && byte != ESCAPE;
            is_escaped = byte == ESCAPE || (is_escaped && byte < b'0');
            is_text
        });
    }
    match charset.or(str::from_utf8(&bytes).is_err().then_some(WINDOWS_1252)) {
        Some(charset) => charset.decode_without_bom_handling(&bytes).0.into_owned().into(),
        None => bytes,
    }
}
