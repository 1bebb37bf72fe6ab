//! The numbers of the tags that are read.

pub const NEW_SUBFILE_TYPE: u16 = 254;
pub const SUBFILE_TYPE: u16 = 255;
pub const IMAGE_WIDTH: u16 = 256;
pub const IMAGE_LENGTH: u16 = 257;
pub const BITS_PER_SAMPLE: u16 = 258;
pub const COMPRESSION: u16 = 259;
pub const PHOTOMETRIC: u16 = 262;
pub const FILL_ORDER: u16 = 266;
pub const IMAGE_DESCRIPTION: u16 = 270;
pub const STRIP_OFFSETS: u16 = 273;
pub const ORIENTATION: u16 = 274;
pub const SAMPLES_PER_PIXEL: u16 = 277;
pub const ROWS_PER_STRIP: u16 = 278;
pub const STRIP_BYTE_COUNTS: u16 = 279;
pub const X_RESOLUTION: u16 = 282;
pub const Y_RESOLUTION: u16 = 283;
pub const PLANAR_CONFIGURATION: u16 = 284;
pub const RESOLUTION_UNIT: u16 = 296;
pub const PAGE_NUMBER: u16 = 297;
pub const SOFTWARE: u16 = 305;
pub const PREDICTOR: u16 = 317;
pub const TILE_WIDTH: u16 = 322;
pub const TILE_LENGTH: u16 = 323;
pub const TILE_OFFSETS: u16 = 324;
pub const TILE_BYTE_COUNTS: u16 = 325;
pub const SUB_IFDS: u16 = 330;
pub const EXTRA_SAMPLES: u16 = 338;
pub const SAMPLE_FORMAT: u16 = 339;
pub const JPEG_TABLES: u16 = 347;
pub const YCBCR_SUBSAMPLING: u16 = 530;
/// SGI's tag for a whole volume in one page.
pub const IMAGE_DEPTH: u16 = 32997;
pub const MODEL_PIXEL_SCALE: u16 = 33550;
/// MetaMorph's UIC1 tag, which has pairs of a key and a value.
pub const METAMORPH_SETTINGS: u16 = 33628;
/// MetaMorph's UIC2 tag, which has a value for each plane.
pub const METAMORPH_PLANES: u16 = 33629;
pub const MODEL_TIEPOINT: u16 = 33922;
pub const MODEL_TRANSFORMATION: u16 = 34264;
pub const FLUOVIEW_HEADER: u16 = 34361;
pub const LSM_INFO: u16 = 34412;
pub const GEO_KEY_DIRECTORY: u16 = 34735;
pub const GDAL_METADATA: u16 = 42112;
pub const GDAL_NO_DATA: u16 = 42113;
pub const MICRO_MANAGER: u16 = 51123;
