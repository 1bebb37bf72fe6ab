"""The samples of TIFF files from tifffile, Pillow and GDAL, and their order."""

import re
import struct
import subprocess
from pathlib import Path

import nibabel
import numpy as np
import pytest
import rasterio
import SimpleITK as sitk
import tifffile
from conftest import BINARY
from PIL import Image, ImageOps
from pytest import approx

MAP = {"crs": "EPSG:25832", "transform": rasterio.Affine(2, 0, 1000, 0, -4, 9000)}


def speckle(*shape, dtype="u1"):
    return np.random.default_rng(7).integers(1, 120, shape).astype(dtype)


def gdal_file(bands, name="a.tif", scaling=None, **options):
    count, height, width = bands.shape
    file = rasterio.open(name, "w", None, width, height, count, dtype=bands.dtype, **MAP | options)
    # With a vertical system, GDAL drops a scale that is set after the samples.
    if scaling:
        file.scales, file.offsets = scaling
    file.write(bands)
    return file


@pytest.fixture
def read(isomarch):
    """The samples as z, y, x, without axes of size 1."""

    def run(arguments="a.tif"):
        isomarch(f"convert {arguments} -o read.npy")
        return np.load("read.npy").T.squeeze()

    return run


def notes(name="a.tif"):
    return subprocess.run([BINARY, "info", name], capture_output=True, text=True, check=True).stderr


def overwrite(tag, value, name="a.tif"):
    with tifffile.TiffFile(name, mode="r+") as file:
        file.pages[0].tags[tag].overwrite(value)


def geo_tags(scale=(2, 4, 0), ties=(0, 0, 0, 100, 200, 0), keys=None):
    directory = [1, 1, 0, len(keys), *(n for key in keys.items() for n in (key[0], 0, 1, key[1]))] if keys else ()
    tags = [(33550, "d", scale), (33922, "d", ties), (34735, "H", directory)]
    return [(code, kind, len(values), values) for code, kind, values in tags if values]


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


@pytest.mark.parametrize(
    ("options", "name"), [({"compression": "lzma"}, "LZMA"), ({"photometric": "separated"}, "CMYK")]
)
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
def test_named_axes(isomarch, axes):
    def placed(arguments):
        # A .npy keeps the order of storage, so the axes are judged by the affine.
        isomarch(f"convert a.tif --frame 1 {arguments} -o read.nii")
        image = nibabel.as_closest_canonical(nibabel.load("read.nii"))
        same(image.affine, np.eye(4))
        return image.get_fdata().T

    volume = speckle(5, 6, 7)
    stored = volume.transpose(["ZYX".index(axis) for axis in axes])
    tifffile.imwrite("a.tif", np.stack([0 * stored, stored]), metadata={"axes": "T" + axes})
    same(placed(""), volume)
    tifffile.imwrite("a.tif", np.stack([0 * stored, stored]))
    same(placed(f"--axes t{axes}"), volume)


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
    gdal_file(bands, scaling=([3, 0.5][-count:], [1, -20][-count:]), **options).close()
    assert rasterio.open("a.tif").scales[-1] == 0.5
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


@pytest.mark.parametrize(
    ("name", "world"), [("a.tif", "a.tfw"), ("a.tif", "a.tifw"), ("a.png", "a.PGW"), ("a.png", "a.wld")]
)
def test_world_files(isomarch, name, world):
    Image.fromarray(speckle(5, 6)).save(name)
    Path(world).write_text("2\n0.5\n0.25\n-3\n100\n200\n")
    Path("a.prj").write_text(rasterio.CRS.from_epsg(25832).to_wkt(version="WKT1_ESRI"))
    [info] = isomarch(f"info {name}")
    assert (info["affine"][:2], info["units"]) == ([[2, 0.25, 0, 100], [0.5, -3, 0, 200]], "m")
    Path(world).write_text("2\n0\n0\n-3\n")
    isomarch(f"info {name}", fails_with="6 numbers")


@pytest.mark.parametrize("compression", ["raw", "packbits", "tiff_lzw"])
def test_a_predictor_counts_only_where_libtiff_has_one(read, compression):
    picture = speckle(9, 12)
    Image.fromarray(picture).save("a.tif", compression=compression, tiffinfo={317: 2})
    same(rasterio.open("a.tif").read(1), picture)
    same(read(), picture)


def test_chunks_without_a_length(read):
    picture = speckle(32, 32)
    tifffile.imwrite("a.tif", picture, compression="zlib")
    overwrite("StripByteCounts", 0)
    same(read(), picture)
    tifffile.imwrite("a.tif", picture, compression="zlib", rowsperstrip=16)
    overwrite("StripByteCounts", (tifffile.TiffFile("a.tif").pages[0].databytecounts[0], 0))
    same(read(), tifffile.imread("a.tif"))


def test_jpeg_that_is_cut_short_or_mislabelled(read, isomarch):
    picture = speckle(64, 64)
    tifffile.imwrite("a.tif", picture, compression="jpeg", compressionargs={"lossless": True})
    same(read(), picture)
    tifffile.imwrite("a.tif", picture, compression="jpeg")
    overwrite("StripByteCounts", tifffile.TiffFile("a.tif").pages[0].databytecounts[0] // 2)
    isomarch("info a.tif", fails_with="JPEG")
    tifffile.imwrite("a.tif", speckle(16, 16, 3), compression="jpeg", compressionargs={"lossless": True})
    overwrite("PhotometricInterpretation", 6)
    isomarch("info a.tif", fails_with="marked as YCbCr")


def test_a_preview_does_not_stand_for_its_subifd(isomarch):
    with tifffile.TiffWriter("a.tif") as file:
        file.write(speckle(5, 6), subfiletype=1, subifds=1)
        file.write(speckle(50, 60))
    isomarch("info a.tif", fails_with="SubIFDs")


def test_page_numbers_out_of_order(read):
    with tifffile.TiffWriter("a.tif") as file:
        for number, plane in zip([1, 0, 2], speckle(3, 6, 7), strict=True):
            file.write(plane, metadata=None, extratags=[(297, "H", 2, (number, 3))])
    same(read(), speckle(3, 6, 7))
    assert "PageNumber" in notes()


@pytest.mark.parametrize(
    "options", [{"description": "Camera:OMEGA"}, {"description": "shape=(2,5,6,7)", "metadata": None}]
)
def test_the_shape_in_a_second_or_an_early_description(read, isomarch, options):
    volumes = speckle(2, 5, 6, 7)
    tifffile.imwrite("a.tif", volumes, **options)
    same(tifffile.imread("a.tif"), volumes)
    isomarch("info a.tif", fails_with="no names")
    same(read("a.tif --axes tzyx --frame 1"), volumes[1])


@pytest.mark.parametrize("metadata", [{}, {"axes": "ZYX"}])
def test_arrays_written_one_after_another(read, metadata):
    volumes = speckle(2, 5, 6, 7)
    for volume in volumes:
        tifffile.imwrite("a.tif", volume, append=True, metadata=metadata)
    same(read("a.tif --axes tzyx --frame 1"), volumes[1])
    if metadata:
        same(read("a.tif --frame 1"), volumes[1])
    else:
        same(read(), np.concatenate(volumes))
        assert "--axes tzyx" in notes()


@pytest.mark.parametrize("order", ["czt", "ctz", "zct", "ztc", "tcz", "tzc"])
def test_imagej_orders(read, isomarch, order):
    description = f"ImageJ=1.54f\nimages=30\nchannels=2\nslices=5\nframes=3\norder={order}\n"
    tifffile.imwrite("a.tif", speckle(30, 6, 7), description=description, metadata=None)
    [series] = tifffile.TiffFile("a.tif").series
    volumes = np.moveaxis(series.asarray(), series.axes.index("Z"), 2).reshape(6, 5, 6, 7)
    same(read("a.tif --frame 4"), volumes[4])


def test_imagej_channels_within_a_page(read):
    volume = speckle(5, 2, 6, 7)
    description = "ImageJ=1.54f\nimages=10\nchannels=2\nslices=5\n"
    tifffile.imwrite("a.tif", volume, description=description, metadata=None, planarconfig="separate")
    same(tifffile.imread("a.tif"), volume)
    same(read("a.tif --frame 1"), volume[:, 1])


def test_imagej_takes_centimetres_from_the_tag(isomarch):
    metadata = {"axes": "ZYX", "spacing": 3}
    tifffile.imwrite("a.tif", speckle(5, 6, 7), imagej=True, resolution=(2, 4), resolutionunit=3, metadata=metadata)
    [info] = isomarch("info a.tif")
    assert (info["spacing"], info["units"]) == ([0.5, 0.25, 3], "cm")


def ome_file(array, *edits, name="a.tif", **metadata):
    tifffile.imwrite(name, array, ome=True, metadata=metadata)
    xml = tifffile.tiffcomment(name)
    for pattern, replacement in edits:
        xml, count = re.subn(pattern, replacement, xml)
        assert count
    tifffile.tiffcomment(name, xml.encode())


def test_ome_slices_that_are_marked_as_channels(read, isomarch):
    ome_file(speckle(5, 6, 7), PhysicalSizeZ=3)
    assert "--axes zyx" in notes() and "PhysicalSizeX" in notes()
    same(read("a.tif --axes zyx"), speckle(5, 6, 7))
    assert isomarch("info a.tif --axes zyx")[0]["spacing"] == [1, 1, 3]


def test_ome_angles_folded_into_z(read):
    ome_file(speckle(5, 2, 6, 7), axes="ZAYX")
    assert "ModuloAlongZ" in tifffile.tiffcomment("a.tif")
    same(read("a.tif --frame 1"), tifffile.imread("a.tif")[:, 1])


def test_ome_that_was_stopped_early(read, isomarch):
    volumes = speckle(3, 5, 6, 7)
    ome_file(volumes, ('PlaneCount="15"', 'PlaneCount="12"'), axes="TZYX")
    same(read("a.tif --frame 1"), volumes[1])
    assert isomarch("info a.tif")[0]["frames"] == 2
    ome_file(volumes, ('PlaneCount="15"', 'PlaneCount="4"'), axes="TZYX")
    isomarch("info a.tif", fails_with="plane 4 has no page")


@pytest.mark.parametrize(
    "edits",
    [
        [("PlaneCount", "NumPlanes")],
        [(' SamplesPerPixel="3"', "")],
        [(' UUID="[^"]*"', ""), ("(<TiffData[^>]*)/>", r'\1><UUID FileName="old.tif">urn:uuid:1</UUID></TiffData>')],
    ],
)
def test_ome_of_other_writers(read, edits):
    volume = speckle(5, 6, 7)
    ome_file(np.stack([volume] * 3, -1), *edits, axes="ZYXS")
    same(read(), volume)


def test_ome_positions_default_to_the_file_that_is_named(read):
    volumes = speckle(2, 5, 6, 7)
    sizes = 'DimensionOrder="XYZCT" SizeX="7" SizeY="6" SizeZ="5" SizeC="1" SizeT="1"'
    data = '<TiffData PlaneCount="5"><UUID FileName="{0}.tif">urn:uuid:{0}</UUID></TiffData>'
    images = "".join(f"<Image><Pixels {sizes}>{data.format(name)}</Pixels></Image>" for name in "ab")
    for name, volume in zip("ab", volumes, strict=True):
        tifffile.imwrite(f"{name}.tif", volume, description=f"<OME>{images}</OME>", metadata=None)
    same(read("b.tif"), volumes[1])
    same(read("b.tif --dataset 0"), volumes[0])


def test_lsm(read, isomarch):
    volumes = speckle(2, 5, 3, 6, 7)
    record = struct.pack("<Ii8i6dH", 0x400494C, 512, 7, 6, 5, 3, 2, 1, 2, 2, 2e-7, 3e-7, 15e-7, 0, 0, 0, 6)
    options = {"photometric": "rgb", "planarconfig": "separate", "metadata": None}
    with tifffile.TiffWriter("a.tif") as file:
        for index, page in enumerate(volumes.reshape(10, 3, 6, 7)):
            file.write(page, extratags=[] if index else [(34412, "B", 512, record.ljust(512, b"\0"))], **options)
            file.write(page[:, :2, :2], subfiletype=1, **options)
    peer = tifffile.TiffFile("a.tif")
    assert peer.series[0].axes == "TZCYX"
    same(read("a.tif --frame 5"), peer.asarray()[1, :, 2])
    [info] = isomarch("info a.tif")
    assert info["units"] == "um"
    assert info["spacing"] == approx([peer.lsm_metadata[f"VoxelSize{axis}"] * 1e6 for axis in "XYZ"])


@pytest.mark.parametrize(
    ("tags", "has_world_file"),
    [
        (geo_tags(scale=(2, -4, 0)), False),
        (geo_tags() + [(34264, "d", 16, np.diag([7.0, 7, 1, 1]).ravel())], False),
        (geo_tags(), True),
        (geo_tags(scale=(0, 0, 0)), True),
        (geo_tags(ties=()), True),
        (geo_tags(scale=(), ties=(0, 0, 0, 1, 2, 0, 5, 0, 0, 3, 2, 0, 0, 5, 0, 1, 9, 0)), True),
    ],
)
def test_placements_rank_as_in_gdal(isomarch, tags, has_world_file):
    tifffile.imwrite("a.tif", speckle(5, 6), extratags=tags)
    if has_world_file:
        Path("a.tfw").write_text("3\n0\n0\n-5\n10\n20\nUTM zone 32\n")
    centres = rasterio.open("a.tif").transform * rasterio.Affine.translation(0.5, 0.5)
    assert np.array(isomarch("info a.tif")[0]["affine"])[:2, [0, 1, 3]].ravel() == approx(centres[:6])


@pytest.mark.parametrize(
    "other", [{"transform": rasterio.Affine(2, 0, 0, 0, -4, 0)}, {"nodata": 0}, {"scaling": ([2], [0])}]
)
def test_pages_that_are_different_maps_are_no_stack(read, isomarch, other):
    maps = speckle(2, 1, 6, 7)
    gdal_file(maps[0]).close()
    gdal_file(maps[1], append_subdataset="yes").close()
    same(read(), maps[:, 0])
    gdal_file(maps[1], append_subdataset="yes", **other).close()
    isomarch("info a.tif", fails_with="--dataset")
    same(read("a.tif --dataset 1"), maps[1, 0] * (2 if "scaling" in other else 1))


def test_heights_in_another_unit(isomarch):
    def scale():
        return isomarch("stats a.tif --relief=1")[0]["bounds"][1][2] / rasterio.open("a.tif").read().max()

    for crs, factor in [("26918+6360", 0.3048), ("2263+5703", 1 / 0.3048), ("2263+6360", 1), ("26918+5703", 1)]:
        for profile in ("geotiff", "baseline"):
            Path("a.tif.aux.xml").unlink(missing_ok=True)
            gdal_file(speckle(1, 5, 6), crs=f"EPSG:{crs}", profile=profile).close()
            assert scale() == pytest.approx(factor, rel=1e-5)
    with gdal_file(speckle(1, 5, 6)) as file:
        file.units = ["foot"]
    assert scale() == pytest.approx(0.3048, rel=1e-5)


def test_keys_that_contradict_or_lack_a_part(isomarch):
    tifffile.imwrite("a.tif", speckle(5, 6), extratags=geo_tags(keys={2048: 4326}))
    assert "degrees" in notes()
    for unit, is_named in [(9001, True), (9002, False)]:
        tifffile.imwrite("a.tif", speckle(5, 6), extratags=geo_tags(keys={1024: 1, 3072: 26918, 3076: unit}))
        isomarch("contour a.tif --level 60 -o a.geojson")
        assert ("26918" in Path("a.geojson").read_text()) == is_named


def test_a_local_system_has_its_unit(isomarch):
    gdal_file(speckle(1, 5, 6), crs='LOCAL_CS["site",UNIT["foot",0.3048]]', profile="baseline").close()
    assert isomarch("info a.tif")[0]["units"] == "ft"


@pytest.mark.parametrize("options", [{}, {"worldfile": "yes"}])
@pytest.mark.parametrize("name", ["a.png", "a.jpg"])
def test_pictures_that_gdal_has_placed(isomarch, name, options):
    gdal_file(speckle(1, 5, 6), name, **options).close()
    [info] = isomarch(f"info {name}")
    assert (info["affine"][:2], info["units"]) == ([[2, 0, 0, 1001], [0, -4, 0, 8998]], "m")


def test_a_dataset_that_a_single_image_lacks(read, isomarch):
    tifffile.imwrite("a.tif", speckle(5, 6))
    isomarch("info a.tif --dataset zz", fails_with="no array 'zz'")
    same(read("a.tif --dataset 0"), speckle(5, 6))


@pytest.mark.parametrize("name", ["a.png", "a.jpg"])
def test_values_that_gdal_keeps_beside_a_picture(read, name):
    band = np.kron(speckle(2, 3), np.ones((8, 8), "u1"))
    gdal_file(band[None], name, scaling=([0.5], [-10]), nodata=band[0, 0], quality=100).close()
    with rasterio.open(name) as file:
        expected = file.read(1, masked=True).astype("f4").filled(np.nan) * 0.5 - 10
    assert np.isnan(expected).any()
    same(read(name), expected)


def test_aux_values_are_for_the_stored_bits_and_not_for_colour(read):
    band = speckle(5, 6) % 4
    values = '<PAMRasterBand band="1"><NoDataValue>3</NoDataValue><Scale>2</Scale></PAMRasterBand>'
    gdal_file(band[None], "a.png", nbits=2).close()
    Path("a.png.aux.xml").write_text(f"<PAMDataset>{values}</PAMDataset>")
    assert read("a.png") == approx(np.where(band == 3, np.nan, 2 * band), nan_ok=True)
    Image.fromarray(np.dstack([band] * 3)).save("a.png")
    same(read("a.png"), band)
    assert "not applied" in notes("a.png")


@pytest.mark.parametrize("name", ["a.tif", "a.png"])
@pytest.mark.parametrize("is_listed", [False, True])
def test_no_data_is_a_colour_and_not_a_luminance(read, name, is_listed):
    bands = np.uint8([[0, 0, 0], [0, 0, 1], [1, 0, 0], [90, 90, 90]]).T.reshape(3, 2, 2)
    with gdal_file(bands, name, nodata=None if is_listed else 0) as file:
        file.update_tags(**{"NODATA_VALUES": "0 0 1"} if is_listed else {})
    same(read(name), [[0, np.nan], [0, 90]] if is_listed else [[np.nan, 0], [0, 90]])
