//! `--topology trilinear` gives the interpolant's topology, and still a solid.

use isomarch::{Border, Inside, Options, Topology};
use ndarray::Array3;

use crate::support::*;

fn judged(samples: &Array3<f64>, mut options: Options) -> Judgement {
    options.topology = Topology::Trilinear;
    judge(&soup(&isomarch::mesh(samples.view(), &options).unwrap()))
}

/// The pieces of the inside of one cell, by a flood fill of the upsampled
/// interpolant. `None` if samples that touch diagonally would change the count, so that it is in doubt.
fn pieces(cell: &Array3<f64>) -> Option<usize> {
    const SIDE: usize = 30;
    let is_inside = Array3::from_shape_fn([SIDE + 2; 3], |(i, j, k)| {
        let at = [i, j, k].map(|index| (index as f64 - 1.0) / (SIDE - 1) as f64);
        let weight = |corner: [usize; 3]| {
            (0..3).map(|axis| if corner[axis] == 1 { at[axis] } else { 1.0 - at[axis] }).product::<f64>()
        };
        at.iter().all(|share| (0.0..=1.0).contains(share))
            && cell.indexed_iter().map(|(corner, value)| weight(corner.into()) * value).sum::<f64>() > 0.0
    });
    let count = |reach: isize| {
        let steps: Vec<_> = (0..27)
            .map(|n| [n % 3 - 1, n / 3 % 3 - 1, n / 9 - 1])
            .filter(|step| step.map(isize::abs).iter().sum::<isize>() <= reach)
            .collect();
        let (mut left, mut pieces) = (is_inside.clone(), 0);
        for (start, _) in is_inside.indexed_iter() {
            pieces += usize::from(left[start]);
            let mut stack = vec![<[usize; 3]>::from(start)];
            while let Some(at) = stack.pop() {
                if std::mem::take(&mut left[at]) {
                    stack.extend(
                        steps.iter().map(|step| [0, 1, 2].map(|axis| at[axis].wrapping_add_signed(step[axis]))),
                    );
                }
            }
        }
        pieces
    };
    Some(count(1)).filter(|&pieces| pieces == count(3))
}

#[test]
fn pieces_are_those_of_a_flood_fill() {
    let (mut compared, mut differs_from_classic) = (0, 0);
    for seed in 0..400 {
        // Strong opposite corners make tunnels common.
        let mut cell = noise([2; 3], seed).mapv(|value| f64::from(value) + 0.2 * f64::from(value.signum()));
        if seed % 2 == 0 {
            cell.mapv_inplace(|value| -value.abs());
            (cell[[0, 0, 0]], cell[[1, 1, 1]]) = (-3.0 * cell[[0, 0, 0]], -4.0 * cell[[1, 1, 1]]);
        }
        let Some(expected) = pieces(&cell).filter(|&pieces| pieces > 0) else { continue };
        assert_eq!(judged(&cell, Options::above(0.0)).components, expected, "seed {seed}");
        compared += 1;
        differs_from_classic += usize::from(
            judge(&soup(&isomarch::mesh(cell.view(), &Options::above(0.0)).unwrap())).components != expected,
        );
    }
    assert!(compared > 300 && differs_from_classic > 80, "{compared} and {differs_from_classic}");
}

#[test]
fn inside_and_outside_share_one_surface() {
    for seed in 0..100 {
        let mut samples = block(6, 0.0, -1.0);
        samples.slice_mut(ndarray::s![1..7, 1..7, 1..7]).assign(&noise([6; 3], seed).mapv(f64::from));
        // The outside has the grid's border as one more sphere.
        let (inside, outside) = (judged(&samples, Options::above(0.0)), judged(&samples, Options::below(0.0)));
        assert_eq!((inside.euler + 2, inside.components + 1), (outside.euler, outside.components), "seed {seed}");
    }
}

#[test]
fn ties_give_solids_of_one_topology_at_any_scale() {
    let values = [0.0, 4.0, 1.0, 3.0, 2.0, 8.0, -4.0, 20.0, f64::NAN, f64::INFINITY];
    for seed in 0..400 {
        let mut random = fastrand::Rng::with_seed(seed);
        let kinds = random.usize(2..=values.len());
        let samples = Array3::from_shape_simple_fn([5, 6, 7], || values[random.usize(..kinds)]);
        let (inside, border) =
            ([Inside::Above, Inside::Below][random.usize(..2)], [Border::Voxel, Border::Sample][random.usize(..2)]);
        let origin = [0.0, 3000.0][random.usize(..2)];
        let [plain, small, large] = [1.0, 1e-9, 1e9].map(|scale| {
            let mut options = Options::above(2.0 * scale).with_spacing([1.0, -1.0, 0.7]).with_origin([origin; 3]);
            (options.inside, options.border) = (inside, border);
            let judgement = judged(&(&samples * scale), options);
            assert_eq!(judgement.fault, None, "seed {seed} at scale {scale}");
            (judgement.components, judgement.euler)
        });
        assert!(plain == small && plain == large, "seed {seed}: {plain:?}, {small:?}, {large:?}");
    }
}

#[test]
fn an_ambiguous_face_of_a_mask_is_joined() {
    let sandbox = Sandbox::with("a.npy", npy(&(one_voxel([2; 3], [0, 0, 0]) + one_voxel([2; 3], [1, 1, 0]))));
    assert_eq!(sandbox.solid("mesh a.npy --topology trilinear").1.components, 1);
    sandbox.run("mesh a.npy --topology trilinear --labels -o a.ply").fails(2, &["--labels"]);
}

#[test]
fn open_borders_and_smoothing_work_as_before() {
    let mask = noise([12; 3], 1).mapv(|value| u8::from(value > 0.0));
    let sandbox = Sandbox::with("a.npy", npy(&mask));
    let open = sandbox.json("stats a.npy --topology trilinear --border open");
    assert_near(&facts(&open, ["nonmanifold_edges", "nonmanifold_vertices", "flipped_edges"]), [0, 0, 0]);
    let [raw, smooth] =
        ["", "--smooth"].map(|flags| sandbox.solid(&format!("mesh a.npy --topology trilinear {flags}")).1);
    assert_eq!(raw.euler, smooth.euler);
    assert!((smooth.volume / mask.mapv(f64::from).sum() - 1.0).abs() < 0.01, "{}", smooth.volume);
}
