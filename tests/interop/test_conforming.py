"""Labels that conform, in TetGen, VTK and plyfile."""

import subprocess

import numpy as np
import plyfile
import pytest
import vtk
from pytest import approx
from scipy.spatial import KDTree
from vtk.util.numpy_support import vtk_to_numpy


def save_grains():
    """Grains in a box, of which one is a pore and one is in two pieces."""
    seeds = np.random.default_rng(2).uniform(0, 24, (12, 3))
    labels = 1 + KDTree(seeds).query(np.indices((24,) * 3).T)[1]
    labels[10:14, 10:14, 10:14] = 0
    labels[2:5, 2:5, 2:5] = labels[19:22, 19:22, 19:22] = 40
    np.save("a.npy", labels.astype("u1"))


def region_volumes():
    # Without -M, TetGen merges facets that are nearly coplanar, and so changes the surface itself.
    subprocess.run(["tetgen", "-pAMQ", "a.smesh"], check=True)
    nodes = np.loadtxt("a.1.node", skiprows=1)[:, 1:4]
    cells = np.loadtxt("a.1.ele", skiprows=1).astype(int)
    corners = nodes[cells[:, 1:5] - 1]
    volumes = abs(np.linalg.det(corners[:, 1:] - corners[:, :1])) / 6
    return {int(label): volumes[cells[:, 5] == label].sum() for label in np.unique(cells[:, 5])}


@pytest.mark.parametrize("steps", ["", "--smooth", "--smooth --simplify 10%"])
def test_tetgen_gives_each_region_the_volume_of_its_label(isomarch, steps):
    save_grains()
    rows = isomarch(f"mesh a.npy --conforming --spacing 1,1,2 {steps} -o a.smesh")
    assert region_volumes() == approx({row["label"]: row["volume"] for row in rows}, rel=1e-6)


def test_tetgen_fills_a_plain_surface_and_leaves_its_cavity(isomarch):
    [row] = isomarch("mesh --expr shell(sphere(0.6),0.3) --resolution 20 -o a.smesh")
    assert region_volumes() == approx({1: row["volume"]}, rel=1e-6)


def test_vtk_and_plyfile_read_each_triangle_once_with_its_sides(isomarch):
    save_grains()
    rows = isomarch("mesh a.npy --conforming --smooth -o a.vtp -o a.ply")
    reader = vtk.vtkXMLPolyDataReader(file_name="a.vtp")
    reader.Update()
    mesh, faces = reader.GetOutput(), plyfile.PlyData.read("a.ply")["face"]
    triangles = vtk_to_numpy(mesh.GetPolys().GetConnectivityArray()).reshape(-1, 3)
    inside, outside = (vtk_to_numpy(mesh.GetCellData().GetArray(side)) for side in ("inside", "outside"))
    assert np.array_equal(np.stack(faces["vertex_indices"]), triangles)
    assert np.array_equal(faces["inside"], inside) and np.array_equal(faces["outside"], outside)
    assert len(np.unique(np.sort(triangles), axis=0)) == len(triangles)
    cones = np.linalg.det(vtk_to_numpy(mesh.GetPoints().GetData()).astype(float)[triangles]) / 6
    for row in rows:
        assert cones[inside == row["label"]].sum() - cones[outside == row["label"]].sum() == approx(row["volume"])
