//! What one file is: its series, its role in a study, and its slices.

use std::sync::Arc;

use dicom_dictionary_std::tags;

use super::dataset::DataSet;
use super::format::is_colour;
use super::parser::{self, PixelData};
use super::segmentation::Segments;
use super::slice::Slice;
use crate::Input;
use crate::input::LazyInput;
use isomarch_core::error::{InFile, Result, error};

/// The SOP Class UID of a DICOMDIR.
pub const DIRECTORY: &str = "1.2.840.10008.1.3.10";

pub const STRUCTURE_SET: &str = "structure set";
pub const SEGMENTATION: &str = "segmentation";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    Scan,
    /// A grey image that is read if it is asked for, or if there is no scan.
    Beside(&'static str),
    /// What is no grey image.
    Other(&'static str),
}

/// What the files of one series share. A field is empty if the file breaks off before it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Identity {
    pub uid: String,
    /// The SOP Class UID.
    pub class: String,
    pub role: Role,
}

pub struct Instance {
    pub identity: Identity,
    pub number: String,
    pub title: String,
    /// Each segmentation numbers its own segments, so it is a volume of its own, and this tells them apart.
    pub volume: String,
    pub frames: usize,
    pub frame_of_reference: String,
    /// The attributes of a structure set.
    pub structures: Option<Arc<DataSet>>,
    /// An error matters only if this file's series is the one to be read.
    pub content: Result<(Vec<Slice>, Option<Segments>)>,
}

impl Instance {
    /// `input` is the file, opened.
    pub fn of(file: LazyInput, input: &Input) -> Self {
        let mut object = DataSet::default();
        let data = parser::parse(input, &mut object);
        let either = |tags: [_; 2]| tags.map(|tag| object.text(tag)).into_iter().find(|text| !text.is_empty());
        let class = either([tags::SOP_CLASS_UID, tags::MEDIA_STORAGE_SOP_CLASS_UID]).unwrap_or_default();
        let role = role(&object, &class, &data);
        let has_structures = role == Role::Other(STRUCTURE_SET) && data.is_ok();
        let content = data.and_then(|data| match (data, role) {
            (Some(data), _) => Ok((Slice::all_of(file, input, &object, data)?, Segments::of(&object)?)),
            (None, _) if !object.bytes(tags::PIXEL_DATA_PROVIDER_URL).is_empty() => {
                Err(error!(Unsupported, "the pixel data is on a JPIP server; export the series with its pixels"))
            }
            (None, Role::Other("no image")) => {
                Err(error!(Unsupported, "this DICOM file has no image; name the folder of a series"))
            }
            (None, Role::Other(what)) => {
                Err(error!(Unsupported, "this DICOM file ({what}) has no image; name the folder of a series"))
            }
            (None, _) => Err(error!(Malformed, "this is an image without pixel data; it is truncated, or a header")),
        });
        let is_segmentation = role == Role::Beside(SEGMENTATION);
        let volume =
            either([tags::CONCATENATION_UID, tags::SOP_INSTANCE_UID]).filter(|_| is_segmentation || has_structures);
        Self {
            identity: Identity { uid: object.text(tags::SERIES_INSTANCE_UID), class, role },
            frame_of_reference: object.text(tags::FRAME_OF_REFERENCE_UID),
            number: object.text(tags::SERIES_NUMBER),
            title: either([tags::SERIES_DESCRIPTION, tags::STRUCTURE_SET_LABEL]).unwrap_or_default(),
            volume: volume.unwrap_or_default(),
            frames: object.count(tags::NUMBER_OF_FRAMES).ok().flatten().unwrap_or(1).clamp(1, 1 << 20),
            content: content.in_file(&input.name),
            structures: has_structures.then(|| Arc::new(object)),
        }
    }
}

fn role(object: &DataSet, class: &str, data: &Result<Option<PixelData>>) -> Role {
    let storage = class.strip_prefix("1.2.840.10008.5.1.4.1.1.").unwrap_or_default();
    // A file that breaks off may have lost its position.
    let is_placed = data.is_err()
        || !object.text(tags::IMAGE_POSITION_PATIENT).is_empty()
        || !object.items(tags::PER_FRAME_FUNCTIONAL_GROUPS_SEQUENCE).is_empty();
    let lacks_image = matches!(data, Ok(None)) && object.bytes(tags::BITS_ALLOCATED).is_empty();
    let is_type = |term| object.has_term(tags::IMAGE_TYPE, term);
    match storage.split_once('.').unwrap_or((storage, "")) {
        _ if class == DIRECTORY => Role::Other("directory"),
        ("88", _) => Role::Other("report"),
        ("104", _) => Role::Other("document"),
        ("11", _) => Role::Other("presentation state"),
        ("481", "3") => Role::Other(STRUCTURE_SET),
        ("481", "5" | "8") => Role::Other("plan"),
        ("481", "2") if lacks_image => Role::Other("dose statistics"),
        _ if lacks_image => Role::Other("no image"),
        _ if is_colour(object) => Role::Other("colour picture"),
        ("481", "2") => Role::Beside("dose"),
        _ if !object.text(tags::SEGMENTATION_TYPE).is_empty() => Role::Beside(SEGMENTATION),
        _ if is_type("LOCALIZER") || is_type("SCOUT") => Role::Beside("localizer"),
        _ if is_type("SCREEN SAVE") => Role::Beside("screenshot"),
        ("7", _) if !is_placed => Role::Beside("screenshot"),
        ("1" | "12", _) | ("481", "1") if !is_placed => Role::Beside("radiograph"),
        _ if object.pointers(tags::FRAME_INCREMENT_POINTER).contains(&tags::ANGULAR_VIEW_VECTOR) => {
            Role::Other("projections")
        }
        _ => Role::Scan,
    }
}
