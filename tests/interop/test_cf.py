"""The CF conventions, as netCDF4, xarray and h5py write them."""

from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest
import xarray
import zarr
from pytest import approx

SAMPLES = np.random.default_rng(0).integers(1, 100, (5, 6, 7))


@pytest.fixture(params=["netcdf", 2, 3])
def save(request):
    def write(dimensions, samples, coordinates=None, **encoding):
        dataset = xarray.Dataset({"v": (dimensions.split(), samples)}, coordinates)
        if request.param == "netcdf":
            dataset.to_netcdf("a.nc", encoding={"v": encoding})
            return "a.nc"
        dataset.to_zarr("a.zarr", mode="w", zarr_format=request.param, encoding={"v": encoding}, consolidated=False)
        return "a.zarr"

    return write


def point(shape, at):
    samples = np.zeros(shape, "u1")
    samples[at] = 1
    return samples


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
def test_what_netcdf_masks_is_missing(isomarch, dtype, attributes):
    with netCDF4.Dataset("a.nc", "w") as file:
        for name, size in zip("zyx", SAMPLES.shape):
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
    isomarch(f"info {name}", fails_with="unevenly spaced coordinates of 'y'")
    assert isomarch(f"info {name} --axes zyx")[0]["spacing"] == [1, 1, 1]


def test_auxiliary_coordinates_are_no_grid(isomarch, save):
    name = save("z y x", SAMPLES, {"lat": (("y", "x"), SAMPLES[0] * 1.0)})
    assert isomarch(f"info {name}")[0]["dims"] == [7, 6, 5]


def test_dimension_scales_without_netcdf(isomarch):
    with h5py.File("a.h5", "w") as file:
        dataset = file.create_dataset("v", data=SAMPLES)
        for axis, (name, size) in enumerate(zip("xyz", SAMPLES.shape)):
            file.create_dataset(name, data=np.arange(size) * (axis + 2.0)).make_scale(name)
            dataset.dims[axis].attach_scale(file[name])
    [row] = isomarch("info a.h5")
    assert (row["dims"], row["spacing"]) == ([5, 6, 7], [2, 3, 4])


def test_a_masked_array_is_read_in_tiles(isomarch):
    array = zarr.create_array("a.zarr", shape=(10**5,) * 3, chunks=(8,) * 3, dtype="u1", attributes={"_FillValue": 9})
    array[500, 500, 500] = 9
    assert isomarch("info a.zarr --crop 490:510,490:510,490:510")[0]["missing"] == 1


@pytest.mark.parametrize("kind", ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA"])
def test_classic_netcdf_is_named(isomarch, kind):
    netCDF4.Dataset("a.nc", "w", format=kind).close()
    isomarch("info a.nc", fails_with="nccopy")


@pytest.mark.parametrize("dtype", [">u1", "<i1", "<b1"])
def test_zarr_bytes_may_have_a_byte_order(isomarch, dtype):
    zarr.create_array("a.zarr", data=point((3, 3, 3), (1, 1, 1)).astype(dtype), zarr_format=2)
    metadata = Path("a.zarr/.zarray")
    metadata.write_text(metadata.read_text().replace("|", dtype[0]))
    assert isomarch("info a.zarr")[0]["max"] == 1
