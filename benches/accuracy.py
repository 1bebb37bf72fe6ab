"""The tables of accuracy in docs/refining.md."""

import json

import numpy as np
import refining
import workloads
from harness import CACHE, isomarch


def row(*arguments: object) -> dict[str, float]:
    return dict(json.loads(isomarch(*arguments, "--json")))


def balls() -> None:
    """Smoothed binary balls, each at three positions: the worst errors against the true area and the voxels' volume."""
    CACHE.mkdir(exist_ok=True)
    for radius, z_step in ((20, 1), (20, 3), (8, 1), (3, 1)):
        errors = []
        for shift in ((0, 0, 0), (0.5, 0.5, 0.5), (0.13, 0.37, 0.71)):
            indices = np.moveaxis(np.indices((2 * radius + 7,) * 3), 0, -1)
            mask = np.linalg.norm((indices - radius - 3 - np.array(shift)) * (1, 1, z_step), axis=-1) <= radius
            np.save(CACHE / "ball.npy", mask)
            got = row("stats", CACHE / "ball.npy", "--spacing", f"1,1,{z_step}", "--smooth")
            errors.append((got["area"] / (4 * np.pi * radius**2) - 1, got["volume"] / (z_step * mask.sum()) - 1))
        area, volume = 100 * np.abs(errors).max(axis=0)
        print(f"r = {radius:2} at spacing 1, 1, {z_step}: area {area:5.2f}%, volume {volume:.4f}%", flush=True)


def tightness() -> None:
    """The triangles that --max-error keeps, over those of a --simplify with the same Hausdorff distance."""
    full, light = CACHE / "full.ply", CACHE / "light.ply"
    sources: dict[str, tuple[object, ...]] = {
        "sphere": ("--expr", "sphere(60)", "--bounds", "-64:64"),
        "gyroid": ("--expr", "gyroid(40)", "--bounds", "0:80", "--resolution", 81),
        "mask": (workloads.cached("blobs.npy", refining.write_blobs), "--crop", ":60,:90,:90"),
    }
    for name, source in sources.items():
        isomarch("mesh", *source, "-o", full)
        for kept in ("10%", "2%"):
            by_count = row("mesh", *source, "--simplify", kept, "-o", light)
            distance = row("compare", full, light)["hausdorff"]
            by_error = row("mesh", *source, "--max-error", distance, "-o", light)
            print(
                f"{name:6} {kept:>3}: deviation {by_count['deviation'] / distance:.2f} of the true one;"
                f" --max-error keeps {by_error['triangles'] / by_count['triangles']:.2f} times the triangles,"
                f" and uses {row('compare', full, light)['hausdorff'] / distance:.2f} of its limit",
                flush=True,
            )
