"""Turns the value of each keyword into the text that its flag takes. The library parses that, and checks its range."""

import operator
import os
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from . import _native

DECLARED = {name: keyword for keyword in _native.keywords() for name in keyword["names"]}
# These are of the call, and not of the job.
OWN_FORMS = {"quiet": "Switch", "threads": "Count", "temp_dir": "Path"}


def word(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(f"it must be a str, not {type(value).__name__}")
    return value


def count(value: Any) -> str:
    return str(operator.index(value))


def number(value: Any) -> str:
    if isinstance(value, str):
        raise TypeError("it must be a number, not a str")
    return repr(float(value))


def numbers(value: Any, separator: str = ",") -> str:
    return separator.join(map(repr, np.asarray(value, float).ravel().tolist()))


def amount(value: Any) -> str:
    if isinstance(value, bool):
        raise TypeError("give the fraction to keep, or a number of triangles")
    return count(value) if isinstance(value, Integral) else number(value)


def spans(value: Any) -> str:
    if np.shape(value) == (2, 3):
        value = np.transpose(value)  # the least and the greatest corner
    return ",".join(numbers(ends, ":") for ends in np.reshape(value, (-1, 2)))


def index_range(value: Any) -> str:
    is_range = isinstance(value, slice | range)
    if not is_range and not np.iterable(value):
        raise ValueError("give a range for each axis, such as np.s_[:, 5:20, 15:16]")
    if is_range and value.step not in (None, 1):
        raise ValueError("a range counts up in steps of 1")
    return ":".join("" if end is None else count(end) for end in ((value.start, value.stop) if is_range else value))


def index_ranges(value: Any) -> str:
    is_one = isinstance(value, slice | range) or all(isinstance(each, Integral | None) for each in value)
    return ",".join(map(index_range, [value] if is_one else value))


def colour(value: Any) -> str:
    if len(value) != 3:
        raise ValueError("a colour is a name, or its red, green and blue from 0 to 255")
    return f"#{bytes(map(operator.index, value)).hex()}"


def or_text(form: Callable[[Any], str]) -> Callable[[Any], str]:
    return lambda value: value if isinstance(value, str) else form(value)


FORMS: dict[str, Callable[[Any], str]] = {
    "Word": word,
    "Path": os.fsdecode,
    "Count": count,
    "Number": number,
    "Amount": or_text(amount),
    "Level": or_text(number),
    "Label": or_text(lambda value: str(int(value) if int(value) == value else value)),
    "Numbers": numbers,
    "Sizes": lambda value: ",".join(map(count, value)),
    "Ends": lambda value: numbers(value, ":"),
    "Spans": or_text(spans),
    "Ranges": index_ranges,
    "Frames": or_text(lambda value: str(value) if isinstance(value, Real) else index_range(value)),
    "Axis": lambda value: ",".join(word(value).replace(",", "")),
    "Plane": or_text(lambda value: ":".join(map(numbers, value))),
    "Turn": lambda value: ":".join(map(numbers, value)),
    "Colour": or_text(colour),
    "SampleType": lambda value: np.dtype(value).name,
}


def several(value: Any, form: str) -> list[Any]:
    """The values of a keyword whose flag may be repeated."""
    if isinstance(value, str) or not np.iterable(value):
        return [value] if form != "Axis" or value else []
    items = list(value)
    if form == "Label" and not items:
        raise ValueError("it is empty; leave it out for all the labels")
    is_colour = form == "Colour" and items and isinstance(items[0], Real)
    is_plane = form == "Plane" and len(items) == 2 and isinstance(items[0][0], Real)
    return [items] if is_colour or is_plane else items


def texts(name: str, value: Any) -> list[str]:
    if name not in DECLARED and name not in OWN_FORMS:
        return [""]  # which the native code refuses
    declared = DECLARED.get(name)
    form = declared["form"] if declared else OWN_FORMS[name]
    if form == "Switch":
        return [""] if value else []
    if declared and declared["bare"] and isinstance(value, bool | np.bool_):
        return [declared["bare"]] if value else []
    return [FORMS[form](each) for each in (several(value, form) if declared and declared["repeats"] else [value])]


def given(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Those that are not None, without aliases."""
    own_name = {name: DECLARED[name]["names"][0] if name in DECLARED else name for name in keywords}
    return {own_name[name]: value for name, value in keywords.items() if value is not None}


def as_text(options: Mapping[str, Any]) -> list[tuple[str, list[str]]]:
    found = []
    for name, value in options.items():
        try:
            found.append((name, texts(name, value)))
        except (TypeError, ValueError, IndexError, OverflowError) as error:
            raise (TypeError if isinstance(error, TypeError) else ValueError)(f"{name}=: {error}") from None
    if "dtype" in options and "endian" not in options and np.dtype(options["dtype"]).byteorder == ">":
        found.append(("endian", ["big"]))
    return found
