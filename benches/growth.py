"""Inputs on which simple methods take quadratic time, each at two sizes."""

import gzip
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import workloads
from harness import CACHE, binary
from scipy import ndimage

Maker = Callable[[int, Path], None]


def row(axis: int, count: int, path: Path) -> None:
    """Single voxels in a line."""
    samples = np.zeros((3, 3, 2 * count + 1), np.uint8)
    samples[1, 1, 1::2] = 1
    np.save(path, np.ascontiguousarray(np.moveaxis(samples, 2, axis)))


def save_obj(vertices: np.ndarray, triangles: np.ndarray, path: Path) -> None:
    with path.open("w") as file:
        np.savetxt(file, vertices, "v %.9g %.9g %.9g")
        np.savetxt(file, triangles + 1, "f %d %d %d")


def diagonal(count: int, path: Path) -> None:
    """Tetrahedra along a diagonal, every other one with a cavity."""
    corners = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]])
    faces = np.array([[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]])
    shells = [corners + 2 * step for step in range(count)]
    shells += [corners[[0, 2, 1, 3]] / 4 + 0.125 + 2 * step for step in range(0, count, 2)]
    save_obj(np.concatenate(shells), np.concatenate([faces + 4 * shell for shell in range(len(shells))]), path)


def circle(count: int, z: float) -> np.ndarray:
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    return np.column_stack([np.cos(angles), np.sin(angles), np.full(count, z)])


def cone(count: int, path: Path) -> None:
    """Two fans on one rim: a flat one and a pointed one."""
    rim, hub = np.arange(count), np.full(count, count)
    triangles = [np.column_stack([hub, np.roll(rim, -1), rim]), np.column_stack([hub + 1, rim, np.roll(rim, -1)])]
    save_obj(np.vstack([circle(count, 0), [[0, 0, 0], [0, 0, 1]]]), np.vstack(triangles), path)


def cylinder(count: int, path: Path) -> None:
    """Tilted, and with caps that fan out from a point of the rim."""
    rim, inner = np.arange(count), np.arange(1, count - 1)
    after = np.roll(rim, -1)
    cap = np.column_stack([0 * inner, inner, inner + 1])
    walls = [np.column_stack([rim, after, after + count]), np.column_stack([rim, after + count, rim + count])]
    tilt = np.array([[2, -1, 2], [2, 2, -1], [-1, 2, 2]]) / 3
    save_obj(
        np.vstack([circle(count, 0), circle(count, 1)]) @ tilt, np.vstack([cap[:, ::-1], cap + count, *walls]), path
    )


def dots(value: int, is_square: bool, count: int, path: Path) -> None:
    """Single samples of one value among the other, in a square or in a line."""
    rows = round(count**0.5) if is_square else 1
    samples = np.full((2 * rows + 1, 2 * (count // rows) + 1), 1 - value, np.uint8)
    samples[1::2, 1::2] = value
    np.save(path, samples)


def strip(count: int, path: Path) -> None:
    np.save(path, np.ones((2, count), np.uint8))


def comb(count: int, path: Path) -> None:
    side = round(count**0.5)
    samples = np.ones((side, side), np.uint8)
    samples[1:, 1::2] = 0
    np.save(path, samples)


def disc(count: int, path: Path) -> None:
    """A smooth outline, whose points are all nearly on one circle."""
    axis = np.linspace(-1, 1, count // 4, dtype=np.float32)
    np.save(path, 1.4 - np.hypot(axis[:, None], axis))


def labels(shift: int, count: int, path: Path) -> None:
    samples = np.zeros((4, 21, 2 * count // 10 + 1), np.uint16)
    samples[1 : 2 + shift, 1::2, 1::2] = np.arange(1, count + 1).reshape(10, -1)
    np.save(path, samples)


def slices(count: int, path: Path) -> None:
    """A detached NRRD header, and a gzipped file for each slice."""
    folder = CACHE / f"growth_{count}_slices"
    folder.mkdir(exist_ok=True)
    for index in range(count):
        (folder / f"{index}.gz").write_bytes(gzip.compress(np.eye(64, dtype=np.uint8).tobytes()))
    path.write_text(
        f"NRRD0004\ntype: uint8\ndimension: 3\nsizes: 64 64 {count}\nencoding: gzip\n"
        f"data file: {folder.name}/%d.gz 0 {count - 1} 1\n"
    )


def made(name: str, make: Maker, count: int) -> Path:
    return workloads.cached(f"growth_{count}_{name}", partial(make, count))


def cost(*arguments: object) -> tuple[float, float]:
    """Seconds of processor time, and megabytes at the peak, by GNU time."""
    command = ["time", "--format=%U %S %M", binary(), "--quiet", *map(str, arguments)]
    user, system, kilobytes = map(float, subprocess.run(command, check=True, capture_output=True).stderr.split()[-3:])
    return max(user + system, 0.01), kilobytes / 1e3


def on(name: str, make: Maker, command: str, *options: object) -> Callable[[int], tuple[float, float]]:
    return lambda count: cost(command, made(name, make, count), *options)


def compare(count: int) -> tuple[float, float]:
    sources = [made(f"labels{shift}.npy", partial(labels, shift), count) for shift in (0, 1)]
    return cost("compare", *sources, "--labels")


def hills(path: Path) -> None:
    heights = ndimage.gaussian_filter(np.random.default_rng(0).standard_normal((1000, 1000)), 20)
    np.save(path, ((heights - heights.min()) / np.ptp(heights)).astype(np.float32))


def bands(count: int) -> tuple[float, float]:
    return cost("contour", workloads.cached("hills.npy", hills), "--every", 1 / count, "--bands", "--tolerance", 0.5)


LARGEST = ("mesh", "--largest", "-o", CACHE / "out.stl")
EXTRUDE = ("contour", "--level", 0.5, "--extrude", 1, "-o", CACHE / "out.stl")
JOBS = {
    **{f"largest, row on axis {n}": (3000, on(f"row{n}.npy", partial(row, n), *LARGEST)) for n in range(3)},
    "largest, diagonal": (3000, on("diagonal.obj", diagonal, "convert", *LARGEST[1:])),
    "intersections, cone": (2000, on("cone.obj", cone, "stats", "--intersections")),
    "intersections, cylinder": (2000, on("cylinder.obj", cylinder, "stats", "--intersections")),
    "extrude, polygons": (4000, on("polygons.npy", partial(dots, 1, True), *EXTRUDE)),
    "extrude, holes": (4000, on("holes.npy", partial(dots, 0, True), *EXTRUDE)),
    "extrude, row of holes": (4000, on("hole_row.npy", partial(dots, 0, False), *EXTRUDE)),
    "extrude, strip": (8000, on("strip.npy", strip, *EXTRUDE)),
    "extrude, comb": (16000, on("comb.npy", comb, *EXTRUDE)),
    "extrude, disc": (1600, on("disc.npy", disc, *EXTRUDE)),
    "gzipped slice files": (500, on("slices.nhdr", slices, "stats")),
    "labels to GLB": (1000, on("labels0.npy", partial(labels, 0), "mesh", "--labels", "-o", CACHE / "out.glb")),
    "compare labels": (1000, compare),
    "simplified bands": (50, bands),
}


def growth() -> None:
    """Processor time and peak memory at a size and at ten times that size. Linear time grows by 10x."""
    for name, (count, job) in JOBS.items():
        (small, small_peak), (large, large_peak) = job(count), job(10 * count)
        times = f"{1e3 * small:7.0f} ms {1e3 * large:7.0f} ms {large / small:5.1f}x"
        print(f"{name:26} {count:6,} {times} {small_peak:6.0f} MB {large_peak:6.0f} MB", flush=True)
