"""The add-on, installed into real Blender with settings of its own: `$BLENDER`, or the one on the path."""

import json
import os
import subprocess
from pathlib import Path

import nibabel
import numpy as np
import pytest
from conftest import BINARY
from PIL import Image
from pytest import approx

BLENDER = os.environ.get("BLENDER", "blender")
RADII = np.linalg.norm(np.indices((30, 30, 30)).T - 14.3, axis=-1)
START = """
import bmesh, bpy, json, os
def volume(each):
    solid = bmesh.new()
    solid.from_mesh(each.data)
    return solid.calc_volume(signed=True)
def load(name, **options):
    bpy.ops.import_mesh.isomarch(filepath=os.path.abspath(name), **options)
    return bpy.context.view_layer.objects.active
"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    home = tmp_path_factory.mktemp("blender")
    folders = {f"BLENDER_USER_{name.upper()}": home / name for name in ("config", "scripts", "extensions")}
    for folder in folders.values():
        folder.mkdir()
    environment = os.environ | {name: str(folder) for name, folder in folders.items()}
    subprocess.run([BINARY, "blender", "--add-on", "--blender", BLENDER], env=environment, check=True)
    return environment


@pytest.fixture
def blender(installed, tmp_path, monkeypatch):
    """Runs a script, and returns what it leaves in `answer`."""
    monkeypatch.chdir(tmp_path)

    def run(script, *arguments):
        script = f"{START}{script}\njson.dump(answer, open('answer.json', 'w'))"
        command = [BLENDER, "--background", *arguments, "--python-exit-code", "1", "--python-expr", script]
        subprocess.run(command, env=installed, check=True)
        return json.loads(Path("answer.json").read_text())

    return run


def ball(radius):
    """In cubic metres."""
    return approx(4 / 3 * np.pi * radius**3 * 1e-9, rel=0.03)


def test_a_new_level_keeps_the_material_the_place_and_the_modifiers(blender):
    nibabel.Nifti1Image((20 - RADII).astype("f4"), np.eye(4)).to_filename("a.nii.gz")
    script = """
root = load("a.nii.gz", surface="LEVEL", level=10)
answer = [root.name, volume(root)]
root.location, root.name, root.data.materials[0] = (1, 2, 3), "mine", bpy.data.materials.new("gold")
root.modifiers.new("twice", "MIRROR")
root.isomarch.level = 14
answer += [volume(root), root["isomarch metrics"]]
root.isomarch.level, root.isomarch.inside = 14, "ABOVE"
root.isomarch.flags = "--no-such-flag"
answer += [volume(root), root.isomarch.error, root.location[:], root.data.materials[0].name, root.modifiers.keys()]
bpy.ops.wm.save_as_mainfile(filepath=os.path.abspath("a.blend"))
"""
    name, first, second, metrics, kept, error, *rest = blender(script)
    assert (name, first, second, kept, rest) == ("a", ball(10), ball(6), second, [[1, 2, 3], "gold", ["twice"]])
    assert "mm³" in metrics and "--no-such-flag" in error
    plain = "answer = [hasattr(bpy.types.Object, 'isomarch'), volume(bpy.data.objects['mine'])]"
    assert blender(plain, "--factory-startup", str(Path("a.blend").resolve())) == [False, ball(6)]


def test_labels_are_children_that_stay_the_same_objects(blender):
    nibabel.Nifti1Image(((RADII < 12).astype("u1") + (RADII < 6)), np.eye(4)).to_filename("a.nii")
    script = """
root = load("a.nii", surface="LABELS")
outer, inner = root.children
inner.location.x = 5
answer = [volume(root), volume(inner)]
root.isomarch.labels = "2"
answer += [volume(outer), volume(inner)]
root.isomarch.labels, root.isomarch.smooth = "", 30
answer += [len(root.children), volume(outer) + volume(inner), inner.location.x]
"""
    assert blender(script) == [0, ball(6), 0, ball(6), 2, ball(12), 5]


def test_slices_are_one_volume_and_an_error_is_in_our_words(blender):
    Path("slices").mkdir()
    for index, plane in enumerate(RADII < 9):
        Image.fromarray(255 * plane.astype("u1")).save(f"slices/{index}.png")
    Path("bad.nrrd").write_text("NRRD0004\n")
    script = """
bpy.ops.import_mesh.isomarch(directory=os.path.abspath("slices"), files=[{"name": "0.png"}, {"name": "1.png"}])
root = bpy.context.view_layer.objects.active
answer = [volume(root) * 1e-9, root.isomarch.surface, root.isomarch.level]
try:
    load("bad.nrrd")
except RuntimeError as error:
    answer += ["bad.nrrd: " in str(error), "bad" in bpy.data.objects]
"""
    assert blender(script) == [ball(9), "LEVEL", 127.5, True, False]


def test_a_molecule_can_be_seen_and_a_map_follows_its_place(blender):
    np.save("a.npy", RADII - 9)
    script = """
root = load("a.npy", flags="--units m --origin 2600000,5200000,0")
answer = [root.location[:]]
root.isomarch.flags += " --center"
answer += [root.location[:], max(abs(vertex.co.x) for vertex in root.data.vertices)]
root = load("a.npy", flags="--units angstrom")
answer += [bpy.context.scene.unit_settings.scale_length, root.dimensions.x]
"""
    far, centred, reach, scale, width = blender(script)
    assert (far, centred) == (approx([2600014, 5200014, 14], abs=1), [0, 0, 0])
    assert (reach, scale, width) == approx((9, 1e-9, 1.8), rel=0.03)
