"""A job on a Dask cluster whose workers share storage with this machine. They make its parts, and then merge them."""

import functools
import hashlib
import importlib.metadata
import json
import operator
import os
import shutil
import sys
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from . import _native
from ._lazy import OtherType
from ._notices import KEPT, LOGGER, tell
from ._options import DECLARED

RETRIES = 3
PARTS_PER_THREAD = 2
# These leave the parts as they are.
OF_THE_CALL = ("quiet", "threads", "temp_dir")

Keywords = list[tuple[str, list[str]]]


def digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:16]


def state_of(files: Sequence[Path]) -> str:
    """The time of the last change is in it too, since a copy can keep the time of modification."""
    stats = zip(files, map(os.stat, files), strict=True)
    return digest([(os.path.abspath(path), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for path, stat in stats])


def folder_beside(outputs: Sequence[str]) -> Path:
    """For all the jobs that have these outputs."""
    parent = next(folder for folder in Path(outputs[0]).parents if "{" not in str(folder) or folder.is_dir())
    return parent / f"isomarch-parts-{digest(outputs)}"


def on_worker(step: Callable[..., Any], *arguments: Any) -> tuple[Any, list[tuple[str, bool]]]:
    """Returns the result and the notices. Bad input is a result too, since trying again would not help."""
    notices: list[tuple[str, bool]] = []
    token = KEPT.set(notices)
    try:
        return step(*arguments), notices
    except (ValueError, OtherType) as error:
        return error, notices
    finally:
        KEPT.reset(token)


def make_part(source: Any, id: tuple[int, int], path: str, keywords: Keywords) -> None:
    if not os.path.isdir(os.path.dirname(path)):
        raise ValueError(f"a worker cannot see {os.path.dirname(path)}; write to storage that all the workers share")
    _native.write_part(source, id, path, keywords)


def merge_share(parts: list[str], outputs: list[str], share: tuple[int, str, str], keywords: Keywords) -> list[str]:
    return _native.merge_share(parts, outputs, share, keywords)


def run_all(
    client: Any, step: Callable[..., Any], calls: Sequence[tuple[Any, ...]], verb: str, quiet: bool
) -> list[Any]:
    from dask.distributed import as_completed

    keys = (f"isomarch-{verb}-{uuid.uuid4().hex}" for _ in calls)
    submit = functools.partial(client.submit, functools.partial(on_worker, step), retries=RETRIES)
    futures = [submit(*call, key=key) for call, key in zip(calls, keys, strict=True)]
    shows_progress = not quiet and sys.stderr is not None and sys.stderr.isatty()
    try:
        for done, future in enumerate(as_completed(futures), 1):
            if isinstance(result := future.result()[0], Exception):
                raise result
            LOGGER.info("%s: %d of %d parts", verb, done, len(futures))
            if shows_progress:
                print(f"\r{verb}: {done} of {len(futures)} parts", end="\n" * (done == len(futures)), file=sys.stderr)
        results = client.gather(futures)
    finally:
        client.cancel(futures)
    for notice in dict.fromkeys(notice for _, notices in results for notice in notices):
        tell(*notice)
    return [result for result, _ in results]


def summed(rows: list[dict[str, Any]]) -> dict[str, Any]:
    """The row of a mesh, from those of its parts."""
    whole = rows[0] | {key: sum(row[key] for row in rows) for key in ("vertices", "triangles", "area")}
    whole["closed"] = all(row["closed"] for row in rows)
    whole["volume"] = sum(row["volume"] for row in rows) if whole["closed"] else None
    moment = sum(np.multiply(row["centroid"], row["volume"]) for row in rows if row["centroid"])
    whole["centroid"] = (moment / whole["volume"]).tolist() if whole["volume"] else None
    corners = np.reshape([row["bounds"] for row in rows if row["bounds"]], (-1, 3))
    whole["bounds"] = [corners.min(0).tolist(), corners.max(0).tolist()] if len(corners) else None
    deviations = [row["deviation"] for row in rows if row.get("deviation") is not None]
    return whole | ({"deviation": max(deviations)} if deviations else {})


def write(client: Any, count: int | None, source: Any, outputs: Sequence[Any], keywords: Keywords) -> list[Any]:
    if count is not None and operator.index(count) < 1:
        raise ValueError("parts=: it must be 1 or more")
    # The workers have other working folders.
    outputs = [os.path.abspath(path) for path in outputs]
    source = [os.path.abspath(path) for path in source] if isinstance(source, list) else source
    is_path = {name for name, declared in DECLARED.items() if declared["form"] == "Path"}
    keywords = [(name, list(map(os.path.abspath, texts)) if name in is_path else texts) for name, texts in keywords]
    given = dict(keywords)

    name, files = _native.check_split(source, outputs, keywords)
    if relative := [path for path in files if not path.is_absolute()]:
        raise ValueError(f"the workers cannot find {relative[0]}; give its whole path in the formula")
    state = state_of(files)
    # Only of files and formulas can we tell that they are the same as last time.
    identity = source if isinstance(source, list | str) else uuid.uuid4()
    settings = sorted(each for each in keywords if each[0] not in OF_THE_CALL)
    job = digest(importlib.metadata.version("isomarch"), identity, state, settings)
    slots = max(1, sum(client.nthreads().values()))
    home = folder_beside(outputs)
    begun = (int(folder.suffix[1:]) for folder in home.glob(f"{job}.*"))
    count = count or next(begun, PARTS_PER_THREAD * slots)
    folder = home / f"{job}.{count}"
    folder.mkdir(parents=True, exist_ok=True)
    for stale in set(home.iterdir()) - {folder}:
        shutil.rmtree(stale)

    keywords = list(({"threads": [str(max(1, slots // count))]} | given).items())
    parts = [str(folder / f"{index}.ply") for index in range(count)]
    held = source if isinstance(source, list | str) else client.scatter([source], hash=False, broadcast=True)[0]
    # A part appears whole or not at all, so one that is there is finished.
    missing = [(held, (index, count), path, keywords) for index, path in enumerate(parts) if not os.path.exists(path)]
    run_all(client, make_part, missing, "meshing", "quiet" in given)
    if state_of(_native.check_split(source, outputs, [*keywords, ("quiet", [""])])[1]) != state:
        shutil.rmtree(home)
        raise ValueError("the input changed while it was meshed; run this again")

    draft = folder / f"draft-{uuid.uuid4().hex}"
    draft.touch()
    shares = [(parts, outputs, (index, str(draft), name), keywords) for index in range(count)]
    rows = [
        json.loads(row) for rows in run_all(client, merge_share, shares, "merging", "quiet" in given) for row in rows
    ]
    if draft.stat().st_size:
        rows = [summed(rows)]
        shutil.move(draft, os.path.realpath(outputs[0]))
    shutil.rmtree(home)
    return rows
