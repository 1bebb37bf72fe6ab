"""The measures that cost extra."""

from functools import partial

import numpy as np
import workloads
from harness import isomarch, race, show
from scipy import ndimage


def foam() -> np.ndarray:
    field = ndimage.gaussian_filter(np.random.default_rng(3).standard_normal((256,) * 3, np.float32), 4)
    return field > np.quantile(field, 0.7)


def measures() -> None:
    """A foam of 256³, with 5M triangles. Its thickness is set beside PoreSpy's, which works in memory."""
    import porespy

    path = workloads.cached("foam.npy", lambda path: np.save(path, foam()))
    stats, mask = partial(isomarch, "stats", path), np.load(path)
    ours, theirs = race(partial(stats, "--thickness"), partial(porespy.filters.local_thickness, mask))
    show("--thickness", ours, "PoreSpy", theirs)
    for flags in [(), ("--hull",), ("--ibsi",), ("--values", path), ("--min-wall", 0.1)]:
        print(
            f"stats {flags[0] if flags else '':22} {1e3 * race(partial(stats, *flags), rounds=3)[0]:7.1f} ms",
            flush=True,
        )
