//! From a region to its mesh and back, for the steps that work on whole bodies.

use std::sync::Arc;

use glam::{DAffine3, IVec3, Vec3};

use super::pad::moved_lattice;
use super::region::Region;
use super::volume::{Filter, NewPlane, Slab};
use isomarch_core::error::Result;
use isomarch_core::grid::{Crossing, Header, PlaneCrossings};
use isomarch_core::march::{Border, Extraction, Settings, Topology};
use isomarch_core::mesh::{TriangleMesh, VertexSite};
use isomarch_core::observer::Progress;
use isomarch_core::parallel;

impl Region<'_> {
    /// The closed mesh, with the sites of its vertices.
    pub fn surface(&self, border: Border, transform: DAffine3, progress: Progress) -> Result<TriangleMesh> {
        let grid = self.0.clone().into_grid();
        let border = if border == Border::Open { Border::Voxel } else { border };
        let settings = Settings { level: Self::LEVEL, border, topology: Topology::Classic, transform };
        Ok(TriangleMesh::collect(&Extraction::new(&grid, settings)?.with_sites(), progress)?.0)
    }
}

impl Region<'static> {
    /// The inside of a closed mesh that was marched from a grid and moved by `transform`, and still has its sites. The
    /// region covers a box of that grid's lattice, from `first` on. Along x, the box must not cut the mesh.
    pub fn of_surface(
        surface: &TriangleMesh,
        grid: &Header,
        transform: DAffine3,
        first: IVec3,
        dims: [usize; 3],
    ) -> Self {
        let placement = grid.placement.transformed(transform);
        let to_gradient = placement.affine.matrix3.transpose();
        let size = IVec3::from(dims.map(|side| side as i32));
        let mut planes = vec![Outline::default(); dims[2]];
        for (&vertex, site, normal) in itertools::izip!(&surface.vertices, &surface.sites, surface.vertex_normals()) {
            let &VertexSite::Edge { start, axis } = site else { continue };
            let (start, step) = (IVec3::from(start), IVec3::AXES[usize::from(axis)]);
            let at = start - first;
            let Some(plane) = planes.get_mut(at.z as usize).filter(|_| (0..size.y).contains(&at.y)) else { continue };
            let index = (at.y * size.x + at.x) as u32;
            if axis == 0 {
                plane.toggles.push(index.wrapping_add(1));
            }
            if at.x >= 0 && (at + step).cmplt(size).all() {
                let [from, to] = [start, start + step].map(|end| placement.position(end.as_dvec3()));
                let fraction = ((glam::DVec3::from(vertex) - from).dot(to - from) / from.distance_squared(to)) as f32;
                let gradient = (to_gradient * Vec3::from(normal).as_dvec3()).normalize().as_vec3().into();
                Arc::make_mut(&mut plane.crossings)[usize::from(axis)].push(Crossing {
                    start: index,
                    fraction,
                    gradient,
                });
            }
        }
        Self::new(&moved_lattice(grid, first, dims), &[], Outlines(planes))
    }
}

/// The least and the greatest index of the samples that a mesh with sites encloses.
pub fn sample_bounds(surface: &TriangleMesh) -> [IVec3; 2] {
    surface.sites.iter().fold([IVec3::MAX, IVec3::MIN], |[min, max], site| match *site {
        VertexSite::Edge { start, axis } => {
            [min.min(IVec3::from(start) + IVec3::AXES[usize::from(axis)]), max.max(start.into())]
        }
        VertexSite::Cell => [min, max],
    })
}

/// The kernel gives the vertices of a plane in the order of their edges, so both lists are sorted.
#[derive(Clone, Default)]
struct Outline {
    crossings: Arc<PlaneCrossings>,
    /// The samples at which the runs of the inside start and end, in turn.
    toggles: Vec<u32>,
}

struct Outlines(Vec<Outline>);

impl Filter for Outlines {
    fn apply(&self, _: &[Slab], first: isize, output: &mut [NewPlane]) -> Result<()> {
        parallel::for_each(output.iter_mut().zip(&self.0[first as usize..]), |(plane, outline)| {
            plane.crossings = outline.crossings.clone();
            let flags = plane.samples_mut::<u8>();
            flags.fill(0);
            outline.toggles.as_chunks().0.iter().for_each(|&[start, end]| flags[start as usize..end as usize].fill(1));
        });
        Ok(())
    }

    fn gives_crossings(&self) -> bool {
        true
    }
}
