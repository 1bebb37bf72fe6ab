//! BigDataViewer's views, which the XML file beside them places.

use std::path::Path;

use glam::{DAffine3, DMat3, DVec3};
use roxmltree::{Document, Node};
use rust_hdf5::H5File;

use super::{Layout, attributes};
use crate::Input;
use crate::entries::numbers;
use isomarch_core::error::{InFile, Result, error};
use isomarch_core::geometry::{CoordinateSystem, Unit, from_rows};

/// The finest level of the first view.
pub const FIRST: &str = "t00000/s00/0/cells";

#[derive(Clone, Copy)]
pub struct View {
    time: usize,
    setup: usize,
    level: usize,
}

impl View {
    pub fn of(name: &str) -> Option<Self> {
        let [time, setup, level, "cells"] = Vec::from_iter(name.trim_matches('/').split('/'))[..] else { return None };
        let number = |name: &str, prefix| name.strip_prefix(prefix)?.parse().ok();
        Some(Self { time: number(time, "t")?, setup: number(setup, "s")?, level: number(level, "")? })
    }

    pub fn is_signed(self, file: &H5File) -> bool {
        attributes::of_group(file, &format!("s{:02}", self.setup)).text("dataType") == "int16"
    }

    /// `None` if there is no XML file.
    pub fn layout(self, input: &Input, file: &H5File, shape: &[usize]) -> Result<Option<Layout>> {
        let path = input.path().unwrap_or(Path::new("")).with_extension("xml");
        let Some(name) = path.file_name().filter(|_| path.is_file() && shape.len() == 3) else { return Ok(None) };
        let xml = input.companion(name)?;
        let text = xml.text()?;
        let placed = Document::parse(&text).ok().and_then(|document| self.placement(document.root()));
        let faulty =
            || error!(Malformed, "it does not place this view; export the dataset again, or move the XML file away");
        let (registration, units) = placed.ok_or_else(faulty).in_file(&xml.name)?;
        let all = attributes::numbers_at(file, &format!("s{:02}/resolutions", self.setup), 1 << 10).unwrap_or_default();
        let factors = all.as_chunks().0.get(self.level).copied().map_or(DVec3::ONE, DVec3::from_array);
        // A coarse voxel lies at the middle of those that it averages.
        let affine =
            registration * DAffine3::from_mat3_translation(DMat3::from_diagonal(factors), (factors - 1.0) / 2.0);
        Ok(Some(Layout {
            axes: "zyx".into(),
            shape: shape.to_vec(),
            affine,
            system: CoordinateSystem { units, ..Default::default() },
        }))
    }

    fn placement(self, root: Node) -> Option<(DAffine3, Option<Unit>)> {
        let is = |text: Option<&str>, number: usize| text.is_some_and(|text| text.trim().parse() == Ok(number));
        let is_own =
            |node: &Node| is(node.attribute("timepoint"), self.time) && is(node.attribute("setup"), self.setup);
        let matrix = |node: Node| Some(from_rows(*numbers(node.text()?)?.as_chunks().0.first_chunk()?));
        // The last is applied first.
        let steps =
            named(named(root, "ViewRegistration").find(is_own)?, "affine").map(matrix).collect::<Option<Vec<_>>>()?;
        let (calibration, all) = (steps.last()?, steps.iter().fold(DAffine3::IDENTITY, |all, &step| all * step));

        let text = |node, name| named(node, name).next()?.text();
        let voxel = named(root, "ViewSetup")
            .find(|&setup| is(text(setup, "id"), self.setup))
            .and_then(|setup| named(setup, "voxelSize").next());
        let unit = voxel.and_then(|voxel| Unit::named(text(voxel, "unit")?));
        let width = voxel.and_then(|voxel| numbers(text(voxel, "size")?)?.first().copied()).filter(|_| unit.is_some());
        // BigStitcher's calibration makes a voxel 1 wide.
        let scale = width.map_or(1.0, |width| width / calibration.matrix3.x_axis.length());
        Some((DAffine3::from_scale(DVec3::splat(scale)) * all, unit))
    }
}

fn named<'a, 'i>(node: Node<'a, 'i>, name: &'static str) -> impl Iterator<Item = Node<'a, 'i>> {
    node.descendants().filter(move |node| node.has_tag_name(name))
}
