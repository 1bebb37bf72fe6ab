import nibabel
import numpy as np
import pytest
import rasterio
from pytest import approx
from rasterio.warp import transform
from scipy import ndimage


def edited(isomarch, samples, flags):
    np.save("in.npy", samples)
    isomarch(f"convert in.npy {flags} -o out.npy")
    return np.load("out.npy")


@pytest.mark.parametrize("shape", [(9, 70, 300), (300, 9, 40), (1, 45, 33)])
def test_blur_is_scipys(isomarch, shape):
    samples = np.random.default_rng(0).integers(-1000, 1000, shape).astype("i2")
    expected = ndimage.gaussian_filter(samples.astype(float), 1.5 / np.array([2, 1, 0.5]), mode="nearest", truncate=3.5)
    assert edited(isomarch, samples, "--spacing 2,1,0.5 --blur 1.5") == approx(expected, abs=0.01)


def test_blur_leaves_missing_samples_out(isomarch):
    random = np.random.default_rng(1)
    samples = np.where(random.random((20, 21, 22)) < 0.1, np.nan, random.random((20, 21, 22)))
    sums, weights = (
        ndimage.gaussian_filter(each, 1, mode="nearest", truncate=3.5)
        for each in (np.nan_to_num(samples), 1.0 * np.isfinite(samples))
    )
    expected = np.where(np.isnan(samples), np.nan, sums / weights)
    assert edited(isomarch, samples, "--blur 1") == approx(expected, abs=1e-5, nan_ok=True)


@pytest.mark.parametrize(
    ("dtype", "radius"), [("u1", 1), ("i2", 2), ("f4", 1), ("f8", 3), ("i8", 1), ("u1", 4), ("i2", 7)]
)
def test_median_is_scipys(isomarch, dtype, radius):
    samples = np.random.default_rng(2).uniform(0, 200, (11, 12, 75)).astype(dtype)
    got = edited(isomarch, samples, f"--median={radius}")
    assert got.dtype == dtype and np.array_equal(got, ndimage.median_filter(samples, 2 * radius + 1, mode="nearest"))


def test_blurred_labels_are_the_greatest_blurred_masks(isomarch):
    labels = np.random.default_rng(3).integers(0, 4, (5, 8, 20)).astype("u2").repeat(4, 0).repeat(4, 1).repeat(4, 2)
    masks = np.array([ndimage.gaussian_filter(1.0 * (labels == n), 2, mode="nearest", truncate=3.5) for n in range(4)])
    got = edited(isomarch, labels, "--labels --blur 2")
    assert np.take_along_axis(masks, got[None].astype(int), 0)[0] == approx(masks.max(0), abs=1e-5)


def test_resampling_interpolates_in_the_world(isomarch):
    affine = np.array([[0.8, 0.1, 0, -5], [0, -0.8, 0.9, 7], [0, 0.2, 3, 1], [0, 0, 0, 1]])

    def ramp(affine, shape):
        return nibabel.affines.apply_affine(affine, np.moveaxis(np.indices(shape), 0, -1)) @ [1, -2, 0.5]

    nibabel.save(nibabel.Nifti1Image(ramp(affine, (20, 20, 8)), affine), "in.nii")
    isomarch("convert in.nii --resample 0.5 -o out.nii")
    image = nibabel.load("out.nii")
    inner = np.s_[2:-2, 2:-2, 4:-4]
    assert image.header.get_zooms() == approx((0.5,) * 3)
    assert image.get_fdata()[inner] == approx(ramp(image.affine, image.shape)[inner], abs=1e-3)


def test_a_relief_in_degrees_is_as_large_as_on_the_ellipsoid(isomarch):
    place = rasterio.transform.from_origin(7, 46.01, 0.001, 0.001)
    layout = {"driver": "GTiff", "width": 30, "height": 20, "count": 1, "dtype": "float32"}
    with rasterio.open("map.tif", "w", crs="EPSG:4326", transform=place, **layout) as file:
        file.write(np.full((1, 20, 30), 900, "f4"))
    with rasterio.open("mask.tif", "w", crs="EPSG:4326", transform=place, **layout) as file:
        file.write(np.broadcast_to(np.arange(30) < 15, (1, 20, 30)).astype("f4"))
    local = "+proj=aeqd +lat_0=46 +lon_0=7.015 +ellps=WGS84"
    x, y = transform("EPSG:4326", local, [7.03, 7.015], [46, 46.01])
    [row] = isomarch("mesh map.tif --relief=10 -o out.stl")
    assert (row["units"], row["bounds"][1]) == ("m", approx([x[0], y[1], 900], rel=1e-4))
    [half] = isomarch("mesh map.tif --relief=10 --mask mask.tif -o out.stl")
    assert half["volume"] == approx(row["volume"] / 2)
