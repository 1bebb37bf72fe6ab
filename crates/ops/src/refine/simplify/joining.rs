//! Moves the meshes of some surfaces into one, and back. Each surface is a label, and they count from 1.

use super::working::Objects;
use isomarch_core::geometry::widen;
use isomarch_core::mesh::{BACKGROUND, Partition, Surface, UnionFind};
use isomarch_core::parallel;

pub struct Joined {
    pub mesh: Objects,
    /// For each surface.
    pub object_of: Vec<u32>,
}

impl Joined {
    pub fn take(surfaces: &mut [Surface]) -> Self {
        let (mut mesh, mut touching) = (Objects::default(), UnionFind::new(surfaces.len()));
        let (has_sides, mut before) = (surfaces.iter().any(|surface| surface.shared.is_some()), 0);
        for set in Partition::sets(surfaces) {
            let Partition { vertices, mut triangles, sides, .. } = match set {
                [only] if !has_sides => Partition {
                    vertices: only.positions(),
                    triangles: std::mem::take(&mut only.triangles),
                    ..Default::default()
                },
                _ => Partition::of(set),
            };
            set.iter_mut().for_each(|surface| (surface.vertices, surface.triangles) = Default::default());
            let first = mesh.positions.len();
            triangles.as_flattened_mut().iter_mut().for_each(|vertex| *vertex += first as u32);
            // For now, each vertex has the index of one of its surfaces.
            mesh.objects.resize(first + vertices.len(), if has_sides { u32::MAX } else { before });
            for (triangle, &[behind, ahead]) in triangles.iter().zip(&sides) {
                let own = before + behind - 1;
                let others = triangle.map(|vertex| std::mem::replace(&mut mesh.objects[vertex as usize], own));
                let facing = (ahead != BACKGROUND).then(|| before + ahead - 1);
                for other in others.into_iter().chain(facing).filter(|&other| other != own && other != u32::MAX) {
                    touching.union(own, other);
                }
                mesh.sides.push([own + 1, facing.map_or(BACKGROUND, |other| other + 1)]);
            }
            if first == 0 {
                (mesh.positions, mesh.triangles) = (vertices, triangles);
            } else {
                mesh.positions.extend(vertices);
                mesh.triangles.extend(triangles);
            }
            before += set.len() as u32;
        }
        let object_of = touching.into_components().0;
        mesh.objects.iter_mut().for_each(|object| *object = object_of.get(*object as usize).copied().unwrap_or(0));
        Self { mesh, object_of }
    }
}

/// The inverse of `Joined::take`.
pub fn split(all: Objects, surfaces: &mut [Surface]) {
    let mut sets = Vec::from_iter(Partition::sets(surfaces).scan(0, |before, set| {
        *before += set.len() as u32;
        Some((*before - set.len() as u32, set))
    }));
    parallel::for_each(&mut sets, |(before, set)| {
        let start_of = |label: u32| match all.sides.is_empty() {
            true => all.triangles.partition_point(|triangle| all.objects[triangle[0] as usize] + 1 < label),
            false => all.sides.partition_point(|sides| sides[0] < label),
        };
        let range = start_of(*before + 1)..start_of(*before + set.len() as u32 + 1);
        let corners = all.triangles[range.clone()].as_flattened().iter().copied();
        let (first, last) = (corners.clone().min().unwrap_or(1), corners.max().unwrap_or(0));
        let vertices = all.positions.get(first as usize..last as usize + 1).unwrap_or_default();
        let triangles = all.triangles[range.clone()].iter().map(|triangle| triangle.map(|vertex| vertex - first));
        if set[0].shared.is_none() {
            set[0].vertices = vertices.iter().map(|&position| widen(position).into()).collect();
            return set[0].triangles = triangles.collect();
        }
        let sides = all.sides[range].iter().map(|sides| sides.map(|side| side.saturating_sub(*before)));
        let partition = Partition {
            vertices: vertices.into(),
            triangles: triangles.collect(),
            sides: sides.collect(),
            ..Partition::<f32>::of_regions(set)
        };
        for (surface, new) in set.iter_mut().zip(partition.surfaces()) {
            let closure = std::mem::replace(surface, new).closure;
            surface.closure = closure;
        }
    });
}
