//! Balls and sticks.

use std::f64::consts::{PI, TAU};

use glam::DVec3;
use itertools::Itertools;
use rstar::RTree;
use rstar::primitives::GeomWithData;

use isomarch_core::geometry::Atom;
use isomarch_core::mesh::{Surface, TriangleMesh};

/// Covalent radii in picometres, by atomic number (Cordero and others, 2008). The first stands for any other.
const RADII: [u16; 97] = [
    100, 31, 28, 128, 96, 84, 76, 71, 66, 57, 58, 166, 141, 121, 111, 107, 105, 102, 106, 203, 176, 170, 160, 153, 139,
    139, 132, 126, 124, 132, 122, 122, 120, 119, 120, 120, 116, 220, 195, 190, 175, 164, 154, 147, 146, 142, 139, 145,
    144, 142, 139, 139, 138, 139, 140, 244, 215, 207, 204, 203, 201, 199, 198, 198, 196, 194, 192, 192, 189, 190, 187,
    187, 175, 170, 162, 151, 144, 141, 136, 136, 132, 145, 146, 148, 140, 150, 150, 260, 221, 215, 206, 200, 196, 190,
    187, 180, 169,
];
/// In ångströms: by how much a bond may exceed the two radii, and the radius of its stick.
const BOND_SLACK: f64 = 0.4;
const STICK: f64 = 0.1;

fn covalent_radius(atom: &Atom) -> f64 {
    f64::from(*RADII.get(atom.element).unwrap_or(&RADII[0])) / 100.0
}

/// By the convention of Corey, Pauling and Koltun. Other metals get hues that differ.
fn colour(atom: &Atom) -> [u8; 3] {
    match atom.symbol() {
        "H" => [255, 255, 255],
        "C" => [112, 112, 112],
        "N" => [48, 80, 248],
        "O" => [255, 13, 13],
        "F" => [144, 224, 80],
        "Cl" => [31, 240, 31],
        "Br" => [166, 41, 41],
        "I" => [148, 0, 148],
        "B" => [255, 181, 181],
        "Si" => [240, 200, 160],
        "P" => [255, 128, 0],
        "S" => [255, 255, 48],
        "Fe" => [224, 102, 51],
        "Cu" => [200, 128, 51],
        "Au" => [255, 209, 35],
        "Ti" | "Ag" | "Pt" => [196, 196, 204],
        "He" | "Ne" | "Ar" | "Kr" | "Xe" => [128, 209, 227],
        "Li" | "Na" | "K" | "Rb" | "Cs" => [171, 92, 242],
        "Be" | "Mg" | "Ca" | "Sr" | "Ba" => [61, 200, 0],
        "X" => [255, 20, 147],
        _ => [0.0, 1.0, 2.0]
            .map(|channel| (160.0 + 60.0 * (2.4 * atom.element as f64 + channel * TAU / 3.0).cos()) as u8),
    }
}

/// An object for each element, and one for the bonds if there are any. `angstrom` is that length in the atoms' unit.
pub fn balls_and_sticks(atoms: &[Atom], angstrom: f64) -> Vec<Surface> {
    let sides = if atoms.len() > 500 { 12 } else { 32 };
    let object = |name: String, colour, parts: Vec<TriangleMesh>| {
        let mesh = TriangleMesh::joined(&Vec::from_iter(&parts));
        Surface { name, colour: Some(colour), crease_angle: Some(60.0), is_of_atoms: true, ..mesh.into() }
    };
    let ball = |atom: &&Atom| {
        let radius = (0.15 + covalent_radius(atom) / 3.0) * angstrom;
        let ring = |index: usize| (PI * index as f64 / (sides / 2) as f64).sin_cos();
        let profile = Vec::from_iter((0..=sides / 2).map(ring).map(|(sin, cos)| [radius * sin, -radius * cos]));
        revolved(atom.position, DVec3::Z, &profile, sides)
    };
    let elements = Vec::from_iter(atoms.iter().sorted_by_key(|atom| atom.element));
    let of_element =
        |own: &[&Atom]| object(format!("{} atoms", own[0].symbol()), colour(own[0]), own.iter().map(ball).collect());
    let stick = |[from, to]: [DVec3; 2]| {
        // It ends within the balls, short of the others there.
        let (radius, length) = (STICK * angstrom, from.distance(to));
        let [start, end] = [1.4 * radius, length - 1.4 * radius];
        revolved(from, (to - from) / length, &[[0.0, start], [radius, start], [radius, end], [0.0, end]], sides)
    };
    let sticks = Some(Vec::from_iter(bonds(atoms, angstrom).into_iter().map(stick))).filter(|all| !all.is_empty());
    let balls = elements.chunk_by(|a, b| a.element == b.element).map(of_element);
    balls.chain(sticks.map(|sticks| object("bonds".into(), [190; 3], sticks))).collect()
}

fn bonds(atoms: &[Atom], angstrom: f64) -> Vec<[DVec3; 2]> {
    let points = atoms.iter().enumerate().map(|(index, atom)| GeomWithData::new(atom.position.to_array(), index));
    let (tree, widest) = (RTree::bulk_load(points.collect()), atoms.iter().map(covalent_radius).fold(0.0, f64::max));
    let mut bonds = Vec::new();
    for (index, atom) in atoms.iter().enumerate() {
        let reach = |other: f64| (covalent_radius(atom) + other + BOND_SLACK) * angstrom;
        let near = tree.locate_within_distance(atom.position.to_array(), reach(widest).powi(2)).map(|point| point.data);
        let is_bonded = |other: &&Atom| {
            (0.3 * angstrom..reach(covalent_radius(other))).contains(&other.position.distance(atom.position))
        };
        let later = near.filter(|&other| other > index).sorted().map(|other| &atoms[other]);
        bonds.extend(later.filter(is_bonded).map(|other| [atom.position, other.position]));
    }
    bonds
}

/// A solid of revolution. The profile has radii and heights, and rises from the axis to the axis.
fn revolved(origin: DVec3, axis: DVec3, profile: &[[f64; 2]], sides: usize) -> TriangleMesh {
    let (x, last) = (axis.any_orthonormal_vector(), profile.len() - 1);
    let point = |ring: usize, side: usize| {
        let ([radius, height], (sin, cos)) = (profile[ring], (TAU * side as f64 / sides as f64).sin_cos());
        (origin + axis * height + (x * cos + axis.cross(x) * sin) * radius).to_array()
    };
    let rings = itertools::iproduct!(1..last, 0..sides).map(|(ring, side)| point(ring, side));
    let vertices = [point(0, 0), point(last, 0)].into_iter().chain(rings).collect();
    let index = |ring: usize, side: usize| match ring {
        0 => 0,
        _ if ring == last => 1,
        _ => (2 + (ring - 1) * sides + side % sides) as u32,
    };
    let triangles = itertools::iproduct!(0..last, 0..sides).flat_map(|(ring, side)| {
        let [a, b, c, d] = [index(ring, side), index(ring, side + 1), index(ring + 1, side + 1), index(ring + 1, side)];
        [[a, b, c], [a, c, d]].into_iter().filter(|corners| corners.iter().all_unique())
    });
    TriangleMesh::new(vertices, triangles.collect())
}
