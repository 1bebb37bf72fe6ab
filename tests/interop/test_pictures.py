import json
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image
from pytest import approx

# One pixel in the second row and the sixth column, of 4 rows and 11 columns.
SPOT = np.zeros((4, 11), np.uint8)
SPOT[1, 5] = 255


@pytest.mark.parametrize("mode", ["1", "L", "P", "LA", "RGB", "RGBA", "I;16"])
@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_pillow_pictures_stand_upright(isomarch, mode, name):
    Image.fromarray(SPOT).convert(mode).save(name)
    assert isomarch(f"contour {name}")[0]["centroid"] == approx([5, 2])
    assert isomarch(f"info {name}")[0]["affine"] == np.eye(4).tolist()


def test_colour_counts_by_luminance_and_clear_pixels_are_missing(isomarch):
    Image.fromarray(np.uint8([[[255, 0, 0, 255], [0, 255, 0, 255], [9, 9, 9, 0]]])).save("a.png")
    [info] = isomarch("info a.png")
    assert (info["min"], info["max"], info["missing"]) == (54, 182, 1)
    Image.fromarray(np.dstack([0 * SPOT, SPOT])).save("logo.png")
    assert isomarch("contour logo.png")[0]["centroid"] == approx([5, 2])


@pytest.mark.parametrize("dtype", ["i1", ">u2", "<i4", ">f4", "<f8", "<f2"])
@pytest.mark.parametrize(
    "options", [{}, {"bigtiff": True, "tile": (16, 16)}, {"compression": "zlib", "photometric": "miniswhite"}]
)
def test_tifffile_samples_are_read_as_stored(isomarch, dtype, options):
    tifffile.imwrite("a.tif", (SPOT // 5).astype(dtype), **options)
    assert isomarch("info a.tif")[0]["max"] == 51
    assert isomarch("contour a.tif")[0]["centroid"] == approx([5, 2])


@pytest.mark.parametrize("planar", [False, True])
def test_tiff_bands_are_frames(isomarch, planar):
    bands = np.stack([SPOT[::-1], SPOT], axis=0 if planar else 2)
    tifffile.imwrite("a.tif", bands, photometric="minisblack", planarconfig="separate" if planar else "contig")
    assert isomarch("contour a.tif --frame 1")[0]["centroid"] == approx([5, 2])


@pytest.mark.parametrize(("raster_type", "centroid"), [(1, [500055, 3999970]), (2, [500050, 3999980])])
def test_geotiff_placement_and_no_data(isomarch, raster_type, centroid):
    keys = [1, 1, 0, 3, 1025, 0, 1, raster_type, 3072, 0, 1, 32633, 3076, 0, 1, 9001]
    tags = [
        (33550, "d", 3, [10, 20, 0]),
        (33922, "d", 6, [0, 0, 0, 5e5, 4e6, 0]),
        (34735, "H", 16, keys),
        (42113, "s", 0, "3.4e38"),
    ]
    ramp = np.tile(np.linspace(0, 1, 11, dtype="f4"), (4, 1))
    ramp[1, 5] = 3.4e38
    tifffile.imwrite("ramp.tif", ramp, extratags=tags)
    rows = isomarch("contour ramp.tif --every 0.1")
    assert [row["level"] for row in rows] == [step / 10 for step in range(11)]
    assert (rows[0]["holes"], rows[0]["units"]) == (1, "m")

    tifffile.imwrite("a.tif", SPOT, extratags=tags)
    assert isomarch("contour a.tif -o a.geojson")[0]["centroid"] == approx(centroid, abs=1e-6)
    assert json.loads(Path("a.geojson").read_text())["crs"]["properties"]["name"].endswith("32633")


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_a_truncated_picture_is_refused(isomarch, name):
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (60, 60), np.uint8)).save(name)
    Path(name).write_bytes(Path(name).read_bytes()[:2000])
    isomarch(f"info {name}", fails_with="truncated")
