"""The stand-in, beside scikit-image's own function."""

import isomarch
import numpy as np
import pytest
import trimesh
from pytest import approx
from scipy.spatial import KDTree
from skimage import measure

X, Y, Z = np.indices((21, 24, 27)) / 4
WAVES = np.sin(X) + np.cos(Y + 0.3) * 0.7 + Z / 3


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"level": 0.9, "gradient_direction": "ascent"},
        {"spacing": (1, 2, 3), "method": "lorensen"},
        {"step_size": 2},
        {"mask": (X > 1) & (Y + Z < 9)},
        {"mask": (X > 1) & (Y + Z < 9), "step_size": 3},
    ],
)
def test_the_four_results_agree(options):
    ours, theirs = (module.marching_cubes(WAVES, **options) for module in (isomarch, measure))
    assert [(each.shape, each.dtype) for each in ours] == [(each.shape, each.dtype) for each in theirs]
    distances, nearest = KDTree(theirs[0]).query(ours[0])
    assert distances.max() < 2e-3
    assert np.median((ours[2] * theirs[2][nearest]).sum(axis=1)) > 0.99
    assert np.median(ours[3] / theirs[3][nearest]) == approx(1)
    facing = [trimesh.Trimesh(*result[:2], process=False).triangles_cross.sum(axis=0) for result in (ours, theirs)]
    assert facing[0] == approx(facing[1], rel=1e-3, abs=0.1)


def test_lorensen_joins_the_same_corners():
    noise = np.random.default_rng(0).random((12,) * 3, "f4")
    ours, theirs = (
        each.marching_cubes(noise, 0.3, method="lorensen", allow_degenerate=False) for each in (isomarch, measure)
    )
    assert (len(ours[0]), len(ours[1])) == (len(theirs[0]), len(theirs[1]))


def test_a_sample_on_the_level_counts_as_lesser():
    assert isomarch.marching_cubes(4 * X, 0)[0][:, 0] == approx(0, abs=1e-3)
    with pytest.raises(RuntimeError):
        isomarch.marching_cubes(4 * X, 20)
    with pytest.raises(ValueError, match="range"):
        isomarch.marching_cubes(4 * X, 21)
