//! How often a surface winds around a point: 1 within a solid, 0 outside, and in between near a hole.
//!
//! It is the sum of the triangles' solid angles, so no ray can graze an edge. A group of triangles far
//! away counts as one dipole (Barill and others, "Fast Winding Numbers for Soups and Clouds", 2018).

use std::f64::consts::PI;

use glam::DVec3;

use super::bvh::{Branch, Bvh};
use crate::geometry::triangle::{normal, solid_angle};

/// The tree's branches, each before those below it.
pub struct Winding(Vec<Dipole>);

#[derive(Default, Clone, Copy)]
struct Dipole {
    centre: DVec3,
    /// The sum of the triangles' areas times their normals.
    moment: DVec3,
    squared_radius: f64,
    /// The place of the first branch that is not below this one.
    next: u32,
    triangle: Option<u32>,
}

impl Winding {
    pub fn new(bvh: &Bvh) -> Self {
        let mut winding = Self(Vec::with_capacity(2 * bvh.surface.triangles.len()));
        for branch in bvh.branches(None) {
            winding.add(bvh, branch);
        }
        winding
    }

    /// Returns the branch's dipole and its area.
    fn add(&mut self, bvh: &Bvh, branch: Branch) -> (Dipole, f64) {
        let place = self.0.len();
        let middle = branch.bounds.middle();
        self.0.push(Dipole::default());
        let mut moment = DVec3::ZERO;
        let mut area = 0.0;
        let mut lever = DVec3::ZERO;
        if let Some(corners) = branch.triangle.map(|triangle| bvh.corners(triangle)) {
            moment = normal(corners) / 2.0;
            area = moment.length();
            lever = (corners.iter().sum::<DVec3>() / 3.0 - middle) * area;
        }
        for below in bvh.branches(Some(branch)) {
            let (dipole, its_area) = self.add(bvh, below);
            (moment, area, lever) =
                (moment + dipole.moment, area + its_area, lever + (dipole.centre - middle) * its_area);
        }
        let centre = middle + lever / area.max(f64::MIN_POSITIVE);
        let squared_radius = (centre - branch.bounds.min).max(branch.bounds.max - centre).length_squared();
        self.0[place] = Dipole { centre, moment, squared_radius, next: self.0.len() as u32, triangle: branch.triangle };
        (self.0[place], area)
    }

    /// Either way round, so that a mesh that is inside out still has an inside.
    pub fn is_inside(&self, bvh: &Bvh, point: DVec3) -> bool {
        let rough = self.at(bvh, point, 2.0).abs();
        (if (rough - 0.5).abs() > 0.2 { rough } else { self.at(bvh, point, 6.0).abs() }) > 0.5
    }

    /// A branch is a dipole from so many of its radii away.
    fn at(&self, bvh: &Bvh, point: DVec3, radii: f64) -> f64 {
        let mut place = 0;
        let mut angle = 0.0;
        while let Some(dipole) = self.0.get(place) {
            let squared = dipole.centre.distance_squared(point);
            if squared > radii * radii * dipole.squared_radius {
                angle += (dipole.centre - point).dot(dipole.moment) / (squared * squared.sqrt());
                place = dipole.next as usize;
            } else {
                angle += dipole.triangle.map_or(0.0, |triangle| solid_angle(bvh.corners(triangle), point));
                place += 1;
            }
        }
        angle / (4.0 * PI)
    }
}
