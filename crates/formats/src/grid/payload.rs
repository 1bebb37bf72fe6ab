//! Samples stored contiguously in a file, as most formats have them.

use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Mutex;

use crate::input::{self, Input, Stream};
use crate::mapping::Mapping;
use isomarch_core::error::{InFile, Result, bail, error};
use isomarch_core::grid::{Access, Converted, Grid, Header, PlaneBuffer, PlaneSource, SampleType};
use isomarch_core::parallel::lock;

/// One frame among several.
#[derive(Debug, Clone, Copy)]
pub struct Frames {
    pub count: usize,
    pub index: usize,
    /// How many grid axes vary faster than the frame index: 0 for interleaved samples, 3 for whole grids.
    pub after_axes: usize,
}

impl Frames {
    pub const ONE: Self = Self::whole(1, 0);

    /// Frames that are stored one whole grid after another.
    pub const fn whole(count: usize, index: usize) -> Self {
        Self { count, index, after_axes: 3 }
    }
}

/// The samples at the start of an input.
pub struct Payload {
    pub input: Input,
    pub big_endian: bool,
    pub frames: Frames,
    /// Whether trailing bytes are an error, as a sign that the sizes are wrong.
    pub is_exact: bool,
}

impl Payload {
    pub fn new(input: Input, big_endian: bool, frames: Frames) -> Self {
        Self { input, big_endian, frames, is_exact: false }
    }

    pub fn open(self, header: Header) -> Result<Grid<'static>> {
        let Self { input, big_endian, frames, is_exact } = self;
        let needed = header.bytes().saturating_mul(frames.count as u64);
        let available = input.size_limit();
        if needed > available || needed == u64::MAX {
            let [nx, ny, nz] = header.dims;
            let available =
                if input.plain_file().is_some() { format!("holds {available}") } else { "cannot hold so many".into() };
            let cause = format!("{nx} × {ny} × {nz} samples need {needed} bytes, but the file {available}");
            return Err(error!(Malformed, "{cause}; it is truncated, or the sizes are wrong")).in_file(&input.name);
        }

        let input = if frames.count > 1 && !is_exact { input.kept_decoded(needed)? } else { input };
        let is_interleaved = frames.after_axes < 3 && frames.count > 1;
        let (before, plane_bytes) = match is_interleaved {
            true => (0, header.plane_bytes() * frames.count),
            false => (header.bytes() * frames.index as u64, header.plane_bytes()),
        };
        let layout = Layout {
            input: input.skip(before),
            plane_bytes,
            swapped: (big_endian != cfg!(target_endian = "big")).then_some(header.sample_type),
            alignment: header.sample_type.size() as u64,
        };
        let source: Box<dyn PlaneSource> = match layout.input.plain_file() {
            Some(_) => Box::new(Mapped(layout)),
            None => {
                let after = needed - before - plane_bytes as u64 * header.dims[2] as u64;
                Box::new(Streamed { layout, depth: header.dims[2], after, is_exact, reader: Mutex::new(None) })
            }
        };
        if !is_interleaved {
            return Ok(Grid { header, source });
        }
        let run = header.dims[..frames.after_axes].iter().product::<usize>() * header.sample_type.size();
        let convert = move |all: &[u8], into: &mut PlaneBuffer| {
            for (slot, runs) in into.fill(all.len() / frames.count).chunks_mut(run).zip(all.chunks(run * frames.count))
            {
                slot.copy_from_slice(&runs[run * frames.index..][..run]);
            }
            Ok(())
        };
        Ok(Grid::new(header, Converted { source, convert }))
    }
}

struct Layout {
    input: Input,
    plane_bytes: usize,
    /// The sample type, if its bytes need swapping.
    swapped: Option<SampleType>,
    alignment: u64,
}

impl Layout {
    fn fix_byte_order(&self, bytes: &mut [u8]) {
        self.swapped.inspect(|sample_type| sample_type.swap_bytes(bytes));
    }
}

/// An uncompressed file. Where it may be, it is mapped one slab at a time, which is three times as fast as copying.
struct Mapped(Layout);

impl PlaneSource for Mapped {
    fn read<'a>(&'a self, planes: Range<usize>, into: &mut PlaneBuffer<'a>) -> Result<()> {
        let Self(layout) = self;
        let (file, start) = layout.input.plain_file().expect("only plain files are mapped");
        let offset = start + planes.start as u64 * layout.plane_bytes as u64;
        if !Mapping::is_allowed() {
            let (file, bytes) = (&mut *lock(file), into.fill(planes.len() * layout.plane_bytes));
            file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_exact(bytes)).in_file(&layout.input.name)?;
            layout.fix_byte_order(bytes);
            return Ok(());
        }
        let file = lock(file).try_clone()?;
        let map = Mapping::new(file, &layout.input.name, offset, planes.len() * layout.plane_bytes)
            .in_file(&layout.input.name)?;
        if layout.swapped.is_none() && offset.is_multiple_of(layout.alignment) {
            into.lend(map);
        } else {
            let bytes = into.fill(map.as_ref().len());
            bytes.copy_from_slice(map.as_ref());
            layout.fix_byte_order(bytes);
        }
        Ok(())
    }

    fn is_decoded(&self) -> bool {
        true
    }
}

/// A pipe or a compressed file.
struct Streamed {
    layout: Layout,
    depth: usize,
    /// The number of bytes in the frames after this one.
    after: u64,
    is_exact: bool,
    reader: Mutex<Option<Reader>>,
}

struct Reader {
    stream: Stream,
    next_plane: usize,
    /// A copy of the last plane read, since consecutive slabs overlap by one plane.
    last_plane: Vec<u8>,
}

impl Streamed {
    fn read_planes(&self, planes: Range<usize>, into: &mut PlaneBuffer) -> Result<()> {
        let layout = &self.layout;
        let slot = &mut *lock(&self.reader);
        let reader = match slot {
            Some(reader) if planes.start + 1 >= reader.next_plane => reader,
            Some(_) if layout.input.is_pipe() => {
                bail!(Unsupported, "a pipe cannot be read twice; save it to a file first")
            }
            _ => slot.insert(Reader { stream: layout.input.stream()?, next_plane: 0, last_plane: vec![] }),
        };
        let mut filled = 0;
        match planes.start.checked_sub(reader.next_plane) {
            Some(gap) => input::skip(&mut reader.stream, gap as u64 * layout.plane_bytes as u64)?,
            None => {
                filled = layout.plane_bytes;
                into.fill(filled).copy_from_slice(&reader.last_plane);
            }
        }
        // Grow the buffer as bytes arrive: the sizes in a pipe's header cannot be checked against a file size.
        let total = planes.len() * layout.plane_bytes;
        while filled < total {
            let end = total.min(filled + (4 << 20));
            let bytes = &mut into.fill(end)[filled..];
            reader.stream.read_exact(bytes)?;
            layout.fix_byte_order(bytes);
            filled = end;
        }
        reader.last_plane.clear();
        reader.last_plane.extend_from_slice(&into.bytes()[total - layout.plane_bytes..]);
        if std::mem::replace(&mut reader.next_plane, planes.end) < self.depth && planes.end == self.depth {
            self.finish(&mut reader.stream)?;
        }
        Ok(())
    }

    /// Reads to the declared end and a byte more, which makes a decoder verify its checksum.
    fn finish(&self, stream: &mut Stream) -> Result<()> {
        input::skip(stream, self.after)?;
        if stream.read(&mut [0])? > 0 && self.is_exact {
            bail!(Malformed, "there are more bytes than the samples need; the sizes, the type or the offset are wrong");
        }
        Ok(())
    }
}

impl PlaneSource for Streamed {
    fn read<'a>(&'a self, planes: Range<usize>, into: &mut PlaneBuffer<'a>) -> Result<()> {
        self.read_planes(planes, into).in_file(&self.layout.input.name)
    }

    fn access(&self) -> Access {
        if self.layout.input.is_pipe() { Access::Once } else { Access::Forward }
    }
}
