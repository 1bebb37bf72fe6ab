"""The installed module, against the installed command and against analytic values."""

import json
import logging
import pickle
import re
import runpy
import shlex
import subprocess
import sys
import tracemalloc
import typing
from pathlib import Path

import isomarch
import numpy as np
import pytest
import shapely
from isomarch import _keywords
from pytest import approx

COMMAND = Path(sys.executable).parent / "isomarch"
ROOT = Path(__file__).resolve().parents[3]
RADII = np.linalg.norm(np.indices((20, 22, 24)).T - [9.5, 10.5, 11.5], axis=-1).T
BALL = 7 - RADII
BLOCKS = np.pad(np.repeat([3, 9, 4], 4)[:, None, None] * np.ones((4, 4), int), 1).astype("u1")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def command(line):
    return [json.loads(row) for row in subprocess.check_output([COMMAND, *shlex.split(line), "--json"]).splitlines()]


@pytest.mark.parametrize("dtype", ["?", "u1", "i1", ">i2", "u2", "i4", ">u4", "i8", "u8", "f2", ">f4", "f8", "g"])
def test_any_type_and_layout(dtype):
    samples = (BLOCKS > 0).astype(dtype)
    unaligned = np.frombuffer(b"." + samples.tobytes(), dtype, offset=1).reshape(samples.shape)
    for view in samples, np.asfortranarray(samples), samples[::-1], np.repeat(samples, 2, 1)[:, ::2], unaligned:
        assert isomarch.mesh(view).volume == approx(192 - 10 + 2 / 3)


@pytest.mark.parametrize(
    ("flags", "keywords"),
    [
        ("--spacing 1,2,3 --origin 4,5,6 --axes zyx", {"spacing": (1, 2, 3), "origin": [4, 5, 6], "axes": "zyx"}),
        ("--bounds -1:1 --crop 2:,:,:15 --step 2", {"bounds": (-1, 1), "crop": np.s_[2:, :, :15], "step": 2}),
        ("--median --blur 1 --grow 1 --hollow 2.5", {"median": True, "blur": 1, "grow": 1, "hollow": 2.5}),
        ("--resample 0.8 --close 1 --open 1", {"resample": 0.8, "close": 1, "open": 1}),
        ("--clip -z=9 --clip 9,9,9:1,1,0", {"clip": ["-z=9", ((9, 9, 9), (1, 1, 0))]}),
        ("--largest --smooth --simplify 20%", {"largest": True, "smooth": True, "simplify": 0.2}),
        ("--smooth=3 --simplify 200", {"smooth": 3, "simplify": np.int64(200)}),
        ("--units mm --to-units cm --center", {"units": "mm", "to_units": "cm", "center": True}),
        ("--scale 2 --mirror x --rotate 1,2,3", {"scale": 2, "mirror": "x", "rotate": np.array([1, 2, 3])}),
        ("--rotate-axis 1,1,0:30 --fit 9 --on-bed", {"rotate_axis": ((1, 1, 0), 30), "fit": 9, "on_bed": True}),
        ("--sharp --topology trilinear --max-error 0.1", {"sharp": True, "topology": "trilinear", "max_error": 0.1}),
        ("--level 2 --colour teal --colour #010203", {"level": [0, "2"], "colour": ["teal", (1, 2, 3)]}),
    ],
)
def test_keywords_give_the_bytes_of_flags(flags, keywords):
    np.save("array.npy", BALL)
    command(f"mesh array.npy --level 0 --inside above {flags} -o want.ply")
    keywords = {"level": 0, "inside": "above", **keywords}
    isomarch.mesh("array.npy", **keywords).write("file.ply")
    isomarch.write("array.npy", "streamed.ply", **keywords)
    assert Path("file.ply").read_bytes() == Path("streamed.ply").read_bytes() == Path("want.ply").read_bytes()
    assert np.array_equal(isomarch.mesh(BALL, **keywords).vertices, isomarch.mesh("array.npy", **keywords).vertices)


@pytest.mark.parametrize(
    ("name", "keywords"), [("mesh", _keywords.WriteOptions), ("contour", _keywords.ContourOptions)]
)
def test_every_flag_is_a_keyword_that_the_native_code_knows(name, keywords):
    text = subprocess.check_output([COMMAND, name, "--help"], text=True)
    flags = {flag.replace("-", "_") for flag in re.findall(r"^\s+(?:-\w, )?--([a-z-]+)", text, re.MULTILINE)}
    of_the_shell = {"help", "json", "csv", "output", "part", "preview", "per_polygon"}
    known = set(typing.get_type_hints(keywords))
    assert flags - of_the_shell - known <= ({"format", "ascii"} if name == "contour" else set())
    native = isomarch._native.write if name == "mesh" else isomarch._native.contours
    for keyword in {name for alias in known - {"expr"} for name in isomarch._options.given({alias: "x"})}:
        with pytest.raises((TypeError, ValueError, OSError)) as raised:
            native(["absent"], [], [(keyword, ["x"])])
        assert "unexpected" not in str(raised.value)


def test_stats_are_the_commands_also_after_pickling():
    np.save("a.npy", BLOCKS)
    meshes = pickle.loads(pickle.dumps(isomarch.labels(BLOCKS, smooth=True, simplify=0.5, units="um")))
    for row in command("stats a.npy --labels --smooth --simplify 50% --units um"):
        found = meshes[row["label"]].stats()
        assert list(found) == list(row)[1:]
        for key in "volume", "centroid", "volume_fraction", "deviation", "voxels":
            assert found[key] == approx(row[key], rel=1e-5)
        assert (found["touches_border"], found["units"]) == (row["touches_border"], "um")


def test_labels_still_conform_after_pickling():
    np.save("a.npy", BLOCKS)
    command("mesh a.npy --conforming --smooth -o want.ply")
    pickle.loads(pickle.dumps(isomarch.mesh(BLOCKS, conforming=True, smooth=True))).write("got.ply")
    want, got = (isomarch.contacts(f"{name}.ply") for name in ("want", "got"))
    assert len(want) == 5 and got == [{**row, "area": approx(row["area"])} for row in want]


def test_parts_make_a_whole():
    mesh = isomarch.mesh(BLOCKS, label=[3, "9+4"])
    assert [part.name for part in mesh.parts] == ["label-3", "9+4"]
    assert mesh.to_trimesh().volume == approx(mesh.volume) == mesh.stats()["volume"]
    assert list(isomarch.labels(BLOCKS, label=[3, "9+4"])) == [3, "9+4"]


def test_arrays_serve_as_masks_colours_and_frames():
    series = np.stack([BALL.T - 3, BALL.T])
    x = np.indices(BALL.T.shape)[2]
    mesh = isomarch.mesh(series, axes="tzyx", frame=1, level=0, inside="above", spacing=2, mask=x < 10, colour_by=x)
    assert mesh.volume == approx(8 * 2 / 3 * np.pi * 7**3, rel=0.03)
    assert 2 * mesh.vertex_values == approx(mesh.vertices[:, 0], abs=1e-4)
    assert mesh.to_pyvista()["value"].max() == approx(9.5)
    assert isomarch.mesh(np.ma.masked_equal(BLOCKS, 9), level=1).stats()["components"] == 2


def test_a_mask_stays_on_its_samples_when_they_are_cropped_or_thinned():
    mask = np.indices(BALL.shape)[0] < 10
    for keywords in {"crop": np.s_[1:, :, :]}, {"step": 2}:
        mesh = isomarch.mesh(BALL, level=0, inside="above", spacing=3, mask=mask, **keywords)
        assert mesh.volume == approx(27 * 2 / 3 * np.pi * 7**3, rel=0.2 if "step" in keywords else 0.03)
    np.save("a.npy", BALL)
    with pytest.raises(ValueError, match="axes seem to be in another order"):
        isomarch.mesh("a.npy", level=0, inside="above", mask=mask.T)


def test_a_relief_is_coloured_by_its_heights():
    heights = RADII[:, :, 0]
    relief = isomarch.mesh(heights, relief=1, spacing=(3, 3), border="sample", colour_by=heights)
    top = relief.vertices[:, 2] >= heights.min() - 1e-3
    assert relief.vertex_values[top] == approx(relief.vertices[top, 2], abs=1e-3)


def test_a_scan_with_stray_negative_samples_is_still_a_scan():
    scan = 1000.0 * (BALL > 0) + 10
    scan[3, 3, 3] = -5
    assert isomarch.mesh(scan, level=510).volume == isomarch.mesh(BALL > 0).volume


def test_parts_are_written_by_pattern():
    np.save("seg.npy", BLOCKS)
    mesh = isomarch.mesh("seg.npy", label=np.array([3.0, 4.0]))
    mesh.write("out/{input}-{label}.stl")
    mesh.write("out/{label}.png")
    assert sorted(path.name for path in Path("out").iterdir()) == ["3.png", "4.png", "seg-3.stl", "seg-4.stl"]


def test_a_function_has_sharp_edges_and_its_errors_come_through():
    def box(x, y, z):
        return np.maximum(np.maximum(abs(x + y), abs(x - y)) / 2**0.5, abs(z)) - 0.5

    assert isomarch.mesh(box, resolution=30, sharp=True).volume == approx(1, rel=1e-3)
    assert isomarch.mesh(expr="box(1)", resolution=30, sharp=True).volume == approx(1, rel=1e-3)
    with pytest.raises(ZeroDivisionError):
        isomarch.mesh(lambda x, y, z: 1 // 0)
    with pytest.raises(TypeError, match="negative inside"):
        isomarch.mesh(lambda x, y, z: x < 0)


def test_contours_nest_and_are_written():
    rings = isomarch.contour(abs(RADII[:, :, 12] - 6), level=2, inside="below", output="a.svg")
    [polygon] = pickle.loads(pickle.dumps(rings)).polygons
    assert shapely.Polygon(*polygon).area == approx(rings.area) == approx(np.pi * (64 - 16), rel=0.02)
    assert "<path" in Path("a.svg").read_text() and "<path" in rings._repr_svg_()
    layers = isomarch.contour(BALL, level=0, inside="above", layers=0.5)
    assert 0.5 * layers.area == approx(4 / 3 * np.pi * 7**3, rel=0.03) and len(layers.parts) > 20


def test_nothing_is_copied_and_moved_vertices_count():
    samples = np.random.default_rng(0).random((64,) * 3, np.float32)
    tracemalloc.start()
    mesh = isomarch.mesh(samples.T, level=0.5, inside="above")
    assert mesh.vertices.nbytes + mesh.triangles.nbytes > 1e7 and tracemalloc.get_traced_memory()[1] < 1e5
    tracemalloc.stop()
    before = mesh.volume
    mesh.vertices *= 2
    assert mesh.volume == approx(8 * before)
    mesh.triangles[0, 0] = -1
    with pytest.raises(ValueError, match="within range"):
        mesh.stats()


def test_notices_and_errors_name_keywords(caplog):
    with caplog.at_level(logging.INFO, "isomarch"), pytest.warns(isomarch.IsomarchWarning, match="level=") as warned:
        isomarch.mesh(np.where(BLOCKS > 0, 3, 9), level=9)
    assert warned[0].filename == __file__ and "inside=" in caplog.text
    for keywords, kind, text in [
        ({"level": 99}, ValueError, "allow_empty="),
        ({"border": "shut"}, ValueError, "border=.*'open'"),
        ({"blur": "much"}, TypeError, "blur="),
        ({"rotate": (1, 2)}, ValueError, "rotate="),
        ({"colour": (255, 0)}, ValueError, "colour="),
        ({"label": []}, ValueError, "label="),
        ({"smoothe": True}, TypeError, "smoothe"),
        ({"every": 1}, TypeError, "every"),
        ({"mask": "absent.nii"}, FileNotFoundError, "absent.nii"),
    ]:
        with pytest.raises(kind, match=text):
            isomarch.mesh(BALL, **keywords)


def test_a_notebook_gets_a_picture():
    assert isomarch.mesh(BALL)._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/recipes.md"])
def test_the_docs_examples_run(page, tmp_path):
    (tmp_path / "data").symlink_to(ROOT / "data")
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert blocks
    exec("\n".join(blocks), {})


def test_the_versions_agree():
    assert subprocess.check_output([COMMAND, "--version"], text=True).split()[1] == isomarch.__version__
    assert f'version = "{isomarch.__version__}"' in (ROOT / "pyproject.toml").read_text()


@pytest.mark.parametrize("options", [{}, {"smooth": True}])
def test_a_mesh_far_from_the_origin_has_doubles(options, tmp_path):
    origin = np.array([5e5, 7.2e6, 0])
    near, far = (
        isomarch.mesh(np.pad(np.ones([4] * 3), 1), spacing=0.01, origin=at, units="m", **options)
        for at in (0 * origin, origin)
    )
    assert (near.vertices.dtype, far.vertices.dtype) == (np.float32, np.float64)
    assert far.vertices - origin == pytest.approx(near.vertices, abs=1e-6)
    assert far.stats()["smooth_area"] == pytest.approx(near.stats()["smooth_area"])
    far.write(tmp_path / "a.glb")
    assert isomarch.mesh(tmp_path / "a.glb").volume == pytest.approx(near.volume, rel=1e-5)
    far.vertices -= origin
    far.write(tmp_path / "a.stl")
    assert isomarch.mesh(tmp_path / "a.stl").volume == pytest.approx(near.volume, rel=1e-5)


def test_a_bad_input_of_a_batch_gives_a_row_and_a_warning(tmp_path):
    np.save(tmp_path / "a.npy", np.ones([3] * 3, bool))
    (tmp_path / "b.npy").write_bytes((tmp_path / "a.npy").read_bytes()[:-5])
    with pytest.warns(isomarch.IsomarchWarning, match="b.npy"):
        rows = isomarch.write([tmp_path / "a.npy", tmp_path / "b.npy"], tmp_path / "{input}.stl")
    assert ["error" in row for row in rows] == [False, True] and (tmp_path / "a.stl").exists()


def test_the_typed_keywords_are_those_that_the_library_declares():
    script = runpy.run_path(str(Path(__file__).with_name("keywords.py")))
    assert script["TARGET"].read_text() == script["module"]()


def test_a_keyword_has_the_range_of_its_flag():
    with pytest.raises(ValueError, match="smooth=: it must be 10000 at most"):
        isomarch.mesh(np.ones((3, 3, 3)), smooth=10_001)


def test_a_function_of_points_is_asked_only_near_its_surface():
    asked = []

    def network(points):
        asked.append(len(points))
        return np.linalg.norm(points.astype(np.float32), axis=1, keepdims=True) - 0.5

    band = isomarch.mesh(network, bounds=(-1, 1), resolution=160, lipschitz=1)
    assert sum(asked) < 0.04 * 160**3 and len(asked) < 100
    assert np.array_equal(band.vertices, isomarch.mesh(network, bounds=(-1, 1), resolution=160).vertices)
    with pytest.raises(ValueError, match="lipschitz"):
        isomarch.mesh(network, bounds=(-1, 1), lipschitz=0.5)


def test_a_mesh_in_memory_is_a_source():
    import trimesh

    box = trimesh.creation.box([4, 3, 2])
    for source in box, (box.vertices, box.faces), isomarch.mesh(box):
        assert isomarch.mesh(source, hollow=0.5, resolution=40).volume == pytest.approx(24 - 3 * 2 * 1, rel=1e-4)
    with pytest.raises(ValueError, match="from 0 to 7"):
        isomarch.mesh((box.vertices, box.faces + 1))
