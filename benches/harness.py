"""Builds the product, and times it beside a peer."""

import functools
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
CACHE = Path(tempfile.gettempdir(), "isomarch-bench")
CORES = len(os.sched_getaffinity(0))
ROUNDS = 5


@functools.cache
def build(*target: str) -> str:
    """The path of an optimised executable."""
    command = ["cargo", "build", "--release", "--all-features", "--quiet", "--message-format=json", *target]
    messages = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout.splitlines()
    built = [json.loads(line) for line in messages]
    return str(next(m["executable"] for m in built if m.get("executable") and m["target"]["name"] == target[1]))


def binary() -> str:
    return os.environ.get("ISOMARCH") or build("--bin", "isomarch")


def isomarch(*arguments: object) -> bytes:
    return subprocess.run([binary(), "--quiet", *map(str, arguments)], check=True, stdout=subprocess.PIPE).stdout


def race(*jobs: Callable[[], object], output: Path | None = None, rounds: int = ROUNDS) -> list[float]:
    """The least seconds of each job. They take turns, so that a slow spell of the machine hits all."""
    binary()
    best = [float("inf")] * len(jobs)
    for _ in range(rounds):
        for index, job in enumerate(jobs):
            if output:
                output.unlink(missing_ok=True)
            start = time.perf_counter()
            job()
            best[index] = min(best[index], time.perf_counter() - start)
    if output:
        output.unlink(missing_ok=True)
    return best


def race_in_memory(
    raw: Path, samples: np.ndarray, level: float, peer: Callable[[], object]
) -> tuple[float, float, int]:
    """The least seconds of the library and of a peer, and the size of the library's result."""
    command = [build("--bench", "kernel"), *map(str, (raw, samples.dtype, *samples.shape, level))]
    ours, theirs = [], []
    for _ in range(3):
        seconds, count = subprocess.check_output(command).split()
        ours.append(float(seconds))
        theirs += race(peer, rounds=5)  # as many as the library makes
    return min(ours), min(theirs), int(count)


def show(work: str, ours: float, peer: str, theirs: float, more: str = "") -> None:
    print(
        f"{work:28} {1e3 * ours:7.1f} ms   {peer} {1e3 * theirs:7.1f} ms   {theirs / ours:5.2f}x   {more}", flush=True
    )
