//! Cuts a mesh with a plane, and closes the cut with a flat cap.
//!
//! A patch is cut a layer at a time, and each layer gets its own strip of the cap, which meets the next along the
//! grid's plane between them. So the result does not depend on how layers are divided among patches or parts.
//!
//! Each strip is a constrained Delaunay triangulation. The triangles at the cut are then tested exactly, as they are
//! rounded.

mod clearance;
mod rim;

use std::ops::Range;

use foldhash::HashMap;
use glam::DVec3;

use self::rim::Rim;
use crate::refine::{coincident_vertices, flat_triangles, intersecting_triangles};
use isomarch_core::error::{Error, Result, error};
use isomarch_core::geometry::{Plane, f32_spacing, widen};
use isomarch_core::hint::CLIP;
use isomarch_core::mesh::{Closure, Connectivity, Partition, Patch, Surface, TriangleMesh, VertexSite};
use isomarch_core::parallel;
use isomarch_core::spatial::blocking::Submesh;
use isomarch_core::spatial::intersections;

/// The least clearance, in `f32` steps.
const LEAST_CLEARANCE: f64 = 16.0;

/// Removes what lies on the side that the plane's normal points to.
#[derive(Debug, Clone, Copy)]
pub struct Clip {
    pub plane: Plane,
    /// The distance between neighbouring `f32` values, at most.
    pub rounding: f64,
    /// A vertex this near the plane counts as this far beyond it, so that the new vertices around it stay apart.
    clearance: f64,
    /// How a new vertex is moved onto the plane, for each unit of its height.
    projection: DVec3,
    /// An open surface has no inside to close.
    has_cap: bool,
    /// The surface shares triangles with others, which have to be cut in just the same way.
    is_shared: bool,
}

/// Triangles in layers. Each vertex has a tier: 2z in the grid's plane z, and odd between two planes.
struct Layers {
    vertices: Vec<[f64; 3]>,
    tiers: Vec<i32>,
    triangles: Vec<[u32; 3]>,
    /// For each layer, its tier and the index just past its last triangle.
    ends: Vec<(i32, usize)>,
}

impl Layers {
    fn of_whole(vertices: Vec<[f64; 3]>, triangles: Vec<[u32; 3]>) -> Self {
        Self { tiers: vec![-1; vertices.len()], ends: vec![(-1, triangles.len())], vertices, triangles }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Sound,
    Intersecting,
    /// Vertices have merged, or a triangle has no area.
    Degenerate,
}

impl Clip {
    /// For a mesh whose coordinates are no larger than `extent`, from a grid with this finest step, or 0 if there is
    /// none.
    pub fn new(plane: Plane, extent: f64, step: f64, has_cap: bool) -> Self {
        let rounding = f32_spacing(extent);
        // The thinnest fin has an angle of a few clearances to a step, and is cut a clearance from its ridge.
        let clearance = (rounding * step).sqrt().min(step / 200.0).max(LEAST_CLEARANCE * rounding);
        Self { plane, rounding, clearance, projection: plane.normal, has_cap, is_shared: false }
    }

    /// For the patches of a grid whose planes have this unit normal. New vertices are moved along those planes, so that
    /// none changes layers, unless the cut is nearly parallel to them.
    pub fn for_layers(self, normal: DVec3) -> Self {
        let along = self.plane.normal.reject_from_normalized(normal);
        if along.length() > 0.1 { Self { projection: along / along.length_squared(), ..self } } else { self }
    }

    /// Negative for a vertex that is kept.
    fn height(&self, point: DVec3) -> f64 {
        let height = self.plane.normal.dot(point) - self.plane.offset;
        if height > -self.clearance { height.max(self.clearance) } else { height }
    }

    fn misses(&self, surface: &TriangleMesh) -> bool {
        surface.vertices.iter().all(|&vertex| self.height(vertex.into()) < 0.0)
    }

    /// A whole mesh can be cut again until the rim is sound: first further from its vertices.
    fn wider(&self) -> [Self; 4] {
        [1.0, 5.0, 23.0, 110.0].map(|factor| Self { clearance: factor * self.clearance, ..*self })
    }

    /// Those attempts, and then some that cut a little deeper.
    fn attempts(&self) -> impl Iterator<Item = Self> {
        let deeper = [3.0, 7.0, 19.0, 47.0, 113.0].into_iter().flat_map(|factor| {
            let plane = Plane { offset: self.plane.offset - factor * self.clearance, ..self.plane };
            [LEAST_CLEARANCE * self.rounding, self.clearance].map(|clearance| Self { plane, clearance, ..*self })
        });
        self.wider().into_iter().chain(deeper)
    }

    fn cut_whole(&self, surface: &TriangleMesh) -> Result<Layers> {
        let mut mesh = Layers::of_whole(surface.vertices.clone(), surface.triangles.clone());
        Self { has_cap: self.has_cap && surface.closure == Closure::Closed, ..*self }.cut(&mut mesh).map(|_| mesh)
    }

    pub fn apply(&self, surface: &mut TriangleMesh) -> Result<()> {
        if self.misses(surface) {
            return Ok(());
        }
        let judged = |clip: Self, verdict| clip.cut_whole(surface).ok().filter(|mesh| clip.judge_rim(mesh) == verdict);
        let mesh = match self.attempts().find_map(|clip| judged(clip, Verdict::Sound)) {
            Some(mesh) => mesh,
            // No cut can mend a mesh that is flawed already.
            None if intersecting_triangles(surface)
                + flat_triangles(&surface.rounded_vertices(), &surface.triangles).count()
                > 0 =>
            {
                let intersecting = self.wider().into_iter().find_map(|clip| judged(clip, Verdict::Intersecting));
                intersecting.map_or_else(|| self.cut_whole(surface), Ok)?
            }
            None => return Err(no_sound_cut()),
        };
        (surface.vertices, surface.triangles) = (mesh.vertices, mesh.triangles);
        (surface.sites, surface.connectivity) = (vec![], None);
        if !self.has_cap || surface.closure != Closure::Closed {
            surface.closure = Connectivity::of(surface.vertices.len(), &surface.triangles).closure;
        }
        Ok(())
    }

    /// Cuts all the labels of a partition, so that they still share their triangles.
    pub fn apply_to_shared(&self, surfaces: &mut [Surface]) -> Result<()> {
        if surfaces.iter().all(|surface| self.misses(surface)) {
            return Ok(());
        }
        let sound_cut = |clip: Self| {
            let cut = |surface: &Surface| {
                let mesh = Self { is_shared: true, ..clip }.cut_whole(surface).ok()?;
                let is_closed = self.has_cap && surface.closure == Closure::Closed;
                Some(surface.with_mesh(TriangleMesh {
                    closure: if is_closed {
                        surface.closure
                    } else {
                        Connectivity::of(mesh.vertices.len(), &mesh.triangles).closure
                    },
                    vertices: mesh.vertices,
                    triangles: mesh.triangles,
                    ..surface.emptied()
                }))
            };
            let mut all = parallel::map(&*surfaces, cut).into_iter().collect::<Option<Vec<_>>>()?;
            let is_sound =
                |vertices, triangles| clip.judge_rim(&Layers::of_whole(vertices, triangles)) == Verdict::Sound;
            // Sharing welds by position, which would hide vertices of one label that have merged.
            let is_each_sound = parallel::map(&all, |each| is_sound(each.vertices.clone(), each.triangles.clone()));
            Partition::share(&mut all);
            let Partition { vertices, triangles, .. } = Partition::<f64>::of(&all);
            (!is_each_sound.contains(&false) && is_sound(vertices, triangles)).then_some(all)
        };
        surfaces.swap_with_slice(&mut self.attempts().find_map(sound_cut).ok_or_else(no_sound_cut)?);
        Ok(())
    }

    /// What rounding has done to the triangles at the plane.
    fn judge_rim(&self, mesh: &Layers) -> Verdict {
        let position = |vertex: u32| rounded(mesh.vertices[vertex as usize]);
        let heights = Vec::from_iter((0..mesh.vertices.len() as u32).map(|vertex| self.height(position(vertex))));
        let reach = |triangle: &[u32; 3]| triangle.map(|vertex| heights[vertex as usize]);
        let above = |least: f64| {
            (0..)
                .zip(&mesh.triangles)
                .filter(move |(_, triangle)| reach(triangle).iter().any(|&height| height >= least))
        };
        // Only a triangle that comes as near to the plane as those at it reach can cross one of them.
        let near = above(above(0.0).flat_map(|(_, triangle)| reach(triangle)).fold(0.0, f64::min));
        let Submesh { vertices, triangles: near } =
            Submesh::new(&mesh.triangles, &Vec::from_iter(near.map(|(index, _)| index)));
        let positions = Vec::from_iter(vertices.iter().map(|&vertex| position(vertex).as_vec3().to_array()));
        let is_on_rim = Vec::from_iter(vertices.iter().map(|&vertex| heights[vertex as usize] > 0.0));
        let pairs = intersections(&positions, &near, &is_on_rim, &|_, _| false);
        if pairs.iter().any(|[a, b]| a == b) || coincident_vertices(&positions).any(|vertex| is_on_rim[vertex as usize])
        {
            Verdict::Degenerate
        } else if pairs.is_empty() {
            Verdict::Sound
        } else {
            Verdict::Intersecting
        }
    }

    /// Applies several clips to the patch of these layers, which must have its sites. Its grid has `depth` planes.
    pub fn apply_to_patch(clips: &[Self], patch: &mut Patch, layers: Range<usize>, depth: usize) -> Result<()> {
        // The layers in the padding are cut together with their neighbours.
        let joined = |tier: i32| tier.min(2 * depth as i32 - 3).max(1);
        let tier_of = |layer: usize| joined(2 * layer as i32 - 1);
        let mut previous = 0;
        for (layer, end) in layers.clone().zip(&mut patch.layer_ends) {
            *end = if layer < depth && tier_of(layer) == tier_of(layer + 1) { previous } else { *end };
            previous = *end;
        }
        if !clips.iter().any(|clip| patch.vertices.iter().any(|&vertex| clip.height(widen(vertex)) >= 0.0)) {
            return Ok(());
        }
        let tier = |previous: &mut i32, site: &VertexSite| {
            *previous = site.tier(*previous);
            Some(joined(*previous))
        };
        let [lowest, highest] = [layers.start, layers.end].map(|layer| 2 * (layer as i32 - 1));
        let mut mesh = Layers {
            vertices: patch.vertices.iter().map(|&vertex| widen(vertex).into()).collect(),
            tiers: patch.sites.iter().scan(lowest, tier).collect(),
            triangles: std::mem::take(&mut patch.triangles),
            ends: layers.clone().map(tier_of).zip(patch.layer_ends.iter().copied()).collect(),
        };
        for clip in clips {
            let has_cut = clip.cut(&mut mesh).map_err(|_| unsound_patch())?;
            if has_cut && !clip.has_cap {
                patch.closure = Closure::Open;
            }
            if has_cut && clip.judge_rim(&mesh) != Verdict::Sound {
                return Err(unsound_patch());
            }
        }
        patch.vertices = mesh.vertices.iter().map(|&vertex| DVec3::from(vertex).as_vec3().into()).collect();
        (patch.triangles, patch.layer_ends) = (mesh.triangles, mesh.ends.into_iter().map(|(_, end)| end).collect());
        [patch.repeated, patch.continued] =
            [lowest, highest].map(|seam| mesh.tiers.iter().filter(|&&tier| tier == seam).count());
        patch.sites.clear();
        Ok(())
    }

    /// Returns whether any triangle was cut.
    fn cut(&self, mesh: &mut Layers) -> Result<bool> {
        let heights = Vec::from_iter(mesh.vertices.iter().map(|&vertex| self.height(vertex.into())));
        let is_kept = |vertex: u32| heights[vertex as usize] < 0.0;
        // The edge that each new vertex lies on, from its kept end to the other, and the reverse.
        let (mut edges, mut vertex_on) = (Vec::new(), HashMap::default());
        let mut is_used = Vec::from_iter(heights.iter().map(|&height| height < 0.0));
        let (mut triangles, mut start) = (Vec::with_capacity(mesh.triangles.len()), 0);
        for (tier, end) in &mut mesh.ends {
            let (mut rim, mut pieces) = (Rim::default(), Vec::new());
            for &triangle in &mesh.triangles[start..*end] {
                let Some(first) =
                    (0..3).find(|&corner| is_kept(triangle[corner]) && !is_kept(triangle[(corner + 2) % 3]))
                else {
                    triangles.extend(is_kept(triangle[0]).then_some(triangle));
                    continue;
                };
                let mut cut = |edge @ [kept, removed]: [u32; 2]| {
                    *vertex_on.entry(edge).or_insert_with(|| {
                        let [from, to] = [kept, removed].map(|end| end as usize);
                        let point = DVec3::from(mesh.vertices[from])
                            .lerp(mesh.vertices[to].into(), heights[from] / (heights[from] - heights[to]));
                        mesh.vertices.push(
                            (point - self.projection * (self.plane.normal.dot(point) - self.plane.offset)).into(),
                        );
                        mesh.tiers.push(if mesh.tiers[from] == mesh.tiers[to] { mesh.tiers[from] } else { *tier });
                        edges.push(edge);
                        mesh.vertices.len() as u32 - 1
                    })
                };
                let [a, b, c] = [0, 1, 2].map(|corner| triangle[(first + corner) % 3]);
                let [p, q] = if is_kept(b) { [cut([b, c]), cut([a, c])] } else { [cut([a, b]), cut([a, c])] };
                rim.add([q, p]);
                let length = |ends: [u32; 2]| {
                    DVec3::from(mesh.vertices[ends[0] as usize]).distance(mesh.vertices[ends[1] as usize].into())
                };
                // The label behind a shared triangle has a and b the other way round, and must choose the same diagonal.
                let breaks_tie = || self.is_shared && mesh.vertices[a as usize] < mesh.vertices[b as usize];
                match is_kept(b) {
                    true if (length([a, p]), !breaks_tie()) < (length([b, q]), true) => {
                        pieces.extend([[a, b, p], [a, p, q]])
                    }
                    true => pieces.extend([[a, b, q], [b, p, q]]),
                    false => pieces.push([a, p, q]),
                }
            }
            let shortest = (self.clearance / 12.0).max(LEAST_CLEARANCE * self.rounding);
            if !self.is_shared {
                rim.collapse_short_edges(&mesh.vertices, &mesh.tiers, shortest, &mut pieces);
            }
            if self.has_cap {
                pieces.extend(rim.cap(&mesh.vertices, &mesh.tiers, self.plane).ok_or_else(|| {
                    error!(OptionMismatch, "the outline that {CLIP} cuts touches or crosses itself, so it has no cap; move the plane a little")
                })?);
            }
            is_used.resize(mesh.vertices.len(), false);
            pieces.as_flattened().iter().for_each(|&vertex| is_used[vertex as usize] = true);
            triangles.append(&mut pieces);
            (start, *end) = (*end, triangles.len());
        }

        // Both patches at a seam must list its vertices in one order, which the edges of the new ones give.
        let mut order = Vec::from_iter((0..is_used.len()).filter(|&vertex| is_used[vertex]));
        order.sort_by_key(|&vertex| (mesh.tiers[vertex], vertex.checked_sub(heights.len()).map(|new| edges[new])));
        let mut new_index = vec![0; is_used.len()];
        (0..).zip(&order).for_each(|(new, &old)| new_index[old] = new);
        let position = |&vertex: &usize| {
            if vertex < heights.len() { mesh.vertices[vertex] } else { rounded(mesh.vertices[vertex]).into() }
        };
        mesh.vertices = order.iter().map(position).collect();
        mesh.tiers = order.iter().map(|&vertex| mesh.tiers[vertex]).collect();
        mesh.triangles =
            triangles.into_iter().map(|triangle| triangle.map(|vertex| new_index[vertex as usize])).collect();
        Ok(!edges.is_empty())
    }
}

fn no_sound_cut() -> Error {
    error!(OptionMismatch, "{CLIP} finds no sound cut through these slivers; move the plane a little")
}

fn unsound_patch() -> Error {
    error!(OptionMismatch, "{CLIP} would leave slivers that cross; move the plane a little, or mesh a file in one job")
        .of_patch()
}

fn rounded(vertex: [f64; 3]) -> DVec3 {
    DVec3::from(vertex).as_vec3().as_dvec3()
}
