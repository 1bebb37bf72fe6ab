//! The types that a sample can have.

use bytemuck::Pod;
use half::f16;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SampleType {
    /// A byte that is 0 or 1.
    Bool,
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    U64,
    I64,
    F16,
    F32,
    F64,
}

/// Evaluates the expression with `$T` standing for the Rust type of the samples.
#[macro_export]
macro_rules! with_sample_type {
    ($sample_type:expr, $T:ident => $body:expr) => {
        $crate::grid::with_sample_type!(@ $sample_type, $T, $body, Bool u8, U8 u8, I8 i8, U16 u16, I16 i16,
            U32 u32, I32 i32, U64 u64, I64 i64, F16 $crate::grid::f16, F32 f32, F64 f64)
    };
    (@ $sample_type:expr, $T:ident, $body:expr, $($variant:ident $type:ty),*) => {
        match $sample_type {
            $($crate::grid::SampleType::$variant => {
                type $T = $type;
                $body
            })*
        }
    };
}
pub use with_sample_type;

/// Each type with its NumPy name, and NumPy's kind character.
const NAMES: [(SampleType, &str, char); 12] = [
    (SampleType::Bool, "bool", 'b'),
    (SampleType::U8, "uint8", 'u'),
    (SampleType::I8, "int8", 'i'),
    (SampleType::U16, "uint16", 'u'),
    (SampleType::I16, "int16", 'i'),
    (SampleType::U32, "uint32", 'u'),
    (SampleType::I32, "int32", 'i'),
    (SampleType::U64, "uint64", 'u'),
    (SampleType::I64, "int64", 'i'),
    (SampleType::F16, "float16", 'f'),
    (SampleType::F32, "float32", 'f'),
    (SampleType::F64, "float64", 'f'),
];

impl SampleType {
    /// The value of a label that `to_label` has given. It keeps the bits of a `u64`.
    pub fn label_value(self, label: i64) -> i128 {
        if self == Self::U64 { (label as u64).into() } else { label.into() }
    }

    pub fn all() -> impl Iterator<Item = Self> {
        NAMES.into_iter().map(|(sample_type, ..)| sample_type)
    }

    /// The type of this kind (`b`, `u`, `i` or `f`) and size in bytes.
    pub fn of_kind(kind: char, size: usize) -> Option<Self> {
        Self::all().find(|sample_type| sample_type.kind() == kind && sample_type.size() == size)
    }

    /// Parses a NumPy or Rust type name. `u8` and `i8` have Rust's meaning, one byte, and not NumPy's.
    pub fn named(name: &str) -> Result<Self, String> {
        let names = |each: Self| [each.name().into(), format!("{}{}", each.kind(), 8 * each.size())];
        let found = Self::all().find(|&each| names(each).contains(&name.to_lowercase()));
        found.ok_or_else(|| format!("the types are {}", Vec::from_iter(Self::all().map(Self::name)).join(", ")))
    }

    pub fn name(self) -> &'static str {
        NAMES[self as usize].1
    }

    pub fn kind(self) -> char {
        NAMES[self as usize].2
    }

    pub fn size(self) -> usize {
        with_sample_type!(self, T => size_of::<T>())
    }

    pub fn is_float(self) -> bool {
        self.kind() == 'f'
    }

    pub fn swap_bytes(self, bytes: &mut [u8]) {
        fn swap<T: Pod>(bytes: &mut [u8], swap: impl Fn(T) -> T) {
            bytemuck::cast_slice_mut(bytes).iter_mut().for_each(|value| *value = swap(*value));
        }
        match self.size() {
            // An empty buffer need not be aligned, so it cannot be cast.
            _ if bytes.is_empty() => {}
            2 => swap(bytes, u16::swap_bytes),
            4 => swap(bytes, u32::swap_bytes),
            8 => swap(bytes, u64::swap_bytes),
            _ => {}
        }
    }
}

pub trait Sample: Pod + PartialOrd + Send + Sync {
    const IS_FLOAT: bool;
    /// The ranks of the least and the greatest value. Ranks number all values except NaN consecutively, in
    /// rising order. An integer is its own rank.
    const RANKS: (i128, i128);

    fn from_rank(rank: i128) -> Self;
    fn to_f64(self) -> f64;
    /// The nearest whole number; 0 for NaN. The upper half of `u64` wraps around.
    fn to_label(self) -> i64;
    /// The nearest value.
    fn from_f64(value: f64) -> Self;
}

macro_rules! integer_samples {
    ($($type:ty),*) => {$(
        impl Sample for $type {
            const IS_FLOAT: bool = false;
            const RANKS: (i128, i128) = (<$type>::MIN as i128, <$type>::MAX as i128);

            fn from_rank(rank: i128) -> Self {
                rank as Self
            }

            #[inline(always)]
            fn to_f64(self) -> f64 {
                self as f64
            }

            #[inline(always)]
            fn to_label(self) -> i64 {
                self as i64
            }

            fn from_f64(value: f64) -> Self {
                value.round() as Self
            }
        }
    )*};
}
integer_samples!(u8, i8, u16, i16, u32, i32, u64, i64);

macro_rules! float_samples {
    ($($type:ty => $narrow:expr),*) => {$(
        impl Sample for $type {
            const IS_FLOAT: bool = true;
            const RANKS: (i128, i128) = (!(<$type>::INFINITY.to_bits() as i128), <$type>::INFINITY.to_bits() as i128);

            fn from_rank(rank: i128) -> Self {
                if rank < 0 { -Self::from_bits(!rank as _) } else { Self::from_bits(rank as _) }
            }

            #[inline(always)]
            fn to_f64(self) -> f64 {
                self.into()
            }

            #[inline(always)]
            fn to_label(self) -> i64 {
                // Unlike `round`, this needs no library call on baseline x86.
                let value = Sample::to_f64(self);
                if value.abs() < 1e15 { (value + 0.5_f64.copysign(value)) as i64 } else { value as i64 }
            }

            fn from_f64(value: f64) -> Self {
                $narrow(value)
            }
        }
    )*};
}
float_samples!(f16 => f16::from_f64, f32 => |value| value as f32, f64 => f64::from);

#[test]
fn an_empty_buffer_is_swapped_wherever_it_lies() {
    let mut words = [0u64];
    let misaligned = &mut bytemuck::cast_slice_mut::<_, u8>(&mut words)[1..1];
    SampleType::all().for_each(|sample_type| sample_type.swap_bytes(misaligned));
}
