//! The names of options within messages.
//!
//! A message holds `{LEVEL}` and not `--level`, so that each front end can spell the option its own way. The options
//! are declared in the crate `isomarch`, and print as such names. The constants here serve the crates below that one.

/// Encloses a name. Unicode reserves this code point for use within a program, so no real text has it.
const MARK: char = '\u{fdd0}';

macro_rules! hints {
    ($($constant:ident $name:literal)*) => {
        $(pub const $constant: &str = concat!('\u{fdd0}', $name, '\u{fdd0}');)*

        /// Each is a flag, with hyphens for its underscores.
        pub const NAMES: &[&str] = &[$($name),*];
    };
}

hints! {
    ASCII "ascii" AXES "axes" BLENDER "blender" BOUNDS "bounds" CENTER "center" CLIP "clip" CONFORMING "conforming" CROP "crop" DATASET "dataset"
    DTYPE "dtype" EXPR "expr" EYE "eye" FILL_CAVITIES "fill_cavities" FORMAT "format" FRAME "frame" HOLLOW "hollow" INSIDE "inside"
    LABELS "labels" LEVEL "level" LIPSCHITZ "lipschitz" MATRIX "matrix" MIN_VOLUME "min_volume" OFFSET "offset" ORIGIN "origin" PADDING "padding"
    PART "part" RESAMPLE "resample" RESOLUTION "resolution" ROTATE "rotate" SCALE "scale" SHAPE "shape" SIZE "size" SPACING "spacing"
    STEP "step" TARGET "target" TEMP_DIR "temp_dir" UNITS "units" UP "up"
}

/// An option's name, as it stands in a message.
pub fn of(name: &str) -> String {
    format!("{MARK}{name}{MARK}")
}

/// The message with each option's name replaced by what `spell` makes of it.
pub fn spelled(message: &str, spell: &dyn Fn(&str) -> String) -> String {
    let pieces = message.split(MARK).enumerate();
    pieces.map(|(index, piece)| if index % 2 == 1 { spell(piece) } else { piece.into() }).collect()
}

/// The spelling for Rust programs.
pub fn as_field(name: &str) -> String {
    format!("`{name}`")
}

#[test]
fn only_hints_are_spelled() {
    let message = format!("--level.nii: level is too high; lower {LEVEL}, or set {}", of("allow_empty"));
    assert_eq!(
        spelled(&message, &str::to_uppercase),
        "--level.nii: level is too high; lower LEVEL, or set ALLOW_EMPTY"
    );
}
