//! Names the flag that was meant by one that does not exist.
//!
//! clap goes by spelling alone, and so offers `--threads` for `--threshold`. Its suggestion is replaced where the word is
//! what other tools call one of our flags, or is a flag of another command.

use std::ffi::OsString;

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Arg, Command, Error};
use itertools::Itertools;

/// Each flag, and the words that other tools have for it. They are no aliases, since their values may differ in meaning:
/// to decimate by 0.9 is to keep 10%.
const OTHER_WORDS: &[(&str, &str)] = &[
    ("output", "out outfile out-file output-file save export"),
    ("level", "threshold thresh isovalue iso-value isolevel iso-level isosurface levels"),
    ("inside", "invert gradient-direction"),
    ("border", "pad cap boundary"),
    ("topology", "method algorithm lewiner"),
    ("blocky", "cubes voxels"),
    ("labels", "atlas segmentation multilabel discrete"),
    ("label", "segment structure roi"),
    ("without", "exclude"),
    ("names", "lut color-table colour-table"),
    ("expr", "formula function expression equation"),
    ("spacing", "voxel-size voxel-spacing pixel-size pixel-spacing pitch"),
    ("units", "unit"),
    ("frame", "time timepoint channel"),
    ("dataset", "series variable array key"),
    ("crop", "bbox region extent"),
    ("step", "step-size stride downsample subsample"),
    ("shape", "dims dimensions"),
    ("dtype", "type data-type"),
    ("repair", "fix heal watertight fill-holes"),
    ("resample", "isotropic upsample"),
    ("median", "denoise despeckle"),
    ("blur", "sigma gaussian gauss presmooth pre-smooth"),
    ("close", "closing"),
    ("open", "opening"),
    ("grow", "dilate erode shrink expand inflate"),
    ("hollow", "shell"),
    ("clip", "cut"),
    ("relief", "heightmap height-map terrain"),
    ("largest", "keep-largest largest-component biggest"),
    ("min-volume", "min-size remove-small remove-islands"),
    ("fill-cavities", "fill fill-bubbles fill-voids"),
    ("smooth", "smoothing taubin laplacian iterations"),
    ("simplify", "decimate decimation reduce reduction faces triangles target-faces"),
    ("max-error", "tolerance"),
    ("tolerance", "simplify max-error"),
    ("colormap", "cmap color-map colour-map palette"),
    ("center", "centre recenter recentre"),
    ("mirror", "flip"),
    ("matrix", "affine transform"),
    ("translate", "move shift"),
    ("ascii", "text"),
    ("every", "interval"),
    ("check", "validate verify"),
    ("threads", "jobs workers cores cpus"),
    ("temp-dir", "tmp tmpdir tmp-dir"),
    ("quiet", "silent"),
];

/// Gives the error for an unknown flag or command a better tip, if there is one. Any other error is returned as it is.
pub fn add_to(mut error: Error, whole: &mut Command, arguments: &[OsString]) -> Error {
    let typed = match (error.kind(), error.get(ContextKind::InvalidArg), error.get(ContextKind::InvalidSubcommand)) {
        (ErrorKind::UnknownArgument, Some(ContextValue::String(flag)), _) => flag.clone(),
        // Many jobs that other tools have a command for are flags here.
        (ErrorKind::InvalidSubcommand, _, Some(ContextValue::String(word))) => format!("--{word}"),
        _ => return error,
    };
    let typed = &typed;
    whole.build();
    let before = arguments.iter().skip(1).take_while(|word| word.to_string_lossy().split('=').next() != Some(typed));
    let command = before.filter_map(|word| whole.find_subcommand(word)).next().unwrap_or(whole);
    if let Some(tip) = tip(typed, command, whole) {
        error.remove(ContextKind::SuggestedArg);
        error.remove(ContextKind::SuggestedSubcommand);
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
        // clap's line of usage shows the flag that it has suggested.
        error.insert(ContextKind::Usage, ContextValue::StyledStr(command.clone().render_usage()));
    }
    error
}

fn tip(typed: &str, command: &Command, whole: &Command) -> Option<String> {
    let word = typed.strip_prefix("--")?.to_lowercase().replace('_', "-");
    // A long word is still itself with one slip of the finger.
    let is_typed = |other: &str| other == word || (other.len() > 7 && strsim::osa_distance(other, &word) == 1);
    let translated = OTHER_WORDS.iter().find(|(_, words)| words.split(' ').any(is_typed));
    let owners = |name| whole.get_subcommands().filter(|other| flag_of(other, name).is_some()).collect_vec();
    let name = translated
        .filter(|(name, _)| owners(&*word).is_empty() || flag_of(command, name).is_some())
        .map_or(&*word, |(name, _)| name);
    if let Some(flag) = flag_of(command, name) {
        return Some(format!("use '{flag}': {}", flag.get_help()?));
    }
    let owners = owners(name).into_iter().map(Command::get_name).join("', '");
    (!owners.is_empty()).then(|| format!("'--{name}' is a flag of '{owners}'"))
}

fn flag_of<'c>(command: &'c Command, name: &str) -> Option<&'c Arg> {
    command.get_arguments().find(|flag| flag.get_long_and_visible_aliases().is_some_and(|names| names.contains(&name)))
}

#[test]
fn each_other_word_leads_to_one_flag() {
    let whole = <super::Cli as clap::CommandFactory>::command();
    let exists = |name| whole.get_subcommands().chain([&whole]).any(|command| flag_of(command, name).is_some());
    for (name, words) in OTHER_WORDS {
        // Meshes and contours are simplified by different flags, each of which leads to the other.
        let is_twin = ["max-error", "tolerance"].contains(name);
        assert!(exists(name) && words.split(' ').all(|word| exists(word) == is_twin), "{name}");
    }
    assert!(OTHER_WORDS.iter().flat_map(|(_, words)| words.split(' ')).all_unique());
}
