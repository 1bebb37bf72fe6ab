//! Colours at the vertices, and the values that they stand for.

use foldhash::HashMap;

use super::{Surface, TriangleMesh};

/// For a surface that has no colour, in a file that needs one.
pub const GREY: [u8; 3] = [204; 3];

#[derive(Debug, Clone, Default)]
pub struct VertexColours {
    /// In sRGB. Empty, or one for each vertex.
    pub colours: Vec<[u8; 3]>,
    /// Empty, or one for each vertex.
    pub values: Vec<f32>,
    pub scale: Option<ColourScale>,
    /// Where a triangle's corner has another colour than its vertex: by that vertex, and the other two in rising order.
    pub corners: HashMap<[u32; 3], [u8; 3]>,
}

/// How values became colours.
#[derive(Debug, Clone, PartialEq)]
pub struct ColourScale {
    pub colormap: String,
    /// The values at the map's first and last colour.
    pub range: [f64; 2],
}

impl VertexColours {
    pub fn new(colours: Vec<[u8; 3]>) -> Self {
        Self { colours, ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.colours.is_empty()
    }

    /// Those of these vertices, in this order.
    pub fn select(&self, vertices: impl Iterator<Item = usize> + Clone) -> Self {
        fn pick<T: Copy>(all: &[T], vertices: impl Iterator<Item = usize>) -> Vec<T> {
            if all.is_empty() { vec![] } else { vertices.map(|vertex| all[vertex]).collect() }
        }
        let colours = pick(&self.colours, vertices.clone());
        Self { colours, values: pick(&self.values, vertices), scale: self.scale.clone(), ..Self::default() }
    }

    /// At the corners of a triangle. There must be colours.
    pub fn of_triangle(&self, triangle: [u32; 3]) -> [[u8; 3]; 3] {
        corner_keys(triangle).map(|key| *self.corners.get(&key).unwrap_or(&self.colours[key[0] as usize]))
    }

    /// Those of several surfaces in turn. If any has vertex colours or values, the others get their one colour, and NaN.
    pub fn joined(surfaces: &[Surface]) -> Self {
        let each = || surfaces.iter().map(|surface| &surface.vertex_colours);
        let mut all = Self { scale: each().find_map(|own| own.scale.clone()), ..Self::default() };
        let (has_colours, has_values) = (each().any(|own| !own.is_empty()), each().any(|own| !own.values.is_empty()));
        for (surface, own) in surfaces.iter().zip(each()).filter(|_| has_colours) {
            let count = all.colours.len() + surface.vertices.len();
            all.colours.extend(&own.colours);
            all.colours.resize(count, surface.colour.unwrap_or(GREY));
            all.values.extend(&own.values);
            all.values.resize(if has_values { count } else { 0 }, f32::NAN);
        }
        all
    }
}

fn corner_keys([a, b, c]: [u32; 3]) -> [[u32; 3]; 3] {
    [[a, b, c], [b, c, a], [c, a, b]].map(|[own, one, other]| [own, one.min(other), one.max(other)])
}

impl TriangleMesh {
    /// Gives each corner of each triangle its own colour. Once the vertices are renumbered, each keeps just one of them.
    pub fn colour_corners(&mut self, colours: &[[[u8; 3]; 3]]) {
        let keys = || self.triangles.iter().flat_map(|&triangle| corner_keys(triangle));
        let corners = || keys().zip(colours.as_flattened().iter().copied());
        let mut own = VertexColours::new(vec![GREY; self.vertices.len()]);
        corners().for_each(|(key, colour)| own.colours[key[0] as usize] = colour);
        own.corners = corners().filter(|(key, colour)| own.colours[key[0] as usize] != *colour).collect();
        self.vertex_colours = own;
    }
}

impl Surface {
    /// Makes vertex colours that are all alike the surface's one colour.
    pub fn unify_colours(&mut self) {
        let VertexColours { colours, values, corners, .. } = &self.vertex_colours;
        if let Some(&only) = colours
            .first()
            .filter(|&first| values.is_empty() && corners.is_empty() && colours.iter().all(|each| each == first))
        {
            self.is_colour_chosen |= self.colour.is_none();
            (self.colour, self.vertex_colours) = (Some(only), VertexColours::default());
        }
    }
}
