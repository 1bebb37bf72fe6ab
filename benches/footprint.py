"""Peak memory on large volumes, by GNU time."""

import gzip
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np
import workloads
import zarr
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


def chunked(size: int, extension: str) -> Path:
    """In chunks of 64³: Zarr with Zstandard, or HDF5 with deflate."""
    samples = np.memmap(lattice(size, "raw"), np.uint8, "r", shape=(size,) * 3)

    def write(path: Path) -> None:
        layout = {"shape": samples.shape, "dtype": "u1", "chunks": (64,) * 3}
        if extension == "zarr":
            array = zarr.create_array(path, **layout)
        else:
            array = h5py.File(path, "w").create_dataset("a", compression=1, **layout)
        for start in range(0, size, 64):
            array[start : start + 64] = samples[start : start + 64]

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


def large() -> None:
    """1024³ and 2048³ bytes. The work is in proportion to the samples. Needs 40 GiB of disk."""
    level, target = ("--level", 127.5, "--inside", "above"), CACHE / "out.stl"
    for size in (1024, 2048):
        raw = (lattice(size, "raw"), "--shape", f"{size},{size},{size}", "--dtype", "uint8")
        parts = [CACHE / f"part{index}.ply" for index in range(4)]
        jobs: dict[str, list[tuple[object, ...]]] = {
            "raw to STL": [("mesh", *raw, *level, "-o", target)],
            "Zarr to STL": [("mesh", chunked(size, "zarr"), *level, "-o", target)],
            "HDF5 to STL": [("mesh", chunked(size, "h5"), *level, "-o", target)],
            "stats of raw": [("stats", *raw, *level)],
            "Zarr to four parts": [
                ("mesh", chunked(size, "zarr"), *level, "--part", f"{index}/4", "-o", part)
                for index, part in enumerate(parts)
            ],
            "merge to STL": [("merge", *parts, "-o", target)],
        }
        for name, commands in jobs.items():
            rounds = []
            for _ in range(2):
                os.sync()
                rounds.append([peak(*command) for command in commands])
                target.unlink(missing_ok=True)
            mebibytes, seconds = np.max(rounds, axis=(0, 1))[0], np.sum(rounds, axis=1)[:, 1].min()
            print(
                f"{size}³ {name:20} {mebibytes:4.0f} MiB {seconds:6.2f} s {1e9 * seconds / size**3:5.2f} ns a sample",
                flush=True,
            )
        for part in parts:
            part.unlink()


def scenes() -> None:
    """Masks of 128³, each smoothed into a file of its own; and levels of the gzipped scan."""
    radii = np.linalg.norm(np.indices((128,) * 3) - 63.5, axis=0)
    for count in (10, 100):
        with tempfile.TemporaryDirectory() as folder:
            for index in range(count):
                np.save(f"{folder}/{index}.npy", radii < 50 + index % 10)
            mebibytes, seconds = peak("mesh", folder, "--smooth", "-o", f"{folder}/out/{{input}}.stl")
        print(f"{count} masks: {mebibytes:.0f} MiB, {seconds} s")
    for levels in (["--level=300"], ["--level=300", "--level=-300", "--level=800"]):
        with tempfile.TemporaryDirectory() as folder:
            source = workloads.nifti("scan", "nii.gz")[0]
            mebibytes, seconds = peak("mesh", source, *levels, "--inside", "above", "-o", f"{folder}/{{level}}.stl")
        print(f"{len(levels)} levels: {mebibytes:.0f} MiB, {seconds} s")


def simplified() -> None:
    """The 1024³ lattice, simplified to an error of half a step as it streams."""
    source = (lattice(1024, "raw"), "--shape", "1024,1024,1024", "--dtype", "uint8", "--level", 127.5)
    target = CACHE / "out.stl"
    mebibytes, seconds = peak("mesh", *source, "--inside", "above", "--max-error", 0.5, "-o", target)
    print(f"{target.stat().st_size // 50 - 1:,} triangles: {mebibytes:.0f} MiB, {seconds} s")
    target.unlink()
