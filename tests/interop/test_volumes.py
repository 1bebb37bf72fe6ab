"""One bright voxel in an oblique, mirrored grid must come out where its writer put it."""

from pathlib import Path

import mrcfile
import nibabel
import nrrd
import numpy as np
import pytest
import SimpleITK as sitk
import tifffile
import vtk
from PIL import Image
from pytest import approx
from scipy.spatial.transform import Rotation
from vtk.util.numpy_support import numpy_to_vtk

VOXEL = np.array([1, 2, 4])
SAMPLES = np.zeros((5, 6, 7), np.int16)
SAMPLES[tuple(VOXEL)] = 100
TURN = Rotation.from_euler("xyz", [0.3, -0.5, 2]).as_matrix() @ np.diag([1, -1, 1])
STEPS, ORIGIN = np.array([0.5, 0.75, 2]), np.array([10.0, -20, 30])
AFFINE = nibabel.affines.from_matvec(TURN * STEPS, ORIGIN)
OBLIQUE, STRAIGHT = TURN @ (STEPS * VOXEL) + ORIGIN, STEPS * VOXEL + ORIGIN


def check(isomarch, arguments, centroid, units=...):
    [row] = isomarch(f"stats {arguments} --check")
    assert row["centroid"] == approx(centroid, abs=1e-3)
    assert units in (..., row["units"])


def itk_image(samples=SAMPLES):
    image = sitk.GetImageFromArray(samples.T)
    image.SetSpacing(STEPS), image.SetOrigin(ORIGIN), image.SetDirection(TURN.ravel())
    return image


@pytest.mark.parametrize("name", ["a.nrrd", "a.nhdr", "a.mha", "a.mhd", "a.nii.gz", "a.hdr"])
@pytest.mark.parametrize("compressed", [False, True])
def test_simpleitk(isomarch, name, compressed):
    sitk.WriteImage(itk_image(), name, compressed)
    check(isomarch, f"{name} --space lps", OBLIQUE)


@pytest.mark.parametrize("name", ["a.nrrd", "a.mha", "a.nii"])
def test_a_vector_field_needs_a_component(isomarch, name):
    sitk.WriteImage(sitk.Compose([itk_image(factor * SAMPLES) for factor in (0, 1, 0)]), name)
    isomarch(f"info {name}", fails_with="vector field")
    check(isomarch, f"{name} --space lps --frame 1", OBLIQUE)


def test_nibabel(isomarch):
    nibabel.MGHImage(SAMPLES, AFFINE).to_filename("a.mgz")
    check(isomarch, "a.mgz", OBLIQUE, "mm")
    image = nibabel.Nifti2Image(SAMPLES, None)
    image.set_qform(AFFINE, 1)
    image.to_filename("a.nii")
    check(isomarch, "a.nii", OBLIQUE)


@pytest.mark.parametrize("encoding", ["raw", "ascii", "gzip", "bzip2"])
@pytest.mark.parametrize("name", ["a.nrrd", "a.nhdr"])
@pytest.mark.parametrize("axis", range(4))
def test_pynrrd(isomarch, encoding, name, axis):
    header = {
        "encoding": encoding,
        "space": "RAS",
        "space directions": np.insert((TURN * STEPS).T, axis, np.nan, axis=0),
        "space origin": ORIGIN,
        "space units": ["um"] * 3,
    }
    nrrd.write(name, np.stack([0 * SAMPLES, SAMPLES], axis).astype(">f4"), header)
    check(isomarch, f"{name} --frame 1", OBLIQUE, "um")


@pytest.mark.parametrize("dtype", ["i1", ">i2", "<u2", "<f2", ">f4"])
def test_mrcfile(isomarch, dtype):
    with mrcfile.new("a.mrc.gz", SAMPLES.T.astype(dtype), compression="gzip") as file:
        file.voxel_size, file.header.origin = tuple(STEPS), tuple(ORIGIN)
    check(isomarch, "a.mrc.gz", STRAIGHT, "angstrom")
    with mrcfile.new("a.map", SAMPLES.transpose(1, 0, 2).astype(dtype)) as file:
        header = file.header
        header.mapc, header.mapr, header.maps, header.nxstart = 3, 1, 2, -10
        header.mx, header.my, header.mz, header.cella, header.cellb = 10, 10, 10, (10, 20, 30), (90, 90, 120)
    check(isomarch, "a.map", [1 - 2, 2 * np.sqrt(3), 3 * (4 - 10)])


@pytest.mark.parametrize("options", [{}, {"truncate": True}, {"compression": "zlib", "byteorder": ">"}])
def test_tifffile_imagej(isomarch, options):
    stack = np.zeros((2, 7, 3, 6, 5), np.uint16)
    stack[1, :, 2] = SAMPLES.T
    metadata = {"axes": "TZCYX", "spacing": STEPS[2], "unit": "\\u00B5m"}
    tifffile.imwrite("a.tif", stack, imagej=True, resolution=1 / STEPS[:2], metadata=metadata, **options)
    check(isomarch, "a.tif --frame 5", STEPS * VOXEL, "um")


@pytest.mark.parametrize("axes", ["CZYX", "ZCYX"])
def test_tifffile_ome(isomarch, axes):
    stack = np.stack([0 * SAMPLES.T, SAMPLES.T], axes.index("C"))
    sizes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.75, "PhysicalSizeZ": 2000, "PhysicalSizeZUnit": "nm"}
    with tifffile.TiffWriter("a.ome.tif", bigtiff=True) as file:
        file.write(0 * stack, metadata={"axes": axes})
        file.write(stack, metadata={"axes": axes, "Name": "second", **sizes})
    check(isomarch, "a.ome.tif --dataset second --frame 1", STEPS * VOXEL, "um")
    tifffile.imwrite("b.tif", stack, metadata={"axes": axes})
    check(isomarch, "b.tif --frame 1", VOXEL)
    tifffile.imwrite("c.tif", stack)
    isomarch("info c.tif", fails_with="no names")


def test_stacks_that_list_one_page(isomarch):
    tifffile.imwrite("a.tif", SAMPLES.T, truncate=True)
    check(isomarch, "a.tif", VOXEL)
    tifffile.imwrite("b.tif", SAMPLES.T, volumetric=True)
    isomarch("info b.tif", fails_with="ImageDepth")


@pytest.mark.parametrize("extension", ["png", "TIF"])
def test_a_folder_of_slices_in_natural_order(isomarch, extension):
    Path("slices").mkdir()
    for index, plane in enumerate(SAMPLES.T):
        Image.fromarray(plane.astype(np.uint8)).save(f"slices/z{index + 8}.{extension}")
    check(isomarch, "slices", VOXEL)
    Image.new("L", (9, 9)).save(f"slices/z20.{extension}")
    isomarch("info slices", fails_with="all alike")


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz(isomarch, save):
    save("a.npz", spacing=STEPS, mask=SAMPLES)
    check(isomarch, "a.npz", VOXEL)
    save("a.npz", a=SAMPLES, b=SAMPLES.T)
    isomarch("info a.npz", fails_with="'a', 'b'")
    check(isomarch, "a.npz --dataset b", VOXEL[::-1])


def vtk_image(in_cells):
    image = vtk.vtkImageData(
        spacing=STEPS, origin=ORIGIN - in_cells * STEPS / 2, dimensions=np.add(SAMPLES.shape, in_cells)
    )
    data = image.GetCellData() if in_cells else image.GetPointData()
    data.SetVectors(numpy_to_vtk(np.ones((SAMPLES.size, 3)), deep=True))
    for name, samples in (("my mask", SAMPLES), ("other", 0 * SAMPLES)):
        array = numpy_to_vtk(samples.T.ravel(), deep=True)
        array.SetName(name), array.GetRange()
        data.AddArray(array)
    return image


@pytest.mark.parametrize("file_type", [vtk.VTK_ASCII, vtk.VTK_BINARY])
@pytest.mark.parametrize("in_cells", [0, 1])
def test_legacy_vtk(isomarch, file_type, in_cells):
    image, notes = vtk_image(in_cells), vtk.vtkStringArray(name="notes")
    for note in ("two words", "", "long" * 50):
        notes.InsertNextValue(note)
    image.GetFieldData().AddArray(notes)
    vtk.vtkStructuredPointsWriter(input_data=image, file_name="a.vtk", file_type=file_type).Write()
    check(isomarch, "a.vtk", STRAIGHT)
    assert isomarch("info a.vtk --dataset other")[0]["max"] == 0


@pytest.mark.parametrize("mode", ["Ascii", "Binary", "Appended", "Raw"])
@pytest.mark.parametrize("compressor", ["None", "ZLib", "LZ4"])
@pytest.mark.parametrize("is_unusual", [0, 1])
def test_vti(isomarch, mode, compressor, is_unusual):
    image = vtk_image(in_cells=is_unusual)
    image.SetDirectionMatrix(TURN.ravel())
    image.SetExtent(np.add(image.GetExtent(), 3))
    image.SetOrigin(ORIGIN - TURN @ (STEPS * (3 + is_unusual / 2)))
    writer = vtk.vtkXMLImageDataWriter(
        input_data=image, file_name="a.vti", encode_appended_data=mode != "Raw", block_size=128
    )
    (
        getattr(writer, f"SetDataModeTo{mode.replace('Raw', 'Appended')}")(),
        getattr(writer, f"SetCompressorTypeTo{compressor}")(),
    )
    if is_unusual:
        writer.SetByteOrderToBigEndian(), writer.SetHeaderTypeToUInt64()
    writer.Write()
    check(isomarch, "a.vti --dataset 'my mask'", OBLIQUE)


def test_converted_grids_are_read_back_in_place(isomarch):
    sitk.WriteImage(itk_image(), "a.mha")
    isomarch("convert a.mha --units mm -o b.nii.gz -o b.nrrd -o b.npy")
    for name in ("b.nii.gz", "b.nrrd"):
        image = sitk.ReadImage(name)
        assert np.array_equal(sitk.GetArrayFromImage(image).T, SAMPLES)
        assert image.TransformIndexToPhysicalPoint(VOXEL.tolist()) == approx(OBLIQUE, abs=1e-4)
    nifti = nibabel.load("b.nii.gz")
    assert nifti.get_qform() == approx(nifti.get_sform(), abs=1e-5)
    assert np.array_equal(nrrd.read("b.nrrd")[0], SAMPLES) and np.array_equal(np.load("b.npy"), SAMPLES)
    np.save("c.npy", SAMPLES)
    isomarch("convert c.npy --crop 1:,:,: -o d.npy")
    assert np.array_equal(np.load("d.npy"), SAMPLES[1:])
