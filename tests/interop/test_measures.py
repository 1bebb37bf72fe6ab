"""The measures, against MIRP, SciPy, trimesh and surface-distance."""

import nibabel
import numpy as np
import pytest
import trimesh
from pytest import approx
from scipy import ndimage, spatial

SPACING = (0.8, 1.0, 2.5)


def blob(seed, spacing=SPACING):
    shape = np.round(40 / np.array(spacing)).astype(int)
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).standard_normal(shape), 4 / np.array(spacing))
    radii = np.linalg.norm((np.indices(shape).T - shape / 2) * spacing / [1.3, 1, 0.8], axis=-1).T
    return radii + 1.2 * noise / noise.std() < 11


def saved(samples, name, spacing=SPACING):
    nibabel.Nifti1Image(samples.astype("u1" if samples.dtype == bool else "f4"), np.diag([*spacing, 1])).to_filename(
        name
    )
    return name


def test_morphology_and_values_are_those_of_mirp(isomarch):
    import mirp

    mask = blob(1)
    scan = np.random.default_rng(0).normal(100, 5, mask.shape) + 3 * np.indices(mask.shape)[0]
    image, roi = saved(scan, "scan.nii"), saved(mask, "mask.nii")
    (table,) = mirp.extract_features(image=image, mask=roi, base_feature_families=["morphology", "statistics"])
    theirs = table.iloc[0]
    (ours,) = isomarch(f"stats {roi} --ibsi --values {image}")
    features = {key: value for key, value in ours.items() if key.startswith("morph_")}
    assert len(features) == 23 and features == approx({key: theirs[key] for key in features}, rel=0.01)
    names = ["mean", "median", "min", "max"]
    assert [ours[f"value_{key}"] for key in names] == approx([theirs[f"stat_{key}"] for key in names], rel=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_the_hull_is_that_of_qhull_and_no_box_of_trimesh_is_smaller(isomarch, seed):
    isomarch(f"mesh {saved(blob(seed), 'a.nii')} --rotate 10,20,{30 * seed} {'--smooth' * (seed % 2)} -o a.ply")
    mesh, (ours,) = trimesh.load("a.ply"), isomarch("stats a.ply --hull")
    hull = spatial.ConvexHull(mesh.vertices)
    corners = mesh.vertices[hull.vertices]
    theirs = [hull.volume, hull.area, spatial.distance.pdist(corners).max()]
    assert [ours["hull_volume"], ours["hull_area"], ours["max_diameter"]] == approx(theirs, rel=1e-7)
    on_faces = np.ptp(corners @ hull.equations[:, :3].T, axis=0).min()
    assert 0.98 * on_faces < ours["min_width"] <= on_faces * (1 + 1e-9)
    assert hull.volume < np.prod(ours["box_lengths"]) <= 1.002 * np.prod(trimesh.bounds.oriented_bounds(mesh)[1])


@pytest.mark.parametrize("spacing", [(1, 1, 1), SPACING])
def test_overlap_is_that_of_surface_distance(isomarch, spacing):
    import surface_distance

    a, b = blob(1, spacing), blob(2, spacing)
    distances = surface_distance.compute_surface_distances(a, b, spacing)
    (ours,) = isomarch(f"compare {saved(a, 'a.nii', spacing)} {saved(b, 'b.nii', spacing)} --tolerance 2.5")
    assert ours["dice"] == approx(surface_distance.compute_dice_coefficient(a, b), rel=1e-12)
    # It measures between the corners of voxels, so its distances come in steps.
    assert ours["surface_dice"] == approx(surface_distance.compute_surface_dice_at_tolerance(distances, 2.5), abs=0.06)
    assert ours["hausdorff95"] == approx(surface_distance.compute_robust_hausdorff(distances, 95), abs=0.5)


def test_a_mask_has_the_samples_that_qhull_finds_within(isomarch):
    points = np.random.default_rng(0).uniform(3, 30, (40, 3))
    trimesh.convex.convex_hull(points).export("a.ply")
    isomarch(f"convert a.ply --like {saved(blob(0), 'scan.nii')} -o mask.nii.gz")
    mask = nibabel.load("mask.nii.gz")
    positions = nibabel.affines.apply_affine(mask.affine, np.moveaxis(np.indices(mask.shape), 0, -1))
    assert np.array_equal(mask.get_fdata(), spatial.Delaunay(points).find_simplex(positions) >= 0)
