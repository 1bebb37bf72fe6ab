from collections.abc import Sequence
from typing import Any, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

__all__ = [
    "Description",
    "IsomarchWarning",
    "contacts",
    "contours",
    "gradients",
    "metrics",
    "objects",
    "preview",
    "summaries",
    "write",
    "write_model",
]

_Floats: TypeAlias = NDArray[np.float32]
_Arrays: TypeAlias = tuple[
    NDArray[np.floating[Any]], NDArray[np.int32], Description, NDArray[np.uint8] | None, _Floats | None
]
_Paths: TypeAlias = tuple[NDArray[np.float64], list[list[int]], list[int], str]

class IsomarchWarning(UserWarning): ...

@final
class Description:
    def __new__(cls, text: str) -> Description: ...
    def __getnewargs__(self) -> tuple[str]: ...

def objects(source: object, options: dict[str, Any]) -> list[_Arrays]: ...
def write(source: object, paths: Sequence[object], options: dict[str, Any]) -> list[str]: ...
def contacts(source: object, options: dict[str, Any]) -> list[str]: ...
def contours(source: object, paths: Sequence[object], options: dict[str, Any]) -> list[_Paths]: ...
def gradients(samples: _Floats, vertices: _Floats) -> tuple[_Floats, _Floats]: ...
def summaries(parts: Sequence[_Arrays]) -> list[str]: ...
def metrics(parts: Sequence[_Arrays], intersections: bool, per_component: bool) -> list[list[str]]: ...
def write_model(parts: Sequence[_Arrays], path: object, options: dict[str, Any]) -> None: ...
def preview(parts: Sequence[_Arrays]) -> bytes: ...
