//! The plans of some jobs.

#[path = "../../tests/suite/support/generated.rs"]
mod generated;

use super::*;
use crate::options::*;
use isomarch_core::grid::Inside;
use isomarch_ops::refine::CleanUp;

const STL: Goal = Goal::Files(Outputs { rounding: Rounding::InPlace, hold_objects: false, can_stream: true });
const GLB: Goal = Goal::Files(Outputs { rounding: Rounding::Local, hold_objects: true, can_stream: false });
const CONTOURS: Goal = Goal::Contours(Rounding::Local);

/// From words such as `smooth clip=z=1`.
fn planner(words: &str, goal: Goal) -> Result<Planner> {
    let mut options = JobOptions::default();
    for word in words.split_whitespace() {
        let (name, text) = word.split_once('=').map_or((word, None), |(name, text)| (name, Some(text)));
        let option = declarations().find(|option| option.is_called(name)).unwrap();
        option.set(&mut options, text.or(option.syntax.bare).unwrap_or_default().as_ref()).unwrap();
    }
    Planner::new(options, goal, SourceKind::Files)
}

fn plan(words: &str, goal: Goal) -> Plan {
    planner(words, goal).unwrap().plan(InputKind::Grid)
}

fn refusal(words: &str, goal: Goal) -> String {
    planner(words, goal).err().unwrap().to_string()
}

#[test]
fn edits_clips_and_a_bounded_error_stream() {
    let plan = plan("blur=1 grow=2 clip=z=1 max_error=0.5 scale=2", STL);
    assert_eq!((plan.streams, &plan.mesher), (true, &Mesher::Level { faces: None }));
    assert_eq!(plan.refining, Refining::Patches { max_error: Some(0.5) });
    assert_eq!((plan.edits.filters, plan.edits.offsets), (vec![FilterStep::Blur(1.0)], vec![Offset::Grow(2.0)]));
}

#[test]
fn a_step_an_output_or_a_mesh_file_keeps_a_job_from_streaming() {
    assert!(!plan("smooth", STL).streams && !plan("sharp clip=z=1", STL).streams && !plan("", GLB).streams);
    let planner = planner("clip=z=1", STL).unwrap();
    assert!(planner.plan(InputKind::Grid).streams && !planner.plan(InputKind::Mesh).streams);
    assert_eq!(planner.plan_clipping_whole_mesh(InputKind::Grid).refining.steps(), [Refinement::Clip]);
}

#[test]
fn the_largest_body_is_chosen_after_a_clip_and_before_simplifying() {
    let simplification = Simplification { amount: Some(Simplify::Triangles(100)), max_error: None };
    let largest = CleanUp { largest: Some(1), ..CleanUp::default() };
    assert_eq!(
        plan("simplify=100 largest clip=z=1 smooth=5", STL).refining.steps(),
        [Refinement::Smooth(5), Refinement::Clip, Refinement::CleanUp(largest), Refinement::Simplify(simplification)]
    );
}

#[test]
fn cavities_are_filled_before_hollowing_makes_one() {
    let plan = plan("fill_cavities hollow=2", STL);
    assert_eq!(plan.edits.offsets, [Offset::Hollow { wall: 2.0, fills_cavities: true }]);
    assert_eq!(plan.refining.steps(), []);
}

#[test]
fn a_relief_smooths_its_heights_and_offsets_its_solid() {
    let plan = plan("relief smooth=4 blur=1 hollow=2", STL);
    let Mesher::Relief(relief) = &plan.mesher else { panic!("{:?}", plan.mesher) };
    assert_eq!((relief.smoothing_passes, relief.offsets.offsets.len()), (4, 1));
    assert!(plan.edits.offsets.is_empty() && plan.edits.filters.len() == 1 && !plan.refining.smooths());
}

#[test]
fn voxel_art_keeps_its_colours_only_where_the_output_can() {
    let mesher = |goal| planner("blocky", goal).unwrap().plan(InputKind::VoxelArt).mesher;
    assert!(matches!((mesher(GLB), mesher(STL)), (Mesher::Labels { .. }, Mesher::Level { faces: Some(_) })));
}

#[test]
fn a_mask_bounds_one_inside_and_otherwise_makes_samples_missing() {
    let is_missing = |words, goal| plan(words, goal).edits.mask_is_missing;
    assert!(!is_missing("mask=m.npy", STL) && !is_missing("mask=m.npy level=1", CONTOURS));
    assert!(is_missing("mask=m.npy missing=open", STL) && is_missing("mask=m.npy every=1", CONTOURS));
}

#[test]
fn levels_are_resolved() {
    assert_eq!(plan("sdf", STL).levels.only(), Some((Some(0.0), Some(Inside::Below))));
    assert_eq!(plan("level=2 level=2.0", STL).levels.only(), Some((Some(2.0), None)));
    assert_eq!(plan("level=-3sigma", STL).levels.side_of(Threshold::Sigmas(-3.0)), Some(Inside::Below));
}

#[test]
fn an_option_for_grids_is_unused_on_a_mesh_file() {
    let planner = planner("smooth blur=1", STL).unwrap();
    assert_eq!([InputKind::Grid, InputKind::Mesh].map(|kind| planner.plan(kind).unused), [None, Some(BLUR)]);
}

#[test]
fn a_refusal_names_both_options_and_its_reason() {
    assert_eq!(
        refusal("smooth blocky", STL),
        "`blocky` is made of the voxels' own faces, so it cannot be used with `smooth`"
    );
    assert!(refusal("sdf smooth", Goal::Part).starts_with("`smooth` needs the whole mesh"));
    assert!(refusal("smooth", CONTOURS).starts_with("`smooth` is for meshes"));
}

#[test]
fn the_manual_lists_what_streams() {
    let flag = |option: &Declaration| {
        // A narrowed option prints its value after its name.
        let value = option.to_string().replace(&isomarch_core::hint::of(&option.name()), "");
        format!("`--{}{value}`", option.name().replace('_', "-"))
    };
    let flags = |options: &[Declaration], between| Vec::from_iter(options.iter().map(flag)).join(between);
    let streaming = isomarch_formats::mesh::FORMATS.iter().filter(|format| format.stream.is_some());
    let formats = Vec::from_iter(streaming.map(|format| format.file_type.name.to_uppercase())).join(" or ");
    let lines = [
        format!("- the output is a mesh format other than {formats};"),
        format!("- it has one of {};", flags(NEED_WHOLE_MESH, ", ")),
        format!("- it has `--clip` together with {}.", flags(refusals::CLIP_WHOLE_MESH, " or ")),
    ];
    generated::assert_page_lists("large-volumes.md", "whole-mesh", &lines);
}
