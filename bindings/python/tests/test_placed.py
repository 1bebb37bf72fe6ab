"""Other libraries' arrays keep their place and their mask."""

import dask.array
import isomarch
import nibabel
import numpy as np
import pytest
import SimpleITK
import vtk
import xarray
from pytest import approx
from vtk.util.numpy_support import numpy_to_vtk

# In the order z, y, x.
BLOCK = np.zeros((6, 6, 6), "u1")
BLOCK[1:3, 2:5, 1:5] = 1
BOUNDS = np.array([[11, 3, 1.5], [19, 9, 7.5]])


def of_nibabel():
    return nibabel.Nifti1Image(BLOCK.T, np.diag([2.0, 2, 3, 1]) + 10 * np.eye(4, k=3)), BLOCK.T


def of_itk():
    image = SimpleITK.GetImageFromArray(BLOCK)
    image.SetSpacing([2, 2, 3])
    image.SetOrigin([10, 0, 0])
    return image, BLOCK


def of_vtk():
    image = vtk.vtkImageData(extent=(5, 10, 0, 5, 0, 5), spacing=(2, 2, 3))
    image.GetPointData().SetScalars(numpy_to_vtk(BLOCK.ravel(), deep=True))
    return image, BLOCK.T


def of_xarray():
    places = {"z (um)": 3.0 * np.arange(6), "y": 2.0 * np.arange(6), "x": 10 + 2.0 * np.arange(6)}
    return xarray.DataArray(BLOCK, places, attrs={"valid_range": [5, 9]}), BLOCK


@pytest.mark.parametrize("make", [of_nibabel, of_itk, of_vtk, of_xarray])
def test_an_image_keeps_its_place_and_a_bare_mask_lies_on_it(make):
    image, own_array = make()
    for mask in None, own_array, image:
        assert np.array(isomarch.mesh(image, mask=mask).stats()["bounds"]) == approx(BOUNDS, abs=1e-3)


def test_a_mask_is_kept_whatever_carries_it():
    masked = np.ma.masked_array(np.ones((6, 6, 6)), BLOCK == 0)
    want = isomarch.mesh(masked, level=0.5, inside="above").volume
    assert want < 24
    for carrier in dask.array.from_array(masked, 3), list(masked):
        assert isomarch.mesh(carrier, level=0.5, inside="above").volume == want


def test_true_is_one_whatever_its_byte():
    assert isomarch.mesh((255 * BLOCK).view(bool), level=0.5).volume == isomarch.mesh(BLOCK).volume
