"""Distance grids and pictures."""

import os
from functools import partial
from pathlib import Path

import meshes
import nibabel
import numpy as np
import vtk
import workloads
from harness import CACHE, isomarch, race, show
from vtk.util.numpy_support import numpy_to_vtk, vtk_to_numpy

SHAPE = "smooth_union(rotate(torus(0.6,0.12),30,0,0),capsule(0.2,1.3),0.2)"


def sdf() -> None:
    """A distance grid at resolution 128, from the PLY that MESH names or a made one. VTK gets 1 sample in 64."""
    made = partial(isomarch, "mesh", "--expr", SHAPE, "--resolution", 190, "-o")
    source = Path(os.environ.get("MESH") or workloads.cached("top.ply", made))
    job = partial(isomarch, "sdf", source, "--resolution", 128, "-o", CACHE / "out.nii")
    job()
    image = nibabel.Nifti1Image.from_filename(CACHE / "out.nii")
    values = np.array(image.dataobj)
    some = values[::4, ::4, ::4]
    points = nibabel.affines.apply_affine(image.affine, 4 * np.indices(some.shape).reshape(3, -1).T)
    reader, peer, found = (
        vtk.vtkPLYReader(file_name=str(source)),
        vtk.vtkImplicitPolyDataDistance(),
        vtk.vtkDoubleArray(),
    )
    reader.Update()
    peer.SetInput(reader.GetOutput())
    ours, theirs = race(job, partial(peer.FunctionValue, numpy_to_vtk(points, deep=True), found), rounds=3)
    gap = np.abs(np.abs(vtk_to_numpy(found)) - np.abs(some.ravel())).max() / image.affine[0, 0]
    show(
        source.name, ours, "VTK, scaled up", theirs * values.size / some.size, f"{values.shape}, within {gap:.0e} steps"
    )


def render() -> None:
    """A file of 1.5M triangles to a PNG of 1024²."""
    for name, style in [("stl", "smooth"), ("ply", "smooth"), ("ply", "flat"), ("ply", "traced")]:
        job = partial(isomarch, "render", meshes.mesh_file("sphere", name), "--style", style, "-o", CACHE / "out.png")
        print(f"{name} {style:8} {race(job, rounds=3)[0]:.2f} s", flush=True)
