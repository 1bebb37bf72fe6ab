//! Input files, built from their formats' specifications.

use std::io::Write;

use ndarray::{Array, Array3, Dimension};

pub trait Number: bytemuck::Pod {
    const NUMPY: &str;
    const NIFTI: i16;

    fn bytes(self, big_endian: bool) -> Vec<u8> {
        let mut bytes = bytemuck::bytes_of(&self).to_vec();
        if big_endian != cfg!(target_endian = "big") {
            bytes.reverse();
        }
        bytes
    }
}

macro_rules! numbers {
    ($($type:ty: $numpy:literal $nifti:literal),*) => {$(
        impl Number for $type {
            const NUMPY: &str = $numpy;
            const NIFTI: i16 = $nifti;
        }
    )*};
}
numbers!(u8: "u1" 2, i8: "i1" 256, u16: "u2" 512, i16: "i2" 4, u32: "u4" 768, i32: "i4" 8, u64: "u8" 1280);
numbers!(i64: "i8" 1024, half::f16: "f2" 0, f32: "f4" 16, f64: "f8" 64);

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(vec![], flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn npy_with_header(descr: &str, fortran: bool, shape: &[usize], samples: &[u8]) -> Vec<u8> {
    let shape: String = shape.iter().map(|size| format!("{size}, ")).collect();
    let order = if fortran { "True" } else { "False" };
    let header = format!("{:117}\n", format!("{{'descr': {descr}, 'fortran_order': {order}, 'shape': ({shape}), }}"));
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), samples].concat()
}

/// The samples of a float32 `.npy` file in C order.
pub fn read_npy(bytes: &[u8]) -> ndarray::ArrayD<f32> {
    let (header, samples) = bytes.split_at(10 + usize::from(bytes[8]));
    let header = String::from_utf8_lossy(header);
    assert!(header.contains("'<f4'") && header.contains("False"), "{header}");
    let shape =
        Vec::from_iter(header.split(['(', ')']).nth(1).unwrap().split(", ").map(|size| size.parse::<usize>().unwrap()));
    Array::from_shape_vec(shape, samples.as_chunks().0.iter().map(|&sample| f32::from_le_bytes(sample)).collect())
        .unwrap()
}

/// Little-endian, in C order.
pub fn npy<T: Number, D: Dimension>(array: &Array<T, D>) -> Vec<u8> {
    let samples: Vec<u8> = array.iter().flat_map(|sample| sample.bytes(false)).collect();
    npy_with_header(&format!("'<{}'", T::NUMPY), false, array.shape(), &samples)
}

#[derive(Clone, Default)]
pub struct Nifti {
    pub version_2: bool,
    pub big_endian: bool,
    pub pair: bool,
    pub sform: Option<[[f64; 4]; 3]>,
    /// The quaternion's b, c and d, then the offset.
    pub qform: Option<[f64; 6]>,
    /// The handedness, then the steps.
    pub pixdim: [f64; 4],
    pub slope_and_intercept: [f64; 2],
    pub intent: i16,
}

impl Nifti {
    pub fn with_affine(rows: [[f64; 4]; 3]) -> Self {
        Self { sform: Some(rows), ..Self::default() }
    }

    pub fn identity() -> Self {
        Self::with_affine([[1.0, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0]])
    }

    pub fn file<T: Number>(&self, samples: &Array3<T>) -> Vec<u8> {
        self.frames(std::slice::from_ref(samples)).concat()
    }

    /// The header, and the samples.
    pub fn frames<T: Number>(&self, frames: &[Array3<T>]) -> [Vec<u8>; 2] {
        let (big, wide) = (self.big_endian, self.version_2);
        let size = if wide { 540 } else { 348 };
        let mut header = vec![0; size + 4];
        let mut put = |offsets: [usize; 2], bytes: Vec<u8>| {
            header[offsets[usize::from(wide)]..][..bytes.len()].copy_from_slice(&bytes)
        };
        let reals = |values: &[f64]| {
            values.iter().flat_map(|&x| if wide { x.bytes(big) } else { (x as f32).bytes(big) }).collect()
        };
        let code = |code: i16| if wide { i32::from(code).bytes(big) } else { code.bytes(big) };

        let (nx, ny, nz) = frames[0].dim();
        let dim = [4, nx, ny, nz, frames.len(), 1, 1, 1]
            .map(|n| if wide { (n as i64).bytes(big) } else { (n as i16).bytes(big) });
        let offset = if self.pair { 0 } else { size + 4 };
        put([0, 0], (size as i32).bytes(big));
        put([344, 4], vec![b'n', if self.pair { b'i' } else { b'+' }, if wide { b'2' } else { b'1' }]);
        put([40, 16], dim.concat());
        put([68, 504], code(self.intent));
        put([70, 12], T::NIFTI.bytes(big));
        put([76, 104], reals(&self.pixdim));
        put([108, 168], if wide { (offset as i64).bytes(big) } else { (offset as f32).bytes(big) });
        put([112, 176], reals(&self.slope_and_intercept));
        put([123, 500], if wide { code(2) } else { vec![2] });
        put([252, 344], [code(self.qform.is_some().into()), code(self.sform.is_some().into())].concat());
        put([256, 352], reals(&self.qform.unwrap_or_default()));
        put([280, 400], reals(self.sform.unwrap_or_default().as_flattened()));
        [header, frames.iter().flat_map(|frame| frame.t()).flat_map(|sample| sample.bytes(big)).collect()]
    }
}
