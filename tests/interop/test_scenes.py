"""Colours and objects, in other people's readers and from their writers."""

import zipfile

import lib3mf
import numpy as np
import pytest
import trimesh
from plyfile import PlyData
from pytest import approx


def test_vertex_colours_reach_every_reader(isomarch):
    np.save("a.npy", np.linalg.norm(np.indices((12,) * 3) - 5.5, axis=0) - 4)
    np.save("z.npy", np.indices((12,) * 3)[2])
    isomarch("mesh a.npy --sdf --colour-by z.npy -o a.ply -o a.obj -o a.glb -o a.3mf")
    vertex = PlyData.read("a.ply")["vertex"]
    colours = np.stack([vertex[channel] for channel in ("red", "green", "blue")], axis=1)
    assert vertex["value"] == approx(vertex["z"], abs=1e-5)
    assert colours[vertex["z"].argmin()].tolist() == [68, 1, 84]  # where viridis starts
    assert (trimesh.load("a.obj", process=False).visual.vertex_colors[:, :3] == colours).all()

    [mesh] = trimesh.load("a.glb", process=False).geometry.values()
    linear = mesh.visual.vertex_attributes["color"][:, :3] / 65535
    assert linear == approx(((colours / 255 + 0.055) / 1.055) ** 2.4, abs=1e-3)

    model = lib3mf.get_wrapper().CreateModel()
    reader = model.QueryReader("3mf")
    reader.SetStrictModeActive(True)
    reader.ReadFromFile("a.3mf")
    mesh = first(model.GetMeshObjects())
    properties = mesh.GetTriangleProperties(7)
    found = model.GetColorGroupByID(properties.ResourceID).GetColor(properties.PropertyIDs[2])
    assert [found.Red, found.Green, found.Blue] == colours[mesh.GetTriangle(7).Indices[2]].tolist()


def first(meshes):
    meshes.MoveNext()
    return meshes.GetCurrentMeshObject()


@pytest.mark.parametrize("extension", ["glb", "3mf"])
def test_a_scene_from_trimesh_has_its_instances_in_place(isomarch, extension):
    scene = trimesh.Scene()
    scene.add_geometry(trimesh.creation.box([1, 2, 3]), node_name="first", geom_name="box")
    turned = trimesh.transformations.compose_matrix(scale=[2, 2, 2], angles=[0.1, 0.2, 0.3], translate=[10, 20, 30])
    scene.graph.update("second", matrix=turned, geometry="box")
    scene.export(f"a.{extension}")
    rows = sorted(isomarch(f"stats a.{extension} --check"), key=lambda row: row["volume"])
    assert [row["volume"] for row in rows] == approx([6, 48], rel=1e-5)
    assert rows[1]["centroid"] == approx([10, -30, 20] if extension == "glb" else [10, 20, 30])


def tetrahedra(sizes):
    corners = [size * np.array(corner) for size in sizes for corner in [(0, 0, 0), *np.eye(3)]]
    faces = [np.array(face) + 4 * n for n in range(len(sizes)) for face in [(0, 2, 1), (0, 1, 3), (0, 3, 2), (1, 2, 3)]]
    vertices = "".join(f'<vertex x="{x}" y="{y}" z="{z}"/>' for x, y, z in corners)
    triangles = "".join(f'<triangle v1="{a}" v2="{b}" v3="{c}"/>' for a, b, c in faces)
    return f"<mesh><vertices>{vertices}</vertices><triangles>{triangles}</triangles></mesh>"


def save_project(objects, others):
    with zipfile.ZipFile("a.3mf", "w") as archive:
        build = '<build><item objectid="9" transform="0 1 0 -1 0 0 0 0 1 5 0 0"/></build>'
        archive.writestr("3D/3dmodel.model", f'<model unit="inch"><resources>{objects}</resources>{build}</model>')
        for name, text in others.items():
            archive.writestr(name, text)


@pytest.mark.parametrize("slicer", ["prusa", "bambu"])
@pytest.mark.parametrize("kind", ["modifier", "negative"])
def test_a_slicers_helper_parts_are_not_taken_for_the_model(isomarch, slicer, kind):
    if slicer == "prusa":
        kind_name = {"modifier": "ParameterModifier", "negative": "NegativeVolume"}[kind]
        parts = '<volume firstid="0" lastid="3"/><volume firstid="4" lastid="7">'
        parts += f'<metadata type="volume" key="volume_type" value="{kind_name}"/></volume>'
        config = {"Metadata/Slic3r_PE_model.config": f'<config><object id="9">{parts}</object></config>'}
        save_project(f'<object id="9">{tetrahedra([6, 3])}</object>', config)
    else:
        parts = f'<part id="1" subtype="normal_part"/><part id="2" subtype="{kind}_part"/>'
        meshes = f'<object id="1">{tetrahedra([6])}</object><object id="2" type="other">{tetrahedra([3])}</object>'
        components = "".join(f'<component p:path="/3D/Objects/o.model" objectid="{n}"/>' for n in (1, 2))
        others = {
            "Metadata/model_settings.config": f'<config><object id="9">{parts}</object></config>',
            "3D/Objects/o.model": f'<model unit="inch"><resources>{meshes}</resources></model>',
        }
        save_project(f'<object id="9"><components>{components}</components></object>', others)
    if kind == "negative":
        isomarch("stats a.3mf", fails_with="negative part")
    else:
        [row] = isomarch("stats a.3mf --check")
        assert (row["volume"], row["centroid"], row["units"]) == (approx(36), approx([3.5, 1.5, 1.5]), "in")


def test_an_object_that_contains_itself_is_refused(isomarch):
    save_project('<object id="9"><components><component objectid="9"/></components></object>', {})
    isomarch("stats a.3mf", fails_with="contain themselves")
