"""Measures, comparisons and masks from Python."""

import pickle

import isomarch
import nibabel
import numpy as np
import pytest
from pytest import approx

BLOCKS = np.pad(np.repeat([3, 9], 4)[:, None, None] * np.ones((4, 5), int), 1).astype("u1")
SCAN = np.random.default_rng(0).normal(size=BLOCKS.shape)


@pytest.mark.parametrize("keywords", [{}, {"axes": "zyx", "spacing": (1, 2, 3), "rotate": (10, 20, 30), "fit": 5}])
def test_values_lie_on_the_array_sample_for_sample(keywords):
    means = [SCAN[label == BLOCKS].mean() for label in (3, 9)]
    rows = isomarch.stats(BLOCKS, labels=True, values=SCAN, columns=["value_mean"], **keywords)
    assert rows == [{"value_mean": approx(mean)} for mean in means]
    meshes = pickle.loads(pickle.dumps(isomarch.labels(BLOCKS, **keywords)))
    assert [mesh.stats(values=SCAN)["value_mean"] for mesh in meshes.values()] == approx(means)


def test_a_mesh_has_every_measure():
    row = isomarch.mesh(BLOCKS > 0, blocky=True).stats(hull=True, thickness=True, ibsi=True, min_wall=3)
    assert row["box_lengths"] == approx([8, 5, 4], rel=1e-3)
    assert [row[key] for key in ("thickness_max", "thinnest_wall", "morph_vol_approx")] == approx([4, 4, 160], rel=3e-3)
    assert isomarch.mesh(BLOCKS > 0, blocky=True).stats(columns="min_width") == {"min_width": approx(4, rel=1e-3)}
    with pytest.raises(TypeError, match="smooth"):
        isomarch.mesh(BLOCKS > 0).stats(smooth=True)
    with pytest.raises(ValueError, match="volum"):
        isomarch.stats(BLOCKS, columns="volum")


def test_arrays_images_meshes_and_formulas_are_compared():
    moved = np.roll(BLOCKS, 1, axis=0)
    for a, b in [(BLOCKS, moved), (nibabel.Nifti1Image(BLOCKS, np.eye(4)), nibabel.Nifti1Image(moved, np.eye(4)))]:
        rows = isomarch.compare(a, b, labels=True, tolerance=1, columns="label,dice,surface_dice")
        assert rows == [{"label": label, "dice": 0.75, "surface_dice": 1} for label in (3, 9)]
    (row,) = isomarch.compare(isomarch.mesh(expr="sphere(0.4)"), expr="sphere(0.8)")
    assert (row["iou"], row["mean"]) == approx((1 / 8, 0.4), rel=0.01)


def test_a_notebook_gets_a_page_and_atoms_are_not_measured(tmp_path):
    axes = "3 2.0 0.0 0.0\n3 0.0 2.0 0.0\n3 0.0 0.0 2.0"
    (path := tmp_path / "a.cube").write_text(f"a\nb\n1 0.0 0.0 0.0\n{axes}\n8 8.0 0.0 0.0 0.0\n" + "0 1 0\n" * 9)
    plain, mesh = (isomarch.mesh(path, level=0.5, atoms=atoms) for atoms in (False, True))
    assert (len(mesh.parts), mesh.volume) == (2, plain.volume)
    assert mesh._repr_html_().startswith("<iframe sandbox") and "O atoms" in mesh._repr_html_()


def test_a_mesh_becomes_a_mask_on_an_image(tmp_path):
    image = nibabel.Nifti1Image(BLOCKS, np.diag([-1, 2, 3, 1]))
    mesh = isomarch.mesh(image, labels=True)
    mesh.write(tmp_path / "a.nii", like=image)
    isomarch.write(mesh, tmp_path / "b.nii", like=image)
    for mask in map(nibabel.load, sorted(tmp_path.iterdir())):
        assert np.array_equal(mask.dataobj, BLOCKS) and mask.affine == approx(image.affine)
