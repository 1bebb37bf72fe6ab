"""Peak memory on large volumes, by GNU time."""

import gzip
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import workloads
from harness import CACHE, binary


def lattice_planes(size: int) -> Iterator[np.ndarray]:
    """A gyroid in bytes with a period of 256 samples, a plane at a time."""
    angle = np.arange(size, dtype=np.float32) * np.float32(np.pi / 128)
    sin, cos = np.sin(angle), np.cos(angle)
    for z in range(size):
        yield (128 + 80 * (np.outer(cos, sin) + (sin * cos[z])[:, None] + sin[z] * cos)).astype(np.uint8)


def lattice(size: int, extension: str) -> Path:
    def write(path: Path) -> None:
        with gzip.open(path, "wb", compresslevel=1) if path.suffix == ".gz" else path.open("wb") as file:
            for plane in lattice_planes(size):
                file.write(plane.tobytes())

    return workloads.cached(f"lattice{size}.{extension}", write)


def peak(*arguments: object) -> tuple[float, float]:
    """The peak resident memory of a run in MiB, and its seconds."""
    command = ["time", "--format=%M %e", binary(), "--quiet", *map(str, arguments)]
    kibibytes, seconds = subprocess.run(command, check=True, capture_output=True).stderr.split()
    return int(kibibytes) / 1024, float(seconds)


def memory() -> None:
    """A 1024³ volume of bytes to a mesh file, with the level guessed."""
    for source in (lattice(1024, "raw"), lattice(1024, "raw.gz")):
        for target in (CACHE / "out.stl", CACHE / "out.ply"):
            mebibytes, seconds = peak("mesh", source, "--shape", "1024,1024,1024", "--dtype", "uint8", "-o", target)
            size = target.stat().st_size / 2**20
            print(f"{source.name:20} to {size:5.0f} MiB of {target.suffix}: {mebibytes:4.0f} MiB, {seconds} s")
            target.unlink()
