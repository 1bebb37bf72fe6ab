"""The samples of TIFF files from tifffile, Pillow and GDAL, and their order."""

from pathlib import Path

import numpy as np
import pytest
import rasterio
import SimpleITK as sitk
import tifffile
from PIL import Image, ImageOps
from pytest import approx

MAP = {"crs": "EPSG:25832", "transform": rasterio.Affine(2, 0, 1000, 0, -4, 9000)}


def speckle(*shape, dtype="u1"):
    return np.random.default_rng(7).integers(1, 120, shape).astype(dtype)


def gdal_file(bands, name="a.tif", **options):
    count, height, width = bands.shape
    file = rasterio.open(name, "w", None, width, height, count, dtype=bands.dtype, **MAP | options)
    file.write(bands)
    return file


@pytest.fixture
def read(isomarch):
    """The samples as z, y, x, without axes of size 1."""

    def run(arguments="a.tif"):
        isomarch(f"convert {arguments} -o read.npy")
        return np.load("read.npy").T.squeeze()

    return run


def same(got, expected):
    np.testing.assert_array_equal(got, expected)


@pytest.mark.parametrize("compression", ["lzw", "zlib", "zstd", "packbits"])
@pytest.mark.parametrize("chunks", [{"tile": (32, 16)}, {"rowsperstrip": 7}])
@pytest.mark.parametrize(("dtype", "predictor"), [("<u2", False), (">i4", True), ("<f4", True), (">f8", True)])
def test_compressions_and_predictors(read, compression, chunks, dtype, predictor):
    volume = speckle(5, 45, 37, dtype=dtype)
    tifffile.imwrite("a.tif", volume, compression=compression, predictor=predictor, byteorder=dtype[0], **chunks)
    same(read(), volume)


@pytest.mark.parametrize("interleave", ["band", "pixel"])
@pytest.mark.parametrize(
    ("dtype", "options"),
    [
        ("f4", {"compress": "lzw", "predictor": 3}),
        ("i2", {"compress": "deflate", "predictor": 2}),
        ("u2", {"nbits": 12}),
        ("u4", {"nbits": 19}),
        ("f4", {"nbits": 16}),
    ],
)
def test_tiled_bands(read, interleave, dtype, options):
    bands = speckle(3, 50, 41, dtype=dtype)
    gdal_file(bands, tiled=True, blockxsize=16, blockysize=32, interleave=interleave, **options).close()
    same(read("a.tif --frame 2"), bands[2])


@pytest.mark.parametrize("tiled", [False, True])
@pytest.mark.parametrize("photometric", ["minisblack", "rgb", "ycbcr"])
def test_jpeg(read, photometric, tiled):
    ramp = np.add.outer(np.arange(75), np.arange(90)).astype("u1")
    bands = np.stack([ramp] * (1 if photometric == "minisblack" else 3))
    gdal_file(bands, compress="jpeg", photometric=photometric, tiled=tiled, blockxsize=32, blockysize=32).close()
    assert read() == approx(ramp.astype(int), abs=4)


@pytest.mark.parametrize("fill_order", [1, 2])
@pytest.mark.parametrize("compression", ["group4", "packbits", "tiff_lzw"])
def test_bilevel_pictures(read, compression, fill_order):
    bits = speckle(21, 35) > 60
    Image.fromarray(bits).save("a.tif", compression=compression, tiffinfo={266: fill_order})
    same(read(), bits)


@pytest.mark.parametrize(("options", "name"), [({"compression": "lzma"}, "LZMA"), ({"photometric": "separated"}, "CMYK")])
def test_what_is_not_read_is_named(isomarch, options, name):
    tifffile.imwrite("a.tif", speckle(8, 8, 4), **options)
    isomarch("info a.tif", fails_with=name)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientations(read, orientation):
    picture = Image.fromarray(speckle(5, 8))
    tifffile.imwrite("a.tif", np.array(picture), extratags=[(274, "H", 1, orientation)])
    picture.getexif()[274] = orientation
    same(read(), ImageOps.exif_transpose(picture))


@pytest.mark.parametrize("axes", ["XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX"])
def test_named_axes(read, axes):
    volume = speckle(5, 6, 7)
    stored = volume.transpose(["ZYX".index(axis) for axis in axes])
    tifffile.imwrite("a.tif", np.stack([0 * stored, stored]), metadata={"axes": "T" + axes})
    same(read("a.tif --frame 1"), volume)
    tifffile.imwrite("a.tif", np.stack([0 * stored, stored]))
    same(read(f"a.tif --frame 1 --axes t{axes}"), volume)


def test_a_page_must_span_space(isomarch):
    tifffile.imwrite("a.tif", speckle(5, 6, 7, 8), metadata={"axes": "ZYXT"})
    isomarch("info a.tif", fails_with="X and T")


def test_overviews_and_thumbnails_are_no_slices(read, isomarch):
    volume = speckle(5, 20, 24)
    with tifffile.TiffWriter("a.tif") as file:
        file.write(volume[0, ::4, ::4], metadata=None)
        for plane in volume:
            file.write(plane, metadata=None)
            file.write(plane[::2, ::2], subfiletype=1, metadata=None)
    same(read(), volume)
    tifffile.imwrite("a.tif", volume[0, 1:], append=True, metadata=None)
    isomarch("info a.tif", fails_with="--dataset")
    same(read("a.tif --dataset 24x19x1-uint8"), volume[0, 1:])


def test_imagej_stacks(read, isomarch):
    volume = speckle(6, 7, 8)
    with tifffile.TiffWriter("a.tif") as file:
        for plane in volume:
            file.write(plane, description="ImageJ=1.54f\nimages=1\nslices=1\nunit=\\u212B\n", metadata=None)
    same(read(), volume)
    assert isomarch("info a.tif")[0]["units"] == "angstrom"
    tifffile.imwrite("a.tif", np.stack([volume] * 3, -1), imagej=True, truncate=True, metadata={"axes": "ZYXS"})
    same(read(), volume)
    tifffile.imwrite("a.tif", volume, imagej=True, metadata={"spacing": 5})
    same(read("a.tif --axes zyx"), volume)
    assert isomarch("info a.tif --axes zyx")[0]["spacing"] == [1, 1, 5]


def test_resolution_counts_unless_it_is_a_print_setting(isomarch):
    image = sitk.GetImageFromArray(speckle(6, 7))
    image.SetSpacing((0.25, 0.4))
    sitk.WriteImage(image, "a.tif")
    [info] = isomarch("info a.tif")
    assert (info["spacing"][:2], info["units"]) == (approx([0.25, 0.4]), "mm")
    for dots in (72, 96, 300):
        Image.fromarray(speckle(6, 7)).save("a.tif", dpi=(dots, dots))
        assert isomarch("info a.tif")[0]["spacing"] == [1, 1, 1]


@pytest.mark.parametrize("no_data", [None, -5])
@pytest.mark.parametrize("tiled", [False, True])
def test_sparse_chunks(read, tiled, no_data):
    heights = speckle(1, 64, 48, dtype="i2")
    heights[:, :32] = no_data or 0
    gdal_file(heights, sparse_ok=True, nodata=no_data, tiled=tiled, blockxsize=16, blockysize=16).close()
    assert 0 in tifffile.TiffFile("a.tif").pages[0].databytecounts
    same(read(), np.where(heights[0] == -5, np.nan, heights[0]))


@pytest.mark.parametrize("options", [{}, {"profile": "baseline"}, {"crs": "EPSG:25832+5783"}])
@pytest.mark.parametrize("count", [1, 2])
def test_scale_and_offset_of_each_band(isomarch, options, count):
    bands = speckle(count, 6, 7, dtype="i2")
    with gdal_file(bands, **options) as file:
        file.scales, file.offsets = [3, 0.5][-count:], [1, -20][-count:]
    [info] = isomarch(f"info a.tif --frame {count - 1}")
    assert (info["max"], info["units"], info["spacing"]) == (bands[-1].max() / 2 - 20, "m", [2, 4, 1])
    assert np.array(info["affine"])[:2, 3] == approx([1001, 8998])


@pytest.mark.parametrize("kind", ["internal", "external", "alpha"])
def test_masked_samples_are_missing(read, kind):
    band = speckle(40, 36)
    mask = np.uint8(band > 30) * 255
    if kind == "alpha":
        gdal_file(np.stack([band, mask]), alpha="yes").close()
    else:
        with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=kind == "internal"), gdal_file(band[None]) as file:
            file.write_mask(mask)
            file.build_overviews([2])
    same(read(), np.where(mask, band, np.nan))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_no_data_with_few_digits(isomarch, dtype):
    lowest = np.finfo(dtype).min
    tifffile.imwrite("a.tif", np.array([[1, 2], [lowest, 3]], dtype), extratags=[(42113, "s", 0, f"{lowest:.5e}")])
    assert isomarch("info a.tif")[0]["missing"] == 1


@pytest.mark.parametrize(("code", "unit"), [(27700, "m"), (2222, "ft"), (2263, "ft"), (2314, None), (4326, None)])
def test_the_code_implies_the_unit(isomarch, code, unit):
    gdal_file(speckle(1, 5, 6), crs=f"EPSG:{code}", geotiff_version="1.1").close()
    assert isomarch("info a.tif")[0]["units"] == unit


@pytest.mark.parametrize(("name", "world"), [("a.tif", "a.tfw"), ("a.tif", "a.tifw"), ("a.png", "a.PGW"), ("a.png", "a.wld")])
def test_world_files(isomarch, name, world):
    Image.fromarray(speckle(5, 6)).save(name)
    Path(world).write_text("2\n0.5\n0.25\n-3\n100\n200\n")
    Path("a.prj").write_text(rasterio.CRS.from_epsg(25832).to_wkt(version="WKT1_ESRI"))
    [info] = isomarch(f"info {name}")
    assert (info["affine"][:2], info["units"]) == ([[2, 0.25, 0, 100], [0.5, -3, 0, 200]], "m")
    Path(world).write_text("2\n0\n0\n-3\n")
    isomarch(f"info {name}", fails_with="6 numbers")
