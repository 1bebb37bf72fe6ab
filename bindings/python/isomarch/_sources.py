"""What a call starts from, in the form that the native code takes."""

import inspect
import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _placed, _surfaces
from ._arrays import plain_array
from ._keywords import Path
from ._lazy import Lazy, OtherType, is_lazy, stated_options
from ._mesh import Mesh
from ._options import as_text, given

Coordinates: TypeAlias = NDArray[np.float64]
Function: TypeAlias = Callable[[Coordinates, Coordinates, Coordinates], ArrayLike] | Callable[[Coordinates], ArrayLike]
Source: TypeAlias = ArrayLike | Path | Sequence[Path] | Function | Mesh | tuple[ArrayLike, ArrayLike] | None
Result = TypeVar("Result")
# The keywords whose grids are laid on the source.
BESIDE = ("mask", "colour_by", "values")


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def taken(array: Any, index: int, axis: int) -> Any:
    return array.take(index, axis) if isinstance(array, Lazy) else np.moveaxis(array, axis, 0)[index]


def volume(array: Any, options: dict[str, Any]) -> Any:
    """A view with three axes, of an array or a `Lazy`. It takes from the options what chooses a frame."""
    axes = str(options.get("axes", "")).lower()
    if len(axes) == array.ndim and (outer := [place for place, name in enumerate(axes) if name in "tc"]):
        if len(outer) > 1:
            single = min(outer, key=array.shape.__getitem__)
            if array.shape[single] > 1:
                raise ValueError("axes= may name one axis of frames in an array; index the other first")
            options["axes"] = axes[:single] + axes[single + 1 :]
            return volume(taken(array, 0, single), options)
        if not isinstance(frame := options.pop("frame", 0), int | np.integer):
            raise ValueError("frame= takes one frame of an array; call once for each, or save the array as .npy")
        if not 0 <= frame < array.shape[outer[0]]:
            raise ValueError(f"frame= must be 0 or more, and below {array.shape[outer[0]]}")
        options["axes"] = axes[: outer[0]] + axes[outer[0] + 1 :]
        return volume(taken(array, int(frame), outer[0]), options)
    if array.ndim > 3 and not axes and 1 in array.shape:
        return volume(taken(array, 0, array.shape.index(1)), options)
    if array.ndim not in (2, 3):
        raise ValueError(f"the array has {array.ndim} axes; give two or three, or name that of the frames with axes=")
    if array.ndim == 2 and len(axes) == 2:
        options["axes"] = axes + "".join(name for name in "xyz" if name not in axes)
    array = array.loaded_if_small() if isinstance(array, Lazy) else array
    return array if array.ndim == 3 else array[..., None]


def takes_points(function: Callable[..., Any]) -> bool:
    """Whether it takes one array of points, and not x, y and z."""
    try:
        parameters = inspect.signature(function).parameters
    except ValueError:
        return False
    positional = [each for each in parameters.values() if each.kind <= each.VAR_POSITIONAL]
    needed = [each for each in positional if each.default is each.empty]
    return len(needed) == 1 and needed[0].kind != needed[0].VAR_POSITIONAL and not {"y", "z"} <= parameters.keys()


def of_coordinates(function: Callable[..., Any]) -> Callable[[Coordinates], Coordinates]:
    is_of_points = takes_points(function)

    def values(coordinates: Coordinates) -> Coordinates:
        x, y, z = coordinates.reshape(3, -1)
        given = function(np.column_stack([x, y, z])) if is_of_points else function(x, y, z)
        found = plain_array(given) if np.ma.isMaskedArray(given) else np.asarray(given)
        if found.dtype.kind not in "iuf":
            raise TypeError(f"the function must give numbers that are negative inside, not {found.dtype}")
        if found.shape == (len(x), 1):
            found = found[:, 0]
        if found.shape not in (x.shape, ()):
            raise ValueError(f"the function must give a value for each point: shape {x.shape}, not {found.shape}")
        return np.ascontiguousarray(np.broadcast_to(found, x.shape), np.float64)

    return values


def native_source(source: Any, options: dict[str, Any]) -> object:
    if (source is None) != ("expr" in options):
        raise TypeError("give a source, or a formula as expr=, but not both")
    if source is None:
        return str(options.pop("expr"))
    if not isinstance(source, np.ndarray):
        if is_path(source):
            return [source]
        if isinstance(source, list | tuple) and source and all(map(is_path, source)):
            return list(source)
        if isinstance(source, Lazy):
            return volume(source, options)
        if callable(source):
            return of_coordinates(source)
    return volume(plain_array(source), options)


def call(native: Callable[[object, Any], Result], source: Source, keywords: Mapping[str, Any]) -> Result:
    options = given(keywords)
    for name in options.keys() & BESIDE if "axes" not in options else ():
        options[name] = _placed.beside(source, options[name], options.get("frame"))
    grids = {"array": source, **{name: options.get(name) for name in BESIDE}}
    # Axes that the caller names make an xarray a bare array.
    placed = [name for name, grid in grids.items() if _placed.is_placed(grid)]
    placed = [name for name in placed if not ("axes" in options and _placed.is_xarray(grids[name]))]
    surfaces = {"mesh": source, "mask": options.get("mask"), "colour_by": options.get("colour_by")}
    surfaces = {name: each for name, each in surfaces.items() if _surfaces.is_surface(each)}
    if not placed and not surfaces and "like" not in options:
        return call_with_arrays(native, source, options)
    with tempfile.TemporaryDirectory(dir=options.get("temp_dir")) as folder:
        paths = {name: _placed.save(grids[name], os.path.join(folder, name)) for name in placed}
        paths |= {name: _surfaces.save(each, os.path.join(folder, name)) for name, each in surfaces.items()}
        if "like" in options:
            paths["like"] = _placed.as_file(options["like"], os.path.join(folder, "like"))
        source = paths.pop("mesh", source)
        if "array" in paths and _placed.is_xarray(source):
            options["dataset"] = _placed.SAMPLES
        return call_with_arrays(native, paths.pop("array", source), options | paths)


def as_files(source: Any, stem: str) -> list[Any]:
    """The paths of a source that is no function."""
    if isinstance(source, list | tuple) and source and all(map(is_path, source)):
        return list(source)
    return [_surfaces.save(source, stem) if _surfaces.is_surface(source) else _placed.as_file(source, stem)]


def call_with_arrays(native: Callable[[object, Any], Result], source: Source, options: dict[str, Any]) -> Result:
    if not is_lazy(source):
        return call_with_views(native, source, options)
    options, dtype = stated_options(source, options) | options, None
    while True:
        try:
            return call_with_views(native, Lazy(source, dtype), dict(options))
        except OtherType as wider:
            (dtype,) = wider.args


def call_with_views(native: Callable[[object, Any], Result], source: Any, options: dict[str, Any]) -> Result:
    of_frames: dict[str, Any] = {key: options[key] for key in ("axes", "frame") if key in options}
    source_form = native_source(source, options)
    arrays = [name for name in BESIDE if name in options and not is_path(options[name])]
    if not arrays:
        return native(source_form, as_text(options))
    # The library reads these from files, and lays an array of the input's size on it, sample for sample.
    with tempfile.TemporaryDirectory(dir=options.get("temp_dir")) as folder:
        for name in arrays:
            own = dict(of_frames)
            array = plain_array(options[name], f"{name}=")
            if array.ndim < len(own.get("axes", "")):
                own["axes"] = "".join(letter for letter in own["axes"].lower() if letter in "xyz")
            array = volume(array, own)
            if isinstance(source_form, np.ndarray | Lazy) and array.shape != source_form.shape:
                raise ValueError(f"{name}= has the shape {array.shape}, and the samples have {source_form.shape}")
            options[name] = os.path.join(folder, f"{name}.npy")
            # A mask's file has the axes x, y and z; that of colours or values has the input's.
            order = np.argsort(list(own.get("axes", "xyz").lower())) if name == "mask" else (0, 1, 2)
            np.save(options[name], array.transpose(order))
        return native(source_form, as_text(options))
