"""Threads, forks and signals."""

import multiprocessing
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import isomarch
import numpy as np
import pytest


def volume(side):
    return isomarch.mesh(np.ones((side,) * 3, bool), level=0.5, blocky=True, quiet=True).volume


SIDES = [3, 50, 4, 51] * 3


def test_threads_call_at_once():
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(volume, SIDES)) == [side**3 for side in SIDES]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_of_a_process_that_has_meshed_does_not_hang():
    expected = [volume(side) for side in SIDES]
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(volume, SIDES).get(timeout=120) == expected


def test_a_function_runs_on_the_calling_thread_and_may_mesh():
    threads = set()

    def ball(x, y, z):
        threads.add((threading.get_ident(), volume(50)))
        return x * x + y * y + z * z - 0.5

    isomarch.mesh(ball, resolution=12)
    assert threads == {(threading.get_ident(), 50**3)}


@pytest.mark.parametrize("side", [40, 100])
def test_ctrl_c_ends_a_job_that_would_take_minutes(side, tmp_path):
    # Only another thread can send the signal, so this also needs the GIL to be released.
    script = f"""
import isomarch, numpy, os, signal, threading
signal.signal(signal.SIGINT, signal.default_int_handler)
noise = numpy.random.default_rng(0).random([{side}] * 3)
threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
isomarch.write(noise, "a.stl", level=0.5, smooth=10000)
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert done.returncode == -signal.SIGINT and "KeyboardInterrupt" in done.stderr
    assert not list(tmp_path.iterdir())


def test_ctrl_c_ends_a_step_that_reports_no_progress():
    script = """
import isomarch, numpy, os, signal, threading
signal.signal(signal.SIGINT, signal.default_int_handler)
noise = numpy.random.default_rng(0).random([256] * 3)
threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
isomarch.mesh(noise, level=0.5, inside="above", median=10)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert "KeyboardInterrupt" in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on the address space")
@pytest.mark.parametrize("options", ["level=128", "level=128, smooth=True", "label='1,2,3', conforming=True"])
def test_too_little_memory_is_an_exception(options):
    script = f"""
import isomarch, numpy, resource
noise = numpy.random.default_rng(0).integers(0, 256, [220] * 3, "u1")
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (450 << 20),) * 2)
try:
    isomarch.mesh(noise, {options}, threads=2)
except MemoryError:
    print(isomarch.mesh(numpy.ones([3] * 3, bool), blocky=True).volume)
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "27.0\n"
