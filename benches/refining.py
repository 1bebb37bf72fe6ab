"""Labels, smoothing and simplification. isomarch is timed as a whole process, and its peers in memory."""

from functools import partial
from pathlib import Path

import fast_simplification
import footprint
import marching
import numpy as np
import vtk
import workloads
import zmesh
from harness import CACHE, isomarch, race, show
from scipy import ndimage, spatial
from vtk.util.numpy_support import vtk_to_numpy


def write_cells(path: Path, count: int = 200) -> None:
    """Voronoi cells that fill 256³."""
    seeds = np.random.default_rng(0).uniform(0, 256, (count, 3))
    nearest = spatial.KDTree(seeds).query(np.indices((256,) * 3, np.float32).reshape(3, -1).T, workers=-1)[1]
    np.save(path, (nearest + 1).astype(np.min_scalar_type(count)).reshape((256,) * 3))


def with_zmesh(samples: np.ndarray) -> object:
    mesher = zmesh.Mesher((1, 1, 1))
    mesher.mesh(samples, close=True)
    return [mesher.get(label) for label in mesher.ids()]


def with_surface_nets(image: vtk.vtkImageData) -> None:
    nets = vtk.vtkSurfaceNets3D(input_data=image, smoothing=False)
    nets.GenerateLabels(200, 1, 200)
    nets.Update()


def labels() -> None:
    """200 labels in 256³. isomarch also reads the file, measures each label and writes a PLY."""
    source, target = workloads.cached("cells.npy", write_cells), CACHE / "out.ply"
    samples, job = np.load(source), partial(isomarch, "mesh", source, "--labels", "-o", target)
    ours, *theirs = race(
        job, partial(with_zmesh, samples), partial(with_surface_nets, marching.vtk_image(samples)), output=target
    )
    for peer, seconds in zip(("zmesh", "vtkSurfaceNets3D"), theirs, strict=True):
        show("cells", ours, peer, seconds)
    ours, nets = race(partial(job, "--smooth"), partial(with_smoothed_nets, source, 200, target), output=target)
    show("cells, smoothed", ours, "vtkSurfaceNets3D", nets)


def with_smoothed_nets(source: Path, count: int, target: Path) -> None:
    nets = vtk.vtkSurfaceNets3D(input_data=marching.vtk_image(np.load(source)))
    nets.GenerateLabels(count, 1, count)
    nets.Update()
    vtk.vtkPLYWriter(file_name=str(target), input_data=nets.GetOutput()).Write()


def conforming() -> None:
    """Cells in 256³ that conform, smoothed, file to PLY. vtkSurfaceNets3D smooths too."""
    target = CACHE / "out.ply"
    for count in (200, 10_000):
        source = workloads.cached(f"cells{count}.npy", partial(write_cells, count=count))
        job = ("mesh", source, "--conforming", "--smooth", "-o", target)
        ours, theirs = race(
            partial(isomarch, *job), partial(with_smoothed_nets, source, count, target), output=target, rounds=3
        )
        show(f"{count} cells", ours, "vtkSurfaceNets3D", theirs, f"{footprint.peak(*job)[0]:.0f} MiB")


def write_blobs(path: Path) -> None:
    """A mask whose surface has about a million triangles."""
    field = ndimage.gaussian_filter(np.random.default_rng(0).standard_normal((180,) * 3), 5.5)
    np.save(path, np.pad(field > 0, 1).astype(np.uint8))


def refine() -> None:
    """A mask with a million triangles. isomarch also reads, marches, measures and writes."""
    source, target = workloads.cached("blobs.npy", write_blobs), CACHE / "out.ply"
    surface, job = (
        marching.flying_edges(marching.vtk_image(np.load(source)), 0.5),
        partial(isomarch, "mesh", source, "-o", target),
    )
    count = f"{surface.GetNumberOfCells():,} triangles"

    def sinc() -> None:
        vtk.vtkWindowedSincPolyDataFilter(
            input_data=surface, number_of_iterations=20, normalize_coordinates=True
        ).Update()

    ours, theirs = race(partial(job, "--smooth"), sinc, output=target)
    show("--smooth", ours, "windowed sinc", theirs, count)
    points, faces = vtk_to_numpy(surface.GetPoints().GetData()), vtk_to_numpy(surface.GetPolys().GetConnectivityArray())
    peer = partial(fast_simplification.simplify, points, faces.reshape(-1, 3), 0.9)
    ours, theirs = race(partial(job, "--simplify", "10%"), peer, output=target, rounds=3)
    show("--simplify 10%", ours, "fast-simplification", theirs, count)


def printable() -> None:
    """A scan to a printable file: the largest body, smoothed and simplified. Both sides read and write."""
    (source, level), target = workloads.nifti("scan"), CACHE / "out.ply"

    def with_vtk() -> None:
        reader = vtk.vtkNIFTIImageReader(file_name=str(source))
        reader.Update()
        largest = vtk.vtkPolyDataConnectivityFilter(input_data=marching.flying_edges(reader.GetOutput(), level))
        largest.SetExtractionModeToLargestRegion()
        sinc = vtk.vtkWindowedSincPolyDataFilter(number_of_iterations=20, normalize_coordinates=True)
        decimation = vtk.vtkQuadricDecimation(target_reduction=0.9)
        writer = vtk.vtkPLYWriter(file_name=str(target))
        for earlier, later in ((largest, sinc), (sinc, decimation), (decimation, writer)):
            later.SetInputConnection(earlier.GetOutputPort())
        writer.Write()

    flags = ("--level", level, "--inside", "above", "--largest", "--smooth", "--simplify", "10%")
    ours, theirs = race(partial(isomarch, "mesh", source, *flags, "-o", target), with_vtk, output=target, rounds=2)
    show("scan", ours, "VTK", theirs)


def amounts() -> None:
    """The scan, simplified a little and a lot. Keeping more triangles should take no longer."""
    (source, level), target = workloads.nifti("scan"), CACHE / "out.ply"
    job, kept = partial(isomarch, "mesh", source, "--level", level, "-o", target, "--simplify"), ("10%", "60%", "90%")
    for amount, seconds in zip(
        kept, race(*(partial(job, each) for each in kept), output=target, rounds=3), strict=True
    ):
        print(f"--simplify {amount} {seconds:5.2f} s", flush=True)
