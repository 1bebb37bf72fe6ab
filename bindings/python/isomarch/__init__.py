"""Turns voxel and SDF grids into solid meshes, and flat grids into polygons.

    mesh = isomarch.mesh(volume, level=300, spacing=(0.5, 0.5, 2), largest=1, smooth=True)
    mesh.vertices, mesh.triangles, mesh.area, mesh.volume, mesh.stats(), mesh.write("a.stl")

A source is an array, a path, a list of paths, or a function of the arrays x, y and z that is negative inside.
`array[i, j, k]` lies at (i, j, k) until keywords place it. Each of the command's flags is a keyword, with underscores
for its hyphens: `isomarch mesh --help` lists them. What is guessed goes to the logger "isomarch", at the level INFO.
"""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from . import _cluster, _native
from ._contour import Contour, Polygon
from ._keywords import CompareOptions, ContourOptions, MeshOptions, Path, StatsOptions, WriteOptions
from ._mesh import Mesh, names_of, with_components
from ._native import IsomarchWarning
from ._skimage import marching_cubes
from ._sources import Source, as_files, call, is_path

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = [
    "Contour",
    "IsomarchWarning",
    "Mesh",
    "Polygon",
    "compare",
    "contacts",
    "contour",
    "labels",
    "marching_cubes",
    "mesh",
    "stats",
    "write",
]
__version__ = "0.1.0"


def mesh(source: Source = None, **options: Unpack[MeshOptions]) -> Mesh:
    """The surface of a volume, or the mesh in a file. It is a solid unless `border="open"`.

    `level` and `inside` are guessed unless they are given. `affine` takes a 4 x 4 matrix. For `simplify`, a float is
    the fraction that is kept, and an int a number of triangles. `True` gives `smooth`, `largest`, `sharp`, `median`
    and `relief` their usual values.

    Raises ValueError for a bad option, a bad file or an empty result, and OSError if a file cannot be opened.
    """
    return Mesh(call(_native.objects, source, options))


def labels(source: Source, **options: Unpack[MeshOptions]) -> dict[Any, Mesh]:
    """A mesh for each label of a label map, by its value.

    The key of a union is such text as "1+2", and where layers overlap it is the pair of layer and value. The frames,
    inputs or bodies of a label are its `parts`.
    """
    found: dict[Any, list[Any]] = {}
    for each in call(_native.objects, source, {**options, "labels": True}):
        description = json.loads(str(each[2]))
        if text := description.get("label"):
            value = text if "+" in text else int(text)
            found.setdefault((description["layer"], value) if "layer" in description else value, []).append(each)
    return {key: Mesh(objects) for key, objects in found.items()}


def stats(
    source: Source = None, *, columns: str | Sequence[str] = (), **options: Unpack[StatsOptions]
) -> list[dict[str, Any]]:
    """The metrics of each object, as the rows of `isomarch stats --json`. `pandas.DataFrame` makes a table of them.

    `hull`, `thickness`, `ibsi`, `values` and `min_wall` add measures. `columns` chooses keys, and turns theirs on.
    """
    measured = call(lambda source, text: _native.stats(source, names_of(columns), text), source, options)
    return with_components(measured, options.get("per_component"))


def compare(
    first: Source, second: Source = None, *, columns: str | Sequence[str] = (), **options: Unpack[CompareOptions]
) -> list[dict[str, Any]]:
    """The distances and the overlap of each pair of objects, as the rows of `isomarch compare --json`.

    The keywords apply to both sources. Only the second can be a function, or a formula as `expr`.
    """
    if first is None or callable(first):
        raise TypeError("only the second source can be a function or a formula")
    with tempfile.TemporaryDirectory(dir=options.get("temp_dir")) as folder:
        paths = as_files(first, os.path.join(folder, "first"))
        if second is not None and not callable(second):
            second = as_files(second, os.path.join(folder, "second"))
        rows = call(lambda source, text: _native.compare(paths, source, names_of(columns), text), second, options)
    return [json.loads(row) for row in rows]


def contacts(source: Source, **options: Unpack[MeshOptions]) -> list[dict[str, Any]]:
    """The `area` between each `label` and each `other` that it touches, as `isomarch stats --contacts` gives it."""
    return [json.loads(row) for row in call(_native.contacts, source, options)]


def contour(
    source: Source = None, *, output: Path | Sequence[Path] | None = None, **options: Unpack[ContourOptions]
) -> Contour:
    """The outline of a flat grid, or of a `plane` or `layers` through a volume.

    It is also written to `output`: SVG, DXF, GeoJSON or PLY, or with `extrude` any mesh format.
    """
    return Contour(call(lambda source, options: _native.contours(source, _listed(output), options), source, options))


def write(
    source: Source,
    output: Path | Sequence[Path],
    *,
    client: Any = None,
    parts: int | None = None,
    **options: Unpack[WriteOptions],
) -> list[dict[str, Any]]:
    """Meshes a source straight into files, as `isomarch mesh` does, and returns the rows of its JSON.

    Where the steps and the formats allow it, the mesh is never held in memory. With `{input}` in the names, an input
    that fails gives a warning and a row with `error`, and the others are written.

    With a Dask `client`, its workers make so many `parts`, and merge them into the same files. After a failure, the
    same call makes only the parts that are missing.
    """
    if client is not None:
        return call(lambda source, text: _cluster.write(client, parts, source, _listed(output), text), source, options)
    if parts is not None:
        raise TypeError("parts= needs a Dask client=")
    rows = call(lambda source, options: _native.write(source, _listed(output), options), source, options)
    return [json.loads(row) for row in rows]


def _listed(paths: Any) -> list[Path]:
    return [paths] if is_path(paths) else list(paths or ())
