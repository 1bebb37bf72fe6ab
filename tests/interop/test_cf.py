"""The CF conventions, as netCDF4, xarray and h5py write them."""

import gzip
import json
import subprocess
from pathlib import Path

import h5py
import netCDF4
import numcodecs
import numpy as np
import pytest
import rasterio.crs
import xarray
import zarr
from conftest import BINARY
from pytest import approx

SAMPLES = np.random.default_rng(0).integers(1, 100, (5, 6, 7))


CLASSIC = ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA"]


@pytest.fixture(params=["NETCDF4", "NETCDF3_64BIT", 2, 3])
def save(request):
    def write(dimensions, samples, coordinates=None, attributes=None, others=None, **encoding):
        dataset = xarray.Dataset({"v": (dimensions.split(), samples, attributes), **(others or {})}, coordinates)
        if request.param == "NETCDF3_64BIT" and encoding.get("dtype") == "u1":
            pytest.skip("this version has no unsigned types")
        if isinstance(request.param, str):
            dataset.to_netcdf("a.nc", format=request.param, encoding={"v": encoding})
            return "a.nc"
        dataset.to_zarr("a.zarr", mode="w", zarr_format=request.param, encoding={"v": encoding}, consolidated=False)
        return "a.zarr"

    return write


def point(shape, at):
    samples = np.zeros(shape, "u1")
    samples[at] = 1
    return samples


def notes(arguments):
    return subprocess.run([BINARY, "info", *arguments.split()], capture_output=True, text=True, check=True).stderr


def assert_values(row, expected):
    expected = np.ma.masked_invalid(expected)
    assert (row["min"], row["max"]) == approx((expected.min(), expected.max()))
    assert row["missing"] == np.ma.count_masked(expected)


@pytest.mark.parametrize(
    "encoding",
    [
        {"dtype": "i2", "scale_factor": -0.5, "add_offset": 10.0, "_FillValue": -999},
        {"dtype": "u1", "scale_factor": 0.5, "_FillValue": 0},
        {"dtype": "f4", "_FillValue": -1e20},
        {"dtype": "i4", "missing_value": -1},
        {"dtype": "i1", "scale_factor": 0.5, "_Unsigned": "true", "_FillValue": -1},
    ],
)
def test_packing_and_fill(isomarch, save, encoding):
    values = np.where(SAMPLES < 20, np.nan, SAMPLES)
    assert_values(isomarch(f"info {save('z y x', values, **encoding)}")[0], values)


@pytest.mark.parametrize("dtype", ["i2", "u2", "i4", "i8", "f4", "f8"])
@pytest.mark.parametrize(
    "attributes", [{}, {"valid_range": [10, 90]}, {"valid_min": 30}, {"valid_max": 30}, {"missing_value": [5, 6, 99]}]
)
@pytest.mark.parametrize("kind", ["NETCDF4", "NETCDF3_64BIT_DATA"])
def test_what_netcdf_masks_is_missing(isomarch, kind, dtype, attributes):
    with netCDF4.Dataset("a.nc", "w", format=kind) as file:
        for name, size in zip("zyx", SAMPLES.shape, strict=True):
            file.createDimension(name, size)
        variable = file.createVariable("v", dtype, tuple("zyx"))
        variable[:4] = SAMPLES[:4]
        variable.setncatts({name: np.array(value, dtype) for name, value in attributes.items()})
    with netCDF4.Dataset("a.nc") as file:
        assert_values(isomarch("info a.nc")[0], file["v"][:].astype("f8"))


@pytest.mark.parametrize("version", [2, 3])
def test_zarrs_own_fill_is_data(isomarch, version):
    samples, names = point((4, 4, 4), (1, 1, 1)), {"_ARRAY_DIMENSIONS": list("zyx")}
    zarr.create_array("a.zarr", data=samples, zarr_format=version, fill_value=0, attributes=names)
    assert_values(isomarch("info a.zarr")[0], samples)


def test_names_give_the_axes_and_coordinates_the_place(isomarch, save):
    coordinates = {
        "x": ("x", 100 + 2 * np.arange(5), {"units": "m"}),
        "y": ("y", 0.05 - 0.003 * np.arange(5), {"units": "km"}),
        "depth": ("depth", 4.0 * np.arange(5), {"units": "m", "positive": "down"}),
        "time": np.array(["2020-01-01", "2020-03-01"], "datetime64[ns]"),
    }
    name = save("time x depth y", point((2, 5, 5, 5), (1, 1, 2, 3)), coordinates)
    for crop in ("", "--crop 0:3,2:5,1:5"):
        [row] = isomarch(f"stats {name} --frame 1 {crop}")
        assert (row["centroid"], row["volume"], row["units"]) == (approx([102, 41, -8]), approx(4), "m")


def test_time_is_frames_of_a_map(isomarch, save):
    [row] = isomarch(f"info {save('time lat lon', SAMPLES, {'lon': 0.25 * np.arange(7)})} --frame 4")
    assert (row["dims"][:2], row["spacing"][0], row["frames"]) == ([7, 6], 0.25, 5)


def test_uneven_coordinates(isomarch, save):
    uneven, samples = [0.0, 1, 10, 19, 50], point((5, 5, 5), (2, 2, 2))
    [row] = isomarch(f"stats {save('z y x', samples, {'z': uneven})}")
    assert (row["centroid"], row["volume"]) == (approx([2, 2, 10]), approx(1.5))
    name = save("z y x", samples, {"y": uneven})
    [row] = isomarch(f"stats {name}")
    assert (row["centroid"], row["volume"]) == (approx([2, 10, 2]), approx(1.5))
    name = save("z y x", samples, {"y": [0.0, 1, 19, 10, 50]})
    isomarch(f"info {name}", fails_with="unordered coordinates of 'y'")
    assert isomarch(f"info {name} --axes zyx")[0]["spacing"] == [1, 1, 1]


def test_auxiliary_coordinates_are_no_grid(isomarch, save):
    name = save("z y x", SAMPLES, {"lat": (("y", "x"), SAMPLES[0] * 1.0)})
    isomarch(f"info {name}", fails_with="curved auxiliary coordinates 'lat'")
    assert isomarch(f"info {name} --spacing 1")[0]["dims"] == [7, 6, 5]
    north, east = np.meshgrid(40 + 0.5 * np.arange(6), 10 + 2.0 * np.arange(7), indexing="ij")
    name = save("z y x", SAMPLES, {"lat": (("y", "x"), north), "lon": (("y", "x"), east)})
    assert isomarch(f"info {name}")[0]["spacing"] == [2, 0.5, 1]


def test_dimension_scales_without_netcdf(isomarch):
    with h5py.File("a.h5", "w") as file:
        dataset = file.create_dataset("v", data=SAMPLES)
        for axis, (name, size) in enumerate(zip("xyz", SAMPLES.shape, strict=True)):
            file.create_dataset(name, data=np.arange(size) * (axis + 2.0)).make_scale(name)
            dataset.dims[axis].attach_scale(file[name])
    [row] = isomarch("info a.h5")
    assert (row["dims"], row["spacing"]) == ([5, 6, 7], [2, 3, 4])


def test_a_masked_array_is_read_in_tiles(isomarch):
    array = zarr.create_array("a.zarr", shape=(10**5,) * 3, chunks=(8,) * 3, dtype="u1", attributes={"_FillValue": 9})
    array[500, 500, 500] = 9
    assert isomarch("info a.zarr --crop 490:510,490:510,490:510")[0]["missing"] == 1


def write_classic(kind, dtype="i2", records=None):
    """`records` is the number of other variables along an unlimited z."""
    with netCDF4.Dataset("a.nc", "w", format=kind) as file:
        file.setncatts({"title": "odd", "nothing": np.array([], "f8")})
        for name, size in zip("zyx", (5 if records is None else None, 3, 7), strict=True):
            file.createDimension(name, size)
        file.createVariable("x", "f4", ("x",))[:] = 2 * np.arange(7)
        if records:
            file.createVariable("z", "i1", ("z",))[:] = 3 * np.arange(5)
        file.createVariable("v", dtype, tuple("zyx"))[:] = SAMPLES[:, :3]


@pytest.mark.parametrize("kind", CLASSIC)
@pytest.mark.parametrize("dtype", ["i1", "i2", "f8"])
@pytest.mark.parametrize("records", [None, 0, 1])
def test_classic_netcdf(isomarch, kind, dtype, records):
    write_classic(kind, dtype, records)
    assert isomarch("info a.nc")[0]["spacing"] == [2, 1, 3 if records else 1]
    isomarch("convert a.nc -o whole.npy")
    isomarch("convert a.nc --crop 2:6,1:3,1:4 -o part.npy")
    assert np.array_equal(np.load("whole.npy").T, SAMPLES[:, :3])
    assert np.array_equal(np.load("part.npy").T, SAMPLES[1:4, 1:3, 2:6])


def test_classic_netcdf_may_be_gzipped_and_streamed(isomarch):
    write_classic("NETCDF3_CLASSIC", "i4", records=1)
    whole = Path("a.nc").read_bytes()
    Path("a.nc.gz").write_bytes(gzip.compress(whole[:4] + b"\xff" * 4 + whole[8:]))
    assert isomarch("info a.nc.gz") == isomarch("info a.nc")


@pytest.mark.parametrize("kind", CLASSIC[::2])
def test_damaged_classic_netcdf_is_an_error(isomarch, kind):
    write_classic(kind, records=1)
    whole = Path("a.nc").read_bytes()
    for end in (6, 40, len(whole) - 9):
        Path("a.nc").write_bytes(whole[:end])
        isomarch("info a.nc", fails_with="truncated")
    for at in range(4, len(whole) - 240, 4):
        Path("a.nc").write_bytes(whole[:at] + b"\xff\xff\xff\xf0" + whole[at + 4 :])
        done = subprocess.run([BINARY, "info", "a.nc"], capture_output=True, text=True, timeout=60)
        assert done.returncode in (0, 1) and "panic" not in done.stderr, (at, done.stderr)


def test_minc_1_is_refused(isomarch):
    xarray.Dataset({"image": (list("zyx"), SAMPLES, {"signtype": "signed__"})}).to_netcdf("a.mnc", format=CLASSIC[0])
    isomarch("info a.mnc", fails_with="MINC 1")


@pytest.mark.parametrize(
    ("limits", "valid"), [(np.float32([150, 350]), (150, 350)), (np.int16([-20000, 0]), (277.66, 477.66))]
)
def test_the_type_of_a_valid_range_says_whether_it_is_packed(isomarch, save, limits, valid):
    values = 160.0 + 3 * SAMPLES
    packing = {"dtype": "i2", "scale_factor": 0.01, "add_offset": 477.66, "_FillValue": 32766}
    name = save("z y x", values, attributes={"valid_range": limits}, **packing)
    assert_values(isomarch(f"info {name}")[0], np.ma.masked_outside(values, *valid))


def test_unsigned_shorts_have_no_default_fill_amid_them(isomarch, save):
    name = save("z y x", np.full((3, 3, 3), 32769, "u2").view("i2"), attributes={"_Unsigned": "true"})
    assert_values(isomarch(f"info {name}")[0], xarray.load_dataset(name)["v"].values)


@pytest.mark.parametrize("attributes", [{"positive": "down"}, {"units": "hPa"}, {"standard_name": "depth"}])
def test_downward_coordinates_are_negated(isomarch, save, attributes):
    coordinates = {"k": ("k", 10.0 * np.arange(5), attributes)}
    [row] = isomarch(f"stats {save('y k x', point((5, 5, 5), (1, 2, 3)), coordinates)}")
    assert row["centroid"] == approx([3, 1, -20])
    [row] = isomarch(f"info {save('k x', SAMPLES[:, 0], coordinates)}")
    assert row["affine"][1][1] == -10


@pytest.mark.parametrize("longitudes", [[340, 350, 0, 10, 20], [160, 170, -180, -170, -160]])
def test_longitudes_may_wrap(isomarch, save, longitudes):
    [row] = isomarch(f"stats {save('z lat lon', point((5, 5, 5), (1, 2, 3)), {'lon': longitudes})}")
    assert row["centroid"] == approx([np.unwrap(longitudes, period=360)[3], 2, 1])


def test_a_pictures_height_is_y(isomarch, save):
    assert isomarch(f"info {save('slice height width', SAMPLES)}")[0]["dims"] == [7, 6, 5]


def test_indices_and_levels_have_no_unit(isomarch, save):
    metres = {
        name: (name, np.arange(size) * 1.0, {"units": "m"}) for name, size in zip("zyx", SAMPLES.shape, strict=True)
    }
    name = save("z y x", SAMPLES, {"z": metres["z"]})
    assert isomarch(f"info {name}")[0]["units"] is None
    sigma = ("z", np.linspace(-1, 0, 5), {"formula_terms": "sigma: z depth: floor"})
    name = save("z y x", SAMPLES, metres | {"z": sigma}, others={"floor": (("y", "x"), SAMPLES[0])})
    isomarch(f"info {name}", fails_with="formula_terms")
    assert isomarch(f"info {name} --axes zyx")[0]["units"] is None


@pytest.mark.parametrize("version", ["WKT1_GDAL", "WKT2_2019"])
@pytest.mark.parametrize(("attributes", "has_code"), [({}, True), ({"units": "m"}, True), ({"units": "km"}, False)])
def test_the_grid_mapping_reaches_geojson(isomarch, save, version, attributes, has_code):
    coordinates = {
        name: (name, 500 + 10.0 * np.arange(size), attributes) for name, size in zip("yx", (6, 7), strict=True)
    }
    mapping = {"crs": ((), 0, {"crs_wkt": rasterio.crs.CRS.from_epsg(25832).to_wkt(version=version)})}
    name = save("y x", SAMPLES[0], coordinates, {"grid_mapping": "crs"}, mapping)
    isomarch(f"contour {name} --level 50 -o a.geojson")
    assert ("EPSG::25832" in Path("a.geojson").read_text()) == has_code


def test_flags_name_the_labels(isomarch, save):
    flags = {"flag_values": np.int8([0, 4]), "flag_meanings": "air granite"}
    name = save("z y x", 4 * point((3, 3, 3), (1, 1, 1)), attributes=flags)
    assert [(row["label"], row["name"]) for row in isomarch(f"stats {name} --labels")] == [(4, "granite")]


def test_a_variable_may_end_before_its_unlimited_coordinates(isomarch):
    with netCDF4.Dataset("a.nc", "w") as file:
        for name, size in zip("zyx", (None, 6, 7), strict=True):
            file.createDimension(name, size)
        file.createVariable("v", "f4", tuple("zyx"))[:5] = SAMPLES
        file.createVariable("z", "f4", ("z",))[:8] = 3 * np.arange(8)
    assert isomarch("info a.nc")[0]["spacing"] == [1, 1, 3]


def test_another_datasets_scales_are_not_taken(isomarch):
    with h5py.File("a.h5", "w") as file:
        for name, steps in [("one", {2: 2.0}), ("other", {1: 3.0, 2: 5.0})]:
            file[name] = SAMPLES
            for axis, step in steps.items():
                file[f"{name}{axis}"] = step * np.arange(SAMPLES.shape[axis])
                file[name].dims[axis].attach_scale(file[f"{name}{axis}"])
    assert isomarch("info a.h5 --dataset one")[0]["spacing"] == [2, 1, 1]
    assert isomarch("info a.h5 --dataset other")[0]["spacing"] == [5, 3, 1]


@pytest.mark.parametrize("dtype", [">u1", "<i1", "<b1"])
def test_zarr_bytes_may_have_a_byte_order(isomarch, dtype):
    zarr.create_array("a.zarr", data=point((3, 3, 3), (1, 1, 1)).astype(dtype), zarr_format=2)
    metadata = Path("a.zarr/.zarray")
    metadata.write_text(metadata.read_text().replace("|", dtype[0]))
    assert isomarch("info a.zarr")[0]["max"] == 1


@pytest.mark.parametrize("name", ["a.nc", "a.zarr"])
def test_coordinates_are_inherited_from_the_groups_above(isomarch, name):
    groups = {
        "/": xarray.Dataset(coords={"x": 2.0 * np.arange(7)}),
        "/a/b": xarray.Dataset({"v": (list("zyx"), SAMPLES)}),
    }
    tree = xarray.DataTree.from_dict(groups)
    (tree.to_netcdf if name == "a.nc" else tree.to_zarr)(name)
    assert isomarch(f"info {name}")[0]["spacing"] == [2, 1, 1]


@pytest.mark.parametrize("change", [{"compressor": numcodecs.LZMA().get_config()}, {"chunks": [2**40]}])
def test_coordinates_that_are_not_read_are_named(isomarch, change):
    xarray.Dataset({"v": (list("zyx"), SAMPLES)}, {"x": 2.0 * np.arange(7)}).to_zarr("a.zarr", zarr_format=2)
    metadata = Path("a.zarr/x/.zarray")
    metadata.write_text(json.dumps(json.loads(metadata.read_text()) | change))
    isomarch("info a.zarr", fails_with="coordinates 'x', which are of a kind that is not read")
