"""How much whole jobs gain from a second thread. What stays on one sets the pace of a machine with many."""

from functools import partial

import measures
import meshes
import numpy as np
import refining
import workloads
from harness import CACHE, isomarch, race


def threads() -> None:
    """The time on one thread over that on two."""
    (source, level), target = workloads.nifti("scan"), CACHE / "out.ply"
    scan = ("mesh", source, "--level", level, "--inside", "above", "-o", target)
    cells = ("mesh", workloads.cached("cells.npy", refining.write_cells), "--smooth", "-o", target)
    foam = workloads.cached("foam.npy", lambda path: np.save(path, measures.foam()))
    jobs: dict[str, tuple[object, ...]] = {
        "printable": (*scan, "--largest", "--smooth", "--simplify", "10%"),
        "blur": (*scan, "--blur", 1.5),
        "close": (*scan, "--close", 3),
        "labels": (*cells, "--labels"),
        "conforming": (*cells, "--conforming"),
        "intersections": ("stats", meshes.mesh_file("scan", "stl"), "--intersections"),
        "thickness": ("stats", foam, "--thickness"),
    }
    for name, job in jobs.items():
        one, two = race(*(partial(isomarch, *job, "--threads", count) for count in (1, 2)), output=target, rounds=3)
        print(f"{name:14} {one:5.2f} s {two:5.2f} s {one / two:5.2f}x", flush=True)
