"""A job on a Dask cluster gives a single run's bytes, whatever happens to its workers and its input."""

import logging
import os
import signal
from pathlib import Path

import dask.array
import h5py
import isomarch
import numpy as np
import pytest
import xarray
import zarr
from dask.distributed import Client
from isomarch import _cluster, _native
from PIL import Image

SDF = {"level": 0, "inside": "below"}


def noise(seed=0, shape=(40, 20, 20)):
    return np.random.default_rng(seed).standard_normal(shape)


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def client():
    with Client(processes=False, n_workers=2, threads_per_worker=1, dashboard_address=None) as client:
        yield client


@pytest.fixture
def made(monkeypatch):
    """The parts that are made. Those in `made.failing` raise, each as often as it is there."""

    class Made(list):
        failing: list

    made, write_part = Made(), _native.write_part
    made.failing = []

    def watched(source, id, *others):
        if id[0] in made.failing:
            made.failing.remove(id[0])
            raise OSError("the disk is away")
        write_part(source, id, *others)
        made.append(id[0])

    monkeypatch.setattr(_native, "write_part", watched)
    return made


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.stl", SDF),
        ("a.ply", {**SDF, "max_error": 0.2}),
        ("a.glb", SDF),
        ("{label}.ply", {"labels": True, "smooth": True}),
        ("a.ply", {"conforming": True}),
        ("meshes", {"labels": True, "format": "neuroglancer", "units": "nm"}),
    ],
)
def test_files_and_rows_are_those_of_one_run(client, name, options):
    samples = noise(shape=(150, 8, 8))
    np.save("a.npy", samples if "level" in options else (2 + samples).astype("u1") % 4)
    here = isomarch.write("a.npy", f"here/{name}", **options)
    there = isomarch.write("a.npy", f"there/{name}", client=client, parts=3, **options)
    assert contents("here") == contents("there") and os.listdir("there") == os.listdir("here")
    assert [row.keys() for row in here] == [row.keys() for row in there]
    for one, other in zip(here, there, strict=True):
        for key in one.keys() - {"bounds"}:
            assert other[key] == pytest.approx(one[key]), key
        assert other["bounds"] == one["bounds"]


def test_arrays_and_formulas(client):
    samples = noise(shape=(120, 100, 100)) + 3
    sources = [samples, dask.array.from_array(samples, 30), None]
    for source in sources:
        options = SDF if source is not None else {"expr": "sphere(1)", "bounds": (-2, 2), "resolution": 20}
        isomarch.write(source, "here.stl", **options)
        isomarch.write(source, "there.stl", client=client, **options)
        assert Path("here.stl").read_bytes() == Path("there.stl").read_bytes()


def test_a_killed_worker_changes_no_byte(tmp_path):
    class Fatal:
        """Ends the first worker that reads its middle."""

        def __init__(self, array):
            self.array, self.shape, self.dtype, self.client = array, array.shape, array.dtype, os.getpid()

        def __getitem__(self, where):
            if os.getpid() != self.client and where[0].start > 50 and not (tmp_path / "killed").exists():
                (tmp_path / "killed").touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return self.array[where]

    samples = noise(shape=(120, 100, 100)) + 3
    isomarch.write(samples, "here.stl", **SDF)
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
        isomarch.write(Fatal(samples), "there.stl", client=client, parts=6, **SDF)
    assert sorted(os.listdir()) == ["here.stl", "killed", "there.stl"]
    assert Path("here.stl").read_bytes() == Path("there.stl").read_bytes()


def test_a_part_is_tried_again_and_progress_is_logged(client, made, caplog):
    np.save("a.npy", noise())
    made.failing += [1] * _cluster.RETRIES
    with caplog.at_level(logging.INFO, "isomarch"):
        isomarch.write("a.npy", "a.stl", client=client, parts=3, **SDF)
    assert sorted(made) == [0, 1, 2] and {"meshing: 1 of 3 parts", "merging: 3 of 3 parts"} <= set(caplog.messages)


@pytest.mark.parametrize("is_rewritten", [False, True])
def test_a_rerun_makes_only_what_is_missing_or_stale(client, made, monkeypatch, is_rewritten):
    array = zarr.create_array("a.zarr", data=noise(), chunks=(8, 20, 20))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(_native, "merge_share", lambda *_: 1 / 0)
        isomarch.write("a.zarr", "out/a.stl", client=client, parts=4, **SDF)
    next(Path("out").rglob("2.ply")).unlink()
    made.clear()
    if is_rewritten:
        array[:4] = noise(1)[:4]
    isomarch.write("a.zarr", "out/a.stl", client=client, **SDF)
    isomarch.write("a.zarr", "here/a.stl", **SDF)
    assert sorted(made) == ([0, 1, 2, 3] if is_rewritten else [2]) and contents("out") == contents("here")


def test_an_input_that_changes_meanwhile_is_refused(client, monkeypatch):
    np.save("a.npy", noise())
    write_part = _native.write_part
    monkeypatch.setattr(_native, "write_part", lambda *all: (write_part(*all), os.utime("a.npy", (1, 1))))
    with pytest.raises(ValueError, match="changed"):
        isomarch.write("a.npy", "a.stl", client=client, **SDF)
    assert os.listdir() == ["a.npy"]


def test_what_cannot_be_split_is_refused_at_once(client):
    np.save("a.npy", noise())
    with pytest.raises(ValueError, match="largest"):
        isomarch.write("a.npy", "a.stl", client=client, largest=1, **SDF)
    with pytest.raises(TypeError, match="client"):
        isomarch.write("a.npy", "a.stl", parts=2)
    assert os.listdir() == ["a.npy"]


def test_the_readers_name_every_file_of_a_volume():
    def files(path, **options):
        keywords = [(name, [str(value)]) for name, value in (SDF | options).items()]
        return {os.path.relpath(each) for each in _native.check_split([path], ["a.stl"], keywords)[1]}

    samples = np.ones((3, 2, 2), "u1")
    os.mkdir("slices")
    for index, plane in enumerate(samples):
        Image.fromarray(plane).save(f"slices/{index}.png")
        plane.tofile(f"{index}.raw")
    assert files("slices") == {f"slices/{index}.png" for index in range(3)}

    Path("a.nhdr").write_text(
        "NRRD0004\ntype: uchar\ndimension: 3\nsizes: 2 2 3\nencoding: raw\ndata file: %d.raw 0 2 1\n"
    )
    assert files("slices", mask="a.nhdr") - files("slices") == {"a.nhdr", "0.raw", "1.raw", "2.raw"}

    with h5py.File("b.h5", "w") as linked, h5py.File("a.h5", "w") as file:
        linked["b"], file["a"] = samples, h5py.ExternalLink("b.h5", "/b")
        layout = h5py.VirtualLayout(samples.shape, samples.dtype)
        layout[:] = h5py.VirtualSource("b.h5", "b", samples.shape)
        file.create_virtual_dataset("virtual", layout)
        file["soft"], file["own"] = h5py.SoftLink("/a"), samples
    assert all(files("a.h5", dataset=name) == {"a.h5", "b.h5"} for name in ("a", "virtual", "soft"))
    assert files("a.h5", dataset="own") == {"a.h5"}

    grids = {name: (["z", "y", "x"], samples) for name in ("wanted", "other")}
    xarray.Dataset(grids, {"z": [1.0, 2.0, 3.0]}).to_zarr("a.zarr", consolidated=False)
    named = {"wanted/c/0/0/0", "wanted/zarr.json", "z/c/0", "z/zarr.json", "zarr.json"}
    assert files("a.zarr", dataset="wanted") == files("a.zarr/wanted") == {f"a.zarr/{name}" for name in named}
