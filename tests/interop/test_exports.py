from pathlib import Path

import lib3mf
import numpy as np
import plyfile
import pytest
import trimesh
from pytest import approx


def ball(isomarch, flags):
    np.save("a.npy", np.linalg.norm(np.indices((20, 20, 20)).T - 9.5, axis=-1) - 8)
    return isomarch(f"mesh a.npy --spacing 1,2,-3 {flags}")[0]


@pytest.mark.parametrize("name", ["a.stl", "a.ply", "a.obj", "a.glb", "a.3mf"])
@pytest.mark.parametrize("flags", ["", "--ascii", "--normals", "--normals --ascii"])
def test_trimesh_reads_the_same_solid(isomarch, name, flags):
    printed = ball(isomarch, f"-o {name} {flags}")
    mesh = trimesh.load_mesh(name)
    assert mesh.is_volume and len(mesh.faces) == printed["triangles"]
    assert [mesh.volume, mesh.area] == approx([printed["volume"], printed["area"]], rel=1e-6)


@pytest.mark.parametrize("name", ["a.ply", "a.obj", "a.glb"])
def test_normals_point_out_of_the_ball(isomarch, name):
    ball(isomarch, f"--scale 6,3,2 --center --normals -o {name}")
    with open(name, "rb") as file:
        loaded = trimesh.exchange.load.mesh_loaders[name[2:]](file, file_type=name[2:], resolver=None)
    [raw] = loaded["geometry"].values() if "geometry" in loaded else [loaded]
    assert np.einsum("ij,ij->i", raw["vertex_normals"], trimesh.unitize(raw["vertices"])).min() > 0.99


def test_a_box_keeps_its_size_and_its_top(isomarch):
    trimesh.creation.box(bounds=[[0, 0, 0], [10, 20, 30]]).export("a.stl")
    isomarch("convert a.stl --units mm -o b.stl")
    isomarch("convert b.stl -o a.glb -o a.3mf")
    assert trimesh.load_mesh("b.stl").extents == approx([10, 20, 30])
    assert trimesh.load_mesh("a.glb").bounds == approx(np.array([[0, 0, -0.02], [0.01, 0.03, 0]]))
    scene = trimesh.load("a.3mf")
    assert scene.units == "millimeter" and scene.extents == approx([10, 20, 30])


@pytest.mark.parametrize("name", ["a.stl", "a.ply", "a.obj"])
def test_trimesh_agrees_on_the_metrics(isomarch, name):
    torus = trimesh.creation.torus(
        5, 2, transform=trimesh.transformations.compose_matrix(angles=[1, 2, 3], translate=[9, 8, 7])
    )
    torus.export(name)
    [row] = isomarch(f"stats {name} --check")
    assert (row["genus"], row["euler"]) == (1, torus.euler_number)
    assert row["centroid"] == approx(torus.center_mass)
    assert np.array(row["inertia"]) == approx(torus.moment_inertia, rel=1e-5)


@pytest.mark.parametrize("flags", ["", "--ascii"])
def test_labels_stay_apart_with_their_names(isomarch, flags):
    np.save("a.npy", np.uint8([[[1, 1, 5]]]))
    Path("names.csv").write_text('1,"a <&> ""b""",255,0,0\n5,é\n')
    rows = isomarch(f"mesh a.npy --names names.csv -o a.glb -o a.3mf -o a.ply {flags}")
    for name in ("a.glb", "a.3mf"):
        volumes = {key: mesh.volume for key, mesh in trimesh.load(name).geometry.items()}
        assert volumes == approx({'a <&> "b"': rows[0]["volume"], "é": rows[1]["volume"]})
    ply = plyfile.PlyData.read("a.ply")
    assert ply["face"]["label"].tolist() == [1] * 16 + [5] * 8
    assert ply["vertex"][0].tolist()[3:] == (255, 0, 0, 1)


def test_labels_in_3mf_are_one_assembly(isomarch):
    np.save("a.npy", np.arange(1, 4, dtype="u1").reshape(1, 1, 3))
    isomarch("mesh a.npy --labels -o a.3mf")
    model = lib3mf.get_wrapper().CreateModel()
    model.QueryReader("3mf").ReadFromFile("a.3mf")
    assert (model.GetBuildItems().Count(), model.GetMeshObjects().Count()) == (1, 3)


def test_3mf_leaves_out_a_collapsed_triangle(isomarch):
    Path("a.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 2 3 4\nf 3 1 4\nf 1 1 2\n")
    isomarch("convert a.obj -o a.3mf")
    assert len(trimesh.load_mesh("a.3mf", process=False).faces) == 4


def test_glb_splits_its_normals_at_sharp_edges(isomarch):
    isomarch("mesh --expr rotate(box(1),20,30,10) --resolution 24 --sharp --normals -o a.glb")
    [mesh] = trimesh.load("a.glb", process=False).geometry.values()
    assert np.einsum("tcd,td->tc", mesh.vertex_normals[mesh.faces], mesh.face_normals).min() > 0.99
    assert mesh.volume == approx(1, rel=1e-4)


@pytest.mark.parametrize("name", ["a.ply", "a.obj", "a.3mf"])
def test_trimesh_finds_a_far_mesh_in_its_place(isomarch, name):
    printed = ball(isomarch, f"--units m --scale 0.01 --translate 500000.3,7200000.3,0 -o {name}")
    mesh = trimesh.load_mesh(name)
    assert mesh.bounds == approx(np.array(printed["bounds"]), rel=0, abs=1e-6)
    assert mesh.is_watertight and mesh.area == approx(printed["area"], rel=1e-6)
