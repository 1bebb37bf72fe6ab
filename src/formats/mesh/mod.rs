//! Writers of meshes. A new format is one file here, and one line in `FORMATS`.

mod ply;
mod stl;

use super::{Kind, Output};
use crate::error::Result;
use crate::geometry::Tags;
use crate::mesh::{Mesh, Patch};

pub struct Format {
    pub kind: Kind,
    pub stream: for<'a> fn(&'a Output, Style) -> Result<Box<dyn Stream + 'a>>,
}

pub const FORMATS: &[Format] = &[ply::FORMAT, stl::FORMAT];

/// How a mesh is written.
#[derive(Debug, Clone, Copy, Default)]
pub struct Style {
    pub ascii: bool,
    pub tags: Tags,
}

/// Replaces the bytes by the records of a patch.
pub type Encoder = fn(&Patch, &mut Vec<u8>);

/// Writes a mesh patch by patch, without knowing its size beforehand.
pub trait Stream: Send {
    /// The share of the work that any thread can do, in any order.
    fn encoder(&self) -> Encoder;
    fn write(&mut self, patch: &Patch, encoded: &[u8]) -> Result<()>;
    fn finish(self: Box<Self>) -> Result<()>;
}

impl Format {
    pub fn write(&self, output: &Output, style: Style, mesh: Mesh) -> Result<()> {
        let patch = Patch { vertices: mesh.vertices, triangles: mesh.triangles, ..Patch::default() };
        let (mut stream, mut encoded) = ((self.stream)(output, style)?, Vec::new());
        stream.encoder()(&patch, &mut encoded);
        stream.write(&patch, &encoded)?;
        stream.finish()
    }
}

/// Appends a line of a prefix and three numbers, each with the fewest digits that read back the same.
fn push_line(text: &mut Vec<u8>, prefix: &str, numbers: [f32; 3]) {
    text.extend_from_slice(prefix.as_bytes());
    for (number, end) in numbers.into_iter().zip(*b"  \n") {
        text.extend_from_slice(ryu::Buffer::new().format(number).as_bytes());
        text.push(end);
    }
}
