"""Formats that are built on HDF5 are placed, or say that they are not."""

import json
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
import SimpleITK as sitk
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


@pytest.mark.parametrize(("end", "unit"), [("17.0", "um"), ("1,7e1", "µm")])
def test_imaris_is_cut_to_its_size_and_placed(isomarch, end, unit):
    def describe(group, **texts):
        group.attrs.update({name: np.frombuffer(str(text).encode("latin-1"), "S1") for name, text in texts.items()})

    with h5py.File("a.ims", "w") as file:
        for channel in (0, 1):
            group = file.create_group(f"DataSet/ResolutionLevel 0/TimePoint 0/Channel {channel}")
            group.create_dataset("Data", (8, 8, 8), "u1", chunks=(4, 4, 4))[1, 2, 3] = 1
            describe(group, ImageSizeX=7, ImageSizeY=6, ImageSizeZ=5)
        image = file.create_group("DataSetInfo/Image")
        describe(image, ExtMin0=10, ExtMin1=0, ExtMin2=-5, ExtMax0=end, ExtMax1=12, ExtMax2=10, Unit=unit)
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
    for attribute, word in [("MATLAB_class", "MATLAB"), ("Slope", "'Slope'")]:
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


def test_vtkhdf_gives_its_active_scalars(isomarch):
    image = vtk.vtkImageData()
    image.SetDimensions(3, 3, 3)
    for value, name in enumerate("abc"):
        array = numpy_to_vtk(np.full(27, value, "f4"), deep=True)
        array.SetName(name)
        image.GetPointData().AddArray(array)
    image.GetPointData().SetActiveScalars("b")
    writer = vtk.vtkHDFWriter()
    writer.SetInputData(image)
    writer.SetFileName("a.vtkhdf")
    writer.Write()
    assert isomarch("info a.vtkhdf")[0]["max"] == 1


@pytest.mark.parametrize("direction", [(0, -1, 0, 0, 0, 1, -1, 0, 0), (0, -1, 1, 0)])
def test_itk_is_placed_as_its_metaimage_is(isomarch, direction):
    rank = round(len(direction) ** 0.5)
    image = sitk.GetImageFromArray(np.random.default_rng(0).integers(0, 99, (5, 6, 7)[:rank], "i2"))
    image.SetSpacing((1, 2, 3)[:rank])
    image.SetOrigin((10, 20, 30)[:rank])
    image.SetDirection(direction)
    for name in ("a.h5", "a.mha"):
        sitk.WriteImage(image, name)
    assert isomarch("info a.h5")[0] == isomarch("info a.mha")[0] | {"format": "hdf5"}


@pytest.mark.parametrize(
    ("attributes", "dims", "frames"),
    [
        ({"axistags": json.dumps({"axes": [{"key": key} for key in "xyc"]})}, [5, 6], 3),
        ({"axistags": json.dumps({"axes": [{"key": key} for key in "yzx"]})}, [3, 5, 6], 1),
        ({"CLASS": "IMAGE", "IMAGE_SUBCLASS": "IMAGE_TRUECOLOR", "INTERLACE_MODE": "INTERLACE_PIXEL"}, [6, 5], 3),
    ],
)
def test_attributes_that_name_the_axes(isomarch, attributes, dims, frames):
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("a", data=np.ones((5, 6, 3))).attrs.update(attributes)
    [row] = isomarch("info a.h5")
    assert (row["dims"][: len(dims)], row["frames"]) == (dims, frames)


@pytest.mark.parametrize(("writer", "name"), [(vtk.vtkHDFWriter, "a.vtkhdf"), (vtk.vtkXMLImageDataWriter, "a.vti")])
@pytest.mark.parametrize("in_cells", [False, True])
def test_blanked_samples_are_missing(isomarch, writer, name, in_cells):
    image = vtk.vtkImageData()
    image.SetDimensions(6, 5, 4)
    image.BlankPoint(7)
    image.BlankCell(9)
    values = np.arange(60 if in_cells else 120, dtype="f4")
    array = numpy_to_vtk(values, deep=True)
    array.SetName("v")
    (image.GetCellData() if in_cells else image.GetPointData()).SetScalars(array)
    writer(input_data=image, file_name=name).Write()
    isomarch(f"convert {name} -o a.npy")
    values[9 if in_cells else 7] = np.nan
    np.testing.assert_array_equal(np.load("a.npy").T.ravel(), values)
    said = subprocess.run([BINARY, "info", name], capture_output=True, text=True, check=True).stderr
    assert f"hides 1 {'points' if in_cells else 'cells'}" in said
