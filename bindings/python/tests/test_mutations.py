"""No value of a keyword ends in a panic, a hang, a runaway allocation or a part of an output.

The values are drawn with a seed. `ISOMARCH_MUTATIONS` asks for more of them.
"""

import faulthandler
import inspect
import os
import random
import sys
from pathlib import Path

import isomarch
import numpy as np
import pytest
from isomarch import _keywords, _native

COUNT = int(os.environ.get("ISOMARCH_MUTATIONS", 10))
NUMBERS = [0, -1, 2**32 - 1, 2**64 - 1, 10**400, 1e-320, 1e-160, 1e-30, 1e15, 1e30, 1e160, 1e308, np.nan, -np.inf]
OTHERS = [True, "", "é", "\0", "\ud800", b"a", 1j, (), [[]], [None], [1, [2]], {}, {"a": 1}, object(), slice(None), len]
ARRAYS = [np.zeros(0), np.ones((2, 2)), np.full((6, 6, 6), np.nan), np.ones((6, 6, 6, 2)), np.array(["a", "b"])]

BALL = np.linalg.norm(np.mgrid[-2.5:3, -2.5:3, -2.5:3], axis=0) - 1.5
LABELS = np.uint8([[[1, 2], [2, 3]]])
FLAT = np.uint8([[1, 2, 3], [2, 5, 1]])
CORNERS = 4.0 * np.eye(4, 3, -1), np.array([[0, 2, 1], [0, 1, 3], [1, 2, 3], [2, 0, 3]])
FILES = {
    "a.raw": "\0\0\0\1\0\0\0\1\0\0",
    "a.csv": "x,y,z,au\n0,0,0,1\n1,0,0,0\n0,1,0,0\n1,1,0,0\n0,0,1,0\n1,1,1,1\n",
    "names.csv": "label,name\n1,liver\n",
    "a.cube": "a\nb\n1 0.0 0 0\n2 1.0 0 0\n2 0 1.0 0\n2 0 0 1.0\n8 8.0 0 0 0\n0 1 0 0 0 0 0 0\n",
}


def ball(points):
    return np.linalg.norm(points, axis=1) - 0.7


def of_a_mesh(method):
    return lambda source, **keywords: method(isomarch.mesh(source), **keywords)


def call(function, source, **keywords):
    return function, {"first" if function is isomarch.compare else "source": source, **keywords}


# Each works as it is. Together they have every keyword.
CALLS = [
    call(isomarch.mesh, BALL, level=[0.1], inside="below", border="periodic", spacing=(1, 2, 3), largest=1, smooth=2),
    call(isomarch.mesh, BALL, sdf=True, topology="trilinear", sharp=25, affine=np.eye(4), units="mm", to_units="um"),
    call(isomarch.mesh, BALL, resample=0.9, median=1, blur=0.5, range=(-2, 0.5), mask=BALL < 1, allow_empty=True),
    call(isomarch.mesh, BALL, close=1.5, open=0.5, grow=0.5, hollow=1.5, clip=[((1, 2, 3), (1, 1, 0)), "z=80%"]),
    call(isomarch.mesh, BALL[None], axes="tzyx", frame=0, crop=((1, 6), (0, 5), (0, 6)), step=1, origin=(1, 2, 3)),
    call(isomarch.mesh, BALL, split=True, colour_by=BALL, colour_range=(-1, 2), colormap="magma", missing="open"),
    call(isomarch.mesh, BALL, min_volume=0.5, fill_cavities=True, simplify=0.5, max_error=0.1, fit=20, on_bed=True),
    call(isomarch.mesh, BALL, center=True, scale=2, mirror="x", rotate=(1, 2, 3), rotate_axis=((1, 2, 3), 40)),
    call(isomarch.mesh, BALL, matrix=np.eye(4), translate=(1, 2, 3), colour=(1, 2, 3), quiet=True, threads=2),
    call(isomarch.mesh, ball, bounds=(-1, 1), resolution=8, lipschitz=1),
    call(isomarch.mesh, None, expr="sphere(0.7)", bounds="auto", spacing=0.3),
    call(isomarch.mesh, CORNERS, repair=True, hollow=0.5, infill="gyroid:4:0.8", resolution=14, temp_dir="."),
    call(isomarch.mesh, FLAT, relief=2),
    call(isomarch.mesh, "a.raw", shape=(2, 2, 2), dtype="u1", endian="big", offset=2, blocky=True),
    call(isomarch.mesh, "a.csv", dataset="au", level=0.5),
    call(isomarch.mesh, "a.cube", atoms=True),
    call(isomarch.mesh, "a.nrrd", space="RAS"),
    call(isomarch.labels, LABELS, label=[1, "2+3"], names="names.csv", conforming=True),
    call(isomarch.contacts, LABELS, labels=True, without=[2], background=3),
    call(isomarch.stats, BALL, hull=True, intersections=True, per_component=True, values=BALL, ibsi=True),
    call(isomarch.stats, BALL, columns=["area", "volume"], thickness=False),
    call(isomarch.stats, BALL, min_wall=0.5),
    call(isomarch.compare, LABELS, second=LABELS, labels=True, tolerance=0.5, columns="dice"),
    call(isomarch.contour, FLAT, every=2, bands=True, tolerance=0.1, output="o.svg"),
    call(isomarch.contour, BALL, plane=((2, 2, 2), (1, 1, 2)), layers=2, extrude=1, output=["o.stl"]),
    call(isomarch.write, BALL, output="o", format="ply", ascii=True, normals=True, client=None, parts=None),
    call(isomarch.write, CORNERS, output="o.npy", like=BALL),
    call(of_a_mesh(isomarch.Mesh.stats), BALL, columns="area", hull=True, values=BALL),
    call(of_a_mesh(isomarch.Mesh.write), BALL, path="o.npy", like=BALL),
]


def with_number(value, number, rng):
    """With one of its entries replaced, so that it keeps its form."""
    if isinstance(value, np.ndarray):
        changed = value.astype(object if isinstance(number, int) and number > 2**64 else float)
        changed.flat[rng.randrange(value.size)] = number
        return changed
    if isinstance(value, list | tuple):
        at = rng.randrange(len(value))
        return type(value)(with_number(each, number, rng) if place == at else each for place, each in enumerate(value))
    return number


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The inputs, with 4 GiB to spare and a time that only a hang would take."""
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).write_text(text)
    head = "NRRD0004\ntype: uchar\ndimension: 3\nsizes: 2 1 1\nspace: LPS\nspace directions: (1,0,0) (0,1,0) (0,0,1)"
    Path("a.nrrd").write_text(head + "\nencoding: text\n\n0 1\n")
    faulthandler.dump_traceback_later(60 * COUNT, exit=True, file=sys.__stderr__)
    if sys.platform == "linux":
        import resource

        limits = resource.getrlimit(resource.RLIMIT_AS)
        in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (in_use + (4 << 30), limits[1]))
    yield tmp_path
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_AS, limits)
    faulthandler.cancel_dump_traceback_later()


def test_every_keyword_is_in_a_call():
    aliases = {name for keyword in _native.keywords() for name in keyword["names"][1:]}
    typed = (each for name, each in vars(_keywords).items() if name.endswith("Options"))
    declared = {name for each in typed for name in each.__annotations__} - aliases
    public = [*map(vars(isomarch).get, isomarch.__all__), isomarch.Mesh.stats, isomarch.Mesh.write]
    # That one has scikit-image's arguments, which are no options.
    functions = [each for each in public if inspect.isfunction(each) and each is not isomarch.marching_cubes]
    parameters = (each for function in functions for each in inspect.signature(function).parameters.values())
    own = {each.name for each in parameters if each.kind != each.VAR_KEYWORD} - {"self"}
    assert declared | own == {name for _, keywords in CALLS for name in keywords}


@pytest.mark.parametrize("keywords", [{"level": 10**400}, {"translate": (1, 2, 10**400)}, {"without": np.inf}])
def test_a_number_that_overflows_is_a_value_error_of_its_keyword(keywords):
    with pytest.raises(ValueError, match=f"{min(keywords)}="):
        isomarch.mesh(LABELS, **keywords)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("function", "keywords"), CALLS, ids=["-".join(keywords) for _, keywords in CALLS])
def test_any_value_gives_a_result_or_a_refusal(function, keywords, folder):
    inputs = set(folder.iterdir())
    function(**keywords)
    for name, value in keywords.items():
        rng = random.Random(name)
        values = [*(with_number(value, number, rng) for number in NUMBERS), *OTHERS, *ARRAYS]
        # To a switch, every value is one of two.
        for mutant in rng.sample(values, min(COUNT // 5 if isinstance(value, bool) else COUNT, len(values))):
            for path in set(folder.iterdir()) - inputs:
                path.unlink()
            try:
                function(**keywords | {name: mutant})
            except (ValueError, TypeError, OSError):
                assert set(folder.iterdir()) == inputs, f"{name}={mutant!r}"
            except Exception as error:
                raise AssertionError(f"{name}={mutant!r}") from error
