"""The library's notices, as warnings and log records."""

import inspect
import logging
import warnings
from contextvars import ContextVar

from ._native import IsomarchWarning

LOGGER = logging.getLogger("isomarch")
# On a worker, they are kept for the client.
KEPT: ContextVar[list[tuple[str, bool]] | None] = ContextVar("kept", default=None)


def tell(message: str, is_warning: bool) -> None:
    if (kept := KEPT.get()) is not None:
        kept.append((message, is_warning))
        return
    if not is_warning:
        LOGGER.info("%s", message)
        return
    # A warning is to name the caller's line.
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, IsomarchWarning, stacklevel=level)
