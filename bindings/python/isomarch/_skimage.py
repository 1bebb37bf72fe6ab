"""A stand-in for scikit-image's function."""

import math
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._options import as_text

TOPOLOGIES = {"lewiner": "trilinear", "lorensen": "classic"}


def marching_cubes(
    volume: ArrayLike,
    level: float | None = None,
    *,
    spacing: ArrayLike = (1.0, 1.0, 1.0),
    gradient_direction: Literal["descent", "ascent"] = "descent",
    step_size: int = 1,
    allow_degenerate: bool = True,
    method: Literal["lewiner", "lorensen"] = "lewiner",
    mask: ArrayLike | None = None,
) -> tuple[NDArray[np.floating[Any]], NDArray[np.int32], NDArray[np.float32], NDArray[np.float32]]:
    """The vertices, faces, normals and values of a surface, as `skimage.measure.marching_cubes` gives them.

    The surface is open at the border, and `level` is halfway through the samples' range unless it is given. With
    "descent", faces wind counter-clockwise as seen from the greater values. Normals point to the lesser ones, and a
    value is the greatest range of the samples in a cell at that vertex. A cell is meshed if `mask` is true at its
    last corner. No face is ever degenerate, so `allow_degenerate` changes nothing.

    For a closed solid whose triangles face outwards, call `isomarch.mesh`.
    """
    samples = np.require(volume, np.float32, ["A", "E"])
    steps, stride = np.asarray(spacing, float), int(step_size)
    for is_met, requirement in (
        (samples.ndim == 3 and min(samples.shape) >= 2, "volume must have three axes, of 2 samples or more"),
        (steps.shape == (3,), "spacing must be three numbers"),
        (stride >= 1, "step_size must be 1 or more"),
        (method in TOPOLOGIES, "method must be 'lewiner' or 'lorensen'"),
        (gradient_direction in ("descent", "ascent"), "gradient_direction must be 'descent' or 'ascent'"),
        (mask is None or np.shape(mask) == samples.shape, "mask must have the shape of the volume"),
    ):
        if not is_met:
            raise ValueError(requirement)
    level = float(0.5 * (np.nanmin(samples) + np.nanmax(samples)) if level is None else level)

    kept = samples[::stride, ::stride, ::stride]
    # There, a sample that equals the level counts among the lesser ones.
    options = {"level": math.nextafter(level, math.inf), "inside": "above", "topology": TOPOLOGIES[method]}
    keywords = as_text(options | {"border": "open", "allow_empty": True, "quiet": True})
    [(vertices, faces, *_)] = _native.objects(kept, keywords)
    if mask is not None:
        cells = np.minimum(vertices[faces].mean(axis=1, dtype=float).astype(int) + 1, np.array(kept.shape) - 1)
        used, corners = np.unique(faces[np.asarray(mask, bool)[tuple(stride * cells.T)]], return_inverse=True)
        vertices, faces = vertices[used], corners.reshape(-1, 3).astype(np.int32)
    if not len(faces):
        if not np.nanmin(samples) <= level <= np.nanmax(samples):
            raise ValueError("level must be within the range of the volume")
        raise RuntimeError("No surface found at the given iso value.")

    normals, values = _native.gradients(kept, vertices)
    if stride > 1:
        vertices *= stride
    placed = vertices if steps.tolist() == [1, 1, 1] else vertices * steps
    return placed, faces if gradient_direction == "ascent" else faces[:, ::-1], normals, values
