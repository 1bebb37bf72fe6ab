"""The keywords of each call, for type checkers. Written by `tests/keywords.py`."""

import os
from collections.abc import Sequence
from typing import Literal, TypeAlias, TypedDict

from numpy.typing import ArrayLike, DTypeLike

Path: TypeAlias = str | os.PathLike[str]
Plane: TypeAlias = str | tuple[ArrayLike, ArrayLike]
Span: TypeAlias = slice | range | tuple[int | None, int | None]
Colour: TypeAlias = str | tuple[int, int, int]


class GridOptions(TypedDict, total=False):
    """The keywords of every call. Each means what its flag does, and None leaves it out."""

    level: float | str | Sequence[float | str] | None
    iso: float | str | Sequence[float | str] | None
    inside: Literal["above", "below"] | None
    sdf: bool | None
    border: Literal["voxel", "sample", "open", "periodic"] | None
    topology: Literal["classic", "trilinear"] | None
    sharp: bool | float | None
    allow_empty: bool | None
    labels: bool | None
    label: int | str | Sequence[int | str] | None
    without: int | str | Sequence[int | str] | None
    background: int | str | None
    names: Path | ArrayLike | None
    spacing: ArrayLike | None
    origin: ArrayLike | None
    bounds: ArrayLike | Literal["auto"] | None
    resolution: int | None
    lipschitz: float | None
    affine: ArrayLike | None
    units: str | None
    axes: str | None
    frame: int | Literal["all"] | Span | None
    dataset: str | None
    crop: Span | Sequence[Span] | None
    step: int | None
    shape: Sequence[int] | None
    dtype: DTypeLike | None
    endian: Literal["little", "big"] | None
    offset: int | None
    resample: ArrayLike | None
    median: bool | int | None
    blur: float | None
    range: ArrayLike | None
    mask: Path | ArrayLike | None
    close: float | None
    open: float | None
    grow: float | None
    hollow: float | None
    clip: Plane | Sequence[Plane] | None
    to_units: str | None
    space: Literal["ras", "lps", "RAS", "LPS"] | None
    center: bool | None
    scale: ArrayLike | None
    mirror: str | Sequence[str] | None
    rotate: ArrayLike | None
    rotate_axis: tuple[ArrayLike, float] | None
    matrix: ArrayLike | None
    translate: ArrayLike | None
    expr: str | None
    quiet: bool | None
    threads: int | None
    temp_dir: Path | None


class MeshOptions(GridOptions, total=False):
    """The keywords of a call that makes meshes."""

    blocky: bool | None
    conforming: bool | None
    repair: bool | None
    infill: str | None
    missing: Literal["outside", "open"] | None
    relief: bool | float | None
    largest: bool | int | None
    min_volume: float | None
    fill_cavities: bool | None
    smooth: bool | int | None
    simplify: float | int | str | None
    max_error: float | None
    split: bool | None
    colour: Colour | Sequence[Colour] | None
    color: Colour | Sequence[Colour] | None
    colour_by: Path | ArrayLike | None
    color_by: Path | ArrayLike | None
    colour_range: ArrayLike | None
    color_range: ArrayLike | None
    atoms: bool | None
    colormap: str | None
    colourmap: str | None
    fit: float | None
    on_bed: bool | None


class WriteOptions(MeshOptions, total=False):
    """The keywords of `write`."""

    format: Literal["stl", "ply", "obj", "glb", "3mf", "vtp", "smesh", "neuroglancer", "html"] | None
    ascii: bool | None
    normals: bool | None
    like: Path | ArrayLike | None


class ContourOptions(GridOptions, total=False):
    """The keywords of `contour`."""

    every: float | None
    bands: bool | None
    plane: Plane | None
    layers: float | None
    tolerance: float | None
    extrude: float | None


class Measures(TypedDict, total=False):
    """The keywords of `Mesh.stats`."""

    intersections: bool | None
    per_component: bool | None
    hull: bool | None
    thickness: bool | None
    min_wall: float | None
    values: Path | ArrayLike | None
    ibsi: bool | None


class StatsOptions(MeshOptions, Measures, total=False):
    """The keywords of `stats`."""


class CompareOptions(MeshOptions, total=False):
    """The keywords of `compare`."""

    tolerance: float | None
