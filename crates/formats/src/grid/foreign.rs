//! Says what a file seems to be, when it is of no format that is read.

use crate::{Input, text};
use isomarch_core::error::{Error, error};
use isomarch_core::hint::{DTYPE, SHAPE};

const MICROSCOPE: &str = "export it as OME-TIFF, as Fiji or bfconvert does";
const SCAN: &str = "convert it to NIfTI or NRRD";
const MAP: &str = "convert it to GeoTIFF or NetCDF, as gdal_translate does";
const DENSITY: &str = "save it as MRC, as ChimeraX does";
const PICTURE: &str = "save it as PNG or TIFF";
const MESH: &str = "export it as STL, PLY, OBJ, GLB or 3MF";
const CELLS: &str = "resample it to an image or extract its surface, as ParaView does";
const POINTS: &str = "interpolate a grid or reconstruct a surface first";
const ATOMS: &str = "compute a density on a grid, and save that as a cube file or MRC";
const ARRAY: &str = "save the array as .npy";

/// The first bytes, what they mean, and the way out.
const SIGNATURES: &[(&[u8], &str, &str)] = &[
    (b"CDF\x01", "NetCDF", "install a build with `--features hdf5`"),
    (b"CDF\x02", "NetCDF", "install a build with `--features hdf5`"),
    (b"CDF\x05", "NetCDF", "install a build with `--features hdf5`"),
    (b"\x89HDF", "HDF5 or NetCDF", "install a build with `--features hdf5`"),
    (b"MATLAB 7.3", "MATLAB's HDF5", "install a build with `--features hdf5`"),
    (b"\x0e\x03\x13\x01", "HDF4", "convert it with `h4toh5`"),
    (b"ZISRAWFILE", "Zeiss CZI", MICROSCOPE),
    (b"\xda\xce\xbe\x0a", "Nikon ND2", MICROSCOPE),
    (b"OLYMPUSRAWFORMAT", "Olympus OIR", MICROSCOPE),
    (b"# AmiraMesh", "AmiraMesh", SCAN),
    (b"# Avizo", "AmiraMesh", SCAN),
    (b"# HyperSurface", "an Amira surface", MESH),
    (b"CTDATA-HEADER", "Scanco ISQ", SCAN),
    (b"AIMDATA", "Scanco AIM", SCAN),
    (b"MATRIX7", "ECAT", SCAN),
    (b"!INTERFILE", "Interfile", SCAN),
    (b"mrtrix image", "an MRtrix image", SCAN),
    (b"# === DATA DESCRIPTION FILE", "Philips PAR/REC", SCAN),
    (b"#INRIMAGE", "INRIMAGE", SCAN),
    (b"##TITLE=", "JCAMP-DX", SCAN),
    (b"SIMPLE  =", "FITS", ARRAY),
    (b"GRIB", "GRIB", MAP),
    (b"ENVI", "an ENVI header", MAP),
    (b"EHFA_HEADER_TAG", "ERDAS Imagine", MAP),
    (b"DSAA", "a Surfer grid", MAP),
    (b"DSBB", "a Surfer grid", MAP),
    (b"DSRB", "a Surfer grid", MAP),
    (b"north:", "a GRASS grid", MAP),
    (b"MTZ ", "MTZ reflections", "compute a map, as gemmi sf2map does"),
    (b"GRID_PARAMETER_FILE", "an AutoDock map", DENSITY),
    (b"NanoVDB", "NanoVDB", "convert it to OpenVDB with nanovdb_convert"),
    (b"IMODV1.2", "an IMOD model", MESH),
    (b"\xff\xff\xfecreated", "a FreeSurfer surface", MESH),
    (b"Kaydara FBX", "FBX", MESH),
    (b"BLENDER", "a Blender file", MESH),
    (b"PXR-USDC", "USD", MESH),
    (b"#usda", "USD", MESH),
    (b"#VRML", "VRML", MESH),
    (b"ISO-10303-21", "STEP", MESH),
    (b"DRACO", "a Draco mesh", MESH),
    (b"OFF\n", "an OFF mesh", MESH),
    (b"OFF\r", "an OFF mesh", MESH),
    (b"$MeshFormat", "a Gmsh mesh", CELLS),
    (b"MeshVersionFormatted", "a Medit mesh", CELLS),
    (b"#!TDV", "Tecplot", CELLS),
    (b"LASF", "a LAS point cloud", POINTS),
    (b"ASTM-E57", "an E57 point cloud", POINTS),
    (b"# .PCD", "a PCD point cloud", POINTS),
];

/// Extensions, what they mean, and the way out.
const EXTENSIONS: &[(&str, &str, &str)] = &[
    ("lif lof", "Leica's format", MICROSCOPE),
    ("oib oif vsi", "Olympus's format", MICROSCOPE),
    ("dm3 dm4", "Gatan's format", MICROSCOPE),
    ("ics ids", "ICS", MICROSCOPE),
    ("txm txrm", "Zeiss Xradia's format", MICROSCOPE),
    ("head brik", "AFNI's format", SCAN),
    ("gipl", "GIPL", SCAN),
    ("vgi vgl", "VGStudio's format", SCAN),
    ("sgy segy", "SEG-Y", ARRAY),
    ("pkl pickle pt pth", "a Python pickle", ARRAY),
    ("parquet feather xlsx xls ods", "a table that is not text", "save it as CSV"),
    ("jp2 j2k pgm ppm pbm pnm exr tga", "a picture", PICTURE),
    ("hgt bil dem dt1 dt2 sdat gpkg", "a raster map", MAP),
    ("xplor cns dsn6 omap brix situs sit spi", "a density map", DENSITY),
    ("pdb cif mol mol2 gro pqr fchk molden", "a molecule", ATOMS),
    ("off dae x3d gii 3ds amf iges igs dxf", "a mesh or a drawing", MESH),
    ("xdmf xmf case foam inp exo cgns", "a simulation's result", CELLS),
    ("pts ptx", "a point cloud", POINTS),
];

fn refusal(what: &str, way_out: &str) -> Error {
    error!(Unsupported, "this seems to be {what}, which is not read; {way_out}")
}

/// For first bytes that say more than a file's name does.
pub fn by_signature(head: &[u8]) -> Option<Error> {
    if head.get(128..132) == Some(b"DICM") {
        return Some(refusal("DICOM", "install a build with `--features dicom`"));
    }
    // A table's heading may start with the same letters, but goes on to a separator.
    let first_line = head.split(|&byte| byte == b'\n').next().unwrap_or_default();
    let is_heading = text::is_plain(head) && first_line.iter().any(|byte| b",;\t".contains(byte));
    let known = SIGNATURES.iter().find(|(signature, ..)| head.starts_with(signature) && !is_heading);
    known
        .map(|(_, what, way_out)| refusal(what, way_out))
        .or_else(|| is_molecule(head).then(|| refusal("a molecule", ATOMS)))
}

/// For a file whose name is of no format that is read.
pub fn by_name_or_kind(input: &Input, head: &[u8]) -> Option<Error> {
    let known = EXTENSIONS.iter().find(|(ends, ..)| ends.split(' ').any(|end| input.has_extension(end)));
    known.map(|(_, what, way_out)| refusal(what, way_out)).or_else(|| {
        let kind = infer::get(head)?;
        let way_out = match kind.matcher_type() {
            infer::MatcherType::Image => PICTURE,
            infer::MatcherType::Archive => "if it is an archive, unpack it first",
            _ => "give a grid or a mesh",
        };
        Some(refusal(&kind.extension().to_uppercase(), way_out))
    })
}

/// Only bytes that are no text can be a raw grid.
pub fn unknown(head: &[u8], formats: &str) -> Error {
    match text::is_plain(head) {
        true => {
            error!(Unsupported, "this text is not a grid in a known format ({formats}); if it is a table, name it .csv")
        }
        false => error!(
            Unsupported,
            "not a grid in a known format ({formats}); if it has no header, give {SHAPE} NX,NY,NZ {DTYPE} TYPE"
        ),
    }
}

/// Chemists' `.xyz`: a count, a comment, and then an element and its place on each line.
fn is_molecule(head: &[u8]) -> bool {
    let text = text::decode(head);
    let is_atom = |(_, line): (usize, &str)| {
        let words = Vec::from_iter(line.split_whitespace());
        words.len() >= 4
            && words[0].len() <= 2
            && words[0].starts_with(char::is_uppercase)
            && text::number(words[1]).is_some()
    };
    text::lines(&text).next().is_some_and(|(_, line)| line.parse::<u32>().is_ok())
        && text::lines(&text).find(|&(line, _)| line > 2).is_some_and(is_atom)
}
