"""Formats that are built on HDF5 are placed, or say that they are not."""

import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
import vtk
from conftest import BINARY
from pytest import approx
from vtk.util.numpy_support import numpy_to_vtk


@pytest.mark.parametrize("extent", [(2, 8, -1, 4, 3, 7), (0, 6, 0, 5, 0, 0)])
@pytest.mark.parametrize("in_cells", [False, True])
def test_vtkhdf_is_placed_as_vti_is(isomarch, extent, in_cells):
    image = vtk.vtkImageData()
    image.SetExtent(extent)
    image.SetSpacing(0.5, 1, 2)
    image.SetOrigin(10, 20, 30)
    image.SetDirectionMatrix(0, -1, 0, 1, 0, 0, 0, 0, 1)
    count = image.GetNumberOfCells() if in_cells else image.GetNumberOfPoints()
    array = numpy_to_vtk(np.random.default_rng(0).random(count), deep=True)
    array.SetName("v")
    (image.GetCellData() if in_cells else image.GetPointData()).SetScalars(array)
    for writer, name in [(vtk.vtkHDFWriter(), "a.vtkhdf"), (vtk.vtkXMLImageDataWriter(), "a.vti")]:
        writer.SetInputData(image)
        writer.SetFileName(name)
        writer.Write()
        isomarch(f"mesh {name} --level 0.5 -o {name}.stl")
    assert Path("a.vtkhdf.stl").read_bytes() == Path("a.vti.stl").read_bytes()


def test_imaris_is_cut_to_its_size_and_placed(isomarch):
    def describe(group, **texts):
        group.attrs.update({name: np.frombuffer(str(text).encode(), "S1") for name, text in texts.items()})

    with h5py.File("a.ims", "w") as file:
        for channel in (0, 1):
            group = file.create_group(f"DataSet/ResolutionLevel 0/TimePoint 0/Channel {channel}")
            group.create_dataset("Data", (8, 8, 8), "u1", chunks=(4, 4, 4))[1, 2, 3] = 1
            describe(group, ImageSizeX=7, ImageSizeY=6, ImageSizeZ=5)
        image = file.create_group("DataSetInfo/Image")
        describe(image, ExtMin0=10, ExtMin1=0, ExtMin2=-5, ExtMax0=17, ExtMax1=12, ExtMax2=10, Unit="um")
    assert isomarch("info a.ims")[0]["dims"] == [7, 6, 5]
    [row] = isomarch("stats a.ims")
    assert (row["centroid"], row["units"]) == (approx([13.5, 5, -0.5]), "um")


def test_what_is_not_applied_is_named(isomarch):
    def notes(name):
        return subprocess.run([BINARY, "info", name], capture_output=True, text=True, check=True).stderr

    with h5py.File("viewer.h5", "w") as file:
        file["t00000/s00/0/cells"] = np.full((3, 3, 3), 40000, "u2").view("i2")
        file["s00/resolutions"] = [[1.0, 1, 1]]
    assert "BigDataViewer" in notes("viewer.h5")
    assert isomarch("info viewer.h5")[0]["max"] == 40000
    for attribute, word in [("MATLAB_class", "MATLAB"), ("resolution", "'resolution'")]:
        with h5py.File("a.h5", "w", userblock_size=512) as file:
            file.create_dataset("a", data=np.ones((3, 3, 3))).attrs[attribute] = "any"
        assert word in notes("a.h5")


def test_minc_2_and_other_vtkhdf_are_refused(isomarch):
    with h5py.File("a.mnc", "w") as file:
        file["minc-2.0/image/0/image"] = np.ones((3, 3, 3))
    isomarch("info a.mnc", fails_with="MINC 2")
    with h5py.File("a.vtkhdf", "w") as file:
        file.create_group("VTKHDF").attrs["Type"] = np.bytes_("PolyData")
    isomarch("info a.vtkhdf", fails_with="VTKHDF PolyData")
