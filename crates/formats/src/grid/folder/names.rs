//! Sorts a folder's pictures into series by their names, and reads the numbers in the names.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::grid::Request;
use isomarch_core::error::{Result, bail};
use isomarch_core::hint::DATASET;

const STRAY_WORDS: [&str; 8] = ["thumb", "preview", "overview", "montage", "screenshot", "scalebar", "logo", "_spr"];
/// A series with fewer than one in this many of the longest one's files is no rival to it.
const RIVAL_RATIO: usize = 4;

/// Files whose names differ only in their numbers.
pub struct Series {
    /// In natural order.
    pub files: Vec<PathBuf>,
    /// The names with `#` for each number.
    pattern: String,
}

/// One of the numbers in a series' names.
pub struct Field {
    /// The letters before it, in lower case: `ch` in `s_ch01`.
    pub key: String,
    /// One for each file.
    pub values: Vec<f64>,
}

/// A number as it is written, with the text before it.
struct Number<'a> {
    before: &'a str,
    has_hyphen: bool,
    whole: &'a str,
    fraction: &'a str,
}

pub fn has_extension(name: &Path, extensions: &[&str]) -> bool {
    name.extension().is_some_and(|end| extensions.iter().any(|known| end.eq_ignore_ascii_case(known)))
}

/// Whether the format is one that scans are kept in. Beside those, BMP and JPEG are usually previews.
pub fn is_png_or_tiff(name: &Path) -> bool {
    has_extension(name, &["png", "tif", "tiff"])
}

pub fn is_stray(name: &Path) -> bool {
    STRAY_WORDS.iter().any(|word| stem(name).contains(word))
}

fn stem(name: &Path) -> String {
    name.file_stem().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// The numbers in a name, and the text after the last.
fn numbers(stem: &str) -> (Vec<Number<'_>>, &str) {
    let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
    let decimals = |text: &str| text.strip_prefix(['.', ',']).map_or(0, digits);
    let (mut all, mut rest) = (Vec::new(), stem);
    while let Some(at) = rest.find(|character: char| character.is_ascii_digit()) {
        let (text, tail) = rest.split_at(at);
        let (whole, tail) = tail.split_at(digits(tail));
        // Three numbers with dots between them are a date or a UID.
        let length = decimals(tail);
        let is_decimal = length > 0 && decimals(&tail[1 + length..]) == 0 && (all.is_empty() || text != ".");
        let (fraction, tail) = if is_decimal { tail[1..].split_at(length) } else { ("", tail) };
        let before = text.strip_suffix(['-', '+']).filter(|before| all.is_empty() || !before.is_empty());
        let has_hyphen = before.is_some() && text.ends_with('-');
        all.push(Number { before: before.unwrap_or(text), has_hyphen, whole, fraction });
        rest = tail;
    }
    (all, rest)
}

impl Series {
    pub fn all_of(pictures: &[PathBuf]) -> Vec<Self> {
        let stems = Vec::from_iter(pictures.iter().map(|name| stem(name)));
        let patterns = Vec::from_iter(stems.iter().map(|stem| {
            let (numbers, end) = numbers(stem);
            String::from_iter(numbers.iter().flat_map(|number| [number.before, "#"])) + end
        }));
        // A series may mix formats, unless it has a slice in two of them.
        let mut seen = BTreeSet::new();
        let doubled =
            BTreeSet::from_iter(stems.iter().zip(&patterns).filter(|(stem, _)| !seen.insert(*stem)).map(|pair| pair.1));
        let mut all = BTreeMap::<_, Vec<_>>::new();
        for (name, pattern) in pictures.iter().zip(&patterns) {
            let extension = name.extension().unwrap_or_default().to_string_lossy().to_lowercase();
            let pattern = if doubled.contains(pattern) { format!("{pattern}.{extension}") } else { pattern.clone() };
            all.entry(pattern).or_default().push(name.clone());
        }
        all.into_iter().map(|(pattern, files)| Self { files, pattern }).collect()
    }

    /// The series that is asked for, or else the one that is clearly the volume. `None` if the pictures' names
    /// have no pattern in common.
    pub fn choose(pictures: &[PathBuf], request: &Request) -> Result<Option<Self>> {
        let mut all = Self::all_of(pictures);
        let longest = all.iter().map(|series| series.files.len()).max().unwrap_or(0);
        let patternless = all.iter().filter(|series| series.files.len() == 1 && !is_stray(&series.files[0])).count();
        if longest < 2 || (patternless > longest && request.dataset.is_none()) {
            return Ok(None);
        }
        all.retain(|series| series.files.len() > 1);
        let list = |all: &[Self]| {
            let entries = all.iter().take(50).map(|one| format!("'{}' ({} files)", one.pattern, one.files.len()));
            Vec::from_iter(entries).join(", ")
        };
        if let Some(wanted) = request.dataset.as_ref().map(|wanted| wanted.to_lowercase()) {
            let matching = Vec::from_iter((0..all.len()).filter(|&index| all[index].pattern.contains(&wanted)));
            return match (all.iter().position(|series| series.pattern == wanted), &matching[..]) {
                (Some(index), _) | (None, &[index]) => Ok(Some(all.swap_remove(index))),
                _ => bail!(OptionMismatch, "'{wanted}' names no single series; {DATASET} takes one of {}", list(&all)),
            };
        }
        all.retain(|series| RIVAL_RATIO * series.files.len() >= longest);
        prefer(&mut all, |series| !is_stray(&series.files[0]));
        // Micro-CT scanners keep the reconstructed slices beside the projections.
        prefer(&mut all, |series| series.pattern.ends_with("_rec#"));
        prefer(&mut all, |series| is_png_or_tiff(&series.files[0]));
        if all.len() > 1 {
            bail!(OptionMismatch, "the folder has several series of slices; choose one with {DATASET}: {}", list(&all));
        }
        Ok(all.pop())
    }

    pub fn fields(&self) -> Vec<Field> {
        let stems = Vec::from_iter(self.files.iter().map(|name| stem(name)));
        let names = Vec::from_iter(stems.iter().map(|stem| numbers(stem).0));
        let count = names.iter().map(Vec::len).min().unwrap_or(0);
        (0..count).flat_map(|index| fields(&Vec::from_iter(names.iter().map(|name| &name[index])))).collect()
    }
}

/// Keeps only the preferred items, if there are any.
pub fn prefer<T>(items: &mut Vec<T>, is_preferred: impl Fn(&T) -> bool) {
    if items.iter().any(&is_preferred) {
        items.retain(is_preferred);
    }
}

/// The field at one place in the names, or two if the dot in it is no decimal point.
fn fields(numbers: &[&Number]) -> Vec<Field> {
    let before = numbers[0].before;
    let letters = before.trim_end_matches(|character: char| !character.is_alphabetic());
    let key = letters.rsplit(|character: char| !character.is_alphabetic()).next().unwrap_or_default().to_owned();
    let parse = |text: &str| text.parse::<f64>().unwrap_or(0.0);
    // Decimals are either padded to one width or have no final zero, so 1.9 beside 1.10 is a count.
    let is_count = numbers.iter().any(|number| number.fraction.len() != numbers[0].fraction.len())
        && numbers.iter().any(|number| number.fraction.len() > 1 && number.fraction.ends_with('0'));
    if is_count {
        return vec![
            Field { key, values: numbers.iter().map(|number| parse(number.whole)).collect() },
            Field { key: String::new(), values: numbers.iter().map(|number| parse(number.fraction)).collect() },
        ];
    }
    let sizes = Vec::from_iter(numbers.iter().map(|number| parse(&format!("{}.{}", number.whole, number.fraction))));
    // A hyphen in every name is a separator, as in slice-001, unless it follows another or starts a position.
    let is_position = key == "z" && numbers.iter().any(|number| !number.fraction.is_empty());
    let is_signed = numbers.iter().any(|number| !number.has_hyphen)
        || ((before.is_empty() || before.ends_with(['_', '=', '(']) || is_position) && !sizes.contains(&0.0));
    let signed = |(number, size): (&&Number, f64)| if is_signed && number.has_hyphen { 0.0 - size } else { size };
    vec![Field { key, values: numbers.iter().zip(sizes).map(signed).collect() }]
}
