//! An `ndarray` view as a grid.
//!
//! ndarray gathers the planes from any layout. It cannot serve the kernel, which works on runs of 64 samples whose type
//! is known only at run time.

use std::ops::Range;

use glam::DAffine3;
use ndarray::{ArrayView3, Axis, s};

use super::{Content, Grid, Header, Placement, PlaneBuffer, PlaneSource, SampleType};
use crate::error::Result;

/// The element types that an array may have: `bool`, the integers of 8 to 64 bits, `half::f16`,
/// `f32` and `f64`.
pub trait Element: sealed::Element {}

mod sealed {
    pub trait Element: bytemuck::NoUninit + Send + Sync + 'static {
        const TYPE: super::SampleType;
    }
}

macro_rules! elements {
    ($($type:ty => $variant:ident),*) => {$(
        impl Element for $type {}
        impl sealed::Element for $type {
            const TYPE: SampleType = SampleType::$variant;
        }
    )*};
}
elements!(bool => Bool, u8 => U8, i8 => I8, u16 => U16, i16 => I16, u32 => U32, i32 => I32, u64 => U64, i64 => I64);
elements!(half::f16 => F16, f32 => F32, f64 => F64);

impl<'a> Grid<'a> {
    /// The grid whose sample `view[[i, j, k]]` lies at `affine * (i, j, k)`, whatever the view's layout.
    pub fn from_view<T: Element>(view: ArrayView3<'a, T>, affine: DAffine3) -> Result<Self> {
        // Axes of size 1 have arbitrary strides. Treat them as the slowest, so that a 2D array is one plane.
        let mut slowest_first = [0, 1, 2];
        slowest_first.sort_by_key(|&axis| (view.len_of(Axis(axis)) > 1, -view.stride_of(Axis(axis)).abs()));
        let mut named_axes = [0; 3];
        (0..3).for_each(|index| named_axes[slowest_first[index]] = 2 - index);

        let view = view.permuted_axes(slowest_first);
        let (nz, ny, nx) = view.dim();
        let placement = Placement::new(affine, named_axes);
        let header = Header { placement, content: Content::Bare, ..Header::new([nx, ny, nz], T::TYPE)? };
        Ok(Self::new(header, view))
    }
}

impl<T: Element> PlaneSource for ArrayView3<'_, T> {
    fn read<'a>(&'a self, planes: Range<usize>, into: &mut PlaneBuffer<'a>) -> Result<()> {
        let slab = self.slice(s![planes, .., ..]);
        match slab.to_slice() {
            Some(samples) => into.lend(bytemuck::cast_slice::<T, u8>(samples)),
            None => {
                let mut slots = into.fill(slab.len() * size_of::<T>()).chunks_exact_mut(size_of::<T>());
                for (sample, slot) in slab.rows().into_iter().flatten().zip(&mut slots) {
                    slot.copy_from_slice(bytemuck::bytes_of(sample));
                }
            }
        }
        Ok(())
    }
}
