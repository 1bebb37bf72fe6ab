"""A mesh, or a scene of several."""

from __future__ import annotations

import html
import json
import os
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native, _placed
from ._keywords import Measures, Path
from ._options import as_text, given

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._native import _Arrays

# A notebook shows a larger mesh as a picture, since it stores each page.
MAX_SHOWN_TRIANGLES = 2_000_000
SUMMED = ("vertices", "triangles", "area", "volume")


def names_of(columns: str | Sequence[str]) -> list[str]:
    return [columns] if isinstance(columns, str) else list(columns)


def temporary_stem(stack: ExitStack, name: str) -> str:
    return os.path.join(stack.enter_context(tempfile.TemporaryDirectory()), name)


def with_components(measured: list[list[str]], are_asked: object) -> list[dict[str, Any]]:
    return [
        json.loads(whole) | ({"per_component": list(map(json.loads, components))} if are_asked or components else {})
        for whole, *components in measured
    ]


class Mesh:
    """A triangle mesh, as `isomarch.mesh` makes it.

    Several labels, levels, frames, bodies or inputs make one mesh whose `parts` they are. Its arrays are then copies
    of theirs, joined, and its area and volume are their sums.

    Vertices may be moved, as by `mesh.vertices += 1`, and later measures and files follow. Triangles must not
    change.
    """

    def __init__(self, objects: list[_Arrays]) -> None:
        self._objects = objects

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._objects,)

    @cached_property
    def parts(self) -> list[Mesh]:
        """A mesh for each object."""
        return [Mesh([each]) for each in self._objects]

    @property
    def vertices(self) -> NDArray[np.floating[Any]]:
        """The x, y and z of each vertex, as float32, or as float64 if the mesh is far from the origin."""
        if len(self._objects) == 1:
            return self._objects[0][0]
        return np.concatenate([np.empty((0, 3), np.float32), *(each[0] for each in self._objects)])

    @vertices.setter
    def vertices(self, positions: ArrayLike) -> None:
        firsts = np.cumsum([len(each[0]) for each in self._objects])
        if np.shape(positions) != (firsts[-1], 3):
            raise ValueError(f"the vertices must keep their shape, {(int(firsts[-1]), 3)}")
        for each, own in zip(self._objects, np.split(np.asarray(positions), firsts[:-1]), strict=True):
            each[0][:] = own

    @property
    def triangles(self) -> NDArray[np.int32]:
        """Three indices into `vertices` for each triangle, counter-clockwise as seen from outside."""
        if len(self._objects) == 1:
            return self._objects[0][1]
        firsts = np.cumsum([0, *(len(each[0]) for each in self._objects)], dtype=np.int32)
        triangles = (each[1] + first for each, first in zip(self._objects, firsts, strict=False))
        return np.concatenate([np.empty((0, 3), np.int32), *triangles])

    def _per_vertex(self, place: int) -> Any:
        arrays: list[Any] = [each[place] for each in self._objects if len(each[0])]
        if not arrays or any(array is None for array in arrays):
            return None
        return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)

    @property
    def vertex_colours(self) -> NDArray[np.uint8] | None:
        """The red, green and blue of each vertex, from `colour_by` or from a mesh file."""
        return self._per_vertex(3)

    @property
    def vertex_values(self) -> NDArray[np.float32] | None:
        """The value of `colour_by` at each vertex."""
        return self._per_vertex(4)

    @cached_property
    def _descriptions(self) -> list[dict[str, Any]]:
        return [json.loads(str(each[2])) for each in self._objects]

    def _shared(self, key: str) -> Any:
        values = [description.get(key) for description in self._descriptions]
        return values[0] if values and values.count(values[0]) == len(values) else None

    @property
    def name(self) -> str | None:
        """The name of its label or its file."""
        return self._shared("name")

    @property
    def colour(self) -> tuple[int, int, int] | None:
        """Its red, green and blue, if it has one colour."""
        return (colour := self._shared("colour")) and (colour[0], colour[1], colour[2])

    @property
    def units(self) -> str | None:
        """The unit of its coordinates, if that is known."""
        return self._shared("units")

    @property
    def epsg(self) -> int | None:
        """The EPSG code of a map's coordinate system, if that is known."""
        return self._shared("epsg")

    def _summaries(self) -> list[dict[str, Any]]:
        return [json.loads(row) for row in _native.summaries(self._objects)]

    @property
    def area(self) -> float:
        """The sum of the triangles' areas."""
        return float(sum(row["area"] for row in self._summaries()))

    @property
    def volume(self) -> float | None:
        """The enclosed volume, or None if the surface is open."""
        volumes = [row["volume"] for row in self._summaries()]
        return None if None in volumes else float(sum(volumes))

    def stats(self, *, columns: str | Sequence[str] = (), **measures: Unpack[Measures]) -> dict[str, Any]:
        """What `isomarch stats --json` prints, with measures such as `hull=True`. `per_component` adds a list.

        Of several parts it gives the sums `vertices`, `triangles`, `area` and `volume`, whether all are `solid`, and
        each part's own under `parts`.
        """
        options = given(measures)
        if unknown := options.keys() - Measures.__annotations__.keys():
            raise TypeError(f"unexpected keyword argument '{min(unknown)}'")
        with ExitStack() as stack:
            if "values" in options:
                options["values"] = _placed.as_file(options["values"], temporary_stem(stack, "values"))
            measured = _native.metrics(self._objects, names_of(columns), as_text(options))
        rows = with_components(measured, options.get("per_component"))
        if len(rows) == 1:
            return dict(rows[0])
        summed = {key: [row[key] for row in rows] for key in SUMMED if all(key in row for row in rows)}
        sums = {key: None if None in column else sum(column) for key, column in summed.items()}
        verdict = {"solid": all(row["solid"] for row in rows)} if all("solid" in row for row in rows) else {}
        return {**sums, **verdict, "parts": rows}

    def write(
        self, path: Path, *, format: str | None = None, ascii: bool = False, normals: bool = False, like: Any = None
    ) -> None:
        """Writes a file whose extension picks the format. `{label}` and the like give a file for each part.

        `.png` gives a picture. With `like`, an image or its path, it is a mask on the samples of that.
        """
        options = given({"format": format, "ascii": ascii, "normals": normals})
        with ExitStack() as stack:
            if like is not None:
                options["like"] = _placed.as_file(like, temporary_stem(stack, "like"))
            _native.write_model(self._objects, path, as_text(options))

    def to_trimesh(self) -> Any:
        """The same as a `trimesh.Trimesh`."""
        import trimesh

        return trimesh.Trimesh(self.vertices, self.triangles, vertex_colors=self.vertex_colours, process=False)

    def to_pyvista(self) -> Any:
        """The same as a `pyvista.PolyData`, with any `value` at its points."""
        import pyvista

        arrays: Any = self.vertices.copy(), self.triangles.copy()
        surface = pyvista.PolyData.from_regular_faces(*arrays)
        if (values := self.vertex_values) is not None:
            surface.point_data["value"] = values.copy()
        return surface

    def _repr_html_(self) -> str | None:
        if sum(len(each[1]) for each in self._objects) > MAX_SHOWN_TRIANGLES:
            return None
        with ExitStack() as stack:
            self.write(path := temporary_stem(stack, "mesh.html"))
            with open(path, encoding="utf-8") as file:
                page = html.escape(file.read())
        return (
            f'<iframe sandbox="allow-scripts" style="width: 100%; height: 480px; border: 0" srcdoc="{page}"></iframe>'
        )

    def _repr_png_(self) -> bytes:
        return _native.preview(self._objects)

    def __repr__(self) -> str:
        triangles = sum(len(each[1]) for each in self._objects)
        what = repr(self.name) if len(self._objects) == 1 else f"of {len(self._objects)} parts"
        return f"<isomarch.Mesh {what} with {triangles:,} triangles>"
