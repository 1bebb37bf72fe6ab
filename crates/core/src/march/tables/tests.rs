use std::collections::HashMap;

use super::crossing::cannot_cross;
use super::{CENTRE, CUBES, SQUARES, TRILINEAR, rule};
use crate::march::cube::{EDGES, is_crossed, is_inside};

const SQUARES_LEGEND: &str = "\
// Marching squares: the segments of each case, as [from edge, to edge], with the inside on their left.
//
//   8 --0-- 4    A case is the sum of its inside corners.
//   |       |    Cases 5 and 10 keep their inside corners apart.
//   3       1
//   |       |
//   1 --2-- 2
";

const CUBES_LEGEND: &str = "\
// Marching cubes: the triangles of each case, as three edges each, counter-clockwise from outside.
//
// A corner is x + 2y + 4z, and bit c of a case is set when corner c is inside.
//
//   edge      0    1    2    3    4    5    6    7    8    9   10   11
//   corners  0-1  2-3  4-5  6-7  0-2  1-3  4-6  5-7  0-4  1-5  2-6  3-7
";

const TRILINEAR_LEGEND: &str = "\
// Trilinear topology: (case, joined faces, loops), each loop as (its edges, the triangles that fill it).
//
// Corners and edges are as in cubes.rs, and 12 is a vertex in the middle of the loop. From the lowest
// bit up, the faces are x = 0, x = 1, y = 0, y = 1, z = 0 and z = 1. On a joined face, the inside
// corners are linked across it.
";

/// Compares a committed table with its rule, or writes it anew when `REGENERATE_TABLES` is set.
fn check_file(name: &str, legend: &str, entries: impl Iterator<Item = (String, String)>) {
    let rows: String = entries.map(|(label, entry)| format!("    /* {label} */ {entry},\n")).collect();
    let origin =
        "// Generated from crates/core/src/march/tables/rule.rs by `REGENERATE_TABLES=1 cargo test --lib tables`.";
    let text = format!("{legend}//\n{origin}\n[\n{rows}]\n");
    let path = format!("{}/tables/{name}", env!("CARGO_MANIFEST_DIR"));
    if std::env::var_os("REGENERATE_TABLES").is_some() {
        std::fs::write(&path, &text).unwrap();
    }
    assert_eq!(std::fs::read_to_string(path).unwrap(), text);
}

#[test]
fn the_committed_tables_follow_from_the_rule() {
    check_file(
        "squares.rs",
        SQUARES_LEGEND,
        (0..16).map(|case| (format!("{case:2} {case:04b}"), format!("&{:?}", rule::square(case)))),
    );
    check_file(
        "cubes.rs",
        CUBES_LEGEND,
        (0..=255).map(|case| (format!("{case:3} {case:08b}"), format!("&{:?}", rule::cube(case)))),
    );
    let row = |(case, joined, loops): (u8, u8, Vec<rule::Filled>)| {
        let loops = Vec::from_iter(loops.iter().map(|(edges, triangles)| format!("(&{edges:?}, &{triangles:?})")));
        (format!("{case:08b}"), format!("({case:3}, {joined:#08b}, &[{}])", loops.join(", ")))
    };
    check_file("trilinear.rs", TRILINEAR_LEGEND, rule::trilinear().map(row));
}

#[test]
fn segments_have_the_inside_on_their_left() {
    let corners = [[0, 0], [2, 0], [2, 2], [0, 2]];
    let edges = [([1, 2], [2, 3]), ([2, 1], [1, 2]), ([1, 0], [0, 1]), ([0, 1], [3, 0])];
    for (case, segments) in SQUARES.into_iter().enumerate() {
        for [(a, a_ends), (b, b_ends)] in segments.iter().map(|segment| segment.map(|edge| edges[usize::from(edge)])) {
            for corner in a_ends.into_iter().chain(b_ends) {
                let point: [i32; 2] = corners[corner];
                let is_left = (b[0] - a[0]) * (point[1] - a[1]) > (b[1] - a[1]) * (point[0] - a[0]);
                assert_eq!(is_left, case >> corner & 1 == 1, "case {case}");
            }
        }
    }
    assert_eq!(SQUARES.map(<[_]>::len), [0, 1, 1, 1, 1, 2, 1, 1, 1, 1, 2, 1, 1, 1, 1, 0]);
}

#[test]
fn cubes_use_every_crossed_edge_and_no_other() {
    for (case, triangles) in (0..=255).zip(CUBES) {
        for edge in 0..12 {
            assert_eq!(triangles.as_flattened().contains(&(edge as u8)), is_crossed(case, edge), "case {case}");
        }
    }
    assert_eq!(CUBES.map(<[_]>::len).iter().sum::<usize>(), 820);
    assert_eq!(CUBES.map(<[_]>::len).iter().max(), Some(&5));
}

/// Whether two cells, the second one step along the axis, make an oriented manifold whose only
/// open sides lie on the outer faces of the pair.
fn is_manifold_pair(axis: usize, cells: [&[[u8; 3]]; 2]) -> bool {
    let mut sides: HashMap<[[i64; 3]; 2], u32> = HashMap::new();
    for (shift, triangles) in cells.into_iter().enumerate() {
        let place = |edge: u8| {
            let mut doubled = (rule::midpoint(edge) * 2.0).to_array().map(|value| value as i64);
            doubled[axis] += 2 * shift as i64;
            doubled
        };
        for [a, b, c] in triangles.iter().map(|triangle| triangle.map(place)) {
            [[a, b], [b, c], [c, a]].into_iter().for_each(|side| *sides.entry(side).or_default() += 1);
        }
    }
    sides.iter().all(|(&[a, b], &uses)| {
        let is_outer = (0..3).any(|i| a[i] == b[i] && (a[i] == 0 || a[i] == if i == axis { 4 } else { 2 }));
        uses == 1 && sides.contains_key(&[b, a]) != is_outer
    })
}

fn faulty_pairs(table: &[Vec<[u8; 3]>]) -> (usize, usize) {
    let mut pairs = 0;
    let mut faulty = 0;
    for (axis, first, second) in
        (0..3).flat_map(|axis| (0..=u16::MAX).map(move |two| (axis, two as u8, (two >> 8) as u8)))
    {
        if EDGES[4 * axis..][..4].iter().all(|&[low, high]| is_inside(first, high) == is_inside(second, low)) {
            pairs += 1;
            faulty += usize::from(!is_manifold_pair(axis, [first, second].map(|case| &table[usize::from(case)][..])));
        }
    }
    (pairs, faulty)
}

#[test]
fn every_pair_of_adjacent_cells_is_manifold() {
    let mut table = CUBES.map(<[_]>::to_vec);
    assert_eq!(faulty_pairs(&table), (12_288, 0));

    table[1][0].reverse();
    assert_ne!(faulty_pairs(&table).1, 0, "the check must notice a flipped triangle");
}

#[test]
fn every_pair_of_adjacent_trilinear_entries_is_manifold() {
    let triangles =
        |loops: &[super::Loop]| Vec::from_iter(loops.iter().flat_map(|(_, triangles)| triangles.iter().copied()));
    let mut pairs = 0;
    for (axis, (first, first_joined, a)) in (0..3).flat_map(|axis| TRILINEAR.iter().map(move |entry| (axis, entry))) {
        for (second, second_joined, b) in TRILINEAR {
            let shares_corners =
                EDGES[4 * axis..][..4].iter().all(|&[low, high]| is_inside(*first, high) == is_inside(*second, low));
            if shares_corners && first_joined >> (2 * axis + 1) & 1 == second_joined >> (2 * axis) & 1 {
                assert!(is_manifold_pair(axis, [&triangles(a), &triangles(b)]), "{first} and {second} along {axis}");
                pairs += 1;
            }
        }
    }
    let centres = TRILINEAR.iter().filter(|(.., loops)| triangles(loops).as_flattened().contains(&CENTRE)).count();
    assert_eq!((TRILINEAR.len(), centres, pairs), (656, 116, 84_252));
}

#[test]
fn no_cell_crosses_itself_wherever_its_vertices_lie() {
    assert_eq!(Vec::from_iter((0..256).filter(|&case| !cannot_cross(CUBES[case]))), [0; 0]);
    // A fan around a centre is a cone from within the convex part of the cell that the other loops leave.
    let is_sound = |loops: &[super::Loop]| {
        let triangles = loops.iter().flat_map(|(_, triangles)| triangles.iter().copied());
        cannot_cross(&Vec::from_iter(triangles.filter(|triangle| !triangle.contains(&CENTRE))))
    };
    // With all faces ambiguous, two opposite ones that are joined make the product of the inside corners the greater,
    // and two that are apart make it the lesser. No samples can do both.
    let is_possible = |case: u8, joined: u8| {
        let pairs = [0, 2, 4].map(|face| joined >> face & 3);
        !([0b0110_1001, 0b1001_0110].contains(&case) && pairs.contains(&3) && pairs.contains(&0))
    };
    let faulty = TRILINEAR.iter().filter(|&&(case, joined, loops)| is_possible(case, joined) && !is_sound(loops));
    assert_eq!(Vec::from_iter(faulty.map(|&(case, joined, _)| (case, joined))), []);
    assert!(!cannot_cross(&[[0, 1, 2], [4, 7, 8]]), "the check must notice triangles that can cross");
}
