"""Marching squares beside contourpy."""

from functools import partial

import contourpy
import numpy as np
import workloads
from harness import CACHE, CORES, isomarch, race, race_in_memory, show
from scipy import ndimage

SIDE = 4096


def fields() -> dict[str, np.ndarray]:
    x, y = np.ogrid[0:40:4096j, 0:40:4096j]
    noise = np.random.default_rng(0).standard_normal((SIDE, SIDE))
    rings = np.ones((SIDE, SIDE))
    rings[6::12, 6::12] = -1
    return {
        "smooth": np.sin(x) * np.cos(y) + 0.3 * np.sin(x * y / 20),
        "blurred": ndimage.gaussian_filter(noise, 4),
        "holes": rings,
    }


def with_contourpy(samples: np.ndarray) -> object:
    """Polygons with their holes. Threads need chunks, so these are not even joined across the chunks."""
    generator = contourpy.contour_generator(
        z=samples, name="threaded", thread_count=CORES, total_chunk_count=CORES, fill_type="ChunkCombinedOffsetOffset"
    )
    return generator.filled(0, 1e30)


def lines_with_contourpy(samples: np.ndarray) -> object:
    generator = contourpy.contour_generator(
        z=samples, name="threaded", thread_count=CORES, total_chunk_count=CORES, line_type="ChunkCombinedOffset"
    )
    return generator.lines(0)


def contours() -> None:
    """A 4096² array to joined and nested polygons, in memory."""
    for name, field in fields().items():
        samples = field.astype(np.float32)
        raw = workloads.cached(f"{name}.raw", samples.tofile)
        ours, theirs, polygons = race_in_memory(raw, samples[None], 0, partial(with_contourpy, field))
        show(name, ours, "contourpy", theirs, f"{polygons:,} polygons")
        if name == "blurred":
            source = workloads.cached("blurred.npy", partial(np.save, arr=samples))
            job = partial(isomarch, "contour", source, "--level", 0, "--inside", "above")
            target = CACHE / "out.svg"
            peer = partial(lines_with_contourpy, field)
            *ours_from_file, theirs = race(job, partial(job, "-o", target), peer, output=target)
            for work, seconds in zip(("  whole process", "  and to SVG"), ours_from_file, strict=True):
                show(work, seconds, "its lines", theirs)
