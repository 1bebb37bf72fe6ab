//! One plane of the picture.

use glam::{DVec2, DVec3};

use super::Greys;
use crate::render::pen::{GREY, Pen, tick_text};
use isomarch_core::geometry::{Bounds, CoordinateSystem, Plane, Space};
use isomarch_core::mesh::TriangleMesh;
use isomarch_core::parallel;

const MISSING: [u8; 3] = [24, 36, 72];
const CLIP: [u8; 3] = [255, 214, 0];
const MARKS: [u8; 3] = [96, 200, 255];

#[derive(Clone, Copy)]
pub struct Orientation {
    /// Any point of the plane.
    point: DVec3,
    right: DVec3,
    up: DVec3,
}

impl Orientation {
    /// Across z, y and x. A patient is seen as radiologists see one: from the feet, from the front and from the left.
    pub fn across_axes(point: DVec3, space: Option<Space>) -> [Self; 3] {
        let [x, y, z] = DVec3::AXES;
        let ways = match space.map(|space| if space == Space::Lps { (x, y) } else { (-x, -y) }) {
            Some((left, back)) => [(left, -back), (left, z), (back, z)],
            None => [(x, y), (x, z), (y, z)],
        };
        ways.map(|(right, up)| Self { point, right, up })
    }

    /// As the nearest of those is seen. A picture has its first row at the top.
    pub fn of_flat(plane: Plane, is_picture: bool, space: Option<Space>) -> Self {
        let Self { right, up, point } =
            Self::across_axes(plane.normal * plane.offset, space)[2 - plane.normal.abs().max_position()];
        let right = right.reject_from_normalized(plane.normal).normalize();
        let up = plane.normal.cross(right) * plane.normal.cross(right).dot(up).signum();
        Self { point, right, up: if is_picture { -up } else { up } }
    }

    /// The width and the height of a box, as it is seen.
    pub fn extent(&self, Bounds { min, max }: Bounds) -> DVec2 {
        DVec2::new(self.right.abs().dot(max - min), self.up.abs().dot(max - min))
    }

    fn normal(&self) -> DVec3 {
        self.right.cross(self.up)
    }
}

pub struct Panel {
    /// Its point is in the middle of the cell.
    orientation: Orientation,
    /// The corners of the part of its cell that the bounds take, in pixels.
    frame: [DVec2; 2],
    pixel: f64,
}

impl Panel {
    pub fn new(mut orientation: Orientation, [min, max]: [DVec2; 2], bounds: Bounds, pixel: f64) -> Self {
        orientation.point =
            bounds.middle() + (orientation.point - bounds.middle()).project_onto_normalized(orientation.normal());
        let (middle, half) =
            (min.midpoint(max).round(), (orientation.extent(bounds) / (2.0 * pixel)).round().max(DVec2::ONE));
        Self { orientation, frame: [middle - half, middle + half], pixel }
    }

    fn to_world(&self, at: DVec2) -> DVec3 {
        let (Orientation { point, right, up }, offset) =
            (self.orientation, (at - self.frame[0].midpoint(self.frame[1])) * self.pixel);
        point + right * offset.x - up * offset.y
    }

    fn to_pixels(&self, position: DVec3) -> DVec2 {
        let Orientation { point, right, up } = self.orientation;
        self.frame[0].midpoint(self.frame[1])
            + DVec2::new(right.dot(position - point), -up.dot(position - point)) / self.pixel
    }

    /// The middles of its pixels.
    fn rows(&self) -> impl Iterator<Item = Vec<DVec2>> {
        let [min, max] = self.frame.map(|corner| corner.as_ivec2());
        (min.y..max.y).map(move |y| (min.x..max.x).map(|x| DVec2::new(x.into(), y.into()) + 0.5).collect())
    }

    /// From black to white over the window. Labels are not interpolated, and stay dark, so that their outlines show.
    pub fn fill(&self, pen: &mut Pen, Greys { header, values_at, are_labels }: Greys, [black, white]: [f64; 2]) {
        let (indices, last) = (header.placement.indices(), DVec3::from(header.dims.map(|side| (side - 1) as f64)));
        let lightest = if are_labels { 96.0 } else { 255.0 };
        let of_row = |mut row: Vec<DVec2>| {
            row.retain(|&at| (indices(self.to_world(at)) - last / 2.0).abs().cmple(last / 2.0 + 0.5).all());
            let within = row.iter().map(|&at| indices(self.to_world(at)).clamp(DVec3::ZERO, last));
            let values = values_at(&Vec::from_iter(within.map(|at| if are_labels { at.round() } else { at })));
            let grey = |value: f64| {
                if value.is_nan() {
                    MISSING
                } else {
                    [(lightest * ((value - black) / (white - black)).min(1.0)) as u8; 3]
                }
            };
            Vec::from_iter(row.into_iter().zip(values.into_iter().map(grey)))
        };
        parallel::map(self.rows(), of_row).into_iter().flatten().for_each(|(at, colour)| pen.blend(at, colour, 1.0));
    }

    /// Draws each as a line, and hatches what it removes.
    pub fn mark_clips(&self, pen: &mut Pen, clips: &[Plane]) {
        for at in self.rows().flatten().take_while(|_| !clips.is_empty()) {
            let pixels_beyond = |clip: &Plane| {
                let slope = clip.normal.reject_from_normalized(self.orientation.normal()).length().max(1e-9);
                (clip.normal.dot(self.to_world(at)) - clip.offset) / (slope * self.pixel)
            };
            let line = clips.iter().map(|clip| (1.5 - pixels_beyond(clip).abs()).clamp(0.0, 1.0)).fold(0.0, f64::max);
            let is_hatched =
                ((at.x + at.y) as usize).is_multiple_of(9) && clips.iter().any(|clip| pixels_beyond(clip) > 0.0);
            pen.blend(at, CLIP, line.max(if is_hatched { 0.4 } else { 0.0 }));
        }
    }

    /// Where the plane cuts a mesh, in pixels, and moved inwards by so many.
    pub fn outline(&self, mesh: &TriangleMesh, inset: f64) -> Vec<[DVec2; 2]> {
        let (normal, point) = (self.orientation.normal(), self.orientation.point);
        let heights =
            parallel::from_fn(mesh.vertices.len(), |vertex| (mesh.vertex(vertex as u32) - point).dot(normal) as f32);
        parallel::filter_map(mesh.triangles.len(), |index| {
            let [a, b, c] = mesh.triangles[index];
            let crossing = |[from, to]: [u32; 2]| {
                let [first, second] = [from, to].map(|vertex| f64::from(heights[vertex as usize]));
                ((first < 0.0) != (second < 0.0))
                    .then(|| self.to_pixels(mesh.vertex(from).lerp(mesh.vertex(to), first / (first - second))))
            };
            let mut ends = [[a, b], [b, c], [c, a]].into_iter().filter_map(crossing);
            let ends = [ends.next()?, ends.next()?];
            let outwards = (self.to_pixels(point + mesh.normal([a, b, c]).normalize_or_zero() * self.pixel)
                - self.to_pixels(point))
            .normalize_or_zero();
            Some(ends.map(|end| end - outwards * inset))
        })
    }

    /// `centre` is where the other planes pass, if there are any.
    pub fn annotate(&self, pen: &mut Pen, centre: Option<DVec3>, clips: &[Plane], system: CoordinateSystem) {
        let (Orientation { point, right, up }, [min, max]) = (self.orientation, self.frame);
        let (corner, middle, em) = (DVec2::new(min.x, max.y), min.midpoint(max), pen.em());
        for (end, side) in [(max, DVec2::Y), (min, DVec2::NEG_X)] {
            let through_middle = |at: DVec2| self.to_world(at + (middle - at) * side.abs());
            pen.ruler([corner, end], [corner, end].map(through_middle), side, system.units);
        }
        let axis = self.orientation.normal().abs().max_position();
        let kind = system.space.map_or("", |_| ["sagittal, ", "coronal, ", "axial, "][axis]);
        let offset = tick_text(point[axis], 10.0 * self.pixel.max(point[axis].abs() * 1e-7));
        pen.write_beside(
            &format!("{kind}{} = {offset}", &"xyz"[axis..=axis]),
            DVec2::new(middle.x, min.y),
            DVec2::NEG_Y,
            GREY,
        );
        for Plane { normal, offset, .. } in clips.iter().filter(|clip| clip.normal.abs().max_element() == 1.0) {
            let (own, at) =
                (normal.abs().max_position(), self.to_pixels(point + normal * (offset - normal.dot(point))));
            let text = format!("{} = {}", &"xyz"[own..=own], tick_text(offset * normal[own], 10.0 * self.pixel));
            let beyond = DVec2::new(normal.dot(right), -normal.dot(up)).round();
            if own != axis && at.cmpge(min).all() && at.cmple(max).all() {
                let place = if beyond.x == 0.0 { at.with_x(min.x + 3.0 * em) } else { at.with_y(min.y + 2.0 * em) };
                pen.label_beside(&text, place, beyond, CLIP);
            }
        }
        for (side, way) in [(DVec2::X, right), (DVec2::NEG_X, -right), (DVec2::NEG_Y, up), (DVec2::Y, -up)] {
            let edge = middle + side * (max - middle);
            if let Some(at) =
                centre.map(|centre| self.to_pixels(centre)).filter(|at| at.cmpge(min).all() && at.cmple(max).all())
            {
                let foot = at + (edge - at) * side.abs();
                pen.line([foot, foot - side * 0.5 * em], MARKS);
            }
            if let Some(space) = system.space {
                let axis = way.abs().max_position();
                let letters = ["LR", "PA", "IS"][axis];
                let place = usize::from((way[axis] > 0.0) == (space == Space::Ras || axis == 2));
                pen.write_beside(&letters[place..=place], edge - side * 0.5 * em, -side, MARKS);
            }
        }
    }
}
