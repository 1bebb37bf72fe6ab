"""Damages other programs' files at random, with a seed. `ISOMARCH_MUTATIONS` asks for a longer run."""

import bz2
import io
import os
import random
import re
import shlex
import shutil
import struct
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import h5py
import numpy as np
from conftest import BINARY

COUNT = int(os.environ.get("ISOMARCH_MUTATIONS", 10))
WORDS = [b"0", b"-1", b"1", b"65536", b"4294967296", b"9" * 20, b"1e308", b"1e-320", b"nan", b"inf", b"", "é".encode()]
NUMBERS = [0, -1, 2**32, 1e30, 1e308, 1e-320, np.nan, np.inf]
CAPPED = ["sh", "-c", 'ulimit -v 4194304; exec "$0" "$@"'] if sys.platform == "linux" else []


def damaged_bytes(data, rng):
    data, numbers = bytearray(data), [each.span() for each in re.finditer(rb"\d[\d.]*", data)]
    at = rng.randint(0, min(len(data), rng.choice([400, len(data)])))
    kind = rng.randrange(6 if numbers else 4)
    if kind < 2:
        data[at : at + 1] = rng.randbytes(1)
    elif kind == 2:
        data[at & ~1 : (at & ~1) + 4] = struct.pack("<i", rng.choice([0, -1, 2**31 - 1, -(2**31), 1 << 16, 0x7FC00000]))
    elif kind == 3:
        del data[at : at + rng.choice([rng.randint(1, 20), len(data)])]
    else:
        # A word of the number's own length keeps the offsets of a binary file true.
        (start, end), word = rng.choice(numbers), rng.choice(WORDS)
        data[start:end] = word if kind == 4 else word.ljust(end - start)[: end - start]
    return bytes(data)


def damaged_value(value, rng):
    value = np.array(value)
    items = value.ravel().tolist()
    if not items or rng.randrange(3) == 0:
        return rng.choice([items[1:], items * 2, items[:1], [items], "é", 7, np.eye(4)])
    is_text = isinstance(items[0], str | bytes)
    items[rng.randrange(len(items))] = rng.choice(["", "é", "x", ".", "/", "xyz", "c^"] if is_text else NUMBERS)
    return np.reshape(np.array(items, object if is_text else float), value.shape).tolist()


def damaged_hdf5(data, rng):
    """With another value in an attribute or a dataset, which damage to the bytes seldom gives."""
    buffer = io.BytesIO(data)
    with h5py.File(buffer, "r+") as file:
        nodes = [file]
        file.visititems(lambda _, node: nodes.append(node))
        places = [(node.attrs, name) for node in nodes for name in node.attrs if not name.endswith("_LIST")]
        places += [(file, node.name) for node in nodes if isinstance(node, h5py.Dataset) and not node.is_virtual]
        if not places:
            return damaged_bytes(data, rng)
        holder, name = rng.choice(places)
        old = holder[name]
        own = dict(old.attrs) if holder is file else {}
        value = damaged_value(old[()] if holder is file else old, rng)
        del holder[name]
        holder[name] = value
        if own:
            holder[name].attrs.update({key: each for key, each in own.items() if not key.endswith("_LIST")})
    return buffer.getvalue()


def damaged_member(data, rng):
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(buffer, "w") as new:
        chosen = rng.choice(old.namelist())
        for name in old.namelist():
            new.writestr(name, damaged_bytes(old.read(name), rng) if name == chosen else old.read(name))
    return buffer.getvalue()


def damaged(data, rng):
    """Half of the damage to a container is done to what it holds, since a checksum would stop it."""
    within = {
        b"\x89HD": damaged_hdf5,
        b"PK\x03": damaged_member,
        b"BZh": lambda data, rng: bz2.compress(damaged_bytes(bz2.decompress(data), rng)),
    }
    return rng.choice([damaged_bytes, within.get(data[:3], damaged_bytes)])(data, rng)


def survives_mutation(command):
    """With any file of the working folder damaged, the command ends in a result or in a refusal that leaves no file."""
    files = sorted(path for path in Path().rglob("*") if path.is_file())
    rng = random.Random(f"{command} {sum(path.stat().st_size for path in files)}")
    named = [path for path in files if path.parts[0] in shlex.split(command)]
    for _ in range(COUNT):
        with tempfile.TemporaryDirectory() as folder:
            shutil.copytree(".", folder, dirs_exist_ok=True)
            # The others may be its companions.
            path = rng.choice(rng.choice([named, named, files]))
            mutant = damaged(path.read_bytes(), rng)
            (folder / path).write_bytes(mutant)
            before = set(Path(folder).rglob("*"))
            arguments = [*CAPPED, BINARY, *shlex.split(command), "--threads", "2"]
            done = subprocess.run(arguments, cwd=folder, capture_output=True, timeout=120)
            is_whole = done.returncode == 0 or (done.returncode in (1, 2) and set(Path(folder).rglob("*")) == before)
            if not is_whole or b"not enough memory" in done.stderr:
                kept = shutil.copytree(folder, tempfile.mkdtemp(prefix="mutant-"), dirs_exist_ok=True)
                raise AssertionError(f"{command}: {done.returncode}, {done.stderr} on {kept / path}")
