"""Marching cubes beside VTK's Flying Edges, in memory and from file to file."""

import json
import subprocess
from functools import partial
from pathlib import Path

import numpy as np
import vtk
import workloads
from harness import CACHE, CORES, build, isomarch, race, race_in_memory, show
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


def typed() -> None:
    """A gzipped scan to PLY, with the level guessed. VTK counts a histogram too, but is given the level."""
    (source, _), target = workloads.nifti("scan", "nii.gz"), CACHE / "out.ply"
    level = json.loads(isomarch("info", source, "--json"))["level"]

    def with_vtk() -> None:
        reader = vtk.vtkNIFTIImageReader(file_name=str(source))
        reader.Update()
        vtk.vtkImageHistogramStatistics(input_data=reader.GetOutput()).Update()
        vtk.vtkPLYWriter(input_data=flying_edges(reader.GetOutput(), level), file_name=str(target)).Write()

    ours, theirs = race(partial(isomarch, "mesh", source, "-o", target), with_vtk, output=target)
    show(source.name, ours, "VTK", theirs)


def copy_floor(source: Path, size: int, target: Path) -> None:
    """Reads a file and writes so many bytes, with no work between."""
    block = bytearray(1 << 20)
    with source.open("rb", buffering=0) as file:
        while file.readinto(block):
            pass
    with target.open("wb", buffering=0) as file:
        for _ in range(size >> 20):
            file.write(block)


def limits() -> None:
    """From file to STL beside the machine's limits: plain I/O, inflating, one thread, and starting up."""
    target = CACHE / "out.stl"
    for name in ("sphere", "gyroid", "scan"):
        source, level = workloads.nifti(name)
        job = partial(isomarch, "mesh", source, "--level", level, "--inside", "above", "-o", target)
        job()
        floor = partial(copy_floor, source, target.stat().st_size, target)
        ours, one, plain = race(job, partial(job, "--threads", 1), floor, output=target, rounds=9)
        print(
            f"{name:8} {ours / plain:.2f}x the time of plain I/O; {one / ours:.2f}x as fast as one thread", flush=True
        )
    source, level = workloads.nifti("scan", "nii.gz")
    inflate = partial(subprocess.run, [build("--bench", "inflate"), source], check=True)
    ours, alone = race(partial(isomarch, "mesh", source, "--level", level, "-o", target), inflate, output=target)
    print(f"scan.gz  {ours / alone:.2f}x the time of inflating alone")
    small = workloads.cached("small.npy", lambda path: np.save(path, workloads.radius(32, 32, 32) - 0.8))
    print(f"32³      {1e3 * race(partial(isomarch, 'mesh', small, '-o', target), output=target, rounds=50)[0]:.1f} ms")


def trilinear() -> None:
    """The cost of trilinear topology over classic, in memory and from file to STL."""
    for name in workloads.VOLUMES:
        (samples, level), (source, _) = workloads.array(name), workloads.nifti(name)
        raw = workloads.cached(f"{name}.raw", samples.tofile)
        command = [build("--bench", "kernel"), *map(str, (raw, samples.dtype, *samples.shape, level))]
        runs = [
            [float(subprocess.check_output(command, env=env).split()[0]) for env in ({}, {"TRILINEAR": "1"})]
            for _ in range(4)
        ]
        classic, ours = np.min(runs, axis=0)
        job = partial(isomarch, "mesh", source, "--level", level, "-o", CACHE / "out.stl", "--topology")
        to_file = race(partial(job, "classic"), partial(job, "trilinear"), output=CACHE / "out.stl")
        print(f"{name:8} {ours / classic:.2f}x in memory, {to_file[1] / to_file[0]:.2f}x to STL", flush=True)
