"""Zarr and HDF5, as zarr-python and h5py write them, give the mesh of the same array from NumPy."""

import json
from pathlib import Path

import h5py
import numcodecs
import numpy as np
import pytest
import zarr
from pytest import approx

SAMPLES = np.random.default_rng(0).integers(0, 100, (13, 10, 11))


def assert_same(isomarch, arguments, samples, flags=""):
    np.save("a.npy", samples)
    isomarch(f"mesh a.npy --axes zyx --level 0.5 --inside above {flags} -o expected.ply")
    isomarch(f"mesh {arguments} --level 0.5 --inside above {flags} -o found.ply")
    assert Path("found.ply").read_bytes() == Path("expected.ply").read_bytes()


def of_type(dtype):
    return (SAMPLES > 50 if dtype == "?" else np.maximum(SAMPLES - 50, 0)).astype(dtype)


@pytest.mark.parametrize("dtype", ["u1", "?", ">i2", "f2", "<f4", ">f8", "u8"])
@pytest.mark.parametrize(
    "options",
    [
        {"zarr_format": 2, "chunks": (4, 3, 5)},
        {"zarr_format": 2, "chunks": (1, 10, 11), "order": "F", "compressors": {"id": "zlib", "level": 1}},
        {"zarr_format": 2, "chunks": (20, 20, 20), "compressors": None},
        {"zarr_format": 3, "chunks": (5, 4, 3), "compressors": zarr.codecs.BloscCodec()},
        {"zarr_format": 3, "chunks": (2, 3, 4), "shards": (6, 6, 8)},
    ],
)
def test_zarr(isomarch, dtype, options):
    zarr.create_array("a.zarr", data=of_type(dtype), **options)
    for flags in ("", "--crop 3:10,1:8,5:12 --step 2", "--crop 0:11,4:5,2:9"):
        assert_same(isomarch, "a.zarr", of_type(dtype), flags)


@pytest.mark.parametrize("dtype", ["u1", "?", ">i2", "f2", "<f4", ">f8", "u8"])
@pytest.mark.parametrize(
    "options", [{}, {"chunks": (4, 3, 5), "compression": "gzip", "shuffle": True}, {"compression": "lzf"}]
)
def test_hdf5(isomarch, dtype, options):
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("entry/volume", data=of_type(dtype), **options)
        file["spacing"] = [1.0, 1, 1]
    for flags in ("", "--crop 3:10,1:8,5:12 --step 2"):
        assert_same(isomarch, "a.h5", of_type(dtype), flags)


def test_frames_on_any_axis(isomarch):
    both = np.stack([SAMPLES * 0, of_type("i8")])
    zarr.create_array("first.zarr", data=both[None], chunks=(1, 2, 4, 4, 4))
    zarr.create_array("last.zarr", data=np.moveaxis(both, 0, -1), chunks=(4, 4, 4, 2))
    assert_same(isomarch, "first.zarr --axes czyx --frame 1", both[1])
    assert_same(isomarch, "last.zarr --axes zyxc --frame 1", both[1])


def test_several_arrays_are_listed(isomarch):
    group = zarr.create_group("a.zarr")
    with h5py.File("a.h5", "w") as file:
        for name in ("raw", "deep/mask"):
            file[name] = of_type("u1")
            group.create_array(name, data=of_type("u1"))
    for name in ("a.zarr", "a.h5"):
        isomarch(f"info {name}", fails_with="'deep/mask', 'raw'")
        assert_same(isomarch, f"{name} --dataset /deep/mask", of_type("u1"))


def test_a_corrupt_chunk_is_named_and_an_absent_one_is_filled(isomarch):
    samples = of_type("u1")
    zarr.create_array("a.zarr", data=samples, chunks=(4, 4, 4), fill_value=7)
    Path("a.zarr/c/2/1/0").write_bytes(b"not what was written")
    isomarch("mesh a.zarr --level 0.5 -o a.stl", fails_with="c/2/1/0")
    assert not Path("a.stl").exists()
    assert_same(isomarch, "a.zarr", samples, "--crop 4:11,0:10,0:13")
    assert_same(isomarch, "a.zarr", samples, "--part 0/2")
    Path("a.zarr/c/2/1/0").unlink()
    samples[8:12, 4:8, :4] = 7
    assert_same(isomarch, "a.zarr", samples)

    with h5py.File("a.h5", "w") as file:
        dataset = file.create_dataset("a", data=samples, chunks=(4, 4, 4), compression="gzip")
        dataset.id.write_direct_chunk((8, 4, 0), b"not what was written")
    isomarch("info a.h5", fails_with="[8, 4, 0]")


def test_a_vast_array_is_read_in_tiles(isomarch):
    array = zarr.create_array("a.zarr", shape=(10**5,) * 3, chunks=(32,) * 3, dtype="u1")
    array[70_000, 50_000, 90_000] = 1
    isomarch("info a.zarr", fails_with="--crop")
    [row] = isomarch("stats a.zarr --crop 89990:90010,49990:50010,69990:70010")
    assert row["centroid"] == approx([90_000, 50_000, 70_000])


@pytest.mark.parametrize("version", [2, 3])
def test_ome_levels_lie_in_one_place(isomarch, version):
    axes = [{"name": "c", "type": "channel"}]
    axes += [{"name": name, "type": "space", "unit": "nanometer" if name == "z" else "micrometer"} for name in "zyx"]

    def image(group, more):
        datasets = []
        for level, step in enumerate([1, 2]):
            samples = np.zeros((2, 12 // step, 12 // step, 12 // step), "u1")
            samples[1, 2 // step, 4 // step, 6 // step] = 3
            group.create_array(f"s{level}", data=samples, chunks=(1, 4, 4, 4))
            steps = [{"type": "scale", "scale": [1, 3000 * step, 2 * step, step]}]
            steps += [{"type": "translation", "translation": [0, 1000, 20, 300]}]
            datasets.append({"path": f"s{level}", "coordinateTransformations": steps})
        double = [{"type": "scale", "scale": [1, 2, 2, 2]}]
        ome = {"multiscales": [{"axes": axes, "datasets": datasets, "coordinateTransformations": double}], **more}
        group.attrs.update(ome if version == 2 else {"ome": ome})

    root = zarr.create_group("a.zarr", zarr_format=version)
    image(root, {})
    image(root.create_group("labels/cells"), {"image-label": {"properties": [{"label-value": 3, "name": "soma"}]}})
    for which, voxel in [("", 48), (" --dataset 1", 384), (" --dataset s1", 384), ("/s1", 384)]:
        [row] = isomarch(f"stats a.zarr{which} --frame 1")
        assert (row["centroid"], row["volume"], row["units"]) == (approx([612, 56, 14]), approx(voxel / 6), "um")
    [row] = isomarch("stats a.zarr --dataset labels/cells --frame 1 --labels")
    assert (row["label"], row["name"], row["centroid"]) == (3, "soma", approx([612, 56, 14]))


def test_fiji_gives_hdf5_a_spacing(isomarch):
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("a", data=SAMPLES).attrs["element_size_um"] = [3.0, 2, 1]
    [row] = isomarch("info a.h5")
    assert (row["dims"], row["spacing"], row["units"]) == ([11, 10, 13], [1, 2, 3], "um")
    assert isomarch("info a.h5 --axes xyz")[0]["spacing"] == [3, 2, 1]


def test_hdf5_links_are_followed(isomarch):
    with h5py.File("a.h5", "w") as file:
        file["deep/a"] = of_type("u1")
        file["soft"], file["hard"] = h5py.SoftLink("/deep/a"), file["deep/a"]
    for name in ("soft", "hard", "deep/a"):
        assert_same(isomarch, f"a.h5 --dataset {name}", of_type("u1"))


@pytest.mark.parametrize("version", [2, 3])
def test_attributes_may_be_infinite(isomarch, version):
    group = zarr.create_group("a.zarr", zarr_format=version, attributes={"window": [0, np.inf]})
    group.create_array("a", data=of_type("u1"), attributes={"range": [-np.inf, np.nan]})
    assert_same(isomarch, "a.zarr", of_type("u1"))


def test_an_absurd_shard_is_refused(isomarch):
    zarr.create_array("a.zarr", shape=(4, 4, 4), dtype="u1", chunks=(2, 2, 2), shards=(2**32, 4, 4))
    isomarch("info a.zarr", fails_with="2^24 chunks")


def test_chunks_may_be_nested_without_saying_so(isomarch):
    keys = {"name": "v2", "separator": "/"}
    zarr.create_array("a.zarr", data=of_type("u1"), chunks=(4, 4, 4), zarr_format=2, chunk_key_encoding=keys)
    metadata = json.loads(Path("a.zarr/.zarray").read_text())
    del metadata["dimension_separator"]
    Path("a.zarr/.zarray").write_text(json.dumps(metadata))
    assert_same(isomarch, "a.zarr", of_type("u1"))


@pytest.mark.parametrize(
    ("version", "rounding"),
    [
        (2, numcodecs.BitRound(3)),
        (2, numcodecs.Quantize(1, "f4")),
        (3, {"name": "numcodecs.bitround", "configuration": {"keepbits": 3}}),
    ],
)
def test_filters_that_only_round(isomarch, version, rounding):
    array = zarr.create_array("a.zarr", data=of_type("f4") / 7, zarr_format=version, filters=[rounding])
    assert_same(isomarch, "a.zarr", array[...])


def test_bare_constants_keep_their_meaning(isomarch):
    attributes = {"valid_range": [3, np.inf], "flag_values": [4], "flag_meanings": '"a,NaN'}
    array = zarr.create_array("a.zarr", shape=(3, 3, 3), chunks=(1, 3, 3), dtype="f4", zarr_format=2, fill_value=np.nan)
    array[0], array[1] = 2, 4
    metadata = Path("a.zarr/.zarray")
    metadata.write_text(metadata.read_text().replace('"NaN"', "NaN"))
    assert isomarch("info a.zarr")[0]["missing"] == 9
    Path("a.zarr/.zattrs").write_text(json.dumps(attributes))
    assert isomarch("info a.zarr")[0]["missing"] == 18
    assert isomarch("stats a.zarr --label 4")[0]["name"] == '"a,NaN'


def test_ome_space_axes_may_have_any_name(isomarch):
    axes = [{"name": name, "type": "space"} for name in ("plane", "row", "column")]
    level = {"path": "0", "coordinateTransformations": [{"type": "scale", "scale": [3, 2, 1]}]}
    group = zarr.create_group("a.zarr", attributes={"ome": {"multiscales": [{"axes": axes, "datasets": [level]}]}})
    group.create_array("0", data=SAMPLES)
    [row] = isomarch("info a.zarr")
    assert (row["dims"], row["spacing"]) == ([11, 10, 13], [1, 2, 3])


@pytest.mark.parametrize("options", [{"scaleoffset": 2}, {"compression": "szip"}, {"fletcher32": True}])
def test_hdf5_filters(isomarch, options):
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("a", data=of_type("f8") / 7, **options)
    with h5py.File("a.h5") as file:
        assert_same(isomarch, "a.h5", file["a"][...])


def test_an_unknown_filter_is_no_corruption(isomarch):
    with h5py.File("a.h5", "w") as file:
        dataset = file.create_dataset("a", (4, 4), "u1", chunks=(4, 4), compression=32013, allow_unknown_filter=True)
        dataset.id.write_direct_chunk((0, 0), bytes(16))
    isomarch("info a.h5", fails_with="h5repack")


@pytest.mark.parametrize("kind", ["link", "virtual", "storage"])
def test_samples_in_another_file(isomarch, kind):
    samples, other = of_type("u1"), Path("folder/other")
    other.parent.mkdir()
    with h5py.File(other, "w") as file:
        file["a"] = samples
    with h5py.File("folder/a.h5", "w") as file:
        if kind == "link":
            file["entry/a"] = h5py.ExternalLink("other", "a")
        elif kind == "virtual":
            layout = h5py.VirtualLayout(samples.shape, "u1")
            layout[:] = h5py.VirtualSource("other", "a", samples.shape)
            file.create_virtual_dataset("a", layout)
        else:
            samples.tofile(other)
            file.create_dataset("a", samples.shape, "u1", external=[("other", 0, samples.size)])
    assert_same(isomarch, "folder/a.h5", samples)
    other.unlink()
    isomarch("info folder/a.h5", fails_with="is missing")
