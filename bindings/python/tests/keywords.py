"""Writes `isomarch/_keywords.py`, from the options that the installed module declares."""

from pathlib import Path

from isomarch import _native

TARGET = Path(__file__).parents[1] / "isomarch/_keywords.py"
HEAD = '''"""The keywords of each call, for type checkers. Written by `tests/keywords.py`."""

import os
from collections.abc import Sequence
from typing import Literal, TypeAlias, TypedDict

from numpy.typing import ArrayLike, DTypeLike

Path: TypeAlias = str | os.PathLike[str]
Plane: TypeAlias = str | tuple[ArrayLike, ArrayLike]
Span: TypeAlias = slice | range | tuple[int | None, int | None]
Colour: TypeAlias = str | tuple[int, int, int]'''

TYPES = {
    "Switch": "bool",
    "Word": "str",
    "Path": "Path | ArrayLike",
    "Count": "int",
    "Number": "float",
    "Amount": "float | int | str",
    "Level": "float | str",
    "Label": "int | str",
    "Numbers": "ArrayLike",
    "Sizes": "Sequence[int]",
    "Ends": "ArrayLike",
    "Spans": 'ArrayLike | Literal["auto"]',
    "Ranges": "Span | Sequence[Span]",
    "Frames": 'int | Literal["all"] | Span',
    "Axis": "str",
    "Plane": "Plane",
    "Turn": "tuple[ArrayLike, float]",
    "Colour": "Colour",
    "SampleType": "DTypeLike",
}
OF_CALLS = ["expr: str | None", "quiet: bool | None", "threads: int | None", "temp_dir: Path | None"]


def fields(keywords: list["_native._Keyword"]) -> list[str]:
    lines = []
    for keyword in keywords:
        # The names of anatomical frames are usually written in capitals.
        words = keyword["choices"] + [word.upper() for word in keyword["choices"] if keyword["names"] == ["space"]]
        one = "Literal[" + ", ".join(f'"{word}"' for word in words) + "]" if words else TYPES[keyword["form"]]
        kinds = ["bool"] * bool(keyword["bare"]) + [one] + [f"Sequence[{one}]"] * keyword["repeats"]
        lines += [f"{name}: {' | '.join(kinds)} | None" for name in keyword["names"]]
    return lines


def module() -> str:
    declared = _native.keywords()
    of_grids = fields([each for each in declared if each["of_models"] and each["of_contours"]]) + OF_CALLS
    of_meshes = fields([each for each in declared if each["of_models"] and not each["of_contours"]])
    of_writing, of_contours, of_measures, of_comparing = (
        fields([each for each in declared if each["heading"] == heading])
        for heading in ("Writing files", "Choosing the contours", "Measuring", "Comparing")
    )
    classes = [
        ("GridOptions(TypedDict", "every call. Each means what its flag does, and None leaves it out", of_grids),
        ("MeshOptions(GridOptions", "a call that makes meshes", of_meshes),
        ("WriteOptions(MeshOptions", "`write`", of_writing),
        ("ContourOptions(GridOptions", "`contour`", of_contours),
        ("Measures(TypedDict", "`Mesh.stats`", of_measures),
        ("StatsOptions(MeshOptions, Measures", "`stats`", []),
        ("CompareOptions(MeshOptions", "`compare`", of_comparing),
    ]
    bodies = (
        f'class {head}, total=False):\n    """The keywords of {about}."""'
        + "\n" * bool(lines)
        + "".join(f"\n    {line}" for line in lines)
        for head, about, lines in classes
    )
    return "\n\n\n".join([HEAD, *bodies]) + "\n"


if __name__ == "__main__":
    TARGET.write_text(module())
