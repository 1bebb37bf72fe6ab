//! The pixels of a decoded picture, and one value from a pixel of several channels.

use isomarch_core::grid::SampleType;

/// Luminance by the Rec. 709 weights, which sRGB also uses.
pub fn luminance([red, green, blue]: [f64; 3]) -> f64 {
    // Written so that a grey keeps its value exactly.
    green + 0.2126 * (red - green) + 0.0722 * (blue - green)
}

pub struct Pixels {
    pub width: usize,
    pub height: usize,
    /// Grey or a palette index, grey and alpha, RGB, or RGBA.
    pub channels: usize,
    /// `U8`, or `U16` with the high byte first.
    pub sample_type: SampleType,
    /// The top row first, without padding.
    pub bytes: Vec<u8>,
    /// RGBA.
    pub palette: Option<Vec<[u8; 4]>>,
    /// What the stored greys have been multiplied by, if they have fewer than eight bits.
    pub gain: u8,
    pub notes: Vec<String>,
}

#[derive(Clone, Copy)]
pub struct Pixel {
    pub colour: [u16; 3],
    pub alpha: u16,
    pub index: Option<u8>,
}

impl Pixel {
    pub fn grey(self) -> u16 {
        match self.colour {
            [red, green, blue] if red == green && green == blue => green,
            colour => luminance(colour.map(f64::from)).round() as u16,
        }
    }

    pub fn label(self) -> u16 {
        self.index.map_or_else(|| self.grey(), u16::from)
    }
}

impl Pixels {
    pub fn new(width: usize, height: usize, channels: usize, bytes: Vec<u8>) -> Self {
        Self { width, height, channels, sample_type: SampleType::U8, bytes, palette: None, gain: 1, notes: vec![] }
    }

    pub fn opaque(&self) -> u16 {
        if self.sample_type == SampleType::U8 { 255 } else { u16::MAX }
    }

    pub fn has_alpha(&self) -> bool {
        self.channels.is_multiple_of(2) || self.palette.iter().flatten().any(|entry| entry[3] < 255)
    }

    pub fn is_plain_grey(&self) -> bool {
        self.channels == 1 && self.palette.is_none()
    }

    pub fn iter(&self) -> impl Iterator<Item = Pixel> {
        let (size, opaque) = (self.sample_type.size(), self.opaque());
        self.bytes.chunks_exact(size * self.channels).map(move |pixel| {
            if let Some(palette) = &self.palette {
                // Viewers show an index past the palette's end as black.
                let entry = palette.get(usize::from(pixel[0])).unwrap_or(&[0, 0, 0, 255]);
                let [red, green, blue, alpha] = entry.map(u16::from);
                return Pixel { colour: [red, green, blue], alpha, index: Some(pixel[0]) };
            }
            let channel = |index: usize| match size {
                1 => pixel[index].into(),
                _ => u16::from_be_bytes([pixel[2 * index], pixel[2 * index + 1]]),
            };
            Pixel {
                colour: if self.channels < 3 { [channel(0); 3] } else { [0, 1, 2].map(channel) },
                alpha: if self.channels.is_multiple_of(2) { channel(self.channels - 1) } else { opaque },
                index: None,
            }
        })
    }

    /// The picture as a viewer shows it, turned and mirrored by the Orientation in its Exif data.
    pub fn upright(self, exif: Option<&[u8]>) -> Self {
        let Some(orientation @ 2..=8) = exif.and_then(orientation) else { return self };
        let is_transposed = orientation > 4;
        let (flips_x, flips_y) = (matches!(orientation, 2 | 3 | 7 | 8), matches!(orientation, 3 | 4 | 6 | 7));
        let (width, height) = if is_transposed { (self.height, self.width) } else { (self.width, self.height) };
        let size = self.sample_type.size() * self.channels;
        let mut bytes = Vec::with_capacity(self.bytes.len());
        for (row, column) in (0..height).flat_map(|row| (0..width).map(move |column| (row, column))) {
            let (x, y) = if is_transposed { (row, column) } else { (column, row) };
            let x = if flips_x { self.width - 1 - x } else { x };
            let y = if flips_y { self.height - 1 - y } else { y };
            bytes.extend_from_slice(&self.bytes[(y * self.width + x) * size..][..size]);
        }
        Self { width, height, bytes, ..self }
    }
}

fn orientation(exif: &[u8]) -> Option<u32> {
    // Cameras often write faulty maker notes, which have no bearing on this field.
    let fields = exif::Reader::new().continue_on_error(true).read_raw(exif.into());
    let fields = fields.or_else(|error| error.distill_partial_result(|_| ())).ok()?;
    fields.get_field(exif::Tag::Orientation, exif::In::PRIMARY)?.value.get_uint(0)
}

/// The values in a row of 1, 2, 4 or 8 bits each, the leftmost in the high bits.
pub fn unpacked(row: &[u8], bits: usize) -> impl Iterator<Item = u8> {
    row.iter().flat_map(move |&byte| (0..8 / bits).map(move |index| byte << (index * bits) >> (8 - bits)))
}
