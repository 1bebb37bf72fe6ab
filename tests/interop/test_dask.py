"""The Dask example gives a single run's bytes, whatever happens to its workers."""

import contextlib
import os
import runpy
import signal
import subprocess
import sys
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
import zarr
from conftest import BINARY
from dask.distributed import Client, LocalCluster

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/dask_mesh.py"


def test_a_lost_worker_and_a_second_run_change_no_byte(isomarch, tmp_path):
    np.save("a.npy", np.random.default_rng(0).standard_normal((40, 30, 30)))
    isomarch("mesh a.npy --sdf -o single.stl")
    # Each part notes the worker that started it, and waits until the test lets it go on.
    gate = tmp_path / "gate"
    gate.write_text(
        f'#!/bin/sh\ncd "{tmp_path}"\necho $PPID >> started\n'
        f'until [ -e open ]; do sleep 0.05; done\nkill -0 $PPID && exec "{BINARY}" "$@"\n'
    )
    gate.chmod(0o755)
    started = tmp_path / "started"
    started.touch()
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster) as client:
        workers = set(client.run(os.getpid).values())
        command = [sys.executable, EXAMPLE, "a.npy", "out.stl", "--parts", "8", "--keep-parts", "--isomarch", gate]
        command += ["--scheduler", cluster.scheduler_address, "--", "--sdf"]
        with subprocess.Popen(command) as job:
            try:
                while not started.read_text() and job.poll() is None:
                    time.sleep(0.05)
                victim = int(started.read_text().split()[0])
                assert victim in workers
                os.kill(victim, signal.SIGKILL)
                # Until it is reaped, the gate takes the worker for alive, and makes the lost part after all.
                with contextlib.suppress(ProcessLookupError):
                    while job.poll() is None:
                        os.kill(victim, 0)
                        time.sleep(0.05)
            finally:
                Path("open").touch()
        assert job.returncode == 0
        assert Path("out.stl").read_bytes() == Path("single.stl").read_bytes()
        # The eight parts, the lost one again, and the merge.
        assert len(started.read_text().split()) >= 10

        next(tmp_path.glob("out.stl.parts-*/3.ply")).unlink()
        Path("out.stl").unlink()
        started.write_text("")
        subprocess.run(command, check=True)
        assert len(started.read_text().split()) == 2
        assert Path("out.stl").read_bytes() == Path("single.stl").read_bytes()


def test_parts_of_a_rewritten_volume_are_not_reused(isomarch):
    mesh = runpy.run_path(str(EXAMPLE))["mesh"]
    array = zarr.create_array("a.zarr", shape=(8, 8, 8), chunks=(4, 4, 4), dtype="f4")
    with Client(processes=False, n_workers=1, dashboard_address=None) as client:
        for seed in (0, 1):
            array[:] = np.random.default_rng(seed).standard_normal(array.shape)
            mesh(client, Path("a.zarr"), Path("out.stl"), ["--sdf"], 2, BINARY)
    isomarch("mesh a.zarr --sdf -o single.stl")
    assert Path("out.stl").read_bytes() == Path("single.stl").read_bytes()


@pytest.mark.parametrize(
    ("volume", "header", "data"),
    [
        ("slices", None, "slices/3.png"),
        ("a.hdr", "", "a.img.gz"),
        ("a.nhdr", "NRRD0004\ndata file: deep/b c.raw\n", "deep/b c.raw"),
        ("a.nhdr", "NRRD0004\ndatafile: deep/s%03d.raw 1 9 1\n", "deep/s004.raw"),
        ("a.mhd", "NDims = 3\r\nElementDataFile = LIST 2D\r\nb.raw\r\nc.raw\r\n", "c.raw"),
        ("a.h5", h5py.ExternalLink("deep/b.h5", "/b"), "deep/b.h5"),
    ],
)
def test_every_file_of_a_volume_is_watched(tmp_path, volume, header, data):
    state_of = runpy.run_path(str(EXAMPLE))["state_of"]
    volume, data, output = tmp_path / volume, tmp_path / data, tmp_path / "a.stl"
    data.parent.mkdir(exist_ok=True)
    data.write_text("old")
    if isinstance(header, str):
        volume.write_text(header)
    elif header:
        with h5py.File(volume, "w") as file:
            file["a"] = header
    before = state_of(volume, output)
    output.touch()
    assert state_of(volume, output) == before
    data.write_text("newer")
    assert state_of(volume, output) != before
