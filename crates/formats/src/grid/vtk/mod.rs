//! VTK's images, in the legacy format and in XML.

mod attribute;
pub mod ghosts;
pub mod legacy;
pub mod xml;
