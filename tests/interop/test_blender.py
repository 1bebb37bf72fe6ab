"""Runs real Blender: `$BLENDER`, or the one on the path."""

import json
import os
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import BINARY
from pytest import approx

BLENDER = os.environ.get("BLENDER", "blender")
DESCRIBE = """
import bmesh, bpy, json
found = {}
for each in bpy.context.scene.objects:
    if each.type == "MESH":
        solid = bmesh.new()
        solid.from_mesh(each.data)
        solid.transform(each.matrix_world)
        found[each.name] = {
            "counts": [len(solid.verts), len(solid.faces)], "volume": solid.calc_volume(signed=True),
            "size": each.dimensions[:], "smooth": all(face.smooth for face in solid.faces),
            "mended": each.data.validate(), "colours": [m.diffuse_color[:3] for m in each.data.materials],
        }
json.dump(found, open("found.json", "w"))
"""


def objects_in(name):
    scene = Path(name).resolve()
    subprocess.run([BLENDER, "--background", scene, "--python-exit-code", "1", "--python-expr", DESCRIBE], check=True)
    return json.loads(Path("found.json").read_text())


def run_bridge(stream):
    script = subprocess.check_output([BINARY, "blender", "--script"], text=True)
    command = [BLENDER, "--background", "--factory-startup", "--python-expr", script]
    return subprocess.run(command, input=stream, capture_output=True, env={**os.environ, "ISOMARCH_BLEND": "a.blend"})


@pytest.fixture
def printed(isomarch):
    np.save("a.npy", np.ones((10, 20, 30), np.uint8))
    return isomarch("mesh a.npy --units mm -o a.ply -o a.stl")[0]


@pytest.mark.parametrize("piped", ["a.ply", "a.stl"])
def test_a_piped_mesh_arrives_whole_and_at_true_size(printed, piped):
    subprocess.run([BINARY, "blender", "-", "-o", "a.blend"], input=Path(piped).read_bytes(), check=True)
    [found] = objects_in("a.blend").values()
    assert found["counts"] == [printed["vertices"], printed["triangles"]]
    assert found["volume"] == approx(printed["volume"] * 1e-9, rel=1e-5)
    assert found["size"] == approx([0.01, 0.02, 0.03])
    assert found["smooth"] and not found["mended"]


def test_sharp_edges_are_shaded_sharp_after_a_pipe(isomarch):
    isomarch("mesh --expr rotate(box(1),20,30,10) --resolution 24 --sharp -o a.ply")
    subprocess.run([BINARY, "blender", "-", "-o", "a.blend"], input=Path("a.ply").read_bytes(), check=True)
    script = """
import bpy
[mesh] = [each.data for each in bpy.context.scene.objects if each.type == "MESH"]
getattr(mesh, "calc_normals_split", lambda: None)()
assert min(mesh.loops[loop].normal.dot(face.normal) for face in mesh.polygons for loop in face.loop_indices) > 0.99
"""
    command = [BLENDER, "--background", Path("a.blend").resolve(), "--python-exit-code", "1", "--python-expr", script]
    subprocess.run(command, check=True)


def test_names_stay_text(isomarch, printed):
    name = "é'\"); exit(7) # $(x)"
    Path("a.npy").rename(f"{name}.npy")
    isomarch(f"blender {shlex.quote(name)}.npy --scale 2 -o {shlex.quote(name)}.blend")
    assert objects_in(f"{name}.blend")[name]["size"] == approx([20, 40, 60])


def test_the_printed_bridge_takes_several_meshes(isomarch, printed):
    isomarch("convert a.ply --normals -o b.ply")
    about = b'comment object {"name": "red", "colour": [255, 0, 0]}\nelement vertex'
    assert (
        run_bridge(Path("a.ply").read_bytes().replace(b"element vertex", about) + Path("b.ply").read_bytes()).returncode
        == 0
    )
    found = objects_in("a.blend")
    assert found["red"]["colours"] == [[1, 0, 0]] and found["red"]["volume"] == found["isomarch"]["volume"]


@pytest.mark.parametrize(("length", "cause"), [(0, b"empty"), (50, b"cut off"), (-1, b"cut off")])
def test_the_bridge_refuses_a_cut_off_stream(printed, length, cause):
    done = run_bridge(Path("a.ply").read_bytes()[:length])
    assert done.returncode == 1 and cause in done.stderr + done.stdout and not Path("a.blend").exists()


def test_a_missing_or_failing_blender_is_reported(isomarch, printed):
    isomarch("blender a.ply --blender ./nowhere -o a.blend", fails_with="--blender")
    Path("failing").write_text("#!/bin/sh\necho 'KeyError: no such thing' >&2\nexit 1\n")
    Path("failing").chmod(0o755)
    isomarch("blender a.ply --blender ./failing -o a.blend", fails_with="KeyError: no such thing")
    assert not Path("a.blend").exists()


def test_a_tiny_mesh_gets_a_scene_in_a_tiny_unit(isomarch, printed):
    isomarch("blender a.npy --units nm -o a.blend")
    assert objects_in("a.blend")["a"]["size"] == approx([10, 20, 30], rel=1e-5)
