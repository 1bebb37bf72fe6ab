"""Runs real Blender: `$BLENDER`, or the one on the path."""

import json
import os
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import BINARY
from PIL import Image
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


def in_scene(name, script):
    """What a script leaves in `answer`."""
    script = f"import bpy, json\nscene = bpy.context.scene\n{script}\njson.dump(answer, open('answer.json', 'w'))"
    command = [BLENDER, "--background", Path(name).resolve(), "--python-exit-code", "1", "--python-expr", script]
    subprocess.run(command, check=True)
    return json.loads(Path("answer.json").read_text())


def save_beat():
    radii = np.linalg.norm(np.indices((16,) * 3) - 7.5, axis=0)
    np.save("beat.npy", np.stack([size - radii for size in (3, -1, 7, 5)], axis=-1))
    return "beat.npy --axes xyzt --frame all --level 0 --inside above"


SHOWN = """
answer = []
for frame in range(first, first + 4):
    scene.frame_set(frame)
    shown = [each for each in scene.objects if each.type == "MESH" and not each.hide_render and each.scale.x > 0]
    answer.append(sum(len(each.data.polygons) for each in shown))
"""


def test_frames_play_in_a_scene_and_in_a_glb(isomarch):
    counts = [row["triangles"] for row in isomarch(f"mesh {save_beat()} -o a.glb -o a.ply")]
    assert run_bridge(Path("a.ply").read_bytes()).returncode == 0
    assert in_scene("a.blend", f"first = scene.frame_start\nassert scene.frame_end == first + 3{SHOWN}") == counts
    load = "for each in list(scene.objects): bpy.data.objects.remove(each)\n"
    assert in_scene("a.blend", f"{load}bpy.ops.import_scene.gltf(filepath='a.glb')\nfirst = 0{SHOWN}") == counts


@pytest.mark.parametrize("unit", ["nm", "mm", "km"])
def test_a_scene_renders_in_its_colours_at_any_scale(isomarch, unit):
    np.save("x.npy", np.indices((16,) * 3)[2] - 7.5)
    isomarch(f"blender {save_beat()} --units {unit} --colour-by x.npy --colormap RdBu --colour-range -3:3 -o a.blend")
    script = f"""
scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", 4, False
scene.render.resolution_percentage, scene.render.film_transparent = 5, True
scene.render.filepath, answer = {str(Path("a.png").resolve())!r}, None
scene.frame_set(3)
bpy.ops.render.render(write_still=True)
"""
    in_scene("a.blend", script)
    picture = np.asarray(Image.open("a.png")).astype(int)
    rows, _ = np.nonzero(picture[..., 3] > 128)
    assert rows.min() > 0 and rows.max() < 53 and np.ptp(rows) > 35
    (top_red, _, top_blue, _), (low_red, _, low_blue, _) = picture[rows.min() + 8, 48], picture[rows.max() - 3, 48]
    assert top_blue > 1.5 * top_red and low_red > low_blue


def test_a_glb_from_blender_is_read_with_its_transforms_and_colours(isomarch):
    np.save("a.npy", np.ones((1, 2, 3), np.uint8))
    isomarch("blender a.npy --blocky --colour teal -o a.blend")
    script = """
parent, child = bpy.data.objects.new("parent", None), scene.objects["a"]
scene.collection.objects.link(parent)
child.parent, child.scale, child.rotation_euler.z = parent, (-2, 1, 1), 1
parent.location, parent.rotation_euler.x = (5, 6, 7), 0.5
bpy.context.view_layer.update()
bpy.ops.export_scene.gltf(filepath="out.glb", export_cameras=True, export_lights=True)
answer = (child.matrix_world @ __import__("mathutils").Vector((0, 0.5, 1)))[:]
"""
    centre = in_scene("a.blend", script)
    [row] = isomarch("stats out.glb --check")
    assert (row["centroid"], row["volume"], row["units"]) == (approx(centre), approx(12, rel=1e-5), "m")
    isomarch("convert out.glb --ascii -o out.ply")
    assert " 0 128 128\n" in Path("out.ply").read_text()


def test_a_far_mesh_keeps_its_digits(isomarch):
    np.save("a.npy", np.ones((10, 20, 30), np.uint8))
    isomarch("blender a.npy --units m --spacing 0.01 --origin 500000.3,7200000.3,0 -o a.blend")
    [found] = objects_in("a.blend").values()
    assert found["size"] == approx([0.1, 0.2, 0.3], rel=1e-5) and not found["mended"]
