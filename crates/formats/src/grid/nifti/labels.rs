//! The names and colours of labels, which lie between the header and the samples.

use memchr::memmem;

use crate::bytes::Fields;
use crate::text;
use isomarch_core::grid::LabelEntry;

/// The GIFTI-style `LabelTable` in an extension, as Connectome Workbench writes it. Others use other codes.
/// Each frame may have its own.
pub fn in_extensions(mut extensions: Fields, frame: usize) -> Vec<LabelEntry> {
    while extensions.bytes.len() >= 8 {
        let size = extensions.u32(0) as usize;
        let Some(content) = extensions.bytes.get(8..size) else { break };
        let starts = Vec::from_iter(memmem::find_iter(content, b"<LabelTable"));
        if let Some(labels) = starts.get(frame).or(starts.first()).and_then(|&start| table(&content[start..])) {
            return labels;
        }
        extensions.bytes = &extensions.bytes[size..];
    }
    vec![]
}

fn table(xml: &[u8]) -> Option<Vec<LabelEntry>> {
    const END: &[u8] = b"</LabelTable>";
    let xml = text::decode(&xml[..memmem::find(xml, END)? + END.len()]);
    let document = roxmltree::Document::parse(&xml).ok()?;
    let entry = |label: roxmltree::Node| {
        let channel = |name| Some((255.0 * text::number(label.attribute(name)?.trim())?).round() as u8);
        Some(LabelEntry {
            value: label.attribute("Key").or(label.attribute("Index"))?.trim().parse().ok()?,
            layer: 0,
            name: label.text().map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned),
            colour: (|| Some([channel("Red")?, channel("Green")?, channel("Blue")?]))(),
        })
    };
    Some(document.root_element().children().filter_map(entry).filter(|label| label.value != 0).collect())
}

/// MRIcron's atlases have no extension, but lines of a value and a name.
pub fn in_lines(bytes: &[u8]) -> Vec<LabelEntry> {
    let text = text::decode(bytes.split(|&byte| byte == 0).next().unwrap_or_default());
    let entry = |(_, line): (usize, &str)| {
        let (value, name) = line.split_once(char::is_whitespace)?;
        let name = name.trim().split('\t').next().map(str::to_owned);
        Some(LabelEntry { value: value.parse().ok()?, layer: 0, name, colour: None })
    };
    text::lines(&text).filter_map(entry).filter(|label| label.value != 0).collect()
}
