"""The volumes that are timed. Arrays are indexed z, y, x."""

from collections.abc import Callable
from pathlib import Path

import nibabel
import numpy as np
from harness import CACHE
from scipy import ndimage


def radius(*sizes: int) -> np.ndarray:
    """The distance from the middle, which is 1 at the middle of each face."""
    squared = np.zeros(sizes, np.float32)
    for axis in np.meshgrid(
        *(np.linspace(-1, 1, size, dtype=np.float32) for size in sizes), indexing="ij", sparse=True
    ):
        squared += axis**2
    return np.sqrt(squared)


def sphere() -> np.ndarray:
    return np.float32(200 / 255.5) - radius(512, 512, 512)


def gyroid() -> np.ndarray:
    angle = np.linspace(0.1, 50.17, 256, dtype=np.float32)
    wave = np.outer(np.sin(angle), np.cos(angle))
    return wave[:, :, None] + wave[None, :, :] + wave.T[:, None, :]


def noise() -> np.ndarray:
    return np.random.default_rng(0).standard_normal((128, 128, 128), np.float32)


def scan(planes: int = 256) -> np.ndarray:
    """A CT of a head in Hounsfield units, roughly: skull, brain, porous bone and noise."""
    random, distance = np.random.default_rng(0), radius(planes, 512, 512)
    values = np.interp(distance, [0.74, 0.75, 0.81, 0.82, 0.88, 0.89], [35, 1100, 1100, 35, 35, -1000])
    pores = ndimage.gaussian_filter(random.standard_normal(distance.shape, np.float32), 2)
    values = np.where(distance < 0.36, 200 + pores * (300 / pores.std()), values)
    return (values + random.normal(0, 20, distance.shape)).round().astype(np.int16)


VOLUMES: dict[str, tuple[Callable[[], np.ndarray], float]] = {
    "sphere": (sphere, 0.0),
    "gyroid": (gyroid, 0.0),
    "noise": (noise, 0.0),
    "scan": (scan, 300.5),
}


def cached(name: str, write: Callable[[Path], object]) -> Path:
    path = CACHE / name
    if not path.exists():
        CACHE.mkdir(exist_ok=True)
        write(path.with_name(f"partial-{name}"))
        path.with_name(f"partial-{name}").rename(path)
    return path


def nifti(name: str, extension: str = "nii") -> tuple[Path, float]:
    """A volume's file, and its level."""
    make, level = VOLUMES[name]
    return cached(f"{name}.{extension}", lambda path: nibabel.Nifti1Image(make().T, np.eye(4)).to_filename(path)), level


def array(name: str) -> tuple[np.ndarray, float]:
    path, level = nifti(name)
    return np.array(nibabel.Nifti1Image.from_filename(path).dataobj).T, level
