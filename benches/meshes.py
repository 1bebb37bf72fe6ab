"""Reading and measuring mesh files."""

import subprocess
from functools import partial
from pathlib import Path

import trimesh
import workloads
from harness import CACHE, isomarch, race, show


def mesh_file(name: str, extension: str) -> Path:
    source, level = workloads.nifti(name)
    return workloads.cached(f"{name}.{extension}", partial(isomarch, "mesh", source, "--level", level, "-o"))


def with_trimesh(path: Path) -> object:
    mesh = trimesh.load_mesh(path)
    return mesh.area, mesh.volume, mesh.is_watertight


def stats() -> None:
    """Load, weld and measure an STL of 5.4M triangles."""
    path = mesh_file("gyroid", "stl")
    ours, theirs = race(partial(isomarch, "stats", path, "--json"), partial(with_trimesh, path), rounds=2)
    show(path.name, ours, "trimesh", theirs)


def blender() -> None:
    """A PLY of 1.5M triangles to a saved scene, beside starting Blender alone."""
    scene = CACHE / "out.blend"
    start = partial(subprocess.check_output, ["blender", "--background", "--factory-startup"])
    ours, floor = race(
        partial(isomarch, "blender", mesh_file("sphere", "ply"), "-o", scene), start, output=scene, rounds=3
    )
    print(f"{ours:.2f} s, of which {floor:.2f} s start Blender")


def intersections() -> None:
    """Load and weld an STL of the scan, and find the triangles that cross."""
    from meshlib import mrmeshpy

    path = mesh_file("scan", "stl")
    job = partial(isomarch, "stats", path, "--intersections")
    ours, theirs = race(job, lambda: mrmeshpy.findSelfCollidingTrianglesBS(mrmeshpy.loadMesh(path)), rounds=3)
    show(path.name, ours, "MeshLib", theirs)
