"""Sharp edges, beside the plain mesh and OpenVDB. OPENVDB_PYTHON names a Python that has the module `openvdb`."""

import os
import subprocess
from functools import partial
from pathlib import Path

import nibabel
import numpy as np
import trimesh
import workloads
from harness import CACHE, isomarch, race
from scipy.spatial.transform import Rotation

TURN = (20, 30, 10)
PART = f"rotate(difference(box(1), cylinder(0.28)), {str(TURN)[1:-1]})"
# It gets the samples in memory, and only `volumeToMesh` is timed.
PEER = """
import sys, time, numpy, openvdb
samples = numpy.load(sys.argv[1])
grid = openvdb.FloatGrid()
grid.copyFromArray(samples)
seconds = []
for _ in range(5):
    start = time.perf_counter()
    points, quads = grid.convertToQuads(0.0)
    seconds.append(time.perf_counter() - start)
numpy.savez(sys.argv[2], points=points, quads=quads, seconds=min(seconds))
"""


def furthest(triangles: np.ndarray) -> float:
    """The greatest distance from the part, over the corners, sides and centres of some triangles."""
    weights = np.array([[1, 0, 0], [0.5, 0.5, 0], [0, 0.5, 0.5], [0.5, 0, 0.5], [1 / 3] * 3])
    turn = Rotation.from_euler("zxy", np.roll(TURN, 1), degrees=True).as_matrix()
    points = (weights @ triangles).reshape(-1, 3) @ turn
    beyond = np.abs(points) - 0.5
    box = np.linalg.norm(beyond.clip(0), axis=1) + beyond.max(axis=1).clip(max=0)
    return float(np.abs(np.maximum(box, 0.28 - np.hypot(*points.T[:2]))).max())


def openvdb(python: str, source: Path) -> str:
    image = nibabel.Nifti1Image.from_filename(source)
    np.save(CACHE / "peer.npy", np.ascontiguousarray(image.dataobj))
    subprocess.run([python, "-c", PEER, CACHE / "peer.npy", CACHE / "peer.npz"], check=True)
    found = np.load(CACHE / "peer.npz")
    points = nibabel.affines.apply_affine(image.affine, found["points"])
    distance = furthest(points[found["quads"][:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)]) / image.affine[0, 0]
    return f"OpenVDB {1e3 * found['seconds']:.0f} ms, {distance:.2f} steps"


def sharp() -> None:
    """A turned box with a hole, file to STL, with and without --sharp."""
    output = CACHE / "out.stl"
    for side in (256, 512):
        formula = ("--expr", PART, "--resolution", side)
        plain, packed = (
            workloads.cached(f"part{side}.{name}", partial(isomarch, "sdf", *formula, "-o")) for name in ("nii", "nrrd")
        )
        for name, source in [("formula", formula), ("gzip", (packed,)), ("uncompressed", (plain,))]:
            jobs = [partial(isomarch, "mesh", *source, "-o", output, *flags) for flags in ([], ["--sharp"])]
            before, after = race(*jobs, output=output)
            distances = []
            for job in jobs:
                job()
                distances.append(furthest(trimesh.load_mesh(output, process=False).triangles) * (side - 1) / 2)
            print(
                f"{side}³ {name:13} plain {1e3 * before:5.0f} ms, {distances[0]:.2f} steps   "
                f"sharp {1e3 * after:5.0f} ms, {distances[1]:.3f} steps   {after / before:.2f}x the time",
                flush=True,
            )
        if python := os.environ.get("OPENVDB_PYTHON"):
            print(openvdb(python, plain), flush=True)
