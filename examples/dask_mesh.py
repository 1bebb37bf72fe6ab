"""Meshes one volume on a Dask cluster whose workers share storage with this machine.

    python dask_mesh.py scan.zarr bone.stl --parts 64 --scheduler tcp://head:8786 -- --level 300 --inside above

Flags after `--` go to `isomarch mesh`. Run it again after a failure, and only the missing parts are made.
"""

import argparse
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

from dask.distributed import Client


def run(command: list[str]) -> None:
    done = subprocess.run(command, stderr=subprocess.PIPE, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr.strip() or f"isomarch ended with {done.returncode}")


def make_part(command: list[str], part: Path) -> None:
    # A part appears whole or not at all, so one that is there is finished.
    if not part.exists():
        run([*command, "--quiet", "--output", str(part)])


def mesh(client: Client, volume: Path, output: Path, flags: list[str], parts: int, isomarch: str = "isomarch") -> Path:
    """Returns the folder of the parts, which is named after the job, so that two jobs never mix."""
    volume, output = volume.resolve(), output.resolve()
    job = hashlib.sha256(repr((str(volume), volume.stat().st_mtime_ns, flags, parts)).encode()).hexdigest()[:8]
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
