//! Joins a surface across the border of a grid that repeats.
//!
//! The grid has its first samples again after its last, and is marched with caps on those. The caps give the volume in one
//! period, and are then dropped. What is left falls into pieces, which meet at the same edges on opposite sides.

use foldhash::HashMap;
use glam::{DVec3, IVec3};
use itertools::{Itertools, iproduct};

use super::{Closure, Connectivity, Csr, Extent, Shells, Surface, TriangleMesh, VertexSite};
use crate::geometry::Bounds;

/// One period of an object that goes on for ever. Its mesh encloses no volume, and does not show its topology.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Endless {
    pub volume: f64,
    pub components: u64,
    pub euler: i64,
}

/// Two vertices that are one, and by how many periods the first lies beyond the second.
type Twins = (u32, u32, IVec3);

/// Where the pieces go.
struct Layout {
    /// For each piece, its shell and by how many periods it moves.
    places: Vec<(usize, IVec3)>,
    /// For each shell, whether it meets a copy of itself.
    percolates: Vec<bool>,
}

impl Surface {
    /// It must have its sites. A shell that ends somewhere is put together, about its place in the box. One that
    /// percolates stays open at the border.
    pub fn join_across_border(&mut self, extent: &Extent) {
        let period = extent.last().as_ivec3();
        let volume = drop_caps(self, extent);
        let twins = twins(&std::mem::take(&mut self.sites), period);
        let (piece_of, pieces) = Shells::label_vertices(self.vertices.len(), &self.triangles);
        let Layout { places, percolates } = Layout::of(&twins, &piece_of, pieces);
        let place_of = |vertex: usize| places[piece_of[vertex] as usize];
        let welded = |triangles: &[[u32; 3]], twins: &mut dyn Iterator<Item = &Twins>| {
            let mut kept = Vec::from_iter(0..piece_of.len() as u32);
            twins.for_each(|&(vertex, first, _)| kept[vertex as usize] = first);
            Vec::from_iter(triangles.iter().map(|triangle| triangle.map(|vertex| kept[vertex as usize])))
        };
        let on_torus = welded(&self.triangles, &mut twins.iter());
        self.triangles =
            welded(&self.triangles, &mut twins.iter().filter(|twins| !percolates[place_of(twins.0 as usize).0]));

        let (indices, mut boxes) = (extent.placement.indices(), vec![Bounds::default(); percolates.len()]);
        for (vertex, &position) in self.vertices.iter().enumerate() {
            let (shell, moved) = place_of(vertex);
            boxes[shell] =
                boxes[shell].union(Bounds::of([indices(position.into()) / extent.last() + moved.as_dvec3()]));
        }
        let shift = |periods: DVec3| extent.placement.affine.matrix3 * (periods * extent.last());
        for (vertex, position) in
            self.vertices.iter_mut().enumerate().filter(|(vertex, _)| !percolates[place_of(*vertex).0])
        {
            let (shell, moved) = place_of(vertex);
            *position = (DVec3::from(*position) + shift(moved.as_dvec3() - boxes[shell].middle().floor())).into();
        }
        self.drop_unused_vertices();
        // Around pores alone there is no outer shell, so their volume lacks that of the box.
        if percolates.contains(&true) || self.volume().is_some_and(|own| volume - own > extent.volume() / 2.0) {
            let euler = Connectivity::of(piece_of.len(), &on_torus).euler();
            self.endless = Some(Endless { volume, components: percolates.len() as u64, euler });
            self.closure = Closure::Open;
        } else {
            gather_cavities(self, shift);
        }
    }
}

/// Returns the volume that they enclosed with the rest.
fn drop_caps(mesh: &mut TriangleMesh, extent: &Extent) -> f64 {
    let is_in_padding = |site: &VertexSite| match *site {
        VertexSite::Edge { start, axis } => {
            start.contains(&-1) || f64::from(start[usize::from(axis)]) == extent.last()[axis.into()]
        }
        VertexSite::Cell => false,
    };
    let mut is_of_cap = Vec::from_iter(mesh.sites.iter().map(is_in_padding));
    for triangle in mesh.triangles.iter().map(|triangle| triangle.map(|vertex| vertex as usize)) {
        if triangle.iter().any(|&vertex| is_in_padding(&mesh.sites[vertex])) {
            triangle.into_iter().for_each(|vertex| is_of_cap[vertex] |= mesh.sites[vertex] == VertexSite::Cell);
        }
    }
    // The kernel keeps caps clear of the samples, which would add to the volume.
    let indices = extent.placement.indices();
    for (vertex, _) in mesh.vertices.iter_mut().zip(&is_of_cap).filter(|(_, is_of_cap)| **is_of_cap) {
        *vertex = extent.placement.position(indices((*vertex).into()).clamp(DVec3::ZERO, extent.last())).into();
    }
    let volume = mesh.volume().unwrap_or_default();
    mesh.triangles.retain(|triangle| !triangle.iter().any(|&vertex| is_of_cap[vertex as usize]));
    mesh.drop_unused_vertices();
    volume
}

fn twins(sites: &[VertexSite], period: IVec3) -> Vec<Twins> {
    let mut firsts = HashMap::default();
    let twin = |(vertex, site): (u32, &VertexSite)| {
        let &VertexSite::Edge { start, axis } = site else { return None };
        let (within, beyond) = (IVec3::from(start) % period, IVec3::from(start) / period);
        let (first, its_own) =
            *within.cmpeq(IVec3::ZERO).any().then(|| firsts.entry((within, axis)).or_insert((vertex, beyond)))?;
        (first != vertex).then_some((vertex, first, beyond - its_own))
    };
    (0..).zip(sites).filter_map(twin).collect()
}

impl Layout {
    fn of(twins: &[Twins], piece_of: &[u32], pieces: usize) -> Self {
        let links = twins.iter().map(|&(a, b, beyond)| (piece_of[a as usize], piece_of[b as usize], beyond)).dedup();
        let links = Csr::new(pieces, links.flat_map(|(a, b, beyond)| [(a, (b, beyond)), (b, (a, -beyond))]));
        let (mut places, mut percolates) = (vec![None; pieces], Vec::new());
        for first in 0..pieces {
            let (shell, mut pending) = (percolates.len(), vec![(first, IVec3::ZERO)]);
            if places[first].is_some() {
                continue;
            }
            percolates.push(false);
            while let Some((piece, moved)) = pending.pop() {
                match places[piece] {
                    Some(place) => percolates[shell] |= place != (shell, moved),
                    None => {
                        places[piece] = Some((shell, moved));
                        pending
                            .extend(links.get(piece).iter().map(|&(other, beyond)| (other as usize, moved + beyond)));
                    }
                }
            }
        }
        Self { places: places.into_iter().flatten().collect(), percolates }
    }
}

/// Moves each cavity by whole periods until it lies in its body, whose middle may be on the other side of the box.
fn gather_cavities(mesh: &mut TriangleMesh, shift: impl Fn(DVec3) -> DVec3) {
    let moves = iproduct!(-2..=2, -2..=2, -2..=2).map(IVec3::from).sorted_by_key(|periods| periods.length_squared());
    for (tried, next) in moves.tuple_windows() {
        let shells = Shells::of(mesh);
        let mut is_astray = vec![false; shells.count()];
        shells.unenclosed_cavities(mesh).into_iter().for_each(|shell| is_astray[shell] = true);
        if !is_astray.contains(&true) {
            return;
        }
        for (vertex, _) in
            mesh.vertices.iter_mut().zip(&shells.of_vertex).filter(|(_, shell)| is_astray[**shell as usize])
        {
            *vertex = (DVec3::from(*vertex) + shift((next - tried).as_dvec3())).into();
        }
    }
}
