//! The axis marker, the scale bar, the colour bar and the title of a picture.

use glam::{DVec2, DVec3};

use super::camera::Camera;
use super::pen::{GREY, Pen, font_for, tick_text};
use super::{Colormap, Picture};
use isomarch_core::geometry::{CoordinateSystem, Space};
use isomarch_core::mesh::ColourScale;

const AXIS_COLOURS: [[u8; 3]; 3] = [[204, 52, 52], [36, 140, 64], [44, 92, 208]];

/// The pixels that the colour bar takes at the right of a picture.
pub fn colour_bar_width(size: [usize; 2]) -> usize {
    font_for(size).map_or(0, |font| 6 * font.val())
}

pub fn add_colour_bar(picture: &mut Picture, ColourScale { colormap, range: [first, last] }: &ColourScale) {
    let Some((font, colormap)) = font_for(picture.size).zip(Colormap::named(colormap)) else { return };
    let (left, height) = (picture.size[0] - colour_bar_width(picture.size), picture.size[1]);
    let (top, bottom) = (height / 5, height - height / 5);
    let mut pen = Pen { picture, font };
    for y in top..=bottom {
        let colour = colormap.at((bottom - y) as f64 / (bottom - top) as f64);
        (left..left + font.val()).for_each(|x| pen.blend(DVec2::new(x as f64, y as f64), colour, 1.0));
    }
    for fraction in [0.0, 0.25, 0.5, 0.75, 1.0] {
        let text = tick_text(first + fraction * (last - first), (last - first).abs());
        let x = left as f64 + 1.3 * font.val() as f64 + text.len() as f64 * pen.advance() / 2.0;
        pen.write(&text, DVec2::new(x, bottom as f64 - fraction * (bottom - top) as f64), GREY);
    }
}

pub fn add(picture: &mut Picture, camera: &Camera, system: CoordinateSystem, title: Option<&str>, has_rulers: bool) {
    let Some(font) = font_for(picture.size) else { return };
    let [width, height] = picture.size.map(|side| side as f64);
    let em = font.val() as f64;
    let mut pen = Pen { picture, font };
    if let Some(title) = title {
        pen.write(title, DVec2::new(width / 2.0, 0.8 * em), GREY);
    }

    if has_rulers && [camera.axes.x_axis, camera.axes.y_axis].iter().all(|way| way.abs().max_element() > 0.9999) {
        let corner = DVec2::new(0.5, height - 0.5);
        for (start, end) in [
            (corner + DVec2::X * 4.0 * em, DVec2::new(width - em, corner.y)),
            (corner - DVec2::Y * 2.0 * em, DVec2::new(corner.x, 1.6 * em)),
        ] {
            let inwards = if start.x == end.x { DVec2::X } else { DVec2::NEG_Y };
            pen.ruler([start, end], [start, end].map(|pixel| camera.ray(pixel).origin), inwards, system.units);
        }
        return;
    }

    let names = system.space.map_or("xyz", Space::name);
    let mut axes = [0, 1, 2].map(|axis| (axis, camera.axes.transpose() * DVec3::AXES[axis]));
    axes.sort_by(|a, b| b.1.z.total_cmp(&a.1.z));
    let origin = DVec2::new(3.0 * em, height - 3.0 * em);
    for (axis, direction) in axes.map(|(axis, direction)| (axis, DVec2::new(direction.x, -direction.y))) {
        if direction.length() > 0.15 {
            let tip = origin + direction * 1.7 * em;
            pen.line([origin, tip], AXIS_COLOURS[axis]);
            pen.write(&names[axis..=axis], tip + direction.normalize() * 0.6 * em, AXIS_COLOURS[axis]);
        }
    }

    // In perspective, the scale bar is correct at the depth of the target.
    let pixel = camera.pixel_size_at(camera.target_depth);
    let exponent = (pixel * width / 5.0).log10().floor();
    let lengths = [5, 2, 1].map(|digit| format!("{digit}e{exponent}").parse().unwrap_or(f64::NAN));
    if let Some(length) = lengths.into_iter().find(|length| length / pixel <= width / 5.0) {
        let right = DVec2::new(width - 1.5 * em, height - 1.2 * em);
        let left = right - DVec2::X * length / pixel;
        let tick = DVec2::Y * 0.2 * em;
        [[left, right], [left - tick, left + tick], [right - tick, right + tick]]
            .into_iter()
            .for_each(|ends| pen.line(ends, GREY));
        let number = if exponent.abs() < 6.0 { format!("{length}") } else { format!("{length:e}") };
        let text = system.units.map_or(number.clone(), |unit| format!("{number} {}", unit.name()));
        let middle = left.midpoint(right).x.min(width - (text.len() + 1) as f64 * pen.advance() / 2.0);
        pen.write(&text, DVec2::new(middle, right.y - 0.8 * em), GREY);
    }
}
