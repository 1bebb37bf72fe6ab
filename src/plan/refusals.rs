//! What cannot be combined, and why. Any other options work together.

use std::fmt::Arguments;

use super::{Goal, Levels, SourceKind};
use crate::options::{
    AFFINE, ASCII, ATOMS, AUTO_BOUNDS, AXES, BACKGROUND, BANDS, BLOCKY, BLUR, BORDER, BOUNDS, BY_LABEL, CLIP, CLOSE,
    COLORMAP, COLOUR, COLOUR_BY, COLOUR_RANGE, CONFORMING, CROP, DATASET, DTYPE, Declaration, ENDIAN, EVERY, EXTRUDE,
    FILL_CAVITIES, FIT, FRAME, FRAME_RANGE, GROW, HOLLOW, HULL, IBSI, INFILL, INSIDE, INTERSECTIONS, JobOptions, LABEL,
    LABELS, LARGEST, LEVEL, LIKE, LIPSCHITZ, MASK, MAX_ERROR, MEDIAN, MESH_EDITS, MIN_VOLUME, MIN_WALL, MISSING,
    MISSING_OPEN, MODEL_GROUPS, NAMES, NORMALS, OFFSET, OFFSETS, ON_BED, OPEN, OPEN_BORDER, ORIGIN, PER_COMPONENT,
    PERIODIC, RANGE, RELIEF, REPAIR, RESAMPLE, RESOLUTION, SDF, SHAPE, SHARP, SIMPLIFY, SMOOTH, SPACING, SPLIT, STEP,
    THICKNESS, TOPOLOGY, Threshold, VALUES, WITHOUT, of_contours,
};
use isomarch_core::error::{Result, bail};
use isomarch_core::hint::PART;
use isomarch_ops::refine::MAX_CLIPS;

/// With any of these, a job holds the whole mesh in memory.
pub const NEED_WHOLE_MESH: &[Declaration] = &[
    LABELS,
    LABEL,
    WITHOUT,
    BACKGROUND,
    NAMES,
    CONFORMING,
    BLOCKY,
    RELIEF,
    INFILL,
    LARGEST,
    MIN_VOLUME,
    FILL_CAVITIES,
    SMOOTH,
    SIMPLIFY,
    SPLIT,
    COLOUR,
    COLOUR_BY,
    ATOMS,
    FIT,
    ON_BED,
    INTERSECTIONS,
    PER_COMPONENT,
    HULL,
    THICKNESS,
    MIN_WALL,
    VALUES,
    IBSI,
    PERIODIC,
];

/// With these a clip does too. Patches can be cut one by one only if they meet in a plane of the grid, and agree on the
/// edges there.
pub(super) const CLIP_WHOLE_MESH: &[Declaration] = &[MISSING_OPEN, SHARP];

/// These mean nothing for a mesh file.
pub(super) const FOR_GRIDS: &[Declaration] = &[
    LEVEL, INSIDE, SDF, BLOCKY, BORDER, TOPOLOGY, DATASET, AXES, AFFINE, ORIGIN, BOUNDS, CROP, STEP, RESAMPLE, MEDIAN,
    BLUR, RANGE, MISSING, RELIEF, BACKGROUND, ATOMS,
];

const OF_LEVEL: &[Declaration] = &[LEVEL, INSIDE, SDF];
const OF_FACES: &[Declaration] = &[BLOCKY, CONFORMING];
const ALONE: &[Declaration] = &[];

/// When it applies; the options that it refuses; why; and the options that they are refused with, or `ALONE`.
type Refusal<'a> = (bool, &'a [Declaration], Arguments<'a>, &'a [Declaration]);

pub(super) fn check(options: &JobOptions, goal: Goal, source: SourceKind) -> Result<()> {
    let given = |any: &[Declaration]| options.first_given(any).is_some();
    let edit = &options.pipeline.edit;
    let (is_file, is_field) =
        (source == SourceKind::Files, matches!(source, SourceKind::Function | SourceKind::Formula));
    let is_sampled = is_field || goal == Goal::Distances;
    let (is_by_label, has_offsets) = (given(BY_LABEL), given(OFFSETS));
    let (is_contour, is_grid, is_part) =
        (matches!(goal, Goal::Contours(_)), matches!(goal, Goal::Grid | Goal::Info), goal == Goal::Part);
    let levels = Levels::new(options);
    let is_unedited = is_grid && !has_offsets && !given(&[RESAMPLE, MEDIAN, BLUR, RANGE, MASK, CLIP]);
    let for_meshes = Vec::from_iter(
        MODEL_GROUPS.iter().flat_map(|group| group.all).filter(|each| is_contour && !of_contours(each)).copied(),
    );

    // Labels are gathered in memory, but made and refined slab by slab.
    let is_local =
        |option: &&Declaration| is_by_label && (BY_LABEL.contains(option) || [BLOCKY, SMOOTH].contains(option));
    let not_in_parts = Vec::from_iter(NEED_WHOLE_MESH.iter().filter(|option| !is_local(option)).copied());

    #[rustfmt::skip]
    let table: &[Refusal] = &[
        (edit.hollow == 0.0, &[INFILL], format_args!("fills what {HOLLOW} takes out; give the wall with that"), ALONE),
        // The source
        (!is_file, &[FRAME, DATASET, SHAPE], format_args!("is for files, not for an array or a function"), ALONE),
        (is_field, &[AXES], format_args!("is for files and arrays, not for a function"), ALONE),
        (is_field, &[ORIGIN, AFFINE], format_args!("cannot place a function, which {BOUNDS} alone does"), ALONE),
        (source != SourceKind::Formula && goal != Goal::Distances, &[AUTO_BOUNDS], format_args!("goes around the shapes of a formula; leave it out"), ALONE),
        (!(is_sampled || (is_file && given(MESH_EDITS))), &[RESOLUTION], format_args!("is for functions, distances and meshes that are edited; {STEP} thins a file's samples"), ALONE),
        (source != SourceKind::Function, &[LIPSCHITZ], format_args!("is for a function in Python or Rust; formulas and files need none"), ALONE),
        (!is_sampled, &[BOUNDS], format_args!("sets the spacing of a file"), &[SPACING]),
        (true, &[RESOLUTION], format_args!("sets the spacing"), &[SPACING]),
        (true, &[BOUNDS], format_args!("sets the origin"), &[ORIGIN]),
        (!given(&[SHAPE]) || !given(&[DTYPE]), &[SHAPE, DTYPE, ENDIAN, OFFSET], format_args!("is for a raw file, which needs both {SHAPE} and {DTYPE}"), ALONE),
        // What is inside
        (true, &[SDF], format_args!("sets the inside"), &[INSIDE]),
        (true, &[RANGE], format_args!("says what is inside"), OF_LEVEL),
        (true, BY_LABEL, format_args!("takes the samples as labels, which have no level"), &[LEVEL, INSIDE, SDF, RANGE, RELIEF, EVERY, BANDS]),
        (true, BY_LABEL, format_args!("cannot let two labels join across one face"), &[TOPOLOGY]),
        (true, &[RELIEF], format_args!("takes the samples as heights"), &[LEVEL, INSIDE, SDF, RANGE, MISSING, TOPOLOGY, SHARP]),
        (true, &[LABELS, LABEL, WITHOUT, BACKGROUND, NAMES, RANGE, CLOSE, OPEN, GROW, HOLLOW], format_args!("counts missing samples as outside"), &[MISSING_OPEN]),
        (true, &[INFILL], format_args!("needs a closed surface of its own"), &[OPEN_BORDER, BLOCKY, CONFORMING]),
        // Periodic grids
        (true, &[STEP, RESAMPLE, MEDIAN, BLUR, RANGE, MASK, CLOSE, OPEN, GROW, HOLLOW, CLIP, SHARP, RELIEF, MISSING_OPEN, FILL_CAVITIES], format_args!("does not reach across the border"), &[PERIODIC]),
        (is_by_label, &[SMOOTH, SIMPLIFY, MAX_ERROR], format_args!("cannot keep labels together across the border"), &[PERIODIC]),
        (goal.wants_samples() || goal == Goal::Comparison || LIKE.is_given(options), &[PERIODIC], format_args!("is for meshes and their metrics; leave it out"), ALONE),
        // Voxel faces and labels
        (true, OF_FACES, format_args!("is made of the voxels' own faces"), &[SHARP, BORDER, TOPOLOGY, MISSING, RELIEF]),
        (true, &[BLOCKY], format_args!("is made of the voxels' own faces"), &[SMOOTH]),
        (is_by_label, OFFSETS, format_args!("moves each label by itself"), OF_FACES),
        (is_by_label, OFFSETS, format_args!("needs each label to be closed"), &[OPEN_BORDER]),
        (is_by_label && goal.wants_samples(), OFFSETS, format_args!("moves the surface of each label, and needs a mesh for that; use `isomarch mesh`"), ALONE),
        (goal == Goal::Contacts, &[SPLIT], format_args!("would separate the bodies of a label, and contacts are those of whole labels"), ALONE),
        (goal != Goal::Metrics, &[SPLIT], format_args!("would separate labels that conform"), &[CONFORMING]),
        // Colours
        (true, &[COLOUR_BY], format_args!("colours every object"), &[COLOUR]),
        (!given(&[COLOUR_BY]), &[COLOUR_RANGE, COLORMAP], format_args!("needs values to show; name them with {COLOUR_BY}"), ALONE),
        (edit.clip.len() + edit.clip_at_share.len() > MAX_CLIPS, &[CLIP], format_args!("must be {MAX_CLIPS} planes at most"), ALONE),
        (true, &[ATOMS], format_args!("puts them where the file does"), &[SPACING, ORIGIN, BOUNDS, AFFINE, RELIEF]),
        // Parts
        (is_part, &not_in_parts, format_args!("needs the whole mesh, so it cannot be used with {PART}; merge the parts, then use `isomarch convert`"), ALONE),
        (is_part && is_by_label, OFFSETS, format_args!("needs each label whole, so it cannot be used with {PART}; mesh those labels in one run"), ALONE),
        (is_part && (is_by_label || given(CLIP_WHOLE_MESH)), &[CLIP], format_args!("needs the whole mesh here; merge the parts, then use `isomarch convert`"), ALONE),
        (is_part && !edit.clip_at_share.is_empty(), &[CLIP], format_args!("at a share needs the whole object, so with {PART} give a coordinate"), ALONE),
        // Contours
        (is_contour, &for_meshes, format_args!("is for meshes, and not for contours; leave it out"), ALONE),
        (true, &[EVERY], format_args!("chooses the levels"), &[LEVEL]),
        (true, &[BANDS], format_args!("gives what lies between levels"), &[INSIDE, SDF, SHARP]),
        (!levels.are_several, &[BANDS], format_args!("needs two levels; repeat {LEVEL}, or give {EVERY}"), ALONE),
        (true, &[BANDS, EXTRUDE], format_args!("needs closed regions"), &[OPEN_BORDER]),
        (true, &[EXTRUDE], format_args!("makes one solid, in which neighbours would touch"), BY_LABEL),
        (is_contour && levels.are_several, &[RANGE, CLIP, CLOSE, OPEN, GROW, HOLLOW], format_args!("works on the inside of one level, so it cannot be used with several"), ALONE),
        // Grids
        (true, &[NORMALS, ASCII, COLOUR_BY, ATOMS], format_args!("is for a mesh"), &[LIKE]),
        (is_part, &[LIKE], format_args!("needs the whole mesh, so it cannot be used with {PART}"), ALONE),
        (is_grid, &[REPAIR, INFILL, NORMALS, ASCII, SHARP, BLOCKY, LABEL, WITHOUT, BACKGROUND, NAMES, CONFORMING, MISSING, RELIEF, SMOOTH, SIMPLIFY, MAX_ERROR, SPLIT, COLOUR, COLOUR_BY, ATOMS, FIT, ON_BED], format_args!("is for a mesh, and the result is a grid; leave it out, or write a mesh"), ALONE),
        (is_grid && !has_offsets, &[LARGEST, MIN_VOLUME], format_args!("cleans up a mesh, or a grid that is offset; write a mesh"), ALONE),
        (is_grid && edit.hollow == 0.0, &[FILL_CAVITIES], format_args!("cleans up a mesh, or a grid that is hollowed; write a mesh"), ALONE),
        (is_unedited, &[LEVEL, INSIDE, SDF, BORDER, TOPOLOGY], format_args!("serves only to edit the grid, and no step of editing is given; leave it out"), ALONE),
        // Jobs that make no scene
        ((is_grid || is_part) && levels.are_several, &[LEVEL], format_args!("is given more than once, and this takes one; leave out the others"), ALONE),
        (is_grid || is_part || is_contour, &[FRAME_RANGE], format_args!("must be a number, since this takes one frame"), ALONE),
    ];
    for &(_, refused, reason, others) in table.iter().filter(|(applies, ..)| *applies) {
        let Some(option) = options.first_given(refused) else { continue };
        if others.is_empty() {
            bail!(InvalidOptions, "{option} {reason}");
        }
        if let Some(other) = options.first_given(others) {
            bail!(InvalidOptions, "{option} {reason}, so it cannot be used with {other}");
        }
    }
    let is_settled = |threshold: &Threshold| levels.side_of(*threshold).is_some();
    if is_part && !is_by_label && !levels.thresholds.first().map_or(is_field, is_settled) {
        bail!(InvalidOptions, "parts must not guess differently; give {LEVEL} and {INSIDE}, or {SDF}");
    }
    Ok(())
}
