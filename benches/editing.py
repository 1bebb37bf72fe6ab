"""Steps that edit the scan, from file to file."""

import subprocess
from functools import partial

import marching
import vtk
import workloads
from harness import CACHE, binary, isomarch, race, show
from scipy import ndimage
from vtk.util.numpy_support import vtk_to_numpy

TARGET = CACHE / "out.ply"


def read_scan() -> vtk.vtkImageData:
    reader = vtk.vtkNIFTIImageReader(file_name=str(workloads.nifti("scan")[0]))
    reader.Update()
    return reader.GetOutput()


def write_surface(image: vtk.vtkImageData, level: float) -> None:
    vtk.vtkPLYWriter(input_data=marching.flying_edges(image, level), file_name=str(TARGET)).Write()


def arguments(flags: str) -> list[str]:
    source, level = workloads.nifti("scan")
    return ["mesh", str(source), "--level", str(level), "--inside", "above", *flags.split(), "-o", str(TARGET)]


def blur() -> None:
    """A Gaussian of 1.5 steps, then the surface."""

    def with_vtk() -> None:
        smooth = vtk.vtkImageGaussianSmooth(standard_deviations=(1.5,) * 3, radius_factors=(3,) * 3)
        smooth.SetInputData(read_scan())
        smooth.Update()
        write_surface(smooth.GetOutput(), workloads.nifti("scan")[1])

    ours, theirs = race(partial(isomarch, *arguments("--blur 1.5")), with_vtk, output=TARGET)
    show("--blur 1.5", ours, "VTK", theirs)


def close() -> None:
    """Closing by a ball of 3 steps, then the surface. SciPy measures between samples, so its result is stepped."""

    def with_scipy() -> None:
        image = read_scan()
        samples = vtk_to_numpy(image.GetPointData().GetScalars()).reshape(image.GetDimensions()[::-1])
        dilated = ndimage.distance_transform_edt(samples < workloads.nifti("scan")[1]) <= 3
        samples[:] = ndimage.distance_transform_edt(dilated) > 3
        write_surface(image, 0.5)

    ours, theirs = race(partial(isomarch, *arguments("--close 3")), with_scipy, output=TARGET, rounds=2)
    show("--close 3", ours, "SciPy", theirs)


def edits() -> None:
    """The time and the peak memory of each step, by GNU time."""
    steps = ("--resample 0.7", "--median", "--blur 15", "--grow 3", "--grow 30", "--hollow 3", "--clip x=250")
    for flags in ("", *steps):
        command = ["time", "-f", "%e %M", binary(), "--quiet", *arguments(flags)]
        runs = [subprocess.run(command, check=True, capture_output=True, text=True).stderr.split() for _ in range(3)]
        seconds, kibibytes = min((float(seconds), int(size)) for seconds, size in runs)
        print(f"{flags or 'no step':20} {seconds:6.2f} s {kibibytes / 1024:6.0f} MiB", flush=True)
    TARGET.unlink()


def median() -> None:
    """The middle of the scan. The time should grow no faster than a face of the cube."""
    for reach in (1, 2, 3, 5, 10):
        job = partial(isomarch, *arguments(f"--crop 128:384,128:384,96:160 --median={reach}"))
        seconds = race(job, output=TARGET, rounds=2)[0]
        each = 1e3 * seconds / (2 * reach + 1) ** 2
        print(f"--median={reach:<2} {seconds:6.2f} s, {each:5.1f} ms for each sample of a face", flush=True)
