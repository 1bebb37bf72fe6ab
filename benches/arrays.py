"""The Python module, from an array to arrays. It has to be installed: `pip install .`"""

from collections.abc import Callable
from functools import partial

import numpy as np
import workloads
from harness import race, race_in_memory, show
from marching import flying_edges, vtk_image
from scipy import ndimage
from vtk.util.numpy_support import vtk_to_numpy


def module() -> None:
    """The module beside the Rust library on large arrays, and beside its peers on 1,000 small ones."""
    import isomarch
    from skimage import measure

    for name in workloads.VOLUMES:
        samples, level = workloads.array(name)
        job = partial(isomarch.mesh, samples, level=level, inside="above")
        library, ours, _ = race_in_memory(workloads.cached(f"{name}.raw", samples.tofile), samples, level, job)
        show(name, ours, "the library", library)
        mesh = job()
        floor = partial(read_and_fill, samples, mesh.vertices.nbytes + mesh.triangles.nbytes)
        ours, theirs, least = race(job, partial(flying_edges, vtk_image(samples), level), floor, rounds=15)
        show("", ours, "Flying Edges", theirs, f"{ours / least:.2f}x the time of reading and filling")

    def of_vtk(grid: np.ndarray) -> object:
        surface = flying_edges(vtk_image(grid), 0)
        return vtk_to_numpy(surface.GetPoints().GetData()), vtk_to_numpy(surface.GetPolys().GetConnectivityArray())

    random = np.random.default_rng(0)
    radii = np.linalg.norm(np.indices((32,) * 3) - 15.5, axis=0)
    kinds = {
        "balls": [(random.uniform(8, 14) - radii).astype("f4") for _ in range(1000)],
        "blurred noise": [ndimage.gaussian_filter(random.standard_normal((32,) * 3, "f4"), 2) for _ in range(1000)],
    }
    for name, grids in kinds.items():
        jobs = [
            lambda grid: isomarch.mesh(grid, level=0, inside="above").triangles,
            lambda grid: isomarch.marching_cubes(grid, 0),
            lambda grid: measure.marching_cubes(grid, 0),
            of_vtk,
        ]
        ours, stand_in, skimage, vtk = race(*(partial(each_of, job, grids) for job in jobs), rounds=5)
        show(f"1,000 {name}", ours, "VTK", vtk, f"{skimage / ours:.1f}x scikit-image")
        show("  by marching_cubes", stand_in, "scikit-image", skimage)


def read_and_fill(samples: np.ndarray, size: int) -> object:
    """The least that any mesher does, on one thread: it reads each sample, and fills so many bytes of fresh memory."""
    return samples.max(), np.ones(size, np.uint8)


def each_of(job: Callable[[np.ndarray], object], grids: list[np.ndarray]) -> None:
    for grid in grids:
        job(grid)
