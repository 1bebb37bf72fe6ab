"""A DICOM series to STL, beside SimpleITK and VTK."""

from functools import partial
from pathlib import Path

import marching
import pydicom
import SimpleITK
import workloads
from harness import CACHE, isomarch, race, show


def write_series(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for index, plane in enumerate(workloads.scan(500)):
        made = pydicom.Dataset()
        made.SOPClassUID, made.SeriesInstanceUID, made.Modality = pydicom.uid.CTImageStorage, "1.2.3", "CT"
        made.set_pixel_data(plane, "MONOCHROME2", 16)
        made.PixelSpacing, made.ImageOrientationPatient, made.ImagePositionPatient = (
            [1, 1],
            [1, 0, 0, 0, 1, 0],
            [0, 0, index],
        )
        made.save_as(folder / f"{index}.dcm", enforce_file_format=True)


def with_simpleitk(folder: Path, level: float, target: Path) -> None:
    image = SimpleITK.ReadImage(SimpleITK.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder)))
    marching.vtk_to_stl(marching.vtk_image(SimpleITK.GetArrayViewFromImage(image)), level, target)


def dicom() -> None:
    """500 slices of 512 × 512 to binary STL with area and volume."""
    folder, target = workloads.cached("series", write_series), CACHE / "out.stl"
    job = partial(isomarch, "mesh", folder, "--level", 300.5, "-o", target)
    ours, theirs = race(job, partial(with_simpleitk, folder, 300.5, target), output=target, rounds=3)
    show("series", ours, "SimpleITK and VTK", theirs)
