//! Maps the axes of an N-dimensional array to x, y, z and frames.

use glam::DAffine3;

use super::payload::Frames;
use super::request::{Axes, Request};
use isomarch_core::error::{Result, bail};
use isomarch_core::grid::{Content, Header, Placement, SampleType};
use isomarch_core::hint::{AXES, FRAME};

/// An array as a format declares it.
pub struct Array<'a> {
    pub shape: &'a [usize],
    pub first_is_fastest: bool,
    pub sample_type: SampleType,
}

impl Array<'_> {
    /// The header of the requested frame. `default` is the axis order, such as `zyx`, if the user gives none.
    pub fn header(&self, request: &Request, default: &str) -> Result<(Header, Frames)> {
        self.header_of(self.named(request, default)?, request)
    }

    /// Like `header`, for a format that names the axes itself.
    pub fn header_as(&self, names: &str, request: &Request) -> Result<(Header, Frames)> {
        self.header_of(names.chars().zip(self.shape.iter().copied()).collect(), request)
    }

    fn header_of(&self, mut axes: Vec<(char, usize)>, request: &Request) -> Result<(Header, Frames)> {
        if !self.first_is_fastest {
            axes.reverse();
        }
        let mut spatial = Vec::new();
        let mut frames = Frames::ONE;
        for (name, size) in axes {
            if let Some(axis) = "xyz".find(name) {
                spatial.push((axis, size));
            } else if size != 1 {
                if frames.count != 1 && frames.after_axes != spatial.len() {
                    bail!(
                        Unsupported,
                        "time and channel axes that are not adjacent are not read; save one channel on its own"
                    );
                }
                frames = Frames { count: frames.count.saturating_mul(size), after_axes: spatial.len(), index: 0 };
            }
        }
        frames.index = request.frame_of(frames.count)?;
        let absent: Vec<_> = (0..3).filter(|axis| spatial.iter().all(|(named, _)| named != axis)).collect();
        spatial.extend(absent.into_iter().map(|axis| (axis, 1)));
        // Moving an axis of size 1 does not change the layout. Put such axes last, so that a 2D grid is one
        // plane.
        frames.after_axes = spatial[..frames.after_axes].iter().filter(|&&(_, size)| size != 1).count();
        if frames.after_axes == spatial.iter().filter(|&&(_, size)| size != 1).count() {
            frames.after_axes = 3;
        }
        spatial.sort_by_key(|&(_, size)| size == 1);

        let mut named_axes = [0; 3];
        (0..3).for_each(|stored| named_axes[spatial[stored].0] = stored);
        let header = Header {
            placement: Placement::new(DAffine3::IDENTITY, named_axes),
            content: Content::Bare,
            frames: frames.count,
            ..Header::new([0, 1, 2].map(|stored| spatial[stored].1), self.sample_type)?
        };
        Ok((header, frames))
    }

    /// The name and size of each axis. Surplus axes of size 1 are dropped.
    pub fn named(&self, request: &Request, default: &str) -> Result<Vec<(char, usize)>> {
        let mut shape = self.shape.to_vec();
        let wanted = request.axes.as_ref().map_or(3, |axes| axes.0.len());
        // Drop batch and channel axes of size 1, which machine learning code often leaves in.
        while let Some(single) = shape.iter().position(|&size| size == 1).filter(|_| shape.len() > wanted) {
            shape.remove(single);
        }
        let names = match (&request.axes, shape.len()) {
            (_, 0 | 1) => {
                bail!(Unsupported, "an array of shape {shape:?} is not a grid; save it with two or three axes")
            }
            (Some(Axes(names)), count) if names.len() == count => names.clone(),
            (Some(Axes(names)), _) => {
                bail!(OptionMismatch, "{AXES} {names} does not fit an array of shape {:?}", self.shape)
            }
            (None, 2) => default.replace('z', ""),
            (None, 3) => default.into(),
            (None, _) => bail!(
                OptionMismatch,
                "the array has shape {:?}; name its axes with {AXES}, such as {default}t or t{default}, \
                 and choose along t with {FRAME}",
                self.shape
            ),
        };
        Ok(names.chars().zip(shape).collect())
    }
}
