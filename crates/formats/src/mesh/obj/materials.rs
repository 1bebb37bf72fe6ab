//! The `.mtl` file beside an OBJ. Of a material, only the diffuse colour counts.

use std::collections::HashMap;

use itertools::Itertools;

use crate::entries::numbers;
use crate::mesh::WriteSettings;
use crate::{Input, Sink, Target, text};
use isomarch_core::error::Result;
use isomarch_core::mesh::{GREY, Surface};

/// The file of materials that goes with an OBJ which is being written.
pub struct Materials {
    pub target: Target,
    name: String,
}

impl Materials {
    /// `None` if no object has a colour of its own, or there is no folder to write in.
    pub fn beside(obj: &Target, surfaces: &[Surface]) -> Option<Self> {
        let Target::Path(path) = obj else { return None };
        let has_colour = surfaces.iter().any(|surface| surface.colour.is_some() && surface.vertex_colours.is_empty());
        // The name stands on a line of the OBJ, where `#` would start a comment.
        let stem = path.file_stem()?.to_string_lossy();
        let name =
            stem.trim().replace(|character: char| character.is_control() || "#\\".contains(character), "_") + ".mtl";
        (has_colour && !obj.is_stream()).then(|| Self { target: Target::Path(path.with_file_name(&name)), name })
    }

    pub fn write_obj(&self, surfaces: &[Surface], settings: WriteSettings, out: &mut dyn Sink) -> Result<()> {
        super::write(surfaces, settings, Some(&self.name), out)
    }

    pub fn write(surfaces: &[Surface], out: &mut dyn Sink) -> Result<()> {
        writeln!(out, "# isomarch")?;
        for surface in surfaces.iter().unique_by(|surface| colour(surface)) {
            let [red, green, blue] = colour(surface).map(|channel| f32::from(channel) / 255.0);
            writeln!(out, "newmtl {}\nKd {red} {green} {blue}\nillum 1", name(surface))?;
        }
        Ok(())
    }
}

/// Viewers multiply vertex colours by the material's.
fn colour(surface: &Surface) -> [u8; 3] {
    if surface.vertex_colours.is_empty() { surface.colour.unwrap_or(GREY) } else { [255; 3] }
}

pub fn name(surface: &Surface) -> String {
    format!("colour-{}", hex::encode(colour(surface)))
}

/// The colour of each material without a texture. OBJ files often come without their library, which is no fault.
pub fn read(obj: &Input, names: &str) -> HashMap<String, [u8; 3]> {
    let (mut colours, mut name) = (HashMap::new(), String::new());
    let names = &names.replace('\\', "/");
    // It is one name with spaces, or several.
    let files = obj
        .companion(names)
        .map_or_else(|_| names.split_whitespace().flat_map(|name| obj.companion(name)).collect(), |only| vec![only]);
    for library in files.iter().flat_map(Input::text) {
        for (keyword, rest) in text::lines(&library).filter_map(|(_, line)| line.split_once(char::is_whitespace)) {
            match (&*keyword.to_lowercase(), rest.split('#').next().and_then(numbers).as_deref()) {
                ("newmtl", _) => name = rest.split_whitespace().join(" "),
                ("kd", Some(&[red, green, blue])) => {
                    _ = colours.insert(name.clone(), [red, green, blue].map(|channel| (255.0 * channel).round() as u8))
                }
                ("map_kd", _) => _ = colours.remove(&std::mem::take(&mut name)),
                _ => {}
            }
        }
    }
    colours
}
