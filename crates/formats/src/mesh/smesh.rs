//! TetGen's surface mesh, with a point in each region of a label and in each hole.

use std::collections::BTreeMap;

use glam::DVec3;

use super::records::write_ranges;
use super::{Format, WriteSettings};
use crate::{Encoding, FileType, Sink};
use isomarch_core::error::{Result, bail};
use isomarch_core::geometry::triangle::Ray;
use isomarch_core::hint::CONFORMING;
use isomarch_core::mesh::{BACKGROUND, Closure, Partition, Shells, Surface, TriangleMesh};
use isomarch_core::spatial::Bvh;

pub(super) const FORMAT: Format = Format {
    file_type: FileType { name: "smesh", encoding: Encoding::Text },
    reader: None,
    write,
    stream: None,
    write_at: None,
    without_units: None,
    has_normals: false,
    has_colours: false,
    has_objects: true,
    has_origin: true,
};

fn write(surfaces: &[Surface], settings: WriteSettings, out: &mut dyn Sink) -> Result<()> {
    if surfaces.len() > 1 && !Partition::holds(surfaces) {
        bail!(InvalidOptions, "TetGen needs labels that share their triangles; give {CONFORMING}, and one layer");
    }
    if surfaces.iter().any(|surface| surface.closure != Closure::Closed) {
        bail!(OptionMismatch, "TetGen needs a closed surface, and this one is open; choose another format");
    }
    let partition = Partition::<f64>::of(surfaces);
    let Partition { vertices, triangles, sides, .. } = &partition;
    writeln!(out, "# isomarch {}", settings.system.words().join(" "))?;
    // Each pair of labels has a boundary marker, on which a solver can set its conditions.
    let (mut markers, values) = (BTreeMap::new(), partition.values());
    sides.iter().for_each(|&pair| _ = markers.insert(pair, 0));
    for (number, (&[inside, outside], marker)) in (1..).zip(&mut markers) {
        *marker = number;
        writeln!(out, "# marker {number}: between {} and {}", values[inside as usize], values[outside as usize])?;
    }

    writeln!(out, "{} 3 0 0", vertices.len())?;
    write_ranges(out, [vertices.len()].into_iter(), |(_, range), text| {
        for index in range {
            let [x, y, z] = vertices[index];
            text.extend(format!("{} {x:?} {y:?} {z:?}\n", index + 1).bytes());
        }
    })?;
    writeln!(out, "{} 1", triangles.len())?;
    write_ranges(out, [triangles.len()].into_iter(), |(_, range), text| {
        for index in range {
            let [a, b, c] = triangles[index].map(|vertex| vertex + 1);
            text.extend(format!("3 {a} {b} {c} {}\n", markers[&sides[index]]).bytes());
        }
    })?;

    let whole = TriangleMesh::new(vertices.clone(), triangles.clone());
    let bvh = Bvh::new(&whole);
    let holes =
        Vec::from_iter(partition.surfaces_of(&[BACKGROUND]).iter().flat_map(|background| seeds(background, &bvh)));
    writeln!(out, "{}", holes.len())?;
    (1..).zip(holes).try_for_each(|(number, DVec3 { x, y, z })| writeln!(out, "{number} {x:?} {y:?} {z:?}"))?;
    let regions = Vec::from_iter(
        surfaces.iter().flat_map(|surface| seeds(surface, &bvh).into_iter().map(|seed| (seed, surface.value()))),
    );
    writeln!(out, "{}", regions.len())?;
    // A negative volume puts no limit on the size of the tetrahedra.
    Ok((1..)
        .zip(regions)
        .try_for_each(|(number, (DVec3 { x, y, z }, value))| writeln!(out, "{number} {x:?} {y:?} {z:?} {value} -1"))?)
}

/// A point in each body that a surface encloses: behind the largest triangle of its outer shell, and before any other.
fn seeds(surface: &Surface, all: &Bvh) -> Vec<DVec3> {
    let seed = |shell: &TriangleMesh| {
        let area = |&triangle: &[u32; 3]| shell.normal(triangle).length();
        let largest = *shell.triangles.iter().max_by(|a, b| area(a).total_cmp(&area(b)))?;
        let (centre, direction) =
            (shell.corners(largest).iter().sum::<DVec3>() / 3.0, -shell.normal(largest).normalize());
        let mut depths = (1..40).map(|halvings| area(&largest).sqrt() / f64::from(halvings).exp2());
        let depth = depths
            .find(|depth| !all.is_occluded(Ray { origin: centre + direction * depth / 1e3, direction }, *depth))?;
        Some(centre + direction * depth / 2.0)
    };
    Shells::of(surface).split(surface).iter().filter(|shell| shell.volume() > Some(0.0)).filter_map(seed).collect()
}
