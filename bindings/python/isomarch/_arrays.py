"""Anything that holds samples, as an array that the native code can read."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def with_mask(source: Any) -> NDArray[Any]:
    """A masked array, if the source carries a mask in any of the usual ways."""
    if isinstance(source, np.ndarray):
        return source
    if isinstance(source, list | tuple) and any(map(np.ma.isMaskedArray, source)):
        return np.ma.array(source)
    # Dask drops the mask in `__array__`.
    array = np.asanyarray(source.compute() if hasattr(source, "__dask_graph__") else source)
    mask = getattr(source, "mask", None)
    return np.ma.array(array, mask=mask) if isinstance(mask, np.ndarray) and mask.shape == array.shape else array


def plain_array(source: Any, name: str = "the source") -> NDArray[Any]:
    """It is copied only if it is masked, or its bytes are not as Rust needs them."""
    array = with_mask(source)
    if array.dtype.kind not in "biuf":
        given = array.dtype if isinstance(source, np.ndarray) else type(source).__name__
        raise TypeError(f"{name} must be a path, or an array of booleans, integers or floats, not {given}")
    if type(array) is not np.ndarray:
        if np.ma.is_masked(array):
            array = np.ma.filled(array.astype(np.result_type(array.dtype, np.float32)), np.nan)
        array = np.asarray(array)
    # Pillow's true is 255.
    if array.dtype.kind == "b" and array.view(np.uint8).max(initial=0) > 1:
        return array.view(np.uint8).astype(bool)
    if not (array.dtype.isnative and array.flags.aligned and array.itemsize <= 8):
        return array.astype(array.dtype.newbyteorder("=") if array.itemsize <= 8 else np.float64)
    return array
