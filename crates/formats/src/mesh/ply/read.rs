//! Reads PLY.

use std::io::{self, BufRead, Read};

use super::header::{Element, Header, Property};
use super::objects;
use super::partition::{SIDES, assemble, is_partition};
use crate::input::Stream;
use crate::mesh::Contents;
use crate::mesh::faces::Faces;
use crate::{Input, text};
use isomarch_core::error::{Error, Result, bail};
use isomarch_core::geometry::CoordinateSystem;
use isomarch_core::grid::{Sample, SampleType, with_sample_type};
use isomarch_core::mesh::{Partition, Surface, VertexColours, retain_marked};
use isomarch_core::parallel;

const MAX_HEADER_BYTES: u64 = 1 << 28;

const VERTEX_PROPERTIES: [&str; 7] = ["x", "y", "z", "red", "green", "blue", "value"];

pub fn recognises(head: &[u8]) -> bool {
    text::lines(&text::decode(head)).next().is_some_and(|(_, line)| line.eq_ignore_ascii_case("ply"))
}

/// Whether these first bytes are those of a PLY that isomarch wrote with several labels.
pub fn has_labels(head: &[u8]) -> bool {
    let head = text::decode(head);
    let header = head.split("end_header").next().unwrap_or_default();
    header.starts_with("ply") && header.contains("\ncomment isomarch") && header.contains(" label\n")
}

/// Of labels that conform, this is the surface of them all together.
pub fn read(input: &Input) -> Result<Contents> {
    let ((mut surface, sides), comments) = contents(input)?;
    if is_partition(&input.head()?) {
        retain_marked(&mut surface.triangles, &Vec::from_iter(sides.iter().map(|&[_, outside]| outside == 0.0)));
    }
    let mut surfaces = objects::split(&surface, &comments).unwrap_or_else(|| {
        surface.unify_colours();
        vec![Surface { crease_angle: super::crease_angle_in(&comments), ..surface }]
    });
    parallel::for_each(&mut surfaces, |surface| surface.weld());
    Ok((surfaces, CoordinateSystem::find_in(&comments)))
}

pub fn read_partition(input: &Input) -> Result<(Partition<f64>, CoordinateSystem)> {
    let ((mut mesh, sides), comments) = contents(input)?;
    mesh.weld();
    Ok((assemble(mesh, &sides, &comments)?, CoordinateSystem::find_in(&comments)))
}

/// A mesh, and the labels inside and outside each face if it has them.
type Body = (Surface, Vec<[f64; 2]>);

/// The body and the comments.
fn contents(input: &Input) -> Result<(Body, String)> {
    let head = text::decode(&input.head()?).to_lowercase();
    if text::lines(&head).any(|(_, line)| line.split_whitespace().take(2).eq(["format", "ascii"])) {
        let text = input.text()?;
        let mut lines = text::lines(&text);
        let header = Header::read(lines.by_ref().map(|(_, line)| Ok(line.to_owned())))?;
        return Ok((body(&header, Text { lines, line: 0, words: "".split_whitespace() })?, header.comments));
    }
    let mut stream = input.stream()?;
    let lines = stream.by_ref().take(MAX_HEADER_BYTES).split(b'\n');
    let header = Header::read(lines.map(|line| Ok(text::decode(&line?).trim().to_owned())))?;
    if header.format == "ascii" {
        bail!(Malformed, "the header names its format too late; put 'format' on the second line");
    }
    let is_swapped = (header.format == "binary_big_endian") != cfg!(target_endian = "big");
    Ok((body(&header, Binary { stream, is_swapped })?, header.comments))
}

trait Values {
    fn start_record(&mut self) -> Result<()> {
        Ok(())
    }

    fn next(&mut self, scalar: SampleType) -> Result<f64>;

    fn skip(&mut self, scalar: SampleType) -> Result<()> {
        self.next(scalar).map(drop)
    }

    /// Whether anything but white space is left.
    fn has_more(&mut self) -> Result<bool>;
}

#[derive(Default)]
struct Records {
    points: Vec<[f64; 3]>,
    colours: VertexColours,
    faces: Faces,
    sides: Vec<[f64; 2]>,
}

fn body(header: &Header, mut values: impl Values) -> Result<Body> {
    let mut records = Records::default();
    for element in header.elements.iter().filter(|element| !element.properties.is_empty()) {
        read_element(element, &mut values, &mut records).map_err(|error| {
            let Element { count, name, .. } = element;
            Error::new(error.kind(), format!("among the {count} records of '{name}' that the header counts: {error}"))
        })?;
    }
    if values.has_more()? {
        bail!(Malformed, "there is more data than the header counts; the file is corrupt");
    }
    let Records { points, colours, faces, sides } = records;
    Ok((faces.into_surface(points, colours)?, sides))
}

fn read_element(
    element: &Element,
    values: &mut impl Values,
    Records { points, colours, faces, sides }: &mut Records,
) -> Result<()> {
    let (is_vertex, is_face) = (element.name == "vertex", element.name == "face");
    let find = |name: &str| element.properties.iter().position(|property| property.name == name);
    let has_sides = is_face && SIDES.iter().all(|side| find(side).is_some());
    let scalar = |name: &str| {
        Some(&element.properties[find(name)?]).filter(|own| is_vertex && own.length.is_none()).map(|own| own.scalar)
    };
    // What a channel is multiplied by to give a byte.
    let to_byte = scalar("green").and(scalar("blue")).and(scalar("red")).map(|scalar| match scalar {
        _ if scalar.is_float() => 255.0,
        SampleType::U16 => 1.0 / 257.0,
        _ => 1.0,
    });
    let has_values = to_byte.and(scalar("value")).is_some();
    let wanted: &[&str] = if has_sides { &SIDES } else { &VERTEX_PROPERTIES[..7 * usize::from(is_vertex)] };
    // Of properties that share a name, the first counts.
    let axis = |place: usize| wanted.iter().position(|name| find(name) == Some(place));
    let corners = find("vertex_indices").or(find("vertex_index")).filter(|_| is_face);
    let properties =
        Vec::from_iter((0..).zip(&element.properties).map(|(place, each)| (each, axis(place), corners == Some(place))));
    if is_vertex && VERTEX_PROPERTIES[..3].iter().any(|name| scalar(name).is_none()) {
        bail!(Malformed, "vertices need an x, a y and a z");
    }
    if element.name == "tristrips" && element.count > 0 {
        bail!(Unsupported, "triangle strips are not read; export the mesh with faces");
    }
    let whole = |value: f64| if (value as i64) as f64 == value { value as i64 } else { -1 };
    for _ in 0..element.count {
        let mut record = [0.0; 7];
        values.start_record()?;
        for &(&Property { length, scalar, .. }, axis, holds_corners) in &properties {
            match (length, axis) {
                (None, Some(axis)) => record[axis] = values.next(scalar)?,
                (None, None) => values.skip(scalar)?,
                (Some(length), _) => {
                    let length @ 0.. = whole(values.next(length)?) else {
                        bail!(Malformed, "a list's length is not a count")
                    };
                    for _ in 0..length {
                        if holds_corners {
                            faces.push_corner(whole(values.next(scalar)?))?
                        } else {
                            values.skip(scalar)?
                        }
                    }
                }
            }
        }
        let [x, y, z, red, green, blue, value] = record;
        points.extend(is_vertex.then_some([x, y, z]));
        colours
            .colours
            .extend(to_byte.map(|factor| [red, green, blue].map(|channel| (channel * factor).round() as u8)));
        colours.values.extend(has_values.then_some(value as f32));
        sides.extend(has_sides.then_some([x, y]));
        if is_face {
            faces.end_face();
        }
    }
    Ok(())
}

struct Binary {
    stream: Stream,
    is_swapped: bool,
}

impl Values for Binary {
    fn next(&mut self, scalar: SampleType) -> Result<f64> {
        with_sample_type!(scalar, T => {
            let mut bytes = [0; size_of::<T>()];
            self.stream.read_exact(&mut bytes)?;
            if self.is_swapped {
                bytes.reverse();
            }
            Ok(Sample::to_f64(bytemuck::cast::<_, T>(bytes)))
        })
    }

    fn has_more(&mut self) -> Result<bool> {
        Ok(self.stream.fill_buf()?.iter().any(|byte| !byte.is_ascii_whitespace() && *byte != 0))
    }
}

/// ASCII values. Each record starts on a new line, and may continue over further lines.
struct Text<'a, L> {
    lines: L,
    line: usize,
    words: std::str::SplitWhitespace<'a>,
}

impl<'a, L: Iterator<Item = (usize, &'a str)>> Text<'a, L> {
    fn word(&mut self) -> Result<&'a str> {
        loop {
            if let Some(word) = self.words.next() {
                return Ok(word);
            }
            let (line, words) = self.lines.next().ok_or(io::Error::from(io::ErrorKind::UnexpectedEof))?;
            (self.line, self.words) = (line, words.split_whitespace());
        }
    }
}

impl<'a, L: Iterator<Item = (usize, &'a str)>> Values for Text<'a, L> {
    fn start_record(&mut self) -> Result<()> {
        match self.words.next() {
            Some(word) => {
                bail!(
                    Malformed,
                    "line {}: '{}' is one value too many; the file is corrupt",
                    self.line,
                    text::excerpt(word)
                )
            }
            None => Ok(()),
        }
    }

    fn next(&mut self, scalar: SampleType) -> Result<f64> {
        let word = self.word()?;
        let value = text::number(word).map_or_else(|| text::coordinate(self.line, word), Ok)?;
        Ok(if scalar == SampleType::F32 { f64::from(value as f32) } else { value })
    }

    fn skip(&mut self, _: SampleType) -> Result<()> {
        self.word().map(drop)
    }

    fn has_more(&mut self) -> Result<bool> {
        Ok(self.lines.next().is_some())
    }
}
