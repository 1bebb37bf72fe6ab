"""The Dask example gives a single run's bytes, whatever happens to its workers."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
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
