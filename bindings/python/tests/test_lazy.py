"""Arrays that are not in memory give the mesh of their samples, and are read a piece at a time."""

import functools
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import dask.array
import h5py
import isomarch
import numpy as np
import pytest
import xarray
import zarr
from cloudvolume import CloudVolume

SHAPE, CHUNKS = (400, 60, 70), (50, 32, 32)


@functools.cache
def rod():
    x, y, z = np.indices(SHAPE, sparse=True)
    return (np.hypot(np.hypot((x - 190) / 8, y - 30), z - 33) < 20).astype("u2") * 5


def assert_same(lazy, array=None, **options):
    got, wanted = (isomarch.mesh(source, level=2, **options) for source in (lazy, rod() if array is None else array))
    assert np.array_equal(got.vertices, wanted.vertices) and np.array_equal(got.triangles, wanted.triangles)


class Watched:
    def __init__(self, array, chunks=CHUNKS):
        self.array, self.shape, self.dtype, self.chunks, self.sizes = array, array.shape, array.dtype, chunks, []

    def __getitem__(self, where):
        self.sizes.append(self.array[where].size)
        return self.array[where]


def test_zarr_over_http(tmp_path):
    zarr.create_array(tmp_path / "a.zarr", data=rod(), chunks=CHUNKS)
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            remote = zarr.open_array(f"http://127.0.0.1:{server.server_port}/a.zarr", mode="r")
            assert_same(remote, inside="above")
            asked.clear()
            assert_same(remote, inside="above", crop=np.s_[160:190, :, :])
        finally:
            server.shutdown()
    # The first chunk tells the type.
    assert {path.split("/")[3] for path in asked} == {"0", "3"}


def test_h5py_and_dask(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        assert_same(file.create_dataset("chunked", data=rod(), chunks=CHUNKS))
        assert_same(file.create_dataset("swapped", data=rod().astype(">u2")), axes="zyx", spacing=(1, 2, 3))
    assert_same(dask.array.from_array(rod(), CHUNKS))


def test_each_sample_is_read_once_and_few_at_a_time():
    watched = Watched(rod())
    assert isomarch.labels(watched, smooth=True)[5].volume == pytest.approx(np.count_nonzero(rod()), rel=1e-3)
    assert max(watched.sizes) <= rod().size / 3 and sum(watched.sizes) < 1.01 * rod().size


def test_a_frame_is_read_without_the_others():
    watched = Watched(np.stack([0 * rod(), rod()]), (1, *CHUNKS))
    assert (
        isomarch.mesh(watched, axes="txyz", frame=1, level=2, inside="above").volume
        == isomarch.mesh(rod(), level=2).volume
    )
    assert sum(watched.sizes) < 1.01 * rod().size


def test_masked_integers_are_missing_wherever_they_start():
    masked = np.ma.masked_array(rod(), np.indices(SHAPE)[0] > 300)
    assert_same(Watched(masked), masked)


def test_named_axes_are_honoured():
    named = zarr.create_array({}, data=rod().T[None, None], dimension_names=["t", "c", "z", "y", "x"])
    assert np.array_equal(isomarch.mesh(named).stats()["bounds"], isomarch.mesh(rod()).stats()["bounds"])


def test_an_xarray_of_dask_is_not_loaded_whole(monkeypatch):
    monkeypatch.setattr("isomarch._placed.ZARR_CHUNK_BYTES", 1 << 19)
    watched = Watched(rod())
    watched.ndim = 3
    placed = xarray.DataArray(dask.array.from_array(watched, CHUNKS), {"x": 2.0 * np.arange(400)}, ["x", "y", "z"])
    assert isomarch.mesh(placed).volume == pytest.approx(2 * isomarch.mesh(rod()).volume)
    assert sum(watched.sizes) == rod().size


def test_an_error_of_the_library_reaches_the_caller():
    class Failing(Watched):
        def __getitem__(self, where):
            if where[0].start > 100:
                raise ConnectionError("gone")
            return super().__getitem__(where)

    with pytest.raises(ConnectionError, match="gone"):
        isomarch.mesh(Failing(rod()), level=2, inside="above")


def test_cloud_volume_is_meshed_where_it_lies_and_reads_its_meshes_back(tmp_path):
    label, offset, resolution = 2**63 + 5, np.array([100, 20, 7]), np.array([4, 4, 40])
    info = CloudVolume.create_new_info(1, "segmentation", "uint64", "raw", resolution, offset, SHAPE, mesh="mesh")
    volume = CloudVolume(f"file://{tmp_path}", info=info, progress=False)
    volume.commit_info()
    volume[:, :, :] = (rod() > 0) * np.uint64(label)
    (row,) = isomarch.write(volume, tmp_path / "mesh", labels=True, format="neuroglancer")
    mesh = CloudVolume(f"file://{tmp_path}", progress=False).mesh.get(label)
    assert (row["label"], len(mesh.faces)) == (label, row["triangles"])
    inside = np.argwhere(rod()) + offset
    assert np.array_equal([mesh.vertices.min(0), mesh.vertices.max(0)], [inside.min(0), inside.max(0) + 1] * resolution)
