"""The outline of a region, or several of them."""

from __future__ import annotations

import json
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from ._native import _Paths


class Polygon(NamedTuple):
    """An outer ring, counter-clockwise, and its holes. No ring repeats its first point.

    `shapely.Polygon(*polygon)` takes it.
    """

    outer: NDArray[np.float64]
    holes: list[NDArray[np.float64]]


class Contour:
    """Polygons with holes, and lines where the outline is open, as `isomarch.contour` makes them.

    Several levels, bands or layers make one contour whose `parts` they are. Its area and perimeter are their sums.
    """

    def __init__(self, outlines: list[_Paths]) -> None:
        self._outlines = outlines

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._outlines,)

    @cached_property
    def parts(self) -> list[Contour]:
        """A contour for each level or band, on each plane."""
        return [Contour([each]) for each in self._outlines]

    @cached_property
    def _paths(self) -> tuple[list[Polygon], list[NDArray[np.float64]]]:
        polygons, lines = [], []
        for points, rings_of_polygons, line_lengths, _ in self._outlines:
            lengths = [length for rings in rings_of_polygons for length in rings] + line_lengths
            paths = iter(np.split(points, np.cumsum(lengths, dtype=int)))
            polygons += [Polygon(next(paths), [next(paths) for _ in rings[1:]]) for rings in rings_of_polygons]
            lines += [next(paths) for _ in line_lengths]
        return polygons, lines

    @property
    def polygons(self) -> list[Polygon]:
        """The closed parts of the region."""
        return self._paths[0]

    @property
    def lines(self) -> list[NDArray[np.float64]]:
        """With an open border, the points of each line that ends there. The inside is on its left."""
        return self._paths[1]

    def stats(self) -> dict[str, Any]:
        """What `isomarch contour --json` prints. Of several parts, `area`, `perimeter` and each one's under `parts`."""
        rows = [json.loads(each[3]) for each in self._outlines]
        if len(rows) == 1:
            return dict(rows[0])
        areas = [row["area"] for row in rows]
        perimeter = sum(row["perimeter"] for row in rows)
        return {"area": None if None in areas else sum(areas), "perimeter": perimeter, "parts": rows}

    @property
    def area(self) -> float | None:
        """The area of the polygons, or None if some of the outline is open."""
        return self.stats()["area"]

    @property
    def perimeter(self) -> float:
        """The length of all rings and lines."""
        return float(self.stats()["perimeter"])

    def _repr_svg_(self) -> str | None:
        rings = [ring for outer, holes in self.polygons for ring in (outer, *holes)]
        if not rings and not self.lines:
            return None
        points = np.concatenate([each[0] for each in self._outlines])
        low, size = points.min(axis=0), np.ptp(points, axis=0)
        scale = 400 / size.max()

        def path(points: NDArray[np.float64]) -> str:
            return "M" + " ".join(f"{2 + x:.1f},{2 + size[1] * scale - y:.1f}" for x, y in (points - low) * scale)

        closed, opened = "".join(f"{path(ring)}Z" for ring in rings), "".join(map(path, self.lines))
        width, height = size * scale + 4
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}" stroke="#345">'
            f'<path d="{closed}" fill="#e2ceae"/><path d="{opened}" fill="none"/></svg>'
        )

    def __repr__(self) -> str:
        return f"<isomarch.Contour with {len(self.polygons):,} polygons and {len(self.lines):,} lines>"
