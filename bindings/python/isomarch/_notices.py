"""The library's notices, as warnings and log records."""

import inspect
import logging
import warnings

from ._native import IsomarchWarning

LOGGER = logging.getLogger("isomarch")


def tell(message: str, is_warning: bool) -> None:
    if not is_warning:
        LOGGER.info("%s", message)
        return
    # A warning is to name the caller's line.
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, IsomarchWarning, stacklevel=level)
