//! Edits a mesh through its signed distance: each step is a formula, which is meshed with its sharp edges.

mod infill;
mod orientation;

use std::sync::Arc;

use glam::{DAffine3, DMat3};

pub use self::infill::{Infill, InfillPattern};
use self::orientation::{is_solid, orient, reverse};
use crate::distance::{Formula, Sampling, SignedDistance};
use crate::sharp::Sharpening;
use isomarch_core::error::{Result, bail};
use isomarch_core::geometry::Bounds;
use isomarch_core::grid::{Inside, Level};
use isomarch_core::hint::{HOLLOW, RESOLUTION};
use isomarch_core::march::{Border, Extraction, Settings, Topology};
use isomarch_core::mesh::{Shells, TriangleMesh};
use isomarch_core::observer::Progress;

pub const SURFACE: Level = Level { value: 0.0, inside: Inside::Below };
/// In degrees.
pub const CREASE_ANGLE: f64 = 30.0;
/// Closing and opening leave dents and bumps below so many steps, so that the error of their offsets moves nothing else.
const TOLERANCE: f64 = 0.05;

/// What the samples of a step have to hold.
#[derive(Clone, Copy)]
pub enum Detail<'a> {
    /// The walls of this formula, and a ball of this radius.
    Shape(&'a Formula, f64),
    Wall(f64),
    /// The least width of the walls and the channels of a lattice.
    Lattice(f64),
}

/// It takes and gives meshes that have been placed. Lengths, formulas and samples are those from before that.
pub struct Remesher<'a> {
    pub placing: DMat3,
    /// The result is to be moved and rounded again.
    pub needs_room: bool,
    /// Chooses the samples around a box.
    pub sampling: &'a (dyn Fn(Bounds, Detail) -> Sampling + Sync),
    pub progress: Progress<'a>,
}

impl Remesher<'_> {
    /// The mesh must have a triangle.
    fn distance(&self, mesh: &TriangleMesh) -> Arc<SignedDistance> {
        let mut mesh = TriangleMesh::joined(&[mesh]);
        mesh.transform(DAffine3::from_mat3(self.placing.inverse()));
        SignedDistance::new(mesh).into()
    }

    fn mesh(&self, formula: &Formula, sampling: Sampling, is_sharp: bool) -> Result<TriangleMesh> {
        let (grid, sharpening) = (sampling.grid(formula, [0, 1, 2])?, Sharpening::new(CREASE_ANGLE));
        let transform = DAffine3::from_mat3(self.placing);
        let settings = Settings { level: SURFACE, border: Border::Voxel, topology: Topology::Classic, transform };
        let extraction = Extraction::new(&grid, settings)?;
        let extraction = if is_sharp { extraction.with_block_edit(&sharpening) } else { extraction };
        let extraction = if self.needs_room { extraction.with_wide_clearance() } else { extraction };
        let (mut mesh, _) = TriangleMesh::collect(&extraction, self.progress)?;
        // Below a cell, the samples decide by chance whether there is a shell.
        self.drop_shells(&mut mesh, [sampling.coarsest_step().powi(3); 2]);
        Ok(mesh)
    }

    /// Drops the outer shells and the cavities that enclose less than these volumes.
    fn drop_shells(&self, mesh: &mut TriangleMesh, least: [f64; 2]) {
        let (shells, scale) = (Shells::of(mesh), self.placing.determinant().abs());
        let is_large = |volume: f64| volume.abs() >= scale * least[usize::from(volume < 0.0)];
        mesh.triangles.retain(|&triangle| is_large(shells.volumes[shells.of_triangle(triangle)]));
        mesh.drop_unused_vertices();
    }

    /// Meshes a formula whose inside lies within a margin around the first of its shapes.
    fn shape(
        &self,
        text: &str,
        shapes: &[&Arc<SignedDistance>],
        margin: f64,
        radius: f64,
    ) -> Result<(TriangleMesh, f64)> {
        let (formula, Bounds { min, max }) = (Formula::of_shapes(text, shapes), shapes[0].bounds());
        let sampling =
            (self.sampling)(Bounds { min: min - margin, max: max + margin }, Detail::Shape(&formula, radius));
        Ok((self.mesh(&formula, sampling, true)?, sampling.coarsest_step()))
    }

    /// Turns the triangles that face the wrong way, and returns whether the mesh is then a solid.
    pub fn mend(mesh: &mut TriangleMesh) -> bool {
        orient(mesh);
        is_solid(mesh)
    }

    /// A solid of any mesh, which the other steps need.
    pub fn sampled(&self, mesh: &TriangleMesh) -> Result<TriangleMesh> {
        if mesh.area() == 0.0 {
            return Ok(mesh.emptied());
        }
        Ok(self.shape("file('a')", &[&self.distance(mesh)], 0.0, f64::INFINITY)?.0)
    }

    pub fn within(&self, solid: &TriangleMesh, mask: &TriangleMesh) -> Result<TriangleMesh> {
        let shapes = [&self.distance(solid), &self.distance(mask)];
        Ok(self.shape("max(file('a'), file('b'))", &shapes, 0.0, f64::INFINITY)?.0)
    }

    pub fn grown(&self, solid: &TriangleMesh, length: f64) -> Result<TriangleMesh> {
        let text = format!("file('a') - {length:e}");
        Ok(self.shape(&text, &[&self.distance(solid)], length.max(0.0), f64::INFINITY)?.0)
    }

    /// Fills what a ball of this radius cannot reach from outside. A negative one removes what it cannot from inside.
    pub fn closed(&self, solid: &TriangleMesh, radius: f64) -> Result<TriangleMesh> {
        let own = self.distance(solid);
        let (centres, step) = self.shape(&format!("file('a') - {radius:e}"), &[&own], radius.max(0.0), radius.abs())?;
        if centres.triangles.is_empty() {
            return Ok(centres);
        }
        let (join, back) = (if radius > 0.0 { "min" } else { "max" }, radius + (TOLERANCE * step).copysign(radius));
        let text = format!("{join}(file('a'), file('b') + {back:e})");
        Ok(self.shape(&text, &[&own, &self.distance(&centres)], 0.0, radius.abs())?.0)
    }

    /// The solid's own triangles, with those of the cavity that leaves this wall.
    pub fn hollowed(&self, solid: &TriangleMesh, wall: f64, infill: Option<Infill>) -> Result<TriangleMesh> {
        let (own, core) = (self.distance(solid), format!("file('a') + {wall:e}"));
        let detail =
            infill.map_or(Detail::Wall(wall), |infill| Detail::Lattice(infill.wall.min(infill.neck()).min(wall)));
        let sampling = (self.sampling)(own.bounds(), detail);
        let text = infill.map_or(core.clone(), |Infill { pattern, period, wall }| {
            // The lattice is centred on the part, so that it does not depend on where that lies.
            let [x, y, z] = own.bounds().middle().to_array();
            format!(
                "difference({core}, translate(shell({}({period:e}), {wall:e}), {x:e}, {y:e}, {z:e}))",
                pattern.name()
            )
        });
        let formula = Formula::of_shapes(&text, &[&own]);
        // With coarse samples, a restored corner of the cavity can reach through the wall.
        for is_sharp in [true, false] {
            let mut cavity = self.mesh(&formula, sampling, is_sharp)?;
            // Where the lattice meets the wall it seals off pockets, which would trap resin or powder. An island that is
            // smaller than the wall around a point is a crumb.
            if let Some(pocket) = infill.map(|infill| (infill.period / 4.0).powi(3)) {
                self.drop_shells(&mut cavity, [pocket, pocket.min(3.0 * wall.powi(3))]);
            }
            reverse(&mut cavity);
            let hollow = TriangleMesh::joined(&[solid, &cavity]);
            if is_solid(&hollow) {
                return Ok(hollow);
            }
        }
        bail!(
            OptionMismatch,
            "the samples are too coarse for {HOLLOW}; choose a thicker wall, or a higher {RESOLUTION}"
        )
    }
}
