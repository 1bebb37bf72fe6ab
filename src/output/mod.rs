//! Writes a model, or a mesh that streams, as files and pictures.

pub mod grids;
mod masks;
pub mod meshes;
pub mod pattern;
pub mod pictures;
pub mod writing;

use std::io::{Seek, Write};
use std::path::Path;

use self::meshes::{MeshOutputs, write_to_sink};
use self::pattern::Variety;
use crate::options::{LIKE, MeshFormat, WriteOptions};
use crate::run::Model;
use isomarch_core::error::{Result, bail};
use isomarch_core::mesh::Surface;
use isomarch_formats::{Target, Targets};
use isomarch_ops::render::RenderOptions;

impl Model {
    /// Writes a file, which appears whole or not at all. Its extension picks the format, or with `.png` a picture, and missing folders are made.
    /// A field in the path, as in [`Pipeline::write`](crate::Pipeline::write), gives several files.
    ///
    /// # Errors
    ///
    /// If the format is not known or cannot hold the model, the path is one of the inputs, or writing fails.
    pub fn write(&self, path: impl AsRef<Path>, options: &WriteOptions) -> Result<()> {
        let target = Target::Path(path.as_ref().into());
        if let Some(like) = &options.like {
            return self.write_masks(like, &Targets { all: vec![target], format: None, ascii: false }, false).map(drop);
        }
        if target.has_extension("png") && options.format.is_none() {
            return self.write_pictures(&[target], &RenderOptions::default());
        }
        let outputs = MeshOutputs::new(vec![target], options)?;
        let any = |has: fn(&Surface) -> bool| self.surfaces.iter().any(has);
        let variety = Variety {
            labels: any(|surface| surface.label.is_some()),
            frames: any(|surface| surface.identity.frame.is_some()),
            bodies: any(|surface| surface.identity.body.is_some()),
            inputs: false,
            levels: false,
        };
        outputs.check(&self.inputs, variety, self.surfaces.len() > 1 && !variety.labels)?;
        outputs.write(self)
    }

    /// Writes the bytes of a file to `out`, in the options' format or else as PLY.
    ///
    /// # Errors
    ///
    /// If the format cannot hold the model, or writing fails.
    pub fn write_to(&self, mut out: impl Write + Seek + Send, options: &WriteOptions) -> Result<()> {
        if options.like.is_some() {
            bail!(InvalidOptions, "{LIKE} needs a path, whose extension picks the format");
        }
        write_to_sink(self, options.format.unwrap_or(MeshFormat::Ply), options, &mut out)
    }
}
