from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias, TypedDict, final, type_check_only

import numpy as np
from numpy.typing import NDArray

__all__ = [
    "Description",
    "IsomarchWarning",
    "check_split",
    "compare",
    "contacts",
    "contours",
    "gradients",
    "keywords",
    "merge_share",
    "metrics",
    "objects",
    "preview",
    "stats",
    "summaries",
    "write",
    "write_model",
    "write_part",
]

_Floats: TypeAlias = NDArray[np.float32]
_Arrays: TypeAlias = tuple[
    NDArray[np.floating[Any]], NDArray[np.int32], Description, NDArray[np.uint8] | None, _Floats | None
]
_Paths: TypeAlias = tuple[NDArray[np.float64], list[list[int]], list[int], str]
_Keywords: TypeAlias = list[tuple[str, list[str]]]

@type_check_only
class _Keyword(TypedDict):
    names: list[str]
    heading: str
    form: str
    choices: list[str]
    bare: str | None
    repeats: bool
    of_models: bool
    of_contours: bool

class IsomarchWarning(UserWarning): ...

@final
class Description:
    def __new__(cls, text: str) -> Description: ...
    def __getnewargs__(self) -> tuple[str]: ...

def keywords() -> list[_Keyword]: ...
def objects(source: object, keywords: _Keywords) -> list[_Arrays]: ...
def write(source: object, paths: Sequence[object], keywords: _Keywords) -> list[str]: ...
def contacts(source: object, keywords: _Keywords) -> list[str]: ...
def contours(source: object, paths: Sequence[object], keywords: _Keywords) -> list[_Paths]: ...
def gradients(samples: _Floats, vertices: _Floats) -> tuple[_Floats, _Floats]: ...
def summaries(parts: Sequence[_Arrays]) -> list[str]: ...
def metrics(parts: Sequence[_Arrays], columns: Sequence[str], keywords: _Keywords) -> list[list[str]]: ...
def stats(source: object, columns: Sequence[str], keywords: _Keywords) -> list[list[str]]: ...
def compare(first: Sequence[object], second: object, columns: Sequence[str], keywords: _Keywords) -> list[str]: ...
def write_model(parts: Sequence[_Arrays], path: object, keywords: _Keywords) -> None: ...
def preview(parts: Sequence[_Arrays]) -> bytes: ...
def check_split(source: object, paths: Sequence[object], keywords: _Keywords) -> tuple[str, list[Path]]: ...
def write_part(source: object, id: tuple[int, int], path: object, keywords: _Keywords) -> None: ...
def merge_share(
    parts: Sequence[object], paths: Sequence[object], share: tuple[int, object, str], keywords: _Keywords
) -> list[str]: ...
