//! The little-endian numbers, strings and metadata of an OpenVDB file.

use std::collections::BTreeMap;
use std::io;

use glam::{DVec3, IVec3};

use isomarch_core::error::Result;

/// The bytes that are yet to be read.
pub struct Cursor<'a>(pub &'a [u8]);

macro_rules! numbers {
    ($($type:ident),*) => {$(
        pub fn $type(&mut self) -> Result<$type> {
            Ok($type::from_le_bytes(bytemuck::pod_read_unaligned(self.take(size_of::<$type>())?)))
        }
    )*};
}

impl<'a> Cursor<'a> {
    numbers!(u8, u32, i32, i64, f64);

    pub fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        Ok(self.0.split_off(..count).ok_or(io::Error::from(io::ErrorKind::UnexpectedEof))?)
    }

    pub fn string(&mut self) -> Result<String> {
        let length = self.u32()?;
        Ok(String::from_utf8_lossy(self.take(length as usize)?).into())
    }

    pub fn vector(&mut self) -> Result<DVec3> {
        Ok(DVec3::new(self.f64()?, self.f64()?, self.f64()?))
    }

    /// Indices in storage order, in which z runs fastest.
    pub fn indices(&mut self) -> Result<IVec3> {
        let [x, y, z] = [self.i32()?, self.i32()?, self.i32()?];
        Ok(IVec3::new(z, y, x))
    }

    /// The entries whose values are strings.
    pub fn metadata(&mut self) -> Result<BTreeMap<String, String>> {
        let mut entries = BTreeMap::new();
        for _ in 0..self.u32()? {
            let (name, kind, value) = (self.string()?, self.string()?, self.string()?);
            entries.extend((kind == "string").then_some((name, value)));
        }
        Ok(entries)
    }
}
