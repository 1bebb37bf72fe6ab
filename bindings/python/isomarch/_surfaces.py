"""Meshes in memory as sources. The library reads them from a file, so that they are treated as any mesh is."""

from typing import Any

import numpy as np

from ._mesh import Mesh


def arrays_of(source: Any) -> tuple[Any, Any] | None:
    """The vertices and triangles of a pair, or of an object such as trimesh's."""
    if isinstance(source, tuple) and len(source) == 2:
        vertices, triangles = map(np.asarray, source)
        is_pair = vertices.ndim == triangles.ndim == 2 and vertices.shape[1] == 3 and triangles.dtype.kind in "iu"
        return (vertices, triangles) if is_pair else None
    faces = [name for name in ("faces", "triangles") if hasattr(source, "vertices") and hasattr(source, name)]
    return (np.asarray(source.vertices), np.asarray(getattr(source, faces[0]))) if faces else None


def is_surface(source: Any) -> bool:
    return isinstance(source, Mesh) or arrays_of(source) is not None


def save(source: Any, stem: str) -> str:
    path = f"{stem}.ply"
    if isinstance(source, Mesh):
        source.write(path)
        return path
    arrays = arrays_of(source)
    assert arrays is not None
    vertices, triangles = arrays
    if vertices.shape[1:] != (3,) or triangles.ndim != 2 or triangles.shape[1] < 3:
        raise ValueError(f"a mesh needs N x 3 vertices and M x 3 triangles, not {vertices.shape} and {triangles.shape}")
    if triangles.size and not 0 <= triangles.min() <= triangles.max() < len(vertices):
        raise ValueError(f"the triangles must name vertices from 0 to {len(vertices) - 1}")
    header = [
        "ply\nformat binary_little_endian 1.0",
        f"element vertex {len(vertices)}",
        *(f"property double {axis}" for axis in "xyz"),
        f"element face {len(triangles)}",
        "property list uint uint vertex_indices\nend_header\n",
    ]
    with open(path, "wb") as file:
        file.write("\n".join(header).encode())
        vertices.astype("<f8").tofile(file)
        np.insert(triangles.astype("<u4"), 0, triangles.shape[1], axis=1).tofile(file)
    return path
