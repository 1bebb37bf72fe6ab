//! The names of options within messages.
//!
//! A message holds `{LEVEL}` and not `--level`, so that each front end can spell the option its own way.

/// Encloses a name. Unicode reserves this code point for use within a program, so no real text has it.
const MARK: char = '\u{fdd0}';

macro_rules! hints {
    ($($constant:ident $name:literal)*) => {
        $(pub const $constant: &str = concat!('\u{fdd0}', $name, '\u{fdd0}');)*

        /// Each is a flag, with hyphens for its underscores. Most are fields of the options too.
        pub const NAMES: &[&str] = &[$($name),*];
    };
}

hints! {
    ALLOW_EMPTY "allow_empty" ASCII "ascii" AXES "axes" BANDS "bands" BLENDER "blender" BLOCKY "blocky"
    BLUR "blur" BORDER "border"
    BOUNDS "bounds" CENTER "center" CLIP "clip" CLOSE "close" COLORMAP "colormap" COLOUR "colour"
    COLOUR_BY "colour_by" COLOUR_RANGE "colour_range" CONFORMING "conforming"
    CROP "crop" DATASET "dataset" DTYPE "dtype"
    EVERY "every" EXPR "expr" EXTRUDE "extrude" EYE "eye" FILL_CAVITIES "fill_cavities" FIT "fit" FORMAT "format"
    FRAME "frame" GROW "grow" HOLLOW "hollow" INSIDE "inside" LABEL "label" LABELS "labels" LARGEST "largest"
    LAYERS "layers" LEVEL "level" MASK "mask" MATRIX "matrix" MAX_ERROR "max_error" MEDIAN "median"
    MIN_VOLUME "min_volume" MISSING "missing" NAMES_FILE "names" NORMALS "normals" OFFSET "offset" ON_BED "on_bed"
    OPEN "open" ORIGIN "origin" PADDING "padding" PART "part" PLANE "plane" RANGE "range" RELIEF "relief"
    RESAMPLE "resample" RESOLUTION "resolution" ROTATE "rotate" ROTATE_AXIS "rotate_axis" SCALE "scale" SDF "sdf"
    SHAPE "shape" SHARP "sharp" SIMPLIFY "simplify" SIZE "size" SMOOTH "smooth" SPACE "space" SPACING "spacing"
    SPLIT "split" STEP "step" TARGET "target" TEMP_DIR "temp_dir" TOLERANCE "tolerance" TOPOLOGY "topology"
    TO_UNITS "to_units" TRANSLATE "translate"
    UNITS "units" UP "up"
}

/// The message with each option's name replaced by what `spell` makes of it.
pub fn spelled(message: &str, spell: &dyn Fn(&str) -> String) -> String {
    message.split(MARK).enumerate().fold(String::new(), |text, (index, piece)| {
        if index % 2 == 1 && NAMES.contains(&piece) { text + &spell(piece) } else { text + piece }
    })
}

/// The spelling for Rust programs.
pub fn as_field(name: &str) -> String {
    format!("`{name}`")
}

#[test]
fn only_hints_are_spelled() {
    let message = format!("--level.nii: level is too high; lower {LEVEL}, or set {ALLOW_EMPTY}");
    assert_eq!(
        spelled(&message, &str::to_uppercase),
        "--level.nii: level is too high; lower LEVEL, or set ALLOW_EMPTY"
    );
}
