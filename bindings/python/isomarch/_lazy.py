"""Arrays that are not in memory, such as those of Zarr, h5py, Dask and CloudVolume. They are read a piece at a time."""

import copy
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import plain_array
from ._notices import KEPT

# An array of up to so many samples is read at once.
SMALL = 1 << 20
AXES = {"x": "x", "y": "y", "z": "z", "t": "t", "time": "t", "c": "c", "channel": "c"}


class OtherType(Exception):
    """A piece needs a wider type than the first sample, as integers do once one is masked."""


def is_lazy(source: Any) -> bool:
    is_array = all(hasattr(source, name) for name in ("shape", "dtype", "__getitem__"))
    return is_array and not isinstance(source, np.ndarray) and len(source.shape) >= 3 and 0 not in source.shape


def is_cloud_volume(source: Any) -> bool:
    return hasattr(source, "voxel_offset") and hasattr(source, "resolution")


def stated_options(source: Any, given: dict[str, Any]) -> dict[str, Any]:
    """What the array says of its own axes and place, where the caller does not."""
    if is_cloud_volume(source):
        stated = {"axes": "xyzc"}
        if "affine" in given:
            return stated
        spacing = np.asarray(given.get("spacing", source.resolution), float)
        # Neuroglancer counts from the corner of a voxel.
        placed = {"spacing": spacing, "origin": (np.asarray(source.voxel_offset) + 0.5) * spacing}
        return stated | placed | ({} if "spacing" in given else {"units": "nm"})
    names = getattr(getattr(source, "metadata", None), "dimension_names", None) or ()
    letters = [AXES.get(str(name).lower(), "") for name in names]
    return {"axes": "".join(letters)} if all(letters) and set("xyz") <= set(letters) else {}


class Lazy:
    """The native code reads `shape`, `chunk` and `dtype`, and calls `read`."""

    def __init__(self, source: Any, dtype: np.dtype[Any] | None = None) -> None:
        self.source = source
        self.shape = tuple(map(int, source.shape))
        self.first = [*map(int, source.voxel_offset), 0] if is_cloud_volume(source) else [0] * self.ndim
        # The source's axes that are left. Each of the others has the index in `first`.
        self.axes = list(range(self.ndim))
        stated = (getattr(source, name, None) for name in ("chunksize", "chunk_size", "chunks"))
        chunk = next((each for each in stated if isinstance(each, tuple | np.ndarray) and np.ndim(each[0]) == 0), ())
        self.chunk = tuple(int(side) for side in [*chunk, *[1] * self.ndim][: self.ndim])
        # Some libraries unpack what they read, so their `dtype` does not tell.
        self.dtype = dtype or self.piece([(0, 1)] * self.ndim).dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def take(self, index: int, axis: int) -> "Lazy":
        taken = copy.deepcopy(self, {id(self.source): self.source})
        taken.first[taken.axes.pop(axis)] += index
        taken.shape, taken.chunk = (sides[:axis] + sides[axis + 1 :] for sides in (self.shape, self.chunk))
        return taken

    def piece(self, ends: Sequence[tuple[int, int]]) -> NDArray[Any]:
        spans = dict(zip(self.axes, ends, strict=True))
        where = [slice(*(first + end for end in spans.get(axis, (0, 1)))) for axis, first in enumerate(self.first)]
        piece = self.source[tuple(where)]
        if hasattr(piece, "__dask_graph__") and KEPT.get() is not None:
            # On a worker, a request to the cluster would wait for this very thread.
            piece = piece.compute(scheduler="synchronous")
        return plain_array(piece).reshape([stop - start for start, stop in ends])

    def read(self, ends: Sequence[tuple[int, int]]) -> NDArray[Any]:
        piece = self.piece(ends)
        if not np.can_cast(piece.dtype, self.dtype):
            raise OtherType(np.result_type(piece.dtype, self.dtype))
        return piece.astype(self.dtype, copy=False)

    def loaded_if_small(self) -> "Lazy | NDArray[Any]":
        """Also if it is flat, since a plane is held whole anyway."""
        is_small = self.ndim < 3 or math.prod(self.shape) <= SMALL
        return self.piece([(0, side) for side in self.shape]) if is_small else self
