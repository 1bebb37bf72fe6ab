//! What the interpolant does on a cell's faces and within it.
//!
//! Both tests get each corner's distance from the level, and take its side from the case. They divide
//! by nothing, so that small integers are judged exactly.

use crate::march::cube::{FACES, is_inside};

/// Products that differ by no more than this fraction count as equal. Scaling the data then breaks no tie.
const TIE: f64 = 1e-12;

/// A bit for each face on which the inside diagonal wins: the asymptotic decider (Nielson and Hamann,
/// 1991). It counts only on ambiguous faces. With a missing or infinite corner, the inside stays apart.
#[inline(always)]
pub fn joined_faces(case: u8, distances: [f64; 8], joins_ties: bool) -> u8 {
    let is_in_range = |distance: f64| (distance < 1e150) & ((distance > 1e-150) | (distance == 0.0));
    let all_in_range = distances.iter().fold(true, |all, &distance| all & is_in_range(distance));
    let mut joined = 0;
    for (face, corners) in FACES.into_iter().enumerate() {
        let [a, b, c, d] = corners.map(|corner| distances[usize::from(corner)]);
        let mut products = [b * d, a * c];
        if !all_in_range && ![a, b, c, d].into_iter().all(is_in_range) {
            products =
                if (a + b + c + d).is_finite() { [b.sqrt() * d.sqrt(), a.sqrt() * c.sqrt()] } else { [f64::NAN; 2] };
        }
        let own = usize::from(is_inside(case, corners[0]));
        let (inside, outside) = (products[own], products[1 - own]);
        joined |=
            u8::from(if joins_ties { inside >= outside * (1.0 - TIE) } else { inside > outside * (1.0 + TIE) }) << face;
    }
    joined
}

/// Two corners on one side of the level that are connected through the cell's interior.
///
/// Sweeps a slice along z. With A, B, C and D around it, AC − BD is a quadratic in z, and if a diagonal
/// is linked anywhere but on a face, it is at the quadratic's extremum (Chernyaev, 1995).
#[inline(always)]
pub fn tunnel(case: u8, distances: [f64; 8], joins_ties: bool) -> Option<[u8; 2]> {
    const AROUND: [u8; 4] = [0, 1, 3, 2];
    // A power of two, so that it costs no precision.
    let scale = f64::from_bits((2046u64.checked_sub(distances.iter().sum::<f64>().to_bits() >> 52 & 0x7ff)?) << 52);
    let value = |corner: u8| distances[usize::from(corner)] * if is_inside(case, corner) { scale } else { -scale };
    let low = AROUND.map(value);
    let slope = AROUND.map(|corner| value(corner + 4) - value(corner));
    let a = slope[0] * slope[2] - slope[1] * slope[3];
    let b = low[0] * slope[2] + low[2] * slope[0] - low[1] * slope[3] - low[3] * slope[1];
    let c = low[0] * low[2] - low[1] * low[3];

    // The extremum is at `height / whole`.
    let height = -b * a.signum();
    let whole = 2.0 * a.abs();
    let excess = b * b - 4.0 * a * c;
    if !((height > TIE * whole) & (height < (1.0 - TIE) * whole) & (whole > TIE) & (excess >= -TIE * b * b)) {
        return None;
    }
    let slice: [f64; 4] = std::array::from_fn(|edge| low[edge] * whole + slope[edge] * height);
    let sides = slice.map(|value| if value.abs() <= TIE * whole { joins_ties } else { value > 0.0 });
    let linked = usize::from(a > 0.0);
    if sides[0] == sides[1]
        || sides[0] != sides[2]
        || sides[1] != sides[3]
        || (excess <= TIE * b * b && sides[linked] != joins_ties)
    {
        return None;
    }
    let end_of = |edge: usize| AROUND[edge] + if is_inside(case, AROUND[edge]) == sides[edge] { 0 } else { 4 };
    Some([end_of(linked), end_of(linked + 2)])
}
