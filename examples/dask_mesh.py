"""Meshes one volume on a Dask cluster whose workers share storage with this machine.

    python dask_mesh.py scan.zarr bone.stl --parts 64 --scheduler tcp://head:8786 -- --level 300 --inside above

Flags after `--` go to `isomarch mesh`. Run it again after a failure, and only the missing parts are made.
Parts are reused only while every file of the volume keeps its size and times.
An HDF5 volume needs h5py here, to find the files that it links to.
"""

import argparse
import hashlib
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from dask.distributed import Client

ZARR_METADATA = (".zarray", ".zgroup", ".zattrs", "zarr.json")
# Files that are read with the volume because they have its stem: the halves of a pair, world files and the like.
COMPANIONS = (".hdr", ".img", ".mat", ".prj", ".wld", ".tfw", ".tifw", ".tiffw", ".pgw", ".pngw", ".jgw", ".bpw")
TIFF = (".tif", ".tiff", ".btf")


def run(command: list[str]) -> None:
    done = subprocess.run(command, stderr=subprocess.PIPE, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr.strip() or f"isomarch ended with {done.returncode}")


def make_part(command: list[str], part: Path) -> None:
    # A part appears whole or not at all, so one that is there is finished.
    if not part.exists():
        run([*command, "--quiet", "--output", str(part)])


def files_below(folder: Path) -> Iterator[Path]:
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        seen.add(os.path.realpath(parent))
        folders[:] = sorted(name for name in folders if os.path.realpath(Path(parent, name)) not in seen)
        yield from (Path(parent, name) for name in names)


def data_files(header: Path, head: bytes) -> Iterator[Path]:
    """What an NRRD or MetaImage header names: one file, a list, or a pattern with a number in it."""
    if field := re.search(rb"(?im)^\s*(?:data ?file\s*:|ElementDataFile\s*=)\s*(.*\S)", head):
        name = os.fsdecode(field[1])
        if name.split()[0].upper() == "LIST":
            lines = os.fsdecode(header.read_bytes()[field.end() :]).splitlines()
            yield from (header.parent / line.strip() for line in lines if line.strip())
        elif "%" in name:
            pattern = header.parent / re.sub(r"%\d*[diu]", "*", re.sub(r"(\s+-?\d+)+$", "", name))
            yield from Path(pattern.anchor).glob(str(pattern.relative_to(pattern.anchor)))
        yield header.parent / name


def linked_files(volume: Path) -> Iterator[Path]:
    """What an HDF5 file's external links, virtual datasets and external storage name."""
    import h5py

    names = []

    def visit(path: str, link: object) -> None:
        if isinstance(link, h5py.ExternalLink):
            names.append(link.filename)
        elif isinstance(dataset := file.get(path), h5py.Dataset):
            names.extend(name for name, *_ in dataset.external or [])
            names.extend(source.file_name for source in (dataset.virtual_sources() if dataset.is_virtual else []))

    with h5py.File(volume, locking=False) as file:
        file.visititems_links(visit)
    yield from (volume.parent / name for name in names)


def files_of(volume: Path) -> Iterator[Path]:
    """Every file that may be read for the volume. One too many costs a rerun; one too few, a wrong mesh."""
    if volume.is_dir():
        yield from files_below(volume)
        # A Zarr array is placed by its groups' attributes, and by the coordinate arrays beside it.
        for group in volume.parents[:3]:
            yield from (group / name for name in ZARR_METADATA)
        if any((volume.parent / name).exists() for name in ZARR_METADATA):
            yield from files_below(volume.parent)
        return
    yield volume
    stem = Path(volume.name.removesuffix(".gz")).stem
    for sibling in volume.parent.iterdir():
        name = Path(sibling.name.removesuffix(".gz"))
        is_companion = name.stem == stem and name.suffix.lower() in COMPANIONS
        # An OME-TIFF may be spread over many files.
        if is_companion or (volume.suffix.lower() in TIFF and name.suffix.lower() in TIFF):
            yield sibling
    with volume.open("rb") as file:
        head = file.read(1 << 20)
    yield from linked_files(volume) if head.startswith(b"\x89HDF") else data_files(volume, head)


def state_of(volume: Path, output: Path) -> list[tuple[str, int, int, int]]:
    """The time of the last change is there too, since a copy can keep the time of modification."""
    ours = f"{output}.parts-"
    paths = {path for path in files_of(volume) if path != output and not str(path).startswith(ours)}
    stats = [(str(path), path.stat()) for path in sorted(paths) if os.path.isfile(path)]
    return [(path, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for path, stat in stats]


def mesh(client: Client, volume: Path, output: Path, flags: list[str], parts: int, isomarch: str = "isomarch") -> Path:
    """Returns the folder of the parts, which is named after the job, so that two jobs never mix."""
    volume, output = volume.resolve(), output.resolve()
    state = state_of(volume, output)
    job = hashlib.sha256(repr((str(volume), state, flags, parts)).encode()).hexdigest()[:16]
    folder = output.with_name(f"{output.name}.parts-{job}")
    paths = [folder / f"{index}.ply" for index in range(parts)]
    command = [isomarch, "mesh", str(volume), *flags, "--part"]
    client.gather(
        [
            client.submit(make_part, [*command, f"{index}/{parts}"], path, retries=3, pure=False)
            for index, path in enumerate(paths)
            if not path.exists()
        ]
    )
    if state_of(volume, output) != state:
        raise RuntimeError(f"{volume} changed while it was meshed; run this again")
    run([isomarch, "merge", *map(str, paths), "--output", str(output)])
    return folder


def main() -> None:
    ours = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("volume", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--parts", type=int, default=16)
    parser.add_argument("--scheduler", help="its address; without one, a cluster is started on this machine")
    parser.add_argument("--isomarch", default="isomarch", help="the executable, as the workers find it")
    parser.add_argument("--keep-parts", action="store_true")
    arguments = parser.parse_args(sys.argv[1:ours])
    isomarch = os.path.abspath(arguments.isomarch) if os.sep in arguments.isomarch else arguments.isomarch
    with Client(arguments.scheduler) as client:
        try:
            folder = mesh(client, arguments.volume, arguments.output, sys.argv[ours + 1 :], arguments.parts, isomarch)
        except (OSError, RuntimeError) as error:
            sys.exit(str(error))
    if not arguments.keep_parts:
        shutil.rmtree(folder)


if __name__ == "__main__":
    main()
