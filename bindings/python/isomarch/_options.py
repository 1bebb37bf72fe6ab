"""The keywords, and the one form in which the native code takes each."""

import operator
import os
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any, Literal, TypeAlias, TypedDict

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

Path: TypeAlias = str | os.PathLike[str]
Plane: TypeAlias = str | tuple[ArrayLike, ArrayLike]
Format: TypeAlias = Literal["stl", "ply", "obj", "glb", "3mf", "vtp", "smesh"]
Span: TypeAlias = slice | range | tuple[int | None, int | None]
Colour: TypeAlias = str | tuple[int, int, int]


class GridOptions(TypedDict, total=False):
    """The keywords of every call. Each means what the command's flag of that name does, and None leaves it out."""

    level: float | str | Sequence[float | str] | None
    inside: Literal["above", "below"] | None
    sdf: bool
    border: Literal["voxel", "sample", "open"]
    topology: Literal["classic", "trilinear"]
    sharp: bool | float
    allow_empty: bool
    dataset: str | None
    frame: int | Literal["all"] | Span | None
    axes: str | None
    units: str | None
    affine: ArrayLike | None
    spacing: ArrayLike | None
    origin: ArrayLike | None
    bounds: ArrayLike | Literal["auto"] | None
    resolution: int | None
    expr: str | None
    crop: Span | Sequence[Span] | None
    step: int | None
    shape: Sequence[int] | None
    dtype: DTypeLike | None
    endian: Literal["little", "big"] | None
    offset: int | None
    resample: ArrayLike | None
    median: bool | int
    blur: float
    range: ArrayLike | None
    mask: Path | ArrayLike | None
    close: float
    open: float
    grow: float
    hollow: float
    clip: Plane | Sequence[Plane] | None
    to_units: str | None
    space: Literal["RAS", "LPS", "ras", "lps"] | None
    center: bool
    quiet: bool
    threads: int | None
    temp_dir: Path | None


class MeshOptions(GridOptions, total=False):
    """The keywords of a call that makes meshes."""

    labels: bool
    label: int | str | Sequence[int | str] | None
    names: Path | None
    conforming: bool
    blocky: bool
    missing: Literal["outside", "open"]
    relief: bool | float
    largest: bool | int
    min_volume: float | None
    fill_cavities: bool
    smooth: bool | int
    simplify: float | int | str | None
    max_error: float | None
    split: bool
    colour: Colour | Sequence[Colour] | None
    colour_by: Path | ArrayLike | None
    colour_range: ArrayLike | None
    colormap: str | None
    scale: ArrayLike | None
    mirror: str | Sequence[str] | None
    rotate: ArrayLike | None
    rotate_axis: tuple[ArrayLike, float] | None
    matrix: ArrayLike | None
    fit: float | None
    translate: ArrayLike | None
    on_bed: bool


class WriteOptions(MeshOptions, total=False):
    """The keywords of `write`."""

    format: Format | None
    ascii: bool
    normals: bool


class ContourOptions(GridOptions, total=False):
    """The keywords of `contour`."""

    every: float | None
    bands: bool
    plane: Plane | None
    layers: float | None
    tolerance: float | None
    extrude: float | None


def numbers(value: Any, *counts: int) -> list[float]:
    found: list[float] = np.asarray(value, float).ravel().tolist()
    if len(found) not in counts:
        raise ValueError(f"it needs {' or '.join(map(str, counts))} numbers")
    return found


def several(value: Any) -> list[Any]:
    return [value] if isinstance(value, str) or not np.iterable(value) else list(value)


def levels(value: Any) -> float | list[str]:
    if type(value) is float or (not isinstance(value, str) and not np.iterable(value)):
        return float(value)
    return [each if isinstance(each, str) else repr(float(each)) for each in several(value)]


def matrix(value: Any) -> list[list[float]]:
    entries = numbers(value, 12, 16)
    if entries[12:] not in ([], [0, 0, 0, 1]):
        raise ValueError("its last row must be 0, 0, 0, 1")
    return [entries[:4], entries[4:8], entries[8:12]]


def bounds(value: Any) -> list[list[float]]:
    if np.shape(value) == (2, 3):
        value = np.transpose(value)  # the least and the greatest corner
    ends = [] if isinstance(value, str) and value == "auto" else numbers(value, 2, 4, 6)
    return [ends[first : first + 2] for first in range(0, len(ends), 2)]


def span(value: Any) -> tuple[int, int | None]:
    is_range = isinstance(value, slice | range)
    if not is_range and not np.iterable(value):
        raise ValueError("give a range for each axis, such as np.s_[:, 5:20, 15:16]")
    start, stop = (value.start, value.stop) if is_range else value
    if (is_range and value.step not in (None, 1)) or min(start or 0, stop or 0) < 0:
        raise ValueError("a range counts up from 0 or more, in steps of 1")
    return start or 0, stop


def spans(value: Any) -> list[tuple[int, int | None]]:
    is_one = isinstance(value, slice | range) or all(isinstance(each, Integral | None) for each in value)
    return [span(each) for each in ([value] if is_one else value)]


def frames(value: Any) -> int | tuple[int, int | None]:
    if isinstance(value, Integral) and int(value) >= 0:
        return int(value)
    if isinstance(value, Real) or (isinstance(value, str) and value != "all"):
        raise ValueError("it must be a number from 0, 'all', or a range")
    return (0, None) if isinstance(value, str) else span(value)


def axis(name: str) -> int:
    if name.strip().lower() not in ("x", "y", "z"):
        raise ValueError("an axis is 'x', 'y' or 'z'")
    return "xyz".index(name.strip().lower())


def plane(value: Any) -> tuple[Any, Any]:
    if isinstance(value, str):
        name, _, offset = value.partition("=")
        return axis(name), float(offset)
    point, normal = value
    return numbers(point, 3), numbers(normal, 3)


def half_spaces(value: Any) -> list[tuple[Any, Any]]:
    def one(each: Any) -> tuple[Any, Any]:
        if not isinstance(each, str):
            return plane(each)
        along, offset = plane(each.strip().lstrip("+-"))
        normal = np.eye(3)[along]
        return (offset * normal).tolist(), (-normal if each.strip().startswith("-") else normal).tolist()

    is_one = isinstance(value, str) or (len(value) == 2 and isinstance(value[0][0], Real))
    return [one(each) for each in ([value] if is_one else value)]


def amount(value: Any) -> float | int:
    if isinstance(value, str):
        return float(value[:-1]) / 100 if value.endswith("%") else int(value)
    if isinstance(value, bool):
        raise TypeError("give the fraction to keep, or a number of triangles")
    if not isinstance(value, Integral) and float(value) > 1:
        raise ValueError("a fraction is 1 at most, and a number of triangles is an int")
    return int(value) if isinstance(value, Integral) else float(value)


def colours(value: Any) -> list[str]:
    each = [value] if isinstance(value, str) or isinstance(value[0], Real) else value
    if any(not isinstance(colour, str) and len(colour) != 3 for colour in each):
        raise ValueError("a colour is a name, or its red, green and blue from 0 to 255")
    return [colour if isinstance(colour, str) else f"#{bytes(map(operator.index, colour)).hex()}" for colour in each]


def labels(value: Any) -> list[str]:
    if not (chosen := several(value)):
        raise ValueError("it is empty; leave it out for all the labels")
    return [each if isinstance(each, str) else str(int(each) if int(each) == each else each) for each in chosen]


def switch(default: object) -> Callable[[Any], Any]:
    """For a flag whose value may be left out."""
    return lambda value: (default if value else None) if isinstance(value, bool | np.bool_) else value


FORMS: dict[str, Callable[[Any], Any]] = {
    "level": levels,
    "sharp": switch(30),
    "median": switch(1),
    "relief": switch(True),
    "largest": switch(1),
    "smooth": switch(30),
    "simplify": amount,
    "label": labels,
    "frame": frames,
    "affine": matrix,
    "matrix": matrix,
    "spacing": lambda value: numbers(value, 1, 2, 3),
    "resample": lambda value: numbers(value, 1, 2, 3),
    "origin": lambda value: [*numbers(value, 2, 3), 0.0][:3],
    "scale": lambda value: (3 * numbers(value, 1, 3))[:3],
    "rotate": lambda value: numbers(value, 3),
    "translate": lambda value: numbers(value, 3),
    "rotate_axis": lambda value: (numbers(value[0], 3), value[1]),
    "mirror": lambda value: [[axis(name) for name in value].count(each) % 2 == 1 for each in range(3)],
    "range": lambda value: numbers(value, 2),
    "colour_range": lambda value: numbers(value, 2),
    "bounds": bounds,
    "crop": spans,
    "dtype": lambda value: np.dtype(value).name,
    "clip": half_spaces,
    "plane": plane,
    "colour": colours,
}
COUNTS = {"largest", "median", "offset", "resolution", "smooth", "step", "threads"}
ALIASES = {"iso": "level", "color": "colour", "color_by": "colour_by", "color_range": "colour_range"}


def normalised(options: Mapping[str, Any]) -> dict[str, Any]:
    found = {}
    for given, value in options.items():
        name = ALIASES.get(given, given)
        try:
            formed = FORMS[name](value) if value is not None and name in FORMS else value
        except (TypeError, ValueError, IndexError) as error:
            raise (TypeError if isinstance(error, TypeError) else ValueError)(f"{given}=: {error}") from None
        if name in COUNTS and isinstance(formed, Integral) and int(formed) < 0:
            raise ValueError(f"{given}= cannot be negative")
        if formed is not None:
            found[name] = formed
    if "dtype" in found and np.dtype(options["dtype"]).byteorder == ">":
        found.setdefault("endian", "big")
    return found
