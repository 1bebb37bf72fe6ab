"""Marching cubes beside VTK's Flying Edges, in memory and from file to file."""

from functools import partial
from pathlib import Path

import numpy as np
import vtk
import workloads
from harness import CACHE, CORES, isomarch, race, race_in_memory, show
from vtk.util.numpy_support import numpy_to_vtk

# The wheel runs on one thread unless told otherwise.
vtk.vtkSMPTools.SetBackend("STDThread")
vtk.vtkSMPTools.Initialize(CORES)


def vtk_image(samples: np.ndarray) -> vtk.vtkImageData:
    image = vtk.vtkImageData(dimensions=samples.shape[::-1])
    image.GetPointData().SetScalars(numpy_to_vtk(samples.ravel()))
    return image


def flying_edges(image: vtk.vtkImageData, level: float) -> vtk.vtkPolyData:
    edges = vtk.vtkFlyingEdges3D(input_data=image, compute_normals=False, compute_scalars=False)
    edges.SetValue(0, level)
    edges.Update()
    return edges.GetOutput()


def vtk_to_stl(image: vtk.vtkImageData, level: float, target: Path) -> None:
    surface = flying_edges(image, level)
    vtk.vtkMassProperties(input_data=surface).Update()
    vtk.vtkSTLWriter(input_data=surface, file_name=str(target), file_type=vtk.VTK_BINARY).Write()


def vtk_nifti_to_stl(source: Path, level: float, target: Path) -> None:
    reader = vtk.vtkNIFTIImageReader(file_name=str(source))
    reader.Update()
    vtk_to_stl(reader.GetOutput(), level, target)


def kernel() -> None:
    """An array in memory to a mesh in memory."""
    for name in workloads.VOLUMES:
        samples, level = workloads.array(name)
        peer = partial(flying_edges, vtk_image(samples), level)
        ours, theirs, triangles = race_in_memory(workloads.cached(f"{name}.raw", samples.tofile), samples, level, peer)
        show(name, ours, "Flying Edges", theirs, f"{triangles:,} and {peer().GetNumberOfCells():,} triangles")


def files() -> None:
    """NIfTI to binary STL with area and volume. Only isomarch pays for starting a process."""
    target = CACHE / "out.stl"
    for name, extension in [("sphere", "nii"), ("gyroid", "nii"), ("scan", "nii"), ("scan", "nii.gz")]:
        source, level = workloads.nifti(name, extension)
        job = partial(isomarch, "mesh", source, "--level", level, "--inside", "above", "-o", target)
        ours, theirs = race(job, partial(vtk_nifti_to_stl, source, level, target), output=target)
        show(source.name, ours, "VTK", theirs)
