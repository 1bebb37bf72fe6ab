"""Other libraries' images, which know where they lie. Each is saved in a format that says so, for our reader of it."""

import json
import math
import os
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import plain_array

ZARR_CHUNK_BYTES = 1 << 26
FRAME_NAMES = ("t", "time", "frame", "c", "channel", "band")
# The name of an xarray's samples in its Zarr, which no coordinate has.
SAMPLES = "samples-0"


def is_placed(source: Any) -> bool:
    """Those libraries are not imported, so their objects are known by their attributes."""
    if isinstance(source, np.ndarray):
        return False
    if is_xarray(source):
        return bool(source.coords) or {"x", "y"} <= set(source.dims)
    return any(hasattr(source, name) for name in ("dataobj", "GetSpacing", "get_center_of_mass"))


def beside(source: Any, grid: Any, frame: object) -> Any:
    """A mask or colours in the form that lays them on the source as the caller means."""
    if is_xarray(grid) and is_xarray(source) and isinstance(frame, int) and grid.ndim > 3:
        outer = [name for name in grid.dims if str(name).lower() in FRAME_NAMES] or grid.dims
        return grid.isel({outer[0]: frame})
    if is_xarray(grid) and isinstance(source, np.ndarray) and grid.shape == source.shape:
        return grid.data
    if not isinstance(grid, np.ndarray) or not is_placed(source):
        return grid
    if is_xarray(source) and grid.ndim <= source.ndim and grid.shape == source.shape[-grid.ndim :]:
        like = source[(0,) * (source.ndim - grid.ndim)]
        return beside(source, type(source)(plain_array(grid), like.coords, like.dims), frame)
    # ITK's arrays have x last.
    return grid.T if hasattr(source, "GetDirection") else grid


def is_xarray(source: Any) -> bool:
    return hasattr(source, "coords") and hasattr(source, "to_masked_array")


def save(source: Any, stem: str) -> str:
    if is_xarray(source):
        save_xarray(source, stem + ".zarr")
        return stem + ".zarr"
    save_image(*image_parts(source), stem + ".nrrd")
    return stem + ".nrrd"


def as_file(grid: Any, stem: str) -> Any:
    """The path of an image or of a bare array, which is saved unless it is a path already."""
    if isinstance(grid, str | os.PathLike):
        return grid
    if is_placed(grid):
        return save(grid, stem)
    np.save(stem + ".npy", plain_array(grid))
    return stem + ".npy"


def image_parts(image: Any) -> tuple[NDArray[Any], int, NDArray[np.float64], str, str]:
    """The samples with x first, how many of their axes are of space, the affine, the frame and the unit."""
    if hasattr(image, "dataobj"):
        samples = plain_array(image.dataobj)
        unit = image.header.get_xyzt_units()[0] if hasattr(image.header, "get_xyzt_units") else "mm"
        affine = image.header.get_best_affine() if image.affine is None else image.affine
        return samples, min(samples.ndim, 3), affine, "RAS", "mm" if unit == "unknown" else unit
    space, unit = "LPS", "mm"
    if hasattr(image, "GetPointData"):
        samples, first = vtk_samples(image)
        direction = [image.GetDirectionMatrix().GetElement(row, column) for row, column in np.ndindex(3, 3)]
        origin, spacing, space, unit = [0.0] * 3, image.GetSpacing(), "", ""
        image.TransformContinuousIndexToPhysicalPoint(first, origin)
    elif hasattr(image, "GetSpacing"):
        origin, spacing, direction = image.GetOrigin(), image.GetSpacing(), image.GetDirection()
        samples = itk_samples(image)
    else:
        origin, spacing, direction, samples = image.origin, image.spacing, image.direction, image.numpy()
    rank = min(len(spacing), 3)
    affine = np.eye(4)
    affine[:rank, :rank] = (np.reshape(direction, (len(spacing), -1)) * list(spacing))[:rank, :rank]
    affine[:rank, 3] = list(origin)[:rank]
    return plain_array(samples), rank, affine, space, unit


def itk_samples(image: Any) -> NDArray[Any]:
    if hasattr(image, "GetPixelID"):
        import SimpleITK

        samples = SimpleITK.GetArrayViewFromImage(image)
    else:
        samples = np.asarray(image)
    # The components of a vector stay last.
    rank = len(image.GetSpacing())
    return np.transpose(samples, [*reversed(range(rank)), *range(rank, samples.ndim)])


def vtk_samples(image: Any) -> tuple[NDArray[Any], list[float]]:
    """The active scalars, and the indices of the first."""
    for data, is_in_cells in ((image.GetPointData(), False), (image.GetCellData(), True)):
        if (scalars := data.GetScalars()) is not None:
            between = (np.array(image.GetDimensions()) > 1) & is_in_cells
            shape = np.array(image.GetDimensions()) - between
            samples = np.asarray(memoryview(scalars)).reshape(*shape[::-1], -1).transpose(2, 1, 0, 3)
            return samples, list(image.GetExtent()[::2] + between / 2)
    raise ValueError("the image has no active scalars; choose an array with SetActiveScalars")


def save_image(samples: NDArray[Any], rank: int, affine: NDArray[np.float64], space: str, unit: str, path: str) -> None:
    """As NRRD. The axes after those of space become one of frames."""
    samples = samples.reshape(*samples.shape[:rank], *[1] * (3 - rank), -1, order="F")
    dtype = {"bool": "uint8", "float16": "float32"}.get(samples.dtype.name, samples.dtype.name)
    x, y, z, origin = (f"({','.join(map(repr, column.tolist()))})" for column in np.asarray(affine, float)[:3].T)
    fields = {
        "type": {"float32": "float", "float64": "double"}.get(dtype, dtype),
        "dimension": 4,
        "sizes": " ".join(map(str, samples.shape)),
        **({"space": space} if space else {"space dimension": 3}),
        "space directions": f"{x} {y} {z} none",
        "space origin": origin,
        **({"space units": " ".join([f'"{unit}"'] * 3)} if unit else {}),
        "endian": "little",
        "encoding": "raw",
    }
    with open(path, "wb") as file:
        file.write(("NRRD0005\n" + "".join(f"{key}: {value}\n" for key, value in fields.items()) + "\n").encode())
        for frame in samples.T:
            for plane in frame:
                file.write(np.ascontiguousarray(plane, np.dtype(dtype).newbyteorder("<")).data)


def save_xarray(array: Any, folder: str) -> None:
    """As xarray's own Zarr, which would need the zarr package."""
    # Names become those of folders. "z (um)" keeps the word that tells its axis.
    names: dict[Any, str] = {}
    for name in dict.fromkeys([*array.dims, *array.coords]):
        word = (re.findall(r"\w+", str(name), re.ASCII) or ["axis"])[0]
        names[name] = word if word.lower() not in map(str.lower, names.values()) else f"{word}_{len(names)}"
    array = array.rename({old: new for old, new in names.items() if old != new})
    numeric = {name: each for name, each in array.coords.items() if each.dtype.kind in "iuf"}
    # A dimension of dates or of names is one of frames.
    others = {name: "time" for name in array.dims if name in array.coords and array[name].dtype.kind not in "iuf"}
    stated = {"coordinates": " ".join(name for name in numeric if name not in array.dims)}
    stated |= {key: value for key, value in array.encoding.items() if key == "grid_mapping"}
    os.mkdir(folder)
    save_json({"zarr_format": 2}, folder, ".zgroup")
    for name, each in [*numeric.items(), (SAMPLES, array.assign_attrs(stated))]:
        values = each.variable if each.ndim else np.atleast_1d(plain_array(each.data))
        dtype, rows = stored_type(each), rows_at_once(values)
        chunks = [rows, *values.shape[1:]]
        own = os.path.join(folder, name)
        os.mkdir(own)
        layout = {"shape": values.shape, "chunks": chunks, "dtype": dtype.str, "order": "C", "zarr_format": 2}
        save_json(layout | dict.fromkeys(["compressor", "filters", "fill_value"]), own, ".zarray")
        # xarray leaves the valid range as it was before unpacking and arithmetic.
        attributes = {str(key): value for key, value in each.attrs.items() if not str(key).startswith("valid_")}
        save_json(attributes | {"_ARRAY_DIMENSIONS": [others.get(dim, str(dim)) for dim in each.dims]}, own, ".zattrs")
        for index, start in enumerate(range(0, len(values), rows)):
            with open(os.path.join(own, str(index) + ".0" * (values.ndim - 1)), "wb") as file:
                file.write(np.ascontiguousarray(plain_array(values[start : start + rows]), dtype).data)
                file.truncate(math.prod(chunks) * dtype.itemsize)


def stored_type(array: Any) -> np.dtype[Any]:
    """xarray has no masked samples, so the type alone decides."""
    return plain_array(np.zeros(0, array.dtype)).dtype


def rows_at_once(values: Any) -> int:
    """An array that is not in memory is read in whole chunks of its own."""
    chunk = values.chunks[0][0] if getattr(values, "chunks", None) else 1
    rows = ZARR_CHUNK_BYTES // max(1, values[:1].nbytes)
    return int(max(1, min(len(values), max(1, rows // max(1, chunk)) * chunk, 16 * rows)))


def save_json(value: dict[str, Any], folder: str, name: str) -> None:
    with open(os.path.join(folder, name), "w") as file:
        json.dump(value, file, default=lambda other: other.tolist() if hasattr(other, "tolist") else str(other))
